//! Which calls are followed into their code, and what is assumed of the others.

use std::rc::Rc;

use super::machine::Machine;
use super::value::{Object, Value};
use super::{Effect, Gap};
use crate::discovery::reflection::{Callee, Method, Ty, is_platform};
use crate::metadata::ecma::il::op;

/// For all the methods together that are run only for their values, and for the size of one's IL.
const MAX_IDLE_STEPS: usize = 30_000;
const MAX_IDLE_BYTES: usize = 4096;

/// Large libraries that register only services of their own.
const VENDORS: [&str; 6] = ["Microsoft.", "Azure.", "OpenTelemetry", "Serilog", "NLog", "Polly"];

/// Whether a type carries a server's set-up.
fn is_plumbing(ty: &Ty) -> bool {
    let is_named = |ty: &Ty| {
        let name = ty.simple_name();
        is_platform(ty.home())
            && (name.contains("McpServer")
                || name.ends_with("ApplicationBuilder")
                || matches!(name, "IServiceCollection" | "IHostBuilder" | "IWebHostBuilder" | "JsonSerializerOptions"))
    };
    is_named(ty) || ty.arguments().iter().any(is_named)
}

/// Whether the framework is sure to run the delegate that it is given here before the server lists anything.
fn configures(name: &str) -> bool {
    ["Configure", "PostConfigure", "AddMcpServer", "WithHttpTransport", "WithRequestFilters"]
        .iter()
        .any(|start| name.starts_with(start))
}

