//! Decides which conversion C# has from an expression to a type.

use std::cmp::Ordering;

use anyhow::{Result, ensure};

use super::arithmetic::{self, Number};
use super::bound::{Bound, Role};
use super::lookup::Candidate;
use super::operand::Operand;
use super::types::StaticType;
use crate::metadata::ecma::Primitive;
use crate::runtime::values::ScalarType;

/// A conversion that C# has. Every one of them lets null pass, unless it says otherwise.
#[derive(Clone)]
pub enum Conversion {
    Identity,
    /// The value stays what it is: a reference conversion, a boxing, or one to the value's `Nullable`.
    Widening,
    /// Between numbers and enums, to this type.
    Numeric(StaticType),
    /// The value's run-time type must be assignable to this type.
    Downcast(StaticType),
    /// The value must be a box of this struct.
    Unboxing(StaticType),
    /// From a `Nullable` to a struct. It throws for null, and then applies the inner conversion.
    Unwrapping(Box<Conversion>),
    UserDefined(Box<UserConversion>),
    /// One that is not carried out here. It holds its name.
    Unsupported(&'static str),
}

/// A call of an `op_Implicit` or an `op_Explicit`, with the standard conversions around it.
#[derive(Clone)]
pub struct UserConversion {
    pub before: Conversion,
    pub operator: Candidate,
    pub parameter: StaticType,
    pub after: Conversion,
    /// Whether null gives null without a call.
    pub is_lifted: bool,
}

/// The conversion that needs no cast. It fails where C#'s choice is not sure.
pub fn implicit(from: &Bound, to: &StaticType) -> Result<Option<Conversion>> {
    if let Some(conversion) = standard(from, to) {
        return Ok(Some(conversion));
    }
    let plain = to.without_nullable();
    if plain.underlying().is_some() && is_constant_zero(from) {
        return Ok(Some(Conversion::Numeric(plain)));
    }
    if from.role == Role::Interpolated
        && (to.is("System.FormattableString") || to.is("System.IFormattable"))
    {
        return Ok(Some(Conversion::Unsupported(
            "an interpolated string as a FormattableString",
        )));
    }
    user_defined(from, to, false)
}

/// The conversion that a cast makes.
pub fn explicit(from: &Bound, to: &StaticType) -> Result<Option<Conversion>> {
    if let Some(conversion) = standard(from, to) {
        return Ok(Some(conversion));
    }
    if let Some(conversion) = from.ty().and_then(|from| predefined_explicit(from, to)) {
        return Ok(Some(conversion));
    }
    match user_defined(from, to, true)? {
        Some(conversion) => Ok(Some(conversion)),
        None => implicit(from, to),
    }
}

/// Whether any expression of the one type converts to the other without a cast.
pub fn converts_implicitly(from: &StaticType, to: &StaticType) -> Result<bool> {
    Ok(implicit(&Bound::of_type(from), to)?.is_some())
}

/// The implicit conversion that involves no user-defined operator.
fn standard(from: &Bound, to: &StaticType) -> Option<Conversion> {
    let Some(ty) = from.ty() else {
        return (from.is_null_literal() && to.can_be_null()).then_some(Conversion::Widening);
    };
    if ty == to {
        return Some(Conversion::Identity);
    }
    if ty.is_nullable() && !to.can_be_null() {
        return None;
    }
    let (source, plain) = (ty.without_nullable(), to.without_nullable());
    if source == plain {
        return Some(Conversion::Widening);
    }
    if let (Some(own), Some(wanted)) = (source.scalar_type(), plain.scalar_type()) {
        return number_like(from, own)
            .converts_to(wanted)
            .then_some(Conversion::Numeric(plain));
    }
    if source.is_tuple() && plain.is_tuple() {
        return tuple_conversion(&source, &plain, |from, to| {
            converts_implicitly(from, to).unwrap_or(true)
        });
    }
    ty.is_assignable_to(to).then_some(Conversion::Widening)
}

fn predefined_explicit(from: &StaticType, to: &StaticType) -> Option<Conversion> {
    let (source, plain) = (from.without_nullable(), to.without_nullable());
    let is_numeric = |ty: &StaticType| {
        ty.underlying().is_some() || ty.scalar_type().is_some_and(arithmetic::is_numeric)
    };
    let between_structs = if source == plain {
        Some(Conversion::Widening)
    } else if is_numeric(&source) && is_numeric(&plain) {
        Some(Conversion::Numeric(plain.clone()))
    } else if source.is_tuple() && plain.is_tuple() {
        tuple_conversion(&source, &plain, |_, _| true)
    } else {
        None
    };
    if let Some(conversion) = between_structs {
        let unwraps = from.is_nullable() && !to.is_nullable();
        return Some(if unwraps {
            Conversion::Unwrapping(Box::new(conversion))
        } else {
            conversion
        });
    }
    if !may_hold(from, &plain) {
        return None;
    }
    Some(if to.erased.is_value_type() {
        Conversion::Unboxing(to.clone())
    } else {
        Conversion::Downcast(to.clone())
    })
}

/// Whether a variable of the type `from` may hold a `to`, as far as C# looks before it allows a cast.
fn may_hold(from: &StaticType, to: &StaticType) -> bool {
    if to.is_assignable_to(from) {
        return true;
    }
    let is_open = |ty: &StaticType| !ty.is_sealed();
    let are_arrays = from.rank().is_some() && from.rank() == to.rank();
    (from.is_interface() && is_open(to))
        || (to.is_interface() && is_open(from))
        || (are_arrays
            && from
                .element()
                .zip(to.element())
                .is_some_and(|(own, wanted)| {
                    own.is_reference_type() && wanted.is_reference_type() && may_hold(&own, &wanted)
                }))
}

fn tuple_conversion(
    from: &StaticType,
    to: &StaticType,
    converts: impl Fn(&StaticType, &StaticType) -> bool,
) -> Option<Conversion> {
    let (own, wanted) = (from.arguments(), to.arguments());
    let exists = own.len() == wanted.len()
        && own
            .iter()
            .zip(&wanted)
            .all(|(own, wanted)| converts(own, wanted));
    exists.then_some(Conversion::Unsupported(
        "a conversion of a tuple's elements",
    ))
}

/// A number that converts as the expression does. Only a constant's own value matters for that.
pub fn number_like(expression: &Bound, ty: ScalarType) -> Number {
    match expression.constant {
        Some(Operand::Scalar(value)) => Number {
            value,
            is_constant: true,
        },
        _ => Number::any_of(ty),
    }
}

/// Whether the expression converts to every enum. The compiler allows that for a zero of any numeric type.
pub fn is_constant_zero(expression: &Bound) -> bool {
    let Some(Operand::Scalar(value)) = expression.constant else {
        return false;
    };
    let is_zero =
        |zero| arithmetic::order(value, zero).is_ok_and(|order| order == Some(Ordering::Equal));
    value.ty() != Primitive::Char.into() && arithmetic::zero(value.ty()).is_ok_and(is_zero)
}

/// A conversion operator that could serve.
struct Applicable {
    operator: Candidate,
    parameter: StaticType,
    result: StaticType,
    /// Whether it serves only for the values of a `Nullable` source that are not null.
    is_lifted: bool,
}

/// Chooses a user-defined conversion, as §10.5.4 and §10.5.5 of the C# specification do.
fn user_defined(from: &Bound, to: &StaticType, is_cast: bool) -> Result<Option<Conversion>> {
    let source = from.ty().map(StaticType::without_nullable);
    let plain = to.without_nullable();
    let encompasses = |from: &Bound, to: &StaticType| {
        !to.is_interface()
            && !from.ty().is_some_and(StaticType::is_interface)
            && standard(from, to).is_some()
    };
    let type_encompasses =
        |from: &StaticType, to: &StaticType| encompasses(&Bound::of_type(from), to);
    let is_nullable = from.ty().is_some_and(StaticType::is_nullable);

    let mut applicable = Vec::new();
    for operator in conversion_operators(source.as_ref(), &plain, is_cast) {
        // An operator with a type that is not loaded cannot apply to a value that exists.
        let (Ok(parameter), Ok(result)) =
            (operator.parameter_type(0, &[]), operator.result_type(&[]))
        else {
            continue;
        };
        let is_lifted = is_nullable && !parameter.can_be_null() && to.can_be_null();
        let argument = source
            .as_ref()
            .filter(|_| is_lifted)
            .map_or_else(|| from.clone(), Bound::of_type);
        let takes = encompasses(&argument, &parameter)
            || (is_cast
                && argument
                    .ty()
                    .is_some_and(|own| type_encompasses(&parameter, own)));
        let gives = type_encompasses(&result, to) || (is_cast && type_encompasses(to, &result));
        if takes && gives {
            applicable.push(Applicable {
                operator,
                parameter,
                result,
                is_lifted,
            });
        }
    }
    if applicable.is_empty() {
        return Ok(None);
    }

    let argument = source
        .as_ref()
        .filter(|_| is_nullable)
        .map_or_else(|| from.clone(), Bound::of_type);
    let parameters: Vec<_> = applicable
        .iter()
        .map(|each| each.parameter.clone())
        .collect();
    let results: Vec<_> = applicable.iter().map(|each| each.result.clone()).collect();
    let parameter = most_specific(
        &parameters,
        [from.ty(), source.as_ref()],
        |each| encompasses(&argument, each),
        type_encompasses,
    );
    let result = most_specific(
        &results,
        [Some(to), Some(&plain)],
        |each| type_encompasses(each, to),
        |a, b| type_encompasses(b, a),
    );
    applicable.retain(|each| Some(&each.parameter) == parameter && Some(&each.result) == result);
    ensure!(
        applicable.len() == 1,
        "several user-defined conversions lead from {} to {}",
        from.type_name(),
        to.name()
    );
    let Applicable {
        operator,
        parameter,
        result,
        is_lifted,
    } = applicable.remove(0);
    if result.is_ref_struct() || parameter.is_ref_struct() || operator.takes_reference(0) {
        return Ok(Some(Conversion::Unsupported(
            "a conversion to or from a span",
        )));
    }

    let predefined = |from: &Bound, to: &StaticType| {
        standard(from, to).or_else(|| predefined_explicit(from.ty()?, to))
    };
    let before = predefined(if is_lifted { &argument } else { from }, &parameter);
    let after = predefined(&Bound::of_type(&result), to);
    Ok(before.zip(after).map(|(before, after)| {
        Conversion::UserDefined(Box::new(UserConversion {
            before,
            operator,
            parameter,
            after,
            is_lifted,
        }))
    }))
}

/// The conversion operators of the two types. Those of numbers are built into the language, and do not count.
fn conversion_operators(
    source: Option<&StaticType>,
    to: &StaticType,
    is_cast: bool,
) -> Vec<Candidate> {
    let mut owners = source.map(StaticType::lineage).unwrap_or_default();
    for owner in to
        .lineage()
        .into_iter()
        .take(if is_cast { usize::MAX } else { 1 })
    {
        if !owners.contains(&owner) {
            owners.push(owner);
        }
    }
    let mut operators = Vec::new();
    for owner in owners
        .iter()
        .filter(|each| each.scalar_type().is_none() && !each.is_interface())
    {
        operators.extend(Candidate::declared_by(owner, "op_Implicit"));
        if is_cast {
            operators.extend(Candidate::declared_by(owner, "op_Explicit"));
        }
    }
    operators
}

/// The type that is one of the exact ones. Failing that, it is the nearest of those that are reached with no cast,
/// or else the nearest of the others. `is_nearer` orders those that are reached with no cast.
fn most_specific<'t>(
    types: &'t [StaticType],
    exact: [Option<&StaticType>; 2],
    needs_no_cast: impl Fn(&StaticType) -> bool,
    is_nearer: impl Fn(&StaticType, &StaticType) -> bool,
) -> Option<&'t StaticType> {
    let mut same = exact
        .into_iter()
        .flatten()
        .filter_map(|wanted| types.iter().find(|each| *each == wanted));
    if let Some(same) = same.next() {
        return Some(same);
    }
    let reached: Vec<_> = types.iter().filter(|each| needs_no_cast(each)).collect();
    if reached.is_empty() {
        return types
            .iter()
            .find(|each| types.iter().all(|other| is_nearer(other, each)));
    }
    reached
        .iter()
        .copied()
        .find(|each| reached.iter().all(|other| is_nearer(each, other)))
}
