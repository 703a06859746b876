//! An item's `Tool`, `Prompt`, `Resource` or `ResourceTemplate`, which start-up code can read and edit.
//!
//! An edit is a field of the item. It holds the new value in a struct, so that an edit to null differs from none.

use std::collections::BTreeMap;
use std::rc::Rc;

use serde_json::Value as Json;

use crate::discovery::declaration::Declaration;
use crate::discovery::flow::domain::{Facet, Object, ObjectId, Role, Value};
use crate::discovery::flow::framework::{Call, DONE};
use crate::discovery::flow::interpreter::{Holder, Machine, part_of};
use crate::discovery::flow::{Cause, Definition, Property, Scope, Setting, Variability};
use crate::discovery::model::Kind;

const NEW_VALUE: &str = "value";
/// Starts the fields for the edits to a resource's template, which is a copy of its own.
const TEMPLATE: &str = "template ";
const HINTS: [Property; 5] = [
    Property::AnnotationsTitle,
    Property::ReadOnly,
    Property::Destructive,
    Property::Idempotent,
    Property::OpenWorld,
];

fn field_of(facet: Facet, property: Property) -> String {
    format!(
        "{}{}",
        if facet == Facet::ProtocolTemplate {
            TEMPLATE
        } else {
            ""
        },
        property.name()
    )
}

fn edit(value: Value) -> Value {
    Value::Struct(Rc::new([(NEW_VALUE, value)].into_iter().collect()))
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
    Some(
        Declaration::of(definition)
            .setting(Property::Uri)
            .constant_text()?
            .contains('{'),
    )
}

