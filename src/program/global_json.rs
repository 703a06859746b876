//! Which SDK `dotnet` takes in a folder, by the rules of its host.
//!
//! `dotnet --version` is not asked: a `global.json` can name a folder of SDKs, whose code that would run.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use jsonc_parser::ParseOptions;
use semver::Version;
use serde::Deserialize;

use super::path::paths_in;
use super::sdks;
use crate::support::config::STRICT_JSON;

/// The entry of `paths` that stands for the installation of the `dotnet` that runs.
const HOST_FOLDER: &str = "$host$";
/// An SDK's third number is its feature band times this, plus its patch.
const FEATURE_BAND_SIZE: u64 = 100;

/// The SDK that `dotnet` takes in a folder.
pub struct Effective {
    pub version: Version,
    /// The file that decided.
    pub global_json: Option<PathBuf>,
    /// Why it takes this one, in words.
    pub reason: String,
}

// The names of these two appear in the message about a file of the wrong shape.

/// The content of a `global.json`.
#[derive(Default, Deserialize)]
struct File {
    sdk: Option<Wishes>,
}

/// The `sdk` section, as it is written.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Wishes {
    version: Option<String>,
    roll_forward: Option<String>,
    allow_prerelease: Option<bool>,
    paths: Option<Vec<String>>,
}

/// A value of `rollForward`: how far the SDK may be from the version that the file names.
#[derive(Clone, Copy, PartialEq)]
enum Policy {
    Disable,
    Patch,
    Feature,
    Minor,
    Major,
    LatestPatch,
    LatestFeature,
    LatestMinor,
    LatestMajor,
}

impl Policy {
    const ALL: [Self; 9] = [
        Self::Disable,
        Self::Patch,
        Self::Feature,
        Self::Minor,
        Self::Major,
        Self::LatestPatch,
        Self::LatestFeature,
        Self::LatestMinor,
        Self::LatestMajor,
    ];

    fn parse(name: &str) -> Result<Self> {
        Self::ALL
            .into_iter()
            .find(|policy| policy.name().eq_ignore_ascii_case(name))
            .with_context(|| format!("`{name}` is no rollForward policy"))
    }

    fn name(self) -> &'static str {
        match self {
            Self::Disable => "disable",
            Self::Patch => "patch",
            Self::Feature => "feature",
            Self::Minor => "minor",
            Self::Major => "major",
            Self::LatestPatch => "latestPatch",
            Self::LatestFeature => "latestFeature",
            Self::LatestMinor => "latestMinor",
            Self::LatestMajor => "latestMajor",
        }
    }

    /// Whether the policy allows a step from one feature band to another.
    fn allows(self, from: FeatureBand, to: FeatureBand) -> bool {
        match self {
            Self::Disable | Self::Patch | Self::LatestPatch => from == to,
            Self::Feature | Self::LatestFeature => from.major == to.major && from.minor == to.minor,
            Self::Minor | Self::LatestMinor => from.major == to.major,
            Self::Major | Self::LatestMajor => true,
        }
    }
}

/// An SDK's version without its patch, such as 8.0.3xx.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct FeatureBand {
    major: u64,
    minor: u64,
    band: u64,
}

impl FeatureBand {
    fn of(version: &Version) -> Self {
        Self {
            major: version.major,
            minor: version.minor,
            band: version.patch / FEATURE_BAND_SIZE,
        }
    }
}

/// What a valid `global.json` asks for, with the defaults filled in.
struct Rule {
    least: Option<Version>,
    policy: Policy,
    allows_prerelease: bool,
    /// The installations to look in, in order.
    paths: Option<Vec<String>>,
}

impl Rule {
    /// Reads a file as strictly as the host does. The host ignores a file that it cannot read, even one in UTF-16.
    fn read(file: &Path) -> Result<Self> {
        let text = std::fs::read_to_string(file).context("it is not UTF-8")?;
        let options = ParseOptions {
            allow_comments: true,
            ..STRICT_JSON
        };
        let content: File =
            jsonc_parser::parse_to_serde_value(text.trim_start_matches('\u{feff}'), &options)?;
        Self::new(content.sdk.unwrap_or_default())
    }

    fn new(wishes: Wishes) -> Result<Self> {
        let least = wishes.version.as_deref().map(parse_version).transpose()?;
        let policy = match &wishes.roll_forward {
            Some(name) => Policy::parse(name)?,
            None if least.is_some() => Policy::Patch,
            None => Policy::LatestMajor,
        };
        ensure!(
            least.is_some() || policy == Policy::LatestMajor,
            "rollForward {} needs a version",
            policy.name()
        );
        let names_prerelease = least.as_ref().is_some_and(|least| !least.pre.is_empty());
        Ok(Self {
            least,
            policy,
            allows_prerelease: names_prerelease || wishes.allow_prerelease != Some(false),
            paths: wishes.paths,
        })
    }

    /// The SDK that the host takes of those in one installation.
    fn choose(&self, installed: &[Version]) -> Option<Version> {
        let allowed = installed
            .iter()
            .filter(|version| self.allows_prerelease || version.pre.is_empty());
        let Some(least) = &self.least else {
            return allowed.max().cloned();
        };
        let fitting: Vec<_> = allowed
            .filter(|version| *version >= least)
            .filter(|version| {
                self.policy
                    .allows(FeatureBand::of(least), FeatureBand::of(version))
            })
            .collect();
        let chosen = match self.policy {
            Policy::Disable | Policy::Patch if fitting.contains(&least) => Some(least),
            Policy::Disable => None,
            Policy::LatestPatch
            | Policy::LatestFeature
            | Policy::LatestMinor
            | Policy::LatestMajor => fitting.into_iter().max(),
            // These take the latest patch of the nearest feature band.
            Policy::Patch | Policy::Feature | Policy::Minor | Policy::Major => fitting
                .into_iter()
                .max_by_key(|&version| (std::cmp::Reverse(FeatureBand::of(version)), version)),
        };
        chosen.cloned()
    }

