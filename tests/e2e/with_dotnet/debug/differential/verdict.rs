//! Compares an answer of the server with an entry of the program's report, which `fixtures/Watch/Report.cs` describes.
//!
//! An object's own line is never compared, so that how objects are displayed decides nothing here.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::{Value, json};

use super::super::client::Client;
use super::super::tiers::Tier;
use crate::run::items;

#[derive(PartialEq)]
pub enum Verdict {
    Right,
    /// It holds the server's message.
    Refused(String),
    /// It holds the difference.
    Wrong(String),
}

/// The first thing that is not right, if there is one.
type Comparison = Result<(), Verdict>;

pub fn judge(client: &mut Client, tier: Tier, expression: &str, expected: &Value) -> Verdict {
    let answer = match tier.evaluate(client, expression) {
        Ok(answer) => answer,
        Err(refusal) => return Verdict::Refused(refusal),
    };
    let comparison = if answer["threw"] == true || !expected["threw"].is_null() {
        let is_same = answer["threw"] == true && answer["type"] == expected["threw"];
        require(is_same, expected, &answer)
    } else {
        let variable = json!({
            "value": answer["result"],
            "type": answer["type"],
            "variablesReference": answer["variablesReference"],
        });
        compare(client, tier, expected, &variable)
    };
    comparison.err().unwrap_or(Verdict::Right)
}

fn require(holds: bool, expected: &Value, found: &Value) -> Comparison {
    if holds {
        return Ok(());
    }
    Err(Verdict::Wrong(format!("{found} should be {expected}")))
}

fn compare(client: &mut Client, tier: Tier, expected: &Value, variable: &Value) -> Comparison {
    let line = variable["value"].as_str().unwrap();
    require(is_written_as(expected, line), expected, variable)?;
    if let Some(names) = expected["types"].as_array() {
        let name = without_element_names(variable["type"].as_str().unwrap());
        require(names.contains(&json!(name)), expected, variable)?;
    }

    if let Some(expected) = expected["items"].as_array() {
        let items = indexed(children(client, variable, &[])?);
        compare_each(client, tier, expected, &items)?;
    }
    // Only code can give the items of a query.
    if let Some(expected) = expected["enumerated"].as_array()
        && tier != Tier::Hover
    {
        let items = indexed(children(client, variable, &["items"])?);
        compare_each(client, tier, expected, &items)?;
    }
    if let Some(expected) = expected["parts"].as_array() {
        let parts = children(client, variable, &[])?;
        compare_each(client, tier, expected, &parts)?;
    }
    if let Some(expected) = expected["members"].as_object() {
        let members = children(client, variable, &[])?;
        for (name, expected) in expected {
            let mut members = members.iter();
            let member = members.find(|member| name_of(member).eq_ignore_ascii_case(name));
            let missing = || Verdict::Wrong(format!("{variable} has no {name}"));
            compare(client, tier, expected, member.ok_or_else(missing)?)?;
        }
    }
    Ok(())
}

fn compare_each(
    client: &mut Client,
    tier: Tier,
    expected: &[Value],
    variables: &[Value],
) -> Comparison {
    let has_as_many = expected.len() == variables.len();
    require(has_as_many, &json!(expected), &json!(variables))?;
    for (expected, variable) in expected.iter().zip(variables) {
        if let Some(key) = expected.get("key") {
            let name = name_of(variable);
            require(is_written_as(key, &name[1..name.len() - 1]), key, variable)?;
        }
        compare(client, tier, expected, variable)?;
    }
    Ok(())
}

fn children(
    client: &mut Client,
    variable: &Value,
    include: &[&str],
) -> Result<Vec<Value>, Verdict> {
    let reference = &variable["variablesReference"];
    if reference == 0 {
        return Ok(Vec::new());
    }
    let arguments =
        json!({"variablesReference": reference, "include": include, "timeoutMs": 60_000});
    let page = client.attempt("get_variables", arguments);
    let page = page.map_err(Verdict::Refused)?;
    Ok(items(&page, "items").cloned().collect())
}

fn name_of(variable: &Value) -> &str {
    variable["name"].as_str().unwrap()
}

/// The variables that are a collection's items.
fn indexed(mut variables: Vec<Value>) -> Vec<Value> {
    variables.retain(|variable| name_of(variable).starts_with('['));
    variables
}

/// Whether a line is right for a value. Any line but `null` is right for an object.
fn is_written_as(expected: &Value, line: &str) -> bool {
    if let Some(content) = expected["string"].as_str() {
        return is_literal_of(content, line);
    }
    let Some(text) = expected["text"].as_str() else {
        return line != "null";
    };
    match text.strip_prefix("U+") {
        Some(code) => {
            let unit = u16::from_str_radix(code, 16).unwrap();
            unquoted(line, '\'') == Some(vec![unit])
        }
        None => line == text,
    }
}

/// Whether a line is the literal of a string, or of its start followed by its length.
fn is_literal_of(content: &str, line: &str) -> bool {
    let units: Vec<_> = content.encode_utf16().collect();
    match line.strip_suffix(&format!("… ({} characters)", units.len())) {
        Some(start) => unquoted(start, '"').is_some_and(|start| units.starts_with(&start)),
        None => unquoted(line, '"') == Some(units),
    }
}

/// The UTF-16 units that a C# literal stands for.
fn unquoted(literal: &str, mark: char) -> Option<Vec<u16>> {
    let mut characters = literal.strip_prefix(mark)?.strip_suffix(mark)?.chars();
    let mut units = Vec::new();
    while let Some(character) = characters.next() {
        if character != '\\' {
            units.extend_from_slice(character.encode_utf16(&mut [0; 2]));
            continue;
        }
        units.push(match characters.next()? {
            'n' => b'\n'.into(),
            'r' => b'\r'.into(),
            't' => b'\t'.into(),
            'u' => {
                let digits: String = characters.by_ref().take(4).collect();
                u16::from_str_radix(&digits, 16).ok()?
            }
            escaped @ ('\\' | '"' | '\'') => escaped as u16,
            _ => return None,
        });
    }
    Some(units)
}

/// A type's name as the runtime knows it, where `(int Id, string Name)` is `(int, string)`.
fn without_element_names(type_name: &str) -> String {
    static ELEMENT_NAME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"([^,]) \w+([,)])").unwrap());
    let once = ELEMENT_NAME.replace_all(type_name, "$1$2");
    // The bracket that ends one match may start the next.
    ELEMENT_NAME.replace_all(&once, "$1$2").into_owned()
}
