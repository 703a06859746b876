//! Abstract objects.

use std::rc::Rc;

use super::entries::Entry;
use super::value::{Fields, Value};
use crate::discovery::declaration::Definition;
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
    /// Like `Data`, but only code that names the class can change the object. `McpServerOptions` is an example.
    Settings,
    Array,
    /// A list, a queue or a stack.
    List,
    Set,
    /// A dictionary. Its entries are key-value pairs.
    Dictionary,
    /// An object of the framework's whose state a model keeps in its fields, such as an enumerator or a task.
    Helper,
    /// An `IServiceCollection`. Its entries are descriptors.
    Services,
    /// An `IServiceProvider`, with the descriptors that it was built from.
    Provider,
    /// An `IConfiguration` or its builder. Its entries are the sources of settings.
    Configuration,
    /// An `McpServerTool`, prompt or resource that the SDK made. Its fields are the edits to what it lists.
    Item(Rc<Definition>),
    /// A server's collection of items.
    Items(Kind),
}

/// What is known of one object on all paths to a point in the code.
#[derive(Clone, PartialEq)]
pub struct Object {
    pub role: Role,
    pub ty: Option<Ty>,
    pub fields: Fields,
    pub entries: Vec<Entry>,
    /// Whether code that is not followed holds the object, and so may make any change to it at any time.
    pub has_escaped: bool,
    /// Whether the object is held by code that is not run, but of which it is known which fields it reads and writes,
    /// and that it leaves the SDK alone.
    pub is_exposed: bool,
    /// The fields that a callback may write at any time, so that a store to one does not replace what it held.
    pub racy_fields: Vec<Rc<str>>,
    /// Whether a callback may change the entries at any time.
    pub has_racy_entries: bool,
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

    /// The name of the object's class without the namespace. It is empty if the class is not known.
    pub fn class_name(&self) -> &str {
        self.ty.as_ref().map_or("", Ty::simple_name)
    }

    /// What a field holds. In an object that has escaped, that may also be anything else.
    pub fn read(&self, name: &str) -> Value {
        let value = self.fields.get(name);
        if self.has_escaped {
            value.join(&Value::Unknown)
        } else {
            value.clone()
        }
    }

    /// How many of the first entries are known to be at their positions.
    pub fn certain_prefix(&self) -> usize {
        if self.has_escaped {
            return 0;
        }
        self.entries
            .iter()
            .take_while(|entry| entry.is_certain())
            .count()
    }

    /// The first type argument of the object's class, such as the type of an array's elements.
    pub fn first_type_argument(&self) -> Option<&Ty> {
        self.ty.as_ref()?.arguments().first()
    }

    /// Whether the program's code that is not run can get at the object's fields.
    pub fn is_visible_to_outsiders(&self) -> bool {
        self.is_exposed || self.role == Role::Statics
    }

    pub fn is_collection(&self) -> bool {
        use Role::{Array, Dictionary, Items, List, Services, Set};
        matches!(
            self.role,
            Array | List | Set | Dictionary | Services | Items(_)
        )
    }

    /// Whether code must name the SDK's or the container's types in order to change the object.
    pub fn is_protected(&self) -> bool {
        use Role::{Configuration, Item, Items, Provider, Services, Settings};
        matches!(
            self.role,
            Settings | Services | Provider | Configuration | Item(_) | Items(_)
        )
    }
}
