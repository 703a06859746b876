//! Which of the framework's optional services each of its calls registers.

use crate::discovery::reflection::{Callee, is_platform};

/// The framework's services that no host has by itself, each with the call that adds it.
pub(super) const OPTIONAL_SERVICES: [(&str, &str); 8] = [
    ("System.Net.Http.HttpClient", "AddHttpClient()"),
    ("System.Net.Http.IHttpClientFactory", "AddHttpClient()"),
    ("System.TimeProvider", "AddSingleton(TimeProvider.System)"),
    (
        "Microsoft.AspNetCore.Http.IHttpContextAccessor",
        "AddHttpContextAccessor()",
    ),
    (
        "Microsoft.Extensions.Caching.Memory.IMemoryCache",
        "AddMemoryCache()",
    ),
    (
        "Microsoft.Extensions.Caching.Distributed.IDistributedCache",
        "AddDistributedMemoryCache()",
    ),
    (
        "Microsoft.Extensions.Configuration.IConfigurationRoot",
        "AddSingleton<IConfigurationRoot>(builder.Configuration)",
    ),
    (
        "Microsoft.Extensions.Configuration.ConfigurationManager",
        "AddSingleton(builder.Configuration)",
    ),
];

/// The calls that add none of [`OPTIONAL_SERVICES`] without a descriptor that shows it.
const PLAIN_CALLS: &[&str] = &[
    "AddAntiforgery",
    "AddAsyncCheck",
    "AddAuthenticationCore",
    "AddAuthorization",
    "AddAuthorizationBuilder",
    "AddAuthorizationCore",
    "AddCheck",
    "AddConfiguration",
    "AddConsole",
    "AddControllers",
    "AddCors",
    "AddDataProtection",
    "AddDebug",
    "AddDefaultLogger",
    "AddDistributedMemoryCache",
    "AddEndpointsApiExplorer",
    "AddEventSourceLogger",
    "AddExceptionHandler",
    "AddFilter",
    "AddHealthChecks",
    "AddHostFiltering",
    "AddHsts",
    "AddHttpClient",
    "AddHttpContextAccessor",
    "AddHttpMessageHandler",
    "AddHttpsRedirection",
    "AddJsonConsole",
    "AddLocalization",
    "AddLogging",
    "AddMemoryCache",
    "AddMetrics",
    "AddMvcCore",
    "AddOptions",
    "AddOutputCache",
    "AddPolicy",
    "AddProblemDetails",
    "AddRateLimiter",
    "AddRequestDecompression",
    "AddRequestTimeouts",
    "AddResponseCaching",
    "AddResponseCompression",
    "AddRouting",
    "AddRoutingCore",
    "AddSession",
    "AddSignalR",
    "AddSimpleConsole",
    "AddSystemdConsole",
    "AddTypedClient",
    "AddW3CLogging",
    "AddWebEncoders",
    "BindConfiguration",
    "ClearProviders",
    "ConfigureAdditionalHttpMessageHandlers",
    "ConfigureHttpClient",
    "ConfigureHttpJsonOptions",
    "ConfigurePrimaryHttpMessageHandler",
    "RedactLoggedHeaders",
    "RemoveAllLoggers",
    "SetFallbackPolicy",
    "SetHandlerLifetime",
    "SetMinimumLevel",
    "UseConsoleLifetime",
    "UseSocketsHttpHandler",
    "UseUrls",
    "ValidateDataAnnotations",
    "ValidateOnStart",
];

/// The simple names of the optional services that a call may add without a descriptor that shows it.
/// `None` for a call that is not understood, which may also add the program's own types.
pub(super) fn unseen_services(callee: &Callee) -> Option<&'static [&'static str]> {
    if !is_platform(callee.owner.home()) {
        return None;
    }
    match callee.name.as_str() {
        "AddAuthentication" | "AddBearerToken" | "AddCookie" | "AddJwtBearer" | "AddOAuth"
        | "AddPolicyScheme" | "AddScheme" | "AddHttpLogging" => Some(&["TimeProvider"]),
        "AddControllersWithViews" | "AddMvc" | "AddRazorPages" => {
            Some(&["IMemoryCache", "IDistributedCache"])
        }
        "AddAsKeyed" => Some(&["HttpClient"]),
        name if name.starts_with("get_") || PLAIN_CALLS.contains(&name) => Some(&[]),
        _ => None,
    }
}
