//! The servers of an input that is either a build or a saved contract.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::contract::{Options, file};
use super::model::{Catalog, Contract, Facts, Server, Warning, WarningKind};
use super::scan::{self, scan};
use crate::program::Program;
use crate::support::config;

pub struct Input {
    /// There is at least one.
    pub servers: Vec<Server>,
    /// The libraries of those servers, in lower case.
    pub libraries: BTreeSet<String>,
    pub warnings: Vec<Warning>,
}

/// Fails unless every server of the input has a contract, so that no gate passes over one.
pub fn read(input: &Path, options: Options<'_>) -> Result<Input> {
    if file::is_contract(input) {
        let contract = file::load(input)?;
        if let Some(scenario) = options.scenario {
            expect_scenario(input, &contract, Some(&scenario.name))?;
        }
        return Ok(Input {
            servers: vec![saved(input, contract)],
            libraries: BTreeSet::new(),
            warnings: Vec::new(),
        });
    }
    let Catalog {
        servers,
        libraries,
        lacks_contract,
        mut warnings,
        ..
    } = scan(
        Program::open(input)?,
        scan::Options {
            source_lines: false,
            contract: options,
        },
        &|_, _| {},
    )?;
    if let Some(differing) = warnings
        .iter()
        .find(|each| lacks_contract && each.kind == WarningKind::BuildsDiffer)
    {
        bail!(
            "{} has a server with no contract: {}",
            input.display(),
            differing.message
        );
    }
    if servers.is_empty() {
        let reasons: Vec<_> = warnings
            .iter()
            .map(|warning| warning.message.as_str())
            .collect();
        let reason = if reasons.is_empty() {
            "no assembly there uses the official MCP SDK".to_owned()
        } else {
            reasons.join("; ")
        };
        bail!(
            "{} has no server with a contract: {reason}",
            input.display()
        );
    }
    // These are about mcp-metadata.json.
    warnings.retain(|warning| {
        !matches!(
            warning.kind,
            WarningKind::NothingFound | WarningKind::RegisteredElsewhere
        )
    });
    Ok(Input {
        servers,
        libraries,
        warnings,
    })
}

/// A warning for each JSON file with bytes that are not text which has been opened since the last call.
pub fn damaged_files() -> Vec<Warning> {
    let warning = |path: PathBuf| Warning {
        kind: WarningKind::NotText,
        path: path.to_string_lossy().into_owned(),
        message: config::NOT_TEXT.to_owned(),
    };
    config::take_damaged().into_iter().map(warning).collect()
}

/// Refuses a stored contract that holds for another scenario than the one that it is compared under.
/// One that names none may be compared under any.
pub fn expect_scenario(path: &Path, contract: &Contract, wanted: Option<&str>) -> Result<()> {
    match (contract.scenario.as_deref(), wanted) {
        (Some(own), Some(wanted)) if own != wanted => {
            bail!(
                "{} is the contract of the scenario `{own}`, not of `{wanted}`",
                path.display()
            )
        }
        (Some(own), None) => bail!(
            "{} is the contract of the scenario `{own}`, so name that scenario",
            path.display()
        ),
        _ => Ok(()),
    }
}

pub fn saved(path: &Path, contract: Contract) -> Server {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let name = name
        .strip_suffix(&file::name("", contract.scenario.as_deref()))
        .unwrap_or(&name)
        .to_owned();
    Server {
        name,
        path: path.to_string_lossy().into_owned(),
        sdk: None,
        contract,
        facts: Facts::default(),
    }
}

pub fn only(mut servers: Vec<Server>, input: &Path) -> Result<Server> {
    if servers.len() != 1 {
        let paths: Vec<_> = servers.iter().map(|server| server.path.as_str()).collect();
        bail!(
            "{} holds {} servers. Name one: {}",
            input.display(),
            paths.len(),
            paths.join(", ")
        );
    }
    Ok(servers.remove(0))
}
