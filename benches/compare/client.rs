//! An MCP client on standard input and output.

use std::io::{BufRead, BufReader, Lines, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use kit::Sdk;
use serde_json::{Value, json};

/// The least that a client can be, so that it adds no time of its own.
pub struct Client(Child, Lines<BufReader<ChildStdout>>);

impl Client {
    pub fn start(command: &mut Command) -> Self {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let answers = BufReader::new(child.stdout.take().unwrap()).lines();
        let mut client = Self(child, answers);
        client.ask("initialize", json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}));
        client.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        client
    }

    pub fn of(binary: &Path) -> Self {
        let mut command = Command::new(binary);
        Sdk::Ten.configure(command.arg("debug"));
        Self::start(&mut command)
    }

    fn send(&mut self, message: &Value) {
        self.0
            .stdin
            .as_mut()
            .unwrap()
            .write_all(format!("{message}\n").as_bytes())
            .unwrap();
    }

    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(&json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}));
        serde_json::from_str::<Value>(&self.1.next().unwrap().unwrap()).unwrap()["result"].take()
    }

    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let mut result = self.ask("tools/call", json!({"name": tool, "arguments": arguments}));
        assert!(result["structuredContent"].is_object(), "{tool}: {result}");
        result["structuredContent"].take()
    }

    /// Launches the program and runs it to a breakpoint, which is given as either tool's arguments.
    pub fn run_to(&mut self, program: &Path, arguments: &[&str], breakpoint: Value) -> Value {
        self.call(
            "debug_launch",
            json!({"program": program, "args": arguments}),
        );
        self.call(
            if breakpoint["file"].is_null() {
                "set_function_breakpoint"
            } else {
                "set_breakpoint"
            },
            breakpoint,
        );
        self.stop_after("continue")
    }

    pub fn stop_after(&mut self, tool: &str) -> Value {
        let mut outcome = self.call(tool, json!({}));
        assert_eq!(outcome["state"], "Stopped", "{outcome}");
        outcome["stop"].take()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        drop(self.0.stdin.take());
        self.0.wait().unwrap();
    }
}
