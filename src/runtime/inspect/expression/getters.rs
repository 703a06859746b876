//! Works out a getter that only reads fields and computes, by interpreting its IL here.
//!
//! Every function gives `None` where the getter does anything else, or would throw. The caller then runs it.

use std::collections::HashMap;

use super::arithmetic::{self, Number};
use super::casts::cast_number;
use super::evaluator::Evaluator;
use super::invocation::Receiver;
use super::methods::Method;
use super::operand::Operand;
use super::operators::binary_method;
use super::syntax::{ArithmeticOp, BinaryOp, BitwiseOp, Comparison, ShiftOp};
use crate::metadata::ecma::il::{self, Instruction, op};
use crate::metadata::ecma::{Primitive, Token};
use crate::runtime::values::{IntegerLayout, Scalar, ScalarType, Value};

const MAX_STEPS: usize = 500;
/// How deep getters may call each other.
const MAX_DEPTH: usize = 16;

impl Evaluator<'_> {
    /// The value that the getter would return. `this` is `None` for a static property.
    pub(super) fn interpret_getter(
        &mut self,
        getter: &Method,
        this: Option<&Operand>,
    ) -> Option<Operand> {
        if self.getter_depth > MAX_DEPTH {
            return None;
        }
        let body = getter.definition.assembly.method_body(getter.id).ok()?;
        let code = il::decode(&body).ok()?;
        // A field that is returned as it is needs no way over IL's stack, where numbers lose their types.
        if let Some(field) = returned_field(getter, this, &code) {
            return Operand::read(&field).ok();
        }
        self.getter_depth += 1;
        let mut interpreter = Interpreter {
            evaluator: self,
            getter,
            this,
            stack: Vec::new(),
            locals: HashMap::new(),
        };
        let result = interpreter.run(&code);
        self.getter_depth -= 1;
        in_return_type(result?, getter)
    }
}

/// Converts a value from IL's stack, where a `bool`, a `char` or an enum is an `int`, to the property's type.
fn in_return_type(result: Operand, getter: &Method) -> Option<Operand> {
    if !matches!(result, Operand::Scalar(_)) {
        return Some(result);
    }
    let returns = getter
        .resolve(&getter.signature.returns, &[])
        .ok()?
        .without_nullable();
    if returns.primitive == Some(Primitive::Boolean) {
        return Some((!is_zero(&result)).into());
    }
    cast_number(&result, &returns).ok()
}

/// The field that a getter returns, if it does nothing else.
fn returned_field(getter: &Method, this: Option<&Operand>, code: &[Instruction]) -> Option<Value> {
    let opcodes: Vec<_> = code.iter().map(|instruction| instruction.opcode).collect();
    match opcodes[..] {
        [op::LDARG, op::LDFLD, op::RET] => instance_field(getter, this?, code[1].token()?),
        [op::LDSFLD, op::RET] => static_field(getter, code[0].token()?),
        [op::NOP | op::VOLATILE, op::LDSFLD, op::RET] => static_field(getter, code[1].token()?),
        _ => None,
    }
}

/// The field of `holder` that a token in the getter's code names.
fn instance_field(getter: &Method, holder: &Operand, token: Token) -> Option<Value> {
    let Operand::Remote(holder) = holder else {
        return None;
    };
    holder.field_by_token(&getter.definition.module, token).ok()
}

/// The static field that a token in the getter's code names, if the user wrote it in the getter's type or a base.
fn static_field(getter: &Method, token: Token) -> Option<Value> {
    let (owner, field) = getter
        .owner
        .field_by_token(&getter.definition.module, token)?;
    // A field that the compiler generated, such as a cached delegate, is not read.
    field.written_name()?;
    Some(owner.static_value(&field))
}

/// Where the interpreter goes on after an instruction.
enum Next {
    Instruction,
    /// The instruction at this IL offset.
    Jump(i64),
    Return(Operand),
}

/// The state of one call of a getter.
struct Interpreter<'a, 'e> {
    evaluator: &'a mut Evaluator<'e>,
    getter: &'a Method,
    this: Option<&'a Operand>,
    stack: Vec<Operand>,
    locals: HashMap<i64, Operand>,
}

