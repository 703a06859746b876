//! Finds the source files of the user's own code in a test project's output.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;

use crate::program::assemblies::open_assembly;
use crate::program::file_names::has_extension;
use crate::program::origins::{Origin, Origins};
use crate::program::path::paths_in;

/// The paths that the PDBs beside a test assembly record, less those of packages. A stack trace has the same paths.
pub fn own_sources(test_assembly: &Path) -> HashSet<String> {
    let mut origins = Origins::new(test_assembly);
    origins.note(test_assembly);
    let folder = test_assembly.with_file_name("");
    let mut sources = HashSet::new();
    for path in paths_in(&folder).into_iter().flatten() {
        let is_own = has_extension(&path, &["dll"])
            && matches!(origins.of(&path), Origin::Project | Origin::Unlisted);
        // The runtime finds no lines for such a file either, so no stack trace has any from it.
        if is_own && let Err(cause) = add_sources(&path, &mut sources) {
            log::debug!("{} has no sources: {cause:#}", path.display());
        }
    }
    sources
}

fn add_sources(path: &Path, sources: &mut HashSet<String>) -> Result<()> {
    let (_, assembly) = open_assembly(path)?;
    if let Some(pdb) = assembly.pdb()? {
        for document in pdb.documents() {
            sources.insert(pdb.path(document)?);
        }
    }
    Ok(())
}
