//! Keeps the files in which a credential was found from being quoted.

use foldhash::{HashMap, HashSet};

use super::pointing::Located;
use crate::discovery::model::{Finding, Part, Quote};
use crate::discovery::source_lines::read_quotable;

/// The rule that finds a secret.
pub(super) const CREDENTIAL_RULE: &str = "credential-in-description";

/// What that rule has found in the servers of one run, be it suppressed or not.
#[derive(Default)]
pub(super) struct Secrets {
    files: HashSet<String>,
    /// The secrets themselves. A constant may hold one in another file than its finding's.
    values: HashSet<String>,
}

impl Secrets {
    pub fn add(&mut self, located: &Located<'_>, input: &str) {
        self.files
            .extend(located.spots().map(|spot| spot.file.path.clone()));
        self.files.extend(located.fallback_file(input));
        for (mark, _) in &located.marks {
            if let Part::InText(secret) = &mark.part {
                self.values.insert(secret.characters().to_owned());
            }
        }
    }

    /// Takes the quote from each finding whose file has a secret.
    pub fn withhold(&self, findings: &mut [Finding]) {
        if self.values.is_empty() {
            return;
        }
        let has_secret = |text: &str| self.values.iter().any(|value| text.contains(value));
        let mut has_secret_by_file = HashMap::default();
        for finding in findings.iter_mut().filter(|each| each.line.is_some()) {
            let is_in_file = *has_secret_by_file
                .entry(finding.file.clone())
                .or_insert_with(|| {
                    self.files.contains(&finding.file)
                        || read_quotable(&finding.file).is_some_and(|text| has_secret(&text))
                });
            let is_in_excerpt =
                matches!(&finding.quote, Quote::Excerpt(excerpt) if has_secret(&excerpt.text));
            if is_in_file || is_in_excerpt {
                finding.quote = Quote::Nothing;
            }
        }
    }
}
