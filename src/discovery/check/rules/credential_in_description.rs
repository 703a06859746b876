//! Reports the texts that hold what looks like a secret. The finding names the kind of secret, and never its value.

use std::cell::LazyCell;
use std::ops::Range;

use indoc::indoc;
use regex_lite::Regex;

use crate::discovery::check::checker::Checker;
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::check::texts::{Found, report_texts};
use crate::discovery::model::Level;

pub const RULE: Rule = Rule {
    name: "credential-in-description",
    code: "MCPD1032",
    applies: Applies::Always,
    recommended: Level::Error,
    is_new: false,
    sources: &[],
    reason: "Descriptions, defaults and instructions go to every client and to its model's \
        provider.",
    failing: indoc! {r#"
        [McpServerTool, Description("Finds a note in Server=db;Password=7crates.")]
        public static string Find() => "Milk";
    "#},
    passing: indoc! {r#"
        [McpServerTool, Description("Finds a note in the database.")]
        public static string Find() => "Milk";
    "#},
    fix: "Take the secret out of the text, and revoke it.",
    run: Runs::OnServer(run),
};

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

fn run(checker: &mut Checker<'_>) {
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

/// The credentials that a text holds, each by its noun.
fn credentials_in(text: &str, patterns: &[(&str, Regex)]) -> Vec<Found> {
    let mut credentials = Vec::new();
    for (noun, pattern) in patterns {
        let matches = pattern
            .find_iter(text)
            .filter(|found| !is_placeholder(found.as_str()));
        credentials.extend(matches.map(|found| Found {
            place: (*noun).to_owned(),
            ..Found::of_word(text, secret_at(text, found.range()))
        }));
    }
    credentials
}

/// The secret that a pattern has matched the start of: from the match's last white space to the end of its word.
fn secret_at(text: &str, found: Range<usize>) -> &str {
    let rest =
        text[found.end..].trim_start_matches(|each: char| each.is_alphanumeric() || each == '_');
    let whole = &text[found.start..text.len() - rest.len()];
    whole
        .split_whitespace()
        .next_back()
        .unwrap_or(whole)
        .trim_start_matches(';')
}

fn is_placeholder(secret: &str) -> bool {
    let secret = secret.to_lowercase();
    PLACEHOLDERS.iter().any(|mark| secret.contains(mark))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn places_of(found: &[Found]) -> Vec<&str> {
        found.iter().map(|each| each.place.as_str()).collect()
    }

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
            assert_eq!(
                places_of(&credentials_in(sample, &patterns)),
                [credential.noun]
            );
        }
        let placeholder = format!("ghp_{}", "x".repeat(36));
        assert_eq!(places_of(&credentials_in(&placeholder, &patterns)), [""; 0]);
    }
}
