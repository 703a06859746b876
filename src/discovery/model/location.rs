//! Locations in a program's code.

use std::ops::Range;

/// A line of a source file.
#[derive(Clone, PartialEq)]
pub struct SourceLine {
    /// The file's path as the PDB has it.
    pub file: String,
    /// The file's path from the project's folder, with `/` between folders.
    pub relative_file: String,
    pub line: u32,
}

/// A method, an instruction or a class, with its line if a PDB gives one.
#[derive(Clone, Default, PartialEq)]
pub struct CodeLocation {
    /// The method's name, as `Namespace.Class.Method`, or the class's.
    pub method: String,
    pub source: Option<SourceLine>,
    pub address: Option<CodeAddress>,
}

/// What identifies a method, an instruction or a class among a program's assemblies.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct CodeAddress {
    /// The assembly's simple name.
    pub assembly: String,
    pub element: CodeElement,
}

/// A piece of an assembly's code. Methods and classes are given by their rows in the metadata.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum CodeElement {
    Class(u32),
    Method(u32),
    Instruction { method: u32, offset: u32 },
}

/// The part of the source at a [`CodeLocation`] that a finding is about.
#[derive(Clone, Default, PartialEq)]
pub enum Part {
    /// The name in the declaration of the method or the class.
    #[default]
    Name,
    /// The method's return type.
    ReturnType,
    /// The parameter of this C# name. For a class, it is a parameter of one of its constructors.
    Parameter(String),
    /// The class's field or property of this C# name, which may be a positional member of a record.
    Member(String),
    /// The method's attribute of this name, which is written without `Attribute`.
    Attribute(&'static str),
    /// The named argument of one of the SDK's attributes on the method, such as `ReadOnly`.
    AttributeArgument(&'static str),
    /// These characters inside a string of one of the SDK's attributes, or else of another, or of the statement.
    Text(String),
    /// Some characters of a text that the server shows, wherever that text is written.
    InText(TextPart),
    /// The call of the method of this name in the instruction's statement. For `new`, the name is the type's.
    Call(String),
    /// The first parameter whose type is made of the type of this C# name, or else the return type.
    UseOfType(String),
    /// A field or a property of a class in the method's result, both by their C# names.
    ResultMember { class: String, member: String },
}

/// Some characters of a text.
#[derive(Clone, PartialEq)]
pub struct TextPart {
    /// The C# name of the parameter that the text belongs to, if it belongs to one.
    pub parameter: Option<String>,
    pub text: String,
    pub bytes: Range<usize>,
}

impl TextPart {
    pub fn characters(&self) -> &str {
        &self.text[self.bytes.clone()]
    }
}
