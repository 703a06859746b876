//! What is modelled of the MCP SDK.

mod builder;
mod collections;
mod items;
mod options;
mod protocol;
mod server;

use std::cell::RefCell;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::domain::{Foreign, Object, ObjectId, State, Value};
use super::framework::{Call, class_name};
use super::interpreter::Machine;
use super::{Definition, Listed, Services, Site};
use crate::discovery::declaration::mark;
use crate::discovery::model::Kind;
use crate::discovery::reflection::{Callee, Method, Ty, is_sdk};

/// The SDK's classes whose setters and methods decide what a server lists.
const SHAPING: [&str; 17] = [
    "McpServerOptions",
    "McpServerHandlers",
    "McpServerFilters",
    "McpRequestFilters",
    "McpMessageFilters",
    "McpServerPrimitiveCollection",
    "McpServerResourceCollection",
    "HttpServerTransportOptions",
    "Tool",
    "ToolAnnotations",
    "Prompt",
    "PromptArgument",
    "Resource",
    "ResourceTemplate",
    "McpApps",
    "StdioServerTransport",
    "StreamServerTransport",
];

/// What the models of the host and the SDK remember, whatever the path.
#[derive(Default)]
pub struct Registry {
    /// The name or URI that each item was made with, and the definition that it was read from.
    pub keys: RefCell<HashMap<ObjectId, (Rc<Definition>, Value)>>,
    /// The paths that have ended without starting a server.
    pub fallback: State,
    /// The program's types that were given to code that is not followed.
    pub exposed_types: HashSet<Ty>,
    /// Whether a server's options are being made, so that what comes with the server is certain.
    pub is_serving: bool,
    /// How many services and which options are under construction.
    pub resolving: usize,
    pub resolving_options: Vec<Ty>,
    /// The provider that was last asked for its services, whether `is_serving` held, and the answer.
    pub last_services: Option<(Rc<Object>, bool, Rc<Services>)>,
    /// Where each item was first registered.
    sites: HashMap<ObjectId, Site>,
    /// Where each handler and filter was first given.
    hook_sites: HashMap<Method, Site>,
    /// Whether a server has started on any path.
    has_started: bool,
    /// Whether a server is being read, which must not make it be read again.
    is_reading: bool,
    /// The steps that it has taken to read live servers again.
    watching_steps: usize,
    /// The items that are added to a collection that is not known.
    strays: Vec<Listed>,
}

/// `McpServerTool`, `McpServerPrompt` or `McpServerResource`.
pub fn item_type(kind: Kind) -> Ty {
    Ty::new(
        mark(kind).into(),
        "ModelContextProtocol.Core".into(),
        Vec::new(),
        false,
    )
}

/// The kind of item that one of those types is.
fn kind_of(ty: &Ty) -> Option<Kind> {
    Kind::ALL.into_iter().find(|kind| ty.name() == mark(*kind))
}

/// The kind that a name speaks of, such as `WithListToolsHandler` or `PromptCollection`.
fn kind_in(name: &str) -> Option<Kind> {
    Kind::ALL
        .into_iter()
        .find(|kind| name.contains(kind.name()))
}

/// Whether a type is one of the SDK's, or has one as an argument.
pub fn names_sdk(ty: &Ty) -> bool {
    is_sdk(ty.home())
        || ty.arguments().iter().take(8).any(|argument| {
            is_sdk(argument.home())
                || argument
                    .arguments()
                    .iter()
                    .any(|inner| is_sdk(inner.home()))
        })
}

/// Whether a class of the SDK's options is made by the model, step by step.
pub fn is_followed_options(ty: &Ty) -> bool {
    is_sdk(ty.home())
        && matches!(
            ty.simple_name(),
            "McpServerOptions" | "HttpServerTransportOptions"
        )
}

/// Whether a method is a tool, a prompt or a resource, and so is run only when a client asks.
pub fn is_marked(method: &Method) -> bool {
    let attributes = method.attributes();
    Kind::ALL.into_iter().any(|kind| attributes.has(mark(kind)))
}

/// Whether a call of another assembly's method can change what a server lists.
pub fn shapes_server(callee: &Callee) -> bool {
    let carries = |ty: &Ty| {
        is_sdk(ty.home())
            && (kind_of(ty).is_some()
                || matches!(
                    class_name(ty),
                    "McpServerOptions" | "IMcpServerBuilder" | "HttpServerTransportOptions"
                ))
    };
    if !is_sdk(callee.owner.home()) {
        let is_reader = callee.name.starts_with("get_")
            || matches!(
                class_name(&callee.owner),
                "Enumerable" | "IEnumerable" | "IEnumerator" | "ILogger"
            );
        return !is_reader
            && callee
                .type_arguments
                .iter()
                .chain(callee.owner.arguments())
                .chain(&callee.parameters)
                .any(carries);
    }
    let (class, name) = (class_name(&callee.owner), callee.name.as_str());
    let gives_part = name.starts_with("get_")
        && (name.ends_with("Filters")
            || matches!(
                name,
                "get_Meta" | "get_Icons" | "get_Arguments" | "get_ServerInfo"
            ));
    let only_reads = (name.starts_with("get_") && !gives_part)
        || matches!(
            name,
            "GetEnumerator" | "TryGetPrimitive" | "Contains" | "ToArray"
        );
    callee
        .owner
        .name()
        .starts_with("Microsoft.Extensions.DependencyInjection.")
        || (SHAPING.contains(&class) && !only_reads)
        || (name == "Create" && class.starts_with("McpServer"))
}

/// Whether a call can change a JSON-RPC message, or send one.
pub fn rewrites_messages(callee: &Callee) -> bool {
    let name = callee.name.as_str();
    let changes_json = callee.owner.name().starts_with("System.Text.Json.Nodes.")
        || callee
            .owner
            .arguments()
            .iter()
            .any(|ty| ty.simple_name() == "JsonNode");
    let is_reader = name.starts_with("get_")
        || name.starts_with("Get")
        || name.starts_with("TryGet")
        || name.starts_with("To")
        || name.starts_with("As");
    (changes_json && !is_reader)
        || (is_sdk(callee.owner.home()) && (name.starts_with("set_") || name.starts_with("Send")))
}

impl Machine<'_> {
    pub fn sdk_call(&mut self, call: &Call<'_>) -> Option<Value> {
        if call.class == "AIJsonSchemaCreateOptions" && call.is_constructor() {
            return Some(Value::Foreign(Foreign::Inert));
        }
        if !is_sdk(call.callee.owner.home()) {
            return None;
        }
        let result = self
            .server_builder_call(call)
            .or_else(|| self.item_call(call))
            .or_else(|| self.protocol_call(call))
            .or_else(|| self.item_collection_call(call))
            .or_else(|| self.server_options_call(call))
            .or_else(|| self.server_call(call));
        if result.is_some() && !call.name.starts_with("get_") {
            self.watch_live_servers();
        }
        result
    }
}
