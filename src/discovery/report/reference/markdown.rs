//! Writes the reference as Markdown. It has no HTML, which NuGet would show as text.

use super::page::{self, Entry, Example, Page, Section, Title};
use super::prose::{self, Block, Line, ListItem, Span, separated, text};
use super::shape::Field;
use crate::discovery::model::List;
use crate::support::escape;
use crate::support::text::shorten;

const MAX_HEADING_LEVEL: usize = 6;
/// How many characters of a description the index shows.
const MAX_SUMMARY: usize = 140;
/// What ends a line within a paragraph. Editors strip the other way to write that, which is two spaces.
const LINE_BREAK: &str = "\\\n";

/// The whole file.
pub fn render(title: &Title, page: &Page) -> String {
    let mut blocks = vec![heading(1, &escape::markdown(&title.name))];
    if let Some(version) = &title.version {
        blocks.push(format!("Version {}", escape::markdown(version)));
    }
    blocks.extend(body(page, 2));
    blocks.join("\n\n") + "\n"
}

/// The blocks that follow the title. The top headings have this level.
pub fn body(page: &Page, level: usize) -> Vec<String> {
    let level = level.clamp(1, MAX_HEADING_LEVEL);
    let mut blocks = vec![line(&separated(page.overview.clone(), " "))];
    blocks.extend(page.modes.iter().map(|sentence| line(sentence)));
    blocks.extend(page.doubts.iter().map(|(_, doubt)| quote(doubt)));
    if !page.sections.is_empty() {
        blocks.push(heading(level, page::INDEX));
        blocks.extend(page.sections.iter().map(index));
    }
    if !page.instructions.is_empty() {
        blocks.push(heading(level, page::INSTRUCTIONS));
        blocks.push(description(&page.instructions));
    }
    for section in &page.sections {
        blocks.push(heading(level, &page::heading(section.list)));
        for entry in &section.entries {
            add_entry(&mut blocks, section.list, entry, level + 1);
        }
    }
    if !page.legend.is_empty() {
        let meanings = page.legend.iter();
        let meanings = meanings.map(|badge| format!("- **{}:** {}", badge.label, badge.meaning));
        blocks.push(heading(level, page::HINTS));
        blocks.push(page::ABOUT_HINTS.to_owned());
        blocks.push(meanings.collect::<Vec<_>>().join("\n"));
    }
    blocks
}

fn heading(level: usize, escaped: &str) -> String {
    format!("{} {escaped}", "#".repeat(level.min(MAX_HEADING_LEVEL)))
}

fn index(section: &Section) -> String {
    let rows = section.entries.iter().map(|entry| {
        let link = cell(&[entry.link()]);
        vec![link, cell(&summary(entry))]
    });
    table(&[page::noun(section.list), "Summary"], rows.collect())
}

/// The first sentence of an entry's description, or else its title.
fn summary(entry: &Entry) -> Line {
    let description = prose::unwrapped(&entry.description);
    if description.is_empty() {
        return entry.title.iter().map(text).collect();
    }
    let ends_sentence = |end: &usize| {
        let is_abbreviation = ["e.g.", "i.e."]
            .iter()
            .any(|word| description[..*end].ends_with(word));
        !is_abbreviation
    };
    let mut ends = description.match_indices(". ").map(|(index, _)| index + 1);
    let end = ends.find(ends_sentence).unwrap_or(description.len());
    prose::line(&shorten(&description[..end], MAX_SUMMARY))
}

fn add_entry(blocks: &mut Vec<String>, list: List, entry: &Entry, level: usize) {
    let mut name = format!("{} {}", page::noun(list), escape::code(&entry.key));
    if let Some(number) = entry.anchor.number {
        name += &format!(" ({number})");
    }
    blocks.push(heading(level, &name));

    let title = entry.title.iter().map(|title| vec![text(title)]);
    let badges = entry
        .badges
        .iter()
        .map(|badge| vec![Span::Strong(badge.label)]);
    let facts = separated(title.chain(badges).chain(entry.facts.clone()), " · ");
    let parts = [
        line(&facts),
        description(&prose::blocks(&entry.description)),
    ];
    blocks.extend(parts.into_iter().filter(|part| !part.is_empty()));
    blocks.extend(entry.doubts.iter().map(|doubt| quote(doubt)));

    if let Some(arguments) = &entry.arguments {
        blocks.push(match page::about_arguments(arguments) {
            Some(sentence) => format!("**Arguments:** {}", line(&sentence)),
            None => "**Arguments:**".to_owned(),
        });
        blocks.extend(fields(&arguments.children, "required"));
    }
    match &entry.example {
        Example::Request(method, json) => {
            blocks.push(format!("**Example** for `{method}`:"));
            blocks.push(escape::code_block(json, "json"));
        }
        Example::NoneFound => blocks.push(page::NO_EXAMPLE.to_owned()),
        Example::Needless => {}
    }
    if let Some((label, result)) = &entry.result {
        let head = format!("**{label}:** {}", escape::markdown(&result.type_name));
        blocks.push(described(head, ". ", result));
        blocks.extend(fields(&result.children, "always present"));
    }
}

