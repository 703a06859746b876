//! ELF headers and notes, which libraries and cores have alike.

use object::LittleEndian as Le;
use object::elf::{self, FileHeader64, ProgramHeader64};
use object::pod::{Pod, from_bytes, slice_from_all_bytes};
use object::read::elf::NoteIterator;

pub const MAGIC: &[u8] = b"\x7FELF";
/// How much of a library's segment of notes is searched for the build id.
const MAX_NOTES_SIZE: u64 = 1024;

pub type FileHeader = FileHeader64<Le>;
pub type ProgramHeader = ProgramHeader64<Le>;

/// Whether an image's segments lie as they do in its file, or as they do once it is loaded.
#[derive(Clone, Copy)]
pub enum Layout {
    File,
    Memory,
}

/// Copies the record that the bytes start with.
pub fn record<T: Pod>(bytes: &[u8]) -> Option<T> {
    let (record, _) = from_bytes(bytes).ok()?;
    Some(*record)
}

/// The type and the content of each note in a segment, up to the first that is damaged.
pub fn notes(segment: &[u8]) -> impl Iterator<Item = (elf::NoteType, &[u8])> {
    const ALIGNMENT: u64 = 4;
    NoteIterator::<FileHeader>::new(Le, ALIGNMENT, segment)
        .into_iter()
        .flatten()
        .map_while(Result::ok)
        .map(|note| (note.n_type(Le), note.desc()))
}

/// Reads the header and the table of segments of a program or a library.
fn read_headers(
    read: impl Fn(u64, usize) -> Option<Vec<u8>>,
) -> Option<(FileHeader, Vec<ProgramHeader>)> {
    let header: FileHeader = record(&read(0, size_of::<FileHeader>())?)?;
    let table_size = usize::from(header.e_phnum.get(Le)) * size_of::<ProgramHeader>();
    let table = read(header.e_phoff.get(Le), table_size)?;
    Some((header, slice_from_all_bytes(&table).ok()?.to_vec()))
}

/// How many bytes a file must have to hold its segments and its table of sections.
pub fn file_size(read: impl Fn(u64, usize) -> Option<Vec<u8>>) -> Option<u64> {
    let (header, segments) = read_headers(read)?;
    let sections_size = u64::from(header.e_shnum.get(Le)) * u64::from(header.e_shentsize.get(Le));
    let mut size = header.e_shoff.get(Le).checked_add(sections_size)?;
    for segment in segments {
        size = size.max(
            segment
                .p_offset
                .get(Le)
                .checked_add(segment.p_filesz.get(Le))?,
        );
    }
    Some(size)
}

/// The GNU build id of a library.
pub fn build_id(layout: Layout, read: impl Fn(u64, usize) -> Option<Vec<u8>>) -> Option<Vec<u8>> {
    let (_, segments) = read_headers(&read)?;
    for segment in segments {
        if segment.p_type.get(Le) != elf::PT_NOTE {
            continue;
        }
        let start = match layout {
            Layout::File => segment.p_offset.get(Le),
            Layout::Memory => segment.p_vaddr.get(Le),
        };
        let len = segment.p_filesz.get(Le).min(MAX_NOTES_SIZE);
        if let Some(bytes) = read(start, len as usize)
            && let Some((_, id)) = notes(&bytes).find(|(kind, _)| *kind == elf::NT_GNU_BUILD_ID)
        {
            return Some(id.to_vec());
        }
    }
    None
}