    /// The SDK that the host takes from the first of the file's `paths` that has a fitting one.
    fn choose_in(&self, paths: &[String], file: &Path, installed: &[Version]) -> Option<Version> {
        paths.iter().find_map(|path| match path.as_str() {
            HOST_FOLDER => self.choose(installed),
            _ => self.choose(&sdks_under(&file.with_file_name(path))),
        })
    }

    /// Whether the version looks like a runtime's, such as 8.0.0, and the policy cannot reach any SDK from there.
    fn names_runtime_version(&self) -> bool {
        self.least
            .as_ref()
            .is_some_and(|least| least.patch < FEATURE_BAND_SIZE)
            && matches!(
                self.policy,
                Policy::Disable | Policy::Patch | Policy::LatestPatch
            )
    }

    /// What the rule asks for, in words.
    fn describe(&self) -> String {
        let version = match &self.least {
            Some(least) => least.to_string(),
            None => "any version".to_owned(),
        };
        format!("{version} with rollForward {}", self.policy.name())
    }
}

fn parse_version(text: &str) -> Result<Version> {
    let version = text.parse().ok();
    version.with_context(|| format!("`{text}` is not a whole version, such as 8.0.100"))
}

/// The SDKs of the installation in a folder.
fn sdks_under(root: &Path) -> Vec<Version> {
    let Ok(folders) = paths_in(&root.join("sdk")) else {
        return Vec::new();
    };
    folders
        .filter(|folder| folder.join("dotnet.dll").is_file())
        .filter_map(|folder| folder.file_name()?.to_str()?.parse().ok())
        .collect()
}

/// The SDK that `dotnet` takes when it is run in a folder.
pub fn effective_sdk(folder: &Path) -> Result<Effective> {
    ensure!(folder.is_dir(), "{} is not a folder", folder.display());
    let installed: Vec<_> = sdks::sdks()?.into_iter().map(|sdk| sdk.version).collect();
    let Some(file) = nearest_global_json(folder)? else {
        let reason = "the newest SDK, since no global.json is in this folder or above it";
        return newest(installed, reason.to_owned());
    };
    match Rule::read(&file) {
        Ok(rule) => apply(&rule, file, &installed),
        Err(cause) => {
            let reason = format!(
                "the newest SDK, since dotnet ignores {}: {cause:#}",
                file.display()
            );
            newest(installed, reason)
        }
    }
}

fn nearest_global_json(folder: &Path) -> Result<Option<PathBuf>> {
    // The host starts from its process's own folder, which on Unix has its links resolved.
    let real = if cfg!(windows) {
        folder.to_owned()
    } else {
        folder.canonicalize()?
    };
    let mut candidates = real.ancestors().map(|above| above.join("global.json"));
    Ok(candidates.find(|file| file.is_file()))
}

/// The SDK that is taken where no `global.json` decides.
fn newest(installed: Vec<Version>, reason: String) -> Result<Effective> {
    let version = installed
        .into_iter()
        .max()
        .context("no .NET SDK is installed. Install one from https://dot.net")?;
    Ok(Effective {
        version,
        global_json: None,
        reason,
    })
}

/// The SDK that the rule in `file` decides on. It is an error if none satisfies the rule.
fn apply(rule: &Rule, file: PathBuf, installed: &[Version]) -> Result<Effective> {
    // The host of .NET 10 brought `paths`, and refuses a runtime's version where an SDK's belongs.
    let has_new_host = sdks::runtimes()?
        .iter()
        .any(|runtime| runtime.version.major >= 10);
    let chosen = match &rule.paths {
        Some(paths) if has_new_host => rule.choose_in(paths, &file, installed),
        _ => rule.choose(installed),
    };
    let request = format!("{} asks for {}", file.display(), rule.describe());
    let Some(version) = chosen else {
        let listed: Vec<_> = installed.iter().map(Version::to_string).collect();
        let hint = if has_new_host && rule.names_runtime_version() {
            " An SDK's third number is at least 100."
        } else {
            ""
        };
        bail!(
            "{request}, and no SDK satisfies that.{hint} Installed: {}. Install one that does, or edit the file",
            listed.join(", ")
        );
    };
    Ok(Effective {
        version,
        global_json: Some(file),
        reason: request,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_policy_rolls_as_far_as_it_may() {
        let installed = [
            "8.0.101", "8.0.105", "8.0.301", "8.0.302", "8.0.400", "9.0.100",
        ];
        let installed = installed.map(|text| parse_version(text).unwrap());
        for (version, policy, expected) in [
            ("8.0.101", "patch", Some("8.0.101")),
            ("8.0.102", "patch", Some("8.0.105")),
            ("8.0.102", "disable", None),
            ("8.0.101", "latestPatch", Some("8.0.105")),
            ("8.0.200", "feature", Some("8.0.302")),
            ("8.0.200", "LATESTFEATURE", Some("8.0.400")),
            ("8.0.500", "minor", None),
            ("8.0.500", "major", Some("9.0.100")),
        ] {
            let wishes = Wishes {
                version: Some(version.to_owned()),
                roll_forward: Some(policy.to_owned()),
                ..Wishes::default()
            };
            let chosen = Rule::new(wishes).unwrap().choose(&installed);
            assert_eq!(
                chosen.map(|sdk| sdk.to_string()).as_deref(),
                expected,
                "{version} {policy}"
            );
        }
    }
}
