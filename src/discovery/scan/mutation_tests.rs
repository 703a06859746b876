//! Seeded damage to the sample's files: any answer will do, but never a panic.

use std::sync::Arc;

use super::Options;
use super::builds::Build;
use crate::discovery::contract;
use crate::metadata::symbols::{Assembly, Folder, MethodFilter};
use crate::metadata::{Result, Source};

/// A folder that holds these bytes as every PDB, and no other file.
struct OnlyPdb(Vec<u8>);

impl Folder for OnlyPdb {
    fn open(&self, name: &str) -> Option<Result<Source>> {
        name.ends_with(".pdb")
            .then(|| Ok(Source::from_bytes(self.0.clone())))
    }
}

/// Runs every reader on an assembly and its PDB. Gives the number of members that have a source line.
fn read_everything(dll: Vec<u8>, pdb: Vec<u8>) -> Result<usize> {
    let Some(assembly) = Assembly::open(Source::from_bytes(dll), Arc::new(OnlyPdb(pdb)))? else {
        return Ok(0);
    };
    let listing = assembly.method_rows(
        &MethodFilter::default(),
        assembly.pdb().unwrap_or(None).as_ref(),
    );
    let build = Build::read(
        &assembly,
        "Bookshelf.dll".into(),
        Options {
            source_lines: true,
            ..Options::default()
        },
    )?;
    contract::read(
        &assembly,
        String::new(),
        contract::Options {
            facts: true,
            bindings: true,
            ..contract::Options::default()
        },
    );
    listing?;
    Ok(build
        .candidates
        .iter()
        .flat_map(|each| &each.class.members)
        .filter(|member| member.source.is_some())
        .count())
}

/// Overwrites a few random places with what is likely to upset a reader.
fn damaged(mut bytes: Vec<u8>, random: &mut fastrand::Rng) -> Vec<u8> {
    for _ in 0..random.usize(1..=6) {
        let at = random.usize(..bytes.len() - 4);
        match random.u8(..4) {
            0 => bytes[at] = random.u8(..),
            1 => bytes[at] ^= 1 << random.u8(..8),
            2 => bytes[at..at + 2].copy_from_slice(&random.u16(..64).to_le_bytes()),
            _ => bytes[at..at + 4].fill(random.choice([0x00, 0x7F, 0xFF]).unwrap()),
        }
    }
    bytes
}

fn sample(ending: &str) -> Vec<u8> {
    std::fs::read(kit::repo("fixtures/sample/Bookshelf").with_extension(ending)).unwrap()
}

/// Damages the assembly in each round, and the PDB in a sixth as many.
fn assert_survives(rounds: usize) {
    let dll = sample("dll");
    let pdb = sample("pdb");
    assert_eq!(read_everything(dll.clone(), pdb.clone()).unwrap(), 7);
    let mut random = fastrand::Rng::with_seed(335);
    let mut refused = 0;
    for _ in 0..rounds {
        if read_everything(damaged(dll.clone(), &mut random), pdb.clone()).is_err() {
            refused += 1;
        }
    }
    let expected = rounds / 10..rounds * 9 / 10;
    assert!(
        expected.contains(&refused),
        "{refused} refused: the damage no longer reaches the reader"
    );
    for _ in 0..rounds / 6 {
        assert!(
            read_everything(dll.clone(), damaged(pdb.clone(), &mut random)).is_ok(),
            "a PDB spoiled its assembly"
        );
    }
}

#[test]
fn damaged_files_give_an_answer_or_an_error() {
    assert_survives(400);
}

#[test]
#[ignore = "slow: .ci/full runs it"]
fn thousands_of_damaged_files_give_an_answer_or_an_error() {
    assert_survives(3000);
}

#[test]
fn every_truncation_is_refused() {
    let dll = sample("dll");
    for len in (0..dll.len()).step_by(37) {
        assert!(
            read_everything(dll[..len].to_vec(), Vec::new()).is_err(),
            "{len} bytes were accepted"
        );
    }
}
