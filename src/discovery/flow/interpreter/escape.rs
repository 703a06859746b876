//! What becomes of objects and delegates that get into the hands of code that is not followed.
//!
//! An object that *escapes* may be changed in any way at any time. One that is only *exposed* is held by the
//! program's own code, of which it is known which fields it names.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::Machine;
use crate::discovery::flow::domain::{Facet, Function, ObjectId, Role, Root, Value};
use crate::discovery::flow::footprint::Footprint;
use crate::discovery::flow::interpreter::field_key;
use crate::discovery::flow::{Cause, Gap, Scope};
use crate::discovery::reflection::{Method, Ty};
use crate::metadata::symbols::generated;

/// Who is given a value.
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
    /// The fields that it may read and write, in exposed objects and among the statics.
    reads: HashSet<Rc<str>>,
    writes: HashSet<Rc<str>>,
    /// Whether it may write any static field.
    writes_statics: bool,
    /// The call to which each of the SDK's objects first escaped.
    escapes: HashMap<ObjectId, Gap>,
    /// The callbacks that are being run.
    pub running: Vec<Function>,
    /// The names of the classes whose code a serializer may run.
    pub serialized: HashSet<Rc<str>>,
    /// The classes that are being activated.
    pub activating: Vec<Ty>,
    /// Whether every class of the program is being activated.
    pub is_activating_all: bool,
}

