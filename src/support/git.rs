//! Files as git has them at a revision.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};

use super::config::Document;
use super::text::decode;

/// Runs git in the nearest folder that exists at or above a path. Gives `None` if git refuses.
fn git(near: &Path, arguments: &[&str]) -> Result<Option<Vec<u8>>> {
    let near = std::path::absolute(near)?;
    let folder = near.ancestors().find(|folder| folder.is_dir()).unwrap_or(Path::new("."));
    let output = Command::new("git")
        .current_dir(folder)
        .args(arguments)
        .stdin(Stdio::null())
        .output()
        .context("cannot run git. Is it installed?")?;
    Ok(output.status.success().then_some(output.stdout))
}

fn line(near: &Path, arguments: &[&str]) -> Result<Option<String>> {
    Ok(git(near, arguments)?.map(|bytes| decode(&bytes).trim_end().to_owned()))
}

/// The repository's root, and the commit.
fn resolve(revision: &str, near: &Path) -> Result<(PathBuf, String)> {
    let root = line(near, &["rev-parse", "--show-toplevel"])?
        .with_context(|| format!("{} is not in a git repository", near.display()))?;
    match line(near, &["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{revision}^{{commit}}")])? {
        Some(commit) => Ok((root.into(), commit)),
        None if line(near, &["rev-parse", "--is-shallow-repository"])?.is_some_and(|answer| answer == "true") => bail!(
            "this is a shallow clone, which does not have `{revision}`. Run `git fetch --unshallow`, or give actions/checkout `fetch-depth: 0`"
        ),
        None => bail!(
            "git has no revision `{revision}` here. Check the spelling, or run `git fetch` and name it as `origin/{revision}`"
        ),
    }
}

/// The one committed file of this name, in the repository that holds `near`.
pub fn find(revision: &str, near: &Path, name: &str) -> Result<PathBuf> {
    let (root, commit) = resolve(revision, near)?;
    let listing = line(&root, &["ls-tree", "-r", "-z", "--name-only", &commit])?.unwrap_or_default();
    let found: Vec<_> = listing
        .split('\0')
        .filter(|path| path.rsplit('/').next().is_some_and(|own| own.eq_ignore_ascii_case(name)))
        .collect();
    ensure!(
        !found.is_empty(),
        "{revision} has no {name}. Commit the contract that the scan writes, or name the file with --contract"
    );
    ensure!(
        found.len() == 1,
        "{revision} has several files named {name}. Name one with --contract: {}",
        found.join(", ")
    );
    Ok(root.join(found[0]))
}

pub fn document(revision: &str, path: &Path) -> Result<Document> {
    let path = std::path::absolute(path)?;
    let (_, commit) = resolve(revision, &path)?;
    let folder = path.ancestors().skip(1).find(|folder| folder.is_dir()).unwrap_or(&path);
    let relative = path.strip_prefix(folder)?.to_string_lossy().replace('\\', "/");
    let bytes = git(folder, &["cat-file", "blob", &format!("{commit}:./{relative}")])?;
    let bytes = bytes.context(
        "that revision does not have the file. Commit the contract there first, or name another with --contract",
    )?;
    Ok(Document::new(format!("{revision}:{}", path.display()).into(), decode(&bytes)))
}
