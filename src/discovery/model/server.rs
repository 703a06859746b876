//! A server's contract, with what its code says besides.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::Arc;

use super::hosting::{
    Culprit, FrameworkParameter, HostedWrite, IgnoredRegistration, LostState, ServiceKind,
    SessionNeed, StdoutLogging, Unconstructible,
};
use super::{CallFacts, CodeLocation, Contract, Kind, List, Part, SourceLine};

/// A server that was scanned, or whose contract was read from a file.
pub struct Server {
    /// The assembly's name.
    pub name: String,
    pub path: String,
    /// The version of the MCP SDK, if the server uses the SDK.
    pub sdk: Option<String>,
    pub contract: Contract,
    /// The facts hold only the assembly unless they were asked for.
    pub facts: Facts,
}

/// What a server's code says and its contract does not show. Most of this is for the rules of `check`.
#[derive(Default)]
pub struct Facts {
    /// The server's opened assembly, from which its source is found. The model does not know that type.
    pub assembly: Option<Arc<dyn Any + Send + Sync>>,
    /// The method behind each item, by the item's list and key.
    pub origins: BTreeMap<(List, String), Origin>,
    /// The methods that the server may list. They are noted with the bindings, for the details of a scan.
    pub listed_methods: Vec<ListedMethod>,
    pub hidden: Vec<HiddenItem>,
    pub unregistered: Vec<UnregisteredClass>,
    pub empty_registrations: Vec<EmptyRegistration>,
    /// Where the stdio transport is chosen.
    pub stdio: Option<CodeLocation>,
    pub stdout_logging: Option<StdoutLogging>,
    /// The writes to standard output that lie on every path to a stdio server's start.
    pub early_writes: Vec<Culprit>,
    pub hosted_writes: Vec<HostedWrite>,
    pub unconstructible: Vec<Unconstructible>,
    pub unsupplied: BTreeMap<FrameworkParameter, ServiceKind>,
    pub lost_state: Vec<LostState>,
    pub ignored_registrations: Vec<IgnoredRegistration>,
    pub session_needs: Vec<SessionNeed>,
    /// Whether the SDK's HTTP transport keeps no sessions unless it is told to.
    pub is_stateless_by_default: bool,
    /// Whether the program mentions `Console.SetOut`.
    pub redirects_stdout: bool,
    pub has_authorization_filters: bool,
    /// Whether code that the contract does not reflect may turn `[McpAppUi]` into metadata.
    pub may_apply_app_attributes: bool,
    /// Whether a handler or a filter may answer `resources/read`, so that the registered resources are not all.
    pub has_read_hook: bool,
    /// Whether start-up code was found, without which the facts above say nothing.
    pub has_startup: bool,
    /// Where the server's instructions are set.
    pub instructions: Option<CodeLocation>,
    /// The constant patterns of `MapMcp`, in their order.
    pub routes: Vec<String>,
    /// The constant prefixes of `MapGroup`, in their order.
    pub route_groups: Vec<String>,
}

/// A method that a server may list, with the list and the key of its item.
pub struct ListedMethod {
    pub type_name: String,
    pub method_name: String,
    pub list: List,
    pub key: String,
    /// Whether the method is listed only where an earlier item of the same key is missing.
    pub is_stand_in: bool,
}

impl ListedMethod {
    /// The names of the class and of the method.
    pub fn names(&self) -> (&str, &str) {
        (&self.type_name, &self.method_name)
    }
}

/// An item that is not listed, because an earlier item has the same key.
#[derive(PartialEq)]
pub struct HiddenItem {
    pub list: List,
    pub key: String,
    pub location: CodeLocation,
}

/// A class whose marked methods no registration finds.
pub struct UnregisteredClass {
    pub kind: Kind,
    /// The class's name, as C# writes it.
    pub name: String,
    pub methods: Vec<CodeLocation>,
    /// The names that the methods would have on the wire, in the same order.
    pub keys: Vec<String>,
    pub location: CodeLocation,
    /// Whether the class's assembly is searched, so that only the class attribute is missing.
    pub lacks_mark: bool,
    /// Whether the class has the attribute that the search of an assembly looks for.
    pub has_mark: bool,
    pub is_in_library: bool,
    pub form: ClassForm,
}

/// What decides how a class can be registered.
#[derive(Clone, Copy, PartialEq)]
pub enum ClassForm {
    Ordinary,
    /// The class cannot be a type argument.
    Static,
    /// Only a class that derives from it can be constructed.
    Abstract,
    /// Only an instantiation of the class can be registered.
    Generic,
}

