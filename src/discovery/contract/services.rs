//! Which parameters the SDK or the container supplies, so that they are in no schema.

use foldhash::HashMap;

use crate::discovery::flow::{Effect, Startup};
use crate::discovery::model::Kind;
use crate::discovery::reflection::{Parameter, Ty, is_platform};
use crate::discovery::schema::{Schemas, Shape};

/// What every host's container holds.
const HOSTED: [&str; 16] = [
    "Microsoft.Extensions.Configuration.IConfiguration",
    "Microsoft.Extensions.DependencyInjection.IServiceScopeFactory",
    "Microsoft.Extensions.DependencyInjection.IServiceProviderIsService",
    "Microsoft.Extensions.Hosting.IHost",
    "Microsoft.Extensions.Hosting.IHostApplicationLifetime",
    "Microsoft.Extensions.Hosting.IHostEnvironment",
    "Microsoft.Extensions.Hosting.IHostLifetime",
    "Microsoft.Extensions.Hosting.HostBuilderContext",
    "Microsoft.Extensions.Logging.ILogger`1",
    "Microsoft.Extensions.Logging.ILoggerFactory",
    "Microsoft.Extensions.Options.IOptions`1",
    "Microsoft.Extensions.Options.IOptionsFactory`1",
    "Microsoft.Extensions.Options.IOptionsMonitor`1",
    "Microsoft.Extensions.Options.IOptionsSnapshot`1",
    "Microsoft.AspNetCore.Hosting.IWebHostEnvironment",
    "System.Diagnostics.Metrics.IMeterFactory",
];

pub const SEQUENCE: &str = "System.Collections.Generic.IEnumerable`1";

pub struct Services {
    /// With whether it is registered for certain.
    registered: HashMap<Ty, bool>,
    /// Why there may be others.
    others: Option<&'static str>,
    has_other_container: bool,
}

pub struct Verdict {
    pub is_supplied: bool,
    pub doubt: Option<String>,
}

/// Whether the SDK supplies a parameter, whatever the container holds.
pub fn is_built_in(parameter: &Parameter, kind: Kind) -> bool {
    let request = match kind {
        Kind::Tool => "CallToolRequestParams",
        Kind::Prompt => "GetPromptRequestParams",
        Kind::Resource => "ReadResourceRequestParams",
    };
    let argument = parameter.ty.arguments().first().map(Ty::simple_name);
    match parameter.ty.name() {
        "System.IProgress`1" => argument == Some("ProgressNotificationValue"),
        "ModelContextProtocol.Server.RequestContext`1" => argument == Some(request),
        name => {
            crate::discovery::naming::INJECTED.contains(&name)
                || parameter.attributes.has("Microsoft.Extensions.DependencyInjection.FromKeyedServices")
        }
    }
}

impl Services {
    pub fn new(startup: &Startup) -> Self {
        let registered = startup.events.iter().filter_map(|event| match &event.effect {
            Effect::Service(ty) => Some((ty.clone(), event.is_certain)),
            _ => None,
        });
        let has_other_container = startup.site_of(&Effect::OtherContainer).is_some();
        let others = match startup.site_of(&Effect::UnknownServices) {
            _ if !startup.is_found => Some("there is no start-up code to say"),
            _ if has_other_container => Some("the program uses a container of its own"),
            site => site.map(|_| "some services are registered by code that cannot be followed"),
        };
        Self { registered: registered.collect(), others, has_other_container }
    }

    /// Whether the container supplies a type.
    pub fn judge(&self, ty: &Ty, schemas: &Schemas<'_>) -> Verdict {
        let sure = |is_supplied| Verdict { is_supplied, doubt: None };
        let unsure = |is_supplied, why: &str| Verdict {
            is_supplied,
            doubt: Some(format!("{} may or may not be a service: {why}", ty.csharp())),
        };
        if ty.name() == SEQUENCE || HOSTED.contains(&ty.name()) {
            return sure(true);
        }
        match self.registered.get(ty).or_else(|| self.registered.get(&ty.instantiate(Vec::new(), false))) {
            Some(true) => return sure(true),
            Some(false) => return unsure(true, "it is registered only under a condition"),
            None => {}
        }
        match (schemas.shape(ty), self.others) {
            (Shape::Unknown, _) if is_interface_by_name(ty) && ty.name() != "Microsoft.Extensions.Logging.ILogger" => {
                unsure(true, "its assembly is not beside the program")
            }
            (Shape::Sequence(_), _) if self.has_other_container => {
                unsure(false, "some containers claim every collection")
            }
            (_, Some(why)) if looks_like_service(ty, schemas) => unsure(true, why),
            (Shape::Object(class), None)
                if class.is_abstract() && is_library_type(ty) && looks_like_service(ty, schemas) =>
            {
                if ty.name() == "Microsoft.Extensions.Logging.ILogger" {
                    sure(false)
                } else {
                    unsure(true, "the framework may register it")
                }
            }
            _ => sure(false),
        }
    }
}

fn is_library_type(ty: &Ty) -> bool {
    is_platform(ty.home()) || ty.home().starts_with("Microsoft.")
}

fn is_interface_by_name(ty: &Ty) -> bool {
    matches!(ty.simple_name().as_bytes(), [b'I', b'A'..=b'Z', b'a'..=b'z', ..])
}

/// Whether no caller could send one: an abstract type that is not polymorphic, or a class that has methods and no data.
pub fn looks_like_service(ty: &Ty, schemas: &Schemas<'_>) -> bool {
    if matches!(ty.name(), "System.Net.Http.HttpClient" | "Microsoft.Extensions.Logging.ILogger") {
        return true;
    }
    let Shape::Object(class) = schemas.shape(ty) else { return false };
    let attributes = class.attributes();
    if ["JsonDerivedType", "JsonConverter"]
        .iter()
        .any(|name| attributes.has(&format!("System.Text.Json.Serialization.{name}")))
    {
        return false;
    }
    let has_data = || class.lineage().any(|class| class.members().iter().any(|member| member.is_public));
    let has_behaviour = || {
        class
            .methods()
            .any(|method| method.is_public() && !method.is_virtual() && !method.is_static() && method.name() != ".ctor")
    };
    class.is_abstract() || (has_behaviour() && !has_data())
}
