//! Objects read as C# values. Nothing here runs code in the target.

mod collections;
mod display;
mod known;
mod node;
mod scalar;
mod target;
mod types;
mod value;

pub use collections::{Item, Sequence};
pub use display::{display, template_of};
pub use node::Node;
pub use scalar::{Decimal, Scalar};
pub use target::{Fresh, Target};
pub use types::{Definition, Type};
pub use value::{Shape, Value};
