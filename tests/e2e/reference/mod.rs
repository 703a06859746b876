//! The reference that `--reference` writes.

mod schemas;
mod text;

use std::process::Command;

use serde_json::{Value, json};

use crate::run::{Scratch, assert_has};

/// The Markdown and the HTML of the reference of a saved contract or reply.
fn reference_of(saved: &Value) -> (String, String) {
    let scratch = Scratch::new();
    scratch.write("Saved.json", saved.to_string());
    let ran = scratch.run(&["Saved.json", "out", "--reference"]);
    assert_eq!(ran.code, 0, "{ran:?}");
    assert_eq!(kit::files(&scratch.path("out")).len(), 2);
    (
        scratch.read("out/Saved.mcp-reference.md"),
        scratch.read("out/Saved.mcp-reference.html"),
    )
}

#[test]
fn a_build_and_its_saved_contract_give_the_same_reference() {
    let scratch = Scratch::new();
    scratch.scan(kit::repo("fixtures/sample"), &["--reference"]);
    insta::assert_snapshot!("sample", scratch.read("out/Bookshelf.mcp-reference.md"));
    let ran = scratch.run(&["out/Bookshelf.mcp-contract.json", "again", "--reference"]);
    assert_has(
        &ran.stdout,
        &["Bookshelf lists 4 tools", "Bookshelf.mcp-reference.html"],
    );
    for file in ["Bookshelf.mcp-reference.md", "Bookshelf.mcp-reference.html"] {
        assert_eq!(
            scratch.read(&format!("again/{file}")),
            scratch.read(&format!("out/{file}"))
        );
    }
}

#[test]
fn the_files_are_named_with_the_scenario_and_titled_with_the_server() {
    let scratch = Scratch::new();
    let contract = json!({"formatVersion": 1, "scenario": "admin", "server": {"name": "My notes"}});
    scratch.write("Notes.admin.mcp-contract.json", contract.to_string());
    let arguments = ["Notes.admin.mcp-contract.json", "out", "--reference"];
    scratch
        .run(&[&arguments[..], &["--fail-on-empty"]].concat())
        .assert_fails(2, &["nothing was written"]);
    assert!(!scratch.path("out").exists());
    assert_eq!(scratch.run(&arguments).code, 0);
    assert_has(
        &scratch.read("out/Notes.admin.mcp-reference.md"),
        &["# My notes\n", "the scenario `admin`"],
    );
    scratch.write("other.json", "{}");
    scratch
        .run(&["other.json", "out", "--reference"])
        .assert_fails(1, &["other.json", "neither a contract nor a reply"]);
}

#[test]
fn doubts_and_modes_are_said_in_plain_words() {
    let tool = |name| json!({"name": name, "inputSchema": {"type": "object"}});
    let (markdown, html) = reference_of(&json!({
        "formatVersion": 1,
        "tools": [tool("count"), tool("wipe")],
        "uncertain": [
            {"list": "tools", "item": "wipe", "field": "listed", "reason": "a flag decides"},
            {"list": "tools", "item": "count", "field": "/inputSchema/properties/store", "reason": "it may be a service"},
            {"list": "prompts", "field": "listed", "reason": "a handler lists them"},
        ],
        "otherModes": [{"formatVersion": 1, "tools": [tool("admin"), tool("count"), tool("wipe")]}],
    }));
    let sentences = [
        "The server may not offer this tool. The reason: a flag decides.",
        "may differ. The reason: it may be a service.",
        "The server may offer other prompts than those shown.",
        "The program has 2 modes",
        "tool-admin",
    ];
    assert_has(&markdown, &sentences);
    assert_has(&html, &sentences);
}

#[test]
fn the_regions_of_a_readme_are_tables_and_a_reference_under_its_heading() {
    let scratch = Scratch::new();
    let regions = ["tools", "prompts", "resources", "reference"]
        .map(|name| format!("<!-- mcp-discover:{name} -->\n<!-- /mcp-discover:{name} -->\n"));
    scratch.write("README.md", format!("##### Deep\n\n{}", regions.join("\n")));
    let sample = kit::repo("fixtures/sample");
    let ran = scratch.run(&["sync", sample.to_str().unwrap(), "README.md"]);
    assert_eq!(ran.code, 0, "{ran:?}");
    let readme = scratch.read("README.md");
    assert_has(
        &readme,
        &[
            "| `query`; optional: `genre`, `limit` | read-only, closed world |",
            "| Prompt | Description | Arguments |\n",
            "| `shelf://books/{isbn}` | One book's title. |",
            "\n###### Tools\n\n###### Tool `get_book`\n",
        ],
    );
    assert!(!readme.contains("1.0.0.0"), "{readme}");

    let open = json!([{"list": "prompts", "field": "listed", "reason": "a handler lists them"}]);
    scratch.write(
        "empty.json",
        json!({"formatVersion": 1, "uncertain": open}).to_string(),
    );
    assert_eq!(scratch.run(&["sync", "empty.json", "README.md"]).code, 0);
    assert_has(
        &scratch.read("README.md"),
        &[
            "The server offers no tools.",
            "No prompts of the server are known.",
        ],
    );
}

#[test]
#[ignore = "needs Chromium"]
fn the_page_of_sixty_tools_works_in_chromium() {
    let mut tools = text::hostile_tools();
    let deep = (0..11).fold(
        json!({"type": "string"}),
        |inner, _| json!({"type": "object", "properties": {"nested": inner}}),
    );
    tools.push(
        json!({"name": "wide".repeat(40), "description": "x".repeat(400), "inputSchema": deep}),
    );
    for number in tools.len()..60 {
        tools.push(json!({
            "name": format!("tool_{number}"),
            "description": "Does a thing.",
            "inputSchema": {"type": "object", "properties": {"id": {"type": "integer"}}},
            "annotations": {"readOnlyHint": number % 2 == 0},
        }));
    }
    let scratch = Scratch::new();
    scratch.write("page.html", reference_of(&json!({"tools": tools})).1);
    let mut node = Command::new("node");
    node.arg(kit::repo("tests/client/reference.mjs"));
    assert_has(
        &kit::run(node.arg(scratch.path("page.html"))),
        &["The page works."],
    );
}
