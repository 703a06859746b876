//! Reports the classes whose marked methods no registration finds.

use indoc::indoc;

use crate::discovery::check::checker::{Checker, Violation, quoted_list};
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::model::{ClassForm, Level, UnregisteredClass};

pub const RULE: Rule = Rule {
    name: "tool-not-registered",
    code: "MCPD1013",
    applies: Applies::Always,
    recommended: Level::Warning,
    is_new: false,
    sources: &[],
    reason: "These methods are marked as tools, prompts or resources, but no registration \
        finds them, so no client sees them.",
    failing: indoc! {r#"
        var builder = Host.CreateApplicationBuilder(args);
        builder.Logging.ClearProviders();
        builder.Services.AddMcpServer().WithStdioServerTransport();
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
    fix: "Register the class with `WithTools<T>()` or its kin, or mark it \
        `[McpServerToolType]` for `WithToolsFromAssembly()`.",
    run: Runs::OnServer(run),
};

fn run(checker: &mut Checker<'_>) {
    for class in &checker.facts.unregistered {
        let name = &class.name;
        let kind = class.kind.name();
        let cause = if class.lacks_mark {
            format!("the assembly's search skips `{name}`, which has no [McpServer{kind}Type]")
        } else {
            format!("nothing registers the {}s of `{name}`", kind.to_lowercase())
        };
        let methods: Vec<_> = class
            .methods
            .iter()
            .map(|each| each.method.clone())
            .collect();
        checker.report(Violation {
            item: Some(name),
            message: format!("{cause}, so no client sees {}", quoted_list(&methods)),
            places: methods,
            location: Some(&class.location),
            fix: Some(fix(class)),
            ..Violation::default()
        });
    }
}

fn fix(class: &UnregisteredClass) -> String {
    let name = &class.name;
    let kind = class.kind.name();
    let registration = match class.form {
        ClassForm::Abstract => {
            return format!(
                "Register a class that derives from `{name}`, with `.With{kind}s<T>()`."
            );
        }
        ClassForm::Generic => {
            return format!(
                "Register `{name}` with its type arguments, as in `.With{kind}s([typeof({name}<T>)])`."
            );
        }
        _ if class.lacks_mark => return format!("Mark `{name}` with `[McpServer{kind}Type]`."),
        ClassForm::Static => format!(".With{kind}s([typeof({name})])"),
        ClassForm::Ordinary => format!(".With{kind}s<{name}>()"),
    };
    let search = match (class.has_mark, class.is_in_library) {
        (false, _) => String::new(),
        (true, false) => format!(" or `.With{kind}sFromAssembly()`"),
        (true, true) => format!(" or `.With{kind}sFromAssembly(typeof({name}).Assembly)`"),
    };
    format!("Add `{registration}`{search} after `AddMcpServer()`.")
}
