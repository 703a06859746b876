//! Where one file is: on disk, or inside a bundle or package.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::container::Container;
use super::file_names::{has_extension, is_named_as_assembly};
use super::path::find_ignoring_case;
use crate::metadata::bundle::{self, Host};
use crate::metadata::ecma::Image;
use crate::metadata::symbols::Folder;
use crate::metadata::{Error, Result, Source};

/// How deep containers may nest. A package may hold a bundle, but that bundle may not hold another.
const MAX_DEPTH: usize = 2;

/// Where a file is.
#[derive(Clone)]
pub enum Location {
    File(PathBuf),
    /// The entry at this index of a bundle or package.
    Entry(Arc<Parent>, usize),
}

/// The bundle or package that holds an entry, and where that is itself.
pub struct Parent {
    location: Location,
    container: Container,
}

/// What a file turned out to be.
#[expect(
    clippy::large_enum_variant,
    reason = "it is matched at once, and most files are managed"
)]
pub enum Content {
    Managed(Image),
    /// A single-file program, with the entries that may be assemblies.
    Bundle(Vec<Location>),
    NativeAot,
    /// A native library or program, a launcher included.
    Native,
    /// Not a binary, and not named as one.
    Other,
}

impl Location {
    /// The file's path. For an entry that is its container's path, a slash, and the entry's name.
    pub fn path(&self) -> PathBuf {
        match self {
            Self::File(path) => path.clone(),
            Self::Entry(parent, index) => {
                let mut path = parent.location.path().into_os_string();
                path.push("/");
                path.push(parent.container.name(*index));
                path.into()
            }
        }
    }

    pub fn open(&self) -> Result<Source> {
        match self {
            Self::File(path) => Source::open(path),
            Self::Entry(parent, index) => parent.container.open(*index),
        }
    }

    /// The files beside this one.
    pub fn folder(&self) -> Arc<dyn Folder> {
        Arc::new(FolderOf(self.clone()))
    }

    /// The entries that may be or hold assemblies, of the container that is at this location.
    pub(super) fn entries(self, container: Container) -> Vec<Self> {
        let parent = Arc::new(Parent {
            location: self,
            container,
        });
        let indexes = parent.container.candidates();
        indexes
            .map(|index| Self::Entry(parent.clone(), index))
            .collect()
    }

    /// Reads just enough of the file to tell what it is. A file that is named as an assembly and is none is an error.
    pub fn content(&self) -> Result<Content> {
        let name = self.name();
        let is_assembly = is_named_as_assembly(name);
        let file = match self.open() {
            Ok(file) => file,
            Err(_) if !is_assembly && matches!(self, Self::File(_)) => return Ok(Content::Other),
            Err(error) => return Err(error),
        };
        if is_assembly && let Some(image) = Image::open(file.clone())? {
            return Ok(Content::Managed(image));
        }
        if has_extension(name, &["dll"]) {
            return Ok(Content::Native);
        }
        Ok(match bundle::identify(&file)? {
            Host::Bundle(_) if self.depth() >= MAX_DEPTH => {
                return Err(Error::Limit(
                    "bundles and packages nest deeper than 2 levels",
                ));
            }
            Host::Bundle(entries) => {
                Content::Bundle(self.clone().entries(Container::bundle(file, entries)?))
            }
            Host::NativeAot => Content::NativeAot,
            Host::Other if !is_assembly => Content::Other,
            Host::Launcher | Host::Other => Content::Native,
        })
    }

    /// A file's path, or an entry's within its container.
    pub fn name(&self) -> &Path {
        match self {
            Self::File(path) => path,
            Self::Entry(parent, index) => Path::new(parent.container.name(*index)),
        }
    }

    /// How many containers the file is inside.
    fn depth(&self) -> usize {
        match self {
            Self::File(_) => 0,
            Self::Entry(parent, _) => parent.location.depth() + 1,
        }
    }
}

/// The folder in which a file lies, which has its PDB and the assemblies that it references.
struct FolderOf(Location);

impl Folder for FolderOf {
    fn open(&self, name: &str) -> Option<Result<Source>> {
        match &self.0 {
            Location::File(path) => {
                let sibling = find_ignoring_case(&path.with_file_name(name))?;
                Some(Source::open(&sibling))
            }
            Location::Entry(parent, index) => match parent.container.sibling(*index, name) {
                Some(sibling) => Some(parent.container.open(sibling)),
                // Publishing leaves a single file's PDBs outside it.
                None => Self(parent.location.clone()).open(name),
            },
        }
    }
}
