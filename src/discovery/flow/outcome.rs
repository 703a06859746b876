//! What the interpreter learns of a server.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{Hash, Hasher};
use std::rc::Rc;

use serde_json::Value as Json;

use super::Transport;
use crate::discovery::model::{Kind, Place};
use crate::discovery::reflection::{Method, Ty};
use crate::discovery::schema::Serializer;

/// An instruction.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Site {
    pub method: Method,
    pub offset: u32,
}

impl Site {
    pub fn place(&self) -> Place {
        self.method.place(Some(self.offset))
    }
}

/// A server at the moment when a client may ask for its lists.
#[derive(Clone, PartialEq)]
pub struct Served {
    /// Tells apart the hosts that are made in different places. Those are the modes of a program.
    pub origin: u64,
    /// Where it starts.
    pub site: Site,
    /// In the order in which they are registered.
    pub items: Vec<Listed>,
    pub gaps: Vec<Gap>,
    pub instructions: Setting,
    pub protocol: Setting,
    /// Its name and version. `None` if it leaves them to the SDK.
    pub identity: Option<(Setting, Setting)>,
    /// Every transport that it may use.
    pub transports: BTreeSet<Transport>,
    /// `None` unless it may serve HTTP and the answer is constant.
    pub is_stateless: Option<bool>,
    /// Whether it is known to serve HTTP only to clients that keep a session.
    pub needs_sessions: bool,
    /// What its container holds, if it has one.
    pub services: Option<Rc<Services>>,
    pub filters_by_authorization: bool,
    /// Whether `WithMcpApps` is in force, if that is known.
    pub has_apps: Option<bool>,
}

impl Served {
    pub(super) fn is_same_in_any_order(&self, other: &Self) -> bool {
        let without_items = |server: &Self| Self {
            items: Vec::new(),
            ..server.clone()
        };
        self.items.len() == other.items.len()
            && self.items.iter().all(|item| other.items.contains(item))
            && without_items(self) == without_items(other)
    }
}

/// A property whose value start-up code decides.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Setting {
    /// The value, or the best prediction of it. `None` is null.
    pub value: Option<Json>,
    pub variability: Option<Variability>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Variability {
    /// It is one of several constants.
    Conditional,
    Computed,
}

impl Setting {
    pub fn computed() -> Self {
        Self {
            value: None,
            variability: Some(Variability::Computed),
        }
    }

    /// The text, if it is constant.
    pub fn constant_text(&self) -> Option<&str> {
        self.value
            .as_ref()
            .filter(|_| self.variability.is_none())?
            .as_str()
    }
}

/// An item in a server's collection.
#[derive(Clone, PartialEq)]
pub struct Listed {
    pub definition: Rc<Definition>,
    pub is_certain: bool,
    /// Where it is registered.
    pub site: Site,
    /// What start-up code has set on its `Protocol*` object.
    pub edits: BTreeMap<Property, Setting>,
    /// The item whose input schema start-up code has copied into this one.
    pub input_from: Option<Rc<Definition>>,
    /// Whether an object of the program's own class stands between it and the server.
    pub is_wrapped: bool,
    /// The call that was given it and is not followed, if there is one.
    pub escape: Option<Gap>,
}

/// A method that the SDK makes an item of, and how it is told to.
#[derive(PartialEq, Eq)]
pub struct Definition {
    pub kind: Kind,
    pub method: Method,
    /// Whether the program fills in the `Tool` or `Prompt` itself. `method` is then only where it does so.
    pub is_handwritten: bool,
    /// The options of `Create` that were set.
    pub options: BTreeMap<Property, Setting>,
    /// Whether any other option may be set too.
    pub has_unknown_options: bool,
    pub serializer: Rc<Serializer>,
    /// What the container holds, if the SDK is given one to ask.
    pub services: Option<Rc<Services>>,
}

impl Definition {
    /// A marked method of a program whose start-up code says nothing of it.
    pub fn plain(kind: Kind, method: Method, serializer: Rc<Serializer>) -> Self {
        Self {
            kind,
            method,
            is_handwritten: false,
            options: BTreeMap::new(),
            has_unknown_options: false,
            serializer,
            services: None,
        }
    }
}

impl Hash for Definition {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.method, &self.options).hash(state);
    }
}

/// A property of the options of `Create`, or of an item's `Protocol*` object.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Property {
    Name,
    /// A resource's URI or template.
    Uri,
    Title,
    Description,
    MimeType,
    Size,
    Icons,
    Meta,
    Arguments,
    InputSchema,
    OutputSchema,
    Execution,
    Annotations,
    AnnotationsTitle,
    ReadOnly,
    Destructive,
    Idempotent,
    OpenWorld,
    UseStructuredContent,
    SchemaCreateOptions,
    /// The attributes that the SDK's filters look at, such as `[Authorize]`.
    Metadata,
}

