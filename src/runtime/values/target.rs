//! The process whose values are being read.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::rc::Rc;

use anyhow::Result;

use super::definition::TypeFacts;
use crate::runtime::clr::{self, Cast};
use crate::runtime::modules::Modules;
use crate::runtime::omissions::Omissions;

/// A process or a dump, with what has been learned about it.
pub struct Target {
    pub process: clr::Process,
    pub modules: Modules,
    /// The thread whose thread-static fields are meant.
    pub thread: RefCell<Option<clr::Thread>>,
    /// What the current answer lacks.
    pub omissions: Omissions,
    /// The ids of the threads that have been stepped or have run an evaluation.
    pub controlled_threads: RefCell<HashSet<u32>>,
    /// The known types, by the identity of the runtime's object. The runtime has one object for each type.
    types: RefCell<HashMap<usize, Rc<TypeFacts>>>,
    /// A number that goes up whenever the process is let run or is written to.
    epoch: Cell<u64>,
}

impl Target {
    pub fn new(process: clr::Process, executable: &Path, files: clr::Files) -> Rc<Self> {
        let modules = Modules::new(process.clone(), executable, files);
        Rc::new(Self {
            process,
            modules,
            thread: RefCell::default(),
            omissions: Omissions::default(),
            controlled_threads: RefCell::default(),
            types: RefCell::default(),
            epoch: Cell::new(0),
        })
    }

    /// Makes every frame and value be fetched again. The runtime's objects keep copies of the target's
    /// memory, which a write makes stale.
    pub fn forget_values(&self) {
        self.epoch.set(self.epoch.get() + 1);
    }

    /// Lets the process run, in answer to one callback or one `stop`.
    pub fn resume(&self) -> clr::Result<()> {
        self.forget_values();
        clr::read_cache::invalidate();
        self.process.resume(false).map(drop)
    }

    /// The facts about one of the runtime's types, which are read the first time that it is met.
    pub(super) fn type_facts(&self, raw: clr::Type) -> Result<Rc<TypeFacts>> {
        let identity = raw.identity();
        if let Some(known) = self.types.borrow().get(&identity) {
            return Ok(known.clone());
        }
        let facts = Rc::new(TypeFacts::read(&self.modules, raw)?);
        self.types.borrow_mut().insert(identity, facts.clone());
        Ok(facts)
    }
}

/// One of the runtime's frames or values, with a function that fetches it again.
///
/// The runtime's own objects die whenever the process runs, even for an evaluation.
pub struct Refetchable<T> {
    pub target: Rc<Target>,
    fetch: Box<dyn Fn() -> Result<T>>,
    /// What was fetched last, with the target's epoch at that time.
    cached: RefCell<Option<(u64, T)>>,
}

impl<T: Clone> Refetchable<T> {
    /// `known` is the current object, if the caller has it already.
    pub fn new(
        target: &Rc<Target>,
        known: Option<T>,
        fetch: impl Fn() -> Result<T> + 'static,
    ) -> Self {
        Self {
            target: target.clone(),
            fetch: Box::new(fetch),
            cached: RefCell::new(known.map(|known| (target.epoch.get(), known))),
        }
    }

    pub fn get(&self) -> Result<T> {
        let now = self.target.epoch.get();
        if let Some((epoch, known)) = &*self.cached.borrow()
            && *epoch == now
        {
            return Ok(known.clone());
        }
        let fetched = (self.fetch)()?;
        self.cached.replace(Some((now, fetched.clone())));
        Ok(fetched)
    }
}
