//! Opens a dump that may come from another machine, with the libraries that can read it.
//!
//! They are code that we load, so no path from the dump chooses them. The dump only says which build they must be.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use serde::{Deserialize, Serialize};

use super::files::Files;
use super::libraries;
use crate::metadata::Source;
use crate::program::installed;
use crate::runtime::clr::dump::{RuntimeIdentity, images};
use crate::runtime::clr::{Dump, MemorySnapshot, Runtime};
use crate::runtime::symbol_server::{OnDownload, SymbolServers, SymbolStore, hex};
use crate::support::escape;

/// The server that has every runtime which Microsoft has built. It is only ever suggested.
const MICROSOFT_SERVER: &str = "https://msdl.microsoft.com/download/symbols";

/// Where the user wants a dump's files to be looked for, besides the installed runtimes and the dump's own folder.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct DumpLookup {
    /// The folder of the dump's runtime.
    pub runtime: Option<PathBuf>,
    pub symbol_servers: SymbolServers,
    /// The arguments of the command that reads the dump, which a refusal repeats. A server has none.
    pub typed_arguments: Vec<String>,
}

impl Dump {
    /// Opens a dump. The runtime's libraries are taken from the folder that `lookup` names, or else from an installed
    /// runtime of the same build, from the cache or from a symbol server.
    ///
    /// Assemblies and PDBs are fetched later, when they are first read, so `progress` can be called at any time.
    pub fn open(path: &Path, lookup: &DumpLookup, progress: OnDownload) -> Result<MemorySnapshot> {
        let dump = Self::parse(Source::open(path)?)?;
        let wanted = RuntimeIdentity::of(&dump)?;
        let store = SymbolStore::new(lookup.symbol_servers.clone(), progress);
        let local_folder = local_runtime(&wanted, lookup.runtime.as_deref())?;
        let runtime = match &local_folder {
            Some(folder) => Runtime::new(folder.clone(), wanted.base),
            None => match libraries::fetch(&wanted, &store) {
                Ok(Some(runtime)) => runtime,
                Ok(None) => return Err(refusal(&wanted, &fetching_advice(path, lookup))),
                Err(cause) => {
                    let mut fault = format!("Its debugging libraries were not fetched: {cause:#}");
                    if lookup.symbol_servers.is_read_only {
                        fault = format!("{fault}. {}", fetching_advice(path, lookup));
                    }
                    return Err(refusal(&wanted, &fault));
                }
            },
        };
        let files = Files {
            root: None,
            runtime: local_folder.map(|folder| (wanted.folder, folder)),
            beside: path.parent().map(Path::to_owned),
            store: Some(Arc::new(store)),
        };
        Ok(dump.into_snapshot(runtime, files))
    }
}

/// Checks that `given_folder` has the dump's runtime, or with no such folder, looks among the installed runtimes.
fn local_runtime(wanted: &RuntimeIdentity, given_folder: Option<&Path>) -> Result<Option<PathBuf>> {
    let (library, build_id) = wanted.known_library();
    let has_build = |folder: &Path| images::has_build_id(&folder.join(library), build_id);
    let Some(folder) = given_folder else {
        return Ok(installed::runtimes()
            .into_iter()
            .find(|folder| has_build(folder)));
    };
    ensure!(
        has_build(folder),
        "the runtime in {} is not the dump's, which is {}",
        folder.display(),
        description(wanted)
    );
    Ok(Some(std::path::absolute(folder)?))
}

fn description(runtime: &RuntimeIdentity) -> String {
    let (library, build_id) = runtime.known_library();
    let version = runtime
        .version
        .as_deref()
        .unwrap_or("of an unknown version");
    format!(
        ".NET {version} ({library} has the build id {})",
        hex(build_id)
    )
}

/// The error for a runtime that is nowhere to be found. `about_fetching` says why it was not fetched, or how it can be.
fn refusal(wanted: &RuntimeIdentity, about_fetching: &str) -> anyhow::Error {
    anyhow!(
        "its runtime is not installed: {}. Install it (dotnet-install.sh --runtime dotnet --version {}), \
         or copy the folder {} from the dump's machine and name the copy with --runtime or runtimePath. {about_fetching}",
        description(wanted),
        wanted.version.as_deref().unwrap_or("<VERSION>"),
        wanted.folder.display()
    )
}

/// The command that fetches a runtime which Microsoft has built.
fn fetching_advice(dump: &Path, lookup: &DumpLookup) -> String {
    const FLAG: &str = "--symbol-server";
    let is_server = lookup.typed_arguments.is_empty();
    let how = if is_server && !lookup.symbol_servers.is_read_only {
        &format!("start this server with {FLAG}, or run")
    } else {
        "run"
    };
    // A command leaves the libraries in the cache, where a server finds them too.
    let mut arguments = if is_server {
        vec!["stacks".to_owned(), dump.display().to_string()]
    } else {
        lookup.typed_arguments.clone()
    };
    let end_of_flags = arguments.iter().position(|argument| argument == "--");
    let end_of_flags = end_of_flags.unwrap_or(arguments.len());
    let added = [FLAG, MICROSOFT_SERVER].map(str::to_owned);
    arguments.splice(end_of_flags..end_of_flags, added);
    let words: Vec<_> = arguments
        .iter()
        .map(|word| escape::shell_word(word))
        .collect();
    format!(
        "To fetch what it needs from Microsoft, {how}: mcp-discover {}",
        words.join(" ")
    )
}
