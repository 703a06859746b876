//! `mcp-metadata.md`: the sections and rows of mcp-discover-dotnet, with the contracts and each member's details.

use super::Style;
use crate::discovery::model::{Catalog, CatalogAssembly, Class, Kind, Member, Parameter};
use crate::support::escape::{code, code_cell, markdown as text};

pub const FILE_NAME: &str = "mcp-metadata.md";

pub fn render(catalog: &Catalog, style: Style) -> String {
    let mut blocks = vec!["# MCP Discovery Report".to_owned()];
    blocks.extend(
        style
            .timestamp
            .map(|time| format!("**Generated:** {} UTC", time.format("%Y-%m-%d %H:%M:%S"))),
    );
    blocks.extend(["## Summary".to_owned(), summary(catalog)]);
    catalog
        .servers
        .iter()
        .for_each(|server| super::contract::blocks(server, &mut blocks));
    for (kind, icon) in Kind::ALL.into_iter().zip(["🔧", "📚", "💬"]) {
        let mut classes = catalog
            .classes()
            .filter(|class| class.kind == kind)
            .peekable();
        if classes.peek().is_some() {
            blocks.push(format!("## {icon} {}s", kind.name()));
        }
        classes.for_each(|each| class(each, style, &mut blocks));
    }
    blocks.push("## 📦 Assembly Details".to_owned());
    catalog
        .assemblies
        .iter()
        .for_each(|each| assembly(each, style, &mut blocks));
    super::with_platform_newlines(blocks.join("\n\n") + "\n\n")
}

/// The original counts a member by its class's kind.
fn members_in<'a>(classes: impl Iterator<Item = &'a Class>, kind: Kind) -> usize {
    classes
        .filter(|class| class.kind == kind)
        .map(|class| class.members.len())
        .sum()
}

fn summary(catalog: &Catalog) -> String {
    let counts = Kind::ALL.map(|kind| members_in(catalog.classes(), kind));
    let mut lines = vec![
        format!("- **Assemblies Scanned:** {}", catalog.assemblies.len()),
        format!("- **Total Classes:** {}", catalog.classes().count()),
        format!("- **Total Capabilities:** {}", counts.iter().sum::<usize>()),
    ];
    lines.extend(
        Kind::ALL
            .iter()
            .zip(counts)
            .map(|(kind, count)| format!("  - {}s: {count}", kind.name())),
    );
    lines.join("\n")
}

fn class(class: &Class, style: Style, blocks: &mut Vec<String>) {
    blocks.push(format!("### {}", text(&class.type_name)));
    blocks.extend(
        class
            .description
            .as_ref()
            .map(|description| format!("*{}*", text(description))),
    );
    if !class.audiences.is_empty() {
        blocks.push(format!(
            "**Audiences:** {}",
            text(&class.audiences.join(", "))
        ));
    }
    let rows = class.members.iter().map(|member| {
        let name = code_cell(member.name.as_ref().unwrap_or(&member.method_name));
        [
            name,
            optional(&member.title),
            optional(&member.description),
            text(&member.audiences.join(", ")),
        ]
    });
    blocks.push(table(["Name", "Title", "Description", "Audiences"], rows));
    class
        .members
        .iter()
        .for_each(|member| details(member, style, blocks));
}

fn details(member: &Member, style: Style, blocks: &mut Vec<String>) {
    let details = &member.details;
    blocks.push(format!(
        "#### {} {}",
        member.kind.name(),
        code(&details.wire_name)
    ));

    let hints: Vec<_> = details
        .hints
        .written()
        .map(|(name, value)| code(&format!("{name} = {value}")))
        .collect();
    let (injected, given): (Vec<_>, Vec<_>) = details
        .parameters
        .iter()
        .partition(|parameter| parameter.injected);
    let injected: Vec<_> = injected
        .iter()
        .map(|each| code(&format!("{} {}", each.type_name, each.name)))
        .collect();
    let list = |items: Vec<String>| (!items.is_empty()).then(|| items.join(", "));
    blocks.push(facts([
        ("Method", Some(code(&member.method_name))),
        (
            "Source",
            member
                .source
                .as_ref()
                .map(|at| code(&format!("{}:{}", style.source_file(at), at.line))),
        ),
        ("URI", details.uri_template.as_deref().map(code)),
        ("MIME type", details.mime_type.as_deref().map(code)),
        ("Hints", list(hints)),
        ("Supplied by the SDK", list(injected)),
    ]));

    if !given.is_empty() {
        let row = |parameter: &Parameter| {
            let default = parameter
                .default
                .as_deref()
                .map(code_cell)
                .unwrap_or_default();
            [
                code_cell(&parameter.name),
                code_cell(&parameter.type_name),
                default,
                optional(&parameter.description),
            ]
        };
        blocks.push(table(
            ["Parameter", "Type", "Default", "Description"],
            given.into_iter().map(row),
        ));
    }
}

fn assembly(assembly: &CatalogAssembly, style: Style, blocks: &mut Vec<String>) {
    let file_name = assembly
        .path
        .rsplit(std::path::is_separator)
        .next()
        .unwrap_or_default();
    blocks.push(format!("### {}", text(file_name)));
    blocks.push(format!("**Path:** {}", code(style.assembly_path(assembly))));
    blocks.push(format!("**Classes:** {}", assembly.classes.len()));
    let classes = || assembly.classes.iter();
    let mut kinds: Vec<_> = Kind::ALL
        .iter()
        .filter_map(|&kind| Some((classes().position(|class| class.kind == kind)?, kind)))
        .collect();
    kinds.sort_by_key(|(first, _)| *first);
    let line = |(_, kind): (usize, Kind)| {
        let count = classes().filter(|class| class.kind == kind).count();
        format!(
            "- {}Type: {count} ({} members)",
            kind.name(),
            members_in(classes(), kind)
        )
    };
    blocks.push(kinds.into_iter().map(line).collect::<Vec<_>>().join("\n"));
}

fn optional(value: &Option<String>) -> String {
    value.as_deref().map(text).unwrap_or_default()
}

/// A list of those that have a value.
pub(super) fn facts<const N: usize>(facts: [(&str, Option<String>); N]) -> String {
    facts
        .into_iter()
        .filter_map(|(name, value)| Some(format!("- **{name}:** {}", value?)))
        .collect::<Vec<_>>()
        .join("\n")
}

pub(super) fn table(headings: [&str; 4], rows: impl Iterator<Item = [String; 4]>) -> String {
    let rule = headings
        .map(|heading| "-".repeat(heading.len() + 2))
        .join("|");
    let mut lines = vec![format!("| {} |", headings.join(" | ")), format!("|{rule}|")];
    lines.extend(rows.map(|cells| format!("| {} |", cells.join(" | "))));
    lines.join("\n")
}