impl Machine<'_> {
    /// Whether a value is one of the SDK's or the host's objects, or a collection of them.
    pub fn is_setup_object(&mut self, value: &Value) -> bool {
        let is_protected = |machine: &Self, each: &Value| {
            matches!(each, Value::Facet(..) | Value::Descriptor(_))
                || machine
                    .state
                    .object(each)
                    .is_some_and(|object| object.is_protected())
        };
        self.load(value).alternatives().iter().any(|each| {
            let first = self
                .state
                .object(each)
                .and_then(|object| object.entries.first());
            is_protected(self, each) || first.is_some_and(|entry| is_protected(self, &entry.value))
        })
    }

    /// Why one of the SDK's objects is in doubt, if it has escaped.
    pub fn escape_of(&self, id: ObjectId, scope: Scope) -> Option<Gap> {
        self.state
            .heap
            .get(id)
            .filter(|object| object.has_escaped)?;
        let fallback = || Gap {
            scope,
            cause: Cause::UnknownTarget,
            site: self.site(),
        };
        Some(
            self.outsiders
                .escapes
                .get(&id)
                .map_or_else(fallback, |gap| Gap {
                    scope,
                    ..gap.clone()
                }),
        )
    }

    /// Marks `to` as escaped for the same reason as `from`, if that has escaped.
    pub fn inherit_escape(&mut self, from: ObjectId, to: ObjectId) {
        if let Some(gap) = self.escape_of(from, Scope::Everything) {
            self.outsiders.escapes.entry(to).or_insert(gap);
            self.state
                .heap
                .get_mut(to)
                .into_iter()
                .for_each(|object| object.has_escaped = true);
        }
    }

    /// Hands a value, and all that it reaches, to code that is not followed.
    pub fn escape(&mut self, value: &Value, holder: &Holder) {
        let mut work = vec![(value.clone(), holder.clone())];
        let mut seen = HashSet::default();
        let mut callbacks = Vec::new();
        let escapes = self.outsiders.escapes.len();
        while let Some((value, holder)) = work.pop() {
            self.steps += 1;
            match &value {
                Value::OneOf(all) => {
                    work.extend(all.iter().map(|each| (each.clone(), holder.clone())))
                }
                Value::Struct(fields) => work.extend(
                    fields
                        .iter()
                        .map(|(_, part)| (part.clone(), holder.clone())),
                ),
                Value::Descriptor(descriptor) => {
                    work.extend(
                        descriptor
                            .values()
                            .into_iter()
                            .map(|each| (each.clone(), holder.clone())),
                    );
                }
                Value::Address(address) => {
                    let held = self.load(&value);
                    if let Root::Element(id, _) | Root::AnyElement(id) = address.root {
                        work.push((Value::Object(id), holder.clone()));
                    }
                    let kept = held.filter(|each| !each.is_scalar());
                    self.store(
                        &value,
                        kept.map_or(Value::Unknown, |kept| kept.or(&Value::Unknown)),
                    );
                    work.push((held, holder));
                }
                Value::Facet(Facet::Environment, _) => {}
                Value::Object(id) | Value::Facet(_, id)
                    if seen.insert((*id, matches!(holder, Holder::Named(_)))) =>
                {
                    callbacks.extend(self.escape_object(*id, &holder, &mut work));
                }
                Value::Field(field) => drop(self.outsiders.writes.insert(field_key(field))),
                Value::Delegate(_)
                | Value::Function(_)
                | Value::Method(_)
                | Value::Type(_)
                | Value::Assembly(_) => {
                    callbacks.push(value);
                }
                _ => {}
            }
        }
        for callback in &callbacks {
            self.expose_code(callback);
        }
        if self.outsiders.escapes.len() > escapes {
            self.watch_live_servers();
        }
    }

    /// Marks one object, adds what it holds to `work`, and gives it if code of its class may be called.
    fn escape_object(
        &mut self,
        id: ObjectId,
        holder: &Holder,
        work: &mut Vec<(Value, Holder)>,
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
        // The framework reaches the fields of the program's objects only by reflection, which does not look for the SDK.
        let inner = if is_own && *holder != Holder::Program {
            Holder::Blind
        } else {
            holder.clone()
        };
        let hides_content = matches!(object.role, Role::Services | Role::Provider)
            || (is_only_exposed && object.is_protected());
        if !hides_content {
            let is_reached =
                |name: &Rc<str>| !is_only_exposed || self.outsiders.reads.contains(name);
            let fields = object
                .fields
                .iter()
                .filter(|(name, _)| is_reached(name))
                .map(|(_, value)| value);
            let held = fields.chain(object.entries.iter().map(|entry| &entry.value));
            work.extend(
                held.filter(|value| !value.is_scalar())
                    .map(|value| (value.clone(), inner.clone())),
            );
        }
        let was_exposed = object.is_exposed;
        if is_only_exposed && was_exposed {
            return None;
        }
        if let Holder::Named(name) = holder
            && object.is_protected()
        {
            let gap = Gap {
                scope: Scope::Everything,
                cause: Cause::Escape(name.clone()),
                site: self.site(),
            };
            self.outsiders.escapes.entry(id).or_insert(gap);
        }
        let object = self.state.heap.get_mut(id)?;
        object.is_exposed = true;
        object.has_escaped = !is_only_exposed;
        (is_own && !was_exposed).then_some(Value::Object(id))
    }

    /// Lets every exposed object that `is_affected` accepts escape, since an unknown one is changed.
    pub fn escape_exposed(&mut self, name: &str, is_affected: impl Fn(&Role, &str) -> bool) {
        let exposed = self
            .state
            .heap
            .iter()
            .filter(|(_, object)| object.is_exposed && !object.has_escaped);
        let affected = exposed.filter(|(_, object)| is_affected(&object.role, object.class_name()));
        for id in affected.map(|(id, _)| id).collect::<Vec<_>>() {
            self.escape(&Value::Object(id), &Holder::Named(name.into()));
        }
    }

    /// Reflection may write any field of what is exposed, and any static one.
    pub fn write_unknown_field(&mut self, name: &str) {
        self.outsiders.writes_statics = true;
        self.escape_exposed(name, |role, _| *role == Role::Instance);
    }

    /// A method is called that is chosen when the program runs.
    pub fn run_any_code(&mut self, name: &str) {
        self.write_unknown_field(name);
        self.expose_all_types();
    }

    /// A field of an unknown object is used. That object may be any that is exposed.
    pub(super) fn touch_unknown_field(&mut self, name: &Rc<str>, is_written: bool) {
        self.outsiders.reads.insert(name.clone());
        if is_written {
            self.outsiders.writes.insert(name.clone());
        }
    }

    /// What a static field or a field of an exposed object holds, given what outsiders may have done to it.
    pub(super) fn read_exposed(&mut self, name: &Rc<str>, value: Value) -> Value {
        if self.outsiders.reads.contains(name) && !value.is_scalar() {
            self.escape(&value, &Holder::Program);
        }
        if self.outsiders.writes_statics || self.outsiders.writes.contains(name) {
            value.or(&Value::Unknown)
        } else {
            value
        }
    }

    /// What is stored where outsiders read is exposed to them too.
    pub(super) fn wrote_field(&mut self, id: ObjectId, name: &Rc<str>, value: &Value) {
        let is_read = !value.is_scalar() && self.outsiders.reads.contains(name);
        if is_read
            && self
                .state
                .heap
                .get(id)
                .is_some_and(|object| object.is_exposed || object.role == Role::Statics)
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

    pub fn apply_footprint(&mut self, footprint: &Footprint, arguments: &[Value]) {
        let outsiders = &mut self.outsiders;
        self.steps += (footprint.reads.len() + footprint.writes.len()) / 16;
        outsiders.writes.extend(footprint.writes.iter().cloned());
        let known = outsiders.reads.len();
        outsiders.reads.extend(footprint.reads.iter().cloned());
        let mut reached = arguments.to_vec();
        if outsiders.reads.len() > known || footprint.uses_reflection || footprint.shapes_serializer
        {
            for (_, object) in self
                .state
                .heap
                .iter()
                .filter(|(_, object)| object.is_exposed || object.role == Role::Statics)
            {
                let read = object
                    .fields
                    .iter()
                    .filter(|(name, value)| !value.is_scalar() && footprint.reads.contains(*name));
                reached.extend(read.map(|(_, value)| value.clone()));
                self.steps += 1;
            }
        }
        for value in &reached {
            let is_closure = self
                .class_of(value)
                .is_some_and(|class| generated::is_generated_type(class.ty.simple_name()));
            let is_blind =
                footprint.shapes_serializer || (footprint.uses_reflection && !is_closure);
            self.escape(
                value,
                if is_blind {
                    &Holder::Blind
                } else {
                    &Holder::Program
                },
            );
        }
    }
}
