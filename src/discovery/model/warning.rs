//! What a scan has to say besides its result.

pub struct Warning {
    pub kind: WarningKind,
    /// The file or folder that it is about.
    pub path: String,
    pub message: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum WarningKind {
    Unreadable,
    BuildsDiffer,
    UnusablePdb,
    RegisteredElsewhere,
    NotBuilt,
    NothingFound,
    NotText,
}

impl WarningKind {
    /// The stable name by which programs know it, and its code in MSBuild.
    pub fn name_and_code(self) -> (&'static str, &'static str) {
        match self {
            Self::Unreadable => ("unreadable", "MCPD0001"),
            Self::BuildsDiffer => ("builds-differ", "MCPD0002"),
            Self::UnusablePdb => ("unusable-pdb", "MCPD0003"),
            Self::RegisteredElsewhere => ("registered-elsewhere", "MCPD0004"),
            Self::NotBuilt => ("not-built", "MCPD0005"),
            Self::NothingFound => ("nothing-found", "MCPD0006"),
            Self::NotText => ("not-text", "MCPD0007"),
        }
    }
}
