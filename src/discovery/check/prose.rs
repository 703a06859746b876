//! Splits descriptions and identifiers into words.

use crate::discovery::naming::Policy;

/// The marks that set a name off from the prose around it.
const QUOTES: [char; 7] = ['`', '\'', '"', '‘', '’', '“', '”'];

/// One word of a text, with the text on each side of it.
#[derive(Clone, Copy)]
pub struct Word<'a> {
    pub text: &'a str,
    before: &'a str,
    after: &'a str,
}

impl<'a> Word<'a> {
    pub fn is_quoted(self) -> bool {
        let after = self.after.strip_prefix("()").unwrap_or(self.after);
        self.before.ends_with(QUOTES) && after.starts_with(QUOTES)
    }

    /// Whether the word is the end of a longer name, such as a path or a permission.
    pub fn is_qualified(self) -> bool {
        self.before.ends_with(['/', ':'])
    }

    /// The words beside this one in a list such as `a, b or c`.
    pub fn list_neighbours(self) -> impl Iterator<Item = &'a str> {
        const SEPARATORS: [&str; 3] = [", ", " or ", " | "];
        let before = SEPARATORS
            .iter()
            .find_map(|each| self.before.strip_suffix(each));
        let after = SEPARATORS
            .iter()
            .find_map(|each| self.after.strip_prefix(each));
        let previous = before.and_then(|text| text.rsplit(is_outside_word).next());
        let next = after.and_then(|text| text.split(is_outside_word).next());
        previous.into_iter().chain(next)
    }

    /// Whether the word before this one is one of these, with only spaces and quotes between the two.
    pub fn follows(self, words: &[&str]) -> bool {
        let before = self.before.trim_end_matches(is_gap);
        is_one_of(before.rsplit(is_outside_word).next(), words)
    }

    /// Whether the word after this one is one of these, with only spaces and quotes between the two.
    pub fn precedes(self, words: &[&str]) -> bool {
        let after = self.after.strip_prefix("()").unwrap_or(self.after);
        let after = after.trim_start_matches(is_gap);
        is_one_of(after.split(is_outside_word).next(), words)
    }
}

fn is_gap(character: char) -> bool {
    character == ' ' || character == '*' || QUOTES.contains(&character)
}

fn is_outside_word(character: char) -> bool {
    !(character.is_alphanumeric() || character == '_')
}

fn is_one_of(word: Option<&str>, words: &[&str]) -> bool {
    word.is_some_and(|word| words.iter().any(|each| each.eq_ignore_ascii_case(word)))
}

/// The words of a text. A word has letters, digits and underscores, and may have `joiners` anywhere but at its end.
pub fn words<'a>(text: &'a str, joiners: &'static [char]) -> impl Iterator<Item = Word<'a>> {
    let is_separator = move |each: char| is_outside_word(each) && !joiners.contains(&each);
    let mut start = 0;
    text.split_inclusive(is_separator).filter_map(move |piece| {
        let (before, rest) = text.split_at(start);
        start += piece.len();
        let word = piece.trim_end_matches(is_outside_word);
        (!word.is_empty()).then(|| Word {
            text: word,
            before,
            after: &rest[word.len()..],
        })
    })
}

/// The words of a text, in lower case.
pub fn lower_words(text: &str) -> Vec<String> {
    words(text, &[])
        .map(|word| word.text.to_lowercase())
        .collect()
}

/// The sentences of a text. A line is a sentence too.
pub fn sentences(text: &str) -> impl Iterator<Item = &str> {
    text.lines().flat_map(|line| line.split(". "))
}

/// The words of an identifier in any style, in lower case: `api` and `key` for `apiKey`, `API_KEY` or `Api-Key`.
pub fn identifier_words(name: &str) -> Vec<String> {
    let snake_case = Policy::SnakeCaseLower.apply(name);
    let parts = snake_case.split(|each: char| !each.is_alphanumeric());
    parts
        .filter(|part| !part.is_empty())
        .map(str::to_owned)
        .collect()
}

/// Whether any of some words in lower case is in a list.
pub fn has_any(words: &[String], list: &[&str]) -> bool {
    words.iter().any(|word| list.contains(&word.as_str()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_knows_its_neighbours() {
        let found: Vec<_> = words("Call “a.b” tool, für c-d.", &['.']).collect();
        let texts: Vec<_> = found.iter().map(|word| word.text).collect();
        assert_eq!(texts, ["Call", "a.b", "tool", "für", "c", "d"]);
        assert!(
            found[1].is_quoted() && found[1].follows(&["call"]) && found[1].precedes(&["tool"])
        );
        assert!(!found[3].is_quoted() && !found[3].follows(&["tool"]));
    }

    #[test]
    fn an_identifier_is_split_in_any_style() {
        for name in ["apiKey", "API_KEY", "Api-Key", "APIKey"] {
            assert_eq!(identifier_words(name), ["api", "key"]);
        }
    }
}
