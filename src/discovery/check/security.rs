//! The rules about harm. They go by what the code and the text hold, never by a name.

use std::cell::LazyCell;

use regex_lite::Regex;
use serde_json::Value;

use super::checker::{CheckedItem, Checker, Violation};
use crate::discovery::model::{Capability, Hint, Reach};

/// A kind of secret that can be told by its form.
struct Credential {
    /// What a message calls the secret.
    noun: &'static str,
    pattern: &'static str,
}

const CREDENTIALS: [Credential; 8] = [
    Credential {
        noun: "a GitHub token",
        pattern: r"\b(gh[pousr]_[A-Za-z0-9]{36}|github_pat_\w{60})",
    },
    Credential {
        noun: "an API key",
        pattern: r"\b(sk-[A-Za-z0-9_-]{32}|[sr]k_live_[A-Za-z0-9]{20}|AIza[\w-]{35})",
    },
    Credential {
        noun: "an AWS access key",
        pattern: r"\bAKIA[0-9A-Z]{16}\b",
    },
    Credential {
        noun: "a Slack token",
        pattern: r"\bxox[abprs]-[0-9]{8}[A-Za-z0-9-]{12}",
    },
    Credential {
        noun: "a private key",
        pattern: r"-----BEGIN [A-Z ]*PRIVATE KEY-----\s*[A-Za-z0-9+/]{32}",
    },
    Credential {
        noun: "a signed token",
        pattern: r"\beyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{20}",
    },
    Credential {
        noun: "a storage key",
        pattern: r"(AccountKey|SharedAccessKey)=[A-Za-z0-9+/]{40}",
    },
    Credential {
        noun: "a password",
        pattern: r"(?i);\s*(password|pwd)=[^;\s<{\[*.]*[0-9!@#%][^;\s]{2}",
    },
];

/// Every match of a credential's pattern holds one of these texts, in lower case.
/// Looking for them first spares compiling the patterns.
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

/// A match that holds one of these texts, in lower case, is an example and no real secret.
const PLACEHOLDERS: [&str; 5] = ["xxxx", "example", "your", "0000", "1234"];

/// At most this many invisible characters are reported for one text.
const MAX_INVISIBLE_CHARACTERS: usize = 100;
/// The emoji that starts the flag of a region, such as Scotland. Invisible tags then spell the region.
const BLACK_FLAG: char = '\u{1F3F4}';
/// The most tags that follow [`BLACK_FLAG`] in one flag.
const MAX_FLAG_TAGS: usize = 7;

/// Reports the read-only tools that can change a file or remote data.
pub fn read_only_writes(checker: &mut Checker<'_>) {
    use Capability::{FileDelete, FileWrite, RemoteWrite};
    for tool in checker.tools() {
        if tool.wire.hint(Hint::ReadOnly) == Some(true) {
            let writes = |capability| matches!(capability, FileWrite | FileDelete | RemoteWrite);
            report_reaches(checker, tool, "is marked read-only, but can", writes);
        }
    }
}

/// Reports every capability that a tool can reach. Writes to standard output have a rule of their own.
pub fn tool_reach(checker: &mut Checker<'_>) {
    for tool in checker.tools() {
        report_reaches(checker, tool, "can", |each| each != Capability::Stdout);
    }
}

/// Reports the wanted capabilities that a tool can reach, if there are any. `lead_in` comes before their list.
fn report_reaches<'a>(
    checker: &mut Checker<'a>,
    tool: CheckedItem<'a>,
    lead_in: &str,
    is_wanted: impl Fn(Capability) -> bool,
) {
    let Some(origin) = tool.origin else { return };
    let all = origin.reaches.iter();
    let reaches: Vec<_> = all.filter(|reach| is_wanted(reach.capability)).collect();
    let Some(first) = reaches.first() else { return };
    let phrases: Vec<_> = reaches.iter().map(|reach| describe(reach)).collect();
    let framework_methods = reaches.iter().filter_map(|reach| reach.chain.last());
    checker.report(Violation {
        item: Some(tool.key()),
        places: framework_methods.cloned().collect(),
        message: format!("{} {lead_in} {}", tool.title(), phrases.join(" and ")),
        source: first.source.as_ref(),
    });
}

