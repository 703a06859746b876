//! The reference for a server's users: what the server offers, and how to call it.
//!
//! `page` turns a contract into plain data, in which all text is still unescaped. `markdown`, `tables` and `html` write
//! that data, and each escapes every text as it writes it.

mod anchors;
mod badges;
mod doubts;
mod example;
mod html;
mod keywords;
mod markdown;
mod page;
mod parts;
mod prose;
mod shape;
mod tables;

use self::page::{Page, Title};
use crate::discovery::contract::file;
use crate::discovery::model::{List, Server};

/// A part of the reference that a README can hold.
#[derive(Clone, Copy, PartialEq)]
pub enum Region {
    Tools,
    Prompts,
    Resources,
    /// The whole reference, without its title.
    Reference,
}

/// The Markdown of a region, with LF line ends and a final one. Its top headings have `heading_level`.
///
/// It follows from the contract alone, and leaves out the server's version, which may change with every build.
pub fn region(server: &Server, region: Region, heading_level: usize) -> String {
    let page = Page::new(&server.contract, None);
    let blocks = match region {
        Region::Tools => tables::blocks(&page, &[List::Tools]),
        Region::Prompts => tables::blocks(&page, &[List::Prompts]),
        Region::Resources => tables::blocks(&page, &[List::Resources, List::ResourceTemplates]),
        Region::Reference => markdown::body(&page, heading_level),
    };
    blocks.join("\n\n") + "\n"
}

/// The names and the contents of a server's reference as Markdown and as HTML.
pub fn files(server: &Server) -> [(String, String); 2] {
    let title = Title::of(server);
    let page = Page::new(&server.contract, Some(&title));
    let stem = file::stem(&server.name, server.contract.scenario.as_deref());
    [
        (
            format!("{stem}.mcp-reference.md"),
            markdown::render(&title, &page),
        ),
        (
            format!("{stem}.mcp-reference.html"),
            html::render(&title, &page),
        ),
    ]
}
