//! Parsing numbers, flags and enums, and a little of `Math`.

use std::rc::Rc;

use super::Call;
use crate::discovery::flow::domain::Value;
use crate::discovery::flow::interpreter::Machine;
use crate::discovery::reflection::Ty;

/// What a text means as a value of some type.
pub enum Parsed {
    Value(Value),
    Invalid,
}

impl Machine<'_> {
    /// `None` if the type is not modelled, or the answer depends on the culture.
    pub fn parse(&self, text: &str, ty: &Ty, ignores_case: bool) -> Option<Parsed> {
        let text = text.trim();
        let is_plain = text.is_ascii()
            && !text.contains([',', '.', '#', '&'])
            && !text.to_ascii_lowercase().starts_with("0x");
        let value = match ty.name() {
            "System.Boolean" => ["false", "true"]
                .iter()
                .position(|word| text.eq_ignore_ascii_case(word))
                .map(Value::count),
            _ if !is_plain => return None,
            "System.Int32" => text.parse().ok().map(Value::Int),
            "System.Int64" => text.parse().ok().map(Value::Long),
            _ => {
                let class = self.world.own_class(ty).filter(|class| {
                    class
                        .underlying_type()
                        .is_some_and(|own| own.name() == "System.Int32")
                })?;
                let is_named = |name: &str| {
                    if ignores_case {
                        name.eq_ignore_ascii_case(text)
                    } else {
                        name == text
                    }
                };
                let member = class
                    .constants()
                    .into_iter()
                    .find(|(name, ..)| is_named(name));
                member
                    .map(|(_, number, _)| Value::Int(number as i32))
                    .or_else(|| text.parse().ok().map(Value::Int))
            }
        };
        // A number that is too large throws another exception than a text that is none.
        let is_number = !text.is_empty()
            && text
                .trim_start_matches(['-', '+'])
                .bytes()
                .all(|byte| byte.is_ascii_digit());
        if value.is_none() && is_number && ty.name() != "System.Boolean" {
            return None;
        }
        Some(value.map_or(Parsed::Invalid, Parsed::Value))
    }

    pub(super) fn number_call(&mut self, call: &Call<'_>) -> Option<Value> {
        let narrow = || call.callee.returns.name() == "System.Int32";
        match (call.class, call.name, &call.values[..]) {
            ("Boolean" | "Int32" | "Int64" | "Enum", "Parse" | "TryParse", _) => {
                self.parse_call(call)
            }
            ("Math", name, numbers) if narrow() => {
                let numbers: Vec<i64> =
                    numbers.iter().map(Value::integer).collect::<Option<_>>()?;
                let result = match (name, &numbers[..]) {
                    ("Min", &[a, b]) => a.min(b),
                    ("Max", &[a, b]) => a.max(b),
                    ("Abs", &[a]) => a.abs(),
                    ("Sign", &[a]) => a.signum(),
                    ("Clamp", &[a, low, high]) if low <= high => a.clamp(low, high),
                    _ => return None,
                };
                result.try_into().ok().map(Value::Int)
            }
            ("Int32", "CompareTo", [a, b]) => {
                Some(Value::Int(a.integer()?.cmp(&b.integer()?) as i32))
            }
            ("Enum", "HasFlag", [Value::Boxed(_, flags), Value::Boxed(_, wanted)]) => {
                Some((flags.integer()? & wanted.integer()? == wanted.integer()?).into())
            }
            ("Enum", "GetValues" | "GetNames", given) => {
                let ty = call
                    .callee
                    .type_arguments
                    .first()
                    .or_else(|| given.first()?.ty())?;
                let class = self.world.own_class(ty).filter(|class| {
                    class
                        .underlying_type()
                        .is_some_and(|own| own.name() == "System.Int32")
                })?;
                let mut members = class.constants();
                members.sort_by_key(|(_, number, _)| *number as u32);
                let member = |(name, number, _): (String, i128, _)| match (call.name, given) {
                    ("GetNames", _) => name.into(),
                    (_, []) => Value::Int(number as i32),
                    _ => Value::Boxed(ty.clone(), Rc::new(Value::Int(number as i32))),
                };
                Some(self.array_of(members.into_iter().map(member)))
            }
            _ => None,
        }
    }

    fn parse_call(&mut self, call: &Call<'_>) -> Option<Value> {
        let ty = if call.class == "Enum" {
            call.callee.type_arguments.first()?
        } else {
            &call.callee.owner
        };
        let is_try = call.name == "TryParse";
        let ignores_case = call
            .argument_of("Boolean")
            .map_or(Some(false), Value::truth)?;
        let takes_style = call.argument_of("NumberStyles").is_some();
        let parsed = match call.values.first().filter(|_| !takes_style)? {
            Value::Text(text) => self.parse(text, ty, ignores_case),
            Value::Null if is_try => Some(Parsed::Invalid),
            _ => None,
        };
        if !is_try {
            return Some(match parsed? {
                Parsed::Value(value) => value,
                Parsed::Invalid => self.throw_new(if call.class == "Enum" {
                    "ArgumentException"
                } else {
                    "FormatException"
                }),
            });
        }
        let (value, is_valid) = match parsed {
            Some(Parsed::Value(value)) => (value, Some(true)),
            Some(Parsed::Invalid) => (Value::Null, Some(false)),
            None => (Value::Unknown, None),
        };
        self.store(call.arguments.last()?, value);
        Some(is_valid.into())
    }
}
