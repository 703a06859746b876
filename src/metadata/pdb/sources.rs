//! What a PDB holds of the source files themselves.

use super::Pdb;
use crate::metadata::cursor::Cursor;
use crate::metadata::ecma::Id;
use crate::metadata::ecma::rows::Document;
use crate::metadata::{Result, Source};

/// The kind of custom debug information that holds a source file.
const EMBEDDED_SOURCE: u128 = 0x0E8A571B_6926_466E_B4AD_8AB04611F5FE;
/// The GUID by which a document names its hash's algorithm.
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
}
