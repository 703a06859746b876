//! What `check` has to say. A change is shown in the same form.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// How grave a finding is, the gravest last. A rule whose level is `Off` does not run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", try_from = "String")]
pub enum Level {
    Off,
    Note,
    Warning,
    Error,
}

/// One fault that a rule has found in a server.
#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    pub rule: &'static str,
    /// The rule's code in MSBuild, such as `MCPD1001`.
    pub code: &'static str,
    pub level: Level,
    /// The level that `--recommended` would give. Only the note of a new rule has it, and such a note fails no gate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recommended_level: Option<Level>,
    pub server: String,
    /// The key of the tool, prompt or resource, or the name of a class.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub item: Option<String>,
    /// The parameters, members or words that the finding is about.
    pub places: Vec<String>,
    pub message: String,
    pub fix: String,
    /// The source file, or else the input.
    pub file: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// Only a finding whose source is the one that was compiled has a span.
    #[serde(flatten)]
    pub span: Option<Span>,
    #[serde(skip)]
    pub quote: Quote,
}

/// The characters that a finding points at, which start on its line. Columns count UTF-16 code units from 1.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Span {
    pub column: u32,
    pub end_line: u32,
    /// The column after the last character.
    pub end_column: u32,
}

/// What a terminal shows of a finding's source.
#[derive(Clone)]
pub enum Quote {
    Nothing,
    /// The file's lines up to the finding's, as they are now.
    LinesOfFile,
    Excerpt(Excerpt),
}

/// Whole lines of source, each ended by a line feed.
#[derive(Clone)]
pub struct Excerpt {
    pub first_line: u32,
    pub text: String,
    /// The bytes to underline, in their order. No two ranges overlap.
    pub marks: Vec<Range<usize>>,
}

impl Level {
    pub fn name(self) -> &'static str {
        match self {
            Self::Off => "off",
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

impl TryFrom<String> for Level {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.eq_ignore_ascii_case("never") {
            return Ok(Self::Off);
        }
        [Self::Off, Self::Note, Self::Warning, Self::Error]
            .into_iter()
            .find(|level| text.eq_ignore_ascii_case(level.name()))
            .ok_or_else(|| format!("the level `{text}` is not off, note, warning or error"))
    }
}
