//! A server's own input and output, for what the official client will not send: malformed and overlapping requests.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::{Value, json};

use super::system;

pub struct Wire {
    server: Child,
    messages: Receiver<Value>,
}

impl Wire {
    pub fn new() -> Self {
        Self::of(system::binary().arg("debug"))
    }

    pub fn of(server: &mut Command) -> Self {
        let mut server = server
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(server.stdout.take().unwrap())
            .lines()
            .map_while(Result::ok);
        let (sender, messages) = channel();
        std::thread::spawn(move || {
            lines.try_for_each(|line| sender.send(serde_json::from_str(&line).unwrap()))
        });
        let mut wire = Self { server, messages };
        let client = json!({"name": "tests", "version": "1"});
        let params =
            json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
        wire.send(
            json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params})
                .to_string(),
        );
        wire.answer();
        wire.send(r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#);
        wire
    }

    pub fn send(&mut self, line: impl AsRef<[u8]>) {
        self.server
            .stdin
            .as_mut()
            .unwrap()
            .write_all(&[line.as_ref(), b"\n"].concat())
            .unwrap();
    }

    #[track_caller]
    pub fn answer(&mut self) -> Value {
        self.messages
            .recv_timeout(Duration::from_secs(120))
            .expect("a request was not answered")
    }

    /// Sends a call, and does not wait for its answer.
    pub fn begin(&mut self, id: usize, tool: &str, arguments: &Value) {
        let params = json!({"name": tool, "arguments": arguments});
        self.send(
            json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params})
                .to_string(),
        );
    }

    /// Sends the same call this often at once, and gives the results.
    pub fn call_at_once(&mut self, times: usize, tool: &str, arguments: &Value) -> Vec<Value> {
        for id in 1..=times {
            self.begin(id, tool, arguments);
        }
        (0..times).map(|_| self.answer()["result"].take()).collect()
    }

    pub fn call(&mut self, tool: &str, arguments: &Value) -> Value {
        self.call_at_once(1, tool, arguments).remove(0)
    }
}

impl Drop for Wire {
    fn drop(&mut self) {
        drop(self.server.stdin.take());
        self.server.wait().unwrap();
    }
}
