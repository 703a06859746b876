//! Tools that read strings, and capture dumps.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use super::subject::{Paged, Source, shown};
use super::tool::{Call, Effect, Tool, number};
use crate::runtime::heap::model::{
    Answer, Captured, GenerationStrings, NoFacts, Question, Strings, Thresholds,
};
use crate::runtime::heap::text;
use crate::runtime::model::{Page, Window};
use crate::runtime::session::capture_dump;

const MAX_SHOWN_LENGTH: usize = 2000;

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::with_text(
            [
                "get_generation_stats",
                "Strings by generation",
                "Gives each generation's string bytes and how much of them is duplicated. Pauses a live process briefly.",
            ],
            Effect::ReadOnly,
            generations,
            |answer| shown(answer, text::generations(&answer.page.items)),
        ),
        Tool::with_text(
            [
                "get_duplicated_strings",
                "Duplicated strings",
                "Lists the strings that are on the heap many times, largest first. Pauses a live process briefly.",
            ],
            Effect::ReadOnly,
            duplicates,
            |answer| shown(answer, text::duplicates(answer)),
        ),
        Tool::new(
            [
                "capture_dump",
                "Capture a dump",
                "Writes a dump with the heap, and so with any secrets in it. Pauses the process for seconds.",
            ],
            Effect::Runs,
            |call, Capture { pid, path }| -> Result<Captured> {
                capture_dump(
                    pid,
                    path.as_ref().map(AsRef::as_ref),
                    &crate::runtime::own_temporary_folder(),
                    &|progress| call.watch(progress),
                )
            },
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct Capture {
    /// From list_processes.
    pid: u32,
    /// A new file, or a folder. Default: the temporary folder.
    path: Option<String>,
}

fn generations(call: &Call<'_>, source: Source) -> Result<Answer<GenerationStrings>> {
    let window = Window {
        offset: 0,
        max: usize::MAX,
    };
    let answer: Strings =
        call.read_window(&source, Question::Strings(Thresholds::LIST_NONE), window)?;
    let total = answer.facts.generations.len();
    Ok(Answer {
        reading: answer.reading,
        facts: NoFacts {},
        page: Page::new(answer.facts.generations, window, total),
    })
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Duplicates {
    /// List a string with this many copies,
    #[serde(default = "number::<128>")]
    count_threshold: i64,
    /// or whose copies take this many KiB.
    #[serde(default = "number::<100>", rename = "sizeThresholdKB")]
    size_threshold: i64,
    /// Characters to show.
    #[serde(default = "number::<64>")]
    string_length_limit: i64,
    #[serde(flatten)]
    paged: Paged,
}

fn duplicates(call: &Call<'_>, arguments: Duplicates) -> Result<Strings> {
    let [count, kib, length] = [
        arguments.count_threshold,
        arguments.size_threshold,
        arguments.string_length_limit,
    ];
    anyhow::ensure!(
        count.min(kib).min(length) >= 0,
        "the thresholds and the limit must not be negative"
    );
    let (bytes, shown_length) = (
        (kib as u64).saturating_mul(1024),
        MAX_SHOWN_LENGTH.min(length as usize),
    );
    call.read(
        &arguments.paged,
        Question::Strings(Thresholds {
            count: count as u64,
            bytes,
            shown_length,
        }),
    )
}
