//! Tools that say what is leaking: types, roots and retained sizes.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use schemars::JsonSchema;
use serde::Deserialize;

use super::subject::{Paged, Source, shown};
use super::tool::{Call, Effect, Tool};
use crate::runtime::heap::model::*;
use crate::runtime::heap::{growth, text};
use crate::runtime::model::Window;
use crate::runtime::session::Subject;

const MAX_WAIT: u64 = 3600;
const WHOLE: Window = Paging::ALL.window;

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::with_text(
            [
                "triage_process",
                "Triage",
                "Start here for a hang or a leak: runs the cheap checks and names the tool to call next. Pauses a live process briefly.",
            ],
            Effect::ReadOnly,
            |call, source: Source| call.read_window(&source, Question::Triage, WHOLE),
            |answer: &Triage| shown(answer, text::findings(answer)),
        ),
        Tool::with_text(
            [
                "get_heap_histogram",
                "Heap by type",
                "Counts objects and bytes by type, largest first. Pauses a live process briefly.",
            ],
            Effect::ReadOnly,
            |call, TypeFilter { type_filter, paged }| {
                call.read(
                    &paged,
                    Question::Histogram {
                        filter: type_filter,
                    },
                )
            },
            |answer: &Histogram| shown(answer, text::histogram(answer)),
        ),
        Tool::with_text(
            [
                "list_instances",
                "List instances",
                "Lists a type's objects, largest first. Pauses a live process briefly.",
            ],
            Effect::ReadOnly,
            |call, OfType { r#type, paged }| call.read(&paged, Question::Instances(r#type)),
            |answer: &Instances| shown(answer, text::instances(answer)),
        ),
        Tool::with_text(
            [
                "get_object",
                "Read an object",
                "Gives an object's fields or items. May pause a live process briefly.",
            ],
            Effect::ReadOnly,
            |call, AtAddress { address, paged }| call.read(&paged, Question::Object(address)),
            |answer: &Members| shown(answer, text::members(answer)),
        ),
        Tool::with_text(
            [
                "get_root_path",
                "Path from a root",
                "Names the static field, local or handle that keeps an object alive, with the shortest path. Pauses a live process briefly.",
            ],
            Effect::ReadOnly,
            |call, Reached { goal, source }| {
                call.read_window(
                    &source,
                    Question::RootPath(goal.get()?.context("give an address or a type")?),
                    WHOLE,
                )
            },
            |answer: &RootPath| shown(answer, text::root_path(answer)),
        ),
        Tool::with_text(
            [
                "get_retained_sizes",
                "Retained sizes",
                "Ranks objects by the memory that each alone keeps alive: the top holders with their roots, those under an \
                 address, or a type's. Pauses a live process briefly.",
            ],
            Effect::ReadOnly,
            |call, Ranked { goal, paged }| call.read(&paged, Question::Retained(goal.get()?)),
            |answer: &Retained| shown(answer, text::holders(answer)),
        ),
        Tool::with_text(
            [
                "get_heap_growth",
                "Heap growth",
                "Ranks types by growth since a baseline. Pauses a live process briefly, twice with waitSeconds.",
            ],
            Effect::ReadOnly,
            heap_growth,
            |answer| shown(answer, text::growth(answer)),
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct TypeFilter {
    /// Part of the type's name, in any case.
    type_filter: Option<String>,
    #[serde(flatten)]
    paged: Paged,
}

#[derive(Deserialize, JsonSchema)]
struct OfType {
    /// A type's name; the namespace may be left out.
    r#type: String,
    #[serde(flatten)]
    paged: Paged,
}

#[derive(Deserialize, JsonSchema)]
struct AtAddress {
    /// From the same snapshot, dump or stop.
    address: Address,
    #[serde(flatten)]
    paged: Paged,
}

#[derive(Deserialize, JsonSchema)]
struct Wanted {
    /// An object.
    address: Option<Address>,
    /// Or a type's name.
    r#type: Option<String>,
}

impl Wanted {
    fn get(self) -> Result<Option<Goal>> {
        match (self.address, self.r#type) {
            (Some(_), Some(_)) => bail!("give an address or a type, not both"),
            (address, name) => Ok(address.map(Goal::Object).or(name.map(Goal::Type))),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
struct Reached {
    #[serde(flatten)]
    goal: Wanted,
    #[serde(flatten)]
    source: Source,
}

#[derive(Deserialize, JsonSchema)]
struct Ranked {
    #[serde(flatten)]
    goal: Wanted,
    #[serde(flatten)]
    paged: Paged,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Since {
    /// An earlier histogram's or triage's snapshot.
    baseline_snapshot_id: Option<String>,
    /// Or an earlier dump.
    baseline_dump_path: Option<String>,
    /// Or look now, and again after this long.
    wait_seconds: Option<u64>,
    #[serde(flatten)]
    paged: Paged,
}

fn heap_growth(call: &Call<'_>, since: Since) -> Result<Growth> {
    let (paging, subject) = (since.paged.paging()?, call.subject(&since.paged.source)?);
    let (snapshots, watcher) = (&call.state.snapshots, |progress| call.watch(progress));
    let histogram = |subject: &Subject| {
        snapshots.read(
            subject,
            Question::Histogram { filter: None },
            Paging::ALL,
            &watcher,
        )
    };
    let before: Histogram = match (
        since.baseline_snapshot_id,
        since.baseline_dump_path,
        since.wait_seconds,
    ) {
        (Some(id), None, None) => histogram(&Subject::Past(id))?,
        (None, Some(path), None) => histogram(&since.paged.source.dump(&path))?,
        (None, None, Some(seconds @ ..=MAX_WAIT)) if subject.pid().is_some() => {
            let first = histogram(&subject)?;
            call.cancel.sleep(Duration::from_secs(seconds));
            first
        }
        _ => bail!(
            "give one of baselineSnapshotId, baselineDumpPath or, for a process, waitSeconds up to {MAX_WAIT}"
        ),
    };
    let baseline = before.reading.snapshot_id.clone();
    let mut answer = growth::between(before, histogram(&subject)?, paging);
    answer.page.message = baseline
        .filter(|_| answer.page.truncated)
        .map(|id| format!("for more, pass baselineSnapshotId {id} and the snapshotId"));
    Ok(answer)
}
