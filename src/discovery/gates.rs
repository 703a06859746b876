//! `check` and `diff` from their inputs, for the commands and the tools alike.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::check::{Baseline, Settings, check};
use super::contract::{Options, file};
use super::model::{Change, Contract, Facts, Finding, SESSION_PROTOCOL, Server, Warning};
use super::scenario::Scenario;
use super::{diff, input};
use crate::support::git;

pub struct Checked {
    pub findings: Vec<Finding>,
    pub in_baseline: usize,
}

pub fn check_all(servers: &[Server], settings: &Settings) -> Result<Checked> {
    let mut findings: Vec<_> = servers.iter().flat_map(|server| check(server, settings)).collect();
    let baseline = settings.baseline.as_deref().map(Baseline::load).transpose()?.unwrap_or_default();
    let in_baseline = findings.extract_if(.., |finding| baseline.holds(finding)).count();
    Ok(Checked { findings, in_baseline })
}

/// The old side of a diff.
pub enum Old<'a> {
    Input(&'a Path),
    /// A git revision, and the contract's path if it is not to be looked for.
    Committed(&'a str, Option<&'a Path>),
}

pub struct Compared {
    /// Each server of the new side, with its changes.
    pub servers: Vec<(Server, Vec<Change>)>,
    pub warnings: Vec<Warning>,
}

fn protocol_of(servers: &[Server]) -> Option<&'static str> {
    servers.iter().filter_map(|server| server.contract.protocol()).min()
}

/// A scanned side speaks the other's protocol, so that only real changes show.
pub fn compare(old: &Old<'_>, new: &Path, scenario: Option<&Scenario>) -> Result<Compared> {
    let read =
        |path: &Path, protocol, facts| input::servers(path, Options { protocol, facts, scenario, readings: false });
    let (mut after, mut warnings) = read(new, None, true)?;
    let mut before = match *old {
        Old::Input(path) => {
            let (servers, more) = read(path, protocol_of(&after), false)?;
            warnings.extend(more);
            servers
        }
        Old::Committed(revision, path) => {
            after.iter().map(|server| committed(revision, path, server)).collect::<Result<_>>()?
        }
    };
    for server in before.iter().filter(|_| !file::is_contract(new)) {
        input::expect_scenario(
            server.path.as_ref(),
            &server.contract,
            scenario.map(|scenario| scenario.name.as_str()),
        )?;
    }
    // A saved reply names no protocol. One without the newest protocol's fields is from an older one.
    let protocol = protocol_of(&before).or(Some(SESSION_PROTOCOL));
    if !file::is_contract(new) && protocol < protocol_of(&after) {
        after = read(new, protocol, true)?.0;
    }
    let is_one_each = before.len() == 1 && after.len() == 1;
    let mut servers = Vec::new();
    for server in after {
        let partner = before
            .iter()
            .position(|old| is_one_each || old.name == server.name)
            .map(|index| before.remove(index).contract);
        if partner.is_some() || !matches!(old, Old::Input(path) if file::is_contract(path)) {
            let changes = diff::diff(&partner.unwrap_or_else(|| Contract::new("")), &server.contract);
            servers.push((server, changes));
        }
    }
    for gone in before.into_iter().filter(|_| !file::is_contract(new) || servers.is_empty()).collect::<Vec<_>>() {
        let changes = diff::diff(&gone.contract, &Contract::new(""));
        servers.push((Server { facts: Facts::default(), ..gone }, changes));
    }
    Ok(Compared { servers, warnings })
}

fn committed(revision: &str, named: Option<&Path>, server: &Server) -> Result<Server> {
    let own = Path::new(&server.path);
    let path: PathBuf = match named.or(file::is_contract(own).then_some(own)) {
        Some(path) => path.to_owned(),
        None => git::find(revision, own, &file::name(&server.name, server.contract.scenario.as_deref()))?,
    };
    let document =
        git::document(revision, &path).with_context(|| format!("cannot read {} at {revision}", path.display()))?;
    Ok(Server { name: server.name.clone(), ..input::saved(&path, file::parse(&document)?) })
}
