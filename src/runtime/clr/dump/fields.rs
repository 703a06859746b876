//! Numbers at offsets in a dump's records. All three formats are little-endian.

use anyhow::Result;

use super::check_holds;
use crate::metadata::Source;

pub fn u32_at(bytes: &[u8], offset: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.get(offset..)?.first_chunk()?))
}

pub fn u64_at(bytes: &[u8], offset: usize) -> Option<u64> {
    Some(u64::from_le_bytes(*bytes.get(offset..)?.first_chunk()?))
}

pub fn words(bytes: &[u8]) -> Vec<u64> {
    bytes
        .as_chunks()
        .0
        .iter()
        .map(|&word| u64::from_le_bytes(word))
        .collect()
}

/// What the file must hold, or else it is truncated.
pub fn part(file: &Source, offset: u64, len: u64) -> Result<Vec<u8>> {
    check_holds(file, offset.saturating_add(len))?;
    Ok(file.slice(offset, len, "the dump's headers")?.read()?)
}
