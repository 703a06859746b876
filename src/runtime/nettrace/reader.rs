//! Reads a NetTrace stream a block at a time.

use std::io::Read;

use foldhash::HashMap;

use super::error::{Error, Result};
use super::events::Meaning;
use super::fields::Fields;
use super::header::{
    BEGIN_OBJECT, COMPRESSED, END_OBJECT, EVENT_BLOCK, Header, MAGIC, METADATA_BLOCK, NULL,
    SEQUENCE_POINT_BLOCK, SERIALIZER, STACK_BLOCK, TRACE, has,
};
use super::tables::{StackId, Tables};

/// The newest versions of the stream and of its blocks that are understood.
const TRACE_VERSION: u32 = 5;
const BLOCK_VERSION: u32 = 2;
/// The runtime's blocks have about 100 KB.
const MAX_BLOCK: usize = 64 << 20;
const MAX_TYPE_NAME: usize = 64;
/// How far a stream's own ids of kinds and stacks may lie beyond those that it has used.
const MAX_ID_GAP: usize = 1 << 16;

#[derive(Clone, Copy)]
pub struct Event<'block> {
    pub meaning: Meaning,
    pub(super) kind: u32,
    /// The thread that the event is about.
    pub thread: u64,
    /// The thread that has written it. That of a sample is the sampler's.
    pub(super) capture_thread: u64,
    pub ticks: u64,
    pub stack: StackId,
    pub payload: &'block [u8],
}

pub struct Reader<R> {
    pub header: Header,
    source: Source<R>,
    block: Vec<u8>,
    ids: StreamIds,
}

/// A stream, and how much of it has been read.
struct Source<R> {
    bytes: R,
    position: u64,
}

/// What gives the numbers in one stream their meaning.
#[derive(Default)]
struct StreamIds {
    /// By the stream's own id, the number of each kind in the tables, and its meaning.
    kinds: Vec<Option<(u32, Meaning)>>,
    /// By the stream's own id, the number of each stack in the tables. A sequence point ends their validity.
    stacks: Vec<Option<StackId>>,
    /// The id that the first of `stacks` has.
    first_stack: u64,
    /// For each thread that writes events, the sequence number of its last.
    sequences: HashMap<u64, u32>,
    lost_events: u64,
}

/// The fields of an event's header that matter here.
#[derive(Default)]
struct EventHeader {
    kind: u64,
    sequence: u32,
    capture_thread: u64,
    thread: u64,
    stack: u64,
    ticks: u64,
    payload_size: usize,
}

impl<R: Read> Reader<R> {
    pub fn open(bytes: R) -> Result<Self> {
        let mut source = Source { bytes, position: 0 };
        match source.array() {
            Ok(magic) if magic == *MAGIC => {}
            Ok(_) | Err(Error::Cut) => return Err(Error::Foreign),
            Err(other) => return Err(other),
        }
        // Where older streams have the length of the serializer's name, version 6 and later have 0, and their version.
        match source.u32()? {
            0 => return Err(Error::Newer(source.u32()?)),
            len if len as usize == SERIALIZER.len() && source.array()? == *SERIALIZER => {}
            _ => return Err(Error::Damaged("its header")),
        }
        let (name, version) = source.object_type()?.ok_or(Error::Damaged("its header"))?;
        if version > TRACE_VERSION {
            return Err(Error::Newer(version));
        }
        let header = Header::parse(source.array()?).filter(|_| name == TRACE);
        let header = header.ok_or(Error::Damaged("its header"))?;
        source.expect(END_OBJECT)?;
        Ok(Self {
            header,
            source,
            block: Vec::new(),
            ids: StreamIds::default(),
        })
    }

    /// How many events the runtime has dropped so far, since its buffers were full.
    pub fn lost_events(&self) -> u64 {
        self.ids.lost_events
    }

