//! The program's code as outsiders may run it: the delegates that they are given, and the classes that they can make.

use super::{Holder, Machine};
use crate::discovery::flow::domain::{Entry, Function, Join, Role, Value};
use crate::discovery::flow::footprint::virtual_methods;
use crate::discovery::flow::sdk::is_marked;
use crate::discovery::reflection::{Class, Method, Ty, is_platform};
use crate::metadata::symbols::generated;

/// The steps of a callback after which the methods that it calls are run thriftily.
const CALLBACK_STEPS: usize = 2_000;
/// The list of the callbacks that must be run again when a host starts.
const CALLBACKS: &str = "callbacks";

impl Machine<'_> {
    /// Outsiders hold a value through which they can run the program's code.
    pub(super) fn expose_code(&mut self, value: &Value) {
        match value {
            Value::Delegate(_) => self.run_callback(value),
            Value::Function(_) => self.run_callback(&self.new_delegate(&Value::Null, value)),
            Value::Method(method) if !is_marked(method) => {
                self.run_callback(&Value::delegate(Method::clone(method), Value::Unknown));
            }
            Value::Type(ty) => self.expose_type(ty),
            Value::Assembly(name) if self.graph.holds(name) => self.expose_all_types(),
            Value::Object(_) => {
                let methods: Vec<Method> = self
                    .class_of(value)
                    .iter()
                    .flat_map(virtual_methods)
                    .collect();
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
            let Value::Delegate(calls) = delegate else {
                continue;
            };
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
        let Value::Delegate(calls) = delegate else {
            return;
        };
        if calls
            .iter()
            .all(|call| matches!(call.target, Value::Null | Value::Unknown))
        {
            return;
        }
        let id = self.global(Role::List, CALLBACKS);
        let is_known = self
            .state
            .heap
            .get(id)
            .is_some_and(|list| list.entries.iter().any(|each| each.value == *delegate));
        if !is_known && self.outsiders.running.is_empty() {
            self.state
                .heap
                .get_mut(id)
                .into_iter()
                .for_each(|list| list.entries.push(Entry::once(delegate.clone())));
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
        if let Some(class) = self
            .program_class(ty)
            .filter(|_| !self.outsiders.activating.contains(ty))
        {
            self.registry.exposed_types.insert(ty.clone());
            self.activate(&class);
        }
    }

    /// Outsiders may make an object of this class, as `Lazy<T>` does.
    pub(super) fn expose_constructor(&mut self, ty: &Ty) {
        let Some(class) = self.program_class(ty).filter(|class| !class.is_abstract()) else {
            return;
        };
        let constructors = class
            .methods_named(".ctor")
            .filter(|each| each.signature().parameters.is_empty());
        self.expose_methods(&constructors.collect::<Vec<_>>());
    }

    /// A serializer may make, fill and read objects of this type, and of the types of its properties.
    pub fn expose_to_serializer(&mut self, ty: &Ty) {
        let (mut types, mut methods) = (vec![ty.clone()], Vec::new());
        while let Some(ty) = types.pop() {
            types.extend(ty.arguments().iter().cloned());
            let Some(class) = self.program_class(&ty) else {
                continue;
            };
            if !self.outsiders.serialized.insert(ty.name().into()) {
                continue;
            }
            let is_callback = |method: &Method| {
                method
                    .name()
                    .rsplit('.')
                    .next()
                    .is_some_and(|name| name.starts_with("On"))
            };
            methods.extend(
                class
                    .methods_named(".ctor")
                    .chain(virtual_methods(&class).filter(is_callback)),
            );
            for property in class.lineage().flat_map(|class| class.properties()) {
                types.push(property.member.ty);
                methods.extend(
                    property
                        .getter
                        .into_iter()
                        .chain(property.setter)
                        .filter(Method::has_body),
                );
            }
        }
        self.expose_methods(&methods);
    }

    /// Outsiders may call these methods on objects of their own.
    fn expose_methods(&mut self, methods: &[Method]) {
        let footprint = self.footprints.of(methods);
        if !footprint.is_relevant() {
            return self.apply_footprint(&footprint, &[]);
        }
        for method in methods {
            self.run_callback(&Value::delegate(method.clone(), Value::Unknown));
        }
    }

    /// Outsiders may look for classes in the program's assemblies, and call what they find.
    pub fn expose_all_types(&mut self) {
        if std::mem::replace(&mut self.outsiders.is_activating_all, true) {
            return;
        }
        let mut classes: Vec<Class> = Vec::new();
        for root in self
            .graph
            .roots()
            .into_iter()
            .filter(|root| !root.is_static())
        {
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
        let is_running = |method: &Method| {
            self.call_stack()
                .any(|site| site.method.identity() == method.identity())
        };
        let is_callable = |method: &Method| {
            let is_open = method.is_virtual() || (method.is_public() && !method.has_special_name());
            is_open
                && !method.is_static()
                && method.has_body()
                && !is_marked(method)
                && !is_running(method)
        };
        let own = class
            .lineage()
            .filter(|class| !is_platform(class.ty.home()));
        let methods: Vec<Method> = own
            .flat_map(|class| class.methods())
            .filter(is_callable)
            .collect();
        let constructors: Vec<Method> = class
            .methods_named(".ctor")
            .filter(|_| !class.is_abstract())
            .collect();
        let footprint = self
            .footprints
            .of(&[&methods[..], &constructors[..]].concat());
        if !footprint.is_relevant() {
            return self.apply_footprint(&footprint, &[]);
        }
        let unknowns = |method: &Method| vec![Value::Unknown; method.signature().parameters.len()];
        self.outsiders.activating.push(class.ty.clone());
        self.as_outsider(|machine| {
            let object = match constructors.is_empty() {
                true => Value::Unknown,
                false => machine.fork(&constructors, |machine, each| {
                    machine.instantiate(each, &mut unknowns(each))
                }),
            };
            machine.escape_properties(&object, class);
            for method in &methods {
                let arguments: Vec<Value> = [object.clone()]
                    .into_iter()
                    .chain(unknowns(method))
                    .collect();
                machine.perhaps(|machine| drop(machine.follow(method, arguments.clone())));
            }
        });
        self.outsiders.activating.pop();
    }

    /// A framework that makes an object may also fill its settable properties, as a command-line parser does.
    fn escape_properties(&mut self, object: &Value, class: &Class) {
        for setter in class
            .lineage()
            .flat_map(|class| class.properties())
            .filter_map(|property| property.setter)
        {
            self.perhaps(|machine| {
                drop(machine.follow(&setter, vec![object.clone(), Value::Unknown]))
            });
        }
    }
}

/// The program's methods that a delegate calls.
pub fn methods_of(delegate: &Value) -> Vec<Method> {
    let calls = delegate
        .alternatives()
        .iter()
        .filter_map(|each| match each {
            Value::Delegate(calls) => Some(calls.iter()),
            _ => None,
        });
    let own = calls.flatten().filter_map(|call| match &call.function {
        Function::Own(method) => Some(Method::clone(method)),
        Function::External(_) => None,
    });
    own.collect()
}
