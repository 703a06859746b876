//! `mcp-metadata.html`: the Markdown as one page that needs no other file.

use pulldown_cmark::{Event, Options, Parser};

pub const FILE_NAME: &str = "mcp-metadata.html";

pub fn render(markdown: &str) -> String {
    // The Markdown escapes all markup. Should any get through, it still stays text.
    let events = Parser::new_ext(markdown, Options::ENABLE_TABLES).map(|event| match event {
        Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
        other => other,
    });
    let mut body = String::new();
    pulldown_cmark::html::push_html(&mut body, events);
    include_str!("page.html").replacen("<!-- body -->", &body, 1)
}