    /// Reads the rest of the stream, and calls `visit` for each event. After an error, the events before it have been
    /// visited.
    pub fn read(
        &mut self,
        tables: &mut Tables,
        mut visit: impl FnMut(&Tables, Event<'_>),
    ) -> Result<()> {
        while let Some((name, version)) = self.source.object_type()? {
            if version > BLOCK_VERSION {
                return Err(Error::Damaged("the version of a block"));
            }
            self.source.block(&mut self.block)?;
            let block = Fields(&self.block);
            match &name[..] {
                EVENT_BLOCK => self
                    .ids
                    .read_events(block, tables, &mut visit)
                    .ok_or(Error::Damaged("an event")),
                METADATA_BLOCK => self
                    .ids
                    .read_kinds(block, tables)
                    .ok_or(Error::Damaged("the description of an event")),
                STACK_BLOCK => self
                    .ids
                    .read_stacks(block, tables)
                    .ok_or(Error::Damaged("a stack")),
                SEQUENCE_POINT_BLOCK => self
                    .ids
                    .read_sequence_point(block)
                    .ok_or(Error::Damaged("a sequence point")),
                _ => Err(Error::Damaged("the type of a block")),
            }?;
        }
        Ok(())
    }
}

impl<R: Read> Source<R> {
    fn fill(&mut self, buffer: &mut [u8]) -> Result<()> {
        self.bytes.read_exact(buffer)?;
        self.position += buffer.len() as u64;
        Ok(())
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut array = [0; N];
        self.fill(&mut array)?;
        Ok(array)
    }

    fn u32(&mut self) -> Result<u32> {
        self.array().map(u32::from_le_bytes)
    }

    fn expect(&mut self, tag: u8) -> Result<()> {
        if self.array()? == [tag] {
            Ok(())
        } else {
            Err(Error::Damaged("the frame of a block"))
        }
    }

    /// The name of the next object's type, and the oldest version of a reader that understands it.
    /// Gives `None` at the end of the stream.
    fn object_type(&mut self) -> Result<Option<(Vec<u8>, u32)>> {
        match self.array()? {
            [NULL] => return Ok(None),
            [BEGIN_OBJECT] => {}
            _ => return Err(Error::Damaged("the frame of a block")),
        }
        self.expect(BEGIN_OBJECT)?;
        self.expect(NULL)?;
        let _own_version = self.u32()?;
        let oldest_reader = self.u32()?;
        let len = self.u32()? as usize;
        if len > MAX_TYPE_NAME {
            return Err(Error::Damaged("the type of a block"));
        }
        let mut name = vec![0; len];
        self.fill(&mut name)?;
        self.expect(END_OBJECT)?;
        Ok(Some((name, oldest_reader)))
    }

