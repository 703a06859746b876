//! Escapes untrusted text, so that a terminal, a log or Markdown shows it and does not act on it.

/// Whether a character could break a line, drive a terminal or reorder what is shown around it.
fn is_hazard(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// Escapes text for a terminal or a log: one line, with every hazardous character spelled as `\uXXXX`.
pub fn line(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if is_hazard(character) {
            escaped.push_str(&format!("\\u{:04X}", u32::from(character)));
        } else {
            escaped.push(character);
        }
    }
    escaped
}

/// Escapes text as [`line`] does, but its line breaks and tabs become spaces.
fn joined_line(text: &str) -> String {
    line(&text.replace('\r', "").replace(['\n', '\t'], " "))
}

/// Escapes text for Markdown, anywhere but at the start of a line. Line breaks become spaces.
pub fn markdown(text: &str) -> String {
    let characters: Vec<char> = joined_line(text).chars().collect();
    let is_word = |index: usize| {
        characters
            .get(index)
            .is_some_and(|character| character.is_alphanumeric())
    };
    let mut escaped = String::with_capacity(text.len());
    for (index, &character) in characters.iter().enumerate() {
        let inside_word = index > 0 && is_word(index - 1) && is_word(index + 1);
        if "\\`*[]<>|&~#$".contains(character) || (character == '_' && !inside_word) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

/// A Markdown code span.
pub fn code(text: &str) -> String {
    let text = joined_line(text);
    let longest_run = text
        .split(|character| character != '`')
        .map(str::len)
        .max()
        .unwrap_or(0);
    let fence = "`".repeat(longest_run + 1);
    let pad = if text.is_empty() || text.starts_with(['`', ' ']) || text.ends_with(['`', ' ']) {
        " "
    } else {
        ""
    };
    format!("{fence}{pad}{text}{pad}{fence}")
}

/// A Markdown code span in a table, where even code must escape its pipes.
pub fn code_cell(text: &str) -> String {
    code(text).replace('|', "\\|")
}

#[cfg(test)]
mod tests {
    use pulldown_cmark::{Event, Options, Parser, Tag};

    use super::*;

    /// The text of a table's only body cell, which must hold no markup.
    fn rendered(cell: &str) -> String {
        let page = format!("| |\n|-|\n| {cell} |\n");
        let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_MATH;
        let mut text = String::new();
        for event in Parser::new_ext(&page, options) {
            match event {
                Event::Text(part) | Event::Code(part) => text.push_str(&part),
                Event::Start(Tag::Table(_) | Tag::TableHead | Tag::TableRow | Tag::TableCell)
                | Event::End(_) => {}
                markup => panic!("{cell:?} gave {markup:?}"),
            }
        }
        text
    }

    #[test]
    fn any_text_renders_as_itself() {
        let pieces = [
            "a", "é", " ", "_", "*", "`", "``", "|", "\\", "<b>", "[x](y)", "![", "&amp;", "~~",
            "#", "$",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let text: String = (0..random.usize(1..8))
                .map(|_| pieces[random.usize(..pieces.len())])
                .collect();
            let text = text.trim();
            if !text.is_empty() {
                assert_eq!(rendered(&markdown(text)), text);
                assert_eq!(rendered(&code_cell(text)), text);
            }
        }
    }

    #[test]
    fn control_characters_are_spelled_out() {
        assert_eq!(
            line("a\n::error::\u{1b}[2J\u{202e}"),
            "a\\u000A::error::\\u001B[2J\\u202E"
        );
        assert_eq!(rendered(&markdown("a\r\nb\0")), "a b\\u0000");
    }
}
