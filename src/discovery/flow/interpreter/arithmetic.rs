//! The instructions that compute and compare numbers.

use std::cmp::Ordering;

use super::machine::Machine;
use crate::discovery::flow::domain::{Value, is_same_reference, true_or_undecided};
use crate::metadata::ecma::il::op;

/// A real number of a smaller magnitude than this surely fits an `int`.
const SAFE_FOR_INT: f64 = 2e9;
/// A real number of a smaller magnitude than this surely fits a `long`.
const SAFE_FOR_LONG: f64 = 9e18;

/// The size of an integer on the evaluation stack.
#[derive(Clone, Copy, PartialEq)]
enum Width {
    Bits32,
    Bits64,
}

impl Width {
    /// A result as a value of this width. Bits that do not fit are dropped.
    fn value(self, number: i64) -> Value {
        match self {
            Self::Bits32 => Value::Int(number as i32),
            Self::Bits64 => Value::Long(number),
        }
    }

    /// A number's bits, read without a sign.
    fn unsigned(self, number: i64) -> u64 {
        match self {
            Self::Bits32 => (number as u32).into(),
            Self::Bits64 => number.cast_unsigned(),
        }
    }

    /// The result of an operation that must not overflow, if it has not.
    fn checked(self, result: Option<i64>) -> Option<i64> {
        result.filter(|number| self == Self::Bits64 || i32::try_from(*number).is_ok())
    }

    /// The bits of a shift's count that have an effect.
    fn shift_count(self, count: i64) -> u32 {
        let bits = match self {
            Self::Bits32 => i32::BITS,
            Self::Bits64 => i64::BITS,
        };
        count as u32 % bits
    }
}

/// The constant operands of an instruction.
enum Operands {
    Integers(i64, i64, Width),
    Reals(f64, f64),
}

impl Operands {
    /// `None` unless both are integers or both are reals. A zero that was never assigned takes the other's type.
    fn of(left: &Value, right: &Value) -> Option<Self> {
        if is_real(left) || is_real(right) {
            return Some(Self::Reals(real(left)?, real(right)?));
        }
        let is_long = matches!(left, Value::Long(_)) || matches!(right, Value::Long(_));
        let width = if is_long {
            Width::Bits64
        } else {
            Width::Bits32
        };
        Some(Self::Integers(left.integer()?, right.integer()?, width))
    }
}

fn is_real(value: &Value) -> bool {
    matches!(value, Value::Double(_))
}

/// A value as a real number, if it is one or is a zero that was never assigned.
fn real(value: &Value) -> Option<f64> {
    match value {
        Value::Double(bits) => Some(f64::from_bits(*bits)),
        Value::Null => Some(0.0),
        _ => None,
    }
}

impl Machine<'_> {
    /// Runs an arithmetic or a bitwise instruction with two operands.
    pub(super) fn binary(&mut self, opcode: u16, left: &Value, right: &Value) -> Value {
        if matches!(opcode, op::DIV..=op::REM_UN) && !is_real(left) && !is_real(right) {
            let throws = match right.truth() {
                Some(true) => Some(false),
                // An unknown dividend may be a real number, whose division does not throw.
                Some(false) => true_or_undecided(left.integer().is_some()),
                None => None,
            };
            self.throw_if(throws, "DivideByZeroException");
        }
        let result = left.map_pairs(right, |left, right| {
            compute(opcode, left, right).unwrap_or_default()
        });
        if matches!(opcode, op::ADD_OVF..=op::SUB_OVF_UN) && result.may_be_unknown() {
            self.throw_if(None, "OverflowException");
        }
        result
    }

    /// Runs `neg`, `not` or a conversion.
    pub(super) fn unary(&mut self, opcode: u16, operand: &Value) -> Value {
        let result = operand.map(|each| convert(opcode, each).unwrap_or_default());
        let is_checked = matches!(opcode, op::CONV_OVF_I1_UN..=op::CONV_OVF_U_UN)
            || matches!(opcode, op::CONV_OVF_I1..=op::CONV_OVF_U8);
        if is_checked && result.may_be_unknown() {
            self.throw_if(None, "OverflowException");
        }
        result
    }
}

/// The result of an instruction for one alternative of each operand. `None` if it is not constant, or overflows.
pub(super) fn compute(opcode: u16, left: &Value, right: &Value) -> Option<Value> {
    let is_zero = |value: &Value| value.integer() == Some(0);
    if opcode == op::AND && (is_zero(left) || is_zero(right)) {
        return Some(Value::Null);
    }
    match Operands::of(left, right)? {
        Operands::Reals(a, b) => Some(Value::Double(compute_real(opcode, a, b)?.to_bits())),
        // A zero that was never assigned may have either width, and so may the result of shifting it.
        Operands::Integers(0, _, _) if matches!(opcode, op::SHL..=op::SHR_UN) => Some(left.clone()),
        Operands::Integers(a, b, width) => {
            let number = compute_integer(opcode, a, b, width)?;
            let has_no_width = number == 0 && *left == Value::Null && *right == Value::Null;
            Some(if has_no_width {
                Value::Null
            } else {
                width.value(number)
            })
        }
    }
}

