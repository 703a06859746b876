//! What a session is about: a program or a dump.

use std::sync::Arc;

use super::dump::OpenDump;
use super::run::Run;
use super::state::SharedState;
use super::test_run::TestRun;
use crate::runtime::problem::Problem;

#[derive(Clone)]
pub enum Debuggee {
    /// The current run of a program.
    Program(Arc<Run>),
    Dump(Arc<OpenDump>),
}

impl Debuggee {
    /// The tests that it runs, if it was launched to run some.
    pub fn tests(&self) -> Option<&TestRun> {
        match self {
            Self::Program(run) => run.launched.as_ref()?.tests.as_deref(),
            Self::Dump(_) => None,
        }
    }

    pub fn state(&self) -> &SharedState {
        match self {
            Self::Program(run) => &run.state,
            Self::Dump(dump) => &dump.state,
        }
    }

    /// A dump has no pid. The one that its process had may be another process's by now.
    pub fn pid(&self) -> Option<u32> {
        match self {
            Self::Program(run) => Some(run.process.pid),
            Self::Dump(_) => None,
        }
    }

    /// The problem for the phase `Faulted`.
    pub fn fault(&self, description: &str) -> Problem {
        match self {
            Self::Program(run) => run.fault(description),
            Self::Dump(_) => OpenDump::fault(description),
        }
    }
}
