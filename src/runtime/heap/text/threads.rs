//! Merged stacks and locks as text, as the pstacks tool draws them.
//!
//! The stacks form trees that branch from their outermost frames. A tree is drawn upside down, with its
//! outermost frame last. A *depth* here counts from that frame.

use std::collections::BTreeMap;

use super::parts::{indent, joined, joined_part};
use crate::runtime::heap::model::{Lock, Stack, StackFrame, Stacks, ThreadDetails, Wait};
use crate::support::table::table;
use crate::support::text::grouped;

/// The width of the line above each tree.
const RULE_WIDTH: usize = 48;

pub fn stacks(answer: &Stacks) -> Vec<String> {
    let facts = &answer.facts;
    let has_crashed = |stack: &&Stack| stack.thread_details.iter().any(|thread| thread.crashed);
    let (crashed, others): (Vec<_>, Vec<_>) = answer.page.items.iter().partition(has_crashed);
    let mut lines = Vec::new();
    for tree in [branches(&crashed, 0), branches(&others, 0)].concat() {
        lines.push("_".repeat(RULE_WIDTH));
        draw(&tree, 0, 0, &mut lines);
    }
    lines.push(String::new());
    lines.push(format!(
        "==> {} threads with {} roots",
        facts.thread_count, facts.root_count
    ));
    for ring in &facts.deadlocks {
        lines.push(String::new());
        lines.push("Deadlock:".to_owned());
        lines.extend(ring.iter().map(wait_line));
    }
    if !facts.locks.is_empty() {
        lines.push(String::new());
        lines.extend(lock_table(&facts.locks));
    }
    lines
}

fn wait_line(wait: &Wait) -> String {
    let place = match &wait.at {
        Some(call) => format!(" in {call}"),
        None => String::new(),
    };
    format!(
        "  thread {} waits{place} for {}, which thread {} holds",
        wait.thread, wait.lock, wait.held_by
    )
}

fn lock_table(locks: &[Lock]) -> Vec<String> {
    let rows = locks.iter().map(|lock| {
        let owner = match lock.owner {
            Some(id) => id.to_string(),
            None => "ended".to_owned(),
        };
        [
            lock.address.to_string(),
            lock.type_name.clone(),
            owner,
            joined_part(&lock.waiters, lock.waiter_count),
        ]
    });
    let header = ["Lock", "Type", "Owner", "Waiters"];
    table(header, &["Lock", "Type", "Waiters"], rows)
}

fn frame_at(stack: &Stack, depth: usize) -> Option<&StackFrame> {
    stack.frames.iter().nth_back(depth)
}

/// A frame's function and its remarks. Stacks are drawn as one for as long as they agree in both.
fn function_at(stack: &Stack, depth: usize) -> Option<(&str, String)> {
    let frame = frame_at(stack, depth)?;
    Some((&frame.call.function, remarks(frame)))
}

fn remarks(frame: &StackFrame) -> String {
    let mut text = String::new();
    if let Some(recursion) = &frame.recursion {
        let round = match recursion.frames {
            1 => "this frame".to_owned(),
            2 => "this frame and the next".to_owned(),
            frames => format!("this frame and the next {}", frames - 1),
        };
        let repeats = grouped(recursion.repeats as u64);
        text += &format!("  <- recursion: {round}, {repeats} times");
    }
    if frame.unwound {
        text += "  (finished throw)";
    }
    text
}

fn thread_count(stacks: &[&Stack]) -> usize {
    stacks.iter().map(|stack| stack.thread_count).sum()
}

/// Splits stacks by their function at one depth. The branch with the fewest threads comes first.
fn branches<'a>(stacks: &[&'a Stack], depth: usize) -> Vec<Vec<&'a Stack>> {
    let mut by_function = BTreeMap::<_, Vec<_>>::new();
    for &stack in stacks {
        let function = function_at(stack, depth);
        by_function.entry(function).or_default().push(stack);
    }
    let mut branches: Vec<_> = by_function.into_values().collect();
    branches.sort_by_key(|branch| thread_count(branch));
    branches
}

/// Draws one branch from the depth `start` inwards. `level` counts the forks that lead to the branch.
///
/// It calls itself only at a fork, so a deep stack needs no deep recursion.
fn draw(stacks: &[&Stack], start: usize, level: usize, lines: &mut Vec<String>) {
    let margin = indent(level, 5);
    let mut end = start;
    while share_function(stacks, end) {
        end += 1;
    }
    if stacks.iter().all(|stack| stack.frames.len() == end) {
        for stack in stacks {
            lines.push(format!("{margin} ~~~~ {}", threads_text(stack)));
            for thread in stack.thread_details.iter().filter_map(state_text) {
                lines.push(format!("{margin}      {thread}"));
            }
        }
    } else {
        for branch in branches(stacks, end) {
            draw(&branch, end, level + 1, lines);
        }
    }
    let threads = thread_count(stacks);
    for depth in (start..end).rev() {
        let call = shared_call_text(stacks, depth);
        lines.push(format!("{margin}{threads:>5} {call}"));
    }
}

/// Whether all the stacks reach this depth, and have the same function there.
fn share_function(stacks: &[&Stack], depth: usize) -> bool {
    let function = function_at(stacks[0], depth);
    let has_it = |stack: &&Stack| function_at(stack, depth) == function;
    function.is_some() && stacks.iter().all(has_it)
}

/// What a thread is going through, if that is anything remarkable.
fn state_text(thread: &ThreadDetails) -> Option<String> {
    let mut parts = Vec::new();
    if thread.crashed {
        parts.push("CRASHED".to_owned());
    }
    if thread.busy {
        parts.push("BUSY".to_owned());
    }
    if let Some(percent) = thread.cpu_percent {
        parts.push(format!("{percent}% of a core"));
    }
    if let Some(exception) = &thread.exception {
        parts.push(match &thread.exception_message {
            Some(message) => format!("{exception}: {message:?}"),
            None => exception.clone(),
        });
    }
    (!parts.is_empty()).then(|| format!("thread {}: {}", thread.id, parts.join(", ")))
}

/// The ids and names of a stack's threads, and the Tasks that they block on.
fn threads_text(stack: &Stack) -> String {
    let details_of = |id: u32| stack.thread_details.iter().find(|thread| thread.id == id);
    let label_of = |&id: &u32| details_of(id).map_or_else(|| id.to_string(), ThreadDetails::label);
    let name_of = |&id: &u32| details_of(id)?.name.as_ref();
    let shared_name = stack.threads.first().and_then(name_of);
    let shared_name =
        shared_name.filter(|&name| stack.threads.iter().all(|id| name_of(id) == Some(name)));
    let mut text = match shared_name {
        Some(name) => format!(
            "{} {name:?}",
            joined_part(&stack.threads, stack.thread_count)
        ),
        None => {
            let labels: Vec<_> = stack.threads.iter().map(label_of).collect();
            joined_part(&labels, stack.thread_count)
        }
    };
    if !stack.blocked_on_tasks.is_empty() {
        text += &format!("  (blocked on Task {})", joined(&stack.blocked_on_tasks));
    }
    text
}

/// The function that the stacks share at one depth, with its line if they share that too.
fn shared_call_text(stacks: &[&Stack], depth: usize) -> String {
    let frames: Vec<_> = stacks
        .iter()
        .filter_map(|stack| frame_at(stack, depth))
        .collect();
    let first = &frames[0].call;
    let call = if frames.iter().all(|frame| frame.call.line == first.line) {
        first.to_string()
    } else {
        first.function.clone()
    };
    call + &remarks(frames[0])
}
