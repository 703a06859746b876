//! Findings for a terminal, with an excerpt of the source for each.

use std::path::Path;

use super::findings::location;
use crate::discovery::model::{Finding, Level};
use crate::support::{escape, text};

/// The extensions of the files that are quoted. A PDB may name any path, so only source files are shown.
const SOURCE_EXTENSIONS: [&str; 3] = ["cs", "fs", "vb"];
const MAX_SOURCE_BYTES: u64 = 4 << 20;
/// An excerpt has the lines above a finding's too, since a method's first line of code follows its attributes and name.
const EXCERPT_LINES: u32 = 3;
const EXCERPT_COLUMNS: usize = 160;
/// The rule that finds a secret. No file in which it has found one is quoted.
const CREDENTIAL_RULE: &str = "credential-in-description";

// These are the parameters of ANSI's escape sequence for styles.
const PLAIN: &str = "0";
const BOLD: &str = "1";
const GREEN: &str = "32";
const BLUE: &str = "34";
const BOLD_RED: &str = "1;31";
const BOLD_YELLOW: &str = "1;33";
const BOLD_CYAN: &str = "1;36";

/// Writes text for a terminal, in colour or plain.
#[derive(Clone, Copy)]
pub struct Painter {
    pub has_colour: bool,
}

impl Painter {
    /// Escapes a text, and gives it a style if colour is on.
    fn paint(self, style: &str, text: &str) -> String {
        if self.has_colour {
            format!("\x1b[{style}m{}\x1b[0m", escape::line(text))
        } else {
            escape::line(text)
        }
    }

    /// The line with a finding's level, rule and message.
    pub(super) fn headline(self, finding: &Finding) -> String {
        let style = match finding.level {
            Level::Off => PLAIN,
            Level::Note => BOLD_CYAN,
            Level::Warning => BOLD_YELLOW,
            Level::Error => BOLD_RED,
        };
        let label = format!("{}[{}]", finding.level.name(), finding.rule);
        format!(
            "{}: {}",
            self.paint(style, &label),
            self.paint(BOLD, &finding.message)
        )
    }

    /// The line that points at a finding's file.
    pub(super) fn location(self, finding: &Finding) -> String {
        format!(
            "  {} {}",
            self.paint(BLUE, "-->"),
            escape::line(&location(finding))
        )
    }

    /// The line with a finding's fix, if it has one.
    pub(super) fn fix(self, finding: &Finding) -> Option<String> {
        if finding.fix.is_empty() {
            return None;
        }
        Some(format!(
            "  {} {}",
            self.paint(GREEN, "="),
            escape::line(&finding.fix)
        ))
    }

    /// The numbered lines of source that end at a finding's line, if they can be read.
    fn excerpt(self, finding: &Finding) -> Option<Vec<String>> {
        let last = finding.line?;
        let source = read_source(Path::new(&finding.file))?;
        let lines = (1..=last)
            .zip(source.lines())
            .skip(last.saturating_sub(EXCERPT_LINES) as usize)
            .skip_while(|(_, line)| line.trim().is_empty());
        let mut excerpt = Vec::new();
        for (number, line) in lines {
            let margin = self.paint(BLUE, &format!("{number:>5} |"));
            let shown: String = line
                .replace('\t', "    ")
                .chars()
                .take(EXCERPT_COLUMNS)
                .collect();
            excerpt.push(format!("{margin} {}", escape::line(&shown)));
        }
        Some(excerpt)
    }
}

/// Reads a file, if it is a source file of a reasonable size.
fn read_source(path: &Path) -> Option<String> {
    let extension = path.extension()?.to_str()?;
    let metadata = path.metadata().ok()?;
    if !SOURCE_EXTENSIONS.contains(&extension)
        || !metadata.is_file()
        || metadata.len() > MAX_SOURCE_BYTES
    {
        return None;
    }
    text::read(path).ok()
}

/// The findings, with an empty line after each, and then the summary.
pub fn render(findings: &[Finding], summary: &str, painter: Painter) -> String {
    let files_with_secrets: Vec<&String> = findings
        .iter()
        .filter(|finding| finding.rule == CREDENTIAL_RULE)
        .map(|finding| &finding.file)
        .collect();
    let mut lines = Vec::new();
    for finding in findings {
        lines.push(painter.headline(finding));
        lines.push(painter.location(finding));
        if !files_with_secrets.contains(&&finding.file) {
            lines.extend(painter.excerpt(finding).unwrap_or_default());
        }
        lines.extend(painter.fix(finding));
        lines.push(String::new());
    }
    lines.push(escape::line(summary));
    lines.join("\n") + "\n"
}
