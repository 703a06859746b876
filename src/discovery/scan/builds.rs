//! The copies and builds of an assembly that a scan comes across, and which of them are preferred.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::classes::{self, Candidate};
use super::options::Options;
use super::registrations::{self, Registration};
use crate::discovery::source_lines::SourceLines;
use crate::metadata::symbols::Assembly;
use crate::metadata::{Error, Result};
use crate::program;

/// What one file holds, before that is compared with the other files.
pub struct Build {
    pub path: PathBuf,
    /// The assembly's name.
    pub name: String,
    pub candidates: Vec<Candidate>,
    pub registrations: Vec<Registration>,
    pub assembly: Arc<Assembly>,
    /// Whether the file is a reference assembly, which has no code.
    pub is_reference: bool,
    /// Whether the file lies under `obj`. Only [`group`] sets this.
    pub is_intermediate: bool,
    /// Why the PDB gave no source lines, if it failed.
    pub pdb_failure: Option<Error>,
}

/// The builds of each assembly in the order of preference, by the assembly's name in lower case.
pub type BuildGroups = BTreeMap<String, Vec<Build>>;

impl Build {
    /// Reads an assembly's marked classes and its registrations.
    pub fn read(assembly: &Arc<Assembly>, path: PathBuf, options: Options<'_>) -> Result<Self> {
        let mut lines = SourceLines::new(assembly, options.source_lines);
        let candidates = classes::read(assembly, &mut lines)?;
        Ok(Self {
            path,
            name: assembly.name()?.into_owned(),
            registrations: registrations::read(assembly)?,
            is_reference: assembly.is_reference()?,
            is_intermediate: false,
            assembly: assembly.clone(),
            candidates,
            pdb_failure: lines.into_failure(),
        })
    }

    /// The file's path from the root of the scan.
    pub fn relative_path(&self, root: &Path) -> String {
        program::relative(&self.path, root)
            .to_string_lossy()
            .into_owned()
    }

    /// Whether the assembly has an entry point.
    pub fn is_program(&self) -> bool {
        self.assembly
            .image
            .entry_point()
            .is_ok_and(|token| token != 0)
    }
}

/// Groups the builds by assembly. Those outside `obj` are preferred, and then those whose paths sort first.
/// Reference assemblies are kept only where there is no other build.
pub fn group(mut builds: Vec<Build>, root: &Path) -> BuildGroups {
    for build in &mut builds {
        build.is_intermediate = portable(&build.relative_path(root))
            .split('/')
            .any(|folder| folder.eq_ignore_ascii_case("obj"));
    }
    builds.sort_by_cached_key(|build| {
        (
            build.is_reference,
            build.is_intermediate,
            portable(&build.relative_path(root)),
            build.path.clone(),
        )
    });
    let mut groups = BuildGroups::new();
    for build in builds {
        let group = groups.entry(build.name.to_lowercase()).or_default();
        if !build.is_reference || group.iter().all(|other| other.is_reference) {
            group.push(build);
        }
    }
    groups
}

/// A path with `/` between its folders, which sorts alike on every platform.
pub fn portable(path: &str) -> String {
    path.replace(std::path::MAIN_SEPARATOR, "/")
}
