//! GC handles, by which the debugger follows an object while the program runs.

use super::com::Cast;
use super::hresult::Result;
use super::interfaces::{HandleValue, HeapValue2, Value};

/// The values of `CorDebugHandleType`.
const STRONG_HANDLE: u32 = 1;
const WEAK_HANDLE: u32 = 2;

/// A GC handle, which follows its object as the collector moves it. It must be dropped while the process is stopped.
pub struct Handle(Value);

impl Handle {
    /// Creates a handle that keeps an object alive. `object` is a heap value, not a reference to a heap value.
    pub fn on(object: &Value) -> Result<Self> {
        Self::create(object, STRONG_HANDLE)
    }

    /// Like `on`, but the object may be collected, and the reference is then null.
    pub fn weakly_on(object: &Value) -> Result<Self> {
        Self::create(object, WEAK_HANDLE)
    }

    fn create(object: &Value, kind: u32) -> Result<Self> {
        object.to::<HeapValue2>()?.create_handle(kind).map(Self)
    }

    /// Takes over the result of an evaluation, if that result is a handle.
    pub fn adopt(result: &Value) -> Option<Self> {
        let is_handle = result.to::<HandleValue>().is_ok();
        is_handle.then(|| Self(result.clone()))
    }

    /// The handle as a reference to its object.
    pub fn reference(&self) -> &Value {
        &self.0
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        if let Ok(handle) = self.0.to::<HandleValue>() {
            let _fails_only_if_the_process_is_gone = handle.dispose();
        }
    }
}