impl Interpreter<'_, '_> {
    fn run(&mut self, code: &[Instruction]) -> Option<Operand> {
        let mut index = 0;
        for _ in 0..MAX_STEPS {
            index = match self.execute(*code.get(index)?)? {
                Next::Instruction => index + 1,
                Next::Jump(offset) => code
                    .iter()
                    .position(|each| i64::from(each.offset) == offset)?,
                Next::Return(result) => return Some(result),
            };
        }
        None
    }

    fn execute(&mut self, instruction: Instruction) -> Option<Next> {
        if let Some(comparison) = branch_comparison(instruction.opcode) {
            let is_taken = self.operate(comparison.into())?.as_bool().ok()?;
            return Some(branch(instruction, is_taken));
        }
        match instruction.opcode {
            op::RET => {
                let result = self.stack.pop()?;
                // A value is left over if an indexer was taken for a property.
                return self.stack.is_empty().then_some(Next::Return(result));
            }
            op::BR => return Some(Next::Jump(instruction.operand)),
            op::BRTRUE => return Some(branch(instruction, !is_zero(&self.stack.pop()?))),
            op::BRFALSE => return Some(branch(instruction, is_zero(&self.stack.pop()?))),
            op::NOP | op::VOLATILE => {}
            op::POP => {
                self.stack.pop()?;
            }
            op::STLOC => {
                self.locals.insert(instruction.operand, self.stack.pop()?);
            }
            _ => {
                let value = self.compute(instruction)?;
                self.stack.push(widened_for_stack(value)?);
            }
        }
        Some(Next::Instruction)
    }

    /// Pops the operands of an instruction that gives a value, and gives that value.
    fn compute(&mut self, instruction: Instruction) -> Option<Operand> {
        let operand = instruction.operand;
        match instruction.opcode {
            op::LDARG if operand == 0 => self.this.cloned(),
            op::LDLOC => self.locals.get(&operand).cloned(),
            op::DUP => self.stack.last().cloned(),
            op::LDNULL => Some(Operand::Null),
            op::LDC_I4 => Some(Operand::int(operand)),
            op::LDC_I8 => Some(Operand::Scalar(Scalar::Integer(
                Primitive::Int64,
                operand.into(),
            ))),
            op::LDC_R8 => Some(Operand::Scalar(Scalar::Double(f64::from_bits(
                operand.cast_unsigned(),
            )))),
            op::LDFLD | op::LDFLDA => {
                let field = instance_field(self.getter, &self.stack.pop()?, instruction.token()?)?;
                Operand::read(&field).ok()
            }
            op::LDSFLD => Operand::read(&static_field(self.getter, instruction.token()?)?).ok(),
            op::LDLEN => match self.stack.pop()? {
                Operand::Remote(array) => array.len().ok().map(Operand::int),
                _ => None,
            },
            op::CALL | op::CALLVIRT => self.call(instruction),
            op::CONV_I4 => self.convert(Primitive::Int32),
            op::CONV_I8 => self.convert(Primitive::Int64),
            op::CONV_R4 => self.convert(Primitive::Single),
            op::CONV_R8 => self.convert(Primitive::Double),
            // The compiler writes `x != 0` and `x != null` as an unsigned comparison with zero.
            op::CGT_UN => {
                let right = self.stack.pop()?;
                let left = self.stack.pop()?;
                is_zero(&right).then(|| (!is_zero(&left)).into())
            }
            opcode => self.operate(binary_operator(opcode)?),
        }
    }

    fn convert(&mut self, to: Primitive) -> Option<Operand> {
        let Operand::Scalar(number) = self.stack.pop()? else {
            return None;
        };
        arithmetic::cast(number, to.into())
            .ok()
            .map(Operand::Scalar)
    }

    /// Applies an operator to the two values on top of the stack, if they are numbers or one of them is null.
    fn operate(&mut self, operator: BinaryOp) -> Option<Operand> {
        let right = self.stack.pop()?;
        let left = self.stack.pop()?;
        if let BinaryOp::Comparison(comparison) = operator
            && (left.is_null() || right.is_null())
        {
            return comparison
                .holds_of_equality(left.is_null() && right.is_null())
                .map(Operand::from);
        }
        let number = |side: Operand| match side {
            Operand::Scalar(value) => Some(Number {
                value,
                is_constant: false,
            }),
            _ => None,
        };
        arithmetic::binary(operator, number(left)?, number(right)?)
            .ok()?
            .map(Operand::Scalar)
    }

