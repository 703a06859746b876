//! The user's breakpoints, bound in every module as it loads.

use std::collections::BTreeSet;
use std::rc::Rc;

use anyhow::{Context, Result};

use super::binding::{self, Site};
use super::hits::Hits;
use super::lines::{self, Line, Resolution};
use crate::metadata::symbols::MethodQuery;
use crate::runtime::clr::{self, Cast};
use crate::runtime::inspect::frame::Frame;
use crate::runtime::model::{self, BreakpointSpec, Place};
use crate::runtime::modules::{Module, Modules};
use crate::support::text::shorten;

const MAX_SITES: usize = 200;
const LISTED_SITES: usize = 10;

/// A breakpoint in the runtime, which is taken out when this is dropped. The process must be stopped then.
pub struct Planted {
    pub site: Site,
    raw: clr::Breakpoint,
}

impl Planted {
    pub fn new(site: Site) -> Result<Self> {
        Ok(Self {
            raw: site.plant()?,
            site,
        })
    }

    pub fn is(&self, raw: &clr::Breakpoint) -> bool {
        raw.to::<clr::Breakpoint>()
            .is_ok_and(|raw| raw.identity() == self.raw.identity())
    }

    /// Whether a hit means that the method was called, and not that its state machine has resumed.
    fn is_arrival(&self, frame: &dyn Fn() -> Result<Frame>) -> bool {
        let state = || frame()?.argument(0).field("<>1__state")?.integer();
        self.site
            .starting_state
            .is_none_or(|starting| state().map_or(true, |state| state == starting))
    }
}

impl Drop for Planted {
    fn drop(&mut self) {
        let _fails_only_if_its_code_is_gone = self.raw.activate(false);
    }
}

enum Aim {
    Function(MethodQuery),
    Line(Line),
    /// A file that no PDB has had so far, and why.
    UnknownFile(String),
}

pub struct Breakpoint {
    pub spec: BreakpointSpec,
    pub hits: Hits,
    aim: Aim,
    planted: Vec<Planted>,
    problems: BTreeSet<String>,
}

#[derive(Default)]
pub struct Breakpoints(Vec<Breakpoint>);

impl Breakpoints {
    /// Replaces any breakpoint that has the same id.
    pub fn set(&mut self, spec: BreakpointSpec, modules: &Modules) -> Result<model::Breakpoint> {
        let (aim, hits) = (aim(&spec.place, modules)?, Hits::new(&spec.filter)?);
        self.remove(&[spec.id]);
        let mut breakpoint = Breakpoint {
            spec,
            aim,
            hits,
            planted: Vec::new(),
            problems: BTreeSet::new(),
        };
        modules
            .all()
            .iter()
            .for_each(|module| breakpoint.bind(module, modules));
        let status = breakpoint.status(modules);
        self.0.push(breakpoint);
        Ok(status)
    }

    pub fn remove(&mut self, ids: &[u32]) {
        self.0
            .retain(|breakpoint| !ids.contains(&breakpoint.spec.id));
    }

    pub fn statuses(&self, modules: &Modules) -> Vec<model::Breakpoint> {
        self.0
            .iter()
            .map(|breakpoint| breakpoint.status(modules))
            .collect()
    }

    pub fn module_loaded(&mut self, module: &Rc<Module>, modules: &Modules) {
        for breakpoint in &mut self.0 {
            if matches!(breakpoint.aim, Aim::UnknownFile(_)) && module.is_user_code() {
                breakpoint.aim = aim(&breakpoint.spec.place, modules)
                    .unwrap_or_else(|cause| Aim::UnknownFile(cause.to_string()));
            }
            breakpoint.bind(module, modules);
        }
    }

    pub fn module_unloaded(&mut self, module: &Rc<Module>) {
        self.0.iter_mut().for_each(|breakpoint| {
            breakpoint
                .planted
                .retain(|each| !Rc::ptr_eq(&each.site.module, module))
        });
    }

    /// The runtime could not place one when it compiled the method.
    pub fn failed(&mut self, raw: &clr::Breakpoint) {
        for breakpoint in &mut self.0 {
            let failed: Vec<_> = breakpoint
                .planted
                .extract_if(.., |each| each.is(raw))
                .collect();
            for planted in failed {
                breakpoint.move_on_from(&planted.site);
            }
        }
    }

