//! The objects of one state. A copy shares them until they are written, so that a branch costs little.

use std::rc::Rc;

use super::Object;

const PAGE_SIZE: usize = 32;

/// Names at most one object on each path. Two paths that allocate alike use the same id.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ObjectId(pub u32);

type Page = [Option<Rc<Object>>; PAGE_SIZE];

#[derive(Clone, Default)]
pub struct Heap {
    pages: Vec<Rc<Page>>,
}

impl ObjectId {
    fn position(self) -> (usize, usize) {
        (self.0 as usize / PAGE_SIZE, self.0 as usize % PAGE_SIZE)
    }

    fn at(page: usize, slot: usize) -> Self {
        Self((page * PAGE_SIZE + slot) as u32)
    }
}

impl Heap {
    pub fn shared(&self, id: ObjectId) -> Option<&Rc<Object>> {
        let (page, slot) = id.position();
        self.pages.get(page)?[slot].as_ref()
    }

    pub fn get(&self, id: ObjectId) -> Option<&Object> {
        self.shared(id).map(Rc::as_ref)
    }

    pub fn get_mut(&mut self, id: ObjectId) -> Option<&mut Object> {
        let (page, slot) = id.position();
        Rc::make_mut(self.pages.get_mut(page)?)[slot]
            .as_mut()
            .map(Rc::make_mut)
    }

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

    /// The ids whose objects the two heaps do not share.
    pub fn differences(&self, other: &Self) -> Vec<ObjectId> {
        let mut ids = Vec::new();
        for page in 0..self.pages.len().max(other.pages.len()) {
            let (ours, theirs) = (self.pages.get(page), other.pages.get(page));
            if ours.map(Rc::as_ptr) == theirs.map(Rc::as_ptr) {
                continue;
            }
            for slot in 0..PAGE_SIZE {
                let pointer = |objects: Option<&Rc<Page>>| {
                    objects.and_then(|all| all[slot].as_ref().map(Rc::as_ptr))
                };
                if pointer(ours) != pointer(theirs) {
                    ids.push(ObjectId::at(page, slot));
                }
            }
        }
        ids
    }
}
