//! Decides which builds of each assembly are listed, and which of their classes count.

use std::collections::BTreeMap;
use std::path::Path;

use super::builds::{Build, BuildGroups, portable};
use super::registrations::Registration;
use crate::discovery::model::{CatalogAssembly, Class, Warning, WarningKind};

/// The assemblies to list, in the order of their paths.
pub fn choose(
    groups: BuildGroups,
    root: &Path,
    warnings: &mut Vec<Warning>,
) -> Vec<CatalogAssembly> {
    let mut foreign_by_assembly = foreign_registrations(&groups, warnings);
    let mut assemblies = Vec::new();
    for (name, builds) in groups {
        let foreign = foreign_by_assembly.remove(&name).unwrap_or_default();
        let distinct = distinct_builds(builds, &foreign, root, warnings);
        if distinct.len() > 1 {
            warn_builds_differ(&distinct, warnings);
        }
        assemblies.extend(distinct);
    }
    assemblies.sort_by_cached_key(|assembly| portable(&assembly.relative_path));
    assemblies
}

/// For each assembly, by its name in lower case, the registrations of its classes that other assemblies make.
/// A registration of a class from an assembly outside the scan is a warning.
fn foreign_registrations(
    groups: &BuildGroups,
    warnings: &mut Vec<Warning>,
) -> BTreeMap<String, Vec<Registration>> {
    let mut foreign = BTreeMap::<String, Vec<Registration>>::new();
    for (name, builds) in groups {
        // Each assembly outside the scan is warned of only once, by its first registration.
        let mut outside = BTreeMap::new();
        for build in builds {
            for registration in &build.registrations {
                let home = registration.assembly.to_lowercase();
                if !groups.contains_key(&home) {
                    outside.entry(home).or_insert((build, registration));
                } else if home != *name {
                    foreign.entry(home).or_default().push(registration.clone());
                }
            }
        }
        for (build, registration) in outside.into_values() {
            if !registration.is_framework_type() {
                warnings.push(registered_elsewhere(build, registration));
            }
        }
    }
    foreign
}

fn registered_elsewhere(build: &Build, registration: &Registration) -> Warning {
    let message = format!(
        "it registers {} from the assembly {}, of which this scan has no MCP members. Scan the folder that holds both",
        registration.type_name, registration.assembly
    );
    Warning::new(WarningKind::RegisteredElsewhere, &build.path, message)
}

/// The builds of one assembly that have members, without those whose members a preferred build has too.
/// `foreign` are the registrations of the assembly's classes that other assemblies make.
fn distinct_builds(
    builds: Vec<Build>,
    foreign: &[Registration],
    root: &Path,
    warnings: &mut Vec<Warning>,
) -> Vec<CatalogAssembly> {
    let mut distinct: Vec<CatalogAssembly> = Vec::new();
    for build in builds {
        let relative_path = build.relative_path(root);
        let own = build
            .registrations
            .iter()
            .filter(|each| each.assembly.eq_ignore_ascii_case(&build.name));
        let registrations: Vec<_> = own.chain(foreign).collect();
        let classes: Vec<_> = build
            .candidates
            .into_iter()
            .filter_map(|candidate| candidate.accept(&registrations))
            .collect();
        if classes.is_empty()
            || distinct
                .iter()
                .any(|listed| are_alike(&listed.classes, &classes))
        {
            continue;
        }
        if let Some(cause) = build.pdb_failure {
            let message = format!("its PDB gives no source lines: {cause}");
            warnings.push(Warning::new(WarningKind::UnusablePdb, &build.path, message));
        }
        distinct.push(CatalogAssembly {
            path: build.path.to_string_lossy().into_owned(),
            relative_path,
            classes,
        });
    }
    distinct
}

/// Whether two builds have the same classes and members, wherever their code lies.
fn are_alike(ours: &[Class], theirs: &[Class]) -> bool {
    let mut pairs = ours.iter().zip(theirs);
    ours.len() == theirs.len() && pairs.all(|(ours, theirs)| ours.is_like(theirs))
}

/// Warns that several builds of one assembly are listed.
/// This warning takes the place of an earlier one which says that their contracts differ.
fn warn_builds_differ(builds: &[CatalogAssembly], warnings: &mut Vec<Warning>) {
    let is_about_contracts = |warning: &Warning| {
        warning.kind == WarningKind::BuildsDiffer
            && builds.iter().any(|build| build.path == warning.path)
    };
    let and_no_contract = if warnings.iter().any(is_about_contracts) {
        " and no contract is written"
    } else {
        ""
    };
    warnings.retain(|warning| !is_about_contracts(warning));
    let paths: Vec<_> = builds
        .iter()
        .map(|build| build.relative_path.as_str())
        .collect();
    let message = format!(
        "builds of this assembly have different MCP members, so each is listed{and_no_contract}: {}. \
         Rebuild or delete the stale one, or scan one folder",
        paths.join(", ")
    );
    warnings.push(Warning::new(
        WarningKind::BuildsDiffer,
        &builds[0].path,
        message,
    ));
}
