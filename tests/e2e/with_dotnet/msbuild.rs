//! The MSBuild package and its targets file, under the real MSBuild.

use std::fs;

use kit::{Sdk, Workspace};

use crate::run::{BINARY, Ran, assert_has, finish};

const SKIPPED: &str =
    r#"Skipping target "McpDiscoverScan" because all output files are up-to-date"#;

/// Declares the attributes itself, so that a project needs no package.
const TOOLS: &str = "class McpServerToolTypeAttribute : System.Attribute { }
    class McpServerToolAttribute : System.Attribute { }
    [McpServerToolType] class Tools { [McpServerTool] int Ping() => 1; }";

fn read(workspace: &Workspace, file: &str) -> String {
    fs::read_to_string(workspace.path(file)).unwrap()
}

/// A library that imports the targets by hand.
fn library(workspace: &Workspace, folder: &str, name: &str, properties: &str) {
    let targets = kit::repo("msbuild/McpDiscover.Build.targets");
    let project = format!(
        r#"<Project Sdk="Microsoft.NET.Sdk">
          <Import Project="{}" />
          <PropertyGroup>
            <TargetFramework>net10.0</TargetFramework><McpDiscoverToolPath>{BINARY}</McpDiscoverToolPath>{properties}
          </PropertyGroup>
        </Project>"#,
        targets.display()
    );
    workspace.write(&format!("{folder}/{name}.csproj"), &project);
    workspace.write(&format!("{folder}/Tools.cs"), TOOLS);
}

fn with_library(properties: &str) -> Workspace {
    let workspace = Workspace::new(Sdk::Ten, BINARY.as_ref());
    library(&workspace, "Lib", "Lib", properties);
    workspace
}

fn build(workspace: &Workspace, arguments: &str) -> Ran {
    finish(&mut workspace.command("Lib", &format!("build {arguments}")))
}

/// The build gave exactly one message, which holds these phrases.
#[track_caller]
fn assert_one_message(ran: &Ran, code: i32, phrases: &[&str]) {
    let counts = if code == 0 {
        ["1 Warning(s)", "0 Error(s)"]
    } else {
        ["0 Warning(s)", "1 Error(s)"]
    };
    assert_eq!(ran.code, code, "{ran:?}");
    assert_has(&ran.stdout, &counts);
    assert_has(&ran.stdout, phrases);
}

