//! Reads a JSON Schema into a tree of fields, as a person would describe the value.

use std::borrow::Borrow;
use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::keywords;
use super::parts::Parts;
use super::prose::{self, Block, Line, Span, code, text};
use crate::discovery::model::label_of;
use crate::support::text::shorten;

const MAX_DEPTH: usize = 12;
const MAX_FIELDS: usize = 1_000;
/// How many bytes of schema may be read for each byte that it has. References let a part be read many times.
const READS_PER_BYTE: usize = 40;
/// How many characters are shown of a path, a format and the types of a union.
const MAX_LABEL: usize = 120;
const TOO_LARGE: &str = "The rest is too deep or too large to show.";
/// The keywords that give a value members.
const STRUCTURE: [&str; 6] = [
    "properties",
    "patternProperties",
    "additionalProperties",
    "required",
    "items",
    "prefixItems",
];

/// A value, or a part of one.
#[derive(Default)]
pub struct Field {
    /// A property's name as code, or words such as `each item`. The whole value has none.
    pub label: Line,
    pub type_name: String,
    pub is_required: bool,
    /// The default value as JSON, unless that is null.
    pub default: Option<String>,
    pub description: Vec<Block>,
    /// Sentences on the allowed values and the limits.
    pub rules: Vec<Line>,
    pub children: Vec<Field>,
}

impl Field {
    /// Reads a whole schema. `unconstrained` is the name of the type where the schema says nothing.
    pub fn of(schema: &Value, unconstrained: &'static str) -> Self {
        let mut reader = Reader {
            root: schema,
            unconstrained,
            shown: HashMap::new(),
            fields_left: MAX_FIELDS,
            bytes_left: schema.to_string().len().saturating_mul(READS_PER_BYTE),
        };
        reader.read(schema, "", 0)
    }

    /// How many fields lie under this one, at any depth.
    pub fn descendants(&self) -> usize {
        self.children
            .iter()
            .map(|child| 1 + child.descendants())
            .sum()
    }

    /// Whether the type says all that there is to say.
    fn is_bare(&self) -> bool {
        self.description.is_empty() && self.rules.is_empty() && self.children.is_empty()
    }
}

struct Reader<'a> {
    root: &'a Value,
    unconstrained: &'static str,
    /// Where the members of each set of schema objects are shown, and with which type. They are shown only once.
    shown: HashMap<Vec<*const Value>, (String, String)>,
    fields_left: usize,
    bytes_left: usize,
}

/// A child of a field, before it is read.
struct Member<'a> {
    label: Line,
    path: String,
    schema: &'a Value,
    is_required: bool,
}

impl<'a> Member<'a> {
    fn new(label: Line, path: String, schema: &'a Value) -> Self {
        Self {
            label,
            path: shorten(&path, MAX_LABEL),
            schema,
            is_required: false,
        }
    }
}

impl<'a> Reader<'a> {
    fn read(&mut self, schema: &'a Value, path: &str, depth: usize) -> Field {
        let parts = Parts::of(schema, self.root);
        self.fields_left = self.fields_left.saturating_sub(1);
        self.bytes_left = self.bytes_left.saturating_sub(parts.own_bytes());
        let description = parts.each("description").find_map(Value::as_str);
        let default = parts.first("default").filter(|value| !value.is_null());
        let mut field = Field {
            type_name: self.type_name(&parts, None),
            default: default.map(keywords::shown),
            description: prose::blocks(description.unwrap_or_default()),
            rules: keywords::rules(&parts),
            ..Field::default()
        };
        if parts.is_cut {
            field.rules.push(vec![text(TOO_LARGE)]);
        }

        let structure = structure_of(&parts);
        if structure.is_empty() {
            return field;
        }
        if let Some((earlier, type_name)) = self.shown.get(&structure) {
            field.rules.push(same_shape_as(earlier));
            if parts.types().is_none() {
                field.type_name.clone_from(type_name);
            }
            return field;
        }
        let first_place = |field: &Field| (path.to_owned(), field.type_name.clone());
        self.shown.insert(structure.clone(), first_place(&field));
        self.add_items(&mut field, &parts, path, depth);
        let properties = properties_of(&parts, path);
        let children = self.read_members(&mut field, properties, depth);
        field.children.extend(children);
        for branches in parts.unions().filter_map(Value::as_array) {
            self.add_forms(&mut field, &parts, branches, path, depth);
        }
        // A shape without members is shorter to repeat than to refer to.
        if field.children.is_empty() {
            self.shown.remove(&structure);
        } else {
            self.shown.insert(structure, first_place(&field));
        }
        field
    }

