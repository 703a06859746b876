//! Describes one tool, prompt or resource as the server lists it.

use serde_json::{Map, Value as Json, json};

use super::described::{DescribedItem, not_constant};
use super::entries::ListEntry;
use super::placement::HINTS;
use crate::discovery::declaration::{Declaration, Property};
use crate::discovery::model::{
    Field, Key, Kind, List, PromptArgument, TaskSupport, schema_properties,
};
use crate::discovery::reflection::Attributes;
use crate::discovery::schema::{SchemaDoubt, SchemaNotes, Schemas, computed_by, json_constant};
use crate::discovery::versions::Change;

/// The longest name that the SDK takes for a tool.
const MAX_TOOL_NAME_LENGTH: usize = 128;

const AUTHORIZE: &str = "Microsoft.AspNetCore.Authorization.Authorize";
const ALLOW_ANONYMOUS: &str = "Microsoft.AspNetCore.Authorization.AllowAnonymous";

/// Describes the items of one server. Further methods are in `parameters.rs`, `output.rs` and `edits.rs`.
pub struct Describer<'a> {
    pub schemas: &'a Schemas<'a>,
    /// The revision of MCP that the server speaks.
    pub protocol: &'static str,
    /// Why the server may speak another revision, if it may.
    pub protocol_doubt: Option<String>,
    /// Whether the program has start-up code. Without it, we cannot tell that something is never registered.
    pub has_startup: bool,
    /// Whether the server hides an item from a caller who is not authorized to use it.
    pub filters_by_authorization: bool,
    /// Whether `WithMcpApps` is in force, if that is known.
    pub has_apps: Option<bool>,
}

