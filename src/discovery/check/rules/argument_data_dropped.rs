//! Reports the types in arguments that System.Text.Json reads without their data.

use indoc::indoc;

use crate::discovery::check::checker::Checker;
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::check::types::{fix_of_loss, reason_of_loss, report_type};
use crate::discovery::model::Level;

pub const RULE: Rule = Rule {
    name: "argument-data-dropped",
    code: "MCPD1061",
    applies: Applies::Always,
    recommended: Level::Warning,
    is_new: true,
    sources: &[],
    reason: "System.Text.Json sets only properties, through a public setter or a constructor. \
        The call succeeds, but the method sees defaults in place of what the model has sent.",
    failing: indoc! {r#"
        [McpServerTool, Description("Measures a span.")]
        public static int Measure([Description("A span.")] (int From, int To) span) => span.To - span.From;
    "#},
    passing: indoc! {r#"
        [McpServerTool, Description("Measures a span.")]
        public static int Measure([Description("A span.")] Span span) => span.To - span.From;

        public record Span(int From, int To);
    "#},
    fix: "Use a record, or a class whose properties have public setters.",
    run: Runs::OnServer(run),
};

fn run(checker: &mut Checker<'_>) {
    for (item, origin) in checker.origins() {
        for fault in &origin.calls.dropped {
            let predicate = format!(
                "never gets what is sent as `{}`, since {}",
                fault.path,
                reason_of_loss(fault)
            );
            report_type(checker, item, fault, &predicate, fix_of_loss(fault));
        }
    }
}
