//! What the `dotnet` program says is installed.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use semver::Version;

use super::installed;
use crate::support::text::decode;

pub struct Installed {
    /// Of a runtime, such as `Microsoft.NETCore.App`. Empty for an SDK.
    pub name: String,
    pub version: Version,
    /// The folder that holds the folders of all versions.
    pub path: PathBuf,
}

/// From `dotnet --info`.
pub struct Info {
    pub sdk_version: Option<String>,
    pub runtime_version: Option<String>,
    pub os_version: Option<String>,
    pub architecture: Option<String>,
}

/// The one on the `PATH` is what a terminal would run. A client that was started from a desktop may have none there.
fn ask(flag: &str) -> Result<String> {
    let on_path = installed::hosts(|name| std::env::var_os(name).filter(|_| name == "PATH"));
    let is_on_path = |host: &PathBuf| {
        std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
            .any(|folder| host.parent() == Some(&folder))
    };
    let host = on_path.into_iter().find(is_on_path).or_else(|| {
        installed::hosts(|name| std::env::var_os(name))
            .into_iter()
            .next()
    });
    let host = host.context(
        "there is no `dotnet` on the PATH. Install .NET from https://dot.net, or set DOTNET_ROOT",
    )?;
    let mut command = Command::new(&host);
    command
        .arg(flag)
        .envs([("DOTNET_CLI_UI_LANGUAGE", "en"), ("DOTNET_NOLOGO", "1")])
        .stdin(Stdio::null());
    Ok(decode(
        &command
            .output()
            .with_context(|| format!("cannot run {}", host.display()))?
            .stdout,
    ))
}

/// By name, and then oldest first.
fn list(flag: &str) -> Result<Vec<Installed>> {
    let parse = |line: &str| {
        let (what, path) = line.trim().strip_suffix(']')?.split_once(" [")?;
        let (name, version) = what.rsplit_once(' ').unwrap_or(("", what));
        Some(Installed {
            name: name.to_owned(),
            version: version.parse().ok()?,
            path: Path::new(path).to_owned(),
        })
    };
    let mut all: Vec<_> = ask(flag)?.lines().filter_map(parse).collect();
    all.sort_by(|a, b| (&a.name, &a.version).cmp(&(&b.name, &b.version)));
    Ok(all)
}

pub fn sdks() -> Result<Vec<Installed>> {
    list("--list-sdks")
}

pub fn runtimes() -> Result<Vec<Installed>> {
    list("--list-runtimes")
}

pub fn info() -> Result<Info> {
    let text = ask("--info")?;
    let value = |section: &str, label: &str| {
        let lines = text
            .lines()
            .skip_while(|line| !line.starts_with(section))
            .skip(1)
            .take_while(|line| line.starts_with(' '));
        lines
            .filter_map(|line| line.trim().strip_prefix(label))
            .map(|value| value.trim().to_owned())
            .next()
    };
    let system = ["OS Name:", "OS Version:"]
        .into_iter()
        .filter_map(|label| value("Runtime Environment", label));
    Ok(Info {
        sdk_version: value(".NET SDK:", "Version:"),
        runtime_version: value("Host", "Version:"),
        os_version: system.reduce(|name, version| format!("{name} {version}")),
        architecture: value("Host", "Architecture:"),
    })
}
