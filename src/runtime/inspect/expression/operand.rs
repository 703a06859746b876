//! What an expression comes to.

use std::rc::Rc;

use anyhow::{Context, Result, bail};

use crate::metadata::ecma::{Primitive, Value as Constant};
use crate::metadata::symbols::keyword;
use crate::runtime::values::{self, Item, Line, Node, Scalar, Shape, Target, Type, Value, quoted};

/// How much of a string a result shows, and how much of one is read to compute with.
const SHOWN_TEXT: usize = 2000;
const MAX_TEXT: usize = 16 << 20;

/// A `Nullable` is its value, or null.
#[derive(Clone)]
pub enum Operand {
    Void,
    Null,
    Scalar(Scalar),
    Enum(Type, i128),
    /// A string that is not in the target.
    Text(Rc<[u16]>),
    /// A string, array, object or struct that is.
    Remote(Value),
    TypeOf(Type),
    /// A dictionary's entry.
    Pair(Rc<(Operand, Operand)>),
    /// A sequence that is not in the target, with the pattern of its type's name and its items' type.
    Items(Rc<[Operand]>, &'static str, Option<Type>),
}

pub const ARRAY: &str = "{}[]";

/// An exception is an evaluation's result, not its failure.
#[derive(Debug, thiserror::Error)]
#[error("it threw {type_name}: {message}")]
pub struct Thrown {
    pub type_name: String,
    pub message: String,
}

/// What the compiled code would have thrown. `name` is in `System`.
pub fn throw<T>(name: &str, message: &str) -> Result<T> {
    Err(Thrown {
        type_name: format!("System.{name}"),
        message: message.to_owned(),
    }
    .into())
}

pub fn null_reference<T>() -> Result<T> {
    throw(
        "NullReferenceException",
        "Object reference not set to an instance of an object.",
    )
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
        Self::Scalar(Scalar::Integer(
            Primitive::Int32,
            value.try_into().unwrap_or(0),
        ))
    }

    pub fn load(value: &Value) -> Result<Self> {
        Ok(match value.shape()? {
            Shape::Null => Self::Null,
            Shape::Scalar(scalar) => Self::Scalar(scalar),
            Shape::Enum(ty, number) => Self::Enum(ty, number),
            Shape::Object(ty) if ty.nullable_argument().is_some() => {
                match value.field("hasValue")?.integer()? {
                    0 => Self::Null,
                    _ => Self::load(&value.field("value")?)?,
                }
            }
            _ => Self::Remote(value.clone()),
        })
    }

    pub fn of_item(item: Result<Item>) -> Result<Self> {
        Ok(match item? {
            Item::One(value) => Self::load(&value)?,
            Item::Pair(key, value) => Self::Pair(Rc::new((Self::load(&key)?, Self::load(&value)?))),
        })
    }

    /// A constant of the metadata, which says nothing of its own size.
    pub fn of_constant(constant: &Constant, ty: &Type) -> Result<Self> {
        Ok(match *constant {
            Constant::Null => Self::Null,
            Constant::Bool(value) => value.into(),
            Constant::Char(unit) => Self::Scalar(Scalar::Integer(Primitive::Char, unit.into())),
            Constant::Integer(number) if ty.underlying().is_some() => {
                Self::Enum(ty.clone(), number)
            }
            Constant::Integer(number) => Self::Scalar(Scalar::Integer(
                ty.primitive.unwrap_or(Primitive::Int32),
                number,
            )),
            Constant::Single(number) => Self::Scalar(Scalar::Single(number)),
            Constant::Double(number) => Self::Scalar(Scalar::Double(number)),
            Constant::String(ref text) => text.as_str().into(),
            _ => bail!("the constant has no value"),
        })
    }

    /// A string's content, wherever it is.
    pub fn text(&self) -> Result<Option<Rc<[u16]>>> {
        Ok(match self {
            Self::Text(units) => Some(units.clone()),
            Self::Remote(value) if matches!(value.shape()?, Shape::String) => {
                anyhow::ensure!(
                    value.len()? <= MAX_TEXT,
                    "a string of more than 16 million characters is too long to compute with"
                );
                Some(value.units(0, MAX_TEXT)?.into())
            }
            _ => None,
        })
    }

    pub fn as_bool(&self) -> Result<bool> {
        match self {
            Self::Scalar(Scalar::Bool(value)) => Ok(*value),
            other => bail!("a bool is needed, not {}", other.type_name()),
        }
    }

