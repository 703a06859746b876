//! The process whose values are being read.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::rc::Rc;

use anyhow::Result;

use super::definition::TypeFacts;
use crate::metadata::ecma::Id;
use crate::metadata::ecma::Token;
use crate::metadata::ecma::rows::TypeDef;
use crate::runtime::clr::{self, Cast};
use crate::runtime::modules::{Module, Modules};
use crate::runtime::omissions::Omissions;

/// The identity of a module, one of its definitions, and the identities of the type arguments.
type InstanceKey = (usize, Id<TypeDef>, Vec<usize>);

/// A process or a dump, with what has been learned about it.
pub struct Target {
    pub process: clr::Process,
    pub modules: Modules,
    /// Whether it is a dump, which may leave out any part of its process's memory.
    pub is_dump: Cell<bool>,
    /// The thread whose thread-static fields are meant.
    pub thread: RefCell<Option<clr::Thread>>,
    /// What the current answer lacks.
    pub omissions: Omissions,
    /// The ids of the threads that have been stepped or have run an evaluation.
    pub controlled_threads: RefCell<HashSet<u32>>,
    /// The ids of the threads that have been seen in managed code.
    pub started_threads: RefCell<HashSet<u32>>,
    /// The known types, by the identity of the runtime's object. The runtime has one object for each type.
    types: RefCell<HashMap<usize, Rc<TypeFacts>>>,
    /// The types that have been made of a definition. Their facts keep the objects of each key alive.
    pub(super) instances: RefCell<HashMap<InstanceKey, Rc<TypeFacts>>>,
    /// A number that goes up whenever the process is let run or is written to.
    epoch: Cell<u64>,
    runtime: clr::Runtime,
    /// The data access library, if it has been needed in this epoch.
    sos: RefCell<Option<clr::Sos>>,
    /// The static constructors on the threads' stacks, if they have been looked for in this epoch.
    running_constructors: RefCell<Option<Rc<[RunningConstructor]>>>,
}

/// A call of a static constructor.
pub(super) struct RunningConstructor {
    pub module: Rc<Module>,
    pub method: Token,
    pub type_arguments: Vec<clr::Type>,
}

impl Target {
    pub fn new(
        process: clr::Process,
        runtime: clr::Runtime,
        executable: &Path,
        files: clr::Files,
    ) -> Rc<Self> {
        let modules = Modules::new(process.clone(), executable, files);
        Rc::new(Self {
            process,
            modules,
            is_dump: Cell::new(false),
            thread: RefCell::default(),
            omissions: Omissions::default(),
            controlled_threads: RefCell::default(),
            started_threads: RefCell::default(),
            types: RefCell::default(),
            instances: RefCell::default(),
            epoch: Cell::new(0),
            runtime,
            sos: RefCell::default(),
            running_constructors: RefCell::default(),
        })
    }

    /// Makes every frame and value be fetched again. The runtime's objects keep copies of the target's
    /// memory, which a write makes stale.
    pub fn forget_values(&self) {
        self.epoch.set(self.epoch.get() + 1);
        self.sos.take();
        self.running_constructors.take();
    }

    /// Lets the process run, in answer to one callback or one `stop`.
    pub fn resume(&self) -> clr::Result<()> {
        self.forget_values();
        clr::read_cache::invalidate();
        self.process.resume(false).map(drop)
    }

    /// The data access library, for what ICorDebug does not tell.
    pub fn sos(&self) -> Result<clr::Sos> {
        cached(&self.sos, || self.process.open_sos(&self.runtime))
    }

    /// The static constructors that are running. `find` is called once in each epoch.
    pub(super) fn running_constructors(
        &self,
        find: impl FnOnce() -> Result<Vec<RunningConstructor>>,
    ) -> Result<Rc<[RunningConstructor]>> {
        cached(&self.running_constructors, || Ok(find()?.into()))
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

/// What a cell holds, which is first made if the cell is empty.
fn cached<T: Clone>(cell: &RefCell<Option<T>>, make: impl FnOnce() -> Result<T>) -> Result<T> {
    if let Some(known) = &*cell.borrow() {
        return Ok(known.clone());
    }
    let made = make()?;
    cell.replace(Some(made.clone()));
    Ok(made)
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
