//! Fills one page of an object's listing. Code runs only for the lines on that page.

use anyhow::Result;

use super::calling::Caller;
use super::enumeration::Enumerable;
use super::lines::{object_in, text_of};
use super::sections::{Section, failed_node, read, sections};
use crate::runtime::model::{Extra, Page, Paging, Variable};
use crate::runtime::values::VariableNode;

/// Where an enumerable is cut. Each page enumerates from the start, so later pages cost ever more.
const MOST_ITEMS: usize = 1000;
/// Where the text of a `ToString` or a `DebuggerDisplay` is cut, in a list.
const LISTED_TEXT: usize = 400;
const TIMED_OUT: &str = "a call timed out and the other threads ran, so all earlier ids are stale. \
    For the rest, take the object's reference again and go on from the next offset";

/// A page while it is being filled.
pub struct Listing<'a, 'c> {
    caller: &'a mut Caller<'c>,
    extras: &'a [Extra],
    paging: Paging,
    /// The lines so far. Each has its node, if there may be something inside that.
    rows: Vec<(Variable, Option<VariableNode>)>,
    used_bytes: usize,
    /// Whether a line has been left for the next page.
    is_full: bool,
    message: Option<String>,
}

impl<'a, 'c> Listing<'a, 'c> {
    /// Lists what is inside a node.
    pub fn page(
        caller: &'a mut Caller<'c>,
        node: &VariableNode,
        extras: &'a [Extra],
        paging: Paging,
    ) -> Result<Page<Variable>> {
        let sections = sections(caller, node, extras)?;
        let mut listing = Self {
            caller,
            extras,
            paging,
            rows: Vec::new(),
            used_bytes: 0,
            is_full: false,
            message: None,
        };
        let mut total = Some(0);
        for (position, section) in sections.iter().enumerate() {
            let before = total.unwrap_or_default();
            let skipped = paging.window.offset.saturating_sub(before);
            total = listing.add(section, skipped)?.map(|count| before + count);
            // After a time-out, a local is no longer where it was found.
            if listing.caller.has_timed_out {
                listing.is_full |= position + 1 < sections.len();
                total = None;
                break;
            }
        }
        Ok(listing.finish(total))
    }

    /// Adds a section's lines but for the first `skipped`, as far as they fit. Gives how many it has, if that is known.
    fn add(&mut self, section: &Section, skipped: usize) -> Result<Option<usize>> {
        match section {
            Section::Known(name, node) => {
                if skipped == 0 && self.takes_another() {
                    self.push(name.clone(), node.clone());
                }
                Ok(Some(1))
            }
            Section::Property(object, property) => {
                if skipped == 0 && self.takes_another_call() {
                    let node = read(self.caller, object, property);
                    let node = node.unwrap_or_else(|cause| failed_node("the getter", &cause));
                    self.push(property.name.clone(), node);
                }
                Ok(Some(1))
            }
            Section::Children(node) => {
                let (count, children) = node.children(skipped)?;
                for (name, child) in children {
                    if !self.takes_another() {
                        break;
                    }
                    self.push(name, child);
                }
                Ok(Some(count))
            }
            Section::Items(enumerable) => Ok(self.add_items(enumerable, skipped)),
        }
    }

    fn add_items(&mut self, enumerable: &Enumerable, skipped: usize) -> Option<usize> {
        if !self.takes_another_call() {
            return None;
        }
        let skipped = skipped.min(MOST_ITEMS);
        let room = self.paging.window.max - self.rows.len();
        let taken = enumerable.take(self.caller, skipped, room.min(MOST_ITEMS - skipped));
        let mut nodes: Vec<_> = taken.items.iter().map(|item| item.node()).collect();
        // A failure is one more line, in place of the item that did not come.
        if let Err(cause) = &taken.has_more {
            nodes.push(failed_node("the enumerator", cause));
        }
        // The items are held by handles, so they can be read even after a time-out.
        for (node, index) in nodes.into_iter().zip(skipped..) {
            let has_room = if self.caller.has_timed_out {
                self.has_room()
            } else {
                self.takes_another()
            };
            if !has_room {
                break;
            }
            self.push(format!("[{index}]"), node);
        }
        match taken.has_more {
            Ok(false) => return Some(taken.count),
            Ok(true) if taken.count < MOST_ITEMS => self.is_full = true,
            Ok(true) if !self.is_full => {
                self.message = Some(format!(
                    "there are more items, but only the first {MOST_ITEMS} are listed"
                ));
            }
            Ok(true) | Err(_) => {}
        }
        None
    }

    /// Whether the page has room for another line. If not, it is from now on full.
    fn has_room(&mut self) -> bool {
        self.is_full |= self.rows.len() >= self.paging.window.max;
        !self.is_full
    }

    /// The same as [`Self::has_room`], for a line that runs code. The first line is never put off.
    fn takes_another_call(&mut self) -> bool {
        self.is_full |= self.caller.is_late() && !self.rows.is_empty();
        self.has_room()
    }

    /// The same for a line whose value is known, and which runs code only for its text.
    fn takes_another(&mut self) -> bool {
        if self.extras.iter().any(|extra| extra.is_a_line()) {
            self.takes_another_call()
        } else {
            self.has_room()
        }
    }

    /// Adds a line, unless it passes the page's size.
    fn push(&mut self, name: String, node: VariableNode) {
        let line = node.line();
        let may_open = line.has_children || opens_with(&node, self.extras);
        let mut text = None;
        if !self.caller.has_timed_out {
            text = text_of(self.caller, &node, self.extras, LISTED_TEXT);
        }
        let variable = Variable {
            name,
            value: text.unwrap_or(line.value),
            r#type: line.type_name,
            variables_reference: u32::MAX,
        };
        self.used_bytes +=
            serde_json::to_string(&variable).map_or(0, |json| json.len() + ",".len());
        self.is_full |= self.used_bytes > self.paging.bytes && !self.rows.is_empty();
        if !self.is_full {
            self.rows.push((variable, may_open.then_some(node)));
        }
    }

    /// Hands out the ids. After a time-out there are none, since the thread may not be at its stop.
    fn finish(self, total: Option<usize>) -> Page<Variable> {
        let has_timed_out = self.caller.has_timed_out;
        let inspection = &mut self.caller.engine.inspection;
        let mut items = Vec::new();
        for (mut variable, node) in self.rows {
            variable.variables_reference = match node {
                Some(node) => inspection.reference(node, !has_timed_out),
                None => 0,
            };
            items.push(variable);
        }
        let end = self.paging.window.offset + items.len();
        Page {
            items,
            total,
            truncated: self.is_full || self.message.is_some(),
            next_offset: self.is_full.then_some(end),
            message: has_timed_out.then(|| TIMED_OUT.to_owned()).or(self.message),
        }
    }
}

/// Whether the extras may find something inside a node that has no ordinary children.
pub fn opens_with(node: &VariableNode, extras: &[Extra]) -> bool {
    extras.iter().any(|extra| !extra.is_a_line()) && object_in(node).is_some()
}
