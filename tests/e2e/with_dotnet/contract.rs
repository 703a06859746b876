//! Contracts, held against the servers that really run.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use kit::{Fixture, Sdk};
use serde_json::{Value, json};

use super::verifying::{contract_of, doubts, verified, verify};
use super::{NEWEST, apps, case, output};
use crate::run::{Scratch, assert_has, finish, items};

const OLD_PROTOCOL: [&str; 2] = ["--protocol", "2025-11-25"];

/// Optimised IL has other shapes, so the releases before 2.0 are built that way.
fn wire(sdk: &str, json: &str) -> PathBuf {
    let configuration = if sdk < "2" { "Release" } else { "Debug" };
    let fixture = Fixture::new(&format!("wire-{sdk}{json}"), &["Wire", "WireModel"]);
    fixture
        .dotnet(
            Sdk::Ten,
            &format!("build Wire -c {configuration} -p:Sdk={sdk} -p:Json={json} -o out"),
        )
        .build()
        .join("out")
}

#[track_caller]
fn assert_exact(program: &Path, sdk: &str, least_tools: u64) {
    for flags in [&[][..], &OLD_PROTOCOL]
        .into_iter()
        .take(if sdk.starts_with('2') { 2 } else { 1 })
    {
        let summary = verified(program, flags);
        assert_eq!(
            (&summary["differences"], &summary["uncertain"]),
            (&json!([]), &json!(0)),
            "{sdk} {flags:?}"
        );
        assert!(
            summary["tools"].as_u64().unwrap() >= least_tools,
            "{summary}"
        );
        assert_eq!(
            summary["protocolVersion"] == "2026-07-28",
            sdk.starts_with('2') && flags.is_empty()
        );
    }
}

#[test]
fn every_rule_holds_with_the_newest_sdks() {
    NEWEST
        .into_iter()
        .for_each(|sdk| assert_exact(&wire(sdk, "").join("Wire.dll"), sdk, 46));
    assert_exact(&output("Bookshelf").join("Bookshelf.dll"), "2.4.0", 4);
    assert_exact(
        &super::template().join("bin/Debug/net10.0/Fresh.dll"),
        "2.1.0",
        1,
    );
}

#[test]
#[ignore = "slow: .ci/full runs it"]
fn every_rule_holds_with_every_sdk() {
    for (sdk, json) in [
        ("0.8.0-preview.1", ""),
        ("1.1.0", ""),
        ("2.1.0", ""),
        ("2.2.0", ""),
        ("2.3.1", ""),
        ("2.4.0", "11.0.0"),
    ] {
        assert_exact(&wire(sdk, json).join("Wire.dll"), sdk, 46);
    }
}

#[test]
#[ignore = "slow: .ci/full runs it"]
fn an_upgrade_of_the_sdk_is_diffed_under_the_shared_protocol() {
    let [old, new] = [wire("1.1.0", ""), wire("2.4.0", "")];
    let ran = Scratch::new().run(&["diff", old.to_str().unwrap(), new.to_str().unwrap()]);
    assert_has(
        &ran.stdout,
        &[
            "`attributes` now requires `f`",
            "`a_list` no longer has a dangling $ref",
            "from optional to forbidden",
        ],
    );
    assert!(
        !ran.stdout.contains("undecided") && !ran.stdout.contains("`a_number`"),
        "{}",
        ran.stdout
    );
}

#[test]
fn a_few_random_tools_verify() {
    NEWEST.into_iter().for_each(|sdk| {
        assert_exact(
            &kit::random_server(1, 100, sdk).join("Random.dll"),
            sdk,
            100,
        )
    });
}

#[test]
#[ignore = "slow: .ci/full runs it"]
fn thousands_of_random_tools_verify() {
    NEWEST.into_iter().for_each(|sdk| {
        assert_exact(
            &kit::random_server(2, 2000, sdk).join("Random.dll"),
            sdk,
            2000,
        )
    });
}

