//! Finds the files beside an assembly: its PDB and the assemblies that it references.

use std::path::{Path, PathBuf};

use super::Location;
use crate::metadata::symbols::Folder;
use crate::metadata::{Result, Source};

pub struct Beside(pub Location);

impl Folder for Beside {
    fn open(&self, name: &str) -> Option<Result<Source>> {
        match &self.0 {
            Location::File(path) => {
                find(&path.with_file_name(name)).map(|path| Source::open(&path))
            }
            // Publishing leaves a single file's PDBs outside it.
            Location::Entry(container, index) => match container.beside(*index, name) {
                Some(sibling) => Some(container.open(sibling)),
                None => Self(container.location.clone()).open(name),
            },
        }
    }
}

/// The path, or one whose file name differs only in letter case.
pub fn find(path: &Path) -> Option<PathBuf> {
    if path.exists() {
        return Some(path.to_owned());
    }
    let name = path.file_name()?;
    let entries = path.parent()?.read_dir().ok()?.flatten();
    entries
        .filter(|entry| entry.file_name().eq_ignore_ascii_case(name))
        .map(|entry| entry.path())
        .min()
}
