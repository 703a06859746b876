//! Merged stacks and locks as text.

use std::collections::BTreeMap;

use super::{MAX_INDENT, joined};
use crate::runtime::heap::model::{Call, Lock, Stack, Stacks, Wait};
use crate::support::table::table;

/// As pstacks draws it: stacks are merged from their outermost frame, which comes last.
pub fn stacks(answer: &Stacks) -> Vec<String> {
    let (facts, mut lines) = (&answer.facts, Vec::new());
    for root in branches(answer.page.items.iter().collect(), 0) {
        lines.push("_".repeat(48));
        draw(&root, 0, 0, &mut lines);
    }
    lines.extend([
        String::new(),
        format!(
            "==> {} threads with {} roots",
            facts.thread_count, facts.root_count
        ),
    ]);
    for ring in &facts.deadlocks {
        lines.extend([String::new(), "Deadlock:".to_owned()]);
        lines.extend(ring.iter().map(
            |Wait {
                 thread,
                 lock,
                 held_by,
                 at,
             }| {
                let place = at
                    .as_ref()
                    .map(|call| format!(" in {call}"))
                    .unwrap_or_default();
                format!("  thread {thread} waits{place} for {lock}, which thread {held_by} holds")
            },
        ));
    }
    let row = |lock: &Lock| {
        let owner = lock
            .owner
            .map_or("ended".to_owned(), |owner| owner.to_string());
        [
            lock.address.to_string(),
            lock.type_name.clone(),
            owner,
            joined(&lock.waiters, lock.waiter_count),
        ]
    };
    lines.extend((!facts.locks.is_empty()).then(String::new));
    lines.extend(table(
        ["Lock", "Type", "Owner", "Waiters"],
        &["Lock", "Type", "Waiters"],
        facts.locks.iter().map(row),
    ));
    lines
}

fn outer_frame(stack: &Stack, depth: usize) -> Option<&Call> {
    stack.frames.iter().nth_back(depth)
}

fn thread_count(stacks: &[&Stack]) -> usize {
    stacks.iter().map(|stack| stack.thread_count).sum()
}

/// By their frame at this depth, the smallest first.
fn branches(stacks: Vec<&Stack>, depth: usize) -> Vec<Vec<&Stack>> {
    let mut by_frame = BTreeMap::<_, Vec<_>>::new();
    for stack in stacks {
        by_frame
            .entry(outer_frame(stack, depth).map(|call| &call.function))
            .or_default()
            .push(stack);
    }
    let mut branches: Vec<_> = by_frame.into_values().collect();
    branches.sort_by_key(|branch| thread_count(branch));
    branches
}

/// Recurs only where stacks part, so a deep one costs no stack of ours.
fn draw(stacks: &[&Stack], start: usize, level: usize, lines: &mut Vec<String>) {
    let indent = " ".repeat(5 * level.min(MAX_INDENT));
    let function = |stack, depth| outer_frame(stack, depth).map(|call| &call.function);
    let is_shared = |depth| {
        function(stacks[0], depth).is_some()
            && stacks
                .iter()
                .all(|each| function(each, depth) == function(stacks[0], depth))
    };
    let end = (start..).find(|&depth| !is_shared(depth)).unwrap_or(start);
    if stacks.iter().all(|stack| stack.frames.len() == end) {
        for stack in stacks {
            let tasks = (!stack.blocked_on_tasks.is_empty())
                .then(|| format!("  (blocked on Task {})", joined(&stack.blocked_on_tasks, 0)));
            lines.push(format!(
                "{indent} ~~~~ {}{}",
                joined(&stack.threads, stack.thread_count),
                tasks.unwrap_or_default()
            ));
        }
    } else {
        branches(stacks.to_vec(), end)
            .iter()
            .for_each(|branch| draw(branch, end, level + 1, lines));
    }
    for depth in (start..end).rev() {
        let calls: Vec<_> = stacks
            .iter()
            .filter_map(|stack| outer_frame(stack, depth))
            .collect();
        let is_one_line = calls.iter().all(|call| call.line == calls[0].line);
        let text = if is_one_line {
            calls[0].to_string()
        } else {
            calls[0].function.clone()
        };
        lines.push(format!("{indent}{:>5} {text}", thread_count(stacks)));
    }
}
