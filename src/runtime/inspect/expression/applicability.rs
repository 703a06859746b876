//! Whether a method can take a call's arguments (§12.6.4.2 of the C# specification).

use anyhow::Result;

use super::bound::{Bound, Role};
use super::conversions::{Conversion, implicit};
use super::inference::Inference;
use super::lookup::Candidate;
use super::parameters::DefaultArgument;
use super::types::StaticType;
use crate::metadata::ecma::signature;

/// A call before an overload has been chosen. None of its arguments is untyped.
#[derive(Clone, Copy)]
pub struct Arguments<'a> {
    /// The type arguments that were written, if any.
    pub type_arguments: &'a [StaticType],
    pub values: &'a [Bound],
    /// Whether the first value is the receiver of an extension method, for which few conversions count.
    pub has_receiver: bool,
}

/// A method in a form that takes the arguments.
pub struct Applicable {
    pub candidate: Candidate,
    pub type_arguments: Vec<StaticType>,
    /// For each argument, the type that it is passed as and the conversion to that type.
    pub conversions: Vec<(StaticType, Conversion)>,
    /// The optional parameters that get no argument.
    pub defaults: Vec<(StaticType, DefaultArgument)>,
    /// In the expanded form, the element type of the `params` array.
    pub rest: Option<StaticType>,
}

pub enum Applicability {
    Applicable(Box<Applicable>),
    NotApplicable,
    /// The method may apply by a rule that is not modelled here. It holds the reason.
    Unsure(String),
}

impl Applicable {
    /// The number of parameters that take one argument each.
    pub fn fixed_count(&self) -> usize {
        self.candidate.method.signature.parameters.len() - usize::from(self.rest.is_some())
    }

    /// Whether each argument has exactly its parameter's type, so that no other overload can be better.
    pub fn is_exact(&self) -> bool {
        self.rest.is_none()
            && self
                .conversions
                .iter()
                .all(|(_, conversion)| matches!(conversion, Conversion::Identity))
    }
}

/// Tries a method in its normal form, and then with its `params` array expanded.
pub fn applicability(candidate: &Candidate, arguments: Arguments) -> Applicability {
    if candidate.method.owner.is_user_defined() && takes_handler(candidate, arguments) {
        return Applicability::Unsure(
            "it takes an interpolated string through a handler".to_owned(),
        );
    }
    let outcome = in_form(candidate, arguments, false).and_then(|normal| match normal {
        None if candidate.has_params_array() => in_form(candidate, arguments, true),
        normal => Ok(normal),
    });
    match outcome {
        Ok(Some(applicable)) => Applicability::Applicable(Box::new(applicable)),
        // The framework's overloads for spans do what those for arrays do.
        Ok(None)
            if candidate.method.owner.is_user_defined() && may_take_spans(candidate, arguments) =>
        {
            Applicability::Unsure("it takes a span or a `params` collection".to_owned())
        }
        Ok(None) => Applicability::NotApplicable,
        Err(cause) => Applicability::Unsure(cause.to_string()),
    }
}

fn takes_handler(candidate: &Candidate, arguments: Arguments) -> bool {
    let is_handler = |position| {
        candidate
            .parameter_type(position, &[])
            .is_ok_and(|ty| ty.is_interpolation_handler())
    };
    let mut values = arguments.values.iter().enumerate();
    values.any(|(position, argument)| argument.role == Role::Interpolated && is_handler(position))
}

/// Whether one of C#'s newer rules for spans and `params` collections may make the method apply.
fn may_take_spans(candidate: &Candidate, arguments: Arguments) -> bool {
    let has_span = |argument: &Bound| {
        argument
            .ty()
            .is_some_and(|ty| ty.rank().is_some() || ty.is_string() || ty.is_span())
    };
    let mut values = arguments.values.iter().enumerate();
    candidate.has_params_collection()
        || values.any(|(position, argument)| candidate.takes_span(position) && has_span(argument))
}

fn in_form(
    candidate: &Candidate,
    arguments: Arguments,
    is_expanded: bool,
) -> Result<Option<Applicable>> {
    let declared = &candidate.method.signature.parameters;
    let fixed_count = declared.len() - usize::from(is_expanded);
    if arguments.values.len() > fixed_count && !is_expanded {
        return Ok(None);
    }
    let mut omitted = Vec::new();
    for position in arguments.values.len()..fixed_count {
        let Some(default) = candidate.default_argument(position)? else {
            return Ok(None);
        };
        omitted.push((position, default));
    }
    let can_be_written = |(position, written): (usize, &signature::Type)| match written.unmodified()
    {
        signature::Type::ByRef(_) => candidate.is_input(position),
        signature::Type::Pointer(_) | signature::Type::FunctionPointer(_) => false,
        _ => true,
    };
    if !declared.iter().enumerate().all(can_be_written) {
        return Ok(None);
    }
    let Some(type_arguments) = type_arguments(candidate, arguments, fixed_count)? else {
        return Ok(None);
    };

    let mut rest = None;
    if is_expanded {
        rest = candidate
            .parameter_type(fixed_count, &type_arguments)?
            .element();
    }
    let mut conversions = Vec::new();
    for (position, argument) in arguments.values.iter().enumerate() {
        let parameter = match &rest {
            Some(element) if position >= fixed_count => element.clone(),
            _ => candidate.parameter_type(position, &type_arguments)?,
        };
        let Some(conversion) = implicit(argument, &parameter)? else {
            return Ok(None);
        };
        let is_plain = matches!(conversion, Conversion::Identity)
            || (matches!(conversion, Conversion::Widening) && !parameter.is_nullable());
        if position == 0 && arguments.has_receiver && !is_plain {
            return Ok(None);
        }
        conversions.push((parameter, conversion));
    }
    let mut defaults = Vec::new();
    for (position, default) in omitted {
        defaults.push((
            candidate.parameter_type(position, &type_arguments)?,
            default,
        ));
    }
    let candidate = candidate.clone();
    Ok(Some(Applicable {
        candidate,
        type_arguments,
        conversions,
        defaults,
        rest,
    }))
}

/// The method's type arguments: those that were written, or else those that the arguments imply.
/// Gives `None` if there are none that meet its constraints.
fn type_arguments(
    candidate: &Candidate,
    arguments: Arguments,
    fixed_count: usize,
) -> Result<Option<Vec<StaticType>>> {
    let signature = &candidate.method.signature;
    let mut types = arguments.type_arguments.to_vec();
    if types.is_empty() && signature.generic_count > 0 {
        let mut inference = Inference::new(&candidate.method);
        for (position, argument) in arguments.values.iter().enumerate() {
            let parameter = match signature.parameters.get(position.min(fixed_count)) {
                Some(signature::Type::Vector(element)) if position >= fixed_count => {
                    Some(&**element)
                }
                other => other,
            };
            if let (Some(parameter), Some(ty)) = (parameter, argument.ty()) {
                inference.pass(parameter, ty);
            }
        }
        types = inference.finish()?.unwrap_or_default();
    }
    let fits = types.len() == signature.generic_count as usize
        && (types.is_empty() || candidate.accepts(&types)?);
    Ok(fits.then_some(types))
}
