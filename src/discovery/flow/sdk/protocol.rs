//! An item's `Tool`, `Prompt`, `Resource` or `ResourceTemplate`, which start-up code can read and edit.
//!
//! An edit is a field of the item. It holds the new value in a struct, so that an edit to null differs from none.

use std::collections::BTreeMap;
use std::rc::Rc;

use serde_json::Value as Json;

use crate::discovery::declaration::{Declaration, Definition, Property, Setting, Variability};
use crate::discovery::flow::domain::{Facet, Object, ObjectId, Role, Value};
use crate::discovery::flow::framework::{Call, DONE};
use crate::discovery::flow::interpreter::{CachedKey, Holder, Machine, part_of};
use crate::discovery::flow::outcome::{Cause, Scope};
use crate::discovery::model::Kind;

/// The field of the struct that an edit is.
const NEW_VALUE: &str = "value";
/// The prefix of the fields for the edits to a resource's template, which is a copy of its own.
const TEMPLATE: &str = "template ";
/// The properties of a tool's `ToolAnnotations`.
const HINTS: [Property; 5] = [
    Property::AnnotationsTitle,
    Property::ReadOnly,
    Property::Destructive,
    Property::Idempotent,
    Property::OpenWorld,
];

/// The field in which an item keeps the edit to a property of one of its `Protocol*` objects.
fn field_of(facet: Facet, property: Property) -> String {
    let prefix = if facet == Facet::ProtocolTemplate {
        TEMPLATE
    } else {
        ""
    };
    format!("{prefix}{}", property.name())
}

/// The edit that sets a property to a value.
fn edit_to(value: Value) -> Value {
    Value::structure([(NEW_VALUE, value)])
}

/// The item whose input schema has been put into this one on every path.
pub(super) fn copied_input(item: &Object) -> Option<Rc<Definition>> {
    match part_of(item.fields.get(Property::InputSchema.name()), NEW_VALUE) {
        Value::InputSchema(source) => Some(source),
        _ => None,
    }
}

/// Whether a resource is a template. `None` if the SDK derives its URI, or the URI is not constant.
fn is_template(definition: &Definition) -> Option<bool> {
    let uri = Declaration::of(definition).setting(Property::Uri);
    Some(uri.constant_text()?.contains('{'))
}

