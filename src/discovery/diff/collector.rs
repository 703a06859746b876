//! Collects the changes between two modes. Other files of this folder add the comparisons that fill it.

use serde_json::Value;

use super::prose;
use super::schema::{self, Reserve, Role, SchemaChange};
use crate::discovery::model::{Change, ChangeId, Contract, Doubts, Field, Impact, List};

/// The two sides of one mode, and the changes that have been found between them.
pub struct Collector<'a> {
    pub old: &'a Contract,
    pub new: &'a Contract,
    pub old_doubts: &'a Doubts<'a>,
    pub new_doubts: &'a Doubts<'a>,
    /// The list and the old key of the item that is being compared. It is `None` for the server itself.
    pub subject: Option<(List, &'a str)>,
    pub changes: Vec<Change>,
    pub reserve: &'a mut Reserve,
}

impl Collector<'_> {
    /// Adds a change in a field of the subject, with the reason why either side is in doubt about that field.
    ///
    /// It returns the change, so that the caller can add to it.
    pub fn add(
        &mut self,
        id: ChangeId,
        class: Impact,
        field: impl Into<Field>,
        predicate: impl Into<String>,
    ) -> &mut Change {
        let field = field.into();
        let (list, key) = self.subject.unzip();
        let mut change = Change::new(id, class, self.subject, predicate.into());
        let doubt = self
            .old_doubts
            .about(list, key, &field)
            .or_else(|| self.new_doubts.about(list, key, &field));
        change.uncertain = doubt.map(str::to_owned);
        if field != Field::Listed {
            change.field = field.name().trim_start_matches('/').to_owned();
        }
        let index = self.changes.len();
        self.changes.push(change);
        &mut self.changes[index]
    }

    /// Adds a change of wording if two texts differ. `noun` names them in the message, as in "its title".
    pub fn compare_wording(
        &mut self,
        field: impl Into<Field>,
        noun: &str,
        old: &Value,
        new: &Value,
    ) {
        let Some(how) = prose::change(old, new) else {
            return;
        };
        let predicate = if self.subject.is_some() {
            format!("changed {noun}: {how}")
        } else {
            format!("{noun} changed: {how}")
        };
        self.add(ChangeId::WordingChanged, Impact::Wording, field, predicate);
    }

    /// Adds the changes between two schemas of the subject.
    pub fn compare_schemas(&mut self, field: Field, role: Role, old: &Value, new: &Value) {
        for found in schema::compare(old, new, role, self.reserve) {
            self.add_schema_change(field.clone(), found);
        }
    }

    fn add_schema_change(&mut self, field: Field, found: SchemaChange) {
        let predicate = if found.is_guess {
            format!("perhaps {}", found.predicate)
        } else {
            found.predicate
        };
        let change = self.add(found.id, found.class, field, predicate);
        change.is_guess = found.is_guess;
        change.path = found.path;
        change.new_path = found.new_path;
        change.example = found.example;
    }
}
