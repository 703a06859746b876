//! The changes between two schemas. A caller may send less to an input, and must take more from an output.

use std::collections::BTreeMap;

use serde_json::Value;

use super::inclusion::{Gap, Inclusion, What};
use super::prose;
use super::variants::Schema;
use crate::discovery::model::{Impact, outline, same_json};

/// What a schema says without ruling anything out, with what a change to it is.
const REMARKS: [(&str, Impact); 8] = [
    ("default", Impact::Compatible),
    ("x-mcp-header", Impact::Compatible),
    ("description", Impact::Wording),
    ("title", Impact::Wording),
    ("deprecated", Impact::Wording),
    ("examples", Impact::Wording),
    ("contentEncoding", Impact::Wording),
    ("contentMediaType", Impact::Wording),
];

/// A class, a message and the example of a call.
type Found = (Impact, String, Option<Value>);

pub fn example(schema: &Value) -> Option<Value> {
    Schema::new(schema).sample(&[schema], 0)
}

/// The gaps, and whether they are all.
fn gaps(wide: &Value, narrow: &Value) -> (Vec<Gap>, bool) {
    let (wide, narrow) = (&Schema::new(wide), &Schema::new(narrow));
    let gaps = Inclusion { wide, narrow, open: Vec::new() }.gaps(&vec![wide.root], &vec![narrow.root], "");
    (gaps, !wide.is_exhausted() && !narrow.is_exhausted())
}

pub fn compare(old: &Value, new: &Value, is_output: bool) -> Vec<Found> {
    if same_json(old, new) {
        return Vec::new();
    }
    let ((lost, has_lost), (gained, has_gained)) = (gaps(old, new), gaps(new, old));
    if !(has_lost && has_gained) {
        return vec![(Impact::Undecided, "changed a schema that is too large or too deep to compare".to_owned(), None)];
    }
    let labels = |gaps: &[Gap], is_wanted: fn(&What) -> bool| -> Vec<String> {
        gaps.iter().filter(|gap| is_wanted(&gap.what)).map(|gap| gap.label.clone()).collect()
    };
    let [removed, added] = [&lost, &gained].map(|gaps| labels(gaps, |what| matches!(what, What::Undeclared)));
    let needed = labels(&lost, |what| matches!(what, What::Omission));
    let nodes = [old, new].map(|schema| outline(schema).into_iter().rev().collect::<BTreeMap<_, _>>());
    let renamed = |label: &String| {
        let is_alike = |other: &&String| {
            nodes[0].get(label).zip(nodes[1].get(*other)).is_some_and(|(old, new)| old["type"] == new["type"])
        };
        let parent = |label: &str| label.rsplit_once('.').map(|(parent, _)| parent.to_owned());
        let is_described_alike = |other: &&String| {
            nodes[0][label]["description"].is_string()
                && nodes[0][label]["description"] == nodes[1][*other]["description"]
        };
        let alike: Vec<_> = added.iter().filter(is_alike).filter(|other| parent(other) == parent(label)).collect();
        let found = alike
            .iter()
            .copied()
            .find(is_described_alike)
            .or(alike.first().copied().filter(|_| alike.len() == 1 && removed.len() == 1));
        found.map_or_else(String::new, |other| format!(", which is probably renamed to `{other}`"))
    };

    let mut found: Vec<Found> = Vec::new();
    for (gap, is_lost) in lost.into_iter().map(|gap| (gap, true)).chain(gained.into_iter().map(|gap| (gap, false))) {
        let (label, whole) = (format!("`{}`", gap.label), if is_output { "its result" } else { "its arguments" });
        let place = if gap.label.is_empty() { whole } else { &label };
        let message = match (&gap.what, is_output, is_lost) {
            (What::Values(values), false, true) => format!("no longer accepts {values} for {place}"),
            (What::Values(values), false, false) => format!("now accepts {values} for {place}"),
            (What::Values(values), true, true) => format!("no longer returns {values} for {place}"),
            (What::Values(values), true, false) => format!("may now return {values} for {place}"),
            (What::Omission, _, false) if removed.contains(&gap.label) => continue,
            (What::Omission, true, true) if added.contains(&gap.label) => continue,
            (What::Omission, false, true) => format!("now requires {label}"),
            (What::Omission, false, false) => format!("no longer requires {label}"),
            (What::Omission, true, true) => format!("now always returns {label}"),
            (What::Omission, true, false) => format!("may now leave {label} out of its result"),
            (What::Undeclared, false, true) => format!("no longer takes {label}{}", renamed(&gap.label)),
            (What::Undeclared, false, false) if needed.contains(&gap.label) => continue,
            (What::Undeclared, false, false) => format!("has a new optional argument {label}"),
            (What::Undeclared, true, true) => format!("no longer returns {label}{}", renamed(&gap.label)),
            (What::Undeclared, true, false) => format!("now returns {label}"),
        };
        let is_undeclared = matches!(gap.what, What::Undeclared);
        let harms = if is_undeclared { is_lost } else { is_lost != is_output };
        let class = match gap.example {
            _ if !harms => Impact::Compatible,
            None if !is_undeclared => Impact::Undecided,
            _ => Impact::Breaking,
        };
        // Without an example, it is not known that the other side rules anything out.
        if (harms || is_undeclared || gap.example.is_some()) && !found.iter().any(|other| other.1 == message) {
            let message = if class == Impact::Undecided { format!("perhaps {message}") } else { message };
            found.push((class, message, gap.example.filter(|_| harms && !is_output)));
        }
    }
    found.extend(remarks(&nodes, [old, new], is_output));
    found
}

fn remarks(nodes: &[BTreeMap<String, &Value>; 2], roots: [&Value; 2], is_output: bool) -> Vec<Found> {
    let mut found = Vec::new();
    for (label, old) in &nodes[0] {
        let Some(new) = nodes[1].get(label) else { continue };
        for (keyword, class) in REMARKS {
            let [old, new] = [(old, roots[0]), (new, roots[1])].map(|(node, root)| {
                let target = || crate::discovery::model::resolve(root, node["$ref"].as_str()?)?.get(keyword);
                node.get(keyword).or_else(target).unwrap_or(&Value::Null)
            });
            let whole = if is_output { "its result" } else { "its arguments" };
            let place = if label.is_empty() {
                whole.to_owned()
            } else {
                format!("`{label}`{}", if is_output { " in its result" } else { "" })
            };
            found.extend(
                prose::change(old, new).map(|how| (class, format!("changed the {keyword} of {place}: {how}"), None)),
            );
        }
    }
    found
}
