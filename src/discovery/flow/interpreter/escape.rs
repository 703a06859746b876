//! What becomes of objects and delegates that get into the hands of code that is not followed.
//!
//! An object that *escapes* may be changed in any way at any time. One that is only *exposed* is held by the
//! program's own code, of which it is known which fields it names.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::Machine;
use crate::discovery::flow::domain::{Entry, Facet, Function, Join, ObjectId, Role, Root, Value};
use crate::discovery::flow::footprint::{Footprint, virtual_methods};
use crate::discovery::flow::interpreter::field_key;
use crate::discovery::flow::sdk::is_marked;
use crate::discovery::flow::{Cause, Gap, Scope};
use crate::discovery::reflection::{Class, Method, Ty, is_platform};
use crate::metadata::symbols::generated;

/// The steps of a callback after which the methods that it calls are run thriftily.
const CALLBACK_STEPS: usize = 2_000;
/// The list of the callbacks that must be run again when a host starts.
const CALLBACKS: &str = "callbacks";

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
    running: Vec<Function>,
    /// The classes that are being activated.
    activating: Vec<Ty>,
    /// Whether every class of the program is being activated.
    is_activating_all: bool,
}

impl Machine<'_> {
    /// Whether a value is one of the SDK's or the host's objects, or a collection of them.
    pub fn is_setup_object(&mut self, value: &Value) -> bool {
        let is_protected = |machine: &Self, each: &Value| {
            matches!(each, Value::Facet(..) | Value::Descriptor(_))
                || machine.state.object(each).is_some_and(|object| object.is_protected())
        };
        self.load(value).alternatives().iter().any(|each| {
            let first = self.state.object(each).and_then(|object| object.entries.first());
            is_protected(self, each) || first.is_some_and(|entry| is_protected(self, &entry.value))
        })
    }

    /// Why one of the SDK's objects is in doubt, if it has escaped.
    pub fn escape_of(&self, id: ObjectId, scope: Scope) -> Option<Gap> {
        self.state.heap.get(id).filter(|object| object.has_escaped)?;
        let fallback = || Gap { scope, cause: Cause::UnknownTarget, site: self.site() };
        Some(self.outsiders.escapes.get(&id).map_or_else(fallback, |gap| Gap { scope, ..gap.clone() }))
    }

    /// Marks `to` as escaped for the same reason as `from`, if that has escaped.
    pub fn inherit_escape(&mut self, from: ObjectId, to: ObjectId) {
        if let Some(gap) = self.escape_of(from, Scope::Everything) {
            self.outsiders.escapes.entry(to).or_insert(gap);
            self.state.heap.get_mut(to).into_iter().for_each(|object| object.has_escaped = true);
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
                Value::OneOf(all) => work.extend(all.iter().map(|each| (each.clone(), holder.clone()))),
                Value::Struct(fields) => work.extend(fields.iter().map(|(_, part)| (part.clone(), holder.clone()))),
                Value::Descriptor(descriptor) => {
                    work.extend(descriptor.values().into_iter().map(|each| (each.clone(), holder.clone())));
                }
                Value::Address(address) => {
                    let held = self.load(&value);
                    if let Root::Element(id, _) | Root::AnyElement(id) = address.root {
                        work.push((Value::Object(id), holder.clone()));
                    }
                    let kept = held.filter(|each| !each.is_scalar());
                    self.store(&value, kept.map_or(Value::Unknown, |kept| kept.or(&Value::Unknown)));
                    work.push((held, holder));
                }
                Value::Facet(Facet::Environment, _) => {}
                Value::Object(id) | Value::Facet(_, id) if seen.insert((*id, matches!(holder, Holder::Named(_)))) => {
                    callbacks.extend(self.escape_object(*id, &holder, &mut work));
                }
                Value::Field(field) => drop(self.outsiders.writes.insert(field_key(field))),
                Value::Delegate(_) | Value::Function(_) | Value::Method(_) | Value::Type(_) | Value::Assembly(_) => {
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
    fn escape_object(&mut self, id: ObjectId, holder: &Holder, work: &mut Vec<(Value, Holder)>) -> Option<Value> {
        let object = self.state.heap.get(id).filter(|object| !object.has_escaped)?;
        let is_own = matches!(object.role, Role::Instance | Role::Box);
        let is_only_exposed = match holder {
            Holder::Named(_) => false,
            Holder::Blind => object.is_protected(),
            Holder::Program => object.is_protected() || object.role == Role::Instance,
        };
        // The framework reaches the fields of the program's objects only by reflection, which does not look for the SDK.
        let inner = if is_own && *holder != Holder::Program { Holder::Blind } else { holder.clone() };
        let hides_content =
            matches!(object.role, Role::Services | Role::Provider) || (is_only_exposed && object.is_protected());
        if !hides_content {
            let is_reached = |name: &Rc<str>| !is_only_exposed || self.outsiders.reads.contains(name);
            let fields = object.fields.iter().filter(|(name, _)| is_reached(name)).map(|(_, value)| value);
            let held = fields.chain(object.entries.iter().map(|entry| &entry.value));
            work.extend(held.filter(|value| !value.is_scalar()).map(|value| (value.clone(), inner.clone())));
        }
        let was_exposed = object.is_exposed;
        if is_only_exposed && was_exposed {
            return None;
        }
        if let Holder::Named(name) = holder
            && object.is_protected()
        {
            let gap = Gap { scope: Scope::Everything, cause: Cause::Escape(name.clone()), site: self.site() };
            self.outsiders.escapes.entry(id).or_insert(gap);
        }
        let object = self.state.heap.get_mut(id)?;
        object.is_exposed = true;
        object.has_escaped = !is_only_exposed;
        (is_own && !was_exposed).then_some(Value::Object(id))
    }

    /// Lets every exposed object that `is_affected` accepts escape, since an unknown one is changed.
    pub fn escape_exposed(&mut self, name: &str, is_affected: impl Fn(&Role, &str) -> bool) {
        let exposed = self.state.heap.iter().filter(|(_, object)| object.is_exposed && !object.has_escaped);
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
        if is_read && self.state.heap.get(id).is_some_and(|object| object.is_exposed || object.role == Role::Statics) {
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
        if outsiders.reads.len() > known || footprint.uses_reflection {
            for (_, object) in
                self.state.heap.iter().filter(|(_, object)| object.is_exposed || object.role == Role::Statics)
            {
                let read =
                    object.fields.iter().filter(|(name, value)| !value.is_scalar() && footprint.reads.contains(*name));
                reached.extend(read.map(|(_, value)| value.clone()));
                self.steps += 1;
            }
        }
        for value in &reached {
            let is_closure =
                self.class_of(value).is_some_and(|class| generated::is_generated_type(class.ty.simple_name()));
            self.escape(
                value,
                if footprint.uses_reflection && !is_closure { &Holder::Blind } else { &Holder::Program },
            );
        }
    }

    /// Outsiders hold a value through which they can run the program's code.
    fn expose_code(&mut self, value: &Value) {
        match value {
            Value::Delegate(_) => self.run_callback(value),
            Value::Function(_) => self.run_callback(&self.new_delegate(&Value::Null, value)),
            Value::Method(method) if !is_marked(method) => {
                self.run_callback(&Value::delegate(Method::clone(method), Value::Unknown));
            }
            Value::Type(ty) => self.expose_type(ty),
            Value::Assembly(name) if self.graph.holds(name) => self.expose_all_types(),
            Value::Object(_) => {
                let methods: Vec<Method> = self.class_of(value).iter().flat_map(virtual_methods).collect();
                let footprint = self.footprints.of(&methods);
                if !footprint.is_relevant() {
                    return self.apply_footprint(&footprint, std::slice::from_ref(value));
                }
                for method in methods {
                    self.run_callback(&Value::delegate(method, value.clone()));
                }
            }
            _ => {}
        }
    }

    /// Runs a delegate as outsiders may: with any arguments, any number of times, now or later.
    pub fn run_callback(&mut self, delegate: &Value) {
        for delegate in delegate.alternatives() {
            let Value::Delegate(calls) = delegate else { continue };
            let function = &calls[0].function;
            if self.outsiders.running.contains(function) {
                continue;
            }
            let count = match function {
                Function::Own(method) => method.signature().parameters.len(),
                Function::External(callee) => callee.parameters.len(),
            };
            // A delegate of an extension method holds the first argument itself.
            let is_closed = matches!(function, Function::Own(method) if method.is_static())
                || matches!(function, Function::External(callee) if !callee.has_this);
            let is_closed = is_closed && !matches!(calls[0].target, Value::Null | Value::Unknown);
            let arguments = vec![Value::Unknown; count.saturating_sub(is_closed.into())];
            self.outsiders.running.push(function.clone());
            self.as_outsider(|machine| {
                let result = machine.invoke(delegate, &arguments);
                machine.escape(&result, &Holder::Blind);
            });
            self.outsiders.running.pop();
            self.remember_callback(delegate);
        }
    }

    /// Runs what outsiders may run at any time. It has a budget of its own, since most such code serves requests.
    pub fn as_outsider(&mut self, mut work: impl FnMut(&mut Self)) {
        let (first_step, thrifty_from) = (self.steps, self.thrifty_from);
        self.thrifty_from = first_step + CALLBACK_STEPS;
        self.repeat(Join::Callback, |machine| {
            let heap = machine.state.clone();
            let outer = machine.concurrency.run_later(heap);
            machine.call_site.is_awaited = true;
            machine.catching(&mut work);
            machine.concurrency = outer;
        });
        self.thrifty_from = thrifty_from + (self.steps - first_step);
    }

    /// Keeps a callback that holds objects, since what those refer to may change before it is called.
    fn remember_callback(&mut self, delegate: &Value) {
        let Value::Delegate(calls) = delegate else { return };
        if calls.iter().all(|call| matches!(call.target, Value::Null | Value::Unknown)) {
            return;
        }
        let id = self.global(Role::List, CALLBACKS);
        let is_known =
            self.state.heap.get(id).is_some_and(|list| list.entries.iter().any(|each| each.value == *delegate));
        if !is_known && self.outsiders.running.is_empty() {
            self.state.heap.get_mut(id).into_iter().for_each(|list| list.entries.push(Entry::once(delegate.clone())));
        }
    }

    /// Runs again the callbacks that can shape a server, with what their objects hold now.
    pub fn rerun_callbacks(&mut self) {
        if !self.outsiders.running.is_empty() {
            return;
        }
        let id = self.global(Role::List, CALLBACKS);
        for entry in self.stored_entries(id) {
            let footprint = self.footprints.of(&methods_of(&entry.value));
            if footprint.shapes_server {
                self.run_callback(&entry.value);
            }
        }
    }

    /// Outsiders may make an object of this class and call it.
    pub fn expose_type(&mut self, ty: &Ty) {
        for argument in ty.arguments() {
            self.expose_type(argument);
        }
        if let Some(class) = self.program_class(ty).filter(|_| !self.outsiders.activating.contains(ty)) {
            self.registry.exposed_types.insert(ty.clone());
            self.activate(&class);
        }
    }

    /// Outsiders may look for classes in the program's assemblies, and call what they find.
    pub fn expose_all_types(&mut self) {
        if std::mem::replace(&mut self.outsiders.is_activating_all, true) {
            return;
        }
        let mut classes: Vec<Class> = Vec::new();
        for root in self.graph.roots().into_iter().filter(|root| !root.is_static()) {
            if !classes.iter().any(|class| class.ty == root.class.ty)
                && !generated::is_generated_type(root.class.ty.simple_name())
            {
                classes.push(root.class);
            }
        }
        for class in &classes {
            self.activate(class);
        }
        self.outsiders.is_activating_all = false;
    }

    /// Makes an object with unknown arguments, and calls each method that a framework could pick.
    pub fn activate(&mut self, class: &Class) {
        let is_running = |method: &Method| self.call_stack().any(|site| site.method.identity() == method.identity());
        let is_callable = |method: &Method| {
            let is_open = method.is_virtual() || (method.is_public() && !method.has_special_name());
            is_open && !method.is_static() && method.has_body() && !is_marked(method) && !is_running(method)
        };
        let own = class.lineage().filter(|class| !is_platform(class.ty.home()));
        let methods: Vec<Method> = own.flat_map(|class| class.methods()).filter(is_callable).collect();
        let constructors: Vec<Method> = class.methods_named(".ctor").filter(|_| !class.is_abstract()).collect();
        let footprint = self.footprints.of(&[&methods[..], &constructors[..]].concat());
        if !footprint.is_relevant() {
            return self.apply_footprint(&footprint, &[]);
        }
        let unknowns = |method: &Method| vec![Value::Unknown; method.signature().parameters.len()];
        self.outsiders.activating.push(class.ty.clone());
        self.as_outsider(|machine| {
            let object = match constructors.is_empty() {
                true => Value::Unknown,
                false => machine.fork(&constructors, |machine, each| machine.instantiate(each, &mut unknowns(each))),
            };
            machine.escape_properties(&object, class);
            for method in &methods {
                let arguments: Vec<Value> = [object.clone()].into_iter().chain(unknowns(method)).collect();
                machine.perhaps(|machine| drop(machine.follow(method, arguments.clone())));
            }
        });
        self.outsiders.activating.pop();
    }

    /// A framework that makes an object may also fill its settable properties, as a command-line parser does.
    fn escape_properties(&mut self, object: &Value, class: &Class) {
        for setter in class.lineage().flat_map(|class| class.properties()).filter_map(|property| property.setter) {
            self.perhaps(|machine| drop(machine.follow(&setter, vec![object.clone(), Value::Unknown])));
        }
    }
}

/// The program's methods that a delegate calls.
pub fn methods_of(delegate: &Value) -> Vec<Method> {
    let calls = delegate.alternatives().iter().filter_map(|each| match each {
        Value::Delegate(calls) => Some(calls.iter()),
        _ => None,
    });
    let own = calls.flatten().filter_map(|call| match &call.function {
        Function::Own(method) => Some(Method::clone(method)),
        Function::External(_) => None,
    });
    own.collect()
}