/// A list of fields, each with its own fields under it. `required` is what a field that must be there is called.
fn fields(fields_in_order: &[Field], required: &str) -> Option<String> {
    let mut items = Vec::new();
    for field in fields_in_order {
        let mut traits = vec![escape::markdown(&field.type_name)];
        traits.extend(field.is_required.then(|| required.to_owned()));
        let default = field.default.as_deref().map(escape::code);
        traits.extend(default.map(|default| format!("default {default}")));
        let head = format!("{} ({})", line(&field.label), traits.join(", "));
        let mut item = described(head, ": ", field);
        if let Some(children) = fields(&field.children, required) {
            item += &format!("\n{children}");
        }
        items.push(list_item("-", &item));
    }
    (!items.is_empty()).then(|| items.join("\n"))
}

/// A field's head, with its description and its rules after `separator`.
fn described(head: String, separator: &str, field: &Field) -> String {
    let mut blocks = field.description.clone();
    if !field.rules.is_empty() {
        let rules = separated(field.rules.clone(), " ");
        match blocks.last_mut() {
            Some(Block::Paragraph(lines)) => lines.push(rules),
            _ => blocks.push(Block::Paragraph(vec![rules])),
        }
    }
    match blocks.first() {
        None => head,
        Some(Block::Paragraph(_)) => format!("{head}{separator}{}", description(&blocks)),
        Some(_) => format!("{head}\n\n{}", description(&blocks)),
    }
}

fn description(blocks: &[Block]) -> String {
    let written = blocks.iter().map(|block| match block {
        Block::Paragraph(lines) => {
            let lines: Vec<String> = lines.iter().map(|each| line(each)).collect();
            lines.join(LINE_BREAK)
        }
        Block::List(items) => {
            let items: Vec<String> = items.iter().map(description_item).collect();
            items.join("\n")
        }
        Block::Code(code) => escape::code_block(code, "text"),
    });
    written.collect::<Vec<_>>().join("\n\n")
}

/// A description's bullet differs from that of the fields, so that the two lists do not become one.
fn description_item(item: &ListItem) -> String {
    let marker = item
        .number
        .map_or("*".to_owned(), |number| format!("{number}."));
    list_item(&marker, &description(&item.blocks))
}

fn list_item(marker: &str, content: &str) -> String {
    let indent = " ".repeat(marker.len() + 1);
    let mut item = format!("{marker} ");
    for (index, line) in content.lines().enumerate() {
        if index > 0 {
            item.push('\n');
            item += if line.is_empty() { "" } else { &indent };
        }
        item += line;
    }
    item
}

pub fn quote(sentences: &[Span]) -> String {
    format!("> {}", line(sentences))
}

/// A table whose cells are escaped already.
pub fn table(headings: &[&str], rows: Vec<Vec<String>>) -> String {
    let mut lines = vec![
        headings.join(" | "),
        vec!["---"; headings.len()].join(" | "),
    ];
    lines.extend(rows.iter().map(|cells| cells.join(" | ")));
    let lines: Vec<String> = lines.iter().map(|line| format!("| {line} |")).collect();
    lines.join("\n")
}

/// Spans that may stand at the start of a line.
pub fn line(spans: &[Span]) -> String {
    escape::at_line_start(&inline(spans, escape::code))
}

/// Spans in a table's cell.
pub fn cell(spans: &[Span]) -> String {
    inline(spans, escape::code_cell)
}

fn inline(spans: &[Span], code: fn(&str) -> String) -> String {
    let mut written = String::new();
    for span in spans {
        let next = match span {
            Span::Text(text) => escape::markdown(text),
            Span::Code(text) => code(text),
            Span::Strong(label) => format!("**{label}**"),
            Span::Link { key, anchor } => format!("[{}](#{anchor})", code(key)),
        };
        // The backticks of two spans would run together.
        if written.ends_with('`') && next.starts_with('`') {
            written.push(' ');
        }
        written += &next;
    }
    written
}
