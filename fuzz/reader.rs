//! Feeds the reader arbitrary bytes as an assembly, a PDB, a single-file program and a type's name.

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
use metadata::ecma::rows::{CustomAttribute, MethodDef, MethodSpec, TypeRef};
use metadata::ecma::signature;
use metadata::names::{NameTree, Spelling};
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
    for id in tables.ids::<TypeRef>().take(8) {
        let _ = assembly.resolve(id.token());
    }
    for id in tables.ids::<MethodDef>().take(100) {
        let _ = assembly.local_types(id);
    }
    Ok(())
}

fn as_pdb(file: &Source) -> Result<()> {
    let pdb = Pdb::parse(file)?;
    for row in 1..100 {
        let _ = pdb.start_of(Id::new(row));
    }
    Ok(())
}

fn as_program(file: &Source) -> Result<()> {
    if let Host::Bundle(entries) = bundle::identify(file)? {
        for entry in entries.iter().take(4) {
            let _ = entry.open(file);
        }
    }
    bundle::launched_dll(file).map(drop)
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = Source::from_bytes(bytes.to_vec());
    let _ = as_assembly(&file);
    let _ = as_pdb(&file);
    let _ = as_program(&file);
    let _ = NameTree::parse(&String::from_utf8_lossy(bytes)).print(Spelling::ClrMd);
});
