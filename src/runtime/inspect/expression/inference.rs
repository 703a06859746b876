//! Infers a generic method's type arguments from the types of its arguments (§12.6.3 of the C# specification).

use anyhow::Result;

use super::conversions::converts_implicitly;
use super::methods::Method;
use super::types::StaticType;
use crate::metadata::ecma::signature;
use crate::metadata::symbols::Variance;

/// How a type argument must relate to a type that was found for it.
#[derive(Clone, Copy, PartialEq)]
enum Relation {
    Exact,
    /// The type must convert to the type argument.
    Lower,
    /// The type argument must convert to the type.
    Upper,
}

impl Relation {
    fn through(self, variance: Variance) -> Self {
        match (variance, self) {
            (Variance::Invariant, _) | (_, Self::Exact) => Self::Exact,
            (Variance::Covariant, same) => same,
            (Variance::Contravariant, Self::Lower) => Self::Upper,
            (Variance::Contravariant, Self::Upper) => Self::Lower,
        }
    }
}

/// The bounds that have been found for each of a method's type parameters.
pub struct Inference<'a> {
    method: &'a Method,
    bounds: Vec<Vec<(Relation, StaticType)>>,
}

impl<'a> Inference<'a> {
    pub fn new(method: &'a Method) -> Self {
        let bounds = vec![Vec::new(); method.signature.generic_count as usize];
        Self { method, bounds }
    }

    /// Notes that an argument of this type is passed for this parameter.
    pub fn pass(&mut self, parameter: &signature::Type, argument: &StaticType) {
        self.infer(Relation::Lower, parameter, argument);
    }

    fn infer(&mut self, relation: Relation, parameter: &signature::Type, actual: &StaticType) {
        use signature::Type as Written;
        let of_part = |part: &StaticType, relation| {
            if part.is_reference_type() {
                relation
            } else {
                Relation::Exact
            }
        };
        match parameter.unmodified() {
            Written::MethodParameter(index) => {
                if let Some(bounds) = self.bounds.get_mut(*index as usize) {
                    bounds.push((relation, actual.clone()));
                }
            }
            Written::ByRef(inner) => self.infer(relation, inner, actual),
            Written::Vector(element) | Written::Array { element, .. } => {
                if let Some(own) = actual.element() {
                    self.infer(of_part(&own, relation), element, &own);
                }
            }
            Written::Named {
                token, arguments, ..
            } if !arguments.is_empty() => {
                let Ok(name) = self.method.definition.assembly.type_name(*token) else {
                    return;
                };
                let name = name.reflection();
                let [instance] = &actual.supertypes_named(&name)[..] else {
                    return;
                };
                // An array's interfaces vary as the array does, and tuples and `Nullable` convert by their parts.
                let converts_by_parts = instance.is_tuple() || instance.is_nullable();
                let declared = instance.generic_parameters();
                for ((parameter, own), declared) in
                    arguments.iter().zip(instance.arguments()).zip(declared)
                {
                    let variance = if actual.rank().is_some() {
                        Variance::Covariant
                    } else {
                        declared.variance
                    };
                    let inner = if converts_by_parts {
                        relation
                    } else {
                        of_part(&own, relation.through(variance))
                    };
                    self.infer(inner, parameter, &own);
                }
            }
            _ => {}
        }
    }

    /// Whether anything has been learned of any type argument.
    pub fn has_bounds(&self) -> bool {
        self.bounds.iter().any(|bounds| !bounds.is_empty())
    }

    /// The type arguments, or `None` if one of them does not follow from its bounds.
    pub fn finish(self) -> Result<Option<Vec<StaticType>>> {
        self.bounds.iter().map(|bounds| fix(bounds)).collect()
    }
}

/// The best common type of several types, as for the items of `new[] { … }`.
pub fn best_common_type(types: impl IntoIterator<Item = StaticType>) -> Result<Option<StaticType>> {
    let bounds: Vec<_> = types.into_iter().map(|ty| (Relation::Lower, ty)).collect();
    fix(&bounds)
}

/// Of the bounds that satisfy all bounds, the one to which all of the others convert.
fn fix(bounds: &[(Relation, StaticType)]) -> Result<Option<StaticType>> {
    let mut candidates = Vec::new();
    for (_, candidate) in bounds {
        let mut fits = !candidates.contains(&candidate);
        for (relation, bound) in bounds {
            fits &= match relation {
                Relation::Exact => bound == candidate,
                Relation::Lower => converts_implicitly(bound, candidate)?,
                Relation::Upper => converts_implicitly(candidate, bound)?,
            };
        }
        if fits {
            candidates.push(candidate);
        }
    }
    let mut widest = Vec::new();
    for &candidate in &candidates {
        let mut takes_all = true;
        for other in &candidates {
            takes_all &= converts_implicitly(other, candidate)?;
        }
        if takes_all {
            widest.push(candidate.clone());
        }
    }
    Ok(if widest.len() == 1 {
        widest.pop()
    } else {
        None
    })
}
