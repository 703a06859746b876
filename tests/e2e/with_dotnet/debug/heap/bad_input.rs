//! Dumps that are damaged or foreign, addresses that are wrong, and processes that do not hold still.

use super::super::client::{children_of, signal};
use super::*;
use crate::run::assert_has;

fn replaced(bytes: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let mut changed = bytes.to_vec();
    memchr::memmem::find_iter(&bytes[..1 << 20], old).for_each(|at| changed[at..][..new.len()].copy_from_slice(new));
    changed
}

/// Where an ELF core keeps an address.
fn offset_of(core: &[u8], address: u64) -> usize {
    let word = |at: usize| u64::from_le_bytes(core[at..][..8].try_into().unwrap());
    let mut headers = (0..word(56) as u16 as usize).map(|index| word(32) as usize + 56 * index);
    let at = headers.find(|&at| (word(at + 16)..word(at + 16) + word(at + 32)).contains(&address)).unwrap();
    (word(at + 8) + address - word(at + 16)) as usize
}

#[test]
fn dumps_that_cannot_be_read_say_why() {
    let running = Running::new(RUNTIMES[2], &["leaks", "10"], WORKSTATION_GC);
    let whole = std::fs::read(running.dump("whole.dmp")).unwrap();
    let refuses = |bytes: &[u8], phrases: &[&str]| {
        std::fs::write(running.path("bad.dmp"), bytes).unwrap();
        running.run(&["strings", "bad.dmp"]).assert_fails(1, &[&["bad.dmp"], phrases].concat());
    };
    for len in [30, 200, whole.len() / 2, whole.len() - 5000] {
        refuses(&whole[..len], &["truncated"]);
    }
    refuses(b"", &["not a dump"]);
    refuses(&[b"MDMP\x93\xa7", &[0; 100][..]].concat(), &["from Windows"]);
    refuses(&[b"\xcf\xfa\xed\xfe", &[0; 100][..]].concat(), &["from macOS"]);
    refuses(&[&whole[..18], &[183, 0], &whole[20..9000]].concat(), &["Linux on aarch64"]);
    refuses(&replaced(&whole, b"NETCore.App/10.", b"NETCore.App/06."), &["from .NET 6"]);
    running.run(&["stacks", BINARY]).assert_fails(1, &["a program or a library"]);
    running.run(&["stacks", "absent.dmp"]).assert_fails(1, &["absent.dmp", "No such file"]);
    running.run(&["dump", &running.pid(), "-o", "whole.dmp"]).assert_fails(1, &["exists already"]);
    running.run(&["dump", &running.pid(), "-o", "no/folder.dmp"]).assert_fails(1, &["cannot write in"]);

    let eight =
        kit::runtime_root(8).join("shared/Microsoft.NETCore.App").read_dir().unwrap().next().unwrap().unwrap().path();
    running
        .run(&["heap", "whole.dmp", "--runtime", eight.to_str().unwrap()])
        .assert_fails(1, &["is not the dump's", ".NET 10.0."]);

    let createdump =
        kit::files(&running.root().join("shared")).into_iter().find(|file| file.ends_with("createdump")).unwrap();
    let capture = |kind: &str, pid: &str, name: &str| {
        kit::run(Command::new(&createdump).args([kind, pid, "-f"]).arg(running.path(name)))
    };
    capture("--normal", &running.pid(), "mini.dmp");
    for command in ["heap", "strings", "tasks", "roots"] {
        running.run(&[command, "mini.dmp"]).assert_fails(1, &["mini.dmp", "no heap"]);
    }
    assert_has(&running.text(&["stacks", "mini.dmp"]), &["Planted.Run"]);

    let other = Started::new(Command::new("sh").args(["-c", "echo; exec sleep 100"]));
    capture("--full", &other.child.id().to_string(), "sleep.core");
    running.run(&["tasks", "sleep.core"]).assert_fails(1, &["sleep.core", "not .NET"]);
    running.run(&["tasks", &other.child.id().to_string()]).assert_fails(1, &["not a .NET process"]);
}

