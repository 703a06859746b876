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
pub use display::{display, quoted, template_of};
pub use known::task_status;
pub use node::{Line, Node};
pub use scalar::{Decimal, Scalar, integer_layout};
pub use target::{Refetchable, Target};
pub use types::{Definition, Field, Type};
pub use value::{Shape, Value};
