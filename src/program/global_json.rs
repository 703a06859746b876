//! Which SDK `dotnet` takes in a folder, by the rules of its host.
//!
//! `dotnet --version` is not asked: a `global.json` can name a folder of SDKs, whose code that would run.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use jsonc_parser::ParseOptions;
use semver::Version;
use serde::Deserialize;

use super::sdks;

const POLICIES: [&str; 9] = [
    "disable",
    "patch",
    "feature",
    "minor",
    "major",
    "latestPatch",
    "latestFeature",
    "latestMinor",
    "latestMajor",
];
const HOST_FOLDER: &str = "$host$";

pub struct Effective {
    pub version: Version,
    /// The file that decided.
    pub global_json: Option<PathBuf>,
    pub reason: String,
}

#[derive(Default, Deserialize)]
struct File {
    sdk: Option<Wishes>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Wishes {
    version: Option<String>,
    roll_forward: Option<String>,
    allow_prerelease: Option<bool>,
    paths: Option<Vec<String>>,
}

struct Rule {
    least: Option<Version>,
    policy: &'static str,
    allows_prerelease: bool,
    paths: Option<Vec<String>>,
}

fn band(version: &Version) -> [u64; 3] {
    [version.major, version.minor, version.patch / 100]
}

impl Rule {
    /// As strictly as the host, which ignores a file that it cannot read, UTF-16 too.
    fn read(file: &Path) -> Result<Self> {
        let text = std::fs::read_to_string(file).context("it is not UTF-8")?;
        let options = ParseOptions {
            allow_comments: true,
            ..crate::support::config::STRICT_JSON
        };
        Self::new(
            jsonc_parser::parse_to_serde_value::<File>(
                text.trim_start_matches('\u{feff}'),
                &options,
            )?
            .sdk
            .unwrap_or_default(),
        )
    }

    fn new(wishes: Wishes) -> Result<Self> {
        let parse = |text: &String| {
            text.parse::<Version>()
                .ok()
                .with_context(|| format!("`{text}` is not a whole version, such as 8.0.100"))
        };
        let least = wishes.version.as_ref().map(parse).transpose()?;
        let named = wishes
            .roll_forward
            .as_deref()
            .unwrap_or(if least.is_some() {
                "patch"
            } else {
                "latestMajor"
            });
        let policy = POLICIES
            .into_iter()
            .find(|policy| policy.eq_ignore_ascii_case(named));
        let policy = policy.with_context(|| format!("`{named}` is no rollForward policy"))?;
        ensure!(
            least.is_some() || policy == "latestMajor",
            "rollForward {policy} needs a version"
        );
        let allows_prerelease = wishes.allow_prerelease != Some(false)
            || least.as_ref().is_some_and(|least| !least.pre.is_empty());
        Ok(Self {
            least,
            policy,
            allows_prerelease,
            paths: wishes.paths,
        })
    }

    fn choose(&self, installed: Vec<Version>) -> Option<Version> {
        let allowed = installed
            .into_iter()
            .filter(|version| self.allows_prerelease || version.pre.is_empty());
        let Some(least) = &self.least else {
            return allowed.max();
        };
        // How many of the major, the minor and the feature band must stay.
        let kept = ["major", "minor", "feature"]
            .iter()
            .position(|scope| self.policy.to_lowercase().ends_with(scope))
            .unwrap_or(3);
        let fitting: Vec<_> = allowed
            .filter(|version| version >= least && band(version)[..kept] == band(least)[..kept])
            .collect();
        match self.policy {
            "disable" | "patch" if fitting.contains(least) => Some(least.clone()),
            "disable" => None,
            latest if latest.starts_with("latest") => fitting.into_iter().max(),
            _ => fitting
                .into_iter()
                .max_by_key(|version| (std::cmp::Reverse(band(version)), version.clone())),
        }
    }
}

fn sdks_under(root: &Path) -> Vec<Version> {
    let folders = root
        .join("sdk")
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .filter(|entry| entry.path().join("dotnet.dll").is_file());
    folders
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .collect()
}

pub fn effective_sdk(folder: &Path) -> Result<Effective> {
    ensure!(folder.is_dir(), "{} is not a folder", folder.display());
    let installed: Vec<_> = sdks::sdks()?.into_iter().map(|sdk| sdk.version).collect();
    // A process's own folder has its links resolved.
    let real = if cfg!(windows) {
        folder.to_owned()
    } else {
        folder.canonicalize()?
    };
    let file = real
        .ancestors()
        .map(|above| above.join("global.json"))
        .find(|file| file.is_file());
    let newest = |reason: String| {
        let version = installed
            .iter()
            .max()
            .context("no .NET SDK is installed. Install one from https://dot.net")?
            .clone();
        Ok(Effective {
            version,
            global_json: None,
            reason,
        })
    };
    let Some(file) = file else {
        return newest(
            "the newest SDK, since no global.json is in this folder or above it".to_owned(),
        );
    };
    let rule = match Rule::read(&file) {
        Ok(rule) => rule,
        Err(cause) => {
            return newest(format!(
                "the newest SDK, since dotnet ignores {}: {cause:#}",
                file.display()
            ));
        }
    };
    let wish = format!(
        "{} with rollForward {}",
        rule.least
            .as_ref()
            .map_or("any version".to_owned(), Version::to_string),
        rule.policy
    );
    // The host of .NET 10 brought `paths`, and refuses a runtime's version where an SDK's belongs.
    let has_new_host = sdks::runtimes()?
        .iter()
        .any(|runtime| runtime.version.major >= 10);
    let is_runtime_version = has_new_host
        && rule.least.as_ref().is_some_and(|least| least.patch < 100)
        && matches!(rule.policy, "disable" | "patch" | "latestPatch");
    let in_place = |path: &String| {
        if path == HOST_FOLDER {
            installed.clone()
        } else {
            sdks_under(&file.with_file_name(path))
        }
    };
    let chosen = match rule.paths.as_ref().filter(|_| has_new_host) {
        Some(paths) => paths.iter().find_map(|path| rule.choose(in_place(path))),
        None => rule.choose(installed.clone()),
    };
    let Some(version) = chosen else {
        let listed: Vec<_> = installed.iter().map(Version::to_string).collect();
        let hint = if is_runtime_version {
            " An SDK's third number is at least 100."
        } else {
            ""
        };
        bail!(
            "{} asks for {wish}, and no SDK satisfies that.{hint} Installed: {}. Install one that does, or edit the file",
            file.display(),
            listed.join(", ")
        );
    };
    Ok(Effective {
        version,
        reason: format!("{} asks for {wish}", file.display()),
        global_json: Some(file),
    })
}
