//! `new`, for objects and arrays, and `default`.

use anyhow::{Context, Result, anyhow, ensure};

use super::access::Visibility;
use super::arithmetic;
use super::bound::Bound;
use super::calls::Invocation;
use super::evaluator::Evaluator;
use super::inference::best_common_type;
use super::lookup::Candidate;
use super::methods::CONSTRUCTOR;
use super::operand::{Operand, SequenceKind};
use super::overloads::no_overload;
use super::syntax::{Expr, TypeSyntax};
use super::thrown::overflow;
use super::types::StaticType;
use crate::metadata::ecma::Primitive;
use crate::runtime::values::{ScalarType, Type};

const MAX_ARRAY_LENGTH: i128 = 100_000;

impl Evaluator<'_> {
    /// Binds `new Type(arguments)`.
    pub(super) fn construct(&mut self, written: &TypeSyntax, arguments: &[Expr]) -> Result<Bound> {
        let ty = self.resolve_type(written)?;
        if ty.concrete().is_some() {
            return self.construct_concrete(ty, arguments);
        }
        let object = self.construct_concrete(ty.erased.clone().into(), arguments)?;
        Ok(Bound::new(ty, vec![object], |_, values| {
            Ok(values[0].clone())
        }))
    }

    fn construct_concrete(&mut self, ty: StaticType, arguments: &[Expr]) -> Result<Bound> {
        let invocation = Invocation::new(CONSTRUCTOR, self.bind_all(arguments)?);
        ensure!(
            !ty.is_delegate() && !ty.is_ref_struct(),
            "making a {} needs the SDK's compiler",
            ty.name()
        );
        let constructors = Candidate::declared_by(&ty, CONSTRUCTOR);
        // `new S()` calls no constructor that has parameters, even if all of them are optional.
        let is_bare = |each: &Candidate| each.method.signature.parameters.is_empty();
        if ty.is_value_type() && arguments.is_empty() && !constructors.iter().any(is_bare) {
            return Ok(self.default_value(&ty));
        }
        if let (Some(inner), [value]) = (ty.nullable_argument(), &invocation.arguments[..]) {
            let value = self.convert(value.clone(), &inner)?;
            return self.convert(value, &ty);
        }
        let listed = constructors.clone();
        let attempt =
            move |evaluator: &mut Evaluator, _: Option<&Bound>, invocation: &Invocation| {
                for visibility in Visibility::IN_ORDER {
                    let mut visible = constructors.clone();
                    visible.retain(|each| {
                        evaluator.sees(visibility, &each.method.owner, each.method.flags)
                    });
                    let bound = evaluator.try_overloads(&visible, None, invocation)?;
                    if bound.is_some() || !(visible.is_empty() || ty.erased.is_user_defined()) {
                        return Ok(bound);
                    }
                }
                Ok(None)
            };
        self.bind_invocation(None, invocation, attempt, move |_, _, invocation| {
            anyhow!(no_overload(&listed, &invocation.arguments))
        })
    }

    /// Binds `default(Type)`.
    pub(super) fn default_value(&mut self, ty: &StaticType) -> Bound {
        let erased = ty.erased.clone();
        let bound = Bound::computed(ty.clone(), move |evaluator| evaluator.default_of(&erased));
        self.folded(bound)
    }

    /// The default value of a type. For a struct it must be made in the target.
    pub(super) fn default_of(&mut self, ty: &Type) -> Result<Operand> {
        Ok(match ty.scalar_type() {
            Some(ScalarType::Primitive(Primitive::Boolean)) => false.into(),
            Some(number) => Operand::Scalar(arithmetic::zero(number)?),
            None if ty.underlying().is_some() => Operand::Enum(ty.clone(), 0),
            None if ty.is_value_type() && ty.nullable_argument().is_none() => {
                Operand::Remote(self.runner("making a struct")?.allocate(ty)?)
            }
            None => Operand::Null,
        })
    }

    /// Binds `new Element[length]`.
    pub(super) fn array_of_length(&mut self, element: &TypeSyntax, length: &Expr) -> Result<Bound> {
        let element = self.resolve_type(element)?;
        let length = self.bind(length)?;
        let length = self.array_index(length)?;
        Ok(Bound::new(
            element.array(1)?,
            vec![length],
            move |evaluator, values| {
                let length = values[0].as_integer()?;
                if length < 0 {
                    return overflow();
                }
                ensure!(
                    length <= MAX_ARRAY_LENGTH,
                    "an array made here may have up to {MAX_ARRAY_LENGTH} items"
                );
                let items = vec![evaluator.default_of(&element.erased)?; length as usize];
                Ok(Operand::sequence(
                    SequenceKind::Array,
                    Some(element.erased.clone()),
                    items,
                ))
            },
        ))
    }

    /// Binds `new Element[] { items }`, where the element type may be left out.
    pub(super) fn array_of_items(
        &mut self,
        element: Option<&TypeSyntax>,
        items: &[Expr],
    ) -> Result<Bound> {
        let element = element.map(|each| self.resolve_type(each)).transpose()?;
        let items = self.bind_all(items)?;
        if element.is_none() && items.iter().any(Bound::is_untyped) {
            return Ok(self.deferring(move |evaluator| {
                let items: Result<_> = items.iter().map(|item| evaluator.typed(item)).collect();
                evaluator.array_of(None, items?)
            }));
        }
        self.array_of(element, items)
    }

    fn array_of(&mut self, element: Option<StaticType>, items: Vec<Bound>) -> Result<Bound> {
        let element = match element {
            Some(element) => element,
            None => best_common_type(items.iter().filter_map(Bound::ty).cloned())?
                .context("the items have no common type. Write it, as in `new object[] { … }`")?,
        };
        let items: Result<_> = items
            .into_iter()
            .map(|item| self.convert(item, &element))
            .collect();
        self.new_array(&element, items?)
    }

    /// An array of items that have been converted to its element type.
    pub(super) fn new_array(&self, element: &StaticType, items: Vec<Bound>) -> Result<Bound> {
        let erased = element.erased.clone();
        Ok(Bound::new(element.array(1)?, items, move |_, values| {
            Ok(Operand::sequence(
                SequenceKind::Array,
                Some(erased.clone()),
                values.to_vec(),
            ))
        }))
    }
}
