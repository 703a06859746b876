//! The programs that are debugged, in each build and on each runtime.
//!
//! Their PDBs name source files under `/_/`, so to the debugger the source is gone.

use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use kit::{Fixture, Sdk};
use serde_json::{Value, json};

use super::system::{self, runtime_root};

const SOURCES: [&str; 3] = ["Debuggee", "Extra", "Site"];
const FOR_TEN: &str = "<TargetFramework>net8.0</TargetFramework>";

#[derive(Clone, Copy, Debug)]
pub enum Build {
    Debug,
    Release,
    RuntimeAsync,
}

impl Build {
    /// The folder with `Debuggee` and `Site`, and their output in `out`.
    pub fn folder(self) -> PathBuf {
        let fixture = Fixture::new(&format!("debug-{self:?}"), &SOURCES);
        let for_ten = |fixture: Fixture| {
            fixture
                .edit("Debuggee/Debuggee.csproj", FOR_TEN, "")
                .edit("Extra/Extra.csproj", FOR_TEN, "")
                .edit(
                    "Debuggee/Debuggee.csproj",
                    "<UseAppHost>false</UseAppHost>",
                    "",
                )
        };
        let (fixture, sdk, options) = match self {
            Self::Debug => (fixture, Sdk::Ten, "-c Debug"),
            Self::Release => (for_ten(fixture), Sdk::Ten, "-c Release"),
            Self::RuntimeAsync => (
                for_ten(fixture),
                Sdk::Newest,
                "-p:Features=runtime-async%3Don",
            ),
        };
        fixture
            .dotnet(sdk, &format!("build Debuggee -o out {options}"))
            .dotnet(sdk, &format!("build Site -o out {options}"))
            .build()
    }
}

#[derive(Clone, Debug)]
pub struct Program {
    pub path: PathBuf,
    /// `None` for a self-contained program.
    pub root: Option<PathBuf>,
}

pub fn debuggee(build: Build, runtime: u32) -> Program {
    built("Debuggee", build, runtime)
}

pub fn site(build: Build, runtime: u32) -> Program {
    built("Site", build, runtime)
}

fn built(name: &str, build: Build, runtime: u32) -> Program {
    Program {
        path: build.folder().join("out").join(format!("{name}.dll")),
        root: Some(runtime_root(runtime)),
    }
}

/// Whether a runtime is tested. conda-forge, which has those for Wine, has none after 10.
pub fn is_tested(runtime: &u32) -> bool {
    *runtime <= 10 || !system::is_wine()
}

/// Each of these programs whose runtime is tested.
pub fn each(program: fn(Build, u32) -> Program, kinds: &[(Build, u32)]) -> Vec<Program> {
    kinds
        .iter()
        .filter(|(_, runtime)| is_tested(runtime))
        .map(|&(build, runtime)| program(build, runtime))
        .collect()
}

/// The usual one.
pub fn on_ten() -> Program {
    debuggee(Build::Debug, 10)
}

/// A Debug build on each runtime, and one with runtime-async code.
pub fn on_every_runtime() -> Vec<Program> {
    let kinds = [
        (Build::Debug, 8),
        (Build::Debug, 9),
        (Build::Debug, 10),
        (Build::Debug, 11),
        (Build::RuntimeAsync, 11),
    ];
    each(debuggee, &kinds)
}

impl Program {
    pub fn environment(&self) -> Vec<(&str, String)> {
        let root = self
            .root
            .iter()
            .map(|root| ("DOTNET_ROOT", system::spelling(root)));
        let fixed = [
            ("DOTNET_ROLL_FORWARD", "LatestMajor"),
            ("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1"),
        ];
        root.chain(fixed.map(|(name, value)| (name, value.to_owned())))
            .collect()
    }

    pub fn launch_arguments(&self, arguments: &[&str]) -> Value {
        let environment: serde_json::Map<_, _> = self
            .environment()
            .into_iter()
            .map(|(name, value)| (name.into(), value.into()))
            .collect();
        json!({"program": self.path, "args": arguments, "env": environment})
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let host = self
            .root
            .as_ref()
            .map(|root| root.join(system::executable("dotnet")));
        let mut command = system::command(host.as_ref().unwrap_or(&self.path));
        command
            .args(host.map(|_| system::spelling(&self.path)))
            .args(arguments)
            .envs(self.environment());
        command
    }

    pub fn start(&self, arguments: &[&str]) -> Started {
        Started::new(&mut self.command(arguments))
    }
}

/// A program that the test started, with a temporary folder that is not the server's.
pub struct Started {
    pub child: Child,
    /// As the server knows it.
    pub pid: u32,
    /// What it printed when it was ready.
    pub first_line: String,
    pub temp: tempfile::TempDir,
}

impl Started {
    pub fn new(command: &mut Command) -> Self {
        let temp = system::shared_folder();
        if system::is_wine() {
            let hook = Fixture::new("hook", &["Hook"])
                .dotnet(Sdk::Ten, "build Hook -o out")
                .build();
            command.env(
                "DOTNET_STARTUP_HOOKS",
                system::spelling(&hook.join("out/Hook.dll")),
            );
            // Wine takes an exception that is in flight at a detach as handled, and the optimizing JIT throws many.
            command.env("DOTNET_TC_CallCountingDelayMs", "FFFFFF");
        }
        command
            .envs(system::temporary_variables(temp.path()))
            .current_dir(&temp)
            .stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let (own, mut lines) = (
            child.id(),
            BufReader::new(child.stdout.as_mut().unwrap())
                .lines()
                .map(Result::unwrap),
        );
        let pid = if system::is_wine() {
            lines.next().unwrap().parse().unwrap()
        } else {
            own
        };
        let first_line = lines.next().unwrap();
        Self {
            child,
            pid,
            first_line,
            temp,
        }
    }

    /// For a fixture that keeps writing this file.
    #[track_caller]
    pub fn assert_beats(&self) {
        let beat = self.temp.path().join("beat");
        let _ = std::fs::remove_file(&beat);
        super::client::eventually("the process runs on", || beat.exists());
    }

    pub fn attach_arguments(&self) -> Value {
        json!({"pid": self.pid})
    }
}

impl Drop for Started {
    fn drop(&mut self) {
        let _ = self.child.kill();
        self.child.wait().unwrap();
    }
}

/// A started fixture that answers each line of its input, and so shows that it runs.
pub struct Answering {
    pub started: Started,
    answers: Receiver<String>,
}

impl Answering {
    pub fn new(program: &Program, mode: &str) -> Self {
        let mut started = Started::new(program.command(&[mode]).stdin(Stdio::piped()));
        let lines = BufReader::new(started.child.stdout.take().unwrap()).lines();
        let (sender, answers) = channel();
        std::thread::spawn(move || {
            lines
                .map_while(Result::ok)
                .try_for_each(|line| sender.send(line))
        });
        Self { started, answers }
    }

    /// Sends a line, and gives whether the program believes that it has a debugger.
    #[track_caller]
    pub fn is_attached(&mut self, line: &str) -> bool {
        writeln!(self.started.child.stdin.as_mut().unwrap(), "{line}")
            .expect("the program has died");
        let answer = self
            .answers
            .recv_timeout(Duration::from_secs(60))
            .expect("the program is frozen or dead");
        answer.trim_end() == "running, attached: True"
    }
}
