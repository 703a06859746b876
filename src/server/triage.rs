//! Adds to the findings of triage the tool and the command to use next. The command line shows them too.

use schemars::JsonSchema;
use serde::Serialize;

use crate::runtime::heap::model::{Answer, Finding, NextStep, Reading, Triage, TriageFacts};
use crate::runtime::heap::text;
use crate::runtime::model::Paging;
use crate::support::text::count;

/// The answer of triage as users see it.
pub type AdvisedTriage = Answer<AdvisedFinding, TriageFacts>;

// A finding, with its next step by name. A doc comment here would become a description in the tool's schema.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AdvisedFinding {
    kind: String,
    text: String,
    next_tool: String,
    next_command: String,
}

/// Gives one page of the findings, with the verdict before the summary. `whole` must have all the findings.
pub fn advise(whole: Triage, paging: Paging) -> AdvisedTriage {
    let findings = whole.page.items;
    let total = findings.len();
    let verdict = verdict(&findings, whole.reading.partial.is_empty());
    let summary = format!("{verdict} {}", whole.reading.summary);
    let reading = Reading::new(summary, whole.reading.partial);
    let from_offset = findings.into_iter().skip(paging.window.offset);
    let items = from_offset.map(advise_on);
    let mut answer = Answer::within(reading, whole.facts, items, total, paging);
    // As in every other answer, these take no room from the items.
    answer.reading.snapshot_id = whole.reading.snapshot_id;
    answer.reading.paused_ms = whole.reading.paused_ms;
    answer.reading.age_seconds = whole.reading.age_seconds;
    answer
}

fn verdict(findings: &[Finding], is_complete: bool) -> String {
    let Some(gravest) = findings.first() else {
        let scope = if is_complete {
            ""
        } else {
            " in what could be read"
        };
        return format!(
            "Nothing stands out{scope}: for a slow leak call get_heap_growth, and for a slow program profile_process."
        );
    };
    let total = count(findings.len(), "finding");
    format!("{total}; start with {}.", tool_for(gravest.next_step))
}

fn advise_on(finding: Finding) -> AdvisedFinding {
    AdvisedFinding {
        kind: finding.kind,
        text: finding.text,
        next_tool: tool_for(finding.next_step).to_owned(),
        next_command: format!("mcp-discover {}", command_for(finding.next_step)),
    }
}

fn tool_for(step: NextStep) -> &'static str {
    match step {
        NextStep::CrashLocals => "debug_open_dump",
        NextStep::Stacks => "get_parallel_stacks",
        NextStep::Profile => "profile_process",
        NextStep::AsyncGraph => "get_async_graph",
        NextStep::FaultedTasks => "list_tasks",
        NextStep::Strings => "get_duplicated_strings",
        NextStep::RetainedSizes => "get_retained_sizes",
        NextStep::Histogram => "get_heap_histogram",
        NextStep::TimerRoots | NextStep::SocketRoots => "get_root_path",
        NextStep::HttpHandlers => "list_instances",
    }
}

fn command_for(step: NextStep) -> &'static str {
    match step {
        NextStep::CrashLocals => "stacks --locals",
        NextStep::Stacks => "stacks",
        NextStep::Profile => "profile",
        NextStep::AsyncGraph => "tasks",
        NextStep::FaultedTasks => "tasks --status Faulted",
        NextStep::Strings => "strings",
        NextStep::RetainedSizes => "heap --retained",
        NextStep::Histogram => "heap",
        NextStep::TimerRoots => "roots --type System.Threading.TimerQueueTimer",
        NextStep::SocketRoots => "roots --type System.Net.Sockets.Socket",
        NextStep::HttpHandlers => "heap --type System.Net.Http.SocketsHttpHandler",
    }
}

/// Two lines of text for each finding, and then the details of any crash.
pub fn finding_lines(answer: &AdvisedTriage) -> Vec<String> {
    let mut lines = Vec::new();
    for finding in &answer.page.items {
        lines.push(format!("{}: {}", finding.kind, finding.text));
        lines.push(format!(
            "  next: {}, or {}",
            finding.next_tool, finding.next_command
        ));
    }
    lines.extend(answer.facts.crash.iter().flat_map(text::crash));
    lines
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::runtime::model::Window;

    #[test]
    fn the_verdict_names_the_gravest_finding_on_any_page() {
        let whole = serde_json::from_value(json!({
            "summary": "3 threads.",
            "snapshotId": "h1",
            "items": [
                {"kind": "deadlock", "text": "A.", "nextStep": "Stacks"},
                {"kind": "faulted-tasks", "text": "B.", "nextStep": "FaultedTasks"},
            ],
            "truncated": false,
        }));
        let paging = Paging {
            window: Window::starting_at(1),
            ..Paging::ALL
        };
        assert_eq!(
            json!(advise(whole.unwrap(), paging)),
            json!({
                "summary": "2 findings; start with get_parallel_stacks. 3 threads.",
                "snapshotId": "h1",
                "items": [{
                    "kind": "faulted-tasks",
                    "text": "B.",
                    "nextTool": "list_tasks",
                    "nextCommand": "mcp-discover tasks --status Faulted",
                }],
                "total": 2,
                "truncated": false,
            })
        );
    }
}
