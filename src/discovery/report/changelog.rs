//! Changes as release notes for a server's users, who know neither its source nor its gates.

use std::collections::BTreeMap;

use super::changes::{Changed, sentence};
use super::grouping::statements;
use super::markup::prose;
use crate::discovery::model::{Change, ChangeId, Impact};

/// The sections of the notes, in their order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Section {
    Breaking,
    Undecided,
    Added,
    Changed,
    Wording,
}

impl Section {
    fn of(change: &Change) -> Self {
        let is_addition = matches!(
            change.id,
            ChangeId::ItemAdded
                | ChangeId::ArgumentAdded
                | ChangeId::ResultMemberAdded
                | ChangeId::OutputSchemaAdded
                | ChangeId::TransportAdded
        );
        match change.class {
            Impact::Breaking => Self::Breaking,
            Impact::Undecided => Self::Undecided,
            Impact::Compatible if is_addition => Self::Added,
            Impact::Compatible => Self::Changed,
            Impact::Wording => Self::Wording,
        }
    }

    fn heading(&self) -> &'static str {
        match self {
            Self::Breaking => "Breaking changes",
            Self::Undecided => "Changes that may affect you",
            Self::Added => "Added",
            Self::Changed => "Changed",
            Self::Wording => "Wording",
        }
    }
}

pub fn render(all: &[Changed]) -> String {
    let mut entries = BTreeMap::<Section, String>::new();
    for Changed { server, changes } in all {
        for statement in statements(changes) {
            let mut sentence = sentence(&statement, server, all);
            if let Some(first_letter) = sentence.get_mut(..1) {
                first_letter.make_ascii_uppercase();
            }
            let list = entries.entry(Section::of(statement.first())).or_default();
            list.push_str(&format!("- {}.\n", prose(&sentence)));
        }
    }
    if entries.is_empty() {
        return "No changes.\n".to_owned();
    }
    let sections: Vec<String> = entries
        .iter()
        .map(|(section, list)| format!("### {}\n\n{list}", section.heading()))
        .collect();
    sections.join("\n")
}
