//! What a scan has to say besides its result.

use std::path::Path;

/// A problem with one file or folder, which does not end the scan.
pub struct Warning {
    pub kind: WarningKind,
    /// The file or folder that the warning is about.
    pub path: String,
    pub message: String,
}

impl Warning {
    pub fn new(kind: WarningKind, path: impl AsRef<Path>, message: impl Into<String>) -> Self {
        Self {
            kind,
            path: path.as_ref().to_string_lossy().into_owned(),
            message: message.into(),
        }
    }
}

/// The cause of a warning. Warnings are shown in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum WarningKind {
    Unreadable,
    BuildsDiffer,
    UnusablePdb,
    RegisteredElsewhere,
    NotBuilt,
    NothingFound,
    NotText,
    /// A part of a file that `sync` cannot be sure of.
    NotSynced,
}

impl WarningKind {
    /// The stable name by which programs know the kind, and its code in MSBuild.
    pub fn name_and_code(self) -> (&'static str, &'static str) {
        match self {
            Self::Unreadable => ("unreadable", "MCPD0001"),
            Self::BuildsDiffer => ("builds-differ", "MCPD0002"),
            Self::UnusablePdb => ("unusable-pdb", "MCPD0003"),
            Self::RegisteredElsewhere => ("registered-elsewhere", "MCPD0004"),
            Self::NotBuilt => ("not-built", "MCPD0005"),
            Self::NothingFound => ("nothing-found", "MCPD0006"),
            Self::NotText => ("not-text", "MCPD0007"),
            Self::NotSynced => ("not-synced", "MCPD0106"),
        }
    }
}
