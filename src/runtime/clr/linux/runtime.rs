//! Finds the runtime in a process, and sees beforehand why an attach would fail: the runtime's own
//! answer takes ten seconds and names no cause.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::procfs::{self, Stat};
use super::{DEBUGGING_LIBRARY, RUNTIME_LIBRARY, namespace, startup};
use crate::metadata::Source;
use crate::metadata::bundle::{self, Host};
use crate::program::{installed, start};
use crate::runtime::clr::{ProcessId, Runtime};

/// A process that has just started, or has just been detached from, is given this long to be ready.
const SETTLING: Duration = Duration::from_millis(500);

/// Any of these, set to 0, turns the runtime's debugger off.
pub const DIAGNOSTICS_SWITCHES: [&str; 3] =
    ["DOTNET_EnableDiagnostics", "DOTNET_EnableDiagnostics_Debugger", "COMPlus_EnableDiagnostics"];

pub fn find_runtime(pid: u32) -> Result<Runtime> {
    let mappings = procfs::mappings(pid)
        .context("its memory map may not be read. Run the server as the user who owns the process, or as root")?;
    // Where each file starts. A single file's assemblies can be mapped below its own start.
    let starts = mappings.into_iter().filter(|each| each.offset == 0);
    let mappings: Vec<_> = starts.filter_map(|each| Some((each.memory.start, each.path?))).collect();
    let check_libc = || namespace::check_same_libc(mappings.iter().map(|(_, path)| path.as_path()));
    if let Some((base, path)) = mappings.iter().find(|(_, path)| path.ends_with(RUNTIME_LIBRARY)) {
        check_libc()?;
        let libraries = namespace::reach(pid, &path.with_file_name(""));
        ensure!(
            libraries.join(DEBUGGING_LIBRARY).is_file(),
            "its runtime in {} has no {DEBUGGING_LIBRARY}, or has been removed since it started. Restore it, or restart the program",
            libraries.display()
        );
        return Ok(Runtime { libraries, base: *base });
    }
    let own = procfs::executable(pid).unwrap_or_default();
    let program = namespace::reach(pid, &own);
    if let Some(version) = start::bundled_runtime_version(&program) {
        check_libc()?;
        let beside = program.with_file_name(DEBUGGING_LIBRARY).is_file().then(|| program.with_file_name(""));
        let libraries = beside.or_else(|| installed::runtime(&version)).with_context(|| {
            format!(
                "it is a self-contained single file, which leaves out the debugging libraries. \
                 Install the .NET runtime {version}, exactly, or publish without PublishSingleFile"
            )
        })?;
        let base = mappings.iter().find(|(_, path)| *path == own).context("its program is not mapped")?.0;
        return Ok(Runtime { libraries, base });
    }
    match Source::open(&program).and_then(|file| bundle::identify(&file)) {
        Ok(Host::NativeAot) => bail!("{}", start::NATIVE_AOT),
        _ => bail!("it is not a .NET process, or its runtime has not started yet. Call list_processes"),
    }
}

/// Where a process's runtime keeps its pipes. A debugger must look in the same place.
pub fn temporary_folder(pid: u32) -> PathBuf {
    let folder =
        procfs::variable(pid, "TMPDIR").filter(|folder| !folder.is_empty()).unwrap_or_else(|| "/tmp".to_owned());
    namespace::reach(pid, &std::fs::read_link(procfs::folder(pid).join("cwd")).unwrap_or_default().join(folder))
}

fn socket_name(process: ProcessId) -> String {
    format!("dotnet-diagnostic-{}-{}-socket", process.pid, process.started)
}

pub fn diagnostics_socket(process: ProcessId) -> PathBuf {
    temporary_folder(process.pid).join(socket_name(process))
}

fn pipe_name(process: ProcessId, direction: &str) -> String {
    format!("clr-debug-pipe-{}-{}-{direction}", process.pid, process.started)
}

pub fn check_attachable(process: ProcessId) -> Result<()> {
    let pid = process.pid;
    find_runtime(pid)?;
    namespace::check_same_pids(pid)?;
    let state = Stat::of(procfs::folder(pid)).map(|stat| stat.state);
    ensure!(
        !matches!(state, Some('T' | 't')),
        "it is stopped by a signal or a native debugger. Let it run first: kill -CONT {pid}"
    );
    for name in DIAGNOSTICS_SWITCHES {
        ensure!(
            procfs::variable(pid, name).as_deref() != Some("0"),
            "it was started with {name}=0. Restart it without that"
        );
    }
    let pipe = temporary_folder(pid).join(pipe_name(process, "in"));
    let descriptors = procfs::folder(pid).join("fd");
    let is_the_pipe = |number: &u32| {
        std::fs::read_link(descriptors.join(number.to_string())).is_ok_and(|path| path.file_name() == pipe.file_name())
    };
    let check = || {
        ensure!(
            pipe.exists(),
            "its runtime has no debugger pipe at {}. Diagnostics are off, the pipe was deleted, or that folder is read-only",
            pipe.display()
        );
        ensure!(
            !procfs::numbered(&descriptors).iter().any(is_the_pipe),
            "another debugger is attached to it. Detach that one first"
        );
        Ok(())
    };
    let started = Instant::now();
    while check().is_err() && started.elapsed() < SETTLING {
        std::thread::sleep(Duration::from_millis(20));
    }
    check()
}

/// Removes what a runtime that was killed leaves in its temporary folder.
pub fn remove_leftovers(process: ProcessId, temporary_folder: &std::path::Path) {
    for name in [pipe_name(process, "in"), pipe_name(process, "out"), socket_name(process)] {
        let _most_often_gone = std::fs::remove_file(temporary_folder.join(name));
    }
    startup::remove_gate(process);
}
