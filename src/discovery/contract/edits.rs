//! Applies what start-up code has set on an item after the SDK made it.

use super::described::DescribedItem;
use super::entries::ListEntry;
use super::item::Describer;
use super::placement::Placement;
use crate::discovery::declaration::{Declaration, Property, Setting};
use crate::discovery::model::{Field, Key, List};

impl Describer<'_> {
    /// Changes an item as the start-up code does.
    pub(super) fn apply_edits(
        &self,
        declaration: &Declaration<'_>,
        entry: &ListEntry,
        described: &mut DescribedItem,
    ) {
        for (property, edit) in &entry.edits {
            self.apply_edit(declaration, *property, edit, described);
        }
        if let Some(source) = &entry.input_from {
            let source = self.describe(&ListEntry::new(source.clone()));
            copy_input_schema(source, described);
        }
    }

    /// Sets one property. A value that is not constant leaves a doubt, and is set only if it has a prediction.
    fn apply_edit(
        &self,
        declaration: &Declaration<'_>,
        property: Property,
        edit: &Setting,
        described: &mut DescribedItem,
    ) {
        let name = property.name();
        let placement = Placement::of(property);
        if edit.variability.is_some() {
            let reason = format!("start-up code sets its {name} to what is not constant");
            if placement == Placement::Whole {
                described.doubt_key(reason);
            } else {
                described.doubt(placement.field(), reason);
            }
            if edit.value.is_none() {
                return;
            }
        }
        let value = edit.value.clone();
        match (property, placement) {
            (Property::Name, _) if value.is_some() => described.item.set(Key::Name, value),
            // A resource stays in its list, whatever its new URI holds.
            (Property::Uri, _) if described.list == List::Resources && value.is_some() => {
                described.item.set(Key::Uri, value);
            }
            (Property::OutputSchema, _) => self.set_output_schema(declaration, value, described),
            (_, Placement::Key(key)) => described.item.set(key, value),
            (_, Placement::Annotation(key)) => described.item.set_annotation(key, value),
            (_, Placement::Whole) => described.doubt_key(format!("start-up code sets its {name}")),
        }
    }
}

/// Gives an item the input schema of another item, with the doubts about that schema.
fn copy_input_schema(source: DescribedItem, target: &mut DescribedItem) {
    let schema = source.item[Key::InputSchema].clone();
    target.item.set(Key::InputSchema, Some(schema));
    let whole_schema = Field::from(Key::InputSchema);
    for (field, reason) in source.doubts {
        if field == Field::Everything {
            target.doubt(Key::InputSchema, reason);
        } else if field.touches(&whole_schema) {
            target.doubt(field, reason);
        }
    }
}
