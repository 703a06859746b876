//! IL instructions (partition III), with the short forms of each folded into one.

use super::Token;
pub use super::op;
use crate::metadata::cursor::Cursor;
use crate::metadata::{Error, Result};

/// The first byte of every two-byte opcode.
const PREFIX: u16 = 0xFE;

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
        let code = if first == PREFIX {
            PREFIX << 8 | u16::from(cursor.u8()?)
        } else {
            first
        };
        let nth = |base: u16| i64::from(code) - i64::from(base);
        let (opcode, operand) = match code {
            op::LDARG_0..=op::LDARG_3 => (op::LDARG, nth(op::LDARG_0)),
            op::LDLOC_0..=op::LDLOC_3 => (op::LDLOC, nth(op::LDLOC_0)),
            op::STLOC_0..=op::STLOC_3 => (op::STLOC, nth(op::STLOC_0)),
            op::LDARG_S..=op::STLOC_S => (op::LDARG + code - op::LDARG_S, cursor.u8()?.into()),
            op::LDC_I4_M1..=op::LDC_I4_8 => (op::LDC_I4, nth(op::LDC_I4_0)),
            op::LDC_I4_S => (op::LDC_I4, cursor.u8()?.cast_signed().into()),
            op::LDC_I4 => (code, cursor.u32()?.cast_signed().into()),
            op::LDC_I8 | op::LDC_R8 => (code, cursor.u64()?.cast_signed()),
            op::BR_S..=op::BLT_UN_S => (
                op::BR + code - op::BR_S,
                i64::from(cursor.u8()?.cast_signed()) + position(&cursor),
            ),
            op::LEAVE_S => (
                op::LEAVE,
                i64::from(cursor.u8()?.cast_signed()) + position(&cursor),
            ),
            op::BR..=op::BLT_UN | op::LEAVE => (
                code,
                i64::from(cursor.u32()?.cast_signed()) + position(&cursor),
            ),
            op::SWITCH => {
                let count = cursor.u32()?;
                cursor.bytes(
                    (count as usize)
                        .checked_mul(4)
                        .ok_or(Error::Corrupt("a switch is too long"))?,
                )?;
                (code, count.into())
            }
            op::LDC_R4
            | op::JMP..=op::CALLI
            | op::CALLVIRT..=op::ISINST
            | op::UNBOX
            | op::LDFLD..=op::STOBJ
            | op::BOX
            | op::NEWARR
            | op::LDELEMA
            | op::LDELEM..=op::UNBOX_ANY
            | op::REFANYVAL
            | op::MKREFANY
            | op::LDTOKEN
            | op::LDFTN
            | op::LDVIRTFTN
            | op::INITOBJ
            | op::CONSTRAINED
            | op::SIZEOF => (code, cursor.u32()?.into()),
            op::LDARG..=op::STLOC => (code, cursor.u16()?.into()),
            op::UNALIGNED | op::NO => (code, cursor.u8()?.into()),
            _ => (code, 0),
        };
        instructions.push(Instruction {
            offset,
            opcode,
            operand,
        });
    }
    Ok(instructions)
}

/// Where a `switch` that was decoded from this body leads, case by case.
pub fn switch_targets(body: &[u8], switch: Instruction) -> Vec<u32> {
    let (start, count) = (switch.offset as usize + 5, switch.operand as usize);
    let end = start + 4 * count;
    body[start..end]
        .as_chunks()
        .0
        .iter()
        .map(|delta| (end as u32).wrapping_add(u32::from_le_bytes(*delta)))
        .collect()
}
