//! A call as the models see it.

use std::rc::Rc;

use crate::discovery::flow::domain::Value;
use crate::discovery::reflection::{Callee, Ty};

/// A call of a method whose code is not followed.
pub struct Call<'a> {
    pub callee: &'a Rc<Callee>,
    /// The name of the declaring class, without its namespace and its count of type parameters.
    pub class: &'a str,
    pub name: &'a str,
    /// The arguments as they were passed, the receiver first. A constructor's new object is not among them.
    pub arguments: &'a [Value],
    /// The arguments with what each address holds in place of the address.
    pub values: Vec<Value>,
}

impl Call<'_> {
    /// The full name of the declaring class.
    pub fn owner(&self) -> &str {
        self.callee.owner.name()
    }

    /// The declared type of the argument at a position. The receiver, if there is one, is at position 0.
    pub fn type_of(&self, position: usize) -> &Ty {
        let parameter = position
            .checked_sub(self.receiver_count())
            .and_then(|index| self.callee.parameters.get(index));
        parameter.unwrap_or(&self.callee.owner)
    }

    /// The [`class_name`] of the declared type of the argument at a position.
    pub fn class_of(&self, position: usize) -> &str {
        class_name(self.type_of(position))
    }

    fn receiver_count(&self) -> usize {
        self.arguments.len() - self.callee.parameters.len()
    }

    /// The method's first type argument, or else its class's.
    pub fn type_argument(&self) -> Option<&Ty> {
        self.callee
            .type_arguments
            .first()
            .or(self.callee.owner.arguments().first())
    }

    /// The first argument whose declared type has this [`class_name`].
    pub fn argument_of(&self, class: &str) -> Option<&Value> {
        let index = self
            .callee
            .parameters
            .iter()
            .position(|ty| class_name(ty) == class)?;
        self.values.get(self.receiver_count() + index)
    }

    /// The argument at a position, or null if this overload has none there.
    pub fn value_or_null(&self, position: usize) -> &Value {
        self.values.get(position).unwrap_or(&Value::Null)
    }

    /// The type that a call is about: the method's type argument, or else the `Type` that is passed at a position.
    pub fn given_type(&self, position: usize) -> Option<&Ty> {
        self.callee
            .type_arguments
            .first()
            .or_else(|| self.values.get(position)?.ty())
    }

    /// The name of the property that the method gets.
    pub fn gotten_property(&self) -> Option<&str> {
        self.name.strip_prefix("get_")
    }

    /// Whether the declaring class is in the namespace `System`, or in one below it.
    pub fn is_in_system(&self) -> bool {
        self.owner().starts_with("System.")
    }

    /// The object that the method is called on, which for an extension method is its first argument.
    pub fn receiver(&self) -> Option<&Value> {
        if self.is_constructor() {
            None
        } else {
            self.values.first()
        }
    }

    pub fn is_constructor(&self) -> bool {
        self.name == ".ctor"
    }
}

/// A type's name without its namespace and its count of type parameters.
pub fn class_name(ty: &Ty) -> &str {
    ty.simple_name().split('`').next().unwrap_or_default()
}

/// The only item. `None` if there is none, or more than one.
pub fn only<T>(items: impl IntoIterator<Item = T>) -> Option<T> {
    let mut items = items.into_iter();
    let first = items.next()?;
    match items.next() {
        Some(_) => None,
        None => Some(first),
    }
}

/// What a model returns for a call that it has dealt with, and whose result is void or not known.
pub const DONE: Option<Value> = Some(Value::Unknown);
