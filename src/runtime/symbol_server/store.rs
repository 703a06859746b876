//! Gives the files that one dump needs: from the cache, or else from the first server that has the right one.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Result, anyhow, bail, ensure};

use super::cache::Cache;
use super::download::{Fault, OnDownload, download};
use super::key::Key;
use super::settings::{SymbolServer, SymbolServers};
use crate::metadata::Source;
use crate::support::sync::Locked;
use crate::support::text;

/// How many files one note names, and how many notes there are.
const MAX_NAMED_FILES: usize = 5;
const MAX_NOTES: usize = 4;

/// Fails, with the reason, unless a file is the one that its key stands for.
pub type Check<'a> = &'a dyn Fn(&Key, &Source) -> Result<()>;

pub struct SymbolStore {
    settings: SymbolServers,
    progress: OnDownload,
    /// What has come of each file that was asked for: its path in the cache, or why it is not there.
    asked: Mutex<HashMap<Key, Result<PathBuf, String>>>,
    /// The fault of each server that is asked no more, by the server's name.
    given_up: Mutex<HashMap<String, String>>,
}

impl SymbolStore {
    pub fn new(settings: SymbolServers, progress: OnDownload) -> Self {
        Self {
            settings,
            progress,
            asked: Mutex::default(),
            given_up: Mutex::default(),
        }
    }

    pub fn has_servers(&self) -> bool {
        !self.settings.servers.is_empty()
    }

    /// The path in the cache of a file that is only read, such as an assembly or a PDB. No file is asked for twice.
    /// This gives `None` if the file is not in the cache and there is no server to ask.
    pub fn file(&self, key: &Key, check: Check<'_>) -> Result<Option<PathBuf>> {
        let mut asked = self.asked.locked();
        if !asked.contains_key(key) {
            let kept = Cache::of_user().ok().map(|cache| cache.file(key));
            let outcome = match kept.filter(|path| is_right(key, path, check)) {
                Some(path) => Ok(path),
                None if self.has_servers() => self.fetch_file(key, check),
                None => return Ok(None),
            };
            asked.insert(key.clone(), outcome.map_err(|cause| format!("{cause:#}")));
        }
        let outcome = asked[key].clone();
        outcome.map(Some).map_err(|cause| anyhow!(cause))
    }

    fn fetch_file(&self, key: &Key, check: Check<'_>) -> Result<PathBuf> {
        let cache = Cache::of_user()?;
        let content = self.fetch(&self.settings.servers, key, check)?;
        cache.keep_file(key, &content)
    }

    /// The folder in the cache that has both debugging libraries of a runtime.
    /// This gives `None` if they are not in the cache and there is no server to ask.
    pub fn libraries(&self, keys: &[Key; 2], check: Check<'_>) -> Result<Option<PathBuf>> {
        let cache = match Cache::of_user() {
            Err(_) if !self.has_servers() => return Ok(None),
            cache => cache?,
        };
        let folder = cache.library_folder(&keys[0]);
        let is_kept = |key: &Key| is_right(key, &folder.join(&key.name), check);
        let are_kept = keys.iter().all(is_kept);
        if !are_kept && !self.has_servers() {
            return Ok(None);
        }
        for key in keys {
            cache.check_private(key)?;
        }
        if !are_kept {
            self.fetch_libraries(&cache, keys, check)?;
        }
        Ok(Some(folder))
    }

    /// Fetches both libraries, and keeps neither unless both are right.
    fn fetch_libraries(&self, cache: &Cache, keys: &[Key; 2], check: Check<'_>) -> Result<()> {
        ensure!(
            !self.settings.is_read_only,
            "they are code, which --read-only forbids to fetch"
        );
        let mut trusted = Vec::new();
        let mut refusals = Vec::new();
        for server in &self.settings.servers {
            match server.check_trusted_with_code() {
                Ok(()) => trusted.push(server.clone()),
                Err(reason) => refusals.push(reason.to_string()),
            }
        }
        ensure!(!trusted.is_empty(), refusals.join("; "));

        let mut contents = Vec::new();
        for key in keys {
            match self.fetch(&trusted, key, check) {
                Ok(content) => contents.push(content),
                Err(cause) => {
                    refusals.insert(0, format!("for {}, {cause}", key.path()));
                    bail!(refusals.join("; "));
                }
            }
        }
        for (key, content) in keys.iter().zip(contents) {
            cache.keep_library(key, &content)?;
        }
        Ok(())
    }

    /// Asks one server after another. If none gives the right file, the error says what each did.
    fn fetch(&self, servers: &[SymbolServer], key: &Key, check: Check<'_>) -> Result<Vec<u8>> {
        let mut faults = Vec::new();
        for server in servers {
            let name = server.to_string();
            if let Some(fault) = self.given_up.locked().get(&name) {
                faults.push(fault.clone());
                continue;
            }
            let fault = match self.fetch_from(server, key, check) {
                Ok(content) => {
                    log::info!("fetched {} from {name}", key.path());
                    return Ok(content);
                }
                Err(fault) => fault,
            };
            let description = format!("the symbol server {name} {fault}");
            log::info!("for {}, {description}", key.path());
            if fault.is_lasting() {
                self.given_up.locked().insert(name, description.clone());
            }
            faults.push(description);
        }
        bail!(faults.join("; "))
    }

    fn fetch_from(
        &self,
        server: &SymbolServer,
        key: &Key,
        check: Check<'_>,
    ) -> Result<Vec<u8>, Fault> {
        let content = download(server.url_of(&key.path()), self.progress)?;
        check(key, &Source::from_bytes(content.clone())).map_err(Fault::Wrong)?;
        Ok(content)
    }

    /// Describes the files that could not be fetched so far. Those with the same cause share a note.
    pub fn notes(&self) -> Vec<String> {
        let mut names_by_cause = BTreeMap::<String, Vec<String>>::new();
        for (key, outcome) in self.asked.locked().iter() {
            if let Err(cause) = outcome {
                let names = names_by_cause.entry(cause.clone()).or_default();
                names.push(key.name.clone());
            }
        }
        let notes = names_by_cause
            .into_iter()
            .map(|(cause, names)| format!("{} could not be fetched: {cause}", listed(names)));
        notes.take(MAX_NOTES).collect()
    }
}

/// Whether a file in the cache is whole and right. One that is not is fetched again.
fn is_right(key: &Key, path: &Path, check: Check<'_>) -> bool {
    Source::open(path).is_ok_and(|file| check(key, &file).is_ok())
}

/// The first few names in words, and how many more there are.
fn listed(mut names: Vec<String>) -> String {
    names.sort();
    if names.len() > MAX_NAMED_FILES {
        let others = names.split_off(MAX_NAMED_FILES);
        names.push(format!("{} more", others.len()));
    }
    text::joined(&names, "and")
}
