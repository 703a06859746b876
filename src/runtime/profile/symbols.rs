//! Gives the addresses of a recording their methods and source lines.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;

use super::code_map::{self, Body, CodeMap};
use super::model::{Frame, Method};
use super::names;
use super::thread_times::Heading;
use crate::metadata::ecma::{DebugEntry, Token};
use crate::metadata::pdb::Pdb;
use crate::metadata::symbols::Assembly;
use crate::program::origins::{Origin, Origins, is_in_shared_framework};
use crate::program::{self};
use crate::runtime::modules::has_framework_name;

/// What stands for code of which the runtime has told nothing.
const UNKNOWN: &str = "(unknown code)";

/// What is known of one of the process's modules.
#[derive(Default)]
struct Module {
    is_own: bool,
    /// Only the user's own assemblies are opened, and only if the file is the recorded build.
    assembly: Option<Arc<Assembly>>,
    pdb: Option<Pdb>,
}

pub struct Symbols<'a> {
    code: &'a CodeMap,
    heading: &'a Heading,
    origins: Origins,
    modules: HashMap<u64, Module>,
    /// By address, the number of its frame. A stub has none.
    frames_by_address: HashMap<u64, Option<usize>>,
    frame_numbers: HashMap<Frame, usize>,
    method_numbers: HashMap<String, usize>,
    pub methods: Vec<Method>,
    pub frames: Vec<Frame>,
    /// Why names or lines are missing.
    pub notes: BTreeSet<String>,
}

impl<'a> Symbols<'a> {
    pub fn new(code: &'a CodeMap, heading: &'a Heading) -> Self {
        let mut origins = Origins::new(&heading.executable);
        let mut paths: Vec<_> = code
            .modules
            .values()
            .map(|module| reach(heading, &module.path))
            .collect();
        paths.sort();
        for path in paths.iter().filter(|path| !is_in_shared_framework(path)) {
            origins.note(path);
        }
        Self {
            code,
            heading,
            origins,
            modules: HashMap::default(),
            frames_by_address: HashMap::default(),
            frame_numbers: HashMap::default(),
            method_numbers: HashMap::default(),
            methods: Vec::new(),
            frames: Vec::new(),
            notes: BTreeSet::new(),
        }
    }

    /// The numbers of a stack's frames, outermost first. `addresses` has the innermost first.
    pub fn frames_of(&mut self, addresses: impl Iterator<Item = u64>) -> Vec<usize> {
        let mut frames: Vec<usize> = Vec::new();
        let mut is_under_machine = false;
        for address in addresses {
            let Some(frame) = self.frame_at(address) else {
                continue;
            };
            let method = self.frames[frame].method;
            let name = &self.methods[method].name;
            let is_repeated = frames
                .last()
                .is_some_and(|&last| self.frames[last].method == method);
            // Until its first await, an async method runs under its builder and under a stub of its own name.
            if names::starts_state_machine(name) {
                is_under_machine = true;
            } else if !(is_repeated && (std::mem::take(&mut is_under_machine) || name == UNKNOWN)) {
                is_under_machine = false;
                frames.push(frame);
            }
        }
        frames.reverse();
        frames
    }

    /// The frame that stands for CPU time during which no sample has found its thread at work.
    pub fn unseen_frame(&mut self) -> usize {
        self.add_frame("(code that no sample has seen)".to_owned(), false, None)
    }

    fn frame_at(&mut self, address: u64) -> Option<usize> {
        if let Some(&known) = self.frames_by_address.get(&address) {
            return known;
        }
        let number = match self.code.find(address) {
            Some((body, _)) if names::is_stub(&body.name) => None,
            Some((body, offset)) => Some(self.frame_in(body, offset)),
            None => Some(self.add_frame(UNKNOWN.to_owned(), false, None)),
        };
        self.frames_by_address.insert(address, number);
        number
    }

