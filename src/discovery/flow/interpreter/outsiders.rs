//! The record of *outsiders*: code that is not followed, and that has been given something of the program's.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use crate::discovery::flow::domain::{Function, ObjectId};
use crate::discovery::flow::outcome::Gap;
use crate::discovery::reflection::Ty;

/// Which kind of code that is not followed is given a value.
#[derive(Clone, PartialEq)]
pub enum Holder {
    /// The method of this name, which may know the SDK's types.
    Named(Rc<str>),
    /// Code that does not name the SDK's types, and so leaves its objects alone.
    Blind,
    /// The program's own code, which names only the fields that `Outsiders` has noted.
    Program,
}

/// What code that is not followed has been given, and may do.
#[derive(Default)]
pub(super) struct Outsiders {
    /// The keys of the fields that outsiders may read, in exposed objects and among the statics.
    pub reads: HashSet<Rc<str>>,
    /// The keys of the fields that they may write there.
    pub writes: HashSet<Rc<str>>,
    /// Whether they may write any static field.
    pub writes_statics: bool,
    /// The call to which each of the SDK's objects first escaped.
    pub escapes: HashMap<ObjectId, Gap>,
    /// The callbacks that are being run.
    pub running: Vec<Function>,
    /// The names of the classes whose code a serializer may run.
    pub serialized: HashSet<Rc<str>>,
    /// The classes that are being activated.
    pub activating: Vec<Ty>,
    /// Whether every class of the program is being activated.
    pub is_activating_all: bool,
}
