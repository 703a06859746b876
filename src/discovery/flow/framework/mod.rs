//! What is modelled of .NET's own libraries.
//!
//! Each model gives `None` for a call that it does not understand, and that call is then taken to do anything.

mod attributes;
mod collections;
mod dictionaries;
mod enumerators;
mod equality;
mod formatting;
mod harmless;
mod json;
mod linq;
mod lists;
mod members;
mod numbers;
mod queries;
mod runtime;
mod serializer;
mod sets;
mod streaming;
mod tasks;
mod text;
mod types;
mod walks;

use std::rc::Rc;

pub use dictionaries::pair;
pub use enumerators::Enumerations;
pub use numbers::Parsed;
pub use tasks::{Concurrency, completed_task};
pub use walks::has_effects;

use super::domain::{Entry, Object, Role, Value};
use super::interpreter::Machine;
use crate::discovery::reflection::{Callee, Ty, is_platform};

/// A call is modelled once for each combination of its arguments' values, up to this many.
const MAX_COMBINATIONS: usize = 256;

/// A collection with more entries than this is taken to hold anything.
const MAX_ENTRIES: usize = 50_000;

/// A call of a method whose code is not followed.
pub struct Call<'a> {
    pub callee: &'a Rc<Callee>,
    /// The name of the declaring class, without its namespace and its count of type parameters.
    pub class: &'a str,
    pub name: &'a str,
    /// As they were passed, the receiver first. A constructor's new object is not among them.
    pub arguments: &'a [Value],
    /// The same, with what each address holds in place of the address.
    pub values: Vec<Value>,
}

impl Call<'_> {
    /// The full name of the declaring class.
    pub fn owner(&self) -> &str {
        self.callee.owner.name()
    }

    /// The declared type of an argument, the receiver counted.
    pub fn type_of(&self, position: usize) -> &Ty {
        let receivers = self.arguments.len() - self.callee.parameters.len();
        position
            .checked_sub(receivers)
            .and_then(|index| self.callee.parameters.get(index))
            .unwrap_or(&self.callee.owner)
    }

    /// The method's first type argument, or else its class's.
    pub fn type_argument(&self) -> Option<&Ty> {
        self.callee
            .type_arguments
            .first()
            .or(self.callee.owner.arguments().first())
    }

    /// The argument whose declared type has this simple name.
    pub fn argument_of(&self, class: &str) -> Option<&Value> {
        let receivers = self.arguments.len() - self.callee.parameters.len();
        let index = self
            .callee
            .parameters
            .iter()
            .position(|ty| class_name(ty) == class)?;
        self.values.get(receivers + index)
    }

    pub fn is_constructor(&self) -> bool {
        self.name == ".ctor"
    }
}

/// A type's name without its namespace and its count of type parameters.
pub fn class_name(ty: &Ty) -> &str {
    ty.simple_name().split('`').next().unwrap_or_default()
}

/// What a method without a result gives.
pub const DONE: Option<Value> = Some(Value::Unknown);

