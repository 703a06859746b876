//! The state of one run of a program: its log of events, the phase that they have led to, and the readers' cursors.
//!
//! Nothing here touches a process or a worker.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use super::events::{Cursor, Event, EventLog, Output, Phase};
use super::output::{self, Excerpt, OutputSource};
use crate::runtime::model::{Notice, Paging, StopReason, Window};
use crate::runtime::problem::Message;
use crate::runtime::recording::Recording;
use crate::support::sync::{Cancel, Locked, Signal, wait_until};

/// How long an ending program is waited for.
const EXIT_TIMEOUT: Duration = Duration::from_secs(5);
/// How many characters at the end of the output are taken to explain a program's end.
const LAST_WORDS: usize = 2000;

/// A number that is larger than every earlier one in this process. It puts the stops of all runs in one order.
fn next_sequence_number() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// A *halt* is a stop or the end of the run. Two readers follow the halts, each with its own cursor:
///
/// - Any answer may *show* the user the current stop. Resuming must not pass over a stop that was never shown.
/// - The calls that *wait* report each halt once, whether or not another answer has shown it meanwhile.
pub struct RunState {
    log: EventLog,
    phase: Phase,
    /// The place in the log just after the event that began this phase.
    phase_began: Cursor,
    shown: Cursor,
    /// A call that waits for this run alone borrows this cursor, so that no other call reports its halt.
    awaited: Option<Cursor>,
    last_halt: Option<u64>,
    memory_version: u64,
    /// What the trace that is in progress has seen.
    pub recording: Recording,
}

impl RunState {
    fn new(phase: Phase) -> Self {
        Self {
            log: EventLog::default(),
            phase,
            phase_began: Cursor::START,
            shown: Cursor::START,
            awaited: Some(Cursor::START),
            last_halt: None,
            memory_version: next_sequence_number(),
            recording: Recording::default(),
        }
    }

    pub fn phase(&self) -> &Phase {
        &self.phase
    }

    pub fn is_running(&self) -> bool {
        matches!(self.phase, Phase::Running)
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.phase, Phase::Exited { .. } | Phase::Faulted(_))
    }

    /// When the run last halted, as a number that can be compared with those of other runs.
    pub fn last_halt(&self) -> Option<u64> {
        self.last_halt
    }

    /// During a stop, a number that stays the same for as long as the program's memory does. No other run has it.
    pub fn memory_version(&self) -> Option<u64> {
        matches!(self.phase, Phase::Stopped(_)).then_some(self.memory_version)
    }

    /// Notes that code has run in the program, which may have changed its memory.
    pub fn mark_memory_changed(&mut self) {
        self.memory_version = next_sequence_number();
    }

    /// Moves to a new phase. A run that has ended stays so.
    fn enter(&mut self, phase: Phase) {
        if self.has_ended() {
            return;
        }
        self.phase = phase.clone();
        self.phase_began = self.log.record(Event::Entered(phase));
        self.mark_memory_changed();
        if !self.is_running() {
            self.last_halt = Some(next_sequence_number());
        }
    }

    /// Whether the program is at a stop that the user does not know of.
    /// The user knows of a pause that they asked for, unless it comes with a message.
    pub fn has_unshown_stop(&self) -> bool {
        let Phase::Stopped(stop) = &self.phase else {
            return false;
        };
        let was_asked_for = stop.reason == StopReason::Pause && stop.message.is_none();
        !was_asked_for && self.shown < self.phase_began
    }

    /// Notes that an answer has shown the user the current phase.
    pub fn mark_shown(&mut self) {
        self.shown = self.log.end();
    }

    /// Whether the run is at a halt that no wait has reported, and that no wait of its own is about to report.
    pub fn has_unreported_halt(&self) -> bool {
        !self.is_running() && self.awaited.is_some_and(|cursor| cursor < self.phase_began)
    }

    /// Notes that a wait has reported the current phase, and so has shown it too.
    /// If that wait had borrowed the cursor, this gives it back.
    pub fn mark_reported(&mut self) {
        self.awaited = Some(self.log.end());
        self.mark_shown();
    }

    /// Whether a call is waiting for this run alone.
    pub fn is_awaited(&self) -> bool {
        self.awaited.is_none()
    }

    /// Lends the cursor of the waits to one call. Gives `None` if another call has it.
    pub fn borrow_wait_cursor(&mut self) -> Option<Cursor> {
        self.awaited.take()
    }

    /// The end of the output. See [`output::last`].
    pub fn output(
        &self,
        source: OutputSource,
        paging: Paging,
        render: &dyn Fn(&Message) -> String,
    ) -> Excerpt {
        output::last(&self.log, source, paging, render)
    }

    /// As much of the end of the output as may explain why the program ended.
    pub fn last_words(&self) -> String {
        let paging = Paging {
            window: Window {
                offset: 0,
                max: LAST_WORDS,
            },
            ..Paging::ALL
        };
        self.output(OutputSource::All, paging, &Message::to_string)
            .text
    }
}

