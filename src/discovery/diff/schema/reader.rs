//! From the JSON of a schema to its nodes. `understand` is the list of the keywords that are understood.

use foldhash::HashMap;
use serde_json::Value;

use super::node::{Check, Choices, Dependency, Id, Kind, Kinds, Node, Opaque};
use super::numbers::{Bound, Real, Span};
use super::remarks;
use crate::discovery::model::resolve;

/// The keywords that JSON Schema 2019-09 brought, and that draft-07 ignores.
const AFTER_DRAFT_7: [&str; 7] = [
    "dependentRequired",
    "dependentSchemas",
    "maxContains",
    "minContains",
    "prefixItems",
    "unevaluatedItems",
    "unevaluatedProperties",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Draft7,
    /// MCP's default.
    Draft2020,
}

/// One whole schema.
pub struct Document<'a> {
    pub root: &'a Value,
    pub dialect: Dialect,
    /// Whether a part of it has an `$id`, from which the references inside that part count.
    pub has_inner_ids: bool,
    /// Whether a reference that is no JSON pointer may lead into it.
    pub has_names: bool,
}

impl<'a> Document<'a> {
    pub fn new(root: &'a Value) -> Self {
        let is_old = root["$schema"]
            .as_str()
            .is_some_and(|uri| uri.contains("/draft-0"));
        let mut inner = root
            .as_object()
            .into_iter()
            .flat_map(|keywords| keywords.values());
        Self {
            root,
            dialect: if is_old {
                Dialect::Draft7
            } else {
                Dialect::Draft2020
            },
            has_inner_ids: inner.any(|value| has_keyword(value, &["$id"])),
            has_names: has_keyword(root, &["$id", "$anchor", "$dynamicAnchor"]),
        }
    }

    /// What a reference points to, if that is known.
    pub fn target(&self, reference: &str) -> Option<&'a Value> {
        resolve(self.root, reference).filter(|_| !self.has_inner_ids)
    }
}

fn has_keyword(value: &Value, keywords: &[&str]) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| has_keyword(item, keywords)),
        Value::Object(members) => members.iter().any(|(name, member)| {
            (member.is_string() && keywords.contains(&&**name)) || has_keyword(member, keywords)
        }),
        _ => false,
    }
}

/// Adds the nodes that a schema's root leads to, and gives the root's.
pub fn read<'a>(document: &Document<'a>, index: usize, nodes: &mut Vec<Node<'a>>) -> Id {
    let mut reader = Reader {
        document,
        first: nodes.len(),
        found: Vec::new(),
        ids: HashMap::default(),
    };
    let root = reader.id(document.root);
    while let Some(json) = reader.found.get(nodes.len() - reader.first).copied() {
        nodes.push(reader.node(json, index));
    }
    root
}

struct Reader<'d, 'a> {
    document: &'d Document<'a>,
    /// The number of the first node.
    first: usize,
    /// The schemas that have an id, in the order of their ids.
    found: Vec<&'a Value>,
    ids: HashMap<*const Value, Id>,
}

/// Draft-07 has `$ref` hide the constraints beside it, but many validators apply them.
fn is_kept_beside_reference(keyword: &str) -> bool {
    ["$ref", "$schema", "definitions", "$defs"].contains(&keyword) || remarks::is_remark(keyword)
}

fn count(value: &Value) -> Option<u64> {
    let whole = || {
        value
            .as_f64()
            .filter(|number| *number >= 0.0 && number.fract() == 0.0)
    };
    value
        .as_u64()
        .or_else(|| whole().map(|number| number as u64))
}

fn names(value: &Value) -> Option<Vec<&str>> {
    value.as_array()?.iter().map(Value::as_str).collect()
}

