//! Gives objects their ids.
//!
//! An id stands for "the nth object of this class on the path". Two branches that make the same objects then give
//! them the same ids, and nothing is lost where the branches meet.

use std::rc::Rc;

use foldhash::HashMap;

use super::Machine;
use crate::discovery::flow::domain::{Entry, Object, ObjectId, Role, Value};
use crate::discovery::reflection::Ty;

#[derive(PartialEq, Eq, Hash)]
struct Class {
    role: Role,
    ty: Option<Ty>,
    /// An array's length.
    len: usize,
    /// The class whose static constructor makes it.
    initializing: Option<Ty>,
}

#[derive(Default)]
pub(super) struct Allocator {
    ids: HashMap<Class, Vec<ObjectId>>,
    /// The objects of which a program has one, such as a class's statics.
    singletons: HashMap<(Role, Ty), ObjectId>,
    count: u32,
    pub initializing: Option<Ty>,
}

impl Allocator {
    pub fn singleton(&mut self, role: Role, ty: &Ty) -> ObjectId {
        *self
            .singletons
            .entry((role, ty.clone()))
            .or_insert_with(|| {
                self.count += 1;
                ObjectId(self.count)
            })
    }

    /// The ids of what a class's static constructor has made on any path.
    pub fn made_by_initializer(&self, ty: &Ty) -> Vec<ObjectId> {
        let own = self
            .ids
            .iter()
            .filter(|(class, _)| class.initializing.as_ref() == Some(ty));
        own.flat_map(|(_, ids)| ids.iter().copied()).collect()
    }
}

impl Machine<'_> {
    pub fn allocate(&mut self, object: Object) -> ObjectId {
        let allocator = &mut self.allocator;
        let class = Class {
            role: object.role.clone(),
            ty: object.ty.clone(),
            len: if object.role == Role::Array {
                object.entries.len()
            } else {
                0
            },
            initializing: allocator.initializing.clone(),
        };
        let ids = allocator.ids.entry(class).or_default();
        let in_use = ids.partition_point(|id| self.state.heap.get(*id).is_some());
        if in_use == ids.len() {
            allocator.count += 1;
            ids.push(ObjectId(allocator.count));
        }
        self.steps += 1 + object.entries.len() / 8;
        self.state.heap.set(ids[in_use], Some(Rc::new(object)));
        ids[in_use]
    }

    /// A new object with no fields set.
    pub fn new_object(&mut self, role: Role, ty: &Ty) -> Value {
        Value::Object(self.allocate(Object::new(role, Some(ty.clone()))))
    }

    /// A new object for a model's own use. `class` tells the model's calls which kind it is.
    pub fn new_helper<const N: usize>(&mut self, class: &str, fields: [(&str, Value); N]) -> Value {
        let object = Object::new(Role::Helper, Some(Ty::known(class, Vec::new())));
        Value::Object(self.allocate(Object {
            fields: fields.into_iter().collect(),
            ..object
        }))
    }

    pub fn new_collection(&mut self, role: Role, ty: Option<Ty>, entries: Vec<Entry>) -> Value {
        Value::Object(self.allocate(Object {
            entries,
            ..Object::new(role, ty)
        }))
    }

    /// The program's one object of this role and name, which is made on its first use.
    pub fn global(&mut self, role: Role, name: &str) -> ObjectId {
        let ty = Ty::known(name, Vec::new());
        let id = self.allocator.singleton(role.clone(), &ty);
        if self.state.heap.get(id).is_none() {
            self.state
                .heap
                .set(id, Some(Rc::new(Object::new(role, Some(ty)))));
        }
        id
    }
}
