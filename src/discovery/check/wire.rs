//! The rules that need only the contract.

use foldhash::{HashMap, HashSet};
use serde_json::Value;

use super::checker::{CheckedItem, Checker};
use crate::discovery::model::{
    Item, Key, List, MethodParameter, ParameterRole, dangling_references, label_of, outline,
    schema_properties, types_of,
};

/// The longest name of a tool that all model APIs take.
const MAX_NAME_LENGTH: usize = 64;

/// Reports the arguments that a caller must give, although their types allow null.
pub fn nullable_but_required(checker: &mut Checker<'_>) {
    let faulty_role = ParameterRole::Given {
        is_nullable: true,
        is_required: true,
    };
    for item in checker.tools().chain(checker.items_of(List::Prompts)) {
        let on_wire = required_but_nullable(&item.wire[Key::InputSchema]);
        let in_code = parameters_of(item)
            .filter(|parameter| parameter.role == faulty_role)
            .map(|parameter| parameter.name.as_str());
        let names = on_wire.chain(in_code).map(str::to_owned);
        checker.report_places(item, names, "requires {}, which may be null");
    }
}

/// The parameters of an item's method. An item from a saved contract has none.
fn parameters_of(item: CheckedItem<'_>) -> impl Iterator<Item = &MethodParameter> {
    item.origin
        .into_iter()
        .flat_map(|origin| &origin.parameters)
}

/// The names of the properties that an object's schema requires, and that may be null.
fn required_but_nullable(schema: &Value) -> impl Iterator<Item = &str> {
    schema_properties(schema)
        .filter(|property| property.is_required && allows_null(property.schema))
        .map(|property| property.name)
}

/// Whether a schema, or one of its `anyOf` branches, has the type `null`.
fn allows_null(schema: &Value) -> bool {
    let branches = schema["anyOf"].as_array().into_iter().flatten();
    branches
        .chain([schema])
        .any(|each| types_of(each).contains(&"null"))
}

/// Reports the tools and prompts that lack a description, or whose arguments do.
pub fn missing_description(checker: &mut Checker<'_>) {
    for item in checker.tools().chain(checker.items_of(List::Prompts)) {
        let arguments = undescribed_arguments(item);
        if !is_blank(item.wire.text(Key::Description)) {
            checker.report_places(item, arguments, "has no description for {}");
        } else if arguments.is_empty() {
            checker.report_item(item, "has no description");
        } else {
            checker.report_places(item, arguments, "has no description, and none for {}");
        }
    }
}

/// The arguments of a tool or a prompt that have no description, less those that may be services.
fn undescribed_arguments(item: CheckedItem<'_>) -> Vec<String> {
    let of_tool = schema_properties(&item.wire[Key::InputSchema])
        .filter(|property| is_blank(description_of(property.schema)))
        .map(|property| property.name);
    let of_prompt = item
        .wire
        .arguments()
        .filter(|argument| is_blank(argument.description))
        .map(|argument| argument.name);
    let may_be_service = |name: &str| {
        parameters_of(item).any(|parameter| {
            use ParameterRole::{Undecided, Unregistered};
            parameter.name == name && matches!(parameter.role, Unregistered | Undecided)
        })
    };
    of_tool
        .chain(of_prompt)
        .filter(|name| !may_be_service(name))
        .map(str::to_owned)
        .collect()
}

fn is_blank(text: Option<&str>) -> bool {
    text.is_none_or(|text| text.trim().is_empty())
}

fn description_of(schema: &Value) -> Option<&str> {
    schema["description"].as_str()
}

/// An item's input schema and its output schema. A schema that the item lacks is null.
fn schemas_of(item: &Item) -> impl Iterator<Item = &Value> {
    [&item[Key::InputSchema], &item[Key::OutputSchema]].into_iter()
}

/// Reports the `$ref`s that point to nothing.
pub fn dangling_ref(checker: &mut Checker<'_>) {
    for tool in checker.tools() {
        let targets = schemas_of(tool.wire).flat_map(dangling_references);
        checker.report_places(
            tool,
            targets.map(str::to_owned),
            "has a $ref to {}, where its schema has nothing",
        );
    }
}

/// Reports the members that an output schema requires, and that the serializer leaves out when they are null.
pub fn output_required_nullable(checker: &mut Checker<'_>) {
    for tool in checker.tools() {
        if tool.origin.is_some_and(|origin| origin.writes_nulls) {
            continue;
        }
        let mut members = Vec::new();
        for (label, schema) in outline(&tool.wire[Key::OutputSchema]) {
            let names = required_but_nullable(schema);
            members.extend(names.filter_map(|name| result_member(tool, &label, name)));
        }
        checker.report_places(
            tool,
            members,
            "requires {} in its result, but leaves a null out",
        );
    }
}

/// How a message names a property of a result: as in C# if the method is known, and else by its path.
/// Gives `None` for the SDK's own wrapper, which is written whatever it holds.
fn result_member(tool: CheckedItem<'_>, parent_label: &str, name: &str) -> Option<String> {
    match tool.origin {
        Some(origin) => origin.result_members.get(name).cloned(),
        None => Some(label_of(parent_label, name)).filter(|label| label != "result"),
    }
}

