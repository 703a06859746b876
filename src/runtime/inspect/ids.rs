//! The numbers by which a client names frames and variables during one stop.

use anyhow::{Context, Result, bail};

use crate::runtime::problem::{IdKind, Problem};

/// A table of items by id. No id is used twice, so an id from an earlier stop is recognised as such.
pub struct Ids<T> {
    kind: IdKind,
    /// The id of the first item. Ids start at 1, since 0 stands for "none".
    first: u32,
    items: Vec<T>,
}

impl<T> Ids<T> {
    pub fn new(kind: IdKind) -> Self {
        Self {
            kind,
            first: 1,
            items: Vec::new(),
        }
    }

    /// Drops all items, and makes every id below `first` stale.
    pub fn start_at(&mut self, first: u32) {
        self.first = first;
        self.items = Vec::new();
    }

    /// Stores an item, and returns its id.
    pub fn add(&mut self, item: T) -> u32 {
        let id = self.next_id();
        self.items.push(item);
        id
    }

    pub fn get(&self, id: u32) -> Result<&T> {
        if (1..self.first).contains(&id) {
            bail!(Problem::StaleId(self.kind, id));
        }
        id.checked_sub(self.first)
            .and_then(|index| self.items.get(index as usize))
            .context(Problem::UnknownId(self.kind, id))
    }

    /// Drops all items, and makes their ids stale.
    pub fn expire(&mut self) {
        self.start_at(self.next_id());
    }

    fn next_id(&self) -> u32 {
        self.first + self.items.len() as u32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_of_an_earlier_stop_is_told_from_one_that_never_was() {
        let mut ids = Ids::new(IdKind::Frame);
        assert_eq!([ids.add('a'), ids.add('b')], [1, 2]);
        ids.expire();
        assert_eq!(ids.add('c'), 3);
        assert_eq!(ids.get(3).unwrap(), &'c');

        let problem = |id| ids.get(id).unwrap_err().downcast::<Problem>().unwrap();
        assert_eq!(problem(2), Problem::StaleId(IdKind::Frame, 2));
        assert_eq!(problem(0), Problem::UnknownId(IdKind::Frame, 0));
        assert_eq!(problem(4), Problem::UnknownId(IdKind::Frame, 4));
    }
}
