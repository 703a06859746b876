//! A server that is started, spoken to on its standard streams, and ended.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{self, Child, Command};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use serde_json::{Value, json};

use super::{MAX_BYTES, METHOD_NOT_FOUND, Transport};
use crate::runtime::{end_group, identify, own_group};
use crate::support::text::{decode, shorten};

/// How long a server gets to end by itself.
const GRACE: Duration = Duration::from_millis(1500);
const LOG_LINES: usize = 8;

pub struct Stdio {
    child: Child,
    /// A thread writes, so that a server which does not read cannot hold us.
    input: Option<Sender<String>>,
    output: Receiver<String>,
    log: Receiver<Vec<String>>,
    patience: Duration,
}

fn lines(stream: impl Read) -> impl Iterator<Item = String> {
    let mut reader = BufReader::new(stream);
    std::iter::from_fn(move || {
        let mut line = Vec::new();
        (reader.by_ref().take(MAX_BYTES).read_until(b'\n', &mut line).ok()? > 0).then(|| decode(&line))
    })
}

impl Stdio {
    pub fn start(command: &[OsString], variables: &[(OsString, OsString)], patience: Duration) -> Result<Self> {
        let (program, arguments) = command.split_first().context("there is no command")?;
        let piped = process::Stdio::piped;
        let started = own_group(
            Command::new(program)
                .args(arguments)
                .envs(variables.iter().cloned())
                .stdin(piped())
                .stdout(piped())
                .stderr(piped()),
        )
        .spawn();
        let mut child = started.with_context(|| format!("cannot start {}", program.display()))?;
        let (Some(mut stdin), Some(stdout), Some(stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            bail!("the server has no standard streams");
        };
        let ((input, to_write), (read, output), (logged, log)) =
            (mpsc::channel::<String>(), mpsc::sync_channel(16), mpsc::channel());
        thread::spawn(move || to_write.iter().try_for_each(|line| stdin.write_all(line.as_bytes())));
        thread::spawn(move || lines(stdout).try_for_each(|line| read.send(line)));
        thread::spawn(move || {
            let mut last = VecDeque::new();
            for line in lines(stderr).filter(|line| !line.trim_start().starts_with("at ") && !line.trim().is_empty()) {
                last.push_back(shorten(line.trim(), 300));
                last.drain(..last.len().saturating_sub(LOG_LINES));
            }
            logged.send(last.into())
        });
        Ok(Self { child, input: Some(input), output, log, patience })
    }

    fn write(&self, message: &Value) {
        let _its_end_shows_on_its_output = self.input.as_ref().map(|input| input.send(format!("{message}\n")));
    }

    fn await_end(&mut self) -> Option<process::ExitStatus> {
        self.input = None;
        let deadline = Instant::now() + GRACE;
        loop {
            match self.child.try_wait() {
                Ok(None) if Instant::now() < deadline => thread::sleep(Duration::from_millis(2)),
                status => return status.ok().flatten(),
            }
        }
    }

    fn has_ended(&mut self) -> anyhow::Error {
        let how =
            self.await_end().map_or_else(|| "closed its output".to_owned(), |status| format!("exited ({status})"));
        let log = self.log.recv_timeout(GRACE).unwrap_or_default().join(" | ");
        anyhow!(
            "the server {how}{}",
            if log.is_empty() { String::new() } else { format!(". Its last lines on stderr: {log}") }
        )
    }
}

impl Transport for Stdio {
    fn send(&mut self, message: &Value, _: &str) -> Result<Value> {
        self.write(message);
        let deadline = Instant::now() + self.patience;
        while message.get("id").is_some() {
            let line = match self.output.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok(line) if Instant::now() < deadline => line,
                Err(RecvTimeoutError::Disconnected) => return Err(self.has_ended()),
                _ => bail!(
                    "the server hangs: nothing came in {} s. Raise --timeout if it is only slow",
                    self.patience.as_secs()
                ),
            };
            let reply = serde_json::from_str::<Value>(&line).ok().filter(|reply| reply.get("jsonrpc").is_some());
            match reply {
                None if line.trim().is_empty() => {}
                None => bail!("the server wrote other text to stdout, which breaks the protocol: {}", shorten(line.trim(), 200)),
                Some(reply) if reply.get("method").is_none() && reply["id"] == message["id"] => return Ok(reply),
                Some(request) if request.get("method").is_some() && request.get("id").is_some() => self.write(&match request["method"] == "ping" {
                    true => json!({"jsonrpc": "2.0", "id": request["id"], "result": {}}),
                    false => json!({"jsonrpc": "2.0", "id": request["id"], "error": {"code": METHOD_NOT_FOUND, "message": "verify only lists"}}),
                }),
                Some(_) => {}
            }
        }
        Ok(Value::Null)
    }
}

impl Drop for Stdio {
    fn drop(&mut self) {
        if self.await_end().is_none() {
            identify(self.child.id()).into_iter().for_each(end_group);
            let _it_may_be_gone = self.child.kill().and_then(|()| self.child.wait());
        }
    }
}
