//! The runtime's data access library, through the interface that the SOS debugger extension uses.
//!
//! The library checks the addresses that it is given, so unlike ICorDebug it may be asked about any.
//! `records` and `interfaces` declare what the runtime's headers do. Each other file adds safe methods to [`Sos`].

mod code;
mod collector;
mod initialization;
mod interfaces;
mod lists;
mod modules;
mod records;
mod roots;
mod threads;
mod types;

pub use collector::{GcHeap, GenerationData};
pub use initialization::ClassState;
pub use interfaces::Sos;
pub use roots::{GcHandle, HandleKind, StackReference};
pub use threads::ManagedThread;
pub use types::FieldData;