impl Machine<'_> {
    /// Gives `None` if the call does not return.
    pub(super) fn call(&mut self, callee: &Callee, mut arguments: Vec<Value>, opcode: u16) -> Option<Value> {
        // A `Nullable<T>` is its value.
        if let (Some(_), ".ctor", [target @ .., value]) =
            (callee.owner.underlying(), callee.name.as_str(), &arguments[..])
        {
            target.iter().for_each(|address| self.state.store(address, value.clone()));
            return Some(value.clone());
        }
        if opcode != op::NEWOBJ {
            return self.call_method(callee, arguments, opcode == op::CALLVIRT);
        }
        if let ([target, Value::Method(method)], [_, pointer]) = (&arguments[..], &callee.parameters[..])
            && pointer.name() == "System.IntPtr"
        {
            return Some(Value::Delegate(method.clone(), Rc::new(target.clone())));
        }
        if let Some(collection) = self.new_collection(callee, &arguments) {
            return Some(collection);
        }
        let object = self.allocate(Object { ty: Some(callee.owner.clone()), ..Object::default() });
        arguments.insert(0, object.clone());
        self.call_method(callee, arguments, false)?;
        Some(object)
    }

    fn call_method(&mut self, callee: &Callee, arguments: Vec<Value>, is_virtual: bool) -> Option<Value> {
        if let ("Invoke", [delegate @ Value::Delegate(..), rest @ ..]) = (callee.name.as_str(), &arguments[..]) {
            return self.invoke(delegate, rest);
        }
        if let Some(options) = self.context_call(callee) {
            return Some(options);
        }
        let receiver = arguments.first().filter(|_| is_virtual).and_then(|this| self.state.object(this)?.ty.as_ref());
        let own = receiver.and_then(|ty| self.world.own_class(ty).filter(|class| self.graph.holds(&class.module.name)));
        if let Some(method) = own.and_then(|class| callee.dispatch(&class)) {
            return self.follow(&method, arguments);
        }
        let home = callee.owner.home();
        if is_platform(home) {
            return self.platform_call(callee, &arguments);
        }
        let takes = |name: &str| callee.parameters.iter().any(|ty| ty.simple_name() == name);
        let is_vendors = !self.graph.holds(home) && VENDORS.iter().any(|start| home.starts_with(start));
        if is_vendors && !takes("IMcpServerBuilder") {
            return self.platform_call(callee, &arguments);
        }
        let is_constant = callee.parameters.is_empty() && !callee.has_this && callee.returns.name() == "System.String";
        let is_wanted =
            self.graph.holds(home) || is_constant || callee.parameters.iter().chain([&callee.returns]).any(is_plumbing);
        if let Some(method) = is_wanted.then(|| callee.resolve()).flatten().filter(Method::has_body) {
            return self.follow(&method, arguments);
        }
        if takes("IMcpServerBuilder") {
            self.note(Effect::Gap(None, Gap::Extension(format!("{}.{}", callee.owner.csharp(), callee.name))));
        } else if callee.parameters.iter().any(is_plumbing) {
            self.note(Effect::UnknownServices);
        }
        Some(self.skip(&callee.name, &arguments))
    }

    fn platform_call(&mut self, callee: &Callee, arguments: &[Value]) -> Option<Value> {
        if (callee.owner.name(), callee.name.as_str()) == ("System.Environment", "Exit") {
            return None;
        }
        let values: Vec<_> = arguments.iter().map(|argument| self.state.load(argument)).collect();
        let known = (self.registration_call(callee, &values))
            .or_else(|| self.hosting_call(callee, &values))
            .or_else(|| self.options_call(callee, &values))
            .or_else(|| self.library_call(callee, &values))
            .or_else(|| self.collection_call(callee, &values))
            .or_else(|| self.property_call(callee, &values));
        if known.is_none() {
            let written = arguments.iter().skip(usize::from(callee.has_this));
            written.for_each(|address| self.state.store(address, Value::Unknown));
        }
        self.run_callbacks(&callee.name, arguments);
        Some(known.unwrap_or_default())
    }

    /// The properties of a framework's object hold what they are given.
    fn property_call(&mut self, callee: &Callee, values: &[Value]) -> Option<Value> {
        let object = self.state.object_mut(values.first().filter(|_| callee.has_this)?)?;
        match (callee.name.split_at_checked(4)?, &values[1..]) {
            (("set_", name), [value]) => object.fields.insert(name.into(), value.clone()).or(Some(Value::Unknown)),
            (("get_", name), []) => object.fields.get(name).cloned(),
            _ => None,
        }
    }

    /// Code that is not followed may change the objects that it is given, and run the delegates.
    fn skip(&mut self, name: &str, arguments: &[Value]) -> Value {
        arguments.iter().for_each(|argument| self.state.forget(argument));
        self.run_callbacks(name, arguments);
        Value::Unknown
    }

    fn run_callbacks(&mut self, name: &str, arguments: &[Value]) {
        for delegate in arguments {
            let Value::Delegate(method, _) = delegate else { continue };
            let is_foreign_setup =
                || !self.graph.holds(&method.module().name) && method.parameter_types().iter().any(is_plumbing);
            if name == "Create" || !(self.graph.leads_to_setup(method) || is_foreign_setup()) {
                continue;
            }
            if configures(name) {
                drop(self.invoke_safely(delegate))
            } else {
                self.perhaps(|this| drop(this.invoke_safely(delegate)))
            }
        }
    }

    /// Runs a delegate with unknown arguments, and goes on even if it throws.
    pub(super) fn invoke_safely(&mut self, delegate: &Value) -> Value {
        let Value::Delegate(method, _) = delegate else { return Value::Unknown };
        let before = self.state.clone();
        self.invoke(delegate, &vec![Value::Unknown; method.parameter_types().len()]).unwrap_or_else(|| {
            self.state = before;
            Value::Unknown
        })
    }

    fn invoke(&mut self, delegate: &Value, arguments: &[Value]) -> Option<Value> {
        let Value::Delegate(method, target) = delegate else { return Some(Value::Unknown) };
        let takes_target = !method.is_static() || method.parameter_types().len() > arguments.len();
        let target = takes_target.then(|| Value::clone(target));
        self.follow(method, target.into_iter().chain(arguments.iter().cloned()).collect())
    }

    /// Enters a method that sets the server up, or that is small while the budget for such lasts.
    pub(super) fn follow(&mut self, method: &Method, arguments: Vec<Value>) -> Option<Value> {
        let returns = method.module().ty(&method.signature().returns, method.generics());
        let is_setup =
            self.graph.leads_to_setup(method) || method.parameter_types().iter().chain([&returns]).any(is_plumbing);
        if !self.may_enter(method) {
            self.note_if_too_deep(method);
            return Some(self.skip("", &arguments));
        }
        if is_setup {
            return self.enter(method, arguments);
        }
        if self.idle_steps > MAX_IDLE_STEPS || method.module().body(method.id).len() > MAX_IDLE_BYTES {
            return Some(self.skip("", &arguments));
        }
        let (steps, idle_steps) = (self.steps, self.idle_steps + 16);
        self.idle_steps = idle_steps;
        let value = self.enter(method, arguments);
        self.idle_steps = idle_steps + self.steps - steps;
        value
    }

    fn note_if_too_deep(&mut self, method: &Method) {
        if self.graph.leads_to_setup(method) && !self.has_visited(method) {
            self.note(Effect::Gap(None, Gap::TooLong));
        }
    }

    /// Runs a class's static constructor.
    pub(super) fn initialize(&mut self, owner: &Ty) {
        let class = VENDORS.iter().all(|start| !owner.home().starts_with(start)) || self.graph.holds(owner.home());
        let constructor = class.then(|| self.world.own_class(owner)?.methods_named(".cctor").next()).flatten();
        if let Some(constructor) = constructor.filter(|method| self.may_enter(method)) {
            self.invoke_safely(&Value::Delegate(Rc::new(constructor), Rc::default()));
        }
    }
}
