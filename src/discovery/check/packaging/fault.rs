//! What a rule reports of a package, and how a finding points at it.

use std::ops::Range;

use crate::discovery::csharp::Lines;
use crate::discovery::model::{Excerpt, Finding, Quote, Span};
use crate::program::packaging::FileSite;

/// A longer line is not quoted.
const MAX_QUOTED_BYTES: usize = 4096;

/// The part of a finding that a rule about packages supplies.
#[derive(Clone)]
pub struct Fault {
    pub site: FileSite,
    /// The field or the file at fault. A baseline holds each apart.
    pub place: Option<String>,
    pub message: String,
    /// A fix that fits this case better than the rule's own.
    pub fix: Option<String>,
}

impl Fault {
    pub fn new(site: FileSite, message: impl Into<String>) -> Self {
        Self {
            site,
            place: None,
            message: message.into(),
            fix: None,
        }
    }

    pub fn with_place(mut self, place: &str) -> Self {
        self.place = Some(place.to_owned());
        self
    }

    pub fn with_fix(mut self, fix: impl Into<String>) -> Self {
        self.fix = Some(fix.into());
        self
    }

    /// Gives a finding the fault's file, and the line and columns at which the fault starts.
    pub fn point(&self, finding: &mut Finding) {
        let file = &self.site.file;
        finding.file = file.path.clone();
        finding.quote = Quote::Nothing;
        let Some(bytes) = &self.site.bytes else {
            return;
        };
        let text = &file.text;
        let lines = Lines::of(text);
        let number = lines.number_at(bytes.start);
        finding.line = Some(number);
        let Some(line) = lines.bytes(text, number) else {
            return;
        };
        let marked = bytes.start.min(line.end)..bytes.end.min(line.end);
        let has_unknown_widths = file.is_damaged && !text[line.clone()].is_ascii();
        if has_unknown_widths || text.get(marked.clone()).is_none() {
            return;
        }
        finding.span = Some(Span {
            column: lines.position(text, marked.start).1,
            end_line: number,
            end_column: lines.position(text, marked.end).1,
        });
        if line.len() <= MAX_QUOTED_BYTES {
            let mark: Range<usize> = marked.start - line.start..marked.end - line.start;
            finding.quote = Quote::Excerpt(Excerpt {
                first_line: number,
                text: format!("{}\n", &text[line]),
                marks: vec![mark],
            });
        }
    }
}
