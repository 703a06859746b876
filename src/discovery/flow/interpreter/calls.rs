//! Which code a call runs, and whether that code is entered.

use std::rc::Rc;

use super::limits::MAX_STEPS;
use super::machine::Machine;
use super::memory::address_of_field;
use super::outsiders::Holder;
use crate::discovery::flow::domain::{Function, Invocation, Role, Value};
use crate::discovery::flow::graph::Author;
use crate::discovery::flow::hosting::carries_setup;
use crate::discovery::reflection::{Callee, Class, Method, Ty, is_platform};

/// The most methods that may be running at once.
const MAX_DEPTH: usize = 48;
/// The most calls of one method that may be running at once, unless their arguments are constant and differ.
const MAX_RECURSION: usize = 2;
/// A method with no more IL than this is run even when steps are saved, since it costs less than its footprint.
const TINY_BYTES: usize = 128;
/// The steps after which code is no longer run for its serializer options alone.
const SERIALIZER_STEPS: usize = MAX_STEPS / 8;

/// How an instruction picks the method that it calls.
#[derive(Clone, PartialEq)]
pub enum Dispatch {
    Direct,
    Virtual,
    /// The instruction is a `newobj`, which makes the object first.
    New,
    /// The receiver is the address of a value of this type. A static method is one of this type's.
    Constrained(Ty),
}

