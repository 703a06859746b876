//! A method's body: its header, its IL and the data that follows (II.25.4).

use super::Token;
use super::handlers::{self, Clause};
use crate::metadata::cursor::Cursor;
use crate::metadata::{Result, Source};

// The low bits of a header's first byte.
const FORMAT_MASK: u8 = 0x03;
const TINY_FORMAT: u8 = 0x02;
const FAT_FORMAT: u8 = 0x03;
const MORE_SECTIONS: u8 = 0x08;

/// How much of a fat header [`Header::read`] needs. The token of the locals' signature comes next.
const FAT_PREFIX_SIZE: u64 = 8;

/// What an error says was being read.
pub(super) const WHAT: &str = "a method's body";

/// The header of a body, in either of its two formats.
struct Header {
    is_tiny: bool,
    size: u64,
    code_size: u64,
    /// Whether a data section follows the code.
    has_sections: bool,
}

impl Header {
    fn read(body: &Source, what: &'static str) -> Result<Self> {
        let mut bytes = [0; FAT_PREFIX_SIZE as usize];
        let len = body.read_at(0, &mut bytes)?;
        let mut cursor = Cursor::new(&bytes[..len], what);
        let first = cursor.u8()?;
        if first & FORMAT_MASK == TINY_FORMAT {
            return Ok(Self {
                is_tiny: true,
                size: 1,
                code_size: (first >> 2).into(),
                has_sections: false,
            });
        }
        let size_in_words = cursor.u8()? >> 4;
        let _max_stack = cursor.u16()?;
        let code_size = cursor.u32()?;
        Ok(Self {
            is_tiny: false,
            size: 4 * u64::from(size_in_words),
            code_size: code_size.into(),
            has_sections: first & FORMAT_MASK == FAT_FORMAT && first & MORE_SECTIONS != 0,
        })
    }
}

/// The IL of the body that starts `body`, without its header and exception clauses.
pub(super) fn code(body: &Source) -> Result<Source> {
    let header = Header::read(body, WHAT)?;
    body.slice(header.size, header.code_size, WHAT)
}

/// The exception clauses of the body that starts `body`, the innermost first.
pub(super) fn exception_clauses(body: &Source) -> Result<Vec<Clause>> {
    let header = Header::read(body, handlers::WHAT)?;
    if !header.has_sections {
        return Ok(Vec::new());
    }
    let section_start = (header.size + header.code_size).next_multiple_of(4);
    handlers::read(&body.tail(section_start, handlers::WHAT)?)
}

/// The token of the signature that lists the locals of the body that starts `body`, if it has any.
pub(super) fn locals_signature(body: &Source) -> Result<Option<Token>> {
    if Header::read(body, WHAT)?.is_tiny {
        return Ok(None);
    }
    let bytes = body.slice(FAT_PREFIX_SIZE, 4, WHAT)?.read()?;
    let token = Token::from_value(Cursor::new(&bytes, WHAT).u32()?);
    Ok(token.filter(|token| token.row != 0))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::metadata::ecma::handlers::HandlerKind;

    #[test]
    fn a_tiny_body_is_only_code() {
        let body = Source::from_bytes(vec![(2 << 2) | TINY_FORMAT, 0x00, 0x2A, 0xEE]);
        assert_eq!(code(&body).unwrap().read().unwrap(), [0x00, 0x2A]);
        assert_eq!(exception_clauses(&body).unwrap(), []);
        assert_eq!(locals_signature(&body).unwrap(), None);
    }

    #[test]
    fn a_fat_body_has_locals_and_an_aligned_section() {
        let header = [0x0B, 0x30, 8, 0, 2, 0, 0, 0, 5, 0, 0, 0x11];
        let padded_code = [0x00, 0x2A, 0, 0];
        let section = [1, 16, 0, 0, 2, 0, 0, 0, 1, 1, 0, 1, 0, 0, 0, 0];
        let body = Source::from_bytes([&header[..], &padded_code, &section].concat());
        assert_eq!(code(&body).unwrap().read().unwrap(), [0x00, 0x2A]);
        assert_eq!(
            locals_signature(&body).unwrap(),
            Token::from_value(0x1100_0005)
        );
        let finally = Clause {
            protected: 0..1,
            handler: 1..2,
            kind: HandlerKind::Finally,
        };
        assert_eq!(exception_clauses(&body).unwrap(), [finally]);
    }
}
