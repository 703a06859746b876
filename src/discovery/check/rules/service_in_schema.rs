//! Reports the parameters that look like services, and that nothing registers.

use indoc::indoc;

use crate::discovery::check::checker::Checker;
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::model::{Level, MethodParameter, ParameterRole, ServiceKind};

pub const RULE: Rule = Rule {
    name: "service-in-schema",
    code: "MCPD1015",
    applies: Applies::Always,
    recommended: Level::Warning,
    is_new: false,
    sources: &[],
    reason: "A parameter whose type the container does not know becomes an argument, so the \
        model is asked to write a service as JSON.",
    failing: indoc! {r#"
        [McpServerTool, Description("Logs a line.")]
        public static void Ping(ILogger logger) => logger.LogInformation("Ping");
    "#},
    passing: indoc! {r#"
        [McpServerTool, Description("Logs a line.")]
        public static void Ping(ILogger<Notes> logger) => logger.LogInformation("Ping");
    "#},
    fix: "Register it, as in `builder.Services.AddSingleton<IService, Service>()`. For \
        logging, take `ILogger<T>`.",
    run: Runs::OnServer(run),
};

fn run(checker: &mut Checker<'_>) {
    let unsupplied = &checker.facts.unsupplied;
    for (item, origin) in checker.origins() {
        let missing_kind = |parameter: &MethodParameter| {
            let key = (item.key().to_owned(), parameter.declared_name.clone());
            unsupplied.get(&key)
        };
        let parameters = origin.parameters.iter();
        let services: Vec<_> = parameters
            .filter(|each| each.role == ParameterRole::Unregistered || missing_kind(each).is_some())
            .collect();
        let declarations = services
            .iter()
            .map(|each| format!("{} {}", each.type_name, each.name));
        let predicate = "asks the caller for {}, since nothing registers such a service";
        let mut fixes: Vec<_> = services
            .iter()
            .map(|each| fix(&each.type_name, missing_kind(each)))
            .collect();
        fixes.dedup();
        checker
            .report_places(item, declarations, predicate)
            .at_each(|place| item.part_of(place))
            .with_fix(fixes.join(" "));
    }
}

fn fix(service: &str, kind: Option<&ServiceKind>) -> String {
    if let Some(ServiceKind::AddedBy(call)) = kind {
        return format!("Register `{service}` with `builder.Services.{call}`.");
    }
    match (service, service.as_bytes()) {
        ("HttpContext", _) => "Take `IHttpContextAccessor` and read its `HttpContext`, and add `builder.Services.AddHttpContextAccessor()`.".into(),
        ("ILogger", _) => "Take `ILogger<T>`, since no host registers a plain `ILogger`.".into(),
        ("HttpClient", _) => {
            "Register `HttpClient` with `builder.Services.AddHttpClient()`.".into()
        }
        (_, [b'I', b'A'..=b'Z', b'a'..=b'z', ..]) => format!(
            "Register `{service}` with its class, as in `builder.Services.AddSingleton<{service}, {}>()`.",
            &service[1..]
        ),
        _ => format!(
            "Register `{service}`, as in `builder.Services.AddSingleton<{service}>(provider => ...)`."
        ),
    }
}
