//! Two contracts to the changes between them.

mod inclusion;
mod patterns;
mod prose;
mod renames;
mod samples;
mod schemas;
mod variants;

use serde_json::{Value, json};

use super::model::{
    Change, Contract, Doubts, Field, Hint, Impact, Item, Key, List, TaskSupport, dangling_references, move_references,
};

/// The gravest first.
///
/// Two programs with equally many modes are compared mode by mode, and any others by all that they may list.
pub fn diff(old: &Contract, new: &Contract) -> Vec<Change> {
    let mut changes = Vec::new();
    if old.other_modes.len() == new.other_modes.len() {
        for (old, new) in old.modes().iter().zip(new.modes()) {
            let is_new = |change: &Change| changes.iter().all(|known: &Change| known.message != change.message);
            let found: Vec<Change> = diff_mode(old, &new).into_iter().filter(is_new).collect();
            changes.extend(found);
        }
    } else {
        changes = diff_mode(&old.across_modes(), &new.across_modes());
    }
    changes.sort_by_key(|change| std::cmp::Reverse(change.class));
    changes
}

fn diff_mode(old: &Contract, new: &Contract) -> Vec<Change> {
    let (mut changes, doubts) = (Vec::new(), [old.doubts(), new.doubts()]);
    let is_whole = old.format_version > 0 && new.format_version > 0;
    if is_whole {
        let mut report = Report { list: None, item: None, doubts: &doubts, changes: &mut changes };
        report.text(Field::Instructions, "the instructions", &json!(old.instructions), &json!(new.instructions));
    }
    for list in List::ALL.into_iter().filter(|list| is_whole || *list == List::Tools) {
        let mut pairs = list.pair(old.list(list), new.list(list));
        renames::join(&mut pairs);
        for (old, new) in pairs {
            let mut report = Report {
                list: Some(list),
                item: old.or(new).map(|item| list.key(item)),
                doubts: &doubts,
                changes: &mut changes,
            };
            match (old, new) {
                (Some(old), Some(new)) => report.item(list, old, new),
                (Some(old), None) => {
                    report.add(Impact::Breaking, Field::Listed, "was removed".to_owned()).example = call(list, old)
                }
                (None, _) => drop(report.add(Impact::Compatible, Field::Listed, "was added".to_owned())),
            }
        }
    }
    changes
}

/// A prompt's arguments as a schema, or a tool's own.
fn input(list: List, item: &Item) -> std::borrow::Cow<'_, Value> {
    if list == List::Tools {
        return std::borrow::Cow::Borrowed(&item[Key::InputSchema]);
    }
    let properties: Value =
        item.arguments().map(|each| (each.name, json!({"type": "string", "description": each.description}))).collect();
    let required: Vec<&str> = item.arguments().filter(|each| each.is_required).map(|each| each.name).collect();
    std::borrow::Cow::Owned(json!({"type": "object", "properties": properties, "required": required}))
}

fn call(list: List, item: &Item) -> Option<Value> {
    matches!(list, List::Tools | List::Prompts).then(|| schemas::example(&input(list, item))).flatten()
}

/// An output schema as it was meant, and whether it had the dangling `$ref`s that the SDK's wrapper leaves up to 1.4.
fn mended(schema: &Value) -> (Value, bool) {
    let (mut schema, is_broken) = (schema.clone(), dangling_references(schema).next().is_some());
    if is_broken {
        move_references(&mut schema, "/properties/result");
    }
    (schema, is_broken)
}

/// The changes of one item.
struct Report<'a> {
    list: Option<List>,
    item: Option<&'a str>,
    doubts: &'a [Doubts<'a>; 2],
    changes: &'a mut Vec<Change>,
}

