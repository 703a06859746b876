//! What is known of the program's values at one point.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::effects::{Made, Marks};
use crate::discovery::naming::Policy;
use crate::discovery::reflection::{Method, Ty};

/// Two lists that differ by more are taken for one that is unknown.
const MAX_COMPARISONS: usize = 4096;

pub type ObjectId = u32;

#[derive(Clone, Default, PartialEq)]
pub enum Value {
    #[default]
    Unknown,
    Null,
    /// A `bool` or an enum too.
    Integer(i64),
    Text(Rc<str>),
    Type(Ty),
    Assembly(Rc<str>),
    /// A `MethodInfo` or a function pointer.
    Method(Rc<Method>),
    /// With its target.
    Delegate(Rc<Method>, Rc<Value>),
    Policy(Policy),
    Json(Rc<serde_json::Value>),
    Made(Rc<Made>),
    /// A struct too: a copy shares it.
    Object(ObjectId),
    Address(ObjectId, Slot),
    /// An item that is in a list on only some ways.
    Perhaps(Rc<Value>),
}

#[derive(Clone, PartialEq)]
pub enum Slot {
    Item(usize),
    Field(Rc<str>),
}

/// An object, an array, a list, a method's variables, or the static fields.
#[derive(Clone, Default)]
pub struct Object {
    pub ty: Option<Ty>,
    pub items: Vec<Value>,
    pub fields: BTreeMap<Rc<str>, Value>,
    /// Whether it is a collection that grows.
    pub is_list: bool,
    /// Whether code that was not followed may have changed it.
    pub is_open: bool,
}

#[derive(Clone, Default)]
pub struct State {
    pub objects: BTreeMap<ObjectId, Rc<Object>>,
    pub marks: Marks,
}

impl Value {
    pub fn merge(&mut self, other: &Self) {
        if self != other {
            *self = Self::Unknown;
        }
    }

    pub fn truth(&self) -> Option<bool> {
        match self {
            Self::Unknown | Self::Perhaps(_) => None,
            Self::Null | Self::Integer(0) => Some(false),
            _ => Some(true),
        }
    }

    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub fn integer(&self) -> Option<i64> {
        if let Self::Integer(number) = self { Some(*number) } else { None }
    }

    pub fn index(&self) -> Option<usize> {
        self.integer()?.try_into().ok()
    }

    /// A list's item, and whether it is surely there.
    pub fn item(&self) -> (&Self, bool) {
        if let Self::Perhaps(inner) = self { (inner, false) } else { (self, true) }
    }
}

impl From<bool> for Value {
    fn from(flag: bool) -> Self {
        Self::Integer(flag.into())
    }
}

impl Object {
    fn merge(&mut self, other: &Self) {
        self.is_open |= other.is_open;
        for (name, ours) in &mut self.fields {
            ours.merge(other.fields.get(name).unwrap_or(&Value::Unknown));
        }
        for name in other.fields.keys() {
            self.fields.entry(name.clone()).or_default();
        }
        if !self.is_list {
            self.items.truncate(other.items.len());
            return self.items.iter_mut().zip(&other.items).for_each(|(ours, theirs)| ours.merge(theirs));
        }
        let shared = self.items.iter().zip(&other.items).take_while(|(ours, theirs)| ours == theirs).count();
        let mut rest = self.items.split_off(shared);
        let theirs = &other.items[shared..];
        if rest.len() * theirs.len() > MAX_COMPARISONS {
            return self.is_open = true;
        }
        let perhaps = |item: &Value| Value::Perhaps(Rc::new(item.item().0.clone()));
        rest.iter_mut().filter(|ours| !theirs.contains(ours)).for_each(|ours| *ours = perhaps(ours));
        let new: Vec<_> =
            theirs.iter().filter(|item| !rest.contains(item) && !rest.contains(&perhaps(item))).map(perhaps).collect();
        self.items.extend(rest.into_iter().chain(new));
    }
}

impl State {
    /// Keeps what holds on both ways. Gives a measure of the work.
    pub fn merge(&mut self, other: &Self) -> usize {
        self.marks.merge(&other.marks);
        let mut work = other.objects.len();
        for (id, theirs) in &other.objects {
            let ours = self.objects.entry(*id).or_insert_with(|| theirs.clone());
            if !Rc::ptr_eq(ours, theirs) {
                work += theirs.fields.len() + theirs.items.len();
                Rc::make_mut(ours).merge(theirs);
            }
        }
        work
    }

    pub fn object(&self, value: &Value) -> Option<&Object> {
        if let Value::Object(id) = value { self.objects.get(id).map(Rc::as_ref) } else { None }
    }

    pub fn object_mut(&mut self, value: &Value) -> Option<&mut Object> {
        if let Value::Object(id) = value { self.objects.get_mut(id).map(Rc::make_mut) } else { None }
    }

    /// What an address holds. Any other value stands for itself.
    pub fn load(&self, value: &Value) -> Value {
        let Value::Address(id, slot) = value else { return value.clone() };
        let held = self.objects.get(id).and_then(|object| match slot {
            Slot::Item(index) => object.items.get(*index),
            Slot::Field(name) => object.fields.get(name),
        });
        held.cloned().unwrap_or_default()
    }

    pub fn store(&mut self, address: &Value, value: Value) {
        let Value::Address(id, slot) = address else { return };
        let Some(object) = self.object_mut(&Value::Object(*id)) else { return };
        match slot {
            Slot::Field(name) => drop(object.fields.insert(name.clone(), value)),
            Slot::Item(index) if *index < object.items.len() => object.items[*index] = value,
            Slot::Item(_) => object.is_open = true,
        }
    }

    /// After code that was not followed has had the value.
    pub fn forget(&mut self, value: &Value) {
        let held = self.load(value);
        self.store(value, Value::Unknown);
        if let Some(object) = self.object_mut(&held) {
            object.fields.values_mut().for_each(|field| *field = Value::Unknown);
            object.is_open = true;
        }
    }
}
