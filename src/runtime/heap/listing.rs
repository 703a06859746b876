//! An answer, kept so that any page of it can be given.

use std::rc::Rc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::model::{Answer, Paging, Reading};
use crate::runtime::model::{Page, Window};

type Items = Box<dyn Iterator<Item = Value>>;

pub struct Listing {
    summary: String,
    facts: Value,
    total: usize,
    from: Box<dyn Fn(usize) -> Items>,
}

impl Listing {
    /// It needs the target no more.
    pub fn of<T: Serialize + 'static>(summary: String, items: Vec<T>) -> Self {
        Self::indexed(summary, items.len(), move |index| json!(items[index]))
    }

    /// An item is read when a page needs it.
    pub fn indexed<T: Serialize>(
        summary: String,
        total: usize,
        item: impl Fn(usize) -> T + 'static,
    ) -> Self {
        let item = Rc::new(item);
        Self::streamed(summary, total, move |offset| {
            let item = item.clone();
            Box::new((offset..total).map(move |index| json!(item(index))))
        })
    }

    pub fn streamed(
        summary: String,
        total: usize,
        from: impl Fn(usize) -> Items + 'static,
    ) -> Self {
        Self {
            summary,
            facts: json!({}),
            total,
            from: Box::new(from),
        }
    }

    pub fn with(self, facts: impl Serialize) -> Self {
        Self {
            facts: json!(facts),
            ..self
        }
    }

    /// Its start, for another question to use.
    pub fn first<T: DeserializeOwned>(&self, max: usize) -> anyhow::Result<T> {
        let paging = Paging {
            window: Window { offset: 0, max },
            ..Paging::ALL
        };
        Ok(serde_json::from_value(json!(self.page(
            paging,
            None,
            Vec::new()
        )))?)
    }

    pub fn page(
        &self,
        paging: Paging,
        paused_ms: Option<u64>,
        partial: Vec<String>,
    ) -> Answer<Value, &Value> {
        let reading = Reading {
            summary: self.summary.clone(),
            snapshot_id: None,
            paused_ms,
            age_seconds: None,
            partial,
        };
        let room = paging
            .bytes
            .saturating_sub(json!([reading, self.facts]).to_string().len());
        let page = Page::within(
            (self.from)(paging.window.offset),
            paging.window,
            self.total,
            room,
        );
        Answer {
            reading,
            facts: &self.facts,
            page,
        }
    }
}
