//! Azure Functions' MCP triggers. The Functions host builds the lists, so only names and descriptions are known.

use std::rc::Rc;

use memchr::memmem::Finder;
use serde_json::{Map, Value as Json, json};

use crate::discovery::model::{Contract, Doubt, Item, Key, List, PromptArgument, SESSION_PROTOCOL};
use crate::discovery::reflection::{Attribute, Module, Parameter, Ty};
use crate::discovery::schema::json_constant;
use crate::metadata::ecma::Value;

/// The namespace of the triggers' attributes.
const NAMESPACE: &str = "Microsoft.Azure.Functions.Worker.Extensions.Mcp";

/// The contract of an assembly's triggers. Gives `None` for an assembly without triggers.
pub fn read(module: &Rc<Module>, protocol: Option<&str>) -> Option<Contract> {
    let namespace = NAMESPACE.to_ascii_lowercase();
    if !module
        .assembly
        .image
        .mentions(&Finder::new(&namespace))
        .ok()?
    {
        return None;
    }
    let mut contract = Contract::new(protocol.unwrap_or(SESSION_PROTOCOL));
    for method in module.classes().flat_map(|class| class.methods()) {
        let parameters = method.parameters();
        for parameter in &parameters {
            if let Some((list, item)) = triggered_item(parameter, &parameters) {
                add_item(&mut contract, list, item);
            }
        }
    }
    let has_items = contract.items().next().is_some();
    has_items.then_some(contract)
}

/// Adds an item, with a doubt about each key that the host decides.
fn add_item(contract: &mut Contract, list: List, item: Item) {
    let doubted_keys: &[Key] = match list {
        List::Tools => &[Key::InputSchema, Key::OutputSchema, Key::Meta],
        List::Prompts => &[Key::Arguments, Key::Meta],
        List::Resources | List::ResourceTemplates => &[Key::MimeType, Key::Meta],
    };
    let reason = "the Azure Functions host builds this; only its name and description are exact";
    for key in doubted_keys {
        let doubt = Doubt::about_item(list, list.key(&item), (*key).into(), reason);
        contract.uncertain.push(doubt);
    }
    contract.list_mut(list).push(item);
}

/// One of the extension's attributes on a parameter, by its simple name.
fn find_attribute(parameter: &Parameter, name: &str) -> Option<Attribute> {
    parameter.attributes.find(&format!("{NAMESPACE}.{name}"))
}

/// The item of a function, if `parameter` is its trigger. `parameters` are all of the function's parameters.
fn triggered_item(parameter: &Parameter, parameters: &[Parameter]) -> Option<(List, Item)> {
    if let Some(trigger) = find_attribute(parameter, "McpToolTrigger") {
        return Some((List::Tools, tool(&trigger, parameters)?));
    }
    if let Some(trigger) = find_attribute(parameter, "McpPromptTrigger") {
        return Some((List::Prompts, prompt(&trigger, parameters)?));
    }
    resource(&find_attribute(parameter, "McpResourceTrigger")?)
}

/// The tool of an `[McpToolTrigger(name, description)]`.
fn tool(trigger: &Attribute, parameters: &[Parameter]) -> Option<Item> {
    let mut properties = Map::new();
    let mut required = Vec::new();
    for argument in arguments(parameters, "McpToolProperty") {
        if argument.is_required {
            required.push(argument.name.clone());
        }
        let schema = json!({"type": json_type(argument.ty), "description": argument.description});
        properties.insert(argument.name, schema);
    }
    let input = json!({"type": "object", "properties": properties, "required": required});
    let mut item = Item::default();
    item.set(Key::Name, Some(trigger.text(0)?));
    item.set(Key::Description, Some(trigger.text(1).unwrap_or_default()));
    item.set(Key::InputSchema, Some(input));
    Some(item)
}

/// The prompt of an `[McpPromptTrigger(name)]`.
fn prompt(trigger: &Attribute, parameters: &[Parameter]) -> Option<Item> {
    let mut listed: Vec<Json> = Vec::new();
    for argument in arguments(parameters, "McpPromptArgument") {
        let argument = PromptArgument {
            name: &argument.name,
            description: Some(&argument.description),
            is_required: argument.is_required,
        };
        listed.push(argument.to_json());
    }
    let mut item = Item::default();
    item.set(Key::Name, Some(trigger.text(0)?));
    item.set(Key::Arguments, Some(listed));
    add_named_arguments(&mut item, trigger);
    Some(item)
}

/// The resource of an `[McpResourceTrigger(uri, name)]`, with its list.
fn resource(trigger: &Attribute) -> Option<(List, Item)> {
    let uri = trigger.text(0)?;
    let list = List::of_resource(uri);
    let mut item = Item::default();
    item.set(Key::Name, Some(trigger.text(1)?));
    item.set(list.key_field(), Some(uri));
    add_named_arguments(&mut item, trigger);
    Some((list, item))
}

/// Adds the title, the description and the MIME type, where the trigger sets them.
fn add_named_arguments(item: &mut Item, trigger: &Attribute) {
    for (name, key) in [
        ("Title", Key::Title),
        ("Description", Key::Description),
        ("MimeType", Key::MimeType),
    ] {
        item.set(key, trigger.named(name).and_then(json_constant));
    }
}

/// A parameter that the caller of a tool or a prompt gives.
struct FunctionArgument<'a> {
    name: String,
    /// The description is empty if the attribute has none.
    description: String,
    is_required: bool,
    ty: &'a Ty,
}

/// The arguments among a function's parameters, which are those that have the named attribute.
fn arguments<'a>(parameters: &'a [Parameter], attribute_name: &str) -> Vec<FunctionArgument<'a>> {
    let mut arguments = Vec::new();
    for parameter in parameters {
        let Some(attribute) = find_attribute(parameter, attribute_name) else {
            continue;
        };
        // The constructors differ, but the first text is always the name, and the last is the description.
        let fixed = &attribute.arguments.fixed;
        let mut texts = fixed.iter().filter_map(Value::as_str);
        let Some(name) = texts.next() else { continue };
        arguments.push(FunctionArgument {
            name: name.to_owned(),
            description: texts.next_back().unwrap_or_default().to_owned(),
            is_required: attribute.is_set("IsRequired") || fixed.last() == Some(&Value::Bool(true)),
            ty: &parameter.ty,
        });
    }
    arguments
}

/// The `type` that the host most likely gives an argument of this .NET type.
fn json_type(ty: &Ty) -> &'static str {
    let ty = ty.underlying().unwrap_or(ty);
    match ty.simple_name() {
        "Boolean" => "boolean",
        "Int16" | "Int32" | "Int64" => "integer",
        "Single" | "Double" | "Decimal" => "number",
        _ if !ty.arguments().is_empty() => "array",
        _ => "string",
    }
}
