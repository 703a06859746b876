//! The helper process that reads one heap.
//!
//! It only watches its target, so its death harms nothing: a frozen target is then let go.

use std::sync::Mutex;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::{Value, to_value};

use super::guard::guarded;
use super::protocol::{Call, Report};
use super::reader_requests::{Origin, Read, ReaderRequest};
use super::subject::{self, Opened};
use super::{outbox, watching};
use crate::runtime::clr::platform;
use crate::runtime::heap::model::Question;
use crate::runtime::heap::{self, Analyses, JsonListing, Observation};
use crate::support::sync::Locked;

/// A reader that is asked nothing for this long ends, and so gives up its copy of the memory.
pub const LIFETIME: Duration = Duration::from_secs(15 * 60);
const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);
/// So many of the latest answers are kept for their later pages, besides the first answer.
const KEPT_ANSWERS: usize = 8;
/// How often a running process is read if its heap cannot be read whole.
const MAX_ATTEMPTS: u32 = 3;
const COLLECTING: &str =
    "it was caught in a garbage collection, so objects may be missing or counted twice";

/// The `main` of a reader.
pub fn run() -> Result<()> {
    watching::run(serve)
}

/// Answers the requests in turn, and ends the process when none has come for a long time.
fn serve(requests: &Receiver<ReaderRequest>) {
    let mut reader = Reader::default();
    while let Ok(request) = requests.recv_timeout(LIFETIME) {
        match request {
            ReaderRequest::Read(Call { request, responder }) => {
                outbox::answer(responder, guarded(|| reader.read(request)));
            }
            ReaderRequest::Capture(Call { request, responder }) => {
                let capture = || subject::capture(request.process, &request.path, report_progress);
                outbox::answer(responder, guarded(capture));
            }
        }
    }
    platform::exit_at_once()
}

/// Tells the server how far the work has come, at most once in each [`PROGRESS_INTERVAL`].
pub(super) fn report_progress(done: usize, total: usize) {
    static LAST_REPORT: Mutex<Option<Instant>> = Mutex::new(None);
    let mut last_report = LAST_REPORT.locked();
    let since = last_report.get_or_insert_with(Instant::now);
    if since.elapsed() >= PROGRESS_INTERVAL {
        *since = Instant::now();
        outbox::report(&Report::Progress(done, total));
    }
}

#[derive(Default)]
struct Reader {
    /// The heap, once a question has opened it.
    analyses: Option<Analyses>,
    /// The oldest answer comes first.
    answers: Vec<KeptAnswer>,
}

struct KeptAnswer {
    question: Question,
    listing: JsonListing,
    /// The reasons why the answer may be incomplete.
    partial: Vec<String>,
}

/// One try at a question. A process that was frozen for it is still frozen.
struct Attempt {
    opened: Opened,
    listing: Result<JsonListing>,
    partial: Vec<String>,
    /// Whether another reading of the target may give a whole answer where this one has not.
    is_worth_repeating: bool,
}

impl Reader {
    /// Gives one page of the answer to a question, as JSON.
    fn read(&mut self, request: Read) -> Result<Value> {
        let is_same_question = |kept: &&KeptAnswer| kept.question == request.question;
        if let Some(kept) = self.answers.iter().find(is_same_question) {
            let page = kept.listing.page(request.paging, kept.partial.clone());
            return Ok(to_value(page)?);
        }

        let mut paused = Duration::ZERO;
        let mut attempt_count = 1;
        let Attempt {
            mut opened,
            listing,
            partial,
            ..
        } = loop {
            let mut attempt = self.attempt(&request.origin, &request.question)?;
            if !attempt.is_worth_repeating || attempt_count == MAX_ATTEMPTS {
                break attempt;
            }
            paused += attempt.opened.thaw();
            self.analyses = None;
            attempt_count += 1;
        };
        let listing = listing?;
        for damage in &partial {
            log::debug!("the answer is partial: {damage}");
        }

        // The page may read from the process, so the process is thawed only afterwards.
        let mut page = listing.page(request.paging, partial.clone());
        paused += opened.thaw();
        if !paused.is_zero() {
            page.reading.paused_ms = Some(paused.as_millis().max(1) as u64);
        }
        let json = to_value(page)?;
        self.keep(KeptAnswer {
            question: request.question,
            listing,
            partial,
        });
        Ok(json)
    }

    /// Opens the origin unless it is open already, and asks the question of its heap.
    fn attempt(&mut self, origin: &Origin, question: &Question) -> Result<Attempt> {
        let is_new_reading = self.analyses.is_none();
        let observation = match origin {
            Origin::Process(process, _) if is_new_reading && origin.is_running() => {
                Observation::of(process.pid, question)
            }
            _ => Observation::default(),
        };
        let opened = match &self.analyses {
            Some(analyses) => Opened::unfrozen(analyses.heap.clone()),
            None => subject::open(origin, report_progress)?,
        };
        let analyses = self
            .analyses
            .get_or_insert_with(|| Analyses::new(opened.heap.clone(), observation));
        let is_collecting = analyses.heap.is_collecting();
        let mut listing = heap::answer(analyses, question);
        let mut partial = Vec::new();
        if is_collecting {
            listing = listing.context(COLLECTING);
            partial.push(COLLECTING.to_owned());
        }
        partial.extend(analyses.heap.damage());
        // Opening has already waited as long as it may for a collection to end.
        let is_worth_repeating =
            is_new_reading && origin.is_running() && !is_collecting && !partial.is_empty();
        Ok(Attempt {
            opened,
            listing,
            partial,
            is_worth_repeating,
        })
    }

    fn keep(&mut self, answer: KeptAnswer) {
        self.answers.push(answer);
        // The first answer always stays, since a snapshot that has kept no memory could not give it again.
        if self.answers.len() > 1 + KEPT_ANSWERS {
            self.answers.remove(1);
        }
    }
}
