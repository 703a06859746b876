//! Tells from a signature alone whether a call matters to the set-up of a host.

use crate::discovery::flow::framework::class_name;
use crate::discovery::reflection::{Callee, Ty, is_platform};

/// Whether a type carries the set-up of a host or a server.
pub fn carries_setup(ty: &Ty) -> bool {
    let is_named = |ty: &Ty| {
        let name = ty.simple_name();
        is_platform(ty.home())
            && (name.contains("McpServer")
                || name.ends_with("ApplicationBuilder")
                || matches!(
                    name,
                    "IServiceCollection"
                        | "IHostBuilder"
                        | "IWebHostBuilder"
                        | "JsonSerializerOptions"
                ))
    };
    is_named(ty) || ty.arguments().iter().any(is_named)
}

/// Whether a method of the framework's changes serializer options.
pub fn shapes_serializer(callee: &Callee) -> bool {
    class_name(&callee.owner) == "JsonSerializerOptions"
        && (callee.name.starts_with("set_")
            || matches!(
                callee.name.as_str(),
                "get_Converters" | "get_TypeInfoResolverChain"
            ))
}

/// Whether a method of the framework's changes or starts a host, a container or a configuration.
pub fn shapes_host(callee: &Callee) -> bool {
    let changes_settings = callee.name == "SetEnvironmentVariable"
        || (callee.name == "set_Item" && class_name(&callee.owner).contains("Configuration"));
    changes_settings || is_host_type(&callee.owner) || callee.parameters.iter().any(is_host_type)
}

/// Whether a type is a host, one of its builders, or a collection of service descriptors.
fn is_host_type(ty: &Ty) -> bool {
    if !is_platform(ty.home()) {
        return false;
    }
    let name = class_name(ty);
    name.ends_with("ApplicationBuilder")
        || matches!(
            name,
            "IServiceCollection"
                | "IHostBuilder"
                | "IWebHostBuilder"
                | "IConfigurationBuilder"
                | "IHost"
                | "WebApplication"
        )
        || ty
            .arguments()
            .iter()
            .any(|argument| argument.simple_name() == "ServiceDescriptor")
}
