//! Reports the characters that a model reads and a reviewer cannot see.

use indoc::indoc;

use crate::discovery::check::checker::Checker;
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::check::texts::{Found, report_texts};
use crate::discovery::model::Level;

pub const RULE: Rule = Rule {
    name: "invisible-characters",
    code: "MCPD1031",
    applies: Applies::Always,
    recommended: Level::Error,
    is_new: false,
    sources: &[],
    reason: "The model reads characters that a reviewer cannot see, which is how instructions \
        are hidden in a description.",
    failing: indoc! {r#"
        [McpServerTool, Description("Finds\u200B a note.")]
        public static string Find() => "Milk";
    "#},
    passing: indoc! {r#"
        [McpServerTool, Description("Finds a note.")]
        public static string Find() => "Milk";
    "#},
    fix: "Take the character out, or retype the text.",
    run: Runs::OnServer(run),
};

/// At most this many invisible characters are reported for one text.
const MAX_INVISIBLE_CHARACTERS: usize = 100;

/// The emoji that starts the flag of a region, such as Scotland. Invisible tags then spell the region.
const BLACK_FLAG: char = '\u{1F3F4}';

/// The most tags that follow [`BLACK_FLAG`] in one flag.
const MAX_FLAG_TAGS: usize = 7;

fn run(checker: &mut Checker<'_>) {
    report_texts(checker, "the invisible {}", invisible_code_points);
}

/// The invisible characters of a text, each as `U+200B`.
fn invisible_code_points(text: &str) -> Vec<Found> {
    let characters: Vec<char> = text.chars().collect();
    text.char_indices()
        .enumerate()
        .filter(|(index, _)| is_hidden(&characters, *index))
        .take(MAX_INVISIBLE_CHARACTERS)
        .map(|(_, (start, character))| Found {
            place: format!("U+{:04X}", u32::from(character)),
            bytes: start..start + character.len_utf8(),
        })
        .collect()
}

/// Whether the character at `index` is invisible, and has no honest use where it stands.
fn is_hidden(characters: &[char], index: usize) -> bool {
    match characters[index] {
        // Joiners and direction marks belong in emoji and in some scripts, but not between ASCII characters.
        '\u{200C}'..='\u{200F}' => {
            let precedes_ascii = characters.get(index + 1).is_none_or(char::is_ascii);
            index == 0 || (characters[index - 1].is_ascii() && precedes_ascii)
        }
        // Tags belong in a flag.
        '\u{E0000}'..='\u{E007F}' => {
            let before = &characters[index.saturating_sub(MAX_FLAG_TAGS)..index];
            !before.contains(&BLACK_FLAG)
        }
        // These are spaces without a width, overrides of the direction, and invisible operators.
        '\u{200B}' | '\u{202A}'..='\u{202E}' | '\u{2060}'..='\u{2069}' | '\u{FEFF}' => true,
        '\n' | '\r' | '\t' => false,
        other => other.is_control(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn places_of(found: &[Found]) -> Vec<&str> {
        found.iter().map(|each| each.place.as_str()).collect()
    }

    #[test]
    fn joiners_and_tags_are_hidden_only_outside_emoji() {
        let hidden = invisible_code_points("a\u{200D}b\u{E0041}\n");
        assert_eq!(places_of(&hidden), ["U+200D", "U+E0041"]);
        let emoji = "\u{1F469}\u{200D}\u{1F4BB} \u{1F3F4}\u{E0067}\u{E0062}\u{E007F}";
        assert_eq!(places_of(&invisible_code_points(emoji)), [""; 0]);
    }
}