#[test]
fn a_difference_planted_in_any_field_fails_with_its_path() {
    let (program, scratch) = (wire("1.4.2", "").join("Wire.dll"), Scratch::new());
    assert_eq!(verify(&scratch, &["--save", "live.json"], &program).code, 0);
    let mut contract: Value = serde_json::from_str(&scratch.read("live.json")).unwrap();
    let mut paths = vec!["instructions".to_owned(), "tools[gone]".to_owned()];
    contract["instructions"] = "other".into();
    let lists = [
        ("tools", "name"),
        ("prompts", "name"),
        ("resources", "uri"),
        ("resourceTemplates", "uriTemplate"),
    ];
    for (list, key) in lists {
        let mut seen = vec![key.to_owned()];
        for item in contract[list].as_array_mut().unwrap() {
            let name = item[key].as_str().unwrap().to_owned();
            for (field, value) in item
                .as_object_mut()
                .unwrap()
                .iter_mut()
                .filter(|(field, _)| !seen.contains(field))
                .collect::<Vec<_>>()
            {
                *value = "planted".into();
                paths.push(format!("{list}[{name}].{field}"));
                seen.push(field.clone());
            }
        }
    }
    assert_has(
        &paths.join(" "),
        &[
            ".title",
            ".icons",
            "._meta",
            ".execution",
            ".outputSchema",
            ".annotations",
            ".arguments",
            ".mimeType",
        ],
    );
    contract["tools"]
        .as_array_mut()
        .unwrap()
        .push(json!({"name": "gone"}));
    scratch.write("planted.json", contract.to_string());
    let ran = verify(&scratch, &["planted.json", "--json"], &program);
    let summary: Value = serde_json::from_str(&ran.stdout).unwrap();
    let mut found: Vec<_> = items(&summary, "differences")
        .map(|each| each["path"].as_str().unwrap().to_owned())
        .collect();
    found.sort();
    paths.sort();
    assert_eq!((ran.code, found), (2, paths));
}

#[test]
fn a_server_is_verified_over_http_under_both_protocols() {
    let (folder, scratch) = (case("2.4.0", "two-transports"), Scratch::new());
    let address = std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    let mut command = Sdk::Ten.command();
    let mut server = command
        .arg(folder.join("Case.dll"))
        .args(["--urls", &format!("http://{address}")])
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    (0..600)
        .take_while(|_| std::net::TcpStream::connect(address).is_err())
        .for_each(|_| std::thread::sleep(std::time::Duration::from_millis(100)));
    let run = |path: &str, flags: &[&str]| {
        scratch.run(
            &[
                &[
                    "verify",
                    folder.to_str().unwrap(),
                    "--url",
                    &format!("http://{address}/{path}"),
                ],
                flags,
            ]
            .concat(),
        )
    };
    let runs = [
        run("mcp", &[]),
        run("mcp", &OLD_PROTOCOL),
        run("wrong", &[]),
    ];
    server.kill().and_then(|()| server.wait()).unwrap();
    for (ran, protocol) in runs.iter().zip(["2026-07-28", "2025-11-25"]) {
        assert_eq!(ran.code, 0, "{ran:?}");
        assert_has(
            &ran.stdout,
            &[
                "tools[reset] (foreseen: Program.WithFlagged",
                "1 tool",
                protocol,
            ],
        );
    }
    runs[2].assert_fails(1, &["404"]);
}

#[test]
fn a_server_that_misbehaves_is_named_and_ended() {
    let scratch = Scratch::new();
    for (script, phrases) in [
        ("echo $$ >pid; exec sleep 600", &["hangs", "--timeout"][..]),
        (
            "echo $$ >pid; echo Starting; exec sleep 600",
            &["other text to stdout", "Starting"],
        ),
        (
            "echo $$ >pid; echo No settings >&2; exit 3",
            &["exited", "3", "No settings"],
        ),
    ] {
        scratch
            .run(&[
                "verify",
                "--save",
                "live.json",
                "--timeout",
                "1",
                "--",
                "sh",
                "-c",
                script,
            ])
            .assert_fails(1, phrases);
        assert_ne!(
            finish(Command::new("sh").args(["-c", &format!("kill -0 {}", scratch.read("pid"))]))
                .code,
            0
        );
    }
    assert!(!scratch.path("live.json").exists());
}

