//! `mcp-metadata.md`: the sections and rows of mcp-discover-dotnet, with the contracts and each member's details.

use super::contract::{self, Shown};
use super::listing::{Listing, Standing};
use super::markup::{comma_separated, fact_list, table};
use super::style::{Style, with_platform_newlines};
use crate::discovery::model::{Catalog, CatalogAssembly, Class, Key, Kind, Member, Parameter};
use crate::support::escape::{code, code_cell, markdown as text};
use crate::support::text::{count, joined};

pub const FILE_NAME: &str = "mcp-metadata.md";

/// A class, with the standing of each of its members.
type JudgedClass<'a> = (&'a Class, Vec<Standing<'a>>);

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

    let servers = &catalog.servers;
    let modes: Vec<_> = servers
        .iter()
        .map(|server| server.contract.modes())
        .collect();
    let classes = judge_classes(catalog, &Listing::new(catalog, &modes));
    blocks.extend(about_unseen(catalog, &classes));
    let mut shown = Shown::default();
    for standing in classes.iter().flat_map(|(_, standings)| standings) {
        if let Standing::Listed(listed) = standing {
            shown.insert(*listed);
        }
    }
    for (server, modes) in servers.iter().zip(&modes) {
        contract::add_server(&mut blocks, server, modes, &mut shown);
    }
    for kind in Kind::ALL {
        if catalog.classes().any(|class| class.kind == kind) {
            blocks.push(format!("## {} {}s", icon(kind), kind.name()));
        }
        for (class, standings) in classes.iter().filter(|(class, _)| class.kind == kind) {
            add_class(&mut blocks, class, standings, style);
        }
    }
    blocks.push("## 📦 Assembly Details".to_owned());
    for assembly in &catalog.assemblies {
        add_assembly(&mut blocks, assembly, style);
    }
    with_platform_newlines(blocks.join("\n\n") + "\n\n")
}

fn judge_classes<'a>(catalog: &'a Catalog, listing: &Listing<'a>) -> Vec<JudgedClass<'a>> {
    let mut classes = Vec::new();
    for assembly in &catalog.assemblies {
        for class in &assembly.classes {
            let standing = |member| listing.standing(assembly, class, member);
            classes.push((class, class.members.iter().map(standing).collect()));
        }
    }
    classes
}

/// The sentence that says why the summary counts more members than the contracts list, if some are surely unseen.
fn about_unseen(catalog: &Catalog, classes: &[JudgedClass<'_>]) -> Option<String> {
    let mut counts = Vec::new();
    for kind in Kind::ALL {
        let unseen = classes
            .iter()
            .filter(|(class, _)| class.kind == kind)
            .flat_map(|(_, standings)| standings)
            .filter(|standing| **standing == Standing::Unseen)
            .count();
        if unseen > 0 {
            let all = count(
                count_members(catalog.classes(), kind),
                &kind.name().to_lowercase(),
            );
            counts.push(format!("{unseen} of the {all}"));
        }
    }
    let scenario = catalog.servers.first()?.contract.scenario.as_deref();
    let condition = scenario.map(|name| format!(" in the scenario {}", code(name)));
    (!counts.is_empty()).then(|| {
        format!(
            "No client sees {}{}. The code marks such a member, but no scanned server lists it. Its heading below says so.",
            joined(&counts, "and"),
            condition.unwrap_or_default()
        )
    })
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

fn add_class(blocks: &mut Vec<String>, class: &Class, standings: &[Standing<'_>], style: Style) {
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
    for (member, standing) in class.members.iter().zip(standings) {
        add_details(blocks, member, *standing, style);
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

/// Adds a member's details. Those of a member that a server lists are what a client sees.
fn add_details(blocks: &mut Vec<String>, member: &Member, standing: Standing<'_>, style: Style) {
    let details = &member.details;
    let listed = match standing {
        Standing::Listed(listed) => Some(listed),
        Standing::Unseen | Standing::Unknown => None,
    };
    let sent = |key| contract::nonempty_text(listed?.item, key);
    let name = code(sent(Key::Name).unwrap_or(&details.wire_name));
    let mark = if standing == Standing::Unseen {
        " (no client sees it)"
    } else {
        ""
    };
    blocks.push(format!("#### {} {name}{mark}", member.kind.name()));

    let source = member
        .source
        .as_ref()
        .map(|source| code(&format!("{}:{}", style.source_file(source), source.line)));
    // The member's row has the title and the description already, unless the server sends others.
    let if_other = |key, written: &Option<String>| {
        let sent = sent(key).map(str::trim);
        sent.filter(|sent| Some(*sent) != written.as_deref())
            .map(text)
    };
    let uri = sent(Key::Uri)
        .or(sent(Key::UriTemplate))
        .or(details.uri_template.as_deref());
    let mime_type = sent(Key::MimeType).or(details.mime_type.as_deref());
    let hints = match listed {
        Some(listed) => contract::hints(listed.item),
        None => comma_separated(
            details
                .hints
                .written()
                .map(|(name, value)| code(&format!("{name} = {value}"))),
        ),
    };
    let (injected, given): (Vec<_>, Vec<_>) = details
        .parameters
        .iter()
        .partition(|parameter| parameter.injected);
    let injected = injected
        .iter()
        .map(|parameter| code(&format!("{} {}", parameter.type_name, parameter.name)));
    blocks.push(fact_list([
        ("Method", Some(code(&member.method_name))),
        ("Source", source),
        ("Title as sent", if_other(Key::Title, &member.title)),
        (
            "Description as sent",
            if_other(Key::Description, &member.description),
        ),
        ("URI", uri.map(code)),
        ("MIME type", mime_type.map(code)),
        ("Hints", hints),
        ("Supplied by the SDK", comma_separated(injected)),
        ("Tokens", listed.and_then(contract::tokens)),
    ]));

    match listed {
        // A resource's item does not describe the variables of its template.
        Some(listed) if member.kind != Kind::Resource => contract::add_tables(blocks, listed),
        _ if given.is_empty() => {}
        _ => {
            let rows = given.into_iter().map(parameter_row);
            blocks.push(table(["Parameter", "Type", "Default", "Description"], rows));
        }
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