impl Report<'_> {
    fn add(&mut self, class: Impact, field: impl Into<Field>, message: String) -> &mut Change {
        let field = field.into();
        let uncertain =
            self.doubts.iter().find_map(|doubts| doubts.about(self.list, self.item, &field)).map(str::to_owned);
        let item = self.item.map(str::to_owned);
        let message = self
            .list
            .zip(self.item)
            .map_or(message.clone(), |(list, key)| format!("{} `{key}` {message}", list.noun()));
        let index = self.changes.len();
        self.changes.push(Change {
            class,
            list: self.list,
            item,
            field: if field == Field::Listed { String::new() } else { field.name().trim_start_matches('/').to_owned() },
            message,
            example: None,
            renamed_to: None,
            uncertain,
        });
        &mut self.changes[index]
    }

    fn text(&mut self, field: impl Into<Field>, what: &str, old: &Value, new: &Value) {
        if let Some(how) = prose::change(old, new) {
            let message =
                if self.list.is_some() { format!("changed {what}: {how}") } else { format!("{what} changed: {how}") };
            self.add(Impact::Wording, field, message);
        }
    }

    fn item(&mut self, list: List, old: &Item, new: &Item) {
        if old == new {
            return;
        }
        let key = list.key(new);
        if list.key(old) != key {
            let change =
                self.add(Impact::Breaking, Field::Listed, format!("was removed, and is probably renamed to `{key}`"));
            (change.example, change.renamed_to) = (call(list, old), Some(key.to_owned()));
        }
        for key in
            [Key::Name, Key::Title, Key::Description, Key::Icons].into_iter().filter(|key| *key != list.key_field())
        {
            self.text(key, &format!("its {}", key.name()), &old[key], &new[key]);
        }
        self.task_support(old, new);
        for (key, class) in
            [(Key::MimeType, Impact::Breaking), (Key::Meta, Impact::Compatible), (Key::Size, Impact::Wording)]
        {
            // Naming the type of what had none in particular breaks no client.
            let class = if old[key].is_null() || old[key] == "application/octet-stream" {
                class.min(Impact::Compatible)
            } else {
                class
            };
            if let Some(how) = prose::change(&old[key], &new[key]) {
                self.add(class, key, format!("changed its {}: {how}", key.name()));
            }
        }
        self.hints(old, new);
        match list {
            List::Tools => {
                self.schemas(Key::InputSchema, &old[Key::InputSchema], &new[Key::InputSchema]);
                self.output(&old[Key::OutputSchema], &new[Key::OutputSchema]);
            }
            List::Prompts => self.schemas(Key::Arguments, &input(list, old), &input(list, new)),
            _ => self.text(Key::Annotations, "its annotations", &old[Key::Annotations], &new[Key::Annotations]),
        }
    }

    fn task_support(&mut self, old: &Item, new: &Item) {
        use TaskSupport::{Forbidden, Required};
        let (class, how) = match (old.task_support(), new.task_support()) {
            (Some(before), Some(now)) if before == now => return,
            (Some(before), Some(now)) => {
                let breaks = now == Required || (before, now) == (Required, Forbidden);
                let class = if breaks { Impact::Breaking } else { Impact::Compatible };
                (class, format!("from {} to {}", before.name(), now.name()))
            }
            _ if old[Key::Execution] == new[Key::Execution] => return,
            _ => (Impact::Undecided, "to or from a level that is not known".to_owned()),
        };
        self.add(class, Key::Execution, format!("changed its support for tasks {how}"));
    }

    fn hints(&mut self, old: &Item, new: &Item) {
        for hint in Hint::ALL {
            let [before, now] = [old, new].map(|item| item.hint(hint).unwrap_or(hint.assumed()));
            if before != now {
                let effect = if now == hint.assumed() {
                    "tightened a safety hint"
                } else {
                    "loosened a safety hint, so clients may ask less"
                };
                self.add(Impact::Wording, Key::Annotations, format!("{effect}: {} is now {now}", hint.name()));
            }
        }
        if old[Key::Title] == new[Key::Title] {
            self.text(Key::Annotations, "its title", old.annotated_title(), new.annotated_title());
        }
    }

    fn output(&mut self, old: &Value, new: &Value) {
        const FIELD: Key = Key::OutputSchema;
        match (old.is_null(), new.is_null()) {
            (true, true) => {}
            (true, false) => drop(self.add(Impact::Compatible, FIELD, "now has an output schema".to_owned())),
            (false, true) => drop(self.add(Impact::Breaking, FIELD, "no longer has an output schema".to_owned())),
            (false, false) => {
                let [(old, was_broken), (new, is_broken)] = [old, new].map(mended);
                match (was_broken, is_broken) {
                    (true, false) => drop(self.add(
                        Impact::Compatible,
                        FIELD,
                        "no longer has a dangling $ref in its output schema".to_owned(),
                    )),
                    (false, true) => drop(self.add(
                        Impact::Breaking,
                        FIELD,
                        "now has a dangling $ref in its output schema".to_owned(),
                    )),
                    _ => {}
                }
                self.schemas(FIELD, &old, &new);
            }
        }
    }

    fn schemas(&mut self, field: Key, old: &Value, new: &Value) {
        for (class, message, example) in schemas::compare(old, new, field == Key::OutputSchema) {
            self.add(class, field, message).example = example;
        }
    }
}
