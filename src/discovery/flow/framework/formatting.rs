//! Turning values into text: `ToString`, concatenation, interpolation and `StringBuilder`.

use super::text::text_value;
use super::{Call, DONE, class_name};
use crate::discovery::flow::domain::Value;
use crate::discovery::flow::interpreter::Machine;
use crate::discovery::reflection::Ty;

/// The field in which a `StringBuilder` keeps its text.
const TEXT: &str = "text";

/// Any text that the first may be, followed by any that the second may be.
fn concatenated(first: &Value, second: &Value) -> Value {
    let join = |first: &Value, second: &Value| match (first, second) {
        (Value::Text(first), Value::Text(second)) => text_value(format!("{first}{second}")),
        (Value::BuildPath(path), Value::Text(rest)) => {
            Value::BuildPath(format!("{path}{rest}").into())
        }
        _ => Value::Unknown,
    };
    let pairs = first
        .alternatives()
        .iter()
        .flat_map(|a| second.alternatives().iter().map(move |b| join(a, b)));
    Value::any_of(pairs).unwrap_or_default()
}

/// An `int` in the decimal or the hexadecimal format, such as `D2`.
fn formatted(number: &Value, format: &str) -> Option<Value> {
    let (kind, digits) = format.split_at_checked(1)?;
    let width = if digits.is_empty() {
        0
    } else {
        usize::from(digits.parse::<u8>().ok()?)
    };
    let number = u32::try_from(number.integer()?).ok()?;
    match kind {
        "D" | "d" => Some(format!("{number:0width$}").into()),
        "X" => Some(format!("{number:0width$X}").into()),
        "x" => Some(format!("{number:0width$x}").into()),
        _ => None,
    }
}

