//! Where in a module a function breakpoint goes, and why it may not be hit.

use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::Result;

use crate::metadata::ecma::Id;
use crate::metadata::ecma::rows::MethodDef;
use crate::metadata::symbols::{Assembly, MethodQuery, RUNTIME_ASYNC};
use crate::program;
use crate::runtime::clr::{self, Cast};
use crate::runtime::modules::{Module, Modules, has_framework_name};
use crate::support::text;

/// `CORDEBUG_JIT_DISABLE_OPTIMIZATION`.
pub const UNOPTIMIZED: u32 = 3;
const NO_INLINING: u16 = 0x0008;

/// A place in IL.
#[derive(Clone)]
pub struct Site {
    pub module: Rc<Module>,
    pub method: Id<MethodDef>,
    pub offset: u32,
    /// At the top of a state machine, the state in which a call is starting and not resuming.
    pub starting_state: Option<i128>,
    pub line: Option<(String, u32)>,
    pub caveat: Option<String>,
}

impl Site {
    pub fn at(module: &Rc<Module>, method: Id<MethodDef>, offset: u32) -> Self {
        Self {
            module: module.clone(),
            method,
            offset,
            starting_state: None,
            line: None,
            caveat: None,
        }
    }

    /// The next place that the method's compiled code has, for a line that optimization has left none.
    pub fn next_in_native_code(&self) -> Option<Self> {
        let (_, wanted) = self.line.as_ref()?;
        let offset = self
            .module
            .function(self.method)
            .ok()?
            .native_code()
            .ok()?
            .next_il_offset(self.offset)
            .ok()??;
        let (file, line) = self.module.file_and_line(self.method, offset)?;
        let mut caveats: Vec<_> = self.caveat.iter().cloned().collect();
        caveats.insert(
            0,
            match line == *wanted {
                true => {
                    format!("the compiled code has no place at the start of line {line}, so it moved into that line")
                }
                false => format!("the compiled code has no place for line {wanted}, so it moved to line {line}"),
            },
        );
        Some(Self {
            offset,
            line: Some((file, line)),
            caveat: Some(caveats.join("; ")),
            ..self.clone()
        })
    }

    pub fn plant(&self) -> Result<clr::Breakpoint> {
        let function = self.module.function(self.method)?;
        self.module
            .patched
            .borrow_mut()
            .insert((self.method, self.offset));
        // .NET 11 overlooks a runtime-async method that ran before the attach, until its code is touched.
        if self.module.assembly()?.tables.get(self.method)?.impl_flags & RUNTIME_ASYNC != 0 {
            let _not_compiled_yet = function
                .native_code()
                .and_then(|code| code.breakpoint(0)?.activate(false));
        }
        Ok(function.il()?.breakpoint(self.offset)?)
    }
}

pub fn is_optimized(module: &Module) -> bool {
    module
        .raw
        .to::<clr::Module2>()
        .and_then(|module| module.compiler_flags())
        .map_or(true, |flags| flags & UNOPTIMIZED != UNOPTIMIZED)
}

/// A bare method name is not looked for in the framework, where `Add` would mean thousands.
pub fn function_sites(
    module: &Rc<Module>,
    query: &MethodQuery,
    modules: &Modules,
) -> Result<Vec<Site>> {
    let Ok(assembly) = module.assembly() else {
        return Ok(Vec::new());
    };
    if !query.is_qualified() && module.is_framework() {
        return Ok(Vec::new());
    }
    let has_code =
        |&method: &Id<MethodDef>| assembly.tables.get(method).is_ok_and(|row| row.rva != 0);
    assembly
        .find_methods(query)?
        .into_iter()
        .filter(has_code)
        .map(|method| entry_of(module, method, modules))
        .collect()
}

