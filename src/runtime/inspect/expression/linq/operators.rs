//! Applies an operator to a sequence: filters, projections, searches and sorting.

use std::cmp::Ordering;

use anyhow::{Result, bail, ensure};

use super::query::{Lambda, LambdaOperator, Query, ValueOperator};
use crate::runtime::inspect::expression::evaluator::Evaluator;
use crate::runtime::inspect::expression::indexing::KeySearch;
use crate::runtime::inspect::expression::methods::Method;
use crate::runtime::inspect::expression::operand::{Items, Operand, SequenceKind};
use crate::runtime::inspect::expression::syntax::Expr;
use crate::runtime::inspect::expression::thrown::{argument_out_of_range, no_element, throw};
use crate::runtime::values::{Sequence, Type};

const MAX_ITEMS: usize = 100_000;
const NO_LIMIT: usize = usize::MAX;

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

impl Evaluator<'_> {
    /// The result of `receiver.name(arguments)`. Gives `None` where that is no LINQ operator to work out here.
    pub(in crate::runtime::inspect::expression) fn linq(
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

    pub(super) fn select(&mut self, items: Items, lambda: Option<Lambda>) -> Result<Vec<Operand>> {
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
