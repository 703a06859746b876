//! Collects the results of the calls that a step finishes.
//!
//! The step's own stepper passes over those calls. So further steppers run beside it, and stop the thread for a
//! moment as it enters and leaves each of them.

use std::ops::Range;
use std::rc::Rc;

use anyhow::{Result, ensure};

use super::returns::AwaitedReturn;
use super::steppers::{ActiveStepper, Motion};
use crate::metadata::ecma::il::{self, Instruction, op};
use crate::runtime::clr;
use crate::runtime::inspect::Frame;
use crate::runtime::model::{ReturnValue, StepKind, Stop};
use crate::runtime::values::Target;

/// The most calls that are entered in one step.
const MAX_CALLS: usize = 20;
const DELEGATE_CALL: &str = "Invoke";

/// The results of one step so far, and the steppers that wait for more.
pub struct StepResults {
    target: Rc<Target>,
    values: Vec<ReturnValue>,
    /// The stepped call itself, if the step may leave it.
    own_return: Option<AwaitedReturn>,
    statement: Option<WatchedStatement>,
    failure: Option<String>,
}

/// The rest of the statement that is being stepped, while it still has calls to make.
struct WatchedStatement {
    /// The frame in which the step began. Only its method is read once the program has run.
    origin: Frame,
    offsets: Range<u32>,
    /// The names of the methods that its IL calls. The runtime's own helpers are not among them.
    called_names: Vec<String>,
    calls_entered: usize,
    watch: Watch,
}

enum Watch {
    ForCall(ActiveStepper),
    /// `is_wanted` is false for a call that the statement's IL does not name.
    ForReturn {
        call: AwaitedReturn,
        is_wanted: bool,
    },
}

impl StepResults {
    /// Begins to watch a step from a thread's innermost frame. The step can be taken even if this fails.
    pub fn watch(target: &Rc<Target>, thread: &clr::Thread, kind: StepKind) -> Self {
        let mut results = Self {
            target: target.clone(),
            values: Vec::new(),
            own_return: None,
            statement: None,
            failure: None,
        };
        if let Err(cause) = results.start_steppers(thread, kind) {
            results.note_failure(&cause);
        }
        results
    }

    pub fn note_failure(&mut self, cause: &anyhow::Error) {
        self.failure = Some(format!(
            "the results of some calls could not be read: {cause:#}"
        ));
    }

    /// Gives the results to the stop that has ended the step.
    pub fn add_to(self, stop: &mut Stop) {
        stop.returned = self.values;
        if let Some(failure) = self.failure {
            stop.add_note(failure);
        }
    }

    fn start_steppers(&mut self, thread: &clr::Thread, kind: StepKind) -> Result<()> {
        let frame = Frame::top(&self.target, thread)?;
        // The calls of such a method, and its own end, pass through stubs that move their results.
        if frame.is_runtime_async() {
            return Ok(());
        }
        let offsets = match frame.statement() {
            Some(statement) if kind != StepKind::Out => frame.offset..statement.offsets.end,
            _ => 0..0,
        };
        let mut code = il::decode(&frame.module.assembly()?.method_body(frame.method)?)?;
        code.retain(|instruction| offsets.contains(&instruction.offset));
        let may_return = kind == StepKind::Out || code.iter().any(|each| each.opcode == op::RET);
        if may_return && frame.machine().is_none() {
            self.own_return = Some(AwaitedReturn::of(thread, &frame)?);
        }
        let called_names = called_names(&frame, &code)?;
        if !called_names.is_empty() {
            self.statement = Some(WatchedStatement {
                watch: Watch::for_call(thread, &offsets, &called_names)?,
                origin: frame,
                offsets,
                called_names,
                calls_entered: 0,
            });
        }
        Ok(())
    }

