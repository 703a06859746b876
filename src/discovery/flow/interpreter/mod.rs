//! The abstract interpreter of IL (ECMA-335, partition III).
//!
//! [`Machine`] holds the abstract state of the path that is being run. `program` starts a run, `control` runs one
//! method along all its paths, `instructions` runs one instruction, and `calls` decides which code a call runs.

mod allocation;
mod allocator;
mod arithmetic;
mod callbacks;
mod calls;
mod casts;
mod code;
mod concurrency;
mod control;
mod escape;
mod exceptions;
mod frame;
mod instructions;
mod limits;
mod loops;
mod machine;
mod memory;
mod outsiders;
mod paths;
mod program;
mod registry;
mod statics;
#[cfg(test)]
mod tests;
mod thrown;
mod worklist;

pub use callbacks::methods_of;
pub use calls::Dispatch;
pub use code::{
    Code, Operand, TaskUse, declares_or_inherits, field_key, names_static_field,
    static_constructor, unknown_type,
};
pub use concurrency::Detached;
pub use limits::MAX_REPEATS;
pub use machine::{Machine, Repetition};
pub use memory::part_of;
pub use outsiders::Holder;
pub use registry::{CachedKey, CachedServices};
