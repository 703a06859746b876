//! Finds methods by the names that people give to function breakpoints.

use std::sync::Arc;

use memchr::memmem::Finder;

use super::methods::{Origin, WrittenMethod};
use super::{Assembly, Declaration, Parameter, keyword};
use crate::metadata::Result;
use crate::metadata::ecma::rows::MethodDef;
use crate::metadata::ecma::{Id, Primitive};

/// `Method`, `Type.Method` or a full name, with generic arguments and a parameter list if wanted.
pub struct MethodQuery {
    /// The dotted parts, without generic arguments.
    parts: Vec<String>,
    /// The number of generic arguments that were written on the method.
    arity: Option<usize>,
    parameters: Option<Vec<String>>,
}

impl MethodQuery {
    pub fn parse(text: &str) -> Option<Self> {
        let text = text
            .trim()
            .trim_start_matches("global::")
            .replace("::", ".");
        let (name, parameters) = match top_level(&text, '(').split_first() {
            Some((name, [_, ..])) => (
                name.trim_end(),
                Some(text[name.len() + 1..].strip_suffix(')')?),
            ),
            _ => (text.as_str(), None),
        };
        let parts = parts(name);
        let generics = top_level(name, '.')
            .pop()?
            .split_once('<')
            .and_then(|(_, rest)| rest.strip_suffix('>'));
        let list = |list: &str| {
            top_level(list, ',')
                .into_iter()
                .filter(|each| !each.trim().is_empty())
                .map(type_key)
                .collect()
        };
        let is_valid = parts
            .iter()
            .all(|part| !part.is_empty() && !part.contains(char::is_whitespace));
        is_valid.then(|| Self {
            parts,
            arity: generics.map(|list| top_level(list, ',').len()),
            parameters: parameters.map(list),
        })
    }

    /// Whether a type is named, and not only a method.
    pub fn is_qualified(&self) -> bool {
        self.parts.len() > 1
    }

    /// As many of a full name's last parts as this query has, for measuring how near it is.
    pub fn comparable(&self, full_name: &str) -> (String, String) {
        let theirs = parts(top_level(full_name, '(')[0]);
        (
            self.parts.join("."),
            theirs[theirs.len().saturating_sub(self.parts.len())..].join("."),
        )
    }

    fn names(&self, type_parts: &[String], method: &WrittenMethod) -> bool {
        spellings(type_parts, method).iter().any(|own| {
            // `Order` alone is a method of that name, not every constructor of the class.
            let is_constructor = method.name.starts_with('.');
            (self.is_qualified() || !is_constructor)
                && [type_parts, own].concat().ends_with(&self.parts)
        })
    }

    fn fits(&self, declaration: &Declaration) -> bool {
        let keys = || {
            declaration
                .parameters
                .iter()
                .map(Parameter::overload_text)
                .map(|text| type_key(&text))
        };
        self.arity
            .is_none_or(|arity| arity == declaration.generic_parameters.len())
            && self.parameters.as_ref().is_none_or(|wanted| {
                // `string?` is how the signature reads, though it is no other type than `string`.
                let same = |(wanted, own): (&String, String)| {
                    *wanted == own || (!own.contains('?') && wanted.replace('?', "") == own)
                };
                wanted.len() == declaration.parameters.len() && wanted.iter().zip(keys()).all(same)
            })
    }
}

impl Assembly {
    /// The methods that a query names, abstract ones included.
    pub fn find_methods(self: &Arc<Self>, query: &MethodQuery) -> Result<Vec<Id<MethodDef>>> {
        // Every part but those that we made up is somewhere in #Strings, so most assemblies end here.
        let is_stored = |part: &&String| {
            !part.starts_with("lambda#") && !matches!(part.as_str(), "get" | "set")
        };
        for part in query.parts.iter().rev().filter(is_stored).take(2) {
            if !self
                .image
                .mentions(&Finder::new(&part.to_ascii_lowercase()))?
            {
                return Ok(Vec::new());
            }
        }
        let mut found = Vec::new();
        for written in self.written_types()? {
            let type_parts = parts(&self.type_name(written.id.token())?.qualified(&[]));
            // Three parts or more must name the type, which spares listing the methods of all the others.
            if query.parts.len() > 2 && !query.parts.contains(&type_parts[type_parts.len() - 1]) {
                continue;
            }
            for method in self.written_methods(written)? {
                if query.names(&type_parts, &method) && query.fits(&self.declaration(method.id)?) {
                    found.push(method.id);
                }
            }
        }
        Ok(found)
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
    // An explicit implementation, without its interface.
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
    let mut depth = 0_i32;
    let is_separator = |character: char| {
        let splits = depth == 0 && character == separator;
        depth += i32::from("<([".contains(character)) - i32::from(">)]".contains(character));
        splits
    };
    text.split(is_separator).collect()
}

/// A parameter as it is compared: its type alone, without namespaces, in C# keywords.
fn type_key(parameter: &str) -> String {
    let declared = top_level(top_level(parameter, '=')[0], ' ')
        .into_iter()
        .filter(|word| !word.is_empty());
    let is_modifier = |word: &&str| {
        matches!(
            *word,
            "ref" | "out" | "in" | "readonly" | "params" | "this" | "scoped"
        )
    };
    let mut words = declared.peekable();
    let mut key = String::new();
    while let Some(modifier) = words.next_if(is_modifier) {
        if key.is_empty() && matches!(modifier, "ref" | "out" | "in") {
            key.push('&');
        }
    }
    let is_name = |character: char| character.is_alphanumeric() || "_.".contains(character);
    for piece in words
        .next()
        .unwrap_or_default()
        .split_inclusive(|character| !is_name(character))
    {
        let name = piece.trim_end_matches(|character| !is_name(character));
        let simple = name.rsplit('.').next().unwrap_or(name);
        key.push_str(Primitive::from_name(simple).map_or(
            if simple == "Decimal" {
                "decimal"
            } else {
                simple
            },
            |kind| keyword(kind),
        ));
        key.push_str(piece[name.len()..].trim());
    }
    key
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
        assert_eq!(
            (query.parts.join(" ").as_str(), query.arity),
            ("Ns Outer Inner Get", Some(1))
        );
        assert_eq!(query.parameters.unwrap(), ["(int,int)", "T"]);
        assert!(
            ["", "A.", "A(", "two words"]
                .iter()
                .all(|text| MethodQuery::parse(text).is_none())
        );
    }
}
