//! Timers that are never disposed. A timer that is due keeps its callback's target alive, and goes on firing.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use foldhash::{HashMap, HashSet};

use super::case::{Evidence, Report};
use super::code::{Methods, is_own, made_at, own_awaiter};
use super::tally::{NAMED_GROUPS, Tally, number};
use crate::metadata::ecma::Token;
use crate::runtime::clr::{self, Cast, ObjectAddress};
use crate::runtime::heap::access::Heap;
use crate::runtime::heap::known_fields::{
    DELEGATE_CODE, DELEGATE_TARGET, HOLDER_TIMER, KnownField, PERIODIC_TIMER_STATE,
    REGISTRATIONS_FIRST, TIMER_CALLBACK, TIMER_DUE_TIME, TIMER_ELAPSED, TIMER_STATE,
    TOKEN_SOURCE_REGISTRATIONS,
};
use crate::runtime::heap::model::{Call, NextStep};

/// So many timers with one purpose are a leak.
const MANY_TIMERS: usize = 100;

/// Every kind of timer is built on one of these.
const TIMER_TYPE: &str = "System.Threading.TimerQueueTimer";
const HOLDER_TYPE: &str = "System.Threading.TimerHolder";
const COMPONENT_TYPE: &str = "System.Timers.Timer";
const PERIODIC_TYPE: &str = "System.Threading.PeriodicTimer";
const PERIODIC_STATE_TYPE: &str = "System.Threading.PeriodicTimer+State";
const TOKEN_SOURCE_TYPE: &str = "System.Threading.CancellationTokenSource";
/// The due time of a timer that is stopped or disposed.
const NEVER: u32 = u32::MAX;

/// What a timer is for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Purpose {
    /// It calls the method that these two words of a delegate stand for.
    Callback([u64; 2]),
    /// It raises the event of a `System.Timers.Timer`, whose handler has these words.
    Elapsed([u64; 2]),
    Periodic,
    Timeout,
}

struct Timer {
    address: ObjectAddress,
    /// The delegate, the state of the `PeriodicTimer` or the token source, as the purpose says.
    subject: ObjectAddress,
}

pub fn check(evidence: &Evidence, report: &mut Report) -> Result<()> {
    if evidence.census.total_of(TIMER_TYPE).count < MANY_TIMERS as u64 {
        return Ok(());
    }
    let mut by_purpose = BTreeMap::<_, Vec<_>>::new();
    for address in evidence.census.instances_of(evidence.heap, TIMER_TYPE)? {
        if let Some((purpose, subject)) = purpose_of(evidence.heap, address)? {
            by_purpose
                .entry(purpose)
                .or_default()
                .push(Timer { address, subject });
        }
    }
    let mut leaks = Vec::new();
    for (purpose, timers) in by_purpose {
        if timers.len() >= MANY_TIMERS {
            leaks.extend(describe_leak(evidence, purpose, timers, report)?);
        }
    }
    leaks.sort_by_key(|&(count, _)| std::cmp::Reverse(count));
    for (count, text) in leaks.into_iter().take(NAMED_GROUPS) {
        report.add(
            "leaked-timers",
            format!("{} {text}", number(count)),
            NextStep::TimerRoots,
        );
        report.explains_memory = true;
    }
    Ok(())
}

/// It is `None` for a timer that is not due, and for that of a `Task.Delay` or another Task's timeout.
fn purpose_of(heap: &Heap, timer: ObjectAddress) -> Result<Option<(Purpose, ObjectAddress)>> {
    if heap.required_number(timer, TIMER_DUE_TIME)? == NEVER {
        return Ok(None);
    }
    let Some(callback) = heap.required_reference(timer, TIMER_CALLBACK)? else {
        return Ok(None);
    };
    let target = heap.required_reference(callback, DELEGATE_TARGET)?;
    if let Some(component) = target.filter(|&target| is_component(heap, target)) {
        let handler = heap
            .required_reference(component, TIMER_ELAPSED)?
            .unwrap_or(callback);
        return Ok(Some((Purpose::Elapsed(code_of(heap, handler)?), handler)));
    }
    if let Some(state) = heap.required_reference(timer, TIMER_STATE)? {
        let state_type = heap.type_name_of(state);
        if state_type.starts_with("System.Threading.Tasks.Task+") {
            return Ok(None);
        } else if state_type == PERIODIC_STATE_TYPE {
            return Ok(Some((Purpose::Periodic, state)));
        } else if state_type.starts_with(TOKEN_SOURCE_TYPE) {
            return Ok(Some((Purpose::Timeout, state)));
        }
    }
    Ok(Some((
        Purpose::Callback(code_of(heap, callback)?),
        callback,
    )))
}

fn is_component(heap: &Heap, object: ObjectAddress) -> bool {
    let table = heap.table_of(object).unwrap_or_default();
    *heap.type_name(table) == *COMPONENT_TYPE
}

fn code_of(heap: &Heap, delegate: ObjectAddress) -> Result<[u64; 2]> {
    let [first, second] = DELEGATE_CODE.map(|field| heap.required_reference(delegate, field));
    Ok([first?, second?].map(|word| word.map_or(0, |word| word.0)))
}

