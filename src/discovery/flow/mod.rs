//! Facts from IL.
//!
//! Start-up code is run by an abstract interpreter: constants are computed, both paths of any other branch are taken,
//! and the paths are joined where they meet. The framework and the SDK are never opened. What is modelled of them is
//! in `framework`, `hosting` and `sdk`, and any other call may change whatever its arguments reach.

mod domain;
mod footprint;
mod framework;
mod graph;
mod hosting;
mod interpreter;
mod notes;
mod outcome;
mod reach;
mod sdk;

use std::rc::Rc;

pub use graph::{Graph, is_vendor};
use interpreter::Machine;
pub use notes::{Event, Note};
pub use outcome::*;
pub use reach::Reaches;

use super::model::Transport;
use super::naming::Naming;
use super::reflection::World;
use super::scenario::Scenario;
use super::schema::Serializer;

/// What decides a run besides the program's code.
#[derive(Clone)]
pub struct Conditions<'a> {
    /// Without one, the arguments, the environment and the configuration may be anything.
    pub scenario: Option<&'a Scenario>,
    /// The SDK's own serializer options.
    pub serializer: Rc<Serializer>,
    pub naming: Naming,
    pub is_stateless_by_default: bool,
}

/// What a program's start-up code does.
#[derive(Default)]
pub struct Startup {
    /// The server at each point where it may start, in the order in which they are met.
    pub servers: Vec<Served>,
    /// What may affect any of them.
    pub gaps: Vec<Gap>,
    /// Every item that is put into a container or a collection on some path, even if it is taken out again.
    pub registered: Vec<Rc<Definition>>,
    /// Every item that `Create` makes, registered or not.
    pub created: Vec<Rc<Definition>>,
    /// The items that a collection refuses because it holds another of that name.
    pub refused: Vec<Rc<Definition>>,
    /// What `check` wants to know, in the order in which it first happens.
    pub events: Vec<Event>,
}

impl Startup {
    pub fn read(world: &World, graph: &Graph, conditions: &Conditions<'_>) -> Self {
        let mut machine = Machine::new(world, graph, conditions);
        machine.run_program();
        let has_assumed = machine.has_assumed;
        let mut startup = machine.finish();
        // What .NET does not fix must not decide anything. A run that assumes the opposite shows whether it does.
        if has_assumed {
            let mut machine = Machine::new(world, graph, conditions);
            machine.is_second_run = true;
            machine.run_program();
            let reversed = machine.finish();
            let agree = |(ours, theirs): (&Served, &Served)| ours.is_same_in_any_order(theirs);
            if startup.servers.len() != reversed.servers.len()
                || !startup.servers.iter().zip(&reversed.servers).all(agree)
            {
                let site = startup.servers.first().map(|server| server.site.clone());
                startup.gaps.extend(site.map(|site| Gap {
                    scope: Scope::Everything,
                    cause: Cause::Order,
                    site,
                }));
            }
        }
        startup
    }

    /// Whether it creates a server.
    pub fn is_found(&self) -> bool {
        !self.servers.is_empty()
    }

    /// The gaps of all its servers.
    pub fn all_gaps(&self) -> impl Iterator<Item = &Gap> {
        self.gaps
            .iter()
            .chain(self.servers.iter().flat_map(|server| &server.gaps))
    }

    pub fn site_of(&self, note: &Note) -> Option<&Site> {
        self.events
            .iter()
            .find(|event| event.note == *note)
            .map(|event| &event.site)
    }
}
