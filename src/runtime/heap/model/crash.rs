//! The records that describe a crash and an exception. As in `answers`, doc comments become descriptions in schemas.

use super::address::Address;
use super::answers::Call;
use crate::runtime::model::records;

records! {
    TriageFacts {
        ;
        crash: Option<CrashInfo>,
    }

    CrashInfo {
        /// unhandled-exception, fail-fast, stack-overflow, fatal-error or signal.
        kind: String,
        thread_id: u32,
        ;
        thread_name: Option<String>,
        /// Where to look first.
        at: Option<Call>,
        /// FailFast's.
        message: Option<String>,
        signal: Option<String>,
        cycle: Option<CycleInfo>,
        /// Outermost first.
        exceptions: Vec<ExceptionInfo>,
        more_exceptions: bool,
        /// The thread's, innermost first.
        frames: Vec<Call>,
    }

    // The calls that repeat in a stack that has overflowed, in the order in which they call each other.
    CycleInfo {
        calls: Vec<Call>,
        repeats: usize,
        ;
        is_lower_bound: bool,
    }

    // An exception of a crash. `depth` counts the exceptions around it.
    ExceptionInfo {
        address: Address,
        type_name: String,
        message: String,
        depth: u32,
        /// From the first throw on.
        frames: Vec<Call>,
        ;
        remote_stack_trace: Option<String>,
    }
}
