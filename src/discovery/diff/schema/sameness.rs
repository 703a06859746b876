//! Whether parts of the two schemas are written alike, and so mean the same whatever their keywords.

use foldhash::HashSet;
use serde_json::Value;

use super::node::{Node, NodeId};
use super::schemas::Schemas;
use crate::discovery::model::same_json;

const REFERENCES: [&str; 3] = ["$ref", "$dynamicRef", "$recursiveRef"];

/// JSON values that are still to be compared, each pair with one value from either schema.
type Pending<'a> = Vec<(&'a Value, &'a Value)>;

/// Where one reference leads in the two schemas.
enum Targets<'a> {
    /// The reference leads to a part of each schema.
    Inside(&'a Value, &'a Value),
    /// The reference leads out of both schemas or nowhere, and so means the same in both.
    Outside,
    Unknown,
}

/// The other keywords of the same object that a keyword's meaning rests on.
fn companions(keyword: &str) -> &'static [&'static str] {
    match keyword {
        "if" => &["then", "else"],
        "contains" => &["minContains", "maxContains"],
        "additionalProperties" => &["patternProperties"],
        "exclusiveMinimum" => &["minimum"],
        "exclusiveMaximum" => &["maximum"],
        _ => &[],
    }
}

/// The reference in a keyword's value, if the keyword is one that refers to another schema.
fn reference_in<'a>(keyword: &str, value: &'a Value) -> Option<&'a str> {
    value.as_str().filter(|_| REFERENCES.contains(&keyword))
}

impl<'a> Schemas<'a> {
    /// Whether two nodes are written alike, with all that they refer to.
    pub fn are_same(&self, left: NodeId, right: NodeId) -> bool {
        let left = &self[left];
        let right = &self[right];
        self.are_written_alike(left, right, vec![(left.json, right.json)])
    }

    /// Whether an opaque keyword means the same in both nodes.
    pub fn share_keyword(&self, left: &Node<'a>, right: &Node<'a>, keyword: &str) -> bool {
        let rests_on_whole_node = matches!(keyword, "unevaluatedItems" | "unevaluatedProperties");
        if !left.json.is_object() || rests_on_whole_node {
            return self.are_written_alike(left, right, vec![(left.json, right.json)]);
        }
        if keyword == "additionalProperties" && left.declared != right.declared {
            return false;
        }
        let mut pending = Vec::new();
        for keyword in [keyword].iter().chain(companions(keyword)) {
            match (left.json.get(keyword), right.json.get(keyword)) {
                (Some(own), Some(other)) => pending.push((own, other)),
                (None, None) => {}
                _ => return false,
            }
        }
        if let Some(reference) = reference_in(keyword, &left.json[keyword]) {
            match self.targets(left, right, reference) {
                Targets::Inside(own, other) => pending.push((own, other)),
                Targets::Outside => {}
                Targets::Unknown => return false,
            }
        }
        self.are_written_alike(left, right, pending)
    }

    /// Whether the pending values, which are parts of the two nodes, are alike, with all that they refer to.
    fn are_written_alike(
        &self,
        left: &Node<'a>,
        right: &Node<'a>,
        mut pending: Pending<'a>,
    ) -> bool {
        if self.documents[left.document].dialect != self.documents[right.document].dialect {
            return false;
        }
        let mut followed = HashSet::default();
        while let Some(pair) = pending.pop() {
            match pair {
                (Value::Array(own), Value::Array(other)) if own.len() == other.len() => {
                    if !self.budget.spend(1 + own.len() / 4) {
                        return false;
                    }
                    pending.extend(own.iter().zip(other));
                }
                (Value::Object(own), Value::Object(other)) if own.len() == other.len() => {
                    if !self.budget.spend(1 + own.len() / 2) {
                        return false;
                    }
                    for (name, member) in own {
                        let Some(partner) = other.get(name) else {
                            return false;
                        };
                        pending.push((member, partner));
                        let Some(reference) = reference_in(name, member) else {
                            continue;
                        };
                        let is_new = followed.insert(reference);
                        if is_new {
                            match self.targets(left, right, reference) {
                                Targets::Inside(own, other) => pending.push((own, other)),
                                Targets::Outside => {}
                                Targets::Unknown => return false,
                            }
                        }
                    }
                }
                (own, other) if same_json(own, other) => {}
                _ => return false,
            }
        }
        true
    }

    /// Resolves one reference in the documents of both nodes.
    fn targets(&self, left: &Node<'a>, right: &Node<'a>, reference: &str) -> Targets<'a> {
        let left = &self.documents[left.document];
        let right = &self.documents[right.document];
        match (left.target(reference), right.target(reference)) {
            (Some(own), Some(other)) => Targets::Inside(own, other),
            (None, None) if !left.has_names && !right.has_names => Targets::Outside,
            _ => Targets::Unknown,
        }
    }
}
