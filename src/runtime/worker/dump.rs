//! The helper process that holds one dump for a debug session.
//!
//! It has no engine and no compiler, only an [`Inspection`], so nothing that it is asked can run code.

use std::rc::Rc;
use std::sync::mpsc::Receiver;

use anyhow::{Result, anyhow, ensure};

use super::dump_requests::{DumpRequest, Load};
use super::guard::guarded;
use super::protocol::Call;
use super::reader::report_progress;
use super::requests::{Evaluate, Variables};
use super::{outbox, subject, watching};
use crate::runtime::heap::Heap;
use crate::runtime::inspect::Inspection;
use crate::runtime::model::{Extra, OpenedEvaluation, Page, Request, Stop, Variable};
use crate::runtime::problem::Problem;

/// The `main` of a dump's worker.
pub fn run() -> Result<()> {
    watching::run(serve)
}

fn serve(requests: &Receiver<DumpRequest>) {
    let mut loaded: Option<Loaded> = None;
    for request in requests {
        match (request, &mut loaded) {
            (DumpRequest::Load(call), None) => {
                let stop = guarded(|| Loaded::open(&call.request)).map(|(dump, stop)| {
                    loaded = Some(dump);
                    stop
                });
                outbox::answer(call.responder, stop);
            }
            (request, Some(loaded)) => loaded.take_request(request),
            (request, None) => outbox::report(&request.refusal(anyhow!("no dump is open"))),
        }
    }
}

struct Loaded {
    heap: Rc<Heap>,
    inspection: Inspection,
}

impl Loaded {
    /// Opens the dump and describes its stop. No part of that walks the heap.
    fn open(request: &Load) -> Result<(Self, Stop)> {
        let heap = subject::open(&request.origin, report_progress)?.heap;
        let unmatched = heap.target()?.modules.claim(request.own_modules.clone());
        let mut inspection = Inspection::with_ids_from(heap.target()?, request.first_id);
        inspection.budget = request.stop_budget;
        let mut stop = inspection.stop_in_dump(heap.crash());
        if heap.is_collecting() {
            stop.add_note("the dump was written in a garbage collection, so values may be wrong");
        }
        for note in heap.fetching_notes().into_iter().chain(unmatched) {
            stop.add_note(note);
        }
        Ok((Self { heap, inspection }, stop))
    }

    fn take_request(&mut self, request: DumpRequest) {
        match request {
            DumpRequest::Load(_) => outbox::report(&request.refusal(anyhow!("a dump is open"))),
            DumpRequest::Threads(call) => {
                self.inspect(call, |inspection, question| {
                    inspection.threads(question.paging)
                });
            }
            DumpRequest::CallStack(call) => self.inspect(call, |inspection, question| {
                inspection.call_stack(question.thread, question.paging)
            }),
            DumpRequest::Scopes(call) => {
                self.inspect(call, |inspection, question| {
                    inspection.scopes(question.frame)
                });
            }
            DumpRequest::Variables(call) => self.inspect(call, variables),
            DumpRequest::CurrentException(call) => self.inspect(call, |inspection, question| {
                inspection.exception(question.thread)
            }),
            DumpRequest::Evaluate(call) => self.inspect(call, evaluate),
        }
    }

    fn inspect<R: Request>(
        &mut self,
        call: Call<R>,
        work: impl FnOnce(&mut Inspection, R) -> Result<R::Answer>,
    ) {
        let result = guarded(|| {
            // The omissions that the last request left are discarded, so that they are not reported with this one.
            self.heap.target()?.omissions.take_message();
            work(&mut self.inspection, call.request)
        });
        outbox::answer(call.responder, result);
    }
}

fn variables(inspection: &mut Inspection, question: Variables) -> Result<Page<Variable>> {
    refuse_extras(&question.extras)?;
    inspection.variables(question.reference, question.paging)
}

fn evaluate(inspection: &mut Inspection, question: Evaluate) -> Result<OpenedEvaluation> {
    refuse_extras(&question.extras)?;
    let evaluation = inspection
        .evaluate(&question.expression, question.frame, question.timeout)
        .map_err(|cause| match cause.downcast_ref() {
            Some(Problem::WouldRunCode(what)) => Problem::DumpCannotRunCode(what.clone()).into(),
            _ => cause,
        })?;
    Ok(OpenedEvaluation {
        evaluation,
        children: None,
    })
}

fn refuse_extras(extras: &[Extra]) -> Result<()> {
    let what = "a view by properties, items, a proxy or a text";
    ensure!(
        extras.is_empty(),
        Problem::DumpCannotRunCode(what.to_owned())
    );
    Ok(())
}
