//! The names under which a runtime and its debugger meet. A start time is in clock ticks on Linux and in seconds
//! on macOS.

use std::ffi::CString;

use crate::runtime::clr::ProcessId;

/// The debugger's two, and the two at which a starting runtime waits on macOS.
pub const PIPES: [&str; 4] = ["in", "out", "st", "co"];

pub fn socket(process: ProcessId) -> String {
    format!(
        "dotnet-diagnostic-{}-{}-socket",
        process.pid, process.started
    )
}

pub fn pipe(process: ProcessId, purpose: &str) -> String {
    format!(
        "clr-debug-pipe-{}-{}-{purpose}",
        process.pid, process.started
    )
}

/// For "it has started", and for "go on".
pub fn semaphores(process: ProcessId) -> [CString; 2] {
    ["st", "co"].map(|kind| {
        CString::new(format!(
            "/clr{kind}{:08x}{:016x}",
            process.pid, process.started
        ))
        .unwrap_or_default()
    })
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
        assert_eq!(pipe(process, "st"), "clr-debug-pipe-4660-1800000000-st");
        assert_eq!(
            semaphores(process),
            [
                c"/clrst00001234000000006b49d200",
                c"/clrco00001234000000006b49d200"
            ]
            .map(CString::from)
        );
        assert!(semaphores(process)[0].count_bytes() < MACOS_LIMIT);
    }
}
