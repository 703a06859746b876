//! A debug worker during a session: it answers the server's requests, and passes the runtime's callbacks to the engine.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::guard::guarded;
use super::inbox::{Inbox, Input};
use super::outbox::{announce, answer, refuse_for_now};
use super::protocol::{Call, Event, Responder};
use super::requests::{
    BeginTrace, DebugRequest, Detached, EndTrace, Evaluate, Open, Pause, Question, Resume,
    Variables,
};
use super::watchdog::{Watchdog, end_launched_program};
use crate::runtime::clr::{self, Callback, platform};
use crate::runtime::debug::{Engine, Reaction, Wanted};
use crate::runtime::inspect::Inspection;
use crate::runtime::model::{OpenedEvaluation, Page, Request, Stop, StopReason, Variable};
use crate::runtime::problem::Problem;

/// The state of a worker that is attached to its process. All of it lives on one thread.
pub struct Worker {
    /// The request that began the worker's first session.
    pub opening: Open,
    pub inbox: Inbox,
    pub engine: Engine,
    /// Whether we owe the runtime a `resume` for a stop that the user can see.
    pub is_stopped: bool,
    /// Whether the program has stopped on an exception that will end it.
    pub is_crashing: bool,
    pub watchdog: Watchdog,
    pub debugger: clr::Debugger,
}

/// Why a session has ended.
pub enum Ending {
    /// The program has ended, or the worker has ended it.
    ProgramIsGone,
    /// The worker is to detach and leave the program running. This holds the responder of the `Detach` request, or
    /// `None` if the server has gone.
    Detach(Option<Responder<Detached>>),
    /// On Windows, the program is to be resumed from an exception that will end it.
    Crash(Responder<()>),
}

impl Worker {
    /// Takes requests and callbacks, one at a time, until the session ends.
    pub fn serve_session(&mut self) -> Ending {
        loop {
            let input = self.inbox.next(self.is_stopped);
            // The omissions that the last input left are discarded, so that they are not reported with this one.
            self.engine.target.omissions.take_message();
            let ending = match input {
                Input::Callback(callback) => self.take_callback(callback),
                Input::Request(request) => self.take_request(request),
                Input::Closed if self.opening.owned.is_some() => {
                    end_launched_program(self.opening);
                    Some(Ending::ProgramIsGone)
                }
                Input::Closed => Some(Ending::Detach(None)),
            };
            if let Some(ending) = ending {
                return ending;
            }
        }
    }

    /// Acts on a callback. Gives an ending if the callback ends the session.
    fn take_callback(&mut self, callback: Callback) -> Option<Ending> {
        match callback {
            Callback::Exited => {
                announce(Event::Exited);
                return Some(Ending::ProgramIsGone);
            }
            Callback::Failed(cause) if platform::is_alive(self.opening.process) => {
                log::error!("the runtime's debugger failed: {cause}");
                announce(Event::Failed(cause.to_string()));
                // The debugger has failed, so this may fail too. It is tried so that the program is not left stopped.
                let _ = self.engine.target.resume();
            }
            callback => self.react_then_resume(Some(callback)),
        }
        None
    }

