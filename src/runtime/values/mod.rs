//! Objects read as C# values. Nothing here runs code in the target or writes to it.

mod collections;
mod declared_type;
mod definition;
mod digest;
mod display;
mod fields;
mod initialization;
mod layout;
mod linked;
mod location;
mod members;
mod presentation;
mod scalar;
pub mod signatures;
mod statics;
mod target;
mod tree;
mod type_name;
mod types;
mod value;
mod views;

pub use collections::{Item, Sequence};
pub use declared_type::{DeclaredType, VariableSlot};
pub use definition::{Definition, Field};
pub use digest::Digest;
pub use display::{DisplayTemplate, display, quoted};
pub use initialization::NotInitialized;
pub use presentation::{Browsing, browsing};
pub use scalar::{Decimal, IntegerLayout, Scalar, ScalarType};
pub use target::{Refetchable, Target};
pub use tree::{Line, VariableNode};
pub use types::Type;
pub use value::{Shape, Value};
pub use views::{order_of_times, task_status};
