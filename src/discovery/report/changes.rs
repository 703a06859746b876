//! The changes of a server for a terminal, a pull request and a build log.

use super::findings;
use super::grouping::{Statement, statements};
use super::terminal::Painter;
use crate::discovery::diff::Gate;
use crate::discovery::model::{Change, Finding, Impact, Level, Quote, Server, SourceLine};
use crate::discovery::source_lines;
use crate::support::escape;
use crate::support::text::count;

/// A server of the new side, with its changes.
pub struct Changed {
    pub server: Server,
    pub changes: Vec<Change>,
}

/// One change as a finding, for the formats that point at lines. It is an error if it fails the gate.
pub fn finding(change: &Change, new: &Server, gate: Gate) -> Finding {
    let source = source_line(change, new);
    let level = match change.class {
        _ if gate.fails(change) => Level::Error,
        Impact::Breaking | Impact::Undecided if change.allowed.is_none() => Level::Warning,
        _ => Level::Note,
    };
    Finding {
        rule: change.class.name(),
        code: change.class.code(),
        level,
        recommended_level: None,
        server: new.name.clone(),
        item: change.item.clone(),
        places: Vec::new(),
        message: change.message.clone() + &remarks(change),
        fix: broken_call(change, None),
        file: match source {
            Some(source) => source_lines::locate(source, &new.path),
            None => new.path.clone(),
        },
        line: source.map(|source| source.line),
        span: None,
        quote: Quote::Nothing,
    }
}

/// Where the new server declares the item that has changed, if that is known.
fn source_line<'a>(change: &Change, new: &'a Server) -> Option<&'a SourceLine> {
    let key = change.renamed_to.as_ref().or(change.item.as_ref())?;
    new.facts
        .origins
        .get(&(change.list?, key.clone()))?
        .source()
}

/// The sentence that shows a call which the change breaks, and names the call's item if one is given.
///
/// It is empty if the change has no example, or is allowed.
fn broken_call(change: &Change, item: Option<&str>) -> String {
    let (Some(example), None) = (&change.example, &change.allowed) else {
        return String::new();
    };
    match item {
        Some(item) => format!("This call of `{item}` worked before: `{example}`"),
        None => format!("This call worked before: `{example}`"),
    }
}

/// What follows a change's sentence: its id, and why it is in doubt or allowed.
fn remarks(change: &Change) -> String {
    let mut remarks = vec![change.id.name().to_owned()];
    if let Some(reason) = &change.uncertain {
        remarks.push(format!("uncertain: {reason}"));
    }
    if let Some(reason) = &change.allowed {
        remarks.push(format!("allowed: {reason}"));
    }
    format!(" ({})", remarks.join("; "))
}

/// A statement's sentence, which names its server if there are several.
pub(super) fn sentence(statement: &Statement<'_>, server: &Server, all: &[Changed]) -> String {
    if all.len() > 1 {
        format!("{}: {}", server.name, statement.sentence())
    } else {
        statement.sentence()
    }
}

/// One statement as a finding. A statement about several items points at the server's file, and at no line.
fn statement_finding(
    statement: &Statement<'_>,
    server: &Server,
    all: &[Changed],
    gate: Gate,
) -> Finding {
    let change = statement.first();
    let mut finding = finding(change, server, gate);
    finding.message = sentence(statement, server, all) + &remarks(change);
    if let [first_item, _, ..] = statement.items[..] {
        finding.file = server.path.clone();
        finding.line = None;
        finding.fix = broken_call(change, Some(first_item));
    }
    finding
}

/// The statements as findings. Those about the same items are one group.
fn groups(all: &[Changed], gate: Gate) -> Vec<Vec<Finding>> {
    let mut groups = Vec::new();
    for Changed { server, changes } in all {
        let statements = statements(changes);
        for group in statements.chunk_by(|one, next| one.subject_key() == next.subject_key()) {
            let findings = group
                .iter()
                .map(|statement| statement_finding(statement, server, all, gate));
            groups.push(findings.collect());
        }
    }
    groups
}

/// The changes for a terminal, with one source location after each group.
pub fn text(all: &[Changed], gate: Gate, painter: Painter) -> String {
    let mut lines = Vec::new();
    for group in groups(all, gate) {
        for finding in &group {
            lines.push(painter.headline(finding));
            lines.extend(painter.fix(finding));
        }
        if let Some(located) = group.iter().find(|finding| finding.line.is_some()) {
            lines.push(painter.location(located));
        }
    }
    lines.push(escape::line(&summary(all)));
    lines.join("\n") + "\n"
}

pub fn markdown(all: &[Changed], gate: Gate) -> String {
    findings::markdown(
        "MCP contract changes",
        &groups(all, gate).concat(),
        &summary(all),
    )
}

/// Every change, with its server.
pub fn each(all: &[Changed]) -> impl Iterator<Item = (&Server, &Change)> {
    all.iter()
        .flat_map(|Changed { server, changes }| changes.iter().map(move |change| (server, change)))
}

/// The gravest class among the changes, if there are any.
pub fn gravest(all: &[Changed]) -> Option<Impact> {
    each(all).map(|(_, change)| change.class).max()
}

/// Counts the changes by class, and says which part of the version they raise.
pub fn summary(all: &[Changed]) -> String {
    let changes = || each(all).map(|(_, change)| change);
    let mut classes = Vec::new();
    for class in Impact::ALL {
        let number = changes().filter(|change| change.class == class).count();
        if number > 0 {
            classes.push(format!("{number} {}", class.name()));
        }
    }
    if classes.is_empty() {
        return "No changes.".to_owned();
    }
    let allowed = match changes().filter(|change| change.allowed.is_some()).count() {
        0 => String::new(),
        number => format!(" ({number} allowed)"),
    };
    let total = count(changes().count(), "change");
    let bump = Impact::bump(gravest(all));
    format!(
        "{total}: {}{allowed}. A {bump} version bump is due.",
        classes.join(", ")
    )
}
