//! The answers as tables and trees, for a terminal or a model.

use std::collections::BTreeMap;

use super::model::*;
use crate::support::table::table;
use crate::support::text::grouped;

/// Deeper levels of a tree are indented no further.
const MAX_INDENT: usize = 30;

/// The summary, the body, and then what a reader must know of the reading.
pub fn framed<T, F>(answer: &Answer<T, F>, body: Vec<String>) -> Vec<String> {
    let (reading, page) = (&answer.reading, &answer.page);
    let mut lines = vec![reading.summary.clone()];
    lines.extend(reading.partial.iter().map(|cause| format!("PARTIAL: {cause}.")));
    let mut notes = Vec::new();
    notes.extend(
        page.next_offset.zip(page.total).map(|(next, total)| format!("{} more from offset {next}.", total - next)),
    );
    notes.extend(reading.paused_ms.map(|paused| format!("The process was paused for {paused} ms.")));
    notes.extend(reading.snapshot_id.iter().map(|id| format!("snapshotId: {id}")));
    notes.extend(reading.age_seconds.map(|age| format!("(taken {age} s ago)")));
    for part in [body, if notes.is_empty() { notes } else { vec![notes.join(" ")] }] {
        lines.extend((!part.is_empty()).then(String::new).into_iter().chain(part));
    }
    lines
}

fn joined<T: ToString>(items: &[T], total: usize) -> String {
    let more = (items.len() < total).then(|| "...".to_owned());
    items.iter().map(T::to_string).chain(more).collect::<Vec<_>>().join(",")
}

fn called(function: Option<&String>, file: &Option<String>, line: Option<u32>) -> Option<String> {
    function.map(|function| Call { function: function.clone(), file: file.clone(), line }.to_string())
}

pub fn tasks(answer: &Tasks) -> Vec<String> {
    let row = |task: &TaskInfo| {
        let what = called(task.async_method.as_ref(), &task.file, task.line);
        [task.address.to_string(), task.status.clone(), what.unwrap_or_else(|| task.type_name.clone())]
    };
    table(["Address", "Status", "Task"], &["Address", "Status", "Task"], answer.page.items.iter().map(row))
}

pub fn async_nodes<F>(answer: &Answer<AsyncNode, F>) -> Vec<String> {
    let row = |node: &AsyncNode| {
        let what = called(node.function.as_ref(), &node.file, node.line).or(node.combinator.clone());
        let mut text = "  ".repeat(node.depth.unwrap_or(0).min(MAX_INDENT)) + what.as_ref().unwrap_or(&node.type_name);
        text.extend((node.status != "WaitingForActivation").then(|| format!(" ({})", node.status)));
        text.extend(node.waits_for.iter().map(|source| format!(", awaiting a {source}")));
        text.extend(node.in_cycle.then_some("  <- awaits itself"));
        if !node.blocked_threads.is_empty() {
            text += &format!("  <- blocks thread {}", joined(&node.blocked_threads, 0));
            text.extend(node.blocked_at.iter().map(|call| format!(" in {call}")));
        }
        [grouped(node.count.unwrap_or(1) as u64), node.address.to_string(), text]
    };
    table(["Count", "Address", "Call"], &["Address", "Call"], answer.page.items.iter().map(row))
}

/// As pstacks draws it: stacks are merged from their outermost frame, which comes last.
pub fn stacks(answer: &Stacks) -> Vec<String> {
    let (facts, mut lines) = (&answer.facts, Vec::new());
    for root in branches(answer.page.items.iter().collect(), 0) {
        lines.push("_".repeat(48));
        draw(&root, 0, 0, &mut lines);
    }
    lines.extend([String::new(), format!("==> {} threads with {} roots", facts.thread_count, facts.root_count)]);
    for ring in &facts.deadlocks {
        lines.extend([String::new(), "Deadlock:".to_owned()]);
        lines.extend(ring.iter().map(|Wait { thread, lock, held_by, at }| {
            let place = at.as_ref().map(|call| format!(" in {call}")).unwrap_or_default();
            format!("  thread {thread} waits{place} for {lock}, which thread {held_by} holds")
        }));
    }
    let row = |lock: &Lock| {
        let owner = lock.owner.map_or("ended".to_owned(), |owner| owner.to_string());
        [lock.address.to_string(), lock.type_name.clone(), owner, joined(&lock.waiters, lock.waiter_count)]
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
        by_frame.entry(outer_frame(stack, depth).map(|call| &call.function)).or_default().push(stack);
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
            && stacks.iter().all(|each| function(each, depth) == function(stacks[0], depth))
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
        branches(stacks.to_vec(), end).iter().for_each(|branch| draw(branch, end, level + 1, lines));
    }
    for depth in (start..end).rev() {
        let calls: Vec<_> = stacks.iter().filter_map(|stack| outer_frame(stack, depth)).collect();
        let is_one_line = calls.iter().all(|call| call.line == calls[0].line);
        let text = if is_one_line { calls[0].to_string() } else { calls[0].function.clone() };
        lines.push(format!("{indent}{:>5} {text}", thread_count(stacks)));
    }
}

/// With dstrings' columns. Its percentages have one decimal at most, and no leading zero.
pub fn generations(generations: &[GenerationStrings]) -> Vec<String> {
    let number = |number: u64| if number == 0 { "-".to_owned() } else { grouped(number) };
    let share = |part: u64, whole: u64| match part {
        0 => "-".to_owned(),
        _ => {
            format!("{:.1}", 100.0 * part as f64 / whole as f64)
                .trim_end_matches(".0")
                .trim_start_matches('0')
                .to_owned()
                + "%"
        }
    };
    let row = |each: &GenerationStrings| {
        [
            each.name.clone(),
            number(each.string_bytes),
            share(each.duplicate_bytes, each.string_bytes),
            share(each.duplicate_bytes, each.heap_bytes),
            number(each.string_count),
            share(each.duplicate_count, each.string_count),
            number(each.heap_count),
        ]
    };
    let header = ["Heap", "StringSize", "DupSize%", "HeapSize%", "Count", "DupCount%", "HeapCount"];
    table(header, &["Heap"], generations.iter().map(row))
}

pub fn duplicates(answer: &Strings) -> Vec<String> {
    let row = |each: &Duplicate| {
        let cut = if each.text.encode_utf16().count() < each.length as usize { "..." } else { "" };
        let text = each.text.replace('\r', "\\r").replace('\n', "\\n").replace('\t', "\\t");
        [format!("{}k", each.bytes / 1024), each.count.to_string(), text + cut]
    };
    match answer.page.total {
        Some(0) => vec!["No duplicated string reaches the thresholds.".to_owned()],
        _ => table(["Size", "Count", "String"], &["String"], answer.page.items.iter().map(row)),
    }
}
