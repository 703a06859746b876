//! A dump as it arrives from another machine: without its runtime, and without its program.

use std::path::{Path, PathBuf};
use std::process::Command;

use walkdir::WalkDir;

use super::server::{Layout, Server, lay_out};
use crate::run::{Ran, finish};
use crate::with_dotnet::debug::production::{Crashed, DumpType, production};
use crate::with_dotnet::debug::programs::{Build, Program};
use crate::with_dotnet::debug::system;

pub struct Foreign {
    pub crashed: Crashed,
    /// The folders that the runtime and the program were copied from.
    pub runtime: PathBuf,
    pub program: PathBuf,
    pub server: Server,
    /// The user's home, which has the cache.
    pub home: tempfile::TempDir,
}

/// The folder of the one shared runtime under a root.
pub fn shared_runtime(root: &Path) -> PathBuf {
    let mut versions = root
        .join("shared/Microsoft.NETCore.App")
        .read_dir()
        .unwrap();
    versions.next().unwrap().unwrap().path()
}

fn copy(from: &Path, to: &Path) {
    for entry in WalkDir::new(from).follow_links(true) {
        let entry = entry.unwrap();
        let copy = to.join(entry.path().strip_prefix(from).unwrap());
        if entry.file_type().is_dir() {
            std::fs::create_dir_all(copy).unwrap();
        } else {
            std::fs::copy(entry.path(), copy).unwrap();
        }
    }
}

impl Foreign {
    /// Crashes a copy of the program on a copy of a runtime, and removes both.
    pub fn new(runtime: u32, build: Build, dump_type: DumpType) -> Self {
        let original = production("Prod", build, runtime);
        let root = original.root.as_ref().unwrap();
        let program = original.path.parent().unwrap().to_owned();
        let machine = tempfile::tempdir().unwrap();
        for part in ["host", "shared/Microsoft.NETCore.App"] {
            copy(&root.join(part), &machine.path().join(part));
        }
        std::fs::copy(root.join("dotnet"), machine.path().join("dotnet")).unwrap();
        copy(&program, &machine.path().join("app"));
        let copied = Program {
            path: machine.path().join("app/Prod.dll"),
            root: Some(machine.path().to_owned()),
        };
        let runtime = shared_runtime(root);
        let mut layout = Layout::new();
        lay_out(&runtime, &mut layout);
        lay_out(&program, &mut layout);
        Self {
            crashed: Crashed::new(copied, "crash", dump_type),
            runtime,
            program,
            server: Server::start(layout),
            home: tempfile::tempdir().unwrap(),
        }
    }

    /// The binary, on a machine with no .NET.
    pub fn command(&self) -> Command {
        let mut command = system::binary();
        command.env_clear().current_dir(&self.home);
        command.env("HOME", self.home.path());
        command.env("XDG_CACHE_HOME", self.home.path().join("caches"));
        command
    }

    /// Runs a command on the dump.
    pub fn run(&self, arguments: &[&str]) -> Ran {
        finish(self.command().args(arguments).arg(&self.crashed.dump))
    }

    /// Runs a command on the dump, with the server named by the flag.
    pub fn fetching(&self, arguments: &[&str]) -> Ran {
        self.run(&[arguments, &["--symbol-server", &self.server.url]].concat())
    }

    pub fn cache(&self) -> PathBuf {
        self.home.path().join("caches/mcp-discover/symbols")
    }

    /// The paths of the cache's files, within it.
    pub fn cached(&self) -> Vec<String> {
        let entries = WalkDir::new(self.cache())
            .sort_by_file_name()
            .into_iter()
            .flatten();
        let files = entries.filter(|entry| entry.file_type().is_file());
        let within = |path: &Path| {
            path.strip_prefix(self.cache())
                .unwrap()
                .display()
                .to_string()
        };
        files.map(|entry| within(entry.path())).collect()
    }

    /// Removes the cache's files whose paths end in this way.
    pub fn forget(&self, ending: &str) {
        for file in self.cached().iter().filter(|file| file.ends_with(ending)) {
            std::fs::remove_file(self.cache().join(file)).unwrap();
        }
    }
}
