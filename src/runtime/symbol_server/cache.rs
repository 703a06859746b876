//! The user's folder of fetched files.
//!
//! Code and data lie apart. `libraries/<the runtime's id>/` has the two libraries that are loaded, and only a server
//! that is trusted with code fills it. `files/<id>-<name>` is an assembly or a PDB, which is only ever read.
//! Everything appears by a rename, whole and checked, so several processes can share the cache without a lock.

use std::fs::DirBuilder;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::key::Key;

/// This environment variable moves the cache. No configuration file can, since code is loaded from there.
const FOLDER_VARIABLE: &str = "MCP_DISCOVER_SYMBOL_CACHE";
const LIBRARIES: &str = "libraries";
const FILES: &str = "files";

pub struct Cache {
    root: PathBuf,
}

impl Cache {
    /// The cache of this user, which need not exist yet.
    pub fn of_user() -> Result<Self> {
        let usual = || Some(caches_of_user()?.join("mcp-discover").join("symbols"));
        let root = variable(FOLDER_VARIABLE).or_else(usual).with_context(|| {
            format!("this user has no folder for caches. Name one with {FOLDER_VARIABLE}")
        })?;
        Ok(Self {
            root: std::path::absolute(root)?,
        })
    }

    /// Where an assembly or a PDB is kept.
    pub fn file(&self, key: &Key) -> PathBuf {
        let name = format!("{}-{}", key.id, key.name.to_lowercase());
        self.root.join(FILES).join(name)
    }

    pub fn keep_file(&self, key: &Key, content: &[u8]) -> Result<PathBuf> {
        let path = self.file(key);
        self.write(&self.root.join(FILES), &path, content)?;
        Ok(path)
    }

    /// The folder for the debugging libraries of one runtime, which share the id of `key`.
    pub fn library_folder(&self, key: &Key) -> PathBuf {
        self.root.join(LIBRARIES).join(&key.id)
    }

    pub fn keep_library(&self, key: &Key, content: &[u8]) -> Result<()> {
        let folder = self.library_folder(key);
        self.write(&folder, &folder.join(&key.name), content)
    }

    /// Fails if another user could have put a library in the place of this one.
    pub fn check_private(&self, key: &Key) -> Result<()> {
        let library = self.library_folder(key).join(&key.name);
        let in_cache = library.ancestors();
        let mut in_cache = in_cache.take_while(|path| path.starts_with(&self.root));
        match in_cache.find(|path| is_open_to_others(path)) {
            None => Ok(()),
            Some(path) => anyhow::bail!(
                "other users can write to {}, so no code is loaded from it. Make it private, or name another cache with {FOLDER_VARIABLE}",
                path.display()
            ),
        }
    }

    fn write(&self, folder: &Path, path: &Path, content: &[u8]) -> Result<()> {
        let write = || {
            create_private_folder(folder)?;
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(content)?;
            match file.persist(path) {
                Ok(_) => Ok(()),
                // Windows replaces no file that is in use, as one may be that another process has just fetched.
                Err(_) if std::fs::read(path).is_ok_and(|kept| kept == content) => Ok(()),
                Err(failure) => Err(failure.error),
            }
        };
        write().with_context(|| format!("cannot write to the cache {}", self.root.display()))
    }
}

fn variable(name: &str) -> Option<PathBuf> {
    let value = std::env::var_os(name)?;
    (!value.is_empty()).then(|| value.into())
}

/// The folder in which this system keeps a user's caches.
fn caches_of_user() -> Option<PathBuf> {
    let absolute = |name| variable(name).filter(|folder| folder.is_absolute());
    let home = std::env::home_dir().filter(|folder| folder.is_absolute());
    if cfg!(windows) {
        absolute("LOCALAPPDATA")
    } else if cfg!(target_os = "macos") {
        Some(home?.join("Library/Caches"))
    } else {
        absolute("XDG_CACHE_HOME").or_else(|| Some(home?.join(".cache")))
    }
}

fn create_private_folder(folder: &Path) -> std::io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

/// Whether a file or a folder exists, and belongs to another user than root or can be written by everyone.
#[cfg(unix)]
fn is_open_to_others(path: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;

    const WRITABLE_BY_ALL: u32 = 0o002;
    let owners = [0, rustix::process::geteuid().as_raw()];
    path.metadata()
        .is_ok_and(|found| !owners.contains(&found.uid()) || found.mode() & WRITABLE_BY_ALL != 0)
}

/// On Windows, the cache inherits the rights of the user's own folder, and they are not checked.
#[cfg(not(unix))]
fn is_open_to_others(_path: &Path) -> bool {
    false
}
