//! Static fields, and the static constructors that fill them on first use.

use std::rc::Rc;

use super::code::{Field, static_constructor};
use super::machine::Machine;
use super::memory::possibly_overwritten;
use crate::discovery::flow::domain::{AbstractState, Object, ObjectId, Role, Root, Value, negated};
use crate::discovery::flow::graph::Author;
use crate::discovery::reflection::{Class, Ty};

impl Machine<'_> {
    /// The definition of a type, if it is one of the program's own, whose code is followed.
    pub fn program_class(&self, ty: &Ty) -> Option<Class> {
        if self.graph.author_of(ty.home()) == Author::Program {
            self.world.own_class(ty)
        } else {
            None
        }
    }

    /// What `ldsfld` gives.
    pub(super) fn load_static(&mut self, field: &Field) -> Value {
        let reference = &field.reference;
        if reference.owner.name() == "System.String" && &*reference.name == "Empty" {
            return "".into();
        }
        let address = self.static_address(field);
        let value = self.load(&address);
        if !reference.is_read_only && self.concurrency.is_running_later() {
            possibly_overwritten(value)
        } else {
            value
        }
    }

    /// The address of a static field. Each instantiation of a generic class has static fields of its own.
    pub(super) fn static_address(&mut self, field: &Field) -> Value {
        match self.statics_of(&field.reference.owner) {
            Some(id) => Value::address(Root::Field(id, field.key.clone())),
            None => Value::Unknown,
        }
    }

    /// The object that holds a class's static fields. Its static constructor is run on the paths where it has not run.
    pub fn statics_of(&mut self, ty: &Ty) -> Option<ObjectId> {
        if self.graph.author_of(ty.home()) != Author::Program
            || ty.arguments().iter().any(Ty::is_unbound)
        {
            return None;
        }
        let id = self.allocator.singleton(Role::Statics, ty);
        let has_run = match self.state.heap.get(id) {
            Some(statics) => statics.fields.get(AbstractState::INITIALIZED).truth(),
            None => Some(false),
        };
        if has_run == Some(true) {
            return Some(id);
        }
        let class = self.world.own_class(ty)?;
        self.when(negated(has_run), |machine| machine.initialize(&class, id));
        if let Some(statics) = self.state.heap.get_mut(id) {
            statics.fields.set(AbstractState::INITIALIZED, true.into());
        }
        Some(id)
    }

    /// Makes the static fields of a class afresh under `id`, and runs its static constructor.
    fn initialize(&mut self, class: &Class, id: ObjectId) {
        // The state may be a join with paths on which the constructor has run. The objects that it made there are
        // removed, since it is about to make them again.
        if self.state.heap.get(id).is_some() {
            for stale in self.allocator.made_by_initializer(&class.ty) {
                self.state.heap.set(stale, None);
            }
        }
        let mut statics = Object::new(Role::Statics, Some(class.ty.clone()));
        statics.fields.set(AbstractState::INITIALIZED, true.into());
        self.state.heap.set(id, Some(Rc::new(statics)));
        if let Some(constructor) = static_constructor(class) {
            let outer = self.allocator.initializing.replace(class.ty.clone());
            let concurrency = std::mem::take(&mut self.concurrency);
            self.wrapping_exceptions(|machine| machine.run_initializer(&constructor));
            self.concurrency = concurrency;
            self.allocator.initializing = outer;
        }
    }
}
