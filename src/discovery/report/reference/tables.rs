//! Writes lists of items as one compact table for a README.

use super::markdown::{cell, line, quote, table};
use super::page::{self, Entry, Page};
use super::prose::{self, Line, separated, text};
use super::shape::Field;
use crate::discovery::model::List;
use crate::support::text::shorten;

/// How many characters of a description a cell shows.
const MAX_DESCRIPTION: usize = 400;

/// Makes an entry's cell of one column.
type Column = fn(&Entry) -> Line;

const COLUMNS: [(&str, Column); 3] = [
    ("Description", description),
    ("Arguments", arguments),
    ("Hints", hints),
];

/// The table of these lists, and what is uncertain about them. The first list gives the items their name.
pub fn blocks(page: &Page, lists: &[List]) -> Vec<String> {
    let sections = page.sections.iter();
    let entries: Vec<&Entry> = sections
        .filter(|section| lists.contains(&section.list))
        .flat_map(|section| &section.entries)
        .collect();
    let doubts: Vec<String> = page
        .doubts
        .iter()
        .filter(|(list, _)| list.is_none_or(|list| lists.contains(&list)))
        .map(|(_, doubt)| quote(doubt))
        .collect();

    let noun = lists[0].noun();
    let mut blocks = Vec::new();
    if !entries.is_empty() {
        blocks.push(table_of(page::noun(lists[0]), &entries));
        blocks.extend(page.modes.iter().map(|sentence| line(sentence)));
    } else if !doubts.is_empty() || (page.has_only_tools && lists[0] != List::Tools) {
        blocks.push(format!("No {noun}s of the server are known."));
    } else {
        blocks.push(format!("The server offers no {noun}s."));
    }
    blocks.extend(doubts);
    blocks
}

/// The table of some entries, without the columns that would be empty.
fn table_of(noun: &str, entries: &[&Entry]) -> String {
    let mut headings = vec![noun];
    let mut rows: Vec<Vec<String>> = entries
        .iter()
        .map(|entry| vec![cell(&[prose::code(&entry.key)])])
        .collect();
    for (heading, column) in COLUMNS {
        let cells: Vec<String> = entries.iter().map(|entry| cell(&column(entry))).collect();
        if cells.iter().all(String::is_empty) {
            continue;
        }
        headings.push(heading);
        for (row, cell) in rows.iter_mut().zip(cells) {
            row.push(cell);
        }
    }
    table(&headings, rows)
}

fn description(entry: &Entry) -> Line {
    let description = shorten(&prose::unwrapped(&entry.description), MAX_DESCRIPTION);
    let own = if description.is_empty() {
        entry.title.iter().map(text).collect()
    } else {
        prose::line(&description)
    };
    let parts = [own].into_iter().chain(entry.doubts.clone());
    separated(parts.filter(|part| !part.is_empty()), " ")
}

/// The names of the required arguments, and then those of the others.
fn arguments(entry: &Entry) -> Line {
    let fields = entry.arguments.iter().flat_map(|whole| &whole.children);
    let (required, optional): (Vec<&Field>, Vec<&Field>) =
        fields.partition(|field| field.is_required);
    let names = |fields: &[&Field]| separated(fields.iter().map(|field| field.label.clone()), ", ");
    let mut groups = Vec::new();
    if !required.is_empty() {
        groups.push(names(&required));
    }
    if !optional.is_empty() {
        groups.push([vec![text("optional: ")], names(&optional)].concat());
    }
    separated(groups, "; ")
}

fn hints(entry: &Entry) -> Line {
    separated(
        entry.badges.iter().map(|badge| vec![text(badge.label)]),
        ", ",
    )
}
