//! The programs that are debugged, in each build and on each runtime.
//!
//! Their PDBs name source files under `/_/`, so to the debugger the source is gone.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use kit::{Fixture, Sdk, runtime_root};
use serde_json::{Value, json};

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
            fixture.edit("Debuggee/Debuggee.csproj", FOR_TEN, "").edit("Extra/Extra.csproj", FOR_TEN, "").edit(
                "Debuggee/Debuggee.csproj",
                "<UseAppHost>false</UseAppHost>",
                "",
            )
        };
        let (fixture, sdk, options) = match self {
            Self::Debug => (fixture, Sdk::Ten, "-c Debug"),
            Self::Release => (for_ten(fixture), Sdk::Ten, "-c Release"),
            Self::RuntimeAsync => (for_ten(fixture), Sdk::Newest, "-p:Features=runtime-async%3Don"),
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
    Program { path: build.folder().join("out/Debuggee.dll"), root: Some(runtime_root(runtime)) }
}

pub fn site(build: Build, runtime: u32) -> Program {
    Program { path: build.folder().join("out/Site.dll"), root: Some(runtime_root(runtime)) }
}

/// The usual one.
pub fn on_ten() -> Program {
    debuggee(Build::Debug, 10)
}

/// Makes `folder` a self-contained copy of the Release build, and gives the folder's two launchers.
pub fn self_contained(folder: &Path) -> [Program; 2] {
    let root = runtime_root(10);
    let parts = [Build::Release.folder().join("out"), root.join("shared"), root.join("host")];
    for file in parts
        .iter()
        .flat_map(|part| kit::files(part))
        .filter(|file| file.extension().is_none_or(|ending| ending != "json"))
    {
        // By another process: a file that this one had open for writing could not be run while tests fork.
        match file.extension() {
            Some(_) => kit::copy(&file, &folder.join(file.file_name().unwrap())),
            None => drop(kit::run(Command::new("cp").arg(&file).arg(folder))),
        }
    }
    kit::run(Command::new("chmod").args(["-R", "a+rX"]).arg(folder));
    ["Debuggee", "Site"].map(|name| Program { path: folder.join(name), root: None })
}

/// Makes a self-contained single file of the Release build, which the SDK cannot do without a runtime pack.
/// It claims to hold the runtime of this version.
pub fn self_contained_single_file(folder: &Path, version: &str) -> Program {
    const NAME_PLACEHOLDER: &[u8] = b"c3ab8ff13720e8ad9047dd39466b3c8974e592c2fa383d4a3960714caef0c4f2";
    let root = runtime_root(10);
    let host = kit::files(&root.join("packs")).into_iter().find(|file| file.ends_with("singlefilehost")).unwrap();
    let mut bytes = std::fs::read(host).unwrap();
    let name_at = memchr::memmem::find(&bytes, NAME_PLACEHOLDER).unwrap();
    bytes[name_at..][..NAME_PLACEHOLDER.len()].fill(0);
    bytes[name_at..][..12].copy_from_slice(b"Debuggee.dll");
    let offset_at = memchr::memmem::find(&bytes, b"\x8b\x12\x02\xb9\x6a\x61\x20\x38").unwrap() - 8;

    let config =
        json!({"runtimeOptions": {"includedFrameworks": [{"name": "Microsoft.NETCore.App", "version": version}]}});
    let dlls = [Build::Release.folder().join("out"), root.join("shared/Microsoft.NETCore.App")]
        .map(|part| kit::files(&part))
        .concat();
    let dlls = dlls.iter().filter(|file| file.extension().is_some_and(|ending| ending == "dll"));
    let dlls = dlls.map(|file| (1, file.file_name().unwrap().to_str().unwrap(), std::fs::read(file).unwrap()));
    let mut entries = Vec::new();
    for (kind, name, content) in
        [(4, "Debuggee.runtimeconfig.json", config.to_string().into_bytes())].into_iter().chain(dlls)
    {
        bytes.resize(bytes.len().next_multiple_of(4096), 0);
        let place = [bytes.len(), content.len(), 0].map(usize::to_le_bytes).concat();
        entries.push([&place, &[kind, name.len() as u8][..], name.as_bytes()].concat());
        bytes.extend(content);
    }
    let manifest_at = bytes.len().to_le_bytes();
    bytes[offset_at..][..8].copy_from_slice(&manifest_at);
    // Version 6.0 and the count; an id; no deps.json; where the runtimeconfig.json is; no flags.
    bytes.extend([6, 0, entries.len() as u32].map(u32::to_le_bytes).concat());
    bytes.extend([&b"\x02id"[..], &[0; 16], &entries[0][..16], &[0; 8], &entries.concat()].concat());

    let (written, path) = (folder.join("written"), folder.join("Debuggee"));
    std::fs::write(&written, bytes).unwrap();
    kit::run(Command::new("install").arg(written).arg(&path));
    kit::copy(&Build::Release.folder().join("out/Debuggee.pdb"), &folder.join("Debuggee.pdb"));
    Program { path, root: None }
}

impl Program {
    fn environment(&self) -> Vec<(&str, &str)> {
        let root = self.root.iter().map(|root| ("DOTNET_ROOT", root.to_str().unwrap()));
        root.chain([("DOTNET_ROLL_FORWARD", "LatestMajor"), ("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1")]).collect()
    }

    pub fn launch_arguments(&self, arguments: &[&str]) -> Value {
        let environment: serde_json::Map<_, _> =
            self.environment().into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        json!({"program": self.path, "args": arguments, "env": environment})
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command =
            Command::new(self.root.as_ref().map_or_else(|| self.path.clone(), |root| root.join("dotnet")));
        command.args(self.root.iter().map(|_| &self.path)).args(arguments).envs(self.environment());
        command
    }

    pub fn start(&self, arguments: &[&str]) -> Started {
        Started::new(&mut self.command(arguments))
    }
}

/// A program that the test started, with a temporary folder that is not the server's.
pub struct Started {
    pub child: Child,
    /// What it printed when it was ready.
    pub first_line: String,
    pub temp: tempfile::TempDir,
}

impl Started {
    pub fn new(command: &mut Command) -> Self {
        let temp = tempfile::tempdir().unwrap();
        std::fs::set_permissions(&temp, std::os::unix::fs::PermissionsExt::from_mode(0o777)).unwrap();
        let mut child = command.env("TMPDIR", temp.path()).current_dir(&temp).stdout(Stdio::piped()).spawn().unwrap();
        let first_line = BufReader::new(child.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        Self { child, first_line, temp }
    }

    /// For a fixture that keeps writing this file.
    #[track_caller]
    pub fn assert_beats(&self) {
        let beat = self.temp.path().join("beat");
        let _ = std::fs::remove_file(&beat);
        super::client::eventually("the process runs on", || beat.exists());
    }

    pub fn attach_arguments(&self) -> Value {
        json!({"pid": self.child.id()})
    }
}

impl Drop for Started {
    fn drop(&mut self) {
        let _ = self.child.kill();
        self.child.wait().unwrap();
    }
}
