//! The tools that the chosen toolsets leave out, and how a text that names one says where to get it.

use crate::support::text::joined;

/// Each tool that is not offered, with the toolset that has it.
#[derive(Default)]
pub struct AbsentTools(pub Vec<(&'static str, &'static str)>);

impl AbsentTools {
    /// A sentence on how to get the absent tools that a text names, if it names any.
    pub fn note_on(&self, text: &str) -> Option<String> {
        let named = self.0.iter().filter(|(tool, _)| names(text, tool));
        note(named.copied().collect())
    }

    /// A sentence on how to get this tool, if it is absent.
    pub fn note_for(&self, tool: &str) -> Option<String> {
        let named = self.0.iter().filter(|(absent, _)| *absent == tool);
        note(named.copied().collect())
    }

    /// A text with its note, where it needs one.
    pub fn annotated(&self, text: &str) -> String {
        match self.note_on(text) {
            Some(note) => format!("{}\n{note}", text.trim_end()),
            None => text.to_owned(),
        }
    }
}

fn note(named: Vec<(&str, &str)>) -> Option<String> {
    if named.is_empty() {
        return None;
    }
    let (tools, mut toolsets): (Vec<_>, Vec<_>) = named
        .into_iter()
        .map(|(tool, toolset)| (tool.to_owned(), toolset))
        .unzip();
    toolsets.dedup();
    Some(format!(
        "For {}, the user must add {} to --toolsets.",
        joined(&tools, "and"),
        toolsets.join(",")
    ))
}

/// Whether a text names a tool. A name that is also a plain word counts only after "call".
fn names(text: &str, tool: &str) -> bool {
    let is_in_word = |character: char| character.is_alphanumeric() || character == '_';
    text.match_indices(tool).any(|(start, _)| {
        let (before, after) = (&text[..start], &text[start + tool.len()..]);
        let is_called = before.ends_with("call ") || before.ends_with("Call ");
        !before.ends_with(is_in_word)
            && !after.starts_with(is_in_word)
            && (tool.contains('_') || is_called)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_names_count_and_plain_words_only_when_called() {
        let absent = AbsentTools(vec![("pause", "debug"), ("get_task", "heap")]);
        assert_eq!(absent.note_on("a pause, get_tasks and my_get_task"), None);
        assert_eq!(
            absent.note_on("Call pause, or get_task.").unwrap(),
            "For pause and get_task, the user must add debug,heap to --toolsets."
        );
    }
}
