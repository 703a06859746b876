//! Static fields, and the static constructors that fill them on first use.

use std::rc::Rc;

use super::Machine;
use super::code::Field;
use super::memory::blurred;
use crate::discovery::flow::domain::{Object, ObjectId, Role, Root, State, Value};
use crate::discovery::flow::graph::Author;
use crate::discovery::reflection::{Class, Ty};

impl Machine<'_> {
    /// The definition of one of the types whose code is followed.
    pub fn program_class(&self, ty: &Ty) -> Option<Class> {
        (self.graph.author_of(ty.home()) == Author::Program).then(|| self.world.own_class(ty))?
    }

    pub(super) fn load_static(&mut self, field: &Field) -> Value {
        let reference = &field.reference;
        if (reference.owner.name(), &*reference.name) == ("System.String", "Empty") {
            return "".into();
        }
        let address = self.static_address(field);
        let value = self.load(&address);
        if !reference.is_read_only && self.concurrency.is_running_later() {
            blurred(value)
        } else {
            value
        }
    }

    /// Each instantiation of a generic class has static fields of its own.
    pub(super) fn static_address(&mut self, field: &Field) -> Value {
        match self.statics_of(&field.reference.owner) {
            Some(id) => Value::address(Root::Field(id, field.key.clone())),
            None => Value::Unknown,
        }
    }

    /// The static fields of a class, after its static constructor has run.
    pub fn statics_of(&mut self, ty: &Ty) -> Option<ObjectId> {
        if self.graph.author_of(ty.home()) != Author::Program
            || ty.arguments().iter().any(Ty::is_unbound)
        {
            return None;
        }
        let id = self.allocator.singleton(Role::Statics, ty);
        let has_run = self.state.heap.get(id).map_or(Some(false), |statics| {
            statics.fields.get(State::INITIALIZED).truth()
        });
        if has_run == Some(true) {
            return Some(id);
        }
        let class = self.world.own_class(ty)?;
        self.when(has_run.map(|has_run| !has_run), |machine| {
            machine.initialize(&class, id)
        });
        if let Some(statics) = self.state.heap.get_mut(id) {
            *statics.fields.slot(&State::INITIALIZED.into()) = true.into();
        }
        Some(id)
    }

    fn initialize(&mut self, class: &Class, id: ObjectId) {
        // What the constructor has made on other paths does not exist on this one.
        if self.state.heap.get(id).is_some() {
            for made in self.allocator.made_by_initializer(&class.ty) {
                self.state.heap.set(made, None);
            }
        }
        let fields = [(State::INITIALIZED, true.into())].into_iter().collect();
        self.state.heap.set(
            id,
            Some(Rc::new(Object {
                fields,
                ..Object::new(Role::Statics, Some(class.ty.clone()))
            })),
        );
        if let Some(constructor) = class.methods_named(".cctor").next() {
            let outer = self.allocator.initializing.replace(class.ty.clone());
            let concurrency = std::mem::take(&mut self.concurrency);
            self.wrapping_exceptions(|machine| machine.run_initializer(&constructor));
            self.concurrency = concurrency;
            self.allocator.initializing = outer;
        }
    }
}
