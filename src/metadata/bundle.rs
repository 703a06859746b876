//! Native .NET programs: launchers, single-file bundles and Native AOT.
//!
//! A launcher and a bundle are the same host program. The SDK patches into it the name of the DLL to
//! run and, for a bundle, the offset of the manifest that it appends.

use std::hint::black_box;

use memchr::memmem;

use super::cursor::Cursor;
use super::{Error, Result, Source};

/// How much of a file is searched. The host, even with a whole runtime linked in, is a third of this.
const HOST_SIZE: u64 = 32 << 20;
/// How much of a manifest is read.
const MANIFEST_SIZE: u64 = 16 << 20;
/// The size of the manifest's offset, as the host stores it.
const OFFSET_SIZE: u64 = 8;
/// The size of the host's buffer for the name of its DLL.
const NAME_SIZE: usize = 1024;

// The major versions of the manifest's format.
const FIRST_VERSION: u32 = 1;
const FIRST_VERSION_WITH_JSON_LOCATIONS: u32 = 2;
const FIRST_VERSION_WITH_COMPRESSION: u32 = 6;
const LATEST_VERSION: u32 = 6;

/// The bytes that follow the manifest's offset in every host: the SHA-256 of ".net core bundle".
const HOST_MARK: [u8; 32] = invert([
    0x8b, 0x12, 0x02, 0xb9, 0x6a, 0x61, 0x20, 0x38, 0x72, 0x7b, 0x93, 0x02, 0x14, 0xd7, 0xa0, 0x32,
    0x13, 0xf5, 0xb9, 0xe6, 0xef, 0xae, 0x33, 0x18, 0xee, 0x3b, 0x2d, 0xce, 0x24, 0xb3, 0x6a, 0xae,
]);
/// A symbol that Native AOT programs export for debuggers.
const AOT_MARK: [u8; 24] = invert(*b"DotNetRuntimeDebugHeader");

/// Flips every bit. The marks are stored inverted, or this program would be taken for a host when it is scanned.
const fn invert<const N: usize>(mut bytes: [u8; N]) -> [u8; N] {
    let mut index = 0;
    while index < N {
        bytes[index] = !bytes[index];
        index += 1;
    }
    bytes
}

/// What a native executable is, as far as .NET goes.
pub enum Host {
    /// Starts a DLL that lies beside it; see [`launched_dll`].
    Launcher,
    /// Holds its files.
    Bundle(Vec<Entry>),
    /// Compiled ahead of time, with no ECMA-335 metadata left.
    NativeAot,
    /// Not a .NET program.
    Other,
}

/// One file in a bundle.
pub struct Entry {
    /// The relative path, with `/` between folders.
    pub name: String,
    offset: u64,
    size: u64,
    /// Zero for a file that is stored as it is.
    compressed_size: u64,
}

impl Entry {
    pub fn size(&self) -> u64 {
        self.size
    }

    /// The entry's content, decompressed if need be.
    pub fn open(&self, bundle: &Source) -> Result<Source> {
        match self.compressed_size {
            0 => bundle.slice(self.offset, self.size, "the bundle's entry"),
            len => bundle
                .slice(self.offset, len, "the bundle's entry")?
                .inflate(self.size),
        }
    }
}

/// Whether a file starts as an ELF or Mach-O file does.
pub fn is_unix_binary(head: &[u8]) -> bool {
    matches!(
        head,
        [0x7F, b'E', b'L', b'F', ..]
            | [0xCE | 0xCF, 0xFA, 0xED, 0xFE, ..]
            | [0xCA, 0xFE, 0xBA, 0xBE, ..]
    )
}

