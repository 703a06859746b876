//! Lists the files under a folder that may be or hold assemblies.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::file_names::{is_candidate, is_named_as_assembly};
use crate::metadata;

/// What a walk found.
#[derive(Default)]
pub struct Found {
    pub files: Vec<PathBuf>,
    /// The folders that could not be listed.
    pub unlisted: Vec<(PathBuf, metadata::Error)>,
}

/// Lists the files at any depth of a folder.
///
/// Links are followed, but no folder is entered twice. They are taken last and in sorted order, so
/// the path by which a file is found does not depend on the file system.
pub fn walk(root: &Path) -> Found {
    let mut walk = Walk::default();
    walk.pending.insert(root.to_owned());
    while let Some(start) = walk.pending.pop_first() {
        walk.enter(&start);
    }
    walk.found
}

#[derive(Default)]
struct Walk {
    found: Found,
    /// The links to folders that have yet to be followed.
    pending: BTreeSet<PathBuf>,
    /// The real paths of the trees that have been walked.
    walked: Vec<PathBuf>,
}

impl Walk {
    /// Walks the tree at `start`, except for the parts that have been walked by another path.
    fn enter(&mut self, start: &Path) {
        let real = start.canonicalize().unwrap_or_else(|_| start.to_owned());
        if self.walked.iter().any(|earlier| real.starts_with(earlier)) {
            return;
        }
        let walked_inside: Vec<PathBuf> = self
            .walked
            .iter()
            .filter_map(|earlier| earlier.strip_prefix(&real).ok())
            .map(|below| start.join(below))
            .collect();
        let entries = WalkDir::new(start)
            .min_depth(1)
            .into_iter()
            .filter_entry(|entry| !walked_inside.iter().any(|path| path == entry.path()));
        for entry in entries {
            match entry {
                Ok(entry) => self.visit(entry),
                Err(error) => {
                    let path = error.path().unwrap_or(start).to_owned();
                    if let Some(cause) = error.into_io_error() {
                        self.found.unlisted.push((path, cause.into()));
                    }
                }
            }
        }
        self.walked.push(real);
    }

    /// Keeps a file that may be wanted, or puts a link to a folder aside for later.
    fn visit(&mut self, entry: walkdir::DirEntry) {
        if entry.file_type().is_dir() {
            return;
        }
        if entry.path_is_symlink() && entry.path().is_dir() {
            self.pending.insert(entry.into_path());
        } else if is_wanted(&entry) {
            self.found.files.push(entry.into_path());
        }
    }
}

/// Whether an entry is a regular file that may be or hold an assembly. Pipes, sockets and devices are never opened.
fn is_wanted(entry: &walkdir::DirEntry) -> bool {
    let path = entry.path();
    if !is_candidate(path) {
        return false;
    }
    if !entry.path_is_symlink() {
        return entry.file_type().is_file();
    }
    match path.metadata() {
        Ok(target) => target.is_file(),
        // A dangling link counts if it is named as an assembly.
        Err(_) => is_named_as_assembly(path),
    }
}
