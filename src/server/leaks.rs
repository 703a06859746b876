//! Tools that say what is leaking: types, roots and retained sizes.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use schemars::JsonSchema;
use serde::Deserialize;

use super::budget;
use super::subject::{Paged, Source, shown};
use super::tool::{Call, Effect, Tool};
use super::triage::{AdvisedTriage, advise, finding_lines};
use crate::runtime::heap::model::{
    Address, Goal, Growth, Histogram, HistogramQuestion, Instances, InstancesQuestion, Members,
    MembersQuestion, Retained, RetainedQuestion, RootPath, RootPathQuestion, TriageQuestion,
};
use crate::runtime::heap::{growth, text};
use crate::runtime::model::{Paging, Window};
use crate::runtime::session::Subject;

const MAX_WAIT_SECONDS: u64 = 3600;

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::with_text(
            [
                "triage_process",
                "Triage",
                "Start here for a hang or a leak: runs the cheap checks and names the tool to call next. Pauses a live process briefly.",
            ],
            Effect::ReadOnly,
            triage,
            |answer| shown(answer, finding_lines(answer)),
        ),
        Tool::with_text(
            [
                "get_heap_histogram",
                "Heap by type",
                "Counts objects and bytes by type, largest first. Pauses a live process briefly.",
            ],
            Effect::ReadOnly,
            histogram,
            |answer| shown(answer, text::histogram(answer)),
        ),
        Tool::with_text(
            [
                "list_instances",
                "List instances",
                "Lists a type's objects, largest first. Pauses a live process briefly.",
            ],
            Effect::ReadOnly,
            instances,
            |answer| shown(answer, text::instances(answer)),
        ),
        Tool::with_text(
            [
                "get_object",
                "Read an object",
                "Gives an object's fields or items. May pause a live process briefly.",
            ],
            Effect::ReadOnly,
            members,
            |answer| shown(answer, text::members(answer)),
        ),
        Tool::with_text(
            [
                "get_root_path",
                "Path from a root",
                "Names the static field, local or handle that keeps an object alive, with the path. For a type, groups all instances by path. Pauses a live process briefly.",
            ],
            Effect::ReadOnly,
            root_path,
            |answer| shown(answer, text::root_path(answer)),
        ),
        Tool::with_text(
            [
                "get_retained_sizes",
                "Retained sizes",
                "Ranks objects by the memory that each alone keeps alive: the top holders with their roots, those under an \
                 address, or a type's. Pauses a live process briefly.",
            ],
            Effect::ReadOnly,
            retained_sizes,
            |answer| shown(answer, text::holders(answer)),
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

fn triage(call: &Call<'_>, source: Source) -> Result<AdvisedTriage> {
    let whole = call.read_subject(&call.subject(&source)?, TriageQuestion, Paging::ALL)?;
    Ok(advise(whole, budget::paging(Window::starting_at(0))))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct HistogramArguments {
    /// Part of the type's name, in any case.
    type_filter: Option<String>,
    #[serde(flatten)]
    paged: Paged,
}

fn histogram(call: &Call<'_>, arguments: HistogramArguments) -> Result<Histogram> {
    let filter = arguments.type_filter;
    call.read_page(&arguments.paged, HistogramQuestion { filter })
}

#[derive(Deserialize, JsonSchema)]
struct InstancesArguments {
    /// A type's name; the namespace may be left out.
    r#type: String,
    #[serde(flatten)]
    paged: Paged,
}

fn instances(call: &Call<'_>, arguments: InstancesArguments) -> Result<Instances> {
    let type_name = arguments.r#type;
    call.read_page(&arguments.paged, InstancesQuestion { type_name })
}

#[derive(Deserialize, JsonSchema)]
struct MembersArguments {
    /// From the same snapshot, dump or stop.
    address: Address,
    #[serde(flatten)]
    paged: Paged,
}

fn members(call: &Call<'_>, arguments: MembersArguments) -> Result<Members> {
    let address = arguments.address;
    call.read_page(&arguments.paged, MembersQuestion { address })
}

#[derive(Deserialize, JsonSchema)]
struct GoalArguments {
    /// An object.
    address: Option<Address>,
    /// Or a type's name.
    r#type: Option<String>,
}

impl GoalArguments {
    fn into_goal(self) -> Result<Option<Goal>> {
        match (self.address, self.r#type) {
            (Some(_), Some(_)) => bail!("give an address or a type, not both"),
            (Some(address), None) => Ok(Some(Goal::Object(address))),
            (None, Some(name)) => Ok(Some(Goal::Type(name))),
            (None, None) => Ok(None),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
struct RootPathArguments {
    #[serde(flatten)]
    goal: GoalArguments,
    #[serde(flatten)]
    source: Source,
}

fn root_path(call: &Call<'_>, arguments: RootPathArguments) -> Result<RootPath> {
    let goal = arguments.goal.into_goal()?;
    let goal = goal.context("give an address or a type")?;
    let question = RootPathQuestion {
        goal,
        group_bytes: budget::PATH_GROUP_BYTES,
    };
    call.read_from(&arguments.source, question, 0)
}

#[derive(Deserialize, JsonSchema)]
struct RetainedArguments {
    #[serde(flatten)]
    goal: GoalArguments,
    #[serde(flatten)]
    paged: Paged,
}

fn retained_sizes(call: &Call<'_>, arguments: RetainedArguments) -> Result<Retained> {
    let goal = arguments.goal.into_goal()?;
    call.read_page(&arguments.paged, RetainedQuestion { goal })
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct GrowthArguments {
    /// An earlier histogram's or triage's snapshot.
    baseline_snapshot_id: Option<String>,
    /// Or an earlier dump.
    baseline_dump_path: Option<String>,
    /// Or look now, and again after this long.
    wait_seconds: Option<u64>,
    #[serde(flatten)]
    paged: Paged,
}

fn heap_growth(call: &Call<'_>, arguments: GrowthArguments) -> Result<Growth> {
    let paging = arguments.paged.paging()?;
    let subject = call.subject(&arguments.paged.source)?;
    let before = baseline(call, arguments, &subject)?;
    let after = whole_histogram(call, &subject)?;
    let baseline_id = before.reading.snapshot_id.clone();
    let mut answer = growth::between(before, after, paging);
    if answer.page.truncated
        && let Some(id) = baseline_id
    {
        let hint = format!("for more, pass baselineSnapshotId {id} and the snapshotId");
        answer.page.message = Some(hint);
    }
    Ok(answer)
}

/// Reads the earlier of the two histograms. If the arguments ask for a wait, it returns after that wait.
fn baseline(call: &Call<'_>, arguments: GrowthArguments, subject: &Subject) -> Result<Histogram> {
    let GrowthArguments {
        baseline_snapshot_id,
        baseline_dump_path,
        wait_seconds,
        paged,
    } = arguments;
    match (baseline_snapshot_id, baseline_dump_path, wait_seconds) {
        (Some(id), None, None) => whole_histogram(call, &Subject::Baseline(id)),
        (None, Some(path), None) => whole_histogram(call, &call.dump(&paged.source, &path)?),
        (None, None, Some(seconds)) if seconds <= MAX_WAIT_SECONDS && subject.pid().is_some() => {
            let histogram = whole_histogram(call, subject)?;
            call.cancel.sleep(Duration::from_secs(seconds));
            Ok(histogram)
        }
        _ => bail!(
            "give one of baselineSnapshotId, baselineDumpPath or, for a process, waitSeconds up to {MAX_WAIT_SECONDS}"
        ),
    }
}

fn whole_histogram(call: &Call<'_>, subject: &Subject) -> Result<Histogram> {
    call.read_subject(subject, HistogramQuestion::ALL_TYPES, Paging::ALL)
}
