//! Which parameters the container supplies, so that they are in no schema.

use crate::discovery::declaration::{Openness, Services};
use crate::discovery::flow::is_vendor;
use crate::discovery::reflection::{Access, Class, Member, Parameter, Ty, is_platform};
use crate::discovery::schema::{DESCRIPTION, Schemas, Shape};

/// The services that every container of a server holds.
const BUILT_IN_SERVICES: [&str; 7] = [
    SEQUENCE,
    "Microsoft.Extensions.DependencyInjection.IServiceScopeFactory",
    "Microsoft.Extensions.DependencyInjection.IServiceProviderIsService",
    "Microsoft.Extensions.Options.IOptions`1",
    "Microsoft.Extensions.Options.IOptionsFactory`1",
    "Microsoft.Extensions.Options.IOptionsMonitor`1",
    "Microsoft.Extensions.Options.IOptionsSnapshot`1",
];

/// The services that a host adds.
const HOST_SERVICES: [&str; 10] = [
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

/// The default container supplies every instantiation of this type, if only as an empty sequence.
pub const SEQUENCE: &str = "System.Collections.Generic.IEnumerable`1";
/// No host registers this logger, unlike `ILogger<T>`.
const PLAIN_LOGGER: &str = "Microsoft.Extensions.Logging.ILogger";

/// Whether a container supplies a type.
pub struct Verdict {
    /// The answer, or the best prediction of it.
    pub is_supplied: bool,
    /// Why the answer may be wrong, if it may.
    pub doubt: Option<String>,
}

impl Verdict {
    pub const SUPPLIED: Self = Self {
        is_supplied: true,
        doubt: None,
    };
    pub const NOT_SUPPLIED: Self = Self {
        is_supplied: false,
        doubt: None,
    };

    /// The same answer about a type, as a mere prediction.
    fn doubted(self, ty: &Ty, cause: &str) -> Self {
        Self {
            doubt: Some(format!(
                "{} may or may not be a service: {cause}",
                ty.csharp()
            )),
            ..self
        }
    }
}

/// Decides whether a container with these services supplies a type.
pub fn judge(services: &Services, ty: &Ty, schemas: &Schemas<'_>) -> Verdict {
    let name = ty.name();
    if BUILT_IN_SERVICES.contains(&name) || (services.is_hosted && HOST_SERVICES.contains(&name)) {
        return Verdict::SUPPLIED;
    }
    // A generic type that is registered without arguments stands for all its instantiations.
    let open_type = ty.instantiate(Vec::new(), false);
    let is_certain = services
        .registered
        .iter()
        .filter(|(registered, _)| registered == ty || *registered == open_type)
        .map(|(_, is_certain)| *is_certain)
        .max();
    match is_certain {
        Some(true) => Verdict::SUPPLIED,
        Some(false) => Verdict::SUPPLIED.doubted(ty, "it is registered only under a condition"),
        None => judge_unregistered(services, ty, schemas),
    }
}

/// Decides about a type that the start-up code is not seen to register. Code that is not followed may still do so.
fn judge_unregistered(services: &Services, ty: &Ty, schemas: &Schemas<'_>) -> Verdict {
    let shape = schemas.shapes.of(ty);
    let is_plain_logger = ty.name() == PLAIN_LOGGER;
    let is_unknown_interface = matches!(shape, Shape::Unknown) && is_named_as_interface(ty);
    if is_unknown_interface && !is_plain_logger {
        return Verdict::SUPPLIED.doubted(ty, "its assembly is not beside the program");
    }
    if matches!(shape, Shape::Sequence(_)) && services.openness == Some(Openness::OtherContainer) {
        return Verdict::NOT_SUPPLIED.doubted(ty, "some containers claim every collection");
    }

    let is_class =
        matches!(shape, Shape::Object(_) | Shape::Unknown) && !schemas.shapes.is_value_type(ty);
    let by_appearance = Verdict {
        is_supplied: looks_like_service(ty, schemas),
        doubt: None,
    };
    if is_class && let Some(openness) = services.openness {
        return by_appearance.doubted(ty, why_open(openness));
    }
    if is_plain_logger && !services.has_library_services {
        return Verdict::NOT_SUPPLIED;
    }
    let is_abstract = matches!(&shape, Shape::Object(class) if class.is_abstract());
    if is_abstract && is_microsofts_type(ty) && by_appearance.is_supplied {
        let prediction = if is_plain_logger {
            Verdict::NOT_SUPPLIED
        } else {
            Verdict::SUPPLIED
        };
        return prediction.doubted(ty, "the framework may register it");
    }
    if is_class && services.has_library_services && is_vendors_client(ty, schemas) {
        return by_appearance.doubted(ty, "a library that is not followed may register it");
    }
    Verdict::NOT_SUPPLIED
}

/// Why a container may supply any type, in words.
fn why_open(openness: Openness) -> &'static str {
    match openness {
        Openness::NoStartup => "there is no start-up code to say",
        Openness::UnknownTypes => "some services are registered by code that cannot be followed",
        Openness::OtherContainer => "the program uses a container of its own",
    }
}