    pub fn as_integer(&self) -> Result<i128> {
        let integer = if let Self::Scalar(scalar) = self {
            scalar.as_integer()
        } else {
            None
        };
        integer.with_context(|| format!("an integer is needed, not {}", self.type_name()))
    }

    /// `None` for null, and for what has no like in the target.
    pub fn ty(&self, target: &Rc<Target>) -> Result<Option<Type>> {
        Ok(Some(match self {
            Self::Scalar(scalar) => Type::core(
                target,
                &scalar.kind().map_or("System.Decimal".to_owned(), |kind| {
                    format!("System.{kind:?}")
                }),
            )?,
            Self::Enum(ty, _) => ty.clone(),
            Self::Text(_) => Type::core(target, "System.String")?,
            Self::Remote(value) => value.ty()?,
            Self::Items(items, _, element) => {
                match Self::element_type(items, element.as_ref(), target)? {
                    Some(element) => element.array(1)?,
                    None => return Ok(None),
                }
            }
            Self::Void | Self::Null | Self::TypeOf(_) | Self::Pair(_) => return Ok(None),
        }))
    }

    pub fn element_type(
        items: &[Self],
        declared: Option<&Type>,
        target: &Rc<Target>,
    ) -> Result<Option<Type>> {
        match (
            declared,
            items.iter().find(|item| !matches!(item, Self::Null)),
        ) {
            (None, Some(first)) => first.ty(target),
            _ => Ok(declared.cloned()),
        }
    }

    pub fn type_name(&self) -> String {
        match self {
            Self::Void => "void".to_owned(),
            Self::Null => "null".to_owned(),
            Self::Scalar(scalar) => scalar.kind().map_or("decimal", keyword).to_owned(),
            Self::Enum(ty, _) => ty.name(),
            Self::Text(_) => "string".to_owned(),
            Self::Remote(value) => value.ty().map(|ty| ty.name()).unwrap_or_default(),
            Self::TypeOf(_) => "System.Type".to_owned(),
            Self::Pair(pair) => {
                format!(
                    "System.Collections.Generic.KeyValuePair<{}, {}>",
                    pair.0.type_name(),
                    pair.1.type_name()
                )
            }
            Self::Items(items, pattern, element) => {
                let element = element
                    .as_ref()
                    .map(Type::name)
                    .or_else(|| items.first().map(Self::type_name));
                pattern.replace("{}", element.as_deref().unwrap_or("object"))
            }
        }
    }

    /// For `get_variables` to walk.
    pub fn node(&self) -> Node {
        let group = |members| Node::Group(Rc::new(members));
        match self {
            Self::Remote(value) => Node::Value(value.clone()),
            Self::Pair(pair) => group(vec![
                ("Key".to_owned(), pair.0.node()),
                ("Value".to_owned(), pair.1.node()),
            ]),
            Self::Items(items, ..) => group(
                items
                    .iter()
                    .enumerate()
                    .map(|(index, item)| (format!("[{index}]"), item.node()))
                    .collect(),
            ),
            other => Node::Text(other.display(SHOWN_TEXT), other.type_name()),
        }
    }

    pub fn line(&self) -> Line {
        Line {
            value: self.display(SHOWN_TEXT),
            type_name: self.type_name(),
            has_children: self.node().line().has_children,
        }
    }

    pub fn display(&self, limit: usize) -> String {
        const SHOWN_ITEMS: usize = 20;
        match self {
            Self::Void => "done".to_owned(),
            Self::Null => "null".to_owned(),
            Self::Scalar(scalar) => scalar.literal(),
            Self::Enum(ty, number) => ty.enum_text(*number, " | "),
            Self::Text(units) => quoted(&units[..units.len().min(limit)], units.len()),
            Self::Remote(value) => values::display(value, limit),
            Self::TypeOf(ty) => format!("typeof({})", ty.name()),
            Self::Pair(pair) => format!(
                "[{}, {}]",
                pair.0.display(limit / 4),
                pair.1.display(limit / 4)
            ),
            Self::Items(items, ..) => {
                let more =
                    (items.len() > SHOWN_ITEMS).then(|| format!("… ({} in all)", items.len()));
                let shown = items
                    .iter()
                    .take(SHOWN_ITEMS)
                    .map(|item| item.display(limit / SHOWN_ITEMS));
                crate::support::text::shorten(
                    &format!("[{}]", shown.chain(more).collect::<Vec<_>>().join(", ")),
                    2 * limit,
                )
            }
        }
    }
}
