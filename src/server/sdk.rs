//! Tools on the installed SDKs and runtimes. Their results keep the dotnet CLI server's snake_case.

use anyhow::{Context, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::tool::{Call, Effect, Nothing, Tool};
use crate::program::global_json::effective_sdk;
use crate::program::sdks::{self, Installed};

/// Another name for a tool, and the tool's own.
pub const ALIAS: (&str, &str) = ("get_dot_net_info", "get_dotnet_info");

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::new(
            [
                "list_installed_sdks",
                "List SDKs",
                "Lists the installed .NET SDKs, oldest first.",
            ],
            Effect::ReadOnly,
            |_, Nothing {}| {
                sdks::sdks().map(|all| Sdks {
                    count: all.len(),
                    sdks: all.iter().map(Entry::of).collect(),
                })
            },
        ),
        Tool::new(
            [
                "list_installed_runtimes",
                "List runtimes",
                "Lists the installed .NET runtimes.",
            ],
            Effect::ReadOnly,
            |_, Nothing {}| {
                sdks::runtimes().map(|all| Runtimes {
                    count: all.len(),
                    runtimes: all.iter().map(Entry::of).collect(),
                })
            },
        ),
        Tool::new(
            [
                "get_effective_sdk",
                "Effective SDK",
                "Gives the SDK that dotnet uses in a folder, and the global.json that decides it.",
            ],
            Effect::ReadOnly,
            effective,
        ),
        Tool::new(
            [
                ALIAS.1,
                ".NET information",
                "Gives the SDK, runtime, system and architecture in use.",
            ],
            Effect::ReadOnly,
            info,
        ),
        Tool::new(
            [
                "check_sdk_version",
                "Check an SDK",
                "Says whether an SDK version is installed, and lists the closest.",
            ],
            Effect::ReadOnly,
            check,
        ),
        Tool::new(
            [
                "get_latest_sdk",
                "Latest SDK",
                "Gives the newest installed SDK.",
            ],
            Effect::ReadOnly,
            |_, Nothing {}| {
                let all = sdks::sdks()?;
                let Entry { version, path, .. } = Entry::of(
                    all.last()
                        .context("no .NET SDK is installed. Install one from https://dot.net")?,
                );
                Ok(Latest {
                    latest_version: version,
                    path,
                    total_sdks_installed: all.len(),
                })
            },
        ),
    ]
}

#[derive(Serialize, JsonSchema)]
struct Entry {
    #[serde(skip_serializing_if = "String::is_empty")]
    name: String,
    version: String,
    path: String,
}

impl Entry {
    fn of(installed: &Installed) -> Self {
        Self {
            name: installed.name.clone(),
            version: installed.version.to_string(),
            path: installed.path.display().to_string(),
        }
    }
}

#[derive(Serialize, JsonSchema)]
struct Sdks {
    count: usize,
    sdks: Vec<Entry>,
}

#[derive(Serialize, JsonSchema)]
struct Runtimes {
    count: usize,
    runtimes: Vec<Entry>,
}

#[derive(Serialize, JsonSchema)]
struct Latest {
    latest_version: String,
    path: String,
    total_sdks_installed: usize,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Folder {
    /// Default: the server's own.
    working_directory: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Effective {
    effective_version: String,
    working_directory: String,
    note: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    global_json: Option<String>,
}

fn effective(_: &Call<'_>, folder: Folder) -> Result<Effective> {
    let folder = std::path::absolute(
        folder
            .working_directory
            .as_deref()
            .filter(|path| !path.is_empty())
            .unwrap_or("."),
    )?;
    let found = effective_sdk(&folder)?;
    Ok(Effective {
        effective_version: found.version.to_string(),
        working_directory: folder.display().to_string(),
        note: found.reason,
        global_json: found.global_json.map(|file| file.display().to_string()),
    })
}

#[derive(Serialize, JsonSchema)]
struct Info {
    sdk_version: String,
    runtime_version: String,
    os_version: String,
    architecture: String,
}

fn info(_: &Call<'_>, Nothing {}: Nothing) -> Result<Info> {
    let info = sdks::info()?;
    let [sdk_version, runtime_version, os_version, architecture] = [
        info.sdk_version,
        info.runtime_version,
        info.os_version,
        info.architecture,
    ]
    .map(|value| value.unwrap_or_else(|| "Unknown".to_owned()));
    Ok(Info {
        sdk_version,
        runtime_version,
        os_version,
        architecture,
    })
}

#[derive(Deserialize, JsonSchema)]
struct Wanted {
    /// Such as 8.0.408, or 8 for any of .NET 8.
    version: String,
}

#[derive(Serialize, JsonSchema)]
struct Checked {
    requested_version: String,
    is_installed: bool,
    /// Those of the same major version, newest first.
    closest_matches: Vec<Entry>,
}

fn check(_: &Call<'_>, Wanted { version }: Wanted) -> Result<Checked> {
    let typed = version.trim().trim_start_matches(['v', 'V']).to_lowercase();
    let major = typed
        .split('.')
        .next()
        .and_then(|major| major.parse::<u64>().ok());
    let major = major.with_context(|| format!("`{version}` is not a version, such as 8.0.408"))?;
    let alike: Vec<_> = sdks::sdks()?
        .iter()
        .rev()
        .filter(|sdk| sdk.version.major == major)
        .map(Entry::of)
        .collect();
    let is_partial = typed.split('.').count() < 3;
    let is_installed = alike.iter().any(|sdk| {
        sdk.version == typed || (is_partial && sdk.version.starts_with(&format!("{typed}.")))
    });
    Ok(Checked {
        requested_version: version,
        is_installed,
        closest_matches: alike,
    })
}
