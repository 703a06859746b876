//! All that a worker waits for, in one queue: the server's requests and the runtime's callbacks.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::outbox;
use super::requests::DebugRequest;
use crate::runtime::clr::platform::{self, Duplex};
use crate::runtime::clr::{Callback, read_cache};
use crate::runtime::debug::Callbacks;

const CALLBACK_TIMEOUT: Duration = Duration::from_secs(5);

/// One thing for a debug worker to act on.
pub enum Input {
    Request(DebugRequest),
    Callback(Callback),
    /// The server is gone, or we have been told to end.
    Closed,
}

pub struct Inbox {
    sender: Sender<Input>,
    receiver: Receiver<Input>,
    /// What came while something else was awaited.
    set_aside: VecDeque<Input>,
    /// Whether the server has gone without asking for a detach.
    is_abandoned: Arc<AtomicBool>,
}

/// Queues a server's requests until its connection closes, and gives whether it asked for a detach.
fn read_requests(connection: impl BufRead, sender: &Sender<Input>) -> bool {
    let mut has_asked_to_detach = false;
    for line in connection.lines().map_while(Result::ok) {
        let Ok(request) = serde_json::from_str(&line) else {
            log::error!("a request could not be read, so the session ends");
            break;
        };
        has_asked_to_detach |= matches!(request, DebugRequest::Detach(_));
        let _the_worker_may_be_ending = sender.send(Input::Request(request));
    }
    let _the_worker_may_be_ending = sender.send(Input::Closed);
    has_asked_to_detach
}

impl Inbox {
    /// Starts to queue the requests on standard input. A signal to terminate counts as the end of that input.
    pub fn listen() -> Self {
        let (sender, receiver) = channel();
        let on_signal = sender.clone();
        platform::on_termination(move || drop(on_signal.send(Input::Closed)));
        let inbox = Self {
            sender: sender.clone(),
            receiver,
            set_aside: VecDeque::new(),
            is_abandoned: Arc::default(),
        };
        let is_abandoned = inbox.abandoned_flag();
        std::thread::spawn(move || {
            let has_asked_to_detach = read_requests(std::io::stdin().lock(), &sender);
            is_abandoned.store(!has_asked_to_detach, Ordering::SeqCst);
        });
        inbox
    }

    /// A flag that is set once the server has gone without asking for a detach.
    pub fn abandoned_flag(&self) -> Arc<AtomicBool> {
        self.is_abandoned.clone()
    }

    /// A function that makes the server at the other end of a connection this worker's own, until it closes.
    pub fn connector(&self) -> impl FnOnce(Duplex) + Send + use<> {
        let sender = self.sender.clone();
        move |connection| {
            outbox::redirect(connection.writer);
            read_requests(BufReader::new(connection.reader), &sender);
        }
    }

    /// A function that queues a callback, from any thread.
    pub fn forwarder(&self) -> impl Fn(Callback) + Send + Sync + use<> {
        let sender = self.sender.clone();
        move |callback| drop(sender.send(Input::Callback(callback)))
    }

    /// Waits for the next input. During a stop, a callback that raced with the pause stays in the queue until the
    /// program is resumed.
    pub fn next(&mut self, is_stopped: bool) -> Input {
        let is_due = |input: &Input| match input {
            Input::Request(_) | Input::Closed | Input::Callback(Callback::Exited) => true,
            Input::Callback(_) => !is_stopped,
        };
        self.take(None, is_due).unwrap_or(Input::Closed)
    }

    /// The first input that is wanted, if one comes in time. The others keep their order.
    pub fn take(
        &mut self,
        timeout: Option<Duration>,
        is_wanted: impl Fn(&Input) -> bool,
    ) -> Option<Input> {
        // Threads in native code run on during a stop, so no page is kept from one input to the next.
        read_cache::invalidate();
        if let Some(index) = self.set_aside.iter().position(&is_wanted) {
            return self.set_aside.remove(index);
        }
        let deadline = timeout.map(|timeout| Instant::now() + timeout);
        loop {
            let input = self.receive(deadline)?;
            if is_wanted(&input) {
                return Some(input);
            }
            self.set_aside.push_back(input);
        }
    }

    /// The next input from the channel, unless the deadline passes first.
    fn receive(&self, deadline: Option<Instant>) -> Option<Input> {
        let Some(deadline) = deadline else {
            return self.receiver.recv().ok();
        };
        let time_left = deadline.saturating_duration_since(Instant::now());
        self.receiver.recv_timeout(time_left).ok()
    }

    /// A callback that has come already. The program's end stays in the queue, and counts as none.
    pub fn take_callback(&mut self) -> Option<Callback> {
        self.callback_within(Duration::ZERO)
    }

    /// A callback that the runtime is known to have queued.
    pub fn wait_for_callback(&mut self) -> Result<Callback> {
        self.callback_within(CALLBACK_TIMEOUT)
            .context("the runtime did not answer")
    }

    /// The next callback, unless that is the program's end, which stays in the queue.
    fn callback_within(&mut self, timeout: Duration) -> Option<Callback> {
        match self.within(timeout)? {
            Callback::Exited => {
                self.put_back(Callback::Exited);
                None
            }
            callback => Some(callback),
        }
    }

    /// Whether such an input has come. It stays in the queue.
    fn has(&mut self, is_wanted: impl Fn(&Input) -> bool) -> bool {
        self.set_aside.extend(self.receiver.try_iter());
        self.set_aside.iter().any(is_wanted)
    }

    /// Whether the server has gone, or we have been told to end.
    pub fn is_closed(&mut self) -> bool {
        self.has(|input| matches!(input, Input::Closed))
    }
}

impl Callbacks for Inbox {
    fn within(&mut self, timeout: Duration) -> Option<Callback> {
        match self.take(Some(timeout), |input| matches!(input, Input::Callback(_))) {
            Some(Input::Callback(callback)) => Some(callback),
            _ => None,
        }
    }

    fn is_ending(&mut self) -> bool {
        self.has(|input| {
            matches!(
                input,
                Input::Closed | Input::Request(DebugRequest::Detach(_))
            )
        })
    }

    fn put_back(&mut self, callback: Callback) {
        self.set_aside.push_front(Input::Callback(callback));
    }
}
