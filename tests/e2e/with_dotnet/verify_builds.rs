//! `verify` with no command, which starts the built server itself.

use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use kit::Sdk;

use super::{case, output, project};
use crate::action::run_action;
use crate::run::{BINARY, Ran, Scratch, assert_has, finish};

/// Verifies an input, and asserts that no process with the mark in its environment is left.
fn verify_alone(input: &Path, flags: &[&str]) -> Ran {
    let scratch = Scratch::new();
    let mut command = scratch.command();
    Sdk::Ten.configure(
        command
            .arg("verify")
            .arg(input)
            .args(flags)
            .env("MARK", scratch.path("")),
    );
    let ran = finish(&mut command);
    let mark = format!("MARK={}", scratch.path("").display());
    let system = sysinfo::System::new_all();
    assert!(
        !system
            .processes()
            .values()
            .any(|process| process.environ().iter().any(|variable| *variable == *mark))
    );
    ran
}

#[test]
fn a_project_is_verified_over_its_own_transport() {
    for (name, listed) in [("Bookshelf", "4 tools, 1 prompt"), ("Web", "1 tool")] {
        let ran = verify_alone(&project(name).join(format!("{name}.csproj")), &[]);
        assert_eq!(ran.code, 0, "{ran:?}");
        assert_has(&ran.stdout, &[listed]);
    }
}

#[test]
fn the_route_is_the_mapped_one_unless_it_is_named() {
    let grouped = case("2.4.0", "grouped-route");
    assert_has(
        &verify_alone(&grouped, &[]).stdout,
        &["1 tool", "It matches"],
    );
    verify_alone(&grouped, &["--route", "wrong"]).assert_fails(1, &["no MCP endpoint at /wrong"]);
}

#[test]
fn what_cannot_be_started_is_refused() {
    verify_alone(&output("Plugin"), &[]).assert_fails(1, &["Plugin has no start-up code"]);
    let stored = kit::repo("fixtures/released/b9c93af/Bookshelf.mcp-contract.json");
    verify_alone(&stored, &[]).assert_fails(1, &["no build to start"]);
}

#[test]
fn the_action_verifies_a_build() {
    let (build, path) = (
        output("Web"),
        format!("{}:/usr/bin:/bin", Sdk::Ten.root().display()),
    );
    let scratch = Scratch::new();
    scratch.copy(&build, "in");
    kit::edit(
        &scratch.path("in/Web.runtimeconfig.json"),
        r#""configProperties": {"#,
        r#""configProperties": {"System.Globalization.Invariant": true,"#,
    );
    let ran = run_action(
        &scratch,
        &path,
        &[("binary", BINARY), ("input", "in"), ("verify", "true")],
    )
    .ran;
    assert_eq!(ran.code, 0, "{ran:?}");
    assert_has(
        &ran.stdout,
        &["::notice title=mcp-discover::The server lists 1 tool"],
    );
}

#[test]
fn a_development_certificate_is_trusted_only_from_the_systems_store() {
    let scratch = Scratch::new();
    let in_scratch = |command: &mut Command| {
        command
            .env("HOME", scratch.path(""))
            .current_dir(scratch.path(""))
            .stdout(Stdio::null());
    };
    let mut export = Sdk::Ten.command();
    in_scratch(export.args([
        "dev-certs",
        "https",
        "--export-path",
        "dev.pem",
        "--format",
        "pem",
        "--no-password",
    ]));
    kit::run(&mut export);
    let address = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    let mut serve = Sdk::Ten.command();
    serve
        .arg(output("Web").join("Web.dll"))
        .args(["--urls", &format!("https://{address}")]);
    in_scratch(serve.args([
        "Kestrel:Certificates:Default:Path=dev.pem",
        "Kestrel:Certificates:Default:KeyPath=dev.key",
    ]));
    let mut server = serve.spawn().unwrap();
    (0..600)
        .take_while(|_| TcpStream::connect(address).is_err())
        .for_each(|_| std::thread::sleep(Duration::from_millis(100)));
    let runs = ["dev.pem", "dev.key"].map(|store| {
        let url = format!("https://localhost:{}", address.port());
        finish(
            scratch
                .command()
                .args(["verify", "--save", "live.json", "--url", &url])
                .env("SSL_CERT_FILE", store),
        )
    });
    server.kill().and_then(|()| server.wait()).unwrap();
    assert_eq!(runs[0].code, 0, "{:?}", runs[0]);
    runs[1].assert_fails(1, &["UnknownIssuer"]);
}