    /// Answers a request. A request that ends the session is left unanswered, in the ending.
    fn take_request(&mut self, request: DebugRequest) -> Option<Ending> {
        match request {
            DebugRequest::Open(_) => refuse_for_now(request),
            // A worker that has been taken over is attached already.
            DebugRequest::Attach(call) => self.handle(call, |worker, _| Ok(worker.program())),
            DebugRequest::Detach(call) => return Some(Ending::Detach(Some(call.responder))),

            DebugRequest::StopAtEntry(call) => {
                self.configure(call, |engine, _| engine.stop_at_entry());
            }
            DebugRequest::SetBreakpoint(call) => self.configure(call, |engine, request| {
                engine.breakpoints.set(request.0, &engine.target.modules)
            }),
            DebugRequest::RemoveBreakpoints(call) => self.configure(call, |engine, request| {
                engine.breakpoints.remove(&request.ids);
                Ok(())
            }),
            DebugRequest::ListBreakpoints(call) => self.configure(call, |engine, _| {
                Ok(engine.breakpoints.statuses(&engine.target.modules))
            }),
            DebugRequest::ClaimModules(call) => {
                self.configure(call, |engine, request| Ok(engine.claim_modules(request.0)));
            }
            DebugRequest::SetExceptions(call) => {
                self.configure(call, |engine, request| engine.set_exceptions(request.0));
            }

            DebugRequest::Resume(call) if cfg!(windows) && self.is_crashing => {
                return Some(Ending::Crash(call.responder));
            }
            DebugRequest::Resume(call) => self.handle(call, Self::resume),
            DebugRequest::Pause(call) => self.handle(call, Self::pause),
            DebugRequest::BeginTrace(call) => self.handle(call, Self::begin_trace),
            DebugRequest::EndTrace(call) => self.handle(call, Self::end_trace),

            DebugRequest::Threads(call) => self.inspect(call, |inspection, question| {
                inspection.threads(question.paging)
            }),
            DebugRequest::CallStack(call) => self.inspect(call, |inspection, question| {
                inspection.call_stack(question.thread, question.paging)
            }),
            DebugRequest::Scopes(call) => self.inspect(call, |inspection, question| {
                inspection.scopes(question.frame)
            }),
            DebugRequest::Variables(call) => self.handle(call, Self::variables),
            DebugRequest::CurrentException(call) => self.inspect(call, |inspection, question| {
                inspection.exception(question.thread)
            }),
            DebugRequest::Evaluate(call) => self.handle(call, Self::evaluate),
        }
        None
    }

    /// Answers a call with the result of the work, or with an error if the work panics.
    fn handle<R: Request>(
        &mut self,
        call: Call<R>,
        work: impl FnOnce(&mut Self, R) -> Result<R::Answer>,
    ) {
        let result = guarded(|| work(self, call.request));
        answer(call.responder, result);
    }

    /// Answers a call about the engine's settings, which may come while the program runs.
    fn configure<R: Request>(
        &mut self,
        call: Call<R>,
        work: impl FnOnce(&mut Engine, R) -> Result<R::Answer>,
    ) {
        self.handle(call, |worker, request| {
            worker.while_stopped(|engine| work(engine, request))
        });
    }

    /// Answers a question about the current stop. It is an error if there is none.
    fn inspect<Q: Question>(
        &mut self,
        call: Call<Q>,
        work: impl FnOnce(&mut Inspection, Q) -> Result<Q::Answer>,
    ) {
        self.handle(call, |worker, question| {
            ensure!(worker.is_stopped, Problem::NotStopped);
            work(&mut worker.engine.inspection, question)
        });
    }

    /// Stops a running program for just as long as the work takes.
    pub fn while_stopped<T>(&mut self, work: impl FnOnce(&mut Engine) -> Result<T>) -> Result<T> {
        if self.is_stopped {
            return work(&mut self.engine);
        }
        self.engine.target.process.stop(0)?;
        let result = guarded(|| work(&mut self.engine));
        self.engine.target.resume()?;
        result
    }

    /// The DLL that holds the program's `Main` if that is on disk, or else the executable.
    pub fn program(&self) -> Option<PathBuf> {
        let path = match &self.engine.main {
            Some(main) if main.path.is_file() => main.path.clone(),
            _ => platform::executable(self.opening.process.pid).ok()?,
        };
        // JSON can hold only a path that is Unicode.
        path.to_str().map(PathBuf::from)
    }

    pub fn resume(&mut self, Resume { step }: Resume) -> Result<()> {
        ensure!(self.is_stopped || step.is_none(), Problem::StepWhileRunning);
        if self.is_stopped {
            self.engine.prepare_to_run(step)?;
            self.is_stopped = false;
            self.announce_notices();
            announce(Event::Running);
            self.react_then_resume(None);
        }
        Ok(())
    }

    fn pause(&mut self, Pause { thread }: Pause) -> Result<()> {
        if !self.is_stopped {
            self.engine.target.process.stop(0)?;
            self.engine.let_threads_start(&mut self.inbox);
            self.is_stopped = true;
            announce(Event::Stopped(Box::new(self.engine.pause(thread))));
        }
        Ok(())
    }

    fn begin_trace(&mut self, BeginTrace(spec): BeginTrace) -> Result<()> {
        ensure!(
            !self.is_crashing,
            "the program ends as soon as it runs, since nothing catches its exception"
        );
        let is_stopped = self.is_stopped;
        let begun = self.while_stopped(|engine| engine.begin_trace(spec, is_stopped));
        self.announce_notices();
        begun?;
        self.resume(Resume { step: None })
    }

