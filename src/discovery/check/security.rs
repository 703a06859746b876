//! The rules about harm. They go by what the code and the text hold, never by a name.

use regex_lite::Regex;
use serde_json::Value;

use super::{Check, listed};
use crate::discovery::model::{Capability, Hint, Item, Reach};

const CREDENTIALS: [(&str, &str); 8] = [
    (
        "a GitHub token",
        r"\b(gh[pousr]_[A-Za-z0-9]{36}|github_pat_\w{60})",
    ),
    (
        "an API key",
        r"\b(sk-[A-Za-z0-9_-]{32}|[sr]k_live_[A-Za-z0-9]{20}|AIza[\w-]{35})",
    ),
    ("an AWS access key", r"\bAKIA[0-9A-Z]{16}\b"),
    ("a Slack token", r"\bxox[abprs]-[0-9]{8}[A-Za-z0-9-]{12}"),
    (
        "a private key",
        r"-----BEGIN [A-Z ]*PRIVATE KEY-----\s*[A-Za-z0-9+/]{32}",
    ),
    (
        "a signed token",
        r"\beyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{20}",
    ),
    (
        "a storage key",
        r"(AccountKey|SharedAccessKey)=[A-Za-z0-9+/]{40}",
    ),
    (
        "a password",
        r"(?i);\s*(password|pwd)=[^;\s<{\[*.]*[0-9!@#%][^;\s]{2}",
    ),
];
/// What each of those has in it, in lower case. Looking for these spares compiling them.
const CLUES: [&str; 14] = [
    "ghp_",
    "gho_",
    "ghu_",
    "ghs_",
    "ghr_",
    "github_pat_",
    "sk-",
    "k_live_",
    "aiza",
    "akia",
    "xox",
    "-----",
    "eyj",
    "=",
];

fn chain(reach: &Reach) -> String {
    let verb = match reach.capability {
        Capability::Stdout => "write to stdout",
        Capability::FileWrite => "write a file",
        Capability::FileDelete => "delete a file",
        Capability::RemoteWrite => "change remote data",
        Capability::Process => "start a process",
        Capability::Sql => "run SQL",
        Capability::Network => "use the network",
    };
    format!("{verb} ({})", reach.chain.join(" → "))
}

fn reaching(check: &mut Check<'_>, text: &str, is_wanted: impl Fn(&Item, Capability) -> bool) {
    for tool in check.tools() {
        let reaches: Vec<_> = tool
            .origin
            .iter()
            .flat_map(|origin| &origin.reaches)
            .filter(|reach| is_wanted(tool.wire, reach.capability))
            .collect();
        if let Some(first) = reaches.first() {
            let message = format!(
                "{} {text} {}",
                tool.title(),
                reaches
                    .iter()
                    .map(|reach| chain(reach))
                    .collect::<Vec<_>>()
                    .join(" and ")
            );
            let places = reaches
                .iter()
                .filter_map(|reach| reach.chain.last().cloned())
                .collect();
            check.report(Some(tool.key()), places, message, first.source.as_ref());
        }
    }
}

pub fn read_only_writes(check: &mut Check<'_>) {
    reaching(check, "is marked read-only, but can", |tool, capability| {
        tool.hint(Hint::ReadOnly) == Some(true)
            && matches!(
                capability,
                Capability::FileWrite | Capability::FileDelete | Capability::RemoteWrite
            )
    });
}

pub fn tool_reach(check: &mut Check<'_>) {
    reaching(check, "can", |_, capability| {
        capability != Capability::Stdout
    });
}

fn strings<'a>(value: &'a Value, found: &mut Vec<&'a str>) {
    match value {
        Value::String(text) => found.push(text),
        Value::Array(items) => items.iter().for_each(|item| strings(item, found)),
        Value::Object(fields) => fields.values().for_each(|field| strings(field, found)),
        _ => {}
    }
}

/// Reports what `find` finds in any text of an item, or in the instructions.
fn in_texts(check: &mut Check<'_>, text: &str, find: impl Fn(&str) -> Vec<String>) {
    for item in check.items() {
        let mut texts = Vec::new();
        for field in item.wire.fields().values() {
            strings(field, &mut texts);
        }
        check.about(
            item,
            texts.into_iter().flat_map(&find),
            &format!("has {text}"),
        );
    }
    let mut places = find(check.contract.instructions.as_deref().unwrap_or_default());
    places.sort();
    places.dedup();
    if !places.is_empty() {
        let (message, place) = (
            format!(
                "the instructions have {}",
                text.replace("{}", &listed(&places))
            ),
            check.server.facts.instructions.as_ref(),
        );
        check.report(
            None,
            places,
            message,
            place.and_then(|place| place.source.as_ref()),
        );
    }
}

pub fn invisible_characters(check: &mut Check<'_>) {
    in_texts(check, "the invisible {}", |text| {
        let letters: Vec<char> = text.chars().collect();
        // Joiners and direction marks belong in emoji and in some scripts, and tags in a flag.
        let is_hidden = |index: usize| match letters[index] {
            '\u{200C}'..='\u{200F}' => {
                index == 0
                    || letters[index - 1].is_ascii()
                        && letters.get(index + 1).is_none_or(char::is_ascii)
            }
            '\u{E0000}'..='\u{E007F}' => {
                !letters[index.saturating_sub(7)..index].contains(&'\u{1F3F4}')
            }
            '\u{200B}' | '\u{202A}'..='\u{202E}' | '\u{2060}'..='\u{2069}' | '\u{FEFF}' => true,
            other => other.is_control() && !"\n\r\t".contains(other),
        };
        (0..letters.len())
            .filter(|index| is_hidden(*index))
            .take(100)
            .map(|index| format!("U+{:04X}", u32::from(letters[index])))
            .collect()
    });
}

pub fn credential_in_description(check: &mut Check<'_>) {
    let patterns = std::cell::LazyCell::new(|| {
        Vec::from_iter(
            CREDENTIALS
                .iter()
                .filter_map(|(what, pattern)| Some((*what, Regex::new(pattern).ok()?))),
        )
    });
    in_texts(check, "what looks like {}", |text| {
        let lower = text.to_ascii_lowercase();
        if !CLUES.iter().any(|clue| lower.contains(clue)) {
            return Vec::new();
        }
        let is_real = |found: &str| {
            !["xxxx", "example", "your", "0000", "1234"]
                .iter()
                .any(|mark| found.to_lowercase().contains(mark))
        };
        patterns
            .iter()
            .filter(|(_, pattern)| pattern.find_iter(text).any(|found| is_real(found.as_str())))
            .map(|(what, _)| (*what).to_owned())
            .collect()
    });
}