/// Whether a type belongs to .NET, to the SDK, or to another library of Microsoft's.
fn is_microsofts_type(ty: &Ty) -> bool {
    is_platform(ty.home()) || ty.home().starts_with("Microsoft.")
}

/// Whether a type looks like a client from a vendor's library, which registers its own services unseen.
fn is_vendors_client(ty: &Ty, schemas: &Schemas<'_>) -> bool {
    !is_platform(ty.home())
        && is_vendor(ty.home())
        && ty.home() != &*schemas.world.root.name
        && looks_like_client(ty, schemas)
}

/// Whether a class has methods that a caller could use, which plain data lacks. A class that is not at hand may have.
fn looks_like_client(ty: &Ty, schemas: &Schemas<'_>) -> bool {
    const METHODS_OF_DATA: [&str; 5] = [
        "Equals",
        "GetHashCode",
        "ToString",
        "Deconstruct",
        "<Clone>$",
    ];
    let Shape::Object(class) = schemas.shapes.of(ty) else {
        return true;
    };
    class.methods().any(|method| {
        method.is_public()
            && !method.is_static()
            && !method.has_special_name()
            && !METHODS_OF_DATA.contains(&&*method.name())
    })
}

/// Whether a type's name starts as `IService` does.
fn is_named_as_interface(ty: &Ty) -> bool {
    matches!(
        ty.simple_name().as_bytes(),
        [b'I', b'A'..=b'Z', b'a'..=b'z', ..]
    )
}

/// Whether no caller could send a value of this type.
/// That holds for an abstract type that is not polymorphic, and for a class that has methods and no data.
pub fn looks_like_service(ty: &Ty, schemas: &Schemas<'_>) -> bool {
    if matches!(ty.name(), "System.Net.Http.HttpClient" | PLAIN_LOGGER) {
        return true;
    }
    let Shape::Object(class) = schemas.shapes.of(ty) else {
        return false;
    };
    let attributes = class.attributes();
    if attributes.has("System.Text.Json.Serialization.JsonDerivedType")
        || attributes.has("System.Text.Json.Serialization.JsonConverter")
    {
        return false;
    }
    class.is_abstract() || (has_behaviour(&class) && !has_data(&class))
}

/// Whether a parameter of an abstract type is meant for the caller's data, and so is no service.
///
/// A description on the parameter or on a member shows that, unless the type has only methods. Otherwise the type must
/// have no methods, and be a record or a class with a setter.
pub fn is_abstract_data(parameter: &Parameter, schemas: &Schemas<'_>) -> bool {
    let class = schemas.world.own_class(&parameter.ty);
    let Some(class) = class.filter(|class| class.is_abstract() && !is_microsofts_type(&class.ty))
    else {
        return false;
    };
    let ancestry = schemas.world.ancestry(&class.ty);
    let classes = || ancestry.iter().filter_map(|ty| schemas.world.own_class(ty));
    let has_methods = classes().any(|class| looks_like_client(&class.ty, schemas));
    let members = classes().flat_map(|class| class.members());
    let members: Vec<_> = members.filter(|member| member.is_public).collect();
    let is_described = |member: &Member| member.attributes.has(DESCRIPTION);
    if parameter.attributes.has(DESCRIPTION) || members.iter().any(is_described) {
        return !has_methods || !members.is_empty();
    }
    let is_record = class.methods_named("<Clone>$").next().is_some();
    let has_setter = members.iter().any(|member| member.setter == Access::Public);
    is_record || (!has_methods && has_setter && !class.is_interface())
}

/// Whether a class declares a public instance method that is not virtual, besides its constructors.
fn has_behaviour(class: &Class) -> bool {
    class.methods().any(|method| {
        method.is_public()
            && !method.is_virtual()
            && !method.is_static()
            && method.name() != ".ctor"
    })
}

/// Whether a class or one of its bases has a public property or field.
fn has_data(class: &Class) -> bool {
    class
        .lineage()
        .any(|class| class.members().iter().any(|member| member.is_public))
}
