//! LINQ's common operators on arrays, strings and known collections. Lambdas are evaluated here, so
//! neither they nor System.Linq need exist in the target.

use std::cmp::Ordering;

use anyhow::{Result, bail, ensure};

use super::arithmetic;
use super::calls;
use super::evaluator::Evaluator;
use super::operand::{ARRAY, Operand, throw};
use super::syntax::Expr;
use crate::metadata::ecma::Primitive;
use crate::runtime::values::{Scalar, Sequence};

const MAX_ITEMS: usize = 100_000;
const SEQUENCE: &str = "System.Collections.Generic.IEnumerable<{}>";
const LIST: &str = "System.Collections.Generic.List<{}>";

const OPERATORS: [&str; 25] = [
    "Where",
    "Select",
    "Any",
    "All",
    "Count",
    "First",
    "FirstOrDefault",
    "Last",
    "LastOrDefault",
    "Single",
    "Sum",
    "Average",
    "Max",
    "Min",
    "OrderBy",
    "OrderByDescending",
    "Take",
    "Skip",
    "ElementAt",
    "Distinct",
    "ToArray",
    "ToList",
    "Contains",
    "ContainsKey",
    "SelectMany",
];

type Items = Box<dyn Iterator<Item = Result<Operand>>>;

fn no_element<T>() -> Result<T> {
    throw(
        "InvalidOperationException",
        "Sequence contains no matching element",
    )
}

impl Evaluator<'_, '_> {
    /// Each item is read when it is taken.
    pub(super) fn items(&self, of: &Operand) -> Result<Option<Items>> {
        Ok(match (of, of.text()?) {
            (_, Some(units)) => Some(Box::new((0..units.len()).map(move |at| {
                Ok(Operand::Scalar(Scalar::Integer(
                    Primitive::Char,
                    units[at].into(),
                )))
            }))),
            (Operand::Items(items, ..), _) => {
                Some(Box::new(Vec::from(&**items).into_iter().map(Ok)))
            }
            (Operand::Remote(value), _) => Sequence::of(value)?
                .map(|items| Box::new(items.items_from(0).map(Operand::of_item)) as Items),
            _ => None,
        })
    }

    /// Applies the operator's lambda, if it has one. A second parameter gets the index.
    fn apply_lambda(
        &mut self,
        lambda: Option<&Expr>,
        item: &Operand,
        index: usize,
    ) -> Result<Option<Operand>> {
        self.check_time()?;
        ensure!(
            index < MAX_ITEMS,
            "LINQ here reads at most 100,000 items. Use Take or Skip first"
        );
        let Some(Expr::Lambda(names, body)) = lambda else {
            return Ok(None);
        };
        self.with(
            names
                .iter()
                .cloned()
                .zip([item.clone(), Operand::int(index)]),
            |evaluator| evaluator.evaluate(body),
        )
        .map(Some)
    }

    /// The first `limit` items that pass the lambda, or for `wanted` false that fail it.
    fn filtered(
        &mut self,
        items: Items,
        lambda: Option<&Expr>,
        wanted: bool,
        limit: usize,
    ) -> Result<Vec<Operand>> {
        let mut kept = Vec::new();
        for (index, item) in items.enumerate() {
            if kept.len() == limit {
                break;
            }
            let item = item?;
            if self
                .apply_lambda(lambda, &item, index)?
                .map_or(Ok(true), |verdict| verdict.as_bool())?
                == wanted
            {
                kept.push(item);
            }
        }
        Ok(kept)
    }

    /// Each item with what the lambda makes of it.
    fn mapped(&mut self, items: Items, lambda: Option<&Expr>) -> Result<Vec<(Operand, Operand)>> {
        let map = |(index, item): (usize, Result<Operand>)| {
            let item = item?;
            Ok((
                self.apply_lambda(lambda, &item, index)?
                    .unwrap_or_else(|| item.clone()),
                item,
            ))
        };
        items.enumerate().map(map).collect()
    }

