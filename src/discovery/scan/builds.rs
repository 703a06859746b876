//! Decides which copies and builds of an assembly are listed, and which of their classes count.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::classes::{self, Candidate};
use super::registrations::{self, Registration};
use super::{Options, warning};
use crate::discovery::model::{CatalogAssembly, Class, Warning, WarningKind};
use crate::discovery::source_lines::SourceLines;
use crate::metadata::symbols::Assembly;
use crate::metadata::{Error, Result};
use crate::program;

/// One file's facts, before they are compared with the other files'.
pub struct Build {
    pub path: PathBuf,
    pub name: String,
    pub candidates: Vec<Candidate>,
    pub registrations: Vec<Registration>,
    pub assembly: Arc<Assembly>,
    pub is_reference: bool,
    /// Whether it lies under `obj`.
    pub is_intermediate: bool,
    pdb_failure: Option<Error>,
}

impl Build {
    pub fn read(assembly: &Arc<Assembly>, path: PathBuf, options: Options<'_>) -> Result<Self> {
        let mut lines = SourceLines::new(assembly, options.source_lines);
        let candidates = classes::read(assembly, &mut lines)?;
        Ok(Self {
            path,
            name: assembly.name()?.into_owned(),
            registrations: registrations::read(assembly)?,
            is_reference: assembly.is_reference()?,
            is_intermediate: false,
            assembly: assembly.clone(),
            candidates,
            pdb_failure: lines.into_failure(),
        })
    }
}

fn relative_to(root: &Path, path: &Path) -> String {
    program::relative(path, root).to_string_lossy().into_owned()
}

/// By the assembly's name in lower case, its builds in the order of preference.
pub fn group(mut builds: Vec<Build>, root: &Path) -> BTreeMap<String, Vec<Build>> {
    let path_of = |build: &Build| portable(&relative_to(root, &build.path));
    for build in &mut builds {
        build.is_intermediate = path_of(build)
            .split('/')
            .any(|folder| folder.eq_ignore_ascii_case("obj"));
    }
    builds.sort_by_cached_key(|build| {
        (
            build.is_reference,
            build.is_intermediate,
            path_of(build),
            build.path.clone(),
        )
    });
    let mut groups = BTreeMap::<String, Vec<Build>>::new();
    for build in builds {
        let group = groups.entry(build.name.to_lowercase()).or_default();
        if !build.is_reference || group.iter().all(|other| other.is_reference) {
            group.push(build);
        }
    }
    groups
}

/// The assemblies to list, in the order of their paths.
pub fn choose(
    groups: BTreeMap<String, Vec<Build>>,
    root: &Path,
    warnings: &mut Vec<Warning>,
) -> Vec<CatalogAssembly> {
    let mut from_elsewhere = BTreeMap::<String, Vec<Registration>>::new();
    for (name, group) in &groups {
        let mut missing = BTreeMap::new();
        for (build, registration) in group
            .iter()
            .flat_map(|build| build.registrations.iter().map(move |each| (build, each)))
        {
            let home = registration.assembly.to_lowercase();
            if !groups.contains_key(&home) {
                missing.entry(home).or_insert((build, registration));
            } else if home != *name {
                from_elsewhere
                    .entry(home)
                    .or_default()
                    .push(registration.clone());
            }
        }
        warnings.extend(
            missing
                .into_values()
                .filter(|(_, each)| !each.is_framework_type())
                .map(not_in_scan),
        );
    }

    let mut assemblies = Vec::new();
    for (name, group) in groups {
        let foreign = from_elsewhere.remove(&name).unwrap_or_default();
        let mut distinct: Vec<CatalogAssembly> = Vec::new();
        for build in group {
            let own = build
                .registrations
                .iter()
                .filter(|each| each.assembly.eq_ignore_ascii_case(&build.name));
            let registrations: Vec<_> = own.chain(&foreign).collect();
            let classes: Vec<_> = build
                .candidates
                .into_iter()
                .filter_map(|each| each.accept(&registrations))
                .collect();
            if classes.is_empty()
                || distinct
                    .iter()
                    .any(|listed| are_alike(&listed.classes, &classes))
            {
                continue;
            }
            if let Some(cause) = build.pdb_failure {
                warnings.push(warning(
                    WarningKind::UnusablePdb,
                    &build.path,
                    format!("its PDB gives no source lines: {cause}"),
                ));
            }
            let path = build.path.to_string_lossy().into_owned();
            distinct.push(CatalogAssembly {
                path,
                relative_path: relative_to(root, &build.path),
                classes,
            });
        }
        if distinct.len() > 1 {
            let is_said = |said: &Warning| {
                said.kind == WarningKind::BuildsDiffer
                    && distinct.iter().any(|build| build.path == said.path)
            };
            let has_no_contract = warnings.extract_if(.., |said| is_said(said)).count() > 0;
            warnings.push(builds_differ(&distinct, has_no_contract));
        }
        assemblies.append(&mut distinct);
    }
    assemblies.sort_by_cached_key(|assembly| portable(&assembly.relative_path));
    assemblies
}

/// A path that sorts alike on every platform.
fn portable(path: &str) -> String {
    path.replace(std::path::MAIN_SEPARATOR, "/")
}

fn are_alike(ours: &[Class], theirs: &[Class]) -> bool {
    ours.len() == theirs.len()
        && ours
            .iter()
            .zip(theirs)
            .all(|(ours, theirs)| ours.is_like(theirs))
}

fn builds_differ(builds: &[CatalogAssembly], has_no_contract: bool) -> Warning {
    let and = if has_no_contract {
        " and no contract is written"
    } else {
        ""
    };
    let paths: Vec<_> = builds
        .iter()
        .map(|build| build.relative_path.as_str())
        .collect();
    let message = format!(
        "builds of this assembly have different MCP members, so each is listed{and}: {}. \
         Rebuild or delete the stale one, or scan one folder",
        paths.join(", ")
    );
    Warning {
        kind: WarningKind::BuildsDiffer,
        path: builds[0].path.clone(),
        message,
    }
}

fn not_in_scan((build, registration): (&Build, &Registration)) -> Warning {
    let message = format!(
        "it registers {} from the assembly {}, of which this scan has no MCP members. Scan the folder that holds both",
        registration.type_name, registration.assembly
    );
    warning(WarningKind::RegisteredElsewhere, &build.path, message)
}
