//! Tools that read strings, and capture dumps.

use std::path::Path;

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use super::budget;
use super::subject::{Paged, Source, shown};
use super::tool::{Call, Effect, Tool, number};
use crate::runtime::heap::model::{
    Answer, Captured, GenerationStrings, NoFacts, Strings, StringsQuestion,
};
use crate::runtime::heap::text;
use crate::runtime::model::Window;
use crate::runtime::own_temporary_folder;
use crate::runtime::session::write_dump;

/// No more than this many characters of a duplicated text are shown, whatever the caller asks for.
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
            capture,
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct CaptureArguments {
    /// From list_processes.
    pid: u32,
    /// A new file, or a folder. Default: the temporary folder.
    path: Option<String>,
}

fn capture(call: &Call<'_>, arguments: CaptureArguments) -> Result<Captured> {
    let path = arguments.path.as_deref().map(Path::new);
    let watcher = |progress| call.watch(progress);
    write_dump(arguments.pid, path, &own_temporary_folder(), &watcher)
}

/// Gives the facts of the question about strings as a list of their own.
fn generations(call: &Call<'_>, source: Source) -> Result<Answer<GenerationStrings>> {
    let strings = call.read_from(&source, StringsQuestion::TOTALS_ONLY, 0)?;
    Ok(Answer {
        reading: strings.reading,
        facts: NoFacts {},
        page: budget::page(strings.facts.generations, Window::starting_at(0)),
    })
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct DuplicatesArguments {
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

fn duplicates(call: &Call<'_>, arguments: DuplicatesArguments) -> Result<Strings> {
    let count = arguments.count_threshold;
    let kibibytes = arguments.size_threshold;
    let length = arguments.string_length_limit;
    ensure!(
        count >= 0 && kibibytes >= 0 && length >= 0,
        "the thresholds and the limit must not be negative"
    );
    let question = StringsQuestion {
        min_count: count as u64,
        min_bytes: (kibibytes as u64).saturating_mul(1024),
        shown_length: MAX_SHOWN_LENGTH.min(length as usize),
    };
    call.read_page(&arguments.paged, question)
}
