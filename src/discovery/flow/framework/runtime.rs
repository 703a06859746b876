//! What compiled C# calls without naming it, and the framework's small value types.

use super::call::{Call, DONE, class_name};
use super::tasks::completed_task;
use crate::discovery::flow::domain::{
    Entry, Invocation, Role, Root, Value, is_same_reference, negated,
};
use crate::discovery::flow::interpreter::{Machine, part_of};
use crate::discovery::reflection::{Callee, Ty};
use crate::metadata::ecma::Token;

/// The most methods that one delegate is followed with.
const MAX_INVOCATIONS: usize = 16;
/// The most elements of an inline array that are followed.
const MAX_INLINE_ARRAY: usize = 1024;
/// The fields of a `ValueTuple`. A longer tuple nests another, which is not modelled.
const TUPLE_FIELDS: [&str; 7] = [
    "Item1", "Item2", "Item3", "Item4", "Item5", "Item6", "Item7",
];
/// The field in which an exception keeps its message.
const MESSAGE: &str = "Message";

impl Machine<'_> {
    /// Models the helpers that the compiler and the JSON source generator write into the program's own assembly.
    pub fn intercept(&mut self, callee: &Callee, arguments: &[Value]) -> Option<Value> {
        let class = class_name(&callee.owner);
        match (class, callee.name.as_str(), arguments) {
            ("<>z__ReadOnlySingleElementList", ".ctor", [item]) => {
                Some(self.new_list(vec![Entry::once(item.clone())]))
            }
            ("<>z__ReadOnlyArray" | "<>z__ReadOnlyList", ".ctor", [items]) => Some(items.clone()),
            ("<PrivateImplementationDetails>", "InlineArrayFirstElementRef", [buffer]) => {
                self.inline_element(buffer, 0)
            }
            ("<PrivateImplementationDetails>", "InlineArrayElementRef", [buffer, index]) => {
                self.inline_element(buffer, index.index()?)
            }
            (
                "<PrivateImplementationDetails>",
                "InlineArrayAsSpan" | "InlineArrayAsReadOnlySpan",
                [buffer, length],
            ) => {
                self.inline_element(buffer, length.index()?.checked_sub(1)?)?;
                Some(self.load(buffer))
            }
            (_, "get_Default", []) => self.serializer_context(&callee.owner),
            _ => None,
        }
    }

    /// The address of an element of the buffer behind a `params` span or a collection expression.
    fn inline_element(&mut self, buffer: &Value, index: usize) -> Option<Value> {
        let mut array = self.load(buffer);
        if index >= MAX_INLINE_ARRAY {
            return None;
        }
        if array == Value::Null {
            array = self.array_of([]);
            self.store(buffer, array.clone());
        }
        let entries = &mut self.state.object_mut(&array)?.entries;
        if entries.len() <= index {
            entries.resize(index + 1, Entry::once(Value::Null));
        }
        Some(Value::address(Root::Element(array.id()?, index)))
    }

    /// Models tuples, `Nullable`, `Lazy`, atomics, delegates, exceptions and the runtime's helpers.
    pub(super) fn runtime_call(&mut self, call: &Call<'_>) -> Option<Value> {
        if !call.is_in_system() {
            return None;
        }
        match (call.class, call.name, &call.values[..]) {
            ("Nullable", ..) => self.nullable_call(call),
            ("ValueTuple", ".ctor" | "Create", items) if items.len() <= TUPLE_FIELDS.len() => Some(
                Value::structure(TUPLE_FIELDS.into_iter().zip(items.iter().cloned())),
            ),
            ("Lazy", ..) => self.lazy_call(call),
            ("Interlocked" | "Volatile", ..) => self.atomic_call(call),
            ("Delegate", "Combine", [first, second]) => edit_delegates(first, second, append_calls),
            ("Delegate", "Remove", [first, second]) => edit_delegates(first, second, remove_calls),
            ("Object", ".ctor", []) => Some(self.new_object(Role::Opaque, &call.callee.owner)),
            ("Object", "MemberwiseClone", [this]) if self.state.has_role(this, Role::Instance) => {
                let copy = self.state.object(this)?.clone();
                Some(Value::Object(self.allocate(copy)))
            }
            (class, ..) if class.contains("Exception") => self.exception_call(call),
            ("Environment", "Exit" | "FailFast", _) => {
                self.keep_for_fallback();
                Some(self.halt())
            }
            // An iterator compares this with the thread that made it, and works either way.
            ("Environment", "get_CurrentManagedThreadId", [])
                if self.site().method.class.ty.simple_name().starts_with('<') =>
            {
                Some(Value::Int(1))
            }
            ("Type", "get_TypeHandle", [ty @ Value::Type(_)]) => Some(ty.clone()),
            ("RuntimeHelpers", "RunClassConstructor", [Value::Type(ty)]) => {
                self.statics_of(ty);
                DONE
            }
            ("RuntimeHelpers", "EnsureSufficientExecutionStack", []) => DONE,
            ("RuntimeHelpers", "InitializeArray", [array, Value::Field(field)]) => {
                let object = self.state.object(array)?;
                let items = self.initial_items(
                    field.token,
                    object.first_type_argument()?,
                    object.entries.len(),
                )?;
                self.state.object_mut(array)?.entries =
                    items.into_iter().map(Entry::once).collect();
                DONE
            }
            ("IDisposable" | "IAsyncDisposable", "Dispose" | "DisposeAsync", [this]) => {
                let may_run_code = this
                    .alternatives()
                    .iter()
                    .any(|each| self.may_run_code_on_dispose(each));
                if may_run_code {
                    None
                } else {
                    Some(completed_task(Value::Null))
                }
            }
            ("Index", "op_Implicit", [index]) => Some(index.clone()),
            _ => None,
        }
    }

    /// Whether disposing of a value may run some of the program's code.
    fn may_run_code_on_dispose(&self, value: &Value) -> bool {
        *value == Value::Unknown
            || self.class_of(value).is_some()
            || self.provider_of(value).is_some()
            || self.is_walk(value)
    }

    /// Models the framework's exceptions, and its helpers that throw them.
    fn exception_call(&mut self, call: &Call<'_>) -> Option<Value> {
        let takes_only_text = || {
            call.callee
                .parameters
                .iter()
                .all(|ty| ty.name() == "System.String")
        };
        match (call.class, call.name, &call.values[..]) {
            (class, ".ctor", [] | [_]) if class.ends_with("Exception") && takes_only_text() => {
                // These classes make their message of a name, or add to it.
                let changes_text =
                    class.starts_with("Argument") || class == "ObjectDisposedException";
                let message = match call.values.first() {
                    Some(text) if !changes_text => text.clone(),
                    _ => Value::Unknown,
                };
                let exception = self.new_object(Role::Opaque, &call.callee.owner);
                self.set_property(&exception, MESSAGE, message);
                Some(exception)
            }
            ("Exception", "get_Message", [exception]) => Some(self.message_of(exception)),
            ("ExceptionDispatchInfo", "Capture", [exception]) => Some(exception.clone()),
            ("ExceptionDispatchInfo", "Throw", [exception]) => Some(self.throw(exception.clone())),
            ("ArgumentNullException", "ThrowIfNull", [value, _]) => {
                self.throw_if(is_null(value), "ArgumentNullException");
                DONE
            }
            (
                "ArgumentException",
                "ThrowIfNullOrEmpty" | "ThrowIfNullOrWhiteSpace",
                [Value::Text(text), _],
            ) if !text.trim().is_empty() => DONE,
            _ => None,
        }
    }

    /// The message that an exception was made with. It is unknown if there was none, or the class overrides it.
    fn message_of(&self, exception: &Value) -> Value {
        let overrides = |each: &Value| {
            self.class_of(each)
                .is_some_and(|class| class.methods_named("get_Message").next().is_some())
        };
        let message = self.property(exception, MESSAGE);
        if message.truth() == Some(true) && !exception.alternatives().iter().any(overrides) {
            message
        } else {
            Value::Unknown
        }
    }

    /// Runs the constructor of a base class of the framework's on one of the program's objects.
    ///
    /// Returns whether that constructor has a model.
    pub(super) fn construct_base(
        &mut self,
        callee: &Callee,
        this: &Value,
        arguments: &[Value],
    ) -> bool {
        match (class_name(&callee.owner), arguments) {
            ("Attribute" | "BackgroundService" | "JsonConverter", []) => true,
            ("Exception" | "InvalidOperationException" | "ApplicationException", [] | [_]) => {
                let message = arguments.first().cloned().unwrap_or_default();
                self.set_property(this, MESSAGE, message);
                true
            }
            _ => self.construct_item_base(callee, this, arguments),
        }
    }

    /// The items of an array of constants, which the compiler stores as the bytes of a field.
    fn initial_items(&self, field: Token, element: &Ty, count: usize) -> Option<Vec<Value>> {
        let size = match element.name() {
            "System.Boolean" | "System.Byte" => size_of::<u8>(),
            "System.Char" | "System.UInt16" => size_of::<u16>(),
            "System.Int32" | "System.UInt32" => size_of::<i32>(),
            "System.Int64" => size_of::<i64>(),
            _ if self.int_enum(element).is_some() => size_of::<i32>(),
            _ => return None,
        };
        let length = u32::try_from(size * count).ok()?;
        let bytes = self.site().method.module().field_data(field, length)?;
        let item = |bytes: &[u8]| {
            let mut padded = [0; size_of::<i64>()];
            padded[..size].copy_from_slice(bytes);
            let number = i64::from_le_bytes(padded);
            if size == size_of::<i64>() {
                Value::Long(number)
            } else {
                Value::Int(number as i32)
            }
        };
        Some(bytes.chunks_exact(size).map(item).collect())
    }

    /// Models `Nullable<T>`, which is kept as its value or as null.
    fn nullable_call(&mut self, call: &Call<'_>) -> Option<Value> {
        let ty = call.callee.owner.underlying()?;
        let value = call.values.first()?;
        let has_value = negated(is_null(value));
        Some(match (call.name, &call.values[1..]) {
            (".ctor" | "op_Implicit", []) => self.with_explicit_zero(value, ty),
            ("get_HasValue", []) => has_value.into(),
            ("GetValueOrDefault", []) => value.clone(),
            ("GetValueOrDefault", [fallback]) => match value.non_null() {
                Some(content) if has_value == Some(true) => content,
                Some(content) => content.join(fallback),
                None => fallback.clone(),
            },
            ("get_Value" | "op_Explicit", []) => {
                self.throw_unless(has_value, "InvalidOperationException");
                value.non_null().unwrap_or_default()
            }
            _ => return None,
        })
    }

    /// Models a `Lazy<T>` that has a factory.
    fn lazy_call(&mut self, call: &Call<'_>) -> Option<Value> {
        const FACTORY: &str = "factory";
        /// The field with the value once it is made. The value is in a struct, so that null differs from none.
        const CONTENT: &str = "content";
        match (call.name, &call.values[..]) {
            (".ctor", [factory @ Value::Delegate(_), ..]) if call.class_of(0) == "Func" => {
                Some(self.new_helper("Lazy", [(FACTORY, factory.clone())]))
            }
            ("get_Value", [lazy]) if self.state.unescaped(lazy).is_some() => {
                let content = self.property(lazy, CONTENT);
                Some(self.map_alternatives(&content, |machine, content| {
                    if *content != Value::Null {
                        return part_of(content, CONTENT);
                    }
                    let value = machine.invoke(&machine.property(lazy, FACTORY), &[]);
                    machine.set_property(
                        lazy,
                        CONTENT,
                        Value::structure([(CONTENT, value.clone())]),
                    );
                    value
                }))
            }
            _ => None,
        }
    }

    /// Models `Interlocked` and `Volatile`, whose first argument is an address.
    fn atomic_call(&mut self, call: &Call<'_>) -> Option<Value> {
        let address = call.arguments.first()?;
        let old = call.values.first()?;
        let is_int = call.callee.returns.name() == "System.Int32";
        match (call.name, &call.values[1..]) {
            ("Read", []) => {}
            ("Write" | "Exchange", [value]) => self.store(address, value.clone()),
            ("Increment", []) if is_int => return Some(self.add_in_place(address, old, Some(1))),
            ("Decrement", []) if is_int => return Some(self.add_in_place(address, old, Some(-1))),
            ("Add", [amount]) if is_int => {
                return Some(self.add_in_place(address, old, amount.integer()));
            }
            ("CompareExchange", [value, expected]) => {
                let is_expected = match old.integer().zip(expected.integer()) {
                    Some((old, expected)) => Some(old == expected),
                    None => old.decide_pairs(expected, is_same_reference),
                };
                match is_expected {
                    Some(true) => self.store(address, value.clone()),
                    Some(false) => {}
                    None => self.store(address, value.join(old)),
                }
            }
            _ => return None,
        }
        Some(old.clone())
    }

    /// Adds to the `int` at an address, and returns the sum.
    fn add_in_place(&mut self, address: &Value, old: &Value, amount: Option<i64>) -> Value {
        let sum = match (old, amount) {
            (Value::Null, Some(amount)) => Value::Int(amount as i32),
            (Value::Int(old), Some(amount)) => Value::Int(old.wrapping_add(amount as i32)),
            _ => Value::Unknown,
        };
        self.store(address, sum.clone());
        sum
    }
}