    /// Reads members until a limit is reached, which their parent then says.
    fn read_members(
        &mut self,
        parent: &mut Field,
        members: Vec<Member<'a>>,
        depth: usize,
    ) -> Vec<Field> {
        let mut fields = Vec::new();
        for member in members {
            if depth == MAX_DEPTH || self.fields_left == 0 || self.bytes_left == 0 {
                let rule = vec![text(TOO_LARGE)];
                if !parent.rules.contains(&rule) {
                    parent.rules.push(rule);
                }
                break;
            }
            let label_bytes = member.label.iter().map(Span::bytes).sum();
            self.bytes_left = self.bytes_left.saturating_sub(label_bytes);
            fields.push(Field {
                label: member.label,
                is_required: member.is_required,
                ..self.read(member.schema, &member.path, depth + 1)
            });
        }
        fields
    }

    /// Adds what an array holds. Items that are all alike become part of the array's own field.
    fn add_items(&mut self, field: &mut Field, parts: &Parts<'a>, path: &str, depth: usize) {
        let tuple = parts.each("prefixItems").chain(parts.each("items"));
        let tuple = tuple.filter_map(Value::as_array).flatten();
        let mut members: Vec<_> = tuple
            .enumerate()
            .map(|(index, schema)| {
                let label = vec![text(format!("item {}", index + 1))];
                Member::new(label, format!("{path}[{index}]"), schema)
            })
            .collect();
        let is_tuple = !members.is_empty();
        for schema in parts.each("items").filter(|items| !items.is_array()) {
            let label = if is_tuple {
                "any further item"
            } else {
                "each item"
            };
            members.push(Member::new(vec![text(label)], format!("{path}[]"), schema));
        }
        let is_uniform = !is_tuple && members.len() == 1;
        let mut items = self.read_members(field, members, depth);
        let Some(item) = items.pop_if(|item| is_uniform && item.description.is_empty()) else {
            field.children.extend(items);
            return;
        };
        field.type_name = self.type_name(parts, Some(&item.type_name));
        if !item.rules.is_empty() {
            field.rules.push(vec![text("For each item:")]);
            field.rules.extend(item.rules);
        }
        field.children.extend(item.children);
    }

    /// Adds the branches of a union: as allowed values, as types, or else as children.
    fn add_forms(
        &mut self,
        field: &mut Field,
        parts: &Parts<'a>,
        branches: &'a [Value],
        path: &str,
        depth: usize,
    ) {
        let members = branches.iter().enumerate().map(|(index, schema)| {
            let label = format!("form {}", index + 1);
            let form_path = format!("{path} ({label})").trim_start().to_owned();
            Member::new(vec![text(label)], form_path, schema)
        });
        let forms = self.read_members(field, members.collect(), depth);
        let is_whole = forms.len() == branches.len();
        let names_types = is_whole && parts.types().is_none() && !forms.is_empty();
        if names_types {
            let mut seen = HashSet::new();
            let names = forms.iter().map(|form| form.type_name.as_str());
            let names = names.chain(parts.is_nullable().then_some("null"));
            let names: Vec<&str> = names.filter(|name| seen.insert(*name)).collect();
            field.type_name = shorten(&either(&names), MAX_LABEL);
        }
        let values = |branch: &Value| Parts::of(branch, self.root).values();
        let listed = branches.iter().take(forms.len()).map(values);
        if let Some(listed) = listed.collect::<Option<Vec<_>>>().filter(|_| is_whole) {
            field.rules.push(keywords::allowed_values(listed.concat()));
            let described = forms
                .into_iter()
                .zip(listed)
                .filter(|(form, _)| !form.description.is_empty());
            field.children.extend(described.map(|(form, values)| Field {
                label: keywords::as_code(&values),
                rules: Vec::new(),
                ..form
            }));
        } else if !(names_types && forms.iter().all(Field::is_bare)) {
            field.rules.push(vec![text("Has one of the forms below.")]);
            field.children.extend(forms);
        }
    }

