//! Ends a worker that has no more reason to live, even while its engine is stuck in the runtime's library.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::inbox::Inbox;
use super::messages::{Event, Opening};
use super::{opening, outbox};
use crate::runtime::clr::Callback;
use crate::runtime::clr::platform::{self, Handover};

const POLL: Duration = Duration::from_millis(200);
/// How long the engine is given to end by itself.
const GRACE: Duration = Duration::from_secs(1);

pub struct Watchdog {
    /// Whether the program was launched for this session, and so is to be ended with the server.
    is_owned: Arc<AtomicBool>,
}

impl Watchdog {
    pub fn start(opening: Opening, inbox: &Inbox) -> Self {
        let is_owned = Arc::new(AtomicBool::new(opening.owned.is_some()));
        let watchdog = Self {
            is_owned: is_owned.clone(),
        };
        let forward = inbox.forwarder();
        let is_abandoned = inbox.abandonment();
        std::thread::spawn(move || {
            // The library does not notice the death of a process that its parent has yet to reap.
            while platform::is_alive(opening.process) {
                if is_owned.load(Ordering::SeqCst) && is_abandoned.load(Ordering::SeqCst) {
                    opening::end(opening);
                }
                std::thread::sleep(POLL);
            }
            forward(Callback::Exited);
            std::thread::sleep(GRACE);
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
