//! Finds methods by the names that people give to function breakpoints.

use std::sync::Arc;

use memchr::memmem::Finder;

use super::methods::{Origin, WrittenMethod};
use super::{Assembly, Declaration, keyword};
use crate::metadata::Result;
use crate::metadata::ecma::rows::MethodDef;
use crate::metadata::ecma::{Id, Primitive};
use crate::metadata::names::{NameTree, Spelling};

/// A name for methods: `Method`, `Type.Method` or a full name, with generic arguments and a parameter list if wanted.
pub struct MethodQuery {
    /// The dotted parts, without generic arguments.
    parts: Vec<String>,
    /// The number of generic arguments that were written on the method.
    arity: Option<usize>,
    /// The parameters that were written, each as [`type_key`] gives it.
    parameters: Option<Vec<String>>,
}

impl MethodQuery {
    /// Gives `None` for text that cannot be a method's name.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text
            .trim()
            .trim_start_matches("global::")
            .replace("::", ".");
        let before_parameters = first_piece(&text, '(');
        let parameters = match text[before_parameters.len()..].strip_prefix('(') {
            Some(list) => Some(parameter_keys(list.strip_suffix(')')?)),
            None => None,
        };
        let name = before_parameters.trim_end();
        let parts = parts(name);
        let is_valid = parts
            .iter()
            .all(|part| !part.is_empty() && !part.contains(char::is_whitespace));
        is_valid.then(|| Self {
            parts,
            arity: written_arity(name),
            parameters,
        })
    }

    /// Whether a type is named, and not only a method.
    pub fn is_qualified(&self) -> bool {
        self.parts.len() > 1
    }

    /// This query's name, and as many of the last parts of `full_name`, for measuring how near the two are.
    pub fn comparable(&self, full_name: &str) -> (String, String) {
        let theirs = parts(first_piece(full_name, '('));
        let skipped = theirs.len().saturating_sub(self.parts.len());
        (self.parts.join("."), theirs[skipped..].join("."))
    }

    /// Whether the query's name is the end of a method's full name, in any of the ways to write that.
    fn matches_name(&self, type_parts: &[String], method: &WrittenMethod) -> bool {
        // `Order` alone is a method of that name, not every constructor of the class.
        let is_constructor = method.name.starts_with('.');
        if is_constructor && !self.is_qualified() {
            return false;
        }
        spellings(type_parts, method)
            .iter()
            .any(|method_parts| [type_parts, method_parts].concat().ends_with(&self.parts))
    }

    /// Whether a method has the generic arity and the parameters of the query, as far as the query gives them.
    fn matches_declaration(&self, declaration: &Declaration) -> bool {
        if self
            .arity
            .is_some_and(|arity| arity != declaration.generic_parameters.len())
        {
            return false;
        }
        let Some(wanted) = &self.parameters else {
            return true;
        };
        wanted.len() == declaration.parameters.len()
            && wanted
                .iter()
                .zip(&declaration.parameters)
                .all(|(wanted, declared)| {
                    is_same_type(wanted, &type_key(&declared.overload_text()))
                })
    }
}

/// Whether the key of a query's parameter means the key of a declared one.
fn is_same_type(wanted: &str, declared: &str) -> bool {
    // `string?` is how the signature reads, though it is no other type than `string`.
    wanted == declared || (!declared.contains('?') && wanted.replace('?', "") == declared)
}

/// The number of generic arguments that are written on the last part of a dotted name.
fn written_arity(name: &str) -> Option<usize> {
    let last_part = top_level(name, '.').pop()?;
    let (_, rest) = last_part.split_once('<')?;
    let arguments = rest.strip_suffix('>')?;
    Some(top_level(arguments, ',').len())
}

/// The [`type_key`] of each parameter in a list without its parentheses.
fn parameter_keys(list: &str) -> Vec<String> {
    top_level(list, ',')
        .into_iter()
        .filter(|parameter| !parameter.trim().is_empty())
        .map(type_key)
        .collect()
}

impl Assembly {
    /// The methods that a query names, abstract ones included.
    pub fn find_methods(self: &Arc<Self>, query: &MethodQuery) -> Result<Vec<Id<MethodDef>>> {
        if !self.may_have_method(query)? {
            return Ok(Vec::new());
        }
        let mut found = Vec::new();
        for written in self.written_types()? {
            let type_name = NameTree::named(self.type_name(written.id.token())?, Vec::new());
            let type_parts = parts(&type_name.print(Spelling::QualifiedCSharp));
            // Three parts or more must name the type, which spares listing the methods of all the others.
            if query.parts.len() > 2 && !query.parts.contains(&type_parts[type_parts.len() - 1]) {
                continue;
            }
            for method in self.written_methods(written)? {
                if query.matches_name(&type_parts, &method)
                    && query.matches_declaration(&self.declaration(method.id)?)
                {
                    found.push(method.id);
                }
            }
        }
        Ok(found)
    }

