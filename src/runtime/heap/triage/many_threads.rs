//! A process with very many threads.

use anyhow::Result;

use super::case::{Evidence, Report};
use crate::runtime::heap::model::NextStep;

const MANY_THREADS: usize = 200;

pub fn check(evidence: &Evidence, report: &mut Report) -> Result<()> {
    let thread_count = evidence.threads.len();
    if thread_count.saturating_sub(report.explained_threads.len()) >= MANY_THREADS {
        let text = format!("There are {thread_count} threads.");
        report.add("many-threads", text, NextStep::Stacks);
    }
    Ok(())
}
