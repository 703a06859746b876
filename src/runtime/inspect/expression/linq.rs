//! LINQ's common operators on arrays, strings and known collections. Lambdas are evaluated here, so
//! neither they nor System.Linq need exist in the target.

use std::cmp::Ordering;

use anyhow::{Result, bail, ensure};

use super::arithmetic;
use super::evaluator::Evaluator;
use super::indexing::KeySearch;
use super::methods::Method;
use super::operand::{Argument, Items, Operand, SequenceKind};
use super::syntax::{ArithmeticOp, Expr};
use super::thrown::{argument_out_of_range, overflow, throw};
use crate::metadata::ecma::Primitive;
use crate::runtime::values::{DeclaredType, Scalar, ScalarType, Sequence, Type};

const MAX_ITEMS: usize = 100_000;
const NO_LIMIT: usize = usize::MAX;

/// An operator that takes a lambda, or no argument at all.
#[derive(Clone, Copy)]
enum LambdaOperator {
    Where,
    Select,
    SelectMany,
    Any,
    All,
    Count,
    First,
    FirstOrDefault,
    Last,
    LastOrDefault,
    Single,
    Sum,
    Average,
    Max,
    Min,
    OrderBy,
    OrderByDescending,
    Distinct,
    ToArray,
    ToList,
}

/// An operator that takes one value.
#[derive(Clone, Copy)]
enum ValueOperator {
    Take,
    Skip,
    ElementAt,
    /// `Contains`, and a dictionary's `ContainsKey`.
    Contains,
}

/// A call of an operator, with its argument.
enum Query<'a> {
    WithLambda(LambdaOperator, Option<Lambda<'a>>),
    WithValue(ValueOperator, &'a Expr),
}

#[derive(Clone, Copy)]
struct Lambda<'a> {
    parameters: &'a [String],
    body: &'a Expr,
}

impl<'a> Query<'a> {
    /// Gives `None` for a call that is not of one of the operators, or not in a form that is worked out here.
    fn of(name: &str, arguments: &'a [Expr]) -> Option<Self> {
        Some(match arguments {
            [] => Self::WithLambda(LambdaOperator::named(name)?, None),
            [Expr::Lambda(parameters, body)] => Self::WithLambda(
                LambdaOperator::named(name)?,
                Some(Lambda { parameters, body }),
            ),
            [value] => Self::WithValue(ValueOperator::named(name)?, value),
            _ => return None,
        })
    }
}

impl LambdaOperator {
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "Where" => Self::Where,
            "Select" => Self::Select,
            "SelectMany" => Self::SelectMany,
            "Any" => Self::Any,
            "All" => Self::All,
            "Count" => Self::Count,
            "First" => Self::First,
            "FirstOrDefault" => Self::FirstOrDefault,
            "Last" => Self::Last,
            "LastOrDefault" => Self::LastOrDefault,
            "Single" => Self::Single,
            "Sum" => Self::Sum,
            "Average" => Self::Average,
            "Max" => Self::Max,
            "Min" => Self::Min,
            "OrderBy" => Self::OrderBy,
            "OrderByDescending" => Self::OrderByDescending,
            "Distinct" => Self::Distinct,
            "ToArray" => Self::ToArray,
            "ToList" => Self::ToList,
            _ => return None,
        })
    }
}

impl ValueOperator {
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "Take" => Self::Take,
            "Skip" => Self::Skip,
            "ElementAt" => Self::ElementAt,
            "Contains" | "ContainsKey" => Self::Contains,
            _ => return None,
        })
    }
}

/// The sequence that an operator is called on.
struct Source<'a> {
    collection: &'a Operand,
    items: Items,
    element_type: Option<Type>,
}

/// An item, with what a lambda makes of it.
struct Projected {
    item: Operand,
    result: Operand,
}

/// The values that `Sum`, `Average`, `Max` or `Min` works on. These operators skip nulls.
struct Aggregated {
    values: Vec<Operand>,
    /// The type of the values, where that is known even if there are none.
    ty: Option<Type>,
    has_null: bool,
}

