//! From a path that the user gave to the assemblies that it means.

#![cfg_attr(
    not(all(feature = "debugger", target_os = "linux", target_arch = "x86_64")),
    allow(
        dead_code,
        unused_imports,
        reason = "only the debugger asks for all of it"
    )
)]

mod container;
mod folder;
#[cfg(feature = "debugger")]
pub mod global_json;
pub mod installed;
mod launch_settings;
mod location;
mod path;
mod project;
#[cfg(feature = "debugger")]
pub mod sdks;
mod solution;
pub mod start;
#[cfg(feature = "debugger")]
pub mod tests;
mod walk;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};

pub use self::method_rows as list_methods;
use crate::metadata::bundle::{self, Host};
use crate::metadata::ecma::Image;
use crate::metadata::symbols::{Assembly, MethodFilter, MethodRow};
use crate::metadata::{self, Source};
use container::Container;
use location::is_named_as_assembly;
pub use location::{Content, Location};
pub use path::{absolute, relative};
use path::{has_extension, resolve};
pub use project::{is_project, project_property};
pub use solution::is_solution;

/// The files that an input stands for.
pub struct Program {
    /// The input, made absolute with its links unresolved.
    pub input: PathBuf,
    /// The folder that relative paths start from.
    pub root: PathBuf,
    /// The files that may be or hold assemblies, in no particular order.
    pub files: Vec<Location>,
    /// The folders and projects whose files could not be listed.
    pub unlisted: Vec<(PathBuf, metadata::Error)>,
    /// The projects of a solution that have no output.
    pub unbuilt: Vec<PathBuf>,
    /// Whether the input names one assembly, so that nothing is left if it cannot be read.
    pub is_one_assembly: bool,
}

impl Program {
    /// Takes a folder, a project, a solution, an assembly, a launcher, a single-file program or a NuGet package.
    pub fn open(input: &Path) -> Result<Self> {
        let mut program = Self::empty(input)?;
        let input = program.input.clone();
        program
            .fill(&input)
            .with_context(|| format!("cannot read {}", input.display()))?;
        Ok(program)
    }

    /// Only those of a folder's files that are named, by their paths from it, and are there.
    pub fn part_of<'a>(folder: &Path, names: impl Iterator<Item = &'a str>) -> Result<Self> {
        let mut program = Self::empty(folder)?;
        let paths: BTreeSet<_> = names
            .map(|name| {
                program
                    .root
                    .join(name.replace('\\', std::path::MAIN_SEPARATOR_STR))
            })
            .collect();
        program.files = paths
            .into_iter()
            .filter(|path| is_named_as_assembly(path) && path.exists())
            .map(Location::File)
            .collect();
        Ok(program)
    }

    /// A program that runs: a single file, or an assembly with those that lie directly beside it.
    pub fn with_neighbours(program: &Path) -> Result<Self> {
        let mut opened = Self::open(program)?;
        if let [Location::File(assembly)] = &opened.files[..] {
            opened.files = assemblies_in(&assembly.with_file_name(""))?;
            opened.is_one_assembly = false;
        }
        Ok(opened)
    }

    fn empty(input: &Path) -> Result<Self> {
        let input = absolute(input).context("the input path is not valid")?;
        let (files, unlisted, unbuilt) = Default::default();
        Ok(Self {
            root: input.clone(),
            input,
            files,
            unlisted,
            unbuilt,
            is_one_assembly: false,
        })
    }

    fn fill(&mut self, input: &Path) -> Result<()> {
        if std::fs::metadata(input)?.is_dir() {
            std::fs::read_dir(input)?;
            let found = walk::walk(input);
            self.files = found.files.into_iter().map(Location::File).collect();
            self.unlisted = found.unlisted;
            if !self
                .files
                .iter()
                .any(|file| is_named_as_assembly(&file.path()))
            {
                self.add_outputs_elsewhere(input)?;
            }
            return Ok(());
        }
        self.root.pop();
        let file = Source::open(input)?;
        if solution::is_solution(input) {
            self.add_outputs(solution::projects(input)?)
        } else if project::is_project(input) {
            self.add_outputs(vec![input.to_owned()])
        } else {
            self.files = files_of(input, file)?;
            self.is_one_assembly = matches!(self.files[..], [Location::File(_)]);
            Ok(())
        }
    }

    /// A project's folder stands for the project if that builds into another folder, as with `UseArtifactsOutput`.
    fn add_outputs_elsewhere(&mut self, folder: &Path) -> Result<()> {
        let is_built = |path: &PathBuf| {
            is_project(path) && project::built_assemblies(path).is_ok_and(|all| !all.is_empty())
        };
        let projects: Vec<PathBuf> = folder
            .read_dir()?
            .flatten()
            .map(|entry| entry.path())
            .filter(is_built)
            .collect();
        if projects.is_empty() {
            Ok(())
        } else {
            self.add_outputs(projects)
        }
    }

    /// Adds the assemblies that lie directly in each build folder. Each project is read from its own output, and not
    /// from another's copy of it, which may be stale.
    fn add_outputs(&mut self, projects: Vec<PathBuf>) -> Result<()> {
        let mut outputs = BTreeSet::new();
        for path in projects {
            match project::built_assemblies(&path) {
                Ok(built) if built.is_empty() => self.unbuilt.push(path),
                Ok(built) => outputs.extend(built),
                Err(cause) if path == self.input => return Err(cause),
                Err(cause) => self
                    .unlisted
                    .push((path, std::io::Error::other(cause).into())),
            }
        }
        ensure!(
            !outputs.is_empty(),
            "it has not been built. Run: dotnet build \"{}\"",
            self.input.display()
        );
        let names: BTreeSet<_> = outputs
            .iter()
            .map(|assembly| assembly.file_name())
            .collect();
        let is_copy = |file: &Path| names.contains(&file.file_name()) && !outputs.contains(file);
        for folder in outputs
            .iter()
            .map(|assembly| assembly.with_file_name(""))
            .collect::<BTreeSet<_>>()
        {
            self.files.extend(
                assemblies_in(&folder)?
                    .into_iter()
                    .filter(|file| !is_copy(&file.path())),
            );
        }
        Ok(())
    }
}

