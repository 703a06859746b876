//! Names a root as its programmer knows it. This is costly, and so is done only for the roots that are shown.

use super::roots::{Root, RootSource};
use super::statics::{self, StaticSlot};
use crate::runtime::clr::ObjectAddress;
use crate::runtime::clr::sos::HandleKind;
use crate::runtime::heap::access::Heap;
use crate::runtime::heap::model::RootInfo;
use crate::runtime::heap::threads::Thread;
use crate::runtime::inspect::variables;

const LOCAL: &str = "local";
const FINALIZER_QUEUE: &str = "finalizer queue";
const THREAD_STATIC: &str = "thread-static field";
const RUNTIME_TABLE: &str = "runtime table";

impl Root {
    pub fn describe(&self, heap: &Heap) -> RootInfo {
        match self.source {
            RootSource::Static(slot) => describe_static(heap, &slot),
            RootSource::RuntimeTable(address) => describe_table_slot(heap, address),
            RootSource::Handle { kind, address } => {
                root_info(handle_name(kind), format!("{address:#x}"))
            }
            RootSource::Stack { thread_id, code } => RootInfo {
                thread_id: Some(thread_id),
                ..root_info(LOCAL, local_name(heap, thread_id, code, self.target))
            },
            RootSource::FinalizerQueue => {
                root_info(FINALIZER_QUEUE, "(until its finalizer has run)")
            }
        }
    }

    /// The kind under which many such roots are added up. A static field has none, since its name is what matters.
    pub fn summed_kind(&self) -> Option<&'static str> {
        match self.source {
            RootSource::Static(slot) => slot.thread_id.map(|_| THREAD_STATIC),
            RootSource::RuntimeTable(_) => Some(RUNTIME_TABLE),
            RootSource::Handle { kind, .. } => Some(handle_name(kind)),
            RootSource::Stack { .. } => Some(LOCAL),
            RootSource::FinalizerQueue => Some(FINALIZER_QUEUE),
        }
    }
}

/// Describes a root that belongs to no thread.
fn root_info(kind: &str, name: impl Into<String>) -> RootInfo {
    RootInfo {
        kind: kind.to_owned(),
        name: name.into(),
        thread_id: None,
    }
}

fn describe_static(heap: &Heap, slot: &StaticSlot) -> RootInfo {
    let kind = match slot.thread_id {
        Some(_) => THREAD_STATIC,
        None => "static field",
    };
    RootInfo {
        thread_id: slot.thread_id,
        ..root_info(kind, slot.name(heap))
    }
}

fn describe_table_slot(heap: &Heap, address: u64) -> RootInfo {
    if !statics::can_find_generic_statics(heap) {
        let name = "(a static field of a generic type, or the runtime's own)";
        return root_info(RUNTIME_TABLE, name);
    }
    match statics::find_generic_static(heap, address) {
        Some(slot) => describe_static(heap, &slot),
        None => root_info(RUNTIME_TABLE, "(as for a string literal)"),
    }
}

fn handle_name(kind: HandleKind) -> &'static str {
    match kind {
        HandleKind::Pinned => "pinned handle",
        HandleKind::RefCounted => "ref-counted handle",
        HandleKind::Dependent | HandleKind::Other => "strong handle",
    }
}

/// Names the variable that holds an object, and its method, which has an instruction at `code`.
fn local_name(heap: &Heap, thread_id: u32, code: u64, object: ObjectAddress) -> String {
    let Some((module, method)) = heap.method_at(code) else {
        return "held by the runtime".to_owned();
    };
    let frames = Thread::with_id(heap, thread_id).map_or_else(Vec::new, |thread| thread.frames);
    let variable = frames
        .iter()
        .filter(|frame| frame.is_in(&module, method))
        .flat_map(|frame| variables(frame).unwrap_or_default())
        .find(|(_, value)| value.referenced() == Some(object.0));
    let name = variable.map_or_else(|| "a temporary".to_owned(), |(name, _)| name);
    format!("{name} in {}", module.method_name(method))
}
