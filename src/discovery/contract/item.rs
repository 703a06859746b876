//! One tool, prompt or resource as the server lists it.

use serde_json::Value as Json;

use super::edits::HINTS;
use super::entries::Entry;
use crate::discovery::declaration::Declaration;
use crate::discovery::flow::{Property, Setting};
use crate::discovery::model::{
    Field, Item, Key, Kind, List, Origin, PromptArgument, TaskSupport, properties_of,
};
use crate::discovery::naming::Naming;
use crate::discovery::reflection::Attributes;
use crate::discovery::schema::{Notes, Schemas, computed_by, json_constant};
use crate::discovery::versions::Change;

/// Describes the items of one server.
pub struct Describer<'a> {
    pub schemas: &'a Schemas<'a>,
    pub protocol: &'static str,
    /// Why the server may speak another revision, if it may.
    pub protocol_doubt: Option<String>,
    /// Whether the program has start-up code, without which nothing is known to be unregistered.
    pub has_startup: bool,
    pub filters_by_authorization: bool,
    /// Whether `WithMcpApps` is in force, if that is known.
    pub has_apps: Option<bool>,
}

pub struct Described {
    pub list: List,
    pub item: Item,
    /// Fields and reasons.
    pub doubts: Vec<(Field, String)>,
    /// Why it may be listed under another name or URI, if it may.
    pub may_have_other_key: Option<String>,
    /// Whether a later item of the same key may be listed in its place.
    pub has_rivals: bool,
    /// What `check` needs, but for what takes time to find.
    pub origin: Origin,
}

impl Described {
    pub(super) fn doubt(&mut self, field: impl Into<Field>, reason: impl Into<String>) {
        self.doubts.push((field.into(), reason.into()));
    }

    /// The value of a setting. One that is not constant leaves a doubt about `keys`.
    pub(super) fn take(
        &mut self,
        setting: Setting,
        property: Property,
        keys: &[Key],
    ) -> Option<Json> {
        for key in keys.iter().filter(|_| setting.variability.is_some()) {
            self.doubt(*key, not_constant(property));
        }
        setting.value
    }

    /// The value of a setting that decides under which key the item is listed.
    fn take_key(&mut self, setting: Setting, property: Property) -> Option<String> {
        if setting.variability.is_some() {
            self.doubt(Field::Everything, not_constant(property));
            self.may_have_other_key = Some(not_constant(property));
        }
        setting.value?.as_str().map(str::to_owned)
    }
}

fn not_constant(property: Property) -> String {
    format!("the {} given to Create is not a constant", property.name())
}

