//! Waits for the call that a trace is to begin with.

use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use super::journal::Journal;
use super::variables::arguments;
use crate::metadata::ecma::rows::MethodDef;
use crate::metadata::symbols::MethodQuery;
use crate::runtime::clr;
use crate::runtime::debug::binding::{Site, functions};
use crate::runtime::debug::hits::Hits;
use crate::runtime::debug::optimization::is_optimized;
use crate::runtime::debug::planted::PlantedBreakpoint;
use crate::runtime::debug::test_failures::is_test_itself;
use crate::runtime::inspect::Frame;
use crate::runtime::inspect::expression::{Evaluator, Expr, parse};
use crate::runtime::model::HitFilter;
use crate::runtime::modules::{Module, Modules};
use crate::runtime::problem::{Message, Problem};
use crate::runtime::recording::{Entry, TraceSpec};

const CONDITION_TIMEOUT: Duration = Duration::from_secs(2);

/// The breakpoints at the start of a method, and the conditions that a call of it must meet.
pub struct Start {
    pub spec: TraceSpec,
    /// There is none if any test will do.
    query: Option<MethodQuery>,
    condition: Option<Expr>,
    hits: Hits,
    planted: Vec<PlantedBreakpoint>,
    journal: Journal,
}

impl Start {
    /// It is an error if no method of the name can be traced, now or when the program's other assemblies have loaded.
    pub fn new(spec: TraceSpec, modules: &Modules, journal: &Journal) -> Result<Self> {
        let query = spec.method.as_deref().map(|name| {
            MethodQuery::parse(name).with_context(|| {
                format!("`{name}` is not a method's name. Write Method, Type.Method or Ns.Type.Method(int)")
            })
        });
        let condition = spec.condition.as_deref().map(parse).transpose();
        let mut start = Self {
            query: query.transpose()?,
            condition: condition.context("the condition is malformed, or needs the compiler")?,
            hits: Hits::new(&HitFilter {
                hit_condition: spec.hit_condition.clone(),
                ..HitFilter::default()
            })?,
            spec,
            planted: Vec::new(),
            journal: journal.clone(),
        };
        let failures: Vec<_> = modules
            .all()
            .iter()
            .filter_map(|module| start.bind(module, modules).err())
            .collect();
        match &start.query {
            Some(query) if start.planted.is_empty() && !functions::is_pending(query, modules) => {
                let failure = failures.into_iter().next();
                Err(failure.unwrap_or_else(|| functions::why_never_called(query, modules)))
            }
            _ => Ok(start),
        }
    }

    pub fn module_loaded(&mut self, module: &Rc<Module>, modules: &Modules) {
        if let Err(cause) = self.bind(module, modules) {
            self.journal.add(Entry::Note(Message::from(&cause)));
        }
    }

    pub fn module_unloaded(&mut self, module: &Rc<Module>) {
        self.planted
            .retain(|planted| !Rc::ptr_eq(&planted.site.module, module));
    }

    /// Sets a breakpoint at the start of each matching method of a module. A bare name means only the user's own.
    fn bind(&mut self, module: &Rc<Module>, modules: &Modules) -> Result<()> {
        let is_foreign = module.is_framework() || module.is_dependency();
        let sites = match &self.query {
            Some(query) if query.is_qualified() || !is_foreign => {
                functions::sites(module, query, modules)?
            }
            None if module.is_user_code() => starts_of_tests(module, modules)?,
            _ => Vec::new(),
        };
        for site in sites {
            let name = site.method_name();
            if site.line.is_none() {
                let why = module.pdb_problem();
                let why = why.unwrap_or_else(|| "it has no source lines".to_owned());
                bail!("{name} cannot be traced: {why}");
            }
            if is_optimized(module) {
                bail!(Problem::TraceOfOptimizedCode(name));
            }
            self.planted.push(PlantedBreakpoint::new(site)?);
        }
        Ok(())
    }

    /// Whether a breakpoint is one of these, and its hit is the start of a call.
    pub fn is_hit(&self, raw: &clr::Breakpoint, frame: &dyn Fn() -> Result<Frame>) -> bool {
        let hit = self.planted.iter().find(|planted| planted.is(raw));
        hit.is_some_and(|planted| !planted.is_only_resumption(frame))
    }

    /// Whether a stopped frame is at the start of a call of the method.
    pub fn is_at_start(&self, frame: &Frame) -> bool {
        self.planted.iter().any(|planted| {
            let site = &planted.site;
            frame.is_in(&site.module, site.method)
                && frame.offset == site.offset
                && !planted.is_only_resumption(&|| Ok(frame.clone()))
        })
    }

    /// Whether the call that starts in a thread's innermost frame is the one to trace. No code of the program's runs.
    pub fn accepts(&mut self, thread: &clr::Thread, frame: &Frame) -> Result<bool> {
        let meets_conditions = self
            .holds(thread, frame)
            .context("the condition could not be evaluated")?
            && self.has_wanted_arguments(frame)?
            && self.hits.count_one();
        if !meets_conditions {
            self.journal.add(Entry::PassedOver);
        }
        Ok(meets_conditions)
    }

    fn holds(&self, thread: &clr::Thread, frame: &Frame) -> Result<bool> {
        let Some(condition) = &self.condition else {
            return Ok(true);
        };
        let deadline = Instant::now() + CONDITION_TIMEOUT;
        let outcome = Evaluator::new(thread, frame, None, deadline).evaluate(condition);
        match outcome {
            Err(cause) if matches!(cause.downcast_ref(), Some(Problem::WouldRunCode(_))) => {
                bail!("{cause}, which a trace never does")
            }
            outcome => outcome?.as_bool(),
        }
    }

    fn has_wanted_arguments(&self, frame: &Frame) -> Result<bool> {
        match &self.spec.arguments {
            Some(wanted) => Ok(arguments(frame)? == *wanted),
            None => Ok(true),
        }
    }
}

fn starts_of_tests(module: &Rc<Module>, modules: &Modules) -> Result<Vec<Site>> {
    let assembly = module.assembly()?;
    let mut sites = Vec::new();
    for method in assembly.tables.ids::<MethodDef>() {
        if assembly.tables.get(method)?.rva != 0 && is_test_itself(assembly, method)? {
            let site = functions::entry_of(module, method, modules)?;
            sites.extend(site.line.is_some().then_some(site));
        }
    }
    Ok(sites)
}
