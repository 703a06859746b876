//! The rules about the class and the transport behind a call, each held against the running server.

use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::time::Duration;

use kit::{Sdk, check_case};
use serde_json::{Value, json};

use super::running::Running;
use super::{findings, findings_json};
use crate::run::assert_has;
use crate::with_dotnet::NEWEST;

const RULES: [&str; 4] = [
    "class-not-constructible",
    "state-lost-between-calls",
    "registration-ignored",
    "needs-session",
];

fn program(sdk: &str, name: &str) -> PathBuf {
    check_case(sdk, "startup", name)
}

/// The findings of this file's rules, as `rule item: places`.
fn found(assembly: &Path) -> Vec<String> {
    let mut lines = findings(assembly, &[]);
    lines.retain(|line| RULES.iter().any(|rule| line.starts_with(rule)));
    lines
}

/// The message and the fix of the one finding of these rules about an item.
fn told(findings: &[Value], rules: &[&str], item: &str) -> String {
    let is_wanted =
        |each: &&Value| each["item"] == item && rules.iter().any(|rule| each["rule"] == *rule);
    let [finding] = findings.iter().filter(is_wanted).collect::<Vec<_>>()[..] else {
        panic!("{item}: {findings:?}");
    };
    format!(
        "{}\n{}",
        finding["message"].as_str().unwrap(),
        finding["fix"].as_str().unwrap()
    )
}

fn is_failure(answer: &Value) -> bool {
    answer["isError"] == true || answer["failure"].is_string()
}

/// Calls each tool, and requires that just those fail whose names say so, and that just those are reported.
fn assert_failures_are_foretold(server: &mut Running, findings: &[Value]) {
    let is_ours = |each: &&Value| RULES.iter().any(|rule| each["rule"] == *rule);
    let messages: String = findings
        .iter()
        .filter(is_ours)
        .map(|each| each["message"].to_string())
        .collect();
    for tool in server.tool_names() {
        let must_fail = tool.starts_with("fails");
        let answer = server.call(&tool, json!({}));
        assert_eq!(is_failure(&answer), must_fail, "{tool}: {answer}");
        assert_eq!(
            messages.contains(&format!("`{tool}`")),
            must_fail,
            "{tool}: {messages}"
        );
    }
}

/// A server that listens on a port of the loopback address, until it is dropped.
struct Listening {
    process: Child,
    url: String,
}

impl Listening {
    fn start(assembly: &Path) -> Self {
        let address = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap();
        let url = format!("http://{address}");
        let mut command = Sdk::Ten.command();
        command
            .arg(assembly)
            .args(["--urls", &url])
            .stdout(Stdio::null());
        let mut server = Self {
            process: command.spawn().unwrap(),
            url,
        };
        while TcpStream::connect(address).is_err() {
            assert!(
                server.process.try_wait().unwrap().is_none(),
                "the server has ended"
            );
            std::thread::sleep(Duration::from_millis(50));
        }
        server
    }
}

impl Drop for Listening {
    fn drop(&mut self) {
        self.process
            .kill()
            .and_then(|()| self.process.wait())
            .unwrap();
    }
}

#[test]
fn a_class_that_cannot_be_constructed_is_foretold() {
    for sdk in NEWEST {
        let assembly = program(sdk, "Construction");
        let findings = findings_json(&assembly, &[]);
        let mut server = Running::start(&assembly);
        assert_failures_are_foretold(&mut server, &findings);
        assert!(is_failure(&server.ask(json!({"prompt": "fails_prompt"}))));
        assert!(is_failure(&server.ask(json!({"uri": "fails://page"}))));
        for (item, phrases) in [
            (
                "Deep",
                [
                    "Deep → Upper → Middle → IMissing",
                    "AddSingleton<IMissing, ",
                ],
            ),
            ("Circle", ["Circle → Hen → Egg → Hen", "needs itself"]),
            ("WrongKey", ["under the key \"south\"", "AddKeyedSingleton"]),
            ("Tied", ["equally well", "[ActivatorUtilitiesConstructor]"]),
            ("OfLogger", ["`ILogger`", "ILogger<OfLogger>"]),
            ("OfLimits", ["`Limits`", "IOptions<Limits>"]),
            (
                "fails_parameter",
                ["Upper → Middle → IMissing", "Register it"],
            ),
            (
                "fails_keyed_parameter",
                ["under the key Side.Right", ">(Side.Right)"],
            ),
            (
                "OfWorker",
                [
                    "only as an `IHostedService`",
                    "GetRequiredService<Worker>()",
                ],
            ),
            ("OfRemote", ["only as `IRemote`", "take `IRemote`"]),
            ("OfPart", ["only as `IPart`", "take `IPart`"]),
            (
                "OfClientless",
                ["takes no `HttpClient`", "AddTransient<Clientless>"],
            ),
            (
                "OfSigned",
                ["OfSigned → Signed → Signer", "AddTransient<Signer>"],
            ),
            (
                "Twice",
                [
                    "The first registration wins",
                    "take `[McpServerToolType]` off",
                ],
            ),
            ("Greetings", ["`fails_prompt`", "IMissing"]),
            ("Pages", ["`fails://page`", "IMissing"]),
        ] {
            assert_has(&told(&findings, &RULES, item), &phrases);
        }
    }
}

