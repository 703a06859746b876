//! Types, objects and paths as text.

use crate::runtime::heap::growth::signed;
use crate::runtime::heap::model::{
    Growth, Histogram, Holder, Instances, Members, Retained, RootPath,
};
use crate::support::table::table;
use crate::support::text::grouped;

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
    for member in &answer.page.items {
        let mut line = format!("{} = {}", member.name, member.value);
        if let Some(address) = member.address {
            line += &format!("  at {address}");
        }
        lines.push(line);
    }
    lines
}

/// The root, and then a line for each object on the path.
pub fn root_path(answer: &RootPath) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(root) = &answer.facts.root {
        lines.push(root.to_string());
    }
    for step in &answer.page.items {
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

/// A table of objects by their retained sizes.
pub fn holders(answer: &Retained) -> Vec<String> {
    const TYPE_COLUMN: &str = "Type  <- held by";
    let rows = answer.page.items.iter().map(|holder| {
        [
            grouped(holder.retained_bytes),
            grouped(holder.retained_objects.into()),
            holder.address.to_string(),
            format!("{}  <- {}", holder.type_name, held_by(holder)),
        ]
    });
    let header = ["Retained", "Objects", "Address", TYPE_COLUMN];
    table(header, &["Address", TYPE_COLUMN], rows)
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
