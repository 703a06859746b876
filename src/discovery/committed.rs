//! Finds the contracts that git holds for the servers of an input.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::contract::file;
use super::input::{self, Input};
use super::model::Server;
use crate::program;
use crate::support::git;

/// The old side of each server of `new`, and the servers that have been deleted since `revision`.
///
/// `new` was read from `path`. `named` is the contract's file, if the user has named that.
pub fn servers(
    revision: &str,
    named: Option<&Path>,
    path: &Path,
    new: &Input,
) -> Result<Vec<Server>> {
    if named.is_some() || file::is_contract(path) {
        let file = named.unwrap_or(path);
        let old_side = |server| load_old_side(server, revision, file);
        return new.servers.iter().map(old_side).collect();
    }
    let input = path
        .canonicalize()
        .with_context(|| format!("cannot read {}", path.display()))?;
    let tree = CommittedTree {
        revision,
        files: git::files(revision, &input)?,
        input,
    };
    let mut contract_files = Vec::new();
    for server in &new.servers {
        contract_files.push(tree.contract_file(server)?);
    }
    let mut servers = Vec::new();
    for (server, file) in new.servers.iter().zip(&contract_files) {
        servers.push(load_old_side(server, revision, file)?);
    }
    servers.extend(tree.deleted_servers(new, &contract_files)?);
    Ok(servers)
}

/// Reads a contract file at a revision, and names it after `server` so that the two are paired.
fn load_old_side(server: &Server, revision: &str, path: &Path) -> Result<Server> {
    Ok(Server {
        name: server.name.clone(),
        ..load(revision, path)?
    })
}

/// Reads a contract file at a revision.
fn load(revision: &str, path: &Path) -> Result<Server> {
    let document = git::document(revision, path)
        .with_context(|| format!("cannot read {} at {revision}", path.display()))?;
    Ok(input::saved(path, file::parse(&document)?))
}

fn lowercase_name(file: &Path) -> String {
    let name = file.file_name().unwrap_or_default();
    name.to_string_lossy().to_lowercase()
}

/// Keeps only the preferred files, unless none is preferred.
fn prefer(files: &mut Vec<&PathBuf>, is_preferred: impl Fn(&Path) -> bool) {
    if files.iter().any(|file| is_preferred(file)) {
        files.retain(|file| is_preferred(file));
    }
}

/// Whether the folder of a file is named like one of the folders in `other_path`.
fn shares_folder_name(file: &Path, other_path: &Path) -> bool {
    let folder_name = file.parent().and_then(Path::file_name);
    folder_name.is_some_and(|name| other_path.iter().any(|part| part == name))
}

/// The contract file that a project names in `McpDiscoverContract`, unless MSBuild has to expand the name.
fn file_named_by(project: &Path) -> Option<PathBuf> {
    let path = program::project_property(project, "McpDiscoverContract")?;
    if path.contains('$') {
        return None;
    }
    Some(project.with_file_name("").join(path.replace('\\', "/")))
}

/// The files that git holds at one revision.
struct CommittedTree<'a> {
    revision: &'a str,
    files: Vec<PathBuf>,
    /// The canonical path of the diff's new side.
    input: PathBuf,
}

impl CommittedTree<'_> {
    /// The input if it is a folder, and else the folder that it lies in.
    fn input_folder(&self) -> &Path {
        if self.input.is_dir() {
            &self.input
        } else {
            self.input.parent().unwrap_or(&self.input)
        }
    }

    /// A server's contract file: the one that is named as the scan names it, or else the one that the project names.
    fn contract_file(&self, server: &Server) -> Result<PathBuf> {
        let name = file::name(&server.name, server.contract.scenario.as_deref());
        let project = self.project_of(server);
        let wanted = name.to_lowercase();
        let mut candidates: Vec<&PathBuf> = self
            .files
            .iter()
            .filter(|file| lowercase_name(file) == wanted)
            .collect();
        if let Some(project) = project {
            let project_folder = project.with_file_name("");
            prefer(&mut candidates, |file| file.starts_with(&project_folder));
        }
        prefer(&mut candidates, |file| {
            file.starts_with(self.input_folder())
        });
        // A project with several frameworks has a folder for each.
        prefer(&mut candidates, |file| {
            shares_folder_name(file, Path::new(&server.path))
        });

        if let [only] = candidates[..] {
            return Ok(only.clone());
        }
        if let Some(file) = project.and_then(file_named_by) {
            return Ok(file);
        }
        let revision = self.revision;
        if candidates.is_empty() {
            bail!(
                "{revision} has no {name}. Commit the contract that the scan writes, or name the file with --contract"
            );
        }
        let paths: Vec<_> = candidates
            .iter()
            .map(|file| file.to_string_lossy())
            .collect();
        bail!(
            "{revision} has several files named {name}. Name one with --contract: {}",
            paths.join(", ")
        )
    }

    /// A server's project file: the input if that is a project, or else the first project with the server's name.
    fn project_of(&self, server: &Server) -> Option<&Path> {
        let projects = || self.files.iter().filter(|file| program::is_project(file));
        let has_name = |file: &&PathBuf| file.file_stem().is_some_and(|own| *own == *server.name);
        let project = projects()
            .find(|file| **file == self.input)
            .or_else(|| projects().find(has_name))?;
        Some(project)
    }

    /// The servers whose contracts belong to the input, and that the input no longer builds.
    /// Only a folder or a solution can have such servers.
    ///
    /// A contract belongs to the input if it lies under it, or if it lies beside one of the `paired` contract files
    /// while no project has its name.
    fn deleted_servers(&self, new: &Input, paired: &[PathBuf]) -> Result<Vec<Server>> {
        if !self.input.is_dir() && !program::is_solution(&self.input) {
            return Ok(Vec::new());
        }
        let scenario = new.servers[0].contract.scenario.as_deref();
        let ending = file::name("", scenario).to_lowercase();
        let server_names = new.servers.iter().map(|server| &server.name);
        let mut seen_names: BTreeSet<String> = server_names
            .chain(&new.libraries)
            .map(|name| file::name(name, scenario).to_lowercase())
            .collect();
        let names_of_projects: BTreeSet<String> = git::present_files(&self.input)?
            .into_iter()
            .filter(|file| program::is_project(file))
            .map(|file| lowercase_name(&file.with_extension("")) + &ending)
            .collect();

        let mut deleted = Vec::new();
        for file in &self.files {
            let name = lowercase_name(file);
            if !name.ends_with(&ending) || paired.contains(file) || seen_names.contains(&name) {
                continue;
            }
            let is_beside_paired = paired.iter().any(|other| other.parent() == file.parent());
            let belongs_to_input = file.starts_with(self.input_folder())
                || (is_beside_paired && !names_of_projects.contains(&name));
            if !belongs_to_input {
                continue;
            }
            seen_names.insert(name);
            let server = load(self.revision, file)?;
            if server.contract.scenario.as_deref() == scenario {
                deleted.push(server);
            }
        }
        Ok(deleted)
    }
}