    /// `None` where the call is not one of these.
    pub(super) fn linq(
        &mut self,
        receiver: &Operand,
        name: &str,
        arguments: &[Expr],
    ) -> Result<Option<Operand>> {
        let ty = if let Operand::Remote(value) = receiver {
            Some(value.ty()?)
        } else {
            None
        };
        let is_own = |method: &calls::Method| !method.definition.module.is_framework();
        if !OPERATORS.contains(&name)
            || arguments.len() > 1
            || ty
                .as_ref()
                .is_some_and(|ty| calls::candidates(ty, name).iter().any(is_own))
        {
            return Ok(None);
        }
        let Some(items) = self.items(receiver)? else {
            return Ok(None);
        };
        let lambda = arguments
            .first()
            .filter(|argument| matches!(argument, Expr::Lambda(..)));
        let element = match (receiver, &ty) {
            (Operand::Items(.., element), _) => element.clone(),
            (_, Some(ty)) if ty.is_array() => ty.element().ok(),
            (_, Some(ty)) => Some(ty.arguments())
                .filter(|arguments| arguments.len() == 1)
                .and_then(|mut arguments| arguments.pop()),
            _ => None,
        };
        let of_same =
            |items: Vec<Operand>, pattern| Operand::Items(items.into(), pattern, element.clone());
        if let (None, [argument]) = (lambda, arguments) {
            return match name {
                "Contains" | "ContainsKey" if receiver.text()?.is_none() => {
                    self.contains(receiver, items, argument)
                }
                "Take" | "Skip" | "ElementAt" => {
                    let count = self.evaluate(argument)?.as_integer()?.max(0) as usize;
                    let (skipped, limit) = if name == "Take" {
                        (0, count)
                    } else {
                        (count, if name == "Skip" { usize::MAX } else { 1 })
                    };
                    let mut taken =
                        self.filtered(Box::new(items.skip(skipped)), None, true, limit)?;
                    if name == "ElementAt" {
                        taken
                            .pop()
                            .map_or_else(|| super::members::out_of_range(false), Ok)
                            .map(Some)
                    } else {
                        Ok(Some(of_same(taken, SEQUENCE)))
                    }
                }
                _ => Ok(None),
            };
        }
        Ok(Some(match name {
            "Any" => (!self.filtered(items, lambda, true, 1)?.is_empty()).into(),
            "All" => self.filtered(items, lambda, false, 1)?.is_empty().into(),
            "Count" if lambda.is_none() => self
                .instance_member(receiver, "Length")?
                .map_or_else(|| self.member(receiver, "Count"), Ok)?,
            "Count" => Operand::int(self.filtered(items, lambda, true, usize::MAX)?.len()),
            "Where" => of_same(self.filtered(items, lambda, true, usize::MAX)?, SEQUENCE),
            "ToArray" | "ToList" => of_same(
                self.filtered(items, None, true, usize::MAX)?,
                if name == "ToList" { LIST } else { ARRAY },
            ),
            "First" | "FirstOrDefault" | "Last" | "LastOrDefault" | "Single" => {
                let mut found = self.filtered(
                    items,
                    lambda,
                    true,
                    if name.starts_with("First") {
                        1
                    } else {
                        usize::MAX
                    },
                )?;
                match (found.pop(), &element) {
                    _ if name == "Single" && !found.is_empty() => {
                        return throw(
                            "InvalidOperationException",
                            "Sequence contains more than one matching element",
                        );
                    }
                    (Some(item), _) => item,
                    (None, Some(ty)) if name.ends_with("Default") => self.default_of(ty)?,
                    (None, None) if name.ends_with("Default") => Operand::Null,
                    (None, _) => return no_element(),
                }
            }
            "Select" => Operand::Items(
                self.mapped(items, lambda)?
                    .into_iter()
                    .map(|pair| pair.0)
                    .collect(),
                SEQUENCE,
                None,
            ),
            "SelectMany" => {
                let mut all = Vec::new();
                for (inner, _) in self.mapped(items, lambda)? {
                    let Some(inner) = self.items(&inner)? else {
                        bail!("{} is not a collection that can be read", inner.type_name())
                    };
                    all.extend(self.filtered(inner, None, true, usize::MAX)?);
                }
                Operand::Items(all.into(), SEQUENCE, None)
            }
            "Distinct" => {
                let mut distinct: Vec<Operand> = Vec::new();
                for item in self.filtered(items, None, true, usize::MAX)? {
                    if !self.any_equal(Box::new(distinct.clone().into_iter().map(Ok)), &item)? {
                        distinct.push(item);
                    }
                }
                of_same(distinct, SEQUENCE)
            }
            "OrderBy" | "OrderByDescending" => {
                let keyed = self.mapped(items, lambda)?;
                of_same(
                    self.sorted(keyed, name == "OrderBy")?
                        .into_iter()
                        .map(|pair| pair.1)
                        .collect(),
                    SEQUENCE,
                )
            }
            "Sum" | "Average" | "Max" | "Min" => {
                let values = self
                    .mapped(items, lambda)?
                    .into_iter()
                    .map(|pair| pair.0)
                    .filter(|value| !matches!(value, Operand::Null));
                self.aggregate(name, values.collect())?
            }
            _ => return Ok(None),
        }))
    }

