//! Reports the types in results that System.Text.Json writes as `{}`.

use indoc::indoc;

use crate::discovery::check::checker::Checker;
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::check::types::{fix_of_loss, reason_of_loss, report_type};
use crate::discovery::model::Level;

pub const RULE: Rule = Rule {
    name: "result-serializes-empty",
    code: "MCPD1062",
    applies: Applies::Always,
    recommended: Level::Warning,
    is_new: true,
    sources: &[],
    reason: "System.Text.Json writes only public properties. The call succeeds, but the model \
        gets `{}` in place of the data.",
    failing: indoc! {r#"
        [McpServerTool, Description("Counts the notes.")]
        public static (int Open, int Done) Count() => (3, 4);
    "#},
    passing: indoc! {r#"
        [McpServerTool, Description("Counts the notes.")]
        public static Totals Count() => new(3, 4);

        public record Totals(int Open, int Done);
    "#},
    fix: "Return a record, or a class with public properties.",
    run: Runs::OnServer(run),
};

fn run(checker: &mut Checker<'_>) {
    for (item, origin) in checker.origins() {
        for fault in &origin.calls.empty_results {
            let part = match fault.path.as_str() {
                "" => "as its result".to_owned(),
                "[]" => "for each item of its result".to_owned(),
                "*" => "for each value of its result".to_owned(),
                path => format!("for `{path}` in its result"),
            };
            let predicate = format!("gives `{{}}` {part}, since {}", reason_of_loss(fault));
            report_type(checker, item, fault, &predicate, fix_of_loss(fault));
        }
    }
}
