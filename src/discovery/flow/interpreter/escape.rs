//! What becomes of objects and delegates that get into the hands of code that is not followed.
//!
//! An object that *escapes* may be changed in any way at any time. One that is only *exposed* is held by the
//! program's own code, of which it is known which fields it names.

use std::rc::Rc;

use foldhash::HashSet;

use super::code::field_key;
use super::machine::Machine;
use super::outsiders::Holder;
use crate::discovery::flow::domain::{Facet, Object, ObjectId, Role, Root, Value};
use crate::discovery::flow::footprint::Footprint;
use crate::discovery::flow::outcome::{Cause, Gap, Scope};
use crate::discovery::reflection::Method;
use crate::metadata::symbols::generated;

impl Machine<'_> {
    /// Whether a value is one of the SDK's or the host's objects, or a collection of them.
    pub fn is_setup_object(&mut self, value: &Value) -> bool {
        let loaded = self.load(value);
        let is_protected = |each: &Value| {
            matches!(each, Value::Facet(..) | Value::Descriptor(_))
                || self.state.object(each).is_some_and(Object::is_protected)
        };
        loaded.alternatives().iter().any(|each| {
            let first = self
                .state
                .object(each)
                .and_then(|object| object.entries.first());
            is_protected(each) || first.is_some_and(|entry| is_protected(&entry.value))
        })
    }

    /// Why one of the SDK's objects is in doubt, if it has escaped.
    pub fn escape_of(&self, id: ObjectId, scope: Scope) -> Option<Gap> {
        if !self.state.has_escaped(id) {
            return None;
        }
        Some(match self.outsiders.escapes.get(&id) {
            Some(gap) => Gap {
                scope,
                ..gap.clone()
            },
            None => self.gap_here(scope, Cause::UnknownTarget),
        })
    }

    /// PathNotes `to` as escaped for the same reason as `from`, if that has escaped.
    pub fn inherit_escape(&mut self, from: ObjectId, to: ObjectId) {
        if let Some(gap) = self.escape_of(from, Scope::Everything) {
            self.outsiders.escapes.entry(to).or_insert(gap);
            if let Some(object) = self.state.heap.get_mut(to) {
                object.has_escaped = true;
            }
        }
    }

    /// Hands a value, and all that it reaches, to code that is not followed.
    pub fn escape(&mut self, value: &Value, holder: &Holder) {
        let mut pending = vec![(value.clone(), holder.clone())];
        let mut seen = HashSet::default();
        // The values through which the holder can run the program's code.
        let mut callable = Vec::new();
        let earlier_escapes = self.outsiders.escapes.len();
        while let Some((value, holder)) = pending.pop() {
            self.steps += 1;
            let held = |part: &Value| (part.clone(), holder.clone());
            match &value {
                Value::OneOf(all) => pending.extend(all.iter().map(held)),
                Value::Struct(fields) => pending.extend(fields.iter().map(|(_, part)| held(part))),
                Value::Descriptor(descriptor) => {
                    pending.extend(descriptor.values().into_iter().map(held))
                }
                Value::Address(address) => {
                    if let Root::Element(id, _) | Root::AnyElement(id) = address.root {
                        pending.push(held(&Value::Object(id)));
                    }
                    let content = self.overwrite_with_unknown(&value);
                    pending.push((content, holder));
                }
                Value::Facet(Facet::Environment, _) => {}
                Value::Object(id) | Value::Facet(_, id) => {
                    let is_new = seen.insert((*id, matches!(holder, Holder::Named(_))));
                    if is_new && let Some(object) = self.escape_object(*id, &holder, &mut pending) {
                        callable.push(object);
                    }
                }
                Value::Field(field) => {
                    self.outsiders.writes.insert(field_key(field));
                }
                Value::Delegate(_)
                | Value::Function(_)
                | Value::Method(_)
                | Value::Type(_)
                | Value::Assembly(_) => callable.push(value),
                _ => {}
            }
        }
        for value in &callable {
            self.expose_code(value);
        }
        if self.outsiders.escapes.len() > earlier_escapes {
            self.watch_live_servers();
        }
    }

    /// Lets each of the values escape in turn.
    pub fn escape_all(&mut self, values: &[Value], holder: &Holder) {
        for value in values {
            self.escape(value, holder);
        }
    }

    /// Lets unknown code write through an address, which may keep the objects that it holds. Returns what it held.
    fn overwrite_with_unknown(&mut self, address: &Value) -> Value {
        let content = self.load(address);
        let overwritten = match content.filter(|each| !each.is_scalar()) {
            Some(objects) => objects.join(&Value::Unknown),
            None => Value::Unknown,
        };
        self.store(address, overwritten);
        content
    }

    /// Marks one object as escaped or exposed, and adds to `pending` what the holder can reach in it.
    ///
    /// Returns the object if the holder can now call the program's code on it for the first time.
    fn escape_object(
        &mut self,
        id: ObjectId,
        holder: &Holder,
        pending: &mut Vec<(Value, Holder)>,
    ) -> Option<Value> {
        let object = self
            .state
            .heap
            .get(id)
            .filter(|object| !object.has_escaped)?;
        let is_own = matches!(object.role, Role::Instance | Role::Box);
        let is_only_exposed = match holder {
            Holder::Named(_) => false,
            Holder::Blind => object.is_protected(),
            Holder::Program => object.is_protected() || object.role == Role::Instance,
        };
        // The framework reaches the program's own fields only by reflection, which does not look for the SDK.
        let inner_holder = if is_own && *holder != Holder::Program {
            &Holder::Blind
        } else {
            holder
        };
        let hides_content = matches!(object.role, Role::Services | Role::Provider)
            || (is_only_exposed && object.is_protected());
        if !hides_content {
            for (name, value) in object.fields.iter() {
                if !value.is_scalar() && (!is_only_exposed || self.outsiders.reads.contains(name)) {
                    pending.push((value.clone(), inner_holder.clone()));
                }
            }
            for entry in &object.entries {
                if !entry.value.is_scalar() {
                    pending.push((entry.value.clone(), inner_holder.clone()));
                }
            }
        }

        let was_exposed = object.is_exposed;
        if is_only_exposed && was_exposed {
            return None;
        }
        if let Holder::Named(name) = holder
            && object.is_protected()
        {
            let gap = self.gap_here(Scope::Everything, Cause::Escape(name.clone()));
            self.outsiders.escapes.entry(id).or_insert(gap);
        }
        let object = self.state.heap.get_mut(id)?;
        object.is_exposed = true;
        object.has_escaped = !is_only_exposed;
        (is_own && !was_exposed).then_some(Value::Object(id))
    }

    /// Lets the method `name` change an unknown object, which may be any exposed one that `is_affected` accepts.
    pub fn escape_exposed(&mut self, name: &str, is_affected: impl Fn(&Object) -> bool) {
        let mut affected = Vec::new();
        for (id, object) in self.state.heap.iter() {
            if object.is_exposed && !object.has_escaped && is_affected(object) {
                affected.push(Value::Object(id));
            }
        }
        self.escape_all(&affected, &Holder::Named(name.into()));
    }

    /// Lets the method `name` write, by reflection, any field of an exposed object and any static field.
    pub fn write_unknown_field(&mut self, name: &str) {
        self.outsiders.writes_statics = true;
        self.escape_exposed(name, |object| object.role == Role::Instance);
    }

    /// Lets the method `name` call a method that is chosen only when the program runs.
    pub fn run_any_code(&mut self, name: &str) {
        self.write_unknown_field(name);
        self.expose_all_types();
    }

    /// What a static field or a field of an exposed object holds, given what outsiders may have done to it.
    pub(super) fn read_exposed(&mut self, name: &Rc<str>, value: Value) -> Value {
        if self.outsiders.reads.contains(name) && !value.is_scalar() {
            self.escape(&value, &Holder::Program);
        }
        if self.outsiders.writes_statics || self.outsiders.writes.contains(name) {
            value.join(&Value::Unknown)
        } else {
            value
        }
    }

    /// Exposes a value that has been stored in a field, if outsiders read that field.
    pub(super) fn expose_if_read(&mut self, id: ObjectId, name: &Rc<str>, value: &Value) {
        let is_read = !value.is_scalar() && self.outsiders.reads.contains(name);
        if is_read
            && self
                .state
                .heap
                .get(id)
                .is_some_and(Object::is_visible_to_outsiders)
        {
            self.escape(value, &Holder::Program);
        }
    }

    /// Does all that some of the program's methods could do, without running them.
    pub fn skip(&mut self, methods: &[Method], arguments: &[Value]) -> Value {
        let footprint = self.footprints.of(methods);
        self.apply_footprint(&footprint, arguments);
        self.may_throw(Value::Unknown);
        Value::Unknown
    }

    /// Does what code with this footprint could do to its arguments, to the statics and to the exposed objects.
    pub fn apply_footprint(&mut self, footprint: &Footprint, arguments: &[Value]) {
        self.steps += (footprint.reads.len() + footprint.writes.len()) / 16;
        let outsiders = &mut self.outsiders;
        let earlier_reads = outsiders.reads.len();
        outsiders.reads.extend(footprint.reads.iter().cloned());
        outsiders.writes.extend(footprint.writes.iter().cloned());
        let reads_new_fields = outsiders.reads.len() > earlier_reads;

        let mut reached = arguments.to_vec();
        if reads_new_fields || footprint.uses_reflection || footprint.shapes_serializer {
            self.collect_read_values(footprint, &mut reached);
        }
        for value in &reached {
            let is_closure = self
                .class_of(value)
                .is_some_and(|class| generated::is_generated_type(class.ty.simple_name()));
            let may_write_unnamed =
                footprint.shapes_serializer || (footprint.uses_reflection && !is_closure);
            let holder = if may_write_unnamed {
                Holder::Blind
            } else {
                Holder::Program
            };
            self.escape(value, &holder);
        }
    }

    /// Adds to `reached` the objects that code with this footprint can read from the statics and the exposed objects.
    fn collect_read_values(&mut self, footprint: &Footprint, reached: &mut Vec<Value>) {
        for (_, object) in self.state.heap.iter() {
            if !object.is_visible_to_outsiders() {
                continue;
            }
            self.steps += 1;
            for (name, value) in object.fields.iter() {
                if !value.is_scalar() && footprint.reads.contains(name) {
                    reached.push(value.clone());
                }
            }
        }
    }
}
