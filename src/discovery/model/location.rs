//! Locations in a program's code.

/// A line of a source file.
#[derive(Clone, PartialEq)]
pub struct SourceLine {
    /// The file's path as the PDB has it.
    pub file: String,
    /// The file's path from the project's folder, with `/` between folders.
    pub relative_file: String,
    pub line: u32,
}

/// A method, and a line in that method if a PDB gives one.
#[derive(Clone, Default, PartialEq)]
pub struct CodeLocation {
    /// The method's name, as `Namespace.Class.Method`.
    pub method: String,
    pub source: Option<SourceLine>,
}
