//! The PE file around the metadata (II.25). ReadyToRun images have the same headers.

use object::read::pe::{ImageNtHeaders, optional_header_magic};
use object::{LittleEndian as LE, pe};

use super::handlers::{self, Clause};
use crate::metadata::cursor::Cursor;
use crate::metadata::{Error, Result, Source, bundle};

/// Holds the headers of what compilers write, and most often the CLI header too.
const USUAL_HEADERS: u64 = 1024;
const LARGEST_HEADERS: u64 = 64 << 10;

const CODEVIEW: u32 = 2;
const EMBEDDED_PDB: u32 = 17;

/// An address relative to the loaded image, and a size.
type Extent = (u32, u32);

struct Section {
    address: u32,
    size: u32,
    offset: u32,
}

/// A PE file that has a CLI header.
pub struct Pe {
    pub file: Source,
    pub head: Vec<u8>,
    headers: Headers,
}

struct Headers {
    sections: Vec<Section>,
    cli: Option<Extent>,
    debug: Option<Extent>,
}

/// What the debug directory says of the PDB.
pub enum DebugEntry {
    /// The PDB's identity, and where the compiler wrote it.
    CodeView { guid: [u8; 16], path: String },
    /// The PDB itself, compressed.
    Embedded(Source),
}

impl Pe {
    /// Gives `None` for a native binary.
    pub fn parse(file: Source) -> Result<Option<Self>> {
        let head = file.head(USUAL_HEADERS).read()?;
        match head.as_slice() {
            [b'M', b'Z', ..] => {}
            [] => return Err(Error::Foreign("the file is empty")),
            other if bundle::is_unix_binary(other) => return Ok(None),
            _ => return Err(Error::Foreign("not an assembly: it has no PE header")),
        }
        let headers = match Headers::parse(&head) {
            Ok(headers) => headers,
            Err(_) => Headers::parse(&file.head(LARGEST_HEADERS).read()?)
                .map_err(|_| Error::Corrupt("the PE header is damaged or cut short"))?,
        };
        if headers.cli.is_none() {
            return Ok(None);
        }
        for section in headers.sections.iter().filter(|section| section.size > 0) {
            file.slice(section.offset.into(), section.size.into(), "the file")?;
        }
        Ok(Some(Self {
            file,
            head,
            headers,
        }))
    }

    /// The metadata root and its streams.
    pub fn metadata(&self) -> Result<Source> {
        let [_, _, address, size, ..] = self.cli_header()?;
        self.locate((address, size), "the metadata")
    }

    /// The token of `Main`, or 0 in a library.
    pub fn entry_point(&self) -> Result<u32> {
        Ok(self.cli_header()?[5])
    }

    /// A method's IL, without its header and exception clauses (II.25.4).
    pub fn method_body(&self, address: u32) -> Result<Source> {
        const WHAT: &str = "a method's body";
        let body = self.file.tail(self.offset((address, 1), WHAT)?, WHAT)?;
        let header = body.head(8).read()?;
        let mut header = Cursor::new(&header, WHAT);
        match header.u8()? {
            tiny if tiny & 3 == 2 => body.slice(1, (tiny >> 2).into(), WHAT),
            _ => {
                let (words, _max_stack, size) = (header.u8()? >> 4, header.u16()?, header.u32()?);
                body.slice(4 * u64::from(words), size.into(), WHAT)
            }
        }
    }

    /// A method's exception clauses, the innermost first (II.25.4.5).
    pub fn exception_clauses(&self, address: u32) -> Result<Vec<Clause>> {
        const WHAT: &str = "a method's exception clauses";
        const FAT_WITH_SECTIONS: u8 = 0x0B;
        let body = self.file.tail(self.offset((address, 1), WHAT)?, WHAT)?;
        let header = body.head(8).read()?;
        let mut header = Cursor::new(&header, WHAT);
        if header.u8()? & FAT_WITH_SECTIONS != FAT_WITH_SECTIONS {
            return Ok(Vec::new());
        }
        let (words, _max_stack, size) = (header.u8()? >> 4, header.u16()?, header.u32()?);
        let end_of_code = 4 * u64::from(words) + u64::from(size);
        handlers::read(&body.tail(end_of_code.next_multiple_of(4), WHAT)?)
    }

