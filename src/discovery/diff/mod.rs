//! Two contracts to the changes between them.

mod inclusion;
mod patterns;
mod prose;
mod renames;
mod samples;
mod schemas;
mod variants;

use serde_json::{Value, json};

use super::model::{Change, Contract, Doubt, Doubts, Impact, List, dangling_references, move_references, same_json};

/// Each hint with the value that a client assumes, and the one at which it takes less care.
const HINTS: [(&str, bool, bool); 4] = [
    ("readOnlyHint", false, true),
    ("destructiveHint", true, false),
    ("idempotentHint", false, true),
    ("openWorldHint", true, false),
];

/// The gravest first.
pub fn diff(old: &Contract, new: &Contract) -> Vec<Change> {
    let (mut changes, doubts) = (Vec::new(), [old.doubts(), new.doubts()]);
    let is_whole = old.format_version > 0 && new.format_version > 0;
    if is_whole {
        let mut report = Report { list: None, item: None, doubts: &doubts, changes: &mut changes };
        report.text(Doubt::INSTRUCTIONS, "the instructions", &json!(old.instructions), &json!(new.instructions));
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
                    report.add(Impact::Breaking, "", "was removed".to_owned()).example = call(list, old)
                }
                (None, _) => drop(report.add(Impact::Compatible, "", "was added".to_owned())),
            }
        }
    }
    changes.sort_by_key(|change| std::cmp::Reverse(change.class));
    changes
}

/// A prompt's arguments as a schema, or a tool's own.
fn input(list: List, item: &Value) -> std::borrow::Cow<'_, Value> {
    if list == List::Tools {
        return std::borrow::Cow::Borrowed(&item["inputSchema"]);
    }
    let arguments = || item["arguments"].as_array().into_iter().flatten();
    let property = |each: &Value| {
        (
            each["name"].as_str().unwrap_or_default().to_owned(),
            json!({"type": "string", "description": each["description"]}),
        )
    };
    let required: Vec<_> = arguments().filter(|each| each["required"] == true).map(|each| &each["name"]).collect();
    std::borrow::Cow::Owned(
        json!({"type": "object", "properties": arguments().map(property).collect::<Value>(), "required": required}),
    )
}

fn call(list: List, item: &Value) -> Option<Value> {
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
    fn add(&mut self, class: Impact, field: &str, message: String) -> &mut Change {
        let pointer = match field {
            "" => Doubt::LISTED.to_owned(),
            Doubt::INSTRUCTIONS => field.to_owned(),
            _ => format!("/{field}"),
        };
        let about = |field: &str| self.doubts.iter().find_map(|doubts| doubts.about(self.list, self.item, field));
        let (uncertain, item) = (about(&pointer).map(str::to_owned), self.item.map(str::to_owned));
        let message = self
            .list
            .zip(self.item)
            .map_or(message.clone(), |(list, key)| format!("{} `{key}` {message}", list.noun()));
        let index = self.changes.len();
        self.changes.push(Change {
            class,
            list: self.list,
            item,
            field: field.to_owned(),
            message,
            example: None,
            renamed_to: None,
            uncertain,
        });
        &mut self.changes[index]
    }

    fn text(&mut self, field: &str, what: &str, old: &Value, new: &Value) {
        if let Some(how) = prose::change(old, new) {
            let message =
                if self.list.is_some() { format!("changed {what}: {how}") } else { format!("{what} changed: {how}") };
            self.add(Impact::Wording, field, message);
        }
    }

    fn item(&mut self, list: List, old: &Value, new: &Value) {
        if same_json(old, new) {
            return;
        }
        let key = list.key(new);
        if list.key(old) != key {
            let change = self.add(Impact::Breaking, "", format!("was removed, and is probably renamed to `{key}`"));
            (change.example, change.renamed_to) = (call(list, old), Some(key.to_owned()));
        }
        for field in ["name", "title", "description", "icons"].into_iter().filter(|field| *field != list.key_field()) {
            self.text(field, &format!("its {field}"), &old[field], &new[field]);
        }
        let support = |item: &'_ Value| item["execution"]["taskSupport"].as_str().unwrap_or("forbidden").to_owned();
        let (before, now) = (support(old), support(new));
        if before != now {
            let class = if before == "required" && now == "forbidden" || now == "required" {
                Impact::Breaking
            } else {
                Impact::Compatible
            };
            self.add(class, "execution", format!("changed its support for tasks from {before} to {now}"));
        }
        for (field, class) in [("mimeType", Impact::Breaking), ("_meta", Impact::Compatible), ("size", Impact::Wording)]
        {
            // Naming the type of what had none in particular breaks no client.
            let class = if old[field].is_null() || old[field] == "application/octet-stream" {
                class.min(Impact::Compatible)
            } else {
                class
            };
            if let Some(how) = prose::change(&old[field], &new[field]) {
                self.add(class, field, format!("changed its {field}: {how}"));
            }
        }
        self.hints(old, new);
        match list {
            List::Tools => {
                self.schemas("inputSchema", &old["inputSchema"], &new["inputSchema"]);
                self.output(&old["outputSchema"], &new["outputSchema"]);
            }
            List::Prompts => self.schemas("arguments", &input(list, old), &input(list, new)),
            _ => self.text("annotations", "its annotations", &old["annotations"], &new["annotations"]),
        }
    }

    fn hints(&mut self, old: &Value, new: &Value) {
        for (hint, assumed, loose) in HINTS {
            let [before, now] = [old, new].map(|item| item["annotations"][hint].as_bool().unwrap_or(assumed));
            if before != now {
                let effect = if now == loose {
                    "loosened a safety hint, so clients may ask less"
                } else {
                    "tightened a safety hint"
                };
                self.add(Impact::Wording, "annotations", format!("{effect}: {hint} is now {now}"));
            }
        }
        if old["title"] == new["title"] {
            self.text("annotations", "its title", &old["annotations"]["title"], &new["annotations"]["title"]);
        }
    }

    fn output(&mut self, old: &Value, new: &Value) {
        const FIELD: &str = "outputSchema";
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

    fn schemas(&mut self, field: &str, old: &Value, new: &Value) {
        for (class, message, example) in schemas::compare(old, new, field == "outputSchema") {
            self.add(class, field, message).example = example;
        }
    }
}
