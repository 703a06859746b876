//! Every platform that has no engine yet. `check_supported` refuses first, so the rest is never reached.

use std::collections::HashMap;
use std::ffi::{CStr, OsStr, OsString, c_void};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, bail};
use tempfile::TempPath;

use super::{Context, Dump, Files, Memory, ProcessId, Runtime};
use crate::runtime::model::Process;

pub const RUNTIME_LIBRARY: &str = "";
pub const DEBUGGING_LIBRARY: &str = "";
pub const DATA_ACCESS_LIBRARY: &str = "";
pub const DIAGNOSTICS_SWITCHES: [&str; 0] = [];

fn refuse<T>() -> Result<T> {
    use std::env::consts::{ARCH, OS};
    bail!("the debugger has no engine for {OS} on {ARCH} yet; it runs on Linux x64. list_methods works everywhere")
}

pub fn check_supported() -> Result<()> {
    refuse()
}

pub fn process_ids() -> Vec<u32> {
    Vec::new()
}

pub fn describe(_: u32) -> Option<Process> {
    None
}

pub fn parent_and_group(_: u32) -> Option<(u32, u32)> {
    None
}

pub fn command_line(_: u32) -> String {
    String::new()
}

pub fn variable(_: u32, _: &str) -> Option<String> {
    None
}

pub fn available_memory() -> Option<u64> {
    None
}

pub fn files_of(_: u32) -> Files {
    Files::default()
}

pub fn copy(_: u32, _: &Frozen, _: &Files, _: &dyn Fn(usize, usize)) -> Result<Dump> {
    refuse()
}

pub fn capture(_: ProcessId, _: &Runtime, _: &Path) -> Result<TempPath> {
    refuse()
}

pub fn capture_by_request(_: ProcessId) -> Result<TempPath> {
    refuse()
}

pub fn identify(_: u32) -> Result<ProcessId> {
    refuse()
}

pub fn find_runtime(_: u32) -> Result<Runtime> {
    refuse()
}

pub fn check_attachable(_: ProcessId) -> Result<()> {
    refuse()
}

pub fn export(_: &Path, _: &CStr) -> Result<*mut c_void> {
    refuse()
}

pub fn hold_then_become(_: &OsStr, _: &[OsString]) -> Result<()> {
    refuse()
}

pub fn executable(_: u32) -> io::Result<PathBuf> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn is_alive(_: ProcessId) -> bool {
    false
}

pub fn temporary_folder(_: u32) -> PathBuf {
    std::env::temp_dir()
}

pub fn own_group(command: &mut Command) -> &mut Command {
    command
}

pub fn own_program() -> io::Result<PathBuf> {
    std::env::current_exe()
}

pub fn exit_at_once() -> ! {
    std::process::exit(0)
}

pub fn end(_: ProcessId) {}

pub fn end_group(_: ProcessId) {}

pub fn remove_leftovers(_: ProcessId, _: &Path) {}

pub fn on_termination(_: impl FnOnce() + Send + 'static) {}

pub fn tune_allocator() {}

pub fn nudge_while(_: ProcessId) {}

pub struct StartupGate(#[expect(dead_code, reason = "gives it the real one's need to be dropped")] Box<()>);

impl StartupGate {
    pub fn new(_: ProcessId) -> Result<Self> {
        refuse()
    }

    pub fn wait(&self, _: Duration) -> bool {
        false
    }
}

pub struct Live(pub u32);

impl Memory for Live {
    fn read(&self, _: u64, _: &mut [u8]) -> usize {
        0
    }
}

pub struct Frozen {
    pub threads: HashMap<u32, Context>,
}

impl Frozen {
    pub fn new(_: u32) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

pub type Connection = std::net::TcpStream;

pub struct Port {
    pub address: PathBuf,
}

impl Port {
    pub fn open() -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn accept(&self) -> io::Result<Connection> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn remove(&self) {}
}
