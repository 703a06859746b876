//! Source lines for methods and instructions. A PDB that cannot be used costs the lines and nothing else.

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
