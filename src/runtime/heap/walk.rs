//! Reads the heap's objects in bulk, a region to a thread. The runtime is asked once a type, never once an object.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};

use super::Progress;
use super::layout::{Layout, MIN_OBJECT, Region};
use super::shape::Shape;
use crate::runtime::clr::{Memory, Passive, Sos};
use crate::support::sync::Locked;
use crate::support::text::size;

/// Small enough to stay in a core's own cache.
const WINDOW: usize = 128 << 10;
const RECENT: usize = 512;
const MAX_THREADS: usize = 8;
const NO_HEAP: &str = "it has no heap, only stacks. Capture one with `mcp-discover dump`, `createdump --withheap` \
                       or DOTNET_DbgMiniDumpType=2";

#[derive(Clone, Copy)]
pub struct Object<'a> {
    pub address: u64,
    /// As ClrMD and SOS count it: with the header, without padding.
    pub size: u64,
    pub shape: &'static Shape,
    /// From the MethodTable pointer on: all of a small object, and the start of a large one.
    pub bytes: &'a [u8],
}

#[inline]
pub fn word_at(bytes: &[u8], offset: usize) -> u64 {
    bytes
        .get(offset..)
        .and_then(<[u8]>::first_chunk)
        .map_or(0, |&word| u64::from_le_bytes(word))
}

impl Object<'_> {
    /// Of an array or a string.
    #[inline]
    pub fn length(&self) -> u32 {
        word_at(self.bytes, 8) as u32
    }

    /// Gives the offset and the value of each reference that is not null.
    #[inline]
    pub fn each_reference(&self, memory: &dyn Memory, mut found: impl FnMut(u64, u64)) {
        if self.size - 8 > self.bytes.len() as u64 {
            return self.each_far_reference(memory, &mut found);
        }
        let words = self.bytes.as_chunks::<8>().0;
        self.shape.each_run(self.size, |run| {
            for (index, &word) in words
                .iter()
                .enumerate()
                .take(run.end as usize / 8)
                .skip(run.start as usize / 8)
            {
                match u64::from_le_bytes(word) {
                    0 => {}
                    target => found(8 * index as u64, target),
                }
            }
        });
    }

    /// For an object of which `bytes` holds only the start.
    #[cold]
    fn each_far_reference(&self, memory: &dyn Memory, found: &mut dyn FnMut(u64, u64)) {
        let (mut start, mut window) = (0, Vec::new());
        self.shape.each_run(self.size, |run| {
            for offset in run.step_by(8) {
                if offset < start || offset + 8 > start + window.len() as u64 {
                    start = offset;
                    window.resize(WINDOW.min((self.size - offset) as usize), 0);
                    memory.fill(self.address + offset, &mut window);
                }
                match word_at(&window, (offset - start) as usize) {
                    0 => {}
                    target => found(offset, target),
                }
            }
        });
    }
}

/// A stretch that holds no object that we can read.
#[derive(Clone, Copy)]
struct Damage {
    len: u64,
    /// Whether the dump lacks it, as against holding nonsense.
    is_absent: bool,
}

#[derive(Default)]
struct Shapes {
    by_table: HashMap<u64, Option<&'static Shape>>,
    in_order: Vec<&'static Shape>,
}

pub struct Walker {
    pub memory: Arc<dyn Memory>,
    pub layout: Layout,
    pub string_table: u64,
    pub free_table: u64,
    sos: Sos,
    progress: Progress,
    shapes: Mutex<Shapes>,
    damage: Mutex<BTreeMap<u64, Damage>>,
}

/// What one thread reuses from region to region.
pub struct Cursor<'a> {
    walker: &'a Walker,
    window: Vec<u8>,
    recent: [Recent; RECENT],
}

/// Where the next object lies waits on this one's size, so what gives that is one load away, and not two.
#[derive(Clone, Copy, Default)]
struct Recent {
    table: u64,
    base_size: u64,
    stride: u64,
    shape: Option<&'static Shape>,
}

impl Recent {
    fn new(shape: &'static Shape) -> Self {
        Self {
            table: shape.table,
            base_size: shape.base_size,
            stride: shape.stride,
            shape: Some(shape),
        }
    }
}

