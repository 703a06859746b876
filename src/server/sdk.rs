//! Tools on the installed SDKs and runtimes. Their results keep the dotnet CLI server's snake_case.

use anyhow::{Context, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::tool::{Call, Effect, Nothing, Tool};
use crate::program::global_json::effective_sdk;
use crate::program::sdks::{self, Installed};

pub const INFO_TOOL: &str = "get_dotnet_info";
/// Another name under which that tool can be called, and which is not listed.
pub const INFO_TOOL_ALIAS: &str = "get_dot_net_info";

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::new(
            [
                "list_installed_sdks",
                "List SDKs",
                "Lists the installed .NET SDKs, oldest first.",
            ],
            Effect::ReadOnly,
            list_sdks,
        ),
        Tool::new(
            [
                "list_installed_runtimes",
                "List runtimes",
                "Lists the installed .NET runtimes.",
            ],
            Effect::ReadOnly,
            list_runtimes,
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
                INFO_TOOL,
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
            latest,
        ),
    ]
}

// An installed SDK or runtime. Only a runtime has a name.
#[derive(Serialize, JsonSchema)]
struct Installation {
    #[serde(skip_serializing_if = "String::is_empty")]
    name: String,
    version: String,
    path: String,
}

impl Installation {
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
    sdks: Vec<Installation>,
}

fn list_sdks(_: &Call<'_>, _: Nothing) -> Result<Sdks> {
    let sdks: Vec<_> = sdks::sdks()?.iter().map(Installation::of).collect();
    Ok(Sdks {
        count: sdks.len(),
        sdks,
    })
}

#[derive(Serialize, JsonSchema)]
struct Runtimes {
    count: usize,
    runtimes: Vec<Installation>,
}

fn list_runtimes(_: &Call<'_>, _: Nothing) -> Result<Runtimes> {
    let runtimes: Vec<_> = sdks::runtimes()?.iter().map(Installation::of).collect();
    Ok(Runtimes {
        count: runtimes.len(),
        runtimes,
    })
}

#[derive(Serialize, JsonSchema)]
struct Latest {
    latest_version: String,
    path: String,
    total_sdks_installed: usize,
}

fn latest(_: &Call<'_>, _: Nothing) -> Result<Latest> {
    let all = sdks::sdks()?;
    let newest = all
        .last()
        .context("no .NET SDK is installed. Install one from https://dot.net")?;
    let Installation { version, path, .. } = Installation::of(newest);
    Ok(Latest {
        latest_version: version,
        path,
        total_sdks_installed: all.len(),
    })
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct EffectiveArguments {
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

fn effective(_: &Call<'_>, arguments: EffectiveArguments) -> Result<Effective> {
    let given = arguments.working_directory.filter(|path| !path.is_empty());
    let folder = std::path::absolute(given.as_deref().unwrap_or("."))?;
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

fn info(_: &Call<'_>, _: Nothing) -> Result<Info> {
    let info = sdks::info()?;
    let or_unknown = |value: Option<String>| value.unwrap_or_else(|| "Unknown".to_owned());
    Ok(Info {
        sdk_version: or_unknown(info.sdk_version),
        runtime_version: or_unknown(info.runtime_version),
        os_version: or_unknown(info.os_version),
        architecture: or_unknown(info.architecture),
    })
}

#[derive(Deserialize, JsonSchema)]
struct CheckArguments {
    /// Such as 8.0.408, or 8 for any of .NET 8.
    version: String,
}

#[derive(Serialize, JsonSchema)]
struct SdkCheck {
    requested_version: String,
    is_installed: bool,
    /// Those of the same major version, newest first.
    closest_matches: Vec<Installation>,
}

fn check(_: &Call<'_>, CheckArguments { version }: CheckArguments) -> Result<SdkCheck> {
    let typed = version.trim().trim_start_matches(['v', 'V']).to_lowercase();
    let major = typed
        .split('.')
        .next()
        .and_then(|major| major.parse::<u64>().ok());
    let major = major.with_context(|| format!("`{version}` is not a version, such as 8.0.408"))?;
    let same_major: Vec<_> = sdks::sdks()?
        .iter()
        .rev()
        .filter(|sdk| sdk.version.major == major)
        .map(Installation::of)
        .collect();
    let is_partial = typed.split('.').count() < 3;
    let is_installed = same_major.iter().any(|sdk| {
        sdk.version == typed || (is_partial && sdk.version.starts_with(&format!("{typed}.")))
    });
    Ok(SdkCheck {
        requested_version: version,
        is_installed,
        closest_matches: same_major,
    })
}
