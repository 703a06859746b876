//! Opens a dump file: tells its format, parses it, and finds its runtime.

use std::path::Path;

use anyhow::{Result, bail, ensure};

use super::contents::Dump;
use super::images::{ELF_MAGIC, MACH_O_MAGIC};
use super::{elf, macho, minidump, runtime};
use crate::metadata::Source;
use crate::runtime::clr::{Files, MemorySnapshot};

impl Dump {
    /// Parses a dump in the format of the operating system that we run on, and refuses any other.
    pub fn parse(file: Source) -> Result<Self> {
        match &file.head(4).read()?[..] {
            ELF_MAGIC => {
                check_system("Linux", cfg!(target_os = "linux"))?;
                elf::parse(file)
            }
            minidump::MAGIC => {
                check_system("Windows", cfg!(windows))?;
                minidump::parse(file)
            }
            MACH_O_MAGIC => {
                check_system("macOS", cfg!(target_os = "macos"))?;
                macho::parse(file)
            }
            _ => bail!("it is not a dump of a process. `mcp-discover dump <PID>` makes one"),
        }
    }

    /// Opens a dump that may come from another machine. The runtime's libraries are taken from `runtime_folder`,
    /// or else from an installed runtime of the same build.
    pub fn open(path: &Path, runtime_folder: Option<&Path>) -> Result<MemorySnapshot> {
        let dump = Self::parse(Source::open(path)?)?;
        let found = runtime::find(&dump, runtime_folder)?;
        let files = Files {
            root: None,
            runtime: Some((found.original_folder, found.runtime.libraries.clone())),
            beside: path.parent().map(Path::to_owned),
        };
        Ok(dump.into_snapshot(found.runtime, files))
    }
}

fn check_system(system: &str, is_ours: bool) -> Result<()> {
    ensure!(
        is_ours,
        "it is a dump from {system}. Read it with mcp-discover on that system"
    );
    Ok(())
}
