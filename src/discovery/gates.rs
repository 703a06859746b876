//! `check` and `diff` from their inputs, for the commands and the tools alike.

use std::path::Path;

use anyhow::Result;

use super::check::{Baseline, Settings, check};
use super::contract::{Options, file};
use super::diff::{Gate, Policy, Reserve};
use super::model::{Contract, Facts, Finding, SESSION_PROTOCOL, Server, Warning};
use super::report::changes::Changed;
use super::scenario::Scenario;
use super::{committed, input};

// These are the former names.
pub use {DiffOptions as Terms, OldSide as Old};

pub struct Checked {
    pub findings: Vec<Finding>,
    pub in_baseline: usize,
}

pub fn check_all(servers: &[Server], settings: &Settings) -> Result<Checked> {
    let mut findings: Vec<_> = servers
        .iter()
        .flat_map(|server| check(server, settings))
        .collect();
    let baseline = settings
        .baseline
        .as_deref()
        .map(Baseline::load)
        .transpose()?
        .unwrap_or_default();
    let in_baseline = findings
        .extract_if(.., |finding| baseline.holds(finding))
        .count();
    Ok(Checked {
        findings,
        in_baseline,
    })
}

/// The old side of a diff.
pub enum OldSide<'a> {
    Input(&'a Path),
    /// A git revision, and the contract's path if it is not to be looked for.
    Committed(&'a str, Option<&'a Path>),
}

/// How two sides are compared.
pub struct DiffOptions<'a> {
    pub scenario: Option<&'a Scenario>,
    pub policy: &'a Policy,
    pub gate: Gate,
}

pub struct Compared {
    /// Each server of the new side, and each that only the old side has.
    pub servers: Vec<Changed>,
    pub warnings: Vec<Warning>,
}

fn protocol_of(servers: &[Server]) -> Option<&'static str> {
    servers
        .iter()
        .filter_map(|server| server.contract.protocol())
        .min()
}

/// A scanned side speaks the other's protocol, so that only real changes show.
pub fn compare(old: &OldSide<'_>, new: &Path, terms: &DiffOptions<'_>) -> Result<Compared> {
    let DiffOptions {
        scenario,
        policy,
        gate,
    } = *terms;
    let read = |path: &Path, protocol, facts| {
        input::read(
            path,
            Options {
                protocol,
                facts,
                scenario,
                readings: false,
            },
        )
    };
    let is_stored = file::is_contract(new);
    let mut after = read(new, None, true)?;
    let mut warnings = std::mem::take(&mut after.warnings);
    let mut before = match *old {
        OldSide::Input(path) => {
            let before = read(path, protocol_of(&after.servers), false)?;
            warnings.extend(before.warnings);
            before.servers
        }
        OldSide::Committed(revision, path) => committed::servers(revision, path, new, &after)?,
    };
    for server in before.iter().filter(|_| !is_stored) {
        let wanted = scenario.map(|scenario| scenario.name.as_str());
        input::expect_scenario(server.path.as_ref(), &server.contract, wanted)?;
    }
    // A saved reply names no protocol. One without the newest protocol's fields is from an older one.
    let protocol = protocol_of(&before).or(Some(SESSION_PROTOCOL));
    if !is_stored && protocol < protocol_of(&after.servers) {
        after = read(new, protocol, true)?;
    }

    let is_one_each = before.len() == 1 && after.servers.len() == 1;
    let (mut servers, mut reserve, nothing) = (Vec::new(), Reserve::default(), Contract::new(""));
    for server in after.servers {
        let position = before
            .iter()
            .position(|old| is_one_each || old.name == server.name);
        let partner = position.map(|position| before.remove(position).contract);
        if partner.is_some() || !matches!(old, OldSide::Input(path) if file::is_contract(path)) {
            let changes = policy.changes(
                partner.as_ref().unwrap_or(&nothing),
                &server.contract,
                gate,
                &mut reserve,
            );
            servers.push(Changed { server, changes });
        }
    }
    if !is_stored || servers.is_empty() {
        for gone in before {
            let changes = policy.changes(&gone.contract, &nothing, gate, &mut reserve);
            servers.push(Changed {
                server: Server {
                    facts: Facts::default(),
                    ..gone
                },
                changes,
            });
        }
    }
    Ok(Compared { servers, warnings })
}
