//! What all the schemas of one server share.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use foldhash::HashMap;

use super::members::{Properties, read_properties};
use super::serializer::Serializer;
use super::shapes::Shapes;
use crate::discovery::reflection::{Ty, World};
use crate::discovery::versions::Versions;

/// The most nodes in all of one server's schemas together.
const MAX_NODES: usize = 1_000_000;

type PropertyCache = HashMap<(Ty, Rc<Serializer>), Rc<Properties>>;

/// The program whose schemas are exported, with what has been worked out about its types so far.
pub struct Schemas<'a> {
    pub world: &'a World,
    pub versions: &'a Versions,
    pub shapes: Shapes<'a>,
    properties: RefCell<PropertyCache>,
    /// How many more nodes the server's schemas may have.
    pub(super) nodes_left: Cell<usize>,
}

impl<'a> Schemas<'a> {
    pub fn new(world: &'a World, versions: &'a Versions) -> Self {
        Self {
            world,
            versions,
            shapes: Shapes::new(world),
            properties: RefCell::default(),
            nodes_left: Cell::new(MAX_NODES),
        }
    }

    /// The properties of an object or a tuple under these serializer options. Every call gives the same `Rc`s.
    pub(super) fn properties(&self, ty: &Ty, serializer: &Rc<Serializer>) -> Rc<Properties> {
        self.properties
            .borrow_mut()
            .entry((ty.clone(), serializer.clone()))
            .or_insert_with(|| Rc::new(read_properties(ty, serializer, &self.shapes)))
            .clone()
    }
}
