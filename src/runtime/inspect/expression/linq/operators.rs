//! Applies an operator to a stream. Those that give a stream are here, and are as lazy as LINQ's.

use anyhow::{Context, Result, bail};

use super::lambda::{Lambda, Query};
use super::query::Operator;
use crate::runtime::inspect::expression::evaluator::Evaluator;
use crate::runtime::inspect::expression::operand::{Operand, SequenceKind};
use crate::runtime::inspect::expression::stream::{Deferred, Outcome, Stream, ready};
use crate::runtime::inspect::expression::types::StaticType;

impl Evaluator<'_> {
    /// `argument` is the value of the query's argument, if it has one.
    pub(super) fn apply_operator(
        &mut self,
        query: &Query,
        source: Stream,
        argument: Option<Operand>,
    ) -> Result<Outcome> {
        use Operator::*;
        let lambda = || query.lambda.clone().context("the operator takes a lambda");
        let argument = || argument.clone().context("the operator takes an argument");
        // `Take` and `Skip` treat a negative count as 0.
        let count = || -> Result<usize> { Ok(argument()?.as_integer()?.max(0) as usize) };
        let element = query.element.as_ref();
        let value = match query.operator {
            Where => return Ok(Outcome::Items(filtered(source, query.lambda.clone()))),
            Select => return Ok(Outcome::Items(selected(source, lambda()?))),
            SelectMany => return Ok(Outcome::Items(flattened(source, lambda()?))),
            Take => return Ok(Outcome::Items(taken(source, count()?))),
            Skip => return Ok(Outcome::Items(skipped(source, count()?))),
            Distinct => return Ok(Outcome::Items(distinct(source, element.cloned()))),
            OrderBy | OrderByDescending => return self.order_by(query, source).map(Outcome::Items),
            ToArray => self.collected(source, SequenceKind::Array, element)?,
            ToList => self.collected(source, SequenceKind::List, element)?,
            Any => filtered(source, query.lambda.clone())
                .next_deferred(self)?
                .is_some()
                .into(),
            All => self.all_match(source, &lambda()?)?.into(),
            Count => self.count(filtered(source, query.lambda.clone()))?,
            Contains => self.stream_contains(source, &argument()?, element)?.into(),
            First | FirstOrDefault | Last | LastOrDefault | Single => {
                self.one_element(query, source)?
            }
            ElementAt => self.element_at(source, argument()?.as_integer()?)?,
            Sum | Average | Max | Min => {
                let values = match &query.lambda {
                    Some(lambda) => selected(source, lambda.clone()),
                    None => source,
                };
                self.aggregate(query, values)?
            }
        };
        Ok(Outcome::Value(value))
    }

    /// All of a stream's items, as a value. Where their type is not known, it is the one that they have in common.
    pub(super) fn collected(
        &mut self,
        stream: Stream,
        kind: SequenceKind,
        element: Option<&StaticType>,
    ) -> Result<Operand> {
        let items = stream.into_values(self)?;
        let element = element
            .cloned()
            .map_or_else(|| self.common_type_of_values(&items), Ok)?;
        Ok(Operand::sequence(kind, Some(element.erased), items))
    }
}

/// The items that pass the predicate. With no predicate, every item does.
pub fn filtered(mut source: Stream, predicate: Option<Lambda>) -> Stream {
    let Some(predicate) = predicate else {
        return source;
    };
    let mut indexes = 0..;
    Stream::new(move |evaluator| {
        while let Some((item, index)) = source.next_value(evaluator)?.zip(indexes.next()) {
            if predicate.apply(evaluator, item.clone(), index)?.as_bool()? {
                return Ok(Some(ready(item)));
            }
        }
        Ok(None)
    })
}

fn selected(mut source: Stream, selector: Lambda) -> Stream {
    let is_list = source.is_list && !selector.uses_index();
    let mut indexes = 0..;
    let mut stream = Stream::new(move |evaluator| {
        let Some((item, index)) = source.next_deferred(evaluator)?.zip(indexes.next()) else {
            return Ok(None);
        };
        let selector = selector.clone();
        let result: Deferred = Box::new(move |evaluator| {
            let item = item(evaluator)?;
            selector.apply(evaluator, item, index)
        });
        Ok(Some(if is_list {
            result
        } else {
            ready(result(evaluator)?)
        }))
    });
    stream.is_list = is_list;
    stream
}

fn flattened(source: Stream, selector: Lambda) -> Stream {
    let mut outer = selected(source, selector);
    let mut inner = Stream::of_values(Vec::new());
    Stream::new(move |evaluator| {
        loop {
            if let Some(item) = inner.next_deferred(evaluator)? {
                return Ok(Some(item));
            }
            let Some(collection) = outer.next_value(evaluator)? else {
                return Ok(None);
            };
            let Some(items) = evaluator.stream_of(&collection)? else {
                bail!(
                    "the items of this {} need the SDK's compiler",
                    collection.type_name()
                );
            };
            inner = items;
        }
    })
}

fn taken(mut source: Stream, count: usize) -> Stream {
    let (is_list, len) = (source.is_list, source.len);
    let mut left = 0..count;
    let mut stream = Stream::new(move |evaluator| match left.next() {
        Some(_) => source.next_deferred(evaluator),
        None => Ok(None),
    });
    stream.is_list = is_list;
    stream.len = len.map(|len| len.min(count));
    stream
}

pub fn skipped(mut source: Stream, count: usize) -> Stream {
    let (is_list, len) = (source.is_list, source.len);
    let mut left = 0..count;
    let mut stream = Stream::new(move |evaluator| {
        for _ in left.by_ref() {
            if source.next_deferred(evaluator)?.is_none() {
                return Ok(None);
            }
        }
        source.next_deferred(evaluator)
    });
    stream.is_list = is_list;
    stream.len = len.map(|len| len.saturating_sub(count));
    stream
}

fn distinct(mut source: Stream, element: Option<StaticType>) -> Stream {
    let mut seen = Vec::new();
    Stream::new(move |evaluator| {
        'items: while let Some(item) = source.next_value(evaluator)? {
            for earlier in &seen {
                evaluator.check_time()?;
                if evaluator.are_one_key(earlier, &item, element.as_ref())? {
                    continue 'items;
                }
            }
            seen.push(item.clone());
            return Ok(Some(ready(item)));
        }
        Ok(None)
    })
}
