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
            staged.push(file);
        }
    }
    for Staged { file, target } in staged {
        file.persist(&target)
            .map_err(|failure| failure.error)
            .with_context(|| failed(&target))?;
    }
    Ok(())
}

/// A temporary file with the new content, beside the file that it is to replace.
struct Staged {
    file: NamedTempFile,
    target: PathBuf,
}

/// Writes the content to a temporary file. Gives `None` if the file at `path` has that content already.
fn stage(path: &Path, content: &[u8]) -> io::Result<Option<Staged>> {
    let existing = fs::metadata(path).ok();
    let target = match &existing {
        None => path.to_owned(),
        Some(metadata) if !metadata.is_file() => {
            return Err(io::Error::other("it exists and is not a regular file"));
        }
        Some(metadata) if metadata.len() == content.len() as u64 && fs::read(path)? == content => {
            return Ok(None);
        }
        // A link is written through, not replaced.
        Some(_) => fs::canonicalize(path)?,
    };
    let create = |path: &Path| fs::File::create_new(path);
    let mut file =
        tempfile::Builder::new().make_in(target.parent().unwrap_or(Path::new(".")), create)?;
    file.as_file_mut().write_all(content)?;
    if let Some(metadata) = existing {
        file.as_file().set_permissions(metadata.permissions())?;
    }
    Ok(Some(Staged { file, target }))
}
