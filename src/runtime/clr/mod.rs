//! The runtime's own debugging libraries and the operating system, behind safe types.
//!
//! This is the home of `unsafe`. The libraries can crash or hang their host, so only a worker loads them.

#![allow(unsafe_code, reason = "COM and system calls")]

mod address;
pub mod architecture;
mod callback;
mod com;
mod context;
mod debugger;
pub mod diagnostics;
mod dump;
mod eval_result;
mod fault;
mod file_names;
mod handles;
mod hints;
mod hresult;
mod interfaces;
mod lookup;
mod memory;
mod object_handle;
mod passive;
mod process_id;
pub mod read_cache;
mod runtime;
pub mod sos;
#[cfg(target_os = "linux")]
mod stalled_suspension;
mod wrappers;

pub mod platform;

pub use address::{CheckedObject, MethodTable, ModuleAddress, ObjectAddress, ThreadAddress};
pub use callback::{Callback, ExceptionStage};
pub use com::Cast;
pub use context::{Context, ResultRegisters};
pub use debugger::Debugger;
pub use dump::Dump;
pub use dump::images::build_id_in_memory;
pub use fault::Fault;
pub use file_names::CORE_LIBRARY;
pub use hints::{counting_bits, in_huge_pages, prefetch};
pub use hresult::{Error, Result};
pub use interfaces::{
    AppDomain2, ArrayValue, BoxValue, Breakpoint, Class, DelegateValue, Eval, Eval2,
    ExceptionValue, Function, IlFrame, Module, Module2, NativeFrame, ObjectValue, Process,
    Process8, ReferenceValue, StackWalk, Stepper, Stepper2, StringValue, Thread, Thread3, Thread4,
    TraceEntry, Type, Value, Value2,
};
pub use lookup::{DumpLookup, Files};
pub use memory::Memory;
pub use object_handle::Handle;
pub use passive::{MemorySnapshot, Passive};
pub use process_id::ProcessId;
pub use runtime::Runtime;
pub use sos::{ClassState, FieldData, ManagedThread, Sos, StackReference};
