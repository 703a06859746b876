//! A catalog as files, one module a format.

pub mod changes;
mod contract;
pub mod findings;
mod grouping;
pub mod html;
pub mod json;
pub mod markdown;
pub mod msbuild;
pub mod sarif;

use chrono::{DateTime, Utc};

use super::model::{CatalogAssembly, SourceLine};

#[derive(Clone, Copy, Default)]
pub struct Style {
    pub timestamp: Option<DateTime<Utc>>,
    pub relative_paths: bool,
    /// For the JSON. The Markdown always has the details.
    pub details: bool,
}

impl Style {
    fn assembly_path(self, assembly: &CatalogAssembly) -> &str {
        if self.relative_paths {
            &assembly.relative_path
        } else {
            &assembly.path
        }
    }

    fn source_file(self, source: &SourceLine) -> &str {
        if self.relative_paths {
            &source.relative_file
        } else {
            &source.file
        }
    }
}

/// mcp-discover-dotnet ends lines as the platform does, and its users have those files under version control.
fn with_platform_newlines(text: String) -> String {
    if cfg!(windows) {
        text.replace('\n', "\r\n")
    } else {
        text
    }
}
