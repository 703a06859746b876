//! Says how a text changed.

use serde_json::Value;

use crate::discovery::model::same_json;

/// How many unchanged characters are shown on either side of the difference.
const CONTEXT_CHARACTERS: usize = 30;
/// The most characters that are shown of one text.
const MAX_CHARACTERS: usize = 300;

/// How many characters two texts have in common at their start, and in the rest at their end.
#[derive(Clone, Copy)]
struct CommonEnds {
    prefix: usize,
    suffix: usize,
}

/// Shows the part in which two values differ, as in `"old" → "new"`.
///
/// It returns `None` if they do not differ. Null and an empty text are the same.
pub fn change(old: &Value, new: &Value) -> Option<String> {
    let old_text = characters(old);
    let new_text = characters(new);
    if (old_text.is_empty() && new_text.is_empty()) || same_json(old, new) {
        return None;
    }
    let prefix = common_len(old_text.iter(), new_text.iter());
    let suffix = common_len(
        old_text[prefix..].iter().rev(),
        new_text[prefix..].iter().rev(),
    );
    let common = CommonEnds { prefix, suffix };
    Some(format!(
        "{} → {}",
        excerpt(old, &old_text, common),
        excerpt(new, &new_text, common)
    ))
}

fn characters(value: &Value) -> Vec<char> {
    match value {
        Value::Null => Vec::new(),
        Value::String(text) => text.chars().collect(),
        other => other.to_string().chars().collect(),
    }
}

fn common_len<'a>(
    old: impl Iterator<Item = &'a char>,
    new: impl Iterator<Item = &'a char>,
) -> usize {
    old.zip(new).take_while(|(old, new)| old == new).count()
}

/// The changed part of a value's text with its context, in quotes if the value is a string.
fn excerpt(value: &Value, text: &[char], common: CommonEnds) -> String {
    if text.is_empty() {
        return "nothing".to_owned();
    }
    let start = common.prefix.saturating_sub(CONTEXT_CHARACTERS);
    let end = text.len() - common.suffix.saturating_sub(CONTEXT_CHARACTERS);
    let end = end.min(start + MAX_CHARACTERS);
    let shown = String::from_iter(&text[start..end]);
    let before = if start > 0 { "…" } else { "" };
    let after = if end < text.len() { "…" } else { "" };
    let quote = if value.is_string() { "\"" } else { "" };
    format!("{quote}{before}{shown}{after}{quote}")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_change_is_shown_with_its_context() {
        let text = |middle: &str| json!(format!("{0}{middle}{0}", "-".repeat(40)));
        let context = "-".repeat(30);
        assert_eq!(
            change(&text("a"), &text("b")).unwrap(),
            format!("\"…{context}a{context}…\" → \"…{context}b{context}…\"")
        );
        assert_eq!(change(&Value::Null, &json!(5)).unwrap(), "nothing → 5");
        assert_eq!(change(&Value::Null, &json!("")), None);
    }
}