fn compute_real(opcode: u16, a: f64, b: f64) -> Option<f64> {
    match opcode {
        op::ADD => Some(a + b),
        op::SUB => Some(a - b),
        op::MUL => Some(a * b),
        op::DIV => Some(a / b),
        op::REM => Some(a % b),
        _ => None,
    }
}

fn compute_integer(opcode: u16, a: i64, b: i64, width: Width) -> Option<i64> {
    let unsigned_a = width.unsigned(a);
    let unsigned_b = width.unsigned(b);
    Some(match opcode {
        op::ADD => a.wrapping_add(b),
        op::SUB => a.wrapping_sub(b),
        op::MUL => a.wrapping_mul(b),
        op::DIV => width.checked(a.checked_div(b))?,
        op::REM => a.checked_rem(b)?,
        op::DIV_UN => unsigned_a.checked_div(unsigned_b)?.cast_signed(),
        op::REM_UN => unsigned_a.checked_rem(unsigned_b)?.cast_signed(),
        op::AND => a & b,
        op::OR => a | b,
        op::XOR => a ^ b,
        op::SHL => a << width.shift_count(b),
        op::SHR => a >> width.shift_count(b),
        op::SHR_UN => (unsigned_a >> width.shift_count(b)).cast_signed(),
        op::ADD_OVF => width.checked(a.checked_add(b))?,
        op::SUB_OVF => width.checked(a.checked_sub(b))?,
        op::MUL_OVF => width.checked(a.checked_mul(b))?,
        _ => return None,
    })
}

/// The result of `neg`, `not` or a conversion for one alternative. `None` if it is not constant, or overflows.
pub(super) fn convert(opcode: u16, operand: &Value) -> Option<Value> {
    match operand {
        Value::Double(bits) => convert_real(opcode, f64::from_bits(*bits)),
        Value::Null if opcode == op::NEG => Some(Value::Null),
        Value::Long(number) => convert_integer(opcode, *number, Width::Bits64),
        _ => convert_integer(opcode, operand.integer()?, Width::Bits32),
    }
}

fn convert_real(opcode: u16, real: f64) -> Option<Value> {
    match opcode {
        op::CONV_R8 => Some(Value::Double(real.to_bits())),
        op::NEG => Some(Value::Double((-real).to_bits())),
        op::CONV_I4 if real.abs() < SAFE_FOR_INT => Some(Value::Int(real as i32)),
        op::CONV_I8 if real.abs() < SAFE_FOR_LONG => Some(Value::Long(real as i64)),
        _ => None,
    }
}

fn convert_integer(opcode: u16, number: i64, width: Width) -> Option<Value> {
    Some(match opcode {
        op::NEG => width.value(number.wrapping_neg()),
        op::NOT => width.value(!number),
        op::CONV_I1 => Value::Int((number as i8).into()),
        op::CONV_U1 => Value::Int((number as u8).into()),
        op::CONV_I2 => Value::Int((number as i16).into()),
        op::CONV_U2 => Value::Int((number as u16).into()),
        op::CONV_I4 | op::CONV_U4 => Value::Int(number as i32),
        op::CONV_I8 | op::CONV_I => Value::Long(number),
        op::CONV_U8 | op::CONV_U => Value::Long(width.unsigned(number).cast_signed()),
        op::CONV_R8 => Value::Double((number as f64).to_bits()),
        op::CONV_OVF_I4 => Value::Int(number.try_into().ok()?),
        _ => return None,
    })
}

/// Whether a comparing branch is taken, or a comparing instruction gives 1.
pub(super) fn compare(opcode: u16, left: &Value, right: &Value) -> Option<bool> {
    left.decide_pairs(right, |left, right| compare_pair(opcode, left, right))
}

fn compare_pair(opcode: u16, left: &Value, right: &Value) -> Option<bool> {
    // The suffix `.un` means unsigned for integers, and for reals that the comparison holds if either is NaN.
    let has_un_suffix = matches!(opcode, op::BNE_UN..=op::BLT_UN | op::CGT_UN | op::CLT_UN);
    let order = match Operands::of(left, right) {
        Some(Operands::Integers(a, b, width)) if has_un_suffix => {
            width.unsigned(a).cmp(&width.unsigned(b))
        }
        Some(Operands::Integers(a, b, _)) => a.cmp(&b),
        Some(Operands::Reals(a, b)) => match a.partial_cmp(&b) {
            Some(order) => order,
            None => return Some(has_un_suffix),
        },
        None => reference_order(left, right)?,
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

/// How two references compare. Valid IL asks only whether they are equal, or whether one is above null.
fn reference_order(left: &Value, right: &Value) -> Option<Ordering> {
    Some(if is_same_reference(left, right)? {
        Ordering::Equal
    } else if *left == Value::Null {
        Ordering::Less
    } else {
        Ordering::Greater
    })
}
