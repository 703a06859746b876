//! The `main` of a helper process that only watches its target, and so may end at any moment.

use std::io::BufRead;
use std::sync::mpsc::{Receiver, channel};

use anyhow::Result;
use serde::de::DeserializeOwned;

use super::guard::STACK_SIZE;
use super::outbox;
use crate::runtime::clr::platform;

/// Passes the requests on standard input to `serve`, which runs on a thread of its own. The process ends when its
/// input does, even in the middle of a request.
pub fn run<R: DeserializeOwned + Send + 'static>(serve: fn(&Receiver<R>)) -> Result<()> {
    outbox::start_logging();
    let (sender, requests) = channel();
    std::thread::Builder::new()
        .stack_size(STACK_SIZE)
        .spawn(move || serve(&requests))?;
    for line in std::io::stdin().lock().lines().map_while(Result::ok) {
        let Ok(request) = serde_json::from_str(&line) else {
            break;
        };
        let _the_other_thread_may_have_ended = sender.send(request);
    }
    // This also cuts a reading short, which is what resumes the target of a server that was killed.
    platform::exit_at_once()
}
