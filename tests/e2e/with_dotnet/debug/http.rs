//! Streamable HTTP on loopback, and a target as a pod has it.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use serde_json::json;

use super::client::{Client, eventually, locals_at};
use super::programs::{Started, on_ten};
use super::system::{is_running, shared_folder, signal};
use crate::run::{BINARY, assert_has, finish, items};

const TOKEN: &str = "s3cret-token";
const PING: &str = r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#;

struct Server {
    child: Child,
    port: u16,
    temp: tempfile::TempDir,
}

impl Server {
    fn new(flags: &[&str]) -> Self {
        Self::start(
            Command::new(BINARY)
                .args(["debug", "--http", "0"])
                .args(flags)
                .env("MCP_DISCOVER_TOKEN", TOKEN),
        )
    }

    fn start(command: &mut Command) -> Self {
        let temp = shared_folder();
        let log = std::fs::File::create(temp.path().join("log")).unwrap();
        let child = command
            .env("TMPDIR", temp.path())
            .stdin(Stdio::null())
            .stderr(log)
            .spawn()
            .unwrap();
        let mut server = Self {
            child,
            port: 0,
            temp,
        };
        eventually("it listens", || {
            server.log().contains("listening on http://127.0.0.1:")
        });
        server.port = server
            .log()
            .split("127.0.0.1:")
            .nth(1)
            .unwrap()
            .split('/')
            .next()
            .unwrap()
            .parse()
            .unwrap();
        server
    }

    fn log(&self) -> String {
        std::fs::read_to_string(self.temp.path().join("log")).unwrap()
    }

    fn client(&self) -> Client {
        Client::with(&[&format!("http://127.0.0.1:{}/", self.port), TOKEN])
    }

    /// The whole answer. `headers` take the place of the usual ones of their names.
    fn request(&self, line: &str, headers: &[(&str, &str)], body: &str) -> String {
        let (bearer, length) = (format!("bEARER {TOKEN}"), body.len().to_string());
        let mut all = std::collections::BTreeMap::from([
            ("Host", "localhost"),
            ("Connection", "close"),
            ("Accept", "application/json, text/event-stream"),
            ("Content-Type", "application/json"),
            ("Content-Length", &length),
            ("Authorization", &bearer),
        ]);
        all.extend(headers.iter().copied());
        let head: String = all
            .iter()
            .filter(|(_, value)| !value.is_empty())
            .map(|(name, value)| format!("{name}: {value}\r\n"))
            .collect();
        let (mut stream, mut answer) = (
            TcpStream::connect(("127.0.0.1", self.port)).unwrap(),
            Vec::new(),
        );
        // A refusal may come, and the connection close, before all is written.
        let _ = write!(stream, "{line} HTTP/1.1\r\n{head}\r\n{body}");
        let _ = stream.read_to_end(&mut answer);
        String::from_utf8(answer).unwrap()
    }

    fn end(&mut self) -> bool {
        if self.child.try_wait().unwrap().is_none() {
            signal("TERM", &self.child.id().to_string());
        }
        self.child.wait().unwrap().success()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.end();
    }
}

#[test]
fn the_official_client_debugs_and_sigterm_lets_go() {
    let mut server = Server::new(&[]);
    let (mut client, attached) = (server.client(), on_ten().start(&["serve"]));
    let launched = client.launch(&on_ten(), &["order"])["pid"]
        .as_u64()
        .unwrap();
    #[cfg(target_os = "linux")]
    assert!(
        !String::from_utf8_lossy(&std::fs::read(format!("/proc/{launched}/environ")).unwrap())
            .contains(TOKEN)
    );
    client.break_at("Debuggee/Program.cs", "price");
    assert_has(
        &locals_at(&client.stop_after("continue")),
        &["item = \"tea\""],
    );
    client.call("debug_attach", attached.attach_arguments());
    client.call(
        "set_function_breakpoint",
        json!({"functionName": "Stuck.Beat", "sessionId": "s2"}),
    );
    assert_eq!(
        client.call("continue", json!({"sessionId": "s2"}))["state"],
        "Stopped"
    );
    client.assert_refuses(
        "get_threads",
        json!({"sessionId": "hidden-argument"}),
        &["no session"],
    );

    assert!(server.end() && !is_running(launched));
    attached.assert_beats();
    assert_has(
        &server.log(),
        &["debug_launch from 127.0.0.1:", "get_threads from", "failed"],
    );
    assert!(
        !["hidden-argument", "Stuck.Beat", TOKEN]
            .iter()
            .any(|secret| server.log().contains(secret))
    );
}