#[test]
fn wrong_addresses_and_names_and_a_corrupt_object_get_a_clear_answer() {
    let running = Running::new(RUNTIMES[2], &["leaks", "10"], WORKSTATION_GC);
    let dump = running.dump("whole.dmp");
    let subscribers = running.json(&["heap", &dump, "--type", "Subscriber", "--offset", "250", "--max", "1"]);
    let address = text(&subscribers["items"][0], "address");
    let number = u64::from_str_radix(&address[2..], 16).unwrap();
    for command in ["heap", "roots"] {
        running.run(&[command, &dump, "--address", "0x1000"]).assert_fails(1, &["not in the managed heap"]);
        running
            .run(&[command, &dump, "--address", &(number + 8).to_string()])
            .assert_fails(1, &["inside the Debuggee.Leaks.Subscriber", address]);
        running
            .run(&[command, &dump, "--type", "Dictionary"])
            .assert_fails(1, &["matches", "Dictionary<System.Int32, Debuggee.Leaks.Page>"]);
        running
            .run(&[command, &dump, "--type", "Subscribr"])
            .assert_fails(1, &["no object", "Nearest: Debuggee.Leaks.Subscriber"]);
    }

    let mut bytes = std::fs::read(&dump).unwrap();
    let at = offset_of(&bytes, number);
    bytes[at..][..8].fill(0x41);
    std::fs::write(running.path("corrupt.dmp"), bytes).unwrap();
    let histogram = running.json(&["heap", "corrupt.dmp"]);
    assert_has(histogram["partial"][0].as_str().unwrap(), &[address, "corrupt", "24 B"]);
    assert_eq!(find(&histogram, "typeName", "Debuggee.Leaks.Subscriber")["count"], 499);
    assert_has(&running.text(&["roots", "corrupt.dmp"]), &["PARTIAL", "Planted.Flushed"]);
    running.run(&["heap", "corrupt.dmp", "--address", address]).assert_fails(1, &["corrupt"]);
}

#[test]
fn a_process_that_always_collects_is_read_between_collections() {
    for runtime in [RUNTIMES[0], RUNTIMES[2]] {
        let running = Running::new(runtime, &["churn"], WORKSTATION_GC);
        std::thread::sleep(std::time::Duration::from_millis(300));
        for _ in 0..4 {
            let strings = running.json(&["strings", &running.pid()]);
            assert!(
                strings["partial"].is_null() && find(&strings, "text", &"x".repeat(40))["count"].as_u64() > Some(1000),
                "{strings}"
            );
        }
        running.assert_runs();
    }
}

#[test]
fn a_dump_from_the_middle_of_a_collection_is_marked() {
    let running = Running::new(RUNTIMES[2], &["churn"], WORKSTATION_GC);
    let createdump =
        kit::files(&running.root().join("shared")).into_iter().find(|file| file.ends_with("createdump")).unwrap();
    let is_marked = |_| {
        kit::run(Command::new(&createdump).args(["--withheap", &running.pid(), "-f"]).arg(running.path("gc.dmp")));
        let ran = running.run(&["heap", "gc.dmp"]);
        (ran.stdout + &ran.stderr).contains("caught in a garbage collection")
    };
    assert!((0..60).any(is_marked));
}

#[test]
fn a_target_resumes_when_the_command_or_its_reader_is_killed() {
    let running = Running::new(RUNTIMES[2], &["leaks", "3000000"], WORKSTATION_GC);
    let is_frozen = || std::fs::read_to_string(format!("/proc/{}/stat", running.pid())).unwrap().contains(") t ");
    for kills_reader in [false, true] {
        let mut command =
            running.command().args(["strings", &running.pid()]).stdout(std::process::Stdio::null()).spawn().unwrap();
        eventually("it is frozen", is_frozen);
        let victim = if kills_reader { children_of(command.id().into())[0] } else { command.id().into() };
        signal("KILL", &victim.to_string());
        assert!(!command.wait().unwrap().success());
        running.assert_runs();
    }
}
