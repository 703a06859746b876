//! Finds the runtime in a process, and sees beforehand why an attach would fail: the runtime's own
//! answer takes ten seconds and names no cause.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::types::LoadedFile;
use super::{
    DEBUGGING_LIBRARY, RUNTIME_LIBRARY, check_libraries, check_ready_for_debugger,
    environment_variable, executable, files_of, modules,
};
use crate::metadata::Source;
use crate::metadata::bundle::{self, Host};
use crate::program::{installed, start};
use crate::runtime::clr::file_names::{is_named, is_net_framework};
use crate::runtime::clr::{Files, ProcessId, Runtime, architecture};
use crate::runtime::problem::Problem;

/// Any of these environment variables, set to 0, turns the runtime's debugger off.
pub const DIAGNOSTICS_SWITCHES: [&str; 3] = [
    "DOTNET_EnableDiagnostics",
    "DOTNET_EnableDiagnostics_Debugger",
    "COMPlus_EnableDiagnostics",
];

/// Finds the runtime of a running process, and fails unless we can load that runtime's libraries.
pub fn find_runtime(pid: u32) -> Result<Runtime> {
    let modules = modules(pid)?;
    let program = executable(pid).unwrap_or_default();
    let runtime = find_among(&modules, &program, &files_of(pid))?;
    check_libraries(&modules)?;
    Ok(runtime)
}

/// Finds the runtime among the files that a process has loaded. `program` is the path of that process's executable.
fn find_among(modules: &[LoadedFile], program: &Path, files: &Files) -> Result<Runtime> {
    if let Some(library) = modules
        .iter()
        .find(|module| is_named(&module.path, RUNTIME_LIBRARY))
    {
        return runtime_of_library(library, files);
    }
    ensure!(
        !modules.iter().any(|module| is_net_framework(&module.path)),
        start::FRAMEWORK
    );

    let program_here = files.reach(program);
    architecture::check(&program_here)?;
    if let Some(version) = start::bundled_runtime_version(&program_here) {
        let libraries = libraries_for_single_file(&program_here, &version)?;
        let mapped = modules
            .iter()
            .find(|module| module.path.as_os_str().eq_ignore_ascii_case(program))
            .context("its program is not mapped")?;
        return Ok(Runtime::new(libraries, mapped.base));
    }
    match Source::open(&program_here).and_then(|file| bundle::identify(&file)) {
        Ok(Host::NativeAot) => bail!("{}", start::NATIVE_AOT),
        _ => bail!(Problem::NotDotNet),
    }
}

/// The runtime that a process has loaded as a library. Its debugging libraries lie beside it.
fn runtime_of_library(library: &LoadedFile, files: &Files) -> Result<Runtime> {
    architecture::check(&files.reach(&library.path))?;
    let libraries = files.reach(&library.path.with_file_name(""));
    ensure!(
        libraries.join(DEBUGGING_LIBRARY).is_file(),
        "its runtime in {} has no {DEBUGGING_LIBRARY}, or has been removed since it started. Restore it, or restart the program",
        libraries.display()
    );
    Ok(Runtime::new(libraries, library.base))
}

/// The folder of debugging libraries for a program that has its runtime linked in: the program's own, or else that of
/// an installed runtime of the same version.
fn libraries_for_single_file(program: &Path, version: &str) -> Result<PathBuf> {
    if program.with_file_name(DEBUGGING_LIBRARY).is_file() {
        return Ok(program.with_file_name(""));
    }
    installed::runtime(version).with_context(|| {
        format!(
            "it is a self-contained single file, which leaves out the debugging libraries. \
             Install the .NET runtime {version}, exactly, or publish without PublishSingleFile"
        )
    })
}

/// Fails, with the cause, if an attach to the process would fail.
pub fn check_attachable(process: ProcessId) -> Result<()> {
    find_runtime(process.pid)?;
    for name in DIAGNOSTICS_SWITCHES {
        ensure!(
            environment_variable(process.pid, name).as_deref() != Some("0"),
            "it was started with {name}=0. Restart it without that"
        );
    }
    check_ready_for_debugger(process)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(modules: &[PathBuf]) -> Result<u64, String> {
        let modules: Vec<_> = (1..)
            .zip(modules.iter().cloned())
            .map(|(base, path)| LoadedFile { base, path })
            .collect();
        find_among(&modules, Path::new(""), &Files::default())
            .map(|runtime| runtime.base)
            .map_err(|cause| cause.to_string())
    }

    #[test]
    fn a_list_of_modules_gives_the_runtime_or_the_cause() {
        let folder = tempfile::tempdir().unwrap();
        let other = folder.path().join("app");
        let runtime = folder.path().join(RUNTIME_LIBRARY.to_uppercase());
        let both = [other.clone(), runtime.clone()];
        assert!(found(&both).unwrap_err().contains(DEBUGGING_LIBRARY));
        std::fs::write(folder.path().join(DEBUGGING_LIBRARY), "").unwrap();
        assert_eq!(found(&both), Ok(2));
        std::fs::write(&runtime, [&b"\x7FELF"[..], &[0; 14], &[3, 0]].concat()).unwrap();
        assert!(found(&both).unwrap_err().contains("32-bit"));
        assert!(
            found(&[folder.path().join("CLR.dll")])
                .unwrap_err()
                .contains(".NET Framework")
        );
        assert!(found(&[other]).unwrap_err().contains("not a .NET process"));
    }
}
