//! A server under the official client, and short ways to say the common things to it.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::programs::Program;
use super::system;
use crate::run::{assert_has, items};

pub struct Client {
    bridge: Child,
    answers: Lines<BufReader<ChildStdout>>,
    /// The server's `pid`, `instructions` and `tools`.
    pub hello: Value,
    /// The server's temporary folder, and so that of the programs that it launches.
    pub temp: tempfile::TempDir,
}

impl Client {
    pub fn new() -> Self {
        Self::of(system::binary().arg("debug"))
    }

    /// A server that finds this .NET installed.
    pub fn with_root(root: &std::path::Path) -> Self {
        Self::of(
            system::binary()
                .arg("debug")
                .env("DOTNET_ROOT", system::spelling(root)),
        )
    }

    pub fn with(server: &[&str]) -> Self {
        Self::of(Command::new(server[0]).args(&server[1..]))
    }

    /// The client and the server get a process group of their own.
    pub fn of(server: &Command) -> Self {
        let (temp, mut node) = (system::shared_folder(), Command::new("node"));
        node.arg(kit::node_client().join("bridge.mjs"))
            .arg(server.get_program())
            .args(server.get_args());
        node.envs(
            server
                .get_envs()
                .filter_map(|(name, value)| Some((name, value?))),
        );
        node.envs(system::temporary_variables(temp.path()))
            .env("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1");
        node.current_dir(&temp)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut node, 0);
        let mut bridge = node.spawn().unwrap();
        let mut answers = BufReader::new(bridge.stdout.take().unwrap()).lines();
        let hello = serde_json::from_str(&answers.next().unwrap().unwrap()).unwrap();
        Self {
            bridge,
            answers,
            hello,
            temp,
        }
    }

    /// A server with the program launched and held.
    pub fn launching(program: &Program, arguments: &[&str]) -> Self {
        let mut client = Self::new();
        client.launch(program, arguments);
        client
    }

    /// Starts a call, and does not wait for its answer.
    pub fn begin(&mut self, call: Value) {
        writeln!(self.bridge.stdin.as_mut().unwrap(), "{call}").unwrap();
    }

    pub fn raw(&mut self, call: Value) -> Value {
        self.begin(call);
        serde_json::from_str(&self.answers.next().expect("the client has died").unwrap()).unwrap()
    }

    /// The result as ClrVoyant's users read it: the text block, which must agree with the structured content.
    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let answer = self.raw(json!({"name": tool, "arguments": arguments}));
        assert!(
            answer["isError"] != true && answer["failure"].is_null(),
            "{tool} {arguments}: {answer}"
        );
        let text = answer["content"][0]["text"].as_str().unwrap();
        assert!(text.len() <= 20_000, "{tool} gave {} bytes", text.len());
        let result = serde_json::from_str(text).unwrap_or_else(|_| json!(text));
        assert!(
            answer["structuredContent"] == result
                || answer["structuredContent"] == json!({"result": result}),
            "{answer}"
        );
        result
    }

    /// The structured result of a call that may be refused, or else the refusal.
    #[track_caller]
    pub fn attempt(&mut self, tool: &str, arguments: Value) -> Result<Value, String> {
        let answer = self.raw(json!({"name": tool, "arguments": arguments}));
        assert!(answer["failure"].is_null(), "{tool} {arguments}: {answer}");
        if answer["isError"] == true {
            return Err(answer["content"][0]["text"].as_str().unwrap().to_owned());
        }
        Ok(answer["structuredContent"].clone())
    }

    #[track_caller]
    pub fn ask(&mut self, tool: &str) -> Value {
        self.call(tool, json!({}))
    }

    #[track_caller]
    pub fn assert_refuses(&mut self, tool: &str, arguments: Value, phrases: &[&str]) {
        let answer = self.raw(json!({"name": tool, "arguments": arguments}));
        assert_eq!(answer["isError"], true, "{tool} {arguments}: {answer}");
        assert_has(answer["content"][0]["text"].as_str().unwrap(), phrases);
    }

    #[track_caller]
    pub fn launch(&mut self, program: &Program, arguments: &[&str]) -> Value {
        self.call("debug_launch", program.launch_arguments(arguments))
    }

    #[track_caller]
    pub fn break_in(&mut self, function: &str) -> Value {
        self.call("set_function_breakpoint", json!({"functionName": function}))
    }

    /// Breaks on the line of a fixture's file that ends in `// @marker`.
    #[track_caller]
    pub fn break_at(&mut self, file: &str, marker: &str) -> Value {
        self.call(
            "set_breakpoint",
            json!({"file": kit::repo("fixtures").join(file), "line": line_of(file, marker)}),
        )
    }

    /// Calls `continue` or a step, which must end in a stop.
    #[track_caller]
    pub fn stop_after(&mut self, tool: &str) -> Value {
        let outcome = self.ask(tool);
        assert_eq!(outcome["state"], "Stopped", "{tool}: {outcome}");
        outcome["stop"].clone()
    }

    #[track_caller]
    pub fn assert_exits_with(&mut self, code: i32) {
        let outcome = self.ask("continue");
        assert_eq!(
            (&outcome["state"], &outcome["exitCode"]),
            (&json!("Exited"), &json!(code)),
            "{outcome}"
        );
    }

    #[track_caller]
    pub fn children(&mut self, of: &Value) -> Vec<Value> {
        items(
            &self.call(
                "get_variables",
                json!({"variablesReference": of["variablesReference"]}),
            ),
            "items",
        )
        .cloned()
        .collect()
    }

    #[track_caller]
    pub fn locals(&mut self, frame: &Value) -> Vec<Value> {
        let scopes = self.call("get_scopes", json!({"frameId": frame}));
        self.children(&scopes[0])
    }

    /// What the program has written, with one kind of line end.
    pub fn output(&mut self) -> String {
        self.ask("get_output")["text"]
            .as_str()
            .unwrap()
            .replace("\r\n", "\n")
    }

    pub fn server_pid(&self) -> u64 {
        self.hello["pid"].as_u64().unwrap()
    }

    #[cfg(target_os = "linux")]
    pub fn pid(&self) -> u64 {
        self.bridge.id().into()
    }

    /// Ends the client, which ends its server. The temporary folder stays.
    pub fn close(&mut self) {
        drop(self.bridge.stdin.take());
        self.bridge.wait().unwrap();
    }

    /// Kills the client and the server at once, as closing a terminal may.
    pub fn kill_group(&mut self) {
        #[cfg(unix)]
        system::signal("KILL", &format!("-{}", self.bridge.id()));
        #[cfg(windows)]
        [self.server_pid(), self.bridge.id().into()]
            .into_iter()
            .for_each(system::kill_own);
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.close();
    }
}

