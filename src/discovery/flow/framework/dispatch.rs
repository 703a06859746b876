//! Picks the model that answers a call of a method whose code is not followed.

use std::rc::Rc;

use super::call::{Call, class_name};
use super::harmless::only_reads;
use crate::discovery::flow::domain::Value;
use crate::discovery::flow::interpreter::Machine;
use crate::discovery::reflection::{Callee, Ty, is_platform};

/// A call is modelled once for each combination of its arguments' values, up to this many.
const MAX_COMBINATIONS: usize = 256;

impl Machine<'_> {
    /// Calls a method whose code is not followed, with any instruction but `newobj`.
    pub fn call_external(&mut self, callee: &Rc<Callee>, arguments: &[Value]) -> Value {
        if callee.name == ".ctor" {
            self.construct_in_place(callee, arguments)
        } else {
            self.call_modelled(callee, arguments)
        }
    }

    /// Offers a call to the models. A constructor is given no `this`, and returns the new object.
    pub fn call_modelled(&mut self, callee: &Rc<Callee>, arguments: &[Value]) -> Value {
        let mut values = Vec::with_capacity(arguments.len());
        for argument in arguments {
            values.push(self.load(argument));
        }
        let mut call = Call {
            callee,
            class: class_name(&callee.owner),
            name: &callee.name,
            arguments,
            values,
        };
        if !is_platform(callee.owner.home()) {
            return match self.call_library(&call) {
                Some(result) => result,
                None => self.call_unmodelled(&call),
            };
        }
        match self.model_whole_values(&call) {
            Some(result) => result,
            None => self.model_each_combination(&mut call, 0, MAX_COMBINATIONS),
        }
    }

    /// Asks the models that can take an argument with several alternatives as it is.
    fn model_whole_values(&mut self, call: &Call<'_>) -> Option<Value> {
        self.harmless_call(call)
            .or_else(|| self.task_call(call))
            .or_else(|| self.runtime_call(call))
    }

    /// Runs a struct's constructor on its address, or a base class's constructor on one of the program's objects.
    fn construct_in_place(&mut self, callee: &Rc<Callee>, arguments: &[Value]) -> Value {
        let Some((this, rest)) = arguments.split_first() else {
            return Value::Unknown;
        };
        if matches!(this, Value::Address(_)) {
            let value = self.call_modelled(callee, rest);
            self.store(this, value);
        } else if callee.owner.name() != "System.Object" {
            let is_modelled = self.construct_base(callee, this, rest);
            if !is_modelled {
                self.call_unknown(callee, rest);
            }
        }
        Value::Unknown
    }

    /// Forks a path for each alternative of each argument from `start` on, so that a model sees only one alternative.
    ///
    /// `budget` is the number of combinations that may still be made.
    fn model_each_combination(
        &mut self,
        call: &mut Call<'_>,
        start: usize,
        budget: usize,
    ) -> Value {
        let mut positions = start..call.values.len();
        let Some(position) = positions.find(|position| is_worth_splitting(call, *position, budget))
        else {
            return match self.model(call) {
                Some(result) => result,
                None => self.call_unmodelled(call),
            };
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

    /// Asks each model in turn, until one understands the call.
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

    /// Makes a call that no model understands. Unless it is known only to read, its arguments escape.
    fn call_unmodelled(&mut self, call: &Call<'_>) -> Value {
        if only_reads(call) {
            self.call_reader(call);
            return Value::Unknown;
        }
        self.change_unknown_target(call);
        self.call_unknown(call.callee, &arguments_on_this_path(call));
        if call.is_constructor() && !call.callee.owner.is_value_type() {
            self.new_unmodelled_object(&call.callee.owner)
        } else {
            Value::Unknown
        }
    }
}

/// Whether each alternative of the argument at a position gets a path of its own. A value that is only stored does not.
fn is_worth_splitting(call: &Call<'_>, position: usize, budget: usize) -> bool {
    let count = call.values[position].alternatives().len();
    if count == 1 || count > budget {
        return false;
    }
    let stores_last =
        matches!(call.name, "Add" | "Enqueue" | "Push" | "Insert") || call.name.starts_with("set_");
    let is_stored = stores_last && position > 0 && position + 1 == call.values.len();
    !is_stored && call.type_of(position).name() != Ty::REFERENCE
}

/// The arguments as they were passed, but with only the alternative of each that the current path has.
fn arguments_on_this_path(call: &Call<'_>) -> Vec<Value> {
    let is_address = |each: &Value| matches!(each, Value::Address(_));
    let passed = |(argument, value): (&Value, &Value)| match argument {
        Value::OneOf(all) if !all.iter().any(is_address) => value.clone(),
        _ => argument.clone(),
    };
    call.arguments
        .iter()
        .zip(&call.values)
        .map(passed)
        .collect()
}
