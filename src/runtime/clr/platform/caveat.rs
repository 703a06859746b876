//! The warning for a platform on which the debugger has not been tested.

use std::env::consts::{ARCH, OS};

/// Says how far the code for this platform falls short of having been tested on it. `docs/platforms.md` agrees.
pub fn caveat() -> Option<String> {
    let state = match (OS, ARCH) {
        ("linux", "x86_64") => return None,
        ("windows", "x86_64") => "have been run under Wine, and never on Windows itself",
        _ => "have only been compiled, and never run",
    };
    Some(format!(
        "on {OS} {ARCH}, the debugger and the heap reader {state}. Try them first on a process that can be restarted"
    ))
}
