//! Calls a running server with the official TypeScript client, to see the fault that a rule foretells.

use std::io::{BufRead, BufReader, Lines, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use kit::Sdk;
use serde_json::{Value, json};

use crate::run::items;

/// A server, and the client that has started it or connected to it.
pub struct Running {
    client: Child,
    answers: Lines<BufReader<ChildStdout>>,
    tool_names: Vec<String>,
}

impl Running {
    /// Starts the server, and lists its tools, so that the client checks each result against its output schema.
    pub fn start(assembly: &Path) -> Self {
        Self::with_bridge(&["dotnet", assembly.to_str().unwrap()])
    }

    /// Like [`Self::start`], for a server that listens for HTTP already.
    pub fn connect(url: &str) -> Self {
        Self::with_bridge(&[url])
    }

    fn with_bridge(arguments: &[&str]) -> Self {
        let mut command = Command::new("node");
        Sdk::Ten.configure(&mut command);
        let mut client = command
            .arg(kit::node_client().join("bridge.mjs"))
            .args(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut answers = BufReader::new(client.stdout.take().unwrap()).lines();
        let Some(listing) = answers.next() else {
            panic!("{arguments:?} lists no tools");
        };
        let listing: Value = serde_json::from_str(&listing.unwrap()).unwrap();
        let names = items(&listing, "tools").map(|tool| tool["name"].as_str().unwrap().to_owned());
        Self {
            client,
            answers,
            tool_names: names.collect(),
        }
    }

    pub fn tool_names(&self) -> Vec<String> {
        self.tool_names.clone()
    }

    /// The result of a tool's call, or `{"failure": ...}` if the client throws.
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.ask(json!({"name": tool, "arguments": arguments}))
    }

    /// The answer to any request that `bridge.mjs` takes.
    pub fn ask(&mut self, request: Value) -> Value {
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