    fn end_trace(&mut self, request: EndTrace) -> Result<()> {
        match self.engine.traced_thread() {
            Some(thread) if request.pauses_call => self.pause(Pause { thread }),
            _ if self.engine.is_tracing() => self.while_stopped(Engine::end_trace),
            _ => Ok(()),
        }
    }

    fn variables(&mut self, question: Variables) -> Result<Page<Variable>> {
        ensure!(self.is_stopped, Problem::NotStopped);
        let engine = &mut self.engine;
        if question.extras.is_empty() {
            return engine
                .inspection
                .variables(question.reference, question.paging);
        }
        let wanted = Wanted {
            extras: &question.extras,
            frame: None,
            timeout: question.timeout,
            paging: question.paging,
        };
        let page = engine.variables_with_extras(question.reference, &wanted, &mut self.inbox);
        self.announce_notices();
        page
    }

    fn evaluate(&mut self, question: Evaluate) -> Result<OpenedEvaluation> {
        ensure!(self.is_stopped, Problem::NotStopped);
        let evaluation = self.evaluate_and_open(&question);
        self.announce_notices();
        evaluation
    }

    fn evaluate_and_open(&mut self, question: &Evaluate) -> Result<OpenedEvaluation> {
        let evaluation = self.engine.evaluate(
            &question.expression,
            question.frame,
            question.timeout,
            question.may_run_code.then_some(&mut self.inbox),
        )?;
        let wanted = Wanted {
            extras: &question.extras,
            frame: question.frame,
            timeout: question.timeout,
            paging: question.paging,
        };
        self.engine
            .open_result(evaluation, &wanted, &mut self.inbox)
    }

    /// Tells the server of the modules that have come or gone, of the breakpoints that have been bound, and of
    /// what a trace has seen.
    fn announce_notices(&mut self) {
        let notices = self.engine.take_notices();
        if !notices.is_empty() {
            announce(Event::Notices(notices));
        }
        let entries = self.engine.take_trace_entries();
        if !entries.is_empty() {
            announce(Event::Traced(entries));
        }
    }

    /// Acts on a callback, and then on any that evaluations have postponed, until one of them stops the program.
    /// If none does, the program is resumed.
    fn react_then_resume(&mut self, callback: Option<Callback>) {
        let mut next = callback.or_else(|| self.engine.take_postponed());
        while let Some(callback) = next {
            let event_of_log = match callback {
                Callback::Breakpoint(..) => Event::LogPoint,
                _ => Event::Output,
            };
            let reaction = self.react(callback);
            self.announce_notices();
            if !reaction.log.is_empty() {
                announce(event_of_log(reaction.log));
            }
            if let Some(stop) = reaction.stop {
                self.engine.let_threads_start(&mut self.inbox);
                self.is_stopped = true;
                if let Some(exception) = &stop.exception {
                    self.is_crashing |= exception.unhandled;
                }
                announce(Event::Stopped(Box::new(stop)));
                return;
            }
            next = self.engine.take_postponed();
        }
        let resumed = self.engine.target.resume();
        // If the process has died, `Exited` follows.
        if let Err(cause) = resumed
            && platform::is_alive(self.opening.process)
        {
            log::warn!("the program could not be resumed: {cause}");
            let line = format!("mcp-discover: the program could not be resumed: {cause}\n");
            announce(Event::Output(line.into()));
        }
    }

    /// The engine's reaction to a callback. If the engine panics, a callback that might have stopped the program
    /// does stop it.
    fn react(&mut self, callback: Callback) -> Reaction {
        let thread = callback.thread().cloned();
        let cause = match guarded(|| Ok(self.engine.react(callback, &mut self.inbox))) {
            Ok(reaction) => return reaction,
            Err(cause) => cause.to_string(),
        };
        let Some(thread) = thread else {
            return Reaction {
                log: format!("{cause}. A breakpoint may be missed\n").into(),
                stop: None,
            };
        };
        let described = guarded(|| Ok(self.engine.stop_for_failure(thread, &cause)));
        let stop = described.unwrap_or_else(|_| Stop {
            message: Some(cause.into()),
            ..Stop::bare(StopReason::Pause)
        });
        Reaction {
            stop: Some(stop),
            ..Reaction::default()
        }
    }
}