fn the_package_runs_after_each_build_that_changes_something(sdk: Sdk) {
    let workspace = Workspace::new(sdk, BINARY.as_ref()).with_server();
    assert_has(
        &read(&workspace, "App/App.csproj"),
        &["<PrivateAssets>all</PrivateAssets>"],
    );
    workspace.dotnet("", "new classlib -o Lib --no-restore");
    workspace.write(
        "Lib/Class1.cs",
        "public class Helper { public int Answer() => 1; }",
    );
    kit::edit(
        &workspace.path("App/App.csproj"),
        "</Project>",
        r#"<ItemGroup><ProjectReference Include="../Lib/Lib.csproj" /></ItemGroup></Project>"#,
    );
    let metadata = || read(&workspace, "App/mcp-metadata/mcp-metadata.json");
    let scans = || {
        let log = workspace.dotnet("App", "build -v:n --no-restore");
        assert_has(&log, &["0 Warning(s)"]);
        !log.contains(SKIPPED)
    };

    assert_has(&workspace.dotnet("App", "build"), &["0 Warning(s)"]);
    assert_has(
        &metadata(),
        &[r#""AssemblyPath": "App.dll""#, "Lends a book"],
    );
    assert!(!scans());
    kit::edit(
        &workspace.path("App/LoanTools.cs"),
        "Lends a book",
        "Loans a book",
    );
    assert!(scans());
    assert_has(&metadata(), &["Loans a book"]);
    kit::edit(&workspace.path("Lib/Class1.cs"), "=> 1", "=> 2");
    assert!(scans());
    assert!(!scans());
}

#[test]
#[ignore = "slow: .ci/full runs it"]
fn the_package_works_with_sdk_8() {
    the_package_runs_after_each_build_that_changes_something(Sdk::Eight);
}

#[test]
fn the_package_works_with_sdk_10() {
    the_package_runs_after_each_build_that_changes_something(Sdk::Ten);
}

#[test]
fn properties_publishing_and_cleaning() {
    let workspace = with_library("<McpDiscoverOutputPath>docs/api</McpDiscoverOutputPath>");
    let metadata = || read(&workspace, "Lib/docs/api/mcp-metadata.json");
    workspace.dotnet("Lib", "build -p:McpDiscoverEnabled=false");
    workspace.dotnet("Lib", "build --no-restore -p:DesignTimeBuild=true");
    assert!(!workspace.path("Lib/docs").exists());

    workspace.dotnet("Lib", "build --no-restore");
    let plain = metadata();
    assert!(
        plain.contains("Ping") && !plain.contains("WireName") && !plain.contains("GeneratedAtUtc")
    );
    fs::remove_dir_all(workspace.path("Lib/docs")).unwrap();
    workspace.dotnet("Lib", "build --no-restore");
    assert_eq!(metadata(), plain);

    let options = "-p:McpDiscoverMarkdown=true;McpDiscoverDetails=true;McpDiscoverRelativePaths=false;McpDiscoverTimestamp=true";
    workspace.dotnet(
        "Lib",
        &format!(
            "publish --no-restore -c Debug -o out {options};McpDiscoverCopyToPublishDirectory=true"
        ),
    );
    assert_has(
        &metadata(),
        &[
            "WireName",
            "GeneratedAtUtc",
            "/Lib/bin/Debug/net10.0/Lib.dll",
        ],
    );
    assert_eq!(
        read(&workspace, "Lib/out/mcp-metadata/mcp-metadata.json"),
        metadata()
    );
    assert_has(
        &read(&workspace, "Lib/out/mcp-metadata/mcp-metadata.md"),
        &["`ping`"],
    );

    workspace.write("Lib/docs/api/notes.txt", "the user's own");
    workspace.dotnet("Lib", "clean");
    assert_eq!(
        kit::files(&workspace.path("Lib/docs")),
        [workspace.path("Lib/docs/api/notes.txt")]
    );
}

#[test]
fn each_configuration_and_only_its_own_files_are_scanned() {
    let workspace = with_library("");
    workspace.write(
        "Lib/Debug.cs",
        "#if DEBUG\n[McpServerToolType] class More { [McpServerTool] void OnlyInDebug() { } }\n#endif",
    );
    workspace.write("Lib/bin/Debug/net10.0/publish/Stale.dll", "");
    for (configuration, is_debug) in [("Debug", true), ("Release", false), ("Debug", true)] {
        assert_has(
            &workspace.dotnet("Lib", &format!("build -c {configuration}")),
            &["0 Warning(s)"],
        );
        assert_eq!(
            read(&workspace, "Lib/mcp-metadata/mcp-metadata.json").contains("OnlyInDebug"),
            is_debug
        );
    }
}

#[test]
fn the_web_sdk_does_not_take_the_metadata_for_content() {
    let workspace = with_library("<OutputType>Library</OutputType>");
    kit::edit(
        &workspace.path("Lib/Lib.csproj"),
        "Microsoft.NET.Sdk",
        "Microsoft.NET.Sdk.Web",
    );
    workspace.dotnet("Lib", "build");
    workspace.dotnet("Lib", "build --no-restore");
    assert!(
        workspace
            .path("Lib/mcp-metadata/mcp-metadata.json")
            .exists()
    );
    assert!(
        !workspace
            .path("Lib/bin/Debug/net10.0/mcp-metadata")
            .exists()
    );
}

#[test]
fn a_warning_is_repeated_only_if_it_fails_the_build() {
    let workspace = with_library("");
    workspace.write("Lib/Tools.cs", &TOOLS.replace("[McpServerToolType] ", ""));
    let expected = [
        "net10.0 : warning MCPD0006: no MCP tools",
        "no WithTools<T> names it",
    ];
    assert_one_message(&build(&workspace, "-v:m"), 0, &expected);
    assert_has(
        &build(&workspace, "--no-restore -v:n").stdout,
        &["0 Warning(s)", SKIPPED],
    );
    workspace.write("Lib/strict.rsp", "-warnaserror");
    for arguments in ["-warnaserror", "-warnaserror", "@strict.rsp", "@strict.rsp"] {
        assert_one_message(
            &build(&workspace, &format!("--no-restore {arguments}")),
            1,
            &["error MCPD0006"],
        );
    }
    assert_has(
        &build(&workspace, "--no-restore -p:NoWarn=MCPD0006").stdout,
        &["0 Warning(s)"],
    );
}

#[test]
fn a_failure_is_one_message_with_its_cause_and_cure() {
    let workspace = with_library("");
    workspace.write("Lib/blocked", "a file where the folder should be");
    let blocked = "-p:McpDiscoverOutputPath=blocked";
    let phrases = [
        "warning MCPD0101",
        "cannot create the output folder",
        "writable folder",
    ];
    assert_one_message(&build(&workspace, blocked), 0, &phrases);
    assert_has(
        &build(&workspace, &format!("{blocked} --no-restore")).stdout,
        &["0 Warning(s)"],
    );
    assert_one_message(
        &build(
            &workspace,
            &format!("--no-restore {blocked};McpDiscoverStrict=true"),
        ),
        1,
        &["error MCPD0101"],
    );
    assert_one_message(
        &build(&workspace, "--no-restore -p:McpDiscoverToolPath=blocked"),
        0,
        &["MCPD0101", "Permission denied", "can run"],
    );
    assert_one_message(
        &build(&workspace, "--no-restore -p:McpDiscoverToolPath="),
        0,
        &["MCPD0100", "McpDiscoverToolPath"],
    );
}

#[test]
fn awkward_paths_work() {
    let workspace = Workspace::new(Sdk::Ten, BINARY.as_ref());
    let folder = "it's a $HOME & 100% größe (x)";
    let output = r#"o "u" t' `id` $(id) %PATH% & 日本"#;
    let escaped = output
        .replace('%', "%25")
        .replace('$', "%24")
        .replace('&', "&amp;");
    library(
        &workspace,
        folder,
        "Lib",
        &format!("<McpDiscoverOutputPath>{escaped}</McpDiscoverOutputPath>"),
    );
    assert_has(&workspace.dotnet(folder, "build"), &["0 Warning(s)"]);
    assert_has(
        &read(&workspace, &format!("{folder}/{output}/mcp-metadata.json")),
        &["Ping"],
    );
    assert_has(
        &workspace.dotnet(folder, "build --no-restore -v:n"),
        &[SKIPPED],
    );
    workspace.write(&format!("{folder}/Tools.cs"), "");
    assert_has(
        &workspace.dotnet(folder, "build --no-restore"),
        &[&format!("{folder}/bin/Debug/net10.0 : warning MCPD0006")],
    );
    workspace.dotnet(folder, "clean");
    assert!(kit::files(&workspace.path(&format!("{folder}/{output}"))).is_empty());
}

#[test]
#[ignore = "slow: .ci/full runs it"]
fn no_file_has_two_writers() {
    let workspace = Workspace::new(Sdk::Ten, BINARY.as_ref());
    library(
        &workspace,
        "Both",
        "Both",
        "<TargetFramework /><TargetFrameworks>net8.0;net10.0</TargetFrameworks>",
    );
    for name in ["A", "B"] {
        library(
            &workspace,
            name,
            name,
            "<McpDiscoverOutputPath>../shared</McpDiscoverOutputPath><OutDir>../out</OutDir>",
        );
    }
    let projects =
        ["Both", "A", "B"].map(|name| format!(r#"<Project Path="{name}/{name}.csproj" />"#));
    workspace.write(
        "All.slnx",
        &format!("<Solution>{}</Solution>", projects.concat()),
    );
    let ran = finish(&mut workspace.command("", "build -m:2"));
    assert_one_message(
        &ran,
        0,
        &[
            "MCPD0101",
            "holds the metadata of ../",
            "$(MSBuildProjectName)",
        ],
    );
    assert_eq!(
        read(&workspace, "shared/mcp-metadata.json")
            .matches("AssemblyPath")
            .count(),
        1
    );
    let per_framework = ["net10.0", "net8.0"]
        .map(|name| workspace.path(&format!("Both/mcp-metadata/{name}/mcp-metadata.json")));
    assert_eq!(
        kit::files(&workspace.path("Both/mcp-metadata")),
        per_framework
    );
    workspace.dotnet("", "clean");
    assert!(
        kit::files(&workspace.path("Both/mcp-metadata")).is_empty()
            && kit::files(&workspace.path("shared")).is_empty()
    );
}

#[test]
fn findings_and_broken_contracts_reach_the_build() {
    let workspace = Workspace::new(Sdk::Ten, BINARY.as_ref()).with_server();
    let build = |arguments: &str, code: i32, phrases: &[&str]| {
        let ran =
            finish(&mut workspace.command("App", format!("build --no-restore {arguments}").trim()));
        assert_eq!(ran.code, code, "{arguments}: {ran:?}");
        assert_has(&ran.stdout, phrases);
    };
    let contract = "-p:McpDiscoverContract=api.json";
    build(
        contract,
        1,
        &[
            "error MCPD0101",
            "api.json does not exist. Build once with -p:McpDiscoverAcceptContract=true",
        ],
    );
    build(
        "-p:McpDiscoverFailOn=any",
        1,
        &["error MCPD0101", "no contract to compare with"],
    );
    build(
        &format!("{contract} -p:McpDiscoverAcceptContract=true"),
        0,
        &["0 Warning(s)"],
    );
    kit::edit(
        &workspace.path("App/Program.cs"),
        ".WithTools<LoanTools>()",
        "",
    );
    for _and_with_nothing_changed in 0..2 {
        build(
            contract,
            1,
            &["error MCPD2001: tool `lend_book` was removed"],
        );
    }
    let accept = format!("{contract} -p:McpDiscoverAcceptContract=true");
    build(
        &accept,
        0,
        &[
            "1 Warning(s)",
            "LoanTools.cs(",
            "): warning MCPD1013: nothing registers",
        ],
    );
    build(contract, 0, &["0 Warning(s)"]);
    for _and_with_nothing_changed in 0..2 {
        build("-warnaserror", 1, &["error MCPD1013"]);
    }
    build("-p:TreatWarningsAsErrors=true", 1, &["error MCPD1013"]);
    build(
        "-p:TreatWarningsAsErrors=true -p:NoWarn=MCPD1013",
        0,
        &["0 Warning(s)"],
    );
    build("-p:WarningsAsErrors=MCPD1013", 1, &["error MCPD1013"]);
    build(
        "-p:McpDiscoverFailOnFindings=true",
        1,
        &["error MCPD1013", "error MCPD0102"],
    );
    build("-p:McpDiscoverCheck=false", 0, &["0 Warning(s)"]);
    build(
        "-p:McpDiscoverContract=mcp-metadata/App.mcp-contract.json",
        1,
        &["each build rewrites"],
    );
}

#[test]
#[ignore = "slow: .ci/full runs it"]
fn a_new_rule_fails_a_build_only_at_its_recommended_level() {
    let workspace = Workspace::new(Sdk::Ten, BINARY.as_ref()).with_server();
    let tools = r#"using System.ComponentModel;
using ModelContextProtocol.Server;
public class Counts
{
    [McpServerTool, Description("Counts.")]
    public static (int Books, int Loans) Count() => (3, 1);
}"#;
    workspace.write("App/Counts.cs", tools);
    kit::edit(
        &workspace.path("App/Program.cs"),
        ".WithTools<LoanTools>()",
        ".WithTools<LoanTools>().WithTools<Counts>()",
    );
    workspace.write("mcp-discover.json", r#"{"check": {"failOn": "note"}}"#);
    let gated = "build --no-restore -warnaserror -p:McpDiscoverFailOnFindings=true";
    let log = workspace.dotnet("App", gated);
    assert_has(
        &log,
        &[
            "0 Warning(s)",
            "New rules gave 1 note",
            "McpDiscoverRecommended=true",
        ],
    );

    let recommended = format!("{gated} -p:McpDiscoverRecommended=true");
    let ran = finish(&mut workspace.command("App", &recommended));
    assert_eq!(ran.code, 1, "{ran:?}");
    assert_has(&ran.stdout, &["Counts.cs(6,19,6,41): error MCPD106"]);
}

#[test]
#[ignore = "slow: .ci/full runs it"]
fn a_scenario_gives_the_build_its_own_contract() {
    let workspace = Workspace::new(Sdk::Ten, BINARY.as_ref()).with_server();
    let flagged = r#"if (!args.Contains("--read-only")) builder.Services.AddMcpServer().WithTools<LoanTools>();"#;
    kit::edit(
        &workspace.path("App/Program.cs"),
        ".WithTools<LoanTools>()",
        "",
    );
    kit::edit(
        &workspace.path("App/Program.cs"),
        "await builder",
        &format!("{flagged}\nawait builder"),
    );
    workspace.write(
        "mcp-discover.json",
        r#"{"scenarios": {"read-only": {"args": ["--read-only"]}}}"#,
    );

    let log = workspace.dotnet("App", "build --no-restore -p:McpDiscoverScenario=read-only");
    assert_has(&log, &["0 Warning(s)"]);
    let contract = read(
        &workspace,
        "App/mcp-metadata/App.read-only.mcp-contract.json",
    );
    assert_has(&contract, &["search_books", r#""uncertain": []"#]);
    assert!(!contract.contains("lend_book"));
    let mistyped =
        finish(&mut workspace.command("App", "build --no-restore -p:McpDiscoverScenario=readonly"));
    assert_has(
        &mistyped.stdout,
        &["MCPD0101", "The nearest is `read-only`"],
    );
}

#[test]
fn a_build_writes_or_checks_the_files_of_sync() {
    let workspace = Workspace::new(Sdk::Ten, BINARY.as_ref()).with_server();
    for (file, copy) in [("README.md", "a b; é.md"), ("server.json", "server.json")] {
        let stale = kit::repo("fixtures/Sync").join(file);
        kit::copy(&stale, &workspace.path("App").join(copy));
    }
    kit::edit(&workspace.path("App/server.json"), "Bookshelf", "App");
    let properties = "<PropertyGroup>
          <McpDiscoverSync>check</McpDiscoverSync><McpDiscoverReference>true</McpDiscoverReference>
          <McpDiscoverSyncFiles>a b%3B é.md;server.json</McpDiscoverSyncFiles><PackageVersion>4.5.6-beta</PackageVersion>
        </PropertyGroup></Project>";
    kit::edit(&workspace.path("App/App.csproj"), "</Project>", properties);
    let build = || finish(&mut workspace.command("App", "build --no-restore"));

    workspace.dotnet("App", "build -p:McpDiscoverSync=write");
    assert_has(&read(&workspace, "App/server.json"), &["4.5.6-beta"]);
    assert_has(
        &read(&workspace, "App/mcp-metadata/App.mcp-reference.md"),
        &["search_books"],
    );
    assert_has(&build().stdout, &["0 Warning(s)", "0 Error(s)"]);

    // An edit of server.json alone is checked by the next build.
    let without_sync = "build --no-restore -p:McpDiscoverSync=false;McpDiscoverRecommended=true";
    let mismatches = || {
        workspace
            .dotnet("App", without_sync)
            .contains("version-mismatch")
    };
    assert!(!mismatches());
    kit::edit(&workspace.path("App/server.json"), "4.5.6-beta", "4.5.5");
    assert!(mismatches());

    let class = "class LoanTools(Shelf shelf)\n{";
    let tool = r#"[McpServerTool, Description("Counts.")] public int CountShelves() => 1;"#;
    kit::edit(
        &workspace.path("App/LoanTools.cs"),
        class,
        &format!("{class}{tool}"),
    );
    // The second build has nothing to compile, and fails all the same.
    for ran in [build(), build()] {
        assert_eq!(ran.code, 1, "{ran:?}");
        assert_has(
            &ran.stdout,
            &["a b; é.md(", "error MCPD0105", "count_shelves"],
        );
    }
}
