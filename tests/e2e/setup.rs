//! `setup`, in a home folder of its own.

use serde_json::Value;

use crate::run::{Ran, Scratch, assert_has, assert_serves, finish};

/// Each client, with its user's file and its project's.
const CLIENTS: [(&str, &str, Option<&str>); 10] = [
    ("claude-code", ".claude.json", Some(".mcp.json")),
    (
        "claude-desktop",
        ".config/Claude/claude_desktop_config.json",
        None,
    ),
    ("cursor", ".cursor/mcp.json", Some(".cursor/mcp.json")),
    ("windsurf", ".codeium/windsurf/mcp_config.json", None),
    (
        "vscode",
        ".config/Code/User/mcp.json",
        Some(".vscode/mcp.json"),
    ),
    ("visual-studio", ".mcp.json", Some(".mcp.json")),
    ("copilot-cli", ".copilot/mcp-config.json", Some(".mcp.json")),
    ("codex", ".codex/config.toml", Some(".codex/config.toml")),
    (
        "gemini-cli",
        ".gemini/settings.json",
        Some(".gemini/settings.json"),
    ),
    ("lm-studio", ".lmstudio/mcp.json", None),
];

fn setup(scratch: &Scratch, arguments: &[&str]) -> Ran {
    finish(
        scratch
            .command()
            .arg("setup")
            .args(arguments)
            .env_clear()
            .env("HOME", scratch.path("home")),
    )
}

/// The command and the arguments in a client's file.
fn registered(bytes: &[u8], client: &str) -> Vec<String> {
    let text = encoding_rs::UTF_8.decode(bytes).0;
    if client == "codex" {
        let own = &text.parse::<toml_edit::DocumentMut>().unwrap()["mcp_servers"]["mcp-discover"];
        return [&own["command"], &own["args"][0]]
            .map(|word| word.as_str().unwrap().to_owned())
            .into();
    }
    let file: Value = jsonc_parser::parse_to_serde_value(&text, &Default::default()).unwrap();
    let own = &file[if client.starts_with('v') {
        "servers"
    } else {
        "mcpServers"
    }]["mcp-discover"];
    [&own["command"], &own["args"][0]]
        .map(|word| word.as_str().unwrap().to_owned())
        .into()
}

#[test]
fn each_clients_file_comes_back_unchanged_and_its_command_starts_the_server() {
    let json = "{\n  // mine\n  \"theme\": \"dark\",\n  \"mcpServers\": {\n    \"other\": { \"command\": \"x\" }, // kept\n  }\n}\n";
    let toml = "# mine\nmodel = \"m\"\n\n[mcp_servers.other]\ncommand = \"x\" # kept";
    for (client, user, project) in CLIENTS {
        let own = if client == "codex" { toml } else { json };
        let windows = format!("\u{feff}{}", own.replace('\n', "\r\n"));
        let wide: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for (scope, file) in [
            ("user", Some(format!("home/{user}"))),
            ("project", project.map(str::to_owned)),
        ] {
            let scratch = Scratch::new();
            let Some(file) = file else {
                setup(&scratch, &[client, "--scope", scope])
                    .assert_fails(1, &["no file for a project"]);
                continue;
            };
            let content = || std::fs::read(scratch.path(&file)).ok();
            for old in [
                None,
                Some(own.as_bytes()),
                Some(windows.as_bytes()),
                Some(&wide),
                Some(b""),
            ] {
                old.iter().for_each(|old| scratch.write(&file, old));
                assert_has(
                    &setup(&scratch, &[client, "--scope", scope, "--dry-run"]).stdout,
                    &["Would write", "debug"],
                );
                assert_eq!(content().as_deref(), old);
                assert_has(
                    &setup(&scratch, &[client, "--scope", scope]).stdout,
                    &["Wrote", &file],
                );
                assert_has(
                    &setup(&scratch, &[client, "--scope", scope]).stdout,
                    &["Nothing to change"],
                );
                let command = registered(&content().unwrap(), client);
                old.is_none().then(|| {
                    assert_serves(std::process::Command::new(&command[0]).arg(&command[1]))
                });
                assert_eq!(
                    setup(&scratch, &[client, "--scope", scope, "--remove"]).code,
                    0
                );
                assert_eq!(content().as_deref(), old, "{client} {scope}");
            }
        }
    }
}

