//! What `check` has to say. A change is shown in the same form.

use std::path::Path;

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
    /// The file on this machine. A build that maps its paths is looked for above its assembly and the working folder.
    pub fn find(&self, assembly: &str) -> String {
        if Path::new(&self.file).is_absolute() && Path::new(&self.file).is_file() {
            return self.file.clone();
        }
        let here = std::env::current_dir().unwrap_or_default();
        let above = |start: &Path, file: &str| {
            start
                .ancestors()
                .map(|folder| folder.join(file))
                .find(|file| file.is_file())
        };
        let in_checkout =
            |file: &str| above(assembly.as_ref(), file).or_else(|| above(&here, file));
        let found = self
            .path_in_checkout()
            .and_then(in_checkout)
            .or_else(|| above(assembly.as_ref(), &self.relative_file));
        found.map_or_else(
            || self.file.clone(),
            |file| file.to_string_lossy().into_owned(),
        )
    }

    /// `ContinuousIntegrationBuild` writes the repository's root as `/_/`, and further roots as `/_1/` and so on.
    fn path_in_checkout(&self) -> Option<&str> {
        self.file
            .strip_prefix("/_")?
            .trim_start_matches(|digit: char| digit.is_ascii_digit())
            .strip_prefix('/')
    }
}
