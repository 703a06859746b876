//! What the operating system says has ended a process.

/// A fatal signal, or on Windows a fatal exception code, as a dump records it.
#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    /// The operating system's id for the thread that caused it.
    pub thread_id: u32,
    /// Such as `SIGSEGV`.
    pub name: String,
    /// The memory that could not be reached, where that is the cause.
    pub address: Option<u64>,
}
