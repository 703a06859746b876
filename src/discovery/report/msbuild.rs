//! Warnings and findings in MSBuild's canonical format.

use super::findings::sentence;
use crate::discovery::model::{Finding, Level, Warning};

pub fn warning(warning: &Warning) -> String {
    format!(
        "{} : warning {}: {}",
        origin(&warning.path),
        warning.kind.name_and_code().1,
        warning.message
    )
}

/// The line for an error at a line of a file.
pub fn error(path: &str, line: u32, code: &str, message: &str) -> String {
    format!("{}({line}) : error {code}: {message}", origin(path))
}

/// The line for a finding.
///
/// MSBuild takes a line for an error wherever it finds the form of one, so a note must not hold that form.
pub fn finding(finding: &Finding) -> String {
    let (level, text) = match finding.level {
        Level::Note => ("info", sentence(finding).replace(": ", " - ")),
        level => (level.name(), sentence(finding)),
    };
    let position = match (finding.line, finding.span) {
        (Some(line), Some(span)) => format!(
            "({line},{},{},{})",
            span.column, span.end_line, span.end_column
        ),
        (Some(line), None) => format!("({line})"),
        (None, _) => String::new(),
    };
    format!(
        "{}{position} : {level} {}: {text} [{}]",
        origin(&finding.file),
        finding.code,
        finding.rule
    )
}

/// A path as the origin of a message, with its colons escaped.
///
/// MSBuild ends the origin at its first colon after a drive's, so a file's name could forge the rest.
fn origin(path: &str) -> String {
    let (drive, rest) = path.split_at_checked(2).unwrap_or(("", path));
    drive.to_owned() + &rest.replace(':', "\\u003A")
}
