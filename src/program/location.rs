//! Where one file is: on disk, or inside a bundle or package.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::container::Container;
use super::{folder, has_extension};
use crate::metadata::bundle::{self, Host};
use crate::metadata::ecma::Image;
use crate::metadata::symbols::Folder;
use crate::metadata::{Error, Result, Source};

/// A package may hold a bundle, and there it ends.
const MAX_DEPTH: usize = 2;

/// A single-file program on Unix can have any name, dots included. These endings spare opening the
/// files that fill build and source folders.
const NEVER_PROGRAMS: &[&str] = &[
    "xml",
    "json",
    "pdb",
    "globalconfig",
    "targets",
    "props",
    "config",
    "cs",
    "cache",
    "txt",
    "so",
    "dylib",
    "a",
    "o",
    "lib",
    "nupkg",
    "nuspec",
    "zip",
    "md",
    "csproj",
    "fs",
    "vb",
    "resx",
    "resources",
    "editorconfig",
    "js",
    "ts",
    "map",
    "css",
    "html",
    "png",
    "jpg",
    "svg",
    "yml",
    "yaml",
    "py",
    "h",
    "log",
    "node",
    "dbg",
];

#[derive(Clone)]
pub enum Location {
    File(PathBuf),
    Entry(Arc<Container>, usize),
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
    /// For an entry, its container's path, a slash, and its own.
    pub fn path(&self) -> PathBuf {
        match self {
            Self::File(path) => path.clone(),
            Self::Entry(container, index) => {
                let mut path = container.location.path().into_os_string();
                path.extend(["/".as_ref(), container.name(*index).as_ref()]);
                path.into()
            }
        }
    }

    pub fn open(&self) -> Result<Source> {
        match self {
            Self::File(path) => Source::open(path),
            Self::Entry(container, index) => container.open(*index),
        }
    }

    /// The files beside this one.
    pub fn folder(&self) -> Arc<dyn Folder> {
        Arc::new(folder::Beside(self.clone()))
    }

    /// Reads just enough to tell. A file that is named as an assembly and is none is an error.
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
                Content::Bundle(Container::bundle(self.clone(), file, entries)?.candidates())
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
            Self::Entry(container, index) => Path::new(container.name(*index)),
        }
    }

    fn depth(&self) -> usize {
        match self {
            Self::File(_) => 0,
            Self::Entry(container, _) => container.location.depth() + 1,
        }
    }
}

pub(super) fn is_named_as_assembly(path: &Path) -> bool {
    has_extension(path, &["dll", "exe"])
}

/// Whether a file of this name may be an assembly or a single-file program.
pub(super) fn is_candidate(path: &Path) -> bool {
    is_named_as_assembly(path) || !has_extension(path, NEVER_PROGRAMS)
}
