//! What compiled C# calls without naming it, and the framework's small value types.

use std::rc::Rc;

use super::{Call, DONE, class_name, completed_task};
use crate::discovery::flow::domain::{Entry, Invocation, Role, Root, Value};
use crate::discovery::flow::interpreter::{Machine, is_same_reference, part_of};
use crate::discovery::reflection::{Callee, Ty};
use crate::metadata::ecma::Token;

/// The most methods that one delegate is followed with.
const MAX_INVOCATIONS: usize = 16;
const MAX_INLINE_ARRAY: usize = 1024;

fn structure<'a>(fields: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    Value::Struct(Rc::new(fields.into_iter().collect()))
}

impl Machine<'_> {
    /// The helpers that the compiler writes into the program's own assembly.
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
        if array == Value::Null && index < MAX_INLINE_ARRAY {
            array = self.array_of([]);
            self.store(buffer, array.clone());
        }
        let entries = &mut self
            .state
            .object_mut(&array)
            .filter(|_| index < MAX_INLINE_ARRAY)?
            .entries;
        entries.resize(entries.len().max(index + 1), Entry::once(Value::Null));
        Some(Value::address(Root::Element(array.id()?, index)))
    }

    pub(super) fn runtime_call(&mut self, call: &Call<'_>) -> Option<Value> {
        if !call.owner().starts_with("System.") {
            return None;
        }
        match (call.class, call.name, &call.values[..]) {
            ("Nullable", ..) => self.nullable_call(call),
            ("ValueTuple", ".ctor" | "Create", items) if items.len() < 8 => {
                let names = [
                    "Item1", "Item2", "Item3", "Item4", "Item5", "Item6", "Item7",
                ];
                Some(structure(names.into_iter().zip(items.iter().cloned())))
            }
            ("Lazy", ..) => self.lazy_call(call),
            ("Interlocked" | "Volatile", ..) => self.atomic_call(call),
            ("Delegate", "Combine" | "Remove", [first, second]) => {
                let results = first.alternatives().iter().flat_map(|first| {
                    second
                        .alternatives()
                        .iter()
                        .map(move |second| combine(call.name == "Combine", first, second))
                });
                Value::any_of(results.collect::<Option<Vec<_>>>()?)
            }
            ("Object", ".ctor", []) => Some(self.new_object(Role::Opaque, &call.callee.owner)),
            ("Object", "MemberwiseClone", [this]) => {
                let copy = self
                    .state
                    .object(this)
                    .filter(|object| object.role == Role::Instance)?
                    .clone();
                Some(Value::Object(self.allocate(copy)))
            }
            (class, ".ctor", [] | [_])
                if class.ends_with("Exception")
                    && call
                        .callee
                        .parameters
                        .iter()
                        .all(|ty| ty.name() == "System.String") =>
            {
                let exception = self.new_object(Role::Opaque, &call.callee.owner);
                let is_message =
                    !class.starts_with("Argument") && class != "ObjectDisposedException";
                self.set_property(
                    &exception,
                    "Message",
                    call.values
                        .first()
                        .filter(|_| is_message)
                        .cloned()
                        .unwrap_or_default(),
                );
                Some(exception)
            }
            ("Exception", "get_Message", [exception]) => {
                let overrides = |each: &Value| {
                    self.class_of(each)
                        .is_some_and(|class| class.methods_named("get_Message").count() > 0)
                };
                let message = self.property(exception, "Message");
                Some(
                    if message.truth() == Some(true)
                        && !exception.alternatives().iter().any(overrides)
                    {
                        message
                    } else {
                        Value::Unknown
                    },
                )
            }
            ("ExceptionDispatchInfo", "Capture", [exception]) => Some(exception.clone()),
            ("ExceptionDispatchInfo", "Throw", [exception]) => Some(self.throw(exception.clone())),
            ("ArgumentNullException", "ThrowIfNull", [value, _]) => {
                let is_null =
                    value.decide(|each| (*each != Value::Unknown).then_some(*each == Value::Null));
                self.throw_if(is_null, "ArgumentNullException");
                DONE
            }
            (
                "ArgumentException",
                "ThrowIfNullOrEmpty" | "ThrowIfNullOrWhiteSpace",
                [Value::Text(text), _],
            ) if !text.trim().is_empty() => DONE,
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
                    object.ty.as_ref()?.arguments().first()?,
                    object.entries.len(),
                )?;
                self.state.object_mut(array)?.entries =
                    items.into_iter().map(Entry::once).collect();
                DONE
            }
            ("IDisposable" | "IAsyncDisposable", "Dispose" | "DisposeAsync", [this]) => {
                let has_code = |each: &Value| {
                    self.class_of(each).is_some() || self.provider_of(each).is_some()
                };
                let is_inert = |each: &Value| {
                    !has_code(each) && *each != Value::Unknown && !self.is_walk(each)
                };
                this.alternatives()
                    .iter()
                    .all(is_inert)
                    .then(|| completed_task(Value::Null))
            }
            ("Index", "op_Implicit", [index]) => Some(index.clone()),
            _ => None,
        }
    }

    /// The constructor of one of the framework's classes, on an object of the program's that derives from it.
    pub(super) fn construct_base(
        &mut self,
        callee: &Callee,
        this: &Value,
        arguments: &[Value],
    ) -> Option<()> {
        match (class_name(&callee.owner), arguments) {
            ("Attribute" | "BackgroundService" | "JsonConverter", []) => {}
            ("Exception" | "InvalidOperationException" | "ApplicationException", [] | [_]) => {
                self.set_property(
                    this,
                    "Message",
                    arguments.first().cloned().unwrap_or_default(),
                );
            }
            _ => self.construct_item_base(callee, this, arguments)?,
        }
        Some(())
    }

    /// The items of an array of constants, which the compiler stores as bytes.
    fn initial_items(&self, field: Token, element: &Ty, count: usize) -> Option<Vec<Value>> {
        let (size, is_signed) = match element.name() {
            "System.Boolean" | "System.Byte" => (1, false),
            "System.Char" | "System.UInt16" => (2, false),
            "System.Int32" | "System.UInt32" => (4, true),
            "System.Int64" => (8, true),
            _ if self.world.own_class(element)?.underlying_type()?.name() == "System.Int32" => {
                (4, true)
            }
            _ => return None,
        };
        let bytes = self
            .site()
            .method
            .module()
            .field_data(field, u32::try_from(size * count).ok()?)?;
        let item = |bytes: &[u8]| {
            let number = bytes
                .iter()
                .rev()
                .fold(0_u64, |number, byte| number << 8 | u64::from(*byte));
            if size == 8 && is_signed {
                Value::Long(number.cast_signed())
            } else {
                Value::Int(number as i32)
            }
        };
        Some(bytes.chunks_exact(size).map(item).collect())
    }

    /// A `Nullable<T>` is its value, or null.
    fn nullable_call(&mut self, call: &Call<'_>) -> Option<Value> {
        let (ty, value) = (call.callee.owner.underlying()?, call.values.first()?);
        let has_value =
            value.decide(|each| (*each != Value::Unknown).then_some(*each != Value::Null));
        let content = value.filter(|each| *each != Value::Null);
        match (call.name, &call.values[1..]) {
            (".ctor" | "op_Implicit", []) => Some(self.with_explicit_zero(value, ty)),
            ("get_HasValue", []) => Some(has_value.into()),
            ("GetValueOrDefault", []) => Some(value.clone()),
            ("GetValueOrDefault", [fallback]) if has_value == Some(true) => {
                content.or(Some(fallback.clone()))
            }
            ("GetValueOrDefault", [fallback]) => {
                Some(content.map_or_else(|| fallback.clone(), |content| content.or(fallback)))
            }
            ("get_Value" | "op_Explicit", []) => {
                self.throw_if(
                    has_value.map(|has_value| !has_value),
                    "InvalidOperationException",
                );
                Some(content.unwrap_or_default())
            }
            _ => None,
        }
    }

    fn lazy_call(&mut self, call: &Call<'_>) -> Option<Value> {
        const FACTORY: &str = "factory";
        const CONTENT: &str = "content";
        match (call.name, &call.values[..]) {
            (".ctor", [factory @ Value::Delegate(_), ..])
                if class_name(call.type_of(0)) == "Func" =>
            {
                Some(self.new_helper("Lazy", [(FACTORY, factory.clone())]))
            }
            ("get_Value", [lazy])
                if self
                    .state
                    .object(lazy)
                    .is_some_and(|object| !object.has_escaped) =>
            {
                let made = self.property(lazy, CONTENT);
                Some(self.for_each(&made, |machine, made| {
                    if *made != Value::Null {
                        return part_of(made, CONTENT);
                    }
                    let value = machine.invoke(&machine.property(lazy, FACTORY), &[]);
                    machine.set_property(lazy, CONTENT, structure([(CONTENT, value.clone())]));
                    value
                }))
            }
            _ => None,
        }
    }

    fn atomic_call(&mut self, call: &Call<'_>) -> Option<Value> {
        let (address, old) = (call.arguments.first()?, call.values.first()?.clone());
        let sum = |amount: Option<i64>| match (&old, amount) {
            (Value::Int(_) | Value::Null, Some(amount)) => {
                Value::Int((old.integer().unwrap_or(0) + amount) as i32)
            }
            _ => Value::Unknown,
        };
        let is_narrow = call.callee.returns.name() == "System.Int32";
        let (stored, result) = match (call.name, &call.values[1..]) {
            ("Read", []) => return Some(old),
            ("Write" | "Exchange", [value]) => (value.clone(), old),
            ("Increment", []) if is_narrow => (sum(Some(1)), sum(Some(1))),
            ("Decrement", []) if is_narrow => (sum(Some(-1)), sum(Some(-1))),
            ("Add", [amount]) if is_narrow => (sum(amount.integer()), sum(amount.integer())),
            ("CompareExchange", [value, expected]) => {
                let by_number = old
                    .integer()
                    .zip(expected.integer())
                    .map(|(old, expected)| old == expected);
                let is_expected = by_number.or_else(|| {
                    old.decide(|old| expected.decide(|each| is_same_reference(old, each)))
                });
                match is_expected {
                    Some(true) => (value.clone(), old),
                    Some(false) => return Some(old),
                    None => (value.or(&old), old),
                }
            }
            _ => return None,
        };
        self.store(address, stored);
        Some(result)
    }
}

/// `Delegate.Combine` if `adds`, and else `Delegate.Remove`.
fn combine(adds: bool, first: &Value, second: &Value) -> Option<Value> {
    let calls = |value: &Value| -> Option<Vec<Invocation>> {
        match value {
            Value::Null => Some(Vec::new()),
            Value::Delegate(calls) => Some(calls.to_vec()),
            _ => None,
        }
    };
    let (mut all, others) = (calls(first)?, calls(second)?);
    if adds {
        all.extend(others);
    } else if let Some(start) = all
        .windows(others.len().max(1))
        .rposition(|run| *run == *others)
    {
        all.drain(start..start + others.len());
    }
    (all.len() <= MAX_INVOCATIONS).then(|| {
        if all.is_empty() {
            Value::Null
        } else {
            Value::Delegate(all.into())
        }
    })
}