impl Machine<'_> {
    /// What `ToString` gives for a value that is declared as `ty`. Null gives an empty text.
    pub fn format_value(&mut self, value: &Value, ty: &Ty) -> Value {
        let boxed = self.boxed(value, ty);
        self.for_each(&boxed, |machine, each| {
            let text = match each {
                Value::Null => Some("".into()),
                Value::Text(_) | Value::BuildPath(_) => Some(each.clone()),
                Value::Boxed(ty, content) => machine.scalar_text(content, ty),
                Value::Object(_)
                    if machine
                        .state
                        .object(each)
                        .is_some_and(|object| object.class_name() == "StringBuilder") =>
                {
                    Some(machine.property(each, TEXT))
                }
                Value::Object(_)
                    if machine
                        .state
                        .object(each)
                        .is_some_and(|object| object.class_name() == "Version") =>
                {
                    machine.version_text(each, 4)
                }
                _ => machine.call_by_name(each, "ToString", &[]),
            };
            text.unwrap_or_default()
        })
    }

    fn scalar_text(&self, value: &Value, ty: &Ty) -> Option<Value> {
        let number = value.integer()?;
        Some(match ty.name() {
            "System.Boolean" => if number == 0 { "False" } else { "True" }.into(),
            "System.Char" => char::from_u32(number.try_into().ok()?)?.to_string().into(),
            "System.Byte" | "System.Int16" | "System.UInt16" | "System.Int32" | "System.Int64" => {
                number.to_string().into()
            }
            _ => {
                let members = self
                    .world
                    .own_class(ty)
                    .filter(|class| class.is_enum())?
                    .constants();
                let mut names = members
                    .into_iter()
                    .filter(|(_, own, _)| *own == i128::from(number));
                names.next().filter(|_| names.next().is_none())?.0.into()
            }
        })
    }

    pub(super) fn formatting_call(&mut self, call: &Call<'_>) -> Option<Value> {
        if !call.owner().starts_with("System.") {
            return None;
        }
        match (call.class, call.name, &call.values[..]) {
            ("DefaultInterpolatedStringHandler", ..) => self.interpolation_call(call),
            ("StringBuilder" | "AppendInterpolatedStringHandler", ..) => {
                self.string_builder_call(call)
            }
            ("String", "Concat", _) => self.join(call, 0, &"".into()),
            ("String", "Join", [separator, ..]) if call.values.len() == 2 => {
                let separator = self.format_value(separator, call.type_of(0));
                self.join(call, 1, &separator)
            }
            ("String", "Format", [Value::Text(format), ..]) => self.format(call, format),
            (_, "ToString", [this]) if call.callee.has_this && self.class_of(this).is_none() => {
                Some(self.format_value(this, &call.callee.owner))
            }
            ("Int32", "ToString", [number, Value::Text(format)]) => formatted(number, format),
            ("Int32" | "Int64", "ToString", [this, _])
                if class_name(call.type_of(1)) == "IFormatProvider" =>
            {
                Some(self.format_value(this, &call.callee.owner))
            }
            _ => None,
        }
    }

    /// The texts of the arguments from `start` on, or of the items of the one collection there.
    fn parts(&mut self, call: &Call<'_>, start: usize) -> Option<Vec<Value>> {
        let ty = call.type_of(start);
        let is_collection = call.values.len() == start + 1 && !ty.arguments().is_empty();
        if !is_collection {
            let positions = start..call.values.len();
            let declared = |position| match call.type_of(position) {
                span if class_name(span) == "ReadOnlySpan" => span
                    .arguments()
                    .first()
                    .cloned()
                    .map(|_| Ty::known("System.String", Vec::new())),
                other => Some(other.clone()),
            };
            return positions
                .map(|position| {
                    Some(self.format_value(&call.values[position], &declared(position)?))
                })
                .collect();
        }
        let entries = self.entries(&call.values[start]);
        let is_certain = entries.iter().all(|entry| entry.is_certain());
        let texts: Vec<Value> = entries
            .iter()
            .map(|entry| {
                self.visit(entry, |machine, item| {
                    machine.format_value(item, &ty.arguments()[0])
                })
            })
            .collect();
        Some(if is_certain {
            texts
        } else {
            vec![Value::Unknown]
        })
    }

    fn join(&mut self, call: &Call<'_>, start: usize, separator: &Value) -> Option<Value> {
        let parts = self.parts(call, start)?;
        self.steps += parts
            .iter()
            .filter_map(Value::text)
            .map(|text| text.len() / 64)
            .sum::<usize>();
        Some(
            parts
                .into_iter()
                .reduce(|all, next| concatenated(&concatenated(&all, separator), &next))
                .unwrap_or("".into()),
        )
    }

    /// A composite format whose holes are plain numbers.
    fn format(&mut self, call: &Call<'_>, format: &str) -> Option<Value> {
        if format.contains("{{") || format.contains("}}") {
            return None;
        }
        let parts = self.parts(call, 1)?;
        let mut pieces = format.split('{');
        let mut text = Value::from(pieces.next()?);
        for piece in pieces {
            let (hole, literal) = piece.split_once('}')?;
            text = concatenated(
                &concatenated(&text, parts.get(hole.parse::<usize>().ok()?)?),
                &literal.into(),
            );
        }
        Some(text)
    }

    /// What an `Append` method adds.
    fn appended(&mut self, call: &Call<'_>) -> Value {
        match &call.values[1..] {
            [value] => self.format_value(value, call.type_of(1)),
            [number, Value::Text(format)] if call.type_of(1).name() == "System.Int32" => {
                formatted(number, format).unwrap_or_default()
            }
            _ => Value::Unknown,
        }
    }

    /// The handler of an interpolated string is the text so far.
    fn interpolation_call(&mut self, call: &Call<'_>) -> Option<Value> {
        match call.name {
            ".ctor" if call.values.len() == 2 => Some("".into()),
            "ToStringAndClear" => call.values.first().cloned(),
            "AppendLiteral" | "AppendFormatted" => {
                let addition = self.appended(call);
                self.steps += call.values[0].text().map_or(0, |text| text.len() / 64);
                let address = &call.arguments[0];
                let so_far =
                    self.for_each(&call.values[0], |_, text| concatenated(text, &addition));
                self.store(address, so_far);
                DONE
            }
            _ => None,
        }
    }

    /// The handler of an interpolated string that is appended to a `StringBuilder` is that builder.
    fn string_builder_call(&mut self, call: &Call<'_>) -> Option<Value> {
        if call.is_constructor() {
            return match (call.class, &call.values[..]) {
                ("StringBuilder", [] | [Value::Int(_)]) => {
                    Some(self.new_helper("StringBuilder", [(TEXT, "".into())]))
                }
                ("StringBuilder", [text, ..])
                    if call.values.len() <= 2 && call.type_of(0).name() == "System.String" =>
                {
                    Some(self.new_helper(
                        "StringBuilder",
                        [(
                            TEXT,
                            if *text == Value::Null {
                                "".into()
                            } else {
                                text.clone()
                            },
                        )],
                    ))
                }
                ("AppendInterpolatedStringHandler", [_, _, builder]) => Some(builder.clone()),
                _ => None,
            };
        }
        let this = call
            .values
            .first()
            .filter(|this| self.state.object(this).is_some())?;
        let takes_handler = call.values.len() == 2 && call.type_of(1).name() == Ty::REFERENCE;
        let addition = match call.name {
            "ToString" if call.values.len() == 1 => return Some(self.property(this, TEXT)),
            "get_Length" => {
                return Some(
                    self.property(this, TEXT)
                        .text()
                        .map_or(Value::Unknown, |text| {
                            Value::count(text.encode_utf16().count())
                        }),
                );
            }
            "Append" if takes_handler => "".into(),
            "Append" | "AppendLiteral" | "AppendFormatted" => self.appended(call),
            // A line's end depends on the platform that the server runs on.
            "AppendLine" => Value::Unknown,
            _ => return None,
        };
        let so_far = self.property(this, TEXT);
        self.steps += so_far.text().map_or(0, |text| text.len() / 64);
        self.set_property(this, TEXT, concatenated(&so_far, &addition));
        Some(this.clone())
    }
}
