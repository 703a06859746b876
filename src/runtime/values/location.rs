//! Where a value lies.

use std::rc::Rc;

use anyhow::{Context, Result, bail};

use super::initialization::{NotInitialized, Reason};
use super::scalar::{IntegerLayout, ScalarType};
use super::target::Target;
use super::types::Type;
use crate::metadata::ecma::{ElementType, Primitive};
use crate::runtime::clr::{self, Cast};

/// The offset of a string's length from the start of the object.
const STRING_LENGTH: u64 = 8;
/// The length of the longest string of which the runtime is asked for a value.
const MAX_COPIED_STRING: usize = 4096;

#[derive(Clone)]
pub enum Location {
    /// At one of the runtime's values, or `shift` bytes past it.
    ///
    /// The runtime can give only the first element of a span or an inline array, so the others are read as
    /// shifted views of the first.
    Runtime { raw: clr::Value, shift: u64 },
    /// At an address for which the runtime gives no value.
    Memory { ty: Type, address: u64 },
    /// Nowhere: it was worked out here, as one bit of a `BitArray` is, or copied from a call's result registers.
    Computed { ty: Type, bytes: Rc<[u8]> },
    /// Nowhere yet: it is a static field of the class `owner` that has no storage, and so has its default value.
    Unallocated { ty: Type, owner: Type },
}

impl Location {
    pub fn of(raw: clr::Value) -> Self {
        Self::Runtime { raw, shift: 0 }
    }

    /// The runtime's value, and how many bytes past it this location is.
    pub fn in_runtime(&self) -> Result<(&clr::Value, u64)> {
        match self {
            Self::Runtime { raw, shift } => Ok((raw, *shift)),
            Self::Memory { .. } => {
                bail!("the program has not used its type yet, so it can only be read")
            }
            Self::Computed { .. } => bail!("it is not stored in the program, and can only be read"),
            Self::Unallocated { owner, .. } => {
                Err(NotInitialized::new(owner, Reason::NoStorage).into())
            }
        }
    }

    pub fn address(&self) -> Result<u64> {
        if let Self::Memory { address, .. } = self {
            return Ok(*address);
        }
        let (raw, shift) = self.in_runtime()?;
        let address = raw.address()?;
        if address == 0 && shift != 0 {
            bail!("it is in a register; a Debug build keeps it in memory");
        }
        Ok(address + shift)
    }

    pub fn ty(&self, target: &Rc<Target>) -> Result<Type> {
        match self {
            Self::Runtime { raw, .. } => Type::of(target, raw.to::<clr::Value2>()?.exact_type()?),
            Self::Memory { ty, .. } | Self::Computed { ty, .. } | Self::Unallocated { ty, .. } => {
                Ok(ty.clone())
            }
        }
    }

    /// The bytes of a primitive or a struct.
    pub fn bytes(&self, target: &Target) -> Result<Vec<u8>> {
        match self {
            Self::Computed { bytes, .. } => return Ok(bytes.to_vec()),
            Self::Unallocated { ty, .. } => {
                if let Some(size) = scalar_size(ty) {
                    return Ok(vec![0; size]);
                }
            }
            Self::Memory { ty, address } => {
                if let Some(size) = scalar_size(ty) {
                    return Ok(target.process.read(*address, size)?);
                }
            }
            Self::Runtime { .. } => {}
        }
        match self.in_runtime()? {
            (raw, 0) => Ok(raw.bytes()?),
            (raw, _) => Ok(target.process.read(self.address()?, raw.size()? as usize)?),
        }
    }

    /// Whether this is a reference to an object, for which the runtime gives no value of its own.
    pub fn is_reference_in_memory(&self) -> bool {
        match self {
            Self::Runtime { raw, shift: 1.. } => {
                let is_pointer = raw
                    .element_type()
                    .is_ok_and(|kind| ElementType(kind).is_pointer());
                raw.to::<clr::ReferenceValue>().is_ok() && !is_pointer
            }
            Self::Memory { ty, .. } => !ty.is_value_type() && !ty.is_pointer(),
            _ => false,
        }
    }

