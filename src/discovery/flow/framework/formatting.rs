//! Turning values into text: `ToString`, concatenation, interpolation and `StringBuilder`.

use super::call::{Call, DONE, class_name, only};
use super::text::{character_text, text_length, text_value};
use super::types::VERSION_PARTS;
use crate::discovery::flow::domain::{Entry, Value};
use crate::discovery::flow::interpreter::Machine;
use crate::discovery::reflection::{Class, Ty};

/// The field in which a `StringBuilder` keeps its text.
const TEXT: &str = "text";
/// How many bytes of text can be copied for one step.
const BYTES_PER_STEP: usize = 64;

/// The steps that it costs to copy a value, if it is a text.
fn copy_cost(value: &Value) -> usize {
    value.text().map_or(0, |text| text.len() / BYTES_PER_STEP)
}

/// Any text that the first may be, followed by any that the second may be.
fn concatenated(first: &Value, second: &Value) -> Value {
    first.map_pairs(second, |first, second| match (first, second) {
        (Value::Text(first), Value::Text(second)) => text_value(format!("{first}{second}")),
        (Value::BuildPath(path), Value::Text(rest)) => {
            Value::BuildPath(format!("{path}{rest}").into())
        }
        _ => Value::Unknown,
    })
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
        self.map_alternatives(&boxed, |machine, each| {
            let text = match each {
                Value::Null => Some("".into()),
                Value::Text(_) | Value::BuildPath(_) => Some(each.clone()),
                Value::Boxed(ty, content) => machine.scalar_text(content, ty),
                _ if machine.state.has_class(each, "StringBuilder") => {
                    Some(machine.property(each, TEXT))
                }
                _ if machine.state.has_class(each, "Version") => {
                    machine.version_text(each, VERSION_PARTS.len())
                }
                _ => machine.call_by_name(each, "ToString", &[]),
            };
            text.unwrap_or_default()
        })
    }

    /// The text of a `bool`, a `char`, an integer or one of the program's enums.
    fn scalar_text(&self, value: &Value, ty: &Ty) -> Option<Value> {
        let number = value.integer()?;
        Some(match ty.name() {
            "System.Boolean" if number == 0 => "False".into(),
            "System.Boolean" => "True".into(),
            "System.Char" => character_text(value)?.into(),
            "System.Byte" | "System.Int16" | "System.UInt16" | "System.Int32" | "System.Int64" => {
                number.to_string().into()
            }
            _ => self.enum_member_name(ty, number)?.into(),
        })
    }

    /// The name of an enum's member, if exactly one member has this number.
    fn enum_member_name(&self, ty: &Ty, number: i64) -> Option<String> {
        let class = self.world.own_class(ty).filter(Class::is_enum)?;
        let members = class.constants().into_iter();
        let (name, ..) = only(members.filter(|(_, own, _)| *own == i128::from(number)))?;
        Some(name)
    }

    /// Models the calls that make a text of other values.
    pub(super) fn formatting_call(&mut self, call: &Call<'_>) -> Option<Value> {
        if !call.is_in_system() {
            return None;
        }
        match (call.class, call.name, &call.values[..]) {
            ("DefaultInterpolatedStringHandler", ..) => self.interpolation_call(call),
            ("StringBuilder" | "AppendInterpolatedStringHandler", ..) => {
                self.string_builder_call(call)
            }
            ("String", "Concat", _) => self.join_texts(call, 0, &"".into()),
            ("String", "Join", [separator, ..]) if call.values.len() == 2 => {
                let separator = self.format_value(separator, call.type_of(0));
                self.join_texts(call, 1, &separator)
            }
            ("String", "Format", [Value::Text(format), ..]) => self.format(call, format),
            (_, "ToString", [this]) if call.callee.has_this && self.class_of(this).is_none() => {
                Some(self.format_value(this, &call.callee.owner))
            }
            ("Int32", "ToString", [number, Value::Text(format)]) => formatted(number, format),
            ("Int32" | "Int64", "ToString", [this, _]) if call.class_of(1) == "IFormatProvider" => {
                Some(self.format_value(this, &call.callee.owner))
            }
            _ => None,
        }
    }

    /// The texts of the arguments from `start` on, or of the items of the one collection there.
    fn parts(&mut self, call: &Call<'_>, start: usize) -> Option<Vec<Value>> {
        if call.values.len() == start + 1
            && let Some(element) = call.type_of(start).arguments().first()
        {
            return Some(self.item_texts(&call.values[start], element));
        }
        let mut texts = Vec::new();
        for (position, value) in call.values.iter().enumerate().skip(start) {
            let mut ty = call.type_of(position).clone();
            if class_name(&ty) == "ReadOnlySpan" {
                if ty.arguments().is_empty() {
                    return None;
                }
                // A span of a constant text is that text.
                ty = Ty::known("System.String", Vec::new());
            }
            texts.push(self.format_value(value, &ty));
        }
        Some(texts)
    }

    /// The text of each item of a sequence, or one unknown text unless it is certain which items there are.
    fn item_texts(&mut self, sequence: &Value, element: &Ty) -> Vec<Value> {
        let entries = self.entries(sequence);
        let mut texts = Vec::new();
        for entry in &entries {
            texts.push(self.visit(entry, |machine, item| machine.format_value(item, element)));
        }
        if entries.iter().all(Entry::is_certain) {
            texts
        } else {
            vec![Value::Unknown]
        }
    }

    /// The texts of the arguments from `start` on, with a separator between them.
    fn join_texts(&mut self, call: &Call<'_>, start: usize, separator: &Value) -> Option<Value> {
        let parts = self.parts(call, start)?;
        self.steps += parts.iter().map(copy_cost).sum::<usize>();
        let joined = parts
            .into_iter()
            .reduce(|all, next| concatenated(&concatenated(&all, separator), &next));
        Some(joined.unwrap_or("".into()))
    }

    /// Models `String.Format` for a format whose holes are plain numbers.
    fn format(&mut self, call: &Call<'_>, format: &str) -> Option<Value> {
        if format.contains("{{") || format.contains("}}") {
            return None;
        }
        let parts = self.parts(call, 1)?;
        let mut pieces = format.split('{');
        let mut text = Value::from(pieces.next()?);
        for piece in pieces {
            let (hole, literal) = piece.split_once('}')?;
            let index: usize = hole.parse().ok()?;
            text = concatenated(&text, parts.get(index)?);
            text = concatenated(&text, &literal.into());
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

    /// Models the handler of an interpolated string, whose value is the text so far.
    fn interpolation_call(&mut self, call: &Call<'_>) -> Option<Value> {
        match call.name {
            ".ctor" if call.values.len() == 2 => Some("".into()),
            "ToStringAndClear" => call.values.first().cloned(),
            "AppendLiteral" | "AppendFormatted" => {
                let addition = self.appended(call);
                self.steps += copy_cost(&call.values[0]);
                let address = &call.arguments[0];
                let so_far =
                    self.map_alternatives(&call.values[0], |_, text| concatenated(text, &addition));
                self.store(address, so_far);
                DONE
            }
            _ => None,
        }
    }

    /// Models `StringBuilder`. The handler of an interpolated string that is appended to a builder is that builder.
    fn string_builder_call(&mut self, call: &Call<'_>) -> Option<Value> {
        if call.is_constructor() {
            return self.construct_string_builder(call);
        }
        let this = call.values.first()?;
        let text = self.state.object(this)?.read(TEXT);
        let takes_handler = call.values.len() == 2 && call.type_of(1).name() == Ty::REFERENCE;
        let addition = match call.name {
            "ToString" if call.values.len() == 1 => return Some(text),
            "get_Length" => return Some(text.text().map_or(Value::Unknown, text_length)),
            "Append" if takes_handler => "".into(),
            "Append" | "AppendLiteral" | "AppendFormatted" => self.appended(call),
            // A line's end depends on the platform that the server runs on.
            "AppendLine" => Value::Unknown,
            _ => return None,
        };
        // The program's `ToString` may have changed the builder meanwhile.
        let so_far = self.property(this, TEXT);
        self.steps += copy_cost(&so_far);
        self.set_property(this, TEXT, concatenated(&so_far, &addition));
        Some(this.clone())
    }

    fn construct_string_builder(&mut self, call: &Call<'_>) -> Option<Value> {
        let takes_text = call.type_of(0).name() == "System.String";
        let text = match (call.class, &call.values[..]) {
            ("StringBuilder", [] | [Value::Int(_)]) => "".into(),
            ("StringBuilder", [Value::Null] | [Value::Null, _]) if takes_text => "".into(),
            ("StringBuilder", [text] | [text, _]) if takes_text => text.clone(),
            ("AppendInterpolatedStringHandler", [_, _, builder]) => return Some(builder.clone()),
            _ => return None,
        };
        Some(self.new_helper("StringBuilder", [(TEXT, text)]))
    }
}
