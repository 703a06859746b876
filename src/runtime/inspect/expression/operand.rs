//! The value of an expression, and how it is shown.

use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};

use crate::metadata::ecma::{Primitive, Value as Constant};
use crate::runtime::values::{
    self, Item, Line, Scalar, Shape, Target, Type, Value, VariableNode, quoted,
};
use crate::support::text::shorten;

/// How much of a string a result shows.
const SHOWN_TEXT: usize = 2000;
/// How many of a sequence's items its line shows.
const SHOWN_ITEMS: usize = 20;
/// The length of the longest string that is read to compute with.
const MAX_TEXT: usize = 16 << 20;

/// The value of an expression. A `Nullable` is represented by its value, or by null.
#[derive(Clone)]
pub enum Operand {
    /// The result of a method that returns nothing.
    Void,
    Null,
    Scalar(Scalar),
    Enum(Type, i128),
    /// A string that is not in the target.
    Text(Rc<[u16]>),
    /// A string, array, object or struct in the target.
    Remote(Value),
    TypeOf(Type),
    /// A dictionary's key and value.
    Pair(Rc<(Operand, Operand)>),
    Items(LocalSequence),
}

/// An array or a collection that was made here, and is not in the target.
#[derive(Clone)]
pub struct LocalSequence {
    pub items: Rc<[Operand]>,
    pub kind: SequenceKind,
    /// The type of the items, where that is known without looking at them.
    pub element_type: Option<Type>,
    /// The type of the collection that the sequence stands in for, where its kind does not say all of that.
    pub stands_for: Option<Type>,
}

/// The type that compiled code would have given to a `LocalSequence`.
#[derive(Clone, Copy)]
pub enum SequenceKind {
    Array,
    List,
    Collection,
    /// The keys of a dictionary that has a comparer of its own, which alone can tell that a key is not there.
    Keys,
    Enumerable,
}

impl From<bool> for Operand {
    fn from(value: bool) -> Self {
        Self::Scalar(Scalar::Bool(value))
    }
}

impl From<&str> for Operand {
    fn from(text: &str) -> Self {
        Self::Text(text.encode_utf16().collect())
    }
}

impl Operand {
    pub fn int(value: impl TryInto<i128>) -> Self {
        let value = value.try_into().unwrap_or(0);
        Self::Scalar(Scalar::Integer(Primitive::Int32, value))
    }

    pub fn char(unit: u16) -> Self {
        Self::Scalar(Scalar::Integer(Primitive::Char, unit.into()))
    }

    pub fn sequence(kind: SequenceKind, element_type: Option<Type>, items: Vec<Self>) -> Self {
        Self::Items(LocalSequence {
            items: items.into(),
            kind,
            element_type,
            stands_for: None,
        })
    }

    /// Reads a variable. A scalar or an enum is copied, and anything larger stays in the target.
    pub fn load(value: &Value) -> Result<Self> {
        Ok(match value.shape()? {
            Shape::Null => Self::Null,
            Shape::Scalar(scalar) => Self::Scalar(scalar),
            Shape::Enum(ty, number) => Self::Enum(ty, number),
            Shape::Object(ty) if ty.nullable_argument().is_some() => {
                match value.nullable_content()? {
                    Some(content) => Self::load(&content)?,
                    None => Self::Null,
                }
            }
            Shape::Pointer(_) | Shape::String | Shape::Array | Shape::Object(_) => {
                Self::Remote(value.clone())
            }
        })
    }

    /// Reads a variable, and leaves a boxed number in its box, which has an identity.
    pub fn read(value: &Value) -> Result<Self> {
        Ok(match Self::load(value)? {
            Self::Scalar(_) | Self::Enum(..) if value.referenced().is_some() => {
                Self::Remote(value.clone())
            }
            loaded => loaded,
        })
    }

    /// The same value, but for a boxed number or enum, which is taken out of its box.
    pub fn unboxed(self) -> Result<Self> {
        match self {
            Self::Remote(value) => Self::load(&value),
            other => Ok(other),
        }
    }

    pub fn of_item(item: Item) -> Result<Self> {
        Ok(match item {
            Item::One(value) => Self::read(&value)?,
            Item::Pair(key, value) => Self::Pair(Rc::new((Self::read(&key)?, Self::read(&value)?))),
        })
    }

