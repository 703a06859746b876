//! The operating system. Each system's folder gives the same names, and the rest is written once on top of them.

mod caveat;
mod copy;
mod processes;
mod runtime;
mod scratch;
mod temporary;
mod types;

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

// The parts of the other systems' code that make no call of their own are tested here too.
#[cfg(all(test, target_os = "linux"))]
#[path = "macos/handshake.rs"]
mod macos_handshake;
#[cfg(all(test, not(target_os = "macos")))]
#[path = "macos/records.rs"]
mod macos_records;
#[cfg(all(test, not(windows)))]
#[path = "windows/records.rs"]
mod windows_records;

pub use caveat::caveat;
pub use copy::copy;
#[cfg(target_os = "linux")]
pub use linux::*;
#[cfg(target_os = "macos")]
pub use macos::*;
pub use processes::{describe, is_alive};
pub use runtime::{DIAGNOSTICS_SWITCHES, check_attachable, find_runtime};
pub use scratch::{Scratch, sweep};
pub use temporary::own_temporary_folder;
pub use types::{Duplex, ThreadTime};
#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

// This function returns a raw pointer, so it does not leave `clr`.
#[cfg(unix)]
pub(super) use unix::library::export;
#[cfg(windows)]
pub(super) use windows::library::export;