impl Machine<'_> {
    /// Makes a call, and returns its result. If the call does not return, the state is unreachable afterwards.
    pub fn call(
        &mut self,
        callee: &Rc<Callee>,
        arguments: Vec<Value>,
        dispatch: Dispatch,
    ) -> Value {
        if !self.state.is_reachable {
            return Value::Unknown;
        }
        match dispatch {
            Dispatch::New => return self.construct(callee, arguments),
            Dispatch::Constrained(ty) => return self.call_constrained(callee, arguments, &ty),
            Dispatch::Direct | Dispatch::Virtual => {}
        }
        if !callee.has_this || arguments.is_empty() {
            return self.call_declared(callee, arguments);
        }
        let receiver = arguments[0].clone();
        match &receiver {
            Value::OneOf(all) => self.fork(all.iter(), |machine, each| {
                let arguments = with_receiver(each.clone(), &arguments[1..]);
                machine.call(callee, arguments, dispatch.clone())
            }),
            Value::Null if dispatch == Dispatch::Virtual => {
                self.throw_new("NullReferenceException")
            }
            Value::Delegate(_) if callee.name == "Invoke" => {
                self.invoke(&receiver, &arguments[1..])
            }
            _ if dispatch == Dispatch::Direct => self.call_declared(callee, arguments),
            Value::Unknown => self.call_on_unknown(callee, arguments),
            _ => self.call_virtual(callee, &receiver, arguments),
        }
    }

    /// Calls the override that the receiver's class has, or else the method that the instruction names.
    fn call_virtual(
        &mut self,
        callee: &Rc<Callee>,
        receiver: &Value,
        mut arguments: Vec<Value>,
    ) -> Value {
        let Some(method) = self.override_for(callee, receiver) else {
            return self.call_declared(callee, arguments);
        };
        arguments[0] = self.this_for(&method, receiver);
        self.follow(&method, arguments)
    }

    /// The method that a virtual call runs on an object, if the code of the object's class is at hand.
    fn override_for(&self, callee: &Callee, receiver: &Value) -> Option<Method> {
        callee.dispatch(&self.class_of(receiver)?)
    }

    /// The class of an object whose code is at hand.
    pub fn class_of(&self, value: &Value) -> Option<Class> {
        let object = self.state.object(value)?;
        match object.role {
            Role::Instance | Role::Box => self.world.own_class(object.ty.as_ref()?),
            _ => None,
        }
    }

    /// The `this` of a method for a receiver. A struct's own method takes the struct's address, and not its box.
    pub fn this_for(&self, method: &Method, receiver: &Value) -> Value {
        match self.box_content(receiver) {
            Some(address) if !method.class.is_interface() => address,
            _ => receiver.clone(),
        }
    }

    /// Calls a method of one of the program's objects by its name, as the framework does through an interface.
    /// `None` if its class has no such method.
    pub fn call_by_name(
        &mut self,
        receiver: &Value,
        name: &str,
        arguments: &[Value],
    ) -> Option<Value> {
        let fits = |method: &Method| {
            // An explicit implementation has its interface's name before its own.
            method.name().rsplit('.').next() == Some(name)
                && !method.is_static()
                && method.has_body()
                && method.signature().parameters.len() == arguments.len()
        };
        let class = self.class_of(receiver)?;
        let method = class
            .lineage()
            .flat_map(|class| class.methods())
            .find(fits)?;
        let this = self.this_for(&method, receiver);
        Some(self.follow(&method, with_receiver(this, arguments)))
    }

    /// Calls the very method that the instruction names.
    fn call_declared(&mut self, callee: &Rc<Callee>, arguments: Vec<Value>) -> Value {
        if let Some(value) = self.intercept(callee, &arguments) {
            return value;
        }
        match self.definition_to_follow(callee, &arguments) {
            Some(method) => {
                self.record_generic_extension(callee);
                self.follow(&method, arguments)
            }
            None => self.call_external(callee, &arguments),
        }
    }

    /// The callee's definition, if its code is to be run.
    fn definition_to_follow(&self, callee: &Callee, arguments: &[Value]) -> Option<Method> {
        let is_followed = match self.graph.author_of(callee.owner.home()) {
            Author::Program => true,
            Author::Platform => false,
            Author::Package => self.is_package_call_followed(callee, arguments),
        };
        if !is_followed {
            return None;
        }
        callee.resolve().filter(Method::has_body)
    }

    /// A package's method is run if it looks like a constant text, deals with the set-up of a host, or is inherited by
    /// one of the program's classes.
    fn is_package_call_followed(&self, callee: &Callee, arguments: &[Value]) -> bool {
        let is_constant = callee.parameters.is_empty()
            && !callee.has_this
            && callee.returns.name() == "System.String";
        if is_constant
            || callee.parameters.iter().any(carries_setup)
            || carries_setup(&callee.returns)
        {
            return true;
        }
        let is_programs_object = |value: &Value| {
            self.class_of(value)
                .is_some_and(|class| self.program_class(&class.ty).is_some())
        };
        callee.has_this
            && callee.name != ".ctor"
            && arguments.first().is_some_and(is_programs_object)
    }

    /// Makes a virtual call on an unknown object, which may run any override, or one that is not at hand.
    fn call_on_unknown(&mut self, callee: &Rc<Callee>, arguments: Vec<Value>) -> Value {
        self.may_throw(Value::Unknown);
        let may_have_overrides = self.graph.author_of(callee.owner.home()) == Author::Program
            && callee
                .resolve()
                .is_some_and(|method| method.can_be_overridden());
        if !may_have_overrides {
            return self.call_declared(callee, arguments);
        }
        let classes = self.graph.descendants(self.world, &callee.owner);
        let overrides: Vec<Method> = classes
            .iter()
            .filter_map(|class| callee.dispatch(class))
            .collect();
        if self.footprints.of(&overrides).is_relevant() {
            for method in &overrides {
                self.perhaps(|machine| {
                    machine.follow(method, arguments.clone());
                });
            }
        } else {
            self.skip(&overrides, &arguments);
        }
        self.call_unknown(callee, &arguments)
    }

    /// Makes a call that has the prefix `constrained.` with the type `ty`.
    fn call_constrained(
        &mut self,
        callee: &Rc<Callee>,
        mut arguments: Vec<Value>,
        ty: &Ty,
    ) -> Value {
        if let Some(class) = self.world.own_class(ty)
            && (!callee.has_this || class.is_value_type())
            && let Some(method) = callee.dispatch(&class)
            && !method.class.is_interface()
        {
            return self.follow(&method, arguments);
        }
        if !callee.has_this {
            return self.call_declared(callee, arguments);
        }
        let value = self.load(&arguments[0]);
        arguments[0] = self.boxed(&value, ty);
        // A struct of the framework's that was never assigned is no null reference.
        let is_struct =
            ty.is_value_type() || ty.name().starts_with("System.Runtime.CompilerServices.");
        let dispatch = if is_struct && is_platform(ty.home()) {
            Dispatch::Direct
        } else {
            Dispatch::Virtual
        };
        self.call(callee, arguments, dispatch)
    }

    /// Runs a `newobj`, which makes a delegate, an object or a struct.
    fn construct(&mut self, callee: &Rc<Callee>, arguments: Vec<Value>) -> Value {
        let is_function = |value: &Value| matches!(value, Value::Function(_));
        if let ([target, pointer], [_, pointer_type]) = (&arguments[..], &callee.parameters[..])
            && pointer_type.name() == "System.IntPtr"
            && pointer.alternatives().iter().any(is_function)
        {
            return self.new_delegate(target, pointer);
        }
        if let Some(value) = self.intercept(callee, &arguments) {
            return value;
        }
        let Some(constructor) = self.definition_to_follow(callee, &arguments) else {
            return self.call_modelled(callee, &arguments);
        };
        self.instantiate(&constructor, arguments)
    }

    /// Makes an object or a struct with one of the program's constructors.
    pub fn instantiate(&mut self, constructor: &Method, mut arguments: Vec<Value>) -> Value {
        let this = if constructor.class.is_value_type() {
            // A struct's constructor needs an address, so the struct is made in a field of a temporary object.
            let holder = self.new_helper("struct", []);
            address_of_field(&holder, "content")
        } else {
            self.new_object(Role::Instance, &constructor.class.ty)
        };
        arguments.insert(0, this.clone());
        self.follow(constructor, arguments);
        self.load(&this)
    }

    /// What `ldftn` gives, or with a receiver `ldvirtftn`.
    pub(super) fn function(&mut self, callee: &Rc<Callee>, receiver: Option<&Value>) -> Value {
        let method = match receiver {
            Some(receiver) => self.override_for(callee, receiver),
            None if self.graph.author_of(callee.owner.home()) == Author::Platform => None,
            None => callee.resolve(),
        };
        Value::Function(match method {
            Some(method) => Function::Own(Rc::new(method)),
            None => Function::External(callee.clone()),
        })
    }

    /// The delegate that calls the method at `pointer` on `target`.
    pub(super) fn new_delegate(&self, target: &Value, pointer: &Value) -> Value {
        pointer.map(|each| match each {
            Value::Function(function) => {
                let call = Invocation {
                    function: function.clone(),
                    target: target.clone(),
                };
                Value::Delegate([call].into())
            }
            _ => Value::Unknown,
        })
    }

    /// Calls each method of a delegate, and returns what the last one returns.
    pub fn invoke(&mut self, delegate: &Value, arguments: &[Value]) -> Value {
        self.map_alternatives(delegate, |machine, delegate| match delegate {
            Value::Null => machine.throw_new("NullReferenceException"),
            Value::Delegate(calls) => {
                let mut result = Value::Unknown;
                for call in calls.iter() {
                    result = machine.invoke_one(call, arguments);
                }
                result
            }
            _ => machine.call_unknown_code("a delegate", arguments),
        })
    }

    /// Calls a delegate that takes one argument.
    pub fn invoke_with(&mut self, delegate: &Value, argument: &Value) -> Value {
        self.invoke(delegate, std::slice::from_ref(argument))
    }

    /// Calls one method of a delegate. The delegate's target comes first if the method takes one more argument.
    fn invoke_one(&mut self, call: &Invocation, arguments: &[Value]) -> Value {
        let with_target = |wanted: usize, target: Value| {
            if wanted > arguments.len() {
                with_receiver(target, arguments)
            } else {
                arguments.to_vec()
            }
        };
        match &call.function {
            Function::Own(method) => {
                let target = self.this_for(method, &call.target);
                self.follow(method, with_target(argument_count(method), target))
            }
            Function::External(callee) => {
                self.call_site.is_loop_condition = false;
                let wanted = callee.parameters.len() + usize::from(callee.has_this);
                self.call(
                    callee,
                    with_target(wanted, call.target.clone()),
                    Dispatch::Virtual,
                )
            }
        }
    }

    /// Runs one of the program's methods. If that is not worth the steps or a limit forbids it, applies its footprint.
    pub fn follow(&mut self, method: &Method, arguments: Vec<Value>) -> Value {
        if !self.state.is_reachable {
            return Value::Unknown;
        }
        let class = &method.class;
        if !class.is_before_field_init()
            && (method.is_static() || method.is_constructor() || class.is_value_type())
        {
            self.statics_of(&class.ty);
        }
        if !method.has_body() {
            return self.call_unknown_code(&method.written_name(), &arguments);
        }
        let methods = std::slice::from_ref(method);
        if !self.may_enter(method, &arguments) {
            if self.footprints.of(methods).is_relevant() {
                self.give_up();
                self.keep_for_fallback();
            }
            return self.skip(methods, &arguments);
        }
        if self.is_affordable(method) || self.is_needed(method, &arguments) {
            self.enter(method, arguments)
        } else {
            self.skip(methods, &arguments)
        }
    }

    /// Whether there are steps enough to run a method, whatever it does.
    fn is_affordable(&self, method: &Method) -> bool {
        if self.steps <= self.eager_until {
            return true;
        }
        // An async method only starts its state machine, so it looks tiny whatever the state machine holds.
        self.steps < MAX_STEPS / 2
            && method.module().body(method.id).len() <= TINY_BYTES
            && !is_task(&method.return_type())
    }

    /// Whether a call must be run in order to know what a server lists.
    fn is_needed(&mut self, method: &Method, arguments: &[Value]) -> bool {
        if arguments.iter().any(|each| self.is_setup_object(each)) {
            return true;
        }
        let footprint = self.footprints.of(std::slice::from_ref(method));
        footprint.is_essential() || (footprint.is_relevant() && self.steps < SERIALIZER_STEPS)
    }

    /// Runs the state machine of an async method. It is never skipped, since the method itself was not.
    pub fn enter_state_machine(&mut self, move_next: &Method, this: Value) -> Value {
        self.call_site.is_awaited = true;
        self.enter(move_next, vec![this])
    }

    /// Runs a static constructor. It is never skipped, since every later read of its fields rests on it.
    pub(super) fn run_initializer(&mut self, constructor: &Method) {
        if self.activations.len() < MAX_DEPTH {
            self.enter(constructor, Vec::new());
        } else {
            self.give_up();
        }
    }

    /// Whether a call stays within the limits on depth. Recursion is followed while arguments are constant and differ.
    fn may_enter(&self, method: &Method, arguments: &[Value]) -> bool {
        let running = self
            .activations
            .iter()
            .filter(|each| each.site.method.id == method.id && each.site.method == *method);
        let with_same_arguments = running.clone().filter(|each| each.arguments == arguments);
        let is_constant = arguments
            .iter()
            .all(|each| !matches!(each, Value::Unknown | Value::OneOf(_)));
        let allowed = if is_constant && self.steps <= self.eager_until {
            MAX_DEPTH
        } else {
            MAX_RECURSION
        };
        self.activations.len() < MAX_DEPTH
            && running.count() < allowed
            && with_same_arguments.count() < MAX_RECURSION
    }

    /// Makes a call that has no model. It may also make and call objects of its type arguments.
    pub fn call_unknown(&mut self, callee: &Callee, arguments: &[Value]) -> Value {
        for ty in &callee.type_arguments {
            self.expose_type(ty);
        }
        for ty in callee.owner.arguments() {
            self.expose_constructor(ty);
        }
        self.call_unknown_code(&callee.written_name(), arguments)
    }

    /// Calls code of which only the name is known. It may change all that its arguments reach, and run any delegate.
    pub fn call_unknown_code(&mut self, name: &str, arguments: &[Value]) -> Value {
        self.escape_all(arguments, &Holder::Named(name.into()));
        self.may_throw(Value::Unknown);
        Value::Unknown
    }
}

/// The arguments of a call, with the receiver put before the others.
pub fn with_receiver(receiver: Value, others: &[Value]) -> Vec<Value> {
    std::iter::once(receiver)
        .chain(others.iter().cloned())
        .collect()
}

/// How many arguments a method takes, its `this` included.
pub(super) fn argument_count(method: &Method) -> usize {
    method.signature().parameters.len() + usize::from(!method.is_static())
}

/// Whether a type is a `Task` or a `ValueTask`, with a result or without.
pub(super) fn is_task(ty: &Ty) -> bool {
    ty.name().starts_with("System.Threading.Tasks.")
}
