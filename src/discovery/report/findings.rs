//! Findings for a terminal, for Markdown and for GitHub's annotations.

use std::path::Path;

use super::markdown::table;
use crate::discovery::model::{Finding, Level};
use crate::support::escape::{self, code_cell, markdown as text};
use crate::support::text::{count, read};

/// A PDB names any path that it likes, so only source files are shown.
const SOURCES: [&str; 3] = ["cs", "fs", "vb"];
const MAX_SOURCE: u64 = 4 << 20;

/// From the working folder, where it lies under that.
pub fn shown_path(file: &str) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    Path::new(file).strip_prefix(here).map_or_else(
        |_| file.to_owned(),
        |path| path.to_string_lossy().replace('\\', "/"),
    )
}

fn place(finding: &Finding) -> String {
    shown_path(&finding.file)
        + &finding
            .line
            .map_or_else(String::new, |line| format!(":{line}"))
}

/// The line and the two above it, since a method's first line of code comes after its attributes and name.
fn excerpt(finding: &Finding) -> Option<Vec<(u32, String)>> {
    let (path, line) = (Path::new(&finding.file), finding.line?);
    let facts = path.metadata().ok()?;
    (SOURCES
        .iter()
        .any(|ending| path.extension().is_some_and(|own| own == *ending))
        && facts.is_file()
        && facts.len() <= MAX_SOURCE)
        .then_some(())?;
    let source = read(path).ok()?;
    let lines = (1..)
        .zip(source.lines())
        .skip(line.saturating_sub(3) as usize)
        .take_while(|(number, _)| *number <= line);
    Some(
        lines
            .skip_while(|(_, text)| text.trim().is_empty())
            .map(|(number, text)| {
                (
                    number,
                    text.replace('\t', "    ").chars().take(160).collect(),
                )
            })
            .collect(),
    )
}

/// Writes text for a terminal, in colour or plain.
#[derive(Clone, Copy)]
pub struct Painter {
    pub has_colour: bool,
}

impl Painter {
    fn paint(self, style: &str, text: &str) -> String {
        if self.has_colour {
            format!("\x1b[{style}m{}\x1b[0m", escape::line(text))
        } else {
            escape::line(text)
        }
    }

    pub(super) fn headline(self, finding: &Finding) -> String {
        let colour = ["0", "1;36", "1;33", "1;31"][finding.level as usize];
        let kind = format!("{}[{}]", finding.level.name(), finding.rule);
        format!(
            "{}: {}",
            self.paint(colour, &kind),
            self.paint("1", &finding.message)
        )
    }

    pub(super) fn place(self, finding: &Finding) -> String {
        format!(
            "  {} {}",
            self.paint("34", "-->"),
            escape::line(&place(finding))
        )
    }

    pub(super) fn fix(self, finding: &Finding) -> Option<String> {
        (!finding.fix.is_empty())
            .then(|| format!("  {} {}", self.paint("32", "="), escape::line(&finding.fix)))
    }
}

pub fn text_of(findings: &[Finding], summary: &str, painter: Painter) -> String {
    let secret: Vec<_> = findings
        .iter()
        .filter(|each| each.rule == "credential-in-description")
        .map(|each| &each.file)
        .collect();
    let mut lines = Vec::new();
    for finding in findings {
        lines.extend([painter.headline(finding), painter.place(finding)]);
        let source = excerpt(finding)
            .filter(|_| !secret.contains(&&finding.file))
            .into_iter()
            .flatten();
        lines.extend(source.map(|(number, text)| {
            format!(
                "{} {}",
                painter.paint("34", &format!("{number:>5} |")),
                escape::line(&text)
            )
        }));
        lines.extend(painter.fix(finding));
        lines.push(String::new());
    }
    lines.push(escape::line(summary));
    lines.join("\n") + "\n"
}

/// Keeps the code spans of our own messages, and makes all else text.
pub(super) fn prose(message: &str) -> String {
    let parts: Vec<_> = message.split('`').collect();
    let part = |(index, part): (usize, &&str)| {
        if index % 2 == 1 {
            code_cell(part)
        } else {
            text(part)
        }
    };
    let is_plain =
        parts.len() % 2 == 0 || parts[1..].iter().rev().skip(1).any(|part| part.is_empty());
    if is_plain {
        text(message)
    } else {
        parts.iter().enumerate().map(part).collect()
    }
}

pub fn markdown(title: &str, findings: &[Finding], summary: &str) -> String {
    let row = |finding: &Finding| {
        let rule = format!(
            "{} {}",
            ["", "🔹", "⚠️", "❌"][finding.level as usize],
            finding.rule
        );
        [
            rule,
            prose(&finding.message),
            prose(&finding.fix),
            code_cell(&place(finding)),
        ]
    };
    let rows = (!findings.is_empty()).then(|| {
        table(
            ["Kind", "What", "What to do", "Where"],
            findings.iter().map(row),
        ) + "\n\n"
    });
    format!(
        "## {title}\n\n{}\n\n{}",
        text(summary),
        rows.unwrap_or_default()
    )
}

pub fn github(finding: &Finding) -> String {
    let data = |text: &str| escape::line(text).replace('%', "%25");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let level = if finding.level == Level::Note {
        "notice"
    } else {
        finding.level.name()
    };
    let line = finding
        .line
        .map_or_else(String::new, |line| format!(",line={line}"));
    let title = property(&format!("{} ({})", finding.rule, finding.code));
    format!(
        "::{level} file={}{line},title={title}::{}",
        property(&shown_path(&finding.file)),
        data(&sentence(finding))
    )
}

/// The message with its fix.
pub(super) fn sentence(finding: &Finding) -> String {
    format!("{}. {}", finding.message, finding.fix)
        .trim_end()
        .to_owned()
}

pub fn summary(findings: &[Finding], in_baseline: usize) -> String {
    let of = |level: Level| {
        Some(
            findings
                .iter()
                .filter(|finding| finding.level == level)
                .count(),
        )
        .filter(|len| *len > 0)
        .map(|len| count(len, level.name()))
    };
    let counts: Vec<_> = [Level::Error, Level::Warning, Level::Note]
        .into_iter()
        .filter_map(of)
        .collect();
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
