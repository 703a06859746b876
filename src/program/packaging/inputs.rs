//! The packages that a command's input is, or will be packed into.

use std::path::Path;

use anyhow::{Context, Result, bail};

use super::evaluation::Evaluation;
use super::package::{Package, TextFile};
use super::{packed, planned};
use crate::program::file_names::{is_package, is_project, is_solution};
use crate::program::path::{absolute, paths_in};
use crate::program::solution;

/// A package's id and version. What is not certain is `None`.
pub struct PackageIdentity {
    pub id: Option<String>,
    pub version: Option<String>,
    /// Whether a project gives its package and its assembly one version, however that version is set.
    pub has_version_of_assembly: bool,
}

/// The identity of a `.nupkg`, or of a project's package. Any other input has none.
/// A package for one platform gives the id of the package that points to it.
pub fn package_identity(input: &Path) -> Result<Option<PackageIdentity>> {
    let input = absolute(input)?;
    let package = if is_package(&input) && !input.is_dir() {
        packed::read(&input).map(Some)
    } else if is_project(&input) && !input.is_dir() {
        planned::read(&input)
    } else {
        return Ok(None);
    };
    let package = package.with_context(|| format!("cannot read {}", input.display()))?;
    if let Some(damage) = package.as_ref().and_then(|package| package.damage.as_ref()) {
        bail!("cannot read the manifest of {}: {damage}", input.display());
    }
    let (id, version) = package.map_or((None, None), |package| (package.id, package.version));
    Ok(Some(PackageIdentity {
        id,
        version,
        has_version_of_assembly: is_project(&input) && has_one_version(&input)?,
    }))
}

/// Whether a project leaves both of these versions to the property `Version`.
fn has_one_version(project: &Path) -> Result<bool> {
    let evaluation = Evaluation::of(project, &TextFile::open(project)?)?;
    let names = ["PackageVersion", "InformationalVersion"];
    Ok(names
        .into_iter()
        .all(|name| evaluation.site(name).is_none()))
}

/// The package that the input is, or those of its projects. A folder stands for the projects directly in it.
pub fn packages_of(input: &Path) -> Result<Vec<Package>> {
    let input = absolute(input)?;
    let mut projects = if input.is_dir() {
        paths_in(&input)?.collect()
    } else if is_solution(&input) {
        solution::projects(&input)?
    } else if is_package(&input) {
        return Ok(vec![packed::read(&input)?]);
    } else {
        vec![input]
    };
    projects.sort();
    projects.dedup();
    Ok(projects
        .iter()
        .filter_map(|path| planned_package(path))
        .collect())
}

/// The package of a project. Of a file that cannot be read as a project, nothing is certain, so it gives none.
pub fn planned_package(project: &Path) -> Option<Package> {
    let project = absolute(project).ok().filter(|path| is_project(path))?;
    planned::read(&project).ok()?
}
