//! Gives objects their ids.
//!
//! An id stands for "the nth object of this class on the path". Two branches that make the same objects then give
//! them the same ids, and nothing is lost where the branches meet.

use foldhash::HashMap;

use crate::discovery::flow::domain::{Heap, Object, ObjectId, Role};
use crate::discovery::reflection::Ty;

/// What objects must have in common to share a sequence of ids.
#[derive(PartialEq, Eq, Hash)]
struct AllocationClass {
    role: Role,
    ty: Option<Ty>,
    /// An array's length.
    len: usize,
    /// The class whose static constructor makes the object.
    initializing: Option<Ty>,
}

/// The ids that have been handed out on any path.
#[derive(Default)]
pub(super) struct Allocator {
    ids: HashMap<AllocationClass, Vec<ObjectId>>,
    /// The objects of which a program has one, such as a class's statics.
    singletons: HashMap<(Role, Ty), ObjectId>,
    /// The highest id so far.
    count: u32,
    /// The class whose static constructor is running.
    pub initializing: Option<Ty>,
}

impl Allocator {
    /// The first id of the object's class that is free in the heap.
    pub fn next_id(&mut self, object: &Object, heap: &Heap) -> ObjectId {
        let class = AllocationClass {
            role: object.role.clone(),
            ty: object.ty.clone(),
            len: if object.role == Role::Array {
                object.entries.len()
            } else {
                0
            },
            initializing: self.initializing.clone(),
        };
        let ids = self.ids.entry(class).or_default();
        let in_use = ids.partition_point(|id| heap.get(*id).is_some());
        if in_use == ids.len() {
            self.count += 1;
            ids.push(ObjectId(self.count));
        }
        ids[in_use]
    }

    /// The id of the program's only object of this role and type.
    pub fn singleton(&mut self, role: Role, ty: &Ty) -> ObjectId {
        let key = (role, ty.clone());
        if let Some(id) = self.singletons.get(&key) {
            return *id;
        }
        self.count += 1;
        let id = ObjectId(self.count);
        self.singletons.insert(key, id);
        id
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
