//! Reports the parameters that look like services, and that nothing registers.

use indoc::indoc;

use crate::discovery::check::checker::Checker;
use crate::discovery::check::parameters::report_parameters;
use crate::discovery::check::rule::{Applies, Rule};
use crate::discovery::model::{Level, ParameterRole};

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
    run,
};

fn run(checker: &mut Checker<'_>) {
    let predicate = "asks the caller for {}, since nothing registers such a service";
    report_parameters(checker, ParameterRole::Unregistered, predicate);
}
