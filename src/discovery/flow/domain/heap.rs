//! The objects of one abstract state. A copy of a heap shares them until they are written, so a branch costs little.

use std::rc::Rc;

use super::object::Object;
use super::value::ObjectId;

const PAGE_SIZE: usize = 32;

type Page = [Option<Rc<Object>>; PAGE_SIZE];

/// The objects by id, in pages that are copied on write.
#[derive(Clone, Default)]
pub struct Heap {
    pages: Vec<Rc<Page>>,
}

impl ObjectId {
    /// The page and the slot in it at which the object is kept.
    fn position(self) -> (usize, usize) {
        (self.0 as usize / PAGE_SIZE, self.0 as usize % PAGE_SIZE)
    }

    fn at(page: usize, slot: usize) -> Self {
        Self((page * PAGE_SIZE + slot) as u32)
    }
}

impl Heap {
    /// The object with its `Rc`, whose address tells whether the object has been written since.
    pub fn shared(&self, id: ObjectId) -> Option<&Rc<Object>> {
        let (page, slot) = id.position();
        self.pages.get(page)?[slot].as_ref()
    }

    pub fn get(&self, id: ObjectId) -> Option<&Object> {
        self.shared(id).map(Rc::as_ref)
    }

    /// The object for writing. It and its page are copied first if another heap shares them.
    pub fn get_mut(&mut self, id: ObjectId) -> Option<&mut Object> {
        let (page, slot) = id.position();
        Rc::make_mut(self.pages.get_mut(page)?)[slot]
            .as_mut()
            .map(Rc::make_mut)
    }

    /// Puts an object under an id, or with `None` takes it away.
    pub fn set(&mut self, id: ObjectId, object: Option<Rc<Object>>) {
        let (page, slot) = id.position();
        if self.pages.len() <= page {
            self.pages.resize_with(page + 1, Rc::default);
        }
        Rc::make_mut(&mut self.pages[page])[slot] = object;
    }

    pub fn iter(&self) -> impl Iterator<Item = (ObjectId, &Object)> {
        self.pages.iter().enumerate().flat_map(|(page, objects)| {
            let slots = objects.iter().enumerate();
            slots.filter_map(move |(slot, object)| {
                Some((ObjectId::at(page, slot), &**object.as_ref()?))
            })
        })
    }

    /// A measure of what a copy costs.
    pub fn page_count(&self) -> usize {
        self.pages.len()
    }

    /// What it costs to copy the heap, in steps of the interpreter.
    pub fn copy_cost(&self) -> usize {
        self.page_count() / 8
    }

    /// The ids whose objects the two heaps do not share.
    pub fn differences(&self, other: &Self) -> Vec<ObjectId> {
        let address = |page: Option<&Rc<Page>>, slot: usize| page?[slot].as_ref().map(Rc::as_ptr);
        let mut ids = Vec::new();
        for page in 0..self.pages.len().max(other.pages.len()) {
            let ours = self.pages.get(page);
            let theirs = other.pages.get(page);
            if ours.map(Rc::as_ptr) == theirs.map(Rc::as_ptr) {
                continue;
            }
            for slot in 0..PAGE_SIZE {
                if address(ours, slot) != address(theirs, slot) {
                    ids.push(ObjectId::at(page, slot));
                }
            }
        }
        ids
    }
}
