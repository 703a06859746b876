//! Types, objects, paths and findings as text.

use crate::runtime::heap::growth::signed;
use crate::runtime::heap::model::*;
use crate::support::table::table;
use crate::support::text::grouped;

pub fn histogram(answer: &Histogram) -> Vec<String> {
    let generation =
        |each: &GenerationTotal| [each.name.clone(), grouped(each.count), grouped(each.bytes)];
    let row = |each: &TypeTotal| {
        [
            grouped(each.bytes),
            grouped(each.count),
            each.type_name.clone(),
        ]
    };
    let generations = table(
        ["Heap", "Count", "Bytes"],
        &["Heap"],
        answer.facts.generations.iter().map(generation),
    );
    let mut types = table(
        ["Bytes", "Count", "Type"],
        &["Type"],
        answer.page.items.iter().map(row),
    );
    types.extend((answer.page.total == Some(0)).then(|| "No type matches.".to_owned()));
    [generations, types].join(&String::new())
}

pub fn growth(answer: &Growth) -> Vec<String> {
    let row = |each: &TypeGrowth| {
        let [bytes, count] =
            [each.bytes_change, each.count_change].map(|change| signed(change, grouped));
        [
            bytes,
            count,
            grouped(each.bytes),
            grouped(each.count),
            each.type_name.clone(),
        ]
    };
    table(
        ["+Bytes", "+Count", "Bytes", "Count", "Type"],
        &["Type"],
        answer.page.items.iter().map(row),
    )
}

pub fn instances(answer: &Instances) -> Vec<String> {
    let row = |each: &Instance| {
        [
            each.address.to_string(),
            grouped(each.bytes),
            each.generation.clone(),
            each.value.clone(),
        ]
    };
    table(
        ["Address", "Bytes", "Heap", "Value"],
        &["Address", "Heap", "Value"],
        answer.page.items.iter().map(row),
    )
}

pub fn members(answer: &Members) -> Vec<String> {
    let line = |Member {
                    name,
                    value,
                    address,
                    ..
                }: &Member| {
        format!(
            "{name} = {value}{}",
            address
                .map(|address| format!("  at {address}"))
                .unwrap_or_default()
        )
    };
    answer.page.items.iter().map(line).collect()
}

pub fn root_path(answer: &RootPath) -> Vec<String> {
    let mut lines: Vec<_> = answer.facts.root.iter().map(ToString::to_string).collect();
    for PathStep {
        address,
        type_name,
        field,
        skipped,
    } in &answer.page.items
    {
        lines
            .extend(skipped.map(|skipped| format!("  … {} more objects", grouped(skipped as u64))));
        lines.push(format!(
            "  {}-> {address} {type_name}",
            field
                .as_ref()
                .map(|field| format!("{field} "))
                .unwrap_or_default()
        ));
    }
    lines
}

pub fn holders(answer: &Retained) -> Vec<String> {
    let row = |each: &Holder| {
        let held_by = each
            .root
            .as_ref()
            .map(ToString::to_string)
            .or(each.dominator.map(|above| above.to_string()));
        let what = format!(
            "{}  <- {}",
            each.type_name,
            held_by.as_deref().unwrap_or("several holders")
        );
        [
            grouped(each.retained_bytes),
            grouped(each.retained_objects.into()),
            each.address.to_string(),
            what,
        ]
    };
    table(
        ["Retained", "Objects", "Address", "Type  <- held by"],
        &["Address", "Type  <- held by"],
        answer.page.items.iter().map(row),
    )
}

pub fn findings(answer: &Triage) -> Vec<String> {
    let lines = |each: &Finding| {
        [
            format!("{}: {}", each.kind, each.text),
            format!("  next: {}, or {}", each.next_tool, each.next_command),
        ]
    };
    answer.page.items.iter().flat_map(lines).collect()
}
