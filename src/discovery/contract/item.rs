//! One tool, prompt or resource as the server lists it.

use serde_json::{Map, Value as Json, json};

use super::entries::{Entry, mark};
use super::services::Services;
use crate::discovery::flow::{Effect, Startup};
use crate::discovery::model::{Doubt, Kind, List, Origin};
use crate::discovery::naming::{AWAITABLE, Naming};
use crate::discovery::reflection::{Attribute, Attributes, Parameter, Ty};
use crate::discovery::schema::{DESCRIPTION, Notes, Schemas, computed_by, json_constant};
use crate::discovery::versions::Change;

const HINTS: [(&str, &str); 4] = [
    ("Destructive", "destructiveHint"),
    ("Idempotent", "idempotentHint"),
    ("OpenWorld", "openWorldHint"),
    ("ReadOnly", "readOnlyHint"),
];

pub struct Describer<'a> {
    pub schemas: Schemas<'a>,
    pub services: Services,
    pub startup: &'a Startup,
    pub protocol: &'static str,
}

pub struct Item {
    pub list: List,
    pub json: Json,
    /// Fields and reasons.
    pub doubts: Vec<(String, String)>,
    /// Less what costs time to find.
    pub origin: Origin,
}

/// What is written about a method: in the options given to `Create`, or else in its attributes.
pub(super) struct Written<'a> {
    pub entry: &'a Entry,
    pub attributes: Attributes,
    pub mark: Option<Attribute>,
    pub returned: Parameter,
}

impl Item {
    pub(super) fn doubt(&mut self, field: &str, reason: impl Into<String>) {
        self.doubts.push((field.to_owned(), reason.into()));
    }

    pub(super) fn set(&mut self, key: &str, value: Option<impl Into<Json>>) {
        if let Some(value) = value {
            self.json[key] = value.into();
        }
    }
}

impl Written<'_> {
    /// An option of `Create`. One that is not constant leaves a doubt about `fields`.
    pub fn option(&self, name: &str, fields: &[&str], item: &mut Item) -> Option<Json> {
        let setting = self.entry.made.as_ref()?.settings.get(name)?;
        for field in fields.iter().filter(|_| setting.is_none()) {
            item.doubt(field, format!("the {name} given to Create is not a constant"));
        }
        setting.clone()
    }

    fn setting(&self, name: &str, fields: &[&str], item: &mut Item) -> Option<Json> {
        let of_attribute = || json_constant(self.mark.as_ref()?.named(name)?).filter(|value| !value.is_null());
        self.option(name, fields, item).or_else(of_attribute)
    }

    fn text(&self, name: &str, fields: &[&str], item: &mut Item) -> Option<String> {
        self.setting(name, fields, item)?.as_str().map(str::to_owned)
    }

    pub fn is_async(&self) -> bool {
        AWAITABLE.contains(&self.returned.ty.name())
    }

    /// The return type without its task. `None` if there is no result.
    pub fn result(&self) -> Option<&Ty> {
        match self.returned.ty.name() {
            "System.Void" | "System.Threading.Tasks.Task" | "System.Threading.Tasks.ValueTask" => None,
            "System.Threading.Tasks.Task`1" | "System.Threading.Tasks.ValueTask`1" => {
                self.returned.ty.arguments().first()
            }
            _ => Some(&self.returned.ty),
        }
    }
}

