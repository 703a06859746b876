//! Escapes untrusted text, so that a terminal, a log, Markdown or HTML shows it and does not act on it.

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

/// One argument of a command that the user may paste into this system's shell.
#[cfg(feature = "debugger")]
pub fn shell_word(word: &str) -> String {
    let is_plain = |character: char| {
        character.is_alphanumeric()
            || "-_./:=".contains(character)
            || (cfg!(windows) && character == '\\')
    };
    if !word.is_empty() && word.chars().all(is_plain) {
        return word.to_owned();
    }
    // On Windows, that shell is PowerShell.
    let quote = if cfg!(windows) { "''" } else { r"'\''" };
    format!("'{}'", word.replace('\'', quote))
}

/// Escapes text for HTML, also within an attribute's double quotes. Line breaks become spaces.
pub fn html(text: &str) -> String {
    joined_line(text)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}

/// Escapes text for Markdown, anywhere but at the start of a line. Line breaks become spaces.
///
/// GitHub finds mentions and addresses after it has read the escapes, but not in code. So such a word becomes code.
pub fn markdown(text: &str) -> String {
    let is_gap = |character: char| character.is_whitespace() || character == '|';
    let mut escaped = String::with_capacity(text.len());
    for piece in joined_line(text).split_inclusive(is_gap) {
        let rest = piece.trim_start_matches(['(', '"', '\'']);
        let word = rest
            .trim_end_matches(is_gap)
            .trim_end_matches(['.', ',', ';', ')', '"', '\'']);
        if is_active(word) {
            escaped += &piece[..piece.len() - rest.len()];
            escaped += &code(word);
            escaped += &with_backslashes(&rest[word.len()..]);
        } else {
            escaped += &with_backslashes(piece);
        }
    }
    escaped
}

/// Whether GitHub or NuGet may turn a word into a link, a mention, a reference to an issue or an emoji's image.
fn is_active(word: &str) -> bool {
    let word = word.to_ascii_lowercase();
    let has = |start: &str, is_next: fn(char) -> bool| {
        let mut rests = word.split(start).skip(1);
        rests.any(|rest| rest.starts_with(is_next))
    };
    let is_emoji_name = |name: &str| {
        name.contains(char::is_alphabetic)
            && name
                .chars()
                .all(|character| character.is_ascii_alphanumeric() || "_+-".contains(character))
    };
    let before_last_colon = word.rsplit_once(':').map_or("", |(before, _)| before);
    ["http://", "https://", "ftp://", "www."]
        .iter()
        .any(|start| word.contains(start))
        // GitHub links even `www.` alone, and the word has lost its full stop.
        || word.ends_with("www")
        || has("mailto:", |_| true)
        || has("tel:", |_| true)
        || has("@", |next| next.is_alphanumeric() || "-_.".contains(next))
        || has("#", |next| next.is_ascii_digit())
        || has("gh-", |next| next.is_ascii_digit())
        || before_last_colon.split(':').skip(1).any(is_emoji_name)
}

/// Puts a backslash before each character that Markdown could act on, and into the start of an HTML comment.
fn with_backslashes(text: &str) -> String {
    let characters: Vec<char> = text.chars().collect();
    let is_word = |index: usize| {
        characters
            .get(index)
            .is_some_and(|character| character.is_alphanumeric())
    };
    let mut escaped = String::with_capacity(text.len());
    for (index, &character) in characters.iter().enumerate() {
        let inside_word = index > 0 && is_word(index - 1) && is_word(index + 1);
        if "\\`*[]<>|&~#$".contains(character)
            || (character == '_' && !inside_word)
            || (character == '!' && escaped.ends_with('<'))
        {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

/// Makes escaped Markdown fit for the start of a line, where it could begin a list, a rule or a heading's underline.
pub fn at_line_start(escaped: &str) -> String {
    let escaped = escaped.trim();
    let rest = escaped.trim_start_matches(|character: char| character.is_ascii_alphanumeric());
    let label = &escaped[..escaped.len() - rest.len()];
    // NuGet also numbers a list with letters and with Roman numerals.
    let is_list_label = label.len() == 1
        || label.chars().all(|character| character.is_ascii_digit())
        || label.chars().all(|character| "ivxIVX".contains(character));
    let is_marker = match label {
        "" => rest.starts_with(['-', '+', '=', ':']),
        _ => is_list_label && matches!(rest.split(' ').next(), Some("." | ")")),
    };
    if is_marker {
        format!("{label}\\{rest}")
    } else {
        escaped.to_owned()
    }
}

/// What a Markdown code span shows of a text.
///
/// Code has no escapes, so the start of an HTML comment is spelled as in JSON. Programs search a README for such
/// comments without parsing it.
pub fn shown_in_code(text: &str) -> String {
    joined_line(text).replace("<!--", "\\u003c!--")
}

/// A run of backticks that is longer than any in the text.
fn fence_for(text: &str, least: usize) -> String {
    let runs = text.split(|character| character != '`').map(str::len);
    "`".repeat(least.max(runs.max().unwrap_or(0) + 1))
}

/// A fenced block of Markdown. JSON in it keeps its meaning.
pub fn code_block(text: &str, language: &str) -> String {
    let lines: Vec<String> = text.lines().map(shown_in_code).collect();
    let fence = fence_for(text, 3);
    format!("{fence}{language}\n{}\n{fence}", lines.join("\n"))
}

/// A Markdown code span.
pub fn code(text: &str) -> String {
    let text = shown_in_code(text);
    let fence = fence_for(&text, 1);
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
            "#", "$", "@a", "www.", "(", ".", ":a:", "1",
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
    fn what_github_would_link_becomes_code() {
        assert_eq!(
            markdown("Ask @ann (a@b.c), see https://a.b/c, WWW.a.b, #12, GH-3 or :octocat:."),
            "Ask `@ann` (`a@b.c`), see `https://a.b/c`, `WWW.a.b`, `#12`, `GH-3` or `:octocat:`."
        );
        assert_eq!(markdown("the www. It"), "the `www`. It");
        assert_eq!(
            markdown("C# at 12:30:45, a hotel: @"),
            r"C\# at 12:30:45, a hotel: @"
        );
    }

    #[test]
    fn no_comment_can_start() {
        let comment = "<!-- a --> <!--@a";
        for escaped in [markdown(comment), code(comment), code_block(comment, "")] {
            assert!(!escaped.contains("<!--"), "{escaped}");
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
