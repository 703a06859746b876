//! What a PDB holds of the source files themselves.

use sha1::Sha1;
use sha2::{Digest, Sha256};

use super::Pdb;
use crate::metadata::cursor::Cursor;
use crate::metadata::ecma::Id;
use crate::metadata::ecma::rows::{Document, TypeDef};
use crate::metadata::{Result, Source};

/// The kind of custom debug information that holds a source file.
const EMBEDDED_SOURCE: u128 = 0x0E8A571B_6926_466E_B4AD_8AB04611F5FE;
/// The kind that lists the files of a type.
const TYPE_DEFINITION_DOCUMENTS: u128 = 0x932E74BC_DBA9_4478_8D46_0F32A7BAB3D3;
/// The GUIDs by which a document names its hash's algorithm.
const SHA_1: u128 = 0xFF1816EC_AA5E_4D10_87F7_6F4963833460;
const SHA_256: u128 = 0x8829D00F_11B8_4213_878B_770E8597AC16;

/// The hash of a source file as it was compiled.
#[derive(Clone)]
pub enum Checksum {
    Sha1(Vec<u8>),
    Sha256(Vec<u8>),
}

impl Checksum {
    /// Whether these bytes are the file that was compiled. A checkout may have changed the line ends, which moves no
    /// line and no column.
    pub fn matches(&self, bytes: &[u8]) -> bool {
        self.is_hash_of(bytes)
            || self.is_hash_of(&with_line_ends(bytes, b"\n"))
            || self.is_hash_of(&with_line_ends(bytes, b"\r\n"))
    }

    fn is_hash_of(&self, bytes: &[u8]) -> bool {
        match self {
            Self::Sha1(hash) => Sha1::digest(bytes)[..] == **hash,
            Self::Sha256(hash) => Sha256::digest(bytes)[..] == **hash,
        }
    }
}

impl Pdb {
    /// A source file's content, if the compiler put it in the PDB.
    pub fn embedded_source(&self, document: Id<Document>) -> Result<Option<Source>> {
        let mut record = Cursor::new(
            self.custom(document.token(), EMBEDDED_SOURCE)?,
            "an embedded source file",
        );
        if record.is_empty() {
            return Ok(None);
        }
        // The size is 0 for a file that is stored as it is.
        let unpacked_size = record.u32()?;
        let stored = Source::from_bytes(record.rest().to_vec());
        match unpacked_size {
            0 => Ok(Some(stored)),
            size => stored.inflate(size.into()).map(Some),
        }
    }

    /// The hash of the file that was compiled, if the PDB has one that can be read and is of a known algorithm.
    pub fn checksum(&self, document: Id<Document>) -> Option<Checksum> {
        let row = self.tables.get(document).ok()?;
        let hash = self.tables.blob(row.hash).ok()?.to_vec();
        match self.tables.guid(row.hash_algorithm).ok()? {
            SHA_1 => Some(Checksum::Sha1(hash)),
            SHA_256 => Some(Checksum::Sha256(hash)),
            _ => None,
        }
    }

    /// Whether a document has a hash. One that only a `#line` names has none.
    pub fn has_checksum(&self, document: Id<Document>) -> bool {
        let hash = self
            .tables
            .get(document)
            .and_then(|row| self.tables.blob(row.hash));
        hash.is_ok_and(|hash| !hash.is_empty())
    }

    /// Whether these bytes are surely the file that was compiled.
    pub fn was_compiled_from(&self, document: Id<Document>, bytes: &[u8]) -> bool {
        self.checksum(document)
            .is_some_and(|checksum| checksum.matches(bytes))
    }

    /// The files that declare a part of a type that no other encloses, and that none of its statements are in.
    pub fn documents_of_type(&self, class: Id<TypeDef>) -> Result<Vec<Id<Document>>> {
        let blob = self.custom(class.token(), TYPE_DEFINITION_DOCUMENTS)?;
        let mut rows = Cursor::new(blob, "a type's documents");
        let mut documents = Vec::new();
        while !rows.is_empty() {
            documents.push(Id::new(rows.compressed()?));
        }
        Ok(documents)
    }
}

/// The bytes of a file with each line end replaced.
fn with_line_ends(bytes: &[u8], line_end: &[u8]) -> Vec<u8> {
    let mut changed = Vec::with_capacity(bytes.len());
    for line in bytes.split_inclusive(|byte| *byte == b'\n') {
        match line
            .strip_suffix(b"\r\n")
            .or_else(|| line.strip_suffix(b"\n"))
        {
            Some(content) => changed.extend(content.iter().chain(line_end)),
            None => changed.extend(line),
        }
    }
    changed
}
