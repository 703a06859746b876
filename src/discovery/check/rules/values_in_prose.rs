//! Reports the strings whose allowed values are only in their description.

use indoc::indoc;
use regex_lite::Regex;

use crate::discovery::check::checker::Checker;
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::check::schemas::InputFault;
use crate::discovery::model::Level;

pub const RULE: Rule = Rule {
    name: "values-in-prose",
    code: "MCPD1046",
    applies: Applies::OnRequest,
    recommended: Level::Off,
    is_new: false,
    sources: &[],
    reason: "The allowed values are only in the description, so nothing holds the model to \
        them.",
    failing: indoc! {r#"
        [McpServerTool, Description("Finds a note.")]
        public static string Find([Description("The order, one of asc, desc.")] string order) => order;
    "#},
    passing: indoc! {r#"
        [McpServerTool, Description("Finds a note.")]
        public static string Find([Description("The order."), AllowedValues("asc", "desc")] string order) => order;
    "#},
    fix: "Declare an enum, or add `[AllowedValues(...)]`.",
    run: Runs::OnServer(run),
};

/// Matches a description that lists values, as `one of a, b` and `either 'a' or 'b'` do.
const LISTS_VALUES: &str = r#"(?i)\b(one of|(valid|allowed|possible|accepted|supported) (values|options)( are)?)\s*:?\s*['"`]?[\w-]+['"`]?\s*(,|\||\bor\b)|(:|\bbe|\beither)\s*(['"`][\w-]+['"`],?\s*)+or ['"`][\w-]+['"`]"#;

const FAULT: InputFault = InputFault {
    predicate: "gives the values of {} only in prose",
    nested_fix: "Declare the member as an enum, or add `[AllowedValues(...)]` to it.",
    schema_fix: "List the values in the schema's `enum`.",
};

fn run(checker: &mut Checker<'_>) {
    let lists_values = Regex::new(LISTS_VALUES).expect("the pattern is valid");
    FAULT.report_free_strings(checker, |_, text| lists_values.is_match(text));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_of_values_is_told_from_other_prose() {
        let lists_values = Regex::new(LISTS_VALUES).unwrap();
        assert!(lists_values.is_match("The order, one of asc, desc"));
        assert!(lists_values.is_match("Either 'asc' or 'desc'"));
        assert!(!lists_values.is_match("One of the crates."));
    }
}
