//! The changes of a server for a terminal, a pull request, a build log and a changelog.

use super::findings::{self, Painter, prose};
use super::grouping::{Statement, statements};
use crate::discovery::diff::Gate;
use crate::discovery::model::{Change, ChangeId, Finding, Impact, Level, Server};
use crate::support::escape;
use crate::support::text::count;

/// A server of the new side, with its changes.
pub struct Changed {
    pub server: Server,
    pub changes: Vec<Change>,
}

/// One change as a finding, for the formats that point at lines. It is an error if it fails the gate.
pub fn finding(change: &Change, new: &Server, gate: Gate) -> Finding {
    let key = change.renamed_to.clone().or_else(|| change.item.clone());
    let origin = change
        .list
        .zip(key)
        .and_then(|key| new.facts.origins.get(&key));
    let source = origin.and_then(|origin| origin.place.source.as_ref());
    let level = match change.class {
        _ if gate.fails(change) => Level::Error,
        Impact::Breaking | Impact::Undecided if change.allowed.is_none() => Level::Warning,
        _ => Level::Note,
    };
    let example = change.example.as_ref().filter(|_| change.allowed.is_none());
    Finding {
        rule: change.class.name(),
        code: change.class.code(),
        level,
        server: new.name.clone(),
        item: change.item.clone(),
        places: Vec::new(),
        message: change.message.clone() + &remarks(change),
        fix: example.map_or_else(String::new, |example| {
            format!("This call worked before: `{example}`")
        }),
        file: source.map_or_else(|| new.path.clone(), |source| source.find(&new.path)),
        line: source.map(|source| source.line),
    }
}

/// What follows a change's sentence: its id, and why it is in doubt or allowed.
fn remarks(change: &Change) -> String {
    let doubt = change
        .uncertain
        .iter()
        .map(|reason| format!("uncertain: {reason}"));
    let allowance = change
        .allowed
        .iter()
        .map(|reason| format!("allowed: {reason}"));
    let remarks: Vec<String> = [change.id.name().to_owned()]
        .into_iter()
        .chain(doubt)
        .chain(allowance)
        .collect();
    format!(" ({})", remarks.join("; "))
}

/// A statement's sentence, which names its server if there are several.
fn sentence(statement: &Statement<'_>, server: &Server, all: &[Changed]) -> String {
    if all.len() > 1 {
        format!("{}: {}", server.name, statement.sentence())
    } else {
        statement.sentence()
    }
}

/// The statements as findings. Those about the same items are one group.
fn groups(all: &[Changed], gate: Gate) -> Vec<Vec<Finding>> {
    let mut groups = Vec::new();
    for Changed { server, changes } in all {
        let of = |statement: &Statement<'_>| {
            let mut finding = finding(statement.first(), server, gate);
            finding.message = sentence(statement, server, all) + &remarks(statement.first());
            if statement.items.len() > 1 {
                (finding.file, finding.line) = (server.path.clone(), None);
                finding.fix = finding.fix.replacen(
                    "This call",
                    &format!("This call of `{}`", statement.items[0]),
                    1,
                );
            }
            finding
        };
        let statements = statements(changes);
        let alike = statements.chunk_by(|one, next| one.subject_key() == next.subject_key());
        groups.extend(alike.map(|group| group.iter().map(of).collect()));
    }
    groups
}

pub fn text(all: &[Changed], gate: Gate, painter: Painter) -> String {
    let mut lines = Vec::new();
    for group in groups(all, gate) {
        for finding in &group {
            lines.push(painter.headline(finding));
            lines.extend(painter.fix(finding));
        }
        lines.extend(
            group
                .iter()
                .find(|finding| finding.line.is_some())
                .map(|finding| painter.place(finding)),
        );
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

/// Release notes for a server's users, who know neither its source nor its gates.
pub fn changelog(all: &[Changed]) -> String {
    const HEADINGS: [&str; 5] = [
        "Breaking changes",
        "Changes that may affect you",
        "Added",
        "Changed",
        "Wording",
    ];
    let heading_of = |change: &Change| match (change.class, change.id) {
        (Impact::Breaking, _) => HEADINGS[0],
        (Impact::Undecided, _) => HEADINGS[1],
        (Impact::Wording, _) => HEADINGS[4],
        (_, ChangeId::ItemAdded | ChangeId::ArgumentAdded | ChangeId::ResultMemberAdded) => {
            HEADINGS[2]
        }
        (_, ChangeId::OutputSchemaAdded | ChangeId::TransportAdded) => HEADINGS[2],
        (Impact::Compatible, _) => HEADINGS[3],
    };
    let mut entries: Vec<(&str, String)> = Vec::new();
    for Changed { server, changes } in all {
        for statement in statements(changes) {
            let mut sentence = sentence(&statement, server, all);
            sentence
                .get_mut(..1)
                .into_iter()
                .for_each(str::make_ascii_uppercase);
            entries.push((
                heading_of(statement.first()),
                format!("- {}.\n", prose(&sentence)),
            ));
        }
    }
    let section = |heading: &str| {
        let items: String = entries
            .iter()
            .filter(|(own, _)| *own == heading)
            .map(|(_, line)| line.as_str())
            .collect();
        (!items.is_empty()).then(|| format!("### {heading}\n\n{items}"))
    };
    let sections: Vec<String> = HEADINGS.into_iter().filter_map(section).collect();
    if sections.is_empty() {
        "No changes.\n".to_owned()
    } else {
        sections.join("\n")
    }
}

pub fn each(all: &[Changed]) -> impl Iterator<Item = (&Server, &Change)> {
    all.iter()
        .flat_map(|Changed { server, changes }| changes.iter().map(move |change| (server, change)))
}

pub fn gravest(all: &[Changed]) -> Option<Impact> {
    each(all).map(|(_, change)| change.class).max()
}

pub fn summary(all: &[Changed]) -> String {
    let counted = |is_counted: &dyn Fn(&Change) -> bool| {
        each(all).filter(|(_, change)| is_counted(change)).count()
    };
    let classes = Impact::ALL.map(|class| (counted(&|change| change.class == class), class.name()));
    let classes: Vec<_> = classes
        .iter()
        .filter(|(len, _)| *len > 0)
        .map(|(len, name)| format!("{len} {name}"))
        .collect();
    if classes.is_empty() {
        return "No changes.".to_owned();
    }
    let allowed = match counted(&|change| change.allowed.is_some()) {
        0 => String::new(),
        len => format!(" ({len} allowed)"),
    };
    let (total, bump) = (
        count(each(all).count(), "change"),
        Impact::bump(gravest(all)),
    );
    format!(
        "{total}: {}{allowed}. A {bump} version bump is due.",
        classes.join(", ")
    )
}
