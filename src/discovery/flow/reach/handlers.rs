//! Where the exception of a call surfaces, and whether a handler there lets it go on unchanged.

use std::rc::Rc;

use foldhash::HashMap;

use super::body::{Body, Source};
use super::code::OwnCode;
use crate::discovery::flow::graph::calls_in;
use crate::discovery::reflection::{Callee, Generics, Method, Module};
use crate::metadata::ecma::handlers::{Clause, HandlerKind};
use crate::metadata::ecma::il::op;
use crate::metadata::ecma::rows::TypeRef;

/// The type of the handler that a filter calls next.
const HANDLER: &str = "McpRequestHandler`2";

/// The instructions at which a call's exception can surface. `None` if its task is neither awaited nor returned.
pub fn exits_of_call(body: &Body, index: usize) -> Option<Vec<usize>> {
    let mut exits = vec![index];
    let returned = body.callee(index)?.returns.name();
    if !returned.starts_with("System.Threading.Tasks.") {
        return Some(exits);
    }
    exits.extend(body.consumers(Source::Result(index)));
    let is_awaited =
        |exit: &usize| body.opcode(*exit) == op::RET || body.passed_on(*exit).is_some();
    (exits.len() > 1 && exits[1..].iter().all(is_awaited)).then_some(exits)
}

/// Whether a handler ends in `throw;` on every path, as one does that only logs.
pub fn only_rethrows(code: &OwnCode, body: &Body, clause: &Clause) -> bool {
    let calls_thrower = |index: usize| {
        let target = body.callee(index).and_then(|callee| code.target(callee));
        let target = target.and_then(|method| code.body(&method));
        target.is_some_and(|target| target.has(op::THROW))
    };
    let first = body.index_of(clause.handler.start).unwrap_or_default();
    let is_inside = |index: &usize| clause.handler.contains(&body.instructions[*index].offset);
    let mut handler = (first..body.instructions.len()).take_while(is_inside);
    handler
        .all(|index| !matches!(body.opcode(index), op::LEAVE | op::THROW) && !calls_thrower(index))
}

/// Whether the program's filters for calls of tools are all seen, and all let every exception go on as it is.
pub fn filters_let_exceptions_pass(code: &OwnCode) -> bool {
    let filters: Vec<_> = code.modules.iter().flat_map(call_filters).collect();
    !filters.is_empty()
        && filters
            .iter()
            .all(|filter| lets_exceptions_pass(code, filter))
}

/// Whether a call is that of the next handler, by a filter for calls of tools.
fn is_next_handler(callee: &Callee) -> bool {
    let request = callee.owner.arguments().first();
    callee.name == "Invoke"
        && callee.owner.simple_name() == HANDLER
        && request.is_some_and(|ty| ty.simple_name() == "CallToolRequestParams" || ty.is_unbound())
}

/// The methods of an assembly that call the next handler.
fn call_filters(module: &Rc<Module>) -> Vec<Method> {
    // Only an assembly that names the handler's type can call one.
    let mut referenced = module
        .assembly
        .tables
        .ids::<TypeRef>()
        .filter_map(|id| module.row(id));
    if !referenced.any(|row| module.is_name(row.name, HANDLER)) {
        return Vec::new();
    }
    let mut verdicts = HashMap::default();
    let mut is_filter = |method: &Method| {
        let body = method.body().unwrap_or_else(|| method.clone());
        calls_in(module, body.id).into_iter().any(|(_, token)| {
            let callee = || module.callee(token, Generics::default());
            *verdicts
                .entry(token)
                .or_insert_with(|| callee().is_some_and(|each| is_next_handler(&each)))
        })
    };
    let methods = module.classes().flat_map(|class| class.methods());
    methods
        .filter(|method| method.name() != "MoveNext" && is_filter(method))
        .collect()
}

fn lets_exceptions_pass(code: &OwnCode, filter: &Method) -> bool {
    // A method with other parameters than a handler's is called by the filter, which may catch what it throws.
    let parameters = filter.parameter_types();
    let is_handler =
        matches!(&parameters[..], [request, _] if request.simple_name() == "RequestContext`1");
    let Some(body) = code.body(filter).filter(|_| is_handler) else {
        return false;
    };
    let calls = (0..body.instructions.len())
        .filter(|index| body.callee(*index).is_some_and(is_next_handler));
    let may_catch = |clause: &Clause| {
        matches!(clause.kind, HandlerKind::Catch(_) | HandlerKind::Filter(_))
            && !only_rethrows(code, &body, clause)
    };
    let is_awaited = |index| {
        // `AsTask` hands the task on to code that is not followed.
        let is_kept = |exit: &usize| body.callee(*exit).is_some_and(|each| each.name == "AsTask");
        exits_of_call(&body, index).is_some_and(|exits| !exits.iter().any(is_kept))
    };
    calls.into_iter().all(is_awaited) && !body.clauses.iter().any(may_catch)
}
