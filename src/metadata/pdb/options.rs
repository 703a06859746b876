//! The options with which an assembly was compiled.

use super::Pdb;
use crate::metadata::Result;
use crate::metadata::cursor::Cursor;
use crate::metadata::ecma::Id;
use crate::metadata::ecma::rows::Module;

/// A kind of custom debug information.
const COMPILATION_OPTIONS: u128 = 0xB5FEEC05_8CD0_4A83_96DA_466284BB4BD8;

impl Pdb {
    /// The value of an option such as `language-version`. The compiler leaves out those that have their defaults.
    pub fn compilation_option(&self, name: &str) -> Result<Option<String>> {
        let blob = self.custom(Id::<Module>::new(1).token(), COMPILATION_OPTIONS)?;
        let mut options = Cursor::new(blob, "a list of options");
        while !options.is_empty() {
            let key = options.until_nul()?;
            let value = options.until_nul()?;
            if key == name.as_bytes() {
                return Ok(Some(String::from_utf8_lossy(value).into_owned()));
            }
        }
        Ok(None)
    }
}
