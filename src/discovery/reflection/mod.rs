//! Types, methods and attributes as .NET's reflection would show them, across a program's assemblies.
//!
//! Nothing here fails. What cannot be read is absent, and the [`World`] remembers the first such damage.
//!
//! Each file adds what it knows to the types of the files below it: `class.rs` gives a [`Module`] its classes,
//! `method.rs` gives a [`Class`] its methods, and so on.

mod assignability;
mod attributes;
mod callee;
mod class;
mod code;
mod decoded;
mod dispatch;
mod field;
mod members;
mod memo;
mod method;
mod module;
mod nullability;
mod parameter;
mod platform;
mod ty;

pub use attributes::{Attribute, Attributes};
pub use callee::Callee;
pub use class::Class;
pub use field::FieldReference;
pub use members::{Access, Member, Property};
pub use method::Method;
pub use module::{Generics, Module, World};
pub use parameter::Parameter;
pub use platform::{is_platform, is_sdk};
pub use ty::Ty;
