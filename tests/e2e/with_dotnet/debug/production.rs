//! The programs of `fixtures/Production`, and the dumps that the runtime writes when they crash.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use kit::{Fixture, Sdk};
use serde_json::{Value, json};

use super::client::Client;
use super::programs::{Build, Program};
use super::system::{self, runtime_root};

/// How often a program is run again if its crash has left no dump.
const RETRIES: usize = 5;

/// The values of `DOTNET_DbgMiniDumpType`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DumpType {
    Mini = 1,
    Heap = 2,
    Triage = 3,
    Full = 4,
}

/// The program `Prod` or `AsyncMain`, on a runtime.
pub fn production(name: &str, build: Build, runtime: u32) -> Program {
    let folder = Fixture::new(&format!("production-{build:?}"), &["Production"])
        .dotnet(Sdk::Ten, &format!("build Production -c {build:?}"))
        .build();
    Program {
        path: folder.join(format!("Production/{name}/bin/{build:?}/net8.0/{name}.dll")),
        root: Some(runtime_root(runtime)),
    }
}

/// A program that has crashed, with its dump.
pub struct Crashed {
    pub program: Program,
    pub dump: PathBuf,
    /// What the runtime wrote to the standard error.
    #[cfg_attr(
        not(target_os = "linux"),
        allow(dead_code, reason = "only tests for Linux read it")
    )]
    pub report: String,
    folder: tempfile::TempDir,
}

impl Crashed {
    pub fn new(program: Program, scene: &str, dump_type: DumpType) -> Self {
        let folder = system::shared_folder();
        let dump = folder.path().join("crash.dmp");
        let mut command = program.command(&[scene]);
        command
            .env("DOTNET_DbgEnableMiniDump", "1")
            .env("DOTNET_DbgMiniDumpType", (dump_type as u8).to_string())
            .env("DOTNET_DbgMiniDumpName", system::spelling(&dump))
            .envs(system::temporary_variables(folder.path()))
            .current_dir(&folder)
            .stdin(Stdio::null());
        let mut output = command.output().unwrap();
        // The runtime gives up on a dump if a thread ends meanwhile, as the one that prints an overflow may.
        for _ in 0..RETRIES {
            if !dump.is_file() {
                output = command.output().unwrap();
            }
        }
        assert!(dump.is_file(), "{scene} left no dump: {output:?}");
        Self {
            program,
            dump,
            report: String::from_utf8_lossy(&output.stderr).into_owned(),
            folder,
        }
    }

    /// The binary, with the program's runtime installed.
    pub fn command(&self) -> Command {
        let mut command = system::binary();
        let root = self.program.root.as_ref().unwrap();
        command
            .env("DOTNET_ROOT", system::spelling(root))
            .current_dir(&self.folder);
        command
    }

    /// The output of a command such as `heap --triage` on the dump.
    #[track_caller]
    pub fn text(&self, arguments: &[&str]) -> String {
        kit::run(self.command().args(arguments).arg("crash.dmp"))
    }

    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.text(&[arguments, &["--json"]].concat())).unwrap()
    }

    pub fn client(&self) -> Client {
        Client::with_root(self.program.root.as_ref().unwrap())
    }

    /// The arguments that name the dump to a tool.
    pub fn source(&self) -> Value {
        json!({"dumpPath": system::spelling(&self.dump)})
    }
}
