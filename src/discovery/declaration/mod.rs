//! What the SDK makes of a method, as far as that needs no schema: its name, its texts and its hints.
//!
//! The same code serves the contract, `--details`, and start-up code that looks at an item.

mod definition;
mod property;

pub use definition::{Definition, Openness, Services};
pub use property::{Property, Setting, Variability};

use serde_json::{Map, Value as Json, json};

use super::model::Kind;
use super::naming::{AWAITABLE, Naming};
use super::reflection::{Attribute, Attributes, Class, Method, Parameter, Ty, World};
use super::schema::{DESCRIPTION, computed_by, json_constant};

/// The types that the SDK supplies to any member.
const INJECTED: [&str; 6] = [
    "System.Threading.CancellationToken",
    "System.IServiceProvider",
    "System.Security.Claims.ClaimsPrincipal",
    "Microsoft.Extensions.AI.AIFunctionArguments",
    "ModelContextProtocol.Server.IMcpServer",
    "ModelContextProtocol.Server.McpServer",
];

/// The name of the attribute that marks a member, without `Attribute`. The SDK's class for such an item has it too.
pub fn mark(kind: Kind) -> &'static str {
    match kind {
        Kind::Tool => "ModelContextProtocol.Server.McpServerTool",
        Kind::Prompt => "ModelContextProtocol.Server.McpServerPrompt",
        Kind::Resource => "ModelContextProtocol.Server.McpServerResource",
    }
}

/// The methods that become items of this kind when the class is registered.
pub fn marked_methods(class: &Class, kind: Kind) -> Vec<Method> {
    class
        .all_methods()
        .into_iter()
        .filter(|method| method.inherited_attributes().has(mark(kind)))
        .collect()
}

/// Whether the SDK supplies a parameter, whatever the container holds.
pub fn is_built_in(parameter: &Parameter, kind: Kind) -> bool {
    let request = match kind {
        Kind::Tool => "CallToolRequestParams",
        Kind::Prompt => "GetPromptRequestParams",
        Kind::Resource => "ReadResourceRequestParams",
    };
    let argument = parameter.ty.arguments().first().map(Ty::simple_name);
    match parameter.ty.name() {
        "System.IProgress`1" => argument == Some("ProgressNotificationValue"),
        "ModelContextProtocol.Server.RequestContext`1" => argument == Some(request),
        name => {
            INJECTED.contains(&name)
                || parameter
                    .attributes
                    .has("Microsoft.Extensions.DependencyInjection.FromKeyedServices")
        }
    }
}

/// A method with what is written about it: in the options given to `Create`, or else in its attributes.
pub struct Declaration<'a> {
    pub definition: &'a Definition,
    /// The method's own attributes, and then those of the methods that it overrides.
    pub attributes: Attributes,
    /// The attribute that marks the method as an item, if it has one.
    pub mark: Option<Attribute>,
    /// The return value, with its type and its attributes.
    pub returned: Parameter,
    pub parameters: Vec<Parameter>,
}

impl<'a> Declaration<'a> {
    /// Reads the method of a definition. Its parameters inherit the attributes of those that they override.
    pub fn of(definition: &'a Definition) -> Self {
        let overrides = definition.method.overrides();
        let mut parameters = definition.method.declared();
        for base in &overrides[1..] {
            for (parameter, inherited) in parameters.iter_mut().zip(base.declared()) {
                let own = std::mem::take(&mut parameter.attributes);
                parameter.attributes = [own, inherited.attributes].into_iter().collect();
            }
        }
        let attributes: Attributes = overrides.iter().map(Method::attributes).collect();
        let returned = parameters.remove(0);
        Self {
            definition,
            mark: attributes.find(mark(definition.kind)),
            attributes,
            returned,
            parameters,
        }
    }

    /// An option of `Create`, if it was set.
    pub fn option(&self, property: Property) -> Option<&Setting> {
        self.definition.options.get(&property)
    }

    /// The option of `Create` for a property, or else what the marking attribute says.
    pub fn setting(&self, property: Property) -> Setting {
        let written = || {
            json_constant(self.mark.as_ref()?.named(property.name())?)
                .filter(|value| !value.is_null())
        };
        self.option_or(property, written)
    }

