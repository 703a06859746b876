//! The program's own assemblies, in which a breakpoint may bind now or later.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::metadata::symbols::Assembly;
use crate::program;
use crate::runtime::modules::{Modules, has_framework_name};

/// An assembly that is not the framework's.
pub struct OwnAssembly {
    pub file_name: String,
    pub assembly: Arc<Assembly>,
    /// An assembly that is not loaded lies in the program's folder, and may be loaded later.
    pub is_loaded: bool,
}

/// Lists the program's own assemblies: those that are loaded, and then the others in the folder of the first.
pub fn own_assemblies(modules: &Modules) -> Vec<OwnAssembly> {
    let mut loaded = modules.all();
    loaded.retain(|module| !module.is_framework());

    let mut found = Vec::new();
    for module in &loaded {
        if let Ok(assembly) = module.assembly() {
            found.push(OwnAssembly {
                file_name: module.file_name(),
                assembly: assembly.clone(),
                is_loaded: true,
            });
        }
    }
    let Some(folder) = loaded.first().and_then(|first| first.path.parent()) else {
        return found;
    };
    for path in own_libraries_in(folder) {
        let file_name = path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        let is_listed = found.iter().any(|own| own.file_name == file_name);
        if !is_listed && let Some(assembly) = program::open_loaded(&path, Path::new("")) {
            found.push(OwnAssembly {
                file_name,
                assembly,
                is_loaded: false,
            });
        }
    }
    found
}

/// The DLLs in a folder that are not named as the framework's are, in the order of their names.
fn own_libraries_in(folder: &Path) -> Vec<PathBuf> {
    let Ok(entries) = folder.read_dir() else {
        return Vec::new();
    };
    let mut paths: Vec<_> = entries
        .flatten()
        .map(|entry| entry.path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "dll"))
        .filter(|path| !has_framework_name(path))
        .collect();
    paths.sort();
    paths
}
