//! The names that the SDK and System.Text.Json give to what has none.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

/// The return types that make a method asynchronous to the SDK. The `async` keyword plays no part.
pub const AWAITABLE: [&str; 5] = [
    "System.Threading.Tasks.Task",
    "System.Threading.Tasks.Task`1",
    "System.Threading.Tasks.ValueTask",
    "System.Threading.Tasks.ValueTask`1",
    "System.Collections.Generic.IAsyncEnumerable`1",
];

/// The rules by which the SDK derives an item's name and URI. They changed in 0.3.0-preview.2.
#[derive(Clone, Copy, PartialEq)]
pub enum Naming {
    KeepCase,
    SnakeCase,
}

impl Naming {
    /// The name of an item whose attribute gives none. An awaitable method loses the ending `Async`.
    pub fn default_name(self, method: &str, is_awaitable: bool) -> String {
        let name = match method.strip_suffix("Async") {
            Some(stem) if is_awaitable && !stem.is_empty() => stem,
            _ => method,
        };
        let is_separator = |character: char| !character.is_ascii_alphanumeric();
        if self == Self::KeepCase {
            return name.replace(is_separator, "_");
        }
        let words: Vec<_> = name
            .split(is_separator)
            .filter(|word| !word.is_empty())
            .collect();
        if words.is_empty() {
            return Policy::SnakeCaseLower.apply(method);
        }
        Policy::SnakeCaseLower.apply(&words.join("_"))
    }

    /// The URI template of a resource whose attribute gives none. `variables` are the parameters that callers give.
    pub fn default_uri(self, name: &str, variables: &[&str]) -> String {
        let prefix = match self {
            Self::SnakeCase => "resource://mcp/",
            Self::KeepCase => "resource://",
        };
        let query = if variables.is_empty() {
            String::new()
        } else {
            format!("{{?{}}}", variables.join(","))
        };
        format!("{prefix}{}{query}", percent_encode(name))
    }
}

/// Escapes a text as `Uri.EscapeDataString` does.
pub fn percent_encode(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'-')
        .remove(b'.')
        .remove(b'_')
        .remove(b'~');
    utf8_percent_encode(text, RESERVED).to_string()
}

/// A `JsonNamingPolicy`, in the order of `JsonKnownNamingPolicy`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Policy {
    CamelCase,
    SnakeCaseLower,
    SnakeCaseUpper,
    KebabCaseLower,
    KebabCaseUpper,
}

impl Policy {
    pub const ALL: [Self; 5] = [
        Self::CamelCase,
        Self::SnakeCaseLower,
        Self::SnakeCaseUpper,
        Self::KebabCaseLower,
        Self::KebabCaseUpper,
    ];

    /// Converts a name as `JsonNamingPolicy.ConvertName` does.
    pub fn apply(self, name: &str) -> String {
        let letters: Vec<char> = name.chars().collect();
        match self {
            Self::CamelCase => camel_case(&letters),
            Self::SnakeCaseLower => separate_words(&letters, '_', to_lower),
            Self::SnakeCaseUpper => separate_words(&letters, '_', to_upper),
            Self::KebabCaseLower => separate_words(&letters, '-', to_lower),
            Self::KebabCaseUpper => separate_words(&letters, '-', to_upper),
        }
    }
}

/// Puts the first word in lower case.
fn camel_case(letters: &[char]) -> String {
    let capitals = letters
        .iter()
        .take_while(|letter| letter.is_uppercase())
        .count();
    // Of a run of capitals, the last starts the next word.
    let first_word_length = if capitals > 1 && capitals < letters.len() {
        capitals - 1
    } else {
        capitals
    };
    let (first_word, rest) = letters.split_at(first_word_length);
    let lowered = first_word.iter().copied().map(to_lower);
    lowered.chain(rest.iter().copied()).collect()
}

/// Puts a separator between the words, and changes the case of every letter.
fn separate_words(letters: &[char], separator: char, change_case: fn(char) -> char) -> String {
    /// This much room for separators spares most names a second allocation.
    const USUAL_SEPARATORS: usize = 4;
    let mut text = String::with_capacity(letters.len() + USUAL_SEPARATORS);
    for (index, &letter) in letters.iter().enumerate() {
        if starts_later_word(letters, index) {
            text.push(separator);
        }
        text.push(change_case(letter));
    }
    text
}

/// Whether the letter at `index` is a capital that follows a lower-case letter, a digit or an acronym.
fn starts_later_word(letters: &[char], index: usize) -> bool {
    if index == 0 || !letters[index].is_uppercase() {
        return false;
    }
    let previous = letters[index - 1];
    let next = letters.get(index + 1);
    let follows_acronym = previous.is_uppercase() && next.is_some_and(|next| next.is_lowercase());
    previous.is_lowercase() || previous.is_numeric() || follows_acronym
}

fn to_lower(letter: char) -> char {
    only_character(letter.to_lowercase()).unwrap_or(letter)
}

fn to_upper(letter: char) -> char {
    only_character(letter.to_uppercase()).unwrap_or(letter)
}

/// The result of a change of case, if that is one character. .NET changes case a character at a time, so `ß` stays.
fn only_character(mut changed: impl ExactSizeIterator<Item = char>) -> Option<char> {
    if changed.len() == 1 {
        changed.next()
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_follow_the_sdk() {
        for (method, is_awaitable, name) in [
            ("GetHTTPStatus", false, "get_http_status"),
            ("GetV2Items", false, "get_v2_items"),
            ("Get2FA", false, "get2_fa"),
            ("GetIDs", false, "get_i_ds"),
            ("SHA256Hash", false, "sha256_hash"),
            ("Get_User", false, "get_user"),
            ("Größe", false, "gr_e"),
            ("SyncAsync", false, "sync_async"),
            ("GetItAsync", true, "get_it"),
            ("Async", true, "async"),
            ("<Main>g__Loc|0_2", false, "main_g_loc_0_2"),
        ] {
            assert_eq!(Naming::SnakeCase.default_name(method, is_awaitable), name);
        }
        assert_eq!(Naming::KeepCase.default_name("GetItAsync", true), "GetIt");
    }

    #[test]
    fn policies_follow_system_text_json() {
        let converted = Policy::ALL.map(|policy| policy.apply("XMLGröße2Id"));
        let expected = [
            "xmlGröße2Id",
            "xml_größe2_id",
            "XML_GRÖßE2_ID",
            "xml-größe2-id",
            "XML-GRÖßE2-ID",
        ];
        assert_eq!(converted, expected);
        assert_eq!(Policy::CamelCase.apply("ID"), "id");
    }
}
