//! What `check` wants to know of start-up code, and the record of which paths through it have done what.

use std::rc::Rc;

use foldhash::HashMap;

use super::Site;
use crate::discovery::model::Kind;
use crate::discovery::reflection::Ty;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Note {
    /// A class is searched for marked methods.
    Class(Kind, Ty),
    /// An assembly, by name, is searched for marked classes. The flag says whether it has any.
    Search(Kind, Rc<str>, bool),
    Instructions,
    Stdio,
    /// A host that logs to the console.
    DefaultHost,
    /// `MapMcp` with a constant pattern.
    Route(Rc<str>),
    /// `MapGroup` with a constant prefix.
    RouteGroup(Rc<str>),
    /// A write to standard output.
    Write(Site),
}

pub struct Event {
    pub note: Note,
    pub site: Site,
    /// Whether it happens on every path to the start of a stdio server.
    pub is_certain_over_stdio: bool,
}

/// A set of positions in the ledger.
#[derive(Clone, Default)]
struct Bits(Vec<u64>);

impl Bits {
    fn set(&mut self, index: usize) {
        self.0.resize(self.0.len().max(index / 64 + 1), 0);
        self.0[index / 64] |= 1 << (index % 64);
    }

    fn has(&self, index: usize) -> bool {
        self.0
            .get(index / 64)
            .is_some_and(|word| word >> (index % 64) & 1 == 1)
    }

    fn intersect(&mut self, other: &Self) {
        self.0.truncate(other.0.len());
        for (ours, theirs) in self.0.iter_mut().zip(&other.0) {
            *ours &= theirs;
        }
    }
}

/// The notes that have been made on every path to a point in the code.
#[derive(Clone, Default)]
pub struct Marks {
    always: Bits,
    /// The same for only the paths that choose the stdio transport. `None` if none does.
    over_stdio: Option<Bits>,
}

impl Marks {
    pub fn choose_stdio(&mut self) {
        self.over_stdio = Some(self.always.clone());
    }

    pub fn join(&mut self, other: &Self) {
        self.always.intersect(&other.always);
        match (&mut self.over_stdio, &other.over_stdio) {
            (Some(ours), Some(theirs)) => ours.intersect(theirs),
            (None, theirs) => self.over_stdio.clone_from(theirs),
            (Some(_), None) => {}
        }
    }
}

/// Every note that any path has made.
#[derive(Default)]
pub struct Ledger {
    positions: HashMap<Note, usize>,
    notes: Vec<(Note, Site)>,
    /// The marks of the paths that have started a server.
    serving: Marks,
}

impl Ledger {
    pub fn note(&mut self, note: Note, site: Site, marks: &mut Marks) {
        let position = *self.positions.entry(note).or_insert_with_key(|note| {
            self.notes.push((note.clone(), site));
            self.notes.len() - 1
        });
        marks.always.set(position);
        if let Some(bits) = &mut marks.over_stdio {
            bits.set(position);
        }
    }

    pub fn serve(&mut self, marks: &Marks) {
        self.serving.join(marks);
    }

    pub fn into_events(self) -> Vec<Event> {
        let is_certain = |position| {
            self.serving
                .over_stdio
                .as_ref()
                .is_some_and(|bits| bits.has(position))
        };
        let event = |(position, (note, site))| Event {
            note,
            site,
            is_certain_over_stdio: is_certain(position),
        };
        self.notes.into_iter().enumerate().map(event).collect()
    }
}
