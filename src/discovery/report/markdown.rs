//! `mcp-metadata.md`: the sections and rows of mcp-discover-dotnet, with the contracts and each member's details.

use super::contract;
use super::markup::{comma_separated, fact_list, table};
use super::style::{Style, with_platform_newlines};
use crate::discovery::model::{Catalog, CatalogAssembly, Class, Kind, Member, Parameter};
use crate::support::escape::{code, code_cell, markdown as text};

pub const FILE_NAME: &str = "mcp-metadata.md";

/// The whole file. It is built as a list of blocks, such as headings and tables, with an empty line after each.
pub fn render(catalog: &Catalog, style: Style) -> String {
    let mut blocks = vec!["# MCP Discovery Report".to_owned()];
    if let Some(time) = style.timestamp {
        blocks.push(format!(
            "**Generated:** {} UTC",
            time.format("%Y-%m-%d %H:%M:%S")
        ));
    }
    blocks.push("## Summary".to_owned());
    blocks.push(summary(catalog));
    for server in &catalog.servers {
        contract::add_server(&mut blocks, server);
    }
    for kind in Kind::ALL {
        if catalog.classes().any(|class| class.kind == kind) {
            blocks.push(format!("## {} {}s", icon(kind), kind.name()));
        }
        for class in catalog.classes().filter(|class| class.kind == kind) {
            add_class(&mut blocks, class, style);
        }
    }
    blocks.push("## 📦 Assembly Details".to_owned());
    for assembly in &catalog.assemblies {
        add_assembly(&mut blocks, assembly, style);
    }
    with_platform_newlines(blocks.join("\n\n") + "\n\n")
}

fn icon(kind: Kind) -> &'static str {
    match kind {
        Kind::Tool => "🔧",
        Kind::Resource => "📚",
        Kind::Prompt => "💬",
    }
}

/// Counts the members of the classes of one kind. Like mcp-discover-dotnet, it ignores each member's own kind.
fn count_members<'a>(classes: impl Iterator<Item = &'a Class>, kind: Kind) -> usize {
    classes
        .filter(|class| class.kind == kind)
        .map(|class| class.members.len())
        .sum()
}

fn summary(catalog: &Catalog) -> String {
    let total: usize = catalog.classes().map(|class| class.members.len()).sum();
    let mut lines = vec![
        format!("- **Assemblies Scanned:** {}", catalog.assemblies.len()),
        format!("- **Total Classes:** {}", catalog.classes().count()),
        format!("- **Total Capabilities:** {total}"),
    ];
    for kind in Kind::ALL {
        let members = count_members(catalog.classes(), kind);
        lines.push(format!("  - {}s: {members}", kind.name()));
    }
    lines.join("\n")
}

fn add_class(blocks: &mut Vec<String>, class: &Class, style: Style) {
    blocks.push(format!("### {}", text(&class.type_name)));
    if let Some(description) = &class.description {
        blocks.push(format!("*{}*", text(description)));
    }
    if !class.audiences.is_empty() {
        blocks.push(format!(
            "**Audiences:** {}",
            text(&class.audiences.join(", "))
        ));
    }
    let rows = class.members.iter().map(member_row);
    blocks.push(table(["Name", "Title", "Description", "Audiences"], rows));
    for member in &class.members {
        add_details(blocks, member, style);
    }
}

fn member_row(member: &Member) -> [String; 4] {
    [
        code_cell(member.name.as_ref().unwrap_or(&member.method_name)),
        text_or_empty(&member.title),
        text_or_empty(&member.description),
        text(&member.audiences.join(", ")),
    ]
}

fn add_details(blocks: &mut Vec<String>, member: &Member, style: Style) {
    let details = &member.details;
    blocks.push(format!(
        "#### {} {}",
        member.kind.name(),
        code(&details.wire_name)
    ));

    let source = member
        .source
        .as_ref()
        .map(|source| code(&format!("{}:{}", style.source_file(source), source.line)));
    let hints = details
        .hints
        .written()
        .map(|(name, value)| code(&format!("{name} = {value}")));
    let injected = details
        .parameters
        .iter()
        .filter(|parameter| parameter.injected)
        .map(|parameter| code(&format!("{} {}", parameter.type_name, parameter.name)));
    blocks.push(fact_list([
        ("Method", Some(code(&member.method_name))),
        ("Source", source),
        ("URI", details.uri_template.as_deref().map(code)),
        ("MIME type", details.mime_type.as_deref().map(code)),
        ("Hints", comma_separated(hints)),
        ("Supplied by the SDK", comma_separated(injected)),
    ]));

    let given = details
        .parameters
        .iter()
        .filter(|parameter| !parameter.injected);
    let rows: Vec<_> = given.map(parameter_row).collect();
    if !rows.is_empty() {
        blocks.push(table(["Parameter", "Type", "Default", "Description"], rows));
    }
}

fn parameter_row(parameter: &Parameter) -> [String; 4] {
    [
        code_cell(&parameter.name),
        code_cell(&parameter.type_name),
        parameter
            .default
            .as_deref()
            .map(code_cell)
            .unwrap_or_default(),
        text_or_empty(&parameter.description),
    ]
}

fn add_assembly(blocks: &mut Vec<String>, assembly: &CatalogAssembly, style: Style) {
    let file_name = assembly
        .path
        .rsplit(std::path::is_separator)
        .next()
        .unwrap_or_default();
    blocks.push(format!("### {}", text(file_name)));
    blocks.push(format!("**Path:** {}", code(style.assembly_path(assembly))));
    blocks.push(format!("**Classes:** {}", assembly.classes.len()));

    // The kinds are listed in the order of their first classes.
    let mut kinds = Vec::new();
    for class in &assembly.classes {
        if !kinds.contains(&class.kind) {
            kinds.push(class.kind);
        }
    }
    let mut lines = Vec::new();
    for kind in kinds {
        let classes = assembly
            .classes
            .iter()
            .filter(|class| class.kind == kind)
            .count();
        let members = count_members(assembly.classes.iter(), kind);
        lines.push(format!(
            "- {}Type: {classes} ({members} members)",
            kind.name()
        ));
    }
    blocks.push(lines.join("\n"));
}

fn text_or_empty(value: &Option<String>) -> String {
    value.as_deref().map(text).unwrap_or_default()
}
