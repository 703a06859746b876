//! Reads as much of a C# file as it takes to point at a token. It knows nothing of MCP or of assemblies.
//!
//! The files have been compiled, so they are taken to be valid. What is not understood is not found.

mod calls;
mod condition;
mod declaration;
mod directives;
mod file;
mod inner_functions;
mod lexer;
mod lines;
mod members;
#[cfg(test)]
mod tests;
mod texts;
mod tokens;

pub use declaration::{Attribute, Declaration, DeclarationKind};
pub use file::CSharpFile;
pub use lines::Lines;
pub use tokens::Tokens;
