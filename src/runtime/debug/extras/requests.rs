//! The engine's answers to the requests that ask for extras.

use std::time::Duration;

use anyhow::Result;

use super::super::callbacks::Callbacks;
use super::super::engine::Engine;
use super::calling::Caller;
use super::lines::text_of;
use super::listing::{Listing, opens_with};
use crate::runtime::model::{Evaluation, Extra, OpenedEvaluation, Page, Paging, Variable};

/// Where the text of a `ToString` or a `DebuggerDisplay` is cut, in an expression's result.
const RESULT_TEXT: usize = 2000;

/// What to ask of the program's code, and within which limits.
pub struct Wanted<'a> {
    pub extras: &'a [Extra],
    /// The frame on whose thread the code runs, if that is not the stop's.
    pub frame: Option<u32>,
    /// How long one line may take. No further line is started after that time either.
    pub timeout: Duration,
    pub paging: Paging,
}

impl Engine {
    /// Lists what is inside a scope, an object or a collection.
    pub fn variables_with_extras(
        &mut self,
        reference: u32,
        wanted: &Wanted,
        callbacks: &mut dyn Callbacks,
    ) -> Result<Page<Variable>> {
        let node = self.inspection.container(reference)?.clone();
        let mut caller = Caller::new(self, callbacks, wanted.frame, wanted.timeout)?;
        Listing::page(&mut caller, &node, wanted.extras, wanted.paging)
    }

    /// Adds the extras to the result of the expression that has just been evaluated.
    pub fn open_result(
        &mut self,
        mut evaluation: Evaluation,
        wanted: &Wanted,
        callbacks: &mut dyn Callbacks,
    ) -> Result<OpenedEvaluation> {
        let result = self.inspection.last_result.take();
        let Some(node) = result.filter(|_| !wanted.extras.is_empty()) else {
            return Ok(OpenedEvaluation {
                evaluation,
                children: None,
            });
        };
        if evaluation.variables_reference == 0 && opens_with(&node, wanted.extras) {
            evaluation.variables_reference = self.inspection.reference(node.clone(), true);
        }
        let mut caller = Caller::new(self, callbacks, wanted.frame, wanted.timeout)?;
        if let Some(text) = text_of(&mut caller, &node, wanted.extras, RESULT_TEXT) {
            evaluation.result = text;
        }

        let mut children = None;
        let lists_children = wanted.extras.iter().any(|extra| !extra.is_a_line());
        if lists_children && evaluation.variables_reference != 0 && !caller.has_timed_out {
            let used = serde_json::to_string(&evaluation)?.len();
            let paging = Paging {
                bytes: wanted.paging.bytes.saturating_sub(used),
                ..wanted.paging
            };
            // The expression has had its effects, so its result is given whatever becomes of the listing.
            let page = Listing::page(&mut caller, &node, wanted.extras, paging);
            children = Some(page.unwrap_or_else(|cause| failed_page(&cause)));
        }
        evaluation.ran_code |= caller.has_run_code;
        if caller.has_timed_out {
            evaluation.variables_reference = 0;
        }
        Ok(OpenedEvaluation {
            evaluation,
            children,
        })
    }
}

fn failed_page(cause: &anyhow::Error) -> Page<Variable> {
    Page {
        items: Vec::new(),
        total: None,
        truncated: true,
        next_offset: None,
        message: Some(format!("{cause:#}")),
    }
}
