//! Gets the answer to a question: from a snapshot for the server, or from a short-lived reader for a command.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use anyhow::{Context, Result};

use super::reader_link::ReaderLink;
use super::registry::{Choice, Registry, Snapshot};
use super::subject::Subject;
use crate::runtime::heap::model::{AnswerTo, Keeps, Question, TypedQuestion};
use crate::runtime::model::Paging;
use crate::runtime::worker::Watcher;
use crate::runtime::worker::reader_requests::Hold;
use crate::support::sync::Locked;

/// Answers one question, and keeps no snapshot.
pub fn read_once<Q: TypedQuestion>(
    subject: &Subject,
    question: Q,
    paging: Paging,
    watcher: Watcher<'_>,
) -> Result<AnswerTo<Q>> {
    let any_question: Question = question.clone().into();
    let hold = if any_question.policy().takes_long {
        Hold::Copy
    } else {
        Hold::Freeze
    };
    let read = || {
        let origin = subject.origin(hold)?;
        let reader = ReaderLink::start()?;
        let answer = reader.read(origin, question, paging, watcher);
        reader.close_and_wait();
        answer
    };
    read().with_context(|| cannot_read(subject))
}

fn cannot_read(subject: &Subject) -> String {
    format!("cannot read {}", subject.name())
}

/// The snapshots that a server keeps.
#[derive(Default)]
pub struct Snapshots(Mutex<Registry<ReaderLink>>);

impl Snapshots {
    /// Answers a question from a snapshot that is kept, or takes a new snapshot and keeps it.
    pub fn read<Q: TypedQuestion>(
        &self,
        subject: &Subject,
        question: Q,
        paging: Paging,
        watcher: Watcher<'_>,
    ) -> Result<AnswerTo<Q>> {
        self.choose_and_read(subject, question, paging, watcher)
            .with_context(|| cannot_read(subject))
    }

    fn choose_and_read<Q: TypedQuestion>(
        &self,
        subject: &Subject,
        question: Q,
        paging: Paging,
        watcher: Watcher<'_>,
    ) -> Result<AnswerTo<Q>> {
        let any_question: Question = question.clone().into();
        let choice = {
            let mut registry = self.0.locked();
            registry.forget_ended(ReaderLink::is_open);
            registry.choose(subject, &any_question, paging.window)?
        };
        match choice {
            Choice::Kept(snapshot) => {
                let mut answer = read_from(&snapshot, question, paging, watcher)?;
                if !snapshot.is_current() {
                    answer.reading.age_seconds = Some(snapshot.taken.elapsed().as_secs());
                }
                Ok(answer)
            }
            Choice::New { id, subject } => {
                let snapshot = start_snapshot(id, subject, any_question)?;
                // If this fails, the snapshot is dropped, which ends its reader and lets its process go.
                let answer = read_from(&snapshot, question, paging, watcher)?;
                self.0.locked().keep(Arc::new(snapshot));
                Ok(answer)
            }
        }
    }
}

/// Starts the reader of a new snapshot. The reader opens the subject when it is first asked.
fn start_snapshot(
    id: String,
    subject: Subject,
    first_question: Question,
) -> Result<Snapshot<ReaderLink>> {
    Ok(Snapshot {
        id,
        origin: subject.origin(hold_for(&first_question))?,
        reader: ReaderLink::start()?,
        memory_version: subject.memory_version(),
        subject,
        first_question,
        taken: Instant::now(),
    })
}

/// How a running process is held for a snapshot that is taken for this question.
pub fn hold_for(question: &Question) -> Hold {
    match question.policy().keeps {
        Keeps::Memory => Hold::Copy,
        Keeps::Answer | Keeps::AnswerForAnyArguments => Hold::Freeze,
    }
}

fn read_from<Q: TypedQuestion>(
    snapshot: &Snapshot<ReaderLink>,
    question: Q,
    paging: Paging,
    watcher: Watcher<'_>,
) -> Result<AnswerTo<Q>> {
    let origin = snapshot.origin.clone();
    let mut answer = snapshot.reader.read(origin, question, paging, watcher)?;
    answer.reading.snapshot_id = Some(snapshot.id.clone());
    Ok(answer)
}
