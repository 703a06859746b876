//! Reads the console output of Microsoft.Testing.Platform, for a project that can write no report.
//!
//! A failure is a line such as `failed Adds (5ms)`. Its message and then its stack trace follow, indented.

use anyhow::{Result, ensure};

use super::model::{Failure, Report, StackLine, Totals};
use crate::program::tests::runner::{Classes, qualified};

/// The headings, each alone on a line, with which the platform repeats or adds to a message.
const HEADINGS: [&str; 3] = ["  Expected", "  Standard output", "  Error output"];

/// Gives `None` if the output does not end with the totals.
pub fn read(output: &str, classes: &Classes) -> Result<Option<Report>> {
    let Some((body, summary)) = output.rsplit_once("Test run summary:") else {
        return Ok(None);
    };
    let Some(totals) = Totals::parse(summary) else {
        return Ok(None);
    };
    let mut failures = Vec::new();
    let mut lines = body.lines().peekable();
    while let Some(line) = lines.next() {
        if let Some(name) = failed_name(line) {
            let details = std::iter::from_fn(|| lines.next_if(|line| line.starts_with("  ")));
            failures.push(failure(
                &with_controls(name),
                &details.collect::<Vec<_>>(),
                classes,
            ));
        }
    }
    ensure!(
        failures.len() as u64 == totals.failed,
        "the runner counts {} failures, but its output shows {}",
        totals.failed,
        failures.len()
    );
    Ok(Some(Report {
        totals,
        failures,
        was_aborted: summary.trim_start().starts_with("Aborted"),
    }))
}

fn failed_name(line: &str) -> Option<&str> {
    let rest = line.strip_prefix("failed ")?;
    let (name, duration) = rest.trim_start_matches("(canceled) ").rsplit_once(" (")?;
    let is_duration = duration.starts_with(|first: char| first.is_ascii_digit());
    (is_duration && duration.ends_with("s)")).then_some(name)
}

/// The console shows each control character of a name as its picture, such as `␉` for a tab.
fn with_controls(shown: &str) -> String {
    let original = |character| match character {
        '␀'..='␟' => char::from((u32::from(character) - u32::from('␀')) as u8),
        other => other,
    };
    shown.chars().map(original).collect()
}

fn failure(display_name: &str, details: &[&str], classes: &Classes) -> Failure {
    let ends_message = |line: &&str| line.starts_with("    at ") || HEADINGS.contains(line);
    let end = details.iter().position(ends_message);
    let (message, rest) = details.split_at(end.unwrap_or(details.len()));
    let stack = rest.join("\n");
    // The console names no class. Where several have such a test, its own frame may tell which.
    let method = display_name.split(['(', ' ']).next().unwrap_or_default();
    let is_in_stack = |class: &&String| {
        let function = format!("{}.{method}", class.replace('+', "."));
        StackLine::all(&stack).any(|frame| frame.function == function)
    };
    let class = match classes.get(display_name).map(Vec::as_slice) {
        Some([only]) => Some(only),
        several => several.unwrap_or_default().iter().find(is_in_stack),
    };
    Failure {
        name: qualified(class.map_or("", String::as_str), display_name),
        message: message.join("\n"),
        stack,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn output_that_lacks_a_failure_or_the_totals_gives_no_results() {
        let read = |output: &str| read(output, &Classes::new());
        let summary = "Test run summary: Failed!\n  total: 2\n  failed: 2\n";
        assert!(read(&format!("failed A (1ms)\n  no\n{summary}")).is_err());
        assert!(read("failed A (1ms)\n  total: 1\n").unwrap().is_none());
    }
}
