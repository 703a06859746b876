//! Safe forms of the ICorDebug methods that take pointers or addresses.

use std::ops::Range;

use super::address::{CheckedObject, MethodTable, ObjectAddress};
use super::com::Cast;
use super::context::Context;
use super::hresult::{Error, Result};
use super::interfaces::*;
use super::object_handle::Handle;
use crate::metadata::ecma::ElementType;

/// Collects what a method's enumerator yields.
///
/// # Safety
/// `T` must be the enumerator's item: `Option<Interface>` for interface pointers.
unsafe fn items<T: Default>(list: List) -> Result<Vec<T>> {
    let mut items = Vec::new();
    loop {
        let mut item = T::default();
        // SAFETY: there is room for one item, of the type that the caller vouches for.
        let fetched = unsafe { list.next(1, (&raw mut item).cast()) }?;
        if fetched == 0 {
            return Ok(items);
        }
        items.push(item);
    }
}

/// Collects the objects that an enumerator yields, and leaves out null pointers.
///
/// # Safety
/// The enumerator's items must be pointers to the interface `T`.
unsafe fn objects<T: Cast>(list: List) -> Result<Vec<T>> {
    // SAFETY: as the caller promises.
    let pointers = unsafe { items::<Option<T>>(list) }?;
    Ok(pointers.into_iter().flatten().collect())
}

/// Whether a number is a real IL offset. The runtime uses negative ones for prologs, epilogs and unmapped code.
fn is_il_offset(number: u32) -> bool {
    number.cast_signed() >= 0
}

impl Process {
    /// The registers of a thread where its managed code was stopped. Unlike a frame, they need no unwinding.
    pub fn registers(&self, thread: &Thread) -> Result<Context> {
        self.fill(Context::default(), thread)
    }

    /// The same with the floating-point registers.
    pub fn all_registers(&self, thread: &Thread) -> Result<Context> {
        self.fill(Context::with_floating_point(), thread)
    }

    /// Reads those of a thread's registers that a context's flags ask for.
    fn fill(&self, mut context: Context, thread: &Thread) -> Result<Context> {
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

    /// Lists the modules by asking for them, for a process whose module loads were not reported.
    pub fn modules(&self) -> Result<Vec<Module>> {
        let mut modules = Vec::new();
        // SAFETY: the three lists yield domains, assemblies and modules.
        unsafe {
            for domain in objects::<AppDomain>(self.domain_list()?)? {
                for assembly in objects::<Assembly>(domain.assembly_list()?)? {
                    modules.extend(objects::<Module>(assembly.module_list()?)?);
                }
            }
        }
        Ok(modules)
    }

    pub fn threads(&self) -> Result<Vec<Thread>> {
        // SAFETY: EnumerateThreads yields threads.
        unsafe { objects(self.thread_list()?) }
    }

    /// Reads exactly `len` bytes of the target's memory.
    pub fn read(&self, address: u64, len: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; len];
        if len == 0 {
            return Ok(bytes);
        }
        let wanted = u32::try_from(len).map_err(|_| Error::NOTHING)?;
        // SAFETY: the buffer has room for `wanted` bytes.
        let count = unsafe { self.read_memory(address, wanted, bytes.as_mut_ptr()) }?;
        if count != len {
            return Err(Error::NOTHING);
        }
        Ok(bytes)
    }

    pub fn read_pointer(&self, address: u64) -> Result<u64> {
        let bytes = self.read(address, size_of::<u64>())?;
        let word = bytes.try_into().map_err(|_| Error::NOTHING)?;
        Ok(u64::from_le_bytes(word))
    }

    /// The object that a reference in the target's memory points to, or `None` if the reference is null.
    ///
    /// The target's collector keeps that reference right, whereas a made-up address could crash the library.
    pub fn object_referenced_at(&self, slot: u64) -> Result<Option<Handle>> {
        let address = self.read_pointer(slot)?;
        if address == 0 {
            return Ok(None);
        }
        // SAFETY: no Rust memory is involved, and the address comes from the target itself.
        let object = unsafe { self.to::<Process5>()?.object_at(address) }?;
        Handle::on(&object).map(Some)
    }

    /// The object at an address that a call has just returned. It lasts until the target runs.
    pub fn returned_object(&self, address: u64) -> Result<Value> {
        // SAFETY: no Rust memory is involved, and the address comes from the target itself.
        let object = unsafe { self.to::<Process5>()?.object_at(address) }?;
        // That value takes a string, an array or a box for a plain object. One that a reference leads to does not.
        let handle = Handle::on(&object)?;
        handle.reference().to::<ReferenceValue>()?.dereference()
    }

