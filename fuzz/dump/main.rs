//! Feeds the dump parsers arbitrary bytes as a dump of any format, and as a native library.

#![no_main]
#![allow(
    dead_code,
    unused_imports,
    reason = "the product has no library, so its modules are compiled in whole"
)]

mod clr;
#[path = "../../src/metadata/mod.rs"]
mod metadata;
mod seeds;
#[path = "../../src/support/sync.rs"]
pub mod sync;

mod program {
    /// Stands in for the module that also searches the machine.
    pub mod installed {
        pub fn is_version(text: &str) -> bool {
            text.starts_with(|first: char| first.is_ascii_digit())
        }
    }
}

// These give the modules the paths that they have in the product.
mod runtime {
    pub(crate) use crate::clr;
}
mod support {
    pub use crate::sync;
}

use clr::dump::{Dump, RuntimeIdentity, images, version};
use clr::{Files, Runtime, architecture};
use metadata::Source;

/// How many of the input's words are tried as addresses.
const MAX_ADDRESSES: usize = 256;

fn as_dump(bytes: &[u8], file: Source) {
    let Ok(dump) = Dump::parse_any_format(file) else {
        return;
    };
    let _ = RuntimeIdentity::of(&dump);
    let memory = dump.into_snapshot(Runtime, Files).memory;
    // The bounds of every span and mapping are somewhere in the input.
    let words = bytes.windows(8).step_by(4);
    let mut addresses: Vec<_> = words
        .map(|word| u64::from_le_bytes(word.try_into().unwrap()))
        .collect();
    addresses.sort_unstable();
    addresses.dedup();
    let step = addresses.len().div_ceil(MAX_ADDRESSES).max(1);
    for &address in addresses.iter().step_by(step).chain(&seeds::ADDRESSES) {
        let mut buffer = [0; 600];
        assert!(memory.read(address.wrapping_sub(16), &mut buffer) <= buffer.len());
        memory.fill(address, &mut buffer);
        memory.relocated(address);
    }
}

fn as_library(bytes: &[u8], file: &Source) {
    images::build_id_of_file(file);
    images::is_whole(file);
    images::pe::load(bytes, 0x7000_0000, 0x8000);
    images::pe::relocation_shift(bytes, 0x210, 0x7000_1010);
    architecture::of_binary(bytes);
    version::stamped_in(bytes);
}

libfuzzer_sys::fuzz_target!(init: seeds::write(), |bytes: &[u8]| {
    let file = Source::from_bytes(bytes.to_vec());
    as_library(bytes, &file);
    as_dump(bytes, file);
});
