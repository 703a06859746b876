//! The assemblies that one file stands for: itself, the DLL that it launches, or those that it holds.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};

use super::Location;
use super::container::Container;
use super::file_names::{has_extension, is_package};
use super::path::{absolute, find_ignoring_case};
use crate::metadata::Source;
use crate::metadata::bundle::{self, Host};
use crate::metadata::ecma::Image;
use crate::metadata::symbols::{Assembly, MethodFilter, MethodRow};

/// An assembly's methods for a listing, and a warning if its PDB gives no lines.
pub fn method_rows(path: &Path, filter: &MethodFilter) -> Result<(Vec<MethodRow>, Option<String>)> {
    let (location, assembly) = open_assembly(path)?;
    let path = location.path();
    let mut warning = None;
    let pdb = match assembly.pdb() {
        Ok(pdb) => pdb,
        Err(cause) => {
            warning = Some(format!(
                "{}: its PDB gives no source lines: {cause}",
                path.display()
            ));
            None
        }
    };
    let rows = assembly
        .method_rows(filter, pdb.as_ref())
        .with_context(|| format!("cannot read {}", path.display()))?;
    Ok((rows, warning))
}

/// An assembly that a process has loaded: the file at its path, or that entry of the process's single file.
#[cfg(feature = "debugger")]
pub fn open_loaded(path: &Path, executable: &Path) -> Option<Arc<Assembly>> {
    let location = if path.is_absolute() && path.is_file() {
        Location::File(path.to_owned())
    } else {
        let super::Content::Bundle(entries) =
            Location::File(executable.to_owned()).content().ok()?
        else {
            return None;
        };
        entries
            .into_iter()
            .find(|entry| path.ends_with(entry.name()))?
    };
    Assembly::open(location.open().ok()?, location.folder()).ok()?
}

/// Opens the one assembly that a path means: a DLL, or the entry assembly of a launcher or single file.
pub(super) fn open_assembly(path: &Path) -> Result<(Location, Arc<Assembly>)> {
    let path = absolute(path).context("the assembly's path is not valid")?;
    open_main_assembly(&path).with_context(|| format!("cannot read {}", path.display()))
}

fn open_main_assembly(path: &Path) -> Result<(Location, Arc<Assembly>)> {
    if path.is_dir() {
        bail!("it is a folder; name one assembly in it");
    }
    let location = match &files_of(path, Source::open(path)?)?[..] {
        [only] => only.clone(),
        several => main_entry(path, several)?,
    };
    let assembly =
        Assembly::open(location.open()?, location.folder())?.context("it is a native library")?;
    Ok((location, assembly))
}

/// The entry of a single-file program that its host starts. A package has no such entry.
fn main_entry(container: &Path, entries: &[Location]) -> Result<Location> {
    if !is_package(container)
        && let Some(name) = bundle::launched_dll(&Source::open(container)?)?
        && let Some(main) = entries.iter().find(|entry| entry.path().ends_with(&name))
    {
        return Ok(main.clone());
    }
    bail!("it holds no single main assembly; unpack it and name one")
}

/// The files that may be assemblies, of a package, an assembly, a single-file program or a launcher.
pub(super) fn files_of(path: &Path, file: Source) -> Result<Vec<Location>> {
    let location = Location::File(path.to_owned());
    if is_package(path) {
        return Ok(location.entries(Container::package(file)?));
    }
    if Image::open(file.clone())?.is_some() {
        return Ok(vec![location]);
    }
    match bundle::identify(&file)? {
        Host::Bundle(entries) => Ok(location.entries(Container::bundle(file, entries)?)),
        Host::Launcher => Ok(vec![Location::File(launched_dll(path, &file)?)]),
        Host::NativeAot => bail!(
            "it is a Native AOT program, which keeps no .NET metadata. Scan the DLL that `dotnet build` leaves \
             instead: bin/<configuration>/<framework>/[<runtime>/]{}.dll",
            program_name(path)
        ),
        Host::Other => {
            bail!("it is a native binary, not a .NET assembly, launcher or single-file program")
        }
    }
}

/// The path of the DLL that a launcher starts, which must exist.
fn launched_dll(launcher: &Path, file: &Source) -> Result<PathBuf> {
    let name = bundle::launched_dll(file)?.context("it is a launcher that names no DLL")?;
    // A launcher looks beside its real self, as an installed tool's link needs.
    let real = if launcher.is_symlink() {
        launcher.canonicalize()?
    } else {
        launcher.to_owned()
    };
    let dll = real.with_file_name(name.replace('\\', "/"));
    find_ignoring_case(&dll)
        .ok_or_else(|| anyhow!("it is a launcher for {}, which is missing", dll.display()))
}

/// A program's file name without `.exe`.
fn program_name(path: &Path) -> String {
    let name = if has_extension(path, &["exe"]) {
        path.file_stem()
    } else {
        path.file_name()
    };
    name.unwrap_or_default().to_string_lossy().into_owned()
}
