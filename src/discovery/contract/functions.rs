//! Azure Functions' MCP triggers. The Functions host builds the lists, so only names and descriptions are known.

use std::rc::Rc;

use memchr::memmem::Finder;
use serde_json::{Map, Value as Json, json};

use crate::discovery::model::{Contract, Doubt, List, PROTOCOLS};
use crate::discovery::reflection::{Attribute, Module, Parameter};
use crate::discovery::schema::json_constant;
use crate::metadata::ecma::Value;

const NAMESPACE: &str = "Microsoft.Azure.Functions.Worker.Extensions.Mcp";

fn find(parameter: &Parameter, name: &str) -> Option<Attribute> {
    parameter.attributes.find(&format!("{NAMESPACE}.{name}"))
}

/// Gives `None` for an assembly without triggers.
pub fn read(module: &Rc<Module>, protocol: Option<&str>) -> Option<Contract> {
    module.assembly.image.mentions(&Finder::new(&NAMESPACE.to_ascii_lowercase())).ok()?.then_some(())?;

    let mut contract = Contract::new(protocol.unwrap_or(PROTOCOLS[3]));
    for method in module.classes().flat_map(|class| class.methods()) {
        let parameters = method.parameters();
        for (list, item) in parameters.iter().filter_map(|trigger| item(trigger, &parameters)) {
            let reason = "the Azure Functions host builds this; only its name and description are exact".to_owned();
            let doubt = |field: &str| Doubt {
                list: Some(list),
                item: Some(list.key(&item).to_owned()),
                field: field.to_owned(),
                reason: reason.clone(),
            };
            let fields: &[&str] = match list {
                List::Tools => &["/inputSchema", "/outputSchema", "/_meta"],
                List::Prompts => &["/arguments", "/_meta"],
                _ => &["/mimeType", "/_meta"],
            };
            contract.uncertain.extend(fields.iter().map(|field| doubt(field)));
            contract.list_mut(list).push(item);
        }
    }
    (contract.items().count() > 0).then_some(contract)
}

fn item(trigger: &Parameter, parameters: &[Parameter]) -> Option<(List, Json)> {
    // Each has a name, a description, and whether it is required.
    let arguments = |name: &'static str| {
        parameters.iter().filter_map(move |parameter| {
            let attribute = find(parameter, name)?;
            let is_required =
                attribute.is_set("IsRequired") || attribute.arguments.fixed.last() == Some(&Value::Bool(true));
            let mut texts = attribute.arguments.fixed.iter().filter_map(Value::as_str).map(str::to_owned);
            Some((texts.next()?, texts.next_back(), is_required, parameter))
        })
    };
    let described = |attribute: &Attribute, mut item: Json| {
        for (name, key) in [("Title", "title"), ("Description", "description"), ("MimeType", "mimeType")] {
            if let Some(value) = attribute.named(name).and_then(json_constant) {
                item[key] = value;
            }
        }
        item
    };
    if let Some(tool) = find(trigger, "McpToolTrigger") {
        let properties: Map<_, _> = arguments("McpToolProperty")
            .map(|(name, description, _, parameter)| {
                (name, json!({"type": json_type(parameter), "description": description.unwrap_or_default()}))
            })
            .collect();
        let required: Vec<_> =
            arguments("McpToolProperty").filter(|argument| argument.2).map(|argument| argument.0).collect();
        let input = json!({"type": "object", "properties": properties, "required": required});
        return Some((
            List::Tools,
            json!({"name": tool.text(0)?, "description": tool.text(1).unwrap_or_default(), "inputSchema": input}),
        ));
    }
    if let Some(prompt) = find(trigger, "McpPromptTrigger") {
        let argument = |(name, description, required, _): (String, Option<String>, bool, _)| json!({"name": name, "description": description.unwrap_or_default(), "required": required});
        let arguments: Vec<_> = arguments("McpPromptArgument").map(argument).collect();
        return Some((List::Prompts, described(&prompt, json!({"name": prompt.text(0)?, "arguments": arguments}))));
    }
    let resource = find(trigger, "McpResourceTrigger")?;
    let list = if resource.text(0)?.contains('{') { List::ResourceTemplates } else { List::Resources };
    Some((list, described(&resource, json!({"name": resource.text(1)?, list.key_field(): resource.text(0)?}))))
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
