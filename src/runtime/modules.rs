//! The target's modules, each with its assembly and PDB from our own reader.

use std::cell::{OnceCell, RefCell};
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::clr::{self, CORE_LIBRARY, Cast, Files};
use crate::metadata::Source;
use crate::metadata::ecma::Id;
use crate::metadata::ecma::rows::{MethodDef, TypeDef};
use crate::metadata::pdb::Pdb;
use crate::metadata::symbols::Assembly;
use crate::program::{self, Location};

/// Holds the PE header's build stamp.
const STAMPED_BYTES: usize = 0x90;

pub struct Module {
    pub raw: clr::Module,
    pub path: PathBuf,
    /// Every method and IL offset at which it has had a breakpoint.
    pub patched: RefCell<HashSet<(Id<MethodDef>, u32)>>,
    process: clr::Process,
    executable: Rc<Path>,
    assembly: OnceCell<Option<Arc<Assembly>>>,
    pdb: OnceCell<Result<Option<Pdb>, String>>,
    method_names: RefCell<HashMap<Id<MethodDef>, String>>,
}

/// Whether an assembly's file is named as those of .NET and its extensions are.
pub fn has_framework_name(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    ["System.", "Microsoft.", "netstandard.", "mscorlib."]
        .iter()
        .any(|prefix| name.starts_with(prefix))
}

impl Module {
    pub fn file_name(&self) -> String {
        self.path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    }

    /// Fails for code that was generated while the program ran.
    pub fn assembly(&self) -> Result<&Arc<Assembly>> {
        let assembly = self.assembly.get_or_init(|| self.open()).as_ref();
        assembly.with_context(|| format!("the metadata of {} cannot be read", self.file_name()))
    }

    fn open(&self) -> Option<Arc<Assembly>> {
        if self.raw.is_dynamic().ok()? {
            return None;
        }
        // A file that has been rebuilt since it was loaded describes other code.
        let base = self.raw.base().ok()?;
        let loaded = self
            .process
            .read(base, STAMPED_BYTES)
            .ok()
            .filter(|head| head.starts_with(b"MZ"));
        let is_loaded = |file: &Arc<Assembly>| {
            loaded
                .as_ref()
                .is_none_or(|head| file.image.head().starts_with(head))
        };
        program::open_loaded(&self.path, &self.executable)
            .filter(is_loaded)
            .or_else(|| {
                let image = self
                    .process
                    .read(base, self.raw.size().ok()? as usize)
                    .ok()?;
                Assembly::open(
                    Source::from_bytes(image),
                    Location::File(self.path.clone()).folder(),
                )
                .ok()?
            })
    }

    pub fn pdb(&self) -> Option<&Pdb> {
        self.read_pdb().as_ref().ok()?.as_ref()
    }

    /// Why there are no source lines or names of locals, if there are none.
    pub fn pdb_problem(&self) -> Option<String> {
        match self.read_pdb() {
            Ok(Some(_)) => None,
            Ok(None) => Some(format!(
                "{} has no PDB, so it has no source lines and its locals no names",
                self.file_name()
            )),
            Err(cause) => Some(format!(
                "the PDB of {} is not used: {cause}. Rebuild, or copy the PDB of this build",
                self.file_name()
            )),
        }
    }

    fn read_pdb(&self) -> &Result<Option<Pdb>, String> {
        self.pdb.get_or_init(|| {
            self.assembly().map_or(Ok(None), |assembly| {
                assembly.pdb().map_err(|cause| cause.to_string())
            })
        })
    }

    pub fn is_framework(&self) -> bool {
        has_framework_name(&self.path) && self.pdb().is_none()
    }

    /// Whether steps stop in it unless told otherwise.
    pub fn is_user_code(&self) -> bool {
        self.pdb().is_some()
    }

    /// The full name that the programmer would give the code of this method.
    pub fn method_name(&self, method: Id<MethodDef>) -> String {
        let find = || {
            self.assembly()
                .ok()
                .and_then(|assembly| assembly.name_for_frame(method).ok())
        };
        let or_token = || {
            find().unwrap_or_else(|| format!("{}!{:#x}", self.file_name(), method.token().value()))
        };
        self.method_names
            .borrow_mut()
            .entry(method)
            .or_insert_with(or_token)
            .clone()
    }

    /// A state machine's `MoveNext`, and the IL offset at which it goes on from a state, if the PDB says.
    pub fn resumption(
        &self,
        machine: Id<TypeDef>,
        state: Option<usize>,
    ) -> Result<(Id<MethodDef>, Option<u32>)> {
        let method = self
            .assembly()?
            .move_next_of(machine)?
            .context("it has no MoveNext")?;
        let awaits = self
            .pdb()
            .and_then(|pdb| pdb.awaits(method).ok())
            .unwrap_or_default();
        Ok((
            method,
            state
                .and_then(|state| awaits.get(state))
                .map(|pending| pending.resumes),
        ))
    }

    pub fn file_and_line(&self, method: Id<MethodDef>, offset: u32) -> Option<(String, u32)> {
        let (document, line) = self.pdb()?.line_at(method, offset)?;
        Some((self.pdb()?.path(document).ok()?, line))
    }

    pub fn function(&self, method: Id<MethodDef>) -> clr::Result<clr::Function> {
        self.raw.function(method.token().value())
    }
}

pub struct Modules {
    process: clr::Process,
    executable: Rc<Path>,
    files: Files,
    loaded: RefCell<Vec<Rc<Module>>>,
}

impl Modules {
    pub fn new(process: clr::Process, executable: &Path, files: Files) -> Self {
        Self {
            process,
            executable: files.locate(executable).into(),
            files,
            loaded: RefCell::default(),
        }
    }

    /// The module for the runtime's object, which is noted if it is new.
    pub fn of(&self, raw: clr::Module) -> Rc<Module> {
        if let Some(known) = self
            .loaded
            .borrow()
            .iter()
            .find(|module| module.raw.identity() == raw.identity())
        {
            return known.clone();
        }
        let mut path = PathBuf::from(raw.path().unwrap_or_default());
        // What is loaded from a single file or from memory is known by its assembly's name alone.
        if path.is_relative()
            && !raw.is_dynamic().unwrap_or(true)
            && path.extension().is_none_or(|end| end != "dll")
        {
            path.as_mut_os_string().push(".dll");
        }
        let module = Rc::new(Module {
            path: if path.is_absolute() {
                self.files.locate(&path)
            } else {
                path
            },
            raw,
            patched: RefCell::default(),
            process: self.process.clone(),
            executable: self.executable.clone(),
            assembly: OnceCell::new(),
            pdb: OnceCell::new(),
            method_names: RefCell::default(),
        });
        self.loaded.borrow_mut().push(module.clone());
        module
    }

    pub fn remove(&self, module: &Rc<Module>) {
        self.loaded
            .borrow_mut()
            .retain(|other| !Rc::ptr_eq(other, module));
    }

    /// In the order in which they were loaded.
    pub fn all(&self) -> Vec<Rc<Module>> {
        self.loaded.borrow().clone()
    }

    pub fn core_library(&self) -> Result<Rc<Module>> {
        let loaded = self.loaded.borrow();
        loaded
            .iter()
            .find(|module| module.path.ends_with(CORE_LIBRARY))
            .cloned()
            .context("the runtime has not started")
    }
}
