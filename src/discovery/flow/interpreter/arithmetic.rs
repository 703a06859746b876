//! The instructions that compute and compare numbers.

use std::cmp::Ordering;

use super::Machine;
use crate::discovery::flow::domain::{Foreign, Value};
use crate::discovery::reflection::{is_platform, is_sdk};
use crate::metadata::ecma::il::op;

/// A number on the evaluation stack.
#[derive(Clone, Copy)]
enum Number {
    /// With whether it has 64 bits.
    Integer(i64, bool),
    Real(f64),
}

/// The operands of an instruction. A zero that was never assigned takes the other's type.
fn numbers(left: &Value, right: &Value) -> Option<(Number, Number)> {
    let is_long = matches!(left, Value::Long(_)) || matches!(right, Value::Long(_));
    let is_real = matches!(left, Value::Double(_)) || matches!(right, Value::Double(_));
    let number = |value: &Value| match value {
        Value::Double(bits) => Some(Number::Real(f64::from_bits(*bits))),
        Value::Null if is_real => Some(Number::Real(0.0)),
        _ => Some(Number::Integer(value.integer()?, is_long)),
    };
    Some((number(left)?, number(right)?))
}

fn integer(number: i64, is_long: bool) -> Value {
    if is_long {
        Value::Long(number)
    } else {
        Value::Int(number as i32)
    }
}

fn unsigned(number: i64, is_long: bool) -> u64 {
    if is_long {
        number.cast_unsigned()
    } else {
        (number as u32).into()
    }
}

/// Applies `operate` to every pair of values that the operands may be.
fn for_pairs(
    left: &Value,
    right: &Value,
    mut operate: impl FnMut(&Value, &Value) -> Value,
) -> Value {
    let pairs = left
        .alternatives()
        .iter()
        .flat_map(|a| right.alternatives().iter().map(move |b| (a, b)));
    Value::any_of(pairs.map(|(a, b)| operate(a, b))).unwrap_or_default()
}

impl Machine<'_> {
    pub(super) fn binary(&mut self, opcode: u16, left: &Value, right: &Value) -> Value {
        let is_real = |value: &Value| matches!(value, Value::Double(_));
        if matches!(opcode, op::DIV..=op::REM_UN) && !is_real(left) && !is_real(right) {
            let is_zero = right.truth().map(|is_nonzero| !is_nonzero);
            // An unknown operand may be a real number, which does not throw.
            self.throw_if(
                is_zero.filter(|is_zero| !is_zero || left.integer().is_some()),
                "DivideByZeroException",
            );
        }
        let result = for_pairs(left, right, |left, right| {
            compute(opcode, left, right).unwrap_or_default()
        });
        if matches!(opcode, op::ADD_OVF..=op::SUB_OVF_UN) && result.may_be_unknown() {
            self.throw_if(None, "OverflowException");
        }
        result
    }

    pub(super) fn unary(&mut self, opcode: u16, operand: &Value) -> Value {
        let result = for_pairs(operand, &Value::Null, |operand, _| {
            convert(opcode, operand).unwrap_or_default()
        });
        let is_checked = matches!(opcode, op::CONV_OVF_I1_UN..=op::CONV_OVF_U_UN | op::CONV_OVF_I1..=op::CONV_OVF_U8);
        if is_checked && result.may_be_unknown() {
            self.throw_if(None, "OverflowException");
        }
        result
    }
}

fn compute(opcode: u16, left: &Value, right: &Value) -> Option<Value> {
    let is_zero = |value: &Value| value.integer() == Some(0);
    if opcode == op::AND && (is_zero(left) || is_zero(right)) {
        return Some(Value::Null);
    }
    let (a, b, is_long) = match numbers(left, right)? {
        (Number::Integer(a, is_long), Number::Integer(b, _)) => (a, b, is_long),
        (Number::Real(a), Number::Real(b)) => {
            let real = match opcode {
                op::ADD => a + b,
                op::SUB => a - b,
                op::MUL => a * b,
                op::DIV => a / b,
                op::REM => a % b,
                _ => return None,
            };
            return Some(Value::Double(real.to_bits()));
        }
        _ => return None,
    };
    // A zero that was never assigned may have either width, and so may what is made of it with an `int`.
    if a == 0 && matches!(opcode, op::SHL..=op::SHR_UN) {
        return Some(left.clone());
    }
    let shift = (b & if is_long { 63 } else { 31 }) as u32;
    let checked =
        |result: Option<i64>| result.filter(|number| is_long || i32::try_from(*number).is_ok());
    let number = match opcode {
        op::ADD => a.wrapping_add(b),
        op::SUB => a.wrapping_sub(b),
        op::MUL => a.wrapping_mul(b),
        op::DIV => checked(a.checked_div(b))?,
        op::REM => a.checked_rem(b)?,
        op::DIV_UN => unsigned(a, is_long)
            .checked_div(unsigned(b, is_long))?
            .cast_signed(),
        op::REM_UN => unsigned(a, is_long)
            .checked_rem(unsigned(b, is_long))?
            .cast_signed(),
        op::AND => a & b,
        op::OR => a | b,
        op::XOR => a ^ b,
        op::SHL => a << shift,
        op::SHR => a >> shift,
        op::SHR_UN => (unsigned(a, is_long) >> shift).cast_signed(),
        op::ADD_OVF => checked(a.checked_add(b))?,
        op::SUB_OVF => checked(a.checked_sub(b))?,
        op::MUL_OVF => checked(a.checked_mul(b))?,
        _ => return None,
    };
    Some(
        if number == 0 && (left, right) == (&Value::Null, &Value::Null) {
            Value::Null
        } else {
            integer(number, is_long)
        },
    )
}

