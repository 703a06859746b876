//! The `sdk` toolset beside the `dotnet` program.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use kit::Sdk;
use serde_json::{Value, json};

use crate::run::{Scratch, assert_has, exchange, items};

/// More versions, which the host finds by their folders' names. Only the real ones can be run.
const OTHERS: [&str; 5] = [
    "8.0.100",
    "8.0.402",
    "8.1.200",
    "9.0.300",
    "10.0.100-rc.2.1",
];

/// One installation with SDK 8 and SDK 10.
fn install(root: &Path) {
    let link = |from: &Path, to: &Path| {
        std::fs::create_dir_all(to.parent().unwrap())
            .and_then(|()| symlink(from, to))
            .unwrap()
    };
    for (sdk, part) in [Sdk::Eight, Sdk::Ten]
        .into_iter()
        .flat_map(|sdk| ["sdk", "shared/Microsoft.NETCore.App"].map(|part| (sdk, part)))
    {
        for entry in sdk
            .root()
            .join(part)
            .read_dir()
            .unwrap()
            .map(Result::unwrap)
            .filter(|entry| !root.join(part).join(entry.file_name()).exists())
        {
            link(&entry.path(), &root.join(part).join(entry.file_name()));
        }
    }
    link(&Sdk::Ten.root().join("host"), &root.join("host"));
    kit::run(
        Command::new("cp")
            .arg(Sdk::Ten.root().join("dotnet"))
            .arg(root),
    );
    OTHERS.iter().for_each(|version| {
        kit::copy(
            &kit::repo("LICENSE"),
            &root.join("sdk").join(version).join("dotnet.dll"),
        )
    });
}

struct Machine(Scratch);

impl Machine {
    fn configure<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        Sdk::Ten.configure(command);
        command
            .envs(kit::QUICK_BUILD)
            .env("PATH", self.0.path("root"))
            .env_remove("DOTNET_ROOT")
            .current_dir(self.0.path(""))
    }

    fn dotnet(&self) -> Command {
        let mut command = Command::new(self.0.path("root/dotnet"));
        self.configure(&mut command);
        command
    }

    fn call(&self, name: &str, arguments: Value) -> Value {
        let answer = exchange(
            self.configure(self.0.command().arg("debug")),
            "tools/call",
            json!({"name": name, "arguments": arguments}),
        );
        answer
            .get("structuredContent")
            .unwrap_or(&answer["content"][0]["text"])
            .clone()
    }

    /// What `dotnet --version` would run there, from the host's own trace.
    fn chosen_in(&self, folder: &str) -> Option<String> {
        let mut dotnet = self.dotnet();
        let trace = dotnet
            .arg("--version")
            .current_dir(self.0.path(folder))
            .env("COREHOST_TRACE", "1")
            .env("DOTNET_STARTUP_HOOKS", "/stop.dll")
            .output()
            .unwrap()
            .stderr;
        let trace = String::from_utf8_lossy(&trace);
        Some(
            trace
                .split_once("SDK path resolved to [")?
                .1
                .split(']')
                .next()?
                .rsplit('/')
                .next()?
                .to_owned(),
        )
    }
}