    /// The reference that lies at an address, or `None` if it is null. It lasts until the target runs.
    ///
    /// To the library, a GC handle is only the address of a reference. So nothing is created in the target.
    pub fn reference_at(&self, slot: u64) -> Result<Option<Value>> {
        if self.read_pointer(slot)? == 0 {
            return Ok(None);
        }
        self.to::<Process2>()?.reference_in_handle(slot).map(Some)
    }

    /// The suspended calls of a runtime-async chain, from a `Continuation` object in the target.
    pub fn async_stack(&self, continuation: CheckedObject) -> Result<StackWalk> {
        let process = self.to::<Process12>()?;
        // SAFETY: no Rust memory is involved, and an object is known to start at the address.
        unsafe { process.async_stack_at(continuation.address().0) }
    }
}

impl StackWalk {
    /// The registers of the frame that the walk has reached.
    pub fn registers(&self) -> Result<Context> {
        let mut context = Context::default();
        let flags = context.flags();
        let to = context.0.as_mut_ptr().cast();
        // SAFETY: the buffer has the stated size and a CONTEXT's alignment.
        unsafe { self.context(flags, size_of::<Context>() as u32, &mut 0, to) }?;
        Ok(context)
    }

    /// Moves the walk to the frame that has these registers, and that waits for a call to return.
    pub fn continue_from(&self, registers: &Context) -> Result<()> {
        const UNWOUND_FRAME: u32 = 2;
        let from = registers.0.as_ptr().cast();
        // SAFETY: the buffer has the stated size and a CONTEXT's alignment.
        unsafe { self.set_context(UNWOUND_FRAME, size_of::<Context>() as u32, from) }.map(drop)
    }

    /// The managed frames, innermost first. If the stack cannot be unwound further, the last item is the error.
    pub fn frames(self) -> impl Iterator<Item = Result<IlFrame>> {
        Frames {
            walk: self,
            has_started: false,
            has_ended: false,
        }
    }
}

/// An iterator over the frames of a stack walk that have IL.
struct Frames {
    walk: StackWalk,
    has_started: bool,
    has_ended: bool,
}

impl Frames {
    /// Moves to the next frame of any kind. At the end of the stack it fails with `PAST_END_OF_STACK`.
    fn next_frame(&mut self) -> Result<Frame> {
        const AT_END_OF_STACK: i32 = 0x0013_1324;
        // Unwinding is costly, so a frame is left only when the next is asked for.
        if self.has_started {
            let advanced = match self.walk.advance() {
                Ok(AT_END_OF_STACK) => Err(Error::PAST_END_OF_STACK),
                other => other,
            };
            self.has_ended = advanced.is_err();
            advanced?;
        }
        self.has_started = true;
        self.walk.frame()
    }
}

impl Iterator for Frames {
    type Item = Result<IlFrame>;

    fn next(&mut self) -> Option<Self::Item> {
        while !self.has_ended {
            match self.next_frame() {
                Ok(frame) => {
                    // The cast fails for a stub, which has no IL.
                    if let Ok(frame) = frame.to() {
                        return Some(Ok(frame));
                    }
                }
                // The runtime gives no object for native code.
                Err(Error::NOTHING | Error::PAST_END_OF_STACK) => {}
                Err(cause) => return Some(Err(cause)),
            }
        }
        None
    }
}

impl Thread {
    /// Whether the thread is in a managed wait, such as `Thread.Sleep`, `Join` or `Monitor.Wait`.
    pub fn is_waiting(&self) -> Result<bool> {
        const WAIT_SLEEP_JOIN: u32 = 0x20;
        Ok(self.user_state()? & WAIT_SLEEP_JOIN != 0)
    }

    /// Whether the runtime is compiling or loading a method that this thread has called.
    /// The answer is no for a thread that has no stack to read, such as one that has ended.
    pub fn is_preparing_a_method(&self) -> bool {
        const JIT_COMPILATION: u32 = 10;
        let frames = self.internal_frames().unwrap_or_default();
        frames
            .iter()
            .any(|frame| frame.kind() == Ok(JIT_COMPILATION))
    }

    /// The frames that the runtime's own code has put on the thread's stack.
    fn internal_frames(&self) -> Result<Vec<InternalFrame>> {
        let thread = self.to::<Thread3>()?;
        let mut count = 0;
        // SAFETY: with no room, only the count is written.
        unsafe { thread.internal_frames(0, &raw mut count, std::ptr::null_mut()) }?;
        if count == 0 {
            return Ok(Vec::new());
        }
        let mut frames: Vec<Option<InternalFrame2>> = vec![None; count as usize];
        // SAFETY: there is room for `count` interface pointers.
        unsafe { thread.internal_frames(count, &raw mut count, frames.as_mut_ptr().cast()) }?;
        frames.iter().flatten().map(Cast::to).collect()
    }

