//! The results of a run, with like failures grouped.

use std::collections::HashMap;
use std::path::Path;

use super::report::{Failure, Report, StackLine, Totals};
use crate::support::text::shorten;

/// How many characters of each failure's message are kept.
const KEPT_MESSAGE: usize = 2000;

pub struct Results {
    pub totals: Totals,
    /// The largest group comes first.
    pub groups: Vec<FailureGroup>,
    /// Whether the runner says that the run broke off.
    pub was_aborted: bool,
}

/// Tests that have failed alike.
pub struct FailureGroup {
    /// The first frame of the user's code. A file inside the test project's folder is relative to that.
    pub place: Option<StackLine>,
    /// There is at least one, and they are in the order of their names.
    pub failures: Vec<Failure>,
}

/// What is equal for the failures of one group.
#[derive(PartialEq, Eq, Hash)]
enum Likeness {
    /// The first frame of the user's code, and the test's own if the first is in a helper of the tests.
    Places(StackLine, Option<StackLine>),
    Message(String),
}

impl Results {
    /// `is_own` says whether a source file is the user's.
    pub(super) fn of(
        mut report: Report,
        project_folder: &Path,
        is_own: &dyn Fn(&str) -> bool,
    ) -> Self {
        // A shorter name comes first, so that `Row(9)` precedes `Row(10)`.
        let order = |failure: &Failure| {
            let method = failure.name.split('(').next().map(str::to_owned);
            (method, failure.name.len(), failure.name.clone())
        };
        report.failures.sort_by_cached_key(order);
        let mut groups = Vec::new();
        let mut indexes = HashMap::new();
        for mut failure in report.failures {
            let own_lines: Vec<_> = StackLine::all(&std::mem::take(&mut failure.stack))
                .filter(|line| is_own(&line.file))
                .collect();
            failure.message = one_line(&failure.message);
            let likeness = likeness(&failure, &own_lines, project_folder);
            let index = *indexes.entry(likeness).or_insert_with(|| {
                let place = own_lines.into_iter().next();
                groups.push(FailureGroup {
                    place: place.map(|place| relative_to(project_folder, place)),
                    failures: Vec::new(),
                });
                groups.len() - 1
            });
            groups[index].failures.push(failure);
        }
        groups.sort_by_key(|group| std::cmp::Reverse(group.failures.len()));
        Self {
            totals: report.totals,
            groups,
            was_aborted: report.was_aborted,
        }
    }
}

fn likeness(failure: &Failure, own_lines: &[StackLine], project_folder: &Path) -> Likeness {
    let (Some(first), Some(last)) = (own_lines.first(), own_lines.last()) else {
        return Likeness::Message(failure.message.clone());
    };
    // Unlike tests share the helpers that assert for them.
    let is_helper = first.file == last.file || Path::new(&first.file).starts_with(project_folder);
    Likeness::Places(first.clone(), is_helper.then(|| last.clone()))
}

fn relative_to(folder: &Path, place: StackLine) -> StackLine {
    match Path::new(&place.file).strip_prefix(folder) {
        Ok(inside) => StackLine {
            file: inside.display().to_string(),
            ..place
        },
        Err(_) => place,
    }
}

/// A message without its line breaks and their indentation. Spaces within a line may be part of a value, and stay.
fn one_line(message: &str) -> String {
    let lines = message.lines().map(str::trim);
    let lines: Vec<_> = lines.filter(|line| !line.is_empty()).collect();
    shorten(&lines.join(" "), KEPT_MESSAGE)
}
