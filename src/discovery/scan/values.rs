//! Takes names, descriptions and audiences from attributes, by the rules of mcp-discover-dotnet.

use std::collections::HashSet;
use std::sync::Arc;

use super::marks::Mark;
use crate::metadata::Result;
use crate::metadata::ecma::Value;
use crate::metadata::ecma::attribute::Arguments;
use crate::metadata::ecma::rows::{Field, Property, PropertyMap, TypeDef};
use crate::metadata::ecma::{Id, Token};
use crate::metadata::symbols::{Assembly, Attribute};

/// Trims a text. Gives `None` if nothing is left.
pub fn tidy(text: &str) -> Option<String> {
    Some(text.trim())
        .filter(|text| !text.is_empty())
        .map(str::to_owned)
}

/// The values of the named arguments that are called `name` in any letter case.
pub fn named<'a>(arguments: &'a Arguments, name: &str) -> impl Iterator<Item = &'a Value> {
    arguments
        .named
        .iter()
        .filter(move |(own, _)| own.eq_ignore_ascii_case(name))
        .map(|(_, value)| value)
}

/// The first of those values that is a text.
fn named_text<'a>(arguments: &'a Arguments, name: &str) -> Option<&'a str> {
    named(arguments, name).find_map(Value::as_str)
}

fn fixed_text(arguments: &Arguments, index: usize) -> Option<&str> {
    arguments.fixed.get(index)?.as_str()
}

/// The name that a mark gives, as `Name` or as its first argument.
pub fn name(arguments: &Arguments) -> Option<&str> {
    named_text(arguments, "Name").or(fixed_text(arguments, 0))
}

/// The title that a mark gives, as `Title` or as its second argument.
pub fn title(arguments: &Arguments) -> Option<&str> {
    named_text(arguments, "Title").or(fixed_text(arguments, 1))
}

/// The text of the first `Description` among the marks. A blank description ends the search; a null one does not.
pub fn description(
    assembly: &Arc<Assembly>,
    marks: &[(Mark, Attribute)],
) -> Result<Option<String>> {
    for (_, attribute) in marks.iter().filter(|(mark, _)| *mark == Mark::Description) {
        let arguments = assembly.arguments(*attribute)?;
        if let Some(text) = fixed_text(&arguments, 0).or(named_text(&arguments, "Description")) {
            return Ok(tidy(text));
        }
    }
    Ok(None)
}

/// Every string in the first `McpAudience`, less blanks and repeats.
pub fn audiences(assembly: &Arc<Assembly>, marks: &[(Mark, Attribute)]) -> Result<Vec<String>> {
    let Some((_, attribute)) = marks.iter().find(|(mark, _)| *mark == Mark::Audience) else {
        return Ok(Vec::new());
    };
    let Arguments {
        fixed, mut named, ..
    } = assembly.arguments(*attribute)?;
    if named.len() > 1 {
        // Where the attribute's class cannot be read, the arguments keep the order that was written.
        let declared = declared_order(assembly, attribute.class).unwrap_or_default();
        named.sort_by_cached_key(|(name, _)| {
            let position = declared.iter().position(|own| own == name);
            position.unwrap_or(usize::MAX)
        });
    }
    let mut texts = Vec::new();
    for value in fixed.iter().chain(named.iter().map(|(_, value)| value)) {
        collect_texts(value, &mut texts);
    }
    Ok(without_repeats(texts))
}

/// Adds a string, or each string in an array, unless it is blank.
fn collect_texts(value: &Value, texts: &mut Vec<String>) {
    match value {
        Value::String(text) => texts.extend(tidy(text)),
        Value::Array(items) => {
            for item in items {
                collect_texts(item, texts);
            }
        }
        _ => {}
    }
}

/// Keeps the first of the texts that differ only in letter case.
fn without_repeats(texts: Vec<String>) -> Vec<String> {
    let mut seen = HashSet::<String>::new();
    let mut distinct = Vec::new();
    for text in texts {
        let is_new = seen.insert(text.chars().map(ordinal_upper).collect());
        if is_new {
            distinct.push(text);
        }
    }
    distinct
}

/// Puts a character in upper case as .NET's `OrdinalIgnoreCase` does: one character for one, and never from outside
/// ASCII into it.
fn ordinal_upper(character: char) -> char {
    let mut upper = character.to_uppercase();
    match (upper.next(), upper.next()) {
        (Some(single), None) if single.is_ascii() == character.is_ascii() => single,
        _ => character,
    }
}

/// The names of an attribute class's members, in the order in which reflection gives named arguments.
/// Gives `None` where the class's assembly is not at hand, or is damaged.
fn declared_order(assembly: &Arc<Assembly>, class: Token) -> Option<Vec<String>> {
    let (home, id) = assembly.resolve(class)?;
    member_names(&home, id).ok()
}

/// The names of a class's fields and then of its properties, each in the order of their declaration.
fn member_names(assembly: &Assembly, class: Id<TypeDef>) -> Result<Vec<String>> {
    let tables = &assembly.tables;
    let mut names = Vec::new();
    for field in tables.list::<Field, _>(class)? {
        names.push(tables.string(tables.get(field)?.name)?.into_owned());
    }
    for (map, _) in tables.rows_of::<PropertyMap>(class.token())? {
        for property in tables.list::<Property, _>(map)? {
            names.push(tables.string(tables.get(property)?.name)?.into_owned());
        }
    }
    Ok(names)
}
