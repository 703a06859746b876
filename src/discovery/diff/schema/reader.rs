//! Reads the JSON of a schema into nodes. `Reader::understand` lists the keywords that are understood.

use std::collections::hash_map::Entry;

use foldhash::HashMap;
use serde_json::Value;

use super::annotations::is_annotation;
use super::document::{Dialect, Document};
use super::node::{Check, Choices, Dependency, Kind, Kinds, Node, NodeId, Opaque};
use super::numbers::{Bound, Real, Span};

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

/// Adds the nodes that a document's root leads to, and returns the root's id. `index` is the document's number.
pub fn read<'a>(document: &Document<'a>, index: usize, nodes: &mut Vec<Node<'a>>) -> NodeId {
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

/// Gives each subschema of a document an id when it is first met, so that it is read once and without recursion.
struct Reader<'d, 'a> {
    document: &'d Document<'a>,
    /// The number of the first node.
    first: usize,
    /// The schemas that have an id, in the order of their ids.
    found: Vec<&'a Value>,
    /// The id of each schema in `found`, by its address.
    ids: HashMap<*const Value, NodeId>,
}

/// Whether a keyword beside `$ref` means the same to all validators of draft-07. That draft has `$ref` hide the
/// constraints beside it, but many validators apply them.
fn is_kept_beside_reference(keyword: &str) -> bool {
    ["$ref", "$schema", "definitions", "$defs"].contains(&keyword) || is_annotation(keyword)
}

/// Reads a count, which may be written with a zero fraction.
fn count(value: &Value) -> Option<u64> {
    if let Some(count) = value.as_u64() {
        return Some(count);
    }
    let number = value.as_f64()?;
    (number >= 0.0 && number.fract() == 0.0).then_some(number as u64)
}

/// Reads an array of strings.
fn names(value: &Value) -> Option<Vec<&str>> {
    value.as_array()?.iter().map(Value::as_str).collect()
}

/// Whether the value of `$schema` names a dialect whose keywords are understood.
fn is_known_dialect(value: &Value) -> bool {
    let uri = value.to_string();
    uri.contains("/draft-07/") || uri.contains("/2020-12/")
}

/// The kinds whose every value passes a keyword, whether or not a validator applies that keyword.
fn undisputed_kinds(keyword: &str, value: &Value) -> Kinds {
    match types(value) {
        Some(types) if keyword == "type" && !types.is_integer => types.kinds,
        _ => Kinds::NONE,
    }
}