    fn frame_in(&mut self, body: &Body, offset: Option<u32>) -> usize {
        if !self.modules.contains_key(&body.module_id) {
            let recorded = self.code.modules.get(&body.module_id);
            let module = recorded
                .map(|recorded| self.open(recorded))
                .unwrap_or_default();
            self.modules.insert(body.module_id, module);
        }
        let module = &self.modules[&body.module_id];
        // A method that was generated while the program ran has no row.
        let method = Token::from_value(body.token)
            .filter(|token| token.row != 0)
            .and_then(Token::id);
        let written = module.assembly.as_ref().zip(method);
        let name = written.and_then(|(assembly, method)| assembly.name_for_frame(method).ok());
        let name = name.unwrap_or_else(|| names::method(&body.type_name, &body.name));
        let line = module
            .pdb
            .as_ref()
            .zip(method)
            .and_then(|(pdb, method)| match offset {
                Some(offset) => {
                    let (document, line) = pdb.line_at(method, offset)?;
                    Some((pdb.path(document).ok()?, line))
                }
                None => None,
            });
        // The compiler's `<Main>` only waits for an async `Main`.
        let is_own = module.is_own && method.is_some() && body.name != "<Main>";
        if is_own && offset.is_none() && module.pdb.is_some() {
            self.notes.insert(
                "Precompiled code of yours has no lines, since the runtime gives no map for it."
                    .to_owned(),
            );
        }
        self.add_frame(name, is_own, line)
    }

    fn add_frame(&mut self, name: String, is_own: bool, line: Option<(String, u32)>) -> usize {
        let method = *self.method_numbers.entry(name.clone()).or_insert_with(|| {
            self.methods.push(Method { name, is_own });
            self.methods.len() - 1
        });
        let frame = Frame { method, line };
        *self.frame_numbers.entry(frame.clone()).or_insert_with(|| {
            self.frames.push(frame);
            self.frames.len() - 1
        })
    }

    fn open(&mut self, recorded: &code_map::Module) -> Module {
        let path = reach(self.heading, &recorded.path);
        let is_own = !is_in_shared_framework(&path)
            && match self.origins.of(&path) {
                Origin::Project => true,
                Origin::Runtime | Origin::Package => false,
                Origin::Unlisted => !has_framework_name(&path),
            };
        let mut module = Module {
            is_own,
            ..Module::default()
        };
        if is_own && let Err(why) = module.read(&path, &self.heading.executable, recorded.pdb_id) {
            let name = path.file_name().unwrap_or_default().display();
            self.notes
                .insert(format!("{name} has no source lines: {why}."));
        }
        module
    }
}

impl Module {
    /// Opens the assembly and its PDB, or says why there are no lines.
    fn read(&mut self, path: &Path, executable: &Path, pdb_id: [u8; 16]) -> Result<(), String> {
        let assembly = program::open_loaded(path, executable).ok_or("its file was not found")?;
        let entries = assembly
            .image
            .debug_entries()
            .map_err(|cause| cause.to_string())?;
        let is_recorded = |entry: &DebugEntry| matches!(entry, DebugEntry::CodeView { guid, .. } if *guid == pdb_id);
        if entries.is_empty() {
            return Err("it was built without a PDB".to_owned());
        }
        if !entries.iter().any(is_recorded) {
            return Err("its file is another build than the recorded one".to_owned());
        }
        self.assembly = Some(assembly.clone());
        let pdb = assembly
            .pdb()
            .map_err(|cause| format!("its PDB is not used, since {cause}"))?;
        self.pdb = Some(pdb.ok_or("its PDB was not found")?);
        Ok(())
    }
}

/// Our path to a file that the recorded process has named.
fn reach(heading: &Heading, recorded: &str) -> PathBuf {
    // The recording may come from Windows, and every system takes a slash.
    let path = PathBuf::from(recorded.replace('\\', "/"));
    let in_container = heading.root.as_ref().zip(path.strip_prefix("/").ok());
    match in_container {
        Some((root, relative)) if root.exists() => root.join(relative),
        _ => path,
    }
}
