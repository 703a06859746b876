//! Abstract values, with the structs and service descriptors that hold other values in turn.

use std::cmp::Ordering;
use std::rc::Rc;

use crate::discovery::declaration::Definition;
use crate::discovery::flow::outcome::{Gap, Site};
use crate::discovery::model::{Kind, Transport};
use crate::discovery::naming::Policy;
use crate::discovery::reflection::{Callee, FieldReference, Method, Ty};

/// What is known of one value on all paths to a point in the code.
#[derive(Clone, Default, PartialEq)]
pub enum Value {
    /// Any value that code which was not followed could give. It is never an object that has not escaped.
    #[default]
    Unknown,
    /// All bits zero: a null reference, and also a number, a struct or a `Nullable<T>` that was never assigned.
    Null,
    /// An `int` or a smaller number, a `bool`, a `char` or an enum.
    Int(i32),
    Long(i64),
    /// The bits of a `double`.
    Double(u64),
    Text(Rc<str>),
    /// A struct, which every assignment copies.
    Struct(Rc<Fields>),
    /// A number or an enum as an `object`.
    Boxed(Ty, Rc<Value>),
    Object(ObjectId),
    Address(Rc<Address>),
    /// What `ldftn` gives.
    Function(Function),
    /// The methods that a delegate calls, in order.
    Delegate(Rc<[Invocation]>),
    /// A `System.Type`, or its handle.
    Type(Ty),
    /// An `Assembly`, by its name.
    Assembly(Rc<str>),
    /// A `MethodInfo`, or its handle.
    Method(Rc<Method>),
    /// The handle of a field.
    Field(Rc<FieldReference>),
    /// One of the framework's `JsonNamingPolicy` objects.
    Policy(Policy),
    /// JSON that cannot be changed, such as a `JsonElement`.
    Json(Rc<serde_json::Value>),
    /// The input schema that the SDK makes for an item.
    InputSchema(Rc<Definition>),
    Descriptor(Rc<Descriptor>),
    /// One of the framework's objects that is modelled as a view of the object with that id.
    Facet(Facet, ObjectId),
    /// A section of the configuration with that id, by its path.
    Section(ObjectId, Rc<str>),
    /// The text of a path in the build folder, by what follows the folder's own.
    BuildPath(Rc<str>),
    Foreign(Foreign),
    /// Stands in a container for items that are not known. The gap says why they are not.
    Gap(Rc<Gap>),
    /// One of at least two *alternatives*, none of which is a `OneOf` itself.
    OneOf(Rc<[Value]>),
}

/// A managed pointer.
#[derive(Clone, PartialEq)]
pub struct Address {
    pub root: Root,
    /// The fields that lead from the root into nested structs.
    pub path: Vec<Rc<str>>,
}

/// The variable, field or element that an address points to, or points into.
#[derive(Clone, PartialEq)]
pub enum Root {
    /// An argument or a local, by the depth of its frame.
    Variable {
        frame: usize,
        index: usize,
    },
    Field(ObjectId, Rc<str>),
    Element(ObjectId, usize),
    /// An element whose index is not known.
    AnyElement(ObjectId),
}

/// A pointer to a method.
#[derive(Clone, PartialEq)]
pub enum Function {
    /// A method whose code can be followed.
    Own(Rc<Method>),
    /// A method whose code is not at hand.
    External(Rc<Callee>),
}

/// One method of a delegate, with the object that it is called on.
#[derive(Clone, PartialEq)]
pub struct Invocation {
    pub function: Function,
    pub target: Value,
}

