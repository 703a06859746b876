//! Facts about the host and the classes behind a server's items.

use super::{CodeLocation, Kind, Part};

/// A part of the source at a location.
#[derive(Clone)]
pub struct Culprit {
    pub location: CodeLocation,
    pub part: Part,
}

/// A console logger that writes to standard output.
pub struct StdoutLogging {
    pub fault: LoggingFault,
    pub call: Culprit,
}

/// Why a console logger writes to standard output.
#[derive(Clone, PartialEq)]
pub enum LoggingFault {
    /// The call adds the logger, and nothing sends its lines to standard error.
    NoThreshold,
    /// Only the lines from this level up go to standard error. Either code or a setting says so.
    HighThreshold {
        level: &'static str,
        is_setting: bool,
    },
    /// The call sets a minimum level that would do, and a rule wins over it. The rule may come from a setting.
    OverruledMinimum { setting: Option<String> },
}

/// A write to standard output by code that a stdio server's host or container runs.
pub struct HostedWrite {
    pub writer: Writer,
    /// The methods' names, from the class's to the framework's.
    pub chain: Vec<String>,
    pub call: Culprit,
}

/// What kind of code a host or its container runs.
pub enum Writer {
    /// The hosted service of this name.
    HostedService(String),
    /// The constructor of the class of this name, which runs for a call or for a hosted service.
    Constructor(String),
    /// A handler or a filter of the server's.
    Hook,
    /// A callback for the host's start or its end.
    LifetimeCallback,
}

/// A request to the client that an item of a stateless server makes without any guard.
pub struct SessionNeed {
    /// The item's key.
    pub item: String,
    pub request: ClientRequest,
    /// The methods' names, from the item's method to the SDK's.
    pub chain: Vec<String>,
    pub call: Culprit,
}

/// What a server can ask of its client.
#[derive(Clone, Copy)]
pub enum ClientRequest {
    Elicitation,
    Sampling,
    Roots,
}

/// An object that the calls of some items need, and that cannot be constructed.
pub struct Unconstructible {
    /// The items' class, or the key of the one item whose method takes the object as a parameter.
    pub subject: String,
    /// The keys of the items.
    pub items: Vec<String>,
    /// The classes from the one that is asked for to the one at fault, each of which needs the next.
    pub chain: Vec<String>,
    pub obstacle: Obstacle,
    pub culprit: Culprit,
    /// How the items' class is registered, if the program has a factory or an object for it that the SDK does not use.
    pub despite_object: Option<TypeRegistration>,
}

/// How a class is given to the SDK by its type, so that the SDK constructs it.
#[derive(Clone, Copy)]
pub struct TypeRegistration {
    pub kind: Kind,
    /// Whether a search of its assembly finds it.
    pub is_searched: bool,
    /// Whether the SDK is given an object too, but only afterwards.
    pub has_later_object: bool,
}

/// What keeps a class from being constructed.
#[derive(Clone)]
pub enum Obstacle {
    Missing(MissingService),
    NoPublicConstructor,
    Abstract,
    /// Several constructors fit equally well. Only the class of an item can choose one by an attribute.
    Ambiguous {
        is_item_class: bool,
    },
    /// The class is a typed client, and its constructor has no parameter for the `HttpClient`.
    TakesNoClient,
    /// The last class of the chain is an earlier one again.
    Cycle,
}

/// A service that nothing registers.
#[derive(Clone)]
pub struct MissingService {
    /// The type, as C# writes it.
    pub name: String,
    /// The key of a keyed service, as C# writes it.
    pub key: Option<String>,
    pub kind: ServiceKind,
}

/// What kind of type a missing service has, which decides how to supply it.
#[derive(Clone, PartialEq)]
pub enum ServiceKind {
    Abstract,
    Class,
    /// A class that is registered only as a hosted service.
    Hosted,
    /// A class that is registered only as the service of this name.
    RegisteredAs(String),
    /// A message handler of an HTTP client.
    Handler,
    /// A string, a number or the like.
    Data,
    /// A class that is registered only as options, or that has the name of such a class.
    Options,
    /// `ILogger` without a type argument.
    PlainLogger,
    /// What the SDK gives to an item's class and method, and the container does not hold.
    OfRequest,
    /// A service of the framework's, with the call that adds it.
    AddedBy(&'static str),
    /// `HttpContext`, which only `IHttpContextAccessor` gives.
    HttpContext,
}

/// A parameter of an item's method that takes one of the framework's services, which the container surely lacks.
/// It is given by the key of the item and its own name in the source.
pub type FrameworkParameter = (String, String);

/// A field that is meant to outlast a call, in a class that is made anew for each.
pub struct LostState {
    pub class: String,
    /// The field's or the property's name. It is `this` for a lock on the object itself.
    pub member: String,
    pub is_lock: bool,
    /// The key of an item that changes the field or takes the lock.
    pub writer: String,
    /// The key of another item that reads the field, if there is one.
    pub reader: Option<String>,
    pub is_registered_as_singleton: bool,
    pub culprit: Culprit,
}

/// A registration of an item's class that sets up an object which no call gets.
pub struct IgnoredRegistration {
    pub class: String,
    /// The keys of the class's items that are instance methods.
    pub items: Vec<String>,
    pub loss: RegistrationLoss,
    pub by_type: TypeRegistration,
    pub call: Culprit,
}

/// What the object that the SDK makes lacks.
pub enum RegistrationLoss {
    /// The configuration of a typed `HttpClient`.
    HttpClient,
    /// The argument for the constructor's parameter of this name.
    Argument(String),
    /// What is put into the field or property of this name.
    Member(String),
}
