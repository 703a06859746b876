//! The .NET installations of this machine.

use std::path::{Path, PathBuf};

/// Where installers put .NET.
const USUAL_ROOTS: [&str; 5] = [
    "/usr/lib/dotnet",
    "/usr/share/dotnet",
    "/usr/lib64/dotnet",
    "/usr/local/share/dotnet",
    r"C:\Program Files\dotnet",
];

/// Where Homebrew is, unless `HOMEBREW_PREFIX` says otherwise.
const HOMEBREW_PREFIXES: [&str; 3] = ["/opt/homebrew", "/usr/local", "/home/linuxbrew/.linuxbrew"];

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
    let prefixes = variable("HOMEBREW_PREFIX").map(PathBuf::from).into_iter();
    for prefix in prefixes.chain(HOMEBREW_PREFIXES.map(PathBuf::from)) {
        folders.extend(homebrew_roots(&prefix));
    }

    let name = format!("dotnet{}", std::env::consts::EXE_SUFFIX);
    folders
        .iter()
        .map(|folder| folder.join(&name))
        .filter(|host| host.is_absolute() && host.is_file())
        .map(|host| behind_homebrew_script(&host).unwrap_or(host))
        .collect()
}

/// The roots of Homebrew's `dotnet`, and then of its versioned formulae such as `dotnet@8`, which are not on `PATH`.
fn homebrew_roots(prefix: &Path) -> Vec<PathBuf> {
    let is_dotnet = |formula: &PathBuf| {
        let name = formula.file_name().unwrap_or_default().to_string_lossy();
        name == "dotnet" || name.starts_with("dotnet@")
    };
    let formulae = super::path::paths_in(&prefix.join("opt"))
        .into_iter()
        .flatten();
    let mut roots: Vec<_> = formulae
        .filter(is_dotnet)
        .map(|formula| formula.join("libexec"))
        .collect();
    roots.sort();
    roots
}

/// Homebrew's `bin/dotnet` is a script. The program that it starts is in `libexec`, with the runtimes and the SDKs.
fn behind_homebrew_script(host: &Path) -> Option<PathBuf> {
    let script = host.canonicalize().ok()?;
    let bin = script.parent().filter(|folder| folder.ends_with("bin"))?;
    let root = bin.with_file_name("libexec");
    let program = root.join(host.file_name()?);
    (program.is_file() && root.join("shared").is_dir()).then_some(program)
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
