//! The changes in one tool, prompt or resource.

use std::borrow::Cow;
use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::schema::{self, Role};
use super::{Report, prose, renames};
use crate::discovery::model::{
    ChangeId, Contract, Doubt, Field, Impact, Item, Key, List, dangling_references,
    move_references, pointer_step, same_json,
};

/// The fields that only people read.
const WORDING: [Key; 4] = [Key::Name, Key::Title, Key::Description, Key::Icons];

/// A prompt's arguments as a schema, or a tool's own.
fn input(list: List, item: &Item) -> Cow<'_, Value> {
    if list == List::Tools {
        return Cow::Borrowed(&item[Key::InputSchema]);
    }
    let properties: Value = item
        .arguments()
        .map(|each| {
            (
                each.name,
                json!({"type": "string", "description": each.description}),
            )
        })
        .collect();
    let required: Vec<&str> = item
        .arguments()
        .filter(|each| each.is_required)
        .map(|each| each.name)
        .collect();
    Cow::Owned(json!({"type": "object", "properties": properties, "required": required}))
}

/// An output schema as it was meant, and whether it had the dangling `$ref`s that the SDK's wrapper leaves up to 1.4.
fn mended(schema: &Value) -> (Cow<'_, Value>, bool) {
    if dangling_references(schema).next().is_none() {
        return (Cow::Borrowed(schema), false);
    }
    let mut mended = schema.clone();
    move_references(&mut mended, "/properties/result");
    (Cow::Owned(mended), true)
}

/// Whether a contract would hold the shape of a text result. One from an earlier release or a running server does not.
fn records_results(contract: &Contract) -> bool {
    !contract.results.is_empty()
        || contract
            .server
            .as_ref()
            .is_some_and(|profile| !profile.transports.is_empty())
}

