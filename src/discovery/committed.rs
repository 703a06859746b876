//! The contracts that git holds for the servers of an input.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::contract::file;
use super::input::{self, Input};
use super::model::Server;
use crate::program;
use crate::support::git;

/// The old side of each server of `new`, and the servers that were deleted from it.
pub fn servers(
    revision: &str,
    named: Option<&Path>,
    path: &Path,
    new: &Input,
) -> Result<Vec<Server>> {
    if let Some(named) = named.or(file::is_contract(path).then_some(path)) {
        let old = |server: &Server| {
            Ok(Server {
                name: server.name.clone(),
                ..load(revision, named)?
            })
        };
        return new.servers.iter().map(old).collect();
    }
    let input = path
        .canonicalize()
        .with_context(|| format!("cannot read {}", path.display()))?;
    let committed = Committed {
        revision,
        files: git::files(revision, &input)?,
        input,
    };
    let found: Vec<PathBuf> = new
        .servers
        .iter()
        .map(|server| committed.file_of(server))
        .collect::<Result<_>>()?;
    let mut servers = Vec::new();
    for (server, file) in new.servers.iter().zip(&found) {
        servers.push(Server {
            name: server.name.clone(),
            ..load(revision, file)?
        });
    }
    servers.extend(committed.deleted(new, &found)?);
    Ok(servers)
}

fn load(revision: &str, path: &Path) -> Result<Server> {
    let document = git::document(revision, path)
        .with_context(|| format!("cannot read {} at {revision}", path.display()))?;
    Ok(input::saved(path, file::parse(&document)?))
}

fn name_of(file: &Path) -> String {
    file.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase()
}

struct Committed<'a> {
    revision: &'a str,
    files: Vec<PathBuf>,
    input: PathBuf,
}

impl Committed<'_> {
    /// The input if it is a folder, and else the folder that it lies in.
    fn folder(&self) -> &Path {
        if self.input.is_dir() {
            &self.input
        } else {
            self.input.parent().unwrap_or(&self.input)
        }
    }

    /// The file that is named as the scan names it, or else the one that the server's project names.
    fn file_of(&self, server: &Server) -> Result<PathBuf> {
        let (revision, name) = (
            self.revision,
            file::name(&server.name, server.contract.scenario.as_deref()),
        );
        let is_project = |file: &&PathBuf| {
            program::is_project(file)
                && (**file == self.input
                    || file.file_stem().is_some_and(|own| *own == *server.name))
        };
        let project = self
            .files
            .iter()
            .filter(is_project)
            .min_by_key(|file| **file != self.input);
        let mut found: Vec<&PathBuf> = self
            .files
            .iter()
            .filter(|file| name_of(file) == name.to_lowercase())
            .collect();
        let is_in_project = |file: &Path| {
            project.is_some_and(|project| file.starts_with(project.with_file_name("")))
        };
        // A project with several frameworks has a folder for each.
        let is_of_framework = |file: &Path| {
            file.parent()
                .and_then(Path::file_name)
                .is_some_and(|own| Path::new(&server.path).iter().any(|part| part == own))
        };
        let preferences: [&dyn Fn(&Path) -> bool; 3] = [
            &is_in_project,
            &|file| file.starts_with(self.folder()),
            &is_of_framework,
        ];
        for is_preferred in preferences {
            if found.iter().any(|file| is_preferred(file)) {
                found.retain(|file| is_preferred(file));
            }
        }
        let of_project = || {
            program::project_property(project?, "McpDiscoverContract")
                .filter(|path| !path.contains('$'))
        };
        match (&found[..], of_project().zip(project)) {
            ([only], _) => Ok(PathBuf::clone(only)),
            (_, Some((path, project))) => {
                Ok(project.with_file_name("").join(path.replace('\\', "/")))
            }
            ([], None) => {
                bail!(
                    "{revision} has no {name}. Commit the contract that the scan writes, or name the file with --contract"
                )
            }
            (several, None) => {
                let paths: Vec<_> = several.iter().map(|file| file.to_string_lossy()).collect();
                bail!(
                    "{revision} has several files named {name}. Name one with --contract: {}",
                    paths.join(", ")
                )
            }
        }
    }

    /// The servers whose contracts belong to a folder or a solution, and that it no longer builds.
    ///
    /// A contract belongs to it if it lies under it, or beside one of `found` while no project has its name.
    fn deleted(&self, new: &Input, found: &[PathBuf]) -> Result<Vec<Server>> {
        if !self.input.is_dir() && !program::is_solution(&self.input) {
            return Ok(Vec::new());
        }
        let scenario = new.servers[0].contract.scenario.as_deref();
        let ending = file::name("", scenario).to_lowercase();
        let built = new
            .servers
            .iter()
            .map(|server| &server.name)
            .chain(&new.libraries);
        let mut known: BTreeSet<String> = built
            .map(|name| file::name(name, scenario).to_lowercase())
            .collect();
        let projects = git::present_files(&self.input)?
            .into_iter()
            .filter(|file| program::is_project(file));
        let of_projects: BTreeSet<String> = projects
            .map(|file| name_of(&file.with_extension("")) + &ending)
            .collect();
        let belongs = |file: &Path| {
            let is_beside = found.iter().any(|other| other.parent() == file.parent());
            file.starts_with(self.folder()) || (is_beside && !of_projects.contains(&name_of(file)))
        };
        let mut deleted = Vec::new();
        for file in self
            .files
            .iter()
            .filter(|file| name_of(file).ends_with(&ending) && !found.contains(file))
        {
            if belongs(file) && known.insert(name_of(file)) {
                let server = load(self.revision, file)?;
                deleted.extend((server.contract.scenario.as_deref() == scenario).then_some(server));
            }
        }
        Ok(deleted)
    }
}
