//! Reads the result of an evaluation, in spite of a fault of .NET 10.0.0.
//!
//! Where the result is an array of a class or a struct that is not generic, that runtime leaves one field of the
//! element type's description uninitialised (dotnet/runtime#120848). The debugging library takes whatever is there
//! for a module, and fails. The call has run by then, so the field is cleared in the library's copy of the description.

use windows_core::Interface;

use super::hresult::{Error, Result};
use super::interfaces::{Eval, Value};
use crate::metadata::ecma::{ElementType, Table, Token};

/// The offsets from the interface pointer, in words, at which `CordbEval` may have its `m_resultType`.
/// The object has six words of other fields before that one, and the search ends inside it.
const OFFSETS: std::ops::RangeInclusive<usize> = 6..=11;

/// `DebuggerIPCE_ExpandedTypeData` for an array, up to the element type's assembly.
#[repr(C)]
struct ArrayDescription {
    kind: u32,
    padding: u32,
    element_kind: u32,
    element_token: u32,
    /// The field that the runtime should have left null.
    module: u64,
    assembly: u64,
}

impl ArrayDescription {
    fn is_of_named_element(&self) -> bool {
        let is_named =
            [ElementType::CLASS, ElementType::VALUETYPE].contains(&ElementType(self.element_kind));
        let is_defined = Token::from_value(self.element_token)
            .is_some_and(|token| token.table == Table::TypeDef);
        ElementType(self.kind).is_array() && is_named && is_defined && self.assembly != 0
    }
}

impl Eval {
    /// The value that the call has returned or thrown.
    pub fn outcome(&self) -> Result<Value> {
        match self.result() {
            Err(Error::MODULE_NOT_LOADED) if self.clear_element_module() => self.result(),
            other => other,
        }
    }

    /// Says whether the description was found.
    fn clear_element_module(&self) -> bool {
        for offset in OFFSETS {
            // SAFETY: these bytes lie inside the library's object, which `self` keeps alive, and any bytes are a
            // valid description. The evaluation has ended, so no other thread uses the object.
            let description = unsafe {
                &mut *self
                    .as_raw()
                    .cast::<u64>()
                    .add(offset)
                    .cast::<ArrayDescription>()
            };
            if description.is_of_named_element() {
                description.module = 0;
                return true;
            }
        }
        false
    }
}