    /// A quick test, which most assemblies fail: whether `#Strings` has the last two parts of the query.
    fn may_have_method(&self, query: &MethodQuery) -> Result<bool> {
        // The names of lambdas and accessors are our own, so the metadata does not have them.
        let is_stored = |part: &&String| {
            !part.starts_with("lambda#") && !matches!(part.as_str(), "get" | "set")
        };
        for part in query.parts.iter().rev().filter(is_stored).take(2) {
            if !self
                .image
                .mentions(&Finder::new(&part.to_ascii_lowercase()))?
            {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// The ways to write a method's own name, each as dotted parts.
fn spellings(type_parts: &[String], method: &WrittenMethod) -> Vec<Vec<String>> {
    let own = parts(&method.name);
    let last = own[own.len() - 1].clone();
    let mut spellings = vec![own];
    if method.origin != Origin::Member {
        return spellings;
    }
    if method.name == ".ctor" {
        spellings.push(type_parts[type_parts.len() - 1..].to_vec());
    }
    if let Some((accessor @ ("get" | "set"), property)) = last.split_once('_') {
        spellings.extend([
            vec![property.to_owned()],
            vec![property.to_owned(), accessor.to_owned()],
        ]);
    }
    // An explicit implementation may be written without its interface.
    spellings.push(vec![last]);
    spellings
}

/// Splits a name at its dots, dropping generic arguments and arities. `Type..ctor` gives `Type`, `ctor`.
fn parts(name: &str) -> Vec<String> {
    let name = name.replace("..", ".").replace('+', ".");
    let plain = |part: &str| {
        part.split(['<', '`'])
            .next()
            .unwrap_or_default()
            .trim()
            .to_owned()
    };
    top_level(name.strip_prefix('.').unwrap_or(&name), '.')
        .into_iter()
        .map(plain)
        .collect()
}

/// Splits at a separator where no bracket is open. There is always at least one piece.
fn top_level(text: &str, separator: char) -> Vec<&str> {
    let mut pieces = Vec::new();
    let mut start = 0;
    let mut depth = 0_i32;
    for (index, character) in text.char_indices() {
        if depth == 0 && character == separator {
            pieces.push(&text[start..index]);
            start = index + separator.len_utf8();
        }
        match character {
            '<' | '(' | '[' => depth += 1,
            '>' | ')' | ']' => depth -= 1,
            _ => {}
        }
    }
    pieces.push(&text[start..]);
    pieces
}

/// The text before the first separator at which no bracket is open.
fn first_piece(text: &str, separator: char) -> &str {
    top_level(text, separator)[0]
}

/// A parameter as it is compared: its type alone, without namespaces, in C# keywords.
/// A `&` comes first if the parameter is passed by reference.
fn type_key(parameter: &str) -> String {
    let without_default = first_piece(parameter, '=');
    let mut key = String::new();
    for word in top_level(without_default, ' ') {
        match word {
            "ref" | "out" | "in" => key = "&".to_owned(),
            "" | "readonly" | "params" | "this" | "scoped" => {}
            // The parameter's name may follow its type.
            ty => return key + &simplified_type(ty),
        }
    }
    key
}

/// Writes a type without spaces and namespaces, and with keywords for the built-in types.
fn simplified_type(ty: &str) -> String {
    let is_punctuation =
        |character: char| !character.is_alphanumeric() && !"_.".contains(character);
    let mut simplified = String::new();
    for piece in ty.split_inclusive(is_punctuation) {
        let name = piece.trim_end_matches(is_punctuation);
        let punctuation = piece[name.len()..].trim();
        let simple = name.rsplit('.').next().unwrap_or(name);
        simplified.push_str(match Primitive::from_name(simple) {
            Some(kind) => keyword(kind),
            None if simple == "Decimal" => "decimal",
            None => simple,
        });
        simplified.push_str(punctuation);
    }
    simplified
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parameter_may_be_written_in_any_of_its_ways() {
        for text in [
            "out List<int>",
            "ref System.Collections.Generic.List<System.Int32> items",
            " in List< Int32 > x = null",
        ] {
            assert_eq!(type_key(text), "&List<int>");
        }
    }

    #[test]
    fn names_lose_their_generics() {
        let query = MethodQuery::parse("Ns.Outer<K, A.B>+Inner`1::Get<T>((int, int), T)").unwrap();
        assert_eq!(query.parts, ["Ns", "Outer", "Inner", "Get"]);
        assert_eq!(query.arity, Some(1));
        assert_eq!(query.parameters.unwrap(), ["(int,int)", "T"]);
        assert!(
            ["", "A.", "A(", "two words"]
                .iter()
                .all(|text| MethodQuery::parse(text).is_none())
        );
    }
}
