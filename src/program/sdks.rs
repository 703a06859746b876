//! What the `dotnet` program says is installed.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use semver::Version;

use super::installed;
use crate::support::text::decode;

/// One installed SDK or runtime.
pub struct Installed {
    /// A runtime's name, such as `Microsoft.NETCore.App`. It is empty for an SDK.
    pub name: String,
    pub version: Version,
    /// The folder that holds the folders of all versions.
    pub path: PathBuf,
}

/// What `dotnet --info` says.
pub struct Info {
    pub sdk_version: Option<String>,
    pub runtime_version: Option<String>,
    pub os_version: Option<String>,
    pub architecture: Option<String>,
}

/// The installed SDKs, the oldest first.
pub fn sdks() -> Result<Vec<Installed>> {
    list("--list-sdks")
}

/// The installed runtimes by name, and then the oldest first.
pub fn runtimes() -> Result<Vec<Installed>> {
    list("--list-runtimes")
}

pub fn info() -> Result<Info> {
    let text = run_dotnet("--info")?;
    let os_name = info_value(&text, "Runtime Environment", "OS Name:");
    let os_number = info_value(&text, "Runtime Environment", "OS Version:");
    Ok(Info {
        sdk_version: info_value(&text, ".NET SDK:", "Version:"),
        runtime_version: info_value(&text, "Host", "Version:"),
        os_version: match (os_name, os_number) {
            (Some(name), Some(number)) => Some(format!("{name} {number}")),
            (name, number) => name.or(number),
        },
        architecture: info_value(&text, "Host", "Architecture:"),
    })
}

/// The value after a label in the output of `dotnet --info`, among the indented lines under a section's heading.
fn info_value(text: &str, section: &str, label: &str) -> Option<String> {
    let after_heading = text
        .lines()
        .skip_while(|line| !line.starts_with(section))
        .skip(1);
    let mut lines = after_heading.take_while(|line| line.starts_with(' '));
    let value = lines.find_map(|line| line.trim().strip_prefix(label))?;
    Some(value.trim().to_owned())
}

/// What `dotnet` lists for this flag, sorted by name and version.
fn list(flag: &str) -> Result<Vec<Installed>> {
    let mut all: Vec<_> = run_dotnet(flag)?.lines().filter_map(parse_listed).collect();
    all.sort_by(|a, b| a.name.cmp(&b.name).then_with(|| a.version.cmp(&b.version)));
    Ok(all)
}

/// Parses a line such as `Microsoft.NETCore.App 8.0.1 [/usr/lib/dotnet/shared]`. An SDK's line has no name.
fn parse_listed(line: &str) -> Option<Installed> {
    let (what, path) = line.trim().strip_suffix(']')?.split_once(" [")?;
    let (name, version) = what.rsplit_once(' ').unwrap_or(("", what));
    Some(Installed {
        name: name.to_owned(),
        version: version.parse().ok()?,
        path: Path::new(path).to_owned(),
    })
}

/// Runs `dotnet` with one flag, and gives its output, which is in English.
fn run_dotnet(flag: &str) -> Result<String> {
    let host = usual_host().context(
        "there is no `dotnet` on the PATH. Install .NET from https://dot.net, or set DOTNET_ROOT",
    )?;
    let output = Command::new(&host)
        .arg(flag)
        .envs([("DOTNET_CLI_UI_LANGUAGE", "en"), ("DOTNET_NOLOGO", "1")])
        .stdin(Stdio::null())
        .output()
        .with_context(|| format!("cannot run {}", host.display()))?;
    Ok(decode(&output.stdout))
}

/// The `dotnet` on the `PATH`, which is what a terminal would run.
/// A client that was started from a desktop may have none there, and then gets the likeliest other one.
fn usual_host() -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let is_on_path =
        |host: &PathBuf| std::env::split_paths(&path).any(|folder| host.parent() == Some(&folder));
    let without_dotnet_root = installed::hosts(|name| (name == "PATH").then(|| path.clone()));
    if let Some(host) = without_dotnet_root.into_iter().find(is_on_path) {
        return Some(host);
    }
    installed::hosts(|name| std::env::var_os(name))
        .into_iter()
        .next()
}
