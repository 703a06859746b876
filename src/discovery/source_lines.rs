//! Source lines for methods and instructions. A PDB that cannot be used costs the lines and nothing else.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::model::SourceLine;
use crate::metadata::ecma::Id;
use crate::metadata::ecma::rows::MethodDef;
use crate::metadata::pdb::Pdb;
use crate::metadata::symbols::Assembly;
use crate::metadata::{Error, Result};
use crate::support::text;

/// The extensions of the files that are quoted. A PDB may name any path, so only source files are shown.
const SOURCE_EXTENSIONS: [&str; 3] = ["cs", "fs", "vb"];
const MAX_QUOTED_FILE_BYTES: u64 = 4 << 20;

/// Looks up the source lines of one assembly.
/// The PDB is opened for the first look-up, so assemblies without members never pay for it.
pub enum SourceLines {
    Unopened(Arc<Assembly>),
    Open {
        pdb: Box<Pdb>,
        /// The path of some file in the project's folder or under it.
        file_under_project: String,
    },
    /// The assembly has no PDB, or no lines are wanted.
    Absent,
    Failed(Error),
}

impl SourceLines {
    /// Unless lines are `wanted`, every look-up gives `None` and the PDB is never opened.
    pub fn new(assembly: &Arc<Assembly>, wanted: bool) -> Self {
        if wanted {
            Self::Unopened(assembly.clone())
        } else {
            Self::Absent
        }
    }

    /// The first line of a method's body.
    pub fn start_of(&mut self, body: Id<MethodDef>) -> Option<SourceLine> {
        self.find(|pdb| pdb.start_of(body))
    }

    /// The line of the instruction at an IL offset in a method's body.
    pub fn at(&mut self, body: Id<MethodDef>, offset: u32) -> Option<SourceLine> {
        self.find(|pdb| match pdb.line_at(body, offset) {
            Some((document, line)) => Ok(Some((pdb.path(document)?, line))),
            None => Ok(None),
        })
    }

    /// Why the PDB could not be used, if a look-up failed.
    pub fn into_failure(self) -> Option<Error> {
        match self {
            Self::Failed(cause) => Some(cause),
            _ => None,
        }
    }

    /// Asks the PDB for a file and a line. After the first failure, the PDB is not asked again.
    fn find(
        &mut self,
        look_up: impl FnOnce(&Pdb) -> Result<Option<(String, u32)>>,
    ) -> Option<SourceLine> {
        match self.try_find(look_up) {
            Ok(line) => line,
            Err(cause) => {
                *self = Self::Failed(cause);
                None
            }
        }
    }

    fn try_find(
        &mut self,
        look_up: impl FnOnce(&Pdb) -> Result<Option<(String, u32)>>,
    ) -> Result<Option<SourceLine>> {
        if let Self::Unopened(assembly) = self {
            *self = Self::open(assembly)?;
        }
        let Self::Open {
            pdb,
            file_under_project,
        } = self
        else {
            return Ok(None);
        };
        let Some((file, line)) = look_up(pdb)? else {
            return Ok(None);
        };
        Ok(Some(SourceLine {
            relative_file: without_shared_folders(&file, file_under_project),
            file,
            line,
        }))
    }

    fn open(assembly: &Assembly) -> Result<Self> {
        let Some(pdb) = assembly.pdb()? else {
            return Ok(Self::Absent);
        };
        Ok(Self::Open {
            file_under_project: file_under_project(&pdb)?,
            pdb: Box::new(pdb),
        })
    }
}

/// The path of a file under the project's folder, or else of the PDB's last document.
/// A PDB does not name that folder, but the .NET SDK always compiles a file from the project's `obj`.
pub fn file_under_project(pdb: &Pdb) -> Result<String> {
    let mut path = String::new();
    for document in pdb.documents() {
        path = pdb.path(document)?;
        if path.contains(".AssemblyAttributes.") {
            break;
        }
    }
    Ok(path)
}

/// The path of `file` without the leading folders that it shares with `other`.
fn without_shared_folders(file: &str, other: &str) -> String {
    let parts: Vec<_> = file.split(['/', '\\']).collect();
    let folders = &parts[..parts.len() - 1];
    let shared = folders
        .iter()
        .zip(other.split(['/', '\\']))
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

/// As [`locate`], for the path of a PDB's document.
pub fn locate_path(file: &str, file_under_project: &str, assembly: &str) -> String {
    let start = SourceLine {
        file: file.to_owned(),
        relative_file: without_shared_folders(file, file_under_project),
        line: 1,
    };
    locate(&start, assembly)
}

/// Reads a file to quote from it, if it is a source file of a reasonable size.
pub fn read_quotable(file: &str) -> Option<String> {
    let path = Path::new(file);
    let extension = path.extension()?.to_str()?;
    let metadata = path.metadata().ok()?;
    if !SOURCE_EXTENSIONS.contains(&extension)
        || !metadata.is_file()
        || metadata.len() > MAX_QUOTED_FILE_BYTES
    {
        return None;
    }
    text::read(path).ok()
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
