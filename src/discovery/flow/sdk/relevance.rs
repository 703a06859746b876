//! Tells from a signature alone whether a call matters to what a server lists.

use super::names::kind_of;
use crate::discovery::flow::framework::class_name;
use crate::discovery::reflection::{Callee, Ty, is_sdk};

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

/// Whether a call of another assembly's method can change what a server lists.
pub fn shapes_server(callee: &Callee) -> bool {
    let class = class_name(&callee.owner);
    let name = callee.name.as_str();
    if !is_sdk(callee.owner.home()) {
        let is_reader = name.starts_with("get_")
            || matches!(
                class,
                "Enumerable" | "IEnumerable" | "IEnumerator" | "ILogger"
            );
        let mut types = callee
            .type_arguments
            .iter()
            .chain(callee.owner.arguments())
            .chain(&callee.parameters);
        return !is_reader && types.any(is_server_part);
    }
    let is_builder_extension = callee
        .owner
        .name()
        .starts_with("Microsoft.Extensions.DependencyInjection.");
    is_builder_extension
        || (SHAPING.contains(&class) && !is_sdk_reader(name))
        || (name == "Create" && class.starts_with("McpServer"))
}

/// Whether a type is that of an item, of a server's options or of its builder.
fn is_server_part(ty: &Ty) -> bool {
    is_sdk(ty.home())
        && (kind_of(ty).is_some()
            || matches!(
                class_name(ty),
                "McpServerOptions" | "IMcpServerBuilder" | "HttpServerTransportOptions"
            ))
}

/// Whether one of the SDK's methods only reads, and gives nothing that can be changed without another of its methods.
fn is_sdk_reader(method: &str) -> bool {
    match method.strip_prefix("get_") {
        Some("Meta" | "Icons" | "Arguments" | "ServerInfo") => false,
        Some(property) => !property.ends_with("Filters"),
        None => matches!(
            method,
            "GetEnumerator" | "TryGetPrimitive" | "Contains" | "ToArray"
        ),
    }
}

/// Whether a call can change a JSON-RPC message, or send one.
pub fn rewrites_messages(callee: &Callee) -> bool {
    let owner = &callee.owner;
    let starts_with_any =
        |starts: &[&str]| starts.iter().any(|start| callee.name.starts_with(start));
    let is_on_json = owner.name().starts_with("System.Text.Json.Nodes.")
        || owner
            .arguments()
            .iter()
            .any(|ty| ty.simple_name() == "JsonNode");
    let is_reader = starts_with_any(&["get_", "Get", "TryGet", "To", "As"]);
    (is_on_json && !is_reader) || (is_sdk(owner.home()) && starts_with_any(&["set_", "Send"]))
}
