//! Decides which assemblies of a scan get a contract.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::builds::Build;
use super::warning;
use crate::discovery::contract::{self, Found, Options};
use crate::discovery::model::{Reading, Server, Warning, WarningKind};
use crate::discovery::reflection::is_platform;
use crate::program;

/// What a test project's output has, beside its copies of the projects that it tests.
const TEST_HOSTS: [&str; 2] = ["testhost.dll", "Microsoft.Testing.Platform.dll"];

pub struct Servers {
    pub servers: Vec<Server>,
    pub readings: Vec<Reading>,
    /// The libraries of the servers, in lower case.
    pub libraries: BTreeSet<String>,
}

/// The builds of each assembly come in the order of preference. The servers are in the order of their names.
pub fn read(
    groups: &BTreeMap<String, Vec<Build>>,
    root: &Path,
    options: Options<'_>,
    warnings: &mut Vec<Warning>,
) -> Servers {
    let is_program = |build: &Build| {
        build
            .assembly
            .image
            .entry_point()
            .is_ok_and(|token| token != 0)
    };
    // Microsoft.Extensions.AI names MCP servers too, and is large.
    let mut order: Vec<_> = groups
        .iter()
        .filter(|(_, builds)| is_program(&builds[0]) || !is_platform(&builds[0].name))
        .collect();
    order.sort_by_key(|(_, builds)| !is_program(&builds[0]));

    let (mut servers, mut libraries) = (Vec::new(), BTreeSet::new());
    for (name, builds) in order {
        if libraries.contains(name) && !is_program(&builds[0]) {
            continue;
        }
        let read = |build: &Build| {
            contract::read(
                &build.assembly,
                build.path.to_string_lossy().into_owned(),
                options,
            )
        };
        let readings: Vec<Found> = distinct(builds).into_iter().filter_map(read).collect();
        libraries.extend(
            readings
                .iter()
                .flat_map(|reading| reading.libraries.iter().cloned()),
        );
        if readings
            .iter()
            .any(|reading| reading.server.contract != readings[0].server.contract)
        {
            let paths: Vec<_> = readings
                .iter()
                .map(|each| {
                    program::relative(each.server.path.as_ref(), root)
                        .display()
                        .to_string()
                })
                .collect();
            let message = format!(
                "builds of this assembly have different contracts, so none is written: {}. Scan one folder",
                paths.join(", ")
            );
            warnings.push(warning(
                WarningKind::BuildsDiffer,
                readings[0].server.path.as_ref(),
                message,
            ));
        } else {
            servers.extend(
                readings
                    .into_iter()
                    .next()
                    .map(|reading| (is_program(&builds[0]), reading)),
            );
        }
    }
    servers.retain(|(is_program, found)| {
        *is_program || !libraries.contains(&found.server.name.to_lowercase())
    });
    servers.sort_by(|a, b| a.1.server.name.cmp(&b.1.server.name));
    let readings = servers
        .iter_mut()
        .flat_map(|(_, found)| std::mem::take(&mut found.readings))
        .collect();
    Servers {
        servers: servers.into_iter().map(|(_, found)| found.server).collect(),
        readings,
        libraries,
    }
}

/// One copy of each build, from the folders that are most like the one that it runs in.
fn distinct(builds: &[Build]) -> Vec<&Build> {
    let rank = |build: &Build| {
        let has_versions = builds.len() == 1
            || build
                .assembly
                .file_beside(&format!("{}.deps.json", build.name))
                .is_some();
        let is_tests_copy = builds.len() > 1
            && TEST_HOSTS
                .iter()
                .any(|name| build.assembly.file_beside(name).is_some());
        (build.is_intermediate, is_tests_copy, !has_versions)
    };
    let mut ranked: Vec<_> = builds
        .iter()
        .filter(|build| !build.is_reference)
        .map(|build| (rank(build), build))
        .collect();
    let best = ranked.iter().map(|(rank, _)| *rank).min();
    let mut seen = BTreeSet::new();
    ranked.retain(|(rank, build)| Some(*rank) == best && seen.insert(build.assembly.image.head()));
    ranked.into_iter().map(|(_, build)| build).collect()
}
