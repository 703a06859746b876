//! What `check` has to say. A change is shown in the same form.

use serde::{Deserialize, Serialize};

use super::SourceLine;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", try_from = "String")]
pub enum Level {
    Off,
    Note,
    Warning,
    Error,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    pub rule: &'static str,
    /// In MSBuild.
    pub code: &'static str,
    pub level: Level,
    pub server: String,
    /// The key of the tool, prompt or resource, or the name of a class.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub item: Option<String>,
    /// The parameters, members or words that it is about.
    pub places: Vec<String>,
    pub message: String,
    pub fix: String,
    /// The source file, or else the input.
    pub file: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
}

impl Level {
    pub fn name(self) -> &'static str {
        ["off", "note", "warning", "error"][self as usize]
    }
}

impl TryFrom<String> for Level {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let named = [Self::Off, Self::Note, Self::Warning, Self::Error]
            .into_iter()
            .find(|level| text.eq_ignore_ascii_case(level.name()));
        (named.or(text.eq_ignore_ascii_case("never").then_some(Self::Off)))
            .ok_or_else(|| format!("the level `{text}` is not off, note, warning or error"))
    }
}

impl SourceLine {
    /// Replaced by `source_lines::locate`.
    pub fn find(&self, assembly: &str) -> String {
        crate::discovery::source_lines::locate(self, assembly)
    }
}
