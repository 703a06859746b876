//! One method of a profile: its lines, its callers and its callees.

use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::Serialize;

use super::model::{Profile, Weighted, total};
use super::rows::{self, Row, Table, rounded};
use crate::support::text::{joined, nearest};

/// The most methods that the error for an ambiguous name lists.
const LISTED: usize = 8;

// Each share is of the whole profile's time, or of all its allocations.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MethodDetail {
    pub method: String,
    pub total_percent: f64,
    pub lines: Vec<Row>,
    pub callers: Vec<Row>,
    pub callees: Vec<Row>,
    pub allocations: Vec<Row>,
}

impl MethodDetail {
    /// `name` is a method's full name, or its last parts.
    pub fn of(profile: &Profile, name: &str) -> Result<Self> {
        let method = find(profile, name)?;
        // A recursive method is entered at its outermost frame, and does its work at its innermost.
        let is_it = |&frame: &usize| profile.frames[frame].method == method;
        let innermost = |stack: &Weighted| stack.frames.iter().rposition(is_it);
        let whole = total(&profile.time);
        let [mut lines, mut callers, mut callees] = [(); 3].map(|()| Table::new(profile, whole));
        let mut inside = 0.0;
        for stack in &profile.time {
            let (Some(first), Some(last)) = (stack.frames.iter().position(is_it), innermost(stack))
            else {
                continue;
            };
            inside += stack.amount;
            lines.add_to_line(stack, Some(last));
            let above = &stack.frames[..first];
            let own_caller = above
                .iter()
                .rposition(|&frame| profile.method_of(frame).is_own);
            if let Some(caller) = own_caller.or(first.checked_sub(1)) {
                callers.add_to_line(stack, Some(caller));
            }
            if last + 1 < stack.frames.len() {
                callees.add_to_method(stack, Some(last + 1));
            }
        }
        let mut allocations = Table::new(profile, total(&profile.allocations));
        for stack in profile
            .allocations
            .iter()
            .filter(|stack| innermost(stack).is_some())
        {
            allocations.add_to_line(stack, innermost(stack));
        }
        Ok(Self {
            method: profile.methods[method].name.clone(),
            total_percent: rounded(100.0 * inside / whole.max(f64::EPSILON)),
            lines: lines.rows(),
            callers: callers.rows(),
            callees: callees.rows(),
            allocations: allocations.rows(),
        })
    }

    /// Keeps at most `max` rows of each table, from an offset on. Gives whether any table has further rows.
    pub fn keep_rows(&mut self, offset: usize, max: usize) -> bool {
        let tables = [
            &mut self.lines,
            &mut self.callers,
            &mut self.callees,
            &mut self.allocations,
        ];
        rows::keep(tables, offset, max)
    }
}

/// The number of the one method that a name means. The user's own come before all others.
fn find(profile: &Profile, name: &str) -> Result<usize> {
    let wanted = name.trim().to_lowercase();
    let full_name = |method: usize| profile.methods[method].name.to_lowercase();
    let all = 0..profile.methods.len();
    if let Some(exact) = all.clone().find(|&method| full_name(method) == wanted) {
        return Ok(exact);
    }
    let ending = format!(".{wanted}");
    let mut matches: Vec<_> = all
        .filter(|&method| full_name(method).ends_with(&ending))
        .collect();
    if matches.iter().any(|&method| profile.methods[method].is_own) {
        matches.retain(|&method| profile.methods[method].is_own);
    }
    match matches[..] {
        [only] => Ok(only),
        [] => {
            let names = profile.methods.iter().map(|method| method.name.clone());
            let last_part = |name: &str| name.rsplit('.').next().unwrap_or_default().to_owned();
            let nearest = nearest(names, |other| (last_part(name), last_part(other)));
            let hint = if nearest.is_empty() {
                String::new()
            } else {
                format!(". Nearest: {}", nearest.join("; "))
            };
            bail!(
                "no stack of the recording has a method `{name}`. It may have been inlined, or not have run{hint}"
            )
        }
        _ => {
            let names = matches.iter().take(LISTED);
            let names: Vec<_> = names
                .map(|&method| profile.methods[method].name.clone())
                .collect();
            bail!(
                "`{name}` may mean {}. Give more of the name",
                joined(&names, "or")
            )
        }
    }
}
