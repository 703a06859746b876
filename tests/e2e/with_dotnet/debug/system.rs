//! What differs between the systems on which these tests run.
//!
//! Where `MCP_DISCOVER_WINE` names a Windows build, that is tested in place of our own, on Windows' runtimes.

use std::path::{Path, PathBuf};
use std::process::Command;

use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};

use crate::run::BINARY;

fn windows_build() -> Option<PathBuf> {
    std::env::var_os("MCP_DISCOVER_WINE").map(PathBuf::from)
}

pub fn is_wine() -> bool {
    windows_build().is_some()
}

pub fn is_windows() -> bool {
    cfg!(windows) || is_wine()
}

/// A native program of the system under test.
pub fn command(program: &Path) -> Command {
    let mut command = Command::new(if is_wine() {
        Path::new("wine")
    } else {
        program
    });
    command.args(is_wine().then_some(program));
    command
}

pub fn binary() -> Command {
    command(&windows_build().unwrap_or(BINARY.into()))
}

/// A path as the system under test spells it.
pub fn spelling(path: &Path) -> String {
    let own = path.to_str().unwrap();
    if is_wine() {
        format!("Z:{}", own.replace('/', "\\"))
    } else {
        own.to_owned()
    }
}

pub fn executable(name: &str) -> String {
    format!("{name}{}", if is_windows() { ".exe" } else { "" })
}

pub fn runtime_root(major: u32) -> PathBuf {
    if is_wine() {
        kit::windows_runtime_root(major)
    } else {
        kit::runtime_root(major)
    }
}

/// A temporary folder in which any user may write.
pub fn shared_folder() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    #[cfg(unix)]
    std::fs::set_permissions(&folder, std::os::unix::fs::PermissionsExt::from_mode(0o777)).unwrap();
    folder
}

/// Wine finds its own server by them.
pub fn temporary_variables(folder: &Path) -> impl Iterator<Item = (&'static str, &Path)> {
    [("TMPDIR", folder), ("TMP", folder)]
        .into_iter()
        .filter(|_| !is_wine())
}

fn processes<T>(only: Option<u64>, look: impl FnMut(&Process) -> Option<T>) -> Vec<T> {
    let (mut system, one) = (System::new(), only.map(|pid| [Pid::from_u32(pid as u32)]));
    let which = one
        .as_ref()
        .map_or(ProcessesToUpdate::All, |one| ProcessesToUpdate::Some(one));
    system.refresh_processes_specifics(which, true, ProcessRefreshKind::nothing().without_tasks());
    system.processes().values().filter_map(look).collect()
}

/// For an id that the server gave.
pub fn is_running(pid: u64) -> bool {
    if is_wine() {
        let listed = kit::run(Command::new("wine").args(["wmic", "process", "get", "ProcessId"]));
        return listed
            .replace('\0', "")
            .split_whitespace()
            .any(|word| word == pid.to_string());
    }
    !processes(Some(pid), |process| {
        (process.status() != ProcessStatus::Zombie).then_some(())
    })
    .is_empty()
}

/// For an id that the server gave.
pub fn kill(pid: u64) {
    match is_wine() {
        true => drop(kit::run(Command::new("wine").args([
            "taskkill",
            "/f",
            "/pid",
            &pid.to_string(),
        ]))),
        false => kill_own(pid),
    }
}

/// For a process that the tests or their client started.
pub fn kill_own(pid: u64) {
    assert_eq!(processes(Some(pid), |process| Some(process.kill())), [true]);
}

/// Windows gives a program's console a process too.
pub fn children_of(pid: u64) -> Vec<u64> {
    assert!(!is_wine(), "Linux does not know Wine's families");
    let is_child = |process: &Process| {
        process.parent() == Some(Pid::from_u32(pid as u32)) && process.name() != "conhost.exe"
    };
    processes(None, |process| {
        is_child(process).then(|| process.pid().as_u32().into())
    })
}

#[cfg(unix)]
pub fn signal(name: &str, whom: &str) {
    kit::run(Command::new("sh").args(["-c", &format!("kill -s {name} -- {whom}")]));
}
