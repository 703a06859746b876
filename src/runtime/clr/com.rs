//! Calls COM interfaces by their vtable slots.

use std::ffi::c_void;
use std::fmt;

use windows_core::Interface;

/// A failed HRESULT.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Error(pub u32);

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// Our own answer where the runtime succeeded and gave nothing.
    pub const NOTHING: Self = Self(0x8000_4003);
    pub const PAST_END_OF_STACK: Self = Self(0x8013_1328);
    pub const NO_CODE: Self = Self(0x8013_1309);
    pub const THREAD_NOT_RUNNING: Self = Self(0x8013_132D);
    pub const NO_SUCH_PLACE: Self = Self(0x8013_1345);
    pub const TIMEOUT: Self = Self(0x8013_1C08);

    fn meaning(self) -> Option<&'static str> {
        Some(match self.0 {
            0x8013_1300 => "the runtime's debugger has failed for good",
            0x8013_1301 | 0x8007_012B => "the program has ended, or its memory cannot be read",
            0x8013_1302 => "the program is running",
            0x8013_1303 | 0x8013_131A => "the program has not used this type yet",
            0x8013_1304 | 0x8013_1306 => "optimized away; a Debug build keeps it",
            0x8013_1305 | 0x8013_1C4B => "not a valid object",
            0x8013_1309 => "the method has not been compiled yet",
            0x8013_1313 | 0x8013_1C23..=0x8013_1C26 => {
                "the thread is in native or optimized code, where no call can start"
            }
            0x8013_132D => "the thread has ended or has not started",
            0x8013_1330 => "a variable in a register can be set only in the top frame",
            0x8013_1345 => "the compiled code has no such place",
            0x8013_134F => "the program has run since this was read",
            0x8013_1C08 => "the runtime did not answer",
            0x8013_1C18 => "an evaluation is still running",
            0x8013_1C35 => "the assembly's metadata cannot be read",
            _ => return None,
        })
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.meaning() {
            Some(meaning) => formatter.write_str(meaning),
            None => write!(formatter, "the runtime answered {:#010x}", self.0),
        }
    }
}

impl std::error::Error for Error {}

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
        log::trace!(
            "{}.{method} gave {code:#010x}",
            std::any::type_name::<Object>()
                .rsplit("::")
                .next()
                .unwrap_or("")
        );
    }
    check(code)
}

/// # Safety
/// The pointer must be null or a NUL-terminated UTF-16 string.
pub(super) unsafe fn text(pointer: *mut c_void) -> Option<String> {
    let units = (!pointer.is_null()).then_some(pointer.cast::<u16>())?;
    // SAFETY: as the caller promises, every unit up to the NUL can be read.
    let units: Vec<_> = (0..)
        .map(|index| unsafe { *units.add(index) })
        .take_while(|&unit| unit != 0)
        .collect();
    Some(String::from_utf16_lossy(&units))
}

/// A path as the libraries take one.
pub(super) fn wide(path: &std::path::Path) -> Vec<u16> {
    path.to_string_lossy().encode_utf16().chain([0]).collect()
}

pub trait Cast: Interface {
    /// The same object under another of its interfaces.
    fn to<T: Interface>(&self) -> Result<T> {
        self.cast()
            .map_err(|error| Error(error.code().0.cast_unsigned()))
    }

    /// What tells this interface pointer from all others that are alive.
    fn identity(&self) -> usize {
        self.as_raw() as usize
    }
}

impl<T: Interface> Cast for T {}

/// An argument. Those that are not raw pointers are safe to pass.
pub(super) trait In {
    type Abi;
    fn abi(self) -> Self::Abi;
}

/// A last `[out]` parameter.
pub(super) trait Out: Sized {
    type Abi: Default;
    fn take(abi: Self::Abi) -> Result<Self>;
}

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

/// One method. Without a result it gives the HRESULT, since some successes mean more than others.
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

/// Declares interfaces, with only the slots that are used. Those after `raw` take pointers, and are
/// wrapped in `buffers.rs`.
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
