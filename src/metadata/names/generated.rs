//! The names that the C# and Visual Basic compilers give to what they generate.

/// What a method's metadata name says of it.
#[derive(Debug, PartialEq)]
pub enum MethodName<'a> {
    /// Written by the programmer, under this name.
    Written(&'a str),
    /// `<Parent>b__3_0`. Visual Basic's `_Lambda$__3-0` does not name the parent.
    Lambda { parent: &'a str, ordinals: &'a str },
    /// `<Parent>g__Name|3_0`.
    LocalFunction { parent: &'a str, name: &'a str },
    /// Nothing that the programmer wrote.
    Generated,
}

/// The method that holds top-level statements.
const TOP_LEVEL: &str = "<Main>$";

/// Interprets a method's metadata name.
pub fn method(name: &str) -> MethodName<'_> {
    if let Some(ordinals) = name.strip_prefix("_Lambda$__") {
        return MethodName::Lambda {
            parent: "",
            ordinals,
        };
    }
    if name == TOP_LEVEL || !name.starts_with('<') {
        return MethodName::Written(written(name));
    }
    let Some((parent, suffix)) = split(name) else {
        return MethodName::Generated;
    };
    if let Some(ordinals) = suffix.strip_prefix("b__") {
        return MethodName::Lambda {
            parent: written(parent),
            ordinals,
        };
    }
    if let Some(rest) = suffix.strip_prefix("g__")
        && let Some((name, _ordinals)) = rest.split_once('|')
    {
        return MethodName::LocalFunction {
            parent: written(parent),
            name,
        };
    }
    MethodName::Generated
}

/// Whether a type is a closure, a state machine, an anonymous type or the like.
pub fn is_generated_type(name: &str) -> bool {
    (name.starts_with('<') && file_local_name(name).is_none())
        || name.starts_with("_Closure$__")
        || name.starts_with("VB$")
}

/// The name of the method that a state machine such as `<Read>d__3` was made for.
pub fn state_machine_method(name: &str) -> Option<&str> {
    split(name)
        .filter(|(_, suffix)| suffix.starts_with('d'))
        .map(|(method, _)| method)
}

/// The name in `<Source>F0123ABCD__Name`, which a `file` type gets.
pub fn file_local_name(name: &str) -> Option<&str> {
    let (_source_file, suffix) = split(name)?;
    let (_hash, written) = suffix.strip_prefix('F')?.split_once("__")?;
    Some(written)
}

/// A lambda's place among those of its type, in the compiler's order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LambdaOrder {
    /// The ordinal of the method that it is written in.
    method: u32,
    /// Its ordinal within that method.
    lambda: u32,
}

/// Reads a lambda's place from the ordinals in its name. A lambda in a closure class has only its own ordinal there,
/// and its method's is in the name of the class, as in `<>c__DisplayClass3_0`.
pub fn lambda_order(class: &str, ordinals: &str) -> LambdaOrder {
    let numbers = |text: &str| -> Vec<u32> {
        text.split(|character: char| !character.is_ascii_digit())
            .filter_map(|digits| digits.parse().ok())
            .collect()
    };
    match numbers(ordinals)[..] {
        [method, lambda, ..] => LambdaOrder { method, lambda },
        [lambda] => LambdaOrder {
            method: numbers(class).first().copied().unwrap_or(0),
            lambda,
        },
        [] => LambdaOrder {
            method: 0,
            lambda: 0,
        },
    }
}

/// A method's name as the programmer knows it: top-level statements are `Main`.
fn written(name: &str) -> &str {
    if name == TOP_LEVEL { "Main" } else { name }
}

/// Splits `<inner>suffix` at the bracket that matches the first.
fn split(name: &str) -> Option<(&str, &str)> {
    let rest = name.strip_prefix('<')?;
    let mut depth = 1;
    for (index, byte) in rest.bytes().enumerate() {
        match byte {
            b'<' => depth += 1,
            b'>' if depth == 1 => return Some((&rest[..index], &rest[index + 1..])),
            b'>' => depth -= 1,
            _ => {}
        }
    }
    None
}

/// What a field or local of this metadata name holds.
#[derive(Debug, PartialEq)]
pub enum VariableName<'a> {
    /// A variable, parameter, field or auto-property, by the name that was written.
    Written(&'a str),
    /// A local of a state machine, `<name>5__3`, with its slot counted from 0.
    Hoisted(&'a str, usize),
    This,
    /// An object whose fields are captured variables.
    Closure,
    Generated,
}

/// Interprets the metadata name of a field or a local.
pub fn variable(name: &str) -> VariableName<'_> {
    if name.starts_with("CS$<>8__") || name.starts_with("$VB$Closure_") {
        return VariableName::Closure;
    }
    match split(name) {
        None if name == "$VB$Me" => VariableName::This,
        None if name.contains('$') => name
            .strip_prefix("$VB$Local_")
            .map_or(VariableName::Generated, VariableName::Written),
        None => VariableName::Written(name),
        Some(("", "4__this")) => VariableName::This,
        Some(("", suffix)) if suffix.starts_with("8__") => VariableName::Closure,
        Some(("", _)) => VariableName::Generated,
        Some((written, "k__BackingField" | "i__Field" | "P")) => VariableName::Written(written),
        Some((written, suffix)) => match hoisted_slot(suffix) {
            Some(slot) => VariableName::Hoisted(written, slot),
            None => VariableName::Generated,
        },
    }
}

/// The slot, counted from 0, in a suffix such as `5__3`, which counts from 1.
fn hoisted_slot(suffix: &str) -> Option<usize> {
    let number: usize = suffix.strip_prefix("5__")?.parse().ok()?;
    Some(number.saturating_sub(1))
}
