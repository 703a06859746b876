//! The reference for a server's users.
#![allow(dead_code)]

use crate::discovery::model::{Key, List, Server};
use crate::support::escape::{code_cell, markdown as text};

/// A part of the reference that a README can hold.
#[derive(Clone, Copy, PartialEq)]
pub enum Region {
    Tools,
    Prompts,
    Resources,
    Reference,
}

/// The Markdown of a region, with LF line ends and a final one.
pub fn region(server: &Server, region: Region, _heading_level: usize) -> String {
    let lists: &[List] = match region {
        Region::Tools => &[List::Tools],
        Region::Prompts => &[List::Prompts],
        Region::Resources => &[List::Resources, List::ResourceTemplates],
        Region::Reference => &List::ALL,
    };
    let mut table = "| Name | Description |\n| --- | --- |\n".to_owned();
    for (list, item) in server.contract.items() {
        if lists.contains(&list) {
            let description = text(item.text(Key::Description).unwrap_or_default());
            table += &format!("| {} | {description} |\n", code_cell(list.key(item)));
        }
    }
    table
}
