//! Safe forms of the methods that take pointers or addresses.

use std::ops::Range;

use super::Context;
use super::com::{Cast, Error, Result};
use super::interfaces::*;

const AT_END_OF_STACK: i32 = 0x0013_1324;
const STRONG_HANDLE: u32 = 1;

/// Collects what a method's enumerator yields.
///
/// # Safety
/// `T` must be the enumerator's item: `Option<Interface>` for interface pointers.
unsafe fn items<T: Default>(list: Result<List>) -> Result<Vec<T>> {
    let (list, mut items) = (list?, Vec::new());
    loop {
        let mut item = T::default();
        // SAFETY: there is room for one item, of the type that the caller vouches for.
        if unsafe { list.next(1, (&raw mut item).cast()) }? == 0 {
            return Ok(items);
        }
        items.push(item);
    }
}

fn present<T>(items: Result<Vec<Option<T>>>) -> Result<Vec<T>> {
    Ok(items?.into_iter().flatten().collect())
}

impl Process {
    /// Where the thread's managed code was stopped. Unlike a frame, this needs no unwinding.
    pub fn registers(&self, thread: &Thread) -> Result<Context> {
        let mut context = Context::default();
        // SAFETY: the buffer has the stated size and a CONTEXT's alignment.
        unsafe {
            self.thread_context(
                thread.id()?,
                size_of::<Context>() as u32,
                context.0.as_mut_ptr().cast(),
            )
        }?;
        Ok(context)
    }

    /// For a process that reports no loads.
    pub fn modules(&self) -> Result<Vec<Module>> {
        let mut modules = Vec::new();
        // SAFETY: the three lists yield domains, assemblies and modules.
        unsafe {
            for domain in present(items::<Option<AppDomain>>(self.domain_list()))? {
                for assembly in present(items::<Option<Assembly>>(domain.assembly_list()))? {
                    modules.extend(present(items::<Option<Module>>(assembly.module_list()))?);
                }
            }
        }
        Ok(modules)
    }

    pub fn threads(&self) -> Result<Vec<Thread>> {
        // SAFETY: EnumerateThreads yields threads.
        present(unsafe { items(self.thread_list()) })
    }

    pub fn read(&self, address: u64, len: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; len];
        let count = u32::try_from(len).map_err(|_| Error::NOTHING)?;
        // SAFETY: the buffer has room for `count` bytes.
        if len > 0 && unsafe { self.read_memory(address, count, bytes.as_mut_ptr()) }? != len {
            return Err(Error::NOTHING);
        }
        Ok(bytes)
    }

    pub fn read_pointer(&self, address: u64) -> Result<u64> {
        self.read(address, 8)?
            .try_into()
            .map(u64::from_le_bytes)
            .map_err(|_| Error::NOTHING)
    }

    /// The object that a reference in the target's memory points to. That reference is kept right by
    /// the target's collector; a made-up address could crash the library.
    pub fn object_referenced_at(&self, slot: u64) -> Result<Option<Handle>> {
        match self.read_pointer(slot)? {
            0 => Ok(None),
            // SAFETY: no Rust memory is involved, and the address comes from the target itself.
            address => Handle::on(&unsafe { self.to::<Process5>()?.object_at(address) }?).map(Some),
        }
    }

    /// The suspended calls of a runtime-async chain, from a `Continuation` object in the target.
    pub fn async_stack(&self, continuation: u64) -> Result<StackWalk> {
        // SAFETY: no Rust memory is involved.
        unsafe { self.to::<Process12>()?.async_stack_at(continuation) }
    }
}

impl StackWalk {
    /// The managed frames, innermost first. If the stack cannot be unwound further, the last item is the error.
    pub fn frames(self) -> impl Iterator<Item = Result<IlFrame>> {
        let mut has_started = false;
        let mut has_ended = false;
        std::iter::from_fn(move || {
            while !has_ended {
                // Unwinding is costly, so a frame is left only when the next is asked for.
                let advanced = if has_started { self.advance() } else { Ok(0) };
                has_started = true;
                has_ended = matches!(advanced, Ok(AT_END_OF_STACK) | Err(_));
                match advanced.and_then(|_| {
                    if has_ended {
                        Err(Error::NOTHING)
                    } else {
                        self.frame()
                    }
                }) {
                    Ok(frame) => match frame.to() {
                        Ok(frame) => return Some(Ok(frame)),
                        Err(_a_stub_has_no_il) => {}
                    },
                    // The runtime gives no object for native code.
                    Err(Error::NOTHING | Error::PAST_END_OF_STACK) => {}
                    Err(cause) => return Some(Err(cause)),
                }
            }
            None
        })
    }
}

impl Thread {
    /// Whether it is in a managed wait, such as `Thread.Sleep`, `Join` or `Monitor.Wait`.
    pub fn is_waiting(&self) -> Result<bool> {
        const WAIT_SLEEP_JOIN: u32 = 0x20;
        Ok(self.user_state()? & WAIT_SLEEP_JOIN != 0)
    }

