//! Exceptions: those that the program throws during an evaluation, and those that compiled code would have thrown.

use anyhow::Result;

/// An exception. It travels as an error, but it is an evaluation's result and not its failure.
#[derive(Debug, thiserror::Error)]
#[error("it threw {type_name}: {message}")]
pub struct Thrown {
    pub type_name: String,
    pub message: String,
}

/// Fails with the exception that compiled code would have thrown. `name` is its type's name within `System`.
pub fn throw<T>(name: &str, message: &str) -> Result<T> {
    Err(anyhow::Error::from(Thrown {
        type_name: format!("System.{name}"),
        message: message.to_owned(),
    }))
}

pub fn null_reference<T>() -> Result<T> {
    let message = "Object reference not set to an instance of an object.";
    throw("NullReferenceException", message)
}

pub fn overflow<T>() -> Result<T> {
    let message = "Arithmetic operation resulted in an overflow.";
    throw("OverflowException", message)
}

pub fn divide_by_zero<T>() -> Result<T> {
    throw("DivideByZeroException", "Attempted to divide by zero.")
}

/// What an array, a span or a string throws for a bad index.
pub fn index_out_of_range<T>() -> Result<T> {
    let message = "Index was outside the bounds of the array.";
    throw("IndexOutOfRangeException", message)
}

/// What a list throws for a bad index.
pub fn argument_out_of_range<T>() -> Result<T> {
    throw("ArgumentOutOfRangeException", "Index was out of range.")
}

/// What a `Nullable` that is null throws when it is asked for its value.
pub fn no_value<T>() -> Result<T> {
    throw(
        "InvalidOperationException",
        "Nullable object must have a value.",
    )
}
