//! What goes wrong when an item is called, although it is listed well.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use super::{CodeLocation, Part};

/// What an item's method and its types say of its calls. Wherever something is not known, there is no fault.
#[derive(Default)]
pub struct CallFacts {
    /// The types in the arguments that JSON cannot be read into.
    pub unreadable: Vec<TypeFault<Unreadable>>,
    /// The types in the arguments that are read without their data.
    pub dropped: Vec<TypeFault<Loss>>,
    /// The types in the result that are written as `{}`.
    pub empty_results: Vec<TypeFault<Loss>>,
    /// The result's type as C# writes it, if the tool has an output schema and can return null.
    pub null_result: Option<String>,
    pub hidden_exceptions: Vec<Arc<HiddenException>>,
    /// The output schema for a client of an earlier revision than the contract's, where that is another one.
    pub legacy_output_schema: Option<Value>,
    /// By their paths, the result's members whose schema says nothing or comes from a data annotation.
    pub notable_members: BTreeMap<String, (CodeLocation, Part)>,
}

/// A type somewhere in an argument or a result, and what is wrong with it.
#[derive(Clone)]
pub struct TypeFault<Cause> {
    /// Where the value is in the JSON, such as `order.lines[]`. It is empty for a result as a whole.
    pub path: String,
    /// The type, as C# writes it.
    pub type_name: String,
    pub cause: Cause,
    /// The member that has the type, or else the parameter or the return type.
    pub location: CodeLocation,
    pub part: Part,
}

/// Why System.Text.Json refuses to read a type.
#[derive(Clone)]
pub enum Unreadable {
    /// It is abstract or an interface, and names no derived type.
    Abstract,
    /// It is abstract or an interface, and none of its derived types has a discriminator.
    NoDiscriminator,
    NoPublicConstructor,
    SeveralConstructors,
    /// The constructor's parameter of this name matches no property.
    UnmatchedParameter(String),
    /// It has no form in JSON, as a delegate has none.
    Unsupported,
    /// It is an array of several dimensions.
    Matrix,
    /// It is a dictionary with keys of this type.
    Key(String),
    /// It is a collection that cannot be made and filled. The text names one that can.
    Collection(&'static str),
}

/// Why System.Text.Json passes over a type's data.
#[derive(Clone, Copy)]
pub enum Loss {
    Tuple,
    /// Its data is in public fields.
    Fields,
    /// It is one of the framework's structs, whose data is in fields.
    ForeignFields,
    /// Its data is in members that are not public.
    NotPublic,
    /// Its properties have no public setter.
    NoSetters,
    /// It is the type of a property without a setter.
    GetOnlyCollection,
    /// It is a base without members, and only the declared type's members are written.
    BareBase,
}

/// A `throw` whose message the SDK keeps from the client.
pub struct HiddenException {
    /// The exception's type, as C# writes it.
    pub type_name: String,
    /// The `new`.
    pub location: CodeLocation,
    pub part: Part,
    /// Whether the assembly refers to the SDK, so that it could throw an `McpException`.
    pub knows_sdk: bool,
}
