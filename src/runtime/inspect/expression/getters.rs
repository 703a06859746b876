//! Works out a getter that only reads fields and computes, by following its IL here.

use std::collections::HashMap;

use super::arithmetic;
use super::calls::{Method, candidates};
use super::conversions::scalar_kind;
use super::evaluator::Evaluator;
use super::members::static_field;
use super::operand::Operand;
use super::operators::OPERATOR_METHODS;
use super::type_lookup::{Generics, of_signature};
use crate::metadata::ecma::Primitive;
use crate::metadata::ecma::il::{self, Instruction, op};
use crate::metadata::symbols::generated::{self, VariableName};
use crate::runtime::values::{Scalar, integer_layout};

const MAX_STEPS: usize = 500;
/// Getters that read other getters bind a name each, which is how their depth is known.
const MAX_DEPTH: usize = 16;

/// The opcodes that are a C# operator on signed integers and on reals.
const OPERATORS: [(u16, &str); 13] = [
    (op::ADD, "+"),
    (op::SUB, "-"),
    (op::MUL, "*"),
    (op::DIV, "/"),
    (op::REM, "%"),
    (op::AND, "&"),
    (op::OR, "|"),
    (op::XOR, "^"),
    (op::SHL, "<<"),
    (op::SHR, ">>"),
    (op::CEQ, "=="),
    (op::CGT, ">"),
    (op::CLT, "<"),
];
const BRANCHES: [(u16, &str); 6] = [
    (op::BEQ, "=="),
    (op::BGE, ">="),
    (op::BGT, ">"),
    (op::BLE, "<="),
    (op::BLT, "<"),
    (op::BNE_UN, "!="),
];
const CONVERSIONS: [(u16, Primitive); 4] = [
    (op::CONV_I4, Primitive::Int32),
    (op::CONV_I8, Primitive::Int64),
    (op::CONV_R4, Primitive::Single),
    (op::CONV_R8, Primitive::Double),
];

fn find<T: Copy>(table: &[(u16, T)], opcode: u16) -> Option<T> {
    table
        .iter()
        .find(|entry| entry.0 == opcode)
        .map(|entry| entry.1)
}

/// IL has only signed integers of 32 and 64 bits.
fn on_stack(value: Operand) -> Option<Operand> {
    let (kind, number) = match value {
        Operand::Scalar(Scalar::Bool(value)) => (Primitive::Int32, value.into()),
        Operand::Scalar(Scalar::Integer(kind, number)) => (kind, number),
        Operand::Enum(ty, number) => (ty.underlying()?, number),
        other => return Some(other),
    };
    Scalar::wrapping(
        if integer_layout(kind)?.0 > 32 {
            Primitive::Int64
        } else {
            Primitive::Int32
        },
        number,
    )
    .map(Operand::Scalar)
}

fn is_zero(value: &Operand) -> bool {
    matches!(
        value,
        Operand::Null | Operand::Scalar(Scalar::Integer(_, 0))
    )
}

fn is_own_static_getter(caller: &Method, call: Instruction) -> bool {
    let name = call
        .token()
        .and_then(|callee| caller.definition.assembly.member(callee).ok())
        .map(|member| member.1);
    let is_callee = |method: &Method| {
        method.is_static && Some(method.id.token()) == call.token() && method.owner == caller.owner
    };
    name.is_some_and(|name| {
        name.starts_with("get_") && candidates(&caller.owner, &name).iter().any(is_callee)
    })
}

impl Evaluator<'_, '_> {
    /// `None` if the getter does anything else, or would throw.
    pub(super) fn interpret(&mut self, getter: &Method, this: Option<&Operand>) -> Option<Operand> {
        if self.bound.len() > MAX_DEPTH {
            return None;
        }
        let generics = Generics {
            of_type: &getter.owner.arguments(),
            of_method: &[],
        };
        let code = il::decode(&getter.definition.assembly.method_body(getter.id).ok()?).ok()?;
        let (result, field) = self.with([(String::new(), Operand::Null)], |evaluator| {
            evaluator.follow(getter, this, &code)
        })?;
        if let Some(as_stored) = field {
            return Some(as_stored);
        }
        let returns = of_signature(
            &self.target,
            &getter.definition.module,
            &getter.signature.returns,
            generics,
        )
        .ok()?;
        match (&result, scalar_kind(&returns)) {
            (Operand::Scalar(_), Some(Some(Primitive::Boolean))) => {
                Some((!is_zero(&result)).into())
            }
            (Operand::Scalar(_), kind) if kind.is_some() || returns.underlying().is_some() => {
                self.cast(result, &returns).ok()
            }
            (Operand::Scalar(_), _) => None,
            _ => Some(result),
        }
    }

