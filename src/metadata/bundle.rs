//! Native .NET programs: launchers, single-file bundles and Native AOT.
//!
//! A launcher and a bundle are the same host program. The SDK patches into it the name of the DLL to
//! run and, for a bundle, the offset of the manifest that it appends.

use std::hint::black_box;

use memchr::memmem;

use super::cursor::Cursor;
use super::{Error, Result, Source};

/// The host, even with a whole runtime linked in, is a third of this.
const HOST_SIZE: u64 = 32 << 20;
const MANIFEST_SIZE: u64 = 16 << 20;
/// The size of the host's buffer for the name of its DLL.
const NAME_SIZE: usize = 1024;

/// Follows the manifest's offset in every host: the SHA-256 of ".net core bundle".
const HOST_MARK: [u8; 32] = invert([
    0x8b, 0x12, 0x02, 0xb9, 0x6a, 0x61, 0x20, 0x38, 0x72, 0x7b, 0x93, 0x02, 0x14, 0xd7, 0xa0, 0x32,
    0x13, 0xf5, 0xb9, 0xe6, 0xef, 0xae, 0x33, 0x18, 0xee, 0x3b, 0x2d, 0xce, 0x24, 0xb3, 0x6a, 0xae,
]);
/// A symbol that Native AOT programs export for debuggers.
const AOT_MARK: [u8; 24] = invert(*b"DotNetRuntimeDebugHeader");

/// The marks are stored inverted, or this program would be taken for a host when it is scanned.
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
    let (host_mark, aot_mark) = (invert(black_box(HOST_MARK)), invert(black_box(AOT_MARK)));
    let (host, aot) = (
        memmem::Finder::new(&host_mark),
        memmem::Finder::new(&aot_mark),
    );
    let mut is_aot = false;
    let mark = file
        .head(HOST_SIZE)
        .search(host_mark.len(), |offset, window| {
            is_aot |= aot.find(window).is_some();
            host.find(window)
                .and_then(|index| (offset + index as u64).checked_sub(8))
        })?;
    let Some(at) = mark else {
        return Ok(if is_aot { Host::NativeAot } else { Host::Other });
    };
    match Cursor::new(&file.slice(at, 8, "the host")?.read()?, "the host").u64()? {
        0 => Ok(Host::Launcher),
        offset => {
            let manifest = file
                .tail(offset, "the bundle")?
                .head(MANIFEST_SIZE)
                .read()?;
            entries(Cursor::new(&manifest, "the bundle's manifest")).map(Host::Bundle)
        }
    }
}

/// The relative path of the DLL that a launcher starts, if one has been patched in.
///
/// Nothing marks the buffer. It is the one string ending in `.dll` that NULs pad to the buffer's size.
pub fn launched_dll(launcher: &Source) -> Result<Option<String>> {
    launcher.head(HOST_SIZE).search(2 * NAME_SIZE, |_, window| {
        memmem::find_iter(window, b".dll\0").find_map(|dot| {
            let start = memchr::memrchr(0, &window[..dot])? + 1;
            let (name, padding) = window
                .get(start..start + NAME_SIZE)?
                .split_at_checked(dot + 4 - start)?;
            padding
                .iter()
                .all(|&byte| byte == 0)
                .then(|| String::from_utf8_lossy(name).into_owned())
        })
    })
}

fn entries(mut manifest: Cursor<'_>) -> Result<Vec<Entry>> {
    let major = manifest.u32()?;
    if !(1..=6).contains(&major) {
        return Err(Error::Foreign("a single-file bundle of an unknown version"));
    }
    let _minor = manifest.u32()?;
    let count = manifest.u32()?;
    let _id = string(&mut manifest)?;
    if major >= 2 {
        // Where the deps.json and runtimeconfig.json are, and flags. Both files have entries too.
        manifest.bytes(5 * 8)?;
    }
    let mut entries = Vec::new();
    for _ in 0..count {
        let (offset, size) = (manifest.u64()?, manifest.u64()?);
        let compressed_size = if major >= 6 { manifest.u64()? } else { 0 };
        let _kind = manifest.u8()?;
        entries.push(Entry {
            name: string(&mut manifest)?,
            offset,
            size,
            compressed_size,
        });
    }
    Ok(entries)
}

/// A string as .NET's `BinaryWriter` writes it. The host allows two bytes of length.
fn string(manifest: &mut Cursor<'_>) -> Result<String> {
    let mut len = usize::from(manifest.u8()?);
    if len >= 0x80 {
        len = len & 0x7F | usize::from(manifest.u8()?) << 7;
    }
    Ok(String::from_utf8_lossy(manifest.bytes(len)?).into_owned())
}
