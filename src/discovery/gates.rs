//! Runs `check` and `diff` on their inputs, for the command line and the MCP server alike.

use std::path::Path;

use anyhow::Result;

use super::check::{Baseline, Coverage, Settings, check};
use super::contract::{Options, file};
use super::diff::{Gate, Policy, Reserve};
use super::input::Subjects;
use super::model::{Contract, Facts, Finding, SESSION_PROTOCOL, Server, Warning};
use super::report::changes::Changed;
use super::scenario::Scenario;
use super::{committed, input};
use crate::program::packaging::planned_package;

/// The result of `check`.
pub struct Checked {
    /// The findings that are not in the baseline.
    pub findings: Vec<Finding>,
    /// How many findings were left out because the baseline holds them.
    pub in_baseline: usize,
}

/// Checks each server and package, and leaves out the findings that the baseline holds.
pub fn check_all(subjects: &Subjects, settings: &Settings) -> Result<Checked> {
    let findings = check(
        &subjects.servers,
        &subjects.packages,
        settings,
        Coverage::AllServers,
    );
    without_baseline(findings, settings)
}

/// As [`check_all`], for one project of a build, whose configuration and libraries may serve other projects too.
/// `built_version` is the `PackageVersion` of this build, if that is known.
pub fn check_project(
    server: &Server,
    project: &Path,
    built_version: Option<&str>,
    settings: &Settings,
) -> Result<Checked> {
    let servers = std::slice::from_ref(server);
    let mut package = planned_package(project);
    if let (Some(package), Some(built)) = (&mut package, built_version) {
        // A version from the command line may be a release's or only this build's, so it is not compared.
        package.version.take_if(|stated| stated != built);
    }
    let findings = check(servers, package.as_slice(), settings, Coverage::OneProject);
    without_baseline(findings, settings)
}

fn without_baseline(mut findings: Vec<Finding>, settings: &Settings) -> Result<Checked> {
    let baseline = match &settings.baseline {
        Some(path) => Baseline::load(path)?,
        None => Baseline::default(),
    };
    let total = findings.len();
    findings.retain(|finding| !baseline.holds(finding));
    Ok(Checked {
        in_baseline: total - findings.len(),
        findings,
    })
}

/// The old side of a diff.
pub enum OldSide<'a> {
    /// A build or a contract file.
    Input(&'a Path),
    /// A git revision, and the contract's path if that is not to be looked for.
    Committed(&'a str, Option<&'a Path>),
}

/// How two sides are compared.
pub struct DiffOptions<'a> {
    pub scenario: Option<&'a Scenario>,
    pub policy: &'a Policy,
    pub gate: Gate,
}

/// The result of `diff`.
pub struct Compared {
    /// Each server of the new side, and each that only the old side has.
    pub servers: Vec<Changed>,
    pub warnings: Vec<Warning>,
}

/// Reads both sides, and gives the changes of each server.
/// A side that is scanned speaks the other side's revision of MCP, so that only real changes show.
pub fn compare(old: &OldSide<'_>, new: &Path, options: &DiffOptions<'_>) -> Result<Compared> {
    let old_options = Options {
        scenario: options.scenario,
        ..Options::default()
    };
    // The facts give each change its source line.
    let new_options = Options {
        facts: true,
        ..old_options
    };
    let is_new_stored = file::is_contract(new);
    let mut new_input = input::read(new, new_options)?;
    let mut warnings = std::mem::take(&mut new_input.warnings);
    let new_protocol = oldest_protocol(&new_input.servers);

    let old_servers = match *old {
        OldSide::Input(path) => {
            let options = Options {
                protocol: new_protocol,
                ..old_options
            };
            let old_input = input::read(path, options)?;
            warnings.extend(old_input.warnings);
            old_input.servers
        }
        OldSide::Committed(revision, path) => committed::servers(revision, path, new, &new_input)?,
    };

    if !is_new_stored {
        let scenario = options.scenario.map(|scenario| scenario.name.as_str());
        for server in &old_servers {
            input::expect_scenario(server.path.as_ref(), &server.contract, scenario)?;
        }
        // A saved reply names no revision. It lacks the newest revision's fields, so it counts as the one before.
        let old_protocol = oldest_protocol(&old_servers).unwrap_or(SESSION_PROTOCOL);
        if new_protocol.is_some_and(|new_protocol| old_protocol < new_protocol) {
            let options = Options {
                protocol: Some(old_protocol),
                ..new_options
            };
            new_input = input::read(new, options)?;
        }
    }

    let old_servers = Side {
        servers: old_servers,
        is_one_file: matches!(old, OldSide::Input(path) if file::is_contract(path)),
    };
    let new_servers = Side {
        servers: new_input.servers,
        is_one_file: is_new_stored,
    };
    Ok(Compared {
        servers: compare_servers(old_servers, new_servers, options),
        warnings,
    })
}

/// The oldest revision of MCP that one of the servers speaks.
fn oldest_protocol(servers: &[Server]) -> Option<&'static str> {
    servers
        .iter()
        .filter_map(|server| server.contract.protocol())
        .min()
}

/// The servers of one side of a diff.
struct Side {
    servers: Vec<Server>,
    /// Whether the side is a contract file, which says nothing of any other server.
    is_one_file: bool,
}

/// Pairs the servers by name, and compares each pair. A server that has no partner is compared with an empty contract.
fn compare_servers(mut old: Side, new: Side, options: &DiffOptions<'_>) -> Vec<Changed> {
    let empty = Contract::new("");
    let mut reserve = Reserve::default();
    let mut changes_between = |before: &Contract, after: &Contract| {
        let policy = options.policy;
        policy.changes(before, after, options.gate, &mut reserve)
    };

    let is_one_each = old.servers.len() == 1 && new.servers.len() == 1;
    let mut changed = Vec::new();
    for server in new.servers {
        let is_partner = |other: &Server| is_one_each || other.name == server.name;
        let changes = match old.servers.iter().position(is_partner) {
            Some(position) => {
                let partner = old.servers.remove(position);
                changes_between(&partner.contract, &server.contract)
            }
            None if old.is_one_file => continue,
            None => changes_between(&empty, &server.contract),
        };
        changed.push(Changed { server, changes });
    }

    if new.is_one_file && !changed.is_empty() {
        return changed;
    }
    for mut server in old.servers {
        let changes = changes_between(&server.contract, &empty);
        server.facts = Facts::default();
        changed.push(Changed { server, changes });
    }
    changed
}
