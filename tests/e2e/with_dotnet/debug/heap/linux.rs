//! What is arranged or observed in Linux's own ways: ELF cores, `createdump` on a pid, seccomp and `/proc`.

use super::super::client::eventually;
use super::super::linux::self_contained::{self_contained, self_contained_single_file};
use super::hangs::{check_stacks, check_strings, tree};
use super::system::{children_of, signal};
use super::*;
use crate::run::{BINARY, assert_has};

fn replaced(bytes: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let mut changed = bytes.to_vec();
    memchr::memmem::find_iter(&bytes[..1 << 20], old)
        .for_each(|at| changed[at..][..new.len()].copy_from_slice(new));
    changed
}

/// Runs a command for which the kernel refuses what Yama's default refuses a process that is no ancestor.
fn without_ptrace(command: &mut Command) -> Ran {
    use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
    let denied = [libc::SYS_ptrace, libc::SYS_process_vm_readv].map(|call| (call, Vec::new()));
    let refusal = SeccompAction::Errno(libc::EPERM as u32);
    let filter = SeccompFilter::new(
        denied.into(),
        SeccompAction::Allow,
        refusal,
        std::env::consts::ARCH.try_into().unwrap(),
    );
    let filter: BpfProgram = filter.unwrap().try_into().unwrap();
    let on_its_own_thread = || {
        seccompiler::apply_filter(&filter)
            .map(|()| finish(command))
            .unwrap()
    };
    std::thread::scope(|scope| scope.spawn(on_its_own_thread).join().unwrap())
}

#[test]
fn an_ordinary_user_who_may_not_trace_reads_a_self_contained_program() {
    use std::os::unix::process::CommandExt;
    let folder = tempfile::tempdir().unwrap();
    kit::run(Command::new("cp").arg(BINARY).arg(folder.path()));
    let [program, _] = self_contained(folder.path());
    let is_root = kit::run(Command::new("id").arg("-u")).trim() == "0";
    let as_user = |mut command: Command| {
        if is_root {
            command.uid(65534).gid(65534);
        }
        command
    };
    let started = Started::new(&mut as_user(program.command(&["stuck"])));
    let run = |arguments: &[&str]| {
        let mut command = as_user(Command::new(folder.path().join("mcp-discover")));
        without_ptrace(
            command
                .args(arguments)
                .env_clear()
                .current_dir(&started.temp),
        )
    };
    let json = |arguments: &[&str]| {
        let ran = run(&[arguments, &["--json"]].concat());
        serde_json::from_str::<Value>(&ran.stdout).unwrap_or_else(|_| panic!("{ran:?}"))
    };
    let pid = started.child.id().to_string();
    check_stacks(&json(&["stacks", &pid]), 2);
    check_strings(&json(&["strings", &pid]));
    json(&["dump", &pid, "-o", "own.dmp"]);
    // The dump names this very folder, and that must not be enough.
    run(&["tasks", "own.dmp"]).assert_fails(
        1,
        &[
            "own.dmp",
            "not installed: .NET 10.0.",
            "dotnet-install.sh",
            "--runtime",
        ],
    );
    assert_eq!(
        tree(
            &json(&[
                "tasks",
                "own.dmp",
                "--runtime",
                folder.path().to_str().unwrap()
            ]),
            "HandleAsync"
        )
        .len(),
        4
    );
    let dumps = kit::files(started.temp.path())
        .into_iter()
        .filter(|file| file.extension().is_some_and(|ending| ending == "dmp"));
    assert_eq!(dumps.count(), 1);
    started.assert_beats();
}

#[test]
fn a_single_file_is_read_live_and_from_a_dump() {
    let folder = tempfile::tempdir().unwrap();
    let program = self_contained_single_file(folder.path(), "10.0.0");
    let started = program.start(&["stuck"]);
    let running = Running {
        program: Program {
            root: Some(kit::runtime_root(10)),
            ..program
        },
        started,
    };
    for subject in [running.pid(), running.dump("single.dmp")] {
        check_stacks(&running.json(&["stacks", &subject]), 2);
        assert_eq!(
            tree(&running.json(&["tasks", &subject]), "HandleAsync").len(),
            4
        );
    }
}

