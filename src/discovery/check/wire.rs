//! The rules that need only the contract.

use foldhash::{HashMap, HashSet};
use serde_json::Value;

use super::{Check, Item, listed};
use crate::discovery::model::{
    Key, List, Role, dangling_references, label_of, outline, properties_of, types_of,
};

const MAX_NAME: usize = 64;

fn is_nullable(schema: &Value) -> bool {
    let branches = schema["anyOf"].as_array().into_iter().flatten();
    branches
        .chain([schema])
        .any(|each| types_of(each).contains(&"null"))
}

pub fn nullable_but_required(check: &mut Check<'_>) {
    for item in check
        .items()
        .filter(|item| matches!(item.list, List::Tools | List::Prompts))
    {
        let parameters = item.origin.iter().flat_map(|origin| &origin.parameters);
        let in_code = parameters
            .filter(|each| {
                each.role
                    == Role::Given {
                        is_nullable: true,
                        is_required: true,
                    }
            })
            .map(|each| each.name.clone());
        let on_wire = properties_of(&item.wire[Key::InputSchema])
            .filter(|(_, schema, is_required)| *is_required && is_nullable(schema));
        check.about(
            item,
            on_wire.map(|(name, ..)| name.to_owned()).chain(in_code),
            "requires {}, which may be null",
        );
    }
}

pub fn missing_description(check: &mut Check<'_>) {
    let lacks = |description: Option<&str>| description.is_none_or(|text| text.trim().is_empty());
    for item in check
        .items()
        .filter(|item| matches!(item.list, List::Tools | List::Prompts))
    {
        let is_service = |name: &str| {
            item.origin.is_some_and(|origin| {
                origin.parameters.iter().any(|each| {
                    each.name == name && matches!(each.role, Role::Unregistered | Role::Undecided)
                })
            })
        };
        let properties = properties_of(&item.wire[Key::InputSchema])
            .map(|(name, schema, _)| (name, description_of(schema)));
        let arguments = item
            .wire
            .arguments()
            .map(|argument| (argument.name, argument.description));
        let bare: Vec<_> = properties
            .chain(arguments)
            .filter(|(name, description)| lacks(*description) && !is_service(name))
            .map(|(name, _)| name.to_owned())
            .collect();
        match (lacks(item.wire.text(Key::Description)), bare.is_empty()) {
            (true, true) => check.say(item, "has no description"),
            (true, false) => check.about(item, bare, "has no description, and none for {}"),
            (false, _) => check.about(item, bare, "has no description for {}"),
        }
    }
}

pub fn dangling_ref(check: &mut Check<'_>) {
    for tool in check.tools() {
        let dangling = [&tool.wire[Key::InputSchema], &tool.wire[Key::OutputSchema]]
            .into_iter()
            .flat_map(dangling_references);
        check.about(
            tool,
            dangling.map(str::to_owned),
            "has a $ref to {}, where its schema has nothing",
        );
    }
}

pub fn output_required_nullable(check: &mut Check<'_>) {
    for tool in check
        .tools()
        .filter(|tool| tool.origin.is_none_or(|origin| !origin.writes_nulls))
    {
        let members =
            outline(&tool.wire[Key::OutputSchema])
                .into_iter()
                .flat_map(|(label, node)| {
                    let nullable = properties_of(node)
                        .filter(|(_, schema, is_required)| *is_required && is_nullable(schema));
                    nullable.filter_map(move |(name, ..)| match tool.origin {
                        Some(origin) => origin.result_members.get(name).cloned(),
                        // The SDK's own wrapper is written whatever it holds.
                        None => Some(label_of(&label, name)).filter(|label| label != "result"),
                    })
                });
        check.about(
            tool,
            members,
            "requires {} in its result, but leaves a null out",
        );
    }
}

