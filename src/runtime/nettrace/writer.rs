//! Writes the events of several streams of one process as one stream.
//!
//! It has no sequence point before its end. So its events may come in any order, and each stack is written once.

use std::io::{self, Write};

use foldhash::HashMap;

use super::fields::push_varint;
use super::header::{
    BEGIN_OBJECT, COMPRESSED, END_OBJECT, EVENT_BLOCK, Header, MAGIC, METADATA_BLOCK, NULL,
    SEQUENCE_POINT_BLOCK, SERIALIZER, STACK_BLOCK, TRACE, has,
};
use super::reader::Event;
use super::tables::{StackId, Tables};

const TRACE_VERSION: u32 = 4;
const BLOCK_VERSION: u32 = 2;
const BLOCK_SIZE: usize = 100_000;
/// The size of a block's header, with that size itself, the flags and two timestamps.
const BLOCK_HEADER_SIZE: u16 = 20;

/// All of its events must have been read with the same tables.
pub struct Writer<W> {
    sink: W,
    position: usize,
    written_kinds: usize,
    written_stacks: usize,
    block: EventBlock,
    /// For each thread that has captured events, their number.
    sequences: HashMap<u64, u32>,
    latest_ticks: u64,
}

/// The events of the next block, and the header of the last of them.
#[derive(Default)]
struct EventBlock {
    bytes: Vec<u8>,
    earliest_ticks: Option<u64>,
    kind: Option<u32>,
    /// The capturing thread, and the sequence number.
    capture: (u64, u32),
    thread: u64,
    stack: StackId,
    ticks: u64,
    payload_size: usize,
}

impl<W: Write> Writer<W> {
    pub fn begin(sink: W, header: &Header) -> io::Result<Self> {
        let mut writer = Self {
            sink,
            position: 0,
            written_kinds: 0,
            // The empty stack has the id 0, and needs no entry.
            written_stacks: 1,
            block: EventBlock::default(),
            sequences: HashMap::default(),
            latest_ticks: header.start_ticks,
        };
        writer.write(&[MAGIC, &(SERIALIZER.len() as u32).to_le_bytes(), SERIALIZER])?;
        writer.begin_object(TRACE, TRACE_VERSION)?;
        writer.write(&[&header.bytes, &[END_OBJECT]])?;
        Ok(writer)
    }

    pub fn add(&mut self, tables: &Tables, event: Event<'_>) -> io::Result<()> {
        let sequence = self.sequences.entry(event.capture_thread).or_default();
        *sequence = sequence.wrapping_add(1);
        self.block.add(event, *sequence);
        self.latest_ticks = self.latest_ticks.max(event.ticks);
        if self.block.bytes.len() >= BLOCK_SIZE {
            self.flush(tables)?;
        }
        Ok(())
    }

    /// Ends the stream. The events that its sources had lost are stated as those of a thread with the id 0.
    pub fn finish(mut self, tables: &Tables, lost_events: u64) -> io::Result<W> {
        self.flush(tables)?;
        let lost = u32::try_from(lost_events).unwrap_or(u32::MAX);
        let own = self.sequences.entry(0).or_default();
        *own = own.saturating_add(lost);
        let mut point = self.latest_ticks.to_le_bytes().to_vec();
        point.extend((self.sequences.len() as u32).to_le_bytes());
        for (thread, sequence) in &self.sequences {
            point.extend(thread.to_le_bytes());
            point.extend(sequence.to_le_bytes());
        }
        self.write_block(SEQUENCE_POINT_BLOCK, &[&point])?;
        self.write(&[&[NULL]])?;
        Ok(self.sink)
    }

    /// Writes the waiting events, after the kinds and the stacks that are new.
    fn flush(&mut self, tables: &Tables) -> io::Result<()> {
        let block = std::mem::take(&mut self.block);
        let Some(earliest_ticks) = block.earliest_ticks else {
            return Ok(());
        };
        let header = [
            &BLOCK_HEADER_SIZE.to_le_bytes()[..],
            &COMPRESSED.to_le_bytes(),
            &earliest_ticks.to_le_bytes(),
            &self.latest_ticks.to_le_bytes(),
        ]
        .concat();
        self.write_new_kinds(tables, &header)?;
        self.write_new_stacks(tables)?;
        self.write_block(EVENT_BLOCK, &[&header, &block.bytes])
    }

