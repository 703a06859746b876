//! Keeps two projects of one build from writing the same metadata.

use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::program;
use crate::support::text;

/// The file that names the project which owns an output folder. `dotnet clean` removes it by this name.
const MARKER: &str = ".mcp-discover-owner";

/// Gives an output folder to the first project that asks for it. A folder under a project that is
/// alone in its own folder needs no marker.
pub fn claim(folder: &Path, project: &Path) -> Result<()> {
    let project = program::absolute(project)?;
    let home = project.with_file_name("");
    if folder.starts_with(&home) && count_projects(&home)? == 1 {
        return Ok(());
    }
    let ours = program::relative(&project, folder)
        .to_string_lossy()
        .replace('\\', "/");
    let marker = folder.join(MARKER);
    let owner = create_or_read(&marker, &ours)
        .with_context(|| format!("cannot write {}", marker.display()))?;
    ensure!(
        owner.trim() == ours,
        "{} holds the metadata of {}. Put $(MSBuildProjectName) in the path, or delete its {MARKER} if that project is gone",
        folder.display(),
        owner.trim()
    );
    Ok(())
}

fn count_projects(folder: &Path) -> std::io::Result<usize> {
    let entries = folder.read_dir()?.flatten();
    Ok(entries
        .filter(|entry| program::is_project(&entry.path()))
        .count())
}

/// Creates a file with this content unless it exists, and returns what the file then holds.
///
/// The file appears whole or not at all, so of two projects that race, one reads the other's name.
pub fn create_or_read(marker: &Path, content: &str) -> std::io::Result<String> {
    let create = |path: &Path| std::fs::File::create_new(path);
    let mut staged = tempfile::Builder::new().make_in(marker.with_file_name(""), create)?;
    writeln!(staged, "{content}")?;
    match staged.persist_noclobber(marker) {
        Err(failure) if failure.error.kind() != ErrorKind::AlreadyExists => Err(failure.error),
        _ => text::read(marker),
    }
}
