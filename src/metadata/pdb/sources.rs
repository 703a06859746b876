//! What a PDB holds of the source files themselves.

use super::Pdb;
use crate::metadata::cursor::Cursor;
use crate::metadata::ecma::Id;
use crate::metadata::ecma::rows::Document;
use crate::metadata::{Result, Source};

const EMBEDDED_SOURCE: u128 = 0x0E8A571B_6926_466E_B4AD_8AB04611F5FE;
const SHA_256: u128 = 0x8829D00F_11B8_4213_878B_770E8597AC16;

impl Pdb {
    pub fn embedded_source(&self, document: Id<Document>) -> Result<Option<Source>> {
        let mut record = Cursor::new(
            self.custom(document.token(), EMBEDDED_SOURCE)?,
            "an embedded source file",
        );
        if record.is_empty() {
            return Ok(None);
        }
        let (unpacked_size, bytes) = (record.u32()?, Source::from_bytes(record.rest().to_vec()));
        Ok(Some(if unpacked_size == 0 {
            bytes
        } else {
            bytes.inflate(unpacked_size.into())?
        }))
    }

    /// The SHA-256 of the file that was compiled, unless another algorithm was used.
    pub fn source_hash(&self, document: Id<Document>) -> Result<Option<&[u8]>> {
        let row = self.tables.get(document)?;
        (self.tables.guid(row.hash_algorithm)? == SHA_256)
            .then(|| self.tables.blob(row.hash))
            .transpose()
    }
}
