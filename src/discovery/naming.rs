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

/// The SDK changed its defaults for names, URIs and MIME types in 0.3.0-preview.2.
#[derive(Clone, Copy, PartialEq)]
pub enum Naming {
    KeepCase,
    SnakeCase,
}

impl Naming {
    pub fn default_name(self, method: &str, is_awaitable: bool) -> String {
        let name = method
            .strip_suffix("Async")
            .filter(|stem| is_awaitable && !stem.is_empty())
            .unwrap_or(method);
        if self == Self::KeepCase {
            return name.replace(|character: char| !character.is_ascii_alphanumeric(), "_");
        }
        let words: Vec<_> = name
            .split(|character: char| !character.is_ascii_alphanumeric())
            .filter(|word| !word.is_empty())
            .collect();
        Policy::SnakeCaseLower.apply(&if words.is_empty() {
            method.to_owned()
        } else {
            words.join("_")
        })
    }

    pub fn default_uri(self, name: &str, variables: &[&str]) -> String {
        let prefix = if self == Self::SnakeCase {
            "resource://mcp/"
        } else {
            "resource://"
        };
        let query = if variables.is_empty() {
            String::new()
        } else {
            format!("{{?{}}}", variables.join(","))
        };
        format!("{prefix}{}{query}", percent_encode(name))
    }
}

/// As `Uri.EscapeDataString`.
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

    pub fn apply(self, name: &str) -> String {
        let letters: Vec<char> = name.chars().collect();
        let is =
            |index: usize, test: fn(char) -> bool| letters.get(index).copied().is_some_and(test);
        let mut text = String::with_capacity(name.len() + 4);
        if self == Self::CamelCase {
            // Of a run of capitals, the last starts the next word.
            let run = letters
                .iter()
                .take_while(|letter| letter.is_uppercase())
                .count();
            let lowered = if run > 1 && run < letters.len() {
                run - 1
            } else {
                run
            };
            text.extend(
                letters[..lowered]
                    .iter()
                    .map(|letter| recased(*letter, false)),
            );
            text.extend(&letters[lowered..]);
            return text;
        }
        for (index, &letter) in letters.iter().enumerate() {
            let before = index.wrapping_sub(1);
            let ends_acronym = is(before, char::is_uppercase) && is(index + 1, char::is_lowercase);
            if letter.is_uppercase()
                && (is(before, char::is_lowercase) || is(before, char::is_numeric) || ends_acronym)
            {
                text.push(
                    if matches!(self, Self::SnakeCaseLower | Self::SnakeCaseUpper) {
                        '_'
                    } else {
                        '-'
                    },
                );
            }
            text.push(recased(
                letter,
                matches!(self, Self::SnakeCaseUpper | Self::KebabCaseUpper),
            ));
        }
        text
    }
}

/// .NET changes case a character at a time, so `ß` stays.
fn recased(letter: char, upper: bool) -> char {
    let changed: Vec<char> = if upper {
        letter.to_uppercase().collect()
    } else {
        letter.to_lowercase().collect()
    };
    if let [only] = changed[..] {
        only
    } else {
        letter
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
}