/// If many of the timers with one purpose are leaked, their count and the words that follow it.
fn describe_leak(
    evidence: &Evidence,
    purpose: Purpose,
    mut timers: Vec<Timer>,
    report: &mut Report,
) -> Result<Option<(usize, String)>> {
    let heap = evidence.heap;
    let callback = match purpose {
        Purpose::Callback(_) => Some(method_of(heap, timers[0].subject)?),
        _ => None,
    };
    // The framework's own timers belong to something else, such as an HTTP handler, which has its own check.
    if callback.as_ref().is_some_and(|call| !is_own(heap, call)) {
        return Ok(None);
    }
    let harmless = match purpose {
        Purpose::Timeout => timeouts_in_use(evidence, &timers)?,
        Purpose::Periodic => abandoned(evidence, PERIODIC_TYPE, PERIODIC_TIMER_STATE)?,
        Purpose::Callback(_) | Purpose::Elapsed(_) => {
            abandoned(evidence, HOLDER_TYPE, HOLDER_TIMER)?
        }
    };
    timers.retain(|timer| !harmless.contains(&timer.address) && !harmless.contains(&timer.subject));
    if timers.len() < MANY_TIMERS {
        return Ok(None);
    }
    let constructors = |type_name| -> [Methods; 1] { [(type_name, ".ctor")] };
    let text = match (purpose, callback) {
        (_, Some(call)) => format!("live timers call {call}. Each fires until it is disposed."),
        (Purpose::Periodic, _) => {
            let awaiters = periodic_awaiters(evidence, report)?;
            let places = made_at(heap, &constructors(PERIODIC_TYPE))?;
            format!("live PeriodicTimers are not disposed.{awaiters}{places}")
        }
        (Purpose::Timeout, _) => {
            let makers = [
                (TOKEN_SOURCE_TYPE, "CancelAfter"),
                (TOKEN_SOURCE_TYPE, ".ctor"),
            ];
            let places = made_at(heap, &makers)?;
            format!(
                "live timers belong to CancellationTokenSources that are not disposed, and that no call waits on.{places}"
            )
        }
        // An event with several handlers has no one method, and one with none has only the framework's.
        _ => match method_of(heap, timers[0].subject)
            .ok()
            .filter(|call| is_own(heap, call))
        {
            Some(call) => format!(
                "live timers ({COMPONENT_TYPE}) call {call}. Each fires until it is disposed."
            ),
            None => {
                let places = made_at(heap, &constructors(COMPONENT_TYPE))?;
                format!("live timers ({COMPONENT_TYPE}) are not disposed.{places}")
            }
        },
    };
    Ok(Some((timers.len(), text)))
}

/// What this field holds in each object of the type that is garbage. The finalizer of such an object will stop
/// its timer.
fn abandoned(
    evidence: &Evidence,
    type_name: &str,
    field: KnownField,
) -> Result<HashSet<ObjectAddress>> {
    let retention = evidence.analyses.retention()?;
    let mut held = HashSet::default();
    for owner in evidence.census.instances_of(evidence.heap, type_name)? {
        if !retention.reaches(owner) {
            held.extend(evidence.heap.required_reference(owner, field)?);
        }
    }
    Ok(held)
}

/// The token sources that guard an operation in progress: a callback is registered with each, and more than its
/// timer keeps it alive.
fn timeouts_in_use(evidence: &Evidence, timers: &[Timer]) -> Result<HashSet<ObjectAddress>> {
    let heap = evidence.heap;
    let mut in_use = HashSet::default();
    for timer in timers {
        if let Some(registrations) =
            heap.required_reference(timer.subject, TOKEN_SOURCE_REGISTRATIONS)?
            && heap
                .required_reference(registrations, REGISTRATIONS_FIRST)?
                .is_some()
            && evidence.analyses.retention()?.dominator_of(timer.subject) != Some(timer.address)
        {
            in_use.insert(timer.subject);
        }
    }
    Ok(in_use)
}

/// A sentence, with a space before it, about the calls that await a tick.
fn periodic_awaiters(evidence: &Evidence, report: &mut Report) -> Result<String> {
    let graph = evidence.analyses.awaits()?;
    let mut calls = HashMap::default();
    for (node, awaited) in graph.innermost_waits() {
        if *evidence.heap.type_name(awaited) == *PERIODIC_STATE_TYPE {
            calls.extend(own_awaiter(evidence.heap, graph, node).map(|call| (node, call)));
        }
    }
    if calls.is_empty() {
        return Ok(String::new());
    }
    let places: Tally = calls.values().map(|call| format!("in {call}")).collect();
    report.explain_callers(graph, &Vec::from_iter(calls.into_keys()));
    Ok(format!(
        " Calls await {} of them{}.",
        number(places.total()),
        places.breakdown()
    ))
}

/// The method that a delegate calls, with its first line.
fn method_of(heap: &Heap, delegate: ObjectAddress) -> Result<Call> {
    let content = heap.value(delegate)?.content()?;
    let function = content.to::<clr::DelegateValue>()?.function()?;
    let module = heap.target()?.modules.of(function.module()?);
    let method = Token::from_value(function.token()?).and_then(Token::id);
    let method = method.context("a timer's callback has no method")?;
    Ok(Call::new(
        module.method_name(method),
        module.file_and_line(method, 0),
    ))
}
