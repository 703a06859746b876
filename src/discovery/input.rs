//! The servers of an input that is either a build or a saved contract.

use std::path::Path;

use anyhow::{Result, bail};

use super::contract::{Options, file};
use super::model::{Contract, Facts, Server, Warning, WarningKind};
use super::scan::{self, scan};
use crate::program::Program;

/// There is at least one.
pub fn servers(input: &Path, options: Options<'_>) -> Result<(Vec<Server>, Vec<Warning>)> {
    if file::is_contract(input) {
        let contract = file::load(input)?;
        if let Some(scenario) = options.scenario {
            expect_scenario(input, &contract, Some(&scenario.name))?;
        }
        return Ok((vec![saved(input, contract)], Vec::new()));
    }
    let mut catalog =
        scan(Program::open(input)?, scan::Options { source_lines: false, contract: options }, &|_, _| {})?;
    if catalog.servers.is_empty() {
        let reasons: Vec<_> = catalog.warnings.iter().map(|warning| warning.message.as_str()).collect();
        let reason = if reasons.is_empty() {
            "no assembly there uses the official MCP SDK".to_owned()
        } else {
            reasons.join("; ")
        };
        bail!("{} has no server with a contract: {reason}", input.display());
    }
    // These are about mcp-metadata.json.
    catalog
        .warnings
        .retain(|warning| !matches!(warning.kind, WarningKind::NothingFound | WarningKind::RegisteredElsewhere));
    Ok((catalog.servers, catalog.warnings))
}

/// Refuses a stored contract that holds for another scenario than the one that it is compared under.
/// One that names none may be compared under any.
pub fn expect_scenario(path: &Path, contract: &Contract, wanted: Option<&str>) -> Result<()> {
    match (contract.scenario.as_deref(), wanted) {
        (Some(own), Some(wanted)) if own != wanted => {
            bail!("{} is the contract of the scenario `{own}`, not of `{wanted}`", path.display())
        }
        (Some(own), None) => bail!("{} is the contract of the scenario `{own}`, so name that scenario", path.display()),
        _ => Ok(()),
    }
}

pub fn saved(path: &Path, contract: Contract) -> Server {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let name = name.strip_suffix(&file::name("", contract.scenario.as_deref())).unwrap_or(&name).to_owned();
    Server { name, path: path.to_string_lossy().into_owned(), sdk: None, contract, facts: Facts::default() }
}

#[cfg(feature = "debugger")]
pub fn only(mut servers: Vec<Server>, input: &Path) -> Result<Server> {
    if servers.len() != 1 {
        let paths: Vec<_> = servers.iter().map(|server| server.path.as_str()).collect();
        bail!("{} holds {} servers. Name one: {}", input.display(), paths.len(), paths.join(", "));
    }
    Ok(servers.remove(0))
}