impl Aggregated {
    /// What `Average`, `Max` and `Min` give where there are no values: null if the type can be null.
    fn result_of_none(&self) -> Result<Operand> {
        match &self.ty {
            Some(ty) if !ty.is_value_type() || ty.nullable_argument().is_some() => {
                Ok(Operand::Null(DeclaredType::of(ty)))
            }
            _ if self.has_null => Ok(Operand::NULL),
            _ => no_element(),
        }
    }

    /// What `Sum` gives where there are no values: a zero of their type, or else an `int`.
    fn zero(&self) -> Result<Operand> {
        use Primitive::{Double, Int64, Single};
        match self
            .ty
            .as_ref()
            .and_then(|ty| ty.without_nullable().scalar_type())
        {
            Some(ty @ (ScalarType::Decimal | ScalarType::Primitive(Int64 | Single | Double))) => {
                arithmetic::zero(ty).map(Operand::Scalar)
            }
            _ => Ok(Operand::int(0)),
        }
    }
}

impl Evaluator<'_> {
    /// The result of `receiver.name(arguments)`. Gives `None` where that is no LINQ operator to work out here.
    pub(super) fn linq(
        &mut self,
        receiver: &Operand,
        name: &str,
        arguments: &[Expr],
    ) -> Result<Option<Operand>> {
        let Some(query) = Query::of(name, arguments) else {
            return Ok(None);
        };
        let element_type = match receiver {
            Operand::Items(sequence) => sequence.element_type.clone(),
            Operand::Remote(object) => {
                let ty = object.ty()?;
                // A method of the collection's own class wins over an extension method.
                let methods = Method::candidates(&ty, name);
                if methods.iter().any(|method| method.owner.is_user_defined()) {
                    return Ok(None);
                }
                element_type_of(&ty)
            }
            _ => None,
        };
        let Some(items) = receiver.items()? else {
            return Ok(None);
        };
        let source = Source {
            collection: receiver,
            items,
            element_type,
        };
        match query {
            // A string's own `Contains` looks for a substring.
            Query::WithValue(ValueOperator::Contains, _) if receiver.text()?.is_some() => Ok(None),
            Query::WithValue(operator, argument) => {
                let argument = self.evaluate(argument)?;
                self.apply_with_value(operator, source, argument).map(Some)
            }
            Query::WithLambda(operator, lambda) => {
                self.apply_with_lambda(operator, source, lambda).map(Some)
            }
        }
    }

    fn apply_with_value(
        &mut self,
        operator: ValueOperator,
        source: Source,
        argument: Operand,
    ) -> Result<Operand> {
        // `Take` and `Skip` treat a negative count as 0.
        let count = || -> Result<usize> { Ok(argument.as_integer()?.max(0) as usize) };
        let taken = match operator {
            ValueOperator::Take => self.matching(source.items, None, count()?)?,
            ValueOperator::Skip => self.read_all(Box::new(source.items.skip(count()?)))?,
            ValueOperator::ElementAt => return self.element_at(source.items, &argument),
            ValueOperator::Contains => return self.contains(source, argument),
        };
        Ok(Operand::sequence(
            SequenceKind::Enumerable,
            source.element_type,
            taken,
        ))
    }

    fn apply_with_lambda(
        &mut self,
        operator: LambdaOperator,
        source: Source,
        lambda: Option<Lambda>,
    ) -> Result<Operand> {
        use LambdaOperator::*;
        use SequenceKind::{Array, Enumerable, List};
        let Source {
            collection,
            items,
            element_type,
        } = source;
        Ok(match operator {
            Any => (!self.matching(items, lambda, 1)?.is_empty()).into(),
            All => self.all_match(items, lambda)?.into(),
            Count if lambda.is_none() => self.count(collection)?,
            Count => Operand::int(self.matching(items, lambda, NO_LIMIT)?.len()),
            Where => Operand::sequence(
                Enumerable,
                element_type,
                self.matching(items, lambda, NO_LIMIT)?,
            ),
            ToArray => Operand::sequence(Array, element_type, self.read_all(items)?),
            ToList => Operand::sequence(List, element_type, self.read_all(items)?),
            Distinct => Operand::sequence(Enumerable, element_type, self.distinct(items)?),
            Select => Operand::sequence(Enumerable, None, self.select(items, lambda)?),
            SelectMany => Operand::sequence(Enumerable, None, self.select_many(items, lambda)?),
            OrderBy => Operand::sequence(
                Enumerable,
                element_type,
                self.order_by(items, lambda, Ordering::Less)?,
            ),
            OrderByDescending => Operand::sequence(
                Enumerable,
                element_type,
                self.order_by(items, lambda, Ordering::Greater)?,
            ),
            First => required(self.matching(items, lambda, 1)?.pop())?,
            Last => required(self.matching(items, lambda, NO_LIMIT)?.pop())?,
            Single => single(self.matching(items, lambda, NO_LIMIT)?)?,
            FirstOrDefault => {
                let first = self.matching(items, lambda, 1)?.pop();
                self.or_default(first, element_type)?
            }
            LastOrDefault => {
                let last = self.matching(items, lambda, NO_LIMIT)?.pop();
                self.or_default(last, element_type)?
            }
            Sum => {
                let aggregated = self.aggregated(items, lambda, element_type)?;
                self.sum(aggregated)?
            }
            Average => {
                let aggregated = self.aggregated(items, lambda, element_type)?;
                self.average(aggregated)?
            }
            Max => {
                let aggregated = self.aggregated(items, lambda, element_type)?;
                self.extreme(aggregated, Ordering::Greater)?
            }
            Min => {
                let aggregated = self.aggregated(items, lambda, element_type)?;
                self.extreme(aggregated, Ordering::Less)?
            }
        })
    }

    /// Applies the lambda, if there is one, to the item at this index. A second parameter gets the index.
    /// Every item that an operator reads passes through here, so this is also where the limits are held.
    fn apply_lambda(
        &mut self,
        lambda: Option<Lambda>,
        item: &Operand,
        index: usize,
    ) -> Result<Option<Operand>> {
        self.check_time()?;
        ensure!(
            index < MAX_ITEMS,
            "LINQ here reads at most 100,000 items. Use Take or Skip first"
        );
        let Some(Lambda { parameters, body }) = lambda else {
            return Ok(None);
        };
        let names = parameters
            .iter()
            .cloned()
            .zip([item.clone(), Operand::int(index)]);
        self.with_bound(names, |evaluator| evaluator.evaluate(body))
            .map(Some)
    }

    /// Whether the item passes the predicate. With no predicate, every item does.
    fn passes(&mut self, predicate: Option<Lambda>, item: &Operand, index: usize) -> Result<bool> {
        match self.apply_lambda(predicate, item, index)? {
            Some(verdict) => verdict.as_bool(),
            None => Ok(true),
        }
    }

    /// The first `limit` items that pass the predicate.
    fn matching(
        &mut self,
        items: Items,
        predicate: Option<Lambda>,
        limit: usize,
    ) -> Result<Vec<Operand>> {
        let mut kept = Vec::new();
        for (index, item) in items.enumerate() {
            if kept.len() == limit {
                break;
            }
            let item = item?;
            if self.passes(predicate, &item, index)? {
                kept.push(item);
            }
        }
        Ok(kept)
    }

    fn read_all(&mut self, items: Items) -> Result<Vec<Operand>> {
        self.matching(items, None, NO_LIMIT)
    }

    fn all_match(&mut self, items: Items, predicate: Option<Lambda>) -> Result<bool> {
        for (index, item) in items.enumerate() {
            if !self.passes(predicate, &item?, index)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The number of items, which is not what a subclass's own `Count` or `Length` may say.
    fn count(&mut self, collection: &Operand) -> Result<Operand> {
        if let Operand::Remote(object) = collection
            && let Some(sequence) = Sequence::of(object)?
        {
            return Ok(Operand::int(sequence.len));
        }
        self.length_or_count(collection)
    }

    fn element_at(&mut self, items: Items, index: &Operand) -> Result<Operand> {
        let Ok(position) = usize::try_from(index.as_integer()?) else {
            return argument_out_of_range();
        };
        match self
            .matching(Box::new(items.skip(position)), None, 1)?
            .pop()
        {
            Some(item) => Ok(item),
            None => argument_out_of_range(),
        }
    }

    fn or_default(
        &mut self,
        found: Option<Operand>,
        element_type: Option<Type>,
    ) -> Result<Operand> {
        match (found, element_type) {
            (Some(item), _) => Ok(item),
            (None, Some(ty)) => self.default_of(&ty),
            (None, None) => Ok(Operand::NULL),
        }
    }

    /// Each item with what the lambda makes of it. With no lambda, that is the item itself.
    fn project(&mut self, items: Items, lambda: Option<Lambda>) -> Result<Vec<Projected>> {
        let mut projected = Vec::new();
        for (index, item) in items.enumerate() {
            let item = item?;
            let result = self.apply_lambda(lambda, &item, index)?;
            let result = result.unwrap_or_else(|| item.clone());
            projected.push(Projected { item, result });
        }
        Ok(projected)
    }

    fn select(&mut self, items: Items, lambda: Option<Lambda>) -> Result<Vec<Operand>> {
        let projected = self.project(items, lambda)?;
        Ok(projected.into_iter().map(|each| each.result).collect())
    }

    fn select_many(&mut self, items: Items, lambda: Option<Lambda>) -> Result<Vec<Operand>> {
        let mut all = Vec::new();
        for inner in self.select(items, lambda)? {
            let Some(inner_items) = inner.items()? else {
                bail!("{} is not a collection that can be read", inner.type_name())
            };
            all.extend(self.read_all(inner_items)?);
        }
        Ok(all)
    }

    fn distinct(&mut self, items: Items) -> Result<Vec<Operand>> {
        let mut distinct = Vec::new();
        for item in self.read_all(items)? {
            if !self.any_equal(distinct.iter().cloned().map(Ok), &item)? {
                distinct.push(item);
            }
        }
        Ok(distinct)
    }

    fn any_equal(
        &mut self,
        items: impl Iterator<Item = Result<Operand>>,
        wanted: &Operand,
    ) -> Result<bool> {
        for item in items {
            self.check_time()?;
            if self.are_equal(&item?, wanted)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether the collection holds a value. A set or a dictionary may have a comparer of its own to ask.
    fn contains(&mut self, source: Source, wanted: Operand) -> Result<Operand> {
        if let Operand::Remote(object) = source.collection
            && let Some(method) = key_search_method(&object.ty()?)
            && let Some(sequence) = Sequence::of(object)?
        {
            return match self.search_key(object, &sequence, &wanted)? {
                KeySearch::Found(_) => Ok(true.into()),
                KeySearch::Absent => Ok(false.into()),
                KeySearch::Undecided => self.invoke(source.collection, method, &[wanted]),
            };
        }
        self.any_equal(source.items, &wanted).map(Operand::from)
    }

    /// Sorts the items by the lambda. `direction` is how an earlier key compares with a later one.
    fn order_by(
        &mut self,
        items: Items,
        lambda: Option<Lambda>,
        direction: Ordering,
    ) -> Result<Vec<Operand>> {
        let keyed = self.project(items, lambda)?;
        let sorted = self.merge_sort(keyed, direction)?;
        Ok(sorted.into_iter().map(|each| each.item).collect())
    }

    /// A stable sort. The standard library's cannot be used, since a comparison can fail.
    fn merge_sort(
        &mut self,
        mut keyed: Vec<Projected>,
        direction: Ordering,
    ) -> Result<Vec<Projected>> {
        if keyed.len() < 2 {
            return Ok(keyed);
        }
        let right = keyed.split_off(keyed.len() / 2);
        let mut right = self.merge_sort(right, direction)?.into_iter().peekable();
        let mut merged = Vec::new();
        for left in self.merge_sort(keyed, direction)? {
            while let Some(next) = right.peek()
                && self.order(&next.result, &left.result)? == direction
            {
                merged.extend(right.next());
            }
            self.check_time()?;
            merged.push(left);
        }
        merged.extend(right);
        Ok(merged)
    }

    fn aggregated(
        &mut self,
        items: Items,
        lambda: Option<Lambda>,
        element_type: Option<Type>,
    ) -> Result<Aggregated> {
        let mut values = self.select(items, lambda)?;
        let has_null = values.iter().any(Operand::is_null);
        values.retain(|value| !value.is_null());
        // The type of a lambda's result is known only from its values.
        let ty = element_type.filter(|_| lambda.is_none());
        Ok(Aggregated {
            values,
            ty,
            has_null,
        })
    }

    /// Adds the values up. Unlike `+`, LINQ throws where integers overflow.
    fn sum(&mut self, aggregated: Aggregated) -> Result<Operand> {
        let Some((first, rest)) = aggregated.values.split_first() else {
            return aggregated.zero();
        };
        let mut sum = first.clone();
        for value in rest {
            let exact = integer_of(&sum).zip(integer_of(value)).map(|(a, b)| a + b);
            let addend = Argument::variable(value.clone());
            sum = self.operate(ArithmeticOp::Add.into(), &Argument::variable(sum), &addend)?;
            if exact.is_some() && exact != integer_of(&sum) {
                return overflow();
            }
        }
        Ok(sum)
    }

    fn average(&mut self, mut aggregated: Aggregated) -> Result<Operand> {
        let count = Argument::constant(Operand::int(aggregated.values.len()));
        match aggregated.values.first_mut() {
            None => return aggregated.result_of_none(),
            // The average of integers is a `double`, so they are added up as doubles.
            Some(Operand::Scalar(first @ Scalar::Integer(..))) => {
                *first = arithmetic::cast(*first, Primitive::Double.into())?;
            }
            Some(_) => {}
        }
        let sum = Argument::variable(self.sum(aggregated)?);
        self.operate(ArithmeticOp::Divide.into(), &sum, &count)
    }

    /// The greatest or the least value. `direction` is how a better value compares with a worse one.
    fn extreme(&mut self, aggregated: Aggregated, direction: Ordering) -> Result<Operand> {
        let Some((mut best, rest)) = aggregated.values.split_first() else {
            return aggregated.result_of_none();
        };
        for value in rest {
            if self.order(value, best)? == direction {
                best = value;
            }
        }
        Ok(best.clone())
    }
}

/// The type of the items of an array, or of a collection that has one type argument. For a class of the user's,
/// it is the collection that the class derives from that counts.
fn element_type_of(ty: &Type) -> Option<Type> {
    if ty.is_array() {
        return ty.element().ok();
    }
    // The types that the compiler makes for collection expressions are in the user's assembly.
    let is_collection = |each: &Type| !each.is_user_defined() || each.generic_name.starts_with('<');
    match &ty.lineage().find(is_collection)?.arguments()[..] {
        [element] => Some(element.clone()),
        _ => None,
    }
}

/// The method by which a set or a dictionary is asked for a key. Gives `None` for any other type.
fn key_search_method(ty: &Type) -> Option<&'static str> {
    for each in ty.lineage() {
        if each.generic_name.ends_with("Dictionary`2") {
            return Some("ContainsKey");
        }
        if each.generic_name.ends_with("Set`1") {
            return Some("Contains");
        }
    }
    None
}

fn integer_of(value: &Operand) -> Option<i128> {
    match value {
        Operand::Scalar(scalar) => scalar.as_integer(),
        _ => None,
    }
}

fn no_element<T>() -> Result<T> {
    throw(
        "InvalidOperationException",
        "Sequence contains no matching element",
    )
}

fn required(found: Option<Operand>) -> Result<Operand> {
    found.map_or_else(no_element, Ok)
}

fn single(mut found: Vec<Operand>) -> Result<Operand> {
    if found.len() > 1 {
        let message = "Sequence contains more than one matching element";
        return throw("InvalidOperationException", message);
    }
    required(found.pop())
}
