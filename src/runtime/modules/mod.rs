//! The target's modules, each with its assembly and PDB from our own reader.

mod ownership;

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Context, Result, bail};

use self::ownership::Ownership;
pub use self::ownership::has_framework_name;
use super::clr::{self, CORE_LIBRARY, Cast, Files};
use crate::metadata::Source;
use crate::metadata::ecma::Id;
use crate::metadata::ecma::rows::{MethodDef, TypeDef};
use crate::metadata::pdb::Pdb;
use crate::metadata::symbols::Assembly;
use crate::program::origins::{Origin, is_in_shared_framework};
use crate::program::{self, Location};
use crate::support::text;

/// How many of an image's first bytes are compared with its file's. They hold the PE header's build stamp.
const STAMPED_BYTES: usize = 0x90;

/// One module that the target has loaded. Its metadata and PDB are read when first needed.
pub struct Module {
    pub raw: clr::Module,
    pub path: PathBuf,
    /// Every method and IL offset at which it has had a breakpoint.
    pub patched: RefCell<HashSet<(Id<MethodDef>, u32)>>,
    /// Whether a step has begun in it although it is a dependency. It then counts as the user's.
    pub is_visited: Cell<bool>,
    ownership: Rc<Ownership>,
    origin: OnceCell<Origin>,
    microsoft_types: OnceCell<HashSet<String>>,
    process: clr::Process,
    /// The target's program, which holds the module if it is a single file.
    executable: Rc<Path>,
    files: Rc<Files>,
    /// The metadata if there is any, or why its file could not be fetched.
    assembly: OnceCell<Result<Option<Arc<Assembly>>, String>>,
    /// The PDB if there is one, or what is wrong with it.
    pdb: OnceCell<Result<Option<Pdb>, PdbFault>>,
    method_names: RefCell<HashMap<Id<MethodDef>, String>>,
    methods_by_name: RefCell<HashMap<String, Vec<Id<MethodDef>>>>,
}

/// Why a module's PDB is not used, in words.
enum PdbFault {
    Unusable(String),
    NotFetched(String),
}

impl Module {
    pub fn file_name(&self) -> String {
        self.path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    }

    /// The module's metadata. This fails for code that was generated while the program ran.
    pub fn assembly(&self) -> Result<&Arc<Assembly>> {
        let open = || self.open().map_err(|cause| format!("{cause:#}"));
        let failure = || format!("the metadata of {} cannot be read", self.file_name());
        match self.assembly.get_or_init(open) {
            Ok(assembly) => assembly.as_ref().with_context(failure),
            Err(cause) => bail!("{}: {cause}", failure()),
        }
    }

    /// Reads the metadata from the module's file, from another file of its build, or else from the target's memory.
    fn open(&self) -> Result<Option<Arc<Assembly>>> {
        let (Ok(false), Ok(base)) = (self.raw.is_dynamic(), self.raw.base()) else {
            return Ok(None);
        };
        if let Some(assembly) = self.open_file(base) {
            return Ok(Some(assembly));
        }
        match self.open_same_build(base) {
            Ok(Some(assembly)) => Ok(Some(assembly)),
            absent => match self.open_in_memory(base) {
                Some(assembly) => Ok(Some(assembly)),
                None => absent,
            },
        }
    }

    /// Opens the module's file, unless that has been rebuilt since it was loaded at `base`, and so describes other code.
    fn open_file(&self, base: u64) -> Option<Arc<Assembly>> {
        let file = program::open_loaded(&self.path, &self.executable)?;
        let is_rebuilt = match self.process.read(base, STAMPED_BYTES) {
            Ok(loaded) => loaded.starts_with(b"MZ") && !file.image.head().starts_with(&loaded),
            Err(_) => false,
        };
        if is_rebuilt { None } else { Some(file) }
    }

    /// Opens a file that has the build id of the image at `base`, which may have to be fetched.
    fn open_same_build(&self, base: u64) -> Result<Option<Arc<Assembly>>> {
        let read = |offset, len| self.process.read(base.checked_add(offset)?, len).ok();
        // What was loaded from bytes has only a name, and was never a file that a server could have.
        let build_id = clr::build_id_in_memory(read).filter(|_| self.path.is_absolute());
        let Some(build_id) = build_id else {
            return Ok(None);
        };
        let Some(path) = self.files.locate_build(&self.path, &build_id)? else {
            return Ok(None);
        };
        let folder = Location::File(self.path.clone()).folder();
        Ok(Assembly::open(Source::open(&path)?, folder)?)
    }

