//! Reports the strings whose description asks for JSON.

use indoc::indoc;

use crate::discovery::check::checker::Checker;
use crate::discovery::check::rule::{Applies, Rule};
use crate::discovery::check::schemas::report_free_strings;
use crate::discovery::model::Level;

pub const RULE: Rule = Rule {
    name: "json-in-string",
    code: "MCPD1047",
    applies: Applies::OnRequest,
    recommended: Level::Off,
    is_new: false,
    sources: &[],
    reason: "A string that must hold JSON has no schema, and models get its escaping wrong.",
    failing: indoc! {r#"
        [McpServerTool, Description("Finds a note.")]
        public static string Find([Description("A JSON array of tags.")] string tags) => "Milk";
    "#},
    passing: indoc! {r#"
        [McpServerTool, Description("Finds a note.")]
        public static string Find([Description("Tags.")] string[] tags) => "Milk";
    "#},
    fix: "Declare a class or record, and take that.",
    run,
};

/// Matches a description that asks for JSON, as `a JSON array` and `as JSON` do.
const ASKS_FOR_JSON: &str =
    r"(?i)\bjson[ -](string|array|object|encoded|serialized)\b|\bas (a )?json\b";

fn run(checker: &mut Checker<'_>) {
    report_free_strings(checker, "takes JSON inside the string {}", ASKS_FOR_JSON);
}

#[cfg(test)]
mod tests {
    use regex_lite::Regex;

    use super::*;

    #[test]
    fn a_request_for_json_is_told_from_other_prose() {
        let asks_for_json = Regex::new(ASKS_FOR_JSON).unwrap();
        assert!(asks_for_json.is_match("A JSON array of names"));
        assert!(!asks_for_json.is_match("The path of a JSON file"));
    }
}
