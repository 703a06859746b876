//! Reports the resources that return text under the SDK's default MIME type.

use indoc::indoc;

use crate::discovery::check::checker::Checker;
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::model::{Key, Level, Part};

pub const RULE: Rule = Rule {
    name: "default-mime-type",
    code: "MCPD1048",
    applies: Applies::OnRequest,
    recommended: Level::Off,
    is_new: false,
    sources: &[],
    reason: "A resource without a MIME type is listed as `application/octet-stream`, so a \
        client may take its text for binary.",
    failing: indoc! {r#"
        [McpServerResource(UriTemplate = "notes://today")]
        public static string Today() => "Milk";
    "#},
    passing: indoc! {r#"
        [McpServerResource(UriTemplate = "notes://today", MimeType = "text/plain")]
        public static string Today() => "Milk";
    "#},
    fix: "Set `MimeType = \"text/plain\"` or the like in `[McpServerResource]`.",
    run: Runs::OnServer(run),
};

fn run(checker: &mut Checker<'_>) {
    for (item, origin) in checker.origins() {
        if origin.returns_text && item.wire[Key::MimeType] == "application/octet-stream" {
            let predicate = "returns text, but is listed as application/octet-stream";
            checker
                .report_item(item, predicate)
                .at(Part::Attribute("McpServerResource"));
        }
    }
}
