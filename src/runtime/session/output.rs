//! Reads the end of a program's output from its log, with the wanted categories in one text.

use schemars::JsonSchema;
use serde::Deserialize;

use super::events::{Cursor, Event, EventLog, KEPT_OUTPUT_BYTES, Output};
use crate::runtime::model::Paging;
use crate::runtime::problem::Message;

// This has no doc comments, since they would lengthen the schema of a tool.
// It chooses between what log points wrote and all the rest.
#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum OutputSource {
    #[default]
    All,
    Program,
    LogPoints,
}

impl OutputSource {
    fn has_program(self) -> bool {
        self != Self::LogPoints
    }

    fn has_log_points(self) -> bool {
        self != Self::Program
    }
}

/// A stretch of a program's output.
#[derive(Debug, PartialEq)]
pub struct Excerpt {
    pub text: String,
    /// Whether the program wrote anything before the text.
    pub has_earlier: bool,
}

/// Reads backwards: the window counts characters from the end of the output. The text is shorter than the window
/// where its JSON would pass the budget. `render` words the debugger's own lines.
pub fn last(
    log: &EventLog,
    source: OutputSource,
    paging: Paging,
    render: &dyn Fn(&Message) -> String,
) -> Excerpt {
    let bytes = all_bytes(log, source, render);
    let excess = bytes.len().saturating_sub(KEPT_OUTPUT_BYTES);
    let text = String::from_utf8_lossy(&bytes[excess..]);

    let mut taken = Vec::new();
    let mut json_bytes = 0;
    let mut has_earlier = excess > 0
        || (source.has_program() && log.has_lost_output())
        || (source.has_log_points() && log.has_lost_log_points());
    for character in text.chars().rev().skip(paging.window.offset) {
        if taken.len() == paging.window.max || json_bytes >= paging.bytes {
            has_earlier = true;
            break;
        }
        json_bytes += size_in_json(character);
        taken.push(character);
    }
    Excerpt {
        text: taken.into_iter().rev().collect(),
        has_earlier,
    }
}

/// The pieces are joined before they are decoded, since a character may be split between two of them.
fn all_bytes(log: &EventLog, source: OutputSource, render: &dyn Fn(&Message) -> String) -> Vec<u8> {
    let mut all = Vec::new();
    for entry in log.after(Cursor::START) {
        let Event::Output(output) = &entry.event else {
            continue;
        };
        let is_wanted = match output {
            Output::LogPoint(_) => source.has_log_points(),
            Output::Stdout(_) | Output::Stderr(_) | Output::Debugger(_) => source.has_program(),
        };
        match output {
            _ if !is_wanted => {}
            Output::Stdout(bytes) | Output::Stderr(bytes) => all.extend_from_slice(bytes),
            Output::Debugger(message) | Output::LogPoint(message) => {
                all.extend_from_slice(render(message).as_bytes());
            }
        }
    }
    all
}

/// The most bytes that a character takes in a JSON string.
fn size_in_json(character: char) -> usize {
    match character {
        '\n' | '\t' | '\r' | '"' | '\\' => r"\n".len(),
        '\0'..' ' => r"\u0000".len(),
        other => other.len_utf8(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::model::Window;

    fn log_of(pieces: impl IntoIterator<Item = Output>) -> EventLog {
        let mut log = EventLog::default();
        for piece in pieces {
            log.record(Event::Output(piece));
        }
        log
    }

    fn excerpt(text: &str, has_earlier: bool) -> Excerpt {
        Excerpt {
            text: text.to_owned(),
            has_earlier,
        }
    }

    #[test]
    fn the_categories_are_one_text_and_a_split_character_is_whole() {
        let log = log_of([
            Output::Stdout([b'a', 0xC3].into()),
            Output::Stdout([0xA9].into()),
            Output::Debugger("b".into()),
            Output::Stderr([b'c'].into()),
        ]);
        let read = last(&log, OutputSource::All, Paging::ALL, &|message| {
            format!("[{message}]")
        });
        assert_eq!(read, excerpt("aé[b]c", false));
    }

    #[test]
    fn the_window_and_the_budget_count_from_the_end() {
        let log = log_of([Output::Stdout(b"abc\ne".as_slice().into())]);
        let read = |offset, max, bytes| {
            let window = Window { offset, max };
            last(
                &log,
                OutputSource::All,
                Paging { window, bytes },
                &Message::to_string,
            )
        };
        assert_eq!(read(0, 5, 99), excerpt("abc\ne", false));
        assert_eq!(read(2, 2, 99), excerpt("bc", true));
        assert_eq!(read(0, 5, 3), excerpt("\ne", true));
        assert_eq!(read(9, 5, 99), excerpt("", false));
    }

    #[test]
    fn a_flood_of_output_pushes_out_no_log_point() {
        let flood = || Output::Stdout(vec![b'c'; KEPT_OUTPUT_BYTES].into());
        let log = log_of([Output::LogPoint("a".into()), flood(), flood()]);
        let read = |source| last(&log, source, Paging::ALL, &Message::to_string);
        assert_eq!(read(OutputSource::LogPoints), excerpt("a", false));
        assert_eq!(
            read(OutputSource::All),
            excerpt(&"c".repeat(KEPT_OUTPUT_BYTES), true)
        );
    }

    #[test]
    fn exactly_the_last_64_kib_are_given() {
        let log = log_of([
            Output::Stdout(b"ab".as_slice().into()),
            Output::Stdout(vec![b'c'; KEPT_OUTPUT_BYTES - 1].into()),
        ]);
        let read = last(&log, OutputSource::All, Paging::ALL, &Message::to_string);
        assert_eq!(read.text.len(), KEPT_OUTPUT_BYTES);
        assert_eq!(&read.text[..2], "bc");
        assert!(read.has_earlier);
    }
}
