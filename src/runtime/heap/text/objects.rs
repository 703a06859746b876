//! Types, objects and paths as text.

use std::cmp::Reverse;

use super::crash::call_lines;
use crate::runtime::heap::growth::signed;
use crate::runtime::heap::model::{
    Growth, Histogram, Holder, Instances, Members, PathGroup, PathStep, Retained, RootPath,
};
use crate::support::table::table;
use crate::support::text::{count, grouped, size};

/// A table of the generations, and a table of the types.
pub fn histogram(answer: &Histogram) -> Vec<String> {
    let generations = answer.facts.generations.iter().map(|total| {
        [
            total.name.clone(),
            grouped(total.count),
            grouped(total.bytes),
        ]
    });
    let types = answer.page.items.iter().map(|total| {
        [
            grouped(total.bytes),
            grouped(total.count),
            total.type_name.clone(),
        ]
    });
    let mut lines = table(["Heap", "Count", "Bytes"], &["Heap"], generations);
    lines.push(String::new());
    lines.extend(table(["Bytes", "Count", "Type"], &["Type"], types));
    if answer.page.total == Some(0) {
        lines.push("No type matches.".to_owned());
    }
    lines
}

pub fn growth(answer: &Growth) -> Vec<String> {
    let rows = answer.page.items.iter().map(|growth| {
        [
            signed(growth.bytes_change, grouped),
            signed(growth.count_change, grouped),
            grouped(growth.bytes),
            grouped(growth.count),
            growth.type_name.clone(),
        ]
    });
    let header = ["+Bytes", "+Count", "Bytes", "Count", "Type"];
    table(header, &["Type"], rows)
}

pub fn instances(answer: &Instances) -> Vec<String> {
    let rows = answer.page.items.iter().map(|instance| {
        [
            instance.address.to_string(),
            grouped(instance.bytes),
            instance.generation.clone(),
            instance.value.clone(),
        ]
    });
    let header = ["Address", "Bytes", "Heap", "Value"];
    table(header, &["Address", "Heap", "Value"], rows)
}

pub fn members(answer: &Members) -> Vec<String> {
    let mut lines = Vec::new();
    if !answer.facts.stack_trace.is_empty() {
        lines.push("Its stack trace:".to_owned());
        lines.extend(call_lines(&answer.facts.stack_trace));
        lines.push(String::new());
    }
    for member in &answer.page.items {
        let mut line = format!("{} = {}", member.name, member.value);
        if let Some(address) = member.address {
            line += &format!("  at {address}");
        }
        lines.push(line);
    }
    lines
}

/// The path to one object, or each group of a type's instances with the path to one of them.
pub fn root_path(answer: &RootPath) -> Vec<String> {
    let facts = &answer.facts;
    let Some(instances) = &facts.instances else {
        let root = facts.root.iter().map(ToString::to_string);
        return root.chain(path_lines(&answer.page.items)).collect();
    };
    let mut lines = Vec::new();
    for group in &facts.groups {
        if !lines.is_empty() {
            lines.push(String::new());
        }
        lines.push(format!(
            "{} ({})",
            group.root,
            instance_total(group.count, group.bytes)
        ));
        lines.extend(path_lines(&group.path));
    }
    let groups_left = instances.group_count - facts.groups.len();
    if groups_left > 0 {
        let shown = |part: fn(&PathGroup) -> u64| facts.groups.iter().map(part).sum::<u64>();
        let rest = instance_total(
            instances.live_count - shown(|group| group.count),
            instances.live_bytes - shown(|group| group.bytes),
        );
        lines.push(String::new());
        lines.push(format!(
            "… {} ({rest})",
            count(groups_left, "smaller group")
        ));
    }
    lines
}

fn instance_total(instances: u64, bytes: u64) -> String {
    let noun = if instances == 1 {
        "instance"
    } else {
        "instances"
    };
    format!("{} {noun}, {}", grouped(instances), size(bytes))
}

/// A line for each object on a path.
fn path_lines(path: &[PathStep]) -> Vec<String> {
    let mut lines = Vec::new();
    for step in path {
        if let Some(skipped) = step.skipped {
            lines.push(format!("  … {} more objects", grouped(skipped as u64)));
        }
        let object = format!("{} {}", step.address, step.type_name);
        lines.push(match &step.field {
            Some(field) => format!("  {field} -> {object}"),
            None => format!("  -> {object}"),
        });
    }
    lines
}

/// A table of objects by their retained sizes, in which a sum stands for its many small parts.
pub fn holders(answer: &Retained) -> Vec<String> {
    const TYPE_COLUMN: &str = "Type  <- held by";
    let row = |bytes: u64, objects: u64, address: String, what: String| {
        (bytes, [grouped(bytes), grouped(objects), address, what])
    };
    let singles = answer.page.items.iter().filter(|holder| !holder.summed);
    let singles = singles.map(|holder| {
        let what = format!("{}  <- {}", holder.type_name, held_by(holder));
        let objects = holder.retained_objects.into();
        row(
            holder.retained_bytes,
            objects,
            holder.address.to_string(),
            what,
        )
    });
    let sums = answer.facts.sums.iter().map(|sum| {
        let what = format!(
            "{} x {}  <- {}",
            grouped(sum.count),
            sum.type_name,
            sum.kind
        );
        row(
            sum.retained_bytes,
            sum.retained_objects,
            String::new(),
            what,
        )
    });
    let mut rows: Vec<_> = singles.chain(sums).collect();
    rows.sort_by_key(|(bytes, _)| Reverse(*bytes));
    let header = ["Retained", "Objects", "Address", TYPE_COLUMN];
    table(
        header,
        &["Address", TYPE_COLUMN],
        rows.into_iter().map(|(_, cells)| cells),
    )
}

fn held_by(holder: &Holder) -> String {
    if let Some(root) = &holder.root {
        root.to_string()
    } else if let Some(dominator) = holder.dominator {
        dominator.to_string()
    } else {
        "several holders".to_owned()
    }
}