/// A run's state, shared between the threads that report events and the calls that wait for them.
pub struct SharedState {
    state: Mutex<RunState>,
    /// It is raised for a change that a call waiting for this run may care about.
    changed: Signal,
    /// It is raised whenever this run, or any other, may have a new halt to report.
    any_halt: Signal,
}

impl SharedState {
    pub fn new(phase: Phase, any_halt: Signal) -> Self {
        Self {
            state: Mutex::new(RunState::new(phase)),
            changed: Signal::default(),
            any_halt,
        }
    }

    pub fn lock(&self) -> MutexGuard<'_, RunState> {
        self.state.locked()
    }

    /// Moves to a new phase, and wakes those who wait. A run that has ended stays so.
    pub fn enter(&self, phase: Phase) {
        let is_halt = !matches!(phase, Phase::Running);
        self.lock().enter(phase);
        self.changed.raise();
        if is_halt {
            self.any_halt.raise();
        }
    }

    /// Records output. It wakes nobody, since a program may write without pause.
    pub fn record_output(&self, output: Output) {
        self.lock().log.record(Event::Output(output));
    }

    pub fn record_notice(&self, notice: Notice) {
        self.lock().log.record(Event::Notice(notice));
    }

    /// Takes back the cursor from a wait that has reported nothing. Another wait may now report the halt.
    pub fn return_wait_cursor(&self, cursor: Cursor) {
        self.lock().awaited = Some(cursor);
        self.any_halt.raise();
    }

    /// Makes a call that waits for this run check its condition again.
    pub fn wake_waiters(&self) {
        self.changed.raise();
    }

    /// Waits until the program is not running, or until `has_other_news`.
    /// That is asked again after [`Self::wake_waiters`], and whenever any other run halts.
    pub fn wait_for_halt(
        &self,
        timeout: Duration,
        cancel: &Cancel,
        has_other_news: &dyn Fn() -> bool,
    ) {
        wait_until(&[&self.changed, &self.any_halt], timeout, cancel, || {
            has_other_news() || !self.lock().is_running()
        });
    }

    /// Waits for no longer than an ending program should need.
    pub fn wait_for_end(&self) {
        wait_until(&[&self.changed], EXIT_TIMEOUT, &Cancel::default(), || {
            self.lock().has_ended()
        });
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::sync::atomic::AtomicBool;

    use super::*;
    use crate::runtime::model::Stop;
    use crate::support::sync::wait_to_find;

    fn running() -> SharedState {
        SharedState::new(Phase::Running, Signal::default())
    }

    fn stopped(reason: StopReason) -> Phase {
        Phase::Stopped(Arc::new(Stop::bare(reason)))
    }

    fn exited(code: i32) -> Phase {
        Phase::Exited {
            code: Some(code),
            message: None,
        }
    }

    #[test]
    fn a_held_program_has_nothing_to_report() {
        let state = RunState::new(Phase::Starting);
        assert!(!state.has_unreported_halt());
        assert!(!state.has_unshown_stop());
        assert_eq!(state.last_halt(), None);
        assert_eq!(state.memory_version(), None);
    }

    #[test]
    fn a_stop_that_was_shown_is_still_reported_by_a_wait_but_only_once() {
        let mut state = RunState::new(Phase::Running);
        state.enter(stopped(StopReason::Breakpoint));
        assert!(state.has_unshown_stop());
        state.mark_shown();
        assert!(!state.has_unshown_stop());
        assert!(state.has_unreported_halt());
        state.mark_reported();
        assert!(!state.has_unreported_halt());

        state.enter(Phase::Running);
        assert!(!state.has_unreported_halt());
        state.enter(stopped(StopReason::Step));
        assert!(state.has_unshown_stop());
        assert!(state.has_unreported_halt());
        state.mark_reported();
        assert!(!state.has_unshown_stop());
    }

    #[test]
    fn a_pause_needs_showing_only_if_it_has_a_message() {
        let mut state = RunState::new(Phase::Running);
        state.enter(stopped(StopReason::Pause));
        assert!(!state.has_unshown_stop());
        assert!(state.has_unreported_halt());

        let mut stop = Stop::bare(StopReason::Pause);
        stop.add_note("the program called Debugger.Break");
        state.enter(Phase::Stopped(Arc::new(stop)));
        assert!(state.has_unshown_stop());
    }

    #[test]
    fn output_and_notices_do_not_make_a_reported_stop_new() {
        let shared = running();
        shared.enter(stopped(StopReason::Breakpoint));
        shared.lock().mark_reported();
        shared.record_output(Output::Debugger("a line".into()));
        shared.record_notice(Notice::BreakpointBound(1));
        let state = shared.lock();
        assert!(!state.has_unreported_halt());
        assert!(!state.has_unshown_stop());
        assert_eq!(state.last_words(), "a line");
    }

    #[test]
    fn a_borrowed_cursor_hides_a_halt_until_it_is_returned_unmoved() {
        let shared = running();
        let cursor = shared.lock().borrow_wait_cursor().unwrap();
        assert_eq!(shared.lock().borrow_wait_cursor(), None);
        shared.enter(stopped(StopReason::Breakpoint));
        assert!(!shared.lock().has_unreported_halt());
        shared.return_wait_cursor(cursor);
        assert!(shared.lock().has_unreported_halt());
        assert!(shared.lock().has_unshown_stop());
    }

    #[test]
    fn a_run_that_has_ended_stays_so() {
        let mut state = RunState::new(Phase::Running);
        state.enter(exited(3));
        assert!(state.has_unreported_halt());
        state.mark_reported();
        state.enter(Phase::Faulted("too late".to_owned()));
        state.enter(Phase::Running);
        assert!(matches!(state.phase(), Phase::Exited { code: Some(3), .. }));
        assert!(!state.has_unreported_halt());
    }

    #[test]
    fn halts_are_in_one_order_and_no_memory_version_comes_twice() {
        let mut first = RunState::new(Phase::Running);
        let mut second = RunState::new(Phase::Running);
        second.enter(stopped(StopReason::Step));
        first.enter(stopped(StopReason::Step));
        assert!(second.last_halt() < first.last_halt());

        let version = first.memory_version().unwrap();
        assert_ne!(second.memory_version(), Some(version));
        first.mark_shown();
        assert_eq!(first.memory_version(), Some(version));
        first.mark_memory_changed();
        assert_ne!(first.memory_version().unwrap(), version);
        first.enter(Phase::Running);
        assert_eq!(first.memory_version(), None);
    }

    #[test]
    fn one_wait_can_cover_several_runs() {
        let any_halt = Signal::default();
        let runs = [(); 3].map(|()| SharedState::new(Phase::Running, any_halt.clone()));
        let halted = std::thread::scope(|scope| {
            scope.spawn(|| runs[1].enter(exited(0)));
            wait_to_find(&[&any_halt], Duration::MAX, &Cancel::default(), || {
                runs.iter().position(|run| run.lock().has_unreported_halt())
            })
        });
        assert_eq!(halted, Some(1));
    }

    #[test]
    fn other_news_ends_a_wait_while_the_program_runs() {
        let shared = running();
        let has_news = AtomicBool::new(false);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                has_news.store(true, Ordering::SeqCst);
                shared.wake_waiters();
            });
            shared.wait_for_halt(Duration::MAX, &Cancel::default(), &|| {
                has_news.load(Ordering::SeqCst)
            });
        });
        assert!(shared.lock().is_running());
    }
}
