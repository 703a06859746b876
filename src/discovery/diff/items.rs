//! The changes in one tool, prompt or resource.

use std::borrow::Cow;
use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use super::collector::Collector;
use super::schema::{self, Role};
use super::{prose, renames};
use crate::discovery::model::{
    ChangeId, Doubt, Field, Impact, Item, Key, List, pointer_step, same_json,
};

/// The fields that only people read.
const WORDING: [Key; 4] = [Key::Name, Key::Title, Key::Description, Key::Icons];

/// A tool's input schema, or a prompt's arguments written as a schema.
fn input_schema(list: List, item: &Item) -> Cow<'_, Value> {
    if list == List::Tools {
        return Cow::Borrowed(&item[Key::InputSchema]);
    }
    let mut properties = Map::new();
    let mut required = Vec::new();
    for argument in item.arguments() {
        let schema = json!({"type": "string", "description": argument.description});
        properties.insert(argument.name.to_owned(), schema);
        if argument.is_required {
            required.push(argument.name);
        }
    }
    Cow::Owned(json!({"type": "object", "properties": properties, "required": required}))
}

impl Collector<'_> {
    /// Adds the change for an item that only the old side has.
    pub fn add_removal(&mut self, list: List, old: &Item) {
        let example = self.example_call(list, old);
        let change = self.add(
            ChangeId::ItemRemoved,
            Impact::Breaking,
            Field::Listed,
            "was removed",
        );
        change.example = example;
    }

    /// Adds all the changes of an item that both sides have, perhaps under different keys.
    pub fn compare_item(&mut self, list: List, old: &Item, new: &Item) {
        self.compare_doubts(list, list.key(old), list.key(new));
        if list == List::Tools {
            self.compare_text_results(old, new);
        }
        if old == new {
            return;
        }
        if list.key(old) != list.key(new) {
            self.add_rename(list, old, list.key(new));
        }
        for key in WORDING {
            if key != list.key_field() {
                self.compare_wording(key, &format!("its {}", key.name()), &old[key], &new[key]);
            }
        }
        self.compare_task_support(old, new);
        self.compare_plain_fields(old, new);
        self.compare_unknown_fields(old, new);
        self.compare_hints(old, new);
        match list {
            List::Tools => {
                self.compare_inputs(Key::InputSchema, list, old, new);
                self.compare_output_schemas(&old[Key::OutputSchema], &new[Key::OutputSchema]);
            }
            List::Prompts => self.compare_inputs(Key::Arguments, list, old, new),
            List::Resources | List::ResourceTemplates => {
                let key = Key::Annotations;
                self.compare_wording(key, "its annotations", &old[key], &new[key]);
            }
        }
    }

    /// Compares the arguments of a tool or a prompt, which the field `key` declares.
    fn compare_inputs(&mut self, key: Key, list: List, old: &Item, new: &Item) {
        let old = input_schema(list, old);
        let new = input_schema(list, new);
        self.compare_schemas(key.into(), Role::Input, &old, &new);
    }

    /// The arguments of a call that a tool or a prompt accepts.
    fn example_call(&mut self, list: List, item: &Item) -> Option<Value> {
        match list {
            List::Tools | List::Prompts => schema::example(&input_schema(list, item), self.reserve),
            List::Resources | List::ResourceTemplates => None,
        }
    }

    fn add_rename(&mut self, list: List, old: &Item, new_key: &str) {
        let takes_same_uris =
            list == List::ResourceTemplates && renames::take_same_uris(list.key(old), new_key);
        let change = if takes_same_uris {
            let predicate = format!("is now written `{new_key}`, and takes the same URIs");
            self.add(
                ChangeId::TemplateVariableRenamed,
                Impact::Compatible,
                Key::UriTemplate,
                predicate,
            )
        } else {
            let example = self.example_call(list, old);
            let predicate = format!("was removed, and is probably renamed to `{new_key}`");
            let change = self.add(
                ChangeId::ItemRenamed,
                Impact::Breaking,
                Field::Listed,
                predicate,
            );
            change.example = example;
            change
        };
        change.renamed_to = Some(new_key.to_owned());
    }

    /// Adds a change for each part of an item that the old contract was sure of and the new one is not.
    fn compare_doubts(&mut self, list: List, old_key: &str, new_key: &str) {
        let mut reported: Vec<&Field> = Vec::new();
        for doubt in self.new_doubts.around(Some(list), Some(new_key)) {
            if matches!(doubt.field, Field::Instructions | Field::ProtocolVersion) {
                continue;
            }
            let was_in_doubt = self
                .old_doubts
                .around(Some(list), Some(old_key))
                .any(|old| old.field.covers(&doubt.field));
            let is_reported = reported.iter().any(|field| field.covers(&doubt.field));
            if !was_in_doubt && !is_reported {
                reported.push(&doubt.field);
                self.add_new_doubt(doubt);
            }
        }
    }

    fn add_new_doubt(&mut self, doubt: &Doubt) {
        let predicate = match &doubt.field {
            Field::Listed => "was certain, and may now be missing".to_owned(),
            Field::Pointer(pointer) => format!("was certain, and its `{pointer}` is now in doubt"),
            _ => "was certain, and is now in doubt".to_owned(),
        };
        let is_wording = WORDING
            .into_iter()
            .any(|key| Field::from(key).covers(&doubt.field));
        let (id, class) = if is_wording {
            (ChangeId::WordingChanged, Impact::Wording)
        } else {
            (ChangeId::ItemInDoubt, Impact::Undecided)
        };
        let change = self.add(id, class, doubt.field.clone(), predicate);
        change.uncertain = Some(doubt.reason.clone());
    }

    /// Compares the MIME type, `_meta` and the size, in which any difference is one change.
    fn compare_plain_fields(&mut self, old: &Item, new: &Item) {
        // Naming the type of what had none in particular breaks no client.
        let old_type = &old[Key::MimeType];
        let class_of_type = if old_type.is_null() || old_type == "application/octet-stream" {
            Impact::Compatible
        } else {
            Impact::Breaking
        };
        for (key, id, class) in [
            (Key::MimeType, ChangeId::MimeTypeChanged, class_of_type),
            (Key::Meta, ChangeId::MetaChanged, Impact::Compatible),
            (Key::Size, ChangeId::WordingChanged, Impact::Wording),
        ] {
            if let Some(how) = prose::change(&old[key], &new[key]) {
                self.add(id, class, key, format!("changed its {}: {how}", key.name()));
            }
        }
    }

    /// Adds an undecided change for each differing field that is no known `Key`.
    fn compare_unknown_fields(&mut self, old: &Item, new: &Item) {
        let names: BTreeSet<&String> = old.fields().keys().chain(new.fields().keys()).collect();
        for name in names {
            if Key::ALL.iter().any(|key| key.name() == name) {
                continue;
            }
            let old_value = old.fields().get(name).unwrap_or(&Value::Null);
            let new_value = new.fields().get(name).unwrap_or(&Value::Null);
            if !same_json(old_value, new_value) {
                let field = Field::Pointer(format!("/{}", pointer_step(name)));
                let predicate = format!("changed `{name}`, a field that is not understood");
                self.add(
                    ChangeId::KeywordNotUnderstood,
                    Impact::Undecided,
                    field,
                    predicate,
                );
            }
        }
    }
}