    /// Reads a block's content, which follows its size and starts at a multiple of four.
    fn block(&mut self, content: &mut Vec<u8>) -> Result<()> {
        let size = self.u32()? as usize;
        if size > MAX_BLOCK {
            return Err(Error::Damaged("the size of a block"));
        }
        let padding = self.position.next_multiple_of(4) - self.position;
        self.fill(&mut [0; 3][..padding as usize])?;
        content.resize(size, 0);
        self.fill(content)?;
        self.expect(END_OBJECT)
    }
}

/// Each of these gives `None` for a block that is malformed.
impl StreamIds {
    fn read_events(
        &mut self,
        block: Fields<'_>,
        tables: &Tables,
        visit: &mut impl FnMut(&Tables, Event<'_>),
    ) -> Option<()> {
        // The map of sequence numbers is consulted only where one thread's run of events ends.
        let mut last = None;
        let result = for_each_blob(block, |header, payload| {
            if last != Some((header.capture_thread, header.sequence.wrapping_sub(1))) {
                self.sequences.extend(last);
                self.note_written(header.capture_thread, header.sequence.wrapping_sub(1));
            }
            last = Some((header.capture_thread, header.sequence));
            let (kind, meaning) = (*self.kinds.get(header.kind as usize)?)?;
            let stack = match header.stack {
                0 => 0,
                id => {
                    (*self
                        .stacks
                        .get(id.checked_sub(self.first_stack)? as usize)?)?
                }
            };
            let event = Event {
                meaning,
                kind,
                thread: header.thread,
                capture_thread: header.capture_thread,
                ticks: header.ticks,
                stack,
                payload,
            };
            visit(tables, event);
            Some(())
        });
        self.sequences.extend(last);
        result
    }

    /// Notes that a thread has written events up to a sequence number. Those that have not been seen are lost.
    /// A lower number than before is that of a new thread with an old one's id.
    fn note_written(&mut self, thread: u64, sequence: u32) {
        let seen = self.sequences.entry(thread).or_default();
        self.lost_events += u64::from(sequence.saturating_sub(*seen));
        *seen = sequence;
    }

    fn read_kinds(&mut self, block: Fields<'_>, tables: &mut Tables) -> Option<()> {
        for_each_blob(block, |_, payload| {
            let mut fields = Fields(payload);
            let id = fields.u32()? as usize;
            let kind = tables.add_kind(fields.0)?;
            *slot(&mut self.kinds, id)? = Some((kind, tables.kinds[kind as usize].meaning));
            Some(())
        })
    }

    fn read_stacks(&mut self, mut block: Fields<'_>, tables: &mut Tables) -> Option<()> {
        let first = u64::from(block.u32()?);
        if self.stacks.is_empty() {
            self.first_stack = first;
        }
        for id in first..first + u64::from(block.u32()?) {
            let size = block.u32()? as usize;
            let stack = tables.add_stack(block.bytes(size)?);
            *slot(&mut self.stacks, id.checked_sub(self.first_stack)? as usize)? = Some(stack);
        }
        Some(())
    }

    fn read_sequence_point(&mut self, mut block: Fields<'_>) -> Option<()> {
        let _ticks = block.u64()?;
        for _ in 0..block.u32()? {
            let (thread, sequence) = (block.u64()?, block.u32()?);
            if self
                .sequences
                .get(&thread)
                .is_none_or(|&seen| seen < sequence)
            {
                self.note_written(thread, sequence);
            }
        }
        self.stacks.clear();
        Some(())
    }
}

/// The place for an id in a list, which grows to hold it. An id that lies far out has none.
fn slot<T: Clone>(list: &mut Vec<Option<T>>, index: usize) -> Option<&mut Option<T>> {
    if (list.len()..list.len() + MAX_ID_GAP).contains(&index) {
        list.resize(index + 1, None);
    }
    list.get_mut(index)
}

/// Calls `visit` with the header and the payload of each event in a block of events or of metadata.
#[inline]
fn for_each_blob<'block>(
    mut block: Fields<'block>,
    mut visit: impl FnMut(&EventHeader, &'block [u8]) -> Option<()>,
) -> Option<()> {
    let header_size = usize::from(block.u16()?);
    let is_compressed = block.u16()? & COMPRESSED != 0;
    block.bytes(header_size.checked_sub(2 * size_of::<u16>())?)?;
    let mut header = EventHeader::default();
    while !block.0.is_empty() {
        let payload = if is_compressed {
            header.read_compressed(&mut block)?
        } else {
            header.read_plain(&mut block)?
        };
        visit(&header, payload)?;
    }
    Some(())
}

const GUID_SIZE: usize = 16;

/// Each of these reads the next event's header over this one, and gives its payload.
impl EventHeader {
    #[inline]
    fn read_compressed<'block>(&mut self, block: &mut Fields<'block>) -> Option<&'block [u8]> {
        let flags = block.u8()?;
        if flags & has::KIND != 0 {
            self.kind = block.varint()?;
        }
        if flags & has::CAPTURE_THREAD != 0 {
            self.sequence = self.sequence.wrapping_add(block.varint()? as u32);
            self.capture_thread = block.varint()?;
            let _processor = block.varint()?;
        }
        self.sequence = self.sequence.wrapping_add(1);
        if flags & has::THREAD != 0 {
            self.thread = block.varint()?;
        }
        if flags & has::STACK != 0 {
            self.stack = block.varint()?;
        }
        self.ticks = self.ticks.wrapping_add(block.varint()?);
        if flags & has::ACTIVITY != 0 {
            block.bytes(GUID_SIZE)?;
        }
        if flags & has::RELATED_ACTIVITY != 0 {
            block.bytes(GUID_SIZE)?;
        }
        if flags & has::PAYLOAD_SIZE != 0 {
            self.payload_size = block.varint()? as usize;
        }
        block.bytes(self.payload_size)
    }

    fn read_plain<'block>(&mut self, block: &mut Fields<'block>) -> Option<&'block [u8]> {
        const IS_SORTED: u32 = 1 << 31;
        let _size = block.u32()?;
        self.kind = (block.u32()? & !IS_SORTED).into();
        self.sequence = block.u32()?;
        self.thread = block.u64()?;
        self.capture_thread = block.u64()?;
        let _processor = block.u32()?;
        self.stack = block.u32()?.into();
        self.ticks = block.u64()?;
        block.bytes(2 * GUID_SIZE)?;
        let size = block.u32()? as usize;
        block.bytes(size.next_multiple_of(4))?.get(..size)
    }
}
