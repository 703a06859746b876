//! What `check` wants to know of start-up code, and the record of which paths through it have done what.

use std::rc::Rc;

use foldhash::HashMap;

use super::outcome::Site;
use crate::discovery::model::Kind;
use crate::discovery::reflection::Ty;

/// Something that start-up code does, and that a rule of `check` asks about.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Note {
    /// A class is searched for marked methods.
    Class(Kind, Ty),
    /// A class is registered together with the object that its methods are called on.
    Target(Kind, Ty),
    /// An assembly, by name, is searched for marked classes. The flag says whether it has any.
    Search(Kind, Rc<str>, bool),
    /// The server's instructions are set.
    Instructions,
    /// The stdio transport is chosen.
    Stdio,
    /// `MapMcp` with a constant pattern.
    Route(Rc<str>),
    /// `MapGroup` with a constant prefix.
    RouteGroup(Rc<str>),
    /// A write to standard output.
    Write(Site),
}

/// A note, with the instruction at which it is first made.
pub struct Event {
    pub note: Note,
    pub site: Site,
    /// Whether it happens on every path to the start of a stdio server.
    pub is_certain_over_stdio: bool,
}

/// A set of positions in the [`NoteLog`].
#[derive(Clone, Default)]
struct BitSet(Vec<u64>);

impl BitSet {
    const WORD_BITS: usize = u64::BITS as usize;

    fn insert(&mut self, index: usize) {
        let word = index / Self::WORD_BITS;
        if self.0.len() <= word {
            self.0.resize(word + 1, 0);
        }
        self.0[word] |= Self::mask(index);
    }

    fn contains(&self, index: usize) -> bool {
        let word = self.0.get(index / Self::WORD_BITS);
        word.is_some_and(|word| word & Self::mask(index) != 0)
    }

    fn intersect(&mut self, other: &Self) {
        self.0.truncate(other.0.len());
        for (ours, theirs) in self.0.iter_mut().zip(&other.0) {
            *ours &= theirs;
        }
    }

    fn mask(index: usize) -> u64 {
        1 << (index % Self::WORD_BITS)
    }
}

/// The notes that have been made on every path to a point in the code.
#[derive(Clone, Default)]
pub struct PathNotes {
    always: BitSet,
    /// The same for only the paths that choose the stdio transport. `None` if none does.
    over_stdio: Option<BitSet>,
}

impl PathNotes {
    /// Records that the current path chooses the stdio transport.
    pub fn choose_stdio(&mut self) {
        self.over_stdio = Some(self.always.clone());
    }

    /// Keeps only the notes that the other paths have made too.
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
pub struct NoteLog {
    positions: HashMap<Note, usize>,
    notes: Vec<(Note, Site)>,
    /// The notes that all the paths which have started a server have made.
    serving: PathNotes,
}

impl NoteLog {
    /// Records a note, both in the log and for the path that makes it.
    pub fn note(&mut self, note: Note, site: Site, path: &mut PathNotes) {
        let position = match self.positions.get(&note) {
            Some(position) => *position,
            None => {
                let position = self.notes.len();
                self.positions.insert(note.clone(), position);
                self.notes.push((note, site));
                position
            }
        };
        path.always.insert(position);
        if let Some(over_stdio) = &mut path.over_stdio {
            over_stdio.insert(position);
        }
    }

    /// Records that a path starts a server.
    pub fn serve(&mut self, path: &PathNotes) {
        self.serving.join(path);
    }

    /// Every note, in the order in which it was first made.
    pub fn into_events(self) -> Vec<Event> {
        let over_stdio = self.serving.over_stdio.unwrap_or_default();
        let event = |(position, (note, site))| Event {
            note,
            site,
            is_certain_over_stdio: over_stdio.contains(position),
        };
        self.notes.into_iter().enumerate().map(event).collect()
    }
}
