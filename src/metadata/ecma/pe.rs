//! The PE file around the metadata (II.25). ReadyToRun images have the same headers.

use object::read::pe::{ImageNtHeaders, optional_header_magic};
use object::{LittleEndian as LE, pe};

use crate::metadata::cursor::Cursor;
use crate::metadata::{Error, Result, Source, bundle};

/// How much of a file is read first. This holds the headers that compilers write, and most often the CLI header too.
const USUAL_HEADERS: u64 = 1024;
/// How much is read if the headers do not fit in that.
const LARGEST_HEADERS: u64 = 64 << 10;

const DEBUG_DIRECTORY: &str = "the debug directory";
// The kinds of entry in the debug directory.
const CODEVIEW: u32 = 2;
const EMBEDDED_PDB: u32 = 17;

/// An address relative to the loaded image, and a size.
#[derive(Clone, Copy, Default)]
struct Extent {
    address: u32,
    size: u32,
}

/// A part of the file that is loaded as a whole.
struct Section {
    /// Where it is loaded, relative to the image.
    address: u32,
    size: u32,
    /// Where it is in the file.
    offset: u32,
}

/// A PE file that has a CLI header.
pub struct Pe {
    pub file: Source,
    /// The file's first bytes.
    pub head: Vec<u8>,
    headers: Headers,
}

/// What is needed of the CLI header (II.25.3.3).
struct CliHeader {
    metadata: Extent,
    #[cfg_attr(
        not(feature = "debugger"),
        expect(dead_code, reason = "only the debugger asks")
    )]
    flags: u32,
    entry_point: u32,
}

/// What is needed of the PE headers.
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
    /// Reads the headers. Gives `None` for a native binary.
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
        // A file that is cut short is refused here, whichever part of it is asked for later.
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
        self.locate(self.cli_header()?.metadata, "the metadata")
    }

    /// The token of `Main`, or 0 in a library.
    pub fn entry_point(&self) -> Result<u32> {
        Ok(self.cli_header()?.entry_point)
    }

    /// Whether it is a ReadyToRun image, which has native code beside its IL.
    #[cfg(feature = "debugger")]
    pub fn is_precompiled(&self) -> Result<bool> {
        const IL_LIBRARY: u32 = 0x4;
        Ok(self.cli_header()?.flags & IL_LIBRARY != 0)
    }

    /// The rest of the file from an address on, for a structure called `what` that states its own size.
    pub fn tail(&self, address: u32, what: &'static str) -> Result<Source> {
        let offset = self.offset(Extent { address, size: 1 }, what)?;
        self.file.tail(offset, what)
    }

    /// The bytes with which a static field starts (II.22.18).
    pub fn field_data(&self, address: u32, size: u32) -> Result<Vec<u8>> {
        self.locate(Extent { address, size }, "a field's initial data")?
            .read()
    }

    fn cli_header(&self) -> Result<CliHeader> {
        const WHAT: &str = "the CLI header";
        /// The header up to and with the entry point.
        const SIZE: u32 = 24;
        let address = self.headers.cli.unwrap_or_default().address;
        let offset = self.offset(
            Extent {
                address,
                size: SIZE,
            },
            WHAT,
        )?;
        let start = offset as usize;
        let bytes = match self.head.get(start..start + SIZE as usize) {
            Some(bytes) => bytes,
            None => &self.file.slice(offset, SIZE.into(), WHAT)?.read()?,
        };
        let mut cursor = Cursor::new(bytes, WHAT);
        let _size_and_version = cursor.u64()?;
        let metadata = Extent {
            address: cursor.u32()?,
            size: cursor.u32()?,
        };
        let flags = cursor.u32()?;
        let entry_point = cursor.u32()?;
        Ok(CliHeader {
            metadata,
            flags,
            entry_point,
        })
    }

    /// The entries of the debug directory that name or hold a PDB.
    pub fn debug_entries(&self) -> Result<Vec<DebugEntry>> {
        const MOST_ENTRIES: u64 = 32;
        const ENTRY_SIZE: usize = size_of::<pe::ImageDebugDirectory>();
        let Some(extent) = self.headers.debug else {
            return Ok(Vec::new());
        };
        let directory = self
            .locate(extent, DEBUG_DIRECTORY)?
            .head(MOST_ENTRIES * ENTRY_SIZE as u64)
            .read()?;
        let mut entries = Vec::new();
        for entry in directory.chunks_exact(ENTRY_SIZE) {
            let mut cursor = Cursor::new(entry, DEBUG_DIRECTORY);
            let _flags_time_and_version = cursor.bytes(12)?;
            let kind = cursor.u32()?;
            let size = cursor.u32()?;
            let _address = cursor.u32()?;
            let offset = cursor.u32()?;
            let data = || self.file.slice(offset.into(), size.into(), DEBUG_DIRECTORY);
            match kind {
                CODEVIEW => entries.push(read_code_view(&data()?)?),
                EMBEDDED_PDB => entries.push(DebugEntry::Embedded(data()?)),
                _ => {}
            }
        }
        Ok(entries)
    }

    /// The part of the file that is loaded at an extent.
    fn locate(&self, extent: Extent, what: &'static str) -> Result<Source> {
        self.file
            .slice(self.offset(extent, what)?, extent.size.into(), what)
    }

    /// Where an extent starts in the file. It must lie wholly in one section.
    fn offset(&self, extent: Extent, what: &'static str) -> Result<u64> {
        self.headers
            .sections
            .iter()
            .find_map(|section| section.offset_of(extent))
            .ok_or(Error::Truncated(what))
    }
}

fn read_code_view(data: &Source) -> Result<DebugEntry> {
    let bytes = data.head(LARGEST_HEADERS).read()?;
    let mut cursor = Cursor::new(&bytes, DEBUG_DIRECTORY);
    let _signature = cursor.u32()?;
    let guid = cursor.array()?;
    let _age = cursor.u32()?;
    let path = String::from_utf8_lossy(cursor.until_nul()?).into_owned();
    Ok(DebugEntry::CodeView { guid, path })
}

impl Section {
    /// Where an extent starts in the file, if this section holds all of it.
    fn offset_of(&self, extent: Extent) -> Option<u64> {
        let start = extent.address.checked_sub(self.address)?;
        let end = start.checked_add(extent.size)?;
        (end <= self.size).then(|| u64::from(self.offset) + u64::from(start))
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
            let (address, size) = directories.get(index)?.address_range();
            Some(Extent { address, size })
        };
        Ok(Self {
            sections: nt.sections(head, offset)?.iter().map(section).collect(),
            cli: extent(pe::IMAGE_DIRECTORY_ENTRY_COM_DESCRIPTOR),
            debug: extent(pe::IMAGE_DIRECTORY_ENTRY_DEBUG),
        })
    }
}
