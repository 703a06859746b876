//! The abstract state of a program: what is known of its variables and objects at one point, on all paths to it.

mod descriptor;
mod entries;
mod heap;
mod likeness;
mod object;
mod state;
mod value;

pub use descriptor::{Descriptor, Implementation, Lifetime};
pub use entries::{Entry, MAX_COMPARISONS, Presence};
pub use heap::{Heap, ObjectId};
pub use object::{Fields, Object, Role};
pub use state::{Join, State};
pub use value::{Address, Facet, Foreign, Function, Invocation, Root, Value};