/// Which view of an object a [`Value::Facet`] is.
#[derive(Clone, Copy, PartialEq)]
pub enum Facet {
    /// The host builder that owns a service collection.
    HostBuilder,
    /// A builder that adds to a service collection, such as `IMcpServerBuilder` or `ILoggingBuilder`.
    ServiceBuilder,
    /// The `IHostEnvironment` of a service collection.
    Environment,
    /// The host that owns a service provider.
    Host,
    /// The `McpServer` that a service provider holds.
    Server,
    /// The `Tool`, `Prompt` or `Resource` of an item.
    Protocol,
    /// The `ResourceTemplate` of a resource.
    ProtocolTemplate,
    /// The `ToolAnnotations` of a tool.
    Annotations,
}

/// A value of the framework's of which little is known but that it is not null.
#[derive(Clone, Copy, PartialEq)]
pub enum Foreign {
    /// The type of one of the framework's own services: neither the program's nor the SDK's.
    ServiceType,
    /// A method that every class inherits from `object`.
    ObjectMethod(&'static str),
    /// A comparer of strings.
    Comparer {
        ignores_case: bool,
        is_cultural: bool,
    },
    /// `EqualityComparer<T>.Default`.
    DefaultComparer,
    /// An object that reaches nothing of the program's.
    Inert,
}

impl Value {
    /// Whether the value is plain data, which `Unknown` can stand for without losing track of an object.
    pub fn is_scalar(&self) -> bool {
        matches!(
            self,
            Self::Null
                | Self::Int(_)
                | Self::Long(_)
                | Self::Double(_)
                | Self::Text(_)
                | Self::Boxed(..)
                | Self::Json(_)
        )
    }

    /// The values that this one may be. Any value but a `OneOf` is its own only alternative.
    pub fn alternatives(&self) -> &[Self] {
        if let Self::OneOf(all) = self {
            all
        } else {
            std::slice::from_ref(self)
        }
    }

    /// The value with only the alternatives that `keep` accepts. `None` if there is none.
    pub fn filter(&self, keep: impl Fn(&Self) -> bool) -> Option<Self> {
        let kept = self.alternatives().iter().filter(|each| keep(each));
        Self::any_of(kept.cloned())
    }

    /// The join of what `convert` makes of each alternative.
    pub fn map(&self, convert: impl FnMut(&Self) -> Self) -> Self {
        Self::join_all(self.alternatives().iter().map(convert))
    }

    /// The join of what `combine` makes of each pair of an alternative of this value and one of the other.
    pub fn map_pairs(&self, other: &Self, combine: impl Fn(&Self, &Self) -> Self) -> Self {
        let pairs = self.alternatives().iter().flat_map(|ours| {
            other
                .alternatives()
                .iter()
                .map(move |theirs| (ours, theirs))
        });
        Self::join_all(pairs.map(|(ours, theirs)| combine(ours, theirs)))
    }

    /// The value without its null alternative. `None` if it is null for certain.
    pub fn non_null(&self) -> Option<Self> {
        self.filter(|each| *each != Self::Null)
    }

    /// What `judge` says of every alternative, if it says the same of all.
    pub fn decide<T: PartialEq>(&self, mut judge: impl FnMut(&Self) -> Option<T>) -> Option<T> {
        let (first, rest) = self.alternatives().split_first()?;
        let verdict = judge(first)?;
        for each in rest {
            if judge(each)? != verdict {
                return None;
            }
        }
        Some(verdict)
    }

    /// Like [`Self::decide`], for every pair of an alternative of this value and one of the other.
    pub fn decide_pairs(
        &self,
        other: &Self,
        judge: impl Fn(&Self, &Self) -> Option<bool>,
    ) -> Option<bool> {
        self.decide(|ours| other.decide(|theirs| judge(ours, theirs)))
    }

    /// Whether `brtrue` would branch on the value.
    pub fn truth(&self) -> Option<bool> {
        self.decide(|each| match each {
            Self::Unknown => None,
            Self::Null | Self::Int(0) | Self::Long(0) => Some(false),
            _ => Some(true),
        })
    }

    pub fn may_be_null(&self) -> bool {
        self.alternatives().contains(&Self::Null)
    }

