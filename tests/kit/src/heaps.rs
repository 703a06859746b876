//! The program that makes large heaps, and ClrMD to read them.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use crate::{Fixture, Sdk};

fn built(folder: &str, dll: &str) -> PathBuf {
    let fixture = Fixture::bare(folder, &[&format!("benches/baselines/{folder}")]);
    fixture
        .dotnet(Sdk::Ten, &format!("build {folder} -c Release -o out"))
        .build()
        .join("out")
        .join(dll)
}

/// Takes a dump, and then `histogram`, `strings`, `tasks`, `stacks`, or `root` and a type.
pub fn clrmd_baseline() -> Command {
    let mut command = Sdk::Ten.command();
    command.arg(built("clrmd-baseline", "ClrmdBaseline.dll"));
    command
}

/// It holds its heap until this is dropped.
pub struct HeapMaker(Child);

impl HeapMaker {
    /// `shape` is `mixed` or `chain`.
    pub fn start(objects: usize, shape: &str, environment: &[(&str, &str)]) -> Self {
        let mut command = Sdk::Ten.command();
        command
            .arg(built("heap-maker", "HeapMaker.dll"))
            .args([&objects.to_string(), shape])
            .envs(environment.iter().copied());
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        assert_eq!(
            BufReader::new(child.stdout.as_mut().unwrap())
                .lines()
                .next()
                .unwrap()
                .unwrap(),
            "ready"
        );
        Self(child)
    }

    /// Has a program with a mixed heap end in an unhandled exception, of which the runtime writes this dump.
    pub fn crash(objects: usize, dump: &Path) {
        let environment = [
            ("DOTNET_DbgEnableMiniDump", "1"),
            ("DOTNET_DbgMiniDumpName", dump.to_str().unwrap()),
        ];
        let mut maker = Self::start(objects, "mixed", &environment);
        writeln!(maker.0.stdin.as_mut().unwrap(), "crash").unwrap();
    }

    pub fn pid(&self) -> String {
        self.0.id().to_string()
    }
}

impl Drop for HeapMaker {
    fn drop(&mut self) {
        drop(self.0.stdin.take());
        self.0.wait().unwrap();
    }
}
