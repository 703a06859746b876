//! Dumps from other machines, and the symbol servers that have their files.

mod foreign;
mod server;

use std::collections::HashSet;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::{Command, Stdio};

use kit::Sdk;
use serde_json::{Value, json};

use super::client::Client;
use super::linux::self_contained::self_contained_single_file;
use super::production::{DumpType, production};
use super::programs::Build;
use super::system::runtime_root;
use crate::run::{Ran, assert_has, finish};
use foreign::{Foreign, shared_runtime};
use server::{Fault, Layout, Server};

const DATA_ACCESS: &str = "libmscordaccore.so";
const DEBUGGING: &str = "libmscordbi.so";
/// What shows only if both the program's assembly and its PDB have been read.
const NAME_AND_LINE: [&str; 2] = ["Importer.Run(", "Crashes.cs:10"];

#[track_caller]
fn assert_has_lines(ran: &Ran) {
    assert_eq!(ran.code, 0, "{ran:?}");
    assert_has(&ran.stdout, &NAME_AND_LINE);
    assert!(!ran.stdout.contains("fetched"), "{ran:?}");
}

/// Checks that the dump opens through the server, that little is asked for, and that the cache is enough afterwards.
fn check_opens(foreign: &Foreign) {
    assert_has_lines(&foreign.fetching(&["stacks"]));
    let requests = foreign.server.take_requests();
    let distinct: HashSet<_> = requests.iter().collect();
    assert_eq!(distinct.len(), requests.len(), "{requests:?}");
    assert_eq!(requests[..2], [DATA_ACCESS, DEBUGGING]);
    let pdbs: Vec<_> = requests
        .iter()
        .filter(|name| name.ends_with(".pdb"))
        .collect();
    assert_eq!(pdbs, ["prod.pdb"]);
    assert!(
        !requests.contains(&"system.console.dll".into()),
        "{requests:?}"
    );

    assert_has_lines(&foreign.fetching(&["stacks"]));
    assert_has_lines(&foreign.run(&["stacks"]));
    assert_eq!(foreign.server.take_requests(), [""; 0]);
}

#[test]
fn a_dump_opens_through_a_symbol_server_that_the_user_names() {
    let foreign = Foreign::new(10, Build::Debug, DumpType::Heap);
    let command = format!(
        "run: mcp-discover stacks --max 7 {} --symbol-server https://",
        foreign.crashed.dump.display()
    );
    let refused = foreign.run(&["stacks", "--max", "7"]);
    refused.assert_fails(1, &["not installed: .NET 10.0.", &command]);
    assert!(!foreign.cache().exists());

    check_homebrew(&foreign);
    check_bad_libraries(&foreign);
    check_code_needs_trust(&foreign);
    check_opens(&foreign);
    let mode = foreign.cache().metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o700);
    check_bad_assemblies_and_pdbs(&foreign);
    check_configuration(&foreign);
    check_tools(&foreign);
}

/// Homebrew has a script on `PATH`, and keeps other versions off it.
fn check_homebrew(foreign: &Foreign) {
    let prefix = tempfile::tempdir().unwrap();
    let keg = prefix.path().join("Cellar/dotnet/10.0.100");
    for folder in [
        keg.join("bin"),
        prefix.path().join("bin"),
        prefix.path().join("opt"),
    ] {
        std::fs::create_dir_all(folder).unwrap();
    }
    symlink(runtime_root(10), keg.join("libexec")).unwrap();
    std::fs::write(keg.join("bin/dotnet"), "#!/bin/bash\n").unwrap();
    symlink(keg.join("bin/dotnet"), prefix.path().join("bin/dotnet")).unwrap();
    symlink(&keg, prefix.path().join("opt/dotnet@10")).unwrap();
    for (variable, folder) in [("PATH", "bin"), ("HOMEBREW_PREFIX", "")] {
        let mut command = foreign.command();
        command.env(variable, prefix.path().join(folder));
        let stacks = kit::run(command.arg("stacks").arg(&foreign.crashed.dump));
        assert_has(&stacks, &["System.Threading.Thread"]);
    }
}