/// Words a capability and its chain of calls, such as `delete a file (Tools.Clear → File.Delete)`.
fn describe(reach: &Reach) -> String {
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

/// Reports what `find` finds in any text of an item, or in the instructions.
/// `phrase` says what was found, and its `{}` stands for the results of `find`.
fn report_texts(checker: &mut Checker<'_>, phrase: &str, find: impl Fn(&str) -> Vec<String>) {
    let predicate = format!("has {phrase}");
    for item in checker.items() {
        let mut texts = Vec::new();
        for field in item.wire.fields().values() {
            collect_strings(field, &mut texts);
        }
        checker.report_places(item, texts.into_iter().flat_map(&find), &predicate);
    }
    let places = find(checker.instructions());
    checker.report_instructions(places, &format!("the instructions have {phrase}"));
}

/// Adds every string in a JSON value to `found`. The keys of objects are left out.
fn collect_strings<'a>(value: &'a Value, found: &mut Vec<&'a str>) {
    match value {
        Value::String(text) => found.push(text),
        Value::Array(items) => {
            for item in items {
                collect_strings(item, found);
            }
        }
        Value::Object(fields) => {
            for field in fields.values() {
                collect_strings(field, found);
            }
        }
        _ => {}
    }
}

/// Reports the characters that a model reads and a reviewer cannot see.
pub fn invisible_characters(checker: &mut Checker<'_>) {
    report_texts(checker, "the invisible {}", invisible_code_points);
}

/// The invisible characters of a text, each as `U+200B`.
fn invisible_code_points(text: &str) -> Vec<String> {
    let characters: Vec<char> = text.chars().collect();
    (0..characters.len())
        .filter(|index| is_hidden(&characters, *index))
        .take(MAX_INVISIBLE_CHARACTERS)
        .map(|index| format!("U+{:04X}", u32::from(characters[index])))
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

/// Reports the texts that hold what looks like a secret. The finding names the kind of secret, and never its value.
pub fn credential_in_description(checker: &mut Checker<'_>) {
    let patterns = LazyCell::new(compile_credentials);
    report_texts(checker, "what looks like {}", |text| {
        if has_clue(text) {
            credentials_in(text, &patterns)
        } else {
            Vec::new()
        }
    });
}

fn has_clue(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    CLUES.iter().any(|clue| text.contains(clue))
}

/// Each credential's noun, with its compiled pattern.
fn compile_credentials() -> Vec<(&'static str, Regex)> {
    CREDENTIALS
        .iter()
        .filter_map(|each| Some((each.noun, Regex::new(each.pattern).ok()?)))
        .collect()
}

/// The nouns of the credentials that a text holds.
fn credentials_in(text: &str, patterns: &[(&str, Regex)]) -> Vec<String> {
    let mut nouns = Vec::new();
    for (noun, pattern) in patterns {
        let mut matches = pattern.find_iter(text);
        if matches.any(|found| !is_placeholder(found.as_str())) {
            nouns.push((*noun).to_owned());
        }
    }
    nouns
}

fn is_placeholder(secret: &str) -> bool {
    let secret = secret.to_lowercase();
    PLACEHOLDERS.iter().any(|mark| secret.contains(mark))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_credential_is_found_by_a_clue_and_by_its_pattern() {
        let filler = |length: usize| "Q".repeat(length);
        let samples = [
            format!("ghp_{}", filler(36)),
            format!("sk-{}", filler(32)),
            format!("AKIA{}", filler(16)),
            format!("xoxb-98989898{}", filler(12)),
            format!("-----BEGIN {} KEY-----\n{}", "PRIVATE", filler(32)),
            format!("eyJ{0}.eyJ{0}.{0}", filler(20)),
            format!("AccountKey={}", filler(40)),
            format!("Server=db;Password=7{}", filler(5)),
        ];
        assert_eq!(samples.len(), CREDENTIALS.len());
        let patterns = compile_credentials();
        for (sample, credential) in samples.iter().zip(CREDENTIALS) {
            assert!(has_clue(sample), "{sample}");
            assert_eq!(credentials_in(sample, &patterns), [credential.noun]);
        }
        let placeholder = format!("ghp_{}", "x".repeat(36));
        assert_eq!(credentials_in(&placeholder, &patterns), [""; 0]);
    }

    #[test]
    fn joiners_and_tags_are_hidden_only_outside_emoji() {
        let hidden = invisible_code_points("a\u{200D}b\u{E0041}\n");
        assert_eq!(hidden, ["U+200D", "U+E0041"]);
        let emoji = "\u{1F469}\u{200D}\u{1F4BB} \u{1F3F4}\u{E0067}\u{E0062}\u{E007F}";
        assert_eq!(invisible_code_points(emoji), [""; 0]);
    }
}
