//! `mcp-metadata.json`, with the keys, order and escapes of mcp-discover-dotnet.

use std::fmt::Write;

use chrono::{DateTime, Utc};
use serde::{Serialize, Serializer};

use super::style::{Style, with_platform_newlines};
use crate::discovery::model::{self, Catalog, Hints};

pub const FILE_NAME: &str = "mcp-metadata.json";

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct Document<'a> {
    assemblies: Vec<Assembly<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct Assembly<'a> {
    assembly_path: &'a str,
    classes: Vec<Class<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct Class<'a> {
    type_name: &'a str,
    kind: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: &'a Option<String>,
    audiences: &'a [String],
    members: Vec<Member<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct Member<'a> {
    method_name: &'a str,
    kind: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: &'a Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    title: &'a Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: &'a Option<String>,
    audiences: &'a [String],
    #[serde(flatten)]
    details: Option<Details<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct Details<'a> {
    wire_name: &'a str,
    parameters: Vec<Parameter<'a>>,
    #[serde(skip_serializing_if = "has_no_hints", serialize_with = "written_hints")]
    hints: Hints,
    #[serde(skip_serializing_if = "Option::is_none")]
    uri_template: &'a Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    mime_type: &'a Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    source_file: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    source_line: Option<u32>,
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct Parameter<'a> {
    name: &'a str,
    r#type: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: &'a Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    default: &'a Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    injected: bool,
}

pub fn render(catalog: &Catalog, style: Style) -> serde_json::Result<String> {
    let assemblies = catalog.assemblies.iter().map(|assembly| Assembly {
        assembly_path: style.assembly_path(assembly),
        classes: assembly
            .classes
            .iter()
            .map(|each| class(each, style))
            .collect(),
    });
    let document = Document {
        assemblies: assemblies.collect(),
    };
    let mut text = escape_as_dotnet(&serde_json::to_string_pretty(&document)?);
    // .NET writes a date without its escaper, so the date is added afterwards and keeps its `+`.
    if let Some(time) = style.timestamp {
        let first_field = format!("\n  \"GeneratedAtUtc\": \"{}\",", timestamp(time));
        text.insert_str("{".len(), &first_field);
    }
    Ok(with_platform_newlines(text))
}

/// Every member as the file has it, with its class's `TypeName` and its `AssemblyPath` first.
#[cfg(feature = "debugger")]
pub fn flat_members(
    catalog: &Catalog,
    style: Style,
) -> serde_json::Result<Vec<serde_json::Map<String, serde_json::Value>>> {
    #[derive(Serialize)]
    #[serde(rename_all = "PascalCase")]
    struct Flat<'a> {
        assembly_path: &'a str,
        type_name: &'a str,
        #[serde(flatten)]
        member: Member<'a>,
    }
    let mut members = Vec::new();
    for assembly in &catalog.assemblies {
        for class in &assembly.classes {
            for each in &class.members {
                let flat = Flat {
                    assembly_path: style.assembly_path(assembly),
                    type_name: &class.type_name,
                    member: member(each, style),
                };
                members.push(serde_json::from_value(serde_json::to_value(flat)?)?);
            }
        }
    }
    Ok(members)
}

fn class(class: &model::Class, style: Style) -> Class<'_> {
    Class {
        type_name: &class.type_name,
        kind: format!("{}Type", class.kind.name()),
        description: &class.description,
        audiences: &class.audiences,
        members: class
            .members
            .iter()
            .map(|each| member(each, style))
            .collect(),
    }
}

fn member(member: &model::Member, style: Style) -> Member<'_> {
    Member {
        method_name: &member.method_name,
        kind: member.kind.name(),
        name: &member.name,
        title: &member.title,
        description: &member.description,
        audiences: &member.audiences,
        details: style.details.then(|| details(member, style)),
    }
}

fn details(member: &model::Member, style: Style) -> Details<'_> {
    let details = &member.details;
    let source = member.source.as_ref();
    let parameters = details.parameters.iter().map(|parameter| Parameter {
        name: &parameter.name,
        r#type: &parameter.type_name,
        description: &parameter.description,
        default: &parameter.default,
        injected: parameter.injected,
    });
    Details {
        wire_name: &details.wire_name,
        parameters: parameters.collect(),
        hints: details.hints,
        uri_template: &details.uri_template,
        mime_type: &details.mime_type,
        source_file: source.map(|source| style.source_file(source)),
        source_line: source.map(|source| source.line),
    }
}

fn has_no_hints(hints: &Hints) -> bool {
    *hints == Hints::default()
}

fn written_hints<S: Serializer>(hints: &Hints, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(hints.written())
}

/// A time as .NET writes it, with up to seven digits of fraction and no trailing zeros.
fn timestamp(time: DateTime<Utc>) -> String {
    let fraction = format!(".{:07}", time.timestamp_subsec_nanos() / 100);
    format!(
        "{}{}+00:00",
        time.format("%Y-%m-%dT%H:%M:%S"),
        fraction.trim_end_matches(['0', '.'])
    )
}

/// Respells JSON as System.Text.Json's default encoder would: pure ASCII, safe in HTML, upper-case hex.
/// Everything that it changes can occur only inside a string.
fn escape_as_dotnet(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    let mut characters = json.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => match characters.next() {
                Some('"') => escaped.push_str("\\u0022"),
                Some('u') => {
                    escaped.push_str("\\u");
                    for digit in characters.by_ref().take(4) {
                        escaped.push(digit.to_ascii_uppercase());
                    }
                }
                letter => {
                    escaped.push('\\');
                    escaped.extend(letter);
                }
            },
            '&' | '\'' | '+' | '<' | '>' | '`' | '\u{7F}'.. => {
                for unit in character.encode_utf16(&mut [0; 2]) {
                    let _infallible = write!(escaped, "\\u{unit:04X}");
                }
            }
            plain => escaped.push(plain),
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn timestamps_lose_their_trailing_zeros() {
        let at = |nanos| timestamp(DateTime::from_timestamp(1_798_196_660, nanos).unwrap());
        assert_eq!(at(782_157_799), "2026-12-25T11:04:20.7821577+00:00");
        assert_eq!(at(500_000_000), "2026-12-25T11:04:20.5+00:00");
        assert_eq!(at(0), "2026-12-25T11:04:20+00:00");
    }
}
