//! NetTrace, the format in which the runtime streams its events (`NetTraceFormat_v5.md` in microsoft/perfview).
//!
//! [`Reader`] and [`Writer`] work a block at a time, and keep only the kinds of event and the distinct stacks.
//! [`RuntimeEvent`] gives the payloads their meaning. Nothing here knows of processes.

mod error;
mod events;
mod fields;
mod header;
mod reader;
mod tables;
mod writer;

pub use error::Error;
pub use events::{
    Allocation, Meaning, MethodCode, ModuleFile, NativeMap, RuntimeEvent, SampleMarks,
};
pub use fields::Utf16;
pub use header::Header;
pub use reader::{Event, Reader};
pub use tables::{StackId, Tables};
pub use writer::Writer;
