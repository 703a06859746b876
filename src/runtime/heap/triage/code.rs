//! Finds places in the program's own code for a finding to name.

use std::rc::Rc;

use anyhow::Result;
use foldhash::HashSet;

use super::tally::NAMED_GROUPS;
use crate::metadata::ecma::rows::{MemberRef, MethodDef};
use crate::metadata::ecma::{Token, il, op};
use crate::runtime::clr::ObjectAddress;
use crate::runtime::heap::access::Heap;
use crate::runtime::heap::model::Call;
use crate::runtime::heap::tasks::AwaitGraph;
use crate::runtime::heap::threads::Thread;
use crate::runtime::modules::Module;
use crate::support::text::joined;

/// Whether the full name of a type or a method is in one of the namespaces of .NET and its extensions, and the
/// program does not declare that type itself.
pub fn is_framework_name(heap: &Heap, name: &str) -> bool {
    let has_namespace = ["System.", "Microsoft.", "Internal.", "Interop"]
        .iter()
        .any(|prefix| name.starts_with(prefix));
    has_namespace && !is_declared_by_program(heap, name)
}

/// Only Microsoft's namespaces are searched. What a program declares in `System` is a copy of a type of the framework's.
fn is_declared_by_program(heap: &Heap, name: &str) -> bool {
    if !name.starts_with("Microsoft.") {
        return false;
    }
    let Ok(target) = heap.target() else {
        return false;
    };
    // The name of the top-level type ends at one of these places.
    let ends = name.match_indices(['.', '+', '<', '[', '(']);
    let ends: Vec<_> = ends.map(|(end, _)| end).chain([name.len()]).collect();
    target.modules.all().iter().any(|module| {
        let declares = |&end: &usize| module.microsoft_types().contains(&name[..end]);
        !module.is_dependency() && !module.is_framework() && ends.iter().any(declares)
    })
}

/// Whether a call is of the program's own code, or of a library that is not part of .NET.
pub fn is_own(heap: &Heap, call: &Call) -> bool {
    call.line.is_some() || !is_framework_name(heap, &call.function)
}

/// `in`, and a thread's innermost call of the program's own.
pub fn place_of(thread: &Thread) -> String {
    match thread.innermost_user_call() {
        Some(call) => format!("in {call}"),
        None => "in no managed code".to_owned(),
    }
}

/// The call that awaits one of the framework's threading types, at the node with this address. It is `None` if
/// the framework awaits that for its own purposes. A call with a source line is preferred to a library's.
pub fn own_awaiter<'g>(
    heap: &Heap,
    graph: &'g AwaitGraph,
    node: ObjectAddress,
) -> Option<&'g Call> {
    let mut callers = graph.callers(node);
    let direct = callers.find(|call| !call.function.starts_with("System.Threading."))?;
    if !is_own(heap, direct) {
        return None;
    }
    let with_line = graph.callers(node).find(|call| call.line.is_some());
    with_line.or(Some(direct))
}

/// Some methods of the framework: the full name of their type, and how their own names start.
pub type Methods = (&'static str, &'static str);

/// A sentence, with a space before it, that says where the user's code calls any of these methods.
///
/// The heap does not record where an object was made, so these are the places at which it can have been.
/// Those in methods that have never run are left out.
pub fn made_at(heap: &Heap, makers: &[Methods]) -> Result<String> {
    let mut calls = Vec::new();
    for module in heap.target()?.modules.all() {
        if module.is_user_code() {
            calls.extend(calls_in(&module, makers)?);
        }
    }
    if calls.iter().any(|site| site.has_run) {
        calls.retain(|site| site.has_run);
    }
    let mut places: Vec<_> = calls.iter().map(|site| site.call.to_string()).collect();
    places.dedup();
    if places.is_empty() {
        return Ok(String::new());
    }
    if places.len() > NAMED_GROUPS {
        let others = places.split_off(NAMED_GROUPS).len();
        places.push(format!("{others} more"));
    }
    Ok(format!(
        " The program makes such objects in {}.",
        joined(&places, "and")
    ))
}

struct CallSite {
    call: Call,
    /// Whether its method has been compiled.
    has_run: bool,
}

fn calls_in(module: &Rc<Module>, makers: &[Methods]) -> Result<Vec<CallSite>> {
    let assembly = module.assembly()?;
    let mut wanted = HashSet::default();
    for id in assembly.tables.ids::<MemberRef>() {
        let (owner, name) = assembly.member(id.token())?;
        let is_maker = |&(type_name, start): &Methods| {
            let (namespace, type_name) = type_name.rsplit_once('.').unwrap_or_default();
            name.starts_with(start)
                && owner.is_some_and(|owner| {
                    matches!(assembly.is_type(owner, namespace, type_name), Ok(true))
                })
        };
        if makers.iter().any(is_maker) {
            wanted.insert(id.token().value());
        }
    }
    let mut calls = Vec::new();
    if wanted.is_empty() {
        return Ok(calls);
    }
    for row in assembly.tables.rows::<MethodDef>() {
        let (method, row) = row?;
        if row.rva == 0 {
            continue;
        }
        for instruction in il::decode(&assembly.method_body(method)?)? {
            let is_call = matches!(instruction.opcode, op::NEWOBJ | op::CALL | op::CALLVIRT);
            let callee = instruction.token().map(Token::value);
            if is_call && callee.is_some_and(|callee| wanted.contains(&callee)) {
                let source = module.file_and_line(method, instruction.offset);
                let code = module
                    .function(method)
                    .and_then(|function| function.native_code());
                calls.push(CallSite {
                    call: Call::new(module.method_name(method), source),
                    has_run: code.is_ok(),
                });
            }
        }
    }
    Ok(calls)
}
