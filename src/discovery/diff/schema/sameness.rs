//! Whether parts of the two schemas are written alike, and so mean the same whatever their keywords.

use foldhash::HashSet;
use serde_json::Value;

use super::Schemas;
use super::node::{Id, Node};
use crate::discovery::model::same_json;

const REFERENCES: [&str; 3] = ["$ref", "$dynamicRef", "$recursiveRef"];

/// The keywords beside this one that its meaning rests on.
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

impl<'a> Schemas<'a> {
    pub fn are_same(&self, ours: Id, theirs: Id) -> bool {
        self.are_written_alike(
            &self[ours],
            &self[theirs],
            vec![(self[ours].json, self[theirs].json)],
        )
    }

    /// Whether an opaque keyword means the same in both nodes.
    pub fn share_keyword(&self, ours: &Node<'a>, theirs: &Node<'a>, keyword: &str) -> bool {
        if !ours.json.is_object() || matches!(keyword, "unevaluatedItems" | "unevaluatedProperties")
        {
            return self.are_written_alike(ours, theirs, vec![(ours.json, theirs.json)]);
        }
        if keyword == "additionalProperties" && ours.declared != theirs.declared {
            return false;
        }
        let mut pairs = Vec::new();
        for keyword in [keyword].iter().chain(companions(keyword)) {
            match (ours.json.get(keyword), theirs.json.get(keyword)) {
                (Some(own), Some(other)) => pairs.push((own, other)),
                (None, None) => {}
                _ => return false,
            }
        }
        if let Some(reference) = ours.json[keyword]
            .as_str()
            .filter(|_| REFERENCES.contains(&keyword))
            && !self.follow(ours, theirs, reference, &mut pairs)
        {
            return false;
        }
        self.are_written_alike(ours, theirs, pairs)
    }

    /// The values are parts of the two nodes. What their references lead to must be alike too.
    fn are_written_alike(
        &self,
        ours: &Node<'a>,
        theirs: &Node<'a>,
        mut pairs: Vec<(&'a Value, &'a Value)>,
    ) -> bool {
        if self.documents[ours.document].dialect != self.documents[theirs.document].dialect {
            return false;
        }
        let mut followed = HashSet::default();
        while let Some(pair) = pairs.pop() {
            match pair {
                (Value::Array(own), Value::Array(other)) if own.len() == other.len() => {
                    if !self.budget.spend(1 + own.len() / 4) {
                        return false;
                    }
                    pairs.extend(own.iter().zip(other));
                }
                (Value::Object(own), Value::Object(other)) if own.len() == other.len() => {
                    if !self.budget.spend(1 + own.len() / 2) {
                        return false;
                    }
                    for (name, member) in own {
                        let Some(partner) = other.get(name) else {
                            return false;
                        };
                        pairs.push((member, partner));
                        if let Some(reference) =
                            member.as_str().filter(|_| REFERENCES.contains(&&**name))
                            && followed.insert(reference)
                            && !self.follow(ours, theirs, reference, &mut pairs)
                        {
                            return false;
                        }
                    }
                }
                (own, other) if same_json(own, other) => {}
                _ => return false,
            }
        }
        true
    }

    /// Adds what a reference leads to on both sides. Gives false if that is not known.
    fn follow(
        &self,
        ours: &Node<'a>,
        theirs: &Node<'a>,
        reference: &str,
        pairs: &mut Vec<(&'a Value, &'a Value)>,
    ) -> bool {
        let documents = [ours, theirs].map(|node| &self.documents[node.document]);
        match documents.map(|document| document.target(reference)) {
            [Some(own), Some(other)] => pairs.push((own, other)),
            // It leads out of both schemas, or nowhere.
            [None, None] if documents.iter().all(|document| !document.has_names) => {}
            _ => return false,
        }
        true
    }
}
