//! Runs the binary in a scratch folder.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

pub const BINARY: &str = env!("CARGO_BIN_EXE_mcp-discover");

pub const SAMPLE_MEMBERS: [&str; 7] = [
    "SearchBooksAsync",
    "Find",
    "LendBook",
    "ReturnBook",
    "RecommendBook",
    "Title",
    "OpenLoans",
];

pub fn sample_dll() -> PathBuf {
    kit::repo("fixtures/sample/Bookshelf.dll")
}

pub struct Scratch(tempfile::TempDir);

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

/// A scan that succeeded.
pub struct Scanned {
    pub json: Value,
    pub summary: Value,
    pub warnings: Vec<String>,
}

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// A folder `in` that holds the sample's DLL.
    pub fn with_sample() -> Self {
        let scratch = Self::new();
        scratch.copy(&sample_dll(), "in/Bookshelf.dll");
        scratch
    }

    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(relative)
    }

    pub fn copy(&self, from: &Path, to: impl AsRef<Path>) {
        kit::copy(from, &self.path(to));
    }

    pub fn write(&self, to: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(to).parent().unwrap()).unwrap();
        std::fs::write(self.path(to), content).unwrap();
    }

    pub fn read(&self, file: &str) -> String {
        std::fs::read_to_string(self.path(file)).unwrap()
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(BINARY);
        command
            .current_dir(self.0.path())
            .env_remove("SOURCE_DATE_EPOCH");
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        finish(self.command().args(arguments))
    }

    /// Scans into `out`, with relative paths and no timestamp.
    pub fn scan(&self, input: impl AsRef<OsStr>, flags: &[&str]) -> Scanned {
        let ran = finish(
            self.command()
                .arg("scan")
                .arg(input)
                .args(["out", "-o", "-n", "--json"])
                .args(flags),
        );
        assert_eq!(ran.code, 0, "{ran:?}");
        Scanned {
            json: serde_json::from_str(&self.read("out/mcp-metadata.json")).unwrap(),
            summary: serde_json::from_str(&ran.stdout).unwrap(),
            warnings: ran.stderr.lines().map(str::to_owned).collect(),
        }
    }
}

pub fn finish(command: &mut Command) -> Ran {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran {
        code: output.status.code().expect("ended by a signal"),
        stdout: text(output.stdout),
        stderr: text(output.stderr),
    }
}

/// Starts a stdio server, and gives its result for one request.
pub fn exchange(server: &mut Command, method: &str, params: Value) -> Value {
    let mut server = server
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut input, mut answers) = (
        server.stdin.take().unwrap(),
        BufReader::new(server.stdout.take().unwrap()).lines(),
    );
    let mut ask = |method: &str, params: Value| {
        writeln!(
            input,
            "{}",
            json!({"jsonrpc": "2.0", "id": method, "method": method, "params": params})
        )
        .unwrap();
        serde_json::from_str::<Value>(&answers.next().unwrap().unwrap()).unwrap()["result"].take()
    };
    ask(
        "initialize",
        json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "tests", "version": "1"}}),
    );
    let result = ask(method, params);
    drop(input);
    assert!(server.wait().unwrap().success());
    result
}

#[cfg(unix)]
pub fn assert_serves(server: &mut Command) {
    assert_has(
        &exchange(server, "tools/list", json!({})).to_string(),
        &["debug_launch"],
    );
}

/// The table of `check`'s rules.
pub fn rules() -> Vec<Value> {
    let listed = serde_json::from_str(
        &Scratch::new()
            .run(&["check", "--list-rules", "--json"])
            .stdout,
    )
    .unwrap();
    items(&listed, "rules").cloned().collect()
}

/// Holds a generated page of the manual to its source. `INSTA_UPDATE=always` rewrites it.
pub fn assert_page(file: &str, text: &str) {
    if std::env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always") {
        std::fs::write(kit::repo(file), text).unwrap();
    }
    assert!(
        std::fs::read_to_string(kit::repo(file)).unwrap() == text,
        "{file} is out of date"
    );
}

impl Ran {
    #[track_caller]
    pub fn assert_fails(&self, code: i32, phrases: &[&str]) {
        assert_eq!(self.code, code, "{self:?}");
        assert_has(&self.stderr, phrases);
    }
}

#[track_caller]
pub fn assert_has(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "no {phrase:?} in:\n{text}");
    }
}

pub fn items<'a>(value: &'a Value, key: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    value[key]
        .as_array()
        .unwrap_or_else(|| panic!("no array {key} in {value}"))
        .iter()
}

impl Scanned {
    /// With `/` between folders on every platform.
    pub fn paths(&self) -> Vec<String> {
        let path = |assembly: &Value| {
            assembly["AssemblyPath"]
                .as_str()
                .unwrap()
                .replace('\\', "/")
        };
        items(&self.json, "Assemblies").map(path).collect()
    }

    pub fn members(&self) -> impl Iterator<Item = &Value> {
        let classes =
            items(&self.json, "Assemblies").flat_map(|assembly| items(assembly, "Classes"));
        classes.flat_map(|class| items(class, "Members"))
    }

    /// One text field of every member.
    pub fn field(&self, key: &str) -> Vec<&str> {
        self.members()
            .map(|member| {
                member[key]
                    .as_str()
                    .unwrap_or_else(|| panic!("no {key} in {member}"))
            })
            .collect()
    }

    #[track_caller]
    pub fn assert_is_sample(&self, path: &str) {
        assert_eq!(self.paths(), [path]);
        assert_eq!(self.field("MethodName"), SAMPLE_MEMBERS);
        assert_eq!(self.warnings, [""; 0]);
    }

    #[track_caller]
    pub fn assert_warns(&self, phrases: &[&str]) {
        assert_eq!(self.warnings.len(), 1, "{:?}", self.warnings);
        assert_has(&self.warnings[0], phrases);
    }
}
