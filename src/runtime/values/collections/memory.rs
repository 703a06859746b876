//! The types that stand for a stretch of memory: spans, `Memory<T>`, `ReadOnlySequence<T>` and inline buffers.

use anyhow::{Context, Result, bail, ensure};

use super::sequence::{Item, Sequence};
use crate::metadata::ecma::Primitive;
use crate::runtime::values::linked::chain;
use crate::runtime::values::scalar::Scalar;
use crate::runtime::values::types::Type;
use crate::runtime::values::value::{Shape, Value};

/// The bits of an index in a `Memory<T>` or a `ReadOnlySequence<T>`. The highest bit is a flag.
const INDEX_MASK: i128 = 0x7FFF_FFFF;
const SEGMENT: &str = "System.Buffers.ReadOnlySequenceSegment`1";

pub fn items(value: &Value, name: &str) -> Result<Option<Sequence>> {
    Ok(Some(match name {
        "System.ArraySegment`1" => {
            let start = value.count_at("_offset")?;
            Sequence::slice(value.path("_array")?, start, value.count_at("_count")?)?
        }
        "System.Span`1" | "System.ReadOnlySpan`1" => {
            let first = value.path("_reference")?;
            Sequence::indexed(value.count_at("_length")?, move |index| {
                first.past_reference(index)
            })
        }
        "System.Memory`1" | "System.ReadOnlyMemory`1" => {
            Stretch::of_memory(value)?.items()?.unordered()
        }
        // Its enumerator gives the segments.
        "System.Buffers.ReadOnlySequence`1" => {
            let stretches = Stretches::of(value)?;
            let parts = stretches.clone();
            let parts = move || parts.iter().map(|stretch| stretch?.items());
            Sequence::segmented(stretches.len, parts).unordered()
        }
        _ => return Ok(None),
    }))
}

/// The items of an inline array or a fixed buffer, whose one field is the first of them.
pub fn inline_items(buffer: &Value, ty: &Type) -> Result<Sequence> {
    let field = ty.instance_fields().next().context("it has no field")?;
    let first = buffer.instance_field(ty, field);
    let len = buffer.content_size()?.checked_div(first.size()?);
    let len = len.context("its items have no size")?;
    Ok(Sequence::indexed(len, move |index| first.advanced(index)))
}

/// A part of an array or of a string.
#[derive(Clone)]
pub struct Stretch {
    holder: Value,
    start: usize,
    pub len: usize,
}

impl Stretch {
    /// What a `Memory<T>` stands for.
    pub fn of_memory(memory: &Value) -> Result<Self> {
        let start = index_at(memory, "_index")?;
        Self::new(memory.path("_object")?, start, memory.count_at("_length")?)
    }

    pub fn of_array(array: Value) -> Result<Self> {
        let len = array.len()?;
        Self::new(array, 0, len)
    }

    pub fn new(holder: Value, start: usize, len: usize) -> Result<Self> {
        match holder.shape()? {
            _ if len == 0 => {}
            Shape::Array | Shape::String => {
                ensure!(start + len <= holder.len()?, "it lies outside its array");
            }
            _ => bail!("only the code of its memory manager knows where it lies"),
        }
        Ok(Self { holder, start, len })
    }

    /// At most `limit` bytes from `offset` on, if this is a stretch of bytes.
    pub fn bytes(&self, offset: usize, limit: usize) -> Result<Vec<u8>> {
        let count = self.len.saturating_sub(offset).min(limit);
        self.holder.array_bytes(self.start + offset, count)
    }

    /// The first `limit` UTF-16 units, if this is a stretch of characters.
    pub fn units(&self, limit: usize) -> Result<Vec<u16>> {
        match self.len.min(limit) {
            0 => Ok(Vec::new()),
            count => self.holder.units(self.start, count),
        }
    }

    fn items(&self) -> Result<Sequence> {
        if !matches!(self.holder.shape()?, Shape::String) {
            return Sequence::slice(self.holder.clone(), self.start, self.len);
        }
        let Self { holder, start, len } = self.clone();
        Ok(Sequence::by_index(len, move |index| {
            let units = holder.units(start + index, 1)?;
            let unit = *units.first().context("it lies outside its string")?;
            let character = Scalar::Integer(Primitive::Char, unit.into());
            Ok(Item::One(Value::computed(holder.target(), character)))
        }))
    }
}

fn index_at(holder: &Value, path: &str) -> Result<usize> {
    Ok((holder.integer_at(path)? & INDEX_MASK) as usize)
}

/// What a `ReadOnlySequence<T>` stands for: a part of one array or string, or of a chain of segments.
#[derive(Clone)]
pub struct Stretches {
    first: Value,
    is_segmented: bool,
    start: usize,
    pub len: usize,
}

impl Stretches {
    pub fn of(sequence: &Value) -> Result<Self> {
        let first = sequence.path("_startObject")?;
        let start = index_at(sequence, "_startInteger")?;
        let mut end = index_at(sequence, "_endInteger")?;
        let is_segmented = first.ty()?.derives_from(SEGMENT);
        if is_segmented {
            let last = sequence.path("_endObject")?;
            let between = last.integer_at("RunningIndex")? - first.integer_at("RunningIndex")?;
            end += usize::try_from(between)?;
        }
        let len = end.checked_sub(start).context("it ends before it starts")?;
        let stretches = Self {
            first,
            is_segmented,
            start,
            len,
        };
        stretches.iter().next().transpose()?;
        Ok(stretches)
    }

    pub fn iter(&self) -> Box<dyn Iterator<Item = Result<Stretch>>> {
        if !self.is_segmented {
            let whole = Stretch::new(self.first.clone(), self.start, self.len);
            return Box::new(std::iter::once(whole));
        }
        let mut skipped = self.start;
        let mut wanted = self.len;
        Box::new(chain(self.first.clone(), "Next").map_while(move |segment| {
            if wanted == 0 {
                return None;
            }
            let whole = segment.and_then(|segment| Stretch::of_memory(&segment.path("Memory")?));
            Some(whole.map(|mut stretch| {
                stretch.start += skipped;
                stretch.len = stretch.len.saturating_sub(skipped).min(wanted);
                skipped = 0;
                wanted -= stretch.len;
                stretch
            }))
        }))
    }
}