    /// The bytes with which a static field starts (II.22.18).
    pub fn field_data(&self, address: u32, len: u32) -> Result<Vec<u8>> {
        self.locate((address, len), "a field's initial data")?
            .read()
    }

    /// The first six words of the CLI header (II.25.3.3).
    fn cli_header(&self) -> Result<[u32; 6]> {
        const WHAT: &str = "the CLI header";
        const SIZE: u32 = 24;
        let (address, _) = self.headers.cli.unwrap_or_default();
        let at = self.offset((address, SIZE), WHAT)?;
        let bytes = match self.head.get(at as usize..at as usize + SIZE as usize) {
            Some(bytes) => bytes,
            None => &self.file.slice(at, SIZE.into(), WHAT)?.read()?,
        };
        Ok(std::array::from_fn(|word| {
            u32::from_le_bytes(bytes.as_chunks().0[word])
        }))
    }

    pub fn debug_entries(&self) -> Result<Vec<DebugEntry>> {
        const WHAT: &str = "the debug directory";
        const MOST_ENTRIES: u64 = 32;
        const ENTRY_SIZE: usize = size_of::<pe::ImageDebugDirectory>();
        let Some(extent) = self.headers.debug else {
            return Ok(Vec::new());
        };
        let directory = self
            .locate(extent, WHAT)?
            .head(MOST_ENTRIES * ENTRY_SIZE as u64)
            .read()?;
        let mut entries = Vec::new();
        for entry in directory.chunks_exact(ENTRY_SIZE) {
            let mut entry = Cursor::new(&entry[12..], WHAT);
            let (kind, size, _address, offset) =
                (entry.u32()?, entry.u32()?, entry.u32()?, entry.u32()?);
            let data = || self.file.slice(offset.into(), size.into(), WHAT);
            match kind {
                CODEVIEW => {
                    let data = data()?.head(LARGEST_HEADERS).read()?;
                    let mut data = Cursor::new(&data, WHAT);
                    let (_signature, guid, _age) = (data.u32()?, data.array()?, data.u32()?);
                    let path = String::from_utf8_lossy(data.until_nul()?).into_owned();
                    entries.push(DebugEntry::CodeView { guid, path });
                }
                EMBEDDED_PDB => entries.push(DebugEntry::Embedded(data()?)),
                _ => {}
            }
        }
        Ok(entries)
    }

    fn locate(&self, extent: Extent, what: &'static str) -> Result<Source> {
        self.file
            .slice(self.offset(extent, what)?, extent.1.into(), what)
    }

    fn offset(&self, (address, size): Extent, what: &'static str) -> Result<u64> {
        let within = |section: &Section| {
            let start = address.checked_sub(section.address)?;
            (start.checked_add(size)? <= section.size)
                .then(|| u64::from(section.offset) + u64::from(start))
        };
        self.headers
            .sections
            .iter()
            .find_map(within)
            .ok_or(Error::Truncated(what))
    }
}

impl Headers {
    fn parse(head: &[u8]) -> object::Result<Self> {
        match optional_header_magic(head)? {
            pe::IMAGE_NT_OPTIONAL_HDR64_MAGIC => Self::parse_as::<pe::ImageNtHeaders64>(head),
            _ => Self::parse_as::<pe::ImageNtHeaders32>(head),
        }
    }

    fn parse_as<Nt: ImageNtHeaders>(head: &[u8]) -> object::Result<Self> {
        let mut offset = pe::ImageDosHeader::parse(head)?.nt_headers_offset().into();
        let (nt, directories) = Nt::parse(head, &mut offset)?;
        let section = |header: &pe::ImageSectionHeader| Section {
            address: header.virtual_address.get(LE),
            size: header.size_of_raw_data.get(LE),
            offset: header.pointer_to_raw_data.get(LE),
        };
        let extent = |index| {
            directories
                .get(index)
                .map(pe::ImageDataDirectory::address_range)
        };
        Ok(Self {
            sections: nt.sections(head, offset)?.iter().map(section).collect(),
            cli: extent(pe::IMAGE_DIRECTORY_ENTRY_COM_DESCRIPTOR),
            debug: extent(pe::IMAGE_DIRECTORY_ENTRY_DEBUG),
        })
    }
}
