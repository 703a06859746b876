//! The numbered log of what has happened to one run of a program.
//!
//! Reading takes nothing out of the log: each reader has a [`Cursor`], which marks how far it has come.
//! The log is bounded, and forgets its oldest events.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::runtime::model::{Notice, ProgramState, Stop};
use crate::runtime::problem::Message;

/// The log keeps at least this many of the last bytes of what log points wrote, and as many of all other output.
pub const KEPT_OUTPUT_BYTES: usize = 64 << 10;
/// It keeps this many of the last events that are not output. Neither kind can push the other out.
const KEPT_CHANGES: usize = 256;

pub enum Event {
    Entered(Phase),
    Output(Output),
    Notice(Notice),
}

/// Where a run stands.
#[derive(Clone)]
pub enum Phase {
    /// The program is held before its first line.
    Starting,
    Running,
    Stopped(Arc<Stop>),
    /// The program has ended, or the debugger has left it.
    Exited {
        code: Option<i32>,
        message: Option<Message>,
    },
    /// The debugger has failed for good. The text says how, and what becomes of the program.
    Faulted(String),
}

impl Phase {
    /// The phase without its details.
    pub fn program_state(&self) -> ProgramState {
        match self {
            Self::Starting => ProgramState::Starting,
            Self::Running => ProgramState::Running,
            Self::Stopped(_) => ProgramState::Stopped,
            Self::Exited { .. } => ProgramState::Exited,
            Self::Faulted(_) => ProgramState::Faulted,
        }
    }
}

/// A piece of a program's output, by its category.
pub enum Output {
    Stdout(Box<[u8]>),
    Stderr(Box<[u8]>),
    /// A `Debug.WriteLine` or a line of ours.
    Debugger(Message),
    LogPoint(Message),
}

/// A place in a log. It lies just after the event that has its number, and events are numbered from 1.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Cursor(u64);

impl Cursor {
    /// The place before the first event.
    pub const START: Self = Self(0);
}

pub struct Entry {
    /// The place just after the event. A reader has passed the event if its cursor is not before this.
    pub end: Cursor,
    pub event: Event,
}

#[derive(Default)]
pub struct EventLog {
    last_number: u64,
    output: KeptOutput,
    /// These are kept apart, so that a program that writes much does not push them out.
    log_points: KeptOutput,
    changes: VecDeque<Entry>,
}

/// The last entries of one kind of output.
#[derive(Default)]
struct KeptOutput {
    entries: VecDeque<Entry>,
    bytes: usize,
    has_lost_some: bool,
}

impl KeptOutput {
    fn record(&mut self, entry: Entry) {
        self.bytes += entry.event.output_bytes();
        self.entries.push_back(entry);
        while let Some(oldest) = self.entries.front() {
            let bytes_without_it = self.bytes - oldest.event.output_bytes();
            if bytes_without_it < KEPT_OUTPUT_BYTES {
                break;
            }
            self.entries.pop_front();
            self.bytes = bytes_without_it;
            self.has_lost_some = true;
        }
    }
}

impl EventLog {
    /// Appends an event, and gives the place just after it.
    pub fn record(&mut self, event: Event) -> Cursor {
        self.last_number += 1;
        let entry = Entry {
            end: self.end(),
            event,
        };
        match entry.event {
            Event::Output(Output::LogPoint(_)) => self.log_points.record(entry),
            Event::Output(_) => self.output.record(entry),
            Event::Entered(_) | Event::Notice(_) => self.record_change(entry),
        }
        self.end()
    }

    fn record_change(&mut self, entry: Entry) {
        // Neither line may hold a value from the program.
        match &entry.event {
            Event::Entered(phase) => {
                log::trace!("event {}: {:?}", self.last_number, phase.program_state())
            }
            Event::Notice(notice) => log::trace!("event {}: {notice:?}", self.last_number),
            Event::Output(_) => {}
        }
        if self.changes.len() == KEPT_CHANGES {
            self.changes.pop_front();
        }
        self.changes.push_back(entry);
    }

    /// The cursor of a reader that has read everything so far.
    pub fn end(&self) -> Cursor {
        Cursor(self.last_number)
    }

    /// The events after a cursor that are still kept, in order.
    pub fn after(&self, cursor: Cursor) -> Vec<&Entry> {
        let all = self
            .output
            .entries
            .iter()
            .chain(&self.log_points.entries)
            .chain(&self.changes);
        let mut unread: Vec<_> = all.filter(|entry| entry.end > cursor).collect();
        unread.sort_by_key(|entry| entry.end.0);
        unread
    }

    /// Whether any output has been forgotten, apart from that of log points.
    pub fn has_lost_output(&self) -> bool {
        self.output.has_lost_some
    }

    pub fn has_lost_log_points(&self) -> bool {
        self.log_points.has_lost_some
    }
}

impl Event {
    /// What the event counts against [`KEPT_OUTPUT_BYTES`].
    fn output_bytes(&self) -> usize {
        match self {
            Self::Output(Output::Stdout(bytes) | Output::Stderr(bytes)) => bytes.len(),
            Self::Output(Output::Debugger(message) | Output::LogPoint(message)) => {
                message.to_string().len()
            }
            Self::Entered(_) | Self::Notice(_) => 0,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stdout(length: usize) -> Event {
        Event::Output(Output::Stdout(vec![b'x'; length].into()))
    }

    fn numbers_after(log: &EventLog, cursor: Cursor) -> Vec<u64> {
        log.after(cursor).iter().map(|entry| entry.end.0).collect()
    }

    #[test]
    fn each_reader_gets_what_follows_its_own_cursor_in_order() {
        let mut log = EventLog::default();
        log.record(Event::Entered(Phase::Running));
        let middle = log.record(stdout(1));
        log.record(Event::Notice(Notice::BreakpointBound(7)));
        log.record(stdout(1));
        assert_eq!(numbers_after(&log, middle), [3, 4]);
        assert_eq!(numbers_after(&log, Cursor::START), [1, 2, 3, 4]);
        assert_eq!(numbers_after(&log, log.end()), [0; 0]);
        assert!(matches!(
            log.after(middle)[0].event,
            Event::Notice(Notice::BreakpointBound(7))
        ));
    }

    #[test]
    fn a_flood_of_output_pushes_out_only_output() {
        let mut log = EventLog::default();
        log.record(Event::Entered(Phase::Running));
        log.record(stdout(KEPT_OUTPUT_BYTES / 2));
        log.record(stdout(KEPT_OUTPUT_BYTES / 2));
        log.record(stdout(KEPT_OUTPUT_BYTES / 2 - 1));
        assert!(!log.has_lost_output());
        log.record(stdout(1));
        assert!(log.has_lost_output());
        assert_eq!(numbers_after(&log, Cursor::START), [1, 3, 4, 5]);
    }

    #[test]
    fn a_flood_of_modules_pushes_out_no_output() {
        let mut log = EventLog::default();
        log.record(stdout(1));
        for _ in 0..KEPT_CHANGES + 2 {
            log.record(Event::Notice(Notice::ModuleLoaded("A.dll".into())));
        }
        let numbers = numbers_after(&log, Cursor::START);
        assert_eq!(numbers.len(), 1 + KEPT_CHANGES);
        assert_eq!(numbers[..2], [1, 4]);
        assert!(!log.has_lost_output());
    }
}
