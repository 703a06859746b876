//! Addresses in the target. Each kind has its own type, so that one cannot be passed for another.
//!
//! A bare `u64` is any other location in the target's memory, such as a field's or an instruction's.

use std::fmt;

/// Declares types that the runtime's libraries take and give as a `CLRDATA_ADDRESS`.
macro_rules! addresses {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[repr(transparent)]
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u64);

        impl $name {
            /// The address, unless it is null.
            #[inline]
            pub fn non_null(self) -> Option<Self> {
                (self.0 != 0).then_some(self)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(formatter, "{:#x}", self.0)
            }
        }
    )*};
}

addresses! {
    /// The address of a managed object, which is that of its MethodTable pointer.
    ObjectAddress;
    /// The address of a MethodTable, the runtime's record of one loaded type.
    MethodTable;
    /// The address of the runtime's record of a module. The module's file is loaded elsewhere.
    ModuleAddress;
    /// The address of the runtime's record of a thread.
    ThreadAddress;
}

impl ObjectAddress {
    /// The location that lies `offset` bytes into the object.
    #[inline]
    pub fn at(self, offset: u64) -> u64 {
        self.0 + offset
    }
}

impl MethodTable {
    /// The MethodTable that an object's first word points to. The collector keeps its marks in the low bits.
    #[inline]
    pub fn from_first_word(word: u64) -> Self {
        const COLLECTOR_MARKS: u64 = 0b111;
        Self(word & !COLLECTOR_MARKS)
    }
}

/// An address that is known to be an object's.
///
/// The debugging library follows an object's address without a check, and can crash on a wrong one.
/// So the calls that pass it an address take this type, which only `clr` can make.
#[derive(Clone, Copy)]
pub struct CheckedObject(ObjectAddress);

impl CheckedObject {
    /// The caller has had the address from the debugging library, or has found a valid type there.
    pub(super) fn new(address: ObjectAddress) -> Self {
        Self(address)
    }

    pub fn address(self) -> ObjectAddress {
        self.0
    }
}
