//! Puts a contract's doubts into plain words.

use super::prose::{self, Line, Span, code, text};
use crate::discovery::model::{Doubt, Field, List};

/// The sentences for a doubt, where they stand with the item that it is about.
pub fn beside_item(doubt: &Doubt, list: List) -> Line {
    let noun = list.noun();
    let claim = match &doubt.field {
        Field::Listed => vec![text(format!("The server may not offer this {noun}"))],
        Field::Pointer(pointer) => [part_at(pointer), vec![text(" may differ")]].concat(),
        _ => vec![text(format!("Anything about this {noun} may differ"))],
    };
    with_reason(claim, doubt)
}

/// The sentences for a doubt about the server, about a whole list, or about an item that the contract lacks.
pub fn on_its_own(doubt: &Doubt) -> Line {
    let noun = doubt.list.map_or("item", List::noun);
    let claim = match (&doubt.item, &doubt.field) {
        (Some(item), _) => vec![
            text(format!("The server may offer the {noun} ")),
            code(item),
        ],
        (_, Field::Listed) => vec![text(format!(
            "The server may offer other {noun}s than those shown"
        ))],
        (_, Field::Everything) => vec![text(format!("Anything about the {noun}s may differ"))],
        (_, Field::Instructions) => vec![text("The server's instructions may differ")],
        (_, Field::ProtocolVersion) => vec![text("The server may speak another revision of MCP")],
        (_, Field::Pointer(pointer)) => {
            let rest = text(format!(" of any {noun} may differ"));
            [part_at(pointer), vec![rest]].concat()
        }
    };
    with_reason(claim, doubt)
}

fn with_reason(claim: Line, doubt: &Doubt) -> Line {
    let mut line = vec![Span::Strong("Uncertain:"), text(" ")];
    line.extend(claim);
    let reason = prose::unwrapped(doubt.reason.trim_end_matches('.'));
    if !reason.is_empty() {
        line.push(text(". The reason: "));
        line.extend(prose::line(&reason));
    }
    line.push(text("."));
    line
}

/// What a reader calls the part of an item at a JSON pointer.
fn part_at(pointer: &str) -> Line {
    let steps: Vec<&str> = pointer.split('/').skip(1).collect();
    let name = match steps[..] {
        ["inputSchema", "properties", argument, ..] => {
            let argument = argument.replace("~1", "/").replace("~0", "~");
            return vec![text("The argument "), code(argument)];
        }
        ["inputSchema" | "arguments", ..] => "The arguments",
        ["outputSchema", ..] => "The result",
        ["name"] => "The name",
        ["title"] | ["annotations", "title"] => "The title",
        ["description"] => "The description",
        ["annotations" | "execution", ..] => "The hints",
        ["uri" | "uriTemplate"] => "The URI",
        ["mimeType"] => "The MIME type",
        ["icons", ..] => "The icons",
        ["_meta", ..] => "The metadata",
        _ => return vec![text("The field "), code(pointer)],
    };
    vec![text(name)]
}
