//! Reports the types that the SDK cannot serialize while reflection is off.

use indoc::indoc;

use crate::discovery::check::checker::Checker;
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::model::{Level, Part};

pub const RULE: Rule = Rule {
    name: "json-metadata-missing",
    code: "MCPD1019",
    applies: Applies::Always,
    recommended: Level::Error,
    is_new: false,
    sources: &[],
    reason: "Reflection-based JSON is off, as `PublishAot` and trimming leave it, and the SDK \
        has no metadata for this type. It throws at start-up.",
    failing: indoc! {r#"
        // With PublishAot.
        var builder = Host.CreateApplicationBuilder(args);
        builder.Logging.ClearProviders();
        builder.Services.AddMcpServer().WithStdioServerTransport().WithTools<Notes>();
        await builder.Build().RunAsync();

        class Notes
        {
            [McpServerTool, Description("Adds a note.")]
            public static void Add([Description("The note.")] Note note) => note.ToString();
        }

        record Note(string Text);
    "#},
    passing: indoc! {r#"
        // With PublishAot.
        var builder = Host.CreateApplicationBuilder(args);
        builder.Logging.ClearProviders();
        builder.Services.AddMcpServer().WithStdioServerTransport().WithTools<Notes>(NotesJson.Default.Options);
        await builder.Build().RunAsync();

        class Notes
        {
            [McpServerTool, Description("Adds a note.")]
            public static void Add([Description("The note.")] Note note) => note.ToString();
        }

        record Note(string Text);

        [JsonSerializable(typeof(Note))]
        partial class NotesJson : JsonSerializerContext;
    "#},
    fix: "List the type in a `JsonSerializerContext`, and pass its options: \
        `WithTools<T>(MyContext.Default.Options)`.",
    run: Runs::OnServer(run),
};

fn run(checker: &mut Checker<'_>) {
    for (item, origin) in checker.origins() {
        checker
            .report_places(
                item,
                origin.lacks_metadata.clone(),
                "needs JSON metadata for {}, since reflection is off",
            )
            .at_each(|name| Part::UseOfType(name.to_owned()));
    }
}