impl<'a> Reader<'_, 'a> {
    /// The id of a subschema. A new subschema is queued to be read.
    fn id(&mut self, json: &'a Value) -> NodeId {
        match self.ids.entry(json) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(vacant) => {
                let id = NodeId(self.first + self.found.len());
                self.found.push(json);
                *vacant.insert(id)
            }
        }
    }

    /// The id of a keyword's value, if that has the form of a schema.
    fn schema(&mut self, json: &'a Value) -> Option<NodeId> {
        if json.is_object() || json.is_boolean() {
            Some(self.id(json))
        } else {
            None
        }
    }

    /// The id of a keyword's schema, or `Some(None)` if the object lacks the keyword.
    fn optional_schema(&mut self, object: &'a Value, keyword: &str) -> Option<Option<NodeId>> {
        match object.get(keyword) {
            Some(json) => self.schema(json).map(Some),
            None => Some(None),
        }
    }

    /// The ids of an array of schemas.
    fn schemas(&mut self, json: &'a Value) -> Option<Vec<NodeId>> {
        json.as_array()?
            .iter()
            .map(|each| self.schema(each))
            .collect()
    }

    /// The names and the ids in an object of schemas.
    fn named_schemas(&mut self, json: &'a Value) -> Option<Vec<(&'a str, NodeId)>> {
        json.as_object()?
            .iter()
            .map(|(name, each)| Some((name.as_str(), self.schema(each)?)))
            .collect()
    }

    /// Reads one subschema.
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
            let check = if is_draft_7 && has_reference && !is_kept_beside_reference(keyword) {
                Check::Disputed(undisputed_kinds(keyword, value))
            } else if is_draft_7 && AFTER_DRAFT_7.contains(&keyword.as_str()) {
                Check::Nothing
            } else {
                match self.understand(&mut node, keyword, value) {
                    Some(()) => continue,
                    None => self.check(json, keyword, value).unwrap_or(Check::Unknown),
                }
            };
            node.opaque.push(Opaque { keyword, check });
        }
        node
    }

    /// Records a keyword in the node. It returns `None` for a keyword that is not understood, or whose value has the
    /// wrong form.
    fn understand(&mut self, node: &mut Node<'a>, keyword: &str, value: &'a Value) -> Option<()> {
        let is_tuple = node.json["items"].is_array();
        match keyword {
            "type" => {
                let types = types(value)?;
                node.kinds = types.kinds;
                node.is_integer = types.is_integer;
            }
            "enum" => node.choices.push(Choices::new(value.as_array()?)),
            "const" => node.choices.push(Choices::new(std::slice::from_ref(value))),
            "minimum" | "exclusiveMinimum" => node.interval.lower.tighten(Bound {
                limit: Real::of_limit(value)?,
                is_exclusive: keyword == "exclusiveMinimum",
            }),
            "maximum" | "exclusiveMaximum" => node.interval.negated_upper.tighten(Bound {
                limit: -Real::of_limit(value)?,
                is_exclusive: keyword == "exclusiveMaximum",
            }),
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
            "$ref" => {
                let target = self.document.target(value.as_str()?)?;
                node.all_of.push(self.schema(target)?);
            }
            "$defs" | "definitions" => {}
            "$schema" if is_known_dialect(value) => {}
            _ if is_annotation(keyword) => {}
            _ => return None,
        }
        Some(())
    }

    /// How an example is checked against a keyword of `json` that is not understood. It returns `None` if no example
    /// can be checked.
    fn check(&mut self, json: &'a Value, keyword: &str, value: &'a Value) -> Option<Check<'a>> {
        let is_draft_7 = self.document.dialect == Dialect::Draft7;
        Some(match keyword {
            "multipleOf" => Check::MultipleOf(value.as_f64().filter(|factor| *factor > 0.0)?),
            "uniqueItems" if *value == true => Check::UniqueItems,
            "minProperties" => Check::PropertyCount(Span::at_least(count(value)?)),
            "maxProperties" => Check::PropertyCount(Span::at_most(count(value)?)),
            "propertyNames" => Check::PropertyNames(self.schema(value)?),
            "contains" => {
                let span = if is_draft_7 {
                    Span::at_least(1)
                } else {
                    contains_span(json)?
                };
                Check::Contains(self.schema(value)?, span)
            }
            "patternProperties" => Check::PatternProperties {
                others: self.optional_schema(json, "additionalProperties")?,
                patterns: self.named_schemas(value)?,
            },
            "if" => Check::Conditional {
                then: self.optional_schema(json, "then")?,
                otherwise: self.optional_schema(json, "else")?,
                condition: self.schema(value)?,
            },
            // Validators disagree on whether 2020-12 still has this keyword.
            "dependencies" if !is_draft_7 => return None,
            "dependencies" | "dependentRequired" | "dependentSchemas" => {
                Check::Dependencies(self.dependencies(value)?)
            }
            "unevaluatedItems" => Check::Unevaluated(Kind::Array),
            "unevaluatedProperties" => Check::Unevaluated(Kind::Object),
            "additionalProperties" if json.get("patternProperties").is_some() => Check::Nothing,
            _ if CONSTRAINTS.contains(&keyword) => return None,
            _ => Check::Nothing,
        })
    }

    /// Reads what each named property demands, which is either a list of other properties or a schema.
    fn dependencies(&mut self, value: &'a Value) -> Option<Vec<(&'a str, Dependency<'a>)>> {
        let mut dependencies = Vec::new();
        for (name, demand) in value.as_object()? {
            let dependency = match names(demand) {
                Some(required) => Dependency::Required(required),
                None => Dependency::Schema(self.schema(demand)?),
            };
            dependencies.push((name.as_str(), dependency));
        }
        Some(dependencies)
    }
}

/// How many items must fit a schema's `contains`.
fn contains_span(json: &Value) -> Option<Span> {
    let mut span = Span::at_least(1);
    if let Some(least) = json.get("minContains") {
        span.least = count(least)?;
    }
    if let Some(most) = json.get("maxContains") {
        span.most = count(most)?;
    }
    Some(span)
}

/// What the keyword `type` allows.
struct Types {
    kinds: Kinds,
    /// Whether a number must be whole.
    is_integer: bool,
}

/// Reads the value of `type`, which is one name or an array of names.
fn types(value: &Value) -> Option<Types> {
    let names = match value.as_str() {
        Some(name) => vec![name],
        None => names(value)?,
    };
    let mut kinds = Kinds::NONE;
    for &name in &names {
        let kind = match name {
            "integer" => Kind::Number,
            _ => Kind::ALL.into_iter().find(|kind| kind.name() == name)?,
        };
        kinds = kinds.with(kind);
    }
    let is_integer = names.contains(&"integer") && !names.contains(&"number");
    Some(Types { kinds, is_integer })
}
