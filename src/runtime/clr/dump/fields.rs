//! Reads a dump's records, and checks what every format must satisfy. All three formats are little-endian.

use std::env::consts::ARCH;

use anyhow::{Result, ensure};

use crate::metadata::Source;
use crate::runtime::clr::architecture;

pub fn u32_at(bytes: &[u8], offset: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.get(offset..)?.first_chunk()?))
}

pub fn u64_at(bytes: &[u8], offset: usize) -> Option<u64> {
    Some(u64::from_le_bytes(*bytes.get(offset..)?.first_chunk()?))
}

/// The bytes as 64-bit words. Any bytes that are left over are ignored.
pub fn words(bytes: &[u8]) -> Vec<u64> {
    let (words, _) = bytes.as_chunks();
    words.iter().copied().map(u64::from_le_bytes).collect()
}

/// Reads a part that the file must have. If the file is too short, the error says that it is truncated.
pub fn read_part(file: &Source, offset: u64, len: u64) -> Result<Vec<u8>> {
    check_length(file, offset.saturating_add(len))?;
    Ok(file.slice(offset, len, "the dump's headers")?.read()?)
}

/// Fails unless the file has at least `end` bytes.
pub fn check_length(file: &Source, end: u64) -> Result<()> {
    ensure!(
        end <= file.len(),
        "it is truncated: it has {} of at least {end} bytes. Copy it again, or capture another where the disk has room",
        file.len()
    );
    Ok(())
}

/// Fails unless the dump's processor, `theirs`, is ours.
pub fn check_architecture(system: &str, theirs: &str) -> Result<()> {
    ensure!(
        !architecture::is_32_bit(theirs),
        "it is a dump of a 32-bit process, and only 64-bit ones can be read. dotnet-dump reads it"
    );
    ensure!(
        theirs == ARCH,
        "it is a dump from {system} on {theirs}. Read it with mcp-discover on such a system"
    );
    Ok(())
}
