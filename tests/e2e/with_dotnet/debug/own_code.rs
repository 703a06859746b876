//! Which code is the user's, which a package's and which the framework's.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;

use kit::{Fixture, Sdk};
use serde_json::{Value, json};

use super::client::{Client, assert_says, eventually, line_of};
use super::programs::Program;
use super::system::runtime_root;
use crate::run::{assert_has, items};

const SOURCE: &str = "Owned/App/Program.cs";

fn on_ten(path: PathBuf) -> Program {
    Program {
        path,
        root: Some(runtime_root(10)),
    }
}

fn app() -> Program {
    let fixture = Fixture::new("owned", &["Owned"]).dotnet(Sdk::Ten, "build Owned/App -o out");
    on_ten(fixture.build().join("out/App.dll"))
}

fn function(stop: &Value) -> &str {
    stop["function"].as_str().unwrap()
}

fn evaluated(client: &mut Client, expression: &str) -> Value {
    client.call("evaluate", json!({"expression": expression}))["result"].clone()
}

/// Runs a held program to its call of the package, and steps into that.
fn step_into_package(client: &mut Client) -> Value {
    client.break_at(SOURCE, "assert");
    client.stop_after("continue");
    client.stop_after("step_into")
}

#[test]
fn a_package_is_passed_over_unless_it_is_claimed_or_stopped_in() {
    let program = app();
    let mut client = Client::launching(&program, &[]);
    // The program's own assembly is no framework, whatever its name: a bare name binds, and calls can run there.
    client.break_in("Reduce");
    assert_eq!(
        function(&client.stop_after("continue")),
        "Microsoft.Extensions.Rules.Discounts.Reduce"
    );
    assert_eq!(evaluated(&mut client, "code.PadLeft(4, '.')"), "\".tea\"");
    assert_eq!(
        step_into_package(&mut client)["line"],
        line_of(SOURCE, "after")
    );
    client.ask("debug_stop");

    let mut arguments = program.launch_arguments(&[]);
    arguments["ownModules"] = json!(["XUnit.*", "xunit.asert"]);
    let launched = client.call("debug_launch", arguments);
    assert_says(
        &launched,
        &["ownModules: `xunit.asert` matches no", "xunit.assert"],
    );
    assert!(!launched.to_string().contains("XUnit.*"), "{launched}");
    client.ask("restart_debugging");
    let inside = step_into_package(&mut client);
    assert_has(function(&inside), &["Xunit.Assert.InRange"]);
    client.ask("debug_stop");

    client.launch(&program, &[]);
    let place = json!({"file": inside["file"], "line": inside["line"]});
    client.call("set_breakpoint", place);
    assert_eq!(client.stop_after("continue")["line"], inside["line"]);
    // Steps go on in the package until they have left it.
    assert_has(
        function(&client.stop_after("step_into")),
        &["Xunit.Assert.GetRangeComparer"],
    );
    assert_eq!(client.stop_after("step_over")["line"], inside["line"]);
    assert_eq!(function(&client.stop_after("step_out")), "Program.Main");
    client.ask("clear_all_breakpoints");
    client.break_in("InRange");
    client.ask("restart_debugging");
    assert_has(
        function(&client.stop_after("continue")),
        &["Xunit.Assert.InRange"],
    );
}

