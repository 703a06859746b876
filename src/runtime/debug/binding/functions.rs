//! Where in a module a function breakpoint goes, and why it may not be hit.

use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Result, anyhow};

use super::assemblies::{OwnAssembly, own_assemblies};
use super::site::Site;
use crate::metadata::ecma::flags::method_impl::NO_INLINING;
use crate::metadata::ecma::rows::MethodDef;
use crate::metadata::ecma::{Id, op};
use crate::metadata::symbols::{Assembly, MethodQuery};
use crate::runtime::debug::optimization::is_optimized;
use crate::runtime::modules::{Module, Modules};
use crate::runtime::problem::{Message, Problem};
use crate::support::text;

// These are the states in which each kind of state machine first runs its `MoveNext`.
const ASYNC_METHOD_START: i128 = -1;
const ASYNC_ITERATOR_START: i128 = -3;
const ITERATOR_START: i128 = 0;

const MAY_BE_INLINED: &str = "its code is optimized, so a caller that has inlined it will not stop; break in that caller too";
const HAS_SECOND_COPY: &str = ".NET 11 compiles a second copy of a method that returns a Task without being async, and \
    a breakpoint misses that copy when runtime-async code awaits it; break in the caller, or in a method that it calls";

/// The start of each method of a module that matches the query and has code.
///
/// A bare method name is not looked for in the framework, where `Add` would mean thousands.
pub fn sites(module: &Rc<Module>, query: &MethodQuery, modules: &Modules) -> Result<Vec<Site>> {
    let Ok(assembly) = module.assembly() else {
        return Ok(Vec::new());
    };
    if !query.is_qualified() && module.is_framework() {
        return Ok(Vec::new());
    }
    let mut sites = Vec::new();
    for method in assembly.find_methods(query)? {
        let has_code = assembly.tables.get(method).is_ok_and(|row| row.rva != 0);
        if has_code {
            sites.push(entry_of(module, method, modules)?);
        }
    }
    Ok(sites)
}

/// The site at which a call of a method starts, with its parameters in place.
/// For an async method or an iterator, that site is in the state machine.
pub fn entry_of(module: &Rc<Module>, written: Id<MethodDef>, modules: &Modules) -> Result<Site> {
    let assembly = module.assembly()?;
    let body = assembly.body_of(written)?;
    let is_machine = body.method != written;
    let is_optimized = is_optimized(module);
    let brace = opening_brace(module, body.method)?.filter(|_| !is_optimized);

    let mut site = Site::at(module, body.method, brace.unwrap_or(0));
    site.line = module.pdb().and_then(|pdb| pdb.start_of(body.method).ok()?);
    // The top of a state machine is reached at every resumption too, whereas its brace is reached once.
    if is_machine && brace.is_none() {
        site.starting_state = Some(if !body.is_async {
            ITERATOR_START
        } else if body.is_iterator {
            ASYNC_ITERATOR_START
        } else {
            ASYNC_METHOD_START
        });
    }

    if is_optimized && !is_machine && assembly.tables.get(written)?.impl_flags & NO_INLINING == 0 {
        site.caveats.push(MAY_BE_INLINED.into());
    }
    if !body.is_async && returns_task(assembly, written)? && runtime_major(modules) >= Some(11) {
        site.caveats.push(HAS_SECOND_COPY.into());
    }
    if let Some(problem) = module.pdb_problem()
        && !module.is_framework()
    {
        site.caveats.push(problem.into());
    }
    Ok(site)
}

/// The offset of a method's opening brace.
///
/// Only a Debug build gives the brace an instruction, which is a `nop`. Any other first statement may be a loop's,
/// and so be reached more than once in a call.
fn opening_brace(module: &Module, method: Id<MethodDef>) -> Result<Option<u32>> {
    let il = module.assembly()?.method_body(method)?;
    let points = module
        .pdb()
        .and_then(|pdb| pdb.sequence_points(method).ok());
    let Some(first) = points.iter().flatten().find(|point| point.lines.is_some()) else {
        return Ok(None);
    };
    let opcode = il.get(first.offset as usize).map(|&byte| u16::from(byte));
    Ok((opcode == Some(op::NOP)).then_some(first.offset))
}

fn returns_task(assembly: &Assembly, method: Id<MethodDef>) -> Result<bool> {
    let Some(returns) = assembly.method_signature(method)?.returns.definition() else {
        return Ok(false);
    };
    Ok(matches!(
        assembly.short_name(returns)?,
        (
            b"System.Threading.Tasks",
            b"Task" | b"Task`1" | b"ValueTask" | b"ValueTask`1"
        )
    ))
}

/// The major version of the target's .NET.
fn runtime_major(modules: &Modules) -> Option<u16> {
    let core_library = modules.core_library().ok()?;
    core_library.assembly().ok()?.major_version()
}

/// Whether an assembly of the program's that has yet to be loaded has a matching method.
pub fn is_pending(query: &MethodQuery, modules: &Modules) -> bool {
    let assemblies = own_assemblies(modules);
    let mut unloaded = assemblies.iter().filter(|own| !own.is_loaded);
    unloaded.any(|own| has_method(&own.assembly, query))
}

fn has_method(assembly: &Arc<Assembly>, query: &MethodQuery) -> bool {
    assembly
        .find_methods(query)
        .is_ok_and(|methods| !methods.is_empty())
}

/// The error for a trace of a method that is neither loaded with code nor pending.
pub fn why_never_called(query: &MethodQuery, modules: &Modules) -> anyhow::Error {
    let assemblies = own_assemblies(modules);
    if assemblies
        .iter()
        .any(|own| has_method(&own.assembly, query))
    {
        return anyhow!(
            "the method is abstract or extern, or is not in your code. Name an implementation, with its type"
        );
    }
    let text = "the program has no such method. One in a plug-in can be traced once that is loaded";
    match nearest_names(&assemblies, query) {
        Some(nearest) => anyhow!("{text}. Nearest: {nearest}"),
        None => anyhow!(text),
    }
}

/// The names that are most like the query's, if any is.
fn nearest_names(assemblies: &[OwnAssembly], query: &MethodQuery) -> Option<String> {
    let names = assemblies
        .iter()
        .flat_map(|own| own.assembly.breakpoint_names().unwrap_or_default());
    let nearest = text::nearest(names, |name| query.comparable(name));
    (!nearest.is_empty()).then(|| nearest.join("; "))
}

/// Says why a function breakpoint is set nowhere.
pub fn why_unbound(query: &MethodQuery, modules: &Modules) -> Message {
    let assemblies = own_assemblies(modules);
    if let Some(owner) = assemblies
        .iter()
        .find(|own| has_method(&own.assembly, query))
    {
        if owner.is_loaded {
            return "the method is abstract or extern, so it has no code. Name an implementation"
                .into();
        }
        return format!(
            "pending: it is in {}, and binds when that is loaded",
            owner.file_name
        )
        .into();
    }
    // The nearest names take the place of the front end's advice, so the problem is then given as plain text.
    match nearest_names(&assemblies, query) {
        Some(nearest) => format!("{}. Nearest: {nearest}", Problem::NoSuchMethod).into(),
        None => Problem::NoSuchMethod.into(),
    }
}
