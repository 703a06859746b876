//! Reads a value as the source of a query.

use std::cell::Cell;
use std::rc::Rc;

use anyhow::{Result, ensure};

use crate::runtime::inspect::expression::collections::{
    enumerated_items, has_default_comparer, is_keyed,
};
use crate::runtime::inspect::expression::evaluator::Evaluator;
use crate::runtime::inspect::expression::operand::{Operand, SequenceKind};
use crate::runtime::inspect::expression::stream::{Deferred, Stream};
use crate::runtime::inspect::expression::types::StaticType;

const MAX_ITEMS: usize = 100_000;

impl Evaluator<'_> {
    /// The items of a string, an array or a known collection. Gives `None` for anything else.
    pub(in crate::runtime::inspect::expression) fn stream_of(
        &mut self,
        source: &Operand,
    ) -> Result<Option<Stream>> {
        if let Some(len) = source.text_len()? {
            let text = source.clone();
            let characters = (0..len).map(move |index| {
                let text = text.clone();
                move || Ok(Operand::char(text.text_part(index, 1)?[0]))
            });
            return Ok(Some(limited(characters, len, false)));
        }
        Ok(match source {
            Operand::Items(sequence) => {
                let items = Vec::from(&*sequence.items)
                    .into_iter()
                    .map(|item| move || Ok(item));
                let is_list = matches!(sequence.kind, SequenceKind::Array | SequenceKind::List);
                Some(limited(items, sequence.items.len(), is_list))
            }
            Operand::Remote(collection) => {
                let Some(sequence) = enumerated_items(collection)? else {
                    return Ok(None);
                };
                self.has_read_custom_set |=
                    is_keyed(&collection.ty()?) && !has_default_comparer(collection, &sequence);
                let lists = StaticType::from(collection.ty()?)
                    .supertypes_named("System.Collections.Generic.IList`1");
                let items = sequence
                    .items_from(0)
                    .map(|item| move || Operand::of_item(item?));
                Some(limited(items, sequence.len, !lists.is_empty()))
            }
            _ => None,
        })
    }
}

/// A stream of items that are read when they are asked for. Those that are passed over do not count for the limit.
fn limited<Read>(
    mut items: impl Iterator<Item = Read> + 'static,
    len: usize,
    is_list: bool,
) -> Stream
where
    Read: FnOnce() -> Result<Operand> + 'static,
{
    let count = Rc::new(Cell::new(0));
    let counted = move |read: Read| -> Deferred {
        let count = count.clone();
        Box::new(move |_| {
            count.set(count.get() + 1);
            ensure!(
                count.get() <= MAX_ITEMS,
                "without the SDK's compiler, LINQ reads at most 100,000 items. Use Take or Skip first"
            );
            read()
        })
    };
    let mut stream = Stream::new(move |_| Ok(items.next().map(&counted)));
    stream.is_list = is_list;
    stream.len = Some(len);
    stream
}