#[test]
fn triage_finds_three_requests_at_a_semaphore_and_code_with_the_frameworks_name() {
    let started = app().start(&["serve"]);
    let address = started.first_line.trim().trim_start_matches("http://");
    let request = |path: &str| {
        let mut stream = TcpStream::connect(address).unwrap();
        write!(stream, "GET {path} HTTP/1.0\r\n\r\n").unwrap();
        stream
    };
    let mut answer = String::new();
    request("/hang/13").read_to_string(&mut answer).unwrap();
    assert!(answer.ends_with("13"), "{answer}");

    let mut client = Client::with_root(&runtime_root(10));
    let mut await_finding = |phrase: &str| {
        eventually(phrase, || {
            let triage = client.attempt("triage_process", started.attach_arguments());
            let triage = triage.unwrap();
            let findings: Vec<_> = items(&triage, "items").collect();
            matches!(findings[..], [only] if only["text"].as_str().unwrap().contains(phrase))
        });
    };
    let _hung = ["/hang/1", "/hang/2", "/hang/3"].map(request);
    await_finding(&format!(
        "3 calls wait on a SemaphoreSlim in Program.LockedAsync at Program.cs:{}",
        line_of(SOURCE, "gate")
    ));
    let _unapproved = ["/approve"; 2].map(request);
    await_finding("2 in Microsoft.Extensions.Rules.Discounts.AwaitApprovalAsync");
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "slow: .ci/full runs it"]
fn a_single_file_has_its_packages_listed_inside() {
    let publish = "publish Owned/App -c Debug -o out --ucr -p:SelfContained=false -p:PublishSingleFile=true \
                   -p:EnableRuntimePackDownload=false";
    let fixture = Fixture::new("owned-single", &["Owned"]).dotnet(Sdk::Ten, publish);
    let mut client = Client::launching(&on_ten(fixture.build().join("out/App")), &[]);
    client.break_in("Reduce");
    client.stop_after("continue");
    assert_eq!(
        step_into_package(&mut client)["line"],
        line_of(SOURCE, "after")
    );
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "slow: .ci/full runs it"]
fn the_compiler_is_debugged_like_any_program() {
    let root = Sdk::Ten.root();
    let find = |folder: &str, ending: &str| {
        let mut files = kit::files(&root.join(folder)).into_iter();
        files.find(|file| file.ends_with(ending)).unwrap()
    };
    let compiler = Program {
        path: find("sdk", "Roslyn/bincore/csc.dll"),
        root: Some(root.to_owned()),
    };
    let reference = format!(
        "-r:{}",
        find("shared", "System.Private.CoreLib.dll").display()
    );
    let mut client = Client::new();
    let source = client.temp.path().join("a.cs");
    std::fs::write(
        &source,
        "class C { int M(string s) => s.Lenght; static void Main() {} }",
    )
    .unwrap();
    client.launch(
        &compiler,
        &["-nologo", &reference, source.to_str().unwrap()],
    );
    client.break_in("Binder.BindMemberAccessReportError");
    let stopped = client.call("continue", json!({"timeoutMs": 120_000}));
    assert_eq!(
        evaluated(&mut client, "node.Syntax.ToString()"),
        "\"s.Lenght\""
    );

    // This name is also the start of many others on the heap.
    let absent = "Microsoft.CodeAnalysis.CSharp.CSharpCompilationReference";
    let question = json!({"sessionId": stopped["sessionId"], "type": absent});
    client.assert_refuses("get_root_path", question, &["has no instance"]);
}

#[test]
#[ignore = "slow: .ci/full runs it"]
fn under_a_test_host_steps_stay_out_of_the_packages_and_the_adapter() {
    use super::unit_tests::{arguments, project};

    for (name, assertion) in [
        ("Xunit2.VSTest", "Xunit.Assert.Equal(2, total);"),
        ("NUnit.VSTest", "NUnit.Framework.Assert.That(total == 2);"),
    ] {
        let mut client = Client::new();
        let project = project(&client, name);
        let file = project.with_file_name("PriceTests.cs");
        kit::edit(&file, "Expect(0, total);", assertion);
        client.call("debug_test", arguments(&project, "TaxOnNothing"));
        let line = line_of("Suite/PriceTests.cs", "failing");
        client.call("set_breakpoint", json!({"file": file, "line": line}));
        client.stop_after("continue");
        assert_eq!(client.stop_after("step_into")["line"], line + 1, "{name}");
        let end = client.ask("step_out");
        assert!(end["stop"].is_null(), "{name}: {end}");
    }
}
