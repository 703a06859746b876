//! The changes in what a tool returns: its output schema, and the JSON in its text.

use std::borrow::Cow;

use serde_json::Value;

use super::collector::Collector;
use super::schema::Role;
use crate::discovery::model::{
    ChangeId, Contract, Field, Impact, Item, Key, List, dangling_references, move_references,
};

/// An output schema as it was meant.
struct MendedSchema<'a> {
    schema: Cow<'a, Value>,
    /// Whether the schema had the dangling `$ref`s that the SDK's wrapper leaves up to 1.4.
    was_broken: bool,
}

impl<'a> MendedSchema<'a> {
    fn of(written: &'a Value) -> Self {
        let was_broken = dangling_references(written).next().is_some();
        let mut schema = Cow::Borrowed(written);
        if was_broken {
            move_references(schema.to_mut(), "/properties/result");
        }
        Self { schema, was_broken }
    }
}

/// Whether a contract would hold the shape of a text result. One from an earlier release or a running server does not.
fn records_results(contract: &Contract) -> bool {
    let has_transports = contract
        .server
        .as_ref()
        .is_some_and(|profile| !profile.transports.is_empty());
    !contract.results.is_empty() || has_transports
}

impl Collector<'_> {
    /// Compares two output schemas, each of which is null for a tool that has none.
    pub fn compare_output_schemas(&mut self, old: &Value, new: &Value) {
        let field = Key::OutputSchema;
        if old.is_null() && new.is_null() {
            return;
        }
        if old.is_null() {
            let predicate = "now has an output schema";
            self.add(
                ChangeId::OutputSchemaAdded,
                Impact::Compatible,
                field,
                predicate,
            );
            return;
        }
        if new.is_null() {
            let predicate = "no longer has an output schema";
            self.add(
                ChangeId::OutputSchemaRemoved,
                Impact::Breaking,
                field,
                predicate,
            );
            return;
        }
        let old = MendedSchema::of(old);
        let new = MendedSchema::of(new);
        if old.was_broken && !new.was_broken {
            let predicate = "no longer has a dangling $ref in its output schema";
            self.add(
                ChangeId::ReferenceMended,
                Impact::Compatible,
                field,
                predicate,
            );
        } else if new.was_broken && !old.was_broken {
            let predicate = "now has a dangling $ref in its output schema";
            self.add(
                ChangeId::ReferenceBroken,
                Impact::Breaking,
                field,
                predicate,
            );
        }
        self.compare_schemas(field.into(), Role::Output, &old.schema, &new.schema);
    }

    /// Compares the shapes of the JSON that the SDK writes into a tool's text.
    pub fn compare_text_results(&mut self, old: &Item, new: &Item) {
        let Some(old_shape) = self.old.results.get(List::Tools.key(old)) else {
            return;
        };
        let field = Field::Pointer("/results".to_owned());
        if let Some(new_shape) = self.new.results.get(List::Tools.key(new)) {
            self.compare_schemas(field, Role::TextResult, old_shape, new_shape);
        } else if records_results(self.new) && new[Key::OutputSchema].is_null() {
            let predicate = "no longer has JSON of a known shape as its text result";
            self.add(
                ChangeId::TextResultChanged,
                Impact::Undecided,
                field,
                predicate,
            );
        }
    }
}
