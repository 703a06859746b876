//! The id and the version of the NuGet package that a server is published in.

use anyhow::{Context, Result, ensure};

use super::source::Source;
use crate::discovery::model::Server;
use crate::discovery::reflection::World;
use crate::metadata::symbols::Assembly;
use crate::program::{self, PackageIdentity};

const ADVICE: &str = "Give it with --package-version";

pub struct Package {
    pub id: String,
    pub version: String,
}

pub fn of(source: &Source<'_>) -> Result<Package> {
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
    // NuGet leaves the build metadata, such as a commit's hash, out of a package's version.
    let version = version.split('+').next().unwrap_or_default();
    let is_version = version.starts_with(|first: char| first.is_ascii_digit())
        && version
            .chars()
            .all(|each| each.is_ascii_alphanumeric() || ".-".contains(each));
    ensure!(
        is_version,
        "`{version}` is no version of a package. {ADVICE}"
    );
    let id = identity.and_then(|identity| identity.id);
    Ok(Package {
        id: id.unwrap_or_else(|| source.server.name.clone()),
        version: version.to_owned(),
    })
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
