//! Chooses the overload that a call means (§12.6.4 of the C# specification).

use std::cmp::Ordering;

use anyhow::{Result, bail};

use super::applicability::{Applicability, Applicable, Arguments, applicability};
use super::bound::{Bound, Role};
use super::conversions::converts_implicitly;
use super::lookup::Candidate;
use super::types::StaticType;
use crate::metadata::ecma::signature;
use crate::runtime::values::IntegerLayout;

/// The most overloads that an error lists.
const LISTED_OVERLOADS: usize = 10;

/// The overload that the compiler would call. Gives `None` if none takes the arguments, and fails if the choice
/// is ambiguous or not sure.
pub fn choose(candidates: &[Candidate], arguments: Arguments) -> Result<Option<Applicable>> {
    let mut applicable = Vec::new();
    let mut doubts = Vec::new();
    for candidate in candidates {
        match applicability(candidate, arguments) {
            Applicability::Applicable(each) => applicable.push(*each),
            Applicability::NotApplicable => {}
            Applicability::Unsure(reason) => doubts.push((candidate, reason)),
        }
    }
    let best = best_of(without_outranked(applicable, arguments)?, arguments.values)?;
    // An interpolated string converts to a handler even better than to `string`.
    let has_interpolation = arguments
        .values
        .iter()
        .any(|each| each.role == Role::Interpolated);
    for (doubtful, reason) in doubts {
        let is_beaten = |best: &Applicable| {
            best.is_exact() && !has_interpolation && !hides(doubtful, &best.candidate, arguments)
        };
        if !best.as_ref().is_some_and(is_beaten) {
            bail!(
                "only the SDK's compiler can tell whether {} is meant: {reason}",
                spelled(doubtful)
            );
        }
    }
    Ok(best)
}

/// Whether the one method, if it applies, rules the other out by being declared in a more derived type.
fn hides(method: &Candidate, other: &Candidate, arguments: Arguments) -> bool {
    !arguments.has_receiver
        && method.owner != other.owner
        && method.owner.is_assignable_to(&other.owner)
}

/// Leaves out the methods that a derived type's hide, and those that their own type gives a lower priority.
fn without_outranked(applicable: Vec<Applicable>, arguments: Arguments) -> Result<Vec<Applicable>> {
    let mut is_kept = Vec::new();
    for Applicable { candidate, .. } in &applicable {
        let mut is_outranked = false;
        for Applicable {
            candidate: other, ..
        } in &applicable
        {
            is_outranked |= hides(other, candidate, arguments)
                || (other.owner == candidate.owner && other.priority()? > candidate.priority()?);
        }
        is_kept.push(!is_outranked);
    }
    let kept = applicable
        .into_iter()
        .zip(is_kept)
        .filter(|(_, is_kept)| *is_kept);
    Ok(kept.map(|(each, _)| each).collect())
}

fn best_of(mut applicable: Vec<Applicable>, arguments: &[Bound]) -> Result<Option<Applicable>> {
    for position in 0..applicable.len() {
        let mut is_best = true;
        for other in (0..applicable.len()).filter(|&other| other != position) {
            is_best = is_best && is_better(&applicable[position], &applicable[other], arguments)?;
        }
        if is_best {
            return Ok(Some(applicable.swap_remove(position)));
        }
    }
    match &applicable[..] {
        [first, second, ..] => bail!(
            "the call may mean {} or {}",
            spelled(&first.candidate),
            spelled(&second.candidate)
        ),
        _ => Ok(None),
    }
}