/// Whether a reference or a `Nullable<T>` is null.
fn is_null(value: &Value) -> Option<bool> {
    value.decide(|each| match each {
        Value::Unknown => None,
        _ => Some(*each == Value::Null),
    })
}

/// Lets `edit` change the list of methods of the first delegate by that of the second, for each pair of alternatives.
///
/// `None` if a list is not known, or grows too long.
fn edit_delegates(
    first: &Value,
    second: &Value,
    edit: fn(&mut Vec<Invocation>, &[Invocation]),
) -> Option<Value> {
    let mut results = Vec::new();
    for first in first.alternatives() {
        for second in second.alternatives() {
            let mut calls = calls_of(first)?.to_vec();
            edit(&mut calls, calls_of(second)?);
            results.push(match calls.len() {
                0 => Value::Null,
                1..=MAX_INVOCATIONS => Value::Delegate(calls.into()),
                _ => return None,
            });
        }
    }
    Value::any_of(results)
}

/// The methods that a delegate calls. `None` if they are not known.
fn calls_of(delegate: &Value) -> Option<&[Invocation]> {
    match delegate {
        Value::Null => Some(&[]),
        Value::Delegate(calls) => Some(calls),
        _ => None,
    }
}

fn append_calls(calls: &mut Vec<Invocation>, others: &[Invocation]) {
    calls.extend_from_slice(others);
}

/// Takes out the last run of calls that equals `others`, as `Delegate.Remove` does.
fn remove_calls(calls: &mut Vec<Invocation>, others: &[Invocation]) {
    if !others.is_empty()
        && let Some(start) = calls.windows(others.len()).rposition(|run| run == others)
    {
        calls.drain(start..start + others.len());
    }
}
