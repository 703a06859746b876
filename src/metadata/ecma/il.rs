//! IL instructions (partition III), with the short forms of each folded into one.

use super::Token;
pub use super::op;
use crate::metadata::cursor::Cursor;
use crate::metadata::{Error, Result};

/// The first byte of every two-byte opcode.
const PREFIX: u8 = 0xFE;
/// The size of a `switch` before its targets: the opcode and the count.
const SWITCH_HEADER_SIZE: usize = 5;
/// The size of each target of a `switch`.
const TARGET_SIZE: usize = 4;

/// One instruction, in its long form.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Instruction {
    pub offset: u32,
    pub opcode: u16,
    /// An index, a constant, a float's bits, a token or a branch's target. A `switch` keeps only its count.
    pub operand: i64,
}

impl Instruction {
    /// The operand as a token, for an instruction that names a type or a member.
    pub fn token(self) -> Option<Token> {
        Token::from_value(self.operand as u32)
    }
}

/// Decodes all of a method's IL.
pub fn decode(body: &[u8]) -> Result<Vec<Instruction>> {
    let mut decoder = Decoder {
        cursor: Cursor::new(body, "a method's IL"),
        body_len: body.len(),
    };
    // Compiled C# has about this many bytes an instruction.
    const USUAL_SIZE: usize = 2;
    let mut instructions = Vec::with_capacity(body.len() / USUAL_SIZE);
    while !decoder.cursor.is_empty() {
        instructions.push(decoder.instruction()?);
    }
    Ok(instructions)
}

struct Decoder<'a> {
    cursor: Cursor<'a>,
    body_len: usize,
}

impl Decoder<'_> {
    /// The offset of the next byte.
    fn position(&self) -> i64 {
        (self.body_len - self.cursor.rest().len()) as i64
    }

    fn opcode(&mut self) -> Result<u16> {
        match self.cursor.u8()? {
            PREFIX => Ok(u16::from_be_bytes([PREFIX, self.cursor.u8()?])),
            only => Ok(only.into()),
        }
    }

    /// Reads a one-byte branch, which counts from the next instruction, and gives the offset that it leads to.
    fn short_target(&mut self) -> Result<i64> {
        let distance = self.cursor.u8()?.cast_signed();
        Ok(self.position() + i64::from(distance))
    }

    /// The same for a four-byte branch.
    fn long_target(&mut self) -> Result<i64> {
        let distance = self.cursor.u32()?.cast_signed();
        Ok(self.position() + i64::from(distance))
    }

    /// Passes over the targets of a `switch`, and gives their number.
    fn skip_switch(&mut self) -> Result<i64> {
        let count = self.cursor.u32()?;
        let size = (count as usize)
            .checked_mul(TARGET_SIZE)
            .ok_or(Error::Corrupt("a switch is too long"))?;
        self.cursor.bytes(size)?;
        Ok(count.into())
    }

    fn instruction(&mut self) -> Result<Instruction> {
        let offset = self.position() as u32;
        let code = self.opcode()?;
        let cursor = &mut self.cursor;
        // The operand of a form such as `ldarg.2` is its distance from the form for 0.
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
            op::BR_S..=op::BLT_UN_S => (op::BR + code - op::BR_S, self.short_target()?),
            op::LEAVE_S => (op::LEAVE, self.short_target()?),
            op::BR..=op::BLT_UN | op::LEAVE => (code, self.long_target()?),
            op::SWITCH => (code, self.skip_switch()?),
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
        Ok(Instruction {
            offset,
            opcode,
            operand,
        })
    }
}

/// The index of the instruction that starts at an offset.
pub fn index_at(instructions: &[Instruction], offset: u32) -> Option<usize> {
    instructions
        .binary_search_by_key(&offset, |each| each.offset)
        .ok()
}

/// The offsets to which an instruction that was decoded from this body may jump.
#[inline]
pub fn branch_targets(body: &[u8], instruction: Instruction) -> impl Iterator<Item = u32> + use<> {
    let (only, cases) = match instruction.opcode {
        op::BR..=op::BLT_UN | op::LEAVE => (Some(instruction.operand as u32), Vec::new()),
        op::SWITCH => (None, switch_targets(body, instruction)),
        _ => (None, Vec::new()),
    };
    only.into_iter().chain(cases)
}

/// Where a `switch` that was decoded from this body leads, case by case.
pub fn switch_targets(body: &[u8], switch: Instruction) -> Vec<u32> {
    let start = switch.offset as usize + SWITCH_HEADER_SIZE;
    let end = start + TARGET_SIZE * switch.operand as usize;
    let (distances, _) = body[start..end].as_chunks::<TARGET_SIZE>();
    distances
        .iter()
        .map(|distance| (end as u32).wrapping_add(u32::from_le_bytes(*distance)))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_forms_are_folded_and_branches_lead_to_offsets() {
        let body = [
            &[0x04][..],                                 // ldarg.2
            &[0x1F, 0xFF],                               // ldc.i4.s -1
            &[0xFE, 0x01],                               // ceq
            &[0x2C, 0xF9],                               // brfalse.s -7
            &[0x45, 1, 0, 0, 0, 0xF1, 0xFF, 0xFF, 0xFF], // switch (-15)
        ]
        .concat();
        let instructions = decode(&body).unwrap();
        let seen: Vec<_> = instructions
            .iter()
            .map(|each| (each.offset, each.opcode, each.operand))
            .collect();
        assert_eq!(
            seen,
            [
                (0, op::LDARG, 2),
                (1, op::LDC_I4, -1),
                (3, op::CEQ, 0),
                (5, op::BRFALSE, 0),
                (7, op::SWITCH, 1)
            ]
        );
        assert_eq!(switch_targets(&body, instructions[4]), [1]);
    }
}
