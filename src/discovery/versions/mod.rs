//! Finds the versions of the libraries that a program runs with, and so which of their changes apply to it.

mod dependencies;
mod releases;

use std::cell::Cell;

pub use dependencies::Dependencies;
pub use releases::Change;
use releases::{Library, OLDEST_JSON, oldest_ai};
use semver::Version;

use super::model::{
    PROTOCOL_2025_JUNE, PROTOCOL_2025_MARCH, PROTOCOL_2025_NOVEMBER, PROTOCOL_2026_JULY,
};
use super::naming::Naming;
use super::reflection::{Module, World, is_sdk};

/// The switch in `runtimeconfig.json` that turns reflection-based JSON off.
const REFLECTION_SWITCH: &str = "System.Text.Json.JsonSerializer.IsReflectionEnabledByDefault";

/// The versions of the libraries that decide one program's contract.
pub struct Versions {
    sdk: LibraryVersion,
    ai: LibraryVersion,
    json: LibraryVersion,
    /// The changes that came after those versions.
    missing_changes: Vec<Change>,
    /// The library on whose assumed version an answer has rested since the last [`Self::take_doubt`].
    doubted: Cell<Option<Library>>,
    /// Whether `runtimeconfig.json` leaves reflection-based JSON on.
    pub has_reflection: bool,
}

/// The version of one library.
struct LibraryVersion {
    version: Version,
    /// Whether no file tells the version, so that this is only the oldest that it can be.
    is_assumed: bool,
}

impl LibraryVersion {
    fn known(version: Version) -> Self {
        Self {
            version,
            is_assumed: false,
        }
    }

    fn assumed(version: Version) -> Self {
        Self {
            version,
            is_assumed: true,
        }
    }
}

impl Versions {
    /// Finds the versions of a program's libraries. Gives `None` for a program that does not use the SDK.
    pub fn of(world: &World, dependencies: &Dependencies) -> Option<Self> {
        let shipped = |package: &str| {
            dependencies
                .version(package)
                .or_else(|| product_version(world, package))
        };
        let sdk = shipped(Library::Sdk.package())
            .or_else(|| shipped("ModelContextProtocol"))
            .or_else(|| referenced_version(&world.root, is_sdk))?;
        let ai = match shipped(Library::Ai.package()) {
            Some(version) => LibraryVersion::known(version),
            None => LibraryVersion::assumed(oldest_ai(&sdk)),
        };
        // Without a package of its own, System.Text.Json is the runtime's.
        let json = dependencies
            .version(Library::Json.package())
            .or_else(|| dependencies.runtime())
            .or_else(|| product_version(world, Library::Json.package()));
        let json = match json {
            Some(version) => LibraryVersion::known(version),
            None => LibraryVersion::assumed(oldest_json(&world.root)),
        };

        let mut versions = Self {
            sdk: LibraryVersion::known(sdk),
            ai,
            json,
            missing_changes: Vec::new(),
            doubted: Cell::new(None),
            has_reflection: has_reflection(&world.root),
        };
        for change in Change::ALL {
            if versions.found(change.library()).version < change.since() {
                versions.missing_changes.push(*change);
            }
        }
        Some(versions)
    }

    fn found(&self, library: Library) -> &LibraryVersion {
        match library {
            Library::Sdk => &self.sdk,
            Library::Ai => &self.ai,
            Library::Json => &self.json,
        }
    }

    pub fn sdk(&self) -> &Version {
        &self.sdk.version
    }

    /// Whether the program's libraries have a change.
    ///
    /// Ask only where the answer shows in the contract, since a "no" that rests on an assumed version leaves a doubt
    /// for [`Self::take_doubt`].
    pub fn has(&self, change: Change) -> bool {
        if !self.missing_changes.contains(&change) {
            return true;
        }
        let library = change.library();
        if self.found(library).is_assumed {
            self.doubted.set(Some(library));
        }
        false
    }

    /// Why the answers of [`Self::has`] since the last call may be wrong, if they may.
    pub fn take_doubt(&self) -> Option<String> {
        let library = self.doubted.take()?;
        let name = library.package();
        let version = &self.found(library).version;
        Some(format!(
            "it depends on the version of {name}, which is taken to be {version} since there is no deps.json"
        ))
    }

    /// Why the whole contract is only predicted, if a library lies outside the releases that the table is proved for.
    pub fn outside_table(&self) -> Option<String> {
        let (library, side) = Library::ALL.into_iter().find_map(|library| {
            let version = &self.found(library).version;
            let proved = library.proved_releases();
            if *version < proved.start {
                Some((library, "older"))
            } else if *version >= proved.end {
                Some((library, "newer"))
            } else {
                None
            }
        })?;
        let name = library.package();
        let version = &self.found(library).version;
        Some(format!(
            "{name} {version} is {side} than the versions whose rules are known, so this is a prediction"
        ))
    }

    /// The rules by which the program's SDK derives names and URIs.
    pub fn naming(&self) -> Naming {
        if self.has(Change::SnakeCase) {
            Naming::SnakeCase
        } else {
            Naming::KeepCase
        }
    }

    /// The newest revision of MCP that the program's SDK speaks.
    pub fn newest_protocol(&self) -> &'static str {
        if self.has(Change::Protocol2026July) {
            PROTOCOL_2026_JULY
        } else if self.has(Change::Protocol2025November) {
            PROTOCOL_2025_NOVEMBER
        } else if self.has(Change::Protocol2025June) {
            PROTOCOL_2025_JUNE
        } else {
            PROTOCOL_2025_MARCH
        }
    }
}

/// The package version of an assembly that lies beside the program.
fn product_version(world: &World, name: &str) -> Option<Version> {
    let attributes = world.module(name)?.assembly_attributes();
    let text = attributes.text("System.Reflection.AssemblyInformationalVersion")?;
    // The commit's hash follows a `+`.
    text.split('+').next()?.parse().ok()
}

/// The version of the first assembly that the program references and whose name `is_wanted`.
fn referenced_version(program: &Module, is_wanted: fn(&str) -> bool) -> Option<Version> {
    let references = program.references();
    let (_, numbers) = references.into_iter().find(|(name, _)| is_wanted(name))?;
    let [major, minor, patch] = numbers.map(u64::from);
    Some(Version::new(major, minor, patch))
}

/// The oldest System.Text.Json that a program can run with, which is no older than the runtime that it references.
fn oldest_json(program: &Module) -> Version {
    match referenced_version(program, |name| name == "System.Runtime") {
        Some(runtime) => runtime.max(OLDEST_JSON),
        None => OLDEST_JSON,
    }
}

/// Whether the program's `runtimeconfig.json` leaves reflection-based JSON on.
fn has_reflection(program: &Module) -> bool {
    let text = program.text_beside(&format!("{}.runtimeconfig.json", program.name));
    let config: serde_json::Value = text
        .and_then(|text| serde_json::from_str(&text).ok())
        .unwrap_or_default();
    config["runtimeOptions"]["configProperties"][REFLECTION_SWITCH] != false
}
