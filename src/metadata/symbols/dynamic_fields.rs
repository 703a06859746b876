//! Which of a state machine's variables are `dynamic`.
//!
//! The compiler records such a variable as an `object`, so only its uses tell. An operation on a `dynamic` goes
//! through a call site, which has a flag for each operand that says whether its declared type counts.

use std::collections::HashMap;

use memchr::memmem::Finder;

use super::Assembly;
use crate::metadata::Result;
use crate::metadata::ecma::Id;
use crate::metadata::ecma::il::{self, Instruction, op};
use crate::metadata::ecma::rows::TypeDef;

/// What the names of the static fields that hold call sites start with.
const SITE_PREFIX: &str = "<>p__";
/// `CSharpArgumentInfoFlags.UseCompileTimeType`.
const USES_DECLARED_TYPE: i64 = 1;

/// How the code uses one variable.
#[derive(Default)]
struct Uses {
    as_dynamic: bool,
    as_object: bool,
}

impl Assembly {
    /// Whether a state machine uses a field of the type `object` as a `dynamic`, and nowhere as only an `object` is.
    pub fn is_used_as_dynamic(&self, machine: Id<TypeDef>, field: &str) -> Result<bool> {
        let Some(move_next) = self.move_next_of(machine)? else {
            return Ok(false);
        };
        if !self.image.mentions(&Finder::new("callsitebinder"))? {
            return Ok(false);
        }
        let code = il::decode(&self.method_body(move_next)?)?;
        let mut uses = Uses::default();
        let mut pending_flags = Vec::new();
        let mut flags_by_site = HashMap::new();
        let mut rest = &code[..];
        while let [first, after @ ..] = rest {
            rest = after;
            match (first.opcode, after) {
                // A site is set up with one `CSharpArgumentInfo.Create(flags, name)` for each operand.
                (op::LDC_I4, [_, call, ..]) if self.creates_operand(*call)? => {
                    pending_flags.push(first.operand);
                }
                (op::STSFLD, _) if self.member_name(*first)?.starts_with(SITE_PREFIX) => {
                    flags_by_site.insert(first.operand, std::mem::take(&mut pending_flags));
                }
                (op::LDSFLD, _) => {
                    if let Some(flags) = flags_by_site.get(&first.operand) {
                        self.note_operands(after, flags, field, &mut uses)?;
                    }
                }
                (op::LDFLD, [next, ..]) if self.needs_declared_type(*next)? => {
                    uses.as_object |= self.member_name(*first)? == field;
                }
                _ => {}
            }
        }
        Ok(uses.as_dynamic && !uses.as_object)
    }

    /// Notes how a call site uses the field, if all of its operands are variables or constants.
    /// `code` starts with the first operand.
    fn note_operands(
        &self,
        code: &[Instruction],
        flags: &[i64],
        field: &str,
        uses: &mut Uses,
    ) -> Result<()> {
        // For each operand, whether it is the field.
        let mut operands = Vec::new();
        for &instruction in code {
            match instruction.opcode {
                op::LDARG | op::LDLOC | op::LDSTR | op::LDTOKEN | op::LDNULL => {
                    operands.push(false)
                }
                op::LDC_I4..=op::LDC_R8 => operands.push(false),
                op::LDFLD if operands.pop().is_some() => {
                    operands.push(self.member_name(instruction)? == field);
                }
                op::CALL if self.member_name(instruction)? == "GetTypeFromHandle" => {}
                // A conversion has one operand, and no flags.
                op::CALLVIRT
                    if operands.len() == flags.len().max(1)
                        && self.member_name(instruction)? == "Invoke" =>
                {
                    for position in (0..operands.len()).filter(|&each| operands[each]) {
                        match flags.get(position) {
                            Some(flags) if flags & USES_DECLARED_TYPE != 0 => uses.as_object = true,
                            _ => uses.as_dynamic = true,
                        }
                    }
                    break;
                }
                _ => break,
            }
        }
        Ok(())
    }

    fn creates_operand(&self, call: Instruction) -> Result<bool> {
        let Some(token) = call.token().filter(|_| call.opcode == op::CALL) else {
            return Ok(false);
        };
        Ok(match self.member(token)? {
            (Some(owner), _) => self.short_name(owner)?.1 == b"CSharpArgumentInfo",
            (None, _) => false,
        })
    }

    /// Whether an instruction does to the value before it what a call site would do to a `dynamic`.
    fn needs_declared_type(&self, instruction: Instruction) -> Result<bool> {
        Ok(match instruction.opcode {
            op::UNBOX_ANY | op::CASTCLASS | op::CEQ => true,
            op::CALLVIRT => self.member_name(instruction)? != "Invoke",
            _ => false,
        })
    }

    fn member_name(&self, instruction: Instruction) -> Result<String> {
        match instruction.token() {
            Some(token) => Ok(self.member(token)?.1.into_owned()),
            None => Ok(String::new()),
        }
    }
}
