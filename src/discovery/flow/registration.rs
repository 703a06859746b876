//! The SDK's calls that put items on a server's lists.

use std::rc::Rc;

use super::machine::Machine;
use super::value::Value;
use super::{Condition, Effect, Gap, Made, Source};
use crate::discovery::model::Kind;
use crate::discovery::reflection::{Callee, Method, Ty, is_sdk};

/// The kind that a name speaks of, such as `WithListToolsHandler` or `McpServerPrompt`.
fn kind_in(name: &str) -> Option<Kind> {
    Kind::ALL.into_iter().find(|kind| name.contains(kind.name()))
}

/// The kind of `McpServerTool`, `McpServerPrompt` or `McpServerResource`.
pub(super) fn primitive_kind(ty: &Ty) -> Option<Kind> {
    let name = ty.name().strip_prefix("ModelContextProtocol.Server.McpServer")?;
    Kind::ALL.into_iter().find(|kind| kind.name() == name)
}

/// Whether a method of the SDK shapes what a server lists.
pub(super) fn is_registration(owner: &str, name: &str) -> bool {
    let is_about_lists = name.contains("List") && (name.ends_with("Handler") || name.contains("Filter"));
    name.starts_with("With")
        || is_about_lists
        || matches!(name, "AddMcpServer" | "AddAuthorizationFilters" | "set_ServerInstructions")
        || (name == "Create" && owner.starts_with("McpServer"))
        || (owner.contains("Collection") && matches!(name, "Add" | "TryAdd" | "Remove" | "Clear"))
        || owner == "StdioServerTransport"
}

impl Machine<'_> {
    pub(super) fn registration_call(&mut self, callee: &Callee, values: &[Value]) -> Option<Value> {
        if !is_sdk(callee.owner.home()) {
            return None;
        }
        let (owner, name) = (callee.owner.simple_name(), callee.name.as_str());
        let (kind, argument) = (kind_in(name), values.get(1).unwrap_or(&Value::Unknown));
        match (owner, name) {
            (_, "AddMcpServer") | ("McpServer" | "McpServerFactory", "Create") => self.serve(),
            (_, "WithStdioServerTransport") | ("StdioServerTransport", ".ctor") => {
                self.state.marks.assume(Condition::OverStdio);
                self.note(Effect::Stdio);
            }
            (_, "AddAuthorizationFilters") => self.note(Effect::AuthorizationFilters),
            (_, "WithMcpApps") => self.note(Effect::Apps),
            (_, "set_ServerInstructions") if *argument != Value::Null => {
                self.note(Effect::Instructions(argument.text().map(Rc::from)));
            }
            (_, "WithTools" | "WithPrompts" | "WithResources") => self.with(kind?, callee, values),
            (_, "WithToolsFromAssembly" | "WithPromptsFromAssembly" | "WithResourcesFromAssembly") => {
                self.search(kind?, argument, values.get(2));
            }
            (_, "Create") => return Some(self.create(primitive_kind(&callee.owner)?, callee, values)),
            // Taking the collection to exist skips the usual `??= []`.
            (_, "get_ToolCollection" | "get_PromptCollection" | "get_ResourceCollection") => return Some(true.into()),
            (_, "set_ToolCollection" | "set_PromptCollection" | "set_ResourceCollection") => {
                self.note(Effect::Gap(kind, Gap::Replaced))
            }
            ("McpServerPrimitiveCollection`1", "Add" | "TryAdd") => {
                self.register(primitive_kind(callee.owner.arguments().first()?)?, argument, true)
            }
            ("McpServerPrimitiveCollection`1", "Remove" | "Clear") => {
                self.note(Effect::Gap(primitive_kind(callee.owner.arguments().first()?), Gap::Changed));
            }
            _ if !name.contains("List") || kind.is_none() => return None,
            _ if name.ends_with("Handler") && !name.starts_with("get_") => self.note(Effect::Gap(kind, Gap::Handler)),
            _ if name.contains("Filter") => self.note(Effect::Gap(kind, Gap::Filter)),
            _ => return None,
        }
        Some(Value::Unknown)
    }

    fn with(&mut self, kind: Kind, callee: &Callee, values: &[Value]) {
        let options = values
            .last()
            .filter(|_| callee.parameters.last().is_some_and(|ty| ty.simple_name() == "JsonSerializerOptions"));
        let serializer = self.serializer(options.unwrap_or(&Value::Null));
        let holds_items = |ty: &Ty| ty.arguments().first().and_then(primitive_kind).is_some();
        match callee.type_arguments.first() {
            Some(ty) if ty.is_unbound() => self.note(Effect::Gap(Some(kind), Gap::Unfollowed)),
            Some(ty) if !holds_items(ty) => self.note(Effect::Register(kind, Source::Type(ty.clone(), serializer))),
            _ => {
                let (items, is_open) = self.items(values.get(1).unwrap_or(&Value::Unknown));
                for item in items.iter().chain(is_open.then_some(&Value::Unknown)) {
                    match item.item() {
                        (Value::Type(ty), is_certain) => self
                            .note_if(Effect::Register(kind, Source::Type(ty.clone(), serializer.clone())), is_certain),
                        (made, is_certain) => self.register(kind, made, is_certain),
                    }
                }
            }
        }
    }

    /// Registers an `McpServerTool` or its kin.
    pub(super) fn register(&mut self, kind: Kind, item: &Value, is_certain: bool) {
        match item {
            Value::Null => {}
            Value::Made(made) => self.note_if(Effect::Register(kind, Source::Made(made.clone())), is_certain),
            Value::Object(_) => self.note(Effect::Gap(Some(kind), Gap::Wrapped)),
            _ => self.note(Effect::Gap(Some(kind), Gap::Unfollowed)),
        }
    }

    fn search(&mut self, kind: Kind, assembly: &Value, options: Option<&Value>) {
        let module = match assembly {
            Value::Null => self.sites.last().map(|site| site.0.module().clone()),
            Value::Assembly(name) => self.world.module(name),
            _ => None,
        };
        let Some(module) = module else { return self.note(Effect::Gap(Some(kind), Gap::Unfollowed)) };
        let serializer = self.serializer(options.unwrap_or(&Value::Null));
        let mark = format!("ModelContextProtocol.Server.McpServer{}Type", kind.name());
        let marked: Vec<_> = module.classes().filter(|class| class.inherited_attributes().has(&mark)).collect();
        self.note(Effect::Search(kind, module.name.clone(), !marked.is_empty()));
        for class in marked {
            self.note(Effect::Register(kind, Source::Type(class.ty, serializer.clone())));
        }
    }

    fn create(&mut self, kind: Kind, callee: &Callee, values: &[Value]) -> Value {
        let (Some(Value::Delegate(method, _) | Value::Method(method)), Some(options)) = (values.first(), values.last())
        else {
            return Value::Unknown;
        };
        let object = self.state.object(options);
        let fields = object.iter().flat_map(|object| &object.fields).filter(|(_, value)| **value != Value::Null);
        let settings = fields.map(|(name, value)| (name.to_string(), self.json(value, 0))).collect();
        let is_open = object.map_or(*options != Value::Null, |object| object.is_open) || callee.parameters.len() < 2;
        let serializer =
            self.serializer(object.and_then(|object| object.fields.get("SerializerOptions")).unwrap_or(&Value::Null));
        let made = Rc::new(Made { kind, method: Method::clone(method), settings, is_open, serializer });
        self.made.push(made.clone());
        Value::Made(made)
    }
}
