//! Finds out from IL what a program's start-up code makes of an MCP server, and what a method can reach.
//!
//! Start-up code is run by an abstract interpreter: constants are computed, both paths of any other branch are taken,
//! and the abstract states of the paths are joined where they meet. The code of the framework and the SDK is never
//! read. `framework`, `hosting` and `sdk` hold models of their methods, and a call that has no model may change
//! whatever its arguments reach.

mod activation;
mod conditions;
mod configured;
mod domain;
mod footprint;
mod framework;
mod graph;
mod hosting;
mod interpreter;
mod notes;
mod outcome;
mod reach;
mod requests;
mod sdk;
mod startup;
#[cfg(test)]
mod tests;

pub use activation::{Activation, ItemKeys};
pub use conditions::Conditions;
pub use startup::Startup;

pub use graph::{Graph, is_vendor};
pub use notes::{Event, Note};
pub use outcome::{Cause, Gap, Listed, Scope, Served};
pub use reach::Reaches;
pub use requests::{client_request, unguarded_requests};

use crate::discovery::reflection::World;
use interpreter::Machine;

impl Startup {
    /// Runs the program's start-up code.
    ///
    /// What .NET does not fix, such as the order of a hash table, must not decide anything. If the run has had to
    /// assume such a thing, a second run assumes the opposite, and any difference puts everything in doubt.
    pub fn read(world: &World, graph: &Graph, conditions: &Conditions<'_>) -> Self {
        let mut machine = Machine::new(world, graph, conditions);
        machine.run_program();
        let has_assumed = machine.has_assumed;
        let mut startup = machine.finish();
        if !has_assumed {
            return startup;
        }

        let mut machine = Machine::new(world, graph, conditions);
        machine.is_second_run = true;
        machine.run_program();
        if !startup.has_same_servers(&machine.finish())
            && let Some(server) = startup.servers.first()
        {
            startup.gaps.push(Gap {
                scope: Scope::Everything,
                cause: Cause::Order,
                site: server.site.clone(),
            });
        }
        startup
    }
}
