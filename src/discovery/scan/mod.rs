//! From an input to a [`Catalog`].

mod builds;
mod classes;
mod details;
mod empty;
mod marks;
#[cfg(test)]
mod mutation_tests;
mod registrations;
mod source_lines;
mod survey;
mod values;
mod wire_name;

use std::path::Path;

use anyhow::{Result, bail};

use super::model::{Catalog, Warning, WarningKind};
use crate::program::Program;

#[derive(Clone, Copy, Default)]
pub struct Options {
    /// Whether to read PDBs.
    pub source_lines: bool,
}

/// Told how many files are done, of how many. It is called from any thread.
pub type Progress<'a> = &'a (dyn Fn(usize, usize) + Sync);

/// Finds the MCP members of a program. A file that cannot be read is a
/// warning, unless it is all there is.
pub fn scan(program: Program, options: Options, progress: Progress<'_>) -> Result<Catalog> {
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
        warnings.push(warning(WarningKind::NotBuilt, project, "it has not been built, so it is left out".to_owned()));
    }
    let reason = empty::likely_reason(&survey);
    let assemblies = builds::choose(survey.builds, &program.root, &mut warnings);
    if assemblies.is_empty() {
        warnings.push(warning(WarningKind::NothingFound, &program.input, empty::message(tally, &reason)));
    }
    warnings.sort_by(|a, b| (a.kind, &a.path, &a.message).cmp(&(b.kind, &b.path, &b.message)));
    Ok(Catalog { input: program.input, assemblies, warnings, tally })
}

fn warning(kind: WarningKind, path: &Path, message: String) -> Warning {
    Warning { kind, path: path.to_string_lossy().into_owned(), message }
}
