//! The heap reader, as tools and as commands, on real runtimes and beside ClrMD.

mod bad_input;
mod hangs;
mod leaks;
#[cfg(target_os = "linux")]
mod linux;
mod oracle;
mod root_groups;
#[cfg(target_os = "linux")]
mod sharing;
mod skills;
mod troubles;

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use super::client::Client;
use super::programs::{Build, Program, Started, debuggee};
use super::system;
use crate::run::{Ran, finish, items};

const RUNTIMES: [(Build, u32); 4] = [
    (Build::Debug, 8),
    (Build::Debug, 9),
    (Build::Release, 10),
    (Build::RuntimeAsync, 11),
];
const SERVER_GC: (&str, &str) = ("DOTNET_gcServer", "1");
const WORKSTATION_GC: (&str, &str) = ("DOTNET_gcServer", "0");

/// A fixture that runs, and the binary with that fixture's runtime installed.
struct Running {
    program: Program,
    started: Started,
}

impl Running {
    fn new((build, runtime): (Build, u32), arguments: &[&str], variable: (&str, &str)) -> Self {
        let program = debuggee(build, runtime);
        Self {
            started: Started::new(program.command(arguments).env(variable.0, variable.1)),
            program,
        }
    }

    fn pid(&self) -> String {
        self.started.pid.to_string()
    }

    fn path(&self, name: &str) -> PathBuf {
        self.started.temp.path().join(name)
    }

    fn root(&self) -> &Path {
        self.program.root.as_ref().unwrap()
    }

    fn command(&self) -> Command {
        let mut command = system::binary();
        command
            .env("DOTNET_ROOT", system::spelling(self.root()))
            .current_dir(self.started.temp.path());
        command
    }

    fn run(&self, arguments: &[&str]) -> Ran {
        finish(self.command().args(arguments))
    }

    #[track_caller]
    fn text(&self, arguments: &[&str]) -> String {
        kit::run(self.command().args(arguments))
    }

    #[track_caller]
    fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.text(&[arguments, &["--json"]].concat())).unwrap()
    }

    fn dump(&self, name: &str) -> String {
        assert!(text(&self.json(&["dump", &self.pid(), "-o", name]), "path").ends_with(name));
        self.path(name).to_str().unwrap().to_owned()
    }

    fn client(&self) -> Client {
        Client::with_root(self.root())
    }

    #[track_caller]
    fn assert_refuses_dump(&self, bytes: &[u8], phrases: &[&str]) {
        std::fs::write(self.path("bad.dmp"), bytes).unwrap();
        self.run(&["strings", "bad.dmp"])
            .assert_fails(1, &[&["bad.dmp"], phrases].concat());
    }

    #[track_caller]
    fn assert_runs(&self) {
        self.started.assert_beats();
    }
}

impl Client {
    /// The structured result of a tool on a source, which must have no part missing.
    #[track_caller]
    fn read(&mut self, tool: &str, source: &Value, mut arguments: Value) -> Value {
        arguments
            .as_object_mut()
            .unwrap()
            .extend(source.as_object().unwrap().clone());
        let answer = self.raw(json!({"name": tool, "arguments": arguments}));
        let result = &answer["structuredContent"];
        assert!(
            result["summary"].is_string() && result["partial"].is_null(),
            "{tool} {arguments}: {answer}"
        );
        assert!(
            result.to_string().len() <= 20_000
                && answer["content"][0]["text"].as_str().unwrap().len() <= 20_000
        );
        result.clone()
    }
}

#[track_caller]
fn find<'a>(answer: &'a Value, key: &str, value: &str) -> &'a Value {
    items(answer, "items")
        .find(|item| item[key] == value)
        .unwrap_or_else(|| panic!("no {key} {value} in {answer}"))
}

fn text<'a>(value: &'a Value, key: &str) -> &'a str {
    value[key]
        .as_str()
        .unwrap_or_else(|| panic!("no {key} in {value}"))
}