impl Describer<'_> {
    /// Whether the program's library versions include this change of behaviour. If a version is a guess, asking makes
    /// the whole item uncertain, so ask only where the answer affects the item.
    pub(super) fn has(&self, change: Change) -> bool {
        self.schemas.versions.has(change)
    }

    /// The item that the SDK makes of an entry's method, with the edits of the start-up code.
    pub fn describe(&self, entry: &ListEntry) -> DescribedItem {
        let declaration = Declaration::of(&entry.definition);
        let kind = entry.definition.kind;
        let mut described = DescribedItem::new(entry);
        if entry.definition.is_handwritten {
            // The program starts from an empty object, and all that it fills in is an edit.
            described.item.set(Key::Name, Some(""));
            if kind == Kind::Tool {
                let schema = json!({"type": "object"});
                described.item.set(Key::InputSchema, Some(schema));
            }
            self.apply_edits(&declaration, entry, &mut described);
            return described;
        }

        let title = self.add_texts(&declaration, &mut described);
        let mut notes = SchemaNotes::default();
        let input = self.input_schema(&declaration, &mut described, &mut notes);
        let schema_doubts = std::mem::take(&mut notes.doubts);
        // Of a prompt's or a resource's schema, only the names and their descriptions show. So only the doubts about
        // which parameters are services matter there.
        match kind {
            Kind::Tool => {
                for doubt in input.service_doubts.into_iter().chain(schema_doubts) {
                    described.doubt(
                        Field::within(Key::InputSchema, &doubt.pointer),
                        doubt.reason,
                    );
                }
                self.validate_tool_name(&described, &mut notes);
                self.add_input_schema(input.schema, &mut described);
                self.add_output(&declaration, entry, &mut described, &mut notes);
                self.add_tool_traits(&declaration, title, &mut described);
            }
            Kind::Prompt => {
                for doubt in input.service_doubts {
                    described.doubt(Key::Arguments, doubt.reason);
                }
                let arguments = prompt_arguments(&input.schema);
                described.item.set(Key::Arguments, Some(arguments));
            }
            Kind::Resource => {
                let service_doubt = input.service_doubts.into_iter().next();
                self.add_uri(&declaration, &input.schema, service_doubt, &mut described);
                self.add_mime_type(&declaration, &mut described);
            }
        }
        add_icons_and_meta(&declaration, &mut described, &mut notes);
        self.apply_edits(&declaration, entry, &mut described);
        self.add_app(&declaration, entry, &mut described);
        self.add_authorization(&declaration, &mut described);
        self.conclude(&declaration, notes, &mut described);
        described
    }

    /// Adds the name, the title and the description. Gives the title, which a tool also has among its annotations.
    fn add_texts(
        &self,
        declaration: &Declaration<'_>,
        described: &mut DescribedItem,
    ) -> Option<Json> {
        let name = declaration.name(self.schemas.versions.naming());
        let name = described.resolve_key(name, Property::Name);
        described.item.set(Key::Name, name);

        let title = declaration.setting(Property::Title);
        let title = described.resolve(title, Property::Title, &[Key::Title, Key::Annotations]);
        if title.is_some() && self.has(Change::TopLevelTitle) {
            described.item.set(Key::Title, title.clone());
        }

        described.apply(
            declaration.description(),
            Property::Description,
            Key::Description,
        );
        if let Some(reason) = computed_by(&declaration.attributes) {
            described.doubt(Key::Description, reason);
        }
        title
    }

    /// Notes that the SDK throws, if it refuses the tool's name.
    fn validate_tool_name(&self, described: &DescribedItem, notes: &mut SchemaNotes) {
        let name = described.key();
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte);
        let is_valid =
            (1..=MAX_TOOL_NAME_LENGTH).contains(&name.len()) && name.bytes().all(is_allowed);
        // If the name is in doubt, `name` may not be the real one, so it is not judged.
        if !is_valid && described.key_doubt.is_none() && self.has(Change::NamesValidated) {
            notes.throws.push(format!(
                "a tool's name must be 1 to {MAX_TOOL_NAME_LENGTH} letters, digits, underscores, dots and hyphens"
            ));
        }
    }

    /// Adds a tool's input schema. Old libraries repeat the tool's name and description in that schema.
    fn add_input_schema(&self, mut schema: Json, described: &mut DescribedItem) {
        if !self.has(Change::BareRoot) {
            schema["title"] = described.key().into();
            let description = &described.item[Key::Description];
            if *description != "" {
                schema["description"] = description.clone();
            }
        }
        described.item.set(Key::InputSchema, Some(schema));
    }

    /// Adds a tool's annotations and its support for tasks, and doubts its schemas if options may transform them.
    fn add_tool_traits(
        &self,
        declaration: &Declaration<'_>,
        title: Option<Json>,
        described: &mut DescribedItem,
    ) {
        described.item.set_annotation(Key::Title.name(), title);
        for (property, hint) in HINTS {
            let value =
                described.resolve(declaration.setting(property), property, &[Key::Annotations]);
            described.item.set_annotation(hint.name(), value);
        }
        if self.has(Change::TaskSupport) && !self.has(Change::TaskSupportRemoved) {
            if declaration.option(Property::Execution).is_some() {
                described.doubt(Key::Execution, not_constant(Property::Execution));
            }
            let execution = task_support(declaration).map(TaskSupport::to_execution);
            described.item.set(Key::Execution, execution);
        }
        if declaration.option(Property::SchemaCreateOptions).is_some() {
            for key in [Key::InputSchema, Key::OutputSchema] {
                described.doubt(key, "SchemaCreateOptions can transform the schema");
            }
        }
    }

    /// Adds a resource's URI or template, which decides its list.
    /// A default URI has a variable for each property of the schema `input`. `service_doubt` is set if it is not
    /// certain which parameters are injected services, and so which variables there are.
    fn add_uri(
        &self,
        declaration: &Declaration<'_>,
        input: &Json,
        service_doubt: Option<SchemaDoubt>,
        described: &mut DescribedItem,
    ) {
        let uri = match described.resolve_key(declaration.setting(Property::Uri), Property::Uri) {
            Some(uri) => uri,
            None => {
                if let Some(doubt) = service_doubt {
                    described.doubt_key(doubt.reason);
                }
                let name = described.item.text(Key::Name).unwrap_or_default();
                let variables: Vec<_> = schema_properties(input).map(|each| each.name).collect();
                self.schemas.versions.naming().default_uri(name, &variables)
            }
        };
        described.list = List::of_resource(&uri);
        described.item.set(described.list.key_field(), Some(uri));
    }

    fn add_mime_type(&self, declaration: &Declaration<'_>, described: &mut DescribedItem) {
        let mut setting = declaration.setting(Property::MimeType);
        if setting.value.is_none() && self.has(Change::DefaultMimeType) {
            setting.value = Some("application/octet-stream".into());
        }
        described.apply(setting, Property::MimeType, Key::MimeType);
    }

    /// Adds what `WithMcpApps` puts into a tool that has `[McpAppUi]`. That call looks at no prompt and no resource.
    fn add_app(
        &self,
        declaration: &Declaration<'_>,
        entry: &ListEntry,
        described: &mut DescribedItem,
    ) {
        let attributes = &declaration.attributes;
        let Some(app) = attributes.find("ModelContextProtocol.Extensions.Apps.McpAppUi") else {
            return;
        };
        described.origin.app_ui = Some(super::apps::app_ui(&app));
        if declaration.definition.kind != Kind::Tool || self.has_apps == Some(false) {
            return;
        }
        if self.has_apps.is_none() {
            described.doubt(Key::Meta, "WithMcpApps is called only under a condition");
        }
        if entry.edits.contains_key(&Property::Meta)
            || declaration.option(Property::Metadata).is_some()
        {
            described.doubt(Key::Meta, "both WithMcpApps and start-up code decide it");
        }
        let mut ui = Map::new();
        for (property, key) in [("ResourceUri", "resourceUri"), ("Visibility", "visibility")] {
            if let Some(value) = app.named(property).and_then(json_constant) {
                ui.insert(key.to_owned(), value);
            }
        }
        let meta = described.item[Key::Meta].as_object();
        let mut meta = meta.cloned().unwrap_or_default();
        meta.entry("ui").or_insert(ui.into());
        described.item.set(Key::Meta, Some(meta));
    }

    /// Notes whether `[Authorize]` guards the item, and doubts that it is listed where the server filters by that.
    fn add_authorization(&self, declaration: &Declaration<'_>, described: &mut DescribedItem) {
        let class = &declaration.definition.method.class;
        let attributes =
            Attributes::from_iter([declaration.attributes.clone(), class.inherited_attributes()]);
        described.origin.has_authorize =
            attributes.has(AUTHORIZE) && !attributes.has(ALLOW_ANONYMOUS);
        let is_authorize = |base: &str| base.strip_suffix("Attribute") == Some(AUTHORIZE);
        let has_derived_attribute = attributes.derived(is_authorize).is_some();
        let may_be_guarded = described.origin.has_authorize
            || has_derived_attribute
            || declaration.option(Property::Metadata).is_some();
        if may_be_guarded && self.filters_by_authorization {
            let reason = if described.origin.has_authorize || has_derived_attribute {
                "it has [Authorize], so only some callers see it"
            } else {
                "its Metadata may hold [Authorize], so perhaps only some callers see it"
            };
            described.doubt(Field::Listed, reason);
        }
    }

    /// Adds the doubts about the item as a whole, and moves what has been noted into the item's origin.
    fn conclude(
        &self,
        declaration: &Declaration<'_>,
        mut notes: SchemaNotes,
        described: &mut DescribedItem,
    ) {
        let definition = declaration.definition;
        let method = &definition.method;
        let is_generic = method.signature().generic_count as usize > method.arguments.len();
        if is_generic || method.class.is_open() {
            notes.throws = vec!["it is generic, or a member of an open generic class".to_owned()];
        }
        if definition.has_unknown_options {
            described.doubt_key("the options given to Create are not constant".to_owned());
        }
        for cause in &notes.throws {
            let reason = format!("the SDK throws when it builds this: {cause}");
            described.doubt(Field::Everything, reason);
        }
        if let Some(reason) = self.schemas.versions.take_doubt() {
            described.doubt(Field::Everything, reason);
        }

        notes.numeric_enums.sort();
        notes.numeric_enums.dedup();
        let origin = &mut described.origin;
        origin.returns_text = declaration
            .result()
            .is_some_and(|ty| ty.name() == "System.String");
        origin.has_mark = declaration.mark.is_some();
        origin.writes_nulls = definition.serializer.writes_nulls;
        origin.throws = notes.throws;
        origin.numeric_enums = notes.numeric_enums;
    }
}

