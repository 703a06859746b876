//! Binds C#'s operators by their operands' types. The arithmetic itself is in `arithmetic`.

mod binary;
mod conditional;
mod predefined;
mod unary;
mod user_defined;

pub use user_defined::binary_method;