    fn open_in_memory(&self, base: u64) -> Option<Arc<Assembly>> {
        let size = self.raw.size().ok()? as usize;
        let image = self.process.read(base, size).ok()?;
        let folder = Location::File(self.path.clone()).folder();
        Assembly::open(Source::from_bytes(image), folder).ok()?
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
            Err(PdbFault::NotFetched(cause)) => Some(format!(
                "the PDB of {} could not be fetched: {cause}",
                self.file_name()
            )),
            Err(PdbFault::Unusable(cause)) => Some(format!(
                "the PDB of {} is not used: {cause}. Rebuild, or copy the PDB of this build",
                self.file_name()
            )),
        }
    }

    fn read_pdb(&self) -> &Result<Option<Pdb>, PdbFault> {
        self.pdb.get_or_init(|| match self.assembly() {
            Ok(assembly) => self.find_pdb(assembly),
            Err(_) => match self.assembly.get() {
                Some(Err(cause)) => Err(PdbFault::NotFetched(format!(
                    "its assembly is missing: {cause}"
                ))),
                _ => Ok(None),
            },
        })
    }

    /// The PDB that is in or beside the assembly, or else one that is fetched.
    /// Microsoft's are never fetched: there are many, and without a `deps.json` each would count as the user's code.
    fn find_pdb(&self, assembly: &Assembly) -> Result<Option<Pdb>, PdbFault> {
        let own = assembly
            .pdb()
            .map_err(|cause| PdbFault::Unusable(cause.to_string()));
        if matches!(own, Ok(Some(_))) || self.is_microsofts() {
            return own;
        }
        match self.files.locate_pdb(&assembly.image) {
            Ok(Some(pdb)) => Ok(Some(pdb)),
            Err(cause) if own.is_ok() => Err(PdbFault::NotFetched(format!("{cause:#}"))),
            Ok(None) | Err(_) => own,
        }
    }

    /// Whether it is the runtime's or has one of Microsoft's names, and is not known to be the program's.
    fn is_microsofts(&self) -> bool {
        match self.origin() {
            Origin::Runtime => true,
            Origin::Project => false,
            Origin::Package | Origin::Unlisted => {
                has_framework_name(&self.path) || self.file_name().starts_with("Microsoft.")
            }
        }
    }

    /// What has supplied it. A module that the user has claimed counts as built with the program.
    fn origin(&self) -> Origin {
        if self.ownership.is_claimed(&self.path) {
            return Origin::Project;
        }
        *self
            .origin
            .get_or_init(|| self.ownership.origin_of(&self.path))
    }

    /// Whether it is part of .NET: of the runtime, or of a package without a PDB in which .NET ships more of itself.
    pub fn is_framework(&self) -> bool {
        match self.origin() {
            Origin::Runtime => true,
            Origin::Project => false,
            Origin::Package | Origin::Unlisted => {
                has_framework_name(&self.path) && self.pdb().is_none()
            }
        }
    }

    /// Whether NuGet or the runtime has supplied it, and the user has not claimed it.
    pub fn is_dependency(&self) -> bool {
        matches!(self.origin(), Origin::Package | Origin::Runtime)
    }

    /// Whether steps stop in it unless told otherwise.
    pub fn is_user_code(&self) -> bool {
        (self.is_visited.get() || !self.is_dependency()) && self.pdb().is_some()
    }

    /// The full names of its top-level types in Microsoft's namespaces, without their arities.
    pub fn microsoft_types(&self) -> &HashSet<String> {
        self.microsoft_types.get_or_init(|| {
            let Ok(assembly) = self.assembly() else {
                return HashSet::new();
            };
            let full_name = |id: Id<TypeDef>| {
                let (namespace, name) = assembly.short_name(id.token()).ok()?;
                let name = name.split(|&byte| byte == b'`').next()?;
                let is_wanted = namespace.starts_with(b"Microsoft.");
                is_wanted.then(|| text::decode(&[namespace, b".", name].concat()))
            };
            let types = assembly.tables.ids::<TypeDef>();
            types.filter_map(full_name).collect()
        })
    }

    /// The methods of this name in all of the module's types.
    pub fn methods_named(&self, name: &str) -> Vec<Id<MethodDef>> {
        let search = || {
            self.assembly()
                .map(|assembly| assembly.methods_named(name))
                .unwrap_or_default()
        };
        let mut known = self.methods_by_name.borrow_mut();
        known.entry(name.to_owned()).or_insert_with(search).clone()
    }

    /// The full name that the programmer would give the code of this method.
    pub fn method_name(&self, method: Id<MethodDef>) -> String {
        let mut names = self.method_names.borrow_mut();
        names
            .entry(method)
            .or_insert_with(|| self.read_method_name(method))
            .clone()
    }

    /// A method's name from the metadata, or else the module's name and the method's token.
    fn read_method_name(&self, method: Id<MethodDef>) -> String {
        if let Ok(assembly) = self.assembly()
            && let Ok(name) = assembly.name_for_frame(method)
        {
            return name;
        }
        format!("{}!{:#x}", self.file_name(), method.token().value())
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
        let pending = state.and_then(|state| awaits.get(state));
        Ok((method, pending.map(|pending| pending.resumes)))
    }

    /// The source file and line of an IL offset, if the PDB says.
    pub fn file_and_line(&self, method: Id<MethodDef>, offset: u32) -> Option<(String, u32)> {
        let (document, line) = self.pdb()?.line_at(method, offset)?;
        Some((self.pdb()?.path(document).ok()?, line))
    }

    /// The runtime's object for a method.
    pub fn function(&self, method: Id<MethodDef>) -> clr::Result<clr::Function> {
        self.raw.function(method.token().value())
    }
}