fn assemblies_in(folder: &Path) -> Result<Vec<Location>> {
    let paths = folder.read_dir()?.flatten().map(|entry| entry.path());
    Ok(paths
        .filter(|path| is_named_as_assembly(path) && path.is_file())
        .map(Location::File)
        .collect())
}

/// An assembly's methods for a listing, and a warning if its PDB gives no lines.
pub fn method_rows(path: &Path, filter: &MethodFilter) -> Result<(Vec<MethodRow>, Option<String>)> {
    let (location, assembly) = open_assembly(path)?;
    let path = location.path();
    let (pdb, warning) = match assembly.pdb() {
        Ok(pdb) => (pdb, None),
        Err(cause) => (
            None,
            Some(format!(
                "{}: its PDB gives no source lines: {cause}",
                path.display()
            )),
        ),
    };
    let rows = assembly
        .method_rows(filter, pdb.as_ref())
        .with_context(|| format!("cannot read {}", path.display()))?;
    Ok((rows, warning))
}

/// An assembly that a process has loaded: the file at its path, or that entry of the process's single file.
pub fn open_loaded(path: &Path, executable: &Path) -> Option<Arc<Assembly>> {
    let location = if path.is_absolute() && path.is_file() {
        Location::File(path.to_owned())
    } else {
        let Content::Bundle(entries) = Location::File(executable.to_owned()).content().ok()? else {
            return None;
        };
        entries
            .into_iter()
            .find(|entry| path.ends_with(entry.name()))?
    };
    Assembly::open(location.open().ok()?, location.folder()).ok()?
}

/// The one assembly that a path means: a DLL, or the entry assembly of a launcher or single file.
fn open_assembly(path: &Path) -> Result<(Location, Arc<Assembly>)> {
    let path = absolute(path).context("the assembly's path is not valid")?;
    let open = || {
        if path.is_dir() {
            bail!("it is a folder; name one assembly in it");
        }
        let location = match &files_of(&path, Source::open(&path)?)?[..] {
            [only] => only.clone(),
            several => main_assembly(&path, several)?,
        };
        let assembly = Assembly::open(location.open()?, location.folder())?
            .context("it is a native library")?;
        Ok((location, assembly))
    };
    open().with_context(|| format!("cannot read {}", path.display()))
}

fn main_assembly(container: &Path, files: &[Location]) -> Result<Location> {
    let name = match container::is_package(container) {
        true => None,
        false => bundle::launched_dll(&Source::open(container)?)?,
    };
    let is_main = |file: &&Location| {
        name.as_ref()
            .is_some_and(|name| file.path().ends_with(name))
    };
    files
        .iter()
        .find(is_main)
        .cloned()
        .context("it holds no single main assembly; unpack it and name one")
}

fn files_of(path: &Path, file: Source) -> Result<Vec<Location>> {
    let location = Location::File(path.to_owned());
    if container::is_package(path) {
        return Ok(Container::package(location, file)?.candidates());
    }
    if Image::open(file.clone())?.is_some() {
        return Ok(vec![location]);
    }
    match bundle::identify(&file)? {
        Host::Bundle(entries) => Ok(Container::bundle(location, file, entries)?.candidates()),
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

fn launched_dll(launcher: &Path, file: &Source) -> Result<PathBuf> {
    let name = bundle::launched_dll(file)?.context("it is a launcher that names no DLL")?;
    // A launcher looks beside its real self, as an installed tool's link needs.
    let real = if launcher.is_symlink() {
        launcher.canonicalize()?
    } else {
        launcher.to_owned()
    };
    let dll = real.with_file_name(name.replace('\\', "/"));
    folder::find(&dll)
        .ok_or_else(|| anyhow!("it is a launcher for {}, which is missing", dll.display()))
}

fn program_name(path: &Path) -> String {
    let name = if has_extension(path, &["exe"]) {
        path.file_stem()
    } else {
        path.file_name()
    };
    name.unwrap_or_default().to_string_lossy().into_owned()
}
