//! Finds and opens a Portable PDB, and reads the paths of its source files.

use crate::metadata::cursor::Cursor;
use crate::metadata::ecma::rows::{CustomDebugInformation, Document};
use crate::metadata::ecma::{BlobRef, DebugEntry, Id, Image, Metadata, Streams, Token};
use crate::metadata::{Error, Result, Source};

const MAX_PATH: usize = 32 << 10;

/// The first bytes of a PDB in the older format, which only Windows reads.
const WINDOWS_PDB_MAGIC: &[u8] = b"Microsoft C/C++";

/// An opened Portable PDB.
pub struct Pdb {
    pub(super) tables: Metadata,
}

impl Pdb {
    /// The PDB of an assembly: the embedded one, or else the file that `beside` opens by name.
    /// Only the name of the path that the compiler recorded is used, never its folder.
    pub fn of(
        image: &Image,
        beside: impl Fn(&str) -> Option<Result<Source>>,
    ) -> Result<Option<Self>> {
        let mut recorded = Vec::new();
        for entry in image.debug_entries()? {
            match entry {
                DebugEntry::Embedded(data) => return Self::embedded(&data).map(Some),
                DebugEntry::CodeView { guid, path } => recorded.push((guid, path)),
            }
        }
        // A ReadyToRun image also records its native symbols, which may come first.
        let mut failure = None;
        for (guid, path) in recorded {
            let name = path.rsplit(['/', '\\']).next().unwrap_or_default();
            let Some(file) = beside(name) else { continue };
            match file.and_then(|file| Self::parse(&file)) {
                Ok(pdb) if pdb.tables.pdb_guid()? == guid => return Ok(Some(pdb)),
                Ok(_) => failure = Some(Error::Foreign("it is from another build of the assembly")),
                Err(error) => failure = Some(error),
            }
        }
        failure.map_or(Ok(None), Err)
    }

    pub fn parse(file: &Source) -> Result<Self> {
        if file.head(WINDOWS_PDB_MAGIC.len() as u64).read()? == WINDOWS_PDB_MAGIC {
            return Err(Error::Foreign(
                "it is a Windows PDB; build with DebugType set to portable",
            ));
        }
        Ok(Self {
            tables: Metadata::new(Streams::parse(file)?)?,
        })
    }

    /// Decompresses the PDB that an assembly holds.
    fn embedded(data: &Source) -> Result<Self> {
        const WHAT: &str = "the embedded PDB";
        const HEADER_SIZE: u64 = 8;
        let header = data.head(HEADER_SIZE).read()?;
        let mut header = Cursor::new(&header, WHAT);
        let _signature = header.u32()?;
        let size = header.u32()?;
        Self::parse(&data.tail(HEADER_SIZE, WHAT)?.inflate(size.into())?)
    }

    /// The source files that the assembly was compiled from.
    pub fn documents(&self) -> impl Iterator<Item = Id<Document>> + use<> {
        self.tables.ids()
    }

    /// A source file's path on the machine that compiled it.
    pub fn path(&self, document: Id<Document>) -> Result<String> {
        // The name is a separator, which is 0 for none, and then the blobs of the parts that it separates.
        let name = self.tables.blob(self.tables.get(document)?.name)?;
        let mut parts = Cursor::new(name, "a document's name");
        let separator = parts.u8()?;
        let mut path = Vec::new();
        while !parts.is_empty() {
            let part = BlobRef(parts.compressed()?);
            path.extend(self.tables.blob(part)?);
            if separator != 0 && !parts.is_empty() {
                path.push(separator);
            }
            if path.len() > MAX_PATH {
                return Err(Error::Limit("a source path is longer than 32 KiB"));
            }
        }
        Ok(String::from_utf8_lossy(&path).into_owned())
    }

    /// The custom debug information of one kind that a row has. It is empty if there is none.
    pub(super) fn custom(&self, owner: Token, kind: u128) -> Result<&[u8]> {
        for (_, row) in self.tables.rows_of::<CustomDebugInformation>(owner)? {
            if self.tables.guid(row.kind)? == kind {
                return self.tables.blob(row.value);
            }
        }
        Ok(b"")
    }
}