impl Machine<'_> {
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
                None => Value::Facet(Facet::Protocol, id).or(&Value::Null),
            },
            "get_IsTemplated" => is_template(definition).into(),
            "get_Id" => self.key_of(id),
            "get_Metadata" => self.metadata_of(definition),
            _ => return None,
        })
    }

    /// The method, then the attributes of its class and its own.
    fn metadata_of(&mut self, definition: &Definition) -> Value {
        let method = Value::Method(Rc::new(definition.method.clone()));
        let owners = [
            Value::Type(definition.method.class.ty.clone()),
            method.clone(),
        ];
        let attributes: Option<Vec<_>> = owners
            .iter()
            .map(|owner| self.attributes_on(owner, true, None))
            .collect();
        let is_derived = !definition.has_unknown_options
            && !definition.options.contains_key(&Property::Metadata);
        let Some(attributes) = attributes.filter(|_| is_derived) else {
            return Value::Unknown;
        };
        let objects: Vec<Value> = attributes
            .iter()
            .flatten()
            .map(|(ty, attribute)| self.attribute_object(ty, attribute))
            .collect();
        self.array_of([method].into_iter().chain(objects))
    }

    /// The name or the URI under which a collection holds an item.
    pub(super) fn key_of(&self, id: ObjectId) -> Value {
        let Some(
            object @ Object {
                role: Role::Item(definition),
                ..
            },
        ) = self.state.heap.get(id)
        else {
            return Value::Unknown;
        };
        let (facet, property) = if definition.kind == Kind::Resource {
            (Facet::ProtocolTemplate, Property::Uri)
        } else {
            (Facet::Protocol, Property::Name)
        };
        if definition.is_handwritten {
            return part_of(&object.read(property.name()), NEW_VALUE);
        }
        // Whether a new name was given before or after the item was added is not followed.
        if object.read(&field_of(facet, property)) != Value::Null {
            return Value::Unknown;
        }
        let mut keys = self.registry.keys.borrow_mut();
        if !keys
            .get(&id)
            .is_some_and(|(source, _)| Rc::ptr_eq(source, definition))
        {
            keys.insert(
                id,
                (definition.clone(), self.original(definition, property)),
            );
        }
        keys[&id].1.clone()
    }

    pub(super) fn protocol_call(&mut self, call: &Call<'_>) -> Option<Value> {
        let kind = match call.class {
            "Tool" | "ToolAnnotations" | "ToolExecution" => Kind::Tool,
            "Prompt" | "PromptArgument" => Kind::Prompt,
            "Resource" | "ResourceTemplate" => Kind::Resource,
            _ => return None,
        };
        let this = call
            .values
            .first()
            .filter(|_| call.callee.has_this && !call.is_constructor())?;
        let (accessor, name) = call.name.split_at_checked(4)?;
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
                self.set_property(&item, &field_of(*facet, property), edit(value.clone()));
                for hint in HINTS
                    .into_iter()
                    .filter(|_| property == Property::Annotations)
                {
                    self.set_property(&item, hint.name(), Value::Null);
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
                given
                    .iter()
                    .for_each(|value| self.escape(value, &Holder::Blind));
                DONE
            }
            _ => None,
        }
    }

    fn read_property(&mut self, facet: Facet, id: ObjectId, property: Property) -> Value {
        let Some(Object {
            role: Role::Item(definition),
            ..
        }) = self.state.heap.get(id).cloned()
        else {
            return Value::Unknown;
        };
        let item = Value::Object(id);
        let field = field_of(facet, property);
        self.for_each(&self.property(&item, &field), |machine, held| {
            match (held, property) {
                (Value::Null, Property::InputSchema) if definition.is_handwritten => Value::Unknown,
                (Value::Null, _) if definition.is_handwritten => Value::Null,
                (Value::Null, Property::InputSchema) => Value::InputSchema(definition.clone()),
                (Value::Null, Property::Icons)
                    if !definition.has_unknown_options
                        && Declaration::of(&definition).icons() == Setting::default() =>
                {
                    Value::Null
                }
                (Value::Null, Property::Annotations) if definition.kind == Kind::Tool => {
                    let hints = HINTS.map(|hint| machine.original(&definition, hint));
                    let annotations = Value::Facet(Facet::Annotations, id);
                    match hints.iter().all(|hint| *hint == Value::Null) {
                        true => Value::Null,
                        false
                            if hints
                                .iter()
                                .any(|hint| *hint != Value::Null && !hint.may_be_unknown()) =>
                        {
                            annotations
                        }
                        false => annotations.or(&Value::Null),
                    }
                }
                // The program can change these in place, so from now on the item lists whatever the object holds.
                (
                    Value::Null,
                    Property::Meta
                    | Property::Icons
                    | Property::Arguments
                    | Property::Execution
                    | Property::Annotations,
                ) => {
                    let meta = Declaration::of(&definition).meta();
                    let is_known = property == Property::Meta
                        && meta.variability.is_none()
                        && !definition.has_unknown_options;
                    let part = if is_known {
                        machine.json_node(&meta.value.unwrap_or_default())
                    } else {
                        Value::Unknown
                    };
                    if part != Value::Null {
                        machine.set_property(&item, &field, edit(part.clone()));
                    }
                    part
                }
                (Value::Null, _) => machine.original(&definition, property),
                _ => part_of(held, NEW_VALUE),
            }
        })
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
            Property::Uri | Property::MimeType => Some(declaration.setting(property))
                .filter(|each| each.value.is_some())
                .unwrap_or_else(Setting::computed),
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
        for (field, held) in item.fields.iter().filter(|(_, held)| **held != Value::Null) {
            let is_of_template = field.starts_with(TEMPLATE);
            let Some(property) = Property::named(field.trim_start_matches(TEMPLATE)) else {
                continue;
            };
            let is_listed = if definition.kind == Kind::Resource {
                is_template(definition).map(|is_template| is_template == is_of_template)
            } else {
                Some(true)
            };
            let value = held
                .filter(|each| *each != Value::Null)
                .map_or(Value::Unknown, |edited| part_of(&edited, NEW_VALUE));
            let mut setting = self.setting_of(&value, property.is_flag());
            if is_listed.is_none() || held.alternatives().contains(&Value::Null) {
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