    /// Gives the result, and for a getter that only returns a field, that field as it is stored.
    fn follow(
        &mut self,
        getter: &Method,
        this: Option<&Operand>,
        code: &[Instruction],
    ) -> Option<(Operand, Option<Operand>)> {
        let assembly = &getter.definition.assembly;
        let (mut stack, mut locals, mut next) = (Vec::<Operand>::new(), HashMap::new(), 0);
        for _ in 0..MAX_STEPS {
            let instruction = *code.get(next)?;
            let (opcode, operand) = (instruction.opcode, instruction.operand);
            let member = || assembly.member(instruction.token()?).ok();
            let mut jumps = false;
            next += 1;
            let pushed = match opcode {
                op::NOP | op::VOLATILE => None,
                op::RET => return Some((stack.pop()?, None)),
                op::LDARG if operand == 0 => Some(this?.clone()),
                op::LDLOC => Some(locals.get(&operand).cloned()?),
                op::STLOC => locals.insert(operand, stack.pop()?).and(None),
                op::DUP => Some(stack.last()?.clone()),
                op::POP => stack.pop().and(None),
                op::LDNULL => Some(Operand::Null),
                op::LDC_I4 => Some(Operand::int(operand)),
                op::LDC_I8 => Some(Operand::Scalar(Scalar::Integer(
                    Primitive::Int64,
                    operand.into(),
                ))),
                op::LDC_R8 => Some(Operand::Scalar(Scalar::Double(f64::from_bits(
                    operand.cast_unsigned(),
                )))),
                op::LDFLD | op::LDFLDA | op::LDSFLD => {
                    let name = member()?.1;
                    let field = match (opcode, generated::variable(&name)) {
                        (op::LDSFLD, VariableName::Written(name)) => {
                            let (owner, field) =
                                static_field(&getter.owner, name).filter(|(_, field)| {
                                    Some(field.id.token()) == instruction.token()
                                })?;
                            owner.static_value(&field)
                        }
                        (op::LDSFLD, _) => return None,
                        _ => {
                            if let Operand::Remote(holder) = stack.pop()? {
                                holder.field(&name).ok()?
                            } else {
                                return None;
                            }
                        }
                    };
                    let value = Operand::load(&field).ok()?;
                    if opcode != op::LDFLDA && code.get(next)?.opcode == op::RET && code.len() <= 3
                    {
                        return Some((Operand::Null, Some(value)));
                    }
                    Some(value)
                }
                op::LDLEN => Some(self.member(&stack.pop()?, "Length").ok()?),
                op::CALL if is_own_static_getter(getter, instruction) => Some(
                    self.static_member(&getter.owner, member()?.1.strip_prefix("get_")?)
                        .ok()??,
                ),
                op::CALL | op::CALLVIRT => {
                    let (owner, name) = member()?;
                    let last = stack.pop()?;
                    let is_decimal = assembly.is_type(owner?, "System", "Decimal").ok()?;
                    Some(match (name.strip_prefix("get_"), last) {
                        // A getter that calls its base's would be sent back to itself.
                        (Some(property), of) if name != getter.name || opcode == op::CALLVIRT => {
                            self.member(&of, property).ok()?
                        }
                        (None, Operand::Scalar(number)) if is_decimal && name == "op_Implicit" => {
                            let is_signed = number.as_integer().is_some_and(|value| value >= 0);
                            Operand::Scalar(
                                arithmetic::cast(number, None).ok().filter(|_| is_signed)?,
                            )
                        }
                        (None, right) if is_decimal => {
                            let operator = OPERATOR_METHODS.iter().find(|each| each.1 == name)?.0;
                            self.operate(operator, [(stack.pop()?, false), (right, false)])
                                .ok()?
                        }
                        _ => return None,
                    })
                }
                op::BR | op::BRFALSE | op::BRTRUE => {
                    jumps = opcode == op::BR || is_zero(&stack.pop()?) == (opcode == op::BRFALSE);
                    None
                }
                op::CGT_UN => {
                    Some((!is_zero(&stack.pop().filter(is_zero).and(stack.pop())?)).into())
                }
                _ => match (find(&CONVERSIONS, opcode), stack.pop()?) {
                    (Some(kind), Operand::Scalar(number)) => {
                        Some(Operand::Scalar(arithmetic::cast(number, Some(kind)).ok()?))
                    }
                    (_, right) => {
                        let (left, branch) = (stack.pop()?, find(&BRANCHES, opcode));
                        let is_plain =
                            |side: &Operand| matches!(side, Operand::Scalar(_) | Operand::Null);
                        let operator = branch
                            .or(find(&OPERATORS, opcode))
                            .filter(|_| is_plain(&left) || is_plain(&right))?;
                        let result = self
                            .operate(operator, [(left, false), (right, false)])
                            .ok()?;
                        jumps = branch.is_some() && result.as_bool().ok()?;
                        branch.is_none().then_some(result)
                    }
                },
            };
            if let Some(value) = pushed {
                stack.push(on_stack(value)?);
            }
            if jumps {
                next = code
                    .iter()
                    .position(|each| i64::from(each.offset) == operand)?;
            }
        }
        None
    }
}
