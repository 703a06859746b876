//! What a dump leaves out of a loaded PE file, made again from the file.

use object::LittleEndian as Le;
use object::pe::{IMAGE_REL_BASED_DIR64, ImageDosHeader, ImageNtHeaders64};
use object::read::pe::{ImageNtHeaders, ImageOptionalHeader, SectionTable};

use super::fields::{u32_at, u64_at};

const MAX_IMAGE: u32 = 512 << 20;

/// What tells one build from all others, as a single file's `DotNetRuntimeInfo` spells it.
pub fn build(time_stamp: u32, size_of_image: u32) -> Vec<u8> {
    [time_stamp, size_of_image].map(u32::to_le_bytes).concat()
}

/// The two numbers are at the same place in 32-bit and 64-bit headers.
pub fn build_id(read: impl Fn(u64, usize) -> Option<Vec<u8>>) -> Option<Vec<u8>> {
    let headers = read(u32_at(&read(0x3C, 4)?, 0)?.into(), 84)?;
    Some(build(u32_at(&headers, 8)?, u32_at(&headers, 80)?))
}

/// The sections, and the headers if they are 64-bit. A file of IL alone has the other kind, and no addresses to move.
fn layout(file: &[u8]) -> Option<(SectionTable<'_>, Option<&ImageNtHeaders64>)> {
    let start = u64::from(ImageDosHeader::parse(file).ok()?.nt_headers_offset());
    let mut offset = start;
    if let Ok((headers, _)) = ImageNtHeaders64::parse(file, &mut offset) {
        return Some((headers.sections(file, offset).ok()?, Some(headers)));
    }
    offset = start;
    let (headers, _) = object::pe::ImageNtHeaders32::parse(file, &mut offset).ok()?;
    Some((headers.sections(file, offset).ok()?, None))
}

/// The file as Windows loads it at `base`.
pub fn load(file: &[u8], base: u64, size: u64) -> Option<Vec<u8>> {
    let (sections, headers) = layout(file).filter(|_| size <= MAX_IMAGE.into())?;
    let mut image = vec![0; size as usize];
    let first = sections
        .iter()
        .map(|section| section.pointer_to_raw_data.get(Le))
        .filter(|&at| at != 0)
        .min()?;
    let parts = sections
        .iter()
        .map(|section| (section.pe_address_range().0, section.pe_file_range()));
    for (address, (offset, len)) in parts.chain([(0, (0, first))]) {
        let bytes = file.get(offset as usize..)?.get(..len as usize)?;
        image
            .get_mut(address as usize..)?
            .get_mut(..bytes.len())?
            .copy_from_slice(bytes);
    }
    let Some(headers) = headers else {
        return Some(image);
    };
    let shift = base.wrapping_sub(headers.optional_header().image_base());
    let mut offset = ImageDosHeader::parse(file).ok()?.nt_headers_offset().into();
    let (_, directories) = ImageNtHeaders64::parse(file, &mut offset).ok()?;
    let blocks = directories.relocation_blocks(file, &sections).ok()?;
    for relocation in blocks.into_iter().flatten().map_while(Result::ok).flatten() {
        let at = relocation.virtual_address as usize;
        if relocation.typ == IMAGE_REL_BASED_DIR64 {
            let moved = u64_at(&image, at)?.wrapping_add(shift);
            image[at..][..8].copy_from_slice(&moved.to_le_bytes());
        }
    }
    Some(image)
}

/// An address as it is in a file whose sections are mapped one by one, moved to where the file is. `place` is the
/// word's own offset in the file, and its address.
pub fn relocate(head: &[u8], word: u64, place: (u64, u64)) -> Option<u64> {
    let ((sections, headers), in_file) = (layout(head)?, u32::try_from(place.0).ok()?);
    let in_image = sections.iter().find_map(|section| {
        let (start, len) = section.pe_file_range();
        in_file
            .checked_sub(start)
            .filter(|&within| within < len)?
            .checked_add(section.pe_address_range().0)
    })?;
    Some(
        word.wrapping_sub(headers?.optional_header().image_base())
            .wrapping_add(place.1.wrapping_sub(in_image.into())),
    )
}
