//! The names that were written, worked out from those that the runtime gives, with no assembly at hand.

use crate::metadata::names::generated::{self, MethodName};

/// The full name of a method. An async method, an iterator and a lambda are named after the method that has them.
pub fn method(type_name: &str, name: &str) -> String {
    let bare_type = without_generics(type_name);
    let mut types: Vec<_> = bare_type.split('+').collect();
    let mut name = name;
    while let Some(innermost) = types.pop_if(|innermost| generated::is_generated_type(innermost)) {
        if name == "MoveNext" {
            name = generated::state_machine_method(innermost).unwrap_or(name);
        }
    }
    types.retain(|part| !part.is_empty());
    let written = match generated::method(name) {
        MethodName::Written(name) => name.to_owned(),
        MethodName::Lambda { parent, .. } => format!("{parent}.lambda"),
        MethodName::LocalFunction { parent, name } => format!("{parent}.{name}"),
        MethodName::Generated => name.to_owned(),
    };
    types.push(&written);
    types.join(".")
}

/// A type's name without the count and the list of its generic arguments.
fn without_generics(name: &str) -> String {
    let before_arguments = name.split('[').next().unwrap_or_default();
    let parts = before_arguments.split('+');
    let parts: Vec<_> = parts
        .map(|part| part.split('`').next().unwrap_or_default())
        .collect();
    parts.join("+")
}

/// What a thread is doing if a method is its innermost.
#[derive(Clone, Copy, PartialEq)]
pub enum Site {
    Wait,
    /// It is most likely in native code, where it may work or be blocked.
    NativeCall,
    Other,
}

pub fn site(type_name: &str, name: &str) -> Site {
    const CALLERS: [&str; 4] = [
        "Interop",
        "System.Net.Sockets.",
        "System.IO.RandomAccess",
        "System.ConsolePal",
    ];
    if is_wait(type_name, name) {
        Site::Wait
    } else if CALLERS.iter().any(|caller| type_name.starts_with(caller)) {
        Site::NativeCall
    } else {
        Site::Other
    }
}

/// Whether a method is one of the framework's in which a thread waits. Spinning is work.
fn is_wait(type_name: &str, name: &str) -> bool {
    const OWNERS: [&str; 3] = [
        "System.Threading.",
        "Interop",
        "System.Net.Sockets.SocketAsyncEngine",
    ];
    const VERBS: [&str; 5] = ["Wait", "Sleep", "Join", "Poll", "EventLoop"];
    OWNERS.iter().any(|owner| type_name.starts_with(owner))
        && VERBS.iter().any(|verb| name.contains(verb))
        && !name.contains("Spin")
        && !name.contains("PollGC")
}

/// Whether a method is a stub that the runtime has made, such as the one around a native call.
pub fn is_stub(name: &str) -> bool {
    name.starts_with("IL_STUB")
}

/// Whether a method, by its full name, is one through which an async method's stub starts its state machine.
pub fn starts_state_machine(name: &str) -> bool {
    name.starts_with("System.Runtime.CompilerServices.Async") && name.ends_with(".Start")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn generated_names_give_the_written_ones() {
        for (type_name, name, written) in [
            (
                "System.Collections.Generic.List`1[System.__Canon]",
                "Contains",
                "System.Collections.Generic.List.Contains",
            ),
            (
                "Shop.Cart+<LoadAsync>d__3",
                "MoveNext",
                "Shop.Cart.LoadAsync",
            ),
            (
                "Shop.Cart+<>c__DisplayClass2_0",
                "<Total>b__0",
                "Shop.Cart.Total.lambda",
            ),
            (
                "Shop.Cart+<>c+<<Total>b__2_0>d",
                "MoveNext",
                "Shop.Cart.Total.lambda",
            ),
            (
                "Shop.Cart`1+Line[T]",
                "<Add>g__Check|1_0",
                "Shop.Cart.Line.Add.Check",
            ),
        ] {
            assert_eq!(method(type_name, name), written);
        }
    }
}
