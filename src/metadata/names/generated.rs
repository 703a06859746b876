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
    match suffix
        .strip_prefix("g__")
        .and_then(|rest| rest.split_once('|'))
    {
        Some((name, _)) => MethodName::LocalFunction {
            parent: written(parent),
            name,
        },
        None => MethodName::Generated,
    }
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
    Some(split(name)?.1.strip_prefix('F')?.split_once("__")?.1)
}

/// Puts a type's lambdas in the compiler's order: by the ordinal of their method, then by their own.
/// One in a closure class leaves the first to that class's name, as in `<>c__DisplayClass3_0`.
pub fn lambda_order(class: &str, ordinals: &str) -> (u32, u32) {
    let numbers = |text: &str| -> Vec<u32> {
        text.split(|character: char| !character.is_ascii_digit())
            .filter_map(|digits| digits.parse().ok())
            .collect()
    };
    match numbers(ordinals)[..] {
        [method, lambda, ..] => (method, lambda),
        [lambda] => (numbers(class).first().copied().unwrap_or(0), lambda),
        [] => (0, 0),
    }
}

fn written(name: &str) -> &str {
    if name == TOP_LEVEL { "Main" } else { name }
}

/// Splits `<inner>suffix` at the bracket that matches the first.
fn split(name: &str) -> Option<(&str, &str)> {
    let rest = name.strip_prefix('<')?;
    let mut depth = 1;
    let end = rest.find(|character| {
        depth += i32::from(character == '<') - i32::from(character == '>');
        depth == 0
    })?;
    Some((&rest[..end], &rest[end + 1..]))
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
        Some((written, suffix)) => match suffix
            .strip_prefix("5__")
            .and_then(|slot| slot.parse::<usize>().ok())
        {
            Some(slot) => VariableName::Hoisted(written, slot.saturating_sub(1)),
            None => VariableName::Generated,
        },
    }
}
