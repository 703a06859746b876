//! A whole answer, kept so that any page of it can be given.

use std::rc::Rc;

use serde::Serialize;
use serde_json::{Value, json};

use super::model::{Answer, NoFacts, Reading, TypedQuestion};
use crate::runtime::model::Paging;

type Items<Item> = Box<dyn Iterator<Item = Item>>;

/// A summary, some facts about the whole, and a list of items that may be read only as pages need them.
pub struct Listing<Item, Facts = NoFacts> {
    summary: String,
    pub(super) facts: Facts,
    total: usize,
    /// Gives the items from an offset on.
    items_from: Box<dyn Fn(usize) -> Items<Item>>,
}

/// The listing that answers the question `Q`.
pub type ListingFor<Q> = Listing<<Q as TypedQuestion>::Item, <Q as TypedQuestion>::Facts>;

/// The listing for any question, as it is sent.
pub type JsonListing = Listing<Value, Value>;

impl<Item: 'static> Listing<Item> {
    /// Lists items that have all been read. Such a listing no longer needs the target's memory.
    pub(super) fn of(summary: String, items: Vec<Item>) -> Self
    where
        Item: Clone,
    {
        Self::indexed(summary, items.len(), move |index| items[index].clone())
    }

    /// Lists items that `item_at` reads one by one, when a page needs them.
    pub(super) fn indexed(
        summary: String,
        total: usize,
        item_at: impl Fn(usize) -> Item + 'static,
    ) -> Self {
        let item_at = Rc::new(item_at);
        Self::streamed(summary, total, move |offset| {
            let item_at = item_at.clone();
            Box::new((offset..total).map(move |index| item_at(index)))
        })
    }

    /// Lists items that `items_from` reads in sequence from an offset, when a page needs them.
    pub(super) fn streamed(
        summary: String,
        total: usize,
        items_from: impl Fn(usize) -> Items<Item> + 'static,
    ) -> Self {
        Self {
            summary,
            facts: NoFacts {},
            total,
            items_from: Box::new(items_from),
        }
    }

    pub(super) fn with_facts<Facts>(self, facts: Facts) -> Listing<Item, Facts> {
        Listing {
            summary: self.summary,
            facts,
            total: self.total,
            items_from: self.items_from,
        }
    }
}

impl<Item: Serialize + 'static, Facts: Serialize> Listing<Item, Facts> {
    pub(super) fn items(&self) -> impl Iterator<Item = Item> {
        (self.items_from)(0)
    }

    pub(super) fn into_json(self) -> JsonListing {
        let items_from = self.items_from;
        Listing {
            summary: self.summary,
            facts: json!(self.facts),
            total: self.total,
            items_from: Box::new(move |offset| {
                Box::new(items_from(offset).map(|item| json!(item)))
            }),
        }
    }

    /// Gives one page. `partial` has the reasons why the answer may be incomplete.
    pub fn page(&self, paging: Paging, partial: Vec<String>) -> Answer<Item, &Facts> {
        let reading = Reading::new(self.summary.clone(), partial);
        let items = (self.items_from)(paging.window.offset);
        Answer::within(reading, &self.facts, items, self.total, paging)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::model::Window;

    #[test]
    fn a_page_starts_at_its_offset_and_ends_with_its_bytes() {
        let listing = Listing::indexed("Tens.".to_owned(), 9, |index| 10 * index).into_json();
        let beside_items = r#"[{"summary":"Tens."},{}]"#.len();
        let paging = Paging {
            window: Window { offset: 2, max: 5 },
            bytes: beside_items + "20,30,40,".len(),
        };
        assert_eq!(
            json!(listing.page(paging, Vec::new())),
            json!({"summary": "Tens.", "items": [20, 30, 40], "total": 9, "truncated": true, "nextOffset": 5})
        );
    }
}
