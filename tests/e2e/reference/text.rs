//! A server's text keeps its lines and lists in the reference, and otherwise stays text.

use std::collections::BTreeSet;

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};
use serde_json::{Value, json};

use super::reference_of;
use crate::run::assert_has;

#[rustfmt::skip]
const PIECES: [&str; 40] = [
    "<!-- /mcp-discover:reference -->", "<script>window.ran = 1</script>", "<img src=x onerror=\"window.ran = 1\">",
    "@ann", "#12", "GH-3", "https://a.example/b", "www.a.example", "a@b.example", ":octocat:", "[a](b)", "![a](b)",
    "[a]: b", "# ", "\n", "\n", "\n\n", "\r", "\t", "    ", " ", "- ", "1. ", "> ", "===", "---", "```", "~~~", "`", "|",
    "\\", "*", "_", "&lt;", "<", "!--", "\"", "\u{202E}", "é", "a",
];
/// What GitHub or NuGet would act on, unless it is code.
const ACTIVE: [&str; 7] = ["@ann", "#12", "GH-3", "https://", "www.", "@b", ":octocat:"];

fn tool_with(text: &str) -> Value {
    let property = json!({"description": text, "enum": [text], "default": text, "format": text, "type": "string"});
    let schema = json!({"type": "object", "properties": {text: property}, "required": [text]});
    json!({"name": text, "title": text, "description": text, "inputSchema": schema, "outputSchema": property})
}

/// A tool with all the pieces, and tools whose headings GitHub would give one anchor.
pub fn hostile_tools() -> Vec<Value> {
    [&PIECES.concat(), "a.b", "ab", "AB", "ab-2", "é"]
        .map(tool_with)
        .into()
}

#[test]
fn no_text_becomes_markup() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut tools = hostile_tools();
    for _ in 0..400 {
        let length = random.usize(1..10);
        let text: String = (0..length)
            .map(|_| PIECES[random.usize(..PIECES.len())])
            .collect();
        tools.push(tool_with(&text));
    }
    let all = PIECES.concat();
    let (markdown, html) = reference_of(&json!({
        "formatVersion": 1,
        "server": {"name": all, "version": all},
        "instructions": all,
        "tools": tools,
        "uncertain": [{"list": "tools", "item": all, "field": all, "reason": all}],
    }));
    assert!(!markdown.contains("<!--") && !markdown.contains(['\r', '\u{202E}']));
    assert!(!html.contains("<!--") && !html.contains("<img"));
    assert_eq!(html.matches("<script").count(), 1);

    let mut headings: Vec<(HeadingLevel, String)> = Vec::new();
    let mut links = Vec::new();
    let mut outside_code = String::new();
    let (mut in_heading, mut in_code) = (false, false);
    for event in Parser::new_ext(
        &markdown,
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH,
    ) {
        if let (Event::Text(text) | Event::Code(text), true) = (&event, in_heading) {
            headings.last_mut().unwrap().1 += text;
        }
        match &event {
            Event::Text(text) if !in_code => outside_code += text,
            _ => outside_code.push('\n'),
        }
        match event {
            Event::Start(Tag::Heading { level, .. }) => {
                headings.push((level, String::new()));
                in_heading = true;
            }
            Event::End(TagEnd::Heading(_)) => in_heading = false,
            Event::Start(Tag::CodeBlock(_)) => in_code = true,
            Event::End(TagEnd::CodeBlock) => in_code = false,
            Event::Start(Tag::Link { dest_url, .. }) => links.push(dest_url.to_string()),
            Event::Html(_)
            | Event::InlineHtml(_)
            | Event::Rule
            | Event::Start(Tag::Image { .. } | Tag::Emphasis | Tag::Strikethrough) => {
                panic!("markup: {event:?}")
            }
            _ => {}
        }
    }
    for line in outside_code.lines() {
        assert!(!ACTIVE.iter().any(|word| line.contains(word)), "{line}");
    }
    // The title, the index, the instructions and the section of the tools have a heading each.
    assert_eq!(headings.len(), tools.len() + 4);
    let anchors: Vec<String> = headings[4..]
        .iter()
        .map(|(_, text)| github_anchor(text))
        .collect();
    assert_eq!(links, anchors);
    assert_eq!(BTreeSet::from_iter(&anchors).len(), tools.len());
}

fn github_anchor(heading: &str) -> String {
    let dropped = |character: char| !character.is_alphanumeric() && !"-_ ".contains(character);
    format!(
        "#{}",
        heading
            .to_lowercase()
            .replace(dropped, "")
            .replace(' ', "-")
    )
}

#[test]
fn a_description_keeps_its_lines_lists_and_code() {
    let description = "Finds `a`.\r\nModes:\n- fast\n  - very\n- slow\n\n3. third\n```json\n{\n  \"a\": 1\n}\n```\n# Note";
    let (markdown, html) =
        reference_of(&json!({"tools": [{"name": "find", "description": description}]}));
    let mut rendered = String::new();
    pulldown_cmark::html::push_html(&mut rendered, Parser::new(&markdown));
    for page in [
        rendered.replace("<br />", "<br>"),
        html.replace("&quot;", "\""),
    ] {
        let page = page
            .replace("<p>", "")
            .replace("</p>", "")
            .replace('\n', "");
        assert_has(
            &page,
            &[
                "Finds <code>a</code>.<br>Modes:<ul><li>fast<ul><li>very</li></ul></li><li>slow</li></ul><ol",
                "=\"3\">",
                "{  \"a\": 1}</code></pre># Note",
            ],
        );
    }
}