impl Describer<'_> {
    pub(super) fn has(&self, change: Change) -> bool {
        self.schemas.versions.has(change)
    }

    fn naming(&self) -> Naming {
        if self.has(Change::SnakeCase) { Naming::SnakeCase } else { Naming::KeepCase }
    }

    pub fn describe(&self, entry: &Entry) -> Item {
        let overrides = entry.method.overrides();
        let mut parameters = entry.method.declared();
        for base in &overrides[1..] {
            for (own, inherited) in parameters.iter_mut().zip(base.declared()) {
                own.attributes = [std::mem::take(&mut own.attributes), inherited.attributes].into_iter().collect();
            }
        }
        let attributes: Attributes = overrides.iter().map(|method| method.attributes()).collect();
        let written =
            Written { entry, mark: attributes.find(mark(entry.kind)), attributes, returned: parameters.remove(0) };

        let doubts = entry.doubt.iter().map(|(field, reason)| ((*field).to_owned(), reason.clone())).collect();
        let mut item = Item { list: List::of(entry.kind)[0], json: json!({}), doubts, origin: Origin::default() };
        let name = written.text("Name", &[Doubt::EVERYTHING], &mut item);
        let name = name.unwrap_or_else(|| self.naming().default_name(&entry.method.name(), written.is_async()));
        item.json["name"] = name.as_str().into();
        let title = written.text("Title", &["/title", "/annotations"], &mut item);
        item.set("title", title.clone().filter(|_| self.has(Change::StringEnums)));
        let description = written
            .option("Description", &["/description"], &mut item)
            .and_then(|text| text.as_str().map(str::to_owned));
        let description = description.or_else(|| written.attributes.text(DESCRIPTION));
        item.set("description", description.or((entry.kind != Kind::Resource).then(String::new)));
        item.doubts.extend(computed_by(&written.attributes).map(|reason| ("/description".to_owned(), reason)));

        let mut notes = Notes::default();
        let input = self.input_schema(entry, &parameters, &mut item, &mut notes);
        let doubts = std::mem::take(&mut notes.doubts).into_iter();
        // Of a prompt's or resource's schema, only the names and their descriptions show.
        let on_names =
            |(pointer, reason): &(String, String)| pointer.matches('/').count() == 2 && reason.contains("service");
        match entry.kind {
            Kind::Tool => {
                item.doubts.extend(doubts.map(|(pointer, reason)| (format!("/inputSchema{pointer}"), reason)));
                self.tool(&written, input, title, &mut item, &mut notes);
            }
            Kind::Prompt => {
                item.doubts.extend(doubts.filter(on_names).map(|(_, reason)| ("/arguments".to_owned(), reason)));
                item.json["arguments"] = arguments(&input);
            }
            Kind::Resource => {
                self.resource(&written, &input, doubts.filter(on_names).map(|(_, reason)| reason).next(), &mut item)
            }
        }
        self.extras(&written, &mut item, &mut notes);
        self.conclude(&written, notes, &mut item);
        item
    }

    fn tool(&self, written: &Written<'_>, mut input: Json, title: Option<String>, item: &mut Item, notes: &mut Notes) {
        let name = item.list.key(&item.json).to_owned();
        let is_valid = (1..=128).contains(&name.len())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte));
        if !is_valid && self.has(Change::NamesValidated) {
            notes
                .throws
                .push("a tool's name must be 1 to 128 letters, digits, underscores, dots and hyphens".to_owned());
        }
        if !self.has(Change::BareRoot) {
            input["title"] = name.into();
            if item.json["description"] != "" {
                input["description"] = item.json["description"].clone();
            }
        }
        item.json["inputSchema"] = input;
        self.output(written, item, notes);

        let mut annotations = Map::from_iter(title.map(|title| ("title".to_owned(), title.into())));
        for (property, hint) in HINTS {
            let value = written.setting(property, &["/annotations"], item);
            annotations.extend(value.map(|value| (hint.to_owned(), (value == true || value == 1).into())));
        }
        item.set("annotations", (!annotations.is_empty()).then_some(annotations));
        if self.has(Change::TaskSupport) && !self.has(Change::TaskSupportRemoved) {
            written.option("Execution", &["/execution"], item);
            let level = written
                .mark
                .as_ref()
                .and_then(|mark| mark.named("TaskSupport")?.as_integer())
                .or(written.is_async().then_some(1));
            let support = level.and_then(|level| ["forbidden", "optional", "required"].get(level as usize).copied());
            item.set("execution", support.map(|support| json!({"taskSupport": support})));
        }
        if written.entry.made.as_ref().is_some_and(|made| made.settings.contains_key("SchemaCreateOptions")) {
            for field in ["/inputSchema", "/outputSchema"] {
                item.doubt(field, "SchemaCreateOptions can transform the schema");
            }
        }
    }

    fn resource(&self, written: &Written<'_>, input: &Json, doubt: Option<String>, item: &mut Item) {
        let uri = written.text("UriTemplate", &[Doubt::EVERYTHING], item).unwrap_or_else(|| {
            item.doubts.extend(doubt.map(|reason| (Doubt::EVERYTHING.to_owned(), reason)));
            let variables: Vec<_> =
                input["properties"].as_object().into_iter().flat_map(Map::keys).map(String::as_str).collect();
            self.naming().default_uri(item.json["name"].as_str().unwrap_or_default(), &variables)
        });
        item.list = if uri.contains('{') { List::ResourceTemplates } else { List::Resources };
        item.json[item.list.key_field()] = uri.into();
        let mime_type = written.text("MimeType", &["/mimeType"], item);
        item.set("mimeType", mime_type.or(self.has(Change::SnakeCase).then(|| "application/octet-stream".to_owned())));
    }

    /// The icons and `_meta`.
    fn extras(&self, written: &Written<'_>, item: &mut Item, notes: &mut Notes) {
        let source = written
            .mark
            .as_ref()
            .and_then(|mark| mark.named("IconSource")?.as_str())
            .filter(|source| !source.is_empty());
        let icons = written.option("Icons", &["/icons"], item).or(source.map(|source| json!([{"src": source}])));
        item.set("icons", icons);

        let mut meta = written.option("Meta", &["/_meta"], item).and_then(|meta| meta.as_object().cloned());
        for attribute in written.attributes.all("ModelContextProtocol.Server.McpMeta") {
            let value = match attribute.named("JsonValue").and_then(|text| text.as_str()) {
                Some(text) => serde_json::from_str(text).ok(),
                None => attribute.fixed(1).and_then(json_constant),
            };
            let name = attribute.text(0).unwrap_or_default();
            notes.throws.extend(value.is_none().then(|| format!("the [McpMeta] {name} is not valid JSON")));
            meta.get_or_insert_default().entry(name).or_insert(value.unwrap_or_default());
        }
        let ui = written.attributes.find("ModelContextProtocol.Extensions.Apps.McpAppUi");
        if let Some(ui) = ui.filter(|_| self.startup.site_of(&Effect::Apps).is_some()) {
            let fields = [("ResourceUri", "resourceUri"), ("Visibility", "visibility")];
            let fields =
                fields.into_iter().filter_map(|(name, key)| Some((key.to_owned(), json_constant(ui.named(name)?)?)));
            meta.get_or_insert_default().entry("ui").or_insert(fields.collect());
        }
        item.set("_meta", meta);
    }

    fn conclude(&self, written: &Written<'_>, mut notes: Notes, item: &mut Item) {
        let Entry { method, made, serializer, .. } = written.entry;
        if method.signature().generic_count as usize > method.arguments.len() || method.class.is_open() {
            notes.throws = vec!["it is generic, or a member of an open generic class".to_owned()];
        }
        if made.as_ref().is_some_and(|made| made.is_open) {
            item.doubt(Doubt::EVERYTHING, "the options given to Create are not constant");
        }
        let attributes: Attributes =
            [written.attributes.clone(), method.class.inherited_attributes()].into_iter().collect();
        let is = |name: &str| attributes.has(&format!("Microsoft.AspNetCore.Authorization.{name}"));
        item.origin.has_authorize = is("Authorize") && !is("AllowAnonymous");
        if item.origin.has_authorize && self.startup.site_of(&Effect::AuthorizationFilters).is_some() {
            item.doubt(Doubt::LISTED, "it has [Authorize], so only some callers see it");
        }
        for cause in &notes.throws {
            item.doubt(Doubt::EVERYTHING, format!("the SDK throws when it builds this: {cause}"));
        }
        item.doubts.extend(self.schemas.versions.take_doubt().map(|reason| (Doubt::EVERYTHING.to_owned(), reason)));
        notes.numeric_enums.sort();
        notes.numeric_enums.dedup();
        item.origin.returns_text = written.result().is_some_and(|ty| ty.name() == "System.String");
        item.origin.writes_nulls = serializer.writes_nulls;
        (item.origin.throws, item.origin.numeric_enums) = (notes.throws, notes.numeric_enums);
    }
}

/// A prompt's arguments.
fn arguments(input: &Json) -> Json {
    let argument = |(name, schema): (&String, &Json)| {
        let mut argument = json!({"name": name});
        if let Some(description) = schema.get("description") {
            argument["description"] = description.clone();
        }
        argument["required"] =
            input["required"].as_array().is_some_and(|names| names.iter().any(|own| own == name)).into();
        argument
    };
    input["properties"].as_object().into_iter().flatten().map(argument).collect()
}