/// A registration that finds no member.
pub struct EmptyRegistration {
    pub kind: Kind,
    /// The type or the assembly that the registration searches, as a message names it.
    pub searched: String,
    pub target: SearchTarget,
    pub call: Culprit,
}

/// What a registration searches in vain.
#[derive(Clone, Copy)]
pub enum SearchTarget {
    Assembly,
    /// An array or a list of `Type`, which was meant to name the classes.
    TypeList,
    /// Any other type of the framework's, or an interface.
    ForeignType,
    /// A class of the program's, with the kind of the items that it does have.
    Class(Option<Kind>),
}

/// The method behind an item.
#[derive(Default)]
pub struct Origin {
    pub location: CodeLocation,
    pub parameters: Vec<MethodParameter>,
    /// Whether the method's result is a `string`.
    pub returns_text: bool,
    /// Whether `[Authorize]` applies to the method.
    pub has_authorize: bool,
    /// Whether the method has an attribute such as `[McpServerTool]`. One that is given to `Create` needs none.
    pub has_mark: bool,
    /// The call of `Create` that has made the item, if that was given options.
    pub creation: Option<Creation>,
    /// The method's `[McpAppUi]`, whether or not anything applies it.
    pub app_ui: Option<AppUi>,
    /// Why the SDK throws when it builds the item.
    pub throws: Vec<String>,
    /// The types that cannot be serialized without reflection.
    pub lacks_metadata: Vec<String>,
    /// The enums that the registration's serializer options turn into numbers.
    pub numeric_enums: Vec<String>,
    /// Whether null members are written in results.
    pub writes_nulls: bool,
    /// The C# names of the result's nullable members, by their names on the wire.
    pub result_members: BTreeMap<String, String>,
    pub reaches: Vec<Reach>,
    pub calls: CallFacts,
}

impl Origin {
    /// Where the method's code starts, if a PDB tells.
    pub fn source(&self) -> Option<&SourceLine> {
        self.location.source.as_ref()
    }
}

/// What an `[McpAppUi]` says.
pub struct AppUi {
    pub resource_uri: Option<String>,
}

/// A call of `Create`, whose options override what the method's attributes say.
pub struct Creation {
    pub location: CodeLocation,
    /// The options that are set, by their names, each with its value if that is a text.
    pub options: BTreeMap<&'static str, Option<String>>,
}

/// A parameter of the method behind an item.
pub struct MethodParameter {
    /// The name on the wire.
    pub name: String,
    /// The name in C#.
    pub declared_name: String,
    /// The type, as C# writes it.
    pub type_name: String,
    pub role: ParameterRole,
}

/// Who gives a parameter its value.
#[derive(Clone, Copy, PartialEq)]
pub enum ParameterRole {
    /// The caller gives the value.
    Given {
        is_nullable: bool,
        is_required: bool,
    },
    /// The SDK or the container gives the value.
    Injected,
    /// The container may or may not give the value.
    Undecided,
    /// The parameter is meant for the caller's data, but the container claims its type.
    Claimed,
    /// The parameter looks like a service, but nothing registers its type, so it is in the schema.
    Unregistered,
}

/// An effect outside the program that a method can have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Capability {
    Stdout,
    FileWrite,
    FileDelete,
    /// A write to a file that is not known to be one of the code's own temporary files.
    LastingWrite,
    /// The same for a deletion.
    LastingDelete,
    /// Saving to a database, or an HTTP PUT, PATCH or DELETE.
    RemoteWrite,
    Process,
    Sql,
    Network,
    /// `ElicitAsync`.
    Elicitation,
    /// `SampleAsync` or `AsSamplingChatClient`.
    Sampling,
    /// `RequestRootsAsync`.
    Roots,
    /// A test of what the client supports: `ClientCapabilities` or `IsMrtrSupported`.
    ClientTest,
}

/// The shortest chain of calls from an item's method to a capability.
pub struct Reach {
    pub capability: Capability,
    /// The methods' names, from the item's method to the framework's. The middle of a long chain is only counted.
    pub chain: Vec<String>,
    /// The last call in the program's own code.
    pub location: CodeLocation,
    pub part: Part,
}

/// How a server binds a marked method: what its start-up code decides and the method alone does not tell.
pub struct MethodBinding {
    pub type_name: String,
    pub method_name: String,
    pub parameters: Vec<ParameterBinding>,
    /// A resource's URI or template.
    pub uri: Option<String>,
}

/// How a server binds one parameter of a marked method.
pub struct ParameterBinding {
    pub name: String,
    /// Whether the SDK or the container surely supplies the value.
    pub is_injected: bool,
}
