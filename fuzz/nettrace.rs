//! Feeds the NetTrace reader arbitrary bytes, and checks that what it reads can be written and read again.

#![no_main]
#![allow(
    dead_code,
    unused_imports,
    reason = "the product has no library, so its modules are compiled in whole"
)]

#[path = "../src/runtime/nettrace/mod.rs"]
mod nettrace;

use nettrace::{Reader, RuntimeEvent, Tables, Writer};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(mut reader) = Reader::open(bytes) else {
        return;
    };
    let header = reader.header.clone();
    let mut writer = Writer::begin(Vec::new(), &header).unwrap();
    let mut tables = Tables::default();
    let mut written = Vec::new();
    let _ = reader.read(&mut tables, |tables, event| {
        let _ = RuntimeEvent::parse(event.meaning, event.payload, header.pointer_size);
        let _ = header.seconds(event.ticks);
        let stack: Vec<_> = tables.addresses(event.stack, header.pointer_size).collect();
        written.push((event.thread, event.ticks, stack));
        writer.add(tables, event).unwrap();
    });
    let copy = writer.finish(&tables, reader.lost_events()).unwrap();

    let mut read = Vec::new();
    let mut reader = Reader::open(&copy[..]).unwrap();
    let result = reader.read(&mut Tables::default(), |tables, event| {
        let stack: Vec<_> = tables.addresses(event.stack, header.pointer_size).collect();
        read.push((event.thread, event.ticks, stack));
    });
    assert!(result.is_ok() && read == written);
});
