//! The headers of the native programs and libraries that a dump refers to.
//!
//! A function that takes `read` works on an image in a file or in memory. `read` gives the bytes at an offset from
//! the image's start, or `None` unless all of them are there.

pub mod elf;
pub mod macho;
pub mod pe;

pub use elf::MAGIC as ELF_MAGIC;
pub use macho::MAGIC as MACH_O_MAGIC;
pub use pe::MAGIC as PE_MAGIC;

use std::path::Path;

use crate::metadata::Source;
use elf::Layout;

/// Whether these are the first bytes of a Mach-O program or of any ELF file. ELF does not mark programs apart.
pub fn may_be_unix_program(head: &[u8]) -> bool {
    head.starts_with(ELF_MAGIC) || macho::is_program(head)
}

/// The bytes that tell this build of a library from all others, read from its file.
pub fn build_id_of_file(file: &Source) -> Option<Vec<u8>> {
    build_id(Layout::File, |offset, len| read_part(file, offset, len))
}

fn read_part(file: &Source, offset: u64, len: usize) -> Option<Vec<u8>> {
    let part = file.slice(offset, len as u64, "the headers").ok()?;
    part.read().ok()
}

/// The same bytes, read from a library that is loaded.
pub fn build_id_in_memory(read: impl Fn(u64, usize) -> Option<Vec<u8>>) -> Option<Vec<u8>> {
    build_id(Layout::Memory, read)
}

fn build_id(layout: Layout, read: impl Fn(u64, usize) -> Option<Vec<u8>>) -> Option<Vec<u8>> {
    match &read(0, 2)?[..] {
        PE_MAGIC => pe::build_id(read),
        b"\x7FE" => elf::build_id(layout, read),
        _ => macho::build_id(read),
    }
}

/// Whether there is a file of this build at a path.
pub fn has_build_id(path: &Path, build_id: &[u8]) -> bool {
    Source::open(path).is_ok_and(|file| build_id_of_file(&file).is_some_and(|own| own == build_id))
}

/// Whether a file is an image, and has all the parts that its headers list.
pub fn is_whole(file: &Source) -> bool {
    let read = |offset, len| read_part(file, offset, len);
    let size = match read(0, 2).as_deref() {
        Some(PE_MAGIC) => pe::file_size(file),
        Some(b"\x7FE") => elf::file_size(read),
        _ => macho::file_size(read),
    };
    size.is_some_and(|size| size <= file.len())
}