    /// A constant of the metadata, which needs the type of its field or parameter to say how wide it is.
    pub fn of_constant(constant: &Constant, ty: &Type) -> Result<Self> {
        Ok(match *constant {
            Constant::Null => Self::Null,
            Constant::Bool(value) => value.into(),
            Constant::Char(unit) => Self::char(unit),
            Constant::Integer(number) if ty.underlying().is_some() => {
                Self::Enum(ty.clone(), number)
            }
            Constant::Integer(number) => {
                let kind = ty.primitive.unwrap_or(Primitive::Int32);
                Self::Scalar(Scalar::Integer(kind, number))
            }
            Constant::Single(number) => Self::Scalar(Scalar::Single(number)),
            Constant::Double(number) => Self::Scalar(Scalar::Double(number)),
            Constant::String(ref text) => text.as_str().into(),
            Constant::Type(_) | Constant::Array(_) => bail!("the constant has no value"),
        })
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// A string's length, whether it is in the target or not. Gives `None` for anything else.
    pub fn text_len(&self) -> Result<Option<usize>> {
        Ok(match self {
            Self::Text(units) => Some(units.len()),
            Self::Remote(value) if matches!(value.shape()?, Shape::String) => Some(value.len()?),
            _ => None,
        })
    }

    /// A string's content. Gives `None` for anything else.
    pub fn text(&self) -> Result<Option<Rc<[u16]>>> {
        match self {
            Self::Text(units) => Ok(Some(units.clone())),
            other => other
                .text_len()?
                .map(|len| other.text_part(0, len))
                .transpose(),
        }
    }

    /// `count` units of a string from `start`, all of which must exist.
    pub fn text_part(&self, start: usize, count: usize) -> Result<Rc<[u16]>> {
        ensure!(
            count <= MAX_TEXT,
            "a string of more than 16 million characters is too long to compute with"
        );
        let units: Rc<[u16]> = match self {
            Self::Text(units) => units.get(start..start + count).unwrap_or_default().into(),
            Self::Remote(value) => value.units(start, count)?.into(),
            other => bail!("a string is needed, not {}", other.type_name()),
        };
        ensure!(units.len() == count, "the string is shorter than it was");
        Ok(units)
    }

    pub fn as_bool(&self) -> Result<bool> {
        match self {
            Self::Scalar(Scalar::Bool(value)) => Ok(*value),
            other => bail!("a bool is needed, not {}", other.type_name()),
        }
    }

    /// The value of an integer, a `char` or an enum. Gives `None` for anything else.
    pub fn whole_number(&self) -> Option<i128> {
        match self {
            Self::Scalar(scalar) => scalar.as_integer(),
            Self::Enum(_, number) => Some(*number),
            _ => None,
        }
    }

    pub fn as_integer(&self) -> Result<i128> {
        let integer = match self {
            Self::Scalar(scalar) => scalar.as_integer(),
            _ => None,
        };
        integer.with_context(|| format!("an integer is needed, not {}", self.type_name()))
    }

    /// The run-time type. Gives `None` for null, and for a value that cannot be created in the target.
    pub fn ty(&self, target: &Rc<Target>) -> Result<Option<Type>> {
        Ok(match self {
            Self::Scalar(scalar) => Some(Type::of_scalar(target, scalar.ty())?),
            Self::Enum(ty, _) => Some(ty.clone()),
            Self::Text(_) => Some(Type::of_primitive(target, Primitive::String)?),
            Self::Remote(value) => Some(value.ty()?),
            Self::Items(sequence) => sequence.array_type(target)?,
            Self::Void | Self::Null | Self::TypeOf(_) | Self::Pair(_) => None,
        })
    }

    /// The type that `GetType` would give. Gives `None` for null, and for a value that stands in for an object
    /// of a type that is not known.
    pub fn run_time_type(&self, target: &Rc<Target>) -> Result<Option<Type>> {
        match self {
            Self::TypeOf(_) => Type::core(target, "System.RuntimeType").map(Some),
            Self::Items(LocalSequence {
                kind: SequenceKind::List,
                element_type: Some(element),
                ..
            }) => Type::core_generic(
                target,
                "System.Collections.Generic.List`1",
                std::slice::from_ref(element),
            )
            .map(Some),
            Self::Items(sequence) if !matches!(sequence.kind, SequenceKind::Array) => Ok(None),
            other => other.ty(target),
        }
    }

    pub fn type_name(&self) -> String {
        match self {
            Self::Void => "void".to_owned(),
            Self::Null => "null".to_owned(),
            Self::Scalar(scalar) => scalar.ty().keyword().to_owned(),
            Self::Enum(ty, _) => ty.name(),
            Self::Text(_) => "string".to_owned(),
            Self::Remote(value) => value.ty().map(|ty| ty.name()).unwrap_or_default(),
            Self::TypeOf(_) => "System.Type".to_owned(),
            Self::Pair(pair) => {
                let (key, value) = &**pair;
                let arguments = format!("{}, {}", key.type_name(), value.type_name());
                format!("System.Collections.Generic.KeyValuePair<{arguments}>")
            }
            Self::Items(sequence) => sequence.type_name(),
        }
    }

    /// The value as a node of the tree of variables, so that a result can be opened.
    pub fn node(&self) -> VariableNode {
        match self {
            Self::Remote(value) => VariableNode::Value(value.clone()),
            Self::Pair(pair) => {
                let (key, value) = &**pair;
                VariableNode::Group(Rc::new(vec![
                    ("Key".to_owned(), key.node()),
                    ("Value".to_owned(), value.node()),
                ]))
            }
            Self::Items(sequence) => {
                let items = sequence.items.iter().enumerate();
                let nodes = items.map(|(index, item)| (format!("[{index}]"), item.node()));
                VariableNode::Group(Rc::new(nodes.collect()))
            }
            other => VariableNode::Text {
                value: other.display(SHOWN_TEXT),
                type_name: other.type_name(),
            },
        }
    }

    pub fn line(&self) -> Line {
        Line {
            value: self.display(SHOWN_TEXT),
            type_name: self.type_name(),
            has_children: self.node().has_children(),
        }
    }

    /// The value in one line, with a string cut at `limit` characters.
    pub fn display(&self, limit: usize) -> String {
        match self {
            Self::Void => "done".to_owned(),
            Self::Null => "null".to_owned(),
            Self::Scalar(scalar) => scalar.literal(),
            Self::Enum(ty, number) => ty.enum_text(*number, " | "),
            Self::Text(units) => quoted(&units[..units.len().min(limit)], units.len()),
            Self::Remote(value) => values::display(value, limit),
            Self::TypeOf(ty) => format!("typeof({})", ty.name()),
            Self::Pair(pair) => {
                let (key, value) = &**pair;
                format!("[{}, {}]", key.display(limit / 4), value.display(limit / 4))
            }
            Self::Items(sequence) => sequence.display(limit),
        }
    }
}

impl LocalSequence {
    /// The type of the array that the sequence becomes in the target. Where the type of the items is not known,
    /// it is that of the first item that is not null.
    fn array_type(&self, target: &Rc<Target>) -> Result<Option<Type>> {
        let first = self.items.iter().find(|item| !item.is_null());
        let element = match (&self.element_type, first) {
            (None, Some(first)) => first.ty(target)?,
            (known, _) => known.clone(),
        };
        element.map(|element| element.array(1)).transpose()
    }

    fn type_name(&self) -> String {
        if let Some(ty) = &self.stands_for {
            return ty.name();
        }
        let element = match (&self.element_type, self.items.first()) {
            (Some(ty), _) => ty.name(),
            (None, Some(first)) => first.type_name(),
            (None, None) => "object".to_owned(),
        };
        let collection = match self.kind {
            SequenceKind::Array => return format!("{element}[]"),
            SequenceKind::List => "List",
            SequenceKind::Collection | SequenceKind::Keys => "ICollection",
            SequenceKind::Enumerable => "IEnumerable",
        };
        format!("System.Collections.Generic.{collection}<{element}>")
    }

    fn display(&self, limit: usize) -> String {
        let shown = self.items.iter().take(SHOWN_ITEMS);
        let mut parts: Vec<_> = shown
            .map(|item| item.display(limit / SHOWN_ITEMS))
            .collect();
        if self.items.len() > SHOWN_ITEMS {
            parts.push(format!("… ({} in all)", self.items.len()));
        }
        shorten(&format!("[{}]", parts.join(", ")), 2 * limit)
    }
}