#[test]
fn a_dump_from_the_middle_of_a_collection_is_marked() {
    let running = Running::new(RUNTIMES[2], &["churn"], WORKSTATION_GC);
    let createdump = kit::files(&running.root().join("shared"))
        .into_iter()
        .find(|file| file.ends_with("createdump"))
        .unwrap();
    let is_marked = |_| {
        kit::run(
            Command::new(&createdump)
                .args(["--withheap", &running.pid(), "-f"])
                .arg(running.path("gc.dmp")),
        );
        let ran = running.run(&["heap", "gc.dmp"]);
        (ran.stdout + &ran.stderr).contains("caught in a garbage collection")
    };
    assert!((0..60).any(is_marked));
}

#[test]
fn a_target_resumes_when_the_command_or_its_reader_is_killed() {
    let running = Running::new(RUNTIMES[2], &["leaks", "3000000"], WORKSTATION_GC);
    let is_frozen = || {
        std::fs::read_to_string(format!("/proc/{}/stat", running.pid()))
            .unwrap()
            .contains(") t ")
    };
    for kills_reader in [false, true] {
        let mut command = running
            .command()
            .args(["strings", &running.pid()])
            .stdout(std::process::Stdio::null())
            .spawn()
            .unwrap();
        eventually("it is frozen", is_frozen);
        let victim = if kills_reader {
            children_of(command.id().into())[0]
        } else {
            command.id().into()
        };
        signal("KILL", &victim.to_string());
        assert!(!command.wait().unwrap().success());
        running.assert_runs();
    }
}

#[test]
fn dumps_that_are_foreign_or_have_no_heap_say_so() {
    let running = Running::new(RUNTIMES[2], &["leaks", "10"], WORKSTATION_GC);
    let whole = std::fs::read(running.dump("whole.dmp")).unwrap();
    let refuses = |bytes: &[u8], phrases: &[&str]| running.assert_refuses_dump(bytes, phrases);
    refuses(
        &[b"MDMP\x93\xa7", &[0; 100][..]].concat(),
        &["from Windows"],
    );
    refuses(
        &[b"\xcf\xfa\xed\xfe", &[0; 100][..]].concat(),
        &["from macOS"],
    );
    refuses(
        &[&whole[..18], &[whole[18] ^ 62 ^ 183, 0], &whole[20..9000]].concat(),
        &["from Linux on"],
    );
    refuses(
        &replaced(&whole, b"NETCore.App/10.", b"NETCore.App/06."),
        &["from .NET 6"],
    );
    running
        .run(&["stacks", BINARY])
        .assert_fails(1, &["a program or a library"]);

    let createdump = kit::files(&running.root().join("shared"))
        .into_iter()
        .find(|file| file.ends_with("createdump"))
        .unwrap();
    let capture = |kind: &str, pid: &str, name: &str| {
        kit::run(
            Command::new(&createdump)
                .args([kind, pid, "-f"])
                .arg(running.path(name)),
        )
    };
    capture("--normal", &running.pid(), "mini.dmp");
    for command in ["heap", "strings", "tasks", "roots"] {
        running
            .run(&[command, "mini.dmp"])
            .assert_fails(1, &["mini.dmp", "no heap"]);
    }
    assert_has(&running.text(&["stacks", "mini.dmp"]), &["Planted.Run"]);

    let other = Started::new(Command::new("sh").args(["-c", "echo; exec sleep 100"]));
    capture("--full", &other.child.id().to_string(), "sleep.core");
    running
        .run(&["tasks", "sleep.core"])
        .assert_fails(1, &["sleep.core", "not .NET"]);
    running
        .run(&["tasks", &other.child.id().to_string()])
        .assert_fails(1, &["not a .NET process"]);
}
