//! What can be wrong with the text of an expression.

/// The most characters that an expression may have.
pub const MAX_LENGTH: usize = 4096;
/// The most levels that an expression's tree may have.
pub const MAX_DEPTH: u32 = 100;

pub type Result<T> = std::result::Result<T, SyntaxError>;

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("column {column}: {cause}")]
pub struct SyntaxError {
    /// Counted in characters, from 1.
    pub column: usize,
    pub cause: String,
}

impl SyntaxError {
    /// `position` is counted in characters, from 0.
    pub fn at(position: usize, cause: &str) -> Self {
        Self {
            column: position + 1,
            cause: cause.to_owned(),
        }
    }

    /// The error for a construct that C# has and the parser does not.
    pub fn unsupported(position: usize, construct: &str) -> Self {
        let cause = format!(
            "{construct} is valid C#, but is not supported by the debugger's own evaluator"
        );
        Self::at(position, &cause)
    }
}
