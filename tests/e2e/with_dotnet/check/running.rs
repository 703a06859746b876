//! Calls a running server with the official TypeScript client, to see the fault that a rule foretells.

use std::io::{BufRead, BufReader, Lines, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use kit::Sdk;
use serde_json::{Value, json};

/// A stdio server, and the client that has started it.
pub struct Running {
    client: Child,
    answers: Lines<BufReader<ChildStdout>>,
}

impl Running {
    /// Starts the server, and lists its tools, so that the client checks each result against its output schema.
    pub fn start(assembly: &Path) -> Self {
        let mut command = Command::new("node");
        Sdk::Ten.configure(&mut command);
        let mut client = command
            .arg(kit::node_client().join("bridge.mjs"))
            .arg("dotnet")
            .arg(assembly)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut answers = BufReader::new(client.stdout.take().unwrap()).lines();
        assert!(
            answers.next().is_some(),
            "{} lists no tools",
            assembly.display()
        );
        Self { client, answers }
    }

    /// The result of a tool's call, or `{"failure": ...}` if the client throws.
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let request = json!({"name": tool, "arguments": arguments});
        writeln!(self.client.stdin.as_ref().unwrap(), "{request}").unwrap();
        serde_json::from_str(&self.answers.next().unwrap().unwrap()).unwrap()
    }

    /// The first text of a tool's result.
    pub fn text(&mut self, tool: &str, arguments: Value) -> String {
        let result = self.call(tool, arguments);
        let text = result["content"][0]["text"].as_str();
        text.unwrap_or_else(|| panic!("{result}")).to_owned()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // The client ends the server when its own input closes.
        drop(self.client.stdin.take());
        self.client.wait().unwrap();
    }
}
