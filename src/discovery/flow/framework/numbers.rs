//! Parsing numbers, flags and enums, and a little of `Math`.

use std::rc::Rc;

use super::call::Call;
use crate::discovery::flow::domain::Value;
use crate::discovery::flow::interpreter::Machine;
use crate::discovery::reflection::{Class, Ty};

/// What a text means as a value of some type.
pub enum Parsed {
    Value(Value),
    Invalid,
}

impl Machine<'_> {
    /// Parses a `bool`, an `int`, a `long` or one of the program's enums.
    ///
    /// `None` if the type is not modelled, or the answer depends on the culture.
    pub fn parse(&self, text: &str, ty: &Ty, ignores_case: bool) -> Option<Parsed> {
        let text = text.trim();
        let value = match ty.name() {
            "System.Boolean" => return Some(parse_boolean(text)),
            _ if !is_read_alike_everywhere(text) => return None,
            "System.Int32" => text.parse().ok().map(Value::Int),
            "System.Int64" => text.parse().ok().map(Value::Long),
            _ => parse_enum(text, &self.int_enum(ty)?, ignores_case),
        };
        match value {
            Some(value) => Some(Parsed::Value(value)),
            // A number that is too large throws another exception than a text that is no number.
            None if looks_like_integer(text) => None,
            None => Some(Parsed::Invalid),
        }
    }

    /// The definition of one of the program's enums, if its underlying type is `int`.
    pub(super) fn int_enum(&self, ty: &Ty) -> Option<Class> {
        let class = self.world.own_class(ty)?;
        let is_int = class.underlying_type()?.name() == "System.Int32";
        is_int.then_some(class)
    }

    /// Models the methods of numbers, enums and `Math`.
    pub(super) fn number_call(&mut self, call: &Call<'_>) -> Option<Value> {
        match (call.class, call.name, &call.values[..]) {
            ("Boolean" | "Int32" | "Int64" | "Enum", "Parse" | "TryParse", _) => {
                self.parse_call(call)
            }
            ("Math", name, numbers) if call.callee.returns.name() == "System.Int32" => {
                math(name, numbers)
            }
            ("Int32", "CompareTo", [a, b]) => {
                Some(Value::Int(a.integer()?.cmp(&b.integer()?) as i32))
            }
            ("Enum", "HasFlag", [Value::Boxed(_, flags), Value::Boxed(_, wanted)]) => {
                let wanted = wanted.integer()?;
                Some((flags.integer()? & wanted == wanted).into())
            }
            ("Enum", "GetValues" | "GetNames", _) => self.enum_members(call),
            _ => None,
        }
    }

    /// Models `GetValues` and `GetNames`, which sort by the unsigned value. Only the generic `GetValues` does not box.
    fn enum_members(&mut self, call: &Call<'_>) -> Option<Value> {
        let ty = call.given_type(0)?;
        let mut members = self.int_enum(ty)?.constants();
        members.sort_by_key(|(_, number, _)| *number as u32);
        let values = members.into_iter().map(|(name, number, _)| {
            let number = Value::Int(number as i32);
            if call.name == "GetNames" {
                name.into()
            } else if call.values.is_empty() {
                number
            } else {
                Value::Boxed(ty.clone(), Rc::new(number))
            }
        });
        Some(self.array_of(values))
    }

    /// Models `Parse` and `TryParse`.
    fn parse_call(&mut self, call: &Call<'_>) -> Option<Value> {
        if call.argument_of("NumberStyles").is_some() {
            return None;
        }
        let is_enum = call.class == "Enum";
        let ty = if is_enum {
            call.callee.type_arguments.first()?
        } else {
            &call.callee.owner
        };
        let is_try = call.name == "TryParse";
        let ignores_case = call
            .argument_of("Boolean")
            .map_or(Some(false), Value::truth)?;
        let parsed = match call.values.first()? {
            Value::Text(text) => self.parse(text, ty, ignores_case),
            Value::Null if is_try => Some(Parsed::Invalid),
            _ => None,
        };
        if !is_try {
            return Some(match parsed? {
                Parsed::Value(value) => value,
                Parsed::Invalid if is_enum => self.throw_new("ArgumentException"),
                Parsed::Invalid => self.throw_new("FormatException"),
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

fn parse_boolean(text: &str) -> Parsed {
    if text.eq_ignore_ascii_case("true") {
        Parsed::Value(true.into())
    } else if text.eq_ignore_ascii_case("false") {
        Parsed::Value(false.into())
    } else {
        Parsed::Invalid
    }
}

/// The value of an enum that a text gives by a member's name, or as a number.
fn parse_enum(text: &str, class: &Class, ignores_case: bool) -> Option<Value> {
    let is_named = |name: &str| {
        if ignores_case {
            name.eq_ignore_ascii_case(text)
        } else {
            name == text
        }
    };
    match class
        .constants()
        .into_iter()
        .find(|(name, ..)| is_named(name))
    {
        Some((_, number, _)) => Some(Value::Int(number as i32)),
        None => text.parse().ok().map(Value::Int),
    }
}

/// Whether a text has nothing that a culture or the binder may read as a separator, or as a hexadecimal prefix.
fn is_read_alike_everywhere(text: &str) -> bool {
    text.is_ascii()
        && !text.contains([',', '.', '#', '&'])
        && !text.to_ascii_lowercase().starts_with("0x")
}

fn looks_like_integer(text: &str) -> bool {
    let digits = text.trim_start_matches(['-', '+']);
    !text.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())
}

/// A method of `Math` on constant `int`s.
fn math(name: &str, arguments: &[Value]) -> Option<Value> {
    let numbers: Vec<i64> = arguments
        .iter()
        .map(Value::integer)
        .collect::<Option<_>>()?;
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
