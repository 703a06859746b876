//! Begins a run by starting a program or a suite of tests.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use super::children::Children;
use super::events::Phase;
use super::launched::{AfterExit, Launch, Launched};
use super::port::Arrival;
use super::precompiled;
use super::run::{Run, RunContext};
use super::state::SharedState;
use super::test_run::TestRun;
use crate::program::start::Start;
use crate::runtime::clr::{ProcessId, platform};
use crate::runtime::problem::Message;

const TEST_HOST_TIMEOUT: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(20);

/// Gives a run whose program is held before its first line.
pub fn launch(launch: &Launch, children: &Arc<Children>, context: &RunContext) -> Result<Run> {
    let (tests, mut start) = match launch {
        Launch::Program { request, .. } => (None, request.resolve()?),
        Launch::Tests(suite) => {
            let (tests, start) = TestRun::prepare(suite)?;
            (Some(tests), start)
        }
    };
    precompiled::exclude_own_code(&mut start);
    // With VSTest, the process that is started is a driver, and its child is the one to debug.
    let has_driver = matches!(launch, Launch::Tests(suite) if suite.has_driver());
    let temporary_folder = temporary_folder(&start);
    platform::check_temporary_folder(&temporary_folder)
        .with_context(|| format!("cannot launch {}", start.program.display()))?;

    let port = match children.port() {
        Ok(port) => {
            port.add_to(&mut start);
            Some(port)
        }
        Err(cause) if has_driver => return Err(cause),
        Err(cause) => {
            log::warn!(
                "the children of a launched program cannot be held at their start: {cause:#}"
            );
            None
        }
    };
    let holds_children = port.is_some();
    let after_exit = AfterExit {
        temporary_folder: temporary_folder.clone(),
        tests,
        port,
    };
    let state = context.new_state(Phase::Starting);
    let held = HeldProcess {
        launched: Arc::new(Launched::start(&start, &state, after_exit)?),
        state,
        temporary_folder,
    };

    let opened = if has_driver {
        held.debug_its_test_host(children, context)
    } else {
        held.debug_itself(context)
    };
    match opened {
        Ok(mut run) => {
            run.program = Some(start.program);
            run.holds_children = holds_children;
            Ok(run)
        }
        Err(cause) => {
            let failure = format!("cannot launch {}: ", start.program.display());
            bail!(Message::from(failure).and(&cause).and(held.kill()))
        }
    }
}

/// The folder in which the launched program's runtime will make its pipes.
fn temporary_folder(start: &Start) -> PathBuf {
    let named = match start.environment.get("TMPDIR") {
        Some(own) => Some(OsString::from(own)),
        None => std::env::var_os("TMPDIR"),
    };
    start.folder.join(platform::temporary_folder_named(named))
}

/// A process that has been started and not yet released.
struct HeldProcess {
    launched: Arc<Launched>,
    state: Arc<SharedState>,
    temporary_folder: PathBuf,
}

impl HeldProcess {
    fn debug_itself(&self, context: &RunContext) -> Result<Run> {
        let release = || {
            let _a_failure_shows_in_the_attach = self.launched.release();
        };
        self.debug(self.launched.process, context, release)
    }

    /// Runs the process as a test driver, and debugs the test host that it starts.
    fn debug_its_test_host(&self, children: &Children, context: &RunContext) -> Result<Run> {
        let driver = self.launched.process.pid;
        let hosts = children.expect_test_host(driver);
        let host = self.wait_for_test_host(&hosts);
        children.forget_test_driver(driver);
        let host = host?;
        self.debug(platform::identify(host.pid)?, context, || drop(host))
    }

    fn wait_for_test_host(&self, hosts: &Receiver<Arrival>) -> Result<Arrival> {
        let started = Instant::now();
        self.launched.release()?;
        while !self.state.lock().has_ended() && started.elapsed() < TEST_HOST_TIMEOUT {
            if let Ok(host) = hosts.recv_timeout(POLL) {
                return Ok(host);
            }
        }
        bail!("VSTest started no test host for .NET")
    }

    /// Starts a worker for a process that waits for `release`. If the attach fails, the process is killed.
    fn debug(
        &self,
        process: ProcessId,
        context: &RunContext,
        release: impl FnOnce(),
    ) -> Result<Run> {
        let launched = Some(self.launched.clone());
        let mut run = Run::start_worker(
            process,
            &self.temporary_folder,
            self.state.clone(),
            launched,
        )?;
        if let Err(cause) = run.open_held(context, release) {
            run.kill();
            return Err(cause);
        }
        Ok(run)
    }

    /// Ends the process after a failure. Gives a sentence to add to the error if it wrote anything, or else nothing.
    fn kill(&self) -> String {
        platform::kill_group(self.launched.process);
        self.state.wait_for_end();
        let output = self.state.lock().last_words();
        match output.trim() {
            "" => String::new(),
            output => format!(". It wrote: {output}"),
        }
    }
}
