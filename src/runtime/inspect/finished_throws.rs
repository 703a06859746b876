//! Finds the frames that an exception has already left.
//!
//! The runtime runs a catch block on top of the stack that threw. So until the block ends, the thread shows the
//! block, then the calls that threw, and then the block's own method once more, at its place in the `try`.

use std::ops::Range;

use anyhow::Result;

use super::frame::Frame;
use crate::metadata::ecma::handlers::HandlerKind;

/// For each frame of a thread that has an exception, whether it belongs to a throw that has been caught.
pub fn finished_frames(frames: &[Frame]) -> Vec<bool> {
    let mut is_finished = vec![false; frames.len()];
    let mut depth = 0;
    while let Some(frame) = frames.get(depth) {
        depth += 1;
        // A method whose code cannot be read has no catch block that is known.
        let Ok(Some(protected)) = try_block_of_catch(frame) else {
            continue;
        };
        let is_in_try = |outer: &Frame| {
            outer.is_in(&frame.module, frame.method) && protected.contains(&outer.offset)
        };
        if let Some(distance) = frames[depth..].iter().position(is_in_try) {
            is_finished[depth..=depth + distance].fill(true);
            depth += distance + 1;
        }
    }
    is_finished
}

/// If a frame is in a catch block, the IL of the `try` that the block belongs to.
fn try_block_of_catch(frame: &Frame) -> Result<Option<Range<u32>>> {
    let assembly = frame.module.assembly()?;
    let body_address = assembly.tables.get(frame.method)?.rva;
    if body_address == 0 {
        return Ok(None);
    }
    let clauses = assembly.image.exception_clauses(body_address)?;
    let running = clauses.into_iter().find(|clause| {
        let catches = matches!(clause.kind, HandlerKind::Catch(_) | HandlerKind::Filter(_));
        catches && clause.handler.contains(&frame.offset)
    });
    Ok(running.map(|clause| clause.protected))
}
