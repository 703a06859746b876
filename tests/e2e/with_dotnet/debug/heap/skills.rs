//! The skills say what is true, and lead to the planted causes.

use super::*;
use crate::run::assert_has;

fn skill(name: &str) -> String {
    std::fs::read_to_string(kit::repo("skills").join(name).join("SKILL.md")).unwrap()
}

/// Runs each command of ours in a skill, and gives its output by its text.
fn run_commands(
    skill: &str,
    running: &Running,
    dump: &str,
    values: &[(&str, &str)],
) -> Vec<(String, String)> {
    let pid = running.pid();
    let common = [
        ("<PID>", &*pid),
        ("<DUMP>", dump),
        ("<EARLIER_DUMP>", dump),
        ("<NEW_DUMP>", "new.dmp"),
        ("<SECONDS>", "1"),
    ];
    let run = |command: &str| {
        let filled = common
            .iter()
            .chain(values)
            .fold(command.to_owned(), |text, (name, value)| {
                text.replace(name, value)
            });
        (
            command.to_owned(),
            running.text(&filled.split(' ').collect::<Vec<_>>()),
        )
    };
    skill
        .split('`')
        .filter_map(|code| code.strip_prefix("mcp-discover "))
        .map(run)
        .collect()
}

#[track_caller]
fn assert_shows(outputs: &[(String, String)], command: &str, phrases: &[&str]) {
    assert_has(
        &outputs.iter().find(|(own, _)| own == command).unwrap().1,
        phrases,
    );
}

#[test]
fn the_memory_skill_ends_at_the_static_event() {
    let running = Running::new(RUNTIMES[2], &["leaks", "10"], WORKSTATION_GC);
    let dump = running.dump("leaks.dmp");
    let top = running.json(&["heap", &dump, "--retained"]);
    let values = [
        ("<TYPE>", "Subscriber"),
        ("<ADDRESS>", text(&top["items"][0], "address")),
    ];
    let outputs = run_commands(&skill("dotnet-memory"), &running, &dump, &values);
    assert_shows(
        &outputs,
        "heap <PID> --triage",
        &["large-type", "mcp-discover heap --retained"],
    );
    assert_shows(
        &outputs,
        "heap <PID> --retained",
        &["System.Action  <- static field Debuggee.Leaks.Planted.Flushed"],
    );
    assert_shows(
        &outputs,
        "roots <PID> --type <TYPE>",
        &[
            "static field Debuggee.Leaks.Planted.Flushed",
            "_invocationList",
        ],
    );
}

#[test]
fn the_threads_skill_ends_at_the_lock_cycle_and_the_await() {
    let running = Running::new(RUNTIMES[2], &["stuck"], WORKSTATION_GC);
    let dump = running.dump("stuck.dmp");
    let graph = running.json(&["tasks", &dump]);
    let innermost = find(&graph, "asyncMethod", "DownloadAsync")["awaiting"][0]
        .as_str()
        .unwrap();
    let outputs = run_commands(
        &skill("dotnet-threads"),
        &running,
        &dump,
        &[("<ADDRESS>", innermost)],
    );
    assert_shows(
        &outputs,
        "heap <PID> --triage",
        &[
            "start with get_parallel_stacks",
            "deadlock: 2 threads",
            "sync-over-async: Debuggee.Stuck.LoadSettings",
            "duplicate-strings",
        ],
    );
    assert_shows(
        &outputs,
        "stacks <PID>",
        &["DEADLOCK", "Stuck.Transfer at Stuck.cs", "blocked on Task"],
    );
    assert_shows(
        &outputs,
        "tasks <DUMP> --address <ADDRESS>",
        &["DownloadAsync at Stuck.cs", "blocks thread"],
    );
    assert_shows(
        &outputs,
        "roots <DUMP> --address <ADDRESS>",
        &["static field Debuggee.Stuck.Reply"],
    );
}

#[cfg(target_os = "linux")]
#[test]
fn the_crash_skill_ends_at_the_line_and_the_value() {
    use crate::with_dotnet::debug::production::{Crashed, DumpType, production};

    let crashed = Crashed::new(
        production("Prod", Build::Debug, 10),
        "crash",
        DumpType::Heap,
    );
    let run = |command: &str| {
        let words: Vec<_> = command
            .split(' ')
            .filter(|word| *word != "<DUMP>")
            .collect();
        (command.to_owned(), crashed.text(&words))
    };
    let skill = skill("dotnet-crashes");
    let commands = skill
        .split('`')
        .filter_map(|code| code.strip_prefix("mcp-discover "));
    let outputs: Vec<_> = commands.map(run).collect();
    assert_shows(
        &outputs,
        "heap <DUMP> --triage",
        &["row 1 is bad", "Crashes.cs:10"],
    );
    assert_shows(&outputs, "stacks <DUMP> --locals", &["row = 1"]);
}

#[cfg(target_os = "linux")]
#[test]
fn the_performance_skill_ends_at_the_hot_line() {
    use crate::with_dotnet::debug::production::production;

    let program = production("Prod", Build::Release, 10);
    let running = Running {
        started: program.start(&["alloc"]),
        program,
    };
    let values = [
        ("<FILE>", "a.nettrace"),
        ("<METHOD>", "Storm.Run"),
        ("<PAGE>", "a.html"),
    ];
    let outputs = run_commands(&skill("dotnet-performance"), &running, "", &values);
    assert_shows(
        &outputs,
        "profile <FILE> --method <METHOD>",
        &["Its callees", "Scenes.Storm.Concat"],
    );
    assert!(running.path("a.html").is_file());
}

#[test]
fn the_server_has_the_skills_and_the_tools_that_they_name() {
    let mut client = Client::new();
    for file in kit::files(&kit::repo("skills")) {
        let uri = format!(
            "skill://{}",
            file.strip_prefix(kit::repo("skills")).unwrap().display()
        );
        assert_eq!(
            client.raw(json!({"uri": uri}))["contents"][0]["text"],
            std::fs::read_to_string(&file).unwrap()
        );
    }
    for name in [
        "dotnet-crashes",
        "dotnet-logic-bugs",
        "dotnet-memory",
        "dotnet-performance",
        "dotnet-threads",
    ] {
        let skill = skill(name);
        let front = &yaml_rust2::YamlLoader::load_from_str(skill.split("---\n").nth(1).unwrap())
            .unwrap()[0];
        assert!(
            front["name"].as_str() == Some(name)
                && front["description"].as_str().unwrap().len() < 1024
        );
        let is_tool = |code: &&str| {
            code.contains('_')
                && code.starts_with(|first: char| first.is_ascii_lowercase())
                && !code.contains(' ')
        };
        for tool in skill.split('`').skip(1).step_by(2).filter(is_tool) {
            assert!(
                items(&client.hello, "tools").any(|each| each["name"] == tool),
                "{tool}"
            );
        }
    }
}

#[test]
fn the_logic_skill_and_the_subagent_name_real_tools_and_parameters() {
    let client = Client::new();
    let subagent = std::fs::read_to_string(kit::repo("agents/dotnet-debugger.md")).unwrap();
    for text in [skill("dotnet-logic-bugs"), subagent] {
        let is_name = |code: &&str| !code.contains([' ', '-']);
        for name in text.split('`').skip(1).step_by(2).filter(is_name) {
            let has_name = |tool: &Value| {
                tool["name"] == name || tool["inputSchema"]["properties"].get(name).is_some()
            };
            assert!(items(&client.hello, "tools").any(has_name), "{name}");
        }
    }
}
