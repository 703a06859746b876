//! Steps from object to object through one region. This is the innermost loop of every walk.

use super::layout::Region;
use super::object::{Object, length_in, word_at};
use super::shape::Shape;
use super::sizes::{HEAD_SIZE, MIN_OBJECT_SIZE, WINDOW_SIZE, aligned};
use super::walker::Walker;
use crate::runtime::clr::{MethodTable, ObjectAddress};

const RECENT_TYPES: usize = 512;

/// The buffers that one thread reuses from region to region.
pub struct Cursor<'a> {
    walker: &'a Walker,
    window: Vec<u8>,
    /// A cache before the walker's shapes, which are behind a lock.
    recent_types: [RecentType; RECENT_TYPES],
}

/// An entry in a cursor's cache of shapes.
///
/// The walk cannot find the next object until it has this one's size. So the entry repeats the shape's two
/// sizes, which are then one load from memory away instead of two.
#[derive(Clone, Copy, Default)]
struct RecentType {
    table: MethodTable,
    base_size: u64,
    stride: u64,
    shape: Option<&'static Shape>,
}

impl RecentType {
    fn new(shape: &'static Shape) -> Self {
        Self {
            table: shape.table,
            base_size: shape.base_size,
            stride: shape.stride,
            shape: Some(shape),
        }
    }

    /// The position of a type's entry in the cache.
    #[inline]
    fn slot(table: MethodTable) -> usize {
        ((table.0 >> 3) ^ (table.0 >> 12)) as usize % RECENT_TYPES
    }
}

impl<'a> Cursor<'a> {
    pub fn new(walker: &'a Walker) -> Self {
        Self {
            walker,
            window: vec![0; WINDOW_SIZE],
            recent_types: [RecentType::default(); RECENT_TYPES],
        }
    }

    /// Calls `visit` for each object of the region in order, and for free space too.
    #[inline]
    pub fn walk(&mut self, region: &Region, mut visit: impl FnMut(Object<'_>)) {
        let mut at = region.objects.start;
        let end = region.objects.end;
        let all_gaps = &self.walker.layout.gaps;
        let first_gap = all_gaps.partition_point(|gap| gap.start < at);
        let mut gaps = all_gaps[first_gap..].iter();
        while at < end {
            let next_gap = gaps
                .find(|gap| gap.start >= at)
                .filter(|gap| gap.start < end);
            let limit = next_gap.map_or(end, |gap| gap.start);
            while at < limit {
                at = self.walk_window(at, limit, region, &mut visit);
            }
            if let Some(gap) = next_gap
                && gap.start == at
            {
                at = gap.end;
            }
        }
    }

    /// Reads one window from `start`, visits the objects in it, and gives the address at which to go on.
    #[inline]
    fn walk_window(
        &mut self,
        start: u64,
        limit: u64,
        region: &Region,
        visit: &mut impl FnMut(Object<'_>),
    ) -> u64 {
        let walker = self.walker;
        let len = WINDOW_SIZE.min((limit - start).max(MIN_OBJECT_SIZE) as usize);
        let window = &mut self.window[..len];
        walker.memory.fill(start, window);
        let mut offset = 0;
        while let Some(head) = window
            .get(offset..)
            .and_then(<[u8]>::first_chunk::<HEAD_SIZE>)
        {
            let address = start + offset as u64;
            let table = MethodTable::from_first_word(word_at(head, 0));
            let recent = &mut self.recent_types[RecentType::slot(table)];
            if recent.table != table {
                *recent = walker.shape(table).map(RecentType::new).unwrap_or_default();
            }
            let Some(shape) = recent.shape else {
                return walker.skip_damage(address, limit, region);
            };
            let size = recent.base_size + recent.stride * u64::from(length_in(head));
            let next = offset + aligned(size) as usize;
            if next > len {
                if start + next as u64 > region.objects.end {
                    return walker.skip_damage(address, limit, region);
                }
                // The next window starts with this object, and so holds as much of it as any can.
                if offset > 0 {
                    break;
                }
            }
            visit(Object {
                address: ObjectAddress(address),
                size: size.max(MIN_OBJECT_SIZE),
                shape,
                bytes: &window[offset..next.min(len)],
            });
            offset = next;
        }
        start + offset as u64
    }
}
