//! How many values a method's IL has on its evaluation stack.

use std::collections::HashMap;

use super::Assembly;
use crate::metadata::ecma::il::{self, Instruction, op};
use crate::metadata::ecma::rows::{MemberRef, MethodDef, MethodSpec, StandAloneSig};
use crate::metadata::ecma::signature::{self, MethodSignature, Type};
use crate::metadata::ecma::{Id, Primitive, Token};
use crate::metadata::{Error, Result};

impl Assembly {
    /// The depth of the stack before the instruction at this offset. One pass in order finds it (III.1.7.5).
    /// The exception that a handler starts with is not counted.
    pub fn stack_depth(&self, method: Id<MethodDef>, offset: u32) -> Result<usize> {
        let body = self.method_body(method)?;
        let mut at_targets = HashMap::new();
        let mut depth = 0;
        for instruction in il::decode(&body)? {
            depth = at_targets.remove(&instruction.offset).unwrap_or(depth);
            if instruction.offset >= offset {
                break;
            }
            depth = usize::saturating_add_signed(depth, self.stack_change(instruction)?);
            let targets = match instruction.opcode {
                op::BR..=op::BLT_UN => vec![instruction.operand as u32],
                op::SWITCH => il::switch_targets(&body, instruction),
                _ => Vec::new(),
            };
            at_targets.extend(targets.into_iter().map(|target| (target, depth)));
            if ends_block(instruction.opcode) {
                depth = 0;
            }
        }
        Ok(depth)
    }

    /// The number of values that an instruction pushes, less the number that it pops.
    pub fn stack_change(&self, instruction: Instruction) -> Result<isize> {
        use op::*;
        Ok(match instruction.opcode {
            CALL | CALLVIRT | CALLI | NEWOBJ => {
                let token = instruction
                    .token()
                    .ok_or(Error::Corrupt("a call names no method"))?;
                let callee = self.signature_of_callee(token)?;
                let has_result = *callee.returns.unmodified() != Type::Primitive(Primitive::Void);
                let beyond_parameters = match instruction.opcode {
                    NEWOBJ => 1,
                    opcode => {
                        isize::from(has_result)
                            - isize::from(callee.has_this())
                            - isize::from(opcode == CALLI)
                    }
                };
                beyond_parameters - callee.parameters.len().cast_signed()
            }
            LDARG
            | LDARGA
            | LDLOC
            | LDLOCA
            | LDNULL
            | LDC_I4..=DUP
            | LDSTR
            | LDSFLD
            | LDSFLDA
            | LDTOKEN
            | ARGLIST
            | LDFTN
            | SIZEOF => 1,
            STARG
            | STLOC
            | POP
            | BRFALSE
            | BRTRUE
            | SWITCH
            | STSFLD
            | INITOBJ
            | LDELEMA..=LDELEM_REF
            | LDELEM => -1,
            ADD..=SHR_UN | ADD_OVF..=SUB_OVF_UN | CEQ..=CLT_UN => -1,
            BEQ..=BLT_UN | STIND_REF..=STIND_R8 | STIND_I | STFLD | STOBJ | CPOBJ => -2,
            STELEM_I..=STELEM_REF | STELEM | CPBLK | INITBLK => -3,
            _ => 0,
        })
    }

    fn signature_of_callee(&self, mut token: Token) -> Result<MethodSignature> {
        if let Some(spec) = token.id::<MethodSpec>() {
            token = self.tables.get(spec)?.method;
        }
        let blob = if let Some(reference) = token.id::<MemberRef>() {
            self.tables.get(reference)?.signature
        } else if let Some(indirect) = token.id::<StandAloneSig>() {
            self.tables.get(indirect)?.signature
        } else {
            let method = token
                .id::<MethodDef>()
                .ok_or(Error::Corrupt("a call names no method"))?;
            self.tables.get(method)?.signature
        };
        signature::method(self.tables.blob(blob)?)
    }
}

/// Whether the next instruction can be reached only by a branch or by an exception.
fn ends_block(opcode: u16) -> bool {
    use op::*;
    matches!(
        opcode,
        BR | RET | THROW | RETHROW | LEAVE | ENDFINALLY | ENDFILTER | JMP
    )
}