/// The `TaskSupport` that the tool's attribute sets. If it sets none, that is `Optional` for an asynchronous method.
fn task_support(declaration: &Declaration<'_>) -> Option<TaskSupport> {
    let mark = declaration.mark.as_ref();
    match mark.and_then(|mark| mark.named("TaskSupport")?.as_integer()) {
        Some(value) => TaskSupport::from_sdk_value(value),
        None if declaration.is_async() => Some(TaskSupport::Optional),
        None => None,
    }
}

/// Adds the icons and `_meta`, and notes that the SDK throws if an `[McpMeta]` value is not valid JSON.
fn add_icons_and_meta(
    declaration: &Declaration<'_>,
    described: &mut DescribedItem,
    notes: &mut SchemaNotes,
) {
    described.apply(declaration.icons(), Property::Icons, Key::Icons);
    described.apply(declaration.meta(), Property::Meta, Key::Meta);
    for (name, value) in declaration.meta_attributes() {
        if value.is_none() {
            let cause = format!("the [McpMeta] {name} is not valid JSON");
            notes.throws.push(cause);
        }
    }
}

/// A prompt's `arguments`, from the input schema that its method would have as a tool.
fn prompt_arguments(input: &Json) -> Json {
    let arguments = schema_properties(input).map(|property| PromptArgument {
        name: property.name,
        description: property.schema["description"].as_str(),
        is_required: property.is_required,
    });
    arguments.map(|argument| argument.to_json()).collect()
}
