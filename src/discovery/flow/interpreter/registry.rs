//! What the models of the host and the SDK remember across all paths.

use std::cell::RefCell;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use crate::discovery::declaration::{Definition, Services};
use crate::discovery::flow::domain::{AbstractState, Object, ObjectId, Value};
use crate::discovery::flow::outcome::{Listed, Site};
use crate::discovery::reflection::{Method, Ty};

/// What the models of the host and the SDK remember, whatever the path.
#[derive(Default)]
pub struct Registry {
    /// The name or URI that each item was made with.
    pub keys: RefCell<HashMap<ObjectId, CachedKey>>,
    /// The paths that have ended without starting a server.
    pub fallback: AbstractState,
    /// The program's types that were given to code that is not followed.
    pub exposed_types: HashSet<Ty>,
    /// Whether a server's options are being made, so that what comes with the server is certain.
    pub is_serving: bool,
    /// How many services are under construction.
    pub resolving: usize,
    /// The classes of options that are under construction.
    pub resolving_options: Vec<Ty>,
    pub last_services: Option<CachedServices>,
    /// Where each item was first registered.
    pub sites: HashMap<ObjectId, Site>,
    /// Where each handler and filter was first given.
    pub hook_sites: HashMap<Method, Site>,
    /// Whether a server has started on any path.
    pub has_started: bool,
    /// Whether a server is being read, which must not make it be read again.
    pub is_reading: bool,
    /// Whether the options of logging are being made, for which the configuration is known even without a scenario.
    pub is_reading_logging: bool,
    /// The steps that it has taken to read live servers again.
    pub watching_steps: usize,
    /// The items that are added to a collection that is not known.
    pub strays: Vec<Listed>,
}

/// An item's name or URI, which is valid as long as the item has this very definition.
pub struct CachedKey {
    pub definition: Rc<Definition>,
    pub key: Value,
}

/// The last answer to what a provider can supply.
pub struct CachedServices {
    /// The provider as it was then.
    pub provider: Rc<Object>,
    /// What [`Registry::is_serving`] was then.
    pub is_serving: bool,
    pub services: Rc<Services>,
}
