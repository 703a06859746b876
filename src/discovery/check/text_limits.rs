//! What the rules about the length of descriptions and instructions share.

use super::certainty::{Certainty, tools_known_in};
use super::checker::{Checker, Violation};
use crate::discovery::model::{Key, Part};

/// How many characters Claude Code keeps of the instructions, and of the description of a tool that it loads upfront.
pub const TEXT_LIMIT: usize = 4096;

/// Reports the tools' descriptions and the instructions of a faulty length.
/// For such a length, `consequence` says what happens. Its second argument is true for a description.
pub fn report_lengths(
    checker: &mut Checker<'_>,
    consequence: impl Fn(usize, bool) -> Option<String>,
) {
    for tool in tools_known_in(checker, &[Key::Description]) {
        let length = length_of(tool.wire.text(Key::Description).unwrap_or_default());
        if let Some(consequence) = consequence(length, true) {
            let predicate = format!("has a description of {length} characters, and {consequence}");
            checker
                .report_item(tool, &predicate)
                .at(Part::Attribute("Description"));
        }
    }
    let length = length_of(checker.instructions());
    if let Some(consequence) = consequence(length, false)
        && Certainty::of(checker).knows_instructions()
    {
        let violation = Violation {
            message: format!("the instructions have {length} characters, and {consequence}"),
            location: checker.facts.instructions.as_ref(),
            ..Violation::default()
        };
        checker.report(violation).with_fix(
            "Shorten the instructions, and put what matters first. Move the details of a tool into its description.",
        );
    }
}

/// A text's length as JavaScript counts it.
fn length_of(text: &str) -> usize {
    text.encode_utf16().count()
}
