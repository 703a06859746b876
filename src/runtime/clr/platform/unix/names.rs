//! The names under which a runtime and its debugger meet. A start time is in clock ticks on Linux and in seconds
//! on macOS.

use std::ffi::CString;

use crate::runtime::clr::ProcessId;

/// One of the named pipes of a runtime.
#[derive(Clone, Copy)]
pub enum Pipe {
    /// The debugger's messages to the runtime.
    In,
    /// The runtime's messages to the debugger.
    Out,
    /// On macOS, a starting runtime says here that it has started.
    Started,
    /// On macOS, a starting runtime waits here until it may go on.
    Proceed,
}

impl Pipe {
    pub const ALL: [Self; 4] = [Self::In, Self::Out, Self::Started, Self::Proceed];

    pub fn name(self, process: ProcessId) -> String {
        let suffix = match self {
            Self::In => "in",
            Self::Out => "out",
            Self::Started => "st",
            Self::Proceed => "co",
        };
        format!(
            "clr-debug-pipe-{}-{}-{suffix}",
            process.pid, process.started
        )
    }
}

/// The name of the runtime's diagnostics socket.
pub fn socket(process: ProcessId) -> String {
    format!(
        "dotnet-diagnostic-{}-{}-socket",
        process.pid, process.started
    )
}

/// The name of the semaphore by which a starting runtime says that it has started.
pub fn started_semaphore(process: ProcessId) -> CString {
    semaphore("st", process)
}

/// The name of the semaphore at which a starting runtime waits until it may go on.
pub fn proceed_semaphore(process: ProcessId) -> CString {
    semaphore("co", process)
}

fn semaphore(kind: &str, process: ProcessId) -> CString {
    let name = format!("/clr{kind}{:08x}{:016x}", process.pid, process.started);
    CString::new(name).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_the_runtimes_and_fit_macos() {
        const MACOS_LIMIT: usize = 31;
        let process = ProcessId {
            pid: 4660,
            started: 1_800_000_000,
        };
        assert_eq!(socket(process), "dotnet-diagnostic-4660-1800000000-socket");
        assert_eq!(
            Pipe::Started.name(process),
            "clr-debug-pipe-4660-1800000000-st"
        );
        assert_eq!(
            &*started_semaphore(process),
            c"/clrst00001234000000006b49d200"
        );
        assert_eq!(
            &*proceed_semaphore(process),
            c"/clrco00001234000000006b49d200"
        );
        assert!(started_semaphore(process).count_bytes() < MACOS_LIMIT);
    }
}