impl Describer<'_> {
    pub(super) fn has(&self, change: Change) -> bool {
        self.schemas.versions.has(change)
    }

    fn naming(&self) -> Naming {
        self.schemas.versions.naming()
    }

    pub fn describe(&self, entry: &Entry) -> Described {
        let declaration = Declaration::of(&entry.definition);
        let kind = entry.definition.kind;
        let mut described = Described {
            list: List::of(kind)[0],
            item: Item::default(),
            doubts: Vec::from_iter(entry.doubt.clone()),
            may_have_other_key: None,
            has_rivals: false,
            origin: Origin::default(),
        };
        if entry.definition.is_handwritten {
            described.item.set(Key::Name, Some(""));
            described.item.set(
                Key::InputSchema,
                (kind == Kind::Tool).then(|| serde_json::json!({"type": "object"})),
            );
            self.apply_edits(&declaration, entry, &mut described);
            return described;
        }
        let name = described.take_key(declaration.name(self.naming()), Property::Name);
        described.item.set(Key::Name, name);
        let title = described.take(
            declaration.setting(Property::Title),
            Property::Title,
            &[Key::Title, Key::Annotations],
        );
        described.item.set(
            Key::Title,
            title.clone().filter(|_| self.has(Change::StringEnums)),
        );
        let description = described.take(
            declaration.description(),
            Property::Description,
            &[Key::Description],
        );
        described.item.set(Key::Description, description);
        if let Some(reason) = computed_by(&declaration.attributes) {
            described.doubt(Key::Description, reason);
        }

        let mut notes = Notes::default();
        let input = self.input_schema(&declaration, &mut described, &mut notes);
        let schema_doubts = std::mem::take(&mut notes.doubts);
        // Of a prompt's or a resource's schema, only the names and their descriptions show.
        let mut name_doubts = input
            .doubts_about_services
            .iter()
            .map(|(_, reason)| reason.clone());
        match kind {
            Kind::Tool => {
                for (pointer, reason) in input
                    .doubts_about_services
                    .iter()
                    .cloned()
                    .chain(schema_doubts)
                {
                    described.doubt(Field::within(Key::InputSchema, &pointer), reason);
                }
                self.tool(
                    &declaration,
                    entry,
                    input.schema,
                    title,
                    &mut described,
                    &mut notes,
                );
            }
            Kind::Prompt => {
                described
                    .doubts
                    .extend(name_doubts.map(|reason| (Key::Arguments.into(), reason)));
                described
                    .item
                    .set(Key::Arguments, Some(arguments(&input.schema)));
            }
            Kind::Resource => self.resource(
                &declaration,
                &input.schema,
                name_doubts.next(),
                &mut described,
            ),
        }
        self.extras(&declaration, &mut described, &mut notes);
        self.apply_edits(&declaration, entry, &mut described);
        self.add_app(&declaration, entry, &mut described);
        self.conclude(&declaration, notes, &mut described);
        described
    }

    fn tool(
        &self,
        declaration: &Declaration<'_>,
        entry: &Entry,
        mut input: Json,
        title: Option<Json>,
        described: &mut Described,
        notes: &mut Notes,
    ) {
        let name = described.list.key(&described.item).to_owned();
        let is_valid = (1..=128).contains(&name.len())
            && name
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte));
        // A name that is not constant is not the one that stands here.
        if !is_valid && described.may_have_other_key.is_none() && self.has(Change::NamesValidated) {
            notes.throws.push(
                "a tool's name must be 1 to 128 letters, digits, underscores, dots and hyphens"
                    .to_owned(),
            );
        }
        if !self.has(Change::BareRoot) {
            input[Key::Title.name()] = name.into();
            if described.item[Key::Description] != "" {
                input[Key::Description.name()] = described.item[Key::Description].clone();
            }
        }
        described.item.set(Key::InputSchema, Some(input));
        self.output(declaration, entry, described, notes);

        described.item.set_annotation(Key::Title.name(), title);
        for (property, hint) in HINTS {
            let value =
                described.take(declaration.setting(property), property, &[Key::Annotations]);
            described.item.set_annotation(hint.name(), value);
        }
        if self.has(Change::TaskSupport) && !self.has(Change::TaskSupportRemoved) {
            if declaration.option(Property::Execution).is_some() {
                described.doubt(Key::Execution, not_constant(Property::Execution));
            }
            let written = declaration
                .mark
                .as_ref()
                .and_then(|mark| mark.named("TaskSupport")?.as_integer());
            let support = match written {
                Some(level) => TaskSupport::ALL.get(level as usize).copied(),
                None => declaration.is_async().then_some(TaskSupport::Optional),
            };
            described
                .item
                .set(Key::Execution, support.map(TaskSupport::to_execution));
        }
        if declaration.option(Property::SchemaCreateOptions).is_some() {
            for key in [Key::InputSchema, Key::OutputSchema] {
                described.doubt(key, "SchemaCreateOptions can transform the schema");
            }
        }
    }

    /// `doubt` says why the parameters that the caller gives may be others.
    fn resource(
        &self,
        declaration: &Declaration<'_>,
        input: &Json,
        doubt: Option<String>,
        described: &mut Described,
    ) {
        let uri = described
            .take_key(declaration.setting(Property::Uri), Property::Uri)
            .unwrap_or_else(|| {
                if let Some(reason) = doubt {
                    described.doubt(Field::Everything, &reason);
                    described.may_have_other_key = Some(reason);
                }
                let variables: Vec<&str> = properties_of(input).map(|(name, ..)| name).collect();
                self.naming().default_uri(
                    described.item.text(Key::Name).unwrap_or_default(),
                    &variables,
                )
            });
        described.list = if uri.contains('{') {
            List::ResourceTemplates
        } else {
            List::Resources
        };
        described.item.set(described.list.key_field(), Some(uri));
        let mime_type = described.take(
            declaration.setting(Property::MimeType),
            Property::MimeType,
            &[Key::MimeType],
        );
        described.item.set(
            Key::MimeType,
            mime_type.or(self
                .has(Change::SnakeCase)
                .then(|| "application/octet-stream".into())),
        );
    }

    /// The icons and `_meta`.
    fn extras(&self, declaration: &Declaration<'_>, described: &mut Described, notes: &mut Notes) {
        let icons = described.take(declaration.icons(), Property::Icons, &[Key::Icons]);
        described.item.set(Key::Icons, icons);
        let meta = described.take(declaration.meta(), Property::Meta, &[Key::Meta]);
        described.item.set(Key::Meta, meta);
        for (name, _) in declaration
            .meta_attributes()
            .into_iter()
            .filter(|(_, value)| value.is_none())
        {
            notes
                .throws
                .push(format!("the [McpMeta] {name} is not valid JSON"));
        }
    }

    /// What `WithMcpApps` adds to a tool that has `[McpAppUi]`. It looks at no prompt and no resource.
    fn add_app(&self, declaration: &Declaration<'_>, entry: &Entry, described: &mut Described) {
        let is_in_force = declaration.definition.kind == Kind::Tool && self.has_apps != Some(false);
        let ui = declaration
            .attributes
            .find("ModelContextProtocol.Extensions.Apps.McpAppUi");
        let Some(ui) = ui.filter(|_| is_in_force) else {
            return;
        };
        if self.has_apps.is_none() {
            described.doubt(Key::Meta, "WithMcpApps is called only under a condition");
        }
        if entry.edits.contains_key(&Property::Meta)
            || declaration.option(Property::Metadata).is_some()
        {
            described.doubt(Key::Meta, "both WithMcpApps and start-up code decide it");
        }
        let fields = [("ResourceUri", "resourceUri"), ("Visibility", "visibility")];
        let fields = fields
            .into_iter()
            .filter_map(|(name, key)| Some((key.to_owned(), json_constant(ui.named(name)?)?)));
        let mut meta = described.item[Key::Meta]
            .as_object()
            .cloned()
            .unwrap_or_default();
        meta.entry("ui").or_insert(fields.collect());
        described.item.set(Key::Meta, Some(meta));
    }

    fn conclude(&self, declaration: &Declaration<'_>, mut notes: Notes, described: &mut Described) {
        let definition = declaration.definition;
        let method = &definition.method;
        if method.signature().generic_count as usize > method.arguments.len()
            || method.class.is_open()
        {
            notes.throws = vec!["it is generic, or a member of an open generic class".to_owned()];
        }
        if definition.has_unknown_options {
            let reason = "the options given to Create are not constant";
            described.doubt(Field::Everything, reason);
            described.may_have_other_key = Some(reason.to_owned());
        }
        let attributes: Attributes = [
            declaration.attributes.clone(),
            method.class.inherited_attributes(),
        ]
        .into_iter()
        .collect();
        let is = |name: &str| attributes.has(&format!("Microsoft.AspNetCore.Authorization.{name}"));
        described.origin.has_authorize = is("Authorize") && !is("AllowAnonymous");
        let derives_authorize = attributes
            .derived(|base| base == "Microsoft.AspNetCore.Authorization.AuthorizeAttribute")
            .is_some();
        let may_be_guarded = described.origin.has_authorize
            || derives_authorize
            || declaration.option(Property::Metadata).is_some();
        if may_be_guarded && self.filters_by_authorization {
            described.doubt(
                Field::Listed,
                "it has [Authorize], so only some callers see it",
            );
        }
        for cause in &notes.throws {
            described.doubt(
                Field::Everything,
                format!("the SDK throws when it builds this: {cause}"),
            );
        }
        described.doubts.extend(
            self.schemas
                .versions
                .take_doubt()
                .map(|reason| (Field::Everything, reason)),
        );
        notes.numeric_enums.sort();
        notes.numeric_enums.dedup();
        let origin = &mut described.origin;
        origin.returns_text = declaration
            .result()
            .is_some_and(|ty| ty.name() == "System.String");
        origin.writes_nulls = definition.serializer.writes_nulls;
        origin.throws = notes.throws;
        origin.numeric_enums = notes.numeric_enums;
    }
}

/// A prompt's arguments.
fn arguments(input: &Json) -> Json {
    let argument = |(name, schema, is_required): (&str, &Json, bool)| {
        PromptArgument {
            name,
            description: schema[Key::Description.name()].as_str(),
            is_required,
        }
        .to_json()
    };
    properties_of(input).map(argument).collect()
}