#[test]
fn a_file_that_does_not_parse_is_left_untouched() {
    let scratch = Scratch::new();
    for (client, file, content, cause) in [
        (
            "cursor",
            "home/.cursor/mcp.json",
            &b"{\n\"a\": }"[..],
            "line 2",
        ),
        (
            "cursor",
            "home/.cursor/mcp.json",
            b"{\"mcpServers\": []}",
            "mcpServers is not an object",
        ),
        (
            "cursor",
            "home/.cursor/mcp.json",
            b"{\"a\": \"\xe9\"}",
            "UTF-8",
        ),
        ("codex", "home/.codex/config.toml", b"model = ", "not TOML"),
        (
            "codex",
            "home/.codex/config.toml",
            b"a = 1\nmodel = ",
            "on line 2",
        ),
    ] {
        scratch.write(file, content);
        setup(&scratch, &[client, "--skills"]).assert_fails(1, &[file, "left as it is", cause]);
        assert_eq!(std::fs::read(scratch.path(file)).unwrap(), content);
    }
    assert_eq!(kit::files(&scratch.path("home")).len(), 2);
}

#[test]
fn skills_go_to_the_clients_folder_and_edited_ones_stay() {
    let scratch = Scratch::new();
    for (arguments, folder) in [
        (&["claude-code"][..], "home/.claude/skills"),
        (&["warp", "--scope=project"], ".agents/skills"),
    ] {
        setup(&scratch, &[arguments, &["--skills"]].concat());
        assert_eq!(
            kit::files(&scratch.path(folder)).len(),
            kit::files(&kit::repo("skills")).len()
        );
        scratch.write(&format!("{folder}/dotnet-memory/SKILL.md"), "mine");
        setup(&scratch, &[arguments, &["--skills", "--remove"]].concat());
        assert_eq!(
            kit::files(&scratch.path(folder)),
            [scratch.path(folder).join("dotnet-memory/SKILL.md")]
        );
    }
    for arguments in [&[][..], &["Warp"]] {
        assert_eq!(
            registered(setup(&scratch, arguments).stdout.as_bytes(), "warp")[1],
            "debug"
        );
    }
}

#[test]
fn a_client_with_subagents_gets_one_in_its_own_format() {
    for (client, user, project, extension) in [
        ("claude-code", ".claude", ".claude", "md"),
        ("cursor", ".cursor", ".cursor", "md"),
        ("gemini-cli", ".gemini", ".gemini", "md"),
        ("vscode", ".copilot", ".github", "agent.md"),
        ("copilot-cli", ".copilot", ".github", "agent.md"),
        ("codex", ".codex", ".codex", "toml"),
    ] {
        for (scope, folder) in [("user", &*format!("home/{user}")), ("project", project)] {
            let scratch = Scratch::new();
            let file = format!("{folder}/agents/dotnet-debugger.{extension}");
            let run = |more: &[&str]| {
                let arguments = [&[client, "--skills", "--scope", scope], more].concat();
                assert_eq!(setup(&scratch, &arguments).code, 0);
                std::fs::read_to_string(scratch.path(&file)).ok()
            };
            assert_eq!(run(&["--dry-run"]), None);
            let text = run(&[]).unwrap();
            let [name, description, instructions] = if extension == "toml" {
                let document: toml_edit::DocumentMut = text.parse().unwrap();
                ["name", "description", "developer_instructions"]
                    .map(|key| document[key].as_str().unwrap().to_owned())
            } else {
                let parts: Vec<_> = text.splitn(3, "---\n").collect();
                let front = &yaml_rust2::YamlLoader::load_from_str(parts[1]).unwrap()[0];
                let field = |key: &str| front[key].as_str().unwrap();
                [field("name"), field("description"), parts[2]].map(str::to_owned)
            };
            assert_eq!(name, "dotnet-debugger");
            assert!(description.ends_with("the expected result."));
            assert!(instructions.trim_start().starts_with("You find the cause"));
            assert_eq!(run(&["--remove"]), None);
            scratch.write(&file, "mine");
            assert_eq!(run(&["--remove"]).unwrap(), "mine");
        }
    }
    let ran = setup(&Scratch::new(), &["windsurf", "--skills"]);
    assert!(ran.code == 0 && !ran.stdout.contains("dotnet-debugger"));
}
