//! What is known of one value.

use std::rc::Rc;

use super::{Descriptor, Fields, ObjectId};
use crate::discovery::flow::{Definition, Gap};
use crate::discovery::naming::Policy;
use crate::discovery::reflection::{Callee, FieldReference, Method, Ty};

/// A set of more numbers or texts than this is taken for any.
const MAX_SCALARS: usize = 16;

#[derive(Clone, Default, PartialEq)]
pub enum Value {
    /// Any value that code which was not followed could give. It is never an object that has not escaped.
    #[default]
    Unknown,
    /// All bits zero: a null reference, and also a number, a struct or a `Nullable<T>` that was never assigned.
    Null,
    /// Also a `bool`, a `char` or an enum.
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
    Type(Ty),
    Assembly(Rc<str>),
    Method(Rc<Method>),
    Field(Rc<FieldReference>),
    Policy(Policy),
    /// JSON that cannot be changed, such as a `JsonElement`.
    Json(Rc<serde_json::Value>),
    /// The input schema that the SDK makes for an item.
    InputSchema(Rc<Definition>),
    Descriptor(Rc<Descriptor>),
    /// One of the framework's objects that stands for a part of one of ours.
    Facet(Facet, ObjectId),
    /// A section of the configuration with that id, by its path.
    Section(ObjectId, Rc<str>),
    /// The text of a path in the build folder, by what follows the folder's own.
    BuildPath(Rc<str>),
    Foreign(Foreign),
    /// Stands in a container for items of which nothing is known but why.
    Gap(Rc<Gap>),
    /// One of at least two values, none of which is such a set itself.
    OneOf(Rc<[Value]>),
}

#[derive(Clone, PartialEq)]
pub struct Address {
    pub root: Root,
    /// The fields that lead from the root into nested structs.
    pub path: Vec<Rc<str>>,
}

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

#[derive(Clone, PartialEq)]
pub enum Function {
    Own(Rc<Method>),
    /// A method whose code is not at hand.
    External(Rc<Callee>),
}

