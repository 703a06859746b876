//! What start-up code has set on an item after the SDK made it.

use serde_json::Value as Json;

use super::entries::Entry;
use super::item::{Described, Describer};
use crate::discovery::declaration::Declaration;
use crate::discovery::flow::{Property, Setting};
use crate::discovery::model::{Field, Hint, Key, List};

/// The properties that are a tool's hints, in the order in which the SDK writes them.
pub(super) const HINTS: [(Property, Hint); 4] = [
    (Property::Destructive, Hint::Destructive),
    (Property::Idempotent, Hint::Idempotent),
    (Property::OpenWorld, Hint::OpenWorld),
    (Property::ReadOnly, Hint::ReadOnly),
];

/// Where a property shows in an item.
enum Place {
    Key(Key),
    Annotation(&'static str),
    /// It decides which item this is, or more than one key.
    Whole,
}

fn place_of(property: Property) -> Place {
    if let Some((_, hint)) = HINTS.iter().find(|(own, _)| *own == property) {
        return Place::Annotation(hint.name());
    }
    Place::Key(match property {
        Property::AnnotationsTitle => return Place::Annotation(Key::Title.name()),
        Property::Title => Key::Title,
        Property::Description => Key::Description,
        Property::MimeType => Key::MimeType,
        Property::Size => Key::Size,
        Property::Icons => Key::Icons,
        Property::Meta => Key::Meta,
        Property::Arguments => Key::Arguments,
        Property::InputSchema => Key::InputSchema,
        Property::OutputSchema => Key::OutputSchema,
        Property::Execution => Key::Execution,
        Property::Annotations => Key::Annotations,
        _ => return Place::Whole,
    })
}

/// What is in doubt where a property is not known.
pub(super) fn field_of(property: Property) -> Field {
    match place_of(property) {
        Place::Key(key) => key.into(),
        Place::Annotation(name) => Field::within(Key::Annotations, &format!("/{name}")),
        Place::Whole => Field::Everything,
    }
}

impl Describer<'_> {
    pub(super) fn apply_edits(
        &self,
        declaration: &Declaration<'_>,
        entry: &Entry,
        described: &mut Described,
    ) {
        for (property, edit) in &entry.edits {
            self.apply_edit(declaration, *property, edit, described);
        }
        if let Some(source) = &entry.input_from {
            let source = self.describe(&Entry::new(source.clone()));
            described.item.set(
                Key::InputSchema,
                Some(source.item[Key::InputSchema].clone()),
            );
            let whole = Field::from(Key::InputSchema);
            for (field, reason) in source
                .doubts
                .into_iter()
                .filter(|(field, _)| field.touches(&whole))
            {
                described.doubt(
                    if field == Field::Everything {
                        whole.clone()
                    } else {
                        field
                    },
                    reason,
                );
            }
        }
    }

    fn apply_edit(
        &self,
        declaration: &Declaration<'_>,
        property: Property,
        edit: &Setting,
        described: &mut Described,
    ) {
        let reason = format!(
            "start-up code sets its {} to what is not constant",
            property.name()
        );
        if edit.variability.is_some() && matches!(place_of(property), Place::Whole) {
            described.may_have_other_key = Some(reason.clone());
        }
        if edit.variability.is_some() {
            described.doubt(field_of(property), reason);
        }
        if edit.variability.is_some() && edit.value.is_none() {
            return;
        }
        let value: Option<Json> = edit.value.clone();
        match (property, place_of(property)) {
            (Property::Name, _) if value.is_some() => described.item.set(Key::Name, value),
            // A resource stays in its list, whatever its new URI holds.
            (Property::Uri, _) if described.list == List::Resources && value.is_some() => {
                described.item.set(Key::Uri, value)
            }
            (Property::OutputSchema, _) => self.set_output_schema(declaration, value, described),
            (_, Place::Key(key)) => described.item.set(key, value),
            (_, Place::Annotation(name)) => described.item.set_annotation(name, value),
            (_, Place::Whole) => {
                let reason = format!("start-up code sets its {}", property.name());
                described.may_have_other_key = Some(reason.clone());
                described.doubt(Field::Everything, reason);
            }
        }
    }
}
