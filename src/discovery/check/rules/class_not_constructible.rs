//! Reports the classes and services that a call needs, and that cannot be constructed.

use indoc::indoc;

use super::registration_ignored::how_to_give_object;
use crate::discovery::check::checker::{Checker, Violation, quoted_list};
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::model::{Level, MissingService, Obstacle, ServiceKind, Unconstructible};

pub const RULE: Rule = Rule {
    name: "class-not-constructible",
    code: "MCPD1050",
    applies: Applies::Always,
    recommended: Level::Error,
    is_new: true,
    sources: &[],
    reason: "The SDK constructs the class of an instance method only when a client calls it, \
        and asks for the method's services only then. So the server starts and lists its \
        tools, and each call fails.",
    failing: indoc! {r#"
        var builder = Host.CreateApplicationBuilder(args);
        builder.Logging.ClearProviders();
        builder.Services.AddMcpServer().WithStdioServerTransport().WithTools<Shelf>();
        await builder.Build().RunAsync();

        class Stock { public int Left => 3; }

        class Shelf(Stock stock)
        {
            [McpServerTool, Description("Says what is left.")]
            public int Left() => stock.Left;
        }
    "#},
    passing: indoc! {r#"
        var builder = Host.CreateApplicationBuilder(args);
        builder.Logging.ClearProviders();
        builder.Services.AddSingleton<Stock>();
        builder.Services.AddMcpServer().WithStdioServerTransport().WithTools<Shelf>();
        await builder.Build().RunAsync();

        class Stock { public int Left => 3; }

        class Shelf(Stock stock)
        {
            [McpServerTool, Description("Says what is left.")]
            public int Left() => stock.Left;
        }
    "#},
    fix: "Register each service that the constructor takes, and each that those services take.",
    run: Runs::OnServer(run),
};

/// A long chain names this many classes at each of its ends.
const NAMES_AT_EACH_END: usize = 6;

fn run(checker: &mut Checker<'_>) {
    for fault in &checker.facts.unconstructible {
        let class = fault.chain.last().unwrap_or(&fault.subject);
        let mut chain = fault.chain.clone();
        let (cause, place) = match &fault.obstacle {
            Obstacle::Missing(service) => {
                chain.push(service.name.clone());
                let key = service
                    .key
                    .as_ref()
                    .map(|key| format!(" under the key {key}"));
                let cause = format!(
                    "nothing registers `{}`{}",
                    service.name,
                    key.unwrap_or_default()
                );
                (cause, &service.name)
            }
            Obstacle::NoPublicConstructor => {
                (format!("`{class}` has no public constructor"), class)
            }
            Obstacle::Abstract => (format!("`{class}` is abstract"), class),
            Obstacle::Ambiguous { .. } => (
                format!("several constructors of `{class}` fit equally well"),
                class,
            ),
            Obstacle::TakesNoClient => (
                format!("the typed client `{class}` takes no `HttpClient`"),
                class,
            ),
            Obstacle::Cycle => (format!("`{class}` needs itself"), class),
        };
        let mut message = format!(
            "each call of {} fails, since {cause}",
            quoted_list(&fault.items)
        );
        if chain.len() > 2 * NAMES_AT_EACH_END + 1 {
            chain.splice(
                NAMES_AT_EACH_END..chain.len() - NAMES_AT_EACH_END,
                ["…".to_owned()],
            );
        }
        if chain.len() > 1 {
            message += &format!(": {}", chain.join(" → "));
        }
        checker
            .report(Violation {
                item: Some(&fault.subject),
                places: vec![place.clone()],
                message,
                ..Violation::default()
            })
            .at_code(&fault.culprit.location, fault.culprit.part.clone())
            .with_fix(fix(fault, class));
    }
}

/// The fix for a fault of `class`, which is the last of the chain.
fn fix(fault: &Unconstructible, class: &str) -> String {
    if let Some(by_type) = fault.despite_object.filter(|_| fault.chain.len() == 1) {
        let advice = how_to_give_object(class, by_type);
        if by_type.has_later_object {
            return advice;
        }
        return format!(
            "The SDK constructs `{class}` itself, and never asks for the one that is registered. Move what the \
            registration passes into a service. {advice}"
        );
    }
    match &fault.obstacle {
        Obstacle::Missing(service) => fix_for_missing(service, class),
        Obstacle::NoPublicConstructor if fault.chain.len() == 1 && class == fault.subject => {
            format!("Make a constructor of `{class}` public, or make its marked methods static.")
        }
        Obstacle::NoPublicConstructor => {
            format!("Make a constructor of `{class}` public, or register it with a factory.")
        }
        Obstacle::Abstract => format!("Register a class that derives from `{class}` in its place."),
        Obstacle::Ambiguous {
            is_item_class: true,
        } => {
            format!(
                "Mark just one constructor of `{class}` with `[ActivatorUtilitiesConstructor]`."
            )
        }
        Obstacle::Ambiguous {
            is_item_class: false,
        } => {
            format!("Leave `{class}` one public constructor, or register it with a factory.")
        }
        Obstacle::TakesNoClient => format!(
            "Have the constructor of `{class}` take an `HttpClient`, or register it with `AddTransient<{class}>()` instead."
        ),
        Obstacle::Cycle => {
            "Move what these classes share into a service that needs none of them.".to_owned()
        }
    }
}

fn fix_for_missing(service: &MissingService, class: &str) -> String {
    let name = &service.name;
    let types = match service.kind {
        ServiceKind::Abstract => format!("{name}, TImplementation"),
        _ => name.clone(),
    };
    if let Some(key) = &service.key {
        return format!(
            "Register it under that key: `builder.Services.AddKeyedSingleton<{types}>({key})`."
        );
    }
    match &service.kind {
        ServiceKind::Hosted => format!(
            "`{name}` is registered only as an `IHostedService`. To share that object, replace the registration with \
            `AddSingleton<{name}>()` and `AddHostedService(services => services.GetRequiredService<{name}>())`."
        ),
        ServiceKind::RegisteredAs(other) => {
            format!("`{name}` is registered only as `{other}`. Have `{class}` take `{other}`.")
        }
        ServiceKind::Handler => {
            format!("Register the handler with `builder.Services.AddTransient<{name}>()`.")
        }
        ServiceKind::Abstract | ServiceKind::Class => {
            format!("Register it, as in `builder.Services.AddSingleton<{types}>()`.")
        }
        ServiceKind::Data => format!(
            "The container has no `{name}` to give `{class}`. Pass the value in a service or in `IOptions<T>`, \
            and take a list of services as `IEnumerable<T>`."
        ),
        ServiceKind::Options => {
            format!("Take `IOptions<{name}>`, which is what `Configure` registers.")
        }
        ServiceKind::PlainLogger => {
            format!("Take `ILogger<{class}>`, since no host registers a plain `ILogger`.")
        }
        ServiceKind::OfRequest => {
            format!(
                "Only the marked method and its own class get `{name}`. Take it there, and pass it to `{class}`."
            )
        }
        ServiceKind::HttpContext => "Take `IHttpContextAccessor` and read its `HttpContext`, and add `builder.Services.AddHttpContextAccessor()`.".into(),
        ServiceKind::AddedBy(call) => format!("Add `builder.Services.{call}`."),
    }
}
