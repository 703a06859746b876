//! The .NET toolchains and built fixtures that tests and benchmarks share. Everything that it installs
//! or builds goes under `target/`. What cannot be had is a panic, never a skipped test.

mod dotnet;
mod fixture;
mod heaps;
mod random_server;
mod random_startup;
mod realistic_server;
mod runtimes;
mod startup;
mod workspace;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

pub use dotnet::{QUICK_BUILD, Sdk, nuget_folder};
pub use fixture::Fixture;
pub use heaps::{HeapMaker, clrmd_baseline};
pub use random_server::random_server;
pub use random_startup::{Environment, RandomStartup, random_startups};
pub use realistic_server::realistic_server;
pub use runtimes::{node_client, runtime_root, windows_runtime_root};
pub use startup::{check_case, compile_for_check, written_startup};
pub use workspace::{Workspace, packages};

/// A path in the checkout.
pub fn repo(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .ancestors()
        .nth(2)
        .unwrap()
        .join(path)
}

/// Runs a command that must succeed, and gives its standard output.
pub fn run(command: &mut Command) -> String {
    let output = command
        .output()
        .unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
    let (stdout, stderr) = (
        String::from_utf8_lossy(&output.stdout),
        String::from_utf8_lossy(&output.stderr),
    );
    assert!(
        output.status.success(),
        "{command:?} failed:\n{stdout}{stderr}"
    );
    stdout.into_owned()
}

/// The files under a folder, sorted.
pub fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .map(Result::unwrap);
    entries
        .filter(|entry| entry.file_type().is_file())
        .map(walkdir::DirEntry::into_path)
        .collect()
}

/// Copies a file or a whole folder, creating the folders that lead to `to`.
pub fn copy(from: &Path, to: &Path) {
    for file in files(from) {
        let target = if file == from {
            to.to_owned()
        } else {
            to.join(file.strip_prefix(from).unwrap())
        };
        fs::create_dir_all(target.parent().unwrap()).unwrap();
        fs::copy(&file, target).unwrap();
    }
}

/// Replaces text that a file must contain.
pub fn edit(file: &Path, old: &str, new: &str) {
    let text = fs::read_to_string(file).unwrap();
    assert!(text.contains(old), "{} has no {old:?}", file.display());
    fs::write(file, text.replace(old, new)).unwrap();
}

/// Fills `target/<name>` by calling `make`, unless it was already made from the same `recipe`.
/// Threads and processes that want the same folder wait for each other.
pub fn cached(name: &str, recipe: &str, make: impl FnOnce(&Path)) -> PathBuf {
    let folder = repo("target").join(name);
    fs::create_dir_all(folder.parent().unwrap()).unwrap();
    let beside = |ending: &str| repo("target").join(format!("{name}.{ending}"));
    let lock = fs::File::create(beside("lock")).unwrap();
    lock.lock().unwrap();
    if !folder.exists() || fs::read_to_string(beside("done")).ok().as_deref() != Some(recipe) {
        let _ = fs::remove_file(beside("done"));
        if folder.exists() {
            fs::remove_dir_all(&folder).unwrap();
        }
        make(&folder);
        fs::write(beside("done"), recipe).unwrap();
    }
    folder
}
