//! Ends a worker that has no more reason to live, even while its engine is stuck in the runtime's library.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::inbox::Inbox;
use super::outbox;
use super::protocol::Event;
use super::requests::Open;
use crate::runtime::clr::Callback;
use crate::runtime::clr::platform::{self, Handover};

const POLL: Duration = Duration::from_millis(200);
/// How long the engine is given to end by itself.
const GRACE_PERIOD: Duration = Duration::from_secs(1);

pub struct Watchdog {
    /// Whether the program was launched for this session, and so is to be ended with the server.
    is_owned: Arc<AtomicBool>,
}

impl Watchdog {
    /// Starts a thread that ends a launched program once the server has gone, and the worker once the program has.
    pub fn start(opening: Open, inbox: &Inbox) -> Self {
        let is_owned = Arc::new(AtomicBool::new(opening.owned.is_some()));
        let watchdog = Self {
            is_owned: is_owned.clone(),
        };
        let forward = inbox.forwarder();
        let is_abandoned = inbox.abandoned_flag();
        std::thread::spawn(move || {
            // The library does not notice the death of a process that its parent has yet to reap.
            while platform::is_alive(opening.process) {
                if is_owned.load(Ordering::SeqCst) && is_abandoned.load(Ordering::SeqCst) {
                    end_launched_program(opening);
                }
                std::thread::sleep(POLL);
            }
            forward(Callback::Exited);
            std::thread::sleep(GRACE_PERIOD);
            log::debug!("the program has ended, and the runtime's library has not returned");
            outbox::announce(Event::Exited);
            Handover::remove(opening.process);
            platform::exit_at_once()
        });
        watchdog
    }

    /// From now on the program outlives the server.
    pub fn disown(&self) {
        self.is_owned.store(false, Ordering::SeqCst);
    }
}

/// Kills what the server launched for the session, if anything, and removes the files that its runtime leaves.
pub fn end_launched_program(opening: Open) {
    let Some(owned) = opening.owned else {
        return;
    };
    platform::kill_group(owned);
    for process in [owned, opening.process] {
        platform::remove_leftovers(process, &std::env::temp_dir());
    }
}
