//! Reports the template variables that are named like a path, and that cannot hold a slash.

use indoc::indoc;

use crate::discovery::check::checker::Checker;
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::check::uri_template;
use crate::discovery::model::{Level, List, Part};

pub const RULE: Rule = Rule {
    name: "template-path-variable",
    code: "MCPD1045",
    applies: Applies::OnRequest,
    recommended: Level::Off,
    is_new: false,
    sources: &[],
    reason: "A `{variable}` stops at a slash, so it cannot hold a path.",
    failing: indoc! {r#"
        [McpServerResource(UriTemplate = "notes://{path}", MimeType = "text/plain")]
        public static string Note(string path) => path;
    "#},
    passing: indoc! {r#"
        [McpServerResource(UriTemplate = "notes://{+path}", MimeType = "text/plain")]
        public static string Note(string path) => path;
    "#},
    fix: "Write `{+path}`.",
    run: Runs::OnServer(run),
};

fn run(checker: &mut Checker<'_>) {
    for item in checker.items_of(List::ResourceTemplates) {
        let names: Vec<_> = uri_template::variables(item.key())
            .into_iter()
            .filter(|each| !each.has_operator && each.name.to_lowercase().ends_with("path"))
            .map(|each| each.name.to_owned())
            .collect();
        let Some(first) = names.first() else {
            continue;
        };
        let fix = format!("Write `{{+{first}}}`.");
        checker
            .report_places(item, names, "does not match a {} with a slash in it")
            .at_each(|name| Part::Text(format!("{{{name}}}")))
            .with_fix(fix);
    }
}
