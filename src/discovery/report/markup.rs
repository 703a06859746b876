//! The pieces of Markdown that several reports use.

use crate::support::escape::{code_cell, markdown as text};

/// A list of named facts, without those that have no value.
pub fn fact_list<const N: usize>(facts: [(&str, Option<String>); N]) -> String {
    let mut lines = Vec::new();
    for (name, value) in facts {
        if let Some(value) = value {
            lines.push(format!("- **{name}:** {value}"));
        }
    }
    lines.join("\n")
}

/// The items with commas between, if there are any.
pub fn comma_separated(items: impl Iterator<Item = String>) -> Option<String> {
    let items: Vec<String> = items.collect();
    (!items.is_empty()).then(|| items.join(", "))
}

/// A table whose cells are escaped already.
pub fn table(headings: [&str; 4], rows: impl IntoIterator<Item = [String; 4]>) -> String {
    let rule = headings
        .map(|heading| "-".repeat(heading.len() + 2))
        .join("|");
    let mut lines = vec![format!("| {} |", headings.join(" | ")), format!("|{rule}|")];
    for cells in rows {
        lines.push(format!("| {} |", cells.join(" | ")));
    }
    lines.join("\n")
}

/// Escapes one of our own messages, but keeps its code spans.
///
/// If a backtick has no partner, or two stand side by side, the whole message is escaped as text.
pub fn prose(message: &str) -> String {
    let backticks = message.matches('`').count();
    if backticks % 2 == 1 || message.contains("``") {
        return text(message);
    }
    let mut escaped = String::new();
    for (index, part) in message.split('`').enumerate() {
        let is_code = index % 2 == 1;
        escaped += &if is_code { code_cell(part) } else { text(part) };
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::prose;

    #[test]
    fn only_well_formed_code_spans_are_kept() {
        assert_eq!(prose("`a` is <b>"), r"`a` is \<b\>");
        assert_eq!(prose("a `b"), r"a \`b");
        assert_eq!(prose("`a``b`"), r"\`a\`\`b\`");
    }
}
