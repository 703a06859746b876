//! The names of the heap's types, spelled as ClrMD and the tools on it spell them.

/// How deep type arguments may nest before they are left as they are.
const MAX_DEPTH: u32 = 32;

/// From ``Dictionary`2+Entry[[System.Int32, Core],[Order, App]][]`` to `Dictionary<System.Int32, Order>+Entry[]`.
pub fn readable(reflection: &str) -> String {
    spell(reflection, 0)
}

fn spell(name: &str, depth: u32) -> String {
    let Some((generic, rest)) = name.split_once("[[").filter(|_| depth < MAX_DEPTH) else { return name.to_owned() };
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
        let (own, arity) =
            part.rsplit_once('`').and_then(|(own, arity)| Some((own, arity.parse().ok()?))).unwrap_or((part, 0));
        let given: Vec<_> = arguments.by_ref().take(if index == last { usize::MAX } else { arity }).collect();
        if !given.is_empty() {
            *part = format!("{own}<{}>", given.join(", "));
        }
    }
    parts.join("+") + suffix
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_go_to_the_type_that_declares_them() {
        assert_eq!(readable("A.B+C[,]"), "A.B+C[,]");
        assert_eq!(
            readable("D`2+Entry[[System.Int32, Core],[L`1[[X[], App]], Core]][]"),
            "D<System.Int32, L<X[]>>+Entry[]"
        );
        assert_eq!(readable("B`1+Box`1[[R, Core],[App.P+<Run>d__3, App]]"), "B<R>+Box<App.P+<Run>d__3>");
    }
}