    /// Works out a call of another getter, or of an operator of `decimal`.
    fn call(&mut self, instruction: Instruction) -> Option<Operand> {
        let getter = self.getter;
        let assembly = &getter.definition.assembly;
        let (class, name) = assembly.member(instruction.token()?).ok()?;
        let class = getter.in_scope(&[], |scope| scope.resolve_token(class?).ok())?;
        if !name.starts_with("get_") {
            return (class.scalar_type() == Some(ScalarType::Decimal))
                .then(|| self.decimal_operator(&name))?;
        }
        let mut callees = Method::declared_by(&class, &name).into_iter();
        let callee = callees
            .find(|each| each.interface.is_none() && each.signature.parameters.is_empty())?;
        let this = if callee.is_static {
            None
        } else {
            Some(self.stack.pop()?)
        };
        let how = Receiver {
            is_base: instruction.opcode == op::CALL,
            ..Receiver::default()
        };
        self.evaluator.get(&callee, this.as_ref(), how).ok()
    }

    /// Works out the method of `decimal` that has this name, if it is an operator.
    fn decimal_operator(&mut self, name: &str) -> Option<Operand> {
        if name == "op_Implicit" {
            // The stack does not say whether a negative number stands for a large unsigned one.
            let Operand::Scalar(number @ Scalar::Integer(_, 0..)) = self.stack.pop()? else {
                return None;
            };
            return arithmetic::cast(number, ScalarType::Decimal)
                .ok()
                .map(Operand::Scalar);
        }
        let mut operators = BinaryOp::ALL.into_iter();
        let operator = operators.find(|&each| binary_method(each) == name)?;
        self.operate(operator)
    }
}

fn branch(instruction: Instruction, is_taken: bool) -> Next {
    if is_taken {
        Next::Jump(instruction.operand)
    } else {
        Next::Instruction
    }
}

/// The C# operator that an opcode is, on signed integers and on reals.
fn binary_operator(opcode: u16) -> Option<BinaryOp> {
    Some(match opcode {
        op::ADD => ArithmeticOp::Add.into(),
        op::SUB => ArithmeticOp::Subtract.into(),
        op::MUL => ArithmeticOp::Multiply.into(),
        op::DIV => ArithmeticOp::Divide.into(),
        op::REM => ArithmeticOp::Remainder.into(),
        op::AND => BitwiseOp::And.into(),
        op::OR => BitwiseOp::Or.into(),
        op::XOR => BitwiseOp::Xor.into(),
        op::SHL => ShiftOp::Left.into(),
        op::SHR => ShiftOp::Right.into(),
        op::CEQ => Comparison::Equal.into(),
        op::CGT => Comparison::Greater.into(),
        op::CLT => Comparison::Less.into(),
        _ => return None,
    })
}

/// The comparison on which a conditional branch with two operands depends.
fn branch_comparison(opcode: u16) -> Option<Comparison> {
    Some(match opcode {
        op::BEQ => Comparison::Equal,
        op::BNE_UN => Comparison::NotEqual,
        op::BGE => Comparison::GreaterOrEqual,
        op::BGT => Comparison::Greater,
        op::BLE => Comparison::LessOrEqual,
        op::BLT => Comparison::Less,
        _ => return None,
    })
}

/// A value as IL's stack holds it, where the only integers are signed and have 32 or 64 bits.
fn widened_for_stack(value: Operand) -> Option<Operand> {
    let (kind, number) = match value {
        Operand::Scalar(Scalar::Bool(value)) => (Primitive::Int32, value.into()),
        Operand::Scalar(Scalar::Integer(kind, number)) => (kind, number),
        Operand::Enum(ty, number) => (ty.underlying()?, number),
        other => return Some(other),
    };
    let is_long = IntegerLayout::of(kind)?.bits > i32::BITS;
    let stack_kind = if is_long {
        Primitive::Int64
    } else {
        Primitive::Int32
    };
    Scalar::wrapping(stack_kind, number).map(Operand::Scalar)
}

fn is_zero(value: &Operand) -> bool {
    matches!(
        value,
        Operand::Null | Operand::Scalar(Scalar::Integer(_, 0))
    )
}
