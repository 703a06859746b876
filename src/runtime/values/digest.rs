//! A hash of all that a value holds, by which a later stop can tell whether any of it has changed.

use std::collections::{HashMap, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::{Result, bail, ensure};

use super::collections::{Item, Sequence};
use super::types::Type;
use super::value::{Shape, Value};

/// The most fields and items that are read for one digest. A string, or an array of primitives, counts as one.
const MAX_PARTS: usize = 500;
/// The most elements that such a string or array may have.
const MAX_ELEMENTS: usize = 1 << 18;

/// Stands for a value's type and content, with its fields and items at any depth. It holds no address of an object,
/// so it stays the same when the collector moves one, and when an equal object takes its place.
#[derive(Clone, Copy, PartialEq)]
pub struct Digest(u64);

impl Digest {
    /// Fails for a value that is too large, or that cannot be read to its end.
    pub fn of(value: &Value) -> Result<Self> {
        let mut walk = Walk::default();
        walk.add(value.clone())?;
        while let Some(part) = walk.waiting.pop_front() {
            walk.read(&part)?;
        }
        Ok(Self(walk.hasher.finish()))
    }
}

/// A walk through the parts of one value, nearest first.
#[derive(Default)]
struct Walk {
    hasher: DefaultHasher,
    waiting: VecDeque<Value>,
    part_count: usize,
    /// By its address, the number of each object that has been met.
    objects: HashMap<u64, usize>,
}

impl Walk {
    fn add(&mut self, part: Value) -> Result<()> {
        self.part_count += 1;
        ensure!(self.part_count <= MAX_PARTS, "it has too many parts");
        self.waiting.push_back(part);
        Ok(())
    }

    fn read(&mut self, part: &Value) -> Result<()> {
        let shape = part.shape()?;
        std::mem::discriminant(&shape).hash(&mut self.hasher);
        if matches!(shape, Shape::Null) {
            return Ok(());
        }
        part.ty()?.name().hash(&mut self.hasher);
        match shape {
            Shape::Null | Shape::Pointer(0) => {}
            Shape::Pointer(_) => bail!("the size of what a pointer leads to is not known"),
            Shape::Scalar(_) | Shape::Enum(..) => part.bytes()?.hash(&mut self.hasher),
            Shape::String => part.units(0, bounded_len(part)?)?.hash(&mut self.hasher),
            Shape::Object(ty) if ty.is_value_type() => self.read_struct(part, &ty)?,
            Shape::Array | Shape::Object(_) if self.has_met(part)? => {}
            Shape::Array => self.read_array(part)?,
            Shape::Object(_) => self.add_fields(part)?,
        }
        Ok(())
    }

    /// Whether an object has been met before. Its number then stands for it, which also ends a cycle.
    fn has_met(&mut self, object: &Value) -> Result<bool> {
        let next_number = self.objects.len();
        let number = *self.objects.entry(object.address()?).or_insert(next_number);
        number.hash(&mut self.hasher);
        Ok(number != next_number)
    }

    fn add_fields(&mut self, object: &Value) -> Result<()> {
        let mut fields = object.fields()?.into_iter();
        fields.try_for_each(|(_, field)| self.add(field))
    }

    /// The fields of a span or of an inline array lead only to its first item.
    fn read_struct(&mut self, value: &Value, ty: &Type) -> Result<()> {
        const SPANS: [&str; 2] = ["System.Span`1", "System.ReadOnlySpan`1"];
        if ty.is_inline_buffer() || SPANS.contains(&ty.generic_name.as_str()) {
            return self.add_items(value);
        }
        self.add_fields(value)
    }

    fn read_array(&mut self, array: &Value) -> Result<()> {
        let lengths = array.lengths()?;
        lengths.hash(&mut self.hasher);
        let len = bounded_len(array)?;
        let holds_scalars = array.ty()?.element()?.scalar_type().is_some();
        if !holds_scalars || lengths.len() > 1 || len == 0 {
            return self.add_items(array);
        }
        let size = len * array.element(0).size()?;
        array.array_bytes(0, size)?.hash(&mut self.hasher);
        Ok(())
    }

    fn add_items(&mut self, collection: &Value) -> Result<()> {
        let Some(items) = Sequence::of(collection)? else {
            bail!("its items cannot be listed");
        };
        items.len.hash(&mut self.hasher);
        for item in items.items_from(0) {
            match item? {
                Item::One(value) => self.add(value)?,
                Item::Pair(key, value) => {
                    self.add(key)?;
                    self.add(value)?;
                }
            }
        }
        Ok(())
    }
}

fn bounded_len(text_or_array: &Value) -> Result<usize> {
    let len = text_or_array.len()?;
    ensure!(len <= MAX_ELEMENTS, "it is too long");
    Ok(len)
}
