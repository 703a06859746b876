//! Chooses the overload that a call means, and infers its type arguments.

use super::code_runner::{Call, PassedArgument};
use super::conversions::{conversion_cost, convert_implicitly};
use super::methods::Method;
use super::operand::{Argument, Operand, SequenceKind};
use crate::metadata::ecma::flags::param::OPTIONAL;
use crate::metadata::ecma::rows::Param;
use crate::metadata::ecma::{Id, signature};
use crate::runtime::values::Type;

/// What is added to the cost of a call. Conversions count double, so that being generic or leaving out an optional
/// argument only decides between overloads that fit equally well. `params` loses to any overload that fits without.
const CONVERSION_WEIGHT: u32 = 2;
const GENERIC_COST: u32 = 1;
const OMITTED_ARGUMENT_COST: u32 = 1;
const EXPANDED_COST: u32 = 2000;

/// The most overloads that an error lists.
const LISTED_OVERLOADS: usize = 10;

/// The call of the overload that fits the arguments best, and of equals the first. Gives `None` if none fits.
/// If `type_arguments` is empty, those of a generic method are inferred.
pub fn choose(methods: &[Method], type_arguments: &[Type], arguments: &[Argument]) -> Option<Call> {
    let mut fitting = Vec::new();
    for method in methods {
        for form in [Some(Form::normal(method)), Form::expanded(method)]
            .into_iter()
            .flatten()
        {
            fitting.extend(form.fit(type_arguments, arguments));
        }
    }
    let best = fitting.into_iter().min_by_key(|fit| fit.cost)?;
    Some(best.call)
}

/// The message for a call that none of these methods fits.
pub fn no_overload(methods: &[Method], arguments: &[Argument]) -> String {
    let spelled = |method: &Method| {
        let declaration = method.definition.assembly.declaration(method.id).ok()?;
        Some(method.name.clone() + &declaration.overload_text())
    };
    let given: Vec<_> = arguments
        .iter()
        .map(|each| each.value.type_name())
        .collect();
    let overloads: Vec<_> = methods
        .iter()
        .filter_map(spelled)
        .take(LISTED_OVERLOADS)
        .collect();
    format!(
        "no overload takes ({}). There are: {}",
        given.join(", "),
        overloads.join("; ")
    )
}

/// A call that is possible, with how badly its arguments fit.
struct Fit {
    call: Call,
    cost: u32,
}

/// One of the two forms in which a method can be called: normal, or with its `params` array expanded.
struct Form<'a> {
    method: &'a Method,
    /// The parameters that take one argument each.
    fixed: &'a [signature::Type],
    /// In the expanded form, the element type of the array that takes the other arguments.
    rest: Option<&'a signature::Type>,
}

impl<'a> Form<'a> {
    fn normal(method: &'a Method) -> Self {
        Self {
            method,
            fixed: &method.signature.parameters,
            rest: None,
        }
    }

    /// Gives `None` for a method that has no `params` array.
    fn expanded(method: &'a Method) -> Option<Self> {
        let (signature::Type::Vector(element), fixed) = method.signature.parameters.split_last()?
        else {
            return None;
        };
        let last = parameter_row(method, fixed.len())?.token();
        let assembly = &method.definition.assembly;
        assembly
            .find_attribute(last, "System", "ParamArrayAttribute")
            .ok()??;
        Some(Self {
            method,
            fixed,
            rest: Some(element),
        })
    }