impl Machine<'_> {
    /// `is_new` says that the call is a `newobj`.
    pub fn call_external(
        &mut self,
        callee: &Rc<Callee>,
        arguments: &[Value],
        is_new: bool,
    ) -> Value {
        if callee.name == ".ctor" && !is_new {
            return self.construct_in_place(callee, arguments);
        }
        let values = arguments
            .iter()
            .map(|argument| self.load(argument))
            .collect();
        let mut call = Call {
            callee,
            class: class_name(&callee.owner),
            name: &callee.name,
            arguments,
            values,
        };
        if !is_platform(callee.owner.home()) {
            return self
                .call_library(&call)
                .unwrap_or_else(|| self.call_unmodelled(&call));
        }
        let whole = self
            .harmless_call(&call)
            .or_else(|| self.task_call(&call))
            .or_else(|| self.runtime_call(&call));
        whole.unwrap_or_else(|| self.model_each_combination(&mut call, 0, MAX_COMBINATIONS))
    }

    /// A struct's constructor on its address, or a base class's on one of the program's objects.
    fn construct_in_place(&mut self, callee: &Rc<Callee>, arguments: &[Value]) -> Value {
        let Some((this, rest)) = arguments.split_first() else {
            return Value::Unknown;
        };
        if matches!(this, Value::Address(_)) {
            let value = self.call_external(callee, rest, true);
            self.store(this, value);
        } else if callee.owner.name() != "System.Object"
            && self.construct_base(callee, this, rest).is_none()
        {
            self.call_unknown(callee, rest);
        }
        Value::Unknown
    }

    /// Gives the models one value for each argument from `start` on, so that none of them has to handle sets.
    fn model_each_combination(
        &mut self,
        call: &mut Call<'_>,
        start: usize,
        budget: usize,
    ) -> Value {
        let stores_last = matches!(call.name, "Add" | "Enqueue" | "Push" | "Insert")
            || call.name.starts_with("set_");
        let is_split = |position: usize| {
            let is_stored = stores_last && position > 0 && position + 1 == call.values.len();
            let count = call.values[position].alternatives().len();
            count > 1
                && count <= budget
                && !is_stored
                && call.type_of(position).name() != Ty::REFERENCE
        };
        let Some(position) = (start..call.values.len()).find(|position| is_split(*position)) else {
            return self
                .model(call)
                .unwrap_or_else(|| self.call_unmodelled(call));
        };
        let all = call.values[position].clone();
        let budget = budget / all.alternatives().len();
        let result = self.fork(all.alternatives(), |machine, each| {
            call.values[position] = each.clone();
            machine.model_each_combination(call, position + 1, budget)
        });
        call.values[position] = all;
        result
    }

    fn model(&mut self, call: &Call<'_>) -> Option<Value> {
        self.sdk_call(call)
            .or_else(|| self.hosting_call(call))
            .or_else(|| self.enumerator_call(call))
            .or_else(|| self.text_call(call))
            .or_else(|| self.formatting_call(call))
            .or_else(|| self.equality_call(call))
            .or_else(|| self.number_call(call))
            .or_else(|| self.type_call(call))
            .or_else(|| self.member_call(call))
            .or_else(|| self.attribute_call(call))
            .or_else(|| self.json_call(call))
            .or_else(|| self.serializer_call(call))
            .or_else(|| self.dictionary_call(call))
            .or_else(|| self.collection_call(call))
            .or_else(|| self.linq_call(call))
            .or_else(|| self.data_call(call))
            .or_else(|| self.call_library(call))
    }

    fn call_unmodelled(&mut self, call: &Call<'_>) -> Value {
        if self.only_reads(call) {
            self.may_throw(Value::Unknown);
            return Value::Unknown;
        }
        self.change_unknown_target(call);
        let passed = |(argument, value): (&Value, &Value)| match argument {
            Value::OneOf(all) if !all.iter().any(|each| matches!(each, Value::Address(_))) => {
                value.clone()
            }
            _ => argument.clone(),
        };
        let arguments: Vec<Value> = call
            .arguments
            .iter()
            .zip(&call.values)
            .map(passed)
            .collect();
        self.call_unknown(call.callee, &arguments);
        if !call.is_constructor() || call.callee.owner.is_value_type() {
            return Value::Unknown;
        }
        let object = Object::new(Role::Opaque, Some(call.callee.owner.clone()));
        Value::Object(self.allocate(Object {
            has_escaped: true,
            ..object
        }))
    }

    /// The properties of an object that only holds them.
    fn data_call(&mut self, call: &Call<'_>) -> Option<Value> {
        let this = call
            .values
            .first()
            .filter(|_| call.callee.has_this && !call.is_constructor())?;
        self.state
            .object(this)
            .filter(|object| matches!(object.role, Role::Data | Role::Settings))?;
        match (call.name.split_at_checked(4)?, &call.values[1..]) {
            (("set_", name), [value]) => {
                self.set_property(this, name, value.clone());
                self.watch_live_servers();
                DONE
            }
            (("get_", name), []) => Some(self.property(this, name)),
            _ => None,
        }
    }

    /// A property that starts as an empty object or list, and is never null.
    pub fn lazy_property(&mut self, this: &Value, name: &str, role: Role, ty: &Ty) -> Value {
        let held = self.property(this, name);
        self.for_each(&held, |machine, each| {
            if *each != Value::Null {
                return each.clone();
            }
            let made = machine.new_object(role.clone(), ty);
            machine.set_property(this, name, made.clone());
            made
        })
    }

    pub fn new_list(&mut self, entries: Vec<Entry>) -> Value {
        self.new_collection(Role::List, None, entries)
    }

    /// An array of values that are all there.
    pub fn array_of(&mut self, values: impl IntoIterator<Item = Value>) -> Value {
        self.new_collection(
            Role::Array,
            None,
            values.into_iter().map(Entry::once).collect(),
        )
    }
}