impl Walker {
    pub fn new(passive: &Passive, progress: Progress) -> Result<Self> {
        let sos = passive.sos.clone();
        let layout = Layout::read(&sos)
            .ok()
            .filter(|layout| !layout.regions.is_empty())
            .context(NO_HEAP)?;
        let ((string_table, free_table), memory) = (
            sos.string_and_free_types()?,
            passive.snapshot.memory.clone(),
        );
        let (shapes, damage) = Default::default();
        Ok(Self {
            memory,
            layout,
            string_table,
            free_table,
            sos,
            progress,
            shapes,
            damage,
        })
    }

    /// `None` unless the runtime knows this address as a type's.
    pub fn shape(&self, table: u64) -> Option<&'static Shape> {
        let Shapes { by_table, in_order } = &mut *self.shapes.locked();
        *by_table.entry(table).or_insert_with(|| {
            let mut shape = Shape::read(&*self.memory, table, in_order.len())
                .filter(|_| self.sos.type_of(table).is_ok())?;
            shape.loader = self
                .sos
                .loader_handle(table)
                .and_then(|handle| self.memory.word(handle))
                .filter(|&loader| loader != 0);
            // A worker reads one target and ends, so a shape may as well live for good.
            in_order.push(Box::leak(Box::new(shape)));
            in_order.last().copied()
        })
    }

    /// Those that have been met so far, by their index.
    pub fn shapes(&self) -> Vec<&'static Shape> {
        self.shapes.locked().in_order.clone()
    }

    pub fn cursor(&self) -> Cursor<'_> {
        Cursor {
            walker: self,
            window: vec![0; WINDOW],
            recent: [Recent::default(); RECENT],
        }
    }

    /// Shows every object, free space too, to one of the states, and gives the states.
    pub fn walk<S: Default + Send>(
        &self,
        visit: impl Fn(&mut S, &Region, Object<'_>) + Sync,
    ) -> Result<Vec<S>> {
        self.share(
            self.layout.regions.iter().collect(),
            |state, cursor, region| {
                cursor.walk(region, |object| visit(state, region, object));
            },
        )
    }

    /// Hands the jobs out to threads that each have a state.
    pub fn share<J: Send, S: Default + Send>(
        &self,
        jobs: Vec<J>,
        work: impl Fn(&mut S, &mut Cursor<'_>, J) + Sync,
    ) -> Result<Vec<S>> {
        let (total, done, jobs) = (
            jobs.len(),
            AtomicUsize::new(0),
            Mutex::new(jobs.into_iter()),
        );
        let next = || jobs.locked().next();
        let take_part = || {
            let (mut state, mut cursor) = (S::default(), self.cursor());
            while let Some(job) = next() {
                work(&mut state, &mut cursor, job);
                (self.progress)(done.fetch_add(1, Ordering::Relaxed), total);
            }
            state
        };
        let count = std::thread::available_parallelism()
            .map_or(1, usize::from)
            .min(MAX_THREADS)
            .min(total);
        let states = std::thread::scope(|scope| {
            let others: Vec<_> = (1..count).map(|_| scope.spawn(take_part)).collect();
            let own = take_part();
            let joined = others.into_iter().map(|other| {
                other
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            });
            [own].into_iter().chain(joined).collect()
        });
        let absent: u64 = self
            .damage
            .locked()
            .values()
            .filter(|damage| damage.is_absent)
            .map(|damage| damage.len)
            .sum();
        ensure!(absent <= self.layout.bytes() / 10, NO_HEAP);
        Ok(states)
    }

    pub fn damage(&self) -> Vec<String> {
        let all = self.damage.locked();
        let Some((address, first)) = all.first_key_value() else {
            return Vec::new();
        };
        let cause = if first.is_absent {
            "is missing from the dump"
        } else {
            "is corrupt"
        };
        let others = if all.len() > 1 {
            format!(", and {} more are unreadable", all.len() - 1)
        } else {
            String::new()
        };
        let skipped = size(all.values().map(|damage| damage.len).sum());
        vec![format!(
            "the object at {address:#x} {cause}{others}: {skipped} of the heap were skipped"
        )]
    }

    /// Where the object after the one at `address` starts, if there is one at `address`.
    fn after(&self, address: u64, head: &[u8], region: &Region) -> Option<u64> {
        let table = Some(word_at(head, 0) & !7)
            .filter(|&table| table > 0xFFFF && self.layout.index_of(table).is_none())?;
        Some(address + room(self.shape(table)?.size(word_at(head, 8) as u32)))
            .filter(|&end| end <= region.objects.end)
    }

    /// Finds the next place, before `limit`, at which two objects follow each other.
    #[cold]
    fn skip_damage(&self, start: u64, limit: u64, region: &Region) -> u64 {
        let (mut window, mut is_blank) = (vec![0; WINDOW + 8], true);
        let is_boundary = |at: u64| {
            at == limit
                || self
                    .memory
                    .bytes(at, 16)
                    .is_some_and(|head| self.after(at, &head, region).is_some())
        };
        let found = (start..limit).step_by(WINDOW).find_map(|from| {
            self.memory.fill(from, &mut window);
            (from..limit.min(from + WINDOW as u64))
                .step_by(8)
                .find(|&at| {
                    let head = &window[(at - from) as usize..];
                    let is_object =
                        at > start && self.after(at, head, region).is_some_and(is_boundary);
                    is_blank &= is_object || word_at(head, 0) >> 32 == 0;
                    is_object
                })
        });
        let (end, is_absent) = (found.unwrap_or(limit), self.memory.word(start).is_none());
        // A thread that was paused while it allocated has taken the room, and has yet to write the type.
        let is_unborn = is_blank
            && !is_absent
            && end == limit
            && self.layout.gaps.iter().any(|gap| gap.start == end);
        if !is_unborn {
            self.damage.locked().insert(
                start,
                Damage {
                    len: end - start,
                    is_absent,
                },
            );
        }
        end
    }
}

#[inline]
fn room(size: u64) -> u64 {
    (size + 7) & !7
}

impl Cursor<'_> {
    #[inline]
    pub fn walk(&mut self, region: &Region, mut visit: impl FnMut(Object<'_>)) {
        let (mut at, end) = (region.objects.start, region.objects.end);
        let gaps = &self.walker.layout.gaps;
        let mut gaps = gaps[gaps.partition_point(|gap| gap.start < at)..].iter();
        while at < end {
            let gap = gaps
                .find(|gap| gap.start >= at)
                .filter(|gap| gap.start < end);
            let limit = gap.map_or(end, |gap| gap.start);
            while at < limit {
                at = self.walk_window(at, limit, region, &mut visit);
            }
            at = gap.filter(|gap| gap.start == at).map_or(at, |gap| gap.end);
        }
    }

    /// Gives the address at which to go on.
    #[inline]
    fn walk_window(
        &mut self,
        start: u64,
        limit: u64,
        region: &Region,
        visit: &mut impl FnMut(Object<'_>),
    ) -> u64 {
        let (walker, len) = (
            self.walker,
            WINDOW.min((limit - start).max(MIN_OBJECT) as usize),
        );
        let window = &mut self.window[..len];
        walker.memory.fill(start, window);
        let mut offset = 0;
        while let Some(head) = window.get(offset..).and_then(<[u8]>::first_chunk::<16>) {
            let (address, table) = (start + offset as u64, word_at(head, 0) & !7);
            let recent = &mut self.recent[(table >> 3 ^ table >> 12) as usize % RECENT];
            if recent.table != table {
                *recent = walker.shape(table).map(Recent::new).unwrap_or_default();
            }
            let Some(shape) = recent.shape else {
                return walker.skip_damage(address, limit, region);
            };
            let size = recent.base_size + recent.stride * u64::from(word_at(head, 8) as u32);
            let next = offset + room(size) as usize;
            if next > len {
                if start + next as u64 > region.objects.end {
                    return walker.skip_damage(address, limit, region);
                } else if offset > 0 {
                    break;
                }
            }
            visit(Object {
                address,
                size: size.max(MIN_OBJECT),
                shape,
                bytes: &window[offset..next.min(len)],
            });
            offset = next;
        }
        start + offset as u64
    }
}