/// Where a call of the method starts, with its parameters in place.
pub fn entry_of(module: &Rc<Module>, written: Id<MethodDef>, modules: &Modules) -> Result<Site> {
    let assembly = module.assembly()?;
    let body = assembly.body_of(written)?;
    let points = module
        .pdb()
        .and_then(|pdb| pdb.sequence_points(body.method).ok())
        .unwrap_or_default();
    // Only a Debug build gives the opening brace an instruction; any other first statement may be a loop's.
    let il = assembly.method_body(body.method)?;
    let first = points
        .iter()
        .find(|point| point.lines.is_some())
        .map(|point| point.offset);
    let is_optimized = is_optimized(module);
    let brace = first.filter(|&offset| !is_optimized && il.get(offset as usize) == Some(&0));
    let is_machine = body.method != written;
    let starting_state = match (body.is_async, body.is_iterator) {
        _ if !is_machine || brace.is_some() => None,
        (true, true) => Some(-3),
        (true, false) => Some(-1),
        (false, _) => Some(0),
    };

    let mut caveats = Vec::new();
    if is_optimized && !is_machine && assembly.tables.get(written)?.impl_flags & NO_INLINING == 0 {
        caveats.push(
            "its code is optimized, so a caller that has inlined it will not stop; break in that caller too".to_owned(),
        );
    }
    if !body.is_async && returns_task(assembly, written)? && runtime_major(modules) >= Some(11) {
        caveats.push(
            ".NET 11 compiles a second copy of a method that returns a Task without being async, and a breakpoint \
             misses that copy when runtime-async code awaits it; break in the caller, or in a method that it calls"
                .to_owned(),
        );
    }
    caveats.extend(module.pdb_problem().filter(|_| !module.is_framework()));
    Ok(Site {
        starting_state,
        line: module.pdb().and_then(|pdb| pdb.start_of(body.method).ok()?),
        caveat: (!caveats.is_empty()).then(|| caveats.join("; ")),
        ..Site::at(module, body.method, brace.unwrap_or(0))
    })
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

fn runtime_major(modules: &Modules) -> Option<u16> {
    modules
        .core_library()
        .ok()?
        .assembly()
        .ok()?
        .major_version()
}

/// The program's own assemblies, loaded or only lying beside it, each with its file's name and whether it is loaded.
pub fn own_assemblies(modules: &Modules) -> Vec<(String, Arc<Assembly>, bool)> {
    let loaded: Vec<_> = modules
        .all()
        .into_iter()
        .filter(|module| !module.is_framework())
        .collect();
    let mut found: Vec<_> = loaded
        .iter()
        .filter_map(|module| Some((module.file_name(), module.assembly().ok()?.clone(), true)))
        .collect();
    let beside = loaded
        .first()
        .and_then(|first| first.path.parent()?.read_dir().ok());
    let mut paths: Vec<_> = beside
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .collect();
    paths.sort();
    for path in paths.iter().filter(|path| {
        path.extension().is_some_and(|ending| ending == "dll") && !has_framework_name(path)
    }) {
        let name = path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        if found.iter().all(|(own, ..)| *own != name) {
            found.extend(
                program::open_loaded(path, Path::new("")).map(|assembly| (name, assembly, false)),
            );
        }
    }
    found
}

/// Why a function breakpoint is set nowhere.
pub fn why_unbound(query: &MethodQuery, modules: &Modules) -> String {
    let assemblies = own_assemblies(modules);
    for (file, assembly, is_loaded) in &assemblies {
        match assembly
            .find_methods(query)
            .is_ok_and(|methods| !methods.is_empty())
        {
            true if *is_loaded => {
                return "the method is abstract or extern, so it has no code. Name an implementation".to_owned();
            }
            true => return format!("pending: it is in {file}, and binds when that is loaded"),
            false => {}
        }
    }
    let names = assemblies
        .iter()
        .flat_map(|(_, assembly, _)| assembly.breakpoint_names().unwrap_or_default());
    let nearest = text::nearest(names, |name| query.comparable(name));
    let advice = if nearest.is_empty() {
        "Call list_methods".to_owned()
    } else {
        format!("Nearest: {}", nearest.join("; "))
    };
    format!(
        "no loaded module has such a method; it binds if one that has is loaded later. {advice}"
    )
}