/// Reports the tools whose names are too long, or have a character that some clients refuse.
pub fn name_not_portable(checker: &mut Checker<'_>) {
    let allows_hyphens = !checker.options.has_client("semantic-kernel");
    let is_portable = |character: char| {
        character.is_ascii_alphanumeric()
            || character == '_'
            || (character == '-' && allows_hyphens)
    };
    let prefix_length = checker.options.name_prefix_length;
    for tool in checker.tools() {
        let name = tool.key();
        let length = name.chars().count();
        if let Some(refused) = name.chars().find(|each| !is_portable(*each)) {
            let predicate = format!("has a `{refused}` in its name, which some clients refuse");
            checker.report_item(tool, &predicate);
        } else if length.saturating_add(prefix_length) > MAX_NAME_LENGTH {
            let limit = MAX_NAME_LENGTH.saturating_sub(prefix_length);
            let predicate =
                format!("has a name of {length} characters, and some clients take {limit}");
            checker.report_item(tool, &predicate);
        }
    }
}

/// Reports the descriptions and instructions that spell a tool's name otherwise than the wire does.
pub fn unknown_tool_name(checker: &mut Checker<'_>) {
    let names = KnownNames::of(checker);
    for item in checker.items() {
        let words = descriptions(item.wire).flat_map(|text| names.misspellings(text, item.key()));
        checker.report_places(item, words, "says {}");
    }
    let words = names.misspellings(checker.instructions(), "");
    checker.report_instructions(words, "the instructions say {}");
}

/// Every description in an item: its own, those in its schemas, and those of a prompt's arguments.
fn descriptions(item: &Item) -> impl Iterator<Item = &str> {
    let own = item.text(Key::Description);
    let in_schemas = schemas_of(item)
        .flat_map(outline)
        .filter_map(|(_, schema)| description_of(schema));
    let of_arguments = item.arguments().filter_map(|argument| argument.description);
    own.into_iter().chain(in_schemas).chain(of_arguments)
}

/// The names of one server, against which the words of its texts are checked.
#[derive(Default)]
struct KnownNames<'a> {
    /// The names of all items and of all properties in their schemas.
    on_wire: HashSet<&'a str>,
    /// Each tool's name on the wire, by the [`normalized`] names of the tool and of its method.
    /// A spelling that fits two tools names neither, and has `None`.
    tools: HashMap<String, Option<&'a str>>,
}

impl<'a> KnownNames<'a> {
    fn of(checker: &Checker<'a>) -> Self {
        let mut names = Self::default();
        for item in checker.items() {
            names.on_wire.extend(item.wire.text(Key::Name));
            for (_, schema) in schemas_of(item.wire).flat_map(outline) {
                let properties = schema_properties(schema);
                names.on_wire.extend(properties.map(|each| each.name));
            }
        }
        for tool in checker.tools() {
            if let Some(origin) = tool.origin
                && let Some(method) = origin.location.method.rsplit('.').next()
            {
                names.add_spelling(method, tool.key());
            }
            names.add_spelling(tool.key(), tool.key());
        }
        names
    }

    fn add_spelling(&mut self, spelling: &str, tool: &'a str) {
        let known = self.tools.entry(normalized(spelling)).or_insert(Some(tool));
        if *known != Some(tool) {
            *known = None;
        }
    }

    /// The words of a text that misspell the name of a tool other than `own_key`, each with the right name.
    fn misspellings(&self, text: &str, own_key: &str) -> Vec<String> {
        let is_separator = |each: char| !(each.is_alphanumeric() || each == '_' || each == '.');
        let mut misspellings = Vec::new();
        for word in text.split(is_separator) {
            let word = word.trim_end_matches('.');
            if !looks_like_identifier(word) || self.on_wire.contains(word) {
                continue;
            }
            if let Some(&Some(name)) = self.tools.get(&normalized(word))
                && name != own_key
            {
                // The message puts backticks around the whole text, and so around each of the two names.
                misspellings.push(format!("{word}` for `{name}"));
            }
        }
        misspellings
    }
}

/// A name's letters and digits in lower case, without the ending `Async`.
fn normalized(name: &str) -> String {
    let letters: String = name
        .chars()
        .filter(char::is_ascii_alphanumeric)
        .map(|letter| letter.to_ascii_lowercase())
        .collect();
    match letters.strip_suffix("async") {
        Some(stem) => stem.to_owned(),
        None => letters,
    }
}

/// Whether a word is in camel case or snake case. One plain word is prose, and a word with a dot in it is another
/// API's member.
fn looks_like_identifier(word: &str) -> bool {
    let is_camel_case = word
        .as_bytes()
        .windows(2)
        .any(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
    let is_snake_case = word.trim_matches('_').contains('_');
    (is_camel_case || is_snake_case) && !word.contains('.')
}