    /// Acts on the end of a stepper, if that stepper is one of these.
    pub fn stepper_ended(&mut self, stepper: &clr::Stepper, thread: &clr::Thread) -> Result<()> {
        if let Some(mut call) = self.own_return.take_if(|call| call.owns(stepper)) {
            if call.renew_if_inside(thread)? {
                self.own_return = Some(call);
                return Ok(());
            }
            self.statement = None;
            return self.note_result(&call, thread);
        }
        let Some(mut statement) = self.statement.take_if(|each| each.watch.owns(stepper)) else {
            return Ok(());
        };
        if let Watch::ForReturn { call, .. } = &mut statement.watch
            && call.renew_if_inside(thread)?
        {
            self.statement = Some(statement);
            return Ok(());
        }
        let frame = Frame::top(&self.target, thread)?;
        statement.watch = match &statement.watch {
            Watch::ForCall(_) => {
                if !statement.has_called(&frame, thread)? {
                    return Ok(());
                }
                ensure!(
                    statement.calls_entered < MAX_CALLS,
                    "the statement makes more than {MAX_CALLS} calls"
                );
                statement.calls_entered += 1;
                let name = frame.module.assembly()?.method_name(frame.method)?;
                let is_named = |called: &String| name.ends_with(called) || called == DELEGATE_CALL;
                Watch::ForReturn {
                    is_wanted: statement.called_names.iter().any(is_named),
                    call: AwaitedReturn::of(thread, &frame)?,
                }
            }
            Watch::ForReturn { call, is_wanted } => {
                if *is_wanted {
                    self.note_result(call, thread)?;
                }
                let origin = &statement.origin;
                if !frame.is_in(&origin.module, origin.method)
                    || !statement.offsets.contains(&frame.offset)
                {
                    return Ok(());
                }
                Watch::for_call(thread, &statement.offsets, &statement.called_names)?
            }
        };
        self.statement = Some(statement);
        Ok(())
    }

    /// Notes the result of a call, unless an exception has ended it.
    fn note_result(&mut self, call: &AwaitedReturn, thread: &clr::Thread) -> Result<()> {
        if !call.has_just_returned(&self.target.process.registers(thread)?) {
            return Ok(());
        }
        if let Some(value) = call.result_line(thread) {
            let function = call.method_name();
            self.values.push(ReturnValue { function, value });
        }
        Ok(())
    }
}

impl WatchedStatement {
    /// Whether a thread's innermost frame is that of a call which this statement has made.
    fn has_called(&self, callee: &Frame, thread: &clr::Thread) -> Result<bool> {
        let caller = Frame::on_thread(&callee.target, thread)?.nth(1);
        let statement_start = self.origin.statement().map(|each| each.offsets.start);
        let is_at_start = callee
            .statement()
            .is_none_or(|each| each.offsets.start == 0);
        Ok(is_at_start
            && caller.is_some_and(|caller| {
                caller.is_in(&self.origin.module, self.origin.method)
                    && caller.statement().map(|each| each.offsets.start) == statement_start
            }))
    }
}

impl Watch {
    /// A delegate may have several targets, and only a stepper that keeps to the user's code enters those safely.
    fn for_call(
        thread: &clr::Thread,
        offsets: &Range<u32>,
        called_names: &[String],
    ) -> Result<Self> {
        let calls_delegate = called_names.iter().any(|name| name == DELEGATE_CALL);
        let motion = Motion::into_calls(offsets.clone());
        ActiveStepper::start(thread, motion, calls_delegate).map(Self::ForCall)
    }

    fn owns(&self, stepper: &clr::Stepper) -> bool {
        match self {
            Self::ForCall(own) => own.is(stepper),
            Self::ForReturn { call, .. } => call.owns(stepper),
        }
    }
}

/// The names of the methods that some instructions call, less those that only serve an `await`.
fn called_names(frame: &Frame, code: &[Instruction]) -> Result<Vec<String>> {
    const AWAIT_PATTERN: [&str; 3] = ["ConfigureAwait", "GetAwaiter", "get_IsCompleted"];
    let assembly = frame.module.assembly()?;
    let mut names = Vec::new();
    for instruction in code {
        if matches!(instruction.opcode, op::CALL | op::CALLVIRT)
            && let Some(token) = instruction.token()
        {
            names.push(assembly.member(token)?.1.into_owned());
        }
    }
    names.retain(|name| !AWAIT_PATTERN.contains(&name.as_str()));
    Ok(names)
}
