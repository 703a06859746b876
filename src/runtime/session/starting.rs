//! The ways in which a run begins.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::channel;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};

use super::launched::Launched;
use super::port::Arrival;
use super::run::Run;
use super::status::Shared;
use super::{Launch, Sessions};
use crate::program::start::Start;
use crate::program::tests;
use crate::runtime::clr::{ProcessId, platform};
use crate::runtime::model::State;
use crate::runtime::worker::messages::Request;
use crate::support::sync::Locked;

const HOST_TIMEOUT: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(20);

impl Run {
    /// Held before its first line.
    pub fn launch(sessions: &Arc<Sessions>, launch: &Launch) -> Result<Self> {
        let status = Arc::new(Shared::new(State::Starting));
        let (mut start, has_driver) = match launch {
            Launch::Program { request, .. } => (request.resolve()?, false),
            Launch::Tests(suite) => {
                status.0.locked().epilogue = Some(tests::outcome);
                (suite.run()?, suite.has_driver())
            }
        };
        platform::check_temporary_folder(&temporary_folder(&start))
            .with_context(|| format!("cannot launch {}", start.program.display()))?;
        let port = match sessions.port() {
            Ok(port) => Some(port),
            Err(cause) if has_driver => return Err(cause),
            Err(cause) => {
                log::warn!(
                    "the children of a launched program cannot be held at their start: {cause:#}"
                );
                None
            }
        };
        port.iter().for_each(|port| port.add_to(&mut start));
        let holds_children = port.is_some();
        let launched = Arc::new(Launched::start(
            &start,
            temporary_folder(&start),
            &status,
            port,
        )?);
        let open = || match has_driver {
            true => {
                let host = wait_for_host(sessions, &launched, &status)?;
                Self::held(
                    platform::identify(host.pid)?,
                    &start,
                    &status,
                    &launched,
                    || drop(host),
                )
            }
            false => Self::held(launched.process, &start, &status, &launched, || {
                drop(launched.let_go())
            }),
        };
        match open() {
            Ok(run) => Ok(Self {
                program: Some(start.program),
                holds_children,
                ..run
            }),
            Err(cause) => {
                platform::end_group(launched.process);
                status.wait_for_end();
                let (output, _) = status.0.locked().output.last(2000, 0);
                let output = if output.trim().is_empty() {
                    String::new()
                } else {
                    format!(". It wrote: {}", output.trim())
                };
                Err(anyhow!(
                    "cannot launch {}: {cause:#}{output}",
                    start.program.display()
                ))
            }
        }
    }

    fn held(
        process: ProcessId,
        start: &Start,
        status: &Arc<Shared>,
        launched: &Arc<Launched>,
        let_go: impl FnOnce(),
    ) -> Result<Self> {
        let run = Self::connect(
            process,
            &temporary_folder(start),
            status.clone(),
            Some(launched.clone()),
        )?;
        run.open(Some(let_go)).inspect_err(|_| run.kill())?;
        Ok(run)
    }

    /// A child that waits at the port. It is held before its first line, and is not ours to end.
    pub fn adopt(arrival: Arrival) -> Result<Self> {
        let (process, folder) = (
            platform::identify(arrival.pid)?,
            platform::temporary_folder(arrival.pid),
        );
        let run = Self::connect(
            process,
            &folder,
            Arc::new(Shared::new(State::Starting)),
            None,
        )?;
        Ok(Self {
            program: run.open(Some(|| drop(arrival)))?,
            ..run
        })
    }

    pub fn attach(pid: u32) -> Result<Self> {
        let process = platform::identify(pid)?;
        // Two debuggers that opened the runtime's pipes at once would both be lost.
        let _turn = platform::wait_for_turn(pid)?;
        if let Some(run) = Self::take_over(process) {
            return Ok(run);
        }
        if let Err(cause) = platform::check_attachable(process) {
            // The worker of a session that was ending meanwhile may have fallen silent.
            return Self::take_over(process).ok_or(cause);
        }
        let run = Self::connect(
            process,
            &platform::temporary_folder(pid),
            Arc::new(Shared::new(State::Running)),
            None,
        )?;
        Ok(Self {
            program: run.open(None::<fn()>)?,
            ..run
        })
    }

    /// Gives `None` if the process has no silent worker, or if that has just found its moment to detach.
    fn take_over(process: ProcessId) -> Option<Self> {
        let run = Self::reconnect(process)?;
        let opened = run.open(None::<fn()>);
        let program = opened
            .inspect_err(|cause| log::debug!("a silent worker was not taken over: {cause:#}"))
            .ok()?;
        Some(Self { program, ..run })
    }

    /// For a process that is held, `let_go` is called once the worker is ready for its runtime.
    fn open(&self, let_go: Option<impl FnOnce()>) -> Result<Option<PathBuf>> {
        self.link.ask::<()>(self.opening(let_go.is_some()))?;
        let_go.into_iter().for_each(|let_go| let_go());
        self.link.ask(Request::Attach)
    }
}

/// The folder in which the launched program's runtime will make its pipes.
fn temporary_folder(start: &Start) -> PathBuf {
    let named = start
        .environment
        .get("TMPDIR")
        .map(OsString::from)
        .or_else(|| std::env::var_os("TMPDIR"));
    start.folder.join(platform::temporary_folder_named(named))
}

fn wait_for_host(sessions: &Sessions, driver: &Launched, status: &Shared) -> Result<Arrival> {
    let ((sender, hosts), started) = (channel(), Instant::now());
    sessions
        .family
        .locked()
        .drivers
        .insert(driver.process.pid, sender);
    let wait = || {
        driver.let_go()?;
        while !status.0.locked().has_ended() && started.elapsed() < HOST_TIMEOUT {
            if let Ok(host) = hosts.recv_timeout(POLL) {
                return Ok(host);
            }
        }
        bail!("VSTest started no test host for .NET")
    };
    let host = wait();
    sessions.family.locked().drivers.remove(&driver.process.pid);
    host
}