    /// The types of a value in words, such as `array of string, or null`. `item` is the type of an array's items.
    fn type_name(&self, parts: &Parts<'_>, item: Option<&str>) -> String {
        let is_schema = |part: &&Value| part.is_object() || part.is_boolean();
        let Some(types) = parts.types() else {
            let is_unknown = !parts.all.iter().all(is_schema)
                || !parts.unresolved.is_empty()
                || parts.first("type").is_some();
            return match item {
                _ if is_unknown => "not known".to_owned(),
                Some(item) => array_of(item),
                None if parts.first("properties").is_some() => "object".to_owned(),
                None => self.unconstrained.to_owned(),
            };
        };
        if types.is_empty() {
            return "not allowed".to_owned();
        }
        let format = parts.each("format").find_map(Value::as_str);
        let names: Vec<String> = types
            .into_iter()
            .map(|name| match (name, item, format) {
                ("array", Some(item), _) => array_of(item),
                ("string" | "integer" | "number", _, Some(format)) => {
                    format!("{name} ({})", shorten(format, MAX_LABEL))
                }
                _ => name.to_owned(),
            })
            .collect();
        either(&names)
    }
}

/// Types with `or` between them. After an array, a comma keeps the next type from reading as that of its items.
fn either(names: &[impl Borrow<str>]) -> String {
    let mut before_last = names.iter().rev().skip(1);
    if before_last.any(|name| name.borrow().starts_with("array of")) {
        names.join(", or ")
    } else {
        names.join(" or ")
    }
}

fn array_of(item: &str) -> String {
    if item.contains(" or ") {
        format!("array of ({item})")
    } else {
        format!("array of {item}")
    }
}

/// The addresses of the parts that give a value its members and of its forms, which identify its shape.
fn structure_of(parts: &Parts<'_>) -> Vec<*const Value> {
    let has_members = |part: &&Value| STRUCTURE.iter().any(|keyword| part.get(keyword).is_some());
    let with_members = parts.all.iter().copied().filter(has_members);
    with_members
        .chain(parts.unions())
        .map(std::ptr::from_ref)
        .collect()
}

fn same_shape_as(path: &str) -> Line {
    if path.is_empty() {
        return vec![text("Has the same shape as the whole.")];
    }
    vec![text("Has the same shape as "), code(path), text(".")]
}

/// An object's properties: those that are declared, those that are only required, and then those of a map.
fn properties_of<'a>(parts: &Parts<'a>, path: &str) -> Vec<Member<'a>> {
    const ANYTHING: &Value = &Value::Bool(true);
    let entries = |keyword| parts.each(keyword).filter_map(Value::as_object).flatten();
    let required = || {
        let names = parts.each("required").filter_map(Value::as_array).flatten();
        names.filter_map(Value::as_str)
    };
    let required_names: HashSet<&str> = required().collect();
    let mut named: Vec<_> = entries("properties")
        .map(|(name, schema)| (name.as_str(), schema))
        .collect();
    let mut names: HashSet<&str> = named.iter().map(|(name, _)| *name).collect();
    named.extend(
        required()
            .filter(|name| names.insert(name))
            .map(|name| (name, ANYTHING)),
    );

    let mut members = Vec::new();
    for (name, schema) in named {
        members.push(Member {
            is_required: required_names.contains(name),
            ..Member::new(vec![code(name)], label_of(path, name), schema)
        });
    }
    for (pattern, schema) in entries("patternProperties") {
        let label = vec![text("any key that matches "), code(pattern)];
        members.push(Member::new(label, label_of(path, "*"), schema));
    }
    for schema in parts
        .each("additionalProperties")
        .filter(|schema| schema.is_object())
    {
        let label = if members.is_empty() {
            "any key"
        } else {
            "any other key"
        };
        members.push(Member::new(vec![text(label)], label_of(path, "*"), schema));
    }
    members
}