    /// The object whose monitor it waits to enter. The runtime tells this up to .NET 10.
    pub fn awaited_monitor(&self) -> Option<u64> {
        const ENTERING: u32 = 1;
        // SAFETY: Blocker has the layout of CorDebugBlockingObject.
        let blockers: Vec<Blocker> =
            unsafe { items(self.to::<Thread4>().ok()?.blocker_list()) }.ok()?;
        let object = blockers
            .into_iter()
            .find(|blocker| blocker.reason == ENTERING)?
            .object?;
        object
            .to::<ReferenceValue>()
            .map_or_else(|_| object.address(), |reference| reference.target())
            .ok()
    }
}

impl IlFrame {
    /// The IL offset, or 0 where the code maps to none.
    pub fn offset(&self) -> Result<u32> {
        let mut offset = 0;
        // SAFETY: the pointer is to a local of the right type.
        unsafe { self.position(&raw mut offset) }?;
        Ok(if offset > i32::MAX as u32 { 0 } else { offset })
    }

    /// Whether the next instruction is the first of the method, or the first of those for its IL offset.
    /// A breakpoint can only be at such an instruction.
    pub fn is_at_boundary(&self) -> Result<bool> {
        const PROLOG: u32 = 0x01;
        const EXACT: u32 = 0x10;
        // SAFETY: the pointer is to a local of the right type.
        let mapping = unsafe { self.position(&mut 0) }?;
        Ok(mapping & (PROLOG | EXACT) != 0)
    }

    pub fn local_count(&self) -> Result<u32> {
        // SAFETY: no item is read.
        unsafe { self.local_list() }?.count()
    }

    /// The declaring type's generic arguments, then the method's.
    pub fn type_arguments(&self) -> Result<Vec<Type>> {
        // SAFETY: EnumerateTypeParameters yields types.
        present(unsafe { items(self.to::<IlFrame2>()?.type_argument_list()) })
    }
}

impl Code {
    /// For native code, each IL offset with the start and the end of its instructions.
    fn map(&self) -> Result<Vec<[u32; 3]>> {
        let mut len = 0;
        // SAFETY: with no capacity, only the length is written.
        unsafe { self.il_map(0, &raw mut len, std::ptr::null_mut()) }?;
        let mut map = vec![[0; 3]; len as usize];
        // SAFETY: the buffer has room for `len` entries of three words.
        unsafe { self.il_map(len, &raw mut len, map.as_mut_ptr()) }?;
        Ok(map)
    }

    /// For native code, the lowest IL offset after this one that has instructions of its own.
    pub fn next_il_offset(&self, offset: u32) -> Result<Option<u32>> {
        let offsets = self.map()?.into_iter().map(|[il, ..]| il);
        Ok(offsets
            .filter(|&il| il > offset && il <= i32::MAX as u32)
            .min())
    }

    /// For native code, the IL offset that an address belongs to.
    pub fn il_offset_at(&self, address: u64) -> Result<Option<u32>> {
        let map = self.map()?;
        let native = address.wrapping_sub(self.address()?);
        let holds = |&&[il, start, end]: &&[u32; 3]| {
            il <= i32::MAX as u32 && (start.into()..end.into()).contains(&native)
        };
        Ok(map.iter().find(holds).map(|entry| entry[0]))
    }
}

impl Module {
    pub fn path(&self) -> Result<String> {
        let (mut name, mut len) = (vec![0; 4096], 0);
        // SAFETY: the buffer has the stated capacity.
        unsafe { self.name(4096, &raw mut len, name.as_mut_ptr()) }?;
        Ok(String::from_utf16_lossy(
            name.split(|&unit| unit == 0).next().unwrap_or_default(),
        ))
    }

    pub fn set_my_code(&self, on: bool) -> Result<i32> {
        // SAFETY: the list of tokens is empty.
        unsafe {
            self.to::<Module2>()?
                .set_my_code_except(on, 0, std::ptr::null())
        }
    }
}

impl Class {
    pub fn instantiate(&self, is_value_type: bool, arguments: &[Type]) -> Result<Type> {
        let kind = if is_value_type { 0x11 } else { 0x12 };
        // SAFETY: a slice of interfaces is an array of their pointers, and its length goes with it.
        unsafe {
            self.to::<Class2>()?
                .parameterized(kind, arguments.len() as u32, arguments.as_ptr())
        }
    }
}

impl Type {
    pub fn arguments(&self) -> Result<Vec<Self>> {
        // SAFETY: EnumerateTypeParameters yields types.
        present(unsafe { items(self.argument_list()) })
    }
}

impl Stepper {
    /// Runs until the IL offset leaves the range.
    pub fn step_range(&self, into: bool, range: Range<u32>) -> Result<i32> {
        // SAFETY: one range is passed, and it outlives the call.
        unsafe { self.step_ranges(into, &[range.start, range.end], 1) }
    }
}