#[derive(Clone, PartialEq)]
pub struct Invocation {
    pub function: Function,
    pub target: Value,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Facet {
    /// Of a service collection: the host builder that owns it.
    HostBuilder,
    /// Of a service collection: a builder that adds to it, such as `IMcpServerBuilder` or `ILoggingBuilder`.
    ServiceBuilder,
    /// Of a service collection: its `IHostEnvironment`.
    Environment,
    /// Of a service provider: the host that owns it.
    Host,
    /// Of a service provider: the `McpServer` that it holds.
    Server,
    /// Of an item: its `Tool`, `Prompt` or `Resource`.
    Protocol,
    /// Of a resource: its `ResourceTemplate`.
    ProtocolTemplate,
    /// Of a tool: its `ToolAnnotations`.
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
    /// Any of these values. None at all gives `None`.
    pub fn any_of(values: impl IntoIterator<Item = Self>) -> Option<Self> {
        values.into_iter().reduce(|all, next| all.or(&next))
    }

    /// A value that is either this or the other.
    pub fn or(&self, other: &Self) -> Self {
        match (self, other) {
            _ if self == other => self.clone(),
            (Self::Struct(ours), Self::Struct(theirs)) => {
                Self::Struct(Rc::new(ours.joined(theirs, Self::or)))
            }
            _ => {
                let mut all = self.alternatives().to_vec();
                for alternative in other.alternatives() {
                    let is_struct = |each: &Self| matches!(each, Self::Struct(_));
                    match all
                        .iter()
                        .position(is_struct)
                        .filter(|_| is_struct(alternative))
                    {
                        Some(position) => all[position] = all[position].or(alternative),
                        None if all.contains(alternative) => {}
                        None => all.push(alternative.clone()),
                    }
                }
                let is_any = all.contains(&Self::Unknown)
                    || all.iter().filter(|each| each.is_scalar()).count() > MAX_SCALARS;
                Self::from_alternatives(all, is_any)
            }
        }
    }

    /// Like [`Self::or`], but a value that keeps changing soon stops doing so. This ends the analysis of a loop.
    ///
    /// `is_old` tells the objects that existed before the round. `Unknown` stands for those that later rounds make.
    pub fn widen(&self, next: &Self, is_old: &dyn Fn(ObjectId) -> bool) -> Self {
        if let (Self::Struct(ours), Self::Struct(theirs)) = (self, next) {
            return Self::Struct(Rc::new(
                ours.joined(theirs, |ours, theirs| ours.widen(theirs, is_old)),
            ));
        }
        let known = self.alternatives();
        let is_open = known.contains(&Self::Unknown);
        let is_covered = |value: &Self| {
            known.contains(value)
                || (is_open && (value.is_scalar() || (known.len() > 1 && value.is_new(is_old))))
        };
        let additions: Vec<Self> = next
            .alternatives()
            .iter()
            .filter(|each| !is_covered(each))
            .cloned()
            .collect();
        let Some(additions) = Self::any_of(additions) else {
            return self.clone();
        };
        let is_endless = additions
            .alternatives()
            .iter()
            .any(|each| each.is_scalar() || each.is_new(is_old));
        let joined = self.or(&additions);
        if is_endless {
            joined.or(&Self::Unknown)
        } else {
            joined
        }
    }

    fn from_alternatives(mut all: Vec<Self>, is_any: bool) -> Self {
        if is_any {
            all.retain(|each| !each.is_scalar() && *each != Self::Unknown);
            all.push(Self::Unknown);
        }
        if all.len() == 1 {
            all.remove(0)
        } else {
            Self::OneOf(all.into())
        }
    }

    /// Whether it is plain data, which `Unknown` can stand for with nothing lost.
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

    fn is_new(&self, is_old: &dyn Fn(ObjectId) -> bool) -> bool {
        match self {
            Self::Object(id) | Self::Facet(_, id) => !is_old(*id),
            Self::Delegate(calls) => {
                calls.len() > 1 || calls.iter().any(|call| call.target.is_new(is_old))
            }
            Self::Address(address) => match address.root {
                Root::Variable { .. } => false,
                Root::Field(id, _) | Root::Element(id, _) | Root::AnyElement(id) => !is_old(id),
            },
            Self::OneOf(all) => all.iter().any(|each| each.is_new(is_old)),
            Self::Struct(_) | Self::Descriptor(_) | Self::Section(..) => true,
            _ => false,
        }
    }

    /// The values that it may be: itself, unless it is a set.
    pub fn alternatives(&self) -> &[Self] {
        if let Self::OneOf(all) = self {
            all
        } else {
            std::slice::from_ref(self)
        }
    }

    /// The alternatives that `keep` accepts. `None` if there is none.
    pub fn filter(&self, keep: impl Fn(&Self) -> bool) -> Option<Self> {
        Self::any_of(
            self.alternatives()
                .iter()
                .filter(|each| keep(each))
                .cloned(),
        )
    }

    /// What `judge` says of every alternative, if it says the same of all.
    pub fn decide<T: PartialEq>(&self, mut judge: impl FnMut(&Self) -> Option<T>) -> Option<T> {
        let (first, rest) = self.alternatives().split_first()?;
        let verdict = judge(first)?;
        rest.iter()
            .all(|each| judge(each).as_ref() == Some(&verdict))
            .then_some(verdict)
    }

    /// Whether `brtrue` would branch on it.
    pub fn truth(&self) -> Option<bool> {
        self.decide(|each| match each {
            Self::Unknown => None,
            Self::Null | Self::Int(0) | Self::Long(0) => Some(false),
            _ => Some(true),
        })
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

    pub fn integer(&self) -> Option<i64> {
        match self {
            Self::Null => Some(0),
            Self::Int(number) => Some((*number).into()),
            Self::Long(number) => Some(*number),
            Self::OneOf(_) => self.decide(Self::integer),
            _ => None,
        }
    }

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

    pub fn id(&self) -> Option<ObjectId> {
        if let Self::Object(id) = self {
            Some(*id)
        } else {
            None
        }
    }

    pub fn address(root: Root) -> Self {
        Self::Address(Rc::new(Address {
            root,
            path: Vec::new(),
        }))
    }

    pub fn delegate(method: Method, target: Self) -> Self {
        Self::Delegate(
            [Invocation {
                function: Function::Own(Rc::new(method)),
                target,
            }]
            .into(),
        )
    }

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
