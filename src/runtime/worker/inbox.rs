//! All that a worker waits for, in one queue: the server's requests and the runtime's callbacks.

use std::collections::VecDeque;
use std::io::BufRead;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::messages::{Numbered, Request};
use crate::runtime::clr::{Callback, platform};
use crate::runtime::debug::Callbacks;

const CALLBACK_PATIENCE: Duration = Duration::from_secs(5);

pub enum Input {
    Request(u64, Request),
    Callback(Callback),
    /// The server is gone, or we have been told to end.
    Closed,
}

pub struct Inbox {
    sender: Sender<Input>,
    receiver: Receiver<Input>,
    /// What came while something else was awaited.
    held: VecDeque<Input>,
}

impl Inbox {
    pub fn listen() -> Self {
        let (sender, receiver) = channel();
        let (on_signal, on_input) = (sender.clone(), sender.clone());
        platform::on_termination(move || drop(on_signal.send(Input::Closed)));
        std::thread::spawn(move || {
            let requests =
                std::io::stdin().lock().lines().map_while(|line| serde_json::from_str::<Numbered>(&line.ok()?).ok());
            for input in requests.map(|each| Input::Request(each.number, each.request)).chain([Input::Closed]) {
                let _the_worker_may_be_ending = on_input.send(input);
            }
        });
        Self { sender, receiver, held: VecDeque::new() }
    }

    pub fn forwarder(&self) -> impl Fn(Callback) + Send + Sync + use<> {
        let sender = self.sender.clone();
        move |callback| drop(sender.send(Input::Callback(callback)))
    }

    /// A callback that raced with a pause waits until the program is continued.
    pub fn next(&mut self, is_stopped: bool) -> Input {
        let is_due = |input: &Input| {
            !is_stopped || !matches!(input, Input::Callback(callback) if !matches!(callback, Callback::Exited))
        };
        self.take(None, is_due).unwrap_or(Input::Closed)
    }

    /// The first input that is wanted, if one comes in time. The others keep their order.
    pub fn take(&mut self, patience: Option<Duration>, is_wanted: impl Fn(&Input) -> bool) -> Option<Input> {
        if let Some(index) = self.held.iter().position(&is_wanted) {
            return self.held.remove(index);
        }
        let deadline = patience.map(|patience| Instant::now() + patience);
        loop {
            let input = match deadline {
                None => self.receiver.recv().ok()?,
                Some(deadline) => {
                    self.receiver.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok()?
                }
            };
            if is_wanted(&input) {
                return Some(input);
            }
            self.held.push_back(input);
        }
    }

    pub fn take_callback(&mut self) -> Option<Callback> {
        self.within(Duration::ZERO)
    }

    pub fn wait_for_callback(&mut self) -> Result<Callback> {
        self.within(CALLBACK_PATIENCE).context("the runtime did not answer")
    }

    pub fn is_closed(&mut self) -> bool {
        let closed = self.take(Some(Duration::ZERO), |input| matches!(input, Input::Closed));
        closed.map(|input| self.held.push_back(input)).is_some()
    }
}

impl Callbacks for Inbox {
    fn within(&mut self, patience: Duration) -> Option<Callback> {
        match self.take(Some(patience), |input| matches!(input, Input::Callback(_))) {
            Some(Input::Callback(callback)) => Some(callback),
            _ => None,
        }
    }

    fn put_back(&mut self, callback: Callback) {
        self.held.push_front(Input::Callback(callback));
    }
}
