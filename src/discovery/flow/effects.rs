//! What start-up code can do, and the record of which ways through it have done what.

use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::HashMap;
use serde_json::Value as Json;

use super::Event;
use crate::discovery::model::{Kind, Place};
use crate::discovery::reflection::{Method, Ty};
use crate::discovery::schema::Serializer;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Effect {
    Register(Kind, Source),
    /// An assembly, by name, is searched for marked classes. Whether it has any.
    Search(Kind, Rc<str>, bool),
    /// The container can supply this type. A generic one without arguments stands for all its instantiations.
    Service(Ty),
    /// Services whose types are not constants.
    UnknownServices,
    /// A container that is not the default one.
    OtherContainer,
    /// `None` if they are not constant.
    Instructions(Option<Rc<str>>),
    /// `None` for every kind.
    Gap(Option<Kind>, Gap),
    Stdio,
    /// A host that logs to the console.
    DefaultHost,
    AuthorizationFilters,
    Apps,
    Write(Site),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Source {
    /// The marked methods of a type.
    Type(Ty, Rc<Serializer>),
    Made(Rc<Made>),
}

/// Why a list cannot be known in full.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Gap {
    Handler,
    Filter,
    /// What is registered is not a constant.
    Unfollowed,
    /// An object of the program's own class is registered.
    Wrapped,
    /// Items are taken out of the collection.
    Changed,
    /// The collection is replaced, which drops what the container holds.
    Replaced,
    /// The builder is given to this method, whose code is not at hand.
    Extension(String),
    TooLong,
}

/// A call of `McpServerTool.Create` or its kin.
#[derive(PartialEq, Eq, Hash)]
pub struct Made {
    pub kind: Kind,
    pub method: Method,
    /// The options that were set, by the property's name. `None` is a value that is not constant.
    pub settings: BTreeMap<String, Option<Json>>,
    /// Whether any other may be set too.
    pub is_open: bool,
    pub serializer: Rc<Serializer>,
}

/// An instruction.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Site(pub Method, pub u32);

impl Site {
    pub fn place(&self) -> Place {
        self.0.place(Some(self.1))
    }
}

#[derive(Clone, Copy)]
pub enum Condition {
    Served,
    OverStdio,
}

#[derive(Clone, Default)]
struct Bits(Vec<u64>);

impl Bits {
    fn set(&mut self, index: usize) {
        self.0.resize(self.0.len().max(index / 64 + 1), 0);
        self.0[index / 64] |= 1 << (index % 64);
    }

    fn has(&self, index: usize) -> bool {
        self.0.get(index / 64).is_some_and(|word| word >> (index % 64) & 1 == 1)
    }

    fn meet(&mut self, other: &Self) {
        self.0.truncate(other.0.len());
        self.0.iter_mut().zip(&other.0).for_each(|(ours, theirs)| *ours &= theirs);
    }
}

/// The effects that have happened on every way to a point in the code.
#[derive(Clone, Default)]
pub struct Marks {
    always: Bits,
    /// By condition, the same for only those ways that meet it. `None` if none does.
    given: [Option<Bits>; 2],
}

impl Marks {
    pub fn assume(&mut self, condition: Condition) {
        self.given[condition as usize] = Some(self.always.clone());
    }

    pub fn may_meet(&self, condition: Condition) -> bool {
        self.given[condition as usize].is_some()
    }

    pub fn merge(&mut self, other: &Self) {
        self.always.meet(&other.always);
        for (ours, theirs) in self.given.iter_mut().zip(&other.given) {
            match (&mut *ours, theirs) {
                (Some(ours), Some(theirs)) => ours.meet(theirs),
                (None, _) => ours.clone_from(theirs),
                (_, None) => {}
            }
        }
    }
}

/// Every effect that any way has had. Two ways that do the same have one effect.
#[derive(Default)]
pub struct Ledger {
    indexes: HashMap<Effect, usize>,
    effects: Vec<(Effect, Site)>,
    /// The marks of the ways that have started a host.
    running: Marks,
}

impl Ledger {
    /// Without marks, the effect may or may not happen.
    pub fn note(&mut self, effect: Effect, site: &Site, marks: Option<&mut Marks>) {
        let index = *self.indexes.entry(effect).or_insert_with_key(|effect| {
            self.effects.push((effect.clone(), site.clone()));
            self.effects.len() - 1
        });
        if let Some(Marks { always, given }) = marks {
            given.iter_mut().flatten().chain([always]).for_each(|bits| bits.set(index));
        }
    }

    pub fn run(&mut self, marks: &Marks) {
        self.running.merge(marks);
    }

    /// `last` is for a program in which no host is seen to start.
    pub fn into_events(self, last: &Marks) -> Vec<Event> {
        let holds = |condition: Condition, index: usize| {
            let bits = self.running.given[condition as usize].as_ref().or(last.given[condition as usize].as_ref());
            bits.is_some_and(|bits| bits.has(index))
        };
        let event = |(index, (effect, site))| Event {
            effect,
            site,
            is_certain: holds(Condition::Served, index),
            is_certain_over_stdio: holds(Condition::OverStdio, index),
        };
        self.effects.into_iter().enumerate().map(event).collect()
    }
}
