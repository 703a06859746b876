//! Decides which assemblies of a scan get a contract.

use std::collections::BTreeSet;
use std::path::Path;

use super::builds::{Build, BuildGroups};
use crate::discovery::contract::{self, FoundServer, Options};
use crate::discovery::model::{MethodBinding, Server, Warning, WarningKind};
use crate::discovery::reflection::is_platform;
use crate::program;

/// The files that a test project's output has, beside its copies of the projects that it tests.
const TEST_HOSTS: [&str; 2] = ["testhost.dll", "Microsoft.Testing.Platform.dll"];

/// The servers of one scan.
pub struct Servers {
    /// The servers in the order of their names.
    pub servers: Vec<Server>,
    pub bindings: Vec<MethodBinding>,
    /// The names of the servers' libraries, in lower case.
    pub libraries: BTreeSet<String>,
}

/// Reads the contract of each program, and of each library that is part of no program's server.
/// An assembly whose builds have different contracts gets a warning instead.
pub fn read(
    groups: &BuildGroups,
    root: &Path,
    options: Options<'_>,
    warnings: &mut Vec<Warning>,
) -> Servers {
    // The programs come first, since they tell which libraries need no contract of their own.
    let mut order: Vec<_> = groups.iter().collect();
    order.sort_by_key(|(_, builds)| !builds[0].is_program());

    let mut libraries = BTreeSet::new();
    let mut of_programs = Vec::new();
    let mut of_libraries = Vec::new();
    for (name, builds) in order {
        let is_program = builds[0].is_program();
        // Microsoft.Extensions.AI names MCP servers too, and is large.
        if !is_program && (is_platform(&builds[0].name) || libraries.contains(name)) {
            continue;
        }
        let per_build = read_builds(builds, options);
        for found in &per_build {
            libraries.extend(found.libraries.iter().cloned());
        }
        match agreed_server(per_build, root) {
            Ok(server) if is_program => of_programs.extend(server),
            Ok(server) => of_libraries.extend(server),
            Err(warning) => warnings.push(warning),
        }
    }
    // A library may have been read before the server that holds its items.
    of_libraries.retain(|found| !libraries.contains(&found.server.name.to_lowercase()));

    let mut all = of_programs;
    all.extend(of_libraries);
    all.sort_by(|a, b| a.server.name.cmp(&b.server.name));
    let mut servers = Vec::new();
    let mut bindings = Vec::new();
    for found in all {
        servers.push(found.server);
        bindings.extend(found.bindings);
    }
    Servers {
        servers,
        bindings,
        libraries,
    }
}

/// The server of each distinct build of one assembly.
fn read_builds(builds: &[Build], options: Options<'_>) -> Vec<FoundServer> {
    let mut servers = Vec::new();
    for build in best_copies(builds) {
        let path = build.path.to_string_lossy().into_owned();
        servers.extend(contract::read(&build.assembly, path, options));
    }
    servers
}

/// The first of the servers that were read from one assembly's builds, or a warning if their contracts differ.
fn agreed_server(servers: Vec<FoundServer>, root: &Path) -> Result<Option<FoundServer>, Warning> {
    if servers
        .iter()
        .all(|each| each.server.contract == servers[0].server.contract)
    {
        return Ok(servers.into_iter().next());
    }
    let paths: Vec<_> = servers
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
    Err(Warning::new(
        WarningKind::BuildsDiffer,
        &servers[0].server.path,
        message,
    ))
}

/// How unlike a build's folder is to the folder that the server runs in. Earlier fields weigh more.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct FolderRank {
    is_intermediate: bool,
    is_test_output: bool,
    lacks_deps_json: bool,
}

impl FolderRank {
    fn of(build: &Build) -> Self {
        let has_beside = |name: &str| build.assembly.file_beside(name).is_some();
        Self {
            is_intermediate: build.is_intermediate,
            is_test_output: TEST_HOSTS.into_iter().any(has_beside),
            lacks_deps_json: !has_beside(&format!("{}.deps.json", build.name)),
        }
    }
}

/// One copy of each distinct build, from the folders that are most like the one that the server runs in.
fn best_copies(builds: &[Build]) -> Vec<&Build> {
    let with_code = builds.iter().filter(|build| !build.is_reference);
    // A single build needs no look at the files beside it.
    if builds.len() == 1 {
        return with_code.collect();
    }
    let ranked: Vec<_> = with_code
        .map(|build| (FolderRank::of(build), build))
        .collect();
    let best_rank = ranked.iter().map(|(rank, _)| *rank).min();
    let mut seen_headers = BTreeSet::new();
    let mut copies = Vec::new();
    for (rank, build) in ranked {
        if Some(rank) != best_rank {
            continue;
        }
        let is_new = seen_headers.insert(build.assembly.image.head());
        if is_new {
            copies.push(build);
        }
    }
    copies
}
