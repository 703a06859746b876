//! Writes files so that a reader, or a failure, never sees half of one.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

/// Writes several files, and replaces none of them until all have been written out. A file that would not
/// change is left alone, so that builds which depend on it stay incremental.
pub fn write_all(files: &[(PathBuf, Vec<u8>)]) -> Result<()> {
    let failed = |path: &Path| format!("cannot write {}", path.display());
    let mut staged = Vec::new();
    for (path, content) in files {
        if let Some(file) = stage(path, content).with_context(|| failed(path))? {
            staged.push((path, file));
        }
    }
    for (path, file) in staged {
        file.finish().with_context(|| failed(path))?;
    }
    Ok(())
}

/// The same as [`write_all`] for contents that are too large to hold. Each file is replaced by a new one.
#[cfg(feature = "debugger")]
pub fn copy_all<const N: usize>(files: [(&Path, &mut dyn io::Read); N]) -> Result<()> {
    let failed = |path: &Path| format!("cannot write {}", path.display());
    let mut staged = Vec::new();
    for (path, content) in files {
        let mut stage = || {
            let (mut file, target) = file_beside(path)?;
            io::copy(content, file.as_file_mut())?;
            io::Result::Ok(Staged::Replacement { file, target })
        };
        staged.push((path, stage().with_context(|| failed(path))?));
    }
    for (path, file) in staged {
        file.finish().with_context(|| failed(path))?;
    }
    Ok(())
}

/// Fails if a file could not be written, so that this is known before long work.
#[cfg(feature = "debugger")]
pub fn check_writable(path: &Path) -> Result<()> {
    let made = file_beside(path).map(drop);
    made.with_context(|| format!("cannot write {}", path.display()))
}

/// A new temporary file beside the file that a path means, and that file's path. A link is written through.
fn file_beside(path: &Path) -> io::Result<(NamedTempFile, PathBuf)> {
    let target = match fs::metadata(path) {
        Err(_) => path.to_owned(),
        Ok(metadata) if metadata.is_file() => fs::canonicalize(path)?,
        Ok(_) => return Err(io::Error::other("it exists and is not a regular file")),
    };
    let create = |path: &Path| fs::File::create_new(path);
    let folder = target.parent().unwrap_or(Path::new("."));
    Ok((tempfile::Builder::new().make_in(folder, create)?, target))
}

/// A file that is ready to get its new content.
enum Staged<'a> {
    /// A temporary file with the content lies beside the file that it is to replace.
    Replacement {
        file: NamedTempFile,
        target: PathBuf,
    },
    /// A replacement would lose the file's owner or its hard links, so the file itself is open to be written over.
    InPlace { file: fs::File, content: &'a [u8] },
}

impl Staged<'_> {
    fn finish(self) -> io::Result<()> {
        match self {
            Self::Replacement { file, target } => Ok(file.persist(target).map(drop)?),
            Self::InPlace { mut file, content } => {
                file.write_all(content)?;
                file.set_len(content.len() as u64)
            }
        }
    }
}

/// Writes the content to a temporary file. Gives `None` if the file at `path` has that content already.
fn stage<'a>(path: &Path, content: &'a [u8]) -> io::Result<Option<Staged<'a>>> {
    let existing = fs::metadata(path).ok();
    let is_as_long =
        |metadata: &fs::Metadata| metadata.is_file() && metadata.len() == content.len() as u64;
    if existing.as_ref().is_some_and(is_as_long) && fs::read(path)? == content {
        return Ok(None);
    }
    let (mut file, target) = file_beside(path)?;
    file.as_file_mut().write_all(content)?;
    if let Some(metadata) = existing {
        if !takes_identity(file.as_file(), &metadata)
            && let Ok(file) = fs::OpenOptions::new().write(true).open(&target)
        {
            return Ok(Some(Staged::InPlace { file, content }));
        }
        file.as_file().set_permissions(metadata.permissions())?;
    }
    Ok(Some(Staged::Replacement { file, target }))
}

/// Gives a new file the owner and the group of an old one, and tells whether it can then stand for that file.
#[cfg(unix)]
fn takes_identity(new: &fs::File, old: &fs::Metadata) -> bool {
    use std::os::unix::fs::{MetadataExt, fchown};

    let has_owner = |new: fs::Metadata| (new.uid(), new.gid()) == (old.uid(), old.gid());
    old.nlink() == 1
        && (new.metadata().is_ok_and(has_owner)
            || fchown(new, Some(old.uid()), Some(old.gid())).is_ok())
}

/// On Windows, a new file inherits the rights of its folder, as the old one did.
#[cfg(not(unix))]
fn takes_identity(_new: &fs::File, _old: &fs::Metadata) -> bool {
    true
}