    /// The breakpoints that a hit counts for. The runtime reports each of several at one place, so all
    /// are taken at the first, and the other reports give none.
    pub fn reached(
        &mut self,
        raw: &clr::Breakpoint,
        frame: &dyn Fn() -> Result<Frame>,
    ) -> Vec<&mut Breakpoint> {
        let all = || self.0.iter().flat_map(|breakpoint| &breakpoint.planted);
        let Some(site) = all()
            .find(|each| each.is(raw))
            .map(|each| each.site.clone())
        else {
            return Vec::new();
        };
        let is_here = |each: &&Planted| {
            Rc::ptr_eq(&each.site.module, &site.module)
                && (each.site.method, each.site.offset) == (site.method, site.offset)
        };
        if !all().find(is_here).is_some_and(|first| first.is(raw)) {
            return Vec::new();
        }
        self.0
            .iter_mut()
            .filter(|breakpoint| {
                breakpoint
                    .planted
                    .iter()
                    .filter(is_here)
                    .any(|each| each.is_arrival(frame))
            })
            .collect()
    }

    /// The paths that the user gave, which may be where the source is on this machine.
    pub fn given_files(&self, recorded: &str) -> Vec<&str> {
        let given = |breakpoint| match breakpoint {
            &Breakpoint {
                aim: Aim::Line(ref line),
                spec:
                    BreakpointSpec {
                        place: Place::Line { ref file, .. },
                        ..
                    },
                ..
            } if line.path == recorded => Some(file.as_str()),
            _ => None,
        };
        self.0.iter().filter_map(given).collect()
    }
}

fn aim(place: &Place, modules: &Modules) -> Result<Aim> {
    Ok(match place {
        Place::Function { name, method } => Aim::Function(MethodQuery::parse(method).with_context(|| {
            format!("`{name}` is not a method's name. Write Method, Type.Method or Ns.Type.Method(int)")
        })?),
        Place::Line { file, line, content } => match lines::resolve(file, *line, content.as_deref(), modules)? {
            Resolution::Found(line) => Aim::Line(line),
            Resolution::Unknown(why) => Aim::UnknownFile(why),
        },
    })
}

fn cannot_place(site: &Site, cause: &str) -> String {
    format!(
        "not set in {}: {cause}. Use a Debug build, or a function breakpoint",
        site.module.method_name(site.method)
    )
}

impl Breakpoint {
    fn bind(&mut self, module: &Rc<Module>, modules: &Modules) {
        let sites = match &self.aim {
            Aim::Function(query) => binding::function_sites(module, query, modules),
            Aim::Line(line) => lines::sites(module, line),
            Aim::UnknownFile(_) => return,
        };
        let sites = sites.unwrap_or_else(|cause| {
            self.problems.insert(format!(
                "{} could not be searched: {cause}",
                module.file_name()
            ));
            Vec::new()
        });
        for site in sites {
            if self.planted.len() == MAX_SITES {
                self.problems.insert(format!(
                    "only the first {MAX_SITES} matches are set. Name the type too"
                ));
                break;
            }
            match Planted::new(site.clone()) {
                Ok(planted) => self.planted.push(planted),
                Err(cause) if cause.downcast_ref() == Some(&clr::Error::NO_SUCH_PLACE) => {
                    self.move_on_from(&site)
                }
                Err(cause) => self
                    .problems
                    .extend([cannot_place(&site, &cause.to_string())]),
            }
        }
    }

    /// Binds a line whose place the compiled code lacks to the next place that it has, or notes that there is none.
    fn move_on_from(&mut self, site: &Site) {
        let next = site
            .next_in_native_code()
            .filter(|_| matches!(self.aim, Aim::Line(_)));
        match next.map(Planted::new) {
            Some(Ok(planted)) => self.planted.push(planted),
            Some(Err(_)) | None => self
                .problems
                .extend([cannot_place(site, &clr::Error::NO_SUCH_PLACE.to_string())]),
        }
    }

    fn status(&self, modules: &Modules) -> model::Breakpoint {
        let sites = || self.planted.iter().map(|each| &each.site);
        let mut notes = self.problems.clone();
        notes.extend(
            sites()
                .filter_map(|site| site.caveat.clone())
                .chain(self.hits.slowdown.clone()),
        );
        if self.planted.is_empty() && notes.is_empty() {
            notes.insert(match &self.aim {
                Aim::Function(query) => binding::why_unbound(query, modules),
                Aim::Line(line) => lines::why_unbound(line, modules),
                Aim::UnknownFile(why) => why.clone(),
            });
        }
        let mut status = model::Breakpoint::unbound(&self.spec);
        if let Some((file, line)) = sites().find_map(|site| site.line.clone()) {
            (status.file, status.line) = (Some(file), Some(line));
        }
        if self.planted.len() > 1 {
            status.locations = sites()
                .take(LISTED_SITES)
                .map(|site| site.module.method_name(site.method))
                .collect();
        }
        let message = (!notes.is_empty())
            .then(|| shorten(&notes.into_iter().collect::<Vec<_>>().join(". "), 1500));
        model::Breakpoint {
            verified: !self.planted.is_empty(),
            hits: Some(self.hits.count).filter(|&hits| hits > 0),
            message: message.map(Into::into),
            ..status
        }
    }
}
