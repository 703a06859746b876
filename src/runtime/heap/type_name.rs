//! The names of the heap's types, spelled as ClrMD and the tools on it spell them.

use crate::metadata::ecma::Primitive;
use crate::metadata::names::{NameTree, Spelling, keyword};

/// What separates the words of a type's name.
const PUNCTUATION: [char; 6] = ['<', '>', ',', ' ', '[', ']'];

/// The [`distance`] of a name that is only a part of the type's.
pub const PART: u8 = 4;

/// Converts the runtime's name of a type to ClrMD's, which differs only in its type arguments.
/// ``Dictionary`2+Entry[[System.Int32, Core],[Order, App]][]`` becomes `Dictionary<System.Int32, Order>+Entry[]`.
pub fn readable(reflection: &str) -> String {
    if !reflection.contains("[[") {
        return reflection.to_owned();
    }
    let mut tree = NameTree::parse(reflection);
    // The runtime names the assemblies of type arguments only, so this is not one of its names.
    if tree
        .definition()
        .is_some_and(|named| named.assembly.is_some())
    {
        return reflection.to_owned();
    }
    cut_arguments_at_commas(&mut tree);
    tree.print(Spelling::ClrMd)
}

/// Cuts the name of each type argument before its first comma. The heap's reports take even an escaped comma,
/// as in the state machine `A+<I<K\,V>-M>d__1` of an explicit implementation, for the start of the assembly's name.
fn cut_arguments_at_commas(tree: &mut NameTree) {
    match tree {
        NameTree::Vector(element) | NameTree::Array { element, .. } => {
            cut_arguments_at_commas(element)
        }
        NameTree::Named(named) => {
            for argument in &mut named.arguments {
                let name = argument.definition().map(|named| named.name.reflection());
                match name.as_ref().and_then(|name| name.split_once(',')) {
                    Some((before_comma, _)) => *argument = NameTree::verbatim(before_comma),
                    None => cut_arguments_at_commas(argument),
                }
            }
        }
        _ => {}
    }
}

/// How well a name that a user typed fits a type's name. A smaller number is a better fit, and `None` is no fit.
///
/// | Distance | The typed name is |
/// | --- | --- |
/// | 0 | the name itself |
/// | 1 | the name in any letter case, with C#'s keywords and dots |
/// | 2 | the same without namespaces |
/// | 3 | the same without type arguments too |
/// | 4 | any part of the name |
pub fn distance(typed: &str, name: &str) -> Option<u8> {
    let typed = typed.trim();
    if typed == name {
        return Some(0);
    }
    let wanted = normalized(&readable(typed));
    let full = normalized(name);
    if wanted == full {
        Some(1)
    } else if ends_with_name(&full, &wanted) || without_namespaces(&full) == wanted {
        Some(2)
    } else if without_arguments(&full).is_some_and(|generic| ends_with_name(generic, &wanted)) {
        Some(3)
    } else if name.to_lowercase().contains(&typed.to_lowercase()) {
        Some(PART)
    } else {
        None
    }
}

/// A name in the form in which names are compared: in lower case, without spaces,
/// with keywords for the built-in types, and with a dot before a nested type.
fn normalized(name: &str) -> String {
    let mut normalized = String::new();
    for piece in name.split_inclusive(PUNCTUATION) {
        let word = piece.trim_end_matches(PUNCTUATION);
        let punctuation = piece[word.len()..].trim();
        let primitive = word.strip_prefix("System.").and_then(Primitive::from_name);
        let word = match primitive {
            Some(kind) => keyword(kind),
            None => word,
        };
        normalized.push_str(&word.replace('+', ".").to_lowercase());
        normalized.push_str(punctuation);
    }
    normalized
}

/// A normalized name with only the last part of each dotted name in it.
fn without_namespaces(name: &str) -> String {
    let mut short = String::new();
    for piece in name.split_inclusive(PUNCTUATION) {
        // A piece that starts with a dot is a type nested in a generic one, and keeps its dot.
        match piece.rsplit_once('.') {
            Some((_, last)) if !piece.starts_with('.') => short.push_str(last),
            _ => short.push_str(piece),
        }
    }
    short
}

/// Whether a normalized name has a type nested in a generic one, as `list<int>.enumerator` has.
fn has_type_after_arguments(name: &str) -> bool {
    name.contains(">.")
}

/// A normalized name without the type arguments that end it, if it ends with any.
fn without_arguments(name: &str) -> Option<&str> {
    if !name.ends_with('>') || has_type_after_arguments(name) {
        return None;
    }
    let (generic, _) = name.split_once('<')?;
    Some(generic)
}

/// Whether a normalized name is `wanted`, with or without a namespace and enclosing types before it.
fn ends_with_name(name: &str, wanted: &str) -> bool {
    let Some(prefix) = name.strip_suffix(wanted) else {
        return false;
    };
    // A dot among the type arguments that end the name does not count.
    let is_among_arguments = prefix.contains('<') && !has_type_after_arguments(name);
    prefix.is_empty() || (prefix.ends_with('.') && !is_among_arguments)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_found_as_people_type_them() {
        let list = "System.Collections.Generic.List<System.String>";
        for (typed, name, rank) in [
            ("byte[]", "System.Byte[]", Some(1)),
            ("shop.order.line", "Shop.Order+Line", Some(1)),
            ("Order", "Shop.Order", Some(2)),
            ("List<string>", list, Some(2)),
            (
                "List<Order>",
                "System.Collections.Generic.List<Shop.Order>",
                Some(2),
            ),
            ("List", list, Some(3)),
            ("Order", "Shop.Order[]", Some(4)),
            ("Order", "Shop.Customer", None),
        ] {
            assert_eq!(distance(typed, name), rank, "{typed} {name}");
        }
    }

    #[test]
    fn arguments_go_to_the_type_that_declares_them() {
        assert_eq!(readable("A.B+C[,]"), "A.B+C[,]");
        assert_eq!(
            readable("D`2+Entry[[System.Int32, Core],[L`1[[X[], App]], Core]][]"),
            "D<System.Int32, L<X[]>>+Entry[]"
        );
        assert_eq!(
            readable("B`1+Box`1[[R, Core],[App.P+<Run>d__3, App]]"),
            "B<R>+Box<App.P+<Run>d__3>"
        );
    }

    #[test]
    fn an_argument_ends_at_its_first_comma() {
        assert_eq!(
            readable(r"Box`1[[A+<I<K\,V>-M>d__1, App]]"),
            r"Box<A+<I<K\>"
        );
    }
}
