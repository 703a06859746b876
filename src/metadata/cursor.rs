//! Checked, sequential reads from a byte slice.

use super::{Error, Result};

/// The unread rest of a structure, and that structure's name for error messages.
#[derive(Clone)]
pub struct Cursor<'data> {
    rest: &'data [u8],
    what: &'static str,
}

impl<'data> Cursor<'data> {
    pub fn new(bytes: &'data [u8], what: &'static str) -> Self {
        Self { rest: bytes, what }
    }

    pub fn rest(&self) -> &'data [u8] {
        self.rest
    }

    pub fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    /// Consumes the next byte if it is `byte`.
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.rest.first() == Some(&byte);
        if found {
            self.rest = &self.rest[1..];
        }
        found
    }

    pub fn bytes(&mut self, len: usize) -> Result<&'data [u8]> {
        let (head, rest) = self
            .rest
            .split_at_checked(len)
            .ok_or(Error::Truncated(self.what))?;
        self.rest = rest;
        Ok(head)
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (head, rest) = self
            .rest
            .split_first_chunk()
            .ok_or(Error::Truncated(self.what))?;
        self.rest = rest;
        Ok(*head)
    }

    pub fn u8(&mut self) -> Result<u8> {
        self.array().map(u8::from_le_bytes)
    }

    pub fn u16(&mut self) -> Result<u16> {
        self.array().map(u16::from_le_bytes)
    }

    pub fn u32(&mut self) -> Result<u32> {
        self.array().map(u32::from_le_bytes)
    }

    pub fn u64(&mut self) -> Result<u64> {
        self.array().map(u64::from_le_bytes)
    }

    /// The bytes before the next NUL, which is consumed too.
    pub fn until_nul(&mut self) -> Result<&'data [u8]> {
        let len = memchr::memchr(0, self.rest).ok_or(Error::Truncated(self.what))?;
        Ok(&self.bytes(len + 1)?[..len])
    }

    /// A compressed unsigned integer (ECMA-335 II.23.2).
    pub fn compressed(&mut self) -> Result<u32> {
        Ok(self.compressed_with_bits()?.0)
    }

    /// A compressed signed integer, whose sign is rotated into the lowest bit.
    pub fn compressed_signed(&mut self) -> Result<i32> {
        let (raw, bits) = self.compressed_with_bits()?;
        let magnitude = (raw >> 1) as i32;
        Ok(if raw & 1 == 0 {
            magnitude
        } else {
            magnitude - (1 << (bits - 1))
        })
    }

    /// Bytes that follow their own compressed length.
    pub fn counted_bytes(&mut self) -> Result<&'data [u8]> {
        let len = self.compressed()?;
        self.bytes(len as usize)
    }

    /// Reads a compressed integer, and gives its value and the number of bits that its form has room for.
    fn compressed_with_bits(&mut self) -> Result<(u32, u32)> {
        match self.u8()? {
            first @ 0x00..=0x7F => Ok((first.into(), 7)),
            first @ 0x80..=0xBF => Ok((u16::from_be_bytes([first & 0x3F, self.u8()?]).into(), 14)),
            first @ 0xC0..=0xDF => {
                let [b, c, d] = self.array()?;
                Ok((u32::from_be_bytes([first & 0x1F, b, c, d]), 29))
            }
            _ => Err(Error::Corrupt("a compressed integer has no valid length")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn compressed_integers_match_the_standard() {
        let unsigned: [(&[u8], u32); 5] = [
            (&[0x7F], 0x7F),
            (&[0x80, 0x80], 0x80),
            (&[0xBF, 0xFF], 0x3FFF),
            (&[0xC0, 0x00, 0x40, 0x00], 0x4000),
            (&[0xDF, 0xFF, 0xFF, 0xFF], 0x1FFF_FFFF),
        ];
        for (bytes, value) in unsigned {
            assert_eq!(Cursor::new(bytes, "").compressed().unwrap(), value);
        }
        let signed: [(&[u8], i32); 6] = [
            (&[0x06], 3),
            (&[0x7B], -3),
            (&[0x01], -64),
            (&[0x80, 0x01], -8192),
            (&[0xDF, 0xFF, 0xFF, 0xFE], 268_435_455),
            (&[0xC0, 0x00, 0x00, 0x01], -268_435_456),
        ];
        for (bytes, value) in signed {
            assert_eq!(Cursor::new(bytes, "").compressed_signed().unwrap(), value);
        }
    }

    #[test]
    fn a_short_read_names_the_structure() {
        let error = Cursor::new(&[0x80], "a signature")
            .compressed()
            .unwrap_err();
        assert_eq!(
            error.to_string(),
            "truncated or corrupt: a signature is cut short"
        );
    }
}
