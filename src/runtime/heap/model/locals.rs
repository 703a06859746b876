//! The records that give the arguments and locals of threads.

use crate::runtime::model::records;

records! {
    // One thread's calls in the user's own code, innermost first.
    ThreadLocals {
        thread: u32,
        calls: Vec<CallLocals>,
    }

    CallLocals {
        function: String,
        locals: Vec<Local>,
        ;
        file: Option<String>,
        line: Option<u32>,
        // It is an async caller that is not on the thread, and awaits the call before it.
        awaiting: bool,
        // So many calls of a deep stack are left out just before this one.
        calls_left_out: Option<usize>,
    }

    Local {
        name: String,
        value: String,
        r#type: String,
    }
}
