//! A worker's first steps: from the server's first request to a process under the debugger.

use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};

use super::Worker;
use super::detaching::Departure;
use super::inbox::{Inbox, Input};
use super::messages::{Opening, Request};
use super::outbox::answer;
use super::watchdog::Watchdog;
use crate::runtime::clr::platform::{self, StartupGate};
use crate::runtime::clr::{Callback, Debugger};
use crate::runtime::debug::{Callbacks, Engine};
use crate::runtime::values::Target;

const TIMEOUT: Duration = Duration::from_secs(20);
const POLL: Duration = Duration::from_millis(20);
const ENDED: &str = "it ended before its first line";

/// Gives `None` once a failure has been reported.
pub fn open(mut inbox: Inbox) -> Option<Worker> {
    let Input::Request(number, Request::Open(opening)) = inbox.next(false) else {
        return None;
    };
    let gate = opening
        .is_held
        .then(|| StartupGate::new(opening.process))
        .transpose();
    let opened = reported(number, gate, |_| Value::Null).and_then(|gate| {
        let Input::Request(number, Request::Attach) = inbox.next(false) else {
            return None;
        };
        reported(number, attach(number, opening, gate, inbox), |worker| {
            json!(worker.program())
        })
    });
    if opened.is_none() {
        end(opening);
    }
    opened
}

fn reported<T>(number: u64, result: Result<T>, tell: impl Fn(&T) -> Value) -> Option<T> {
    match result {
        Ok(value) => {
            answer(number, Ok(tell(&value)));
            Some(value)
        }
        Err(cause) => {
            answer(number, Err(cause));
            None
        }
    }
}

/// Kills what was launched, if anything was, and clears up after it.
pub fn end(opening: Opening) {
    if let Some(owned) = opening.owned {
        platform::end_group(owned);
        [owned, opening.process]
            .into_iter()
            .for_each(|process| platform::remove_leftovers(process, &std::env::temp_dir()));
    }
}

fn attach(
    request: u64,
    opening: Opening,
    gate: Option<StartupGate>,
    mut inbox: Inbox,
) -> Result<Worker> {
    let (process, started) = (opening.process, Instant::now());
    while gate.as_ref().is_some_and(|gate| !gate.wait(POLL)) {
        ensure!(platform::is_alive(process) && !inbox.is_closed(), ENDED);
        ensure!(
            started.elapsed() < TIMEOUT,
            "no .NET runtime that allows debugging started in it. Check EnableDiagnostics"
        );
    }
    let runtime = platform::find_runtime(process.pid)?;
    let executable = platform::executable(process.pid).unwrap_or_default();
    let nudge = move || drop(std::thread::spawn(move || platform::nudge_while(process)));
    let needs_nudging = runtime.major_version().is_some_and(|major| major <= 8);
    if needs_nudging && !opening.is_held {
        nudge();
    }
    let watchdog = Watchdog::start(opening, &inbox);
    log::debug!(
        "attaching to process {} with the libraries in {}",
        process.pid,
        runtime.libraries.display()
    );
    let debugger = Debugger::attach(process.pid, &runtime, inbox.forwarder())?;
    drop(gate);

    let engine = Engine::new(Target::new(
        debugger.process.clone(),
        &executable,
        platform::files_of(process.pid),
    ));
    let mut worker = Worker {
        opening,
        inbox,
        engine,
        is_stopped: false,
        is_crashing: false,
        watchdog,
        debugger,
    };
    if let Err(cause) = worker.settle() {
        if opening.owned.is_some() {
            return Err(cause);
        }
        // The server has its answer first, since leaving may take long.
        answer(request, Err(cause));
        if worker.depart(None) == Departure::TakenOver {
            worker.work();
        }
        bail!("the attach failed");
    }
    if needs_nudging && worker.opening.is_held {
        nudge();
    }
    Ok(worker)
}

impl Worker {
    pub(super) fn program(&self) -> Option<String> {
        let on_disk = self
            .engine
            .main
            .as_ref()
            .map(|main| main.path.clone())
            .filter(|path| path.is_file());
        on_disk
            .or_else(|| platform::executable(self.opening.process.pid).ok())?
            .into_os_string()
            .into_string()
            .ok()
    }

    /// Finds the modules in a later stop. The runtime replays none if it meets an assembly that is half loaded.
    fn list_modules_again(&mut self) -> Result<()> {
        let started = Instant::now();
        let modules = loop {
            self.is_stopped = false;
            self.engine.target.resume()?;
            self.pass_callbacks_for(POLL)?;
            self.stop_and_drain()?;
            match self.engine.target.process.modules() {
                Ok(modules) => break modules,
                Err(cause) => ensure!(
                    started.elapsed() < TIMEOUT,
                    "its assemblies cannot be listed: {cause}"
                ),
            }
        };
        log::debug!(
            "the modules were listed after {} ms",
            started.elapsed().as_millis()
        );
        for module in modules {
            self.engine
                .react(Callback::ModuleLoaded(module), &mut self.inbox);
        }
        Ok(())
    }

    fn pass_callbacks_for(&mut self, interval: Duration) -> Result<()> {
        let started = Instant::now();
        while let Some(callback) = interval
            .checked_sub(started.elapsed())
            .and_then(|left| self.inbox.within(left))
        {
            ensure!(!matches!(callback, Callback::Exited), "it has ended");
            self.engine.react_silently(callback);
            self.engine.target.resume()?;
        }
        Ok(())
    }

    /// Holds a launched program when its own assembly has loaded, so that breakpoints bind at once.
    /// To an attach, the runtime replays its modules and then its threads.
    fn settle(&mut self) -> Result<()> {
        let target = self.engine.target.clone();
        loop {
            let callback = match self.inbox.within(TIMEOUT) {
                Some(Callback::Exited) => bail!(ENDED),
                Some(Callback::Failed(cause)) => bail!(cause),
                Some(callback) => callback,
                None => bail!("its runtime could not stop all of its threads"),
            };
            let is_replayed = matches!(callback, Callback::ThreadStarted)
                && !target.process.has_queued_callbacks(None)?;
            self.engine.react(callback, &mut self.inbox);
            if if self.opening.is_held {
                self.engine.main.is_some()
            } else {
                is_replayed
            } {
                break;
            }
            target.resume()?;
        }
        self.is_stopped = true;
        if target.modules.all().is_empty() {
            self.list_modules_again()?;
        }
        self.engine.begin_session()?;
        if !self.opening.is_held {
            self.resume(None)?;
        }
        Ok(())
    }
}