fn check_bad_libraries(foreign: &Foreign) {
    let elsewhere = Server::start(Layout::new());
    let own = |name| std::fs::read(foreign.runtime.join(name)).unwrap();
    let older = std::fs::read(shared_runtime(&runtime_root(8)).join(DEBUGGING)).unwrap();
    let mut for_32_bits = own(DEBUGGING);
    for_32_bits[18] = 3;
    for (fault, phrase) in [
        (Fault::Status(404), "does not have it (404)"),
        (Fault::Status(503), "answered 503"),
        (
            Fault::RedirectTo(elsewhere.url.clone()),
            "redirects to http://127.0.0.1",
        ),
        (Fault::Cut, "cut short"),
        (Fault::Shortened, "cut short"),
        (Fault::StatesSize(1 << 40), "more than 256 MiB"),
        (Fault::Sends(b"<html>Sign in".into()), "no library"),
        (Fault::Sends(Vec::new()), "no library"),
        (Fault::Sends(own(DATA_ACCESS)), "another library"),
        (Fault::Sends(for_32_bits), "it is for x86"),
        (Fault::Sends(older), "it is from .NET 8.0."),
    ] {
        foreign.server.spoil(DEBUGGING, fault);
        let ran = foreign.fetching(&["stacks"]);
        ran.assert_fails(1, &[DEBUGGING, &foreign.server.url, phrase]);
        assert!(!foreign.cache().exists(), "{phrase}");
    }
    assert_eq!(elsewhere.take_requests(), [""; 0]);
    foreign.server.mend();
    foreign.server.take_requests();
}

fn check_code_needs_trust(foreign: &Foreign) {
    let config = foreign.home.path().join("mcp-discover.json");
    std::fs::write(
        &config,
        json!({"symbolServer": foreign.server.url}).to_string(),
    )
    .unwrap();
    let phrases = ["no code", "mcp-discover.json", "--config"];
    foreign.run(&["stacks"]).assert_fails(1, &phrases);
    let mut by_variable = foreign.command();
    by_variable
        .env("MCP_DISCOVER_CONFIG", &config)
        .arg("stacks");
    finish(by_variable.arg(&foreign.crashed.dump)).assert_fails(1, &phrases);
    std::fs::remove_file(config).unwrap();

    let mut client = client(foreign, &["--read-only"]);
    let source = foreign.crashed.source();
    for tool in ["get_parallel_stacks", "debug_open_dump"] {
        client.assert_refuses(tool, source.clone(), &["--read-only forbids"]);
    }

    std::fs::create_dir_all(foreign.cache()).unwrap();
    std::fs::set_permissions(foreign.cache(), PermissionsExt::from_mode(0o777)).unwrap();
    foreign
        .fetching(&["stacks"])
        .assert_fails(1, &["other users can write"]);
    std::fs::remove_dir(foreign.cache()).unwrap();
    assert_eq!(foreign.server.take_requests(), [""; 0]);
}

/// The answer goes without the file, and says why.
fn check_bad_assemblies_and_pdbs(foreign: &Foreign) {
    let other_build = production("Prod", Build::Release, 10).path;
    let other =
        |extension| Fault::Sends(std::fs::read(other_build.with_extension(extension)).unwrap());
    for (name, fault, phrase) in [
        ("Prod.pdb", Fault::Status(404), "does not have it (404)"),
        ("Prod.pdb", other("pdb"), "another build"),
        ("Prod.pdb", Fault::Shortened, "sent a wrong file"),
        ("Prod.dll", other("dll"), "another build"),
        ("Prod.dll", Fault::Shortened, "cut short"),
    ] {
        let requested = name.to_lowercase();
        foreign.forget(&requested);
        let before = foreign.cached();
        foreign.server.spoil(&requested, fault);
        let ran = foreign.fetching(&["stacks", "--json"]);
        let stacks: Value = serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{ran:?}"));
        assert_has(
            &stacks["partial"].to_string(),
            &[&format!("{name} could not be fetched"), phrase],
        );
        assert!(!ran.stdout.contains("Crashes.cs"), "{ran:?}");
        assert_eq!(foreign.server.take_requests(), [requested]);
        assert_eq!(foreign.cached(), before);
    }
    foreign.server.mend();
}

fn check_configuration(foreign: &Foreign) {
    let config = foreign.home.path().join("mcp-discover.json");
    let configure = |servers: Value| {
        std::fs::write(&config, json!({"symbolServer": servers}).to_string()).unwrap()
    };
    let empty = Server::start(Layout::new());
    configure(json!([empty.url, foreign.server.url]));
    assert_has_lines(&foreign.run(&["stacks"]));
    assert_eq!(empty.take_requests(), ["prod.dll", "prod.pdb"]);

    // A damaged file in the cache is fetched again.
    let library = foreign
        .cached()
        .into_iter()
        .find(|file| file.ends_with(DEBUGGING));
    std::fs::write(foreign.cache().join(library.unwrap()), "\x7FELF").unwrap();
    assert_has_lines(&foreign.run(&["stacks", "--config", "mcp-discover.json"]));

    for (servers, phrase) in [(json!(5), "a list of URLs"), (json!("symbols"), "https://")] {
        configure(servers);
        foreign
            .run(&["stacks"])
            .assert_fails(1, &["mcp-discover.json", "symbolServer", phrase]);
    }
    std::fs::remove_file(config).unwrap();
}

