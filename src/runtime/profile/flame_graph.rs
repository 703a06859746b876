//! A profile as one HTML page with a flame graph, which needs nothing else.

use serde_json::{Value, json};

use super::model::{Profile, Weighted, total};
use super::report::Report;
use super::rows::Table;
use crate::support::escape;

/// A box that has less than this share of the whole is left out.
const SMALLEST_SHARE: f64 = 0.0001;

pub fn flame_graph(profile: &Profile, report: &Report) -> String {
    let kinds = [
        (profile.clock.name(), "ms", &profile.time),
        ("allocations", "bytes", &profile.allocations),
        ("waiting threads", "threads", &profile.waits),
        ("lock contention", "ms", &profile.contention),
        ("exceptions", "exceptions", &profile.exceptions),
    ];
    let graphs = kinds.iter().filter(|(.., stacks)| !stacks.is_empty()).map(|(name, unit, stacks)| {
        json!({"name": name, "unit": unit, "total": total(stacks), "boxes": boxes(profile, stacks)})
    });
    let methods = profile
        .methods
        .iter()
        .map(|method| json!([method.name, method.is_own]));
    let data =
        json!({"graphs": graphs.collect::<Vec<_>>(), "methods": methods.collect::<Vec<_>>()});
    // No name can end the script element, since JSON may spell this character as an escape.
    let data = data.to_string().replace('<', "\\u003c");
    let paragraphs = |texts: &[String]| -> String {
        texts
            .iter()
            .map(|text| format!("<p>{}</p>", escape::html(text)))
            .collect()
    };
    format!(
        include_str!("page/page.html"),
        pid = profile.pid,
        style = include_str!("page/page.css"),
        script = include_str!("page/page.js"),
        verdict = paragraphs(&report.verdict),
        notes = paragraphs(&report.notes),
        data = data,
    )
}

/// The boxes of one graph, each as its depth, its method, where it starts, its amount, and the line
/// that has most of that.
fn boxes(profile: &Profile, stacks: &[Weighted]) -> Vec<Value> {
    let name_at = |frame: &usize| &profile.method_of(*frame).name;
    let mut sorted: Vec<_> = stacks.iter().collect();
    sorted.sort_by(|a, b| {
        a.frames
            .iter()
            .map(name_at)
            .cmp(b.frames.iter().map(name_at))
    });
    let smallest = total(stacks) * SMALLEST_SHARE;

    let mut boxes = Vec::new();
    let mut waiting = vec![(&sorted[..], 0, 0.0)];
    while let Some((group, depth, start)) = waiting.pop() {
        let method_at = |stack: &Weighted| {
            stack
                .frames
                .get(depth)
                .map(|&frame| profile.frames[frame].method)
        };
        let mut start = start;
        for callee in group.chunk_by(|a, b| method_at(a) == method_at(b)) {
            let Some(method) = method_at(callee[0]) else {
                continue;
            };
            let amount: f64 = callee.iter().map(|stack| stack.amount).sum();
            if amount >= smallest {
                boxes.push(json!([
                    depth,
                    method,
                    start,
                    amount,
                    hottest_line(profile, callee, depth)
                ]));
                waiting.push((callee, depth + 1, start));
            }
            start += amount;
        }
    }
    boxes
}

fn hottest_line(profile: &Profile, stacks: &[&Weighted], depth: usize) -> Option<String> {
    let mut table = Table::new(profile, 1.0);
    for stack in stacks {
        table.add_to_method(stack, Some(depth));
    }
    table.rows().first()?.place()
}
