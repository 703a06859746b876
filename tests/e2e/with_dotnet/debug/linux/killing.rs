//! Whoever is killed, and whenever, leaves no dump, stopped thread or process behind.

use std::path::Path;

use serde_json::json;

use super::super::client::{Client, eventually};
use super::super::programs::{Started, on_ten};
use super::super::system::{children_of, is_running, kill_own};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Victim {
    Client,
    Server,
    Target,
}

#[derive(Clone, Copy, Debug)]
enum Moment {
    Breakpoint,
    Step,
    Evaluation,
    Dump,
}

/// The processes whose `TMPDIR` is one of these folders. That finds those that have lost their parent too.
fn users_of(folders: [&Path; 2]) -> Vec<String> {
    let variables = folders.map(|folder| format!("TMPDIR={}\0", folder.display()));
    let read = |process: &Path, file: &str| {
        std::fs::read_to_string(process.join(file)).unwrap_or_default()
    };
    let processes = std::fs::read_dir("/proc")
        .unwrap()
        .map(|entry| entry.unwrap().path());
    processes
        .filter(|process| {
            variables
                .iter()
                .any(|variable| read(process, "environ").contains(variable))
        })
        .map(|process| read(&process, "cmdline"))
        .collect()
}

fn hidden_entries(folder: &Path) -> usize {
    let names = folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().file_name());
    names
        .filter(|name| name.to_string_lossy().starts_with(".mcp-discover"))
        .count()
}

fn has_stopped_thread(pid: u64) -> bool {
    let threads = std::fs::read_dir(format!("/proc/{pid}/task")).unwrap();
    let mut states =
        threads.filter_map(|thread| std::fs::read_to_string(thread.ok()?.path().join("stat")).ok());
    states.any(|state| state.contains(") t ") || state.contains(") T "))
}

/// Brings a session that is stopped in `Slow.Round` to the moment, and returns while it lasts.
fn reach(moment: Moment, client: &mut Client, folder: &Path) {
    let is_dozing = || folder.join("dozing").exists();
    match moment {
        Moment::Breakpoint => {}
        Moment::Step => {
            client.call("evaluate", json!({"expression": "isTired = true"}));
            client.begin(json!({"name": "step_out", "arguments": {}}));
            eventually("it is in the step", is_dozing);
        }
        Moment::Evaluation => {
            client.begin(json!({"name": "evaluate", "arguments": {"expression": "Doze()"}}));
            eventually("it is in the evaluation", is_dozing);
        }
        Moment::Dump => {
            let arguments =
                json!({"pid": client.ask("debug_status")["pid"], "path": folder.join("whole.dmp")});
            client.begin(json!({"name": "capture_dump", "arguments": arguments}));
            eventually("the dump has begun", || hidden_entries(folder) > 0);
        }
    }
}

fn kill(victim: Victim, moment: Moment, is_attached: bool) {
    let case = format!("{victim:?} at {moment:?}, attached: {is_attached}");
    let mut client = Client::new();
    let started = is_attached.then(|| on_ten().start(&["slow"]));
    let session = match &started {
        Some(started) => client.call("debug_attach", started.attach_arguments()),
        None => {
            let mut arguments = on_ten().launch_arguments(&["slow"]);
            arguments["cwd"] = json!(client.temp.path());
            client.call("debug_launch", arguments)
        }
    };
    let pid = session["pid"].as_u64().unwrap();
    let own_folder = client.temp.path().to_owned();
    let folder = started
        .as_ref()
        .map_or(own_folder.clone(), |started| started.temp.path().to_owned());
    client.break_in("Slow.Round");
    client.stop_after("continue");
    reach(moment, &mut client, &folder);

    match victim {
        Victim::Client => kill_own(client.pid()),
        Victim::Server => kill_own(client.server_pid()),
        Victim::Target => kill_own(pid),
    }
    let survivor = started.as_ref().filter(|_| victim != Victim::Target);
    if victim == Victim::Target {
        eventually(&format!("the server has no child: {case}"), || {
            children_of(client.server_pid()).is_empty()
        });
    }
    client.close();
    let expected = usize::from(survivor.is_some());
    eventually(&format!("no process is left: {case}"), || {
        users_of([&own_folder, &folder]).len() == expected
    });
    assert_eq!(
        hidden_entries(&own_folder) + hidden_entries(&folder),
        0,
        "{case}"
    );
    assert_eq!(is_running(pid), survivor.is_some(), "{case}");
    if let Some(survivor) = survivor {
        assert_survives(survivor);
    }
}

#[track_caller]
fn assert_survives(program: &Started) {
    program.assert_beats();
    assert!(!has_stopped_thread(program.pid.into()));
    let mut client = Client::new();
    client.call("debug_attach", program.attach_arguments());
    client.break_in("Slow.Round");
    client.stop_after("continue");
}

#[test]
fn each_victim_and_each_moment_once() {
    kill(Victim::Client, Moment::Breakpoint, false);
    kill(Victim::Target, Moment::Step, true);
    kill(Victim::Server, Moment::Evaluation, true);
    kill(Victim::Server, Moment::Dump, true);
}

#[test]
#[ignore = "slow"]
fn every_victim_at_every_moment() {
    for is_attached in [true, false] {
        for victim in [Victim::Client, Victim::Server, Victim::Target] {
            for moment in [
                Moment::Breakpoint,
                Moment::Step,
                Moment::Evaluation,
                Moment::Dump,
            ] {
                kill(victim, moment, is_attached);
            }
        }
    }
}
