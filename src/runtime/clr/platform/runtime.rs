//! Finds the runtime in a process, and sees beforehand why an attach would fail: the runtime's own
//! answer takes ten seconds and names no cause.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::{
    DEBUGGING_LIBRARY, RUNTIME_LIBRARY, check_free, check_libraries, executable, files_of, modules,
    variable,
};
use crate::metadata::Source;
use crate::metadata::bundle::{self, Host};
use crate::program::{installed, start};
use crate::runtime::clr::{ProcessId, Runtime, architecture, is_framework, is_named};

/// Any of these, set to 0, turns the runtime's debugger off.
pub const DIAGNOSTICS_SWITCHES: [&str; 3] = [
    "DOTNET_EnableDiagnostics",
    "DOTNET_EnableDiagnostics_Debugger",
    "COMPlus_EnableDiagnostics",
];

pub fn find_runtime(pid: u32) -> Result<Runtime> {
    let (modules, files) = (modules(pid)?, files_of(pid));
    let runtime = among(&modules, &executable(pid).unwrap_or_default(), &|path| {
        files.reach(path)
    })?;
    check_libraries(&modules).map(|()| runtime)
}

/// `modules` has where each file starts, and `reach` leads from the process's paths to ours.
fn among(
    modules: &[(u64, PathBuf)],
    own: &Path,
    reach: &dyn Fn(&Path) -> PathBuf,
) -> Result<Runtime> {
    if let Some((base, path)) = modules
        .iter()
        .find(|(_, path)| is_named(path, RUNTIME_LIBRARY))
    {
        architecture::check(&reach(path))?;
        let libraries = reach(&path.with_file_name(""));
        ensure!(
            libraries.join(DEBUGGING_LIBRARY).is_file(),
            "its runtime in {} has no {DEBUGGING_LIBRARY}, or has been removed since it started. Restore it, or restart the program",
            libraries.display()
        );
        return Ok(Runtime {
            libraries,
            base: *base,
        });
    }
    ensure!(
        !modules.iter().any(|(_, path)| is_framework(path)),
        start::FRAMEWORK
    );
    let program = reach(own);
    architecture::check(&program)?;
    if let Some(version) = start::bundled_runtime_version(&program) {
        let beside = program
            .with_file_name(DEBUGGING_LIBRARY)
            .is_file()
            .then(|| program.with_file_name(""));
        let libraries = beside
            .or_else(|| installed::runtime(&version))
            .with_context(|| {
                format!(
                    "it is a self-contained single file, which leaves out the debugging libraries. \
                 Install the .NET runtime {version}, exactly, or publish without PublishSingleFile"
                )
            })?;
        let is_own = |path: &Path| path.as_os_str().eq_ignore_ascii_case(own);
        let base = modules
            .iter()
            .find(|(_, path)| is_own(path))
            .context("its program is not mapped")?
            .0;
        return Ok(Runtime { libraries, base });
    }
    match Source::open(&program).and_then(|file| bundle::identify(&file)) {
        Ok(Host::NativeAot) => bail!("{}", start::NATIVE_AOT),
        _ => bail!(
            "it is not a .NET process, or its runtime has not started yet. Call list_processes"
        ),
    }
}

pub fn check_attachable(process: ProcessId) -> Result<()> {
    find_runtime(process.pid)?;
    for name in DIAGNOSTICS_SWITCHES {
        ensure!(
            variable(process.pid, name).as_deref() != Some("0"),
            "it was started with {name}=0. Restart it without that"
        );
    }
    check_free(process)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(modules: &[PathBuf]) -> Result<u64, String> {
        let modules: Vec<_> = (1..).zip(modules.iter().cloned()).collect();
        among(&modules, Path::new(""), &Path::to_owned)
            .map(|runtime| runtime.base)
            .map_err(|cause| cause.to_string())
    }

    #[test]
    fn a_list_of_modules_gives_the_runtime_or_the_cause() {
        let folder = tempfile::tempdir().unwrap();
        let (other, runtime) = (
            folder.path().join("app"),
            folder.path().join(RUNTIME_LIBRARY.to_uppercase()),
        );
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
