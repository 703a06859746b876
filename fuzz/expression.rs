//! Feeds the expression parser arbitrary text.

#![no_main]
#![allow(
    dead_code,
    unused_imports,
    reason = "the product has no library, so its modules are compiled in whole"
)]

#[path = "../src/runtime/inspect/expression/syntax/mod.rs"]
mod syntax;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    let _ = syntax::parse(&text);
    let _ = syntax::parse_template(&text);
});
