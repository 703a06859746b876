//! Findings as Markdown, and the words that all formats use for them.

use std::path::Path;

use super::markup::{prose, table};
use crate::discovery::model::{Finding, Level};
use crate::support::escape::{code_cell, markdown as text};
use crate::support::text::count;

/// A path as it is shown: relative to the working folder, where it lies under that.
pub(super) fn shown_path(file: &str) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    match Path::new(file).strip_prefix(here) {
        Ok(relative) => relative.to_string_lossy().replace('\\', "/"),
        Err(_) => file.to_owned(),
    }
}

/// A finding's file, with its line if that is known.
pub(super) fn location(finding: &Finding) -> String {
    let path = shown_path(&finding.file);
    match finding.line {
        Some(line) => format!("{path}:{line}"),
        None => path,
    }
}

/// A finding's message with its fix.
pub(super) fn sentence(finding: &Finding) -> String {
    format!("{}. {}", finding.message, finding.fix)
        .trim_end()
        .to_owned()
}

/// A section with a title, a summary, and a table of the findings if there are any.
pub fn markdown(title: &str, findings: &[Finding], summary: &str) -> String {
    let mut section = format!("## {title}\n\n{}\n\n", text(summary));
    if !findings.is_empty() {
        section += &table(
            ["Kind", "What", "What to do", "Where"],
            findings.iter().map(row),
        );
        section += "\n\n";
    }
    section
}

fn row(finding: &Finding) -> [String; 4] {
    let icon = match finding.level {
        Level::Off => "",
        Level::Note => "🔹",
        Level::Warning => "⚠️",
        Level::Error => "❌",
    };
    [
        format!("{icon} {}", finding.rule),
        prose(&finding.message),
        prose(&finding.fix),
        code_cell(&location(finding)),
    ]
}

/// One sentence that counts the findings by level, and those that the baseline has left out.
pub fn summary(findings: &[Finding], in_baseline: usize) -> String {
    let mut counts = Vec::new();
    for level in [Level::Error, Level::Warning, Level::Note] {
        let number = findings
            .iter()
            .filter(|finding| finding.level == level)
            .count();
        if number > 0 {
            counts.push(count(number, level.name()));
        }
    }
    let known = if in_baseline > 0 {
        format!(" ({in_baseline} in the baseline)")
    } else {
        String::new()
    };
    if counts.is_empty() {
        format!("No findings{known}.")
    } else {
        format!("Found {}{known}.", counts.join(", "))
    }
}