fn convert(opcode: u16, operand: &Value) -> Option<Value> {
    let (number, is_long) = match numbers(operand, &Value::Null)?.0 {
        Number::Integer(number, is_long) => (number, is_long),
        Number::Real(real) => {
            return match opcode {
                op::CONV_R8 => Some(operand.clone()),
                op::NEG => Some(Value::Double((-real).to_bits())),
                op::CONV_I4 if real.abs() < 2e9 => Some(Value::Int(real as i32)),
                op::CONV_I8 if real.abs() < 9e18 => Some(Value::Long(real as i64)),
                _ => None,
            };
        }
    };
    Some(match opcode {
        op::NEG if *operand == Value::Null => Value::Null,
        op::NEG => integer(number.wrapping_neg(), is_long),
        op::NOT => integer(!number, is_long),
        op::CONV_I1 => Value::Int((number as i8).into()),
        op::CONV_U1 => Value::Int((number as u8).into()),
        op::CONV_I2 => Value::Int((number as i16).into()),
        op::CONV_U2 => Value::Int((number as u16).into()),
        op::CONV_I4 | op::CONV_U4 => Value::Int(number as i32),
        op::CONV_I8 | op::CONV_I => Value::Long(number),
        op::CONV_U8 | op::CONV_U => Value::Long(unsigned(number, is_long).cast_signed()),
        op::CONV_R8 => Value::Double((number as f64).to_bits()),
        op::CONV_OVF_I4 => Value::Int(number.try_into().ok()?),
        _ => return None,
    })
}

/// Whether a comparing branch is taken, or a comparing instruction gives 1.
pub(super) fn compare(opcode: u16, left: &Value, right: &Value) -> Option<bool> {
    left.decide(|left| right.decide(|right| compare_pair(opcode, left, right)))
}

fn compare_pair(opcode: u16, left: &Value, right: &Value) -> Option<bool> {
    let is_unsigned = matches!(opcode, op::BNE_UN..=op::BLT_UN | op::CGT_UN | op::CLT_UN);
    let order = match numbers(left, right) {
        Some((Number::Integer(a, is_long), Number::Integer(b, _))) if is_unsigned => {
            unsigned(a, is_long).cmp(&unsigned(b, is_long))
        }
        Some((Number::Integer(a, _), Number::Integer(b, _))) => a.cmp(&b),
        Some((Number::Real(a), Number::Real(b))) => match a.partial_cmp(&b) {
            Some(order) => order,
            None => return Some(is_unsigned),
        },
        _ if is_same_reference(left, right)? => Ordering::Equal,
        _ if *left == Value::Null => Ordering::Less,
        _ => Ordering::Greater,
    };
    Some(match opcode {
        op::BEQ | op::CEQ => order.is_eq(),
        op::BNE_UN => order.is_ne(),
        op::BGE | op::BGE_UN => order.is_ge(),
        op::BGT | op::BGT_UN | op::CGT | op::CGT_UN => order.is_gt(),
        op::BLE | op::BLE_UN => order.is_le(),
        _ => order.is_lt(),
    })
}

/// Whether two references are to the same object.
pub fn is_same_reference(left: &Value, right: &Value) -> Option<bool> {
    match (left, right) {
        (Value::Unknown, _) | (_, Value::Unknown) => None,
        (Value::Null, _) | (_, Value::Null) => Some(left == right),
        (Value::Foreign(Foreign::ServiceType), Value::Type(ty))
        | (Value::Type(ty), Value::Foreign(Foreign::ServiceType)) => {
            let names_sdk = is_sdk(ty.home())
                || ty
                    .arguments()
                    .iter()
                    .any(|argument| is_sdk(argument.home()));
            (names_sdk || !is_platform(ty.home())).then_some(false)
        }
        (Value::Foreign(_) | Value::BuildPath(_), _)
        | (_, Value::Foreign(_) | Value::BuildPath(_)) => None,
        (
            Value::Object(_)
            | Value::Type(_)
            | Value::Assembly(_)
            | Value::Method(_)
            | Value::Delegate(_),
            _,
        ) => Some(left == right),
        (Value::Descriptor(ours), Value::Descriptor(theirs))
            if std::rc::Rc::ptr_eq(ours, theirs) =>
        {
            (ours.service != Value::Foreign(Foreign::ServiceType)).then_some(true)
        }
        // Where paths have met, one descriptor stands for the equal ones that each has made.
        (Value::Descriptor(ours), Value::Descriptor(theirs)) => {
            (ours != theirs || ours.site != theirs.site).then_some(false)
        }
        // Equal texts and boxes may or may not be one object.
        (Value::Text(_) | Value::Boxed(..), _) => (left != right).then_some(false),
        _ => None,
    }
}
