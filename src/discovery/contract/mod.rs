//! From an assembly to the contract of its server.
//!
//! `sdk_server` runs the start-up code and reads each server that the code may start. `entries` says which methods
//! are on a server's lists, `item` describes each of them, and `lists` puts the descriptions into the contract.

mod apps;
mod calls;
mod described;
mod edits;
mod entries;
mod facts;
pub mod file;
mod functions;
mod gaps;
mod host_facts;
mod item;
mod lists;
mod modes;
mod options;
mod output;
mod parameters;
mod placement;
mod profile;
pub mod reply;
mod results;
mod sdk_server;
mod secrets;
mod services;

use std::collections::BTreeSet;
use std::sync::Arc;

pub use options::Options;

use super::model::{Contract, Doubt, Facts, Field, MethodBinding, Server};
use super::reflection::{Module, World};
use crate::metadata::symbols::Assembly;

/// An assembly that references an assembly whose name starts like this is a test project.
const TEST_FRAMEWORKS: [&str; 4] = [
    "xunit",
    "nunit.",
    "MSTest.",
    "Microsoft.VisualStudio.TestPlatform.",
];

/// The server of one assembly, with what the scan needs to know of it besides.
pub struct FoundServer {
    pub server: Server,
    /// For a server with start-up code, the names of its libraries that use the SDK, in lower case.
    pub libraries: BTreeSet<String>,
    /// The bindings are empty unless they were asked for.
    pub bindings: Vec<MethodBinding>,
}

/// Reads the server of an assembly. Gives `None` for a test project, and for an assembly that neither starts a server
/// nor marks anything.
pub fn read(assembly: &Arc<Assembly>, path: String, options: Options<'_>) -> Option<FoundServer> {
    let world = World::new(assembly);
    if is_test_project(&world.root) {
        return None;
    }
    let name = world.root.name.to_string();
    let mut general_doubts = Vec::new();
    let mut found = match functions::read(&world.root, options.protocol) {
        Some(contract) => FoundServer {
            server: Server {
                name,
                path,
                sdk: None,
                contract,
                facts: Facts::default(),
            },
            libraries: BTreeSet::new(),
            bindings: Vec::new(),
        },
        None => {
            let read = sdk_server::read(&world, options)?;
            general_doubts.extend(read.why_predicted);
            FoundServer {
                server: Server {
                    name,
                    path,
                    sdk: Some(read.sdk_version),
                    contract: read.contract,
                    facts: read.facts,
                },
                libraries: read.libraries,
                bindings: read.bindings,
            }
        }
    };
    general_doubts.extend(world.damage());
    found.server.facts.assembly = Some(assembly.clone());

    let contract = &mut found.server.contract;
    contract.scenario = options.scenario.map(|scenario| scenario.name.clone());
    finish(contract, &general_doubts);
    for mode in &mut contract.other_modes {
        finish(mode, &general_doubts);
    }
    Some(found)
}

fn is_test_project(module: &Module) -> bool {
    let is_test_framework =
        |name: &str| TEST_FRAMEWORKS.iter().any(|start| name.starts_with(start));
    module
        .references()
        .iter()
        .any(|(name, _)| is_test_framework(name))
}

/// Adds a doubt about everything for each of the reasons, and sorts the contract.
fn finish(contract: &mut Contract, reasons: &[String]) {
    for reason in reasons {
        let doubt = Doubt::about_server(Field::Everything, reason);
        contract.uncertain.push(doubt);
    }
    contract.sort();
}