impl<'a> Reader<'_, 'a> {
    fn id(&mut self, json: &'a Value) -> Id {
        *self.ids.entry(json).or_insert_with(|| {
            self.found.push(json);
            Id(self.first + self.found.len() - 1)
        })
    }

    fn schema(&mut self, json: &'a Value) -> Option<Id> {
        (json.is_object() || json.is_boolean()).then(|| self.id(json))
    }

    fn schemas(&mut self, json: &'a Value) -> Option<Vec<Id>> {
        json.as_array()?
            .iter()
            .map(|each| self.schema(each))
            .collect()
    }

    fn named_schemas(&mut self, json: &'a Value) -> Option<Vec<(&'a str, Id)>> {
        json.as_object()?
            .iter()
            .map(|(name, each)| Some((name.as_str(), self.schema(each)?)))
            .collect()
    }

    fn node(&mut self, json: &'a Value, document: usize) -> Node<'a> {
        let mut node = Node::new(json, document);
        let Some(keywords) = json.as_object() else {
            match json {
                Value::Bool(true) => {}
                Value::Bool(false) => node.kinds = Kinds::NONE,
                _ => node.opaque.push(Opaque {
                    keyword: "type",
                    check: Check::Unknown,
                }),
            }
            return node;
        };
        let is_draft_7 = self.document.dialect == Dialect::Draft7;
        let has_reference = keywords.contains_key("$ref");
        for (keyword, value) in keywords {
            if is_draft_7 && has_reference && !is_kept_beside_reference(keyword) {
                let kinds = types(value).filter(|(_, is_integer)| keyword == "type" && !is_integer);
                node.opaque.push(Opaque {
                    keyword,
                    check: Check::Disputed(kinds.map_or(Kinds::NONE, |(kinds, _)| kinds)),
                });
            } else if is_draft_7 && AFTER_DRAFT_7.contains(&&**keyword) {
                node.opaque.push(Opaque {
                    keyword,
                    check: Check::Nothing,
                });
            } else if self.understand(&mut node, keyword, value).is_none() {
                let check = self.check(json, keyword, value).unwrap_or(Check::Unknown);
                node.opaque.push(Opaque { keyword, check });
            }
        }
        node
    }

    /// Gives `None` for a keyword that is not understood, or whose value has not the form that it must have.
    fn understand(&mut self, node: &mut Node<'a>, keyword: &str, value: &'a Value) -> Option<()> {
        let bound = |sign: fn(Real) -> Real| {
            Some(Bound {
                limit: sign(Real::of_limit(value)?),
                is_exclusive: keyword.starts_with("exclusive"),
            })
        };
        let is_tuple = node.json["items"].is_array();
        match keyword {
            "type" => (node.kinds, node.is_integer) = types(value)?,
            "enum" => node.choices.push(Choices::new(value.as_array()?)),
            "const" => node.choices.push(Choices::new(std::slice::from_ref(value))),
            "minimum" | "exclusiveMinimum" => node.interval.lower.tighten(bound(|limit| limit)?),
            "maximum" | "exclusiveMaximum" => {
                node.interval.negated_upper.tighten(bound(|limit| -limit)?)
            }
            "minLength" => node.characters.least = count(value)?,
            "maxLength" => node.characters.most = count(value)?,
            "pattern" => node.pattern = Some(value.as_str()?),
            "format" => node.format = Some(value.as_str()?),
            "minItems" => node.item_count.least = count(value)?,
            "maxItems" => node.item_count.most = count(value)?,
            "prefixItems" if !is_tuple => node.first_items = self.schemas(value)?,
            "items" if is_tuple => node.first_items = self.schemas(value)?,
            "items" => node.other_items = Some(self.schema(value)?),
            "additionalItems" if is_tuple => node.other_items = Some(self.schema(value)?),
            "additionalItems" => {}
            "uniqueItems" if *value == false => {}
            "properties" => {
                let properties = self.named_schemas(value)?;
                node.declared = properties.iter().map(|(name, _)| *name).collect();
                node.properties = properties.into_iter().collect();
            }
            "additionalProperties" if node.json.get("patternProperties").is_none() => {
                node.other_properties = Some(self.schema(value)?);
            }
            "required" => node.required = names(value)?,
            "allOf" => node.all_of.extend(self.schemas(value)?),
            "anyOf" => node.any_of = Some(self.schemas(value)?),
            "oneOf" => node.one_of = Some(self.schemas(value)?),
            "not" => node.not = Some(self.schema(value)?),
            "$ref" => node
                .all_of
                .push(self.schema(self.document.target(value.as_str()?)?)?),
            "$defs" | "definitions" => {}
            "$schema"
                if ["/draft-07/", "/2020-12/"]
                    .iter()
                    .any(|known| value.to_string().contains(known)) => {}
            _ if remarks::is_remark(keyword) => {}
            _ => return None,
        }
        Some(())
    }

    /// How an example is checked against a keyword that is not understood. `None` if it cannot be.
    fn check(&mut self, json: &'a Value, keyword: &str, value: &'a Value) -> Option<Check<'a>> {
        let is_draft_7 = self.document.dialect == Dialect::Draft7;
        let mut beside = |keyword: &str| {
            json.get(keyword)
                .map_or(Some(None), |each| self.schema(each).map(Some))
        };
        Some(match keyword {
            "multipleOf" => Check::MultipleOf(value.as_f64().filter(|factor| *factor > 0.0)?),
            "uniqueItems" if *value == true => Check::UniqueItems,
            "minProperties" => Check::PropertyCount(Span {
                least: count(value)?,
                ..Span::ANY
            }),
            "maxProperties" => Check::PropertyCount(Span {
                most: count(value)?,
                ..Span::ANY
            }),
            "propertyNames" => Check::PropertyNames(self.schema(value)?),
            "contains" => {
                let limit = |keyword: &str, usual: u64| {
                    json.get(keyword)
                        .filter(|_| !is_draft_7)
                        .map_or(Some(usual), count)
                };
                let span = Span {
                    least: limit("minContains", 1)?,
                    most: limit("maxContains", u64::MAX)?,
                };
                Check::Contains(self.schema(value)?, span)
            }
            "patternProperties" => {
                let others = beside("additionalProperties")?;
                Check::PatternProperties {
                    patterns: self.named_schemas(value)?,
                    others,
                }
            }
            "if" => {
                let (then, otherwise) = (beside("then")?, beside("else")?);
                Check::Conditional {
                    condition: self.schema(value)?,
                    then,
                    otherwise,
                }
            }
            // Validators disagree on whether 2020-12 still has this keyword.
            "dependencies" if !is_draft_7 => return None,
            "dependencies" | "dependentRequired" | "dependentSchemas" => {
                let dependency = |(name, each): (&'a String, &'a Value)| {
                    let required = names(each).map(Dependency::Required);
                    Some((
                        name.as_str(),
                        required.or_else(|| self.schema(each).map(Dependency::Schema))?,
                    ))
                };
                Check::Dependencies(
                    value
                        .as_object()?
                        .iter()
                        .map(dependency)
                        .collect::<Option<_>>()?,
                )
            }
            "unevaluatedItems" => Check::Unevaluated(Kind::Array),
            "unevaluatedProperties" => Check::Unevaluated(Kind::Object),
            "additionalProperties" if json.get("patternProperties").is_some() => Check::Nothing,
            _ if CONSTRAINTS.contains(&keyword) => return None,
            _ => Check::Nothing,
        })
    }
}

/// The keywords that may refuse a value. Where one of them is opaque and has no check, no example is confirmed.
const CONSTRAINTS: [&str; 26] = [
    "$dynamicRef",
    "$recursiveRef",
    "$ref",
    "additionalItems",
    "additionalProperties",
    "allOf",
    "anyOf",
    "enum",
    "exclusiveMaximum",
    "exclusiveMinimum",
    "format",
    "items",
    "maxItems",
    "maxLength",
    "maximum",
    "minItems",
    "minLength",
    "minimum",
    "not",
    "oneOf",
    "pattern",
    "prefixItems",
    "properties",
    "required",
    "type",
    "uniqueItems",
];

/// The kinds that `type` allows, and whether a number must be whole.
fn types(value: &Value) -> Option<(Kinds, bool)> {
    let names = value
        .as_str()
        .map(|name| vec![name])
        .or_else(|| names(value))?;
    let mut kinds = Kinds::NONE;
    for name in &names {
        let name = if *name == "integer" {
            Kind::Number.name()
        } else {
            name
        };
        kinds = kinds.with(Kind::ALL.into_iter().find(|kind| kind.name() == name)?);
    }
    Some((
        kinds,
        names.contains(&"integer") && !names.contains(&"number"),
    ))
}
