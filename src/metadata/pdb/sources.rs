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

    /// The SHA-256 of the file that was compiled, unless another algorithm was used.
    pub fn source_hash(&self, document: Id<Document>) -> Result<Option<&[u8]>> {
        let row = self.tables.get(document)?;
        if self.tables.guid(row.hash_algorithm)? != SHA_256 {
            return Ok(None);
        }
        self.tables.blob(row.hash).map(Some)
    }

    /// Whether a document has a hash. One that only a `#line` names has none.
    pub fn has_checksum(&self, document: Id<Document>) -> bool {
        let hash = self
            .tables
            .get(document)
            .and_then(|row| self.tables.blob(row.hash));
        hash.is_ok_and(|hash| !hash.is_empty())
    }

    /// Whether these bytes are surely the file that was compiled. A checkout may have changed the line ends, which
    /// moves no line and no column.
    pub fn was_compiled_from(&self, document: Id<Document>, bytes: &[u8]) -> bool {
        let has_hash = |bytes: &[u8]| matches!(self.is_hash_of(document, bytes), Ok(true));
        has_hash(bytes)
            || has_hash(&with_line_ends(bytes, b"\n"))
            || has_hash(&with_line_ends(bytes, b"\r\n"))
    }

    fn is_hash_of(&self, document: Id<Document>, bytes: &[u8]) -> Result<bool> {
        let row = self.tables.get(document)?;
        let hash = self.tables.blob(row.hash)?;
        Ok(match self.tables.guid(row.hash_algorithm)? {
            SHA_1 => Sha1::digest(bytes)[..] == *hash,
            SHA_256 => Sha256::digest(bytes)[..] == *hash,
            _ => false,
        })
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
