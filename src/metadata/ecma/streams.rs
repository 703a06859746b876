//! The metadata root, which says where the tables and heaps are (II.24.2.1).

use crate::metadata::cursor::Cursor;
use crate::metadata::{Error, Result, Source};

/// How much of the root is read: enough for a version string of 256 bytes, and for more stream headers
/// than any tool writes.
const ROOT_SIZE: u64 = 1024;

/// The streams of an assembly or a Portable PDB. One that is absent is empty.
#[derive(Clone)]
pub struct Streams {
    pub(super) tables: Source,
    pub(super) strings: Source,
    pub(super) blobs: Source,
    pub(super) guids: Source,
    pub(super) user_strings: Source,
    /// The `#Pdb` stream.
    pub(super) pdb: Source,
    /// A `#JTD` stream makes every index four bytes wide.
    pub(super) all_wide: bool,
}

impl Streams {
    pub fn parse(metadata: &Source) -> Result<Self> {
        let root = metadata.head(ROOT_SIZE).read()?;
        let mut root = Cursor::new(&root, "the metadata root");
        if root.array()? != *b"BSJB" {
            return Err(Error::Corrupt("the metadata has no BSJB signature"));
        }
        let _version_and_reserved = root.u64()?;
        let version_len = root.u32()?;
        root.bytes(version_len as usize)?;
        let _flags = root.u16()?;

        let empty = metadata.head(0);
        let mut streams = Self {
            tables: empty.clone(),
            strings: empty.clone(),
            blobs: empty.clone(),
            guids: empty.clone(),
            user_strings: empty.clone(),
            pdb: empty,
            all_wide: false,
        };
        for _ in 0..root.u16()? {
            let offset = root.u32()?;
            let size = root.u32()?;
            let name = root.until_nul()?;
            // The name and its NUL are padded to a multiple of four bytes.
            root.bytes(3 - name.len() % 4)?;
            let stream = match name {
                b"#~" | b"#-" => &mut streams.tables,
                b"#Strings" => &mut streams.strings,
                b"#Blob" => &mut streams.blobs,
                b"#GUID" => &mut streams.guids,
                b"#US" => &mut streams.user_strings,
                b"#Pdb" => &mut streams.pdb,
                b"#JTD" => {
                    streams.all_wide = true;
                    continue;
                }
                _ => continue,
            };
            *stream = metadata.slice(offset.into(), size.into(), "a metadata stream")?;
        }
        if streams.tables.len() == 0 {
            return Err(Error::Corrupt("the metadata has no table stream"));
        }
        if streams.strings.len() == 0 && streams.pdb.len() == 0 {
            return Err(Error::Corrupt("the metadata has no #Strings heap"));
        }
        Ok(streams)
    }
}
