//! Lists the files under a folder that may be or hold assemblies.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::location::{is_candidate, is_named_as_assembly};
use crate::metadata;

#[derive(Default)]
pub struct Found {
    pub files: Vec<PathBuf>,
    pub unlisted: Vec<(PathBuf, metadata::Error)>,
}

/// Links are followed, but no folder is entered twice. They are taken last and in sorted order, so
/// the path by which a file is found does not depend on the file system.
pub fn walk(root: &Path) -> Found {
    let mut found = Found::default();
    let mut pending = BTreeSet::from([root.to_owned()]);
    let mut walked: Vec<PathBuf> = Vec::new();
    while let Some(start) = pending.pop_first() {
        let real = start.canonicalize().unwrap_or_else(|_| start.clone());
        if walked.iter().any(|earlier| real.starts_with(earlier)) {
            continue;
        }
        let inside = |earlier: &PathBuf| Some(start.join(earlier.strip_prefix(&real).ok()?));
        let seen: Vec<PathBuf> = walked.iter().filter_map(inside).collect();
        for entry in WalkDir::new(&start)
            .min_depth(1)
            .into_iter()
            .filter_entry(|entry| !seen.iter().any(|path| path == entry.path()))
        {
            match entry {
                Ok(entry) if entry.file_type().is_dir() => {}
                Ok(entry) if entry.path_is_symlink() && entry.path().is_dir() => {
                    pending.insert(entry.into_path());
                }
                Ok(entry) if is_wanted(&entry) => found.files.push(entry.into_path()),
                Ok(_) => {}
                Err(error) => {
                    let path = error.path().unwrap_or(&start).to_owned();
                    found
                        .unlisted
                        .extend(error.into_io_error().map(|cause| (path, cause.into())));
                }
            }
        }
        walked.push(real);
    }
    found
}

/// Pipes, sockets and devices are never opened. A dangling link counts if it is named as an assembly.
fn is_wanted(entry: &walkdir::DirEntry) -> bool {
    let path = entry.path();
    is_candidate(path)
        && match entry.path_is_symlink() {
            false => entry.file_type().is_file(),
            true => path
                .metadata()
                .map_or_else(|_| is_named_as_assembly(path), |target| target.is_file()),
        }
}
