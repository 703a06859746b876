//! Triage of a process that has crashed. The crash is the answer, so the heap is not searched for other causes.

use anyhow::Result;

use super::analyses::Analyses;
use super::exceptions::{fitting_calls, stack_trace};
use super::listing::Listing;
use super::model::{
    Address, Call, CrashInfo, CycleInfo, ExceptionInfo, Finding, NextStep, TriageFacts,
    TriageQuestion,
};
use super::triage;
use crate::runtime::clr::ObjectAddress;
use crate::runtime::inspect::crash::{Cause, Crash, Overflow};
use crate::runtime::inspect::exceptions;
use crate::runtime::model::fitting;
use crate::runtime::values::Value;
use crate::support::text::{grouped, size};

// These limits count bytes of JSON. Together they leave a result room for its findings.
const EXCEPTIONS_BYTES: usize = 9000;
const TRACE_BYTES: usize = 2500;
const FRAMES_BYTES: usize = 3000;

/// A type that takes less than this has not filled the memory. One allocation may just have been too large.
const LARGE_BYTES: u64 = 1 << 20;
const OUT_OF_MEMORY: &str = "System.OutOfMemoryException";

/// Reports the crash if there is one, and otherwise runs the checks for a process that lives.
pub fn triage(
    analyses: &Analyses,
    question: &TriageQuestion,
) -> Result<Listing<Finding, TriageFacts>> {
    let heap = &analyses.heap;
    let Some(crash) = heap.crash()? else {
        let listing = triage::triage(analyses, question)?;
        return Ok(listing.with_facts(TriageFacts { crash: None }));
    };
    let info = describe(&crash);
    // On Linux, the dump of a crash has its signal. Without one, this is a process that has yet to end.
    let is_alive = cfg!(target_os = "linux") && heap.passive.snapshot.fault.is_none();
    let next_step = if is_alive {
        NextStep::Stacks
    } else {
        NextStep::CrashLocals
    };
    let mut findings = vec![Finding {
        kind: "crash".to_owned(),
        text: crash.description(),
        next_step,
    }];
    let mut summary =
        "The process has crashed, so its heap was not searched for other causes.".to_owned();
    let is_out_of_memory = |exception: &ExceptionInfo| exception.type_name == OUT_OF_MEMORY;
    if info.exceptions.iter().any(is_out_of_memory) {
        match analyses.census() {
            Ok(census) => {
                summary = format!("The process has run out of memory. {}", census.summary());
                let largest = census.types.first();
                let largest = largest.filter(|largest| largest.bytes >= LARGE_BYTES);
                findings.extend(largest.map(|largest| Finding {
                    kind: "large-type".to_owned(),
                    text: format!(
                        "{} objects of {} take {}.",
                        grouped(largest.count),
                        largest.type_name,
                        size(largest.bytes)
                    ),
                    next_step: NextStep::RetainedSizes,
                }));
            }
            Err(cause) => heap.omissions.note("what fills the memory", cause),
        }
    }
    if !heap.damage().is_empty() {
        summary += " A mini or triage dump leaves out most objects, and DOTNET_DbgMiniDumpType=2 keeps them.";
    }
    Ok(Listing::of(summary, findings).with_facts(TriageFacts { crash: Some(info) }))
}

fn describe(crash: &Crash) -> CrashInfo {
    let exceptions = crash.exception.as_ref().map(with_inner);
    let (exceptions, more_exceptions) = exceptions.unwrap_or_default();
    let mut info = CrashInfo {
        kind: kind_name(&crash.cause).to_owned(),
        thread_id: crash.thread_id,
        thread_name: crash.thread_name.clone(),
        at: crash.place().as_ref().map(Call::from),
        message: None,
        signal: None,
        cycle: None,
        exceptions,
        more_exceptions,
        frames: fitting_calls(&crash.frames, FRAMES_BYTES),
    };
    match &crash.cause {
        Cause::UnhandledException | Cause::FatalError => {}
        Cause::FailFast(message) => info.message.clone_from(message),
        Cause::Signal { fault, .. } => info.signal = Some(fault.name.clone()),
        Cause::StackOverflow(overflow) => fold_cycle(&mut info, crash, overflow),
    }
    info
}

fn kind_name(cause: &Cause) -> &'static str {
    match cause {
        Cause::UnhandledException => "unhandled-exception",
        Cause::FailFast(_) => "fail-fast",
        Cause::StackOverflow(_) => "stack-overflow",
        Cause::FatalError => "fatal-error",
        Cause::Signal { .. } => "signal",
    }
}

/// An exception, and as many of those inside it as fit. The flag tells whether there may be more.
fn with_inner(outermost: &Value) -> (Vec<ExceptionInfo>, bool) {
    let inside = exceptions::inside(outermost);
    let all = std::iter::once((0, outermost.clone())).chain(inside.clone());
    let described = all.map(|(depth, exception)| ExceptionInfo {
        address: Address(ObjectAddress(exception.referenced().unwrap_or(0))),
        type_name: exceptions::type_name(&exception),
        message: exceptions::message(&exception),
        depth,
        frames: stack_trace(&exception, TRACE_BYTES),
        remote_stack_trace: exceptions::remote_trace(&exception),
    });
    let shown = fitting(described, EXCEPTIONS_BYTES);
    let has_more = shown.len() <= inside.len() || inside.len() == exceptions::MAX_INNER;
    (shown, has_more)
}

/// Gives the cycle, and puts one note in the place of all its rounds among the frames.
fn fold_cycle(info: &mut CrashInfo, crash: &Crash, overflow: &Overflow) {
    let Some(cycle) = &overflow.cycle else {
        return;
    };
    let mut round = crash.frames[cycle.first_round()].to_vec();
    round.reverse();
    info.cycle = Some(CycleInfo {
        calls: fitting_calls(&round, FRAMES_BYTES),
        repeats: cycle.repeats(),
        is_lower_bound: overflow.is_cut,
    });
    let note = format!(
        "… {} frames of the cycle",
        grouped(cycle.depths.len() as u64)
    );
    info.frames = fitting_calls(&crash.frames[..cycle.depths.start], FRAMES_BYTES);
    info.frames.push(Call::new(note, None));
    let outer = &crash.frames[cycle.depths.end..];
    info.frames.extend(fitting_calls(outer, FRAMES_BYTES));
}
