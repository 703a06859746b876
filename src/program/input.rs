//! The files that a command's input stands for: a folder, a project, a solution or one file.

use std::collections::BTreeSet;
use std::path::{MAIN_SEPARATOR_STR, Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::assemblies::files_of;
use super::file_names::{is_named_as_assembly, is_project, is_solution};
use super::path::{absolute, paths_in};
use super::{Location, project, solution, walk};
use crate::metadata::{self, Source};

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
    /// Lists the files of a folder, a project, a solution, an assembly, a launcher, a single-file program
    /// or a NuGet package.
    pub fn open(input: &Path) -> Result<Self> {
        let mut program = Self::empty(input)?;
        let input = program.input.clone();
        program
            .fill(&input)
            .with_context(|| format!("cannot read {}", input.display()))?;
        Ok(program)
    }

    /// Some of a folder's files, named by their paths from it. Those that are missing or no assemblies are left out.
    pub fn part_of<'a>(folder: &Path, names: impl Iterator<Item = &'a str>) -> Result<Self> {
        let mut program = Self::empty(folder)?;
        let paths: BTreeSet<_> = names
            .map(|name| program.root.join(name.replace('\\', MAIN_SEPARATOR_STR)))
            .collect();
        program.files = paths
            .into_iter()
            .filter(|path| is_named_as_assembly(path) && path.exists())
            .map(Location::File)
            .collect();
        Ok(program)
    }

    /// The files of a program that runs: a single file, or an assembly with those that lie directly beside it.
    #[cfg(feature = "debugger")]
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
        Ok(Self {
            root: input.clone(),
            input,
            files: Vec::new(),
            unlisted: Vec::new(),
            unbuilt: Vec::new(),
            is_one_assembly: false,
        })
    }

    /// Adds the files of the input, whatever kind it is.
    fn fill(&mut self, input: &Path) -> Result<()> {
        if std::fs::metadata(input)?.is_dir() {
            return self.add_folder(input);
        }
        self.root.pop();
        let file = Source::open(input)?;
        if is_solution(input) {
            self.add_outputs(solution::projects(input)?)
        } else if is_project(input) {
            self.add_outputs(vec![input.to_owned()])
        } else {
            self.files = files_of(input, file)?;
            self.is_one_assembly = matches!(self.files[..], [Location::File(_)]);
            Ok(())
        }
    }

    /// Adds the files at any depth of a folder.
    fn add_folder(&mut self, folder: &Path) -> Result<()> {
        // The walk only notes what it cannot list, but the input itself must be readable.
        std::fs::read_dir(folder)?;
        let found = walk::walk(folder);
        let has_assembly = found.files.iter().any(|file| is_named_as_assembly(file));
        self.files = found.files.into_iter().map(Location::File).collect();
        self.unlisted = found.unlisted;
        if !has_assembly {
            self.add_outputs_elsewhere(folder)?;
        }
        Ok(())
    }

    /// Adds the outputs of the projects in a folder, which may build into another, as with `UseArtifactsOutput`.
    fn add_outputs_elsewhere(&mut self, folder: &Path) -> Result<()> {
        let is_built = |path: &PathBuf| {
            is_project(path) && project::built_assemblies(path).is_ok_and(|all| !all.is_empty())
        };
        let projects: Vec<PathBuf> = paths_in(folder)?.filter(is_built).collect();
        if projects.is_empty() {
            return Ok(());
        }
        self.add_outputs(projects)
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
        let folders: BTreeSet<_> = outputs
            .iter()
            .map(|assembly| assembly.with_file_name(""))
            .collect();
        for folder in folders {
            for file in assemblies_in(&folder)? {
                if !is_copy(file.name()) {
                    self.files.push(file);
                }
            }
        }
        Ok(())
    }
}

/// The files that lie directly in a folder and are named as assemblies.
fn assemblies_in(folder: &Path) -> Result<Vec<Location>> {
    Ok(paths_in(folder)?
        .filter(|path| is_named_as_assembly(path) && path.is_file())
        .map(Location::File)
        .collect())
}
