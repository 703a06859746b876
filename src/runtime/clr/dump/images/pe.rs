//! PE files: their build ids, and how to make again from a file what a dump leaves out of its loaded image.

use object::LittleEndian as Le;
use object::pe::{IMAGE_REL_BASED_DIR64, ImageDosHeader, ImageNtHeaders32, ImageNtHeaders64};
use object::read::pe::{DataDirectories, ImageNtHeaders, ImageOptionalHeader, SectionTable};

use crate::metadata::Source;
use crate::runtime::clr::dump::fields::{u32_at, u64_at};

pub const MAGIC: &[u8] = b"MZ";
const MAX_IMAGE_SIZE: u64 = 512 << 20;
const MAX_HEADERS_SIZE: u64 = 64 << 10;

/// The bytes that tell one build from all others, as a single file's `DotNetRuntimeInfo` spells them.
pub fn build_id_from(time_stamp: u32, size_of_image: u32) -> Vec<u8> {
    [time_stamp, size_of_image].map(u32::to_le_bytes).concat()
}

/// Reads the build id from a file's headers. Its two numbers have the same offsets in 32-bit and 64-bit headers.
pub fn build_id(read: impl Fn(u64, usize) -> Option<Vec<u8>>) -> Option<Vec<u8>> {
    const NT_HEADERS_POINTER: u64 = 0x3C;
    const TIME_STAMP: usize = 8;
    const SIZE_OF_IMAGE: usize = 80;
    let headers_offset = u32_at(&read(NT_HEADERS_POINTER, size_of::<u32>())?, 0)?;
    let headers = read(headers_offset.into(), SIZE_OF_IMAGE + size_of::<u32>())?;
    let time_stamp = u32_at(&headers, TIME_STAMP)?;
    let size_of_image = u32_at(&headers, SIZE_OF_IMAGE)?;
    Some(build_id_from(time_stamp, size_of_image))
}

/// What loading a file needs of its headers.
struct Headers<'file> {
    sections: SectionTable<'file>,
    /// Only a 64-bit file has these. A file of IL alone has 32-bit headers, and no addresses to relocate.
    native: Option<NativeHeaders<'file>>,
}

struct NativeHeaders<'file> {
    /// The address at which the file needs no relocation.
    preferred_base: u64,
    directories: DataDirectories<'file>,
}

impl<'file> Headers<'file> {
    fn parse(file: &'file [u8]) -> Option<Self> {
        let start = u64::from(ImageDosHeader::parse(file).ok()?.nt_headers_offset());
        let mut offset = start;
        if let Ok((headers, directories)) = ImageNtHeaders64::parse(file, &mut offset) {
            return Some(Self {
                sections: headers.sections(file, offset).ok()?,
                native: Some(NativeHeaders {
                    preferred_base: headers.optional_header().image_base(),
                    directories,
                }),
            });
        }
        let mut offset = start;
        let (headers, _) = ImageNtHeaders32::parse(file, &mut offset).ok()?;
        Some(Self {
            sections: headers.sections(file, offset).ok()?,
            native: None,
        })
    }
}

/// How many bytes a file must have to hold its sections.
pub fn file_size(file: &Source) -> Option<u64> {
    let head = file.head(MAX_HEADERS_SIZE).read().ok()?;
    Some(Headers::parse(&head)?.sections.max_section_file_offset())
}

/// The image of `size` bytes that Windows makes of a file when it loads that file at `base`.
pub fn load(file: &[u8], base: u64, size: u64) -> Option<Vec<u8>> {
    if size > MAX_IMAGE_SIZE {
        return None;
    }
    let Headers { sections, native } = Headers::parse(file)?;
    let mut image = lay_out(file, &sections, size as usize)?;
    let Some(native) = native else {
        return Some(image);
    };
    let shift = base.wrapping_sub(native.preferred_base);
    let blocks = native.directories.relocation_blocks(file, &sections).ok()?;
    for relocation in blocks.into_iter().flatten().map_while(Result::ok).flatten() {
        if relocation.typ == IMAGE_REL_BASED_DIR64 {
            let at = relocation.virtual_address as usize;
            let moved = u64_at(&image, at)?.wrapping_add(shift);
            image[at..][..size_of::<u64>()].copy_from_slice(&moved.to_le_bytes());
        }
    }
    Some(image)
}

/// Copies the sections and the headers of a file to their addresses in a zeroed image.
fn lay_out(file: &[u8], sections: &SectionTable<'_>, size: usize) -> Option<Vec<u8>> {
    let mut image = vec![0; size];
    let mut copy = |address: u32, offset: u32, len: u32| {
        let bytes = file.get(offset as usize..)?.get(..len as usize)?;
        let destination = image.get_mut(address as usize..)?.get_mut(..bytes.len())?;
        destination.copy_from_slice(bytes);
        Some(())
    };
    for section in sections.iter() {
        let (address, _) = section.pe_address_range();
        let (offset, len) = section.pe_file_range();
        copy(address, offset, len)?;
    }
    let section_offsets = sections
        .iter()
        .map(|section| section.pointer_to_raw_data.get(Le));
    let headers_size = section_offsets.filter(|&offset| offset != 0).min()?;
    copy(0, 0, headers_size)?;
    Some(image)
}

/// What must be added to the addresses in a file whose sections are mapped one by one, given that its byte at
/// `file_offset` is mapped at `address`. `headers` has the file's first bytes.
pub fn relocation_shift(headers: &[u8], file_offset: u64, address: u64) -> Option<u64> {
    let Headers { sections, native } = Headers::parse(headers)?;
    let file_offset = u32::try_from(file_offset).ok()?;
    let relative_address = sections.iter().find_map(|section| {
        let (section_address, _) = section.pe_address_range();
        let (section_offset, len) = section.pe_file_range();
        let within = file_offset
            .checked_sub(section_offset)
            .filter(|&within| within < len)?;
        within.checked_add(section_address)
    })?;
    let base = address.wrapping_sub(relative_address.into());
    Some(base.wrapping_sub(native?.preferred_base))
}
