//! The manual says what the binary does.

use serde_json::json;

use crate::run::{BINARY, Scratch, assert_has, exchange, items};

/// `INSTA_UPDATE=always` rewrites the files that `.mcp/mcp-discover.json` lists.
#[test]
fn the_tool_reference_and_server_json_are_the_servers_own() {
    let scratch = Scratch::new();
    let saved = scratch.run(&["verify", "--save", "own.json", "--", BINARY, "debug"]);
    assert_eq!(saved.code, 0, "{saved:?}");
    let config = kit::repo(".mcp/mcp-discover.json");
    let mut command = vec!["sync", "own.json", "--config", config.to_str().unwrap()];
    if !std::env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always") {
        command.push("--check");
    }
    let ran = scratch.run(&command);
    assert_eq!(ran.code, 0, "{}{}", ran.stdout, ran.stderr);
    assert_has(&ran.stdout, &["tools.md", "server.json"]);
}

#[test]
fn the_table_of_toolsets_is_the_servers_own() {
    let page = std::fs::read_to_string(kit::repo("docs/tools.md")).unwrap();
    for toolset in ["core", "debug", "heap", "discover", "sdk"] {
        let listed = exchange(
            Scratch::new()
                .command()
                .args(["debug", "--toolsets", toolset]),
            "tools/list",
            json!({}),
        );
        let names: Vec<_> = items(&listed, "tools")
            .map(|tool| format!("`{}`", tool["name"].as_str().unwrap()))
            .collect();
        let row = format!("| `{toolset}` | {} |", names.join(", "));
        assert!(page.contains(&row), "docs/tools.md lacks the row {row}");
    }
}

fn pages() -> Vec<(std::path::PathBuf, String)> {
    let files = kit::files(&kit::repo("docs"))
        .into_iter()
        .chain([kit::repo("README.md")]);
    files
        .filter(|file| file.extension().unwrap() == "md")
        .map(|file| (file.clone(), std::fs::read_to_string(file).unwrap()))
        .collect()
}

#[test]
fn documented_commands_have_their_flags() {
    let scratch = Scratch::new();
    let commands = scratch.run(&["--help"]).stdout;
    let mut checked = 0;
    for (file, text) in pages() {
        for line in text
            .split(['\n', '`'])
            .filter_map(|line| line.trim_start_matches("$ ").strip_prefix("mcp-discover "))
        {
            let words: Vec<_> = line
                .split(' ')
                .take_while(|word| !["#", "--", "|"].contains(word))
                .collect();
            let command = if commands.contains(&format!("\n  {} ", words[0])) {
                words[0]
            } else {
                "scan"
            };
            let help = scratch.run(&[command, "--help"]).stdout + "--mcp --version";
            for flag in words
                .iter()
                .map(|word| word.trim_matches(['[', ']']))
                .filter(|word| word.starts_with('-'))
            {
                assert!(
                    help.split([' ', ',', '\n']).any(|word| word == flag),
                    "{}: {line}",
                    file.display()
                );
                checked += 1;
            }
        }
    }
    assert!(checked > 10);
}

/// The anchor that GitHub gives a heading.
fn anchor_of(heading: &str) -> String {
    let title = heading.trim_start_matches(['#', ' ']).to_lowercase();
    title
        .replace(
            |each: char| !each.is_alphanumeric() && !" -_".contains(each),
            "",
        )
        .replace(' ', "-")
}

#[test]
fn links_lead_somewhere() {
    for (file, text) in pages() {
        for link in text
            .split("](")
            .skip(1)
            .map(|rest| rest.split(')').next().unwrap())
            .filter(|link| !link.starts_with("http"))
        {
            let (path, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if path.is_empty() {
                file.clone()
            } else {
                file.with_file_name(path)
            };
            assert!(target.exists(), "{}: {link}", file.display());
            if !anchor.is_empty() {
                let page = std::fs::read_to_string(target).unwrap();
                let mut headings = page.lines().filter(|line| line.starts_with('#'));
                let is_there = headings.any(|heading| anchor_of(heading) == anchor);
                assert!(is_there, "{}: {link}", file.display());
            }
        }
    }
}

#[test]
fn the_log_is_set_by_flag_variable_or_file() {
    let scratch = Scratch::new();
    let serve = |flags: &[&str], variables: &[(&str, &str)]| {
        let mut command = scratch.command();
        command
            .arg("debug")
            .args(flags)
            .envs(variables.iter().copied())
            .stderr(std::process::Stdio::null());
        exchange(&mut command, "tools/call", json!({"name": "list_sessions"}));
    };
    let config = "\u{feff}{\r\n  // mine\r\n  \"logging\": { \"level\": \"debug\", \"file\": \"logs/a.log\" },\r\n}";
    scratch.write(
        "mcp-discover.json",
        config
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>(),
    );
    serve(&[], &[]);
    serve(
        &[],
        &[
            ("MCPDOTNETCLI_Logging__File__Path", "b.log"),
            ("MCPDOTNETCLI_Logging__MinimumLevel", "Warning"),
        ],
    );
    serve(
        &["--log-level", "Trace", "--log-file", "c.log"],
        &[("MCP_DISCOVER_LOG_LEVEL", "off")],
    );
    assert_eq!(
        ["logs/a.log", "b.log", "c.log"]
            .map(|file| scratch.read(file).contains("DEBUG list_sessions: done")),
        [true, false, true]
    );
    scratch
        .run(&["debug", "--log-level", "loud"])
        .assert_fails(1, &["`loud` is no log level"]);
    scratch.write("mcp-discover.json", "{\n\"logging\": {\n\"Levl\": 1}}");
    scratch
        .run(&["debug"])
        .assert_fails(1, &["mcp-discover.json, line 3", "`Levl`", "`level`"]);
}
