//! Which parameters the container supplies, so that they are in no schema.

use crate::discovery::flow::{Openness, Services, is_vendor};
use crate::discovery::reflection::{Ty, is_platform};
use crate::discovery::schema::{Schemas, Shape};

/// What every container of a server holds.
const ALWAYS: [&str; 7] = [
    SEQUENCE,
    "Microsoft.Extensions.DependencyInjection.IServiceScopeFactory",
    "Microsoft.Extensions.DependencyInjection.IServiceProviderIsService",
    "Microsoft.Extensions.Options.IOptions`1",
    "Microsoft.Extensions.Options.IOptionsFactory`1",
    "Microsoft.Extensions.Options.IOptionsMonitor`1",
    "Microsoft.Extensions.Options.IOptionsSnapshot`1",
];

/// What a host adds.
const HOSTED: [&str; 10] = [
    "Microsoft.Extensions.Configuration.IConfiguration",
    "Microsoft.Extensions.Hosting.IHost",
    "Microsoft.Extensions.Hosting.IHostApplicationLifetime",
    "Microsoft.Extensions.Hosting.IHostEnvironment",
    "Microsoft.Extensions.Hosting.IHostLifetime",
    "Microsoft.Extensions.Hosting.HostBuilderContext",
    "Microsoft.Extensions.Logging.ILogger`1",
    "Microsoft.Extensions.Logging.ILoggerFactory",
    "Microsoft.AspNetCore.Hosting.IWebHostEnvironment",
    "System.Diagnostics.Metrics.IMeterFactory",
];

pub const SEQUENCE: &str = "System.Collections.Generic.IEnumerable`1";
/// No host registers this one, unlike its generic twin.
const PLAIN_LOGGER: &str = "Microsoft.Extensions.Logging.ILogger";

pub struct Verdict {
    /// The answer, or the best prediction of it.
    pub is_supplied: bool,
    pub doubt: Option<String>,
}

/// Whether a container supplies a type.
pub fn judge(services: &Services, ty: &Ty, schemas: &Schemas<'_>) -> Verdict {
    let sure = |is_supplied| Verdict {
        is_supplied,
        doubt: None,
    };
    let unsure = |is_supplied, why: &str| Verdict {
        is_supplied,
        doubt: Some(format!(
            "{} may or may not be a service: {why}",
            ty.csharp()
        )),
    };
    if ALWAYS.contains(&ty.name()) || (services.is_hosted && HOSTED.contains(&ty.name())) {
        return sure(true);
    }
    let open = ty.instantiate(Vec::new(), false);
    match services
        .registered
        .iter()
        .filter(|(own, _)| own == ty || *own == open)
        .map(|(_, is_certain)| *is_certain)
        .max()
    {
        Some(true) => return sure(true),
        Some(false) => return unsure(true, "it is registered only under a condition"),
        None => {}
    }
    let openness = services.openness.map(|openness| match openness {
        Openness::NoStartup => "there is no start-up code to say",
        Openness::UnknownTypes => "some services are registered by code that cannot be followed",
        Openness::OtherContainer => "the program uses a container of its own",
    });
    let shape = schemas.shape(ty);
    let is_class = matches!(shape, Shape::Object(_) | Shape::Unknown) && !schemas.is_value_type(ty);
    let is_likely = looks_like_service(ty, schemas)
        || (matches!(shape, Shape::Unknown) && is_interface_by_name(ty));
    match (shape, openness) {
        (Shape::Unknown, _) if is_interface_by_name(ty) && ty.name() != PLAIN_LOGGER => {
            unsure(true, "its assembly is not beside the program")
        }
        (Shape::Sequence(_), _) if services.openness == Some(Openness::OtherContainer) => {
            unsure(false, "some containers claim every collection")
        }
        (_, Some(why)) if is_class => unsure(is_likely, why),
        _ if ty.name() == PLAIN_LOGGER && !services.has_library_services => sure(false),
        (Shape::Object(class), _) if class.is_abstract() && is_library_type(ty) && is_likely => {
            unsure(ty.name() != PLAIN_LOGGER, "the framework may register it")
        }
        _ if is_class && services.has_library_services && is_vendors_type(ty, schemas) => {
            unsure(is_likely, "a library that is not followed may register it")
        }
        _ => sure(false),
    }
}

fn is_library_type(ty: &Ty) -> bool {
    is_platform(ty.home()) || ty.home().starts_with("Microsoft.")
}

/// Whether a type belongs to a library that registers its own services unseen.
fn is_vendors_type(ty: &Ty, schemas: &Schemas<'_>) -> bool {
    !is_platform(ty.home())
        && is_vendor(ty.home())
        && ty.home() != &*schemas.world.root.name
        && looks_like_client(ty, schemas)
}

/// Whether a class has methods that a caller could use, which plain data lacks.
fn looks_like_client(ty: &Ty, schemas: &Schemas<'_>) -> bool {
    let Shape::Object(class) = schemas.shape(ty) else {
        return true;
    };
    let is_of_data = |name: &str| {
        matches!(
            name,
            "Equals" | "GetHashCode" | "ToString" | "Deconstruct" | "<Clone>$"
        )
    };
    class.methods().any(|method| {
        method.is_public()
            && !method.is_static()
            && !method.has_special_name()
            && !is_of_data(&method.name())
    })
}

fn is_interface_by_name(ty: &Ty) -> bool {
    matches!(
        ty.simple_name().as_bytes(),
        [b'I', b'A'..=b'Z', b'a'..=b'z', ..]
    )
}

/// Whether no caller could send one: an abstract type that is not polymorphic, or a class that has methods and no data.
pub fn looks_like_service(ty: &Ty, schemas: &Schemas<'_>) -> bool {
    if matches!(
        ty.name(),
        "System.Net.Http.HttpClient" | "Microsoft.Extensions.Logging.ILogger"
    ) {
        return true;
    }
    let Shape::Object(class) = schemas.shape(ty) else {
        return false;
    };
    let attributes = class.attributes();
    if ["JsonDerivedType", "JsonConverter"]
        .iter()
        .any(|name| attributes.has(&format!("System.Text.Json.Serialization.{name}")))
    {
        return false;
    }
    let has_data = || {
        class
            .lineage()
            .any(|class| class.members().iter().any(|member| member.is_public))
    };
    let has_behaviour = || {
        class.methods().any(|method| {
            method.is_public()
                && !method.is_virtual()
                && !method.is_static()
                && method.name() != ".ctor"
        })
    };
    class.is_abstract() || (has_behaviour() && !has_data())
}