    /// The address of the object whose monitor the thread waits to enter. The runtime tells this up to .NET 10.
    pub fn awaited_monitor(&self) -> Option<u64> {
        const ENTERING: u32 = 1;
        let thread = self.to::<Thread4>().ok()?;
        // SAFETY: Blocker has the layout of CorDebugBlockingObject.
        let blockers: Vec<Blocker> = unsafe { items(thread.blocker_list().ok()?) }.ok()?;
        let blocker = blockers
            .into_iter()
            .find(|blocker| blocker.reason == ENTERING)?;
        let object = blocker.object?;
        match object.to::<ReferenceValue>() {
            Ok(reference) => reference.target().ok(),
            Err(_) => object.address().ok(),
        }
    }
}

impl Thread4 {
    /// Whether the runtime has found no handler for the thread's exception, or is ending the process on this thread.
    pub fn has_unhandled_exception(&self) -> Result<bool> {
        const S_OK: i32 = 0;
        Ok(self.unhandled_exception_status()? == S_OK)
    }
}

impl IlFrame {
    /// The IL offset, or 0 where the code maps to none.
    pub fn offset(&self) -> Result<u32> {
        let mut offset = 0;
        // SAFETY: the pointer is to a local of the right type.
        unsafe { self.position(&raw mut offset) }?;
        Ok(if is_il_offset(offset) { offset } else { 0 })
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

    /// Whether the next instruction has the same IL offset as the one before it.
    pub fn is_inside_mapping(&self) -> Result<bool> {
        const APPROXIMATE: u32 = 0x20;
        // SAFETY: the pointer is to a local of the right type.
        Ok(unsafe { self.position(&mut 0) }? == APPROXIMATE)
    }

    /// The frame's stack pointer.
    pub fn stack_pointer(&self) -> Result<u64> {
        let mut innermost = 0;
        // SAFETY: the pointer is to a local of the right type.
        unsafe { self.stack_range(&raw mut innermost) }?;
        Ok(innermost)
    }

    pub fn local_count(&self) -> Result<u32> {
        // SAFETY: no item is read.
        unsafe { self.local_list() }?.count()
    }

    /// The declaring type's generic arguments, then the method's.
    pub fn type_arguments(&self) -> Result<Vec<Type>> {
        // SAFETY: EnumerateTypeParameters yields types.
        unsafe { objects(self.to::<IlFrame2>()?.type_argument_list()?) }
    }
}

/// These methods are for native code, and not for IL.
impl Code {
    fn il_to_native(&self) -> Result<Vec<IlToNative>> {
        let mut len = 0;
        // SAFETY: with no capacity, only the length is written.
        unsafe { self.il_map(0, &raw mut len, std::ptr::null_mut()) }?;
        let mut map = vec![IlToNative::default(); len as usize];
        // SAFETY: the buffer has room for `len` entries.
        unsafe { self.il_map(len, &raw mut len, map.as_mut_ptr()) }?;
        Ok(map)
    }

    /// The IL offset of the instruction that ends at a native offset.
    pub fn il_offset_before(&self, native_offset: u32) -> Result<Option<u32>> {
        let map = self.il_to_native()?.into_iter();
        let earlier = map.filter(|entry| entry.native_start < native_offset);
        let nearest =
            earlier.max_by_key(|entry| (entry.native_start, is_il_offset(entry.il_offset)));
        Ok(nearest
            .map(|entry| entry.il_offset)
            .filter(|&offset| is_il_offset(offset)))
    }

    /// The lowest IL offset after `offset` that has instructions of its own.
    pub fn next_il_offset(&self, offset: u32) -> Result<Option<u32>> {
        let map = self.il_to_native()?;
        let offsets = map.iter().map(|entry| entry.il_offset);
        Ok(offsets
            .filter(|&next| next > offset && is_il_offset(next))
            .min())
    }
}

impl Module {
    /// The path of the module's file as the target sees it, or only a name for a module that has no file.
    pub fn path(&self) -> Result<String> {
        const CAPACITY: u32 = 4096;
        let mut buffer = vec![0; CAPACITY as usize];
        let mut len = 0;
        // SAFETY: the buffer has the stated capacity.
        unsafe { self.name(CAPACITY, &raw mut len, buffer.as_mut_ptr()) }?;
        let units = buffer.split(|&unit| unit == 0).next().unwrap_or_default();
        Ok(String::from_utf16_lossy(units))
    }

