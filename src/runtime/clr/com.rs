//! Calls COM interfaces by their vtable slots.

use std::ffi::c_void;

use windows_core::Interface;

pub(super) use super::hresult::{Error, Result};

/// Turns a failed HRESULT into an error, and passes any other on.
pub(super) fn check(code: i32) -> Result<i32> {
    if code < 0 {
        Err(Error(code.cast_unsigned()))
    } else {
        Ok(code)
    }
}

/// Checks the HRESULT of a method of `Object`, and logs any but `S_OK`.
pub(super) fn check_call<Object>(method: &str, code: i32) -> Result<i32> {
    if code != 0 {
        let path = std::any::type_name::<Object>();
        log::trace!(
            "{}.{method} gave {code:#010x}",
            path.rsplit("::").next().unwrap_or(path)
        );
    }
    check(code)
}

/// Copies a string that a library has passed. A null pointer gives `None`.
///
/// # Safety
/// The pointer must be null or a NUL-terminated UTF-16 string.
pub(super) unsafe fn text(pointer: *mut c_void) -> Option<String> {
    if pointer.is_null() {
        return None;
    }
    let first_unit = pointer.cast::<u16>();
    // SAFETY: as the caller promises, every unit up to the NUL can be read.
    let units: Vec<_> = (0..)
        .map(|index| unsafe { *first_unit.add(index) })
        .take_while(|&unit| unit != 0)
        .collect();
    Some(String::from_utf16_lossy(&units))
}

/// A path as a NUL-terminated UTF-16 string, which is the form that the libraries take.
pub(super) fn wide(path: &std::path::Path) -> Vec<u16> {
    path.to_string_lossy().encode_utf16().chain([0]).collect()
}

/// What can be done with any COM interface.
pub trait Cast: Interface {
    /// The same object under another of its interfaces.
    fn to<T: Interface>(&self) -> Result<T> {
        self.cast()
            .map_err(|error| Error(error.code().0.cast_unsigned()))
    }

    /// A number that differs from that of every other live interface pointer.
    fn identity(&self) -> usize {
        self.as_raw() as usize
    }
}

impl<T: Interface> Cast for T {}

/// A type that can be a method's argument. Any but a raw pointer is safe to pass.
pub(super) trait In {
    type Abi;
    fn abi(self) -> Self::Abi;
}

/// A type that a method can return through its last `[out]` parameter.
pub(super) trait Out: Sized {
    type Abi: Default;
    fn take(abi: Self::Abi) -> Result<Self>;
}

/// Implements `In` and `Out` for types that are passed as they are.
macro_rules! plain {
    ($($type:ty)*) => {$(
        impl In for $type {
            type Abi = Self;
            fn abi(self) -> Self {
                self
            }
        }

        impl Out for $type {
            type Abi = Self;
            fn take(abi: Self) -> Result<Self> {
                Ok(abi)
            }
        }
    )*};
}

plain!(u32 u64 usize);

impl In for bool {
    type Abi = i32;
    fn abi(self) -> i32 {
        self.into()
    }
}

impl Out for bool {
    type Abi = i32;
    fn take(abi: i32) -> Result<Self> {
        Ok(abi != 0)
    }
}

impl<T> In for *const T {
    type Abi = Self;
    fn abi(self) -> Self {
        self
    }
}

impl<T> In for *mut T {
    type Abi = Self;
    fn abi(self) -> Self {
        self
    }
}

impl<T: Interface> In for Option<&T> {
    type Abi = *mut c_void;
    fn abi(self) -> *mut c_void {
        self.map_or(std::ptr::null_mut(), Interface::as_raw)
    }
}

/// Calls a slot of `$this`. The types must be those of the interface's IDL.
macro_rules! call {
    ($this:expr, $name:ident, $slot:literal, ($($argument:ident: $type:ty),*) $(, $out:ident: $out_type:ty)?) => {{
        let this = windows_core::Interface::as_raw($this);
        $(let $argument = <$type as In>::abi($argument);)*
        // SAFETY: `this` is a live pointer to the interface, whose vtable has a function of this
        // signature in this slot. Methods that take raw pointers are unsafe and leave them to the caller.
        $crate::runtime::clr::com::check_call::<Self>(stringify!($name), unsafe {
            let vtable = *this.cast::<*const unsafe extern "system" fn()>();
            let function: unsafe extern "system" fn(*mut std::ffi::c_void, $(<$type as In>::Abi,)* $($out_type)?) -> i32 =
                std::mem::transmute(*vtable.add($slot));
            function(this, $($argument,)* $($out)?)
        })
    }};
}

/// Declares one method. A method with no result returns its HRESULT, since some calls have several codes for success.
macro_rules! method {
    ([$($qualifiers:tt)*] $slot:literal $name:ident($($argument:ident: $type:ty),*)) => {
        $($qualifiers)* fn $name(&self, $($argument: $type),*) -> Result<i32> {
            call!(self, $name, $slot, ($($argument: $type),*))
        }
    };
    ([$($qualifiers:tt)*] $slot:literal $name:ident($($argument:ident: $type:ty),*) $result:ty) => {
        $($qualifiers)* fn $name(&self, $($argument: $type),*) -> Result<$result> {
            let mut value = <$result as Out>::Abi::default();
            let out = &raw mut value;
            call!(self, $name, $slot, ($($argument: $type),*), out: *mut <$result as Out>::Abi)?;
            <$result as Out>::take(value)
        }
    };
}

/// Declares interfaces, with only the slots that are used. Each method follows its slot's number.
/// The methods after `raw` take pointers, so they are unsafe, and `wrappers.rs` has their safe forms.
macro_rules! interfaces {
    ($($(#[$doc:meta])* $name:ident $iid:literal {
        $($slot:literal $method:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*
        $(raw $($raw_slot:literal $raw:ident($($raw_argument:ident: $raw_type:ty),*) $(-> $raw_result:ty)?;)*)?
    })*) => {$(
        $(#[$doc])*
        #[repr(transparent)]
        #[derive(Clone)]
        pub struct $name(windows_core::IUnknown);

        // SAFETY: the type is a transparent interface pointer, and every vtable starts as IUnknown's.
        unsafe impl windows_core::Interface for $name {
            type Vtable = windows_core::IUnknown_Vtbl;
            const IID: windows_core::GUID = windows_core::GUID::from_u128($iid);
        }

        // SAFETY: the debugging library's objects are free-threaded.
        unsafe impl Send for $name {}

        impl Out for $name {
            type Abi = Option<Self>;
            fn take(abi: Option<Self>) -> Result<Self> {
                abi.ok_or(Error::NOTHING)
            }
        }

        impl $name {
            $(method!([pub] $slot $method($($argument: $type),*) $($result)?);)*
            $($(method!([pub(super) unsafe] $raw_slot $raw($($raw_argument: $raw_type),*) $($raw_result)?);)*)?
        }
    )*};
}

pub(super) use {call, interfaces, method};
