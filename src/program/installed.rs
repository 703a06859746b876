//! The .NET installations of this machine.

use std::path::PathBuf;

/// Where installers put .NET.
const USUAL_ROOTS: [&str; 5] = [
    "/usr/lib/dotnet",
    "/usr/share/dotnet",
    "/usr/lib64/dotnet",
    "/usr/local/share/dotnet",
    r"C:\Program Files\dotnet",
];

/// Every `dotnet` program, likeliest first. `variable` reads the environment that is to be used.
pub fn hosts(variable: impl Fn(&str) -> Option<std::ffi::OsString>) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    if let Some(root) = variable("DOTNET_ROOT") {
        folders.push(PathBuf::from(root));
    }
    folders.extend(std::env::split_paths(&variable("PATH").unwrap_or_default()));
    if let Some(home) = std::env::home_dir() {
        folders.push(home.join(".dotnet"));
    }
    folders.extend(USUAL_ROOTS.map(PathBuf::from));

    let name = format!("dotnet{}", std::env::consts::EXE_SUFFIX);
    folders
        .iter()
        .map(|folder| folder.join(&name))
        .filter(|host| host.is_absolute() && host.is_file())
        .collect()
}

/// Whether text from a file could be a version, and so may be put in a path or a command.
#[cfg(feature = "debugger")]
pub fn is_version(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_digit())
        && text
            .chars()
            .all(|character| character.is_ascii_alphanumeric() || ".-".contains(character))
}

/// The folder of every installed runtime.
#[cfg(feature = "debugger")]
pub fn runtimes() -> Vec<PathBuf> {
    let mut runtimes = Vec::new();
    for host in hosts(|name| std::env::var_os(name)) {
        let Ok(real_host) = host.canonicalize() else {
            continue;
        };
        let folder = real_host
            .with_file_name("shared")
            .join("Microsoft.NETCore.App");
        if let Ok(versions) = super::path::paths_in(&folder) {
            runtimes.extend(versions);
        }
    }
    runtimes
}

/// The folder of an installed runtime of exactly this version.
#[cfg(feature = "debugger")]
pub fn runtime(version: &str) -> Option<PathBuf> {
    runtimes()
        .into_iter()
        .find(|folder| folder.file_name().is_some_and(|name| name == version))
}
