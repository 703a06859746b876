//! Runs the program's code as *outsiders* may run it. Outsiders are the code that is not followed. They can call the
//! delegates that they are given, and make objects of the classes that they are told of.

use super::calls::with_receiver;
use super::machine::Machine;
use super::outsiders::Holder;
use crate::discovery::flow::domain::{Entry, Function, Invocation, JoinKind, Role, Value};
use crate::discovery::flow::footprint::virtual_methods;
use crate::discovery::flow::sdk::is_marked;
use crate::discovery::reflection::{Class, Method, Ty, is_platform};
use crate::metadata::symbols::generated;

/// The steps of a callback during which every method that it calls is run.
const CALLBACK_STEPS: usize = 2_000;
/// The list of the callbacks that must be run again when a host starts.
const CALLBACKS: &str = "callbacks";

impl Machine<'_> {
    /// Runs, or applies the footprint of, the program's code that outsiders can reach through a value.
    pub(super) fn expose_code(&mut self, value: &Value) {
        match value {
            Value::Delegate(_) => self.run_callback(value),
            Value::Function(_) => self.run_callback(&self.new_delegate(&Value::Null, value)),
            Value::Method(method) if !is_marked(method) => {
                self.run_callback(&Value::delegate(Method::clone(method), Value::Unknown));
            }
            Value::Type(ty) => self.expose_type(ty),
            Value::Assembly(name) if self.graph.holds(name) => self.expose_all_types(),
            Value::Object(_) => self.expose_virtual_methods(value),
            _ => {}
        }
    }

    /// Lets outsiders call the virtual methods of an object that they hold.
    fn expose_virtual_methods(&mut self, object: &Value) {
        let methods: Vec<Method> = self
            .class_of(object)
            .iter()
            .flat_map(virtual_methods)
            .collect();
        let footprint = self.footprints.of(&methods);
        if !footprint.is_relevant() {
            return self.apply_footprint(&footprint, std::slice::from_ref(object));
        }
        for method in methods {
            self.run_callback(&Value::delegate(method, object.clone()));
        }
    }

    /// Runs a delegate as outsiders may: with any arguments, any number of times, now or later.
    pub fn run_callback(&mut self, delegate: &Value) {
        for delegate in delegate.alternatives() {
            let Value::Delegate(calls) = delegate else {
                continue;
            };
            let first = &calls[0];
            if self.outsiders.running.contains(&first.function) {
                continue;
            }
            let arguments = vec![Value::Unknown; open_parameter_count(first)];
            self.outsiders.running.push(first.function.clone());
            self.as_outsider(|machine| {
                let result = machine.invoke(delegate, &arguments);
                machine.escape(&result, &Holder::Blind);
            });
            self.outsiders.running.pop();
            if calls.iter().any(has_known_target) {
                self.remember_callback(delegate);
            }
        }
    }

    /// Runs what outsiders may run at any time. It has a budget of its own, since most such code serves requests.
    pub fn as_outsider(&mut self, mut work: impl FnMut(&mut Self)) {
        let first_step = self.steps;
        let eager_until = self.eager_until;
        self.eager_until = first_step + CALLBACK_STEPS;
        self.repeat(JoinKind::Callback, |machine| {
            let outer = machine.concurrency.run_later(machine.state.clone());
            machine.call_site.is_awaited = true;
            machine.catching(&mut work);
            machine.concurrency = outer;
        });
        self.eager_until = eager_until + (self.steps - first_step);
    }

    /// Keeps a callback that holds objects, since what those refer to may change before it is called.
    fn remember_callback(&mut self, delegate: &Value) {
        let id = self.global(Role::List, CALLBACKS);
        let is_known = self
            .state
            .heap
            .get(id)
            .is_some_and(|list| list.entries.iter().any(|each| each.value == *delegate));
        if !is_known
            && self.outsiders.running.is_empty()
            && let Some(list) = self.state.heap.get_mut(id)
        {
            list.entries.push(Entry::once(delegate.clone()));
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

    /// Lets outsiders make objects of this class and of its type arguments, and call them.
    pub fn expose_type(&mut self, ty: &Ty) {
        for argument in ty.arguments() {
            self.expose_type(argument);
        }
        if let Some(class) = self.program_class(ty)
            && !self.outsiders.activating.contains(ty)
        {
            self.registry.exposed_types.insert(ty.clone());
            self.activate(&class);
        }
    }

    /// Lets outsiders make an object of this class with its parameterless constructor, as `Lazy<T>` does.
    pub(super) fn expose_constructor(&mut self, ty: &Ty) {
        let Some(class) = self.program_class(ty).filter(|class| !class.is_abstract()) else {
            return;
        };
        let constructors = class
            .methods_named(".ctor")
            .filter(|each| each.signature().parameters.is_empty());
        self.expose_methods(&constructors.collect::<Vec<_>>());
    }

    /// Lets a serializer make, fill and read objects of this type, and of the types of its properties.
    pub fn expose_to_serializer(&mut self, ty: &Ty) {
        let mut pending = vec![ty.clone()];
        let mut methods = Vec::new();
        while let Some(ty) = pending.pop() {
            pending.extend(ty.arguments().iter().cloned());
            let Some(class) = self.program_class(&ty) else {
                continue;
            };
            let is_new = self.outsiders.serialized.insert(ty.name().into());
            if !is_new {
                continue;
            }
            methods.extend(class.methods_named(".ctor"));
            methods.extend(virtual_methods(&class).filter(is_serializer_hook));
            for property in class.lineage().flat_map(|class| class.properties()) {
                pending.push(property.member.ty);
                let accessors = property.getter.into_iter().chain(property.setter);
                methods.extend(accessors.filter(Method::has_body));
            }
        }
        self.expose_methods(&methods);
    }

    /// Lets outsiders call these methods on objects that are not known.
    fn expose_methods(&mut self, methods: &[Method]) {
        let footprint = self.footprints.of(methods);
        if !footprint.is_relevant() {
            return self.apply_footprint(&footprint, &[]);
        }
        for method in methods {
            self.run_callback(&Value::delegate(method.clone(), Value::Unknown));
        }
    }

    /// Lets outsiders look for classes in the program's assemblies, and call what they find.
    pub fn expose_all_types(&mut self) {
        if self.outsiders.is_activating_all {
            return;
        }
        self.outsiders.is_activating_all = true;
        let mut classes: Vec<Class> = Vec::new();
        for root in self.graph.roots() {
            let ty = &root.class.ty;
            let is_listed = classes.iter().any(|class| class.ty == *ty);
            if !root.is_static() && !is_listed && !generated::is_generated_type(ty.simple_name()) {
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
        let methods = self.callable_methods(class);
        let constructors: Vec<Method> = if class.is_abstract() {
            Vec::new()
        } else {
            class.methods_named(".ctor").collect()
        };
        let footprint = self
            .footprints
            .of(&[&methods[..], &constructors[..]].concat());
        if !footprint.is_relevant() {
            return self.apply_footprint(&footprint, &[]);
        }
        let unknown_arguments =
            |method: &Method| vec![Value::Unknown; method.signature().parameters.len()];
        self.outsiders.activating.push(class.ty.clone());
        self.as_outsider(|machine| {
            let object = if constructors.is_empty() {
                Value::Unknown
            } else {
                machine.fork(&constructors, |machine, each| {
                    machine.instantiate(each, unknown_arguments(each))
                })
            };
            machine.fill_properties(&object, class);
            for method in &methods {
                let arguments = with_receiver(object.clone(), &unknown_arguments(method));
                machine.perhaps(|machine| {
                    machine.follow(method, arguments.clone());
                });
            }
        });
        self.outsiders.activating.pop();
    }

    /// The methods that a framework could call on an object of a class, apart from items and the running methods.
    fn callable_methods(&self, class: &Class) -> Vec<Method> {
        let is_running = |method: &Method| {
            self.call_stack()
                .any(|site| site.method.identity() == method.identity())
        };
        let is_callable = |method: &Method| {
            let is_visible =
                method.is_virtual() || (method.is_public() && !method.has_special_name());
            is_visible
                && !method.is_static()
                && method.has_body()
                && !is_marked(method)
                && !is_running(method)
        };
        let own = class
            .lineage()
            .filter(|class| !is_platform(class.ty.home()));
        own.flat_map(|class| class.methods())
            .filter(is_callable)
            .collect()
    }

    /// Perhaps sets each property to an unknown value, as a command-line parser does with the objects that it makes.
    fn fill_properties(&mut self, object: &Value, class: &Class) {
        for property in class.lineage().flat_map(|class| class.properties()) {
            if let Some(setter) = &property.setter {
                self.perhaps(|machine| {
                    machine.follow(setter, vec![object.clone(), Value::Unknown]);
                });
            }
        }
    }
}

/// The program's methods that a delegate calls.
pub fn methods_of(delegate: &Value) -> Vec<Method> {
    let mut methods = Vec::new();
    for each in delegate.alternatives() {
        let Value::Delegate(calls) = each else {
            continue;
        };
        for call in calls.iter() {
            if let Function::Own(method) = &call.function {
                methods.push(Method::clone(method));
            }
        }
    }
    methods
}

fn has_known_target(call: &Invocation) -> bool {
    !matches!(call.target, Value::Null | Value::Unknown)
}

/// How many arguments the caller of a delegate gives. A delegate of an extension method holds the first one itself.
fn open_parameter_count(call: &Invocation) -> usize {
    let (count, is_static) = match &call.function {
        Function::Own(method) => (method.signature().parameters.len(), method.is_static()),
        Function::External(callee) => (callee.parameters.len(), !callee.has_this),
    };
    if is_static && has_known_target(call) {
        count.saturating_sub(1)
    } else {
        count
    }
}

/// Whether a method is named like those that a serializer calls, such as `OnDeserialized`.
fn is_serializer_hook(method: &Method) -> bool {
    let name = method.name();
    name.rsplit('.')
        .next()
        .is_some_and(|name| name.starts_with("On"))
}
