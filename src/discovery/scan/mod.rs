//! From an input to a [`Catalog`].

mod builds;
mod classes;
mod details;
mod empty;
mod marks;
#[cfg(test)]
mod mutation_tests;
mod registrations;
mod servers;
mod survey;
mod values;
mod wire_name;

use std::path::Path;

use anyhow::{Result, bail};
use servers::Servers;

use super::model::{Catalog, Warning, WarningKind};
use crate::program::Program;

#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    /// Whether to read PDBs, and to complete each member's details from the contracts.
    pub source_lines: bool,
    pub contract: super::contract::Options<'a>,
}

/// Told how many files are done, of how many. It is called from any thread.
pub type Progress<'a> = &'a (dyn Fn(usize, usize) + Sync);

/// Finds the MCP members of a program. A file that cannot be read is a
/// warning, unless it is all there is.
pub fn scan(program: Program, options: Options<'_>, progress: Progress<'_>) -> Result<Catalog> {
    let mut survey = survey::survey(&program.files, options, progress);
    if program.is_one_assembly
        && let Some((path, cause)) = survey.unreadable.pop()
    {
        bail!("cannot read {}: {cause}", path.display());
    }
    survey.unreadable.extend(program.unlisted);
    let tally = survey.tally();

    let mut warnings = Vec::new();
    for (path, cause) in &survey.unreadable {
        warnings.push(warning(WarningKind::Unreadable, path, cause.to_string()));
    }
    for project in &program.unbuilt {
        warnings.push(warning(
            WarningKind::NotBuilt,
            project,
            "it has not been built, so it is left out".to_owned(),
        ));
    }
    let reason = empty::likely_reason(&survey);
    let groups = builds::group(survey.builds, &program.root);
    let contract = super::contract::Options {
        readings: options.source_lines,
        ..options.contract
    };
    let Servers {
        servers,
        readings,
        libraries,
    } = servers::read(&groups, &program.root, contract, &mut warnings);
    let lacks_contract = warnings
        .iter()
        .any(|warning| warning.kind == WarningKind::BuildsDiffer);
    let mut assemblies = builds::choose(groups, &program.root, &mut warnings);
    details::complete(&mut assemblies, &readings);
    let mut catalog = Catalog {
        input: program.input,
        assemblies,
        servers,
        libraries,
        lacks_contract,
        warnings,
        tally,
    };
    if catalog.is_empty() {
        let message = empty::built_in_code(&catalog.servers)
            .unwrap_or_else(|| empty::message(tally, &reason));
        catalog
            .warnings
            .push(warning(WarningKind::NothingFound, &catalog.input, message));
    }
    catalog
        .warnings
        .sort_by(|a, b| (a.kind, &a.path, &a.message).cmp(&(b.kind, &b.path, &b.message)));
    Ok(catalog)
}

fn warning(kind: WarningKind, path: &Path, message: String) -> Warning {
    Warning {
        kind,
        path: path.to_string_lossy().into_owned(),
        message,
    }
}
