//! The operators that look for items: `First`, `Last`, `Single`, `ElementAt`, `All`, `Count` and `Contains`.

use anyhow::{Result, ensure};

use super::lambda::{Lambda, Query};
use super::operators::{filtered, skipped};
use super::query::Operator;
use crate::runtime::inspect::expression::collections::{Search, enumerated_items};
use crate::runtime::inspect::expression::evaluator::Evaluator;
use crate::runtime::inspect::expression::operand::Operand;
use crate::runtime::inspect::expression::stream::Stream;
use crate::runtime::inspect::expression::thrown::{argument_out_of_range, throw};
use crate::runtime::inspect::expression::types::StaticType;
use crate::runtime::values::Item;

const INVALID_OPERATION: &str = "InvalidOperationException";

impl Evaluator<'_> {
    /// The result of `First`, `Last`, `Single` or one of their `OrDefault` forms.
    pub(super) fn one_element(&mut self, query: &Query, mut source: Stream) -> Result<Operand> {
        let is_last = matches!(query.operator, Operator::Last | Operator::LastOrDefault);
        // LINQ searches a list from its end, and any other sequence from its start.
        let is_reversed = is_last && source.is_list;
        if is_reversed {
            source = self.reversed(source)?;
        }
        let mut matching = filtered(source, query.lambda.clone());
        let mut found = matching.next_value(self)?;
        if is_last && !is_reversed {
            found = matching.into_values(self)?.pop().or(found);
        } else if query.operator == Operator::Single && matching.next_value(self)?.is_some() {
            let kind = if query.lambda.is_some() {
                "matching "
            } else {
                ""
            };
            return throw(
                INVALID_OPERATION,
                &format!("Sequence contains more than one {kind}element"),
            );
        }
        match (found, query.operator, &query.element) {
            (Some(item), ..) => Ok(item),
            (None, Operator::FirstOrDefault | Operator::LastOrDefault, Some(ty)) => {
                self.default_of(&ty.erased)
            }
            (None, Operator::FirstOrDefault | Operator::LastOrDefault, None) => Ok(Operand::Null),
            _ if query.lambda.is_some() => {
                throw(INVALID_OPERATION, "Sequence contains no matching element")
            }
            _ => no_elements(),
        }
    }

    fn reversed(&mut self, mut source: Stream) -> Result<Stream> {
        let mut items = Vec::new();
        while let Some(item) = source.next_deferred(self)? {
            items.push(item);
        }
        Ok(Stream::new(move |_| Ok(items.pop())))
    }

    pub(super) fn element_at(&mut self, source: Stream, index: i128) -> Result<Operand> {
        let Ok(position) = usize::try_from(index) else {
            return argument_out_of_range();
        };
        skipped(source, position)
            .next_value(self)?
            .map_or_else(argument_out_of_range, Ok)
    }

    pub(super) fn all_match(&mut self, mut source: Stream, predicate: &Lambda) -> Result<bool> {
        while let Some(item) = source.next_value(self)? {
            if !predicate.apply(self, item, 0)?.as_bool()? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub(super) fn count(&mut self, source: Stream) -> Result<Operand> {
        Ok(Operand::int(match source.len {
            Some(len) => len,
            None => source.into_values(self)?.len(),
        }))
    }

    pub(super) fn stream_contains(
        &mut self,
        mut source: Stream,
        wanted: &Operand,
        element: Option<&StaticType>,
    ) -> Result<bool> {
        while let Some(item) = source.next_value(self)? {
            if self.are_equal(&item, wanted, element)? {
                return Ok(true);
            }
        }
        // From .NET 10, some operators pass the question on to their source, and so to its comparer.
        ensure!(
            !self.has_read_custom_set,
            "`Contains` on a query of a set with a comparer of its own needs the SDK's compiler"
        );
        Ok(false)
    }

    /// Whether a collection holds a value. LINQ asks the collection itself, which may have a comparer of its own.
    /// Gives `None` where that takes code.
    pub(super) fn collection_contains(
        &mut self,
        collection: &Operand,
        wanted: &Operand,
    ) -> Result<Option<Operand>> {
        if let Some(text) = collection.text()? {
            return Ok(Some(text.contains(&(wanted.as_integer()? as u16)).into()));
        }
        let Operand::Remote(object) = collection else {
            return self.local_contains(collection, wanted);
        };
        let Some(items) = enumerated_items(object)? else {
            return Ok(None);
        };
        if matches!(items.items_from(0).next(), Some(Ok(Item::Pair(..)))) {
            return Ok(None);
        }
        Ok(match self.search(object, &items, wanted)? {
            Search::Found(_) => Some(true.into()),
            Search::Absent => Some(false.into()),
            Search::Undecided => None,
        })
    }
}

/// What an operator throws where it needs an item and the sequence is empty.
pub fn no_elements<T>() -> Result<T> {
    throw(INVALID_OPERATION, "Sequence contains no elements")
}
