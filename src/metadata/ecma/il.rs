//! IL instructions (partition III), with the short forms of each folded into one.

use super::Token;
use crate::metadata::cursor::Cursor;
use crate::metadata::{Error, Result};

/// Two-byte opcodes are `0xFE00` plus their second byte.
pub mod op {
    pub const NOP: u16 = 0x00;
    pub const LDNULL: u16 = 0x14;
    pub const LDC_I4: u16 = 0x20;
    pub const LDC_I8: u16 = 0x21;
    pub const LDC_R8: u16 = 0x23;
    pub const DUP: u16 = 0x25;
    pub const POP: u16 = 0x26;
    pub const CALL: u16 = 0x28;
    pub const CALLI: u16 = 0x29;
    pub const RET: u16 = 0x2A;
    pub const BR: u16 = 0x38;
    pub const BRFALSE: u16 = 0x39;
    pub const BRTRUE: u16 = 0x3A;
    pub const SWITCH: u16 = 0x45;
    pub const ADD: u16 = 0x58;
    pub const SUB: u16 = 0x59;
    pub const CALLVIRT: u16 = 0x6F;
    pub const LDSTR: u16 = 0x72;
    pub const NEWOBJ: u16 = 0x73;
    pub const LDFLD: u16 = 0x7B;
    pub const LDFLDA: u16 = 0x7C;
    pub const STFLD: u16 = 0x7D;
    pub const LDSFLD: u16 = 0x7E;
    pub const LDSFLDA: u16 = 0x7F;
    pub const STSFLD: u16 = 0x80;
    pub const NEWARR: u16 = 0x8D;
    pub const LDLEN: u16 = 0x8E;
    pub const LDTOKEN: u16 = 0xD0;
    pub const LEAVE: u16 = 0xDD;
    pub const CGT_UN: u16 = 0xFE03;
    pub const LDFTN: u16 = 0xFE06;
    pub const LDVIRTFTN: u16 = 0xFE07;
    pub const LDARG: u16 = 0xFE09;
    pub const LDARGA: u16 = 0xFE0A;
    pub const STARG: u16 = 0xFE0B;
    pub const LDLOC: u16 = 0xFE0C;
    pub const LDLOCA: u16 = 0xFE0D;
    pub const STLOC: u16 = 0xFE0E;
    pub const VOLATILE: u16 = 0xFE13;
    pub const INITOBJ: u16 = 0xFE15;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Instruction {
    pub offset: u32,
    pub opcode: u16,
    /// An index, a constant, a float's bits, a token or a branch's target. A `switch` keeps only its count.
    pub operand: i64,
}

impl Instruction {
    pub fn token(self) -> Option<Token> {
        Token::from_value(self.operand as u32)
    }
}

pub fn decode(body: &[u8]) -> Result<Vec<Instruction>> {
    let mut cursor = Cursor::new(body, "a method's IL");
    let mut instructions = Vec::new();
    while !cursor.is_empty() {
        let position = |cursor: &Cursor<'_>| (body.len() - cursor.rest().len()) as i64;
        let offset = position(&cursor) as u32;
        let first = u16::from(cursor.u8()?);
        let code = if first == 0xFE { 0xFE00 | u16::from(cursor.u8()?) } else { first };
        let nth = |base: u16| i64::from(code) - i64::from(base);
        let (opcode, operand) = match code {
            0x02..=0x05 => (op::LDARG, nth(0x02)),
            0x06..=0x09 => (op::LDLOC, nth(0x06)),
            0x0A..=0x0D => (op::STLOC, nth(0x0A)),
            0x0E..=0x13 => (op::LDARG + code - 0x0E, cursor.u8()?.into()),
            0x15..=0x1E => (op::LDC_I4, nth(0x16)),
            0x1F => (op::LDC_I4, cursor.u8()?.cast_signed().into()),
            0x20 => (code, cursor.u32()?.cast_signed().into()),
            0x21 | 0x23 => (code, cursor.u64()?.cast_signed()),
            0x2B..=0x37 => (op::BR + code - 0x2B, i64::from(cursor.u8()?.cast_signed()) + position(&cursor)),
            0xDE => (0xDD, i64::from(cursor.u8()?.cast_signed()) + position(&cursor)),
            0x38..=0x44 | 0xDD => (code, i64::from(cursor.u32()?.cast_signed()) + position(&cursor)),
            0x45 => {
                let count = cursor.u32()?;
                cursor.bytes((count as usize).checked_mul(4).ok_or(Error::Corrupt("a switch is too long"))?)?;
                (code, count.into())
            }
            0x22
            | 0x27..=0x29
            | 0x6F..=0x75
            | 0x79
            | 0x7B..=0x81
            | 0x8C
            | 0x8D
            | 0x8F
            | 0xA3..=0xA5
            | 0xC2
            | 0xC6
            | 0xD0
            | 0xFE06
            | 0xFE07
            | 0xFE15
            | 0xFE16
            | 0xFE1C => (code, cursor.u32()?.into()),
            0xFE09..=0xFE0E => (code, cursor.u16()?.into()),
            0xFE12 | 0xFE19 => (code, cursor.u8()?.into()),
            _ => (code, 0),
        };
        instructions.push(Instruction { offset, opcode, operand });
    }
    Ok(instructions)
}

/// Where a `switch` that was decoded from this body leads, case by case.
pub fn switch_targets(body: &[u8], switch: Instruction) -> Vec<u32> {
    let (start, count) = (switch.offset as usize + 5, switch.operand as usize);
    let end = start + 4 * count;
    body[start..end].as_chunks().0.iter().map(|delta| (end as u32).wrapping_add(u32::from_le_bytes(*delta))).collect()
}