impl Property {
    /// Each with its names in the SDK. The first is the one in the options and the attribute.
    const NAMES: [(Self, &[&str]); 21] = [
        (Self::Name, &["Name"]),
        (Self::Uri, &["UriTemplate", "Uri"]),
        (Self::Title, &["Title"]),
        (Self::Description, &["Description"]),
        (Self::MimeType, &["MimeType"]),
        (Self::Size, &["Size"]),
        (Self::Icons, &["Icons"]),
        (Self::Meta, &["Meta"]),
        (Self::Arguments, &["Arguments"]),
        (Self::InputSchema, &["InputSchema"]),
        (Self::OutputSchema, &["OutputSchema"]),
        (Self::Execution, &["Execution"]),
        (Self::Annotations, &["Annotations"]),
        (Self::AnnotationsTitle, &["Annotations.Title"]),
        (Self::ReadOnly, &["ReadOnly", "ReadOnlyHint"]),
        (Self::Destructive, &["Destructive", "DestructiveHint"]),
        (Self::Idempotent, &["Idempotent", "IdempotentHint"]),
        (Self::OpenWorld, &["OpenWorld", "OpenWorldHint"]),
        (Self::UseStructuredContent, &["UseStructuredContent"]),
        (Self::SchemaCreateOptions, &["SchemaCreateOptions"]),
        (Self::Metadata, &["Metadata"]),
    ];

    pub fn named(name: &str) -> Option<Self> {
        Self::NAMES
            .iter()
            .find(|(_, names)| names.contains(&name))
            .map(|(property, _)| *property)
    }

    pub fn name(self) -> &'static str {
        Self::NAMES
            .iter()
            .find(|(property, _)| *property == self)
            .map_or("", |(_, names)| names[0])
    }

    pub fn is_flag(self) -> bool {
        matches!(
            self,
            Self::ReadOnly
                | Self::Destructive
                | Self::Idempotent
                | Self::OpenWorld
                | Self::UseStructuredContent
        )
    }
}

/// What a container can supply.
#[derive(Default, PartialEq, Eq)]
pub struct Services {
    /// Each type with whether it is registered for certain. A generic one without arguments stands for all its
    /// instantiations.
    pub registered: Vec<(Ty, bool)>,
    /// Why it may supply any other type too.
    pub openness: Option<Openness>,
    /// Whether a host has added its own services.
    pub is_hosted: bool,
    /// Whether a library that is not followed has added services of its own.
    pub has_library_services: bool,
}

impl Services {
    /// Those of a container that is not known.
    pub fn unknown() -> Self {
        Self {
            openness: Some(Openness::UnknownTypes),
            is_hosted: true,
            ..Self::default()
        }
    }

    pub(super) fn add(&mut self, ty: &Ty, is_certain: bool) {
        match self.registered.iter_mut().find(|(own, _)| own == ty) {
            Some((_, was_certain)) => *was_certain |= is_certain,
            None => self.registered.push((ty.clone(), is_certain)),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Openness {
    NoStartup,
    /// Types that are not constant are registered.
    UnknownTypes,
    OtherContainer,
}

/// Something that start-up code does to a server, and that is not followed.
#[derive(Clone, PartialEq)]
pub struct Gap {
    pub scope: Scope,
    pub cause: Cause,
    pub site: Site,
}

/// What a gap puts in doubt.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    Everything,
    /// Which items of a kind there are.
    Membership(Kind),
    /// That, and all that each of them says.
    Items(Kind),
    /// One property of any item of a kind.
    Property(Kind, Property),
    Instructions,
    Protocol,
    /// The name, the version, and whether HTTP is stateless.
    Identity,
}

#[derive(Clone, PartialEq)]
pub enum Cause {
    Handler,
    Filter,
    MessageFilter,
    /// The classes that are searched for marked methods are not constant.
    UnknownClasses(Rc<Serializer>),
    /// The items that are registered are not constant.
    UnknownItems,
    /// An object of the program's own class says what is listed.
    OwnClass,
    /// This class is registered, and its assembly is not at hand.
    MissingClass(Ty),
    /// The server's objects are given to this method, which is not followed.
    Escape(Rc<str>),
    /// An object is changed, and it is not known which.
    UnknownTarget,
    /// The result depends on what .NET does not fix, such as the order of a hash table.
    Order,
    /// A loop changes what the query that it walks gives.
    ChangedQuery,
    /// The program has the code for a server, and no path through it is seen to start one.
    NeverStarted,
    /// A limit of the interpreter was reached.
    TooLong,
}
