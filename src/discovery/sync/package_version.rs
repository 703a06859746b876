//! The id and the version of the NuGet package that a server is published in.

use anyhow::{Context, Result, ensure};

use super::source::{Source, Warnings};
use crate::discovery::model::Server;
use crate::discovery::reflection::World;
use crate::metadata::symbols::Assembly;
use crate::program::{self, PackageIdentity};

const ADVICE: &str = "Give it with --package-version";

pub struct Package {
    /// It is `None` where it is not certain.
    pub id: Option<String>,
    pub version: String,
}

pub fn of(source: &Source<'_>, warnings: &mut Warnings) -> Result<Package> {
    let identity = match program::package_identity(source.input)? {
        Some(identity) => Some(identity),
        None => identity_of_project(source.server)?,
    };
    let version = match (source.package_version, &identity) {
        (Some(given), _) => given.trim().to_owned(),
        (None, Some(identity)) if !identity.has_version_of_assembly => {
            let stated = identity.version.clone();
            stated.with_context(|| format!("the package's version is not certain. {ADVICE}"))?
        }
        (None, _) => own_version(source.server)?,
    };
    let is_plain = |each: char| each.is_ascii_alphanumeric() || ".-".contains(each);
    let normalized =
        program::normalized_version(&version).filter(|text| text.chars().all(is_plain));
    let version = normalized
        .with_context(|| format!("`{version}` is no version of a package, such as 1.2.0-beta"))?;

    let (id, stated) = identity.map_or((None, None), |identity| (identity.id, identity.version));
    let stated = stated.and_then(|stated| program::normalized_version(&stated));
    if let Some(stated) =
        stated.filter(|stated| *stated != version && source.package_version.is_none())
    {
        warnings.push(format!(
            "it gets the build's version {version}, though the project says {stated}. Build again if the project is right"
        ));
    }
    Ok(Package { id, version })
}

/// What the project says that built the server, since its package may have another version than its assembly.
fn identity_of_project(server: &Server) -> Result<Option<PackageIdentity>> {
    let is_build = server.facts.assembly.is_some();
    let project = is_build.then(|| program::project_of(server.path.as_ref()));
    match project.flatten() {
        Some(project) => program::package_identity(&project),
        None => Ok(None),
    }
}

/// The version that MSBuild gave the server's assembly, or the one that a saved contract records.
fn own_version(server: &Server) -> Result<String> {
    let assembly = server.facts.assembly.clone();
    if let Some(assembly) = assembly.and_then(|any| any.downcast::<Assembly>().ok()) {
        let attributes = World::new(&assembly).root.assembly_attributes();
        let version = attributes.text("System.Reflection.AssemblyInformationalVersion");
        let version = version.with_context(|| format!("the assembly has no version. {ADVICE}"))?;
        return Ok(version.to_owned());
    }
    let profile = server.contract.server.as_ref();
    let version = profile.and_then(|profile| profile.version.clone());
    let version = version.with_context(|| format!("the contract has no version. {ADVICE}"))?;
    // The SDK's default is the assembly's four numbers, which have lost any suffix such as `-beta`.
    let is_assembly_version = version.split('.').count() == 4 && !version.contains(['-', '+']);
    ensure!(
        !is_assembly_version,
        "the contract has only the assembly's version {version}, and not the package's. {ADVICE}"
    );
    Ok(version)
}
