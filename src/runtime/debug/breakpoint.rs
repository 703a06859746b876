//! One of the user's breakpoints: what it is aimed at, where it is set, and its status.

use std::collections::BTreeSet;
use std::rc::Rc;

use anyhow::{Context, Result};

use super::binding::source_files::{self, Resolution, SourceLine};
use super::binding::{Site, functions, lines};
use super::hits::Hits;
use super::planted::PlantedBreakpoint;
use crate::metadata::symbols::MethodQuery;
use crate::runtime::clr;
use crate::runtime::model::{self, BreakpointLocation, BreakpointSpec};
use crate::runtime::modules::{Module, Modules};
use crate::runtime::problem::Message;

/// The most instructions that one breakpoint is set at, and how many of those its status lists.
const MAX_SITES: usize = 200;
const LISTED_SITES: usize = 10;

/// A breakpoint that the user has asked for. It can be set at any number of sites, or at none so far.
pub struct Breakpoint {
    pub spec: BreakpointSpec,
    pub hits: Hits,
    location: ResolvedLocation,
    planted: Vec<PlantedBreakpoint>,
    /// What has kept it from being set at some of its sites.
    failures: BTreeSet<String>,
}

/// A breakpoint's location, in the form in which modules are searched for it.
enum ResolvedLocation {
    Function(MethodQuery),
    Line(SourceLine),
    /// No PDB has had the file so far. The text says so to the user.
    UnknownFile(String),
}

impl ResolvedLocation {
    fn of(location: &BreakpointLocation, modules: &Modules) -> Result<Self> {
        match location {
            BreakpointLocation::Function { name, method } => {
                let query = MethodQuery::parse(method).with_context(|| {
                    format!("`{name}` is not a method's name. Write Method, Type.Method or Ns.Type.Method(int)")
                })?;
                Ok(Self::Function(query))
            }
            BreakpointLocation::Line {
                file,
                line,
                content,
            } => match source_files::resolve(file, *line, content.as_deref(), modules)? {
                Resolution::Found(line) => Ok(Self::Line(line)),
                Resolution::UnknownFile(why) => Ok(Self::UnknownFile(why)),
            },
        }
    }
}

impl Breakpoint {
    /// Checks what was asked for. The new breakpoint is set nowhere until `bind` is called.
    pub fn new(spec: BreakpointSpec, modules: &Modules) -> Result<Self> {
        Ok(Self {
            location: ResolvedLocation::of(&spec.place, modules)?,
            hits: Hits::new(&spec.filter)?,
            spec,
            planted: Vec::new(),
            failures: BTreeSet::new(),
        })
    }

    pub fn planted(&self) -> &[PlantedBreakpoint] {
        &self.planted
    }

    pub fn is_bound(&self) -> bool {
        !self.planted.is_empty()
    }

    /// Whether it is set, or is in a file of one of the program's assemblies that has yet to be loaded.
    pub fn is_bound_or_pending(&self, modules: &Modules) -> bool {
        self.is_bound()
            || matches!(&self.location, ResolvedLocation::Line(line) if !lines::is_file_loaded(line, modules))
    }

    /// The path that the user gave, if this breakpoint is in the source file that the PDBs have at `recorded_path`.
    pub fn given_path(&self, recorded_path: &str) -> Option<&str> {
        if let ResolvedLocation::Line(line) = &self.location
            && line.path == recorded_path
            && let BreakpointLocation::Line { file, .. } = &self.spec.place
        {
            return Some(file);
        }
        None
    }

    /// Sets the breakpoint in a new module, whose PDB may also be the first to have the breakpoint's file.
    pub fn module_loaded(&mut self, module: &Rc<Module>, modules: &Modules) {
        if matches!(self.location, ResolvedLocation::UnknownFile(_)) && module.pdb().is_some() {
            self.location = ResolvedLocation::of(&self.spec.place, modules)
                .unwrap_or_else(|cause| ResolvedLocation::UnknownFile(cause.to_string()));
        }
        self.bind(module, modules);
    }

    pub fn module_unloaded(&mut self, module: &Rc<Module>) {
        self.planted
            .retain(|planted| !Rc::ptr_eq(&planted.site.module, module));
    }

