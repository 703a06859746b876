//! The choices that `mcp-metadata.json` and `mcp-metadata.md` share.

use chrono::{DateTime, Utc};

use crate::discovery::model::{CatalogAssembly, SourceLine};

/// What the user has asked to see in the files that the scan writes.
#[derive(Clone, Copy, Default)]
pub struct Style {
    pub timestamp: Option<DateTime<Utc>>,
    pub relative_paths: bool,
    /// Whether the JSON has each member's details. The Markdown always has them.
    pub details: bool,
}

impl Style {
    pub(super) fn assembly_path(self, assembly: &CatalogAssembly) -> &str {
        if self.relative_paths {
            &assembly.relative_path
        } else {
            &assembly.path
        }
    }

    pub(super) fn source_file(self, source: &SourceLine) -> &str {
        if self.relative_paths {
            &source.relative_file
        } else {
            &source.file
        }
    }
}

/// Ends lines as the platform does. So does mcp-discover-dotnet, whose users have its files under version control.
pub fn with_platform_newlines(text: String) -> String {
    if cfg!(windows) {
        text.replace('\n', "\r\n")
    } else {
        text
    }
}
