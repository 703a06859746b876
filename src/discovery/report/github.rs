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
    let position = match (finding.line, finding.span) {
        // GitHub takes columns only within one line.
        (Some(line), Some(span)) if span.end_line > line => {
            format!(",line={line},endLine={}", span.end_line)
        }
        (Some(line), Some(span)) => format!(
            ",line={line},endLine={line},col={},endColumn={}",
            span.column, span.end_column
        ),
        (Some(line), None) => format!(",line={line}"),
        (None, _) => String::new(),
    };
    let title = escape_property(&format!("{} ({})", finding.rule, finding.code));
    let message = escape_data(&sentence(finding));
    format!("::{level} file={file}{position},title={title}::{message}")
}

fn escape_data(text: &str) -> String {
    escape::line(text).replace('%', "%25")
}

fn escape_property(text: &str) -> String {
    escape_data(text).replace(':', "%3A").replace(',', "%2C")
}
