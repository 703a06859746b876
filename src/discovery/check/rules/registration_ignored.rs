//! Reports the registrations that set up an object of an item's class, which no call then gets.

use indoc::indoc;

use crate::discovery::check::checker::{Checker, Violation, quoted_list};
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::model::{Level, RegistrationLoss, TypeRegistration};

pub const RULE: Rule = Rule {
    name: "registration-ignored",
    code: "MCPD1052",
    applies: Applies::Always,
    recommended: Level::Warning,
    is_new: true,
    sources: &[],
    reason: "The SDK constructs a marked method's class itself, and never asks the container \
        for it. What a factory, an instance or a typed `HttpClient` sets up for that class \
        reaches no call.",
    failing: indoc! {r#"
        var builder = Host.CreateApplicationBuilder(args);
        builder.Logging.ClearProviders();
        builder.Services.AddHttpClient<Rates>(http => http.Timeout = TimeSpan.FromSeconds(5));
        builder.Services.AddMcpServer().WithStdioServerTransport().WithTools<Rates>();
        await builder.Build().RunAsync();

        class Rates(HttpClient http)
        {
            [McpServerTool, Description("Says how long a request may take.")]
            public double Patience() => http.Timeout.TotalSeconds;
        }
    "#},
    passing: indoc! {r#"
        var builder = Host.CreateApplicationBuilder(args);
        builder.Logging.ClearProviders();
        builder.Services.AddHttpClient("rates", http => http.Timeout = TimeSpan.FromSeconds(5));
        builder.Services.AddMcpServer().WithStdioServerTransport().WithTools<Rates>();
        await builder.Build().RunAsync();

        class Rates(IHttpClientFactory clients)
        {
            [McpServerTool, Description("Says how long a request may take.")]
            public double Patience() => clients.CreateClient("rates").Timeout.TotalSeconds;
        }
    "#},
    fix: "Move what the registration sets up into a service that the class takes.",
    run: Runs::OnServer(run),
};

/// How to have the SDK use the program's own object. It follows another fix, unless the object is given already.
pub(super) fn how_to_give_object(class: &str, by_type: TypeRegistration) -> String {
    let kind = by_type.kind.name();
    let removal = if by_type.is_searched {
        format!("take `[McpServer{kind}Type]` off `{class}`")
    } else {
        format!("remove `{class}` from the `With{kind}s` that names its type")
    };
    if by_type.has_later_object {
        format!(
            "The first registration wins, so {removal}. Then the SDK uses the object that it is given."
        )
    } else {
        format!(
            "Or {removal}, and give the SDK the one object instead, as in `With{kind}s(instance)`."
        )
    }
}

fn run(checker: &mut Checker<'_>) {
    for registration in &checker.facts.ignored_registrations {
        let class = &registration.class;
        let moved = |name: &str| {
            let advice = how_to_give_object(class, registration.by_type);
            if registration.by_type.has_later_object {
                return advice;
            }
            format!("Move `{name}` into a service that `{class}` takes. {advice}")
        };
        let (place, lack, fix) = match &registration.loss {
            RegistrationLoss::HttpClient => (
                "HttpClient",
                "has a plain `HttpClient`, without what is configured here".to_owned(),
                format!(
                    "Register a named client, and have `{class}` take `IHttpClientFactory`. Or make the typed \
                    client a class of its own, which `{class}` takes."
                ),
            ),
            RegistrationLoss::Argument(name) => (
                name.as_str(),
                format!("lacks the `{name}` that is passed here"),
                moved(name),
            ),
            RegistrationLoss::Member(name) => (
                name.as_str(),
                format!("lacks what the registered object has in `{name}`"),
                moved(name),
            ),
        };
        let items = quoted_list(&registration.items);
        checker
            .report(Violation {
                item: Some(class),
                places: vec![place.to_owned()],
                message: format!("each call of {items} gets a new `{class}`, which {lack}"),
                ..Violation::default()
            })
            .at_code(&registration.call.location, registration.call.part.clone())
            .with_fix(fix);
    }
}
