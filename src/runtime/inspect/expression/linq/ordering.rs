//! Compares and sorts items as the default comparers do. What is not known here is asked of them in the program.

use std::cmp::Ordering;

use anyhow::{Context, Result};

use super::lambda::Query;
use super::query::Operator;
use crate::metadata::ecma::Primitive;
use crate::runtime::inspect::expression::bound::Bound;
use crate::runtime::inspect::expression::calls::Invocation;
use crate::runtime::inspect::expression::comparison::known_order;
use crate::runtime::inspect::expression::culture::Collation;
use crate::runtime::inspect::expression::evaluator::Evaluator;
use crate::runtime::inspect::expression::operand::Operand;
use crate::runtime::inspect::expression::stream::Stream;
use crate::runtime::inspect::expression::thrown::Thrown;
use crate::runtime::inspect::expression::types::StaticType;

const COMPARER: &str = "System.Collections.Generic.Comparer`1";
const EQUALITY_COMPARER: &str = "System.Collections.Generic.EqualityComparer`1";

/// How values of one type are put in order.
pub struct Comparer {
    /// `None` where only the values' run-time types are known.
    ty: Option<StaticType>,
    /// It is found when two strings are first compared.
    collation: Option<Collation>,
}

impl Comparer {
    pub fn new(ty: Option<&StaticType>) -> Self {
        Self {
            ty: ty.cloned(),
            collation: None,
        }
    }

    pub fn compare(
        &mut self,
        evaluator: &mut Evaluator,
        left: &Operand,
        right: &Operand,
    ) -> Result<Ordering> {
        evaluator.check_time()?;
        let (left, right) = (left.clone().unboxed()?, right.clone().unboxed()?);
        let mut known = known_order(&left, &right)?;
        if let (Some(first), Some(second)) = (left.text()?, right.text()?) {
            let collation = self
                .collation
                .get_or_insert_with(|| Collation::of(&evaluator.target));
            known = collation.compare(&first, &second);
        }
        match known {
            Some(order) => Ok(order),
            None => Ok(evaluator
                .ask_comparer(COMPARER, self.ty.as_ref(), "Compare", &[left, right])?
                .as_integer()?
                .cmp(&0)),
        }
    }
}

/// An item, with the key by which it is sorted.
struct Keyed {
    item: Operand,
    key: Operand,
}

impl Evaluator<'_> {
    /// Calls a method of the `Default` of one of the framework's comparers.
    fn ask_comparer(
        &mut self,
        comparer: &str,
        ty: Option<&StaticType>,
        method: &str,
        values: &[Operand],
    ) -> Result<Operand> {
        let ty = ty.map_or_else(
            || self.primitive(Primitive::Object),
            |ty| Ok(ty.erased.clone().into()),
        )?;
        let comparer = StaticType::core(&self.target, comparer, std::slice::from_ref(&ty))?;
        let default = self
            .find_member(&comparer, "Default")
            .context("this runtime has no default comparer")?;
        let default = self.bind_member(None, default)?;
        let arguments = values
            .iter()
            .map(|value| Bound::value(ty.clone(), value.clone()))
            .collect();
        let call = self.call_on(default, Invocation::new(method, arguments))?;
        self.run(&call)
    }

    /// Whether `EqualityComparer<T>.Default` takes the two for equal.
    pub(super) fn are_equal(
        &mut self,
        left: &Operand,
        right: &Operand,
        ty: Option<&StaticType>,
    ) -> Result<bool> {
        let values = [left.clone().unboxed()?, right.clone().unboxed()?];
        match self.passive_equality(&values[0], &values[1])? {
            Some(known) => Ok(known),
            None => self
                .ask_comparer(EQUALITY_COMPARER, ty, "Equals", &values)?
                .as_bool(),
        }
    }

    /// Whether a hash table takes the two for one key, for which their hash codes must agree too.
    pub(super) fn are_one_key(
        &mut self,
        left: &Operand,
        right: &Operand,
        ty: Option<&StaticType>,
    ) -> Result<bool> {
        if let Some(known) =
            self.passive_equality(&left.clone().unboxed()?, &right.clone().unboxed()?)?
        {
            return Ok(known);
        }
        if !self.are_equal(left, right, ty)? {
            return Ok(false);
        }
        let mut hash = |value: &Operand| {
            self.ask_comparer(
                EQUALITY_COMPARER,
                ty,
                "GetHashCode",
                std::slice::from_ref(value),
            )?
            .as_integer()
        };
        Ok(hash(left)? == hash(right)?)
    }

    /// The result of `OrderBy` or `OrderByDescending`.
    pub(super) fn order_by(&mut self, query: &Query, source: Stream) -> Result<Stream> {
        let selector = query
            .lambda
            .as_ref()
            .context("the operator takes a lambda")?;
        let mut keyed = Vec::new();
        for item in source.into_values(self)? {
            let key = selector.apply(self, item.clone(), 0)?;
            keyed.push(Keyed { item, key });
        }
        let direction = if query.operator == Operator::OrderBy {
            Ordering::Less
        } else {
            Ordering::Greater
        };
        let sorted = self.merge_sort(keyed, &mut Comparer::new(query.projected()), direction);
        // LINQ wraps what a comparer throws, in a way that depends on the operator that follows.
        let sorted = sorted.map_err(|cause| match cause.downcast_ref::<Thrown>() {
            Some(thrown) => anyhow::anyhow!("the keys cannot be compared: {thrown}"),
            None => cause,
        })?;
        Ok(Stream::of_values(
            sorted.into_iter().map(|each| each.item).collect(),
        ))
    }

    /// A stable sort. The standard library's cannot be used, since a comparison can fail.
    /// `direction` is how an earlier key compares with a later one.
    fn merge_sort(
        &mut self,
        mut keyed: Vec<Keyed>,
        comparer: &mut Comparer,
        direction: Ordering,
    ) -> Result<Vec<Keyed>> {
        if keyed.len() < 2 {
            return Ok(keyed);
        }
        let right = keyed.split_off(keyed.len() / 2);
        let mut right = self
            .merge_sort(right, comparer, direction)?
            .into_iter()
            .peekable();
        let mut merged = Vec::new();
        for left in self.merge_sort(keyed, comparer, direction)? {
            while let Some(next) = right.peek()
                && comparer.compare(self, &next.key, &left.key)? == direction
            {
                merged.extend(right.next());
            }
            merged.push(left);
        }
        merged.extend(right);
        Ok(merged)
    }
}