/// The modules that the target has loaded.
pub struct Modules {
    process: clr::Process,
    executable: Rc<Path>,
    files: Rc<Files>,
    ownership: Rc<Ownership>,
    loaded: RefCell<Vec<Rc<Module>>>,
}

impl Modules {
    pub fn new(process: clr::Process, executable: &Path, files: Files) -> Self {
        let executable = files.locate(executable);
        Self {
            process,
            ownership: Rc::new(Ownership::new(&executable)),
            executable: executable.into(),
            files: Rc::new(files),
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
        let path = self.path_of(&raw);
        self.ownership.origins.borrow_mut().note(&path);
        // The target's own path is asked, since a dump's runtime may lie in any folder of this machine.
        let origin = if is_in_shared_framework(Path::new(&raw.path().unwrap_or_default())) {
            OnceCell::from(Origin::Runtime)
        } else {
            OnceCell::new()
        };
        let module = Rc::new(Module {
            path,
            origin,
            ownership: self.ownership.clone(),
            is_visited: Cell::new(false),
            microsoft_types: OnceCell::new(),
            raw,
            patched: RefCell::default(),
            process: self.process.clone(),
            executable: self.executable.clone(),
            files: self.files.clone(),
            assembly: OnceCell::new(),
            pdb: OnceCell::new(),
            method_names: RefCell::default(),
            methods_by_name: RefCell::default(),
        });
        self.loaded.borrow_mut().push(module.clone());
        module
    }

    /// The path by which this process reaches a module's file, or only a file name if the module has no file.
    fn path_of(&self, raw: &clr::Module) -> PathBuf {
        let mut path = PathBuf::from(raw.path().unwrap_or_default());
        if path.is_absolute() {
            return self.files.locate(&path);
        }
        // What is loaded from a single file or from memory is known by its assembly's name alone.
        let is_dynamic = raw.is_dynamic().unwrap_or(true);
        if !is_dynamic && path.extension().is_none_or(|extension| extension != "dll") {
            path.as_mut_os_string().push(".dll");
        }
        path
    }

    /// The path by which this process reaches a file that the target has named.
    pub fn locate(&self, path: &Path) -> PathBuf {
        self.files.locate(path)
    }

    /// Makes the modules of these names the user's own, now and when they load. Gives a warning for each name that
    /// matches none.
    pub fn claim(&self, names: Vec<String>) -> Vec<String> {
        let loaded = self.all().iter().map(|module| module.file_name()).collect();
        self.ownership.claim(names, loaded)
    }

    /// Forgets a module that the target has unloaded.
    pub fn remove(&self, module: &Rc<Module>) {
        self.loaded
            .borrow_mut()
            .retain(|other| !Rc::ptr_eq(other, module));
    }

    /// All the modules, in the order in which they were loaded.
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
