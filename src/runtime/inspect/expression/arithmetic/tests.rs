//! Each case is a C# expression, with the type and value that C# gives it.
//!
//! A cast stands for a variable of that type, since only literals and operators on them count as constants.

use anyhow::{Context, Result};

use super::{Number, binary, cast, literal, negated_least, unary};
use crate::metadata::ecma::Primitive;
use crate::runtime::inspect::expression::syntax::{
    Expr, Literal, TypeSyntax, UnaryOp, parse, type_of_keyword,
};
use crate::runtime::inspect::expression::thrown::Thrown;
use crate::runtime::values::{Scalar, ScalarType};

const NO_OPERATOR: &str = "no operator";

fn compute(expression: &Expr) -> Result<Scalar> {
    match expression {
        Expr::Literal(written) => literal(written),
        Expr::Unary(operator, operand) => {
            if *operator == UnaryOp::Negate
                && let Expr::Literal(Literal::Integer(integer)) = **operand
                && let Some(least) = negated_least(integer)
            {
                return Ok(least);
            }
            unary(*operator, compute(operand)?).context(NO_OPERATOR)
        }
        Expr::Binary(operator, left, right) => {
            binary(*operator, number(left)?, number(right)?)?.context(NO_OPERATOR)
        }
        Expr::Cast(TypeSyntax::Named(names), operand) => {
            let primitive = Primitive::from_name(type_of_keyword(&names[0].text).unwrap());
            let to = primitive.map_or(ScalarType::Decimal, ScalarType::Primitive);
            cast(compute(operand)?, to)
        }
        other => panic!("{other:?} is not arithmetic"),
    }
}

fn number(expression: &Expr) -> Result<Number> {
    Ok(Number {
        value: compute(expression)?,
        is_constant: is_constant(expression),
    })
}

fn is_constant(expression: &Expr) -> bool {
    match expression {
        Expr::Literal(_) => true,
        Expr::Unary(_, operand) => is_constant(operand),
        Expr::Binary(_, left, right) => is_constant(left) && is_constant(right),
        _ => false,
    }
}

#[track_caller]
fn assert_answers(cases: &[(&str, &str)]) {
    for &(text, expected) in cases {
        let answer = match compute(&parse(text).unwrap()) {
            Ok(value) => format!("{} {}", value.ty().keyword(), value.literal()),
            Err(cause) => match cause.downcast::<Thrown>() {
                Ok(thrown) => thrown.type_name,
                Err(cause) => cause.to_string(),
            },
        };
        assert_eq!(answer, expected, "{text}");
    }
}

#[test]
fn a_literal_has_the_first_type_that_holds_it() {
    assert_answers(&[
        ("2147483647", "int 2147483647"),
        ("2147483648", "uint 2147483648"),
        ("4294967296", "long 4294967296"),
        ("9223372036854775808", "ulong 9223372036854775808"),
        ("1u", "uint 1"),
        ("4294967296u", "ulong 4294967296"),
        ("0xFFL", "long 255"),
        ("0b1_1UL", "ulong 3"),
        ("-2147483648", "int -2147483648"),
        ("-2147483648L", "long -2147483648"),
        ("-9223372036854775808", "long -9223372036854775808"),
        ("1.50m", "decimal 1.50"),
        ("1e3", "double 1000"),
        (".5f", "float 0.5"),
    ]);
}

#[test]
fn operands_are_promoted_to_a_common_type() {
    assert_answers(&[
        ("(byte)200 + (byte)200", "int 400"),
        ("'a' + 1", "int 98"),
        ("(uint)1 + 1", "uint 2"),
        ("(uint)1 + (byte)1", "uint 2"),
        ("(uint)1 + (int)1", "long 2"),
        ("(uint)1 + -2", "long -1"),
        ("(uint)1 + 1L", "long 2"),
        ("(ulong)1 + 1", "ulong 2"),
        ("(ulong)1 + 1L", "ulong 2"),
        ("(ulong)1 + (int)1", NO_OPERATOR),
        ("(ulong)1 + -1", NO_OPERATOR),
        ("(long)1 + 0.5f", "float 1.5"),
        ("0.5f + 0.25", "double 0.75"),
        ("1.5m * (int)2", "decimal 3.0"),
        ("1.5m + 1.5", NO_OPERATOR),
        ("true + 1", NO_OPERATOR),
    ]);
}

