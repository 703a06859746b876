//! The parts of a NuGet package that nuget.org and the MCP registry read.

use std::ops::Range;
use std::path::Path;
use std::rc::Rc;

use anyhow::{Result, ensure};

use crate::metadata::Source;
use crate::support::text;

/// Where nuget.org looks for a server's description in a package.
pub const SERVER_JSON: &str = ".mcp/server.json";

/// The size of the largest file that is read.
const MAX_FILE_BYTES: u64 = 4 << 20;

/// A package, or what is certain of the one that a project makes. What is not certain is `None`.
pub struct Package {
    /// Whether this is a project, whose files a release may still rewrite.
    pub is_project: bool,
    /// The id, or else the name of the package's or the project's file.
    pub name: String,
    /// A package for one platform has the id of the package that points to it.
    pub id: Option<String>,
    /// A project has a version only if it states one.
    pub version: Option<String>,
    /// The package types. Those of a package for one platform are not judged by anyone, and so are `None`.
    pub types: Option<Vec<String>>,
    /// Where the types are stated, or else the manifest or the project file.
    pub types_site: FileSite,
    /// Why the manifest cannot be read, if it cannot.
    pub damage: Option<String>,
    /// Whether the package only points to a package for each platform, and has no code.
    pub is_pointer: bool,
    pub server_json: PackedFile,
    /// The `server.json` that lies beside a project which is not seen to pack one.
    pub loose_server_json: Option<Rc<TextFile>>,
    /// Whether a target of the project mentions `server.json`, and so may write the id and the version into it.
    pub may_stamp_server_json: bool,
    /// The file that the manifest names as the README.
    pub readme: PackedFile,
}

/// One file that a package may hold.
pub enum PackedFile {
    Text(Rc<TextFile>),
    Absent,
    /// Only MSBuild can tell whether the file is packed, or what it holds.
    Uncertain,
    Unreadable {
        site: FileSite,
        reason: String,
    },
}

/// A file on disk, or an entry of a package.
pub struct TextFile {
    /// For an entry, this is the package's path, a slash and the entry's name.
    pub path: String,
    pub text: String,
    /// The size in bytes before decoding.
    pub size: usize,
    /// Whether some of its bytes were not text.
    pub is_damaged: bool,
}

/// A file, or some bytes of its text.
#[derive(Clone)]
pub struct FileSite {
    pub file: Rc<TextFile>,
    pub bytes: Option<Range<usize>>,
}

impl Package {
    /// Whether the package is known to have this type. NuGet ignores a type's letter case.
    pub fn has_type(&self, name: &str) -> bool {
        let mut types = self.types.iter().flatten();
        types.any(|own| own.eq_ignore_ascii_case(name))
    }

    pub fn packs_server_json(&self) -> bool {
        matches!(
            self.server_json,
            PackedFile::Text(_) | PackedFile::Unreadable { .. }
        )
    }
}

impl PackedFile {
    /// The outcome of reading the file at `path`.
    pub(super) fn of(path: &str, read: Result<Rc<TextFile>>) -> Self {
        match read {
            Ok(file) => Self::Text(file),
            Err(error) => Self::Unreadable {
                site: FileSite::of_path(path),
                reason: format!("{error:#}"),
            },
        }
    }
}

impl TextFile {
    pub(super) fn open(path: &Path) -> Result<Rc<Self>> {
        let source = Source::open(path)?;
        expect_small(source.len())?;
        Ok(Self::decode(&path.to_string_lossy(), &source.read()?))
    }

    pub(super) fn decode(path: &str, bytes: &[u8]) -> Rc<Self> {
        let (text, is_damaged) = text::decode_checked(bytes);
        Rc::new(Self {
            path: path.to_owned(),
            text,
            size: bytes.len(),
            is_damaged,
        })
    }
}

impl FileSite {
    pub fn whole(file: &Rc<TextFile>) -> Self {
        Self {
            file: file.clone(),
            bytes: None,
        }
    }

    pub fn part(file: &Rc<TextFile>, bytes: Range<usize>) -> Self {
        Self {
            file: file.clone(),
            bytes: Some(bytes),
        }
    }

    /// A file whose text is not at hand.
    pub(super) fn of_path(path: &str) -> Self {
        Self::whole(&TextFile::decode(path, &[]))
    }
}

/// Refuses a file of this size if it is too large to be read.
pub(super) fn expect_small(size: u64) -> Result<()> {
    ensure!(size <= MAX_FILE_BYTES, "it is larger than 4 MiB");
    Ok(())
}
