//! Words the problems of the lower layers for an MCP client, with the tool or the parameter that helps.
//!
//! No code below `server/` names a tool, so every error and every message passes through here on its way out.

use crate::program::tests::BuildError;
use crate::runtime::problem::{IdKind, Message, Problem};

/// The text of an error, with its causes and its advice.
pub fn explain(error: &anyhow::Error) -> String {
    let mut explanation = text(&Message::from(error));
    if error.downcast_ref() == Some(&BuildError::NotATestProject) {
        explanation.push_str(". For a program, call debug_launch");
    }
    explanation
}

/// The text of a message, with the advice for each of its problems.
pub fn text(message: &Message) -> String {
    message.render(with_advice)
}

/// The same as [`text`], for a field of a result. The field is then written as a plain string.
pub fn worded(message: Option<Message>) -> Option<Message> {
    message.map(|message| text(&message).into())
}

fn with_advice(problem: &Problem) -> String {
    let advice = match problem {
        Problem::NoSuchProcess | Problem::NotDotNet => ". Call list_processes",

        Problem::NoSession => ". Call debug_launch, debug_attach or debug_open_dump",
        Problem::SeveralSessions(ids) => &format!(". Pass a sessionId: {}", ids.join(", ")),
        Problem::TooManySessions(_) => ". End one with debug_stop",
        Problem::NoPipes => ". Use debug_launch",
        Problem::CannotRestart => ". Call debug_stop, and attach again",
        Problem::DumpCannotRun => {
            ". Read it with get_callstack and evaluate, or debug the program with debug_launch"
        }
        Problem::DumpCannotRunCode(_) => ". Read the fields instead, which get_variables lists",
        Problem::DumpReopened(_) => ". Call get_callstack again",

        Problem::BuildTimedOut => ", or raise timeoutMs",
        Problem::NoMatchingTest(_) => {
            ". Give part of a test's full name, which list_methods shows, or a filter such as \
             FullyQualifiedName~Orders"
        }
        Problem::TestsDidNotFinish | Problem::TestResultsUnreadable(_) => {
            ". get_output has what they wrote"
        }
        Problem::TestsHaveNotEnded => ". Call continue",
        Problem::NoTests => ". Use debug_test",
        Problem::TestsFailed(_) => ". get_test_results has more",

        Problem::HeldAtStart => ": set breakpoints, then call continue",
        Problem::StepBeforeStart => ". Call continue, or launch with stopAtEntry",
        Problem::StepWhileRunning => ". Call pause before a step",
        Problem::NotStopped => ". Call pause, or continue to wait for a breakpoint",
        Problem::AlreadyAwaited => ". Call pause to end its wait",
        Problem::Exited {
            was_launched: true, ..
        } => ". Call get_output, restart_debugging or debug_stop",
        Problem::Faulted {
            was_launched: true, ..
        } => ". Call restart_debugging or debug_stop",
        Problem::Exited { .. } | Problem::Faulted { .. } => ". Call debug_stop",
        Problem::WorkerTimedOut { .. } => ", or call debug_stop",

        Problem::BreakpointAwaitsRestart => "; restart_debugging sets it",
        Problem::NoSuchMethod => ". Call list_methods",
        Problem::OptimizedLine | Problem::TraceOfOptimizedCode(_) => {
            ", or use debug_launch, which turns optimization off"
        }

        Problem::FirstThrowHasEnded(_) => {
            ". To stop there with them, run the program again after set_exception_breakpoints with the filter \
             user-unhandled, or with the exception's type if your own code awaits that call"
        }
        Problem::MoreLocals => ": call get_scopes with the frameId",
        Problem::NoManagedThread => ". Call continue",
        Problem::NoSuchThread(_) => ". Call get_threads",
        Problem::NoManagedFrame => ". Pass a frameId from get_callstack",
        Problem::StaleId(kind, id) => {
            let IdNames { noun, source } = IdNames::of(*kind);
            return format!("{noun} {id} is from an earlier stop. Call {source} again");
        }
        Problem::UnknownId(kind, id) => {
            let IdNames { noun, source } = IdNames::of(*kind);
            return format!("there is no {noun} {id}. Take one from {source}");
        }
        Problem::CallTimedOut => ". Raise timeoutMs",
        Problem::EvaluationTimedOut => ". Raise timeoutMs, or look at fewer items",
        Problem::WouldRunCode(_) => ", which the hover context never does",

        Problem::NoSuchTask(_) => ". Take an address from list_tasks or get_async_graph",
        Problem::NoBaselineHistogram => ". Take the baseline with get_heap_histogram",
    };
    format!("{problem}{advice}")
}

/// What the tools call a kind of id.
struct IdNames {
    noun: &'static str,
    /// The tool that hands out such ids.
    source: &'static str,
}

impl IdNames {
    fn of(kind: IdKind) -> Self {
        match kind {
            IdKind::Frame => Self {
                noun: "frame",
                source: "get_callstack",
            },
            IdKind::Variables => Self {
                noun: "variablesReference",
                source: "get_scopes",
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use anyhow::anyhow;
    use serde_json::json;

    use super::*;

    #[test]
    fn an_error_ends_with_the_tool_that_helps() {
        let error = anyhow!(Problem::NoSuchProcess).context("cannot attach to process 7");
        assert_eq!(
            explain(&error),
            "cannot attach to process 7: there is no such process. Call list_processes"
        );
        assert_eq!(
            explain(&BuildError::NotATestProject.into()),
            "it is not a test project. For a program, call debug_launch"
        );
        let exited = Problem::Exited {
            code: Some(3),
            was_launched: true,
        };
        assert_eq!(
            explain(&exited.into()),
            "the program has exited with code 3. Call get_output, restart_debugging or debug_stop"
        );
        assert_eq!(
            explain(&Problem::StaleId(IdKind::Variables, 4).into()),
            "variablesReference 4 is from an earlier stop. Call get_scopes again"
        );
    }

    #[test]
    fn a_worded_message_is_written_as_a_string() {
        let message = Message::from(Problem::MoreLocals).and("; it is optimized");
        assert_eq!(
            json!(worded(Some(message))),
            "there are more locals: call get_scopes with the frameId; it is optimized"
        );
    }
}
