//! The names of the heap's types, spelled as ClrMD and the tools on it spell them.

use crate::metadata::ecma::Primitive;
use crate::metadata::symbols::keyword;

const PUNCTUATION: [char; 6] = ['<', '>', ',', ' ', '[', ']'];
/// How deep type arguments may nest before they are left as they are.
const MAX_DEPTH: u32 = 32;

/// From ``Dictionary`2+Entry[[System.Int32, Core],[Order, App]][]`` to `Dictionary<System.Int32, Order>+Entry[]`.
pub fn readable(reflection: &str) -> String {
    spell(reflection, 0)
}

fn spell(name: &str, depth: u32) -> String {
    let Some((generic, rest)) = name.split_once("[[").filter(|_| depth < MAX_DEPTH) else {
        return name.to_owned();
    };
    let (mut arguments, mut level, mut start, mut comma, mut suffix) = (Vec::new(), 2, 0, None, "");
    for (index, byte) in rest.bytes().enumerate() {
        match (byte, level) {
            (b'[', 1) => (start, comma) = (index + 1, None),
            (b',', 2) => comma = comma.or(Some(index)),
            (b']', 2) => arguments.push(spell(&rest[start..comma.unwrap_or(index)], depth + 1)),
            (b']', 1) => {
                suffix = &rest[index + 1..];
                break;
            }
            _ => {}
        }
        level += i32::from(byte == b'[') - i32::from(byte == b']');
    }
    let mut arguments = arguments.into_iter();
    let mut parts: Vec<_> = generic.split('+').map(str::to_owned).collect();
    let last = parts.len() - 1;
    for (index, part) in parts.iter_mut().enumerate() {
        let (own, arity) = part
            .rsplit_once('`')
            .and_then(|(own, arity)| Some((own, arity.parse().ok()?)))
            .unwrap_or((part, 0));
        let given: Vec<_> = arguments
            .by_ref()
            .take(if index == last { usize::MAX } else { arity })
            .collect();
        if !given.is_empty() {
            *part = format!("{own}<{}>", given.join(", "));
        }
    }
    parts.join("+") + suffix
}

/// How well a name that was typed fits a type's: the less the better, and `None` for not at all.
/// Namespaces, type arguments and the letter case may be left out, and C#'s keywords stand for their types.
pub fn distance(typed: &str, name: &str) -> Option<u8> {
    let plain = |text: &str| {
        let word = |word: &str| {
            let known = word
                .strip_prefix("System.")
                .and_then(Primitive::from_name)
                .map(keyword);
            known.unwrap_or(word).replace('+', ".").to_lowercase()
        };
        let parts = text
            .split_inclusive(PUNCTUATION)
            .map(|part| part.split_at(part.trim_end_matches(PUNCTUATION).len()));
        parts
            .map(|(own, mark)| word(own) + mark.trim())
            .collect::<String>()
    };
    let unqualified = |text: &str| -> String {
        text.split_inclusive(PUNCTUATION)
            .map(|part| {
                part.rsplit_once('.')
                    .filter(|_| !part.starts_with('.'))
                    .map_or(part, |split| split.1)
            })
            .collect()
    };
    let (short, own) = (plain(&readable(typed.trim())), plain(name));
    let ends = |name: &str| {
        let (head, rest) = name.split_at(
            name.find('<')
                .filter(|_| !name.contains(">."))
                .unwrap_or(name.len()),
        );
        head.match_indices('.')
            .any(|(dot, _)| head[dot + 1..].to_owned() + rest == short)
            || name == short
    };
    let generic = own
        .split_once('<')
        .filter(|_| own.ends_with('>') && !own.contains(">."))
        .map(|split| split.0);
    let tests = [
        typed.trim() == name,
        short == own,
        ends(&own) || unqualified(&own) == short,
        generic.is_some_and(ends),
        name.to_lowercase().contains(&typed.trim().to_lowercase()),
    ];
    tests
        .iter()
        .position(|&fits| fits)
        .map(|position| position as u8)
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
}
