//! The process that reads one heap. It only watches, so its death harms nothing: a frozen target is
//! let go.

use std::io::BufRead;
use std::rc::Rc;
use std::sync::Mutex;
use std::sync::mpsc::channel;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::{Value, to_value};

use super::guard::{STACK_SIZE, guarded};
use super::outbox::{self, answer, report};
use super::protocol::Report;
use super::reader_requests::{Origin, Read, ReaderRequest};
use super::subject::{self, Opened};
use crate::runtime::clr::platform;
use crate::runtime::heap::model::{Paging, Question};
use crate::runtime::heap::{Heap, Listing};
use crate::support::sync::Locked;

/// A snapshot that nobody has asked about for this long is given up, with its copy of the memory.
pub const LIFETIME: Duration = Duration::from_secs(15 * 60);
const PROGRESS_EVERY: Duration = Duration::from_millis(100);
const KEPT_LISTINGS: usize = 8;
/// How often a live heap that cannot be walked whole is tried.
const ATTEMPTS: u32 = 3;
const COLLECTING: &str =
    "it was caught in a garbage collection, so objects may be missing or counted twice";

pub fn run() -> Result<()> {
    outbox::start_logging();
    let (sender, requests) = channel();
    std::thread::Builder::new()
        .stack_size(STACK_SIZE)
        .spawn(move || {
            let mut reader = Reader::default();
            while let Ok(request) = requests.recv_timeout(LIFETIME) {
                reader.perform(request);
            }
            platform::exit_at_once()
        })?;
    let lines = std::io::stdin()
        .lock()
        .lines()
        .map_while(|line| serde_json::from_str(&line.ok()?).ok());
    lines.for_each(|request| drop(sender.send(request)));
    // In the middle of a reading too: that is what resumes the target of a server that was killed.
    platform::exit_at_once()
}

fn tell_progress(done: usize, total: usize) {
    static LAST: Mutex<Option<Instant>> = Mutex::new(None);
    let mut last = LAST.locked();
    if last.get_or_insert_with(Instant::now).elapsed() >= PROGRESS_EVERY {
        *last = Some(Instant::now());
        report(&Report::Progress(done, total));
    }
}

#[derive(Default)]
struct Reader {
    heap: Option<Rc<Heap>>,
    /// Each with why it is partial.
    listings: Vec<(Question, Listing, Vec<String>)>,
}

impl Reader {
    fn perform(&mut self, request: ReaderRequest) {
        match request {
            ReaderRequest::Read(call) => {
                let Read {
                    origin,
                    question,
                    paging,
                } = call.request;
                answer(
                    call.responder,
                    guarded(|| self.read(&origin, question, paging)),
                );
            }
            ReaderRequest::Capture(call) => {
                let request = call.request;
                let captured =
                    guarded(|| subject::capture(request.process, &request.path, tell_progress));
                answer(call.responder, captured);
            }
        }
    }

    fn read(&mut self, origin: &Origin, question: Question, paging: Paging) -> Result<Value> {
        if let Some((_, listing, partial)) = self.listings.iter().find(|known| known.0 == question)
        {
            return Ok(to_value(listing.page(paging, None, partial.clone()))?);
        }
        let (mut paused, mut attempts) = (Duration::ZERO, 0);
        loop {
            let is_first = self.heap.is_none();
            let mut opened = self.heap.clone().map_or_else(
                || subject::open(origin, tell_progress),
                |heap| Ok(Opened::again(heap)),
            )?;
            let (heap, is_collecting) = (opened.heap.clone(), opened.heap.is_collecting());
            self.heap = Some(heap.clone());
            let listing = heap.answer(&question);
            let listing = if is_collecting {
                listing.context(COLLECTING)
            } else {
                listing
            };
            let partial: Vec<_> = is_collecting
                .then(|| COLLECTING.to_owned())
                .into_iter()
                .chain(heap.damage())
                .collect();
            attempts += 1;
            if is_first
                && origin.is_running()
                && !is_collecting
                && !partial.is_empty()
                && attempts < ATTEMPTS
            {
                paused += opened.thaw();
                self.heap = None;
                continue;
            }
            let listing = listing?;
            for damage in &partial {
                log::debug!("the answer is partial: {damage}");
            }
            let mut page = listing.page(paging, None, partial.clone());
            paused += opened.thaw();
            page.reading.paused_ms = (!paused.is_zero()).then(|| paused.as_millis().max(1) as u64);
            let page = to_value(page)?;
            // The first stays: a snapshot that kept no memory could not answer it again.
            self.listings.extend([(question, listing, partial)]);
            self.listings
                .drain(1..self.listings.len().saturating_sub(KEPT_LISTINGS).max(1));
            return Ok(page);
        }
    }
}
