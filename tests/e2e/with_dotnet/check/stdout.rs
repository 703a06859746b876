//! `stdout-logging` and `stdout-write`, held against what the running server writes.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use kit::{Sdk, check_case};
use serde_json::{Value, json};

use super::{findings, findings_json};
use crate::run::{Scratch, assert_has};
use crate::with_dotnet::NEWEST;

/// One way to set up logging.
#[derive(Clone, Copy)]
struct Case {
    is_noisy: bool,
    /// Statements after the usual builder is made. They replace that if they make a builder or a server themselves.
    code: &'static str,
    settings: &'static str,
}

const fn noisy(code: &'static str, settings: &'static str) -> Case {
    Case {
        is_noisy: true,
        code,
        settings,
    }
}

const fn quiet(code: &'static str, settings: &'static str) -> Case {
    Case {
        is_noisy: false,
        code,
        settings,
    }
}

const INFORMATION: &str = r#"{"Logging": {"LogLevel": {"Default": "Information"}}}"#;
const NONE: &str = r#"{"Logging": {"LogLevel": {"Default": "None"}}}"#;
const SILENCE: &str = "builder.Logging.SetMinimumLevel(LogLevel.None);";
const EMPTY: &str = "var builder = Host.CreateEmptyApplicationBuilder(null);";

/// The cases of the default suite.
const FIRST_CASES: &[Case] = &[
    noisy(
        "",
        r#"{"Mode": "None", "Logging": {"LogLevel": {"System.Net": "None"}}}"#,
    ),
    quiet(
        "",
        "\u{feff}{ // Quiet.\r\n\"logging\": {\"loglevel\": {\"default\": \"none\",}}}",
    ),
    noisy(SILENCE, INFORMATION),
    quiet(SILENCE, ""),
];

