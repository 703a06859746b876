//! Says how a text changed.

use serde_json::Value;

use crate::discovery::model::same_json;

const CONTEXT: usize = 30;
const MOST: usize = 300;

/// `None` if it did not. Nothing and an empty text are the same.
pub fn change(old: &Value, new: &Value) -> Option<String> {
    let letters = |value: &Value| -> Vec<char> {
        match value {
            Value::Null => Vec::new(),
            Value::String(text) => text.chars().collect(),
            other => other.to_string().chars().collect(),
        }
    };
    let (before, now) = (letters(old), letters(new));
    if (before.is_empty() && now.is_empty()) || same_json(old, new) {
        return None;
    }
    let start = before.iter().zip(&now).take_while(|(a, b)| a == b).count();
    let end = before[start..]
        .iter()
        .rev()
        .zip(now[start..].iter().rev())
        .take_while(|(a, b)| a == b)
        .count();
    let part = |text: &[char], value: &Value| {
        let quote = if value.is_string() { "\"" } else { "" };
        let from = start.saturating_sub(CONTEXT);
        let to = (text.len() - end.saturating_sub(CONTEXT)).min(from + MOST);
        let cut = |is_cut: bool| if is_cut { "…" } else { "" };
        if text.is_empty() {
            "nothing".to_owned()
        } else {
            format!(
                "{quote}{}{}{}{quote}",
                cut(from > 0),
                String::from_iter(&text[from..to]),
                cut(to < text.len())
            )
        }
    };
    Some(format!("{} → {}", part(&before, old), part(&now, new)))
}
