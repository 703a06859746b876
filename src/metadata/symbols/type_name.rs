//! A type's name, as reflection and as C# spell it.

use super::generated;

/// Reflection puts a backslash before these.
const RESERVED: [char; 7] = [',', '+', '&', '*', '[', ']', '\\'];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TypeName {
    pub namespace: String,
    /// The outermost type first. Generic types keep their arity, as in ``List`1``.
    pub path: Vec<String>,
}

impl TypeName {
    /// As `Type.FullName` gives it: ``Ns.Outer`2+Inner``.
    pub fn reflection(&self) -> String {
        let mut text = String::new();
        let separators = [if self.namespace.is_empty() { "" } else { "." }]
            .into_iter()
            .chain(std::iter::repeat("+"));
        for (separator, part) in [("", &self.namespace)]
            .into_iter()
            .chain(separators.zip(&self.path))
        {
            text.push_str(separator);
            for character in part.chars() {
                text.extend(RESERVED.contains(&character).then_some('\\'));
                text.push(character);
            }
        }
        text
    }

    /// As C# writes it, without the namespace: `Outer<int, string>.Inner`.
    pub fn csharp(&self, mut arguments: &[String]) -> String {
        let mut parts = Vec::new();
        for (index, part) in self.path.iter().enumerate() {
            let (name, arity) = without_arity(part);
            let count = if index + 1 == self.path.len() {
                arguments.len()
            } else {
                arity.min(arguments.len())
            };
            let own;
            (own, arguments) = arguments.split_at(count);
            parts.push(generated::file_local_name(name).unwrap_or(name).to_owned() + &angled(own));
        }
        parts.join(".")
    }

    /// The same, with the namespace.
    pub fn qualified(&self, arguments: &[String]) -> String {
        match self.namespace.as_str() {
            "" => self.csharp(arguments),
            namespace => format!("{namespace}.{}", self.csharp(arguments)),
        }
    }

    /// The innermost name, without arity.
    pub fn simple(&self) -> &str {
        let name = without_arity(self.path.last().map_or("", String::as_str)).0;
        generated::file_local_name(name).unwrap_or(name)
    }
}

/// `<A, B>`, or nothing for no arguments.
pub(super) fn angled(arguments: &[String]) -> String {
    if arguments.is_empty() {
        String::new()
    } else {
        format!("<{}>", arguments.join(", "))
    }
}

fn without_arity(name: &str) -> (&str, usize) {
    name.rsplit_once('`')
        .and_then(|(name, arity)| Some((name, arity.parse().ok()?)))
        .unwrap_or((name, 0))
}

/// Splits a name from an attribute blob into the type's reflection name, less any type arguments,
/// and the simple name of its assembly.
pub(super) fn split_serialized(text: &str) -> (&str, Option<&str>) {
    let mut name_end = None;
    let mut depth = 0_usize;
    let mut characters = text.char_indices();
    while let Some((index, character)) = characters.next() {
        match character {
            '\\' => drop(characters.next()),
            '[' => {
                name_end.get_or_insert(index);
                depth += 1;
            }
            ']' => depth = depth.saturating_sub(1),
            ',' if depth == 0 => {
                let assembly = text[index + 1..].split(',').next().map(str::trim);
                return (&text[..name_end.unwrap_or(index)], assembly);
            }
            _ => {}
        }
    }
    (&text[..name_end.unwrap_or(text.len())], None)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn serialized_names_split_outside_brackets_and_escapes() {
        assert_eq!(split_serialized("A.B+C"), ("A.B+C", None));
        assert_eq!(
            split_serialized("A.B, Lib, Version=1.0.0.0"),
            ("A.B", Some("Lib"))
        );
        assert_eq!(
            split_serialized("A`1+E[[System.Int32, System.Runtime]], Lib"),
            ("A`1+E", Some("Lib"))
        );
        assert_eq!(
            split_serialized(r"A+<I<K\,V>-M>d__1"),
            (r"A+<I<K\,V>-M>d__1", None)
        );
    }

    #[test]
    fn type_arguments_go_to_the_type_that_declares_them() {
        let name = TypeName {
            namespace: "Ns".into(),
            path: vec!["Outer`2".into(), "Inner`1".into()],
        };
        assert_eq!(name.reflection(), "Ns.Outer`2+Inner`1");
        assert_eq!(
            name.qualified(&["A", "B", "C"].map(String::from)),
            "Ns.Outer<A, B>.Inner<C>"
        );
    }
}
