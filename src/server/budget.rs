//! How large a result and its parts may be. A model pays for every token, so no result is larger than 20 KB.
//!
//! The lower layers have no such limits of their own: each request carries the one that it is to keep.

use serde::Serialize;

use crate::runtime::model::{Page, Paging, StopBudget, Window};

/// The most JSON that the items of one result may take, which leaves the result under 20 KB.
pub const RESULT_BYTES: usize = 18_000;

/// The most JSON that one page of a trace may take. A model learns little from a long one.
pub const TRACE_BYTES: usize = 6000;

/// The most JSON that the groups of paths from roots may take, which leaves room for the one path beside them.
pub const PATH_GROUP_BYTES: usize = 6000;

/// The most characters in the message of a breakpoint or of a page.
pub const MESSAGE_CHARACTERS: usize = 1500;

/// What comes with every stop. It leaves room for the answer of a debugged server's tool.
pub const STOP: StopBudget = StopBudget {
    locals: 25,
    locals_bytes: 5000,
    inner_exception_bytes: 4000,
};

/// Asks for as much of the window as fits in one result.
pub fn paging(window: Window) -> Paging {
    Paging {
        window,
        bytes: RESULT_BYTES,
    }
}

/// As much of a list's window as fits in one result.
pub fn page<T: Serialize>(all: Vec<T>, window: Window) -> Page<T> {
    let total = all.len();
    let items = all.into_iter().skip(window.offset);
    Page::within(items, window, total, RESULT_BYTES)
}
