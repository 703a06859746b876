//! Reports the registrations that find no marked method.

use indoc::indoc;

use crate::discovery::check::checker::Checker;
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::model::{EmptyRegistration, Level, SearchTarget};

pub const RULE: Rule = Rule {
    name: "registration-adds-nothing",
    code: "MCPD1014",
    applies: Applies::Always,
    recommended: Level::Warning,
    is_new: false,
    sources: &[],
    reason: "The registration searches a type that has no marked method. `WithTools(new[] { \
        typeof(A) })` does so, since C# picks the overload that takes a target object and \
        searches the array.",
    failing: indoc! {r#"
        var builder = Host.CreateApplicationBuilder(args);
        builder.Logging.ClearProviders();
        builder.Services.AddMcpServer().WithStdioServerTransport().WithTools(new[] { typeof(Notes) });
        await builder.Build().RunAsync();

        class Notes
        {
            [McpServerTool, Description("Counts the notes.")]
            public static int Count() => 3;
        }
    "#},
    passing: indoc! {r#"
        var builder = Host.CreateApplicationBuilder(args);
        builder.Logging.ClearProviders();
        builder.Services.AddMcpServer().WithStdioServerTransport().WithTools<Notes>();
        await builder.Build().RunAsync();

        class Notes
        {
            [McpServerTool, Description("Counts the notes.")]
            public static int Count() => 3;
        }
    "#},
    fix: "Write `WithTools<A>()` or `WithTools([typeof(A)])`, and mark the methods \
        `[McpServerTool]`.",
    run: Runs::OnServer(run),
};

fn run(checker: &mut Checker<'_>) {
    for registration in &checker.facts.empty_registrations {
        let searched = &registration.searched;
        let kind = registration.kind.name().to_lowercase();
        let message = format!("this searches `{searched}` for {kind}s, and finds none");
        let call = &registration.call;
        checker
            .report_code(&call.location, Some(searched), message)
            .at(call.part.clone())
            .with_fix(fix(registration));
    }
}

fn fix(registration: &EmptyRegistration) -> String {
    let searched = &registration.searched;
    let kind = registration.kind.name();
    match registration.target {
        SearchTarget::Assembly => format!(
            "Mark a class of {searched} with `[McpServer{kind}Type]`, or pass the assembly that has one, as in \
            `With{kind}sFromAssembly(typeof(A).Assembly)`."
        ),
        SearchTarget::TypeList => format!(
            "Write `With{kind}s([typeof(A)])`, or cast the `{searched}` to `IEnumerable<Type>`, so that C# picks \
            the overload for types."
        ),
        SearchTarget::ForeignType => format!(
            "The SDK searches the declared type, which is `{searched}`. Name the class that has the marked methods."
        ),
        SearchTarget::Class(Some(other)) => format!(
            "`{searched}` has {}s, which `With{}s` registers.",
            other.name().to_lowercase(),
            other.name()
        ),
        SearchTarget::Class(None) => {
            format!("Mark a method of `{searched}` with `[McpServer{kind}]`, or remove this call.")
        }
    }
}
