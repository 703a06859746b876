//! What the rules about a package work with.

mod fault;
mod field;
mod publication;
mod shapes;

pub use fault::Fault;
pub use field::Field;
pub use publication::Publication;
pub use shapes::{PUBLISHER_META, misshapen_fields};
