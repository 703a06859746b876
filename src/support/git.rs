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

/// Runs git as [`git`] does, and gives its output as text, without the line break at its end.
fn git_text(near: &Path, arguments: &[&str]) -> Result<Option<String>> {
    Ok(git(near, arguments)?.map(|bytes| decode(&bytes).trim_end().to_owned()))
}

/// The root of the repository that holds `near`.
fn root_of(near: &Path) -> Result<PathBuf> {
    let root = git_text(near, &["rev-parse", "--show-toplevel"])?;
    Ok(root
        .with_context(|| format!("{} is not in a git repository", near.display()))?
        .into())
}

/// A commit of a repository.
struct Commit {
    root: PathBuf,
    hash: String,
}

/// Finds the commit that a revision names in the repository that holds `near`.
fn resolve(revision: &str, near: &Path) -> Result<Commit> {
    let root = root_of(near)?;
    let as_commit = format!("{revision}^{{commit}}");
    let verify = [
        "rev-parse",
        "--verify",
        "--quiet",
        "--end-of-options",
        &as_commit,
    ];
    if let Some(hash) = git_text(near, &verify)? {
        return Ok(Commit { root, hash });
    }
    let is_shallow = git_text(near, &["rev-parse", "--is-shallow-repository"])?;
    if is_shallow.as_deref() == Some("true") {
        bail!(
            "this is a shallow clone, which does not have `{revision}`. Run `git fetch --unshallow`, or give actions/checkout `fetch-depth: 0`"
        );
    }
    bail!(
        "git has no revision `{revision}` here. Check the spelling, or run `git fetch` and name it as `origin/{revision}`"
    )
}

/// The files at a revision of the repository that holds `near`.
pub fn files(revision: &str, near: &Path) -> Result<Vec<PathBuf>> {
    let commit = resolve(revision, near)?;
    paths(
        &commit.root,
        &["ls-tree", "-r", "-z", "--name-only", &commit.hash],
    )
}

/// The files that git tracks now in the repository that holds `near`, and that are still there.
pub fn present_files(near: &Path) -> Result<Vec<PathBuf>> {
    let mut files = paths(&root_of(near)?, &["ls-files", "-z"])?;
    files.retain(|file| file.exists());
    Ok(files)
}

/// Runs a git command that lists files with a NUL after each, and gives their absolute paths.
fn paths(root: &Path, arguments: &[&str]) -> Result<Vec<PathBuf>> {
    let listing = git_text(root, arguments)?
        .with_context(|| format!("git cannot list the files of {}", root.display()))?;
    let root = root.canonicalize()?;
    Ok(listing
        .split_terminator('\0')
        .map(|path| root.join(Path::new(path).components().collect::<PathBuf>()))
        .collect())
}

/// A JSON file as it was at a revision. The file and its folder need not exist now.
pub fn document(revision: &str, path: &Path) -> Result<Document> {
    let path = std::path::absolute(path)?;
    let commit = resolve(revision, &path)?.hash;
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
