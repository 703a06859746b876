//! From an input to a [`Catalog`].
//!
//! `survey` reads each file that mentions MCP into a build, and `builds` groups those by assembly. From the groups,
//! `servers` picks the assemblies that get a contract, and `listing` those whose members are listed.

mod builds;
mod classes;
mod details;
mod empty;
mod listing;
mod marks;
#[cfg(test)]
mod mutation_tests;
mod options;
mod registrations;
mod servers;
mod survey;
mod values;
mod wire_name;

use anyhow::{Result, bail};
use options::OnProgress;
pub use options::Options;

use super::contract;
use super::model::{Catalog, Warning, WarningKind};
use crate::program::Program;

/// Finds the MCP members of a program. A file that cannot be read is a warning, unless it is all there is.
pub fn scan(
    program: Program,
    options: Options<'_>,
    on_progress: OnProgress<'_>,
) -> Result<Catalog> {
    let mut survey = survey::survey(&program.files, options, on_progress);
    if program.is_one_assembly
        && let Some((path, cause)) = survey.unreadable.last()
    {
        bail!("cannot read {}: {cause}", path.display());
    }
    survey.unreadable.extend(program.unlisted);
    let tally = survey.tally();
    let why_empty = empty::likely_reason(&survey);

    let mut warnings = Vec::new();
    for (path, cause) in &survey.unreadable {
        warnings.push(Warning::new(
            WarningKind::Unreadable,
            path,
            cause.to_string(),
        ));
    }
    for project in &program.unbuilt {
        let message = "it has not been built, so it is left out";
        warnings.push(Warning::new(WarningKind::NotBuilt, project, message));
    }

    let groups = builds::group(survey.builds, &program.root);
    let contract_options = contract::Options {
        bindings: options.source_lines,
        ..options.contract
    };
    let found = servers::read(&groups, &program.root, contract_options, &mut warnings);
    // So far, only a server whose builds have different contracts has caused this warning.
    let lacks_contract = warnings
        .iter()
        .any(|warning| warning.kind == WarningKind::BuildsDiffer);
    let mut assemblies = listing::choose(groups, &program.root, &mut warnings);
    details::complete(&mut assemblies, &found.bindings);

    let mut catalog = Catalog {
        input: program.input,
        assemblies,
        servers: found.servers,
        libraries: found.libraries,
        lacks_contract,
        warnings,
        tally,
    };
    if catalog.is_empty() {
        let message = empty::built_in_code(&catalog.servers)
            .unwrap_or_else(|| empty::message(tally, &why_empty));
        let warning = Warning::new(WarningKind::NothingFound, &catalog.input, message);
        catalog.warnings.push(warning);
    }
    catalog
        .warnings
        .sort_by(|a, b| (a.kind, &a.path, &a.message).cmp(&(b.kind, &b.path, &b.message)));
    Ok(catalog)
}
