//! The three libraries that decide a contract, and what changed in which release.

use std::cell::Cell;
use std::collections::BTreeMap;

use semver::Version;
use serde::Deserialize;

use super::naming::Naming;
use super::reflection::{Module, World, is_sdk};

#[derive(Clone, Copy, PartialEq)]
enum Library {
    Sdk,
    Ai,
    Json,
}
use Library::{Ai, Json, Sdk};

/// Each library's package, and the releases from the first to the one before the second for which the table is proved.
const LIBRARIES: [(&str, &str, &str); 3] = [
    ("ModelContextProtocol.Core", "0.8.0-0", "2.5.0-0"),
    ("Microsoft.Extensions.AI.Abstractions", "10.2.0", "11.1.0-0"),
    ("System.Text.Json", "10.0.0-0", "12.0.0-0"),
];

macro_rules! changes {
    ($($(#[$doc:meta])* $name:ident: $library:ident $since:literal;)*) => {
        #[derive(Clone, Copy)]
        pub enum Change { $($(#[$doc])* $name),* }
        const CHANGES: &[(Library, &str)] = &[$(($library, $since)),*];
    };
}

changes! {
    /// Enums are strings, and a title stands outside the annotations too.
    StringEnums: Sdk "0.3.0-0";
    Protocol2025June: Sdk "0.3.0-0";
    /// Names are in snake case, default URIs start `resource://mcp/`, and there is a default MIME type.
    SnakeCase: Sdk "0.3.0-preview.2";
    NamesValidated: Sdk "0.4.1-0";
    /// What a tool returns is appended to its description.
    ReturnsSuffix: Sdk "0.5.0-0";
    Protocol2025November: Sdk "0.7.0-0";
    TaskSupport: Sdk "0.7.0-0";
    TaskSupportRemoved: Sdk "2.0.0-0";
    Protocol2026July: Sdk "2.0.0-0";
    /// The HTTP transport keeps no sessions unless it is asked to.
    StatelessByDefault: Sdk "2.0.0-0";
    /// `$ref`s follow an output schema into its wrapper.
    WrappedRefs: Sdk "2.0.0-0";
    /// Wrappers keep the output schema under `$defs`.
    OutputDefs: Sdk "2.4.0-0";
    /// The input schema no longer has the tool's name and description.
    BareRoot: Ai "9.6.0-0";
    StringKeywords: Ai "9.7.0-0";
    DataAnnotations: Ai "9.8.0-0";
    /// An array of anything has `"items": {}`.
    AlwaysItems: Ai "9.8.0-0";
    DefaultValueAttribute: Ai "10.0.0-0";
    /// A `?` on a parameter adds `"null"` to it and to every reference below it.
    NullableParameters: Ai "10.3.0-0";
    RequiredAttribute: Ai "10.4.0-0";
    /// `[Optional]` without a constant gives a default of null.
    OptionalIsNull: Ai "10.5.0-0";
    ParameterNameAttribute: Ai "10.8.0-0";
    Base64Bytes: Json "11.0.0-0";
    Deprecated: Json "11.0.0-0";
    EncodedRefs: Json "11.0.0-0";
    NullableNamedFloats: Json "11.0.0-0";
}

/// By SDK release, the oldest Microsoft.Extensions.AI that it runs with.
const OLDEST_AI: [(&str, &str); 9] = [
    ("0.0.0", "9.5.0"),
    ("0.3.0-0", "9.6.0"),
    ("0.4.1-0", "10.0.0"),
    ("0.7.0-0", "10.2.0"),
    ("0.9.0-0", "10.3.0"),
    ("1.2.0-0", "10.4.1"),
    ("1.3.0-0", "10.5.2"),
    ("2.0.0-0", "10.8.3"),
    ("2.3.0-0", "10.11.0"),
];

pub struct Versions {
    /// By library: its version, and whether that is only the least that it can be.
    found: [(Version, bool); 3],
    has: Vec<bool>,
    /// The library whose assumed version an answer has rested on.
    assumed: Cell<Option<Library>>,
    /// Whether `runtimeconfig.json` leaves reflection-based JSON on.
    pub has_reflection: bool,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Dependencies {
    runtime_target: BTreeMap<String, String>,
    /// By `Name/Version`.
    libraries: BTreeMap<String, Dependency>,
}

#[derive(Deserialize)]
struct Dependency {
    #[serde(default)]
    r#type: String,
}

impl Dependencies {
    /// Empty where the assembly has no usable `deps.json`.
    pub fn of(module: &Module) -> Self {
        let text = module.text_beside(&format!("{}.deps.json", module.name));
        text.and_then(|text| serde_json::from_str(&text).ok())
            .unwrap_or_default()
    }

    /// The assemblies that were built with the program, and not taken from packages.
    pub fn projects(&self) -> impl Iterator<Item = &str> {
        let projects = self
            .libraries
            .iter()
            .filter(|(_, library)| library.r#type == "project");
        projects.filter_map(|(key, _)| key.split('/').next())
    }

    fn version(&self, package: &str) -> Option<Version> {
        self.libraries
            .keys()
            .find_map(|key| key.strip_prefix(package)?.strip_prefix('/')?.parse().ok())
    }

    fn runtime(&self) -> Option<Version> {
        format!(
            "{}.0",
            self.runtime_target
                .get("name")?
                .split_once("=v")?
                .1
                .split('/')
                .next()?
        )
        .parse()
        .ok()
    }
}

fn version(text: &str) -> Version {
    text.parse().unwrap_or(Version::new(0, 0, 0))
}

/// The package version of an assembly that lies beside the program.
fn product_version(world: &World, name: &str) -> Option<Version> {
    let attributes = world.module(name)?.assembly_attributes();
    attributes
        .text("System.Reflection.AssemblyInformationalVersion")?
        .split('+')
        .next()?
        .parse()
        .ok()
}

impl Versions {
    /// Gives `None` for a program that does not use the SDK.
    pub fn of(world: &World, dependencies: &Dependencies) -> Option<Self> {
        let shipped = |name: &str| {
            dependencies
                .version(name)
                .or_else(|| product_version(world, name))
        };
        let referenced = |is_wanted: fn(&str) -> bool| {
            let (_, numbers) = world
                .root
                .references()
                .into_iter()
                .find(|(name, _)| is_wanted(name))?;
            let [major, minor, patch] = numbers.map(u64::from);
            Some(Version::new(major, minor, patch))
        };
        let sdk = shipped(LIBRARIES[0].0)
            .or_else(|| shipped("ModelContextProtocol"))
            .or_else(|| referenced(is_sdk))?;
        let oldest_ai = || {
            OLDEST_AI
                .iter()
                .rfind(|(since, _)| sdk >= version(since))
                .map_or("0.0.0", |row| row.1)
        };
        let ai = shipped(LIBRARIES[1].0)
            .map_or_else(|| (version(oldest_ai()), true), |found| (found, false));
        let json = dependencies
            .version(LIBRARIES[2].0)
            .or_else(|| dependencies.runtime())
            .or_else(|| shipped(LIBRARIES[2].0));
        let oldest_json = || {
            referenced(|name| name == "System.Runtime")
                .max(Some(version("10.0.0")))
                .unwrap_or(version(""))
        };
        let json = json.map_or_else(|| (oldest_json(), true), |found| (found, false));

        let found = [(sdk, false), ai, json];
        let has = CHANGES
            .iter()
            .map(|(library, since)| found[*library as usize].0 >= version(since))
            .collect();
        let config = world
            .root
            .text_beside(&format!("{}.runtimeconfig.json", world.root.name));
        let config: serde_json::Value = config
            .and_then(|text| serde_json::from_str(&text).ok())
            .unwrap_or_default();
        let switch = &config["runtimeOptions"]["configProperties"]["System.Text.Json.JsonSerializer.IsReflectionEnabledByDefault"];
        Some(Self {
            found,
            has,
            assumed: Cell::new(None),
            has_reflection: switch != false,
        })
    }

    pub fn sdk(&self) -> &Version {
        &self.found[Sdk as usize].0
    }

    /// Ask only where the answer shows in the contract: it may leave a doubt for [`Self::take_doubt`].
    pub fn has(&self, change: Change) -> bool {
        let (library, has) = (CHANGES[change as usize].0, self.has[change as usize]);
        if !has && self.found[library as usize].1 {
            self.assumed.set(Some(library));
        }
        has
    }

    /// Why the answers since the last call may be wrong.
    pub fn take_doubt(&self) -> Option<String> {
        let library = self.assumed.take()? as usize;
        let (name, version) = (LIBRARIES[library].0, &self.found[library].0);
        Some(format!(
            "it depends on the version of {name}, which is taken to be {version} since there is no deps.json"
        ))
    }

    /// Why the whole contract is only predicted.
    pub fn outside_table(&self) -> Option<String> {
        LIBRARIES.iter().zip(&self.found).find_map(|((name, first, end), (found, _))| {
            let side = match found {
                _ if *found < version(first) => "older",
                _ if *found >= version(end) => "newer",
                _ => return None,
            };
            Some(format!("{name} {found} is {side} than the versions whose rules are known, so this is a prediction"))
        })
    }

    pub fn naming(&self) -> Naming {
        if self.has(Change::SnakeCase) {
            Naming::SnakeCase
        } else {
            Naming::KeepCase
        }
    }

    pub fn newest_protocol(&self) -> &'static str {
        let steps = [
            Change::Protocol2025June,
            Change::Protocol2025November,
            Change::Protocol2026July,
        ];
        super::model::PROTOCOLS[1 + steps.into_iter().filter(|step| self.has(*step)).count()]
    }
}
