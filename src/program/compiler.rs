//! The C# compiler of an installed SDK.

use std::path::{Path, PathBuf};

use semver::Version;

use super::installed;
use super::path::paths_in;

/// The oldest SDK whose compiler is used.
pub const OLDEST_SDK: u64 = 8;

/// Where one SDK's compiler is, and what runs it.
pub struct Compiler {
    /// The `dotnet` program of the SDK's installation.
    pub host: PathBuf,
    /// The folder of `csc.dll` and of the compiler's libraries.
    pub folder: PathBuf,
    /// The folder of the runtime that came with the SDK.
    pub runtime: PathBuf,
}

/// The compiler of the newest SDK on this machine, which knows every language version that the others do.
pub fn newest() -> Option<Compiler> {
    let mut compilers = Vec::new();
    for host in installed::hosts(|name| std::env::var_os(name)) {
        // Windows gives a canonical path a prefix that `dotnet` does not understand, so only a link is followed.
        let real_host = if host.is_symlink() {
            host.canonicalize().unwrap_or(host)
        } else {
            host
        };
        for (version, sdk) in versions_in(&real_host.with_file_name("sdk")) {
            if let Some(compiler) = compiler_of(&real_host, &sdk, version.major) {
                compilers.push((version, compiler));
            }
        }
    }
    // Of equal versions, the last is taken, and that should be the likeliest host's.
    let newest = compilers.into_iter().rev().max_by(|a, b| a.0.cmp(&b.0));
    newest.map(|(_, compiler)| compiler)
}

fn compiler_of(host: &Path, sdk: &Path, major: u64) -> Option<Compiler> {
    let folder = sdk.join("Roslyn").join("bincore");
    if major < OLDEST_SDK || !folder.join("csc.dll").is_file() {
        return None;
    }
    let runtimes = host.with_file_name("shared").join("Microsoft.NETCore.App");
    let (_, runtime) = versions_in(&runtimes)
        .into_iter()
        .filter(|(version, _)| version.major == major)
        .max()?;
    Some(Compiler {
        host: host.to_owned(),
        folder,
        runtime,
    })
}

/// The entries of a folder that are named as versions are. A folder that is missing has none.
fn versions_in(folder: &Path) -> Vec<(Version, PathBuf)> {
    let with_version = |path: PathBuf| Some((path.file_name()?.to_str()?.parse().ok()?, path));
    let paths = paths_in(folder).into_iter().flatten();
    paths.filter_map(with_version).collect()
}