/// A debug server with the symbol server named. The client passes on its own environment, so .NET is hidden here.
fn client(foreign: &Foreign, flags: &[&str]) -> Client {
    let binary = foreign.command();
    let mut server = Command::new("env");
    server.arg("-i");
    for (name, value) in binary.get_envs() {
        server.arg([name, value.unwrap()].join("=".as_ref()));
    }
    server.arg(binary.get_program()).arg("debug").args(flags);
    Client::of(server.args(["--symbol-server", &foreign.server.url]))
}

fn check_tools(foreign: &Foreign) {
    let source = foreign.crashed.source();
    foreign.forget("");
    let mut full = client(foreign, &[]);
    let opened = full.call("debug_open_dump", source.clone());
    assert_has(&opened.to_string(), &["Crashes.cs", "row 1 is bad"]);
    let rows = full.call("evaluate", json!({"expression": "rows[row]"}));
    assert_has(&rows.to_string(), &["2,jam,x7"]);

    foreign.forget("prod.dll");
    foreign.server.spoil("prod.dll", Fault::Status(500));
    let opened = client(foreign, &[]).call("debug_open_dump", source.clone());
    assert_has(
        &opened.to_string(),
        &["Prod.dll could not be fetched", "answered 500"],
    );
    foreign.server.mend();

    // With the libraries in the cache, a read-only server fetches the rest.
    foreign.forget(".pdb");
    foreign.server.take_requests();
    let stacks = client(foreign, &["--read-only"]).attempt("get_parallel_stacks", source);
    assert_has(&stacks.unwrap().to_string(), &["Crashes.cs"]);
    assert_eq!(foreign.server.take_requests(), ["prod.dll", "prod.pdb"]);

    check_progress(foreign);
}

/// A client hears of a download that is under way. The server ends when its input does, with nothing kept.
fn check_progress(foreign: &Foreign) {
    foreign.forget("");
    foreign.server.spoil(DATA_ACCESS, Fault::Trickles);
    let mut command = foreign.command();
    command.args(["debug", "--symbol-server", &foreign.server.url]);
    let mut server = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "tests", "version": "1"}});
    let call = json!({"name": "debug_open_dump", "arguments": foreign.crashed.source(), "_meta": {"progressToken": 1}});
    for (method, params) in [("initialize", hello), ("tools/call", call)] {
        let request = json!({"jsonrpc": "2.0", "id": method, "method": method, "params": params});
        writeln!(server.stdin.as_ref().unwrap(), "{request}").unwrap();
    }
    let size = foreign.runtime.join(DATA_ACCESS).metadata().unwrap().len();
    let mut lines = BufReader::new(server.stdout.take().unwrap())
        .lines()
        .map(Result::unwrap);
    let line =
        lines.find(|line| line.contains(&format!(" of {size} ")) || line.contains("tools/call"));
    assert_has(&line.unwrap(), &["notifications/progress"]);
    server.wait().unwrap();
    assert_eq!(foreign.cached(), [""; 0]);
}

#[test]
#[ignore = "slow: .ci/full runs it"]
fn every_runtimes_dumps_give_through_a_symbol_server_what_they_give_at_home() {
    for runtime in [8, 9, 10] {
        for (build, dump_type) in [
            (Build::Debug, DumpType::Heap),
            (Build::Release, DumpType::Heap),
            (Build::Debug, DumpType::Mini),
            (Build::Release, DumpType::Mini),
        ] {
            let foreign = Foreign::new(runtime, build, dump_type);
            check_opens(&foreign);
            let questions: &[&[&str]] = match dump_type {
                DumpType::Mini => &[&["stacks"], &["heap", "--triage"]],
                _ => &[
                    &["stacks"],
                    &["heap", "--triage"],
                    &["heap"],
                    &["roots"],
                    &["tasks"],
                ],
            };
            let fetched: Vec<_> = questions
                .iter()
                .map(|question| foreign.fetching(question))
                .collect();

            foreign.forget("");
            for file in ["Prod.dll", "Prod.pdb"] {
                std::fs::copy(
                    foreign.program.join(file),
                    foreign.crashed.dump.with_file_name(file),
                )
                .unwrap();
            }
            let at_home = ["--runtime", foreign.runtime.to_str().unwrap()];
            for (question, fetched) in questions.iter().zip(fetched) {
                let expected = foreign.run(&[question, &at_home[..]].concat());
                assert_eq!(expected.code, 0, "{expected:?}");
                assert_eq!(
                    fetched.stdout, expected.stdout,
                    "{runtime} {build:?} {dump_type:?} {question:?}"
                );
            }
        }
    }
}

