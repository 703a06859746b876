//! Feeds the reader arbitrary bytes as an assembly, a PDB and a single-file program.

#![no_main]
#![allow(
    dead_code,
    unused_imports,
    reason = "the product has no library, so its modules are compiled in whole"
)]

#[path = "../src/metadata/mod.rs"]
mod metadata;

use std::sync::Arc;

use metadata::bundle::{self, Host};
use metadata::ecma::Id;
use metadata::ecma::rows::{CustomAttribute, MethodSpec, TypeRef};
use metadata::ecma::signature;
use metadata::pdb::Pdb;
use metadata::symbols::{Assembly, Folder, MethodFilter};
use metadata::{Result, Source};

/// Answers every reference with the file itself, which makes cycles.
struct Mirror(Source);

impl Folder for Mirror {
    fn open(&self, _: &str) -> Option<Result<Source>> {
        Some(Ok(self.0.clone()))
    }
}

fn as_assembly(file: &Source) -> Result<()> {
    let Some(assembly) = Assembly::open(file.clone(), Arc::new(Mirror(file.clone())))? else {
        return Ok(());
    };
    let tables = &assembly.tables;
    let _ = assembly.is_reference();
    let _ = assembly.method_rows(
        &MethodFilter::default(),
        assembly.pdb().unwrap_or(None).as_ref(),
    );
    for (_, row) in tables.rows::<CustomAttribute>().flatten() {
        let _ = assembly
            .attribute(&row)
            .and_then(|attribute| assembly.arguments(attribute));
    }
    for (_, row) in tables.rows::<MethodSpec>().flatten() {
        let _ = tables
            .blob(row.instantiation)
            .and_then(signature::instantiation);
    }
    tables
        .ids::<TypeRef>()
        .take(8)
        .for_each(|id| drop(assembly.resolve(id.token())));
    Ok(())
}

fn as_pdb(file: &Source) -> Result<()> {
    let pdb = Pdb::parse(file)?;
    (1..100).for_each(|row| drop(pdb.start_of(Id::new(row))));
    Ok(())
}

fn as_program(file: &Source) -> Result<()> {
    if let Host::Bundle(entries) = bundle::identify(file)? {
        entries
            .iter()
            .take(4)
            .for_each(|entry| drop(entry.open(file)));
    }
    bundle::launched_dll(file).map(drop)
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = Source::from_bytes(bytes.to_vec());
    let _ = (as_assembly(&file), as_pdb(&file), as_program(&file));
});
