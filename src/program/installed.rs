//! The .NET installations of this machine.

use std::path::PathBuf;

const USUAL_ROOTS: [&str; 5] = [
    "/usr/lib/dotnet",
    "/usr/share/dotnet",
    "/usr/lib64/dotnet",
    "/usr/local/share/dotnet",
    r"C:\Program Files\dotnet",
];

/// Every `dotnet` program, likeliest first. `variable` reads the environment that is to be used.
pub fn hosts(variable: impl Fn(&str) -> Option<std::ffi::OsString>) -> Vec<PathBuf> {
    let on_path = variable("PATH").unwrap_or_default();
    let folders = variable("DOTNET_ROOT")
        .map(PathBuf::from)
        .into_iter()
        .chain(std::env::split_paths(&on_path));
    let folders = folders
        .chain(std::env::home_dir().map(|home| home.join(".dotnet")))
        .chain(USUAL_ROOTS.map(PathBuf::from));
    let name = format!("dotnet{}", std::env::consts::EXE_SUFFIX);
    folders
        .map(|folder| folder.join(&name))
        .filter(|host| host.is_absolute() && host.is_file())
        .collect()
}

/// Whether text from a file could be a version, and so may be put in a path or a command.
pub fn is_version(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_digit())
        && text
            .chars()
            .all(|character| character.is_ascii_alphanumeric() || ".-".contains(character))
}

/// The folder of every installed runtime.
pub fn runtimes() -> Vec<PathBuf> {
    let of_host = |host: PathBuf| {
        host.canonicalize()
            .ok()?
            .with_file_name("shared")
            .join("Microsoft.NETCore.App")
            .read_dir()
            .ok()
    };
    let entries = hosts(|name| std::env::var_os(name))
        .into_iter()
        .filter_map(of_host)
        .flatten();
    entries.flatten().map(|entry| entry.path()).collect()
}

/// The folder of an installed runtime of exactly this version.
pub fn runtime(version: &str) -> Option<PathBuf> {
    runtimes()
        .into_iter()
        .find(|folder| folder.file_name().is_some_and(|name| name == version))
}