fn is_better(own: &Applicable, other: &Applicable, arguments: &[Bound]) -> Result<bool> {
    let mut verdicts = Vec::new();
    let mut are_same_types = true;
    for ((argument, (first, _)), (second, _)) in arguments
        .iter()
        .zip(&own.conversions)
        .zip(&other.conversions)
    {
        are_same_types &= first == second;
        verdicts.push(compare_conversions(argument, first, second)?);
    }
    if !are_same_types {
        return Ok(combined(verdicts) == Ordering::Greater);
    }
    let rank = |each: &Applicable| {
        let expanded_count = if each.rest.is_some() {
            each.fixed_count()
        } else {
            0
        };
        (
            each.type_arguments.is_empty(),
            each.rest.is_none(),
            expanded_count,
            each.defaults.is_empty(),
        )
    };
    let (first, second) = (
        &own.candidate.method.signature.parameters,
        &other.candidate.method.signature.parameters,
    );
    let by_specificity = || {
        combined(
            first
                .iter()
                .zip(second)
                .map(|(a, b)| compare_specificity(a, b)),
        )
    };
    let by_value = |each: &Applicable| {
        !(0..arguments.len()).any(|position| each.candidate.takes_reference(position))
    };
    // An overload that needs no default wins before any other rule, unless just one of the two is expanded.
    let by_defaults = if own.rest.is_some() == other.rest.is_some() {
        own.defaults.is_empty().cmp(&other.defaults.is_empty())
    } else if !own.defaults.is_empty() || !other.defaults.is_empty() {
        own.rest.is_none().cmp(&other.rest.is_none())
    } else {
        Ordering::Equal
    };
    let order = by_defaults
        .then(rank(own).cmp(&rank(other)))
        .then_with(by_specificity);
    Ok(order.then(by_value(own).cmp(&by_value(other))) == Ordering::Greater)
}

/// `Greater` if some verdict is that and none is `Less`, and the reverse. Otherwise it is `Equal`.
fn combined(verdicts: impl IntoIterator<Item = Ordering>) -> Ordering {
    let verdicts: Vec<_> = verdicts.into_iter().collect();
    verdicts
        .contains(&Ordering::Greater)
        .cmp(&verdicts.contains(&Ordering::Less))
}

/// `Greater` if the argument converts better to the first type, and `Less` if to the second.
fn compare_conversions(
    argument: &Bound,
    first: &StaticType,
    second: &StaticType,
) -> Result<Ordering> {
    if first == second {
        return Ok(Ordering::Equal);
    }
    let by_exactness = (argument.ty() == Some(first)).cmp(&(argument.ty() == Some(second)));
    if by_exactness != Ordering::Equal {
        return Ok(by_exactness);
    }
    let by_conversion =
        converts_implicitly(first, second)?.cmp(&converts_implicitly(second, first)?);
    let is_signed = |ty: &StaticType| {
        Some(IntegerLayout::of(ty.without_nullable().concrete()?.primitive?)?.is_signed)
    };
    let by_sign = is_signed(first)
        .zip(is_signed(second))
        .map_or(Ordering::Equal, |(a, b)| a.cmp(&b));
    Ok(by_conversion.then(by_sign))
}

/// `Greater` if the first parameter is declared with fewer type parameters than the second.
fn compare_specificity(first: &signature::Type, second: &signature::Type) -> Ordering {
    use signature::Type::{MethodParameter, Named, TypeParameter, Vector};
    match (first.unmodified(), second.unmodified()) {
        (TypeParameter(_) | MethodParameter(_), TypeParameter(_) | MethodParameter(_)) => {
            Ordering::Equal
        }
        (TypeParameter(_) | MethodParameter(_), _) => Ordering::Less,
        (_, TypeParameter(_) | MethodParameter(_)) => Ordering::Greater,
        (Vector(a), Vector(b)) => compare_specificity(a, b),
        (Named { arguments: a, .. }, Named { arguments: b, .. }) => {
            combined(a.iter().zip(b).map(|(a, b)| compare_specificity(a, b)))
        }
        _ => Ordering::Equal,
    }
}

fn spelled(candidate: &Candidate) -> String {
    let method = &candidate.method;
    let declaration = method.definition.assembly.declaration(method.id);
    method.name.clone()
        + &declaration
            .map(|each| each.overload_text())
            .unwrap_or_default()
}

/// The message for a call that none of these methods fits.
pub fn no_overload(candidates: &[Candidate], arguments: &[Bound]) -> String {
    let given: Vec<_> = arguments.iter().map(Bound::type_name).collect();
    let overloads: Vec<_> = candidates
        .iter()
        .take(LISTED_OVERLOADS)
        .map(spelled)
        .collect();
    format!(
        "no overload takes ({}). There are: {}",
        given.join(", "),
        overloads.join("; ")
    )
}
