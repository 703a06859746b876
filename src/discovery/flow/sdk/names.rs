//! Recognizes and names the SDK's types and members.

use crate::discovery::declaration::mark;
use crate::discovery::model::Kind;
use crate::discovery::reflection::{Method, Ty, is_sdk};

/// The assembly that the SDK's types are taken to be in.
const CORE_ASSEMBLY: &str = "ModelContextProtocol.Core";
/// How many type arguments of a type are searched for one of the SDK's.
const MAX_TYPE_ARGUMENTS: usize = 8;

/// `McpServerTool`, `McpServerPrompt` or `McpServerResource`.
pub fn item_type(kind: Kind) -> Ty {
    Ty::new(mark(kind).into(), CORE_ASSEMBLY.into(), Vec::new(), false)
}

/// The kind of item whose [`item_type`] a type is.
pub(super) fn kind_of(ty: &Ty) -> Option<Kind> {
    Kind::ALL.into_iter().find(|kind| ty.name() == mark(*kind))
}

/// The kind that a name speaks of, such as `WithListToolsHandler` or `PromptCollection`.
pub(super) fn kind_in(name: &str) -> Option<Kind> {
    Kind::ALL
        .into_iter()
        .find(|kind| name.contains(kind.name()))
}

/// Whether a type is one of the SDK's, or has one among its type arguments or theirs.
pub fn names_sdk(ty: &Ty) -> bool {
    let is_sdk_type = |ty: &Ty| is_sdk(ty.home());
    let mut arguments = ty.arguments().iter().take(MAX_TYPE_ARGUMENTS);
    is_sdk_type(ty)
        || arguments
            .any(|argument| is_sdk_type(argument) || argument.arguments().iter().any(is_sdk_type))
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

/// One of the SDK's types, by its name below the namespace `ModelContextProtocol`.
pub(super) fn sdk_type(name: &str) -> Ty {
    Ty::new(
        format!("ModelContextProtocol.{name}").into(),
        CORE_ASSEMBLY.into(),
        Vec::new(),
        false,
    )
}

pub(super) fn server_options_type() -> Ty {
    sdk_type("Server.McpServerOptions")
}

pub(super) fn http_options_type() -> Ty {
    sdk_type("AspNetCore.HttpServerTransportOptions")
}

/// The requests whose handlers and filters the SDK has a property for.
const REQUESTS: [&str; 15] = [
    "ListTools",
    "ListPrompts",
    "ListResources",
    "ListResourceTemplates",
    "CallTool",
    "CallToolWithAlternate",
    "GetPrompt",
    "ReadResource",
    "Complete",
    "SubscribeToResources",
    "UnsubscribeFromResources",
    "SubscriptionsListen",
    "SetLoggingLevel",
    "Incoming",
    "Outgoing",
];

/// Whether this is the name of a property for a handler, or for a list of filters, whose effect is known.
pub(super) fn is_known_hook(property: &str) -> bool {
    let request = property
        .strip_suffix("Handler")
        .or(property.strip_suffix("Filters"));
    property == "NotificationHandlers" || request.is_some_and(|request| REQUESTS.contains(&request))
}
