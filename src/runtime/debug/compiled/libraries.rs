//! The assemblies that an expression is compiled against: those that the program has loaded, and those that it can.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::rc::{Rc, Weak};

use anyhow::{Context, Result};

use super::loading::ASSEMBLY_PREFIX;
use crate::metadata::ecma::rows::AssemblyRef;
use crate::runtime::inspect::Frame;
use crate::runtime::modules::Module;
use crate::runtime::values::{Item, Sequence, Target, Type};

/// The setting in which the host lists the assemblies of the program and of its frameworks.
const TRUSTED_ASSEMBLIES: &str = "TRUSTED_PLATFORM_ASSEMBLIES";
const PATH_SEPARATOR: char = if cfg!(windows) { ';' } else { ':' };
/// The most characters of that list that are read.
const MAX_LIST: usize = 4 << 20;

#[derive(Default)]
pub struct Libraries {
    /// The host's list, once it has been read.
    trusted: Option<Vec<PathBuf>>,
    /// The file to which a module's metadata has been copied.
    copies: Vec<(Weak<Module>, PathBuf)>,
}

impl Libraries {
    /// The files for an expression in a frame. Of several assemblies that have one name, the first is meant.
    /// Copies are made in `folder`.
    pub fn for_frame(&mut self, frame: &Frame, folder: &Path) -> Result<Vec<PathBuf>> {
        let home = &frame.module;
        let mut modules = frame.target.modules.all();
        modules.retain(|module| {
            module.assembly().is_ok() && !module.file_name().starts_with(ASSEMBLY_PREFIX)
        });
        // A plug-in has its own copies of libraries, and those lie beside it.
        modules.sort_by_key(|module| {
            let is_elsewhere = module.path.parent() != home.path.parent();
            (!Rc::ptr_eq(module, home), is_elsewhere)
        });
        let mut files = Vec::new();
        for module in &modules {
            files.push(self.file_of(module, folder)?);
        }
        if self.trusted.is_none() {
            self.trusted = Some(trusted_assemblies(&frame.target)?);
        }
        let loaded: HashSet<_> = modules.iter().map(|module| &module.path).collect();
        let loadable = self.trusted.iter().flatten().cloned();
        let loadable = loadable.chain(references_beside(home)?);
        files.extend(loadable.filter(|path| !loaded.contains(path)));
        // JSON can hold only a path that is Unicode.
        files.retain(|path| path.to_str().is_some());
        Ok(files)
    }

    /// The file that has a module's metadata. The program's own files may have been rebuilt since they were loaded,
    /// or may not exist, so their metadata is copied from what the debugger has read.
    fn file_of(&mut self, module: &Rc<Module>, folder: &Path) -> Result<PathBuf> {
        if module.is_framework() && module.path.is_absolute() && module.path.is_file() {
            return Ok(module.path.clone());
        }
        let mut copies = self.copies.iter();
        if let Some((_, path)) = copies.find(|(own, _)| own.as_ptr() == Rc::as_ptr(module)) {
            return Ok(path.clone());
        }
        let path = folder.join(format!("{}.metadata", self.copies.len()));
        let metadata = module.assembly()?.image.metadata()?.read()?;
        std::fs::write(&path, metadata)
            .with_context(|| format!("cannot write in {}", folder.display()))?;
        self.copies.push((Rc::downgrade(module), path.clone()));
        Ok(path)
    }
}

/// Reads the host's list from the program's memory, so that an expression with a mistake runs no code at all.
fn trusted_assemblies(target: &Rc<Target>) -> Result<Vec<PathBuf>> {
    const UNREADABLE: &str = "the program's list of assemblies cannot be read";
    let context = Type::core(target, "System.AppContext")?;
    let field = context.static_field("s_dataStore").context(UNREADABLE)?;
    let settings = Sequence::of(&context.static_value(field))?.context(UNREADABLE)?;
    for setting in settings.items_from(0) {
        if let Item::Pair(name, list) = setting?
            && name.text(TRUSTED_ASSEMBLIES.len() + 1)?.as_deref() == Some(TRUSTED_ASSEMBLIES)
        {
            let list = list.text(MAX_LIST)?.unwrap_or_default();
            let paths = list.split(PATH_SEPARATOR).filter(|path| !path.is_empty());
            return Ok(paths
                .map(|path| target.modules.locate(Path::new(path)))
                .collect());
        }
    }
    // A host need not give a list. What the program has loaded is then all that is known.
    Ok(Vec::new())
}

/// The assemblies that a module refers to and that lie in its folder. The host does not list a plug-in's.
fn references_beside(module: &Module) -> Result<Vec<PathBuf>> {
    let tables = &module.assembly()?.tables;
    let mut paths = Vec::new();
    for row in tables.rows::<AssemblyRef>() {
        let name = tables.string(row?.1.name)?;
        let path = module.path.with_file_name(format!("{name}.dll"));
        if path.is_absolute() && path.parent() == module.path.parent() && path.is_file() {
            paths.push(path);
        }
    }
    Ok(paths)
}
