//! What events refer to by number: their kinds and their stacks.

use std::rc::Rc;

use foldhash::HashMap;

use super::events::Meaning;
use super::fields::Fields;

/// The number of a distinct stack. They count from 0, which is the empty stack.
pub type StackId = u32;

/// One kind of event, as a metadata record describes it.
pub struct Kind {
    pub meaning: Meaning,
    /// The record after its id.
    pub(super) description: Box<[u8]>,
}

/// The kinds and the distinct stacks that have been met. Several streams may share one, and then agree in its numbers.
pub struct Tables {
    pub(super) kinds: Vec<Kind>,
    kind_numbers: HashMap<Box<[u8]>, u32>,
    /// The bytes of each stack's addresses, innermost first.
    pub(super) stacks: Vec<Rc<[u8]>>,
    stack_numbers: HashMap<Rc<[u8]>, StackId>,
}

impl Default for Tables {
    fn default() -> Self {
        let mut tables = Self {
            kinds: Vec::new(),
            kind_numbers: HashMap::default(),
            stacks: Vec::new(),
            stack_numbers: HashMap::default(),
        };
        tables.add_stack(&[]);
        tables
    }
}

impl Tables {
    /// Gives the number of the kind that a metadata record describes, or `None` if the record is malformed.
    pub(super) fn add_kind(&mut self, description: &[u8]) -> Option<u32> {
        if let Some(&number) = self.kind_numbers.get(description) {
            return Some(number);
        }
        let mut fields = Fields(description);
        let provider = fields.text()?.decode();
        let number = self.kinds.len() as u32;
        self.kinds.push(Kind {
            meaning: Meaning::of(&provider, fields.u32()?),
            description: description.into(),
        });
        self.kind_numbers.insert(description.into(), number);
        Some(number)
    }

    pub(super) fn add_stack(&mut self, bytes: &[u8]) -> StackId {
        if let Some(&number) = self.stack_numbers.get(bytes) {
            return number;
        }
        let number = self.stacks.len() as StackId;
        let bytes = Rc::<[u8]>::from(bytes);
        self.stacks.push(bytes.clone());
        self.stack_numbers.insert(bytes, number);
        number
    }

    /// The addresses of a stack, innermost first.
    pub fn addresses(
        &self,
        stack: StackId,
        pointer_size: usize,
    ) -> impl DoubleEndedIterator<Item = u64> + ExactSizeIterator {
        self.stacks[stack as usize]
            .chunks_exact(pointer_size)
            .map(|bytes| {
                let mut word = [0; size_of::<u64>()];
                word[..bytes.len()].copy_from_slice(bytes);
                u64::from_le_bytes(word)
            })
    }
}
