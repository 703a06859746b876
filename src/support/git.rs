//! Files as git has them at a revision.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};

use super::config::Document;
use super::text::decode;

/// Runs git in the nearest folder that exists at or above a path. Gives `None` if git refuses.
fn git(near: &Path, arguments: &[&str]) -> Result<Option<Vec<u8>>> {
    let near = std::path::absolute(near)?;
    let folder = near
        .ancestors()
        .find(|folder| folder.is_dir())
        .unwrap_or(Path::new("."));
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

fn root_of(near: &Path) -> Result<PathBuf> {
    let root = line(near, &["rev-parse", "--show-toplevel"])?;
    Ok(root
        .with_context(|| format!("{} is not in a git repository", near.display()))?
        .into())
}

/// The repository's root, and the commit.
fn resolve(revision: &str, near: &Path) -> Result<(PathBuf, String)> {
    let root = root_of(near)?;
    match line(
        near,
        &[
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &format!("{revision}^{{commit}}"),
        ],
    )? {
        Some(commit) => Ok((root, commit)),
        None if line(near, &["rev-parse", "--is-shallow-repository"])?
            .is_some_and(|answer| answer == "true") =>
        {
            bail!(
                "this is a shallow clone, which does not have `{revision}`. Run `git fetch --unshallow`, or give actions/checkout `fetch-depth: 0`"
            )
        }
        None => bail!(
            "git has no revision `{revision}` here. Check the spelling, or run `git fetch` and name it as `origin/{revision}`"
        ),
    }
}

/// The files at a revision of the repository that holds `near`.
pub fn files(revision: &str, near: &Path) -> Result<Vec<PathBuf>> {
    let (root, commit) = resolve(revision, near)?;
    paths(&root, &["ls-tree", "-r", "-z", "--name-only", &commit])
}

/// The files that git tracks now in the repository that holds `near`, and that are still there.
pub fn present_files(near: &Path) -> Result<Vec<PathBuf>> {
    let mut files = paths(&root_of(near)?, &["ls-files", "-z"])?;
    files.retain(|file| file.exists());
    Ok(files)
}

fn paths(root: &Path, arguments: &[&str]) -> Result<Vec<PathBuf>> {
    let listing = line(root, arguments)?
        .with_context(|| format!("git cannot list the files of {}", root.display()))?;
    let root = root.canonicalize()?;
    Ok(listing
        .split_terminator('\0')
        .map(|path| root.join(Path::new(path).components().collect::<PathBuf>()))
        .collect())
}

pub fn document(revision: &str, path: &Path) -> Result<Document> {
    let path = std::path::absolute(path)?;
    let (_, commit) = resolve(revision, &path)?;
    let folder = path
        .ancestors()
        .skip(1)
        .find(|folder| folder.is_dir())
        .unwrap_or(&path);
    let relative = path
        .strip_prefix(folder)?
        .to_string_lossy()
        .replace('\\', "/");
    let bytes = git(
        folder,
        &["cat-file", "blob", &format!("{commit}:./{relative}")],
    )?;
    let bytes = bytes.context(
        "that revision does not have the file. Commit the contract there first, or name another with --contract",
    )?;
    Ok(Document::decode(
        format!("{revision}:{}", path.display()).into(),
        &bytes,
    ))
}
