//! Source lines for methods and instructions. A PDB that cannot be used costs the lines and nothing else.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::model::SourceLine;
use crate::metadata::ecma::Id;
use crate::metadata::ecma::rows::MethodDef;
use crate::metadata::pdb::Pdb;
use crate::metadata::symbols::Assembly;
use crate::metadata::{Error, Result};

/// The PDB is opened for the first line, so assemblies without members never pay for it.
pub enum SourceLines {
    Unopened(Arc<Assembly>),
    /// With the path of a file in the project's folder or under it.
    Open(Box<Pdb>, String),
    Absent,
    Failed(Error),
}

impl SourceLines {
    pub fn new(assembly: &Arc<Assembly>, wanted: bool) -> Self {
        if wanted {
            Self::Unopened(assembly.clone())
        } else {
            Self::Absent
        }
    }

    pub fn start_of(&mut self, body: Id<MethodDef>) -> Option<SourceLine> {
        self.find(|pdb| pdb.start_of(body))
    }

    pub fn at(&mut self, body: Id<MethodDef>, offset: u32) -> Option<SourceLine> {
        self.find(|pdb| {
            pdb.line_at(body, offset)
                .map(|(document, line)| Ok((pdb.path(document)?, line)))
                .transpose()
        })
    }

    pub fn into_failure(self) -> Option<Error> {
        if let Self::Failed(cause) = self {
            Some(cause)
        } else {
            None
        }
    }

    fn find(
        &mut self,
        look: impl FnOnce(&Pdb) -> Result<Option<(String, u32)>>,
    ) -> Option<SourceLine> {
        self.try_find(look).unwrap_or_else(|cause| {
            *self = Self::Failed(cause);
            None
        })
    }

    fn try_find(
        &mut self,
        look: impl FnOnce(&Pdb) -> Result<Option<(String, u32)>>,
    ) -> Result<Option<SourceLine>> {
        if let Self::Unopened(assembly) = self {
            *self = match assembly.pdb()? {
                Some(pdb) => {
                    let anchor = anchor(&pdb)?;
                    Self::Open(Box::new(pdb), anchor)
                }
                None => Self::Absent,
            };
        }
        let Self::Open(pdb, anchor) = self else {
            return Ok(None);
        };
        Ok(look(pdb)?.map(|(file, line)| SourceLine {
            relative_file: relative(&file, anchor),
            file,
            line,
        }))
    }
}

/// A PDB does not name the project's folder, but the SDK always compiles a file from its `obj`.
fn anchor(pdb: &Pdb) -> Result<String> {
    let mut anchor = String::new();
    for document in pdb.documents() {
        anchor = pdb.path(document)?;
        if anchor.contains(".AssemblyAttributes.") {
            break;
        }
    }
    Ok(anchor)
}

/// The path without the folders that it shares with the anchor.
fn relative(file: &str, anchor: &str) -> String {
    let parts: Vec<_> = file.split(['/', '\\']).collect();
    let folders = &parts[..parts.len() - 1];
    let shared = folders
        .iter()
        .zip(anchor.split(['/', '\\']))
        .take_while(|(ours, theirs)| *ours == theirs)
        .count();
    parts[shared..].join("/")
}

/// The path of a line's source file on this machine, or else the path that the PDB has.
///
/// A build may map its paths, so the file is also looked for above its assembly and above the working folder.
pub fn locate(source: &SourceLine, assembly: &str) -> String {
    let recorded = Path::new(&source.file);
    if recorded.is_absolute() && recorded.is_file() {
        return source.file.clone();
    }
    let assembly = Path::new(assembly);
    let working_folder = std::env::current_dir().unwrap_or_default();
    let in_checkout = path_in_checkout(&source.file)
        .and_then(|path| find_above(assembly, path).or_else(|| find_above(&working_folder, path)));
    match in_checkout.or_else(|| find_above(assembly, &source.relative_file)) {
        Some(file) => file.to_string_lossy().into_owned(),
        None => source.file.clone(),
    }
}

/// The nearest file that has this relative path from `start` or from a folder above it.
fn find_above(start: &Path, relative_path: &str) -> Option<PathBuf> {
    start
        .ancestors()
        .map(|folder| folder.join(relative_path))
        .find(|file| file.is_file())
}

/// A mapped path without its root.
/// `ContinuousIntegrationBuild` writes the repository's root as `/_/`, and further roots as `/_1/` and so on.
fn path_in_checkout(file: &str) -> Option<&str> {
    file.strip_prefix("/_")?
        .trim_start_matches(|digit: char| digit.is_ascii_digit())
        .strip_prefix('/')
}
