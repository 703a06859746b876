//! Tells a dump's format, and parses it.

use anyhow::{Result, bail, ensure};

use super::contents::Dump;
use super::images::{ELF_MAGIC, MACH_O_MAGIC};
use super::{elf, macho, minidump};
use crate::metadata::Source;

impl Dump {
    /// Parses a dump in the format of the operating system that we run on, and refuses any other.
    pub fn parse(file: Source) -> Result<Self> {
        match &file.head(4).read()?[..] {
            ELF_MAGIC => check_system("Linux", cfg!(target_os = "linux"))?,
            minidump::MAGIC => check_system("Windows", cfg!(windows))?,
            MACH_O_MAGIC => check_system("macOS", cfg!(target_os = "macos"))?,
            _ => {}
        }
        Self::parse_any_format(file)
    }

    /// Parses a dump from any of the three systems.
    pub fn parse_any_format(file: Source) -> Result<Self> {
        match &file.head(4).read()?[..] {
            ELF_MAGIC => elf::parse(file),
            minidump::MAGIC => minidump::parse(file),
            MACH_O_MAGIC => macho::parse(file),
            _ => bail!("it is not a dump of a process. `mcp-discover dump <PID>` makes one"),
        }
    }
}

fn check_system(system: &str, is_ours: bool) -> Result<()> {
    ensure!(
        is_ours,
        "it is a dump from {system}. Read it with mcp-discover on that system"
    );
    Ok(())
}
