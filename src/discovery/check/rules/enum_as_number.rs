//! Reports the enums that a tool's own serializer options turn into numbers.

use indoc::indoc;

use crate::discovery::check::checker::Checker;
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::model::{Level, Part};

pub const RULE: Rule = Rule {
    name: "enum-as-number",
    code: "MCPD1020",
    applies: Applies::Always,
    recommended: Level::Warning,
    is_new: false,
    sources: &[],
    reason: "Serializer options that are passed to a registration replace the SDK's, and with \
        them its converter for enums. The model then sees an integer with no names.",
    failing: indoc! {r#"
        var builder = Host.CreateApplicationBuilder(args);
        builder.Logging.ClearProviders();
        builder.Services.AddMcpServer().WithStdioServerTransport().WithTools<Notes>(JsonSerializerOptions.Web);
        await builder.Build().RunAsync();

        class Notes
        {
            [McpServerTool, Description("Finds a note.")]
            public static string Find([Description("A day.")] DayOfWeek day) => "Milk";
        }
    "#},
    passing: indoc! {r#"
        var builder = Host.CreateApplicationBuilder(args);
        builder.Logging.ClearProviders();
        builder.Services.AddMcpServer().WithStdioServerTransport().WithTools<Notes>(McpJsonUtilities.DefaultOptions);
        await builder.Build().RunAsync();

        class Notes
        {
            [McpServerTool, Description("Finds a note.")]
            public static string Find([Description("A day.")] DayOfWeek day) => "Milk";
        }
    "#},
    fix: "Start from `new JsonSerializerOptions(McpJsonUtilities.DefaultOptions)`, or add a \
        `JsonStringEnumConverter`.",
    run: Runs::OnServer(run),
};

fn run(checker: &mut Checker<'_>) {
    for tool in checker.tools() {
        if let Some(origin) = tool.origin {
            checker.report_places(
                tool,
                origin.numeric_enums.clone(),
                "shows {} as a number, since its serializer options have no converter for enums",).at_each(|name| Part::UseOfType(name.to_owned()));
        }
    }
}