pub fn name_not_portable(check: &mut Check<'_>) {
    let takes_hyphens = !check
        .settings
        .clients
        .iter()
        .any(|client| client == "semantic-kernel");
    let prefix = check.settings.name_prefix_length;
    for tool in check.tools() {
        let (name, len) = (tool.key(), tool.key().chars().count());
        if let Some(odd) = name.chars().find(|each| {
            !(each.is_ascii_alphanumeric() || *each == '_' || (*each == '-' && takes_hyphens))
        }) {
            check.say(
                tool,
                &format!("has a `{odd}` in its name, which some clients refuse"),
            );
        } else if len.saturating_add(prefix) > MAX_NAME {
            check.say(
                tool,
                &format!(
                    "has a name of {len} characters, and some clients take {}",
                    MAX_NAME.saturating_sub(prefix)
                ),
            );
        }
    }
}

/// Every description of an item.
pub(super) fn descriptions(item: Item<'_>) -> impl Iterator<Item = &str> {
    let schemas = [Key::InputSchema, Key::OutputSchema]
        .into_iter()
        .flat_map(move |key| outline(&item.wire[key]))
        .map(|(_, node)| node);
    let arguments = item.wire.arguments().map(|argument| argument.description);
    [item.wire.text(Key::Description)]
        .into_iter()
        .chain(schemas.map(description_of))
        .chain(arguments)
        .flatten()
}

fn description_of(schema: &Value) -> Option<&str> {
    schema["description"].as_str()
}

pub fn unknown_tool_name(check: &mut Check<'_>) {
    let plain = |name: &str| {
        let letters: String = name
            .chars()
            .filter(char::is_ascii_alphanumeric)
            .map(|letter| letter.to_ascii_lowercase())
            .collect();
        letters
            .strip_suffix("async")
            .map_or(letters.clone(), str::to_owned)
    };
    let (mut by_spelling, mut on_wire) = (HashMap::default(), HashSet::default());
    for item in check.items() {
        on_wire.extend(item.wire[Key::Name].as_str());
        let nodes = [Key::InputSchema, Key::OutputSchema]
            .into_iter()
            .flat_map(|key| outline(&item.wire[key]));
        on_wire.extend(nodes.flat_map(|(_, node)| properties_of(node).map(|(name, ..)| name)));
    }
    for tool in check.tools() {
        let method = tool
            .origin
            .and_then(|origin| origin.place.method.rsplit('.').next());
        for spelling in method.into_iter().chain([tool.key()]).map(plain) {
            // A spelling that fits two tools names neither.
            by_spelling
                .entry(spelling)
                .and_modify(|known: &mut Option<&str>| {
                    *known = known.filter(|name| *name == tool.key())
                })
                .or_insert(Some(tool.key()));
        }
    }
    let misnamed = |text: &str, own: &str| -> Vec<String> {
        let words = text
            .split(|each: char| !(each.is_alphanumeric() || "_.".contains(each)))
            .map(|word| word.trim_end_matches('.'));
        // One plain word is prose, and one with a dot in it is another API's member.
        let is_identifier = |word: &str| {
            let has_hump = word
                .as_bytes()
                .windows(2)
                .any(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
            (has_hump || word.trim_matches('_').contains('_')) && !word.contains('.')
        };
        let words = words.filter(|word| is_identifier(word) && !on_wire.contains(word));
        words
            .filter_map(|word| {
                (*by_spelling.get(&plain(word))?)
                    .filter(|name| *name != own)
                    .map(|name| format!("{word}` for `{name}"))
            })
            .collect()
    };
    for item in check.items() {
        check.about(
            item,
            descriptions(item).flat_map(|text| misnamed(text, item.key())),
            "says {}",
        );
    }
    let mut places = misnamed(
        check.contract.instructions.as_deref().unwrap_or_default(),
        "",
    );
    places.sort();
    places.dedup();
    if !places.is_empty() {
        let (message, source) = (
            format!("the instructions say {}", listed(&places)),
            check.server.facts.instructions.as_ref(),
        );
        check.report(
            None,
            places,
            message,
            source.and_then(|place| place.source.as_ref()),
        );
    }
}