    /// The option of `Create` for a property. If that has no value, the value is what `written` gives.
    fn option_or(&self, property: Property, written: impl FnOnce() -> Option<Json>) -> Setting {
        let option = self.option(property).cloned().unwrap_or_default();
        Setting {
            value: option.value.or_else(written),
            variability: option.variability,
        }
    }

    /// The name that is given to the item, or else the one that the SDK derives from the method's.
    pub fn name(&self, naming: Naming) -> Setting {
        let name = self.setting(Property::Name);
        let derived = || {
            naming
                .default_name(&self.definition.method.name(), self.is_async())
                .into()
        };
        Setting {
            value: Some(name.value.unwrap_or_else(derived)),
            ..name
        }
    }

    /// The item's description, without what the SDK may add about a tool's result.
    pub fn description(&self) -> Setting {
        let fallback = (self.definition.kind != Kind::Resource).then(String::new);
        self.option_or(Property::Description, || {
            self.attributes
                .text(DESCRIPTION)
                .or(fallback)
                .map(Json::from)
        })
    }

    /// What the method or its result's type says of the result.
    pub fn result_description(&self, world: &World) -> Option<String> {
        let result = self.result()?;
        let of_type = || world.own_class(result)?.attributes().text(DESCRIPTION);
        self.returned
            .attributes
            .text(DESCRIPTION)
            .or_else(of_type)
            .filter(|text| !text.trim().is_empty())
    }

    /// Whether the description that is listed may be more than [`Self::description`].
    pub fn may_describe_result(&self, world: &World) -> bool {
        self.result_description(world).is_some() || computed_by(&self.attributes).is_some()
    }

    /// The icons of the options, or else the one that the marking attribute names.
    pub fn icons(&self) -> Setting {
        let source = || {
            self.mark
                .as_ref()?
                .named("IconSource")?
                .as_str()
                .filter(|source| !source.is_empty())
        };
        self.option_or(Property::Icons, || {
            source().map(|source| json!([{"src": source}]))
        })
    }

    /// The name and the value of each `[McpMeta]`. A value that is no valid JSON is `None`.
    pub fn meta_attributes(&self) -> Vec<(String, Option<Json>)> {
        let read = |attribute: Attribute| {
            let value = match attribute.named("JsonValue").and_then(|text| text.as_str()) {
                Some(text) => serde_json::from_str(text).ok(),
                None => attribute.fixed(1).and_then(json_constant),
            };
            (attribute.text(0).unwrap_or_default().to_owned(), value)
        };
        self.attributes
            .all("ModelContextProtocol.Server.McpMeta")
            .map(read)
            .collect()
    }

    /// The item's `_meta`: the option of `Create`, with each `[McpMeta]` whose name that does not have.
    pub fn meta(&self) -> Setting {
        let given = self.option(Property::Meta).cloned().unwrap_or_default();
        let mut meta: Option<Map<String, Json>> =
            given.value.and_then(|meta| meta.as_object().cloned());
        for (name, value) in self.meta_attributes() {
            meta.get_or_insert_default()
                .entry(name)
                .or_insert(value.unwrap_or_default());
        }
        Setting {
            value: meta.map(Json::Object),
            variability: given.variability,
        }
    }

    /// Whether a tool asks for structured content. The attribute overrules the option, even where it says nothing.
    pub fn uses_structured_content(&self) -> Setting {
        let property = Property::UseStructuredContent;
        match &self.mark {
            Some(mark) => Setting {
                value: Some(mark.is_set(property.name()).into()),
                variability: None,
            },
            None => self.setting(property),
        }
    }

    /// Whether a tool surely asks for no structured content.
    pub fn has_text_result(&self) -> bool {
        let structured = self.uses_structured_content();
        structured.variability.is_none() && structured.value != Some(true.into())
    }

    pub fn is_async(&self) -> bool {
        AWAITABLE.contains(&self.returned.ty.name())
    }

    /// The return type without its task. `None` if there is no result.
    pub fn result(&self) -> Option<&Ty> {
        match self.returned.ty.name() {
            "System.Void" | "System.Threading.Tasks.Task" | "System.Threading.Tasks.ValueTask" => {
                None
            }
            _ => self.returned.ty.task_result().or(Some(&self.returned.ty)),
        }
    }
}
