//! A program's `deps.json`, which names its packages, its projects and its runtime.

use std::collections::BTreeMap;

use semver::Version;
use serde::Deserialize;

use crate::discovery::reflection::Module;

/// The parts of `deps.json` that a contract depends on.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Dependencies {
    runtime_target: BTreeMap<String, String>,
    /// Each key has the form `Name/Version`.
    libraries: BTreeMap<String, Dependency>,
}

#[derive(Deserialize)]
struct Dependency {
    #[serde(default)]
    r#type: String,
}

impl Dependencies {
    /// Reads the `deps.json` beside an assembly. The result is empty where there is no usable file.
    pub fn of(module: &Module) -> Self {
        let text = module.text_beside(&format!("{}.deps.json", module.name));
        text.and_then(|text| serde_json::from_str(&text).ok())
            .unwrap_or_default()
    }

    /// The assemblies that were built with the program, and not taken from packages.
    pub fn projects(&self) -> impl Iterator<Item = &str> {
        self.libraries
            .iter()
            .filter(|(_, library)| library.r#type == "project")
            .filter_map(|(key, _)| key.split('/').next())
    }

    /// The version of a package that the program uses.
    pub(super) fn version(&self, package: &str) -> Option<Version> {
        self.libraries.keys().find_map(|key| {
            let version = key.strip_prefix(package)?.strip_prefix('/')?;
            version.parse().ok()
        })
    }

    /// The version of .NET that the program targets, from a name such as `.NETCoreApp,Version=v10.0/linux-x64`.
    pub(super) fn runtime(&self) -> Option<Version> {
        let (_, rest) = self.runtime_target.get("name")?.split_once("=v")?;
        let major_and_minor = rest.split('/').next()?;
        format!("{major_and_minor}.0").parse().ok()
    }
}
