//! The value that a call has just returned, read from the registers in which the calling convention leaves it.
//!
//! ICorDebug can read such a value too, but not a struct, and so not even a `decimal`.

use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};

use super::location::{Location, scalar_size};
use super::types::Type;
use super::value::Value;
use crate::metadata::ecma::{Primitive, signature};
use crate::runtime::clr::ResultRegisters;

const WORD: usize = 8;
/// The size of the largest struct that is returned in registers.
const TWO_WORDS: usize = 2 * WORD;
const UNKNOWN_CONVENTION: &str = "a struct of this kind cannot be read after its return";

/// A number or a reference inside a struct.
struct Leaf {
    offset: usize,
    size: usize,
    is_float: bool,
}

impl Value {
    /// The result of a method that is declared to return `ty`. `registers` are those at the return address.
    pub fn returned(ty: &Type, registers: &ResultRegisters) -> Result<Self> {
        let location = locate(ty, registers)?;
        Ok(Self::at(&ty.target, move || Ok(location.clone())))
    }

    /// The variable that a method has returned a `ref` to.
    pub fn returned_by_reference(ty: &Type, registers: &ResultRegisters) -> Self {
        let location = in_memory(ty, registers);
        Self::at(&ty.target, move || Ok(location.clone()))
    }
}

fn locate(ty: &Type, registers: &ResultRegisters) -> Result<Location> {
    if let Some(leaf) = as_leaf(ty, 0) {
        let word = if leaf.is_float {
            registers.floats[0]
        } else {
            registers.integers[0]
        };
        return Ok(in_words(ty, &[word], leaf.size));
    }
    let word_count = word_count(ty)?;
    if word_count * WORD > TWO_WORDS {
        // On x64 the callee hands back the address of the caller's buffer. On arm64 that address is lost.
        ensure!(cfg!(target_arch = "x86_64"), UNKNOWN_CONVENTION);
        return Ok(in_memory(ty, registers));
    }
    let leaves = leaves_of(ty, 0)?;
    let size = size_of_struct(&leaves);
    if cfg!(target_arch = "aarch64") {
        // A struct of nothing but floats has a register for each of them.
        ensure!(leaves.iter().any(|leaf| !leaf.is_float), UNKNOWN_CONVENTION);
        Ok(in_words(ty, &registers.integers, size))
    } else if !cfg!(windows) {
        Ok(in_words(ty, &system_v_words(&leaves, registers)?, size))
    } else if size.is_power_of_two() && size <= WORD {
        Ok(in_words(ty, &registers.integers, size))
    } else {
        Ok(in_memory(ty, registers))
    }
}

fn in_memory(ty: &Type, registers: &ResultRegisters) -> Location {
    Location::Memory {
        ty: ty.clone(),
        address: registers.integers[0],
    }
}

fn in_words(ty: &Type, words: &[u64], size: usize) -> Location {
    let bytes = words.iter().flat_map(|word| word.to_le_bytes());
    Location::Computed {
        ty: ty.clone(),
        bytes: bytes.take(size).collect::<Rc<[u8]>>(),
    }
}

/// The System V convention gives each word of a struct the next floating-point register if that word holds only
/// floats, and otherwise the next integer register.
fn system_v_words(leaves: &[Leaf], registers: &ResultRegisters) -> Result<Vec<u64>> {
    let mut integers = registers.integers.into_iter();
    let mut floats = registers.floats.into_iter();
    let mut words = Vec::new();
    for index in 0..size_of_struct(leaves).div_ceil(WORD) {
        let inside: Vec<_> = leaves
            .iter()
            .filter(|leaf| leaf.offset / WORD == index)
            .collect();
        ensure!(!inside.is_empty(), UNKNOWN_CONVENTION);
        let word = if inside.iter().all(|leaf| leaf.is_float) {
            floats.next()
        } else {
            integers.next()
        };
        words.push(word.context(UNKNOWN_CONVENTION)?);
    }
    Ok(words)
}

/// The leaf that a value of this type is, unless the type is a struct with fields of its own.
fn as_leaf(ty: &Type, offset: usize) -> Option<Leaf> {
    let size = if ty.is_value_type() || ty.scalar_type().is_some() {
        scalar_size(ty).filter(|&size| size <= WORD)?
    } else {
        WORD
    };
    Some(Leaf {
        offset,
        size,
        is_float: matches!(ty.primitive, Some(Primitive::Single | Primitive::Double)),
    })
}

/// How many words a struct takes.
fn word_count(ty: &Type) -> Result<usize> {
    /// A box has a header and a pointer to its type before the struct.
    const BOX_OVERHEAD: usize = 2 * WORD;
    if let Some(size) = scalar_size(ty) {
        return Ok(size.div_ceil(WORD));
    }
    let table = ty.raw.method_table()?.context(UNKNOWN_CONVENTION)?;
    let box_size = ty.target.sos()?.instance_size(table)? as usize;
    Ok(box_size.saturating_sub(BOX_OVERHEAD).div_ceil(WORD))
}

/// The numbers and references in a struct that starts at an offset.
/// It fails for the kinds of struct that the conventions treat specially.
fn leaves_of(ty: &Type, offset: usize) -> Result<Vec<Leaf>> {
    if let Some(leaf) = as_leaf(ty, offset) {
        return Ok(vec![leaf]);
    }
    if scalar_size(ty) == Some(TWO_WORDS) {
        let word_at = |offset| Leaf {
            offset,
            size: WORD,
            is_float: false,
        };
        return Ok(vec![word_at(offset), word_at(offset + WORD)]);
    }
    let name = ty.generic_name.as_str();
    let is_special = name.starts_with("System.Runtime.Intrinsics.")
        || [
            "System.Numerics.Vector`1",
            "System.Int128",
            "System.UInt128",
        ]
        .contains(&name)
        || ty.is_inline_buffer()
        || ty.declared_size()?.is_some();
    ensure!(!is_special, UNKNOWN_CONVENTION);

    let definition = ty.definition.as_ref().context(UNKNOWN_CONVENTION)?;
    let mut leaves = Vec::new();
    for field in ty.instance_fields() {
        let written = definition.assembly.field_signature(field.id)?;
        if matches!(written.unmodified(), signature::Type::ByRef(_)) {
            bail!("a span cannot be read after its return");
        }
        let start = offset + ty.offset_of(field.id)? as usize;
        leaves.extend(leaves_of(&ty.type_of_field(field.id)?, start)?);
    }
    let is_aligned = |leaf: &Leaf| leaf.offset.is_multiple_of(leaf.size);
    ensure!(
        !leaves.is_empty() && leaves.iter().all(is_aligned),
        UNKNOWN_CONVENTION
    );
    Ok(leaves)
}

/// The size of the struct that has these leaves, with the padding at its end.
fn size_of_struct(leaves: &[Leaf]) -> usize {
    let end = leaves.iter().map(|leaf| leaf.offset + leaf.size).max();
    let alignment = leaves.iter().map(|leaf| leaf.size).max();
    end.unwrap_or(0).next_multiple_of(alignment.unwrap_or(1))
}
