//! Facts from IL. Start-up code is interpreted with what is constant in it: both ways of a branch are taken, and
//! what all ways to the server's start have done is certain.

mod calls;
mod collections;
mod effects;
mod graph;
mod hosting;
mod instructions;
mod library;
mod machine;
mod options;
mod reach;
mod registration;
mod value;

use effects::{Condition, Ledger};
pub use effects::{Effect, Gap, Made, Site, Source};
pub use graph::Graph;
use machine::Machine;
pub use reach::Reaches;

use super::reflection::World;
use super::schema::Serializer;

/// What a program's start-up code does.
pub struct Startup {
    /// Whether it creates a server.
    pub is_found: bool,
    /// In the order in which they first happen.
    pub events: Vec<Event>,
    /// Every item that is made by `Create`, registered or not.
    pub made: Vec<std::rc::Rc<Made>>,
}

pub struct Event {
    pub effect: Effect,
    pub site: Site,
    /// Whether it happens on every way to a server's start, and to a stdio server's.
    pub is_certain: bool,
    pub is_certain_over_stdio: bool,
}

impl Startup {
    pub fn read(world: &World, graph: &Graph, standard: Serializer) -> Self {
        let mut machine = Machine::new(world, graph, standard);
        let main = world.root.entry_point();
        if let Some(main) = &main {
            machine.start(main);
        }
        // A framework calls overrides, constructors, and the methods of a start-up or command class.
        for is_last_resort in [false, true] {
            for root in graph.roots(main.is_some()) {
                let is_called = match is_last_resort {
                    false => root.is_virtual() || matches!(&*root.name(), ".ctor" | "ConfigureServices"),
                    true => !machine.has_served() && root.module().name == world.root.name,
                };
                if is_called && !machine.has_visited(&root) {
                    machine.start_perhaps(&root);
                }
            }
        }
        machine.finish()
    }

    pub fn site_of(&self, effect: &Effect) -> Option<&Site> {
        self.events.iter().find(|event| event.effect == *effect).map(|event| &event.site)
    }
}
