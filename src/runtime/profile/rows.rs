//! Adds up a profile's stacks into the rows of a table, largest first.

use std::hash::Hash;

use foldhash::{HashMap, HashSet};
use schemars::JsonSchema;
use serde::Serialize;

use super::model::{Profile, Weighted, total};

/// What stands for an event that came with no stack.
const NO_STACK: &str = "(the runtime itself)";

#[derive(Clone, Serialize, JsonSchema)]
pub struct Row {
    pub percent: f64,
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    // Its unit is its table's.
    pub amount: f64,
    // The type, or the method outside the user's code, that has more than half of the amount.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mostly: Option<String>,
}

/// Amounts by a key.
struct Sums<K>(HashMap<K, f64>);

impl<K> Default for Sums<K> {
    fn default() -> Self {
        Self(HashMap::default())
    }
}

impl<K: Eq + Hash + Ord + Copy> Sums<K> {
    fn add(&mut self, key: K, amount: f64) {
        *self.0.entry(key).or_default() += amount;
    }

    fn largest(&self) -> Option<(K, f64)> {
        let entries = self.0.iter().map(|(&key, &amount)| (key, amount));
        entries.max_by(|a, b| a.1.total_cmp(&b.1).then(b.0.cmp(&a.0)))
    }
}

/// What makes one row.
#[derive(Default)]
struct Group<'a> {
    amount: f64,
    frames: Sums<usize>,
    details: Sums<&'a str>,
}

/// Collects the rows of one table. A row's line is the one that has most of its amount.
pub struct Table<'a> {
    profile: &'a Profile,
    whole: f64,
    /// By the number of a method or of a frame. Stacks with no frames have no number.
    groups: HashMap<Option<usize>, Group<'a>>,
}

impl<'a> Table<'a> {
    /// The rows' shares are of `whole`.
    pub fn new(profile: &'a Profile, whole: f64) -> Self {
        Self {
            profile,
            whole,
            groups: HashMap::default(),
        }
    }

    /// Adds a stack to the row of the method that it has at a position.
    pub fn add_to_method(&mut self, stack: &'a Weighted, position: Option<usize>) {
        let method = position.map(|position| self.profile.frames[stack.frames[position]].method);
        self.add(method, stack, position);
    }

    /// Adds a stack to the row of the line that it has at a position.
    pub fn add_to_line(&mut self, stack: &'a Weighted, position: Option<usize>) {
        self.add(
            position.map(|position| stack.frames[position]),
            stack,
            position,
        );
    }

    fn add(&mut self, key: Option<usize>, stack: &'a Weighted, position: Option<usize>) {
        let group = self.groups.entry(key).or_default();
        group.amount += stack.amount;
        if let Some(position) = position {
            group.frames.add(stack.frames[position], stack.amount);
        }
        let callee = position.and_then(|position| stack.frames.get(position + 1));
        let callee = callee
            .map(|&frame| self.profile.method_of(frame))
            .filter(|callee| !callee.is_own);
        if let Some(detail) = stack.label.as_ref().or(callee.map(|callee| &callee.name)) {
            group.details.add(detail, stack.amount);
        }
    }

    pub fn rows(&self) -> Vec<Row> {
        let row = |group: &Group<'_>| {
            let frame = group.frames.largest().map(|(frame, _)| frame);
            let (file, line) = frame
                .and_then(|frame| self.profile.frames[frame].line.clone())
                .unzip();
            let detail = group
                .details
                .largest()
                .filter(|&(_, amount)| amount > group.amount / 2.0);
            Row {
                file,
                line,
                mostly: detail.map(|(detail, _)| detail.to_owned()),
                ..Row::bare(
                    frame.map_or(NO_STACK, |frame| &self.profile.method_of(frame).name),
                    group.amount,
                    self.whole,
                )
            }
        };
        sorted(self.groups.values().map(row).collect())
    }
}

impl Row {
    fn bare(name: &str, amount: f64, whole: f64) -> Self {
        Self {
            percent: rounded(100.0 * amount / whole),
            name: name.to_owned(),
            file: None,
            line: None,
            amount: rounded(amount),
            mostly: None,
        }
    }

    /// The name of its file and its line, as in `Cart.cs:12`.
    pub fn place(&self) -> Option<String> {
        let name = self.file.as_ref()?.rsplit(['/', '\\']).next()?;
        Some(format!("{name}:{}", self.line?))
    }
}

/// A number with one decimal.
pub fn rounded(number: f64) -> f64 {
    (number * 10.0).round() / 10.0
}

fn sorted(mut rows: Vec<Row>) -> Vec<Row> {
    rows.sort_by(|a, b| {
        b.amount
            .total_cmp(&a.amount)
            .then_with(|| (&a.name, a.line).cmp(&(&b.name, b.line)))
    });
    rows
}

/// A row for each method that is charged for some stacks.
pub fn by_charged_method(profile: &Profile, stacks: &[Weighted]) -> Vec<Row> {
    let mut table = Table::new(profile, total(stacks));
    for stack in stacks {
        table.add_to_method(stack, profile.charged_position(stack));
    }
    table.rows()
}

/// A row for each line that is charged for some stacks.
pub fn by_charged_line<'a>(
    profile: &'a Profile,
    stacks: impl Iterator<Item = &'a Weighted> + Clone,
) -> Vec<Row> {
    let mut table = Table::new(profile, stacks.clone().map(|stack| stack.amount).sum());
    for stack in stacks {
        table.add_to_line(stack, profile.charged_position(stack));
    }
    table.rows()
}

/// A row for each of the user's methods, with all the time that it is on a stack. Recursion counts once.
pub fn by_method_on_stack(profile: &Profile) -> Vec<Row> {
    let mut table = Table::new(profile, total(&profile.time));
    for stack in &profile.time {
        let mut seen = HashSet::default();
        for (position, &frame) in stack.frames.iter().enumerate().rev() {
            if profile.method_of(frame).is_own && seen.insert(profile.frames[frame].method) {
                table.add_to_method(stack, Some(position));
            }
        }
    }
    table.rows()
}

pub fn by_label(stacks: &[Weighted]) -> Vec<Row> {
    let mut sums = Sums::default();
    for stack in stacks {
        sums.add(stack.label.as_deref().unwrap_or_default(), stack.amount);
    }
    let whole = total(stacks);
    sorted(
        sums.0
            .iter()
            .map(|(label, &amount)| Row::bare(label, amount, whole))
            .collect(),
    )
}

/// Keeps at most `max` rows of each table, from an offset on. Gives whether any table has further rows.
pub fn keep<const N: usize>(tables: [&mut Vec<Row>; N], offset: usize, max: usize) -> bool {
    let mut has_more = false;
    for rows in tables {
        rows.drain(..offset.min(rows.len()));
        has_more |= rows.len() > max;
        rows.truncate(max);
    }
    has_more
}
