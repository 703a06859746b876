//! Adds up a recording's events by their stacks, as they stream past.

use foldhash::HashMap;

use super::code_map::CodeMap;
use super::collections::CollectionLog;
use super::samples::Samples;
use crate::runtime::nettrace::{
    Allocation, Event, Header, Meaning, RuntimeEvent, StackId, Tables, Utf16,
};

/// Amounts by the bytes of a type's name, and then by stack.
#[derive(Default)]
pub struct ByType(HashMap<Box<[u8]>, HashMap<StackId, f64>>);

impl ByType {
    fn add(&mut self, type_name: Utf16<'_>, stack: StackId, amount: f64) {
        let by_stack = match self.0.get_mut(type_name.0) {
            Some(known) => known,
            None => self.0.entry(type_name.0.into()).or_default(),
        };
        *by_stack.entry(stack).or_default() += amount;
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Each type's name with each of its stacks and amounts.
    pub fn entries(&self) -> impl Iterator<Item = (String, StackId, f64)> {
        self.0.iter().flat_map(|(name, by_stack)| {
            let name = Utf16(name).decode();
            by_stack
                .iter()
                .map(move |(&stack, &amount)| (name.clone(), stack, amount))
        })
    }
}

pub struct Tally<'a> {
    pointer_size: usize,
    pub code: CodeMap,
    pub samples: Samples<'a>,
    pub collections: CollectionLog,
    pub allocation_ticks: ByType,
    pub allocation_samples: ByType,
    pub exceptions: ByType,
    /// The ticks that have been waited for locks, by stack.
    pub contention: HashMap<StackId, u64>,
    /// By thread, since when and where it waits for a lock.
    contending: HashMap<u64, (u64, StackId)>,
    pub starvations: u64,
    pub malformed_events: u64,
    /// The time of the last event that tells what the program does.
    pub last_ticks: u64,
}

impl<'a> Tally<'a> {
    pub fn new(header: &Header, samples: Samples<'a>) -> Self {
        Self {
            pointer_size: header.pointer_size,
            code: CodeMap::default(),
            samples,
            collections: CollectionLog::default(),
            allocation_ticks: ByType::default(),
            allocation_samples: ByType::default(),
            exceptions: ByType::default(),
            contention: HashMap::default(),
            contending: HashMap::default(),
            starvations: 0,
            malformed_events: 0,
            last_ticks: header.start_ticks,
        }
    }

    /// Nearly all events are samples, so those take the shortest way.
    #[inline]
    pub fn add(&mut self, tables: &Tables, event: Event<'_>) {
        match event.meaning {
            Meaning::Sample => {
                self.last_ticks = self.last_ticks.max(event.ticks);
                self.samples.add(&event, tables, &self.code);
            }
            Meaning::Other => {}
            _ => self.add_other(event),
        }
    }

    fn add_other(&mut self, event: Event<'_>) {
        let Event {
            thread,
            ticks,
            stack,
            ..
        } = event;
        let Some(parsed) = RuntimeEvent::parse(event.meaning, event.payload, self.pointer_size)
        else {
            self.malformed_events += 1;
            return;
        };
        if !event.meaning.is_about_code() {
            self.last_ticks = self.last_ticks.max(ticks);
        }
        match parsed {
            RuntimeEvent::CollectionStart { generation } => {
                self.collections.collection_starts(ticks, generation)
            }
            RuntimeEvent::CollectorsPause => self.collections.pause_begins(thread, ticks),
            RuntimeEvent::SuspensionEnd => self.collections.suspension_ends(thread, ticks),
            RuntimeEvent::AllocationTick(Allocation { type_name, bytes }) => {
                self.allocation_ticks.add(type_name, stack, bytes)
            }
            RuntimeEvent::AllocationSample(Allocation { type_name, bytes }) => {
                self.allocation_samples.add(type_name, stack, bytes)
            }
            RuntimeEvent::Exception { type_name } => self.exceptions.add(type_name, stack, 1.0),
            RuntimeEvent::ContentionStart => drop(self.contending.insert(thread, (ticks, stack))),
            RuntimeEvent::ContentionEnd => self.end_contention(thread, ticks),
            RuntimeEvent::PoolStarved => self.starvations += 1,
            RuntimeEvent::Method(code) => self.code.add_method(thread, &code),
            RuntimeEvent::MapAfterMethod(map) => self.code.add_map_after_method(thread, map),
            RuntimeEvent::MapBeforeMethod(map) => self.code.add_map_before_method(thread, map),
            RuntimeEvent::Module(module) => self.code.add_module(&module),
            RuntimeEvent::Other => {}
        }
    }

    fn end_contention(&mut self, thread: u64, end: u64) {
        if let Some((start, stack)) = self.contending.remove(&thread) {
            let waited = self.contention.entry(stack).or_default();
            *waited = waited.saturating_add(end.saturating_sub(start));
        }
    }

    /// Counts the waits for locks that have not ended, up to the end of the recording.
    pub fn close(&mut self) {
        let threads: Vec<_> = self.contending.keys().copied().collect();
        for thread in threads {
            self.end_contention(thread, self.last_ticks);
        }
    }
}
