//! Reports the tools and prompts that lack a description, or whose arguments do.

use indoc::indoc;

use crate::discovery::check::checker::{CheckedItem, Checker};
use crate::discovery::check::parameters::parameters_of;
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::check::schemas::description_of;
use crate::discovery::model::{Key, Level, List, ParameterRole, Part, schema_properties};

pub const RULE: Rule = Rule {
    name: "missing-description",
    code: "MCPD1002",
    applies: Applies::Always,
    recommended: Level::Warning,
    is_new: false,
    sources: &[],
    reason: "A model chooses a tool and fills in its arguments by their descriptions, and some \
        clients warn of a tool that has none.",
    failing: indoc! {r#"
        [McpServerTool]
        public static string Find(string id) => id;
    "#},
    passing: indoc! {r#"
        [McpServerTool, Description("Finds a note.")]
        public static string Find([Description("Its id.")] string id) => id;
    "#},
    fix: "Add `[Description(\"...\")]`. XML comments count only if the method is `partial` and \
        the project sets `GenerateDocumentationFile`.",
    run: Runs::OnServer(run),
};

fn run(checker: &mut Checker<'_>) {
    for item in checker.tools().chain(checker.items_of(List::Prompts)) {
        let arguments = undescribed_arguments(item);
        let (reported, fix) = if !is_blank(item.wire.text(Key::Description)) {
            let reported = checker.report_places(item, arguments, "has no description for {}");
            (reported, "Add `[Description(\"...\")]` to the parameter.")
        } else if arguments.is_empty() {
            let reported = checker.report_item(item, "has no description");
            (reported, "Add `[Description(\"...\")]` to the method.")
        } else {
            let reported =
                checker.report_places(item, arguments, "has no description, and none for {}");
            (
                reported.first_at(Part::Name, format!("{} has no description", item.title())),
                "Add `[Description(\"...\")]` to the method and to the parameter.",
            )
        };
        if item.origin.is_some() {
            reported.with_fix_without_xml_comment(fix);
        } else {
            reported.with_fix("Add a description. In C#, `[Description(\"...\")]` gives one.");
        }
    }
}

/// The arguments of a tool or a prompt that have no description, less those that may be services.
fn undescribed_arguments(item: CheckedItem<'_>) -> Vec<String> {
    let of_tool = schema_properties(&item.wire[Key::InputSchema])
        .filter(|property| is_blank(description_of(property.schema)))
        .map(|property| property.name);
    let of_prompt = item
        .wire
        .arguments()
        .filter(|argument| is_blank(argument.description))
        .map(|argument| argument.name);
    let may_be_service = |name: &str| {
        parameters_of(item).any(|parameter| {
            use ParameterRole::{Undecided, Unregistered};
            parameter.name == name && matches!(parameter.role, Unregistered | Undecided)
        })
    };
    of_tool
        .chain(of_prompt)
        .filter(|name| !may_be_service(name))
        .map(str::to_owned)
        .collect()
}

fn is_blank(text: Option<&str>) -> bool {
    text.is_none_or(|text| text.trim().is_empty())
}
