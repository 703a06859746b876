//! Reports a server whose tools together cost more tokens than the budget.

use std::cmp::Reverse;

use indoc::indoc;

use crate::discovery::check::checker::{Checker, Violation, quoted_list};
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::model::Level;

pub const RULE: Rule = Rule {
    name: "token-budget",
    code: "MCPD1049",
    applies: Applies::WithSetting(|options| options.token_budget.is_some()),
    recommended: Level::Warning,
    is_new: false,
    sources: &[],
    reason: "Every tool's name, description and input schema is sent with each request to the \
        model. Setting `tokenBudget` turns this rule on; without one, the budget is 10,000.",
    failing: indoc! {r#"
        // With a tokenBudget of 40.
        [McpServerTool, Description("This tool can be used in order to find a note. "
            + "Use it whenever you would like to find one of the notes that the user has written so far.")]
        public static string Find() => "Milk";
    "#},
    passing: indoc! {r#"
        // With a tokenBudget of 40.
        [McpServerTool, Description("Finds a note.")]
        public static string Find() => "Milk";
    "#},
    fix: "Shorten descriptions, take smaller types, or split the server.",
    run: Runs::OnServer(run),
};

/// How many tokens the tools may cost where the settings give no budget.
const DEFAULT_TOKEN_BUDGET: usize = 10_000;

/// How many of the costliest tools the finding about the budget names.
const COSTLIEST_TOOLS_NAMED: usize = 3;

fn run(checker: &mut Checker<'_>) {
    let budget = checker.options.token_budget.unwrap_or(DEFAULT_TOKEN_BUDGET);
    let total: usize = checker.tools().map(|tool| tool.wire.tokens()).sum();
    if total <= budget {
        return;
    }
    let mut costliest: Vec<_> = checker.tools().collect();
    costliest.sort_by_cached_key(|tool| Reverse(tool.wire.tokens()));
    costliest.truncate(COSTLIEST_TOOLS_NAMED);
    let names: Vec<_> = costliest.iter().map(|tool| tool.key().to_owned()).collect();
    let message = format!(
        "the tools cost about {total} tokens, and the budget is {budget}. Most go to {}",
        quoted_list(&names)
    );
    checker.report(Violation {
        item: None,
        places: Vec::new(),
        message,
        location: costliest[0].location(),
        ..Violation::default()
    });
}
