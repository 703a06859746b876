//! What the compiler service is asked and what it answers. `csharp/Protocol.cs` has the other side.
//!
//! Every type, path, directive and declaration here is C# source, made by `spelling.rs`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// By a variable's name, the type of what it holds, where that may differ from the type that it was declared with.
pub type RuntimeTypes = BTreeMap<String, String>;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Request<'a> {
    /// The name for the new assembly.
    pub assembly_name: &'a str,
    /// The expression as it was typed.
    pub text: &'a str,
    pub scope: &'a Scope,
    pub runtime_types: &'a RuntimeTypes,
    pub line: Option<&'a Line>,
    /// The files to compile against, each an assembly or only its metadata. The first is the frame's own.
    pub libraries: &'a [PathBuf],
}

/// Where the frame is in its source. It matters only to a method that asks for its caller's file or line.
#[derive(PartialEq, Serialize)]
pub struct Line {
    pub file: String,
    pub number: u32,
}

/// All of a frame that decides what an expression means there.
#[derive(Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Scope {
    /// The reflection name of the method's type, with generated names made speakable.
    pub type_name: String,
    pub method_token: u32,
    pub language_version: Option<String>,
    pub checks_overflow: bool,
    /// The `using` directives of each namespace around the method, innermost first, and then those of its file.
    pub imports: Vec<Vec<String>>,
    pub constants: Vec<Constant>,
    pub variables: Vec<Variable>,
    pub parameters: Vec<Parameter>,
}

#[derive(Clone, PartialEq, Serialize)]
pub struct Constant {
    pub name: String,
    pub declaration: String,
}

/// A variable that the expression may name.
#[derive(Clone, Default, PartialEq, Serialize)]
pub struct Variable {
    pub name: String,
    /// How the variable is reached: it is a parameter, or a field of one.
    pub path: String,
    pub r#type: String,
    /// The position of that parameter.
    pub parameter: usize,
    /// Why the variable cannot be used, if it cannot. Only its name is set then.
    pub problem: Option<String>,
}

/// Something that the compiled method can be given: a variable, a closure or a state machine.
#[derive(Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Parameter {
    pub name: String,
    pub r#type: String,
    pub passing: Passing,
    /// Whether a lambda can hold a copy of it, which is not so for a `ref struct` or a pointer.
    pub can_be_copied: bool,
    /// The token of the type of a closure or a state machine. It is 0 for a variable.
    pub closure_token: u32,
}

/// How the compiled method gets a parameter.
///
/// The runtime passes a number or an object to a `ref` parameter through a copy, and afterwards writes that copy over
/// whatever the call has stored in the variable by another way. So a variable on the stack goes by its address.
#[derive(Clone, Copy, PartialEq, Serialize)]
pub enum Passing {
    /// The address of a variable on the stack.
    Address,
    /// The address of a `ref` variable on the stack.
    AddressOfReference,
    /// A `ref` to a struct, wherever it lies.
    Reference,
    /// A copy of the value.
    Value,
}

/// One of these three is set.
#[derive(Deserialize)]
pub struct Reply {
    pub compiled: Option<Compiled>,
    /// What is wrong with the expression.
    pub refusal: Option<String>,
    /// What went wrong in the service.
    pub failure: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Compiled {
    /// The assembly, in Base64.
    pub image: String,
    /// The static method to call. Its type parameters are the frame's.
    pub method_token: u32,
    /// The positions of the parameters that the method takes.
    pub parameters: Vec<usize>,
    pub shape: Shape,
    /// The name of the result's type, where the result is returned as another.
    pub type_name: Option<String>,
    /// The variables that are cast to their run-time types.
    pub runtime_types_used: Vec<String>,
    pub uses_line: bool,
}

/// What the compiled method returns.
#[derive(Clone, Copy, Deserialize)]
pub enum Shape {
    /// The value, boxed if need be.
    Value,
    /// Null, for a call that has no result.
    Void,
    /// An array of the sequence and, if that is lazy, of an array of its first items.
    Sequence,
    /// The string that a span of characters holds.
    Text,
    /// An array of a span's items.
    Span,
    /// A pointer's address.
    Pointer,
}
