//! Where each assembly of a running program has come from, as its folder and the `deps.json` files tell.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::file_names::has_extension;
use super::location::{Content, Location};
use crate::support::text;

const SHARED_FRAMEWORKS: [&str; 3] = [
    "Microsoft.NETCore.App",
    "Microsoft.AspNetCore.App",
    "Microsoft.WindowsDesktop.App",
];
const MAX_DEPS_JSON_BYTES: u64 = 64 << 20;

/// What has supplied an assembly. Where several `deps.json` files of one folder differ, the least counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// It was built with the program.
    Project,
    /// A shared framework, or a runtime pack of a self-contained program.
    Runtime,
    Package,
    /// No `deps.json` names it as any of the above, as with a plug-in or a reference to a file.
    Unlisted,
}

/// The origins that `deps.json` files give, by the assembly's file name in lower case.
type Listing = HashMap<String, Origin>;

/// Finds the origins of one process's assemblies, and reads each `deps.json` once.
pub struct Origins {
    /// The process's program, which holds its `deps.json` if it is a single file.
    executable: PathBuf,
    in_executable: Option<Listing>,
    /// The folders of the loaded assemblies, in the order of loading. Each is read when it is first needed.
    folders: Vec<(PathBuf, Option<Listing>)>,
}

/// Whether an assembly lies in a shared framework's folder, such as `Microsoft.NETCore.App/10.0.0`.
pub fn is_in_shared_framework(path: &Path) -> bool {
    let framework = path.ancestors().nth(2).and_then(Path::file_name);
    framework.is_some_and(|name| {
        let mut known = SHARED_FRAMEWORKS.iter();
        known.any(|known| name.eq_ignore_ascii_case(known))
    })
}

impl Origins {
    pub fn new(executable: &Path) -> Self {
        Self {
            executable: executable.to_owned(),
            in_executable: None,
            folders: Vec::new(),
        }
    }

    /// Notes that the process has loaded an assembly, whose folder may have a `deps.json`.
    pub fn note(&mut self, path: &Path) {
        if let Some(folder) = path.parent().filter(|folder| folder.is_absolute())
            && !self.folders.iter().any(|(known, _)| known == folder)
        {
            self.folders.push((folder.to_owned(), None));
        }
    }

    /// The origin of an assembly that is in no shared framework.
    ///
    /// Its own folder is asked first, since a plug-in has a `deps.json` of its own. The others are asked next: a
    /// package's assembly may lie below `runtimes/`, and a test host need not lie beside the tests.
    pub fn of(&mut self, path: &Path) -> Origin {
        let name = key(&path.to_string_lossy());
        if !path.is_absolute() || !path.is_file() {
            let read = || listing_of(entries_of(&self.executable));
            if let Some(&origin) = self.in_executable.get_or_insert_with(read).get(&name) {
                return origin;
            }
        }
        let mut folders: Vec<_> = self.folders.iter_mut().collect();
        folders.sort_by_key(|(folder, _)| path.parent() != Some(folder));
        let listed = folders.into_iter().find_map(|(folder, listing)| {
            let listing = listing.get_or_insert_with(|| listing_of(files_in(folder)));
            listing.get(&name).copied()
        });
        // A test adapter's package copies it beside the tests, and lists it nowhere.
        let is_test_adapter = name.ends_with(".testadapter.dll");
        listed.unwrap_or(if is_test_adapter {
            Origin::Package
        } else {
            Origin::Unlisted
        })
    }

    /// The DLLs that the process may load: those in its folders, and those in its single file.
    pub fn assemblies(&self) -> Vec<Location> {
        let beside = self.folders.iter().flat_map(|(folder, _)| files_in(folder));
        let files = beside.chain(entries_of(&self.executable));
        files
            .filter(|file| has_extension(file.name(), &["dll"]))
            .collect()
    }
}

/// The last part of a path, in lower case.
fn key(path: &str) -> String {
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
    name.to_lowercase()
}

/// A dump's folders need not exist on this machine, so one that cannot be listed has no files.
fn files_in(folder: &Path) -> Vec<Location> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries.map(|entry| Location::File(entry.path())).collect()
}

fn entries_of(executable: &Path) -> Vec<Location> {
    match Location::File(executable.to_owned()).content() {
        Ok(Content::Bundle(entries)) => entries,
        _ => Vec::new(),
    }
}

/// What the `deps.json` files among these files say.
fn listing_of(files: Vec<Location>) -> Listing {
    let mut listing = Listing::new();
    for file in files {
        if !key(&file.name().to_string_lossy()).ends_with(".deps.json") {
            continue;
        }
        match DepsJson::read(&file) {
            Ok(dependencies) => dependencies.add_to(&mut listing),
            Err(cause) => log::warn!(
                "{} is not used, so its packages may count as your code: {cause:#}",
                file.path().display()
            ),
        }
    }
    listing
}

/// The keys of the libraries have the form `Name/Version`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct DepsJson {
    targets: HashMap<String, HashMap<String, Assets>>,
    libraries: HashMap<String, Library>,
}

/// A library's files, by their paths.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Assets {
    runtime: HashMap<String, IgnoredAny>,
    runtime_targets: HashMap<String, IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Library {
    r#type: String,
}

impl DepsJson {
    fn read(file: &Location) -> Result<Self> {
        let source = file.open()?;
        ensure!(
            source.len() <= MAX_DEPS_JSON_BYTES,
            "it is larger than {}",
            text::size(MAX_DEPS_JSON_BYTES)
        );
        Ok(serde_json::from_str(&text::decode(&source.read()?))?)
    }

    fn add_to(&self, listing: &mut Listing) {
        for (library, assets) in self.targets.values().flatten() {
            let Some(origin) = self.origin_of(library) else {
                continue;
            };
            for path in assets.runtime.keys().chain(assets.runtime_targets.keys()) {
                let listed = listing.entry(key(path)).or_insert(origin);
                *listed = origin.min(*listed);
            }
        }
    }

    fn origin_of(&self, library: &str) -> Option<Origin> {
        // A shared framework's own file lists its runtime pack as a package.
        let is_runtime_pack = SHARED_FRAMEWORKS
            .iter()
            .any(|framework| library.starts_with(&format!("{framework}.Runtime.")));
        match self.libraries.get(library)?.r#type.as_str() {
            "project" => Some(Origin::Project),
            "runtimepack" => Some(Origin::Runtime),
            "package" if is_runtime_pack => Some(Origin::Runtime),
            "package" => Some(Origin::Package),
            _ => None,
        }
    }
}