    fn any_equal(&mut self, items: Items, wanted: &Operand) -> Result<bool> {
        for item in items {
            self.check_time()?;
            if self.are_equal(&item?, wanted)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn contains(
        &mut self,
        receiver: &Operand,
        items: Items,
        argument: &Expr,
    ) -> Result<Option<Operand>> {
        let wanted = self.evaluate(argument)?;
        if let Operand::Remote(value) = receiver
            && let Some(name) = value.ty()?.lineage().find_map(|ty| {
                [("Dictionary`2", "ContainsKey"), ("Set`1", "Contains")]
                    .into_iter()
                    .find(|each| ty.generic_name.ends_with(each.0))
            })
            && let Some(sequence) = Sequence::of(value)?
        {
            return match self.look_up(value, &sequence, &wanted)? {
                Some(found) => Ok(Some(found.is_some().into())),
                None => self.invoke(receiver, name.1, &[wanted]).map(Some),
            };
        }
        Ok(Some(self.any_equal(items, &wanted)?.into()))
    }

    /// A stable merge sort, since a comparison can fail.
    fn sorted(
        &mut self,
        mut keyed: Vec<(Operand, Operand)>,
        is_ascending: bool,
    ) -> Result<Vec<(Operand, Operand)>> {
        if keyed.len() < 2 {
            return Ok(keyed);
        }
        let right = keyed.split_off(keyed.len() / 2);
        let (mut right, mut merged) = (
            self.sorted(right, is_ascending)?.into_iter().peekable(),
            Vec::new(),
        );
        for item in self.sorted(keyed, is_ascending)? {
            while let Some(other) = right.peek()
                && self.order(&other.0, &item.0)?
                    == if is_ascending {
                        Ordering::Less
                    } else {
                        Ordering::Greater
                    }
            {
                merged.extend(right.next());
            }
            self.check_time()?;
            merged.push(item);
        }
        Ok(merged.into_iter().chain(right).collect())
    }

    fn aggregate(&mut self, name: &str, values: Vec<Operand>) -> Result<Operand> {
        let (count, mut values) = (values.len(), values.into_iter());
        let Some(mut result) = values.next() else {
            return if name == "Sum" {
                Ok(Operand::int(0))
            } else {
                no_element()
            };
        };
        if let ("Average", Operand::Scalar(first @ Scalar::Integer(..))) = (name, &result) {
            result = Operand::Scalar(arithmetic::cast(*first, Some(Primitive::Double))?);
        }
        for value in values {
            result = match name {
                "Max" if self.order(&value, &result)?.is_gt() => value,
                "Min" if self.order(&value, &result)?.is_lt() => value,
                "Max" | "Min" => result,
                _ => {
                    let exact = result
                        .as_integer()
                        .and_then(|sum| Ok(sum + value.as_integer()?));
                    let sum = self.operate("+", [(result, false), (value, false)])?;
                    if exact.is_ok_and(|exact| sum.as_integer().is_ok_and(|sum| sum != exact)) {
                        return throw(
                            "OverflowException",
                            "Arithmetic operation resulted in an overflow.",
                        );
                    }
                    sum
                }
            };
        }
        if name == "Average" {
            self.operate("/", [(result, false), (Operand::int(count), true)])
        } else {
            Ok(result)
        }
    }
}