#[test]
fn what_lacks_the_token_or_comes_from_elsewhere_reaches_no_tool() {
    let server = Server::new(&[
        "--allow-host",
        "debug.example",
        "--allow-origin",
        "https://console.example:443",
    ]);
    let call = r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"list_sessions","arguments":{}}}"#;
    for token in [
        "",
        "Bearer wrong",
        "Bearer s3cret-toke",
        "Bearer s3cret-tokenn",
        "Basic s3cret-token",
        TOKEN,
    ] {
        assert_has(
            &server.request("POST /", &[("Authorization", token)], call),
            &["401 Unauthorized", "www-authenticate: Bearer"],
        );
    }
    for header in [
        ("Host", "other.example"),
        ("Origin", "https://other.example"),
        ("Origin", "null"),
    ] {
        assert_has(
            &server.request("POST /", &[header], call),
            &["403 Forbidden"],
        );
    }
    assert_has(
        &server.request("POST /", &[], &format!("{call}{}", " ".repeat(1 << 20))),
        &["413 "],
    );
    assert_has(
        &server.request("POST /mcp", &[], call),
        &["404 ", "root path"],
    );
    assert!(
        !server.log().contains("list_sessions") && server.log().matches("refused").count() == 11,
        "{}",
        server.log()
    );

    for header in [
        ("Host", "debug.example:3001"),
        ("Origin", "https://console.example"),
        ("Origin", "http://localhost:6274"),
    ] {
        assert_has(
            &server.request("POST /", &[header], PING),
            &["200 OK", r#""result":{}"#],
        );
    }
    assert_has(
        &server.request(
            "GET /health",
            &[("Authorization", ""), ("Host", "10.0.0.7")],
            "",
        ),
        &["200 OK"],
    );
}