impl Machine<'_> {
    /// Models the getters of an item that the SDK has made.
    pub(super) fn item_property(
        &mut self,
        call: &Call<'_>,
        id: ObjectId,
        definition: &Definition,
    ) -> Option<Value> {
        Some(match call.name {
            "get_ProtocolTool" | "get_ProtocolPrompt" => Value::Facet(Facet::Protocol, id),
            "get_ProtocolResourceTemplate" => Value::Facet(Facet::ProtocolTemplate, id),
            "get_ProtocolResource" => match is_template(definition) {
                Some(true) => Value::Null,
                Some(false) => Value::Facet(Facet::Protocol, id),
                None => Value::Facet(Facet::Protocol, id).join(&Value::Null),
            },
            "get_IsTemplated" => is_template(definition).into(),
            "get_Id" => self.key_of(id),
            "get_Metadata" => self.metadata_of(definition),
            _ => return None,
        })
    }

    /// An item's `Metadata`: its method, then the attributes of the method's class, and then those of the method.
    fn metadata_of(&mut self, definition: &Definition) -> Value {
        let method = Value::Method(Rc::new(definition.method.clone()));
        let class = Value::Type(definition.method.class.ty.clone());
        let mut attributes = Vec::new();
        for owner in [&class, &method] {
            let Some(found) = self.attributes_on(owner, true, None) else {
                return Value::Unknown;
            };
            attributes.extend(found);
        }
        if definition.has_unknown_options || definition.options.contains_key(&Property::Metadata) {
            return Value::Unknown;
        }
        let objects = self.attribute_objects(&attributes);
        self.array_of(std::iter::once(method).chain(objects))
    }

    /// The name or the URI under which a collection holds an item.
    pub(super) fn key_of(&self, id: ObjectId) -> Value {
        let Some(object) = self.state.heap.get(id) else {
            return Value::Unknown;
        };
        let Role::Item(definition) = &object.role else {
            return Value::Unknown;
        };
        let (facet, property) = match definition.kind {
            Kind::Resource => (Facet::ProtocolTemplate, Property::Uri),
            Kind::Tool | Kind::Prompt => (Facet::Protocol, Property::Name),
        };
        if definition.is_handwritten {
            return part_of(&object.read(property.name()), NEW_VALUE);
        }
        // Whether a new name was given before or after the item was added is not followed.
        if object.read(&field_of(facet, property)) != Value::Null {
            return Value::Unknown;
        }
        let mut keys = self.registry.keys.borrow_mut();
        if let Some(cached) = keys.get(&id)
            && Rc::ptr_eq(&cached.definition, definition)
        {
            return cached.key.clone();
        }
        let key = self.original(definition, property);
        keys.insert(
            id,
            CachedKey {
                definition: definition.clone(),
                key: key.clone(),
            },
        );
        key
    }

    /// Models the getters and the setters of an item's `Protocol*` objects.
    pub(super) fn protocol_call(&mut self, call: &Call<'_>) -> Option<Value> {
        let kind = match call.class {
            "Tool" | "ToolAnnotations" | "ToolExecution" => Kind::Tool,
            "Prompt" | "PromptArgument" => Kind::Prompt,
            "Resource" | "ResourceTemplate" => Kind::Resource,
            _ => return None,
        };
        if !call.callee.has_this {
            return None;
        }
        let this = call.receiver()?;
        let (accessor, name) = call.name.split_at_checked("get_".len())?;
        let property = match (call.class, name) {
            ("ToolAnnotations", "Title") => Property::AnnotationsTitle,
            ("ToolExecution", _) => Property::Execution,
            ("PromptArgument", _) => Property::Arguments,
            _ => Property::named(name)?,
        };
        match (this, accessor, &call.values[1..]) {
            (Value::Facet(facet, id), "get_", []) => {
                Some(self.read_property(*facet, *id, property))
            }
            (Value::Facet(facet, id), "set_", [value]) => {
                let item = Value::Object(*id);
                self.set_property(&item, &field_of(*facet, property), edit_to(value.clone()));
                // New annotations replace the earlier edits to single hints.
                if property == Property::Annotations {
                    for hint in HINTS {
                        self.set_property(&item, hint.name(), Value::Null);
                    }
                }
                DONE
            }
            // An object that is not known may be that of any item.
            (Value::Unknown, _, given) => {
                let gives_part = matches!(
                    property,
                    Property::Meta | Property::Icons | Property::Arguments
                );
                if accessor == "set_" || gives_part {
                    self.add_gap(Scope::Property(kind, property), Cause::UnknownTarget);
                }
                self.escape_all(given, &Holder::Blind);
                DONE
            }
            _ => None,
        }
    }

    /// What a property of an item's `Protocol*` object holds: the last edit, or else what the SDK has put there.
    fn read_property(&mut self, facet: Facet, id: ObjectId, property: Property) -> Value {
        let Some(Role::Item(definition)) = self.state.heap.get(id).map(|item| item.role.clone())
        else {
            return Value::Unknown;
        };
        let field = field_of(facet, property);
        let edit = self.property(&Value::Object(id), &field);
        self.map_alternatives(&edit, |machine, edit| match edit {
            Value::Null => machine.read_unedited(id, &definition, property, &field),
            _ => part_of(edit, NEW_VALUE),
        })
    }

    /// What a property holds that has not been edited. `field` is where the item keeps an edit to it.
    fn read_unedited(
        &mut self,
        id: ObjectId,
        definition: &Rc<Definition>,
        property: Property,
        field: &str,
    ) -> Value {
        let has_no_icons = || {
            !definition.has_unknown_options
                && Declaration::of(definition).icons() == Setting::default()
        };
        match property {
            Property::InputSchema if definition.is_handwritten => Value::Unknown,
            _ if definition.is_handwritten => Value::Null,
            Property::InputSchema => Value::InputSchema(definition.clone()),
            Property::Icons if has_no_icons() => Value::Null,
            Property::Annotations if definition.kind == Kind::Tool => {
                self.original_annotations(id, definition)
            }
            // The program can change these in place, so from now on the item lists whatever the object holds.
            Property::Meta
            | Property::Icons
            | Property::Arguments
            | Property::Execution
            | Property::Annotations => {
                let meta = Declaration::of(definition).meta();
                let is_known = property == Property::Meta
                    && meta.variability.is_none()
                    && !definition.has_unknown_options;
                let object = if is_known {
                    self.json_node(&meta.value.unwrap_or_default())
                } else {
                    Value::Unknown
                };
                if object != Value::Null {
                    self.set_property(&Value::Object(id), field, edit_to(object.clone()));
                }
                object
            }
            _ => self.original(definition, property),
        }
    }

    /// The `Annotations` that the SDK has given a tool. They are null unless the tool has some hint.
    fn original_annotations(&self, id: ObjectId, definition: &Definition) -> Value {
        let hints = HINTS.map(|hint| self.original(definition, hint));
        let annotations = Value::Facet(Facet::Annotations, id);
        if hints.iter().all(|hint| *hint == Value::Null) {
            Value::Null
        } else if hints
            .iter()
            .any(|hint| *hint != Value::Null && !hint.may_be_unknown())
        {
            annotations
        } else {
            annotations.join(&Value::Null)
        }
    }

    /// What the SDK has put into a property that holds a text or a flag.
    fn original(&self, definition: &Definition, property: Property) -> Value {
        let declaration = Declaration::of(definition);
        let setting = match property {
            _ if definition.has_unknown_options => return Value::Unknown,
            Property::Name => declaration.name(self.conditions.naming),
            Property::Description if !declaration.may_describe_result(self.world) => {
                declaration.description()
            }
            Property::OutputSchema if declaration.has_text_result() => Setting::default(),
            Property::AnnotationsTitle => declaration.setting(Property::Title),
            Property::Title
            | Property::ReadOnly
            | Property::Destructive
            | Property::Idempotent
            | Property::OpenWorld => declaration.setting(property),
            Property::Uri | Property::MimeType => {
                // The SDK derives these where they are not given.
                let given = declaration.setting(property);
                if given.value.is_some() {
                    given
                } else {
                    Setting::computed()
                }
            }
            _ => Setting::computed(),
        };
        match (setting.variability, setting.value) {
            (None, None) => Value::Null,
            (None, Some(Json::String(text))) => text.into(),
            (None, Some(Json::Bool(flag))) => flag.into(),
            _ => Value::Unknown,
        }
    }

    /// What start-up code has set on the object that the server lists for an item.
    pub(super) fn edits_of(
        &self,
        item: &Object,
        definition: &Definition,
    ) -> BTreeMap<Property, Setting> {
        let mut edits = BTreeMap::new();
        for (field, held) in item.fields.assigned() {
            let is_of_template = field.starts_with(TEMPLATE);
            let Some(property) = Property::named(field.trim_start_matches(TEMPLATE)) else {
                continue;
            };
            // A resource is listed either as itself or as its template, and only the edits to that one show.
            let is_listed = if definition.kind == Kind::Resource {
                is_template(definition).map(|is_template| is_template == is_of_template)
            } else {
                Some(true)
            };
            let value = held
                .non_null()
                .map_or(Value::Unknown, |edited| part_of(&edited, NEW_VALUE));
            let mut setting = self.setting_for(property, &value);
            if is_listed.is_none() || held.may_be_null() {
                // The best prediction of a property that may not be edited is what the SDK put there.
                setting = Setting {
                    value: None,
                    variability: setting.variability.or(Some(Variability::Conditional)),
                };
            }
            if is_listed != Some(false) {
                edits.insert(property, setting);
            }
        }
        edits
    }
}
