//! Reports the methods that are not listed, because an earlier method has the same name or URI.

use std::collections::BTreeMap;

use indoc::indoc;

use crate::discovery::check::checker::{Checker, Mark, Violation, quoted_list};
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::model::{CodeLocation, Level, List, Part};

pub const RULE: Rule = Rule {
    name: "duplicate-name",
    code: "MCPD1010",
    applies: Applies::Always,
    recommended: Level::Error,
    is_new: false,
    sources: &[],
    reason: "Of two members with one name, the SDK lists the first and drops the other without \
        a word. Overloads, and a method with its `Async` twin, get the same name.",
    failing: indoc! {r#"
        [McpServerTool, Description("Finds a note.")]
        public static string Find([Description("Its id.")] string id) => id;

        [McpServerTool, Description("Finds the note of a day.")]
        public static string Find([Description("A day.")] DateOnly day) => "Milk";
    "#},
    passing: indoc! {r#"
        [McpServerTool, Description("Finds a note.")]
        public static string Find([Description("Its id.")] string id) => id;

        [McpServerTool, Description("Finds the note of a day.")]
        public static string FindByDay([Description("A day.")] DateOnly day) => "Milk";
    "#},
    fix: "Set `Name = \"...\"` or `UriTemplate = \"...\"` in one of the attributes.",
    run: Runs::OnServer(run),
};

fn run(checker: &mut Checker<'_>) {
    let facts = checker.facts;
    let listed_method = |list: List, key: &str| {
        let origin = facts.origins.get(&(list, key.to_owned()))?;
        Some(origin.location.method.as_str())
    };
    let mut hidden_by_key = BTreeMap::<(List, &str), Vec<&CodeLocation>>::new();
    for hidden in &facts.hidden {
        let is_in_same_class = listed_method(hidden.list, &hidden.key)
            .is_some_and(|listed| class_of(listed) == class_of(&hidden.location.method));
        // Without start-up code, two classes need not be meant for one server.
        if facts.has_startup || is_in_same_class {
            let locations = hidden_by_key.entry((hidden.list, &hidden.key)).or_default();
            locations.push(&hidden.location);
        }
    }
    for ((list, key), locations) in hidden_by_key {
        let methods: Vec<_> = locations.iter().map(|each| each.method.clone()).collect();
        let listed = match listed_method(list, key) {
            Some(method) => format!("`{method}`"),
            None => "an earlier method".to_owned(),
        };
        let message = format!(
            "{} `{key}` is {listed}, so {} of the same {} is dropped",
            list.noun(),
            quoted_list(&methods),
            list.key_field().name()
        );
        let argument = match list {
            List::Tools | List::Prompts => "Name",
            List::Resources | List::ResourceTemplates => "UriTemplate",
        };
        let marks = locations.iter().map(|location| Mark {
            place: Some(location.method.clone()),
            location: Some(location),
            part: Part::AttributeArgument(argument),
        });
        checker.report(Violation {
            item: Some(key),
            places: methods,
            message,
            fix: Some(format!(
                "Give each method a `{argument} = \"...\"` of its own in its attribute."
            )),
            location: Some(locations[0]),
            marks: marks.collect(),
            origin: facts.origins.get(&(list, key.to_owned())),
            ..Violation::default()
        });
    }
}

/// The `Namespace.Class` of a `Namespace.Class.Method`.
fn class_of(method: &str) -> Option<&str> {
    method.rsplit_once('.').map(|(class, _)| class)
}
