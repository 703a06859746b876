//! Findings for a terminal, with an excerpt of the source for each.

use std::cell::LazyCell;

use annotate_snippets::{AnnotationKind, Group, Renderer, Snippet};

use super::findings::location;
use crate::discovery::model::{Excerpt, Finding, Level, Quote};
use crate::discovery::source_lines::read_quotable;
use crate::support::escape;

/// Without a span, the lines above a finding's are shown too, since a method's first line of code follows its name.
const EXCERPT_LINES: u32 = 3;
const EXCERPT_COLUMNS: usize = 160;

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
        let column = finding.span.map(|span| format!(":{}", span.column));
        format!(
            "  {} {}{}",
            self.paint(BLUE, "-->"),
            escape::line(&location(finding)),
            column.unwrap_or_default()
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

    /// The numbered lines of an excerpt that have marks, with those underlined.
    fn underlined(self, excerpt: &Excerpt, level: Level) -> String {
        let Excerpt {
            first_line,
            text,
            marks,
        } = escaped(excerpt);
        let annotations = marks
            .into_iter()
            .map(|mark| AnnotationKind::Primary.span(mark));
        let snippet = Snippet::source(&text)
            .line_start(first_line as usize)
            .annotations(annotations);
        let level = match level {
            Level::Error => annotate_snippets::Level::ERROR,
            Level::Warning => annotate_snippets::Level::WARNING,
            Level::Note | Level::Off => annotate_snippets::Level::HELP,
        };
        let renderer = if self.has_colour {
            Renderer::styled()
        } else {
            Renderer::plain()
        };
        renderer
            .term_width(EXCERPT_COLUMNS)
            .render(&[Group::with_level(level).element(snippet)])
    }

    /// The numbered lines of a file that end at a finding's line.
    fn lines_until(self, source: &[&str], last: u32) -> Vec<String> {
        let lines = (1..=last)
            .zip(source)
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
        excerpt
    }
}

/// An excerpt with its hazardous characters escaped, and its marks moved to fit.
fn escaped(excerpt: &Excerpt) -> Excerpt {
    let mut text = String::new();
    let mut taken = 0;
    let mut take_until = |end: usize| {
        for piece in excerpt.text[taken..end].split_inclusive(['\n', '\t']) {
            let content = piece.trim_end_matches(['\n', '\t']);
            text += &escape::line(content);
            text += &piece[content.len()..];
        }
        taken = end;
        text.len()
    };
    let marks = excerpt
        .marks
        .iter()
        .map(|mark| take_until(mark.start)..take_until(mark.end))
        .collect();
    take_until(excerpt.text.len());
    Excerpt {
        first_line: excerpt.first_line,
        text,
        marks,
    }
}

/// The findings, with an empty line after each, and then the summary.
pub fn render(findings: &[Finding], summary: &str, painter: Painter) -> String {
    let mut lines = Vec::new();
    // The findings of a file follow each other, so it is read once.
    for of_file in findings.chunk_by(|one, next| one.file == next.file) {
        let source = LazyCell::new(|| read_quotable(&of_file[0].file).unwrap_or_default());
        let source_lines = LazyCell::new(|| source.lines().collect::<Vec<_>>());
        for finding in of_file {
            lines.push(painter.headline(finding));
            lines.push(painter.location(finding));
            match (&finding.quote, finding.line) {
                (Quote::Excerpt(excerpt), _) => {
                    lines.push(painter.underlined(excerpt, finding.level))
                }
                (Quote::LinesOfFile, Some(last)) => {
                    lines.extend(painter.lines_until(&source_lines, last))
                }
                _ => {}
            }
            lines.extend(painter.fix(finding));
            lines.push(String::new());
        }
    }
    lines.push(escape::line(summary));
    lines.join("\n") + "\n"
}
