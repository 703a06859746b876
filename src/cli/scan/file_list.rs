//! The file in which the MSBuild targets list what to scan, and the files that the scan keeps beside it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::discovery::model::{Catalog, Server};
use crate::support::text;

/// A list with one file on each line, the project's own assembly first. The lines that start with `# ` are notes.
pub struct FileList {
    path: PathBuf,
    text: String,
}

impl FileList {
    pub fn read(path: &Path) -> Result<Self> {
        let text = text::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Self {
            path: path.to_owned(),
            text,
        })
    }

    /// The files to scan, relative to the input folder.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.text.lines().filter(|line| !line.starts_with("# "))
    }

    /// The server of the project's own assembly, if that assembly is one.
    pub fn own_server<'c>(&self, catalog: &'c Catalog) -> Option<&'c Server> {
        let own_file = self.files().next()?;
        catalog
            .servers
            .iter()
            .find(|server| Path::new(&server.path).ends_with(own_file))
    }

    /// The file in which this project records all its findings.
    pub fn own_record(&self) -> PathBuf {
        self.path.with_extension("found")
    }

    /// The files in which the referenced projects have recorded their findings.
    pub fn referenced_records(&self) -> impl Iterator<Item = &Path> {
        self.notes("# found ").map(Path::new)
    }

    /// The files that `McpDiscoverSyncFiles` names.
    pub fn files_to_sync(&self) -> impl Iterator<Item = PathBuf> {
        self.notes("# sync ").map(PathBuf::from)
    }

    /// The project's `PackageVersion`.
    pub fn package_version(&self) -> Option<&str> {
        self.notes("# version ").next()
    }

    /// What follows this label in each note that has it.
    fn notes(&self, label: &'static str) -> impl Iterator<Item = &str> {
        let lines = self.text.lines();
        lines.filter_map(move |line| line.strip_prefix(label))
    }

    /// The file that gets a copy of an accepted contract.
    pub fn accepted_copy(&self) -> PathBuf {
        self.path.with_extension("accepted")
    }
}
