//! The process whose values are being read.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::rc::Rc;

use anyhow::Result;

use super::Type;
use crate::runtime::clr;
use crate::runtime::modules::Modules;
use crate::runtime::omissions::Omissions;

pub struct Target {
    pub process: clr::Process,
    pub modules: Modules,
    /// The thread whose thread-static fields are meant.
    pub thread: RefCell<Option<clr::Thread>>,
    /// By the identity of the runtime's object, of which there is one for each type.
    pub(super) types: RefCell<HashMap<usize, Type>>,
    /// What the current answer lacks.
    pub omissions: Omissions,
    /// The ids of the threads that have been stepped or have run an evaluation.
    pub controlled_threads: RefCell<HashSet<u32>>,
    /// How often the process has been let run or been written to.
    runs: Cell<u64>,
}

impl Target {
    /// The runtime's objects keep copies of the target's memory, which a write makes stale.
    pub fn forget_values(&self) {
        self.runs.set(self.runs.get() + 1);
    }

    pub fn new(process: clr::Process, executable: &Path, files: clr::Files) -> Rc<Self> {
        let modules = Modules::new(process.clone(), executable, files);
        Rc::new(Self {
            process,
            modules,
            thread: RefCell::default(),
            types: RefCell::default(),
            omissions: Omissions::default(),
            controlled_threads: RefCell::default(),
            runs: Cell::new(0),
        })
    }

    /// Answers one callback or `stop`.
    pub fn resume(&self) -> clr::Result<()> {
        self.runs.set(self.runs.get() + 1);
        clr::read_cache::invalidate();
        self.process.resume(false).map(drop)
    }
}

/// The runtime's frames and values die whenever the process runs, even for an evaluation. This keeps
/// one with the way to fetch it again.
pub struct Refetchable<T> {
    pub target: Rc<Target>,
    fetch: Box<dyn Fn() -> Result<T>>,
    last: RefCell<Option<(u64, T)>>,
}

impl<T: Clone> Refetchable<T> {
    pub fn new(
        target: &Rc<Target>,
        known: Option<T>,
        fetch: impl Fn() -> Result<T> + 'static,
    ) -> Self {
        let last = RefCell::new(known.map(|known| (target.runs.get(), known)));
        Self {
            target: target.clone(),
            fetch: Box::new(fetch),
            last,
        }
    }

    pub fn get(&self) -> Result<T> {
        let now = self.target.runs.get();
        if let Some((_, known)) = self.last.borrow().as_ref().filter(|(then, _)| *then == now) {
            return Ok(known.clone());
        }
        let fetched = (self.fetch)()?;
        self.last.replace(Some((now, fetched.clone())));
        Ok(fetched)
    }
}