#[test]
#[ignore = "slow: .ci/full runs it"]
fn a_slow_symbol_server_is_given_up_and_several_readers_share_the_cache() {
    let foreign = Foreign::new(10, Build::Debug, DumpType::Mini);
    for fault in [Fault::Silent, Fault::Trickles] {
        foreign.server.spoil(DEBUGGING, fault);
        foreign
            .fetching(&["stacks"])
            .assert_fails(1, &[DEBUGGING, "too slow"]);
        assert!(!foreign.cache().exists());
    }
    foreign.server.mend();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_has_lines(&foreign.fetching(&["stacks"])));
        }
    });
    let cached = foreign.cached();
    assert!(
        cached.iter().all(|file| !file.contains(".tmp")),
        "{cached:?}"
    );
}

#[test]
#[ignore = "slow: .ci/full runs it"]
fn a_symbol_server_may_redirect_only_from_https_to_https() {
    let foreign = Foreign::new(10, Build::Debug, DumpType::Mini);
    let mut export = Sdk::Ten.command();
    export.args("dev-certs https --export-path dev.pem --format pem --no-password".split(' '));
    kit::run(
        export
            .env("HOME", foreign.home.path())
            .current_dir(&foreign.home),
    );
    let script = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/e2e/with_dotnet/debug/symbol_server/https.mjs"
    );
    let mut node = Command::new("node");
    node.args([script, "dev.pem", "dev.key", &foreign.server.url]);
    node.current_dir(&foreign.home)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped());
    let mut front = node.spawn().unwrap();
    let port = BufReader::new(front.stdout.take().unwrap())
        .lines()
        .next()
        .unwrap()
        .unwrap();
    let run = |folder: &str, trusted: &str| {
        let mut command = foreign.command();
        command.args([
            "stacks",
            "--symbol-server",
            &format!("https://localhost:{port}/{folder}"),
        ]);
        finish(
            command
                .arg(&foreign.crashed.dump)
                .env("SSL_CERT_FILE", trusted),
        )
    };

    run("moved", "dev.key").assert_fails(1, &["UnknownIssuer"]);
    run("ring", "dev.pem").assert_fails(1, &["redirects more than 5 times"]);
    let downgraded = run("plain", "dev.pem");
    downgraded.assert_fails(1, &["only a redirect from HTTPS to HTTPS"]);
    assert!(!downgraded.stderr.contains("secret"), "{downgraded:?}");
    assert_eq!(foreign.server.take_requests(), [""; 0]);
    assert_has_lines(&run("moved", "dev.pem"));
    assert!(front.wait().unwrap().success());
}

#[test]
#[ignore = "slow: .ci/full runs it"]
fn a_single_files_libraries_are_fetched_by_its_runtimes_id_and_checked_by_their_own() {
    let home = tempfile::tempdir().unwrap();
    let started = self_contained_single_file(home.path(), "10.0.0").start(&["stuck"]);
    let run = |arguments: &[&str]| {
        let mut command = super::system::binary();
        command
            .env_clear()
            .env("HOME", home.path())
            .current_dir(&home);
        finish(command.args(arguments))
    };
    let mut dump = super::system::binary();
    dump.env("DOTNET_ROOT", runtime_root(10)).current_dir(&home);
    kit::run(dump.args(["dump", &started.pid.to_string(), "-o", "single.dmp"]));

    let mut layout = Layout::new();
    server::lay_out(&shared_runtime(&runtime_root(10)), &mut layout);
    let server = Server::start(layout);
    let older = std::fs::read(shared_runtime(&runtime_root(8)).join(DEBUGGING)).unwrap();
    server.spoil(DEBUGGING, Fault::Sends(older));
    let stacks = ["stacks", "single.dmp", "--symbol-server", &server.url];
    run(&stacks).assert_fails(1, &["another build of the runtime"]);
    server.mend();
    let ran = run(&stacks);
    assert_eq!(ran.code, 0, "{ran:?}");
    assert_has(&ran.stdout, &[".cs:"]);
}
