//! Finds the files that a target names.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};

use crate::metadata::Source;
use crate::metadata::ecma::{DebugEntry, Image};
use crate::metadata::pdb::Pdb;
use crate::runtime::clr::dump::images;
use crate::runtime::clr::file_names::is_named;
use crate::runtime::clr::platform::RUNTIME_LIBRARY;
use crate::runtime::symbol_server::{ImageFormat, Key, SymbolStore};

/// Where the files that a target names are to be found on this machine.
#[derive(Clone, Default)]
pub struct Files {
    /// The target's root folder, if it differs from ours, as in a container.
    pub root: Option<PathBuf>,
    /// The folder of the target's runtime, and that of the same runtime on this machine.
    pub runtime: Option<(PathBuf, PathBuf)>,
    /// A folder in which to look for a file that is not at its own path.
    pub beside: Option<PathBuf>,
    /// The cache and the symbol servers. Only a dump file has them, so no process is ever paused for a download.
    pub store: Option<Arc<SymbolStore>>,
}

impl Files {
    /// Turns an absolute path that the target uses into the path of the same file under its root folder.
    pub fn reach(&self, path: &Path) -> PathBuf {
        match (&self.root, path.strip_prefix("/")) {
            (Some(root), Ok(relative)) if !path.starts_with(root) => root.join(relative),
            _ => path.to_owned(),
        }
    }

    /// The places for a target's file: in the local runtime's folder, at its own path, and in the folder `beside`.
    fn places(&self, path: &Path) -> impl Iterator<Item = PathBuf> {
        let in_local_runtime = self
            .runtime
            .as_ref()
            .and_then(|(of_target, local)| Some(local.join(path.strip_prefix(of_target).ok()?)));
        let beside = self.beside.as_ref().zip(path.file_name());
        let beside = beside.map(|(folder, name)| folder.join(name));
        [in_local_runtime, Some(self.reach(path)), beside]
            .into_iter()
            .flatten()
    }

    /// Looks for a target's file on this machine, whatever its build. If there is none, this gives its own path.
    pub fn locate(&self, path: &Path) -> PathBuf {
        let found = self.places(path).find(|place| place.is_file());
        found.unwrap_or_else(|| self.reach(path))
    }

    /// Looks for one build of an assembly or a library on this machine, and fetches it if it is not there.
    pub fn locate_build(&self, path: &Path, build_id: &[u8]) -> Result<Option<PathBuf>> {
        let local = self
            .places(path)
            .find(|place| images::has_build_id(place, build_id));
        let (None, Some(store), Some(key)) = (&local, &self.store, image_key(path, build_id))
        else {
            return Ok(local);
        };
        store.file(&key, &|_, file| {
            let own_id = images::build_id_of_file(file);
            ensure!(own_id.is_some(), "it is no assembly or library");
            ensure!(
                own_id.as_deref() == Some(build_id),
                "it is from another build"
            );
            ensure!(images::is_whole(file), "it is cut short or damaged");
            Ok(())
        })
    }

    /// Looks beside the dump for the PDB of an assembly, and fetches it if it is not there.
    pub fn locate_pdb(&self, image: &Image) -> Result<Option<Pdb>> {
        let Some(store) = &self.store else {
            return Ok(None);
        };
        let Some(key) = pdb_key(image)? else {
            return Ok(None);
        };
        let read = |file: Source| Pdb::of(image, |_| Some(Ok(file.clone())));
        if let Some(folder) = &self.beside
            && let Ok(Some(pdb)) = Source::open(&folder.join(&key.name)).and_then(read)
        {
            return Ok(Some(pdb));
        }
        match store.file(&key, &|_, file| Ok(read(file.clone()).map(drop)?))? {
            Some(path) => Ok(read(Source::open(&path)?)?),
            None => Ok(None),
        }
    }

    /// Describes the files that could not be fetched so far.
    pub fn fetching_notes(&self) -> Vec<String> {
        self.store.iter().flat_map(|store| store.notes()).collect()
    }
}

/// The key of a PE file or of the runtime's own library. No other native file is of use.
fn image_key(path: &Path, build_id: &[u8]) -> Option<Key> {
    let extension = path.extension()?;
    let format = if is_named(path, RUNTIME_LIBRARY) {
        ImageFormat::NATIVE
    } else if extension.eq_ignore_ascii_case("dll") || extension.eq_ignore_ascii_case("exe") {
        ImageFormat::Pe
    } else {
        return None;
    };
    Key::of_image(format, path.file_name()?.to_str()?, build_id)
}

/// The key of the PDB that an assembly names. A ReadyToRun image also names its native symbols, in a `.ni.pdb`.
fn pdb_key(image: &Image) -> Result<Option<Key>> {
    Ok(image
        .debug_entries()?
        .into_iter()
        .find_map(|entry| match entry {
            DebugEntry::CodeView { guid, path } if !path.ends_with(".ni.pdb") => {
                Key::of_pdb(path.rsplit(['/', '\\']).next()?, guid)
            }
            _ => None,
        }))
}