    fn write_new_kinds(&mut self, tables: &Tables, block_header: &[u8]) -> io::Result<()> {
        const NO_TICKS: u8 = 0;
        let mut records = Vec::new();
        for (number, kind) in tables.kinds.iter().enumerate().skip(self.written_kinds) {
            let id = id_of_kind(number as u32).to_le_bytes();
            records.extend([has::PAYLOAD_SIZE, NO_TICKS]);
            push_varint(&mut records, (id.len() + kind.description.len()) as u64);
            records.extend(id);
            records.extend(&kind.description);
        }
        self.written_kinds = tables.kinds.len();
        if records.is_empty() {
            return Ok(());
        }
        self.write_block(METADATA_BLOCK, &[block_header, &records])
    }

    fn write_new_stacks(&mut self, tables: &Tables) -> io::Result<()> {
        const STACKS_PER_BLOCK: usize = 1000;
        for stacks in tables.stacks[self.written_stacks..].chunks(STACKS_PER_BLOCK) {
            let mut block = (self.written_stacks as u32).to_le_bytes().to_vec();
            block.extend((stacks.len() as u32).to_le_bytes());
            for stack in stacks {
                block.extend((stack.len() as u32).to_le_bytes());
                block.extend(stack.iter());
            }
            self.written_stacks += stacks.len();
            self.write_block(STACK_BLOCK, &[&block])?;
        }
        Ok(())
    }

    fn write_block(&mut self, name: &[u8], parts: &[&[u8]]) -> io::Result<()> {
        self.begin_object(name, BLOCK_VERSION)?;
        let size: usize = parts.iter().map(|part| part.len()).sum();
        self.write(&[&(size as u32).to_le_bytes()])?;
        let padding = self.position.next_multiple_of(4) - self.position;
        self.write(&[&[0; 3][..padding]])?;
        self.write(parts)?;
        self.write(&[&[END_OBJECT]])
    }

    /// Writes the start of an object and its type, whose version is also that of the oldest reader.
    fn begin_object(&mut self, name: &[u8], version: u32) -> io::Result<()> {
        let version = version.to_le_bytes();
        let len = (name.len() as u32).to_le_bytes();
        self.write(&[
            &[BEGIN_OBJECT, BEGIN_OBJECT, NULL],
            &version,
            &version,
            &len,
            name,
            &[END_OBJECT],
        ])
    }

    fn write(&mut self, parts: &[&[u8]]) -> io::Result<()> {
        for part in parts {
            self.sink.write_all(part)?;
            self.position += part.len();
        }
        Ok(())
    }
}

/// The id 0 is that of the metadata records themselves.
fn id_of_kind(number: u32) -> u32 {
    number + 1
}

impl EventBlock {
    /// Adds an event, with those fields of its header that differ from the last event's.
    fn add(&mut self, event: Event<'_>, sequence: u32) {
        const NO_PROCESSOR: u64 = 0;
        let start = self.bytes.len();
        self.bytes.push(0);
        let skipped = sequence.wrapping_sub(self.capture.1).wrapping_sub(1);
        let is_same_run = event.capture_thread == self.capture.0 && skipped == 0;
        let mut add_field = |flag: u8, is_needed: bool, numbers: &[u64]| {
            if is_needed {
                self.bytes[start] |= flag;
                for &number in numbers {
                    push_varint(&mut self.bytes, number);
                }
            }
        };
        add_field(
            has::KIND,
            self.kind != Some(event.kind),
            &[id_of_kind(event.kind).into()],
        );
        add_field(
            has::CAPTURE_THREAD,
            !is_same_run,
            &[skipped.into(), event.capture_thread, NO_PROCESSOR],
        );
        add_field(has::THREAD, event.thread != self.thread, &[event.thread]);
        add_field(has::STACK, event.stack != self.stack, &[event.stack.into()]);
        add_field(0, true, &[event.ticks.wrapping_sub(self.ticks)]);
        let size = event.payload.len();
        add_field(has::PAYLOAD_SIZE, size != self.payload_size, &[size as u64]);
        self.bytes.extend(event.payload);

        self.earliest_ticks = Some(self.earliest_ticks.unwrap_or(u64::MAX).min(event.ticks));
        self.kind = Some(event.kind);
        self.capture = (event.capture_thread, sequence);
        self.thread = event.thread;
        self.stack = event.stack;
        self.ticks = event.ticks;
        self.payload_size = size;
    }
}
