//! Servers built with the real ModelContextProtocol package.

use kit::{Fixture, Sdk};
use serde_json::json;

use super::{output, project};
use crate::run::{SAMPLE_MEMBERS, Scratch, sample_dll};

#[test]
fn the_committed_sample_is_what_its_source_builds() {
    let details = |input| Scratch::new().scan(input, &["--details"]).json;
    assert_eq!(
        details(output("Bookshelf")),
        details(sample_dll()),
        "run scripts/build-sample"
    );
}

#[test]
fn a_projects_root_lists_its_assembly_once() {
    let copies = kit::files(&project("Bookshelf"))
        .into_iter()
        .filter(|file| file.ends_with("Bookshelf.dll"));
    assert_eq!(copies.count(), 4, "bin, obj and two reference assemblies");
    Scratch::new()
        .scan(project("Bookshelf"), &["--strict"])
        .assert_is_sample("bin/Debug/net10.0/Bookshelf.dll");
}

#[test]
fn a_reference_assembly_is_read_where_it_is_alone() {
    let scanned = Scratch::new().scan(
        project("Bookshelf").join("obj/Debug/net10.0/ref"),
        &["--strict"],
    );
    assert_eq!(
        scanned.field("MethodName"),
        [
            "SearchBooksAsync",
            "Find",
            "RecommendBook",
            "Title",
            "OpenLoans"
        ]
    );
}

#[test]
fn a_stale_build_is_listed_with_a_warning_and_an_equal_one_is_not() {
    let root = Fixture::new("stale", &["Bookshelf"])
        .dotnet(Sdk::Ten, "build Bookshelf")
        .edit("Bookshelf/LoanTools.cs", "Lends a book", "Loans a book")
        .dotnet(Sdk::Ten, "build Bookshelf -c Release")
        .build()
        .join("Bookshelf");
    let builds = [
        "bin/Debug/net10.0/Bookshelf.dll",
        "bin/Release/net10.0/Bookshelf.dll",
    ];
    let scanned = Scratch::new().scan(&root, &[]);
    assert_eq!(scanned.paths(), builds);
    scanned.assert_warns(&[
        "different MCP members",
        "Debug",
        "Release",
        "scan one folder",
    ]);

    let scratch = Scratch::new();
    scratch.copy(&sample_dll(), "in/Debug/Bookshelf.dll");
    scratch.copy(&super::packaged::published().join("plain"), "in/Release");
    scratch
        .scan("in", &["--details"])
        .assert_is_sample("Debug/Bookshelf.dll");
}

#[test]
fn an_aspnet_server_is_found_whole_with_or_without_its_dependencies() {
    let scratch = Scratch::new();
    scratch.copy(&output("Web").join("Web.dll"), "alone/Web.dll");
    for input in [output("Web"), scratch.path("alone")] {
        let scanned = scratch.scan(input, &["--strict", "--details"]);
        assert_eq!(scanned.field("WireName"), ["clear_cache", "get_status"]);
        let lines: Vec<_> = scanned
            .members()
            .map(|member| &member["SourceLine"])
            .collect();
        assert_eq!(lines, [17, 24], "from the embedded PDB");
    }
}

#[test]
fn missing_dependencies_lose_nothing() {
    let scratch = Scratch::new();
    scratch.copy(
        &output("Plugin").join("Plugin.dll"),
        "in/plugins/Plugin.dll",
    );
    let scanned = scratch.scan("in", &["--strict", "--details"]);
    assert_eq!(
        scanned.field("MethodName"),
        ["FromBase", "FromInterface", "FromField"]
    );
    let member = scanned.members().last().unwrap();
    assert_eq!(member["Audiences"], json!(["operators", "second", "first"]));
    assert_eq!(member["Parameters"][0]["Default"], "(Level)1");
}

#[test]
fn a_dependency_at_hand_gives_its_enums_and_its_order() {
    let scanned = Scratch::new().scan(output("Plugin"), &["--details"]);
    let member = scanned.members().last().unwrap();
    assert_eq!(member["Audiences"], json!(["operators", "first", "second"]));
    assert_eq!(member["Parameters"][0]["Default"], "Level.High");
}

#[test]
fn a_class_that_another_assembly_registers_counts() {
    let scanned = Scratch::new().scan(output("PluginHost"), &[]);
    assert_eq!(
        scanned.field("MethodName"),
        ["FromBase", "FromInterface", "FromField", "FromHost"]
    );
    assert_eq!(scanned.warnings, [""; 0]);
    let alone = Scratch::new().scan(output("PluginHost").join("PluginHost.dll"), &[]);
    alone.assert_warns(&["registers Plugin.RegisteredByHost`1"]);
    assert_eq!(
        alone.summary["servers"][0]["tools"], 1,
        "the contract reads the library beside it"
    );
}

#[test]
fn other_architectures_and_newer_frameworks_read_alike() {
    let built = Fixture::new("architectures", &["Bookshelf"])
        .dotnet(
            Sdk::Ten,
            "build Bookshelf -o x86 -p:PlatformTarget=x86 -p:UseAppHost=false",
        )
        .dotnet(
            Sdk::Ten,
            "build Bookshelf -o arm64 -p:PlatformTarget=arm64 -p:UseAppHost=false",
        )
        .build();
    for folder in ["x86", "arm64"] {
        Scratch::new()
            .scan(built.join(folder), &["--strict"])
            .assert_is_sample("Bookshelf.dll");
    }
    // The first AssemblyRef of version 10.0.0.0 is System.Runtime's.
    let mut newer = std::fs::read(sample_dll()).unwrap();
    let at = memchr::memmem::find(&newer, &[10, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]).unwrap();
    newer[at] = 99;
    let scratch = Scratch::new();
    scratch.write("in/Bookshelf.dll", newer);
    assert_eq!(scratch.scan("in", &[]).field("MethodName"), SAMPLE_MEMBERS);
}

#[test]
fn an_sdk_before_snake_case_keeps_the_methods_case() {
    let built = Fixture::new("old-sdk", &["Plugin", "Foundation"])
        .edit("Plugin/Plugin.csproj", "2.4.0", "0.2.0-preview.3")
        .dotnet(Sdk::Ten, "build Plugin -o out")
        .build();
    assert_eq!(
        Scratch::new()
            .scan(built.join("out"), &["--details"])
            .field("WireName"),
        ["FromBase", "FromInterface", "FromField"]
    );
}

#[test]
fn the_untouched_template_gives_its_one_tool() {
    let scanned = Scratch::new().scan(super::template(), &["--strict", "--details"]);
    assert_eq!(scanned.field("WireName"), ["get_random_number"]);
    assert_eq!(scanned.field("SourceFile"), ["Tools/RandomNumberTools.cs"]);
    assert_eq!(scanned.warnings, [""; 0]);
}

#[test]
fn the_whole_sdk_has_no_unreadable_file() {
    let scanned = Scratch::new().scan(Sdk::Ten.root(), &["--strict"]);
    assert!(scanned.summary["assembliesScanned"].as_u64().unwrap() > 3000);
    scanned.assert_warns(&["no MCP tools"]);
}

#[test]
fn the_libraries_that_come_with_the_package_are_not_taken_for_the_server() {
    let scratch = Scratch::new();
    scratch.copy(&output("Bookshelf"), "in");
    std::fs::remove_file(scratch.path("in/Bookshelf.dll")).unwrap();
    scratch
        .scan("in", &[])
        .assert_warns(&["is this the server's build output?"]);
}