    pub fn may_be_unknown(&self) -> bool {
        self.alternatives().contains(&Self::Unknown)
    }

    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self {
            Some(text)
        } else {
            None
        }
    }

    /// The number, if the value is the same integer on every path.
    pub fn integer(&self) -> Option<i64> {
        match self {
            Self::Null => Some(0),
            Self::Int(number) => Some((*number).into()),
            Self::Long(number) => Some(*number),
            Self::OneOf(_) => self.decide(Self::integer),
            _ => None,
        }
    }

    /// The number, if the value is the same integer on every path and is not negative.
    pub fn index(&self) -> Option<usize> {
        self.integer()?.try_into().ok()
    }

    pub fn ty(&self) -> Option<&Ty> {
        if let Self::Type(ty) = self {
            Some(ty)
        } else {
            None
        }
    }

    /// The object's id, if the value is one object for certain.
    pub fn id(&self) -> Option<ObjectId> {
        if let Self::Object(id) = self {
            Some(*id)
        } else {
            None
        }
    }

    /// The address of a variable, a field or an element as a whole.
    pub fn address(root: Root) -> Self {
        Self::Address(Rc::new(Address {
            root,
            path: Vec::new(),
        }))
    }

    /// A delegate that calls one of the program's methods on `target`.
    pub fn delegate(method: Method, target: Self) -> Self {
        let function = Function::Own(Rc::new(method));
        Self::Delegate([Invocation { function, target }].into())
    }

    /// A struct with these fields.
    pub fn structure<'a>(fields: impl IntoIterator<Item = (&'a str, Self)>) -> Self {
        Self::Struct(Rc::new(fields.into_iter().collect()))
    }

    /// What `typeof` gives. It is unknown for a type parameter whose argument is not known.
    pub fn type_object(ty: &Ty) -> Self {
        if ty.is_unbound() {
            Self::Unknown
        } else {
            Self::Type(ty.clone())
        }
    }

    /// A count or an index as an `int`.
    pub fn count(count: usize) -> Self {
        i32::try_from(count).map_or(Self::Unknown, Self::Int)
    }
}

impl From<bool> for Value {
    fn from(flag: bool) -> Self {
        Self::Int(flag.into())
    }
}

impl From<Option<bool>> for Value {
    fn from(flag: Option<bool>) -> Self {
        flag.map_or(Self::Unknown, Self::from)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}

/// Names at most one object on each path. Two paths that allocate alike use the same id.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ObjectId(pub u32);

/// The fields of an object or a struct, sorted by key. An absent field was never assigned, and so is zero.
///
/// The key of a field of the program's own holds its declaring class too, since a derived class may hide the field.
#[derive(Clone, Default, PartialEq)]
pub struct Fields(Vec<(Rc<str>, Value)>);

impl Fields {
    /// What a field holds, which is null if it was never assigned.
    pub fn get(&self, name: &str) -> &Value {
        self.0
            .iter()
            .find(|(own, _)| **own == *name)
            .map_or(&Value::Null, |(_, value)| value)
    }

    /// The field for writing. It is added if it is absent.
    pub fn slot(&mut self, name: &Rc<str>) -> &mut Value {
        let position = match self.0.iter().position(|(own, _)| own == name) {
            Some(position) => position,
            None => {
                let position = self.0.partition_point(|(own, _)| own < name);
                self.0.insert(position, (name.clone(), Value::Null));
                position
            }
        };
        &mut self.0[position].1
    }

    pub fn set(&mut self, name: &str, value: Value) {
        *self.slot(&name.into()) = value;
    }

    /// The fields that are not null for certain, in the order of their keys.
    pub fn assigned(&self) -> impl Iterator<Item = (&Rc<str>, &Value)> {
        self.iter().filter(|(_, value)| **value != Value::Null)
    }