/// Chromium is told that `console.example` is this machine, and looks up no other name.
#[test]
#[ignore = "needs Chromium"]
fn a_page_in_chromium_is_served_from_the_allowed_origins_alone() {
    let page = || {
        let mut node = Command::new("node");
        Started::new(
            node.arg(kit::node_client().join("page.mjs"))
                .stdin(Stdio::piped()),
        )
    };
    let pages = [page(), page()];
    let [allowed, other] = pages.each_ref().map(|page| &page.first_line);
    let server = Server::new(&[
        "--allow-origin",
        &format!("http://console.example:{allowed}"),
    ]);
    let is_root = kit::run(Command::new("id").arg("-u")).trim() == "0";
    for (origin, outcome) in [
        (format!("console.example:{allowed}"), "sessions: []"),
        (format!("localhost:{other}"), "sessions: []"),
        (format!("console.example:{other}"), "refused: TypeError"),
    ] {
        let profile = tempfile::tempdir().unwrap();
        let mut chromium = Command::new("chromium");
        chromium.args([
            "--headless",
            "--disable-gpu",
            "--no-first-run",
            "--disable-background-networking",
        ]);
        chromium.args([
            "--disable-component-update",
            "--virtual-time-budget=20000",
            "--dump-dom",
        ]);
        chromium.arg("--host-resolver-rules=MAP console.example 127.0.0.1, MAP localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
        chromium
            .arg(format!("--user-data-dir={}", profile.path().display()))
            .args(is_root.then_some("--no-sandbox"));
        let shown = kit::run(chromium.arg(format!(
            "http://{origin}/?port={}&token={TOKEN}",
            server.port
        )));
        assert_has(&shown, &[&format!("<output>{outcome}")]);
    }
}

#[test]
fn it_needs_a_token_and_takes_clrvoyants_variables() {
    let command = |token: &str| {
        let mut command = Command::new(BINARY);
        command.arg("--mcp").envs([
            ("CLRVOYANT_TRANSPORT", " HTTP "),
            ("CLRVOYANT_HTTP_URL", "http://127.0.0.1:0"),
            ("CLRVOYANT_AUTH_TOKEN", token),
        ]);
        command
    };
    finish(&mut command("  ")).assert_fails(1, &["needs a bearer token"]);
    assert_has(
        &Server::start(&mut command(TOKEN)).request("POST /", &[], PING),
        &["200 OK"],
    );
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(
        &file,
        format!("\u{feff}{TOKEN}\r\n")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>(),
    )
    .unwrap();
    assert_has(
        &Server::start(command("").arg("--token-file").arg(file.path())).request(
            "POST /",
            &[],
            PING,
        ),
        &["200 OK"],
    );
}

#[test]
fn read_only_leaves_what_runs_and_changes_nothing() {
    let server = Server::new(&["--read-only"]);
    let mut client = server.client();
    assert!(items(&client.hello, "tools").all(|tool| tool["annotations"]["readOnlyHint"] == true));
    for tool in [
        "debug_launch",
        "debug_test",
        "debug_attach",
        "continue",
        "set_breakpoint",
        "capture_dump",
    ] {
        assert_has(
            client.raw(json!({"name": tool, "arguments": {}}))["failure"]
                .as_str()
                .unwrap(),
            &["no tool"],
        );
    }
    client.assert_refuses(
        "list_tasks",
        json!({"dumpPath": "a.dmp", "runtimePath": "/tmp"}),
        &["--read-only"],
    );
    let running = on_ten().start(&["stuck"]);
    assert_eq!(
        client.call("list_tasks", running.attach_arguments())["statuses"]["Faulted"],
        1
    );
}

#[test]
fn the_conformance_suite_passes() {
    let server = Server::new(&[]);
    let mut node = Command::new("node");
    let proxy = Started::new(
        node.arg(kit::node_client().join("with-token.mjs"))
            .args([&server.port.to_string(), TOKEN])
            .stdin(Stdio::piped()),
    );
    for scenario in [
        "server-initialize",
        "ping",
        "tools-list",
        "prompts-list",
        "resources-list",
        "dns-rebinding-protection",
    ] {
        let mut suite = Command::new(kit::node_client().join("node_modules/.bin/conformance"));
        suite.args([
            "server",
            "--url",
            &format!("http://127.0.0.1:{}/", proxy.first_line),
            "--scenario",
            scenario,
        ]);
        assert_has(&kit::run(suite.current_dir(&proxy.temp)), &["0 failed"]);
    }
}

/// The runtime, the app and /tmp exist only in the target's own mount namespace. Neither it nor the server
/// has a capability.
#[test]
#[cfg(target_os = "linux")]
fn a_target_with_its_own_root_is_debugged_and_read() {
    let folder = tempfile::tempdir().unwrap();
    kit::run(Command::new("cp").arg(BINARY).arg(folder.path()));
    kit::run(Command::new("chmod").arg("a+rx").arg(folder.path()));
    let is_root = kit::run(Command::new("id").arg("-u")).trim() == "0";
    let as_user = if is_root {
        "setpriv --reuid=65534 --regid=65534 --clear-groups"
    } else {
        "env"
    };
    // The two folders are opened first, since the new /tmp may hide them.
    let script = format!(
        r#"exec 3<"$0" 4<"$1" && mount -t tmpfs none /tmp && cd /tmp && mkdir dotnet app &&
           mount -c --bind /proc/self/fd/3 dotnet && mount -c --bind /proc/self/fd/4 app && exec 3<&- 4<&- &&
           unset TMPDIR && exec {as_user} /tmp/dotnet/dotnet /tmp/app/Debuggee.dll stuck"#
    );
    let (program, mut pod) = (on_ten(), Command::new("unshare"));
    pod.args([if is_root { "-m" } else { "-Urm" }, "sh", "-c", &script])
        .arg(program.root.unwrap())
        .arg(program.path.parent().unwrap());
    let target = Started::new(pod.env("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1"));

    let mut sidecar = Command::new("sh");
    sidecar
        .args(["-c", &format!(r#"exec {as_user} "$0" debug --http 0"#)])
        .arg(folder.path().join("mcp-discover"));
    let server = Server::start(
        sidecar
            .env_clear()
            .env("PATH", "/usr/bin:/bin")
            .env("MCP_DISCOVER_TOKEN", TOKEN),
    );
    let mut client = server.client();
    assert_has(
        &client
            .call("get_async_graph", target.attach_arguments())
            .to_string(),
        &["DownloadAsync", "Stuck.cs"],
    );
    client.call("debug_attach", target.attach_arguments());
    assert_eq!(client.break_in("Stuck.Beat")["verified"], true);
    let stop = client.stop_after("continue");
    assert!(
        stop["function"] == "Debuggee.Stuck.Beat" && stop["line"].is_u64(),
        "{stop}"
    );
    assert_has(
        &client.call("list_tasks", json!({"max": 1000})).to_string(),
        &["QueryAsync", "WaitingForActivation"],
    );
    client.ask("debug_stop");
    assert!(
        client.call("capture_dump", target.attach_arguments())["bytes"].as_u64() > Some(1 << 20)
    );
}
