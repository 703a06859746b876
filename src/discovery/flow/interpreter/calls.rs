//! Which code a call runs, and whether that code is entered.

use std::rc::Rc;

use super::{Holder, MAX_STEPS, Machine};
use crate::discovery::flow::domain::{Function, Invocation, Role, Root, Value};
use crate::discovery::flow::graph::Author;
use crate::discovery::flow::hosting::carries_setup;
use crate::discovery::reflection::{Callee, Class, Method, Ty, is_platform};

const MAX_DEPTH: usize = 48;
/// A method with no more IL than this is run even when steps are saved, since it costs less than its footprint.
const TINY_BYTES: usize = 128;
/// The steps after which code is no longer run for its serializer options alone.
const SERIALIZER_STEPS: usize = MAX_STEPS / 8;

/// How an instruction picks the method that it calls.
#[derive(Clone, PartialEq)]
pub enum Dispatch {
    Direct,
    Virtual,
    /// It makes the object first.
    New,
    /// The receiver is the address of a value of this type. A static method is one of this type's.
    Constrained(Ty),
}

impl Machine<'_> {
    /// Gives what the call returns. If it does not return, the state is unreachable afterwards.
    pub fn call(
        &mut self,
        callee: &Rc<Callee>,
        mut arguments: Vec<Value>,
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
        let Some(receiver) = arguments.first().filter(|_| callee.has_this).cloned() else {
            return self.call_declared(callee, arguments);
        };
        match &receiver {
            Value::OneOf(all) => self.fork(all.iter(), |machine, each| {
                let arguments = [each].into_iter().chain(&arguments[1..]).cloned().collect();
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
            _ => match self
                .class_of(&receiver)
                .and_then(|class| callee.dispatch(&class))
            {
                Some(method) => {
                    arguments[0] = self.this_for(&method, &receiver);
                    self.follow(&method, arguments)
                }
                None => self.call_declared(callee, arguments),
            },
        }
    }

    /// The class of an object whose code is at hand.
    pub fn class_of(&self, value: &Value) -> Option<Class> {
        let object = self
            .state
            .object(value)
            .filter(|object| matches!(object.role, Role::Instance | Role::Box))?;
        self.world.own_class(object.ty.as_ref()?)
    }

    /// A struct's own method takes the address of the struct, and any other takes the object.
    pub fn this_for(&self, method: &Method, receiver: &Value) -> Value {
        self.box_content(receiver)
            .filter(|_| !method.class.is_interface())
            .unwrap_or_else(|| receiver.clone())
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
            method.name().rsplit('.').next() == Some(name)
                && !method.is_static()
                && method.has_body()
                && method.signature().parameters.len() == arguments.len()
        };
        let method = self
            .class_of(receiver)?
            .lineage()
            .flat_map(|class| class.methods())
            .find(fits)?;
        let this = self.this_for(&method, receiver);
        Some(
            self.follow(
                &method,
                [this]
                    .into_iter()
                    .chain(arguments.iter().cloned())
                    .collect(),
            ),
        )
    }

    /// Calls the very method that the instruction names.
    fn call_declared(&mut self, callee: &Rc<Callee>, arguments: Vec<Value>) -> Value {
        if let Some(value) = self.intercept(callee, &arguments) {
            return value;
        }
        match self.definition_to_follow(callee, &arguments) {
            Some(method) => self.follow(&method, arguments),
            None => self.call_external(callee, &arguments, false),
        }
    }

    fn definition_to_follow(&self, callee: &Callee, arguments: &[Value]) -> Option<Method> {
        let is_followed = match self.graph.author_of(callee.owner.home()) {
            Author::Program => true,
            Author::Platform => false,
            Author::Package => {
                let is_constant = callee.parameters.is_empty()
                    && !callee.has_this
                    && callee.returns.name() == "System.String";
                let is_ours = |value: &Value| {
                    self.class_of(value)
                        .is_some_and(|class| self.program_class(&class.ty).is_some())
                };
                is_constant
                    || callee
                        .parameters
                        .iter()
                        .chain([&callee.returns])
                        .any(carries_setup)
                    || (callee.has_this
                        && callee.name != ".ctor"
                        && arguments.first().is_some_and(is_ours))
            }
        };
        is_followed
            .then(|| callee.resolve())
            .flatten()
            .filter(Method::has_body)
    }

    /// A virtual call on an unknown object may run any override, or one that is not at hand.
    fn call_on_unknown(&mut self, callee: &Rc<Callee>, arguments: Vec<Value>) -> Value {
        self.may_throw(Value::Unknown);
        let declared = (self.graph.author_of(callee.owner.home()) == Author::Program)
            .then(|| callee.resolve())
            .flatten();
        if !declared.is_some_and(|method| method.can_be_overridden()) {
            return self.call_declared(callee, arguments);
        }
        let classes = self.graph.descendants(self.world, &callee.owner);
        let overrides: Vec<Method> = classes
            .iter()
            .filter_map(|class| callee.dispatch(class))
            .collect();
        if self.footprints.of(&overrides).is_relevant() {
            for method in &overrides {
                self.perhaps(|machine| drop(machine.follow(method, arguments.clone())));
            }
        } else {
            self.skip(&overrides, &arguments);
        }
        self.call_unknown(callee, &arguments)
    }

    fn call_constrained(
        &mut self,
        callee: &Rc<Callee>,
        mut arguments: Vec<Value>,
        ty: &Ty,
    ) -> Value {
        let class = self
            .world
            .own_class(ty)
            .filter(|class| !callee.has_this || class.is_value_type());
        if let Some(method) = class
            .and_then(|class| callee.dispatch(&class))
            .filter(|method| !method.class.is_interface())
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
        self.call(
            callee,
            arguments,
            if is_struct && is_platform(ty.home()) {
                Dispatch::Direct
            } else {
                Dispatch::Virtual
            },
        )
    }

    fn construct(&mut self, callee: &Rc<Callee>, mut arguments: Vec<Value>) -> Value {
        if let ([target, pointer], [_, pointer_type]) = (&arguments[..], &callee.parameters[..])
            && pointer_type.name() == "System.IntPtr"
            && pointer
                .alternatives()
                .iter()
                .any(|each| matches!(each, Value::Function(_)))
        {
            return self.new_delegate(target, pointer);
        }
        if let Some(value) = self.intercept(callee, &arguments) {
            return value;
        }
        let Some(constructor) = self.definition_to_follow(callee, &arguments) else {
            return self.call_external(callee, &arguments, true);
        };
        self.instantiate(&constructor, &mut arguments)
    }

    /// Makes an object or a struct with one of the program's constructors.
    pub fn instantiate(&mut self, constructor: &Method, arguments: &mut Vec<Value>) -> Value {
        let made = match constructor.class.is_value_type() {
            true => {
                let holder = self.new_helper("struct", []);
                holder.id().map_or(Value::Unknown, |id| {
                    Value::address(Root::Field(id, "content".into()))
                })
            }
            false => self.new_object(Role::Instance, &constructor.class.ty),
        };
        arguments.insert(0, made.clone());
        self.follow(constructor, std::mem::take(arguments));
        self.load(&made)
    }

    /// What `ldftn` or `ldvirtftn` gives.
    pub(super) fn function(&mut self, callee: &Rc<Callee>, receiver: Option<&Value>) -> Value {
        let external = Value::Function(Function::External(callee.clone()));
        let own = |method: Option<Method>| {
            method.map_or(external.clone(), |own| {
                Value::Function(Function::Own(Rc::new(own)))
            })
        };
        match receiver {
            None => own(
                (self.graph.author_of(callee.owner.home()) != Author::Platform)
                    .then(|| callee.resolve())
                    .flatten(),
            ),
            Some(receiver) => own(self
                .class_of(receiver)
                .and_then(|class| callee.dispatch(&class))),
        }
    }

    pub(super) fn new_delegate(&self, target: &Value, pointer: &Value) -> Value {
        let delegates = pointer.alternatives().iter().map(|each| match each {
            Value::Function(function) => Value::Delegate(
                [Invocation {
                    function: function.clone(),
                    target: target.clone(),
                }]
                .into(),
            ),
            _ => Value::Unknown,
        });
        Value::any_of(delegates).unwrap_or_default()
    }

    pub fn invoke(&mut self, delegate: &Value, arguments: &[Value]) -> Value {
        self.for_each(delegate, |machine, delegate| match delegate {
            Value::Null => machine.throw_new("NullReferenceException"),
            Value::Delegate(calls) => calls.iter().fold(Value::Unknown, |_, call| {
                machine.invoke_one(call, arguments)
            }),
            _ => machine.call_unknown_code("a delegate", arguments),
        })
    }

    fn invoke_one(&mut self, call: &Invocation, arguments: &[Value]) -> Value {
        let with_target = |parameter_count: usize, has_this: bool, target: Value| -> Vec<Value> {
            let takes_target = parameter_count + usize::from(has_this) > arguments.len();
            takes_target
                .then_some(target)
                .into_iter()
                .chain(arguments.iter().cloned())
                .collect()
        };
        match &call.function {
            Function::Own(method) => {
                let target = self.this_for(method, &call.target);
                self.follow(
                    method,
                    with_target(
                        method.signature().parameters.len(),
                        !method.is_static(),
                        target,
                    ),
                )
            }
            Function::External(callee) => {
                self.call_site.is_loop_condition = false;
                let arguments = with_target(
                    callee.parameters.len(),
                    callee.has_this,
                    call.target.clone(),
                );
                self.call(callee, arguments, Dispatch::Virtual)
            }
        }
    }

    /// Runs one of the program's methods, or else does all that it could do.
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
        let is_tiny =
            || self.steps < MAX_STEPS / 2 && method.module().body(method.id).len() <= TINY_BYTES;
        let is_affordable = self.steps <= self.thrifty_from || is_tiny();
        // A method that only starts its state machine is tiny, whatever that holds.
        let is_affordable = is_affordable
            && (self.steps <= self.thrifty_from
                || !method
                    .return_type()
                    .name()
                    .starts_with("System.Threading.Tasks."));
        let is_needed = |machine: &mut Self| {
            let footprint = machine.footprints.of(methods);
            footprint.is_essential()
                || (footprint.is_relevant() && machine.steps < SERIALIZER_STEPS)
        };
        if is_affordable
            || arguments.iter().any(|each| self.is_setup_object(each))
            || is_needed(self)
        {
            return self.enter(method, arguments);
        }
        self.skip(methods, &arguments)
    }

    /// The state machine of an async method is run if the method itself is.
    pub fn enter_state_machine(&mut self, move_next: &Method, this: Value) -> Value {
        self.call_site.is_awaited = true;
        self.enter(move_next, vec![this])
    }

    /// A static constructor is always run, since every later read of its fields rests on it.
    pub(super) fn run_initializer(&mut self, constructor: &Method) {
        if self.activations.len() < MAX_DEPTH {
            self.enter(constructor, Vec::new());
        } else {
            self.give_up();
        }
    }

    /// Recursion is followed while the arguments are constant and differ.
    fn may_enter(&self, method: &Method, arguments: &[Value]) -> bool {
        let mut running = self
            .activations
            .iter()
            .filter(|each| each.site.method.id == method.id && each.site.method == *method);
        let is_constant = arguments
            .iter()
            .all(|each| !matches!(each, Value::Unknown | Value::OneOf(_)));
        let allowed = if is_constant && self.steps <= self.thrifty_from {
            MAX_DEPTH
        } else {
            2
        };
        self.activations.len() < MAX_DEPTH
            && running.clone().count() < allowed
            && running
                .by_ref()
                .filter(|each| each.arguments == arguments)
                .count()
                < 2
    }

    /// A call that nothing models may change all that its arguments reach, and may run any delegate among them.
    pub fn call_unknown(&mut self, callee: &Callee, arguments: &[Value]) -> Value {
        for ty in &callee.type_arguments {
            self.expose_type(ty);
        }
        for ty in callee.owner.arguments() {
            self.expose_constructor(ty);
        }
        self.call_unknown_code(&callee.written_name(), arguments)
    }

    pub fn call_unknown_code(&mut self, name: &str, arguments: &[Value]) -> Value {
        let holder = Holder::Named(name.into());
        for argument in arguments {
            self.escape(argument, &holder);
        }
        self.may_throw(Value::Unknown);
        Value::Unknown
    }
}
