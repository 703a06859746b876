//! What is known of one object.

use std::rc::Rc;

use super::{Entry, Value};
use crate::discovery::flow::Definition;
use crate::discovery::model::Kind;
use crate::discovery::reflection::Ty;

/// Which model answers the calls on an object.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Role {
    /// An object of one of the program's classes.
    Instance,
    /// The static fields of one of the program's classes.
    Statics,
    /// One of the program's structs as an `object`.
    Box,
    /// An object whose class is not modelled.
    Opaque,
    /// An object of the framework's or the SDK's that only holds its properties, by their names.
    Data,
    /// The same, but only code that names its class can change it, such as `McpServerOptions`.
    Settings,
    Array,
    /// A list, a queue or a stack.
    List,
    Set,
    /// Its entries are key-value pairs.
    Dictionary,
    /// An object of the framework's whose state a model keeps in its fields, such as an enumerator or a task.
    Helper,
    /// An `IServiceCollection`. Its entries are descriptors.
    Services,
    /// An `IServiceProvider`, with the descriptors that it was built from.
    Provider,
    /// Its entries are the sources of the configuration.
    Configuration,
    /// An `McpServerTool`, prompt or resource that the SDK made. Its fields are the edits to what it lists.
    Item(Rc<Definition>),
    /// A server's collection of items.
    Items(Kind),
}

/// Named values. One that is absent was never assigned, and so is zero.
#[derive(Clone, Default, PartialEq)]
pub struct Fields(Vec<(Rc<str>, Value)>);

#[derive(Clone, PartialEq)]
pub struct Object {
    pub role: Role,
    pub ty: Option<Ty>,
    pub fields: Fields,
    pub entries: Vec<Entry>,
    /// Whether code that is not followed holds it, and so may change it in any way at any time.
    pub has_escaped: bool,
    /// Whether code holds it of which it is known which fields it reads and writes, and that it leaves the SDK alone.
    pub is_exposed: bool,
    /// The fields that a callback may write at any time, so that no assignment to them is the last word.
    pub racy_fields: Vec<Rc<str>>,
    /// The same for the entries.
    pub has_racy_entries: bool,
}

impl Fields {
    pub fn get(&self, name: &str) -> &Value {
        self.0
            .iter()
            .find(|(own, _)| **own == *name)
            .map_or(&Value::Null, |(_, value)| value)
    }

    pub fn slot(&mut self, name: &Rc<str>) -> &mut Value {
        let position = self
            .0
            .iter()
            .position(|(own, _)| own == name)
            .unwrap_or_else(|| {
                let position = self.0.partition_point(|(own, _)| own < name);
                self.0.insert(position, (name.clone(), Value::Null));
                position
            });
        &mut self.0[position].1
    }

    /// In the order of the names.
    pub fn iter(&self) -> impl Iterator<Item = (&Rc<str>, &Value)> {
        self.0.iter().map(|(name, value)| (name, value))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Combines the two values of each field.
    pub fn joined(&self, other: &Self, join: impl Fn(&Value, &Value) -> Value) -> Self {
        let mut joined = self.clone();
        for (name, _) in &other.0 {
            joined.slot(name);
        }
        for (name, ours) in &mut joined.0 {
            let theirs = other.get(name);
            if ours != theirs {
                *ours = join(ours, theirs);
            }
        }
        joined
    }
}

impl<Name: Into<Rc<str>>> FromIterator<(Name, Value)> for Fields {
    fn from_iter<T: IntoIterator<Item = (Name, Value)>>(values: T) -> Self {
        let mut fields = Self::default();
        for (name, value) in values {
            *fields.slot(&name.into()) = value;
        }
        fields
    }
}

impl Object {
    pub fn new(role: Role, ty: Option<Ty>) -> Self {
        Self {
            role,
            ty,
            fields: Fields::default(),
            entries: Vec::new(),
            has_escaped: false,
            is_exposed: false,
            racy_fields: Vec::new(),
            has_racy_entries: false,
        }
    }

    /// Its class's name without the namespace. Empty if that is not known.
    pub fn class_name(&self) -> &str {
        self.ty.as_ref().map_or("", Ty::simple_name)
    }

    /// What a field holds, given who else may have written it.
    pub fn read(&self, name: &str) -> Value {
        let value = self.fields.get(name);
        if self.has_escaped {
            value.or(&Value::Unknown)
        } else {
            value.clone()
        }
    }

    pub fn is_collection(&self) -> bool {
        use Role::{Array, Dictionary, Items, List, Services, Set};
        matches!(
            self.role,
            Array | List | Set | Dictionary | Services | Items(_)
        )
    }

    /// Whether code must name the SDK's or the container's types to change it.
    pub fn is_protected(&self) -> bool {
        use Role::{Configuration, Item, Items, Provider, Services, Settings};
        matches!(
            self.role,
            Settings | Services | Provider | Configuration | Item(_) | Items(_)
        )
    }
}
