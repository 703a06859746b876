//! `is`, with its patterns of types, constants and comparisons.

use std::rc::Rc;

use anyhow::{Context, Result, ensure};

use super::bound::Bound;
use super::comparison::{compare_numbers, known_equality};
use super::evaluator::Evaluator;
use super::meaning::Meaning;
use super::operand::Operand;
use super::syntax::{Comparison, Expr, Name, Pattern, TypeSyntax};
use super::types::StaticType;
use crate::metadata::ecma::Primitive;

type Matches = Rc<dyn Fn(&mut Evaluator, &Operand) -> Result<bool>>;

/// A pattern that has been bound.
struct Test {
    matches: Matches,
    /// The type that the value is known to have once it has matched.
    narrowed: StaticType,
}

impl Test {
    fn new(
        narrowed: StaticType,
        matches: impl Fn(&mut Evaluator, &Operand) -> Result<bool> + 'static,
    ) -> Self {
        Self {
            matches: Rc::new(matches),
            narrowed,
        }
    }
}

impl Evaluator<'_> {
    /// Binds `operand is pattern`.
    pub(super) fn is_expression(&mut self, operand: &Expr, pattern: &Pattern) -> Result<Bound> {
        let operand = self.bind(operand)?;
        self.match_pattern(operand, pattern)
    }

    fn match_pattern(&mut self, operand: Bound, pattern: &Pattern) -> Result<Bound> {
        let boolean = self.primitive(Primitive::Boolean)?;
        if operand.is_untyped() {
            let pattern = pattern.clone();
            let late = self.once_typed([operand], move |evaluator, [operand]| {
                evaluator.match_pattern(operand, &pattern)
            });
            return Ok(Bound {
                typing: boolean.into(),
                ..late
            });
        }
        let input = operand
            .ty()
            .cloned()
            .map_or_else(|| self.primitive(Primitive::Object), Ok)?;
        let test = self.pattern(pattern, &input)?;
        Ok(Bound::new(
            boolean,
            vec![operand],
            move |evaluator, values| (test.matches)(evaluator, &values[0]).map(Operand::from),
        ))
    }

    fn pattern(&mut self, pattern: &Pattern, input: &StaticType) -> Result<Test> {
        Ok(match pattern {
            Pattern::Not(inner) => {
                let inner = self.pattern(inner, input)?.matches;
                Test::new(input.clone(), move |evaluator, value| {
                    Ok(!inner(evaluator, value)?)
                })
            }
            Pattern::And(left, right) => {
                let left = self.pattern(left, input)?;
                let Test {
                    matches: right,
                    narrowed,
                } = self.pattern(right, &left.narrowed)?;
                Test::new(narrowed, move |evaluator, value| {
                    Ok((left.matches)(evaluator, value)? && right(evaluator, value)?)
                })
            }
            Pattern::Or(left, right) => {
                let left = self.pattern(left, input)?;
                let right = self.pattern(right, input)?;
                let narrowed = if left.narrowed == right.narrowed {
                    &left.narrowed
                } else {
                    input
                };
                Test::new(narrowed.clone(), move |evaluator, value| {
                    Ok((left.matches)(evaluator, value)? || (right.matches)(evaluator, value)?)
                })
            }
            Pattern::Compare(comparison, constant) => {
                let constant = self.bind(constant)?;
                self.constant_pattern(*comparison, constant, input)?
            }
            Pattern::Type(written) => self.type_pattern(written, input)?,
        })
    }

    /// Binds a pattern that was parsed as a type. `Color.Red` looks like one, but is a constant.
    fn type_pattern(&mut self, written: &TypeSyntax, input: &StaticType) -> Result<Test> {
        let resolved = self.resolve_type(written);
        if let TypeSyntax::Named(names) = written
            && resolved.is_err()
            && let Meaning::Value(constant) = self.meaning(&dotted_name(names))?
        {
            return self.constant_pattern(Comparison::Equal, constant, input);
        }
        let ty = resolved?;
        Ok(Test::new(ty.clone(), move |evaluator, value| {
            evaluator.is_instance(value, &ty.erased)
        }))
    }

    /// A constant is converted to the input's type if that is a number or an enum.
    /// Any other input matches only if its run-time type is the constant's.
    fn constant_pattern(
        &mut self,
        comparison: Comparison,
        mut constant: Bound,
        input: &StaticType,
    ) -> Result<Test> {
        if constant.constant.as_ref().is_some_and(Operand::is_null) {
            return Ok(Test::new(input.clone(), |_, value| Ok(value.is_null())));
        }
        ensure!(
            !input.is_span(),
            "a pattern on a span needs the SDK's compiler"
        );
        let plain = input.without_nullable();
        if plain.scalar_type().is_some() || plain.underlying().is_some() {
            constant = self.convert(constant, &plain)?;
        }
        let narrowed = constant.ty().unwrap_or(input).clone();
        // The debugger lets a variable stand in for the constant, so it is read each time.
        Ok(Test::new(narrowed, move |evaluator, value| {
            let constant = evaluator
                .passively(|evaluator| evaluator.run(&constant))?
                .unboxed()?;
            let value = value.clone().unboxed()?;
            if comparison != Comparison::Equal {
                let order = compare_numbers(&value, &constant)?;
                return Ok(order.is_some_and(|order| comparison.holds(order)));
            }
            known_equality(&constant, &value)?.context("a pattern takes a constant")
        }))
    }
}

/// The expression that is spelled like this type name, which has at least one part.
fn dotted_name(names: &[Name]) -> Expr {
    let mut expression = Expr::Name(names[0].clone());
    for name in &names[1..] {
        expression = Expr::Member(Box::new(expression), name.clone());
    }
    expression
}
