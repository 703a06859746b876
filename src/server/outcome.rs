//! Where a session stands, as the tools give it.

use schemars::JsonSchema;
use serde::Serialize;

use super::advice;
use super::test_report::TestReport;
use crate::runtime::model::{ProgramState, Stop};
use crate::runtime::session;

/// What every tool that starts, resumes or asks after a program gives.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    pub session_id: String,
    /// For a child that auto-attach found.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_session_id: Option<String>,
    /// 0 for a dump, which has no process.
    pub pid: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dump_path: Option<String>,
    pub state: ProgramState,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop: Option<Stop>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tests: Option<TestReport>,
}

/// Words the messages of the session and of its stop.
impl From<session::Outcome> for Outcome {
    fn from(outcome: session::Outcome) -> Self {
        let stop = outcome.stop.map(|stop| Stop {
            message: advice::worded(stop.message),
            ..stop
        });
        Self {
            session_id: outcome.session_id,
            parent_session_id: outcome.parent_session_id,
            // Clients rely on this field being there.
            pid: outcome.pid.unwrap_or(0),
            dump_path: outcome.dump_path.map(|path| path.display().to_string()),
            state: outcome.state,
            stop,
            exit_code: outcome.exit_code,
            message: outcome.message.as_ref().map(advice::text),
            tests: outcome.tests.as_deref().map(TestReport::at_exit),
        }
    }
}

impl Outcome {
    /// Keeps of the stop only where it is, so that many sessions fit in one result.
    pub fn brief(self) -> Self {
        let stop = self.stop.map(|stop| Stop {
            thread_id: stop.thread_id,
            file: stop.file,
            line: stop.line,
            ..Stop::bare(stop.reason)
        });
        Self {
            stop,
            tests: None,
            ..self
        }
    }
}
