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
    NothingFound,
}

impl WarningKind {
    /// The stable name by which programs know it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Unreadable => "unreadable",
            Self::BuildsDiffer => "builds-differ",
            Self::UnusablePdb => "unusable-pdb",
            Self::RegisteredElsewhere => "registered-elsewhere",
            Self::NothingFound => "nothing-found",
        }
    }
}
