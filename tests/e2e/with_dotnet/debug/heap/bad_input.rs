//! Dumps that are damaged or foreign, addresses that are wrong, and processes that do not hold still.

use super::*;
use crate::run::assert_has;

/// Where a dump keeps an address.
fn offset_of(dump: &[u8], address: u64) -> usize {
    let word = |at: usize| u64::from_le_bytes(dump[at..][..8].try_into().unwrap());
    let long = |at: usize| word(at) as u32 as usize;
    // Each has an address, a length and an offset.
    let parts: Vec<[u64; 3]> = match &dump[..4] {
        b"MDMP" => {
            let list = (long(12)..)
                .step_by(12)
                .find(|&at| long(at) == 9)
                .map(|at| long(at + 8))
                .unwrap();
            let part = |offset: &mut u64, at: usize| {
                Some([
                    word(at),
                    word(at + 8),
                    std::mem::replace(offset, *offset + word(at + 8)),
                ])
            };
            (list + 16..)
                .step_by(16)
                .take(long(list))
                .scan(word(list + 8), part)
                .collect()
        }
        b"\x7FELF" => (long(32)..)
            .step_by(56)
            .take(long(56) & 0xFFFF)
            .map(|at| [16, 32, 8].map(|field| word(at + field)))
            .collect(),
        _ => {
            let commands =
                std::iter::successors(Some(32), |at| Some(at + long(at + 4))).take(long(16));
            commands
                .filter(|&at| long(at) == 0x19)
                .map(|at| [24, 48, 40].map(|field| word(at + field)))
                .collect()
        }
    };
    let [start, _, offset] = parts
        .into_iter()
        .find(|&[start, len, _]| (start..start + len).contains(&address))
        .unwrap();
    (offset + address - start) as usize
}

#[test]
fn dumps_that_cannot_be_read_say_why() {
    let running = Running::new(RUNTIMES[2], &["leaks", "10"], WORKSTATION_GC);
    let whole = std::fs::read(running.dump("whole.dmp")).unwrap();
    let refuses = |bytes: &[u8], phrases: &[&str]| running.assert_refuses_dump(bytes, phrases);
    for len in [30, 200, whole.len() / 2, whole.len() - 5000] {
        refuses(&whole[..len], &["truncated"]);
    }
    refuses(b"", &["not a dump"]);
    running
        .run(&["stacks", "absent.dmp"])
        .assert_fails(1, &["absent.dmp", "(os error 2)"]);
    running
        .run(&["dump", &running.pid(), "-o", "whole.dmp"])
        .assert_fails(1, &["exists already"]);
    running
        .run(&["dump", &running.pid(), "-o", "no/folder.dmp"])
        .assert_fails(1, &["cannot write in"]);

    let eight = system::runtime_root(8)
        .join("shared/Microsoft.NETCore.App")
        .read_dir()
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    running
        .run(&["heap", "whole.dmp", "--runtime", eight.to_str().unwrap()])
        .assert_fails(1, &["is not the dump's", ".NET 10.0."]);
}

#[test]
fn wrong_addresses_and_names_and_a_corrupt_object_get_a_clear_answer() {
    let running = Running::new(RUNTIMES[2], &["leaks", "10"], WORKSTATION_GC);
    let dump = running.dump("whole.dmp");
    let subscribers = running.json(&[
        "heap",
        &dump,
        "--type",
        "Subscriber",
        "--offset",
        "250",
        "--max",
        "1",
    ]);
    let address = text(&subscribers["items"][0], "address");
    let number = u64::from_str_radix(&address[2..], 16).unwrap();
    for command in ["heap", "roots"] {
        running
            .run(&[command, &dump, "--address", "0x1000"])
            .assert_fails(1, &["not in the managed heap"]);
        running
            .run(&[command, &dump, "--address", &(number + 8).to_string()])
            .assert_fails(1, &["inside the Debuggee.Leaks.Subscriber", address]);
        running
            .run(&[command, &dump, "--type", "Dictionary"])
            .assert_fails(
                1,
                &["matches", "Dictionary<System.Int32, Debuggee.Leaks.Page>"],
            );
        running
            .run(&[command, &dump, "--type", "Subscribr"])
            .assert_fails(1, &["no object", "Nearest: Debuggee.Leaks.Subscriber"]);
    }

    let mut bytes = std::fs::read(&dump).unwrap();
    let at = offset_of(&bytes, number);
    bytes[at..][..8].fill(0x41);
    std::fs::write(running.path("corrupt.dmp"), bytes).unwrap();
    let histogram = running.json(&["heap", "corrupt.dmp"]);
    assert_has(
        histogram["partial"][0].as_str().unwrap(),
        &[address, "corrupt", "24 B"],
    );
    assert_eq!(
        find(&histogram, "typeName", "Debuggee.Leaks.Subscriber")["count"],
        499
    );
    assert_has(
        &running.text(&["roots", "corrupt.dmp"]),
        &["PARTIAL", "Planted.Flushed"],
    );
    running
        .run(&["heap", "corrupt.dmp", "--address", address])
        .assert_fails(1, &["corrupt"]);
}

#[test]
#[ignore = "slow"]
fn a_dump_with_scattered_damage_is_answered_or_refused() {
    let running = Running::new(RUNTIMES[2], &["stuck"], WORKSTATION_GC);
    let whole = std::fs::read(running.dump("whole.dmp")).unwrap();
    let pointers: Vec<_> = (1 << 20..whole.len() - 8)
        .step_by(8)
        .filter(|&at| whole[at + 5..][..3] == [0x7F, 0, 0])
        .collect();
    for seed in 0..12 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut damaged = whole.clone();
        // A pointer that is replaced by a near one still leads somewhere, and so can close a cycle.
        for _ in 0..pointers.len() >> (seed % 6 + 4) {
            let index = random.usize(4..pointers.len());
            let neighbour = pointers[index - random.usize(1..5)];
            damaged.copy_within(neighbour..neighbour + 8, pointers[index]);
        }
        std::fs::write(running.path("damaged.dmp"), damaged).unwrap();
        for command in ["heap", "roots", "stacks", "strings", "tasks"] {
            let ran = running.run(&[command, "damaged.dmp"]);
            if ran.code != 0 {
                ran.assert_fails(1, &["damaged.dmp"]);
            }
        }
    }
}

#[test]
fn a_process_that_always_collects_is_read_between_collections() {
    for runtime in [RUNTIMES[0], RUNTIMES[2]] {
        let running = Running::new(runtime, &["churn"], WORKSTATION_GC);
        std::thread::sleep(std::time::Duration::from_millis(300));
        for _ in 0..4 {
            let strings = running.json(&["strings", &running.pid()]);
            assert!(
                strings["partial"].is_null()
                    && find(&strings, "text", &"x".repeat(40))["count"].as_u64() > Some(1000),
                "{strings}"
            );
        }
        running.assert_runs();
    }
}