#[test]
fn lost_state_and_ignored_registrations_are_foretold() {
    for sdk in NEWEST {
        let assembly = program(sdk, "State");
        assert_eq!(
            found(&assembly),
            [
                "registration-ignored ByHand: http",
                "registration-ignored Chained: HttpClient",
                "registration-ignored Fed: news",
                "registration-ignored Initialised: Region",
                "registration-ignored Late: office",
                "registration-ignored Optional: branch",
                "registration-ignored Warmed: isWarm",
                "state-lost-between-calls Atomic: hits",
                "state-lost-between-calls Cached: cache",
                "state-lost-between-calls Gated: gate",
                "state-lost-between-calls Locked: gate",
                "state-lost-between-calls Login: user",
                "state-lost-between-calls Nested: depot",
                "state-lost-between-calls Notes: All",
                "state-lost-between-calls Tallies: history",
                "state-lost-between-calls Tallies: seen",
                "state-lost-between-calls Tallies: slots",
                "state-lost-between-calls Tickets: next",
                "state-lost-between-calls Tokens: token",
                "state-lost-between-calls Totals: total",
                "state-lost-between-calls Wrapped: store",
            ]
        );
        let mut server = Running::start(&assembly);
        for tool in server.tool_names() {
            assert!(!is_failure(&server.call(&tool, json!({}))), "{tool}");
        }
        // Each tool has now been called once.
        let mut text = |tool: &str| server.text(tool, json!({}));
        for (tool, answer) in [
            ("count_notes", "0"),
            ("who", "nobody"),
            ("stored", "0"),
            ("ticket", "1"),
            ("hit", "1"),
            ("sum", "3"),
            ("enter", "2"),
            ("branch", "none"),
            ("where", "none"),
            ("is_warm", "false"),
            ("is_first", "true"),
            ("slot", "1"),
            ("remember", "1"),
            ("patience", "100"),
            ("timeout", "100"),
            ("unread", "0"),
            ("office", "none"),
            ("stocked", "0"),
            ("borrow", "2"),
            ("shelved", "1"),
            ("head", "7"),
            ("share", "2"),
            ("load", "1"),
            ("keep", "2"),
        ] {
            assert_eq!(text(tool).to_lowercase(), answer, "{tool}");
        }
        for tool in ["lookup", "token", "guarded"] {
            assert_ne!(text(tool), text(tool), "{tool}");
        }
    }
}

#[test]
fn a_request_without_a_session_is_foretold() {
    for sdk in NEWEST {
        let assembly = program(sdk, "Sessions");
        let findings = findings_json(&assembly, &[]);
        let server = Listening::start(&assembly);
        assert_failures_are_foretold(&mut Running::connect(&server.url), &findings);
        let deep = told(&findings, &RULES, "fails_deep");
        assert_has(
            &deep,
            &["Doors.FailsDeep → Asker.Ask → McpServer.ElicitAsync"],
        );
        assert_eq!(deep.contains("InputRequiredException"), sdk != "1.4.2");
    }
}

#[test]
fn another_arm_and_another_container_give_nothing() {
    for sdk in NEWEST {
        let mut lines = findings(&program(sdk, "Arms"), &[]);
        lines.retain(|line| !line.starts_with("missing-description"));
        assert_eq!(lines, [""; 0]);
    }
}

#[test]
fn the_reported_cases_give_their_answers() {
    for sdk in NEWEST {
        let reported = |name: &str| check_case(sdk, "reported", name);
        assert_eq!(
            found(&reported("ToolClassActivation")),
            [
                "class-not-constructible Ledger: string",
                "class-not-constructible Shelf: IStock",
                "registration-ignored Rates: HttpClient",
                "state-lost-between-calls Tally: count",
            ]
        );
        let all = findings_json(&reported("ToolClassActivation"), &[]);
        assert_has(
            &told(&all, &RULES, "Ledger"),
            &["never asks for the one that is registered"],
        );
        assert_eq!(
            found(&reported("CallTimeFaults")),
            ["class-not-constructible Notes: IStore"]
        );
        let by_default =
            Vec::from_iter((sdk != "1.4.2").then_some("needs-session open_gate: elicitation"));
        assert_eq!(found(&reported("StatelessElicitation")), by_default);
    }
}

#[test]
fn the_fix_of_a_registration_fits_the_class() {
    let rules = ["tool-not-registered", "registration-adds-nothing"];
    let findings = findings_json(&program("2.4.0", "Unregistered"), &[]);
    for (rule, item, fix) in [
        (
            0,
            "Marked",
            "Add `.WithTools<Marked>()` or `.WithToolsFromAssembly()`",
        ),
        (0, "Static", "Add `.WithTools([typeof(Static)])` after"),
        (0, "Greetings", "Add `.WithPrompts<Greetings>()` after"),
        (0, "Pages", "Mark `Pages` with `[McpServerResourceType]`."),
        (1, "Type[]", "Write `WithTools([typeof(A)])`"),
        (
            1,
            "Greetings",
            "`Greetings` has prompts, which `WithPrompts` registers.",
        ),
        (
            1,
            "Empty",
            "Mark a method of `Empty` with `[McpServerPrompt]`",
        ),
    ] {
        assert_has(&told(&findings, &[rules[rule]], item), &[fix]);
    }
    let findings = findings_json(
        &check_case("2.4.0", "reported", "PointsToUnregistered"),
        &[],
    );
    assert!(!told(&findings, &rules, "Search").contains("McpServerToolType"));
}

#[test]
#[ignore = "slow"]
fn a_release_build_gives_the_same_findings() {
    let names = ["Construction", "Sessions", "State", "Writers"];
    // The compiler optimizes a program whose name ends like this.
    let release = |name: &str| Path::new("2.4.0").join(format!("{name}Release"));
    let sources = names.map(|name| {
        let source =
            std::fs::read_to_string(kit::repo(&format!("fixtures/Check/startup/{name}.cs")));
        (release(name).with_extension("cs"), source.unwrap())
    });
    let folder = kit::compile_for_check("check-startup-release", &sources);
    for name in names {
        let optimized = folder.join(release(name).with_extension("dll"));
        assert_eq!(
            findings(&optimized, &[]),
            findings(&program("2.4.0", name), &[])
        );
    }
}