impl Report<'_> {
    /// The arguments of a call that an item takes.
    fn call(&mut self, list: List, item: &Item) -> Option<Value> {
        let takes_arguments = matches!(list, List::Tools | List::Prompts);
        takes_arguments
            .then(|| schema::example(&input(list, item), self.reserve))
            .flatten()
    }

    pub(super) fn removal(&mut self, list: List, old: &Item) {
        let example = self.call(list, old);
        self.add(
            ChangeId::ItemRemoved,
            Impact::Breaking,
            Field::Listed,
            "was removed",
        )
        .example = example;
    }

    pub(super) fn item(&mut self, list: List, old: &Item, new: &Item) {
        self.new_doubts(list, list.key(old), list.key(new));
        if list == List::Tools {
            self.text_result(old, new);
        }
        if old == new {
            return;
        }
        if list.key(old) != list.key(new) {
            self.rename(list, old, list.key(new));
        }
        for key in WORDING.into_iter().filter(|key| *key != list.key_field()) {
            self.wording(key, &format!("its {}", key.name()), &old[key], &new[key]);
        }
        self.task_support(old, new);
        self.plain_fields(old, new);
        self.hints(old, new);
        match list {
            List::Tools => {
                self.schemas(
                    Key::InputSchema.into(),
                    Role::Input,
                    &old[Key::InputSchema],
                    &new[Key::InputSchema],
                );
                self.output(&old[Key::OutputSchema], &new[Key::OutputSchema]);
            }
            List::Prompts => self.schemas(
                Key::Arguments.into(),
                Role::Input,
                &input(list, old),
                &input(list, new),
            ),
            _ => self.wording(
                Key::Annotations,
                "its annotations",
                &old[Key::Annotations],
                &new[Key::Annotations],
            ),
        }
    }

    fn rename(&mut self, list: List, old: &Item, new_key: &str) {
        let change =
            if list == List::ResourceTemplates && renames::take_same_uris(list.key(old), new_key) {
                let predicate = format!("is now written `{new_key}`, and takes the same URIs");
                self.add(
                    ChangeId::TemplateVariableRenamed,
                    Impact::Compatible,
                    Key::UriTemplate,
                    predicate,
                )
            } else {
                let example = self.call(list, old);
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

    /// What the old contract was sure of and the new one is not.
    fn new_doubts(&mut self, list: List, old_key: &str, new_key: &str) {
        let [before, now] = self.doubts;
        let is_about_item =
            |doubt: &&Doubt| !matches!(doubt.field, Field::Instructions | Field::ProtocolVersion);
        let was_known = |doubt: &&Doubt| {
            before
                .around(Some(list), Some(old_key))
                .any(|old| old.field.covers(&doubt.field))
        };
        let new = now
            .around(Some(list), Some(new_key))
            .filter(is_about_item)
            .filter(|doubt| !was_known(doubt));
        let mut told: Vec<&Field> = Vec::new();
        for doubt in new {
            if told.iter().any(|field| field.covers(&doubt.field)) {
                continue;
            }
            told.push(&doubt.field);
            let is_wording = WORDING
                .into_iter()
                .any(|key| Field::from(key).covers(&doubt.field));
            let predicate = match &doubt.field {
                Field::Listed => "was certain, and may now be missing".to_owned(),
                Field::Pointer(pointer) => {
                    format!("was certain, and its `{pointer}` is now in doubt")
                }
                _ => "was certain, and is now in doubt".to_owned(),
            };
            let class = if is_wording {
                Impact::Wording
            } else {
                Impact::Undecided
            };
            let id = if is_wording {
                ChangeId::WordingChanged
            } else {
                ChangeId::ItemInDoubt
            };
            self.add(id, class, doubt.field.clone(), predicate)
                .uncertain = Some(doubt.reason.clone());
        }
    }

    fn plain_fields(&mut self, old: &Item, new: &Item) {
        for (key, id, class) in [
            (Key::MimeType, ChangeId::MimeTypeChanged, Impact::Breaking),
            (Key::Meta, ChangeId::MetaChanged, Impact::Compatible),
            (Key::Size, ChangeId::WordingChanged, Impact::Wording),
        ] {
            // Naming the type of what had none in particular breaks no client.
            let had_none = old[key].is_null() || old[key] == "application/octet-stream";
            if let Some(how) = prose::change(&old[key], &new[key]) {
                let class = if had_none {
                    class.min(Impact::Compatible)
                } else {
                    class
                };
                self.add(id, class, key, format!("changed its {}: {how}", key.name()));
            }
        }
        let names: BTreeSet<&String> = old.fields().keys().chain(new.fields().keys()).collect();
        for name in names
            .into_iter()
            .filter(|name| Key::ALL.iter().all(|key| key.name() != *name))
        {
            let [before, now] =
                [old, new].map(|item| item.fields().get(name).unwrap_or(&Value::Null));
            if !same_json(before, now) {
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

    fn output(&mut self, old: &Value, new: &Value) {
        let mut add = |id: ChangeId, class: Impact, predicate: &str| {
            self.add(id, class, Key::OutputSchema, predicate);
        };
        match (old.is_null(), new.is_null()) {
            (true, true) => {}
            (true, false) => add(
                ChangeId::OutputSchemaAdded,
                Impact::Compatible,
                "now has an output schema",
            ),
            (false, true) => add(
                ChangeId::OutputSchemaRemoved,
                Impact::Breaking,
                "no longer has an output schema",
            ),
            (false, false) => {
                let [(old, was_broken), (new, is_broken)] = [old, new].map(mended);
                if was_broken && !is_broken {
                    let predicate = "no longer has a dangling $ref in its output schema";
                    add(ChangeId::ReferenceMended, Impact::Compatible, predicate);
                } else if is_broken && !was_broken {
                    add(
                        ChangeId::ReferenceBroken,
                        Impact::Breaking,
                        "now has a dangling $ref in its output schema",
                    );
                }
                self.schemas(Key::OutputSchema.into(), Role::Output, &old, &new);
            }
        }
    }

    /// The JSON that the SDK writes into a tool's text.
    fn text_result(&mut self, old: &Item, new: &Item) {
        let field = || Field::Pointer("/results".to_owned());
        let [before, now] = self.contracts;
        match (
            before.results.get(List::Tools.key(old)),
            now.results.get(List::Tools.key(new)),
        ) {
            (Some(old), Some(new)) => self.schemas(field(), Role::TextResult, old, new),
            (Some(_), None) if records_results(now) && new[Key::OutputSchema].is_null() => {
                let predicate = "no longer has JSON of a known shape as its text result";
                self.add(
                    ChangeId::TextResultChanged,
                    Impact::Undecided,
                    field(),
                    predicate,
                );
            }
            _ => {}
        }
    }

    fn schemas(&mut self, field: Field, role: Role, old: &Value, new: &Value) {
        for found in schema::compare(old, new, role, self.reserve) {
            let change = self.add(found.id, found.class, field.clone(), found.predicate);
            (change.path, change.new_path, change.example) =
                (found.path, found.new_path, found.example);
        }
    }
}
