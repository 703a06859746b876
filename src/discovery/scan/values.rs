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

/// Trimmed, and absent if nothing is left.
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

pub fn named_text<'a>(arguments: &'a Arguments, name: &str) -> Option<&'a str> {
    named(arguments, name).find_map(Value::as_str)
}

fn fixed_text(arguments: &Arguments, index: usize) -> Option<&str> {
    arguments.fixed.get(index)?.as_str()
}

pub fn name(arguments: &Arguments) -> Option<&str> {
    named_text(arguments, "Name").or(fixed_text(arguments, 0))
}

pub fn title(arguments: &Arguments) -> Option<&str> {
    named_text(arguments, "Title").or(fixed_text(arguments, 1))
}

/// A blank description ends the search; a null one does not.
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
    let Arguments { fixed, mut named } = assembly.arguments(*attribute)?;
    if named.len() > 1 {
        let declared = declared_order(assembly, attribute.class);
        named.sort_by_cached_key(|(name, _)| {
            declared
                .iter()
                .position(|own| own == name)
                .unwrap_or(usize::MAX)
        });
    }
    let mut audiences = Vec::new();
    fixed
        .iter()
        .chain(named.iter().map(|(_, value)| value))
        .for_each(|value| collect(value, &mut audiences));
    let mut seen = HashSet::new();
    audiences
        .retain(|audience| seen.insert(audience.chars().map(ordinal_upper).collect::<String>()));
    Ok(audiences)
}

fn collect(value: &Value, texts: &mut Vec<String>) {
    match value {
        Value::String(text) => texts.extend(tidy(text)),
        Value::Array(items) => items.iter().for_each(|item| collect(item, texts)),
        _ => {}
    }
}

/// .NET's `OrdinalIgnoreCase`: one character for one, and nothing outside ASCII maps into it.
fn ordinal_upper(character: char) -> char {
    let mut upper = character.to_uppercase();
    match (upper.next(), upper.next()) {
        (Some(single), None) if single.is_ascii() == character.is_ascii() => single,
        _ => character,
    }
}

/// The order in which reflection gives named arguments: fields, then properties, each as declared.
/// Empty where the attribute's assembly is not at hand, which keeps the order that was written.
fn declared_order(assembly: &Arc<Assembly>, class: Token) -> Vec<String> {
    let names = |(home, id): (Arc<Assembly>, Id<TypeDef>)| -> Result<Vec<String>> {
        let tables = &home.tables;
        let mut names = Vec::new();
        for field in tables.list::<Field, _>(id)? {
            names.push(tables.get(field)?.name);
        }
        for (map, _) in tables.rows_of::<PropertyMap>(id.token())? {
            for property in tables.list::<Property, _>(map)? {
                names.push(tables.get(property)?.name);
            }
        }
        names
            .into_iter()
            .map(|name| Ok(tables.string(name)?.into_owned()))
            .collect()
    };
    assembly
        .resolve(class)
        .and_then(|definition| names(definition).ok())
        .unwrap_or_default()
}
