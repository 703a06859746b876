//! Azure Functions' MCP triggers. The Functions host builds the lists, so only names and descriptions are known.

use std::rc::Rc;

use memchr::memmem::Finder;
use serde_json::{Map, Value as Json, json};

use crate::discovery::model::{Contract, Doubt, Item, Key, List, PromptArgument, SESSION_PROTOCOL};
use crate::discovery::reflection::{Attribute, Module, Parameter};
use crate::discovery::schema::json_constant;
use crate::metadata::ecma::Value;

const NAMESPACE: &str = "Microsoft.Azure.Functions.Worker.Extensions.Mcp";

fn find(parameter: &Parameter, name: &str) -> Option<Attribute> {
    parameter.attributes.find(&format!("{NAMESPACE}.{name}"))
}

/// Gives `None` for an assembly without triggers.
pub fn read(module: &Rc<Module>, protocol: Option<&str>) -> Option<Contract> {
    module
        .assembly
        .image
        .mentions(&Finder::new(&NAMESPACE.to_ascii_lowercase()))
        .ok()?
        .then_some(())?;

    let mut contract = Contract::new(protocol.unwrap_or(SESSION_PROTOCOL));
    for method in module.classes().flat_map(|class| class.methods()) {
        let parameters = method.parameters();
        for (list, item) in parameters
            .iter()
            .filter_map(|trigger| item(trigger, &parameters))
        {
            let reason =
                "the Azure Functions host builds this; only its name and description are exact";
            let keys: &[Key] = match list {
                List::Tools => &[Key::InputSchema, Key::OutputSchema, Key::Meta],
                List::Prompts => &[Key::Arguments, Key::Meta],
                _ => &[Key::MimeType, Key::Meta],
            };
            contract.uncertain.extend(
                keys.iter()
                    .map(|key| Doubt::about_item(list, list.key(&item), (*key).into(), reason)),
            );
            contract.list_mut(list).push(item);
        }
    }
    (contract.items().count() > 0).then_some(contract)
}

fn item(trigger: &Parameter, parameters: &[Parameter]) -> Option<(List, Item)> {
    // Each has a name, a description, and whether it is required.
    let arguments = |name: &'static str| {
        parameters.iter().filter_map(move |parameter| {
            let attribute = find(parameter, name)?;
            let is_required = attribute.is_set("IsRequired")
                || attribute.arguments.fixed.last() == Some(&Value::Bool(true));
            let mut texts = attribute
                .arguments
                .fixed
                .iter()
                .filter_map(Value::as_str)
                .map(str::to_owned);
            Some((texts.next()?, texts.next_back(), is_required, parameter))
        })
    };
    let item_of = |fields: Vec<(Key, Json)>| {
        let mut item = Item::default();
        for (key, value) in fields {
            item.set(key, Some(value));
        }
        item
    };
    let described = |attribute: &Attribute, mut fields: Vec<(Key, Json)>| {
        let written = [
            ("Title", Key::Title),
            ("Description", Key::Description),
            ("MimeType", Key::MimeType),
        ];
        fields.extend(
            written
                .into_iter()
                .filter_map(|(name, key)| Some((key, json_constant(attribute.named(name)?)?))),
        );
        item_of(fields)
    };
    if let Some(tool) = find(trigger, "McpToolTrigger") {
        let properties: Map<_, _> = arguments("McpToolProperty")
            .map(|(name, description, _, parameter)| {
                (name, json!({"type": json_type(parameter), "description": description.unwrap_or_default()}))
            })
            .collect();
        let required: Vec<_> = arguments("McpToolProperty")
            .filter(|argument| argument.2)
            .map(|argument| argument.0)
            .collect();
        let input = json!({"type": "object", "properties": properties, "required": required});
        let description = tool.text(1).unwrap_or_default();
        let fields = vec![
            (Key::Name, tool.text(0)?.into()),
            (Key::Description, description.into()),
            (Key::InputSchema, input),
        ];
        return Some((List::Tools, item_of(fields)));
    }
    if let Some(prompt) = find(trigger, "McpPromptTrigger") {
        let argument = |(name, description, is_required, _): (String, Option<String>, bool, _)| {
            PromptArgument {
                name: &name,
                description: Some(&description.unwrap_or_default()),
                is_required,
            }
            .to_json()
        };
        let arguments: Json = arguments("McpPromptArgument").map(argument).collect();
        return Some((
            List::Prompts,
            described(
                &prompt,
                vec![
                    (Key::Name, prompt.text(0)?.into()),
                    (Key::Arguments, arguments),
                ],
            ),
        ));
    }
    let resource = find(trigger, "McpResourceTrigger")?;
    let list = if resource.text(0)?.contains('{') {
        List::ResourceTemplates
    } else {
        List::Resources
    };
    let fields = vec![
        (Key::Name, resource.text(1)?.into()),
        (list.key_field(), resource.text(0)?.into()),
    ];
    Some((list, described(&resource, fields)))
}

fn json_type(parameter: &Parameter) -> &'static str {
    let ty = parameter.ty.underlying().unwrap_or(&parameter.ty);
    match ty.simple_name() {
        "Boolean" => "boolean",
        "Int16" | "Int32" | "Int64" => "integer",
        "Single" | "Double" | "Decimal" => "number",
        _ if !ty.arguments().is_empty() => "array",
        _ => "string",
    }
}
