//! What can be wrong with the text of an expression.

/// The most characters that an expression may have.
pub const MAX_LENGTH: usize = 4096;
/// The most levels that an expression's tree may have.
pub const MAX_DEPTH: u32 = 100;

pub type Result<T> = std::result::Result<T, SyntaxError>;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("column {column}: {cause}")]
pub struct SyntaxError {
    /// Counted in characters, from 1.
    pub column: usize,
    pub cause: String,
    /// Whether the text is C# as far as it has been read, so that a compiler may take it.
    pub is_unsupported: bool,
}

impl SyntaxError {
    /// `position` is counted in characters, from 0.
    pub fn at(position: usize, cause: &str) -> Self {
        Self {
            column: position + 1,
            cause: cause.to_owned(),
            is_unsupported: false,
        }
    }

    /// The error for a construct that C# has and the parser does not.
    pub fn unsupported(position: usize, construct: &str) -> Self {
        let cause = format!(
            "{construct} is valid C#, but is not supported by the debugger's own evaluator"
        );
        Self {
            is_unsupported: true,
            ..Self::at(position, &cause)
        }
    }
}
