//! The result of running a program's start-up code.

use std::rc::Rc;

use foldhash::HashSet;

use super::domain::{Heap, ObjectId};
use super::notes::{Event, Note};
use super::outcome::{Gap, LibraryCall, Served, Site, StdoutLog};
use crate::discovery::declaration::Definition;
use crate::discovery::reflection::Ty;

/// What a program's start-up code does.
#[derive(Default)]
pub struct Startup {
    /// The server at each point where it may start, in the order in which they are met.
    pub servers: Vec<Served>,
    /// The gaps that may affect any of the servers.
    pub gaps: Vec<Gap>,
    /// Every item that is put into a container or a collection on some path, even if it is taken out again.
    pub registered: Vec<Rc<Definition>>,
    /// Every item that `Create` makes, registered or not.
    pub created: Vec<Rc<Definition>>,
    /// The items that a collection refuses because it holds another of that name.
    pub refused: Vec<Rc<Definition>>,
    /// What `check` wants to know, in the order in which it first happens.
    pub events: Vec<Event>,
    /// The host of a server at each point where it may start.
    pub hosts: Vec<StartedHost>,
    /// The calls of libraries on any service collection, in the order in which they are met.
    pub library_calls: Vec<LibraryCall>,
    /// The program's types that were given to code that is not followed.
    pub exposed_types: HashSet<Ty>,
    /// If logging is modelled, what it does at each start of a stdio server. `None` unless that is known to be a fault.
    pub stdout_logs: Vec<Option<StdoutLog>>,
}

/// A host as it is when its server starts.
pub struct StartedHost {
    /// What [`Served::origin`] is for the host's server.
    pub origin: u64,
    pub(super) heap: Heap,
    pub(super) provider: ObjectId,
}

impl Startup {
    /// Whether two runs have found the same servers, apart from the order of their items.
    pub(super) fn has_same_servers(&self, other: &Self) -> bool {
        let mut pairs = self.servers.iter().zip(&other.servers);
        self.servers.len() == other.servers.len()
            && pairs.all(|(ours, theirs)| ours.is_same_in_any_order(theirs))
    }

    /// Whether the start-up code creates a server.
    pub fn is_found(&self) -> bool {
        !self.servers.is_empty()
    }

    /// The gaps that affect every server, and then those of each server.
    pub fn all_gaps(&self) -> impl Iterator<Item = &Gap> {
        self.gaps
            .iter()
            .chain(self.servers.iter().flat_map(|server| &server.gaps))
    }

    /// The instruction at which something first happens, if it happens on any path.
    pub fn site_of(&self, note: &Note) -> Option<&Site> {
        self.events
            .iter()
            .find(|event| event.note == *note)
            .map(|event| &event.site)
    }
}