#[test]
fn unary_operators_widen_small_integers() {
    assert_answers(&[
        ("-(byte)200", "int -200"),
        ("+'a'", "int 97"),
        ("~(byte)0", "int -1"),
        ("~(uint)0", "uint 4294967295"),
        ("-(uint)1", "long -1"),
        ("-(ulong)1", NO_OPERATOR),
        ("-1.50m", "decimal -1.50"),
        ("!true", "bool false"),
        ("!1", NO_OPERATOR),
        ("~1.5", NO_OPERATOR),
    ]);
}

#[test]
fn integers_wrap() {
    assert_answers(&[
        ("(int)2147483647 + 1", "int -2147483648"),
        ("(uint)0 - 1", "uint 4294967295"),
        ("(int)65536 * 65536", "int 0"),
        (
            "(ulong)18446744073709551615 * 18446744073709551615",
            "ulong 1",
        ),
        ("-(int)-2147483648", "int -2147483648"),
    ]);
}

#[test]
fn a_shift_uses_the_low_bits_of_its_count() {
    assert_answers(&[
        ("1 << 33", "int 2"),
        ("1L << 33", "long 8589934592"),
        ("1 << -1", "int -2147483648"),
        ("(byte)128 << 1", "int 256"),
        ("-8 >> 1", "int -4"),
        ("-8 >>> 28", "int 15"),
        ("-8L >>> 60", "long 15"),
        ("0x80000000 >> 31", "uint 1"),
        ("1.0 << 1", NO_OPERATOR),
    ]);
}

#[test]
fn division_truncates_and_throws_only_for_integers_and_decimals() {
    assert_answers(&[
        ("-7 / 2", "int -3"),
        ("-7 % 4", "int -3"),
        ("7 % -4", "int 3"),
        ("-7.5 % 2", "double -1.5"),
        ("1 / (int)0", "System.DivideByZeroException"),
        ("1 % (int)0", "System.DivideByZeroException"),
        ("1m / (int)0", "System.DivideByZeroException"),
        ("-2147483648 / (int)-1", "System.OverflowException"),
        ("-2147483648 % (int)-1", "System.OverflowException"),
        ("1.0 / 0", "double Infinity"),
        ("0f / 0", "float NaN"),
    ]);
}

#[test]
fn comparisons_and_bitwise_operators() {
    assert_answers(&[
        ("(uint)4000000000 > (int)-1", "bool true"),
        ("'a' == 97", "bool true"),
        ("1.0m == 1.00m", "bool true"),
        ("0.1f == 0.1", "bool false"),
        ("2 <= 2", "bool true"),
        ("0.0 / 0 == 0.0 / 0", "bool false"),
        ("0.0 / 0 != 0.0 / 0", "bool true"),
        ("0.0 / 0 >= 1", "bool false"),
        ("true != false", "bool true"),
        ("true < false", NO_OPERATOR),
        ("true ^ true", "bool false"),
        ("6 & 3 | 8 ^ 1", "int 11"),
        ("1.0 & 1", NO_OPERATOR),
    ]);
}

#[test]
fn decimals_keep_their_scale() {
    assert_answers(&[
        ("0.1m + 0.20m", "decimal 0.30"),
        ("1.10m * 1.5m", "decimal 1.650"),
        ("10.00m / 4", "decimal 2.50"),
        ("1m / 8", "decimal 0.125"),
        ("1m / 3", "decimal 0.3333333333333333333333333333"),
        ("10.00m % 3", "decimal 1.00"),
        (
            "79228162514264337593543950335m + (int)1",
            "System.OverflowException",
        ),
    ]);
}

#[test]
fn casts_truncate() {
    assert_answers(&[
        ("(byte)300", "byte 44"),
        ("(sbyte)200", "sbyte -56"),
        ("(ulong)-1", "ulong 18446744073709551615"),
        ("(char)98", "char 'b'"),
        ("(int)-2.9", "int -2"),
        ("(int)2.9m", "int 2"),
        ("(byte)300m", "System.OverflowException"),
        ("(float)16777217", "float 16777216"),
        ("(decimal)0.1f", "decimal 0.1"),
        ("(decimal)(1.0 / 3)", "decimal 0.333333333333333"),
        ("(double)1.5m", "double 1.5"),
        ("(int)true", "a bool is not a number"),
    ]);
}
