//! What the scan prints of its catalog and of the files that it has written.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::discovery::model::{Catalog, Kind, List, Server, Warning};
use crate::support::text::count;

pub fn text(catalog: &Catalog, files: &[PathBuf]) -> Vec<String> {
    let mut lines = Vec::new();
    // A count of no marked members would mislead for a server whose items are built in code.
    if !catalog.assemblies.is_empty() || catalog.servers.is_empty() {
        lines.push(members_line(catalog));
    }
    lines.extend(catalog.servers.iter().map(server_line));
    lines.extend(file_lines(files));
    lines
}

/// The summary for a saved contract or reply, of which nothing was scanned.
pub fn saved_text(server: &Server, files: &[PathBuf]) -> Vec<String> {
    let mut lines = vec![server_line(server)];
    lines.extend(file_lines(files));
    lines
}

pub fn saved_json(server: &Server, files: &[PathBuf]) -> Value {
    let files: Vec<_> = files.iter().map(|file| file.to_string_lossy()).collect();
    json!({"input": server.path, "servers": [server_json(server)], "files": files})
}

fn file_lines(files: &[PathBuf]) -> impl Iterator<Item = String> {
    files.iter().map(|file| format!("Wrote {}", file.display()))
}

fn members_line(catalog: &Catalog) -> String {
    format!(
        "Found {}, {} and {} in {} of {}.",
        count(catalog.count(Kind::Tool), "tool"),
        count(catalog.count(Kind::Prompt), "prompt"),
        count(catalog.count(Kind::Resource), "resource"),
        catalog.assemblies.len(),
        count(catalog.tally.assemblies, "assembly")
    )
}

fn server_line(server: &Server) -> String {
    let mut modes = Vec::new();
    for mode in server.contract.modes() {
        modes.push(match mode.uncertain.len() {
            0 => mode.summary(),
            doubts => format!("{} ({doubts} uncertain)", mode.summary()),
        });
    }
    format!(
        "{} lists {}.",
        server.name,
        modes.join(", or in another mode ")
    )
}

pub fn json(catalog: &Catalog, files: &[PathBuf]) -> Value {
    let servers: Vec<_> = catalog.servers.iter().map(server_json).collect();
    let warnings: Vec<_> = catalog.warnings.iter().map(warning_json).collect();
    let files: Vec<_> = files.iter().map(|file| file.to_string_lossy()).collect();
    json!({
        "input": catalog.input.to_string_lossy(),
        "filesOpened": catalog.tally.opened,
        "assembliesScanned": catalog.tally.assemblies,
        "nativeFiles": catalog.tally.native,
        "unreadableFiles": catalog.tally.unreadable,
        "assemblies": catalog.assemblies.len(),
        "classes": catalog.classes().count(),
        "tools": catalog.count(Kind::Tool),
        "prompts": catalog.count(Kind::Prompt),
        "resources": catalog.count(Kind::Resource),
        "servers": servers,
        "warnings": warnings,
        "files": files,
    })
}

fn server_json(server: &Server) -> Value {
    let contract = &server.contract;
    let mut summary = json!({
        "name": server.name,
        "sdk": server.sdk,
        "uncertain": contract.uncertain.len(),
    });
    for list in List::ALL {
        summary[list.name()] = contract.list(list).len().into();
    }
    if !contract.other_modes.is_empty() {
        summary["modes"] = (contract.other_modes.len() + 1).into();
    }
    summary
}

fn warning_json(warning: &Warning) -> Value {
    let (kind, _) = warning.kind.name_and_code();
    json!({"kind": kind, "path": warning.path, "message": warning.message})
}
