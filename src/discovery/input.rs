//! The servers of an input that is either a build or a saved contract.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, bail};

use super::contract::{Options, file};
use super::model::{Catalog, Contract, Facts, Server, Warning, WarningKind};
use super::scan::{self, scan};
use crate::program::Program;
use crate::program::packaging::{Package, packages_of};
use crate::support::config;

/// What was read from one input.
pub struct Input {
    /// There is at least one server.
    pub servers: Vec<Server>,
    /// The names of the libraries of those servers, in lower case.
    pub libraries: BTreeSet<String>,
    pub warnings: Vec<Warning>,
}

/// Reads a contract file, or scans a build.
/// Fails unless every server of the input has a contract, so that no gate passes over a server.
pub fn read(input: &Path, options: Options<'_>) -> Result<Input> {
    if file::is_contract(input) {
        read_saved(input, options)
    } else {
        read_build(input, options)
    }
}

/// What `check` looks at in one input.
pub struct Subjects {
    /// There is at least one server, unless the input is a package that only points to others.
    pub servers: Vec<Server>,
    pub packages: Vec<Package>,
    pub warnings: Vec<Warning>,
}

impl Subjects {
    /// A sentence that says why no code is checked, if none is.
    pub fn unchecked_code(&self) -> Option<&'static str> {
        self.servers.is_empty().then_some(
            "This package only points to a package for each platform. To check the server's code, check one of those.",
        )
    }
}

/// As [`read`], with the packages that the input is or will be packed into.
pub fn read_subjects(input: &Path, options: Options<'_>) -> Result<Subjects> {
    let packages = packages_of(input);
    let is_servers_pointer = |package: &Package| {
        package.is_pointer && (package.has_type("McpServer") || package.packs_server_json())
    };
    if packages
        .as_ref()
        .is_ok_and(|all| all.iter().any(is_servers_pointer))
    {
        return Ok(Subjects {
            servers: Vec::new(),
            packages: packages?,
            warnings: Vec::new(),
        });
    }
    // Of an input that cannot be read at all, the scan's error says more.
    let Input {
        servers, warnings, ..
    } = read(input, options)?;
    Ok(Subjects {
        servers,
        packages: packages?,
        warnings,
    })
}

fn read_saved(path: &Path, options: Options<'_>) -> Result<Input> {
    let contract = file::load(path)?;
    if let Some(scenario) = options.scenario {
        expect_scenario(path, &contract, Some(&scenario.name))?;
    }
    Ok(Input {
        servers: vec![saved(path, contract)],
        libraries: BTreeSet::new(),
        warnings: Vec::new(),
    })
}

fn read_build(input: &Path, options: Options<'_>) -> Result<Input> {
    let scan_options = scan::Options {
        source_lines: false,
        contract: options,
    };
    let ignore_progress = |_, _| {};
    let mut catalog = scan(Program::open(input)?, scan_options, &ignore_progress)?;
    expect_contracts(input, &catalog)?;
    // These warnings are about mcp-metadata.json.
    catalog.warnings.retain(|warning| {
        !matches!(
            warning.kind,
            WarningKind::NothingFound | WarningKind::RegisteredElsewhere
        )
    });
    Ok(Input {
        servers: catalog.servers,
        libraries: catalog.libraries,
        warnings: catalog.warnings,
    })
}

/// Fails if the scan found no server, or a server without a contract.
fn expect_contracts(input: &Path, catalog: &Catalog) -> Result<()> {
    let input = input.display();
    let warnings = &catalog.warnings;
    let builds_differ = |warning: &&Warning| warning.kind == WarningKind::BuildsDiffer;
    if catalog.lacks_contract
        && let Some(warning) = warnings.iter().find(builds_differ)
    {
        bail!("{input} has a server with no contract: {}", warning.message);
    }
    if catalog.servers.is_empty() {
        let reasons: Vec<_> = warnings.iter().map(|each| each.message.as_str()).collect();
        let reason = if reasons.is_empty() {
            "no assembly there uses the official MCP SDK".to_owned()
        } else {
            reasons.join("; ")
        };
        bail!("{input} has no server with a contract: {reason}");
    }
    Ok(())
}

/// A warning for each JSON file that was opened since the last call and has bytes that are not text.
pub fn damaged_files() -> Vec<Warning> {
    let warning = |path| Warning::new(WarningKind::NotText, path, config::NOT_TEXT);
    config::take_damaged().into_iter().map(warning).collect()
}

/// Refuses a stored contract that holds for another scenario than the one that it is compared under.
/// A contract that names no scenario may be compared under any.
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

/// The server of a stored contract. Its name comes from the name of the file.
pub fn saved(path: &Path, contract: Contract) -> Server {
    let file_name = path.file_name().unwrap_or_default().to_string_lossy();
    let ending = file::name("", contract.scenario.as_deref());
    let name = file_name.strip_suffix(&ending).unwrap_or(&file_name);
    Server {
        name: name.to_owned(),
        path: path.to_string_lossy().into_owned(),
        sdk: None,
        contract,
        facts: Facts::default(),
    }
}

/// The one server of an input. Fails if there are several.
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