/// Tells what a file that is not a managed assembly is.
pub fn identify(file: &Source) -> Result<Host> {
    let head = file.head(4).read()?;
    if !is_unix_binary(&head) && !head.starts_with(b"MZ") {
        return Ok(Host::Other);
    }
    // `black_box` keeps the compiler from storing the marks as they really are.
    let host_mark = invert(black_box(HOST_MARK));
    let aot_mark = invert(black_box(AOT_MARK));
    let host_finder = memmem::Finder::new(&host_mark);
    let aot_finder = memmem::Finder::new(&aot_mark);

    // One pass looks for both marks.
    let mut is_aot = false;
    let offset_position =
        file.head(HOST_SIZE)
            .search(host_mark.len(), |window_start, window| {
                if aot_finder.find(window).is_some() {
                    is_aot = true;
                }
                let mark_position = window_start + host_finder.find(window)? as u64;
                mark_position.checked_sub(OFFSET_SIZE)
            })?;
    match offset_position {
        Some(position) => read_host(file, position),
        None if is_aot => Ok(Host::NativeAot),
        None => Ok(Host::Other),
    }
}

/// Tells a launcher from a bundle by the manifest's offset, which the host stores at `position`.
fn read_host(file: &Source, position: u64) -> Result<Host> {
    let bytes = file.slice(position, OFFSET_SIZE, "the host")?.read()?;
    let manifest_offset = Cursor::new(&bytes, "the host").u64()?;
    if manifest_offset == 0 {
        return Ok(Host::Launcher);
    }
    let manifest = file
        .tail(manifest_offset, "the bundle")?
        .head(MANIFEST_SIZE)
        .read()?;
    read_entries(Cursor::new(&manifest, "the bundle's manifest")).map(Host::Bundle)
}

/// The relative path of the DLL that a launcher starts, if one has been patched in.
///
/// Nothing marks the buffer. It is the one string ending in `.dll` that NULs pad to the buffer's size.
pub fn launched_dll(launcher: &Source) -> Result<Option<String>> {
    launcher.head(HOST_SIZE).search(2 * NAME_SIZE, |_, window| {
        memmem::find_iter(window, b".dll\0").find_map(|dot| padded_name(window, dot + ".dll".len()))
    })
}

/// The string that ends at `end`, if NULs pad it to the size of the host's buffer.
fn padded_name(window: &[u8], end: usize) -> Option<String> {
    let start = memchr::memrchr(0, &window[..end])? + 1;
    let buffer = window.get(start..start + NAME_SIZE)?;
    let (name, padding) = buffer.split_at_checked(end - start)?;
    let is_padded = padding.iter().all(|&byte| byte == 0);
    is_padded.then(|| String::from_utf8_lossy(name).into_owned())
}

fn read_entries(mut manifest: Cursor<'_>) -> Result<Vec<Entry>> {
    let major = manifest.u32()?;
    if !(FIRST_VERSION..=LATEST_VERSION).contains(&major) {
        return Err(Error::Foreign("a single-file bundle of an unknown version"));
    }
    let _minor = manifest.u32()?;
    let count = manifest.u32()?;
    let _id = read_string(&mut manifest)?;
    if major >= FIRST_VERSION_WITH_JSON_LOCATIONS {
        // Five numbers follow: the offsets and sizes of deps.json and runtimeconfig.json, and flags.
        // They are not needed, since both files have entries too.
        manifest.bytes(5 * 8)?;
    }
    let mut entries = Vec::new();
    for _ in 0..count {
        let offset = manifest.u64()?;
        let size = manifest.u64()?;
        let compressed_size = if major >= FIRST_VERSION_WITH_COMPRESSION {
            manifest.u64()?
        } else {
            0
        };
        let _kind = manifest.u8()?;
        entries.push(Entry {
            name: read_string(&mut manifest)?,
            offset,
            size,
            compressed_size,
        });
    }
    Ok(entries)
}

/// Reads a string as .NET's `BinaryWriter` writes it. The length comes first, seven bits a byte,
/// with the top bit set if another byte follows. The host allows two such bytes.
fn read_string(manifest: &mut Cursor<'_>) -> Result<String> {
    let mut len = usize::from(manifest.u8()?);
    if len >= 0x80 {
        len = (len & 0x7F) | (usize::from(manifest.u8()?) << 7);
    }
    Ok(String::from_utf8_lossy(manifest.bytes(len)?).into_owned())
}
