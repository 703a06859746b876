//! Checked, sequential reads from a block or a payload. Each gives `None` if its bytes are not there.

/// The bytes of a UTF-16 string, without its NUL.
#[derive(Clone, Copy)]
pub struct Utf16<'data>(pub &'data [u8]);

impl Utf16<'_> {
    pub fn decode(self) -> String {
        let (units, _) = self.0.as_chunks();
        let units: Vec<_> = units.iter().map(|&unit| u16::from_le_bytes(unit)).collect();
        String::from_utf16_lossy(&units)
    }
}

/// What is still unread.
pub struct Fields<'data>(pub &'data [u8]);

impl<'data> Fields<'data> {
    #[inline]
    pub fn bytes(&mut self, len: usize) -> Option<&'data [u8]> {
        self.0.split_off(..len)
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (head, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(*head)
    }

    #[inline]
    pub fn u8(&mut self) -> Option<u8> {
        self.array().map(u8::from_le_bytes)
    }

    pub fn u16(&mut self) -> Option<u16> {
        self.array().map(u16::from_le_bytes)
    }

    pub fn u32(&mut self) -> Option<u32> {
        self.array().map(u32::from_le_bytes)
    }

    pub fn u64(&mut self) -> Option<u64> {
        self.array().map(u64::from_le_bytes)
    }

    /// A number of seven bits a byte, lowest first. The high bit says that another byte follows.
    #[inline]
    pub fn varint(&mut self) -> Option<u64> {
        let first = self.u8()?;
        if first < 0x80 {
            return Some(first.into());
        }
        let mut number = u64::from(first & 0x7F);
        for shift in (7..u64::BITS).step_by(7) {
            let byte = self.u8()?;
            number |= u64::from(byte & 0x7F) << shift;
            if byte < 0x80 {
                return Some(number);
            }
        }
        None
    }

    /// A UTF-16 string up to its NUL, which is consumed too.
    pub fn text(&mut self) -> Option<Utf16<'data>> {
        let (units, _) = self.0.as_chunks::<2>();
        let len = units.iter().position(|&unit| unit == [0, 0])?;
        let text = self.bytes(2 * len)?;
        self.u16()?;
        Some(Utf16(text))
    }
}

pub fn push_varint(bytes: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}
