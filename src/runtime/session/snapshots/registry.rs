//! The snapshots that are kept, and the choice of which is to answer a question.

use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, bail};

use super::subject::{MemoryVersion, Subject};
use crate::runtime::heap::model::Question;
use crate::runtime::model::Window;
use crate::runtime::problem::Problem;
use crate::runtime::worker::reader::LIFETIME;
use crate::runtime::worker::reader_requests::{Hold, Origin};

const MAX_SNAPSHOTS: usize = 4;

/// One reading of a subject. `Reader` is the link to the process that holds the reading.
pub struct Snapshot<Reader> {
    pub id: String,
    pub reader: Reader,
    pub origin: Origin,
    pub subject: Subject,
    /// The version that the subject's memory had when it was read.
    pub memory_version: Option<MemoryVersion>,
    /// The question for which the snapshot was taken.
    pub first_question: Question,
    pub taken: Instant,
}

impl<Reader> Snapshot<Reader> {
    /// Whether the subject's memory is known to be unchanged since it was read.
    pub fn is_current(&self) -> bool {
        self.memory_version.is_some() && self.memory_version == self.subject.memory_version()
    }

    fn can_answer(&self, question: &Question) -> bool {
        let has_copy = matches!(self.origin, Origin::Process(_, Hold::Copy));
        has_copy || self.is_current() || self.first_question.answers_without_memory(question)
    }

    /// Whether a question about `subject` is meant for this snapshot.
    fn is_meant(&self, subject: &Subject, question: &Question, window: Window) -> bool {
        match subject {
            Subject::Snapshot(id) | Subject::Baseline(id) => {
                self.id.eq_ignore_ascii_case(id.trim())
            }
            Subject::Dump { path, lookup } => match &self.subject {
                Subject::Dump {
                    path: own_path,
                    lookup: own_lookup,
                } => own_path == path && own_lookup == lookup && self.is_current(),
                _ => false,
            },
            Subject::Session(_) | Subject::Process(_) => {
                if subject.pid() != self.subject.pid() {
                    return false;
                }
                if self.is_current() {
                    return true;
                }
                // A running process is read again, unless the question builds on an earlier answer.
                let is_running = subject.memory_version().is_none();
                let is_follow_up = question.policy().has_address || window.offset > 0;
                is_running && is_follow_up && self.can_answer(question)
            }
        }
    }
}

/// How a question is to be answered.
pub enum Choice<Reader> {
    Kept(Arc<Snapshot<Reader>>),
    /// A new snapshot of this subject is to be taken, and given this id.
    New {
        id: String,
        subject: Subject,
    },
}

pub struct Registry<Reader> {
    last_number: u32,
    /// The snapshot that was used least recently comes first.
    kept: Vec<Arc<Snapshot<Reader>>>,
}

impl<Reader> Default for Registry<Reader> {
    fn default() -> Self {
        Self {
            last_number: 0,
            kept: Vec::new(),
        }
    }
}

impl<Reader> Registry<Reader> {
    /// Keeps a snapshot. If there is no room, it replaces the snapshot that was used least recently.
    pub fn keep(&mut self, snapshot: Arc<Snapshot<Reader>>) {
        self.kept.push(snapshot);
        if self.kept.len() > MAX_SNAPSHOTS {
            self.kept.remove(0);
        }
    }

    /// Forgets the snapshots whose readers have ended.
    pub fn forget_ended(&mut self, is_open: impl Fn(&Reader) -> bool) {
        self.kept.retain(|snapshot| is_open(&snapshot.reader));
    }

    /// Chooses the most recently used snapshot that is meant, if that can answer, and otherwise a new one.
    pub fn choose(
        &mut self,
        subject: &Subject,
        question: &Question,
        window: Window,
    ) -> Result<Choice<Reader>> {
        let is_meant = |kept: &Arc<Snapshot<Reader>>| kept.is_meant(subject, question, window);
        let Some(index) = self.kept.iter().rposition(is_meant) else {
            if let Subject::Snapshot(_) | Subject::Baseline(_) = subject {
                let minutes = LIFETIME.as_secs() / 60;
                bail!(
                    "there is none: the last {MAX_SNAPSHOTS} are kept, each for {minutes} minutes after its last use. Read the process or dump again"
                );
            }
            return Ok(self.choose_new(subject.clone()));
        };
        if self.kept[index].can_answer(question) {
            let snapshot = self.kept.remove(index);
            self.kept.push(snapshot.clone());
            return Ok(Choice::Kept(snapshot));
        }
        if let Subject::Baseline(_) = subject {
            bail!(Problem::NoBaselineHistogram);
        }
        // The snapshot has kept no memory, so its process is read again.
        Ok(self.choose_new(self.kept[index].subject.clone()))
    }

    fn choose_new(&mut self, subject: Subject) -> Choice<Reader> {
        self.last_number += 1;
        let id = format!("h{}", self.last_number);
        Choice::New { id, subject }
    }
}