#[test]
fn what_is_missing_or_past_a_limit_is_marked() {
    let scratch = Scratch::new();
    scratch.copy(&wire("2.4.0", ""), "in");
    std::fs::remove_file(scratch.path("in/WireModel.dll")).unwrap();
    let contract = contract_of(&scratch.path("in"));
    assert!(doubts(&contract).contains(&"recursive /inputSchema/properties/tree".to_owned()));
    assert!(
        !doubts(&contract)
            .iter()
            .any(|doubt| doubt.starts_with("numbers ") || doubt.starts_with("- "))
    );
    assert_has(
        &contract["uncertain"].to_string(),
        &["WireModel.dll is not beside"],
    );

    kit::edit(
        &scratch.path("in/Wire.deps.json"),
        "ModelContextProtocol.Core/2.4.0",
        "ModelContextProtocol.Core/9.0.0",
    );
    assert_has(
        &contract_of(&scratch.path("in"))["uncertain"][0].to_string(),
        &["9.0.0 is newer"],
    );
    assert_has(
        &contract_of(&case("2.4.0", "exploding"))["uncertain"].to_string(),
        &["deeper than 64 levels"],
    );
}

#[test]
fn azure_functions_give_their_names_and_descriptions() {
    let contract = contract_of(&case("2.4.0", "azure-functions"));
    let (tool, resource) = (&contract["tools"][0], &contract["resources"][0]);
    assert_eq!(
        [
            &tool["name"],
            &tool["description"],
            &tool["inputSchema"]["required"][0]
        ],
        ["save_snippet", "Saves a snippet.", "name"]
    );
    assert_eq!(
        [&resource["uri"], &resource["description"]],
        ["file://readme.md", "The readme."]
    );
}

#[test]
fn a_library_has_a_contract_unless_a_server_registers_it() {
    let servers = |input: PathBuf| Scratch::new().scan(input, &[]).summary["servers"].clone();
    assert_eq!(
        (
            &servers(output("Plugin"))[0]["name"],
            &servers(output("Plugin"))[0]["tools"]
        ),
        (&json!("Plugin"), &json!(4))
    );
    assert_eq!(servers(output("PluginHost")).as_array().unwrap().len(), 1);
}

#[test]
fn markup_stays_text_in_the_page() {
    let scratch = Scratch::new();
    scratch.scan(case("2.4.0", "two-transports"), &["--html"]);
    let page = scratch.read("out/mcp-metadata.html");
    assert_has(
        &page,
        &[
            "&lt;script&gt;alert(1)",
            "Contract of Case",
            "Tokens:",
            "type=\"search\"",
        ],
    );
    assert_eq!(page.matches("<script").count(), 1);
    assert!(!scratch.path("out/mcp-metadata.md").exists());
}

#[test]
fn a_class_that_a_library_takes_may_be_a_service() {
    let contract = contract_of(&apps().join("Widgets.dll"));
    assert_eq!(doubts(&contract), ["show /inputSchema/properties/store"]);
    assert_has(
        &contract["uncertain"].to_string(),
        &["Store may or may not be a service"],
    );
}

#[test]
fn only_a_tool_gets_the_user_interface_of_an_app() {
    let contract = contract_of(&apps().join("Host.dll"));
    assert_eq!(
        contract["tools"][0]["_meta"],
        json!({"ui": {"resourceUri": "ui://widget"}})
    );
    assert_eq!(
        [
            &contract["prompts"][0]["name"],
            &contract["prompts"][0]["_meta"]
        ],
        [&json!("ask"), &Value::Null]
    );
    assert_eq!(doubts(&contract), [""; 0]);
}

#[test]
fn a_released_contract_shows_no_change_against_the_same_build() {
    for (name, build) in [
        ("Bookshelf", output("Bookshelf")),
        ("TwoModes", kit::written_startup("2.4.0", "TwoModes")),
        ("Results", kit::written_startup("2.4.0", "Results")),
    ] {
        assert_eq!(changes_since_release(name, &build), [""; 0], "{name}");
    }
}

#[test]
fn a_wrong_guess_in_a_released_contract_is_its_only_change() {
    let build = kit::written_startup("2.4.0", "TypesFiltered");
    assert_eq!(
        changes_since_release("TypesFiltered", &build),
        ["tool `wipe` was removed"]
    );
}

fn changes_since_release(name: &str, build: &Path) -> Vec<String> {
    let stored = kit::repo(&format!(
        "fixtures/released/b9c93af/{name}.mcp-contract.json"
    ));
    let ran = Scratch::new().run(&[
        "diff",
        "--json",
        stored.to_str().unwrap(),
        build.to_str().unwrap(),
    ]);
    let summary: Value = serde_json::from_str(&ran.stdout).unwrap();
    items(&summary, "changes")
        .map(|change| change["message"].as_str().unwrap().to_owned())
        .collect()
}
