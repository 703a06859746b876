//! Findings as annotations in GitHub Actions.

use super::findings::{sentence, shown_path};
use crate::discovery::model::{Finding, Level};
use crate::support::escape;

/// The workflow command that shows a finding.
pub fn annotation(finding: &Finding) -> String {
    let level = match finding.level {
        Level::Note => "notice",
        level => level.name(),
    };
    let file = escape_property(&shown_path(&finding.file));
    let line = finding
        .line
        .map_or_else(String::new, |line| format!(",line={line}"));
    let title = escape_property(&format!("{} ({})", finding.rule, finding.code));
    let message = escape_data(&sentence(finding));
    format!("::{level} file={file}{line},title={title}::{message}")
}

fn escape_data(text: &str) -> String {
    escape::line(text).replace('%', "%25")
}

fn escape_property(text: &str) -> String {
    escape_data(text).replace(':', "%3A").replace(',', "%2C")
}
