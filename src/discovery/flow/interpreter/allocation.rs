//! Makes objects on the abstract heap.

use std::rc::Rc;

use super::machine::Machine;
use crate::discovery::flow::domain::{Entry, Object, ObjectId, Role, Value};
use crate::discovery::reflection::Ty;

impl Machine<'_> {
    /// Puts an object on the heap of the current path.
    pub fn allocate(&mut self, object: Object) -> ObjectId {
        let id = self.allocator.next_id(&object, &self.state.heap);
        self.steps += 1 + object.entries.len() / 8;
        self.state.heap.set(id, Some(Rc::new(object)));
        id
    }

    /// A new object with no fields set.
    pub fn new_object(&mut self, role: Role, ty: &Ty) -> Value {
        Value::Object(self.allocate(Object::new(role, Some(ty.clone()))))
    }

    /// A new object of a class that has no model. Its own code holds it, so it has escaped from the start.
    pub fn new_unmodelled_object(&mut self, ty: &Ty) -> Value {
        let mut object = Object::new(Role::Opaque, Some(ty.clone()));
        object.has_escaped = true;
        Value::Object(self.allocate(object))
    }

    /// A new object for a model's own use. The model recognizes its objects by the name `class`.
    pub fn new_helper<const N: usize>(&mut self, class: &str, fields: [(&str, Value); N]) -> Value {
        let mut object = Object::new(Role::Helper, Some(Ty::known(class, Vec::new())));
        object.fields = fields.into_iter().collect();
        Value::Object(self.allocate(object))
    }

    pub fn new_collection(&mut self, role: Role, ty: Option<Ty>, entries: Vec<Entry>) -> Value {
        Value::Object(self.allocate(Object {
            entries,
            ..Object::new(role, ty)
        }))
    }

    pub fn new_list(&mut self, entries: Vec<Entry>) -> Value {
        self.new_collection(Role::List, None, entries)
    }

    /// A new array of values that are all there for certain.
    pub fn array_of(&mut self, values: impl IntoIterator<Item = Value>) -> Value {
        self.new_collection(
            Role::Array,
            None,
            values.into_iter().map(Entry::once).collect(),
        )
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
