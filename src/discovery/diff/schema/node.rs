//! One schema object, with its keywords read.

use foldhash::{HashMap, HashSet};
use serde_json::Value;

use super::numbers::{Interval, Span};

/// A node's index among the nodes of both schemas.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub usize);

/// One of JSON's types.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    String,
    Number,
    Boolean,
    Object,
    Array,
    Null,
}

/// A set of kinds, with one bit for each.
#[derive(Clone, Copy, PartialEq)]
pub struct Kinds(u8);

/// The values of an `enum` or a `const`.
pub struct Choices<'a> {
    pub values: &'a [Value],
    /// The values that are strings, so that a long list is not searched.
    pub texts: HashSet<&'a str>,
}

/// A schema object, or `true` or `false`. A keyword that is absent has the value that allows everything.
pub struct Node<'a> {
    pub json: &'a Value,
    /// The index of the document that the node is part of.
    pub document: usize,
    pub kinds: Kinds,
    /// Whether a number must be whole.
    pub is_integer: bool,
    pub choices: Vec<Choices<'a>>,
    pub interval: Interval,
    pub characters: Span,
    pub pattern: Option<&'a str>,
    pub format: Option<&'a str>,
    pub item_count: Span,
    /// The schemas of an array's first items, and of those after them.
    pub first_items: Vec<NodeId>,
    pub other_items: Option<NodeId>,
    /// The names of `properties`, in their order.
    pub declared: Vec<&'a str>,
    pub properties: HashMap<&'a str, NodeId>,
    /// The schema of `additionalProperties`, unless `patternProperties` decides to which names that applies.
    pub other_properties: Option<NodeId>,
    pub required: Vec<&'a str>,
    /// The schemas of `allOf`, and the target of `$ref`.
    pub all_of: Vec<NodeId>,
    pub any_of: Option<Vec<NodeId>>,
    pub one_of: Option<Vec<NodeId>>,
    pub not: Option<NodeId>,
    pub opaque: Vec<Opaque<'a>>,
}

/// A keyword about which nothing is proved. It may still be checked on an example.
pub struct Opaque<'a> {
    pub keyword: &'a str,
    pub check: Check<'a>,
}

/// How a value is checked against an opaque keyword.
pub enum Check<'a> {
    /// Validators ignore the keyword, or it is checked with another keyword.
    Nothing,
    /// The keyword may refuse any value.
    Unknown,
    /// Only some validators apply the keyword. All accept the values of these kinds.
    Disputed(Kinds),
    /// The keyword may refuse a value of this kind that has an item, or a property that the node does not declare.
    Unevaluated(Kind),
    MultipleOf(f64),
    UniqueItems,
    Contains(NodeId, Span),
    PropertyCount(Span),
    PropertyNames(NodeId),
    PatternProperties {
        patterns: Vec<(&'a str, NodeId)>,
        others: Option<NodeId>,
    },
    /// What must hold for an object that has the named property.
    Dependencies(Vec<(&'a str, Dependency<'a>)>),
    Conditional {
        condition: NodeId,
        then: Option<NodeId>,
        otherwise: Option<NodeId>,
    },
}

/// What a property's presence demands of its object.
pub enum Dependency<'a> {
    Required(Vec<&'a str>),
    Schema(NodeId),
}

impl Kind {
    pub const ALL: [Self; 6] = [
        Self::String,
        Self::Number,
        Self::Boolean,
        Self::Object,
        Self::Array,
        Self::Null,
    ];

    pub fn of(value: &Value) -> Self {
        match value {
            Value::String(_) => Self::String,
            Value::Number(_) => Self::Number,
            Value::Bool(_) => Self::Boolean,
            Value::Object(_) => Self::Object,
            Value::Array(_) => Self::Array,
            Value::Null => Self::Null,
        }
    }

    pub fn is_scalar(self) -> bool {
        !matches!(self, Self::Array | Self::Object)
    }

    /// The kind's name in the keyword `type`.
    pub fn name(self) -> &'static str {
        match self {
            Self::String => "string",
            Self::Number => "number",
            Self::Boolean => "boolean",
            Self::Object => "object",
            Self::Array => "array",
            Self::Null => "null",
        }
    }
}

impl Kinds {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self((1 << Kind::ALL.len()) - 1);

    pub fn with(self, kind: Kind) -> Self {
        Self(self.0 | 1 << kind as u8)
    }

    pub fn contains(self, kind: Kind) -> bool {
        self.with(kind) == self
    }

    pub fn intersection(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl<'a> Choices<'a> {
    pub fn new(values: &'a [Value]) -> Self {
        Self {
            values,
            texts: values.iter().filter_map(Value::as_str).collect(),
        }
    }
}

impl Opaque<'_> {
    /// Whether only some validators apply the keyword.
    pub fn is_disputed(&self) -> bool {
        matches!(self.check, Check::Disputed(_))
    }
}

impl<'a> Node<'a> {
    /// A node that allows every value.
    pub fn new(json: &'a Value, document: usize) -> Self {
        Self {
            json,
            document,
            kinds: Kinds::ALL,
            is_integer: false,
            choices: Vec::new(),
            interval: Interval::ALL,
            characters: Span::ANY,
            pattern: None,
            format: None,
            item_count: Span::ANY,
            first_items: Vec::new(),
            other_items: None,
            declared: Vec::new(),
            properties: HashMap::default(),
            other_properties: None,
            required: Vec::new(),
            all_of: Vec::new(),
            any_of: None,
            one_of: None,
            not: None,
            opaque: Vec::new(),
        }
    }

    /// The value of a `const`, or of an `enum` with one value.
    pub fn constant(&self) -> Option<&'a Value> {
        self.choices
            .iter()
            .find_map(|choices| match choices.values {
                [only] => Some(only),
                _ => None,
            })
    }

    /// The schema of an array's item, if the node has one for that position.
    pub fn item(&self, position: usize) -> Option<NodeId> {
        self.first_items.get(position).copied().or(self.other_items)
    }

    /// The schema of a property, if the node has one for it. The name `None` stands for any name that no schema declares.
    pub fn property(&self, name: Option<&str>) -> Option<NodeId> {
        name.and_then(|name| self.properties.get(name).copied())
            .or(self.other_properties)
    }
}
