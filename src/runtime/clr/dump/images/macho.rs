//! Mach-O headers and load commands, which libraries and cores have alike. The names are those of `mach-o/loader.h`.

use std::ops::Range;

use crate::runtime::clr::dump::fields::{u32_at, u64_at};
use crate::runtime::clr::dump::span::Span;

pub const MAGIC: &[u8] = &[0xCF, 0xFA, 0xED, 0xFE];
pub const HEADER_SIZE: usize = 32;
const MAX_COMMANDS_SIZE: u32 = 1 << 20;

// These are kinds of file.
pub const MH_EXECUTE: u32 = 2;
pub const MH_CORE: u32 = 4;

// These are kinds of load command.
pub const LC_THREAD: u32 = 4;
pub const LC_ID_DYLIB: u32 = 0xD;
pub const LC_SEGMENT_64: u32 = 0x19;
pub const LC_UUID: u32 = 0x1B;

/// The offset of `filetype` in the header.
const FILE_TYPE: usize = 12;

/// The fields of a `mach_header_64` that matter here.
pub struct Header {
    pub cpu: u32,
    pub file_type: u32,
    pub commands_size: u32,
}

impl Header {
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        Some(Self {
            cpu: u32_at(bytes, 4)?,
            file_type: u32_at(bytes, FILE_TYPE)?,
            commands_size: u32_at(bytes, 20)?,
        })
    }
}

/// A segment that has bytes in the file.
pub struct Segment {
    pub span: Span,
    pub is_code: bool,
}

impl Segment {
    /// Parses a `segment_command_64`. A segment with no bytes in the file gives `None`.
    fn parse(command: &[u8]) -> Option<Self> {
        const VM_PROT_EXECUTE: u32 = 4;
        let address = u64_at(command, 24)?;
        let file_offset = u64_at(command, 40)?;
        let file_size = u64_at(command, 48)?;
        let protection = u32_at(command, 60)?;
        if file_size == 0 {
            return None;
        }
        Some(Self {
            span: Span {
                memory: address..address.checked_add(file_size)?,
                offset: file_offset,
            },
            is_code: protection & VM_PROT_EXECUTE != 0,
        })
    }
}

/// The bytes of a file's load commands, which follow its header.
pub struct Commands(pub Vec<u8>);

impl Commands {
    /// The bytes of each command of one kind. The list ends at the first command that is damaged.
    pub fn of_kind(&self, kind: u32) -> impl Iterator<Item = &[u8]> {
        // Every command starts with its kind and its size.
        const MIN_SIZE: u32 = 8;
        let mut unread = &self.0[..];
        let all = std::iter::from_fn(move || {
            let size = u32_at(unread, 4).filter(|&size| size >= MIN_SIZE)?;
            let (command, rest) = unread.split_at_checked(size as usize)?;
            unread = rest;
            Some(command)
        });
        all.filter(move |command| u32_at(command, 0) == Some(kind))
    }

    pub fn segments(&self) -> impl Iterator<Item = Segment> {
        self.of_kind(LC_SEGMENT_64).filter_map(Segment::parse)
    }

    /// The path that a library gives as its own.
    pub fn library_name(&self) -> Option<String> {
        let command = self.of_kind(LC_ID_DYLIB).next()?;
        let name_offset = u32_at(command, 8)? as usize;
        let name = command
            .get(name_offset..)?
            .split(|&byte| byte == 0)
            .next()?;
        Some(String::from_utf8_lossy(name).into_owned())
    }
}

/// Reads the header and the load commands of a program or a library.
pub fn read_headers(read: impl Fn(u64, usize) -> Option<Vec<u8>>) -> Option<(Header, Commands)> {
    let bytes = read(0, HEADER_SIZE).filter(|bytes| bytes.starts_with(MAGIC))?;
    let header = Header::parse(&bytes)?;
    let size = header.commands_size.min(MAX_COMMANDS_SIZE);
    let commands = Commands(read(HEADER_SIZE as u64, size as usize)?);
    Some((header, commands))
}

/// Whether these are the first bytes of a program.
pub fn is_program(head: &[u8]) -> bool {
    head.starts_with(MAGIC) && u32_at(head, FILE_TYPE) == Some(MH_EXECUTE)
}

/// The UUID of a library's build.
pub fn build_id(read: impl Fn(u64, usize) -> Option<Vec<u8>>) -> Option<Vec<u8>> {
    const UUID: Range<usize> = 8..24;
    let (_, commands) = read_headers(read)?;
    let command = commands.of_kind(LC_UUID).next()?;
    Some(command.get(UUID)?.to_vec())
}

/// How many bytes a file must have to hold its segments.
pub fn file_size(read: impl Fn(u64, usize) -> Option<Vec<u8>>) -> Option<u64> {
    let (_, commands) = read_headers(read)?;
    let end_of = |Segment { span, .. }| span.offset.saturating_add(span.len());
    commands.segments().map(end_of).max()
}