    /// Sets the breakpoint at each of its sites in one module.
    pub fn bind(&mut self, module: &Rc<Module>, modules: &Modules) {
        let sites = match &self.location {
            ResolvedLocation::Function(query) => functions::sites(module, query, modules),
            ResolvedLocation::Line(line) => lines::sites(module, line),
            ResolvedLocation::UnknownFile(_) => return,
        };
        match sites {
            Ok(sites) => self.plant_all(sites),
            Err(cause) => {
                let file = module.file_name();
                self.failures
                    .insert(format!("{file} could not be searched: {cause}"));
            }
        }
    }

    fn plant_all(&mut self, sites: Vec<Site>) {
        for site in sites {
            if self.planted.len() == MAX_SITES {
                self.failures.insert(format!(
                    "only the first {MAX_SITES} matches are set. Name the type too"
                ));
                return;
            }
            match PlantedBreakpoint::new(site.clone()) {
                Ok(planted) => self.planted.push(planted),
                Err(cause) if cause.downcast_ref() == Some(&clr::Error::NO_SUCH_PLACE) => {
                    self.plant_after(&site);
                }
                Err(cause) => self.note_failure(&site, cause),
            }
        }
    }

    /// Gives up one of the runtime's breakpoints, if it is this breakpoint's, because the compiled code lacks its site.
    pub fn planting_failed(&mut self, raw: &clr::Breakpoint) {
        if let Some(index) = self.planted.iter().position(|planted| planted.is(raw)) {
            let failed = self.planted.remove(index);
            self.plant_after(&failed.site);
        }
    }

    /// Makes up for a site that the compiled code lacks. A line breakpoint moves to the next site that the code has.
    fn plant_after(&mut self, missing: &Site) {
        let next = match self.location {
            ResolvedLocation::Line(_) => missing.next_in_native_code(),
            ResolvedLocation::Function(_) | ResolvedLocation::UnknownFile(_) => None,
        };
        match next.map(PlantedBreakpoint::new) {
            Some(Ok(planted)) => self.planted.push(planted),
            Some(Err(_)) | None => self.note_failure(missing, clr::Error::NO_SUCH_PLACE),
        }
    }

    fn note_failure(&mut self, site: &Site, cause: impl std::fmt::Display) {
        self.failures.insert(format!(
            "not set in {}: {cause}. Use a Debug build, or a function breakpoint",
            site.method_name()
        ));
    }

    /// The breakpoint as a client sees it.
    pub fn status(&self, modules: &Modules) -> model::Breakpoint {
        let sites = || self.planted.iter().map(|planted| &planted.site);
        let mut status = model::Breakpoint::unbound(&self.spec);
        status.verified = self.is_bound();
        if let Some((file, line)) = sites().find_map(|site| site.line.clone()) {
            status.file = Some(file);
            status.line = Some(line);
        }
        if self.planted.len() > 1 {
            status.locations = sites().take(LISTED_SITES).map(Site::method_name).collect();
        }
        if self.hits.count > 0 {
            status.hits = Some(self.hits.count);
        }
        let mut notes = self.notes();
        if notes.is_empty() && !self.is_bound() {
            notes.push(self.why_unbound(modules));
        }
        if let ResolvedLocation::Line(line) = &self.location
            && let Some(warning) = line.change_warning()
        {
            notes.insert(0, warning.into());
        }
        if !notes.is_empty() {
            status.message = Some(Message::join(notes, ". "));
        }
        status
    }

    /// The breakpoint's failures and caveats, each once and in the order of their text.
    fn notes(&self) -> Vec<Message> {
        let mut notes: Vec<Message> = self.failures.iter().cloned().map(Message::from).collect();
        for PlantedBreakpoint { site, .. } in &self.planted {
            if !site.caveats.is_empty() {
                notes.push(Message::join(site.caveats.clone(), "; "));
            }
        }
        if let Some(slowdown) = &self.hits.slowdown {
            notes.push(slowdown.clone().into());
        }
        notes.sort_by_cached_key(Message::to_string);
        notes.dedup();
        notes
    }

    fn why_unbound(&self, modules: &Modules) -> Message {
        match &self.location {
            ResolvedLocation::Function(query) => functions::why_unbound(query, modules),
            ResolvedLocation::Line(line) => lines::why_unbound(line, modules).into(),
            ResolvedLocation::UnknownFile(why) => why.as_str().into(),
        }
    }
}