impl Value {
    /// The bytes of a primitive or a struct.
    pub fn bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = vec![0; self.size()? as usize];
        // SAFETY: GetValue writes as many bytes as GetSize gave.
        unsafe { self.to::<GenericValue>()?.get(bytes.as_mut_ptr()) }?;
        Ok(bytes)
    }

    pub fn set_bytes(&self, bytes: &[u8]) -> Result<i32> {
        if bytes.len() != self.size()? as usize {
            return Err(Error::NOTHING);
        }
        // SAFETY: SetValue reads as many bytes as GetSize gave.
        unsafe { self.to::<GenericValue>()?.set(bytes.as_ptr()) }
    }

    /// Makes this reference point where another does, or nowhere.
    pub fn set_reference(&self, like: Option<&Self>) -> Result<i32> {
        let address = like.map_or(Ok(0), |other| other.to::<ReferenceValue>()?.target())?;
        // SAFETY: no Rust memory is involved, and the address is a live object's or null.
        unsafe { self.to::<ReferenceValue>()?.set_target(address) }
    }
}

impl ArrayValue {
    pub fn lengths(&self) -> Result<Vec<u32>> {
        let rank = self.rank()?;
        let mut lengths = vec![0; rank as usize];
        // SAFETY: the buffer has room for `rank` lengths.
        unsafe { self.lengths_raw(rank, lengths.as_mut_ptr()) }?;
        Ok(lengths)
    }
}

impl ExceptionValue {
    pub fn trace(&self) -> Result<Vec<TraceEntry>> {
        // SAFETY: TraceEntry has the layout of CorDebugExceptionObjectStackFrame.
        unsafe { items(self.trace_list()) }
    }
}

/// Each of these only prepares the evaluation, which runs when the process is resumed.
impl Eval {
    pub fn call(&self, function: &Function, types: &[Type], arguments: &[Value]) -> Result<i32> {
        let (eval, counts) = (
            self.to::<Eval2>()?,
            (types.len() as u32, arguments.len() as u32),
        );
        // SAFETY: a slice of interfaces is an array of their pointers, and its length goes with it.
        unsafe {
            eval.call_raw(
                Some(function),
                counts.0,
                types.as_ptr(),
                counts.1,
                arguments.as_ptr(),
            )
        }
    }

    pub fn construct(
        &self,
        constructor: &Function,
        types: &[Type],
        arguments: &[Value],
    ) -> Result<i32> {
        let (eval, counts) = (
            self.to::<Eval2>()?,
            (types.len() as u32, arguments.len() as u32),
        );
        // SAFETY: as for `call`.
        unsafe {
            eval.construct_raw(
                Some(constructor),
                counts.0,
                types.as_ptr(),
                counts.1,
                arguments.as_ptr(),
            )
        }
    }

    /// A zeroed object, or a boxed zeroed struct.
    pub fn allocate(&self, class: &Class, types: &[Type]) -> Result<i32> {
        // SAFETY: as for `call`.
        unsafe {
            self.to::<Eval2>()?
                .allocate_raw(Some(class), types.len() as u32, types.as_ptr())
        }
    }

    pub fn new_array(&self, element: &Type, len: u32) -> Result<i32> {
        // SAFETY: the rank is 1, and there is one length and one bound.
        unsafe {
            self.to::<Eval2>()?
                .new_array_raw(Some(element), 1, &len, &0)
        }
    }

    pub fn new_string(&self, units: &[u16]) -> Result<i32> {
        let terminated = [units, &[0]].concat();
        // SAFETY: the buffer holds the stated number of units.
        unsafe {
            self.to::<Eval2>()?
                .new_string_raw(terminated.as_ptr(), units.len() as u32)
        }
    }
}

/// Keeps an object alive and follows it as it moves. It must be dropped while the process is stopped.
pub struct Handle(Value);

impl Handle {
    /// `object` is a heap value, not a reference to one.
    pub fn on(object: &Value) -> Result<Self> {
        object
            .to::<HeapValue2>()?
            .create_handle(STRONG_HANDLE)
            .map(Self)
    }

    /// Like `on`, but the object may be collected, and the reference is then null.
    pub fn weakly_on(object: &Value) -> Result<Self> {
        const WEAK_HANDLE: u32 = 2;
        object
            .to::<HeapValue2>()?
            .create_handle(WEAK_HANDLE)
            .map(Self)
    }

    /// Takes over the handle that an evaluation gave as its result.
    pub fn adopt(result: &Value) -> Option<Self> {
        result
            .to::<HandleValue>()
            .is_ok()
            .then(|| Self(result.clone()))
    }

    pub fn reference(&self) -> &Value {
        &self.0
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        let _fails_only_if_the_process_is_gone = self
            .0
            .to::<HandleValue>()
            .and_then(|handle| handle.dispose());
    }
}