const FURTHER_CASES: &[Case] = &[
    noisy("", ""),
    quiet("", r#"{"Logging": {"LogLevel": {"Default": "Warning"}}}"#),
    quiet(
        "",
        r#"{"Logging:Console:LogLevel:Default": "None", "Logging:LogLevel:Microsoft": "Trace"}"#,
    ),
    noisy(
        "",
        r#"{"Logging": {"console": {"LogLevel": {"Default": "None"}}}}"#,
    ),
    noisy(
        "",
        r#"{"Logging": {"Debug": {"LogLevel": {"Default": "None"}}}}"#,
    ),
    noisy(
        "",
        r#"{"Logging": {"LogLevel": {"Default": "None", "Microsoft.Hosting.Lifetime": "Information"}}}"#,
    ),
    noisy(
        "",
        r#"{"Logging": {"LogLevel": {"Default": "None", "*.McpServer": "2"}}}"#,
    ),
    noisy(
        "",
        r#"{"Logging": {"LogLevel": {"Default": "None", "ModelContextProtocol.Server.Stdio": "2"}}}"#,
    ),
    quiet(
        "",
        r#"{"Logging": {"LogLevel": {"Microsoft": "Warning", "modelcontextprotocol": "Error"}}}"#,
    ),
    quiet(
        "",
        r#"{"logging": {"console": {"logtostandarderrorthreshold": "trace"}}}"#,
    ),
    quiet(
        "",
        r#"{"Logging": {"Console": {"LogToStandardErrorThreshold": "Information"}}}"#,
    ),
    noisy(
        "",
        r#"{"Logging": {"Console": {"LogToStandardErrorThreshold": "Error"}}}"#,
    ),
    noisy(
        "",
        r#"{"Logging": {"Console": {"LogToStandardErrorThreshold": 2}, "LogLevel": {"Default": "None", "Microsoft": "Debug"}}}"#,
    ),
    noisy(
        "",
        r#"{"Logging": {"Console": {"LogToStandardErrorThreshold": 2}, "LogLevel": {"Default": "None", "ModelContextProtocol.Server.McpServer": "Debug"}}}"#,
    ),
    quiet("builder.Logging.ClearProviders();", INFORMATION),
    quiet(
        "builder.Logging.AddConsole().ClearProviders().AddDebug();",
        "",
    ),
    noisy(
        "builder.Logging.ClearProviders().AddSimpleConsole(o => o.SingleLine = true);",
        "",
    ),
    noisy("builder.Logging.ClearProviders().AddJsonConsole();", ""),
    noisy("builder.Logging.ClearProviders().AddSystemdConsole();", ""),
    quiet(
        "builder.Logging.AddConsole(o => o.LogToStandardErrorThreshold = LogLevel.Trace).ClearProviders().AddSimpleConsole();",
        "",
    ),
    noisy(
        "builder.Logging.AddConsole(o => o.LogToStandardErrorThreshold = LogLevel.Warning);",
        r#"{"Logging": {"Console": {"LogToStandardErrorThreshold": "Trace"}}}"#,
    ),
    quiet(
        "builder.Services.Configure<ConsoleLoggerOptions>(o => o.LogToStandardErrorThreshold = LogLevel.Trace);",
        "",
    ),
    noisy(
        "builder.Services.PostConfigure<ConsoleLoggerOptions>(o => o.LogToStandardErrorThreshold = LogLevel.Error); builder.Logging.AddConsole(o => o.LogToStandardErrorThreshold = LogLevel.Trace);",
        "",
    ),
    quiet(
        "builder.Services.Configure<LoggerFilterOptions>(o => o.MinLevel = LogLevel.None);",
        "",
    ),
    noisy(
        "builder.Services.Configure<LoggerFilterOptions>(o => o.Rules.Clear());",
        NONE,
    ),
    quiet(
        "builder.Services.AddLogging(logging => logging.ClearProviders());",
        "",
    ),
    noisy(
        "builder.Logging.ClearProviders(); builder.Services.AddLogging(logging => logging.AddConsole());",
        "",
    ),
    quiet("builder.Services.RemoveAll<ILoggerProvider>();", ""),
    quiet(
        "builder.Services.Remove(builder.Services.First(each => each.ImplementationType == typeof(ConsoleLoggerProvider)));",
        "",
    ),
    quiet(
        "builder.Services.AddSingleton<ILoggerFactory>(Microsoft.Extensions.Logging.Abstractions.NullLoggerFactory.Instance);",
        "",
    ),
    noisy(
        "builder.Logging.AddFilter(\"Microsoft\", LogLevel.None);",
        "",
    ),
    quiet(
        "builder.Logging.AddFilter<ConsoleLoggerProvider>(null, LogLevel.None).AddFilter(\"Microsoft\", LogLevel.Trace);",
        INFORMATION,
    ),
    noisy(
        "builder.Logging.AddFilter<Microsoft.Extensions.Logging.Debug.DebugLoggerProvider>(null, LogLevel.None);",
        "",
    ),
    quiet(
        "builder.Logging.AddFilter(level => level >= LogLevel.Warning);",
        INFORMATION,
    ),
    noisy(
        "builder.Logging.AddFilter((category, level) => category!.StartsWith(\"Microsoft\", StringComparison.Ordinal));",
        NONE,
    ),
    quiet(
        "builder.Logging.AddFilter((provider, category, level) => !provider!.Contains(\"Console\"));",
        "",
    ),
    quiet(
        "if (args.Length == 0) builder.Logging.ClearProviders();",
        "",
    ),
    quiet(
        "builder.Configuration[\"Logging:LogLevel:Default\"] = \"None\";",
        "",
    ),
    quiet(
        "builder.Configuration.AddInMemoryCollection(new Dictionary<string, string?> { [\"Logging:LogLevel:Default\"] = \"None\" });",
        INFORMATION,
    ),
    noisy(
        "builder.Configuration.AddJsonFile(\"appsettings.json\", true).AddEnvironmentVariables().AddCommandLine(args);",
        INFORMATION,
    ),
    noisy(
        "using var other = LoggerFactory.Create(logging => logging.ClearProviders());",
        "",
    ),
    quiet("Console.SetOut(Console.Error);", ""),
    quiet(EMPTY, INFORMATION),
    noisy(
        "var builder = Host.CreateEmptyApplicationBuilder(null); builder.Logging.AddConsole();",
        NONE,
    ),
    quiet(
        "var builder = Host.CreateApplicationBuilder(new HostApplicationBuilderSettings { DisableDefaults = true });",
        "",
    ),
    noisy(
        "var builder = Host.CreateApplicationBuilder(new HostApplicationBuilderSettings { DisableDefaults = false });",
        "",
    ),
    noisy(
        "Host.CreateDefaultBuilder(args).ConfigureServices(s => s.AddMcpServer().WithStdioServerTransport().WithTools<Notes>()).Build().Run();",
        "",
    ),
    quiet(
        "Host.CreateDefaultBuilder(args).ConfigureLogging((_, l) => l.ClearProviders()).ConfigureServices(s => s.AddMcpServer().WithStdioServerTransport().WithTools<Notes>()).Build().Run();",
        "",
    ),
    noisy(
        "using var logs = LoggerFactory.Create(l => l.AddConsole()); await McpServer.Create(new StdioServerTransport(\"notes\"), new() { ToolCollection = [McpServerTool.Create(Notes.Count)] }, logs).RunAsync();",
        "",
    ),
];

fn source_of(code: &str) -> String {
    let (mut before, mut after) = ("", "");
    if !code.contains("Stdio") {
        after = "builder.Services.AddMcpServer().WithStdioServerTransport().WithTools<Notes>(); builder.Build().Run();";
        if !code.starts_with("var builder") {
            before = "var builder = Host.CreateApplicationBuilder(args);";
        }
    }
    format!(
        "using Microsoft.Extensions.DependencyInjection.Extensions;\nusing Microsoft.Extensions.Logging.Console;\n\
        {before}\n{code}\n{after}\nclass Notes {{ [McpServerTool] public static int Count() => 1; }}\n"
    )
}

/// The assembly of each case. Cases with the same code share one.
fn compile(name: &str, sdk: &str, cases: &[Case]) -> Vec<PathBuf> {
    let first_like = |case: &Case| {
        cases
            .iter()
            .position(|each| each.code == case.code)
            .unwrap()
    };
    let mut sources = Vec::new();
    for (number, case) in cases
        .iter()
        .enumerate()
        .filter(|(number, case)| first_like(case) == *number)
    {
        sources.push((
            Path::new(sdk).join(format!("Case{number}.cs")),
            source_of(case.code),
        ));
    }
    let folder = kit::compile_for_check(&format!("{name}-{sdk}"), &sources).join(sdk);
    cases
        .iter()
        .map(|case| folder.join(format!("Case{}.dll", first_like(case))))
        .collect()
}

/// A folder with a copy of the assembly to check, and with the settings.
fn beside_settings(assembly: &Path, settings: &str) -> (Scratch, PathBuf) {
    let scratch = Scratch::new();
    for file in [assembly.to_owned(), assembly.with_extension("pdb")] {
        scratch.copy(&file, file.file_name().unwrap());
    }
    if !settings.is_empty() {
        scratch.write("appsettings.json", settings);
    }
    let copy = scratch.path(assembly.file_name().unwrap());
    (scratch, copy)
}

fn logging_finding(assembly: &Path, flags: &[&str]) -> Option<Value> {
    let mut findings = findings_json(assembly, flags).into_iter();
    findings.find(|finding| finding["rule"] == "stdout-logging")
}

/// The lines besides the protocol's that a server writes when it starts in a folder and its tool `count` is called.
fn stray_lines(assembly: &Path, folder: &Path) -> Vec<String> {
    let mut command = Sdk::Ten.command();
    command.arg(assembly).current_dir(folder);
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut server = command.spawn().unwrap();
    let mut input = server.stdin.take();
    let client = json!({"name": "tests", "version": "1"});
    let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
    let mut requests = [
        ("initialize", hello),
        ("tools/call", json!({"name": "count"})),
    ]
    .into_iter();
    let mut send_next = || match requests.next() {
        Some((method, params)) => {
            let request =
                json!({"jsonrpc": "2.0", "id": method, "method": method, "params": params});
            writeln!(input.as_ref().unwrap(), "{request}").unwrap();
        }
        None => input = None,
    };
    send_next();
    let (mut answers, mut stray) = (0, Vec::new());
    for line in BufReader::new(server.stdout.take().unwrap())
        .lines()
        .map(Result::unwrap)
    {
        if line.contains(r#""jsonrpc":"2.0""#) && line.contains(r#"{"result":"#) {
            answers += 1;
            send_next();
        } else {
            stray.push(line);
        }
    }
    server.wait().unwrap();
    assert_eq!(answers, 2, "{stray:?}");
    stray
}

fn assert_logging_is_foretold(name: &str, cases: &[Case]) {
    let mut faults = Vec::new();
    for sdk in NEWEST {
        for (case, assembly) in cases.iter().zip(compile(name, sdk, cases)) {
            let (scratch, copy) = beside_settings(&assembly, case.settings);
            let is_noisy = !stray_lines(&assembly, &scratch.path("")).is_empty();
            let is_reported = logging_finding(&copy, &[]).is_some();
            if is_noisy != case.is_noisy || is_reported != case.is_noisy {
                faults.push(format!(
                    "{sdk}: noisy {is_noisy}, reported {is_reported}: {} {}",
                    case.code, case.settings
                ));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn settings_decide_what_is_logged() {
    assert_logging_is_foretold("check-logging", FIRST_CASES);
}

#[test]
#[ignore = "slow"]
fn every_way_to_set_up_logging_is_foretold() {
    assert_logging_is_foretold("check-logging-wide", FURTHER_CASES);
}

#[test]
fn the_environment_and_the_scenario_choose_the_settings() {
    let assemblies = compile("check-logging", "2.4.0", FIRST_CASES);
    let (scratch, copy) = beside_settings(&assemblies[0], INFORMATION);
    scratch.write("appsettings.Staging.json", NONE);
    let scenarios = json!({
        "bare": {},
        "staging": {"env": {"DOTNET_ENVIRONMENT": "Staging"}},
        "variable": {"env": {"Logging__Console__LogToStandardErrorThreshold": "Trace"}},
        "argument": {"args": ["--Logging:LogLevel:Default=None"]},
    });
    scratch.write(
        "mcp-discover.json",
        json!({"scenarios": scenarios}).to_string(),
    );
    assert!(logging_finding(&copy, &[]).is_some());
    for name in ["bare", "staging", "variable", "argument"] {
        assert_eq!(
            logging_finding(&copy, &["--scenario", name]).is_some(),
            name == "bare",
            "{name}"
        );
    }
    scratch.write("appsettings.Production.json", NONE);
    assert!(logging_finding(&copy, &[]).is_none());

    let (_scratch, copy) = beside_settings(&assemblies[2], INFORMATION);
    let finding = logging_finding(&copy, &[]).unwrap();
    assert_has(
        &finding["message"].to_string(),
        &["`Logging:LogLevel:Default` wins"],
    );
    assert_eq!(finding["line"], 4);
}

#[test]
fn the_reported_cases_point_at_the_call() {
    for sdk in NEWEST {
        let reported = |name: &str| check_case(sdk, "reported", name);
        for (name, line, fix) in [
            ("StdoutAddedAgain", 5, "Give this call"),
            ("StdoutLevel", 3, "Add `builder.Logging"),
        ] {
            assert_eq!(
                findings(&reported(name), &[]),
                ["stdout-logging -: Program.Main"]
            );
            let finding = logging_finding(&reported(name), &[]).unwrap();
            assert_eq!(finding["line"], line);
            assert_has(finding["fix"].as_str().unwrap(), &[fix]);
        }
        assert_eq!(
            findings(&reported("StdoutHosted"), &[]),
            ["stdout-write Indexer: Indexer.ExecuteAsync"]
        );
    }
}

#[test]
fn hosted_services_and_constructors_that_write_are_foretold() {
    for sdk in NEWEST {
        let assembly = check_case(sdk, "startup", "Writers");
        let mut written = stray_lines(&assembly, assembly.parent().unwrap());
        written.sort();
        let findings = findings_json(&assembly, &[]);
        let writes = findings
            .iter()
            .filter(|finding| finding["rule"] == "stdout-write");
        let mut classes: Vec<_> = writes
            .map(|finding| {
                let is_named = |name: &&str| finding["message"].as_str().unwrap().starts_with(name);
                let callback = ["a filter", "a callback"].into_iter().find(is_named);
                finding["item"].as_str().or(callback).unwrap()
            })
            .collect();
        classes.sort();
        assert_eq!(classes, written);
        assert_eq!(classes.len(), 10);
    }
}
