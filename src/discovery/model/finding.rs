//! What `check` and `diff` have to say.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{List, SourceLine};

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

/// What a change means to clients, the gravest last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Impact {
    Wording,
    Compatible,
    Undecided,
    Breaking,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Change {
    pub class: Impact,
    /// Absent for the instructions.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub list: Option<List>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub item: Option<String>,
    /// The item's field, such as `inputSchema`. Empty for the item itself.
    pub field: String,
    pub message: String,
    /// The arguments of a call that worked and no longer does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub example: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub renamed_to: Option<String>,
    /// Why either side may be otherwise.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uncertain: Option<String>,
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

impl Impact {
    pub const ALL: [Self; 4] = [Self::Breaking, Self::Undecided, Self::Compatible, Self::Wording];

    pub fn name(self) -> &'static str {
        ["wording", "compatible", "undecided", "breaking"][self as usize]
    }

    pub fn code(self) -> &'static str {
        ["MCPD2004", "MCPD2003", "MCPD2002", "MCPD2001"][self as usize]
    }

    /// The part of a version that the gravest change raises.
    pub fn bump(gravest: Option<Self>) -> &'static str {
        gravest.map_or("none", |class| ["patch", "minor", "major", "major"][class as usize])
    }
}

impl SourceLine {
    /// The file on this machine. A build that maps its paths is looked for above its assembly.
    pub fn find(&self, assembly: &str) -> String {
        let mut candidates = std::path::Path::new(assembly).ancestors().map(|folder| folder.join(&self.relative_file));
        let is_here = std::path::Path::new(&self.file).is_absolute() && std::path::Path::new(&self.file).is_file();
        let found = (!is_here).then(|| candidates.find(|file| file.is_file())).flatten();
        found.map_or_else(|| self.file.clone(), |file| file.to_string_lossy().into_owned())
    }
}
