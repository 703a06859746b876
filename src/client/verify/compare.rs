//! The differences between a predicted contract and a live one.

use serde::Serialize;
use serde_json::{Value, json};

use crate::discovery::model::{Contract, Field, Item, List, pointer_step, same_json};

#[derive(Serialize)]
pub struct Difference {
    /// Such as `tools[search].inputSchema.required`.
    pub path: String,
    /// Each is absent where that side has no such field or item.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub actual: Option<Value>,
    /// The reason that `uncertain` gave beforehand.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub foreseen: Option<String>,
}

type Found<'a> = (Vec<String>, Option<&'a Value>, Option<&'a Value>);

/// A server is held to the mode of its contract that fits it best.
pub struct Comparison {
    pub differences: Vec<Difference>,
    /// How many doubts that mode has.
    pub uncertain: usize,
    /// That mode's position, counted from 1, if there are several.
    pub mode: Option<usize>,
}

impl Comparison {
    pub fn unforeseen(&self) -> usize {
        self.differences
            .iter()
            .filter(|difference| difference.foreseen.is_none())
            .count()
    }
}

pub fn compare(expected: &Contract, actual: &Contract) -> Comparison {
    let modes = expected.modes();
    let comparisons = modes.iter().zip(1..).map(|(mode, position)| Comparison {
        differences: differences(mode, actual),
        uncertain: mode.uncertain.len(),
        mode: (modes.len() > 1).then_some(position),
    });
    let best = comparisons
        .min_by_key(|comparison| (comparison.unforeseen(), comparison.differences.len()));
    best.unwrap_or(Comparison {
        differences: Vec::new(),
        uncertain: 0,
        mode: None,
    })
}

fn differences(expected: &Contract, actual: &Contract) -> Vec<Difference> {
    let (doubts, mut differences) = (expected.doubts(), Vec::new());
    let mut add =
        |path: String, ours: Option<&Value>, theirs: Option<&Value>, foreseen: Option<&str>| {
            differences.push(Difference {
                path,
                expected: ours.cloned(),
                actual: theirs.cloned(),
                foreseen: foreseen.map(str::to_owned),
            });
        };
    let is_whole = expected.format_version > 0;
    let texts = [
        (
            Field::ProtocolVersion,
            &expected.protocol_version,
            &actual.protocol_version,
        ),
        (
            Field::Instructions,
            &expected.instructions,
            &actual.instructions,
        ),
    ];
    for (field, ours, theirs) in texts
        .into_iter()
        .filter(|(_, ours, theirs)| is_whole && ours != theirs)
    {
        let [ours, theirs] = [ours, theirs].map(|text| text.as_ref().map(|text| json!(text)));
        add(
            field.name().to_owned(),
            ours.as_ref(),
            theirs.as_ref(),
            doubts.about(None, None, &field),
        );
    }
    // The contract has a name or a version only where it is constant.
    if let (Some(ours), Some(theirs)) = (&expected.server, &actual.server) {
        for (name, ours, theirs) in [
            ("name", &ours.name, &theirs.name),
            ("version", &ours.version, &theirs.version),
        ] {
            if ours.is_some() && ours != theirs {
                let foreseen = doubts.about(None, None, &Field::Everything);
                add(
                    format!("server.{name}"),
                    Some(&json!(ours)),
                    Some(&json!(theirs)),
                    foreseen,
                );
            }
        }
    }
    for list in List::ALL
        .into_iter()
        .filter(|list| is_whole || *list == List::Tools)
    {
        for (ours, theirs) in list.pair(expected.list(list), actual.list(list)) {
            let key = ours.or(theirs).map_or("", |item| list.key(item));
            let root = format!("{}[{key}]", list.name());
            let doubt = |pointer: &str| {
                doubts.about(Some(list), Some(key), &Field::Pointer(pointer.to_owned()))
            };
            let [ours, theirs] = [ours, theirs].map(|item| item.map(Item::to_json));
            let (ours, theirs) = (ours.as_ref(), theirs.as_ref());
            if ours.is_none() || theirs.is_none() {
                add(
                    root,
                    ours,
                    theirs,
                    doubts.about(Some(list), Some(key), &Field::Listed),
                );
                continue;
            }
            let mut found = Vec::new();
            walk(&mut Vec::new(), ours, theirs, &mut found);
            for (steps, ours, theirs) in found {
                let pointer: String = steps
                    .iter()
                    .map(|step| format!("/{}", pointer_step(step)))
                    .collect();
                // A doubt about a property is one about its place in `required` too.
                let through_properties = || {
                    let parent = pointer.strip_suffix("/required")?;
                    let names = |side: Option<&Value>| -> Vec<String> {
                        side.and_then(|names| serde_json::from_value(names.clone()).ok())
                            .unwrap_or_default()
                    };
                    let (ours, theirs) = (names(ours), names(theirs));
                    let odd = ours
                        .iter()
                        .chain(&theirs)
                        .filter(|name| ours.contains(name) != theirs.contains(name));
                    odd.map(|name| doubt(&format!("{parent}/properties/{}", pointer_step(name))))
                        .collect::<Option<Vec<_>>>()?
                        .pop()
                };
                add(
                    format!("{root}.{}", steps.join(".")),
                    ours,
                    theirs,
                    doubt(&pointer).or_else(through_properties),
                );
            }
        }
    }
    differences
}

fn walk<'a>(
    steps: &mut Vec<String>,
    ours: Option<&'a Value>,
    theirs: Option<&'a Value>,
    found: &mut Vec<Found<'a>>,
) {
    let children: Vec<_> = match (ours, theirs) {
        (Some(ours), Some(theirs)) if same_json(ours, theirs) => return,
        (Some(Value::Object(ours)), Some(Value::Object(theirs))) => {
            let keys = ours
                .keys()
                .chain(theirs.keys().filter(|key| !ours.contains_key(*key)));
            keys.map(|key| (key.clone(), ours.get(key), theirs.get(key)))
                .collect()
        }
        (Some(Value::Array(ours)), Some(Value::Array(theirs)))
            if ours.len() == theirs.len() && ours.iter().all(Value::is_object) =>
        {
            ours.iter()
                .zip(theirs)
                .enumerate()
                .map(|(index, (ours, theirs))| (index.to_string(), Some(ours), Some(theirs)))
                .collect()
        }
        _ => return found.push((steps.clone(), ours, theirs)),
    };
    for (step, ours, theirs) in children {
        steps.push(step);
        walk(steps, ours, theirs, found);
        steps.pop();
    }
}
