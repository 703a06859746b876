//! What the user's breakpoints do when a thread reaches them: test their conditions, write their messages, or stop.

use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::breakpoint::Breakpoint;
use super::breakpoints::Breakpoints;
use super::callbacks::Callbacks;
use super::compiled::{CompiledTier, may_take_over};
use super::runner::Runner;
use crate::runtime::clr::{self, Callback};
use crate::runtime::inspect::expression::{Condition, Hole, Piece, SyntaxError};
use crate::runtime::inspect::frame::Frame;
use crate::runtime::model::DESTINATION_ID;
use crate::runtime::problem::Message;
use crate::runtime::values::Target;

/// The conditions and log messages of one hit may take this long together.
const HIT_TIMEOUT: Duration = Duration::from_secs(2);

/// What has come of one hit.
pub struct HitOutcome {
    /// Lines for the program's output.
    pub log: Message,
    pub stopped_by: Option<StoppingBreakpoint>,
    /// Whether this is the line to which the program is being run.
    pub is_destination: bool,
    /// The callbacks that came while a condition or a message ran code. They have not been acted on.
    pub deferred: Vec<Callback>,
}

/// The breakpoint for which a hit stops the program.
pub struct StoppingBreakpoint {
    pub id: u32,
    /// This is set if the breakpoint stops only because its condition could not be evaluated.
    pub failure: Option<Message>,
}

/// Acts on the runtime's report that a thread has reached a breakpoint.
pub fn act_on_hit(
    breakpoints: &mut Breakpoints,
    compiled: &mut CompiledTier,
    target: &Rc<Target>,
    thread: &clr::Thread,
    raw: &clr::Breakpoint,
    callbacks: &mut dyn Callbacks,
) -> HitOutcome {
    let deadline = Instant::now() + HIT_TIMEOUT;
    target.thread.replace(Some(thread.clone()));
    // Reading the frame is most of what a hit costs, so it is read only where it is needed.
    let frame = || Frame::top(target, thread);
    let mut hit = Hit {
        target,
        thread,
        frame: &frame,
        runner: Runner::new(target, thread, callbacks, deadline),
        compiled,
        log: Message::default(),
        stopped_by: None,
    };
    let mut is_destination = false;
    for breakpoint in breakpoints.reached(raw, &frame) {
        is_destination |= breakpoint.spec.id == DESTINATION_ID;
        hit.act_on(breakpoint);
    }
    HitOutcome {
        log: hit.log,
        stopped_by: hit.stopped_by,
        is_destination,
        deferred: hit.runner.deferred,
    }
}

/// A hit that is being acted on, with what has come of it so far.
struct Hit<'a> {
    target: &'a Rc<Target>,
    thread: &'a clr::Thread,
    frame: &'a dyn Fn() -> Result<Frame>,
    runner: Runner<'a>,
    compiled: &'a mut CompiledTier,
    log: Message,
    stopped_by: Option<StoppingBreakpoint>,
}

impl Hit<'_> {
    fn act_on(&mut self, breakpoint: &mut Breakpoint) {
        let id = breakpoint.spec.id;
        let counts = match self.counts_for(breakpoint) {
            Ok(counts) => counts,
            Err(cause) => {
                let failure = Message::from("its condition could not be evaluated: ").and(&cause);
                self.stopped_by = Some(StoppingBreakpoint {
                    id,
                    failure: Some(failure),
                });
                return;
            }
        };
        if counts {
            let Some(message) = &breakpoint.hits.log_message else {
                if self.stopped_by.is_none() {
                    self.stopped_by = Some(StoppingBreakpoint { id, failure: None });
                }
                return;
            };
            self.write_log_message(id, message);
        }
        if let Some(warning) = breakpoint.hits.pass() {
            self.log
                .push(format!("mcp-discover: breakpoint {id}: {warning}\n"));
        }
    }

    /// Counts the hit if the breakpoint's condition holds, and returns whether the hit condition is then met too.
    fn counts_for(&mut self, breakpoint: &mut Breakpoint) -> Result<bool> {
        if let Some(condition) = &mut breakpoint.hits.condition
            && let Some(text) = &breakpoint.spec.filter.condition
            && !self.holds(condition, text)?
        {
            return Ok(false);
        }
        Ok(breakpoint.hits.count_one())
    }

    /// Evaluates a condition with our own evaluator, or its text with the SDK's compiler if that declines.
    fn holds(
        &mut self,
        condition: &mut Result<Condition, SyntaxError>,
        text: &str,
    ) -> Result<bool> {
        let runner = &mut self.runner;
        if self.compiled.has_compiled(text)
            && let Some(outcome) = self.compiled.evaluate_again(text, &(self.frame)()?, runner)
        {
            return outcome?.value.as_bool();
        }
        runner.has_had_effects = false;
        let deadline = runner.deadline();
        let own = match condition {
            Ok(parsed) => parsed.holds(self.target, self.thread, self.frame, runner, deadline),
            Err(unsupported) => Err(unsupported.clone().into()),
        };
        match own {
            Err(refusal) if may_take_over(&refusal, runner) => {
                let outcome = self
                    .compiled
                    .evaluate(text, &(self.frame)()?, runner, refusal)?;
                outcome.value.as_bool()
            }
            own => own,
        }
    }

    fn write_log_message(&mut self, id: u32, message: &[Piece]) {
        match (self.frame)() {
            Ok(frame) => {
                for piece in message {
                    let text = self.text_of(piece, &frame);
                    self.log.push(text);
                }
            }
            Err(cause) => {
                log::warn!("the frame at breakpoint {id} could not be read: {cause}");
                self.log.push(format!(
                    "mcp-discover: breakpoint {id}: its frame could not be read: {cause}"
                ));
            }
        }
        self.log.push("\n");
    }

    /// The text for a piece of a log message. A hole that cannot be evaluated says why, in angle brackets.
    fn text_of(&mut self, piece: &Piece, frame: &Frame) -> Message {
        match piece {
            Piece::Text(units) => String::from_utf16_lossy(units).into(),
            Piece::Hole(hole) => match self.fill(hole, frame) {
                Ok(text) => text.into(),
                Err(cause) => Message::from("<").and(&cause).and(">"),
            },
        }
    }

    /// Evaluates a hole with our own evaluator, or with the SDK's compiler if that declines.
    fn fill(&mut self, hole: &Hole, frame: &Frame) -> Result<String> {
        let runner = &mut self.runner;
        runner.has_had_effects = false;
        let outcome = match self.compiled.evaluate_again(&hole.source, frame, runner) {
            Some(outcome) => outcome?,
            None => match runner.evaluator(frame).log_hole(hole) {
                Err(refusal) if may_take_over(&refusal, runner) => {
                    self.compiled
                        .evaluate(&hole.source, frame, runner, refusal)?
                }
                own => return own,
            },
        };
        runner.evaluator(frame).log_value(&outcome.value, hole)
    }
}