    /// The type of the parameter that takes the argument at this position. Gives `None` if there are too many.
    fn parameter(&self, position: usize) -> Option<&'a signature::Type> {
        self.fixed.get(position).or(self.rest)
    }

    /// Converts the arguments for this form. Gives `None` if they do not fit it.
    fn fit(&self, given_types: &[Type], given: &[Argument]) -> Option<Fit> {
        let type_arguments = self.type_arguments(given_types, given)?;
        let mut cost = 0;
        if !type_arguments.is_empty() {
            cost += GENERIC_COST;
        }

        let mut arguments = Vec::new();
        for position in 0..given.len().max(self.fixed.len()) {
            let parameter_type = self
                .method
                .resolve(self.parameter(position)?, &type_arguments)
                .ok()?;
            let value = if let Some(argument) = given.get(position) {
                cost += CONVERSION_WEIGHT * conversion_cost(argument, &parameter_type).ok()??;
                convert_implicitly(argument, &parameter_type).ok()?
            } else {
                cost += OMITTED_ARGUMENT_COST;
                default_argument(self.method, position, &parameter_type)?
            };
            arguments.push(PassedArgument {
                value,
                parameter_type,
            });
        }
        if let Some(element) = self.rest {
            cost += EXPANDED_COST;
            let element = self.method.resolve(element, &type_arguments).ok()?;
            let items = arguments.split_off(self.fixed.len());
            arguments.push(params_array(element, items)?);
        }

        let call = Call {
            method: self.method.clone(),
            type_arguments,
            arguments,
        };
        Some(Fit { call, cost })
    }

    /// The method's type arguments: those that were written, or else those that the arguments imply.
    fn type_arguments(&self, written: &[Type], arguments: &[Argument]) -> Option<Vec<Type>> {
        let mut inferred = vec![None; self.method.signature.generic_count as usize];
        for (position, argument) in arguments.iter().enumerate() {
            let parameter = self.parameter(position)?;
            if let Some(actual) = argument.value.ty(&self.method.owner.target).ok()? {
                infer(self.method, parameter, &actual, &mut inferred);
            }
        }
        if written.is_empty() {
            inferred.into_iter().collect()
        } else if written.len() == inferred.len() {
            Some(written.to_vec())
        } else {
            None
        }
    }
}

/// Fills in those of the method's type arguments that follow from passing an `actual` for this parameter.
fn infer(
    method: &Method,
    parameter: &signature::Type,
    actual: &Type,
    inferred: &mut [Option<Type>],
) {
    match parameter.unmodified() {
        signature::Type::MethodParameter(index) => {
            if let Some(slot @ None) = inferred.get_mut(*index as usize) {
                *slot = Some(actual.clone());
            }
        }
        signature::Type::Vector(element) if actual.is_array() => {
            if let Ok(actual) = actual.element() {
                infer(method, element, &actual, inferred);
            }
        }
        signature::Type::Named {
            token, arguments, ..
        } if !arguments.is_empty() => {
            let Ok(name) = method.definition.assembly.type_name(*token) else {
                return;
            };
            let name = name.reflection();
            let supertypes = actual.supertypes();
            if let Some(instance) = supertypes.iter().find(|each| each.generic_name == name) {
                for (parameter, actual) in arguments.iter().zip(instance.arguments()) {
                    infer(method, parameter, &actual, inferred);
                }
            }
        }
        _ => {}
    }
}

/// The row that has the name and the attributes of the parameter at this position.
fn parameter_row(method: &Method, position: usize) -> Option<Id<Param>> {
    let tables = &method.definition.assembly.tables;
    // The sequence number 0 is the return value's.
    let is_wanted = |row: Param| usize::from(row.sequence) == position + 1;
    let mut rows = tables.list::<Param, _>(method.id).ok()?.into_iter();
    rows.find(|&id| tables.get(id).is_ok_and(is_wanted))
}

/// The value for an optional parameter that was left out. Gives `None` if the parameter is required.
fn default_argument(method: &Method, position: usize, ty: &Type) -> Option<Operand> {
    let assembly = &method.definition.assembly;
    let id = parameter_row(method, position)?;
    if assembly.tables.get(id).ok()?.flags & OPTIONAL == 0 {
        return None;
    }
    match assembly.constant(id.token()).ok()? {
        Some(constant) => Operand::of_constant(&constant, ty).ok(),
        None => Some(Operand::NULL),
    }
}

fn params_array(element: Type, items: Vec<PassedArgument>) -> Option<PassedArgument> {
    let items = items.into_iter().map(|item| item.value).collect();
    Some(PassedArgument {
        parameter_type: element.array(1).ok()?,
        value: Operand::sequence(SequenceKind::Array, Some(element), items),
    })
}