    /// Tells the runtime whether all of the module's methods count as the user's own code.
    pub fn set_my_code(&self, on: bool) -> Result<i32> {
        let module = self.to::<Module2>()?;
        // SAFETY: the list of tokens is empty.
        unsafe { module.set_my_code_except(on, 0, std::ptr::null()) }
    }
}

impl Class {
    /// The type that this class is with these generic arguments.
    pub fn instantiate(&self, is_value_type: bool, arguments: &[Type]) -> Result<Type> {
        let kind = if is_value_type {
            ElementType::VALUETYPE
        } else {
            ElementType::CLASS
        };
        // SAFETY: a slice of interfaces is an array of their pointers, and its length goes with it.
        unsafe {
            self.to::<Class2>()?
                .parameterized(kind.0, arguments.len() as u32, arguments.as_ptr())
        }
    }
}

impl Type {
    /// The type's generic arguments.
    pub fn arguments(&self) -> Result<Vec<Self>> {
        // SAFETY: EnumerateTypeParameters yields types.
        unsafe { objects(self.argument_list()?) }
    }

    /// The runtime's record of the type, or `None` if the program has not loaded the type.
    pub fn method_table(&self) -> Result<Option<MethodTable>> {
        let mut id = [0; 2];
        // SAFETY: a COR_TYPEID is two words.
        match unsafe { self.to::<Type2>()?.type_id(&raw mut id) } {
            Ok(_) => Ok(MethodTable(id[0]).non_null()),
            Err(Error::CLASS_NOT_LOADED) => Ok(None),
            Err(cause) => Err(cause),
        }
    }
}

impl Stepper {
    /// Prepares a step that ends when the IL offset leaves the ranges, or, with `into`, when a call is entered.
    pub fn step_through(&self, into: bool, ranges: &[Range<u32>]) -> Result<i32> {
        let pairs: Vec<_> = ranges.iter().map(|each| [each.start, each.end]).collect();
        // SAFETY: the list's length goes with it, and it outlives the call.
        unsafe { self.step_ranges(into, pairs.as_ptr(), pairs.len() as u32) }
    }
}

impl Value {
    /// The address of this value, which must be an object on the heap and not a reference to such an object.
    pub fn checked_object(&self) -> Result<CheckedObject> {
        self.to::<HeapValue2>()?;
        Ok(CheckedObject::new(ObjectAddress(self.address()?)))
    }

    /// The bytes of a primitive or a struct.
    pub fn bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = vec![0; self.size()? as usize];
        // SAFETY: GetValue writes as many bytes as GetSize gave.
        unsafe { self.to::<GenericValue>()?.get(bytes.as_mut_ptr()) }?;
        Ok(bytes)
    }

    /// Overwrites a primitive or a struct with as many bytes as it has.
    pub fn set_bytes(&self, bytes: &[u8]) -> Result<i32> {
        if bytes.len() != self.size()? as usize {
            return Err(Error::NOTHING);
        }
        // SAFETY: SetValue reads as many bytes as GetSize gave.
        unsafe { self.to::<GenericValue>()?.set(bytes.as_ptr()) }
    }

    /// Makes this reference point where another does, or nowhere.
    pub fn set_reference(&self, like: Option<&Self>) -> Result<i32> {
        let address = match like {
            Some(other) => other.to::<ReferenceValue>()?.target()?,
            None => 0,
        };
        // SAFETY: no Rust memory is involved, and the address is a live object's or null.
        unsafe { self.to::<ReferenceValue>()?.set_target(address) }
    }
}

impl ArrayValue {
    /// The length of each dimension.
    pub fn lengths(&self) -> Result<Vec<u32>> {
        let rank = self.rank()?;
        let mut lengths = vec![0; rank as usize];
        // SAFETY: the buffer has room for `rank` lengths.
        unsafe { self.lengths_raw(rank, lengths.as_mut_ptr()) }?;
        Ok(lengths)
    }
}

impl ExceptionValue {
    /// The exception's stack trace, innermost frame first.
    pub fn trace(&self) -> Result<Vec<TraceEntry>> {
        // SAFETY: TraceEntry has the layout of CorDebugExceptionObjectStackFrame.
        unsafe { items(self.trace_list()?) }
    }
}

/// Each of these methods only prepares the evaluation, which runs when the process is resumed.
impl Eval {
    pub fn call(&self, function: &Function, types: &[Type], arguments: &[Value]) -> Result<i32> {
        let eval = self.to::<Eval2>()?;
        // SAFETY: a slice of interfaces is an array of their pointers, and its length goes with it.
        unsafe {
            eval.call_raw(
                Some(function),
                types.len() as u32,
                types.as_ptr(),
                arguments.len() as u32,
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
        let eval = self.to::<Eval2>()?;
        // SAFETY: as for `call`.
        unsafe {
            eval.construct_raw(
                Some(constructor),
                types.len() as u32,
                types.as_ptr(),
                arguments.len() as u32,
                arguments.as_ptr(),
            )
        }
    }

    /// Creates a zeroed object or a boxed zeroed struct, and runs no constructor.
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