pub fn line_of(file: &str, marker: &str) -> usize {
    let text = std::fs::read_to_string(kit::repo("fixtures").join(file)).unwrap();
    text.lines()
        .position(|line| line.ends_with(&format!("// @{marker}")))
        .unwrap_or_else(|| panic!("no @{marker}"))
        + 1
}

/// Variables as `name = value, name = value`.
pub fn spelled<'a>(variables: impl IntoIterator<Item = &'a Value>) -> String {
    let one = |variable: &Value| {
        format!(
            "{} = {}",
            variable["name"].as_str().unwrap(),
            variable["value"].as_str().unwrap()
        )
    };
    variables
        .into_iter()
        .map(one)
        .collect::<Vec<_>>()
        .join(", ")
}

pub fn locals_at(stop: &Value) -> String {
    spelled(stop["locals"].as_array().into_iter().flatten())
}

pub fn named<'a>(variables: &'a [Value], name: &str) -> &'a Value {
    variables
        .iter()
        .find(|variable| variable["name"] == name)
        .unwrap_or_else(|| panic!("no {name} in {}", spelled(variables)))
}

#[track_caller]
pub fn assert_says(value: &Value, phrases: &[&str]) {
    assert_has(
        value["message"]
            .as_str()
            .unwrap_or_else(|| panic!("no message in {value}")),
        phrases,
    );
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(
            started.elapsed() < Duration::from_secs(30),
            "it never came true that {what}"
        );
        std::thread::sleep(Duration::from_millis(20));
    }
}