    /// The address that a pointer holds.
    pub fn pointee(&self, target: &Target) -> Result<u64> {
        match self.in_runtime()? {
            (raw, 0) => Ok(raw.to::<clr::ReferenceValue>()?.target()?),
            _ => Ok(target.process.read_pointer(self.address()?)?),
        }
    }

    /// The location that lies `count` values of the same type further on.
    pub fn advanced(&self, count: usize) -> Result<Self> {
        let (raw, shift) = self.in_runtime()?;
        let distance = u64::from(raw.size()?).checked_mul(count as u64);
        Ok(Self::Runtime {
            raw: raw.clone(),
            shift: shift + distance.context("the index is too large")?,
        })
    }

    /// Follows references and opens a box. Gives `None` for null.
    pub fn content(self, target: &Rc<Target>) -> Result<Option<Self>> {
        let (mut raw, mut shift) = match self {
            Self::Runtime { raw, shift } => (raw, shift),
            Self::Unallocated { ty, .. } if !ty.is_value_type() && !ty.is_pointer() => {
                return Ok(None);
            }
            Self::Memory { ty, address } if !ty.is_value_type() && !ty.is_pointer() => {
                match target.process.reference_at(address)? {
                    Some(reference) => (reference, 0),
                    None => return Ok(None),
                }
            }
            Self::Computed { ty, bytes } if !ty.is_value_type() && !ty.is_pointer() => {
                let word = bytes.first_chunk().context("the reference is cut short")?;
                match u64::from_le_bytes(*word) {
                    0 => return Ok(None),
                    address => (target.process.returned_object(address)?, 0),
                }
            }
            other => return Ok(Some(other)),
        };
        while let Ok(mut reference) = raw.to::<clr::ReferenceValue>() {
            let kind = ElementType(raw.element_type()?);
            if kind.is_pointer() {
                break;
            }
            if shift != 0 {
                if kind == ElementType::BYREF {
                    bail!("a `ref` can be read only in the first element");
                }
                let slot = Self::Runtime { raw, shift }.address()?;
                match target.process.reference_at(slot)? {
                    Some(shifted) => reference = shifted.to()?,
                    None => return Ok(None),
                }
            } else if reference.target()? == 0 {
                return Ok(None);
            }
            if kind == ElementType::STRING
                && let Some(text) = Self::long_string(target, reference.target()?)?
            {
                return Ok(Some(text));
            }
            raw = reference.dereference()?;
            shift = 0;
        }
        if let Ok(boxed) = raw.to::<clr::BoxValue>() {
            raw = boxed.content()?;
        }
        Ok(Some(Self::Runtime { raw, shift }))
    }

    /// The string at this address, if it is too long to ask the runtime for. The runtime's value for an object
    /// holds a copy of all of it, and keeps that until the process runs on.
    fn long_string(target: &Rc<Target>, address: u64) -> Result<Option<Self>> {
        if string_len(target, address)? <= MAX_COPIED_STRING {
            return Ok(None);
        }
        let ty = Type::of_primitive(target, Primitive::String)?;
        Ok(Some(Self::Memory { ty, address }))
    }
}

/// The length of the string at this address.
pub fn string_len(target: &Target, address: u64) -> Result<usize> {
    let bytes = target
        .process
        .read(address + STRING_LENGTH, size_of::<u32>())?;
    Ok(u32::from_le_bytes(bytes[..].try_into()?) as usize)
}

/// The size of a number, a `char`, a `bool` or an enum.
pub fn scalar_size(ty: &Type) -> Option<usize> {
    let scalar = ty.underlying().map(ScalarType::from).or(ty.scalar_type())?;
    Some(match scalar {
        ScalarType::Decimal => size_of::<u128>(),
        ScalarType::Primitive(Primitive::Boolean) => size_of::<bool>(),
        ScalarType::Primitive(Primitive::Single) => size_of::<f32>(),
        ScalarType::Primitive(Primitive::Double) => size_of::<f64>(),
        ScalarType::Primitive(kind) => (IntegerLayout::of(kind)?.bits / u8::BITS) as usize,
    })
}