    /// The fields in the order of their keys.
    pub fn iter(&self) -> impl Iterator<Item = (&Rc<str>, &Value)> {
        self.0.iter().map(|(name, value)| (name, value))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// The fields of both, with `join` applied wherever the two values of a field differ.
    pub fn joined(&self, other: &Self, join: impl Fn(&Value, &Value) -> Value) -> Self {
        let mut joined = Vec::with_capacity(self.len().max(other.len()));
        for (name, ours, theirs) in self.paired(other) {
            let value = if ours == theirs {
                ours.clone()
            } else {
                join(ours, theirs)
            };
            joined.push((name.clone(), value));
        }
        Self(joined)
    }

    /// Each field that either has, with our value and theirs, in the order of the keys.
    pub fn paired<'a>(
        &'a self,
        other: &'a Self,
    ) -> impl Iterator<Item = (&'a Rc<str>, &'a Value, &'a Value)> {
        let mut ours = self.0.iter().peekable();
        let mut theirs = other.0.iter().peekable();
        std::iter::from_fn(move || {
            let order = match (ours.peek(), theirs.peek()) {
                (Some((left, _)), Some((right, _))) if Rc::ptr_eq(left, right) => Ordering::Equal,
                (Some((left, _)), Some((right, _))) => left.cmp(right),
                (Some(_), None) => Ordering::Less,
                (None, _) => Ordering::Greater,
            };
            let our_field = ours.next_if(|_| order.is_le());
            let their_field = theirs.next_if(|_| order.is_ge());
            let value_of = |field: Option<&'a (Rc<str>, Value)>| match field {
                Some((_, value)) => value,
                None => &Value::Null,
            };
            let (name, _) = our_field.or(their_field)?;
            Some((name, value_of(our_field), value_of(their_field)))
        })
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

/// A `ServiceDescriptor`.
pub struct Descriptor {
    /// The type that is asked for.
    pub service: Value,
    /// The key of a keyed service, and otherwise null.
    pub key: Value,
    pub lifetime: Lifetime,
    pub implementation: Implementation,
    /// The instruction that made the descriptor. Two descriptors that differ only in this are the same.
    pub site: Site,
}

/// A `ServiceLifetime`.
#[derive(Clone, Copy, PartialEq)]
pub enum Lifetime {
    Singleton,
    Scoped,
    Transient,
    Unknown,
}

/// How a descriptor's service is made, or which of the SDK's own registrations the descriptor stands for.
#[derive(Clone, PartialEq)]
pub enum Implementation {
    Type(Value),
    Instance(Value),
    Factory(Value),
    /// What `WithTools`, `WithPrompts` and `WithResources` register for a marked method.
    Marked {
        kind: Kind,
        method: Rc<Method>,
        serializer_options: Value,
    },
    /// A delegate that configures options, with the types of the services that it takes after them.
    Configure {
        name: Value,
        action: Value,
        dependencies: Vec<Ty>,
    },
    /// Options that are bound to a section of the configuration.
    Bind {
        name: Value,
        section: Value,
    },
    /// The SDK's step that sets a handler or adds a filter, by the property's name.
    Hook {
        property: Rc<str>,
        callback: Value,
    },
    /// The SDK's step that copies the container's items into the options. It marks the collection as a server's.
    ServerSetup,
    Transport(Transport),
    /// What `AddAuthorizationFilters` registers.
    AuthorizationFilters,
    /// What `WithMcpApps` registers.
    Apps,
    /// One of the framework's steps for the options of logging, with what the step was given.
    Logging(LogStep, Value),
    /// Stands for whichever earlier descriptor made a `TryAdd` add nothing.
    Earlier,
    /// A service of the framework's or a library's own.
    External,
}

/// What one of the framework's steps does to the options of logging.
#[derive(Clone, Copy, PartialEq)]
pub enum LogStep {
    MinimumLevel,
    /// Adds a filter rule.
    Rule,
    /// Adds the filter rules in a section of the configuration.
    Section,
    /// Binds the console's options to those sections.
    ConsoleSettings,
}