#[test]
fn the_tools_agree_with_the_dotnet_program() {
    let machine = Machine(Scratch::new());
    install(&machine.0.path("root"));
    let spell = |entry: &Value| {
        format!(
            "{} {} [{}]",
            entry["name"].as_str().unwrap_or(""),
            entry["version"].as_str().unwrap(),
            entry["path"].as_str().unwrap()
        )
    };
    for kind in ["sdks", "runtimes"] {
        let ours: Vec<_> = items(
            &machine.call(&format!("list_installed_{kind}"), json!({})),
            kind,
        )
        .map(|entry| spell(entry).trim().to_owned())
        .collect();
        assert_eq!(
            ours,
            kit::run(machine.dotnet().arg(format!("--list-{kind}")))
                .lines()
                .collect::<Vec<_>>()
        );
    }
    let newest = kit::run(machine.dotnet().arg("--version"))
        .trim()
        .to_owned();
    assert_eq!(
        machine.call("get_latest_sdk", json!({})),
        json!({"latest_version": newest, "path": machine.0.path("root/sdk"), "total_sdks_installed": 7})
    );
    for name in ["get_dotnet_info", "get_dot_net_info"] {
        let info = machine.call(name, json!({}));
        assert!(
            info["sdk_version"] == newest
                && info["runtime_version"].as_str().unwrap().starts_with("10.")
                && !info.to_string().contains("Unknown"),
            "{info}"
        );
    }
    for (version, is_installed, alike) in [
        ("8.0.402", true, 4),
        ("8.0.40", false, 4),
        ("8.1", true, 4),
        ("1", false, 0),
    ] {
        let checked = machine.call("check_sdk_version", json!({"version": version}));
        assert_eq!(
            (
                &checked["is_installed"],
                items(&checked, "closest_matches").count()
            ),
            (&json!(is_installed), alike),
            "{version}"
        );
    }

    let policies = [
        "disable",
        "patch",
        "feature",
        "minor",
        "major",
        "latestPatch",
        "LATESTFEATURE",
        "latestMinor",
        "latestMajor",
    ];
    let versions = [
        "7.0.100",
        "8.0.0",
        "8.0.100",
        "8.0.200",
        "8.0.401",
        "8.0.402",
        "8.0.500",
        "10.0.100-rc.1",
        "12.0.100",
    ];
    let rules = policies.iter().flat_map(|policy| {
        versions
            .map(|version| json!({"sdk": {"version": version, "rollForward": policy}}).to_string())
    });
    let odd = [
        "\u{feff}{ // pinned\r\n\"sdk\": {\"version\": \"8.0.401\"}}",
        r#"{"sdk": {"version": "8.0.100",}}"#,
        r#"{"sdk": {"version": "8.0"}}"#,
        r#"{"sdk": {"rollForward": "patch"}}"#,
        r#"{"sdk": {"version": "9.0.400", "rollForward": "major", "allowPrerelease": false}}"#,
        r#"{"sdk": {"paths": ["own", "$host$"]}}"#,
        r#"{"SDK": {"version": "8.0.100"}}"#,
    ];
    let wide: Vec<_> = odd[0].encode_utf16().flat_map(u16::to_le_bytes).collect();
    machine.0.write("repo/own/sdk/6.0.100/dotnet.dll", "");
    machine.0.write("repo/src/file", "");
    for rule in rules
        .chain(odd.map(str::to_owned))
        .map(String::into_bytes)
        .chain([wide])
    {
        machine.0.write("repo/global.json", &rule);
        let ours = machine.call("get_effective_sdk", json!({"workingDirectory": "repo/src"}));
        assert_eq!(
            ours["effective_version"].as_str(),
            machine.chosen_in("repo/src").as_deref(),
            "{} {ours}",
            String::from_utf8_lossy(&rule)
        );
        assert_has(&ours.to_string(), &["repo/global.json"]);
    }
    machine
        .0
        .write("repo/global.json", r#"{"sdk": {"version": "8.0.405"}}"#);
    let pinned = kit::run(
        machine
            .dotnet()
            .arg("--version")
            .current_dir(machine.0.path("repo")),
    );
    assert_eq!(
        machine.call("get_effective_sdk", json!({"workingDirectory": "repo"}))["effective_version"],
        pinned.trim()
    );
}

#[test]
fn a_machine_without_dotnet_is_told_so() {
    let scratch = Scratch::new();
    let answer = exchange(
        scratch
            .command()
            .arg("debug")
            .env_clear()
            .env("HOME", scratch.path("")),
        "tools/call",
        json!({"name": "get_latest_sdk"}),
    );
    // One in a usual place is found without the PATH.
    let is_installed = [
        "/usr/lib/dotnet",
        "/usr/share/dotnet",
        "/usr/lib64/dotnet",
        "/usr/local/share/dotnet",
    ]
    .iter()
    .any(|root| Path::new(root).exists());
    assert_has(
        &answer.to_string(),
        &[if is_installed {
            "latest_version"
        } else {
            "no `dotnet` on the PATH"
        }],
    );
}
