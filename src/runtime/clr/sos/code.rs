//! From native instructions to IL, through the interfaces of `xclrdata.idl`.

use super::interfaces::Sos;
use crate::runtime::clr::com::{Cast, Error, In, Out, Result, call, interfaces, method};

interfaces! {
    /// `IXCLRDataProcess`
    DataProcess 0x5C552AB6_FC09_4CB3_8E36_22FA03C798B7 {
        raw
        27 start_methods_at(code: u64, domain: usize) -> u64;
        28 next_method(search: *mut u64) -> MethodInstance;
        29 end_methods(search: u64);
    }
    /// `IXCLRDataMethodInstance`
    MethodInstance 0xECD73800_22CA_4B0D_AB55_E9BA7E6318A5 {
        raw
        12 il_offsets(code: u64, room: u32, count: *mut u32) -> u32;
    }
}

impl Sos {
    /// The IL offset of the native instruction at an address, in whichever of its method's compilations that is.
    /// An instruction that the compiler has added, as in an epilog, has none.
    pub fn il_offset_at(&self, code: u64) -> Result<Option<u32>> {
        const PROLOG: i32 = -2;
        /// `E_NOINTERFACE`, which stands for an instruction that the method's map does not cover.
        const NOT_MAPPED: Error = Error(0x8000_4002);
        let process = self.to::<DataProcess>()?;
        // SAFETY: a null domain stands for all.
        let mut search = unsafe { process.start_methods_at(code, 0) }?;
        if search == 0 {
            return Err(Error::NO_CODE);
        }
        // SAFETY: the search has been started, and is ended once.
        let method = unsafe {
            let method = process.next_method(&raw mut search);
            process.end_methods(search)?;
            method
        }?;
        // SAFETY: the result has room for the one offset, and the count is written to a temporary.
        match unsafe { method.il_offsets(code, 1, &mut 0) } {
            Ok(offset) if offset.cast_signed() == PROLOG => Ok(Some(0)),
            Ok(offset) => Ok((offset.cast_signed() >= 0).then_some(offset)),
            Err(NOT_MAPPED) => Ok(None),
            Err(cause) => Err(cause),
        }
    }
}
