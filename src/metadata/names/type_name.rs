//! The name of a type's definition.

use super::generated;

/// Whether a character is punctuation in a reflection name. Inside a name, it gets a backslash before it.
pub fn is_reserved(character: u8) -> bool {
    matches!(character, b',' | b'+' | b'&' | b'*' | b'[' | b']' | b'\\')
}

/// The name of a class, struct, interface or enum as the metadata has it, without type arguments.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TypeName {
    pub namespace: String,
    /// The outermost type first. Generic types keep their arity, as in ``List`1``.
    pub path: Vec<String>,
}

impl TypeName {
    /// The name as `Type.FullName` gives it: ``Ns.Outer`2+Inner``.
    pub fn reflection(&self) -> String {
        let path_len: usize = self.path.iter().map(|part| part.len() + 1).sum();
        let mut text = String::with_capacity(self.namespace.len() + path_len);
        if !self.namespace.is_empty() {
            push_escaped(&mut text, &self.namespace);
            text.push('.');
        }
        for (index, part) in self.path.iter().enumerate() {
            if index > 0 {
                text.push('+');
            }
            push_escaped(&mut text, part);
        }
        text
    }

    /// The innermost name as the programmer wrote it, without its arity.
    pub fn simple(&self) -> &str {
        let innermost = self.path.last().map_or("", String::as_str);
        let (name, _) = split_arity(innermost);
        generated::file_local_name(name).unwrap_or(name)
    }
}

/// Appends part of a name as reflection writes it, with a backslash before each reserved character.
pub(super) fn push_escaped(text: &mut String, part: &str) {
    let mut written = 0;
    for (position, byte) in part.bytes().enumerate() {
        if is_reserved(byte) {
            text.push_str(&part[written..position]);
            text.push('\\');
            written = position;
        }
    }
    text.push_str(&part[written..]);
}

/// Splits ``List`1`` into `List` and the number of type parameters that it declares.
pub(super) fn split_arity(name: &str) -> (&str, usize) {
    if let Some((bare, digits)) = name.rsplit_once('`')
        && let Ok(arity) = digits.parse()
    {
        return (bare, arity);
    }
    (name, 0)
}
