//! The events that the debugging library reports, and the COM object that receives them.
//!
//! That object only forwards each event. The engine's thread decides when the program goes on.

#![allow(non_snake_case, reason = "the names of cordebug.idl")]

use std::ffi::c_void;

use windows_core::{HRESULT, IUnknown, Interface, implement, interface};

use super::com::{Cast, text};
use super::hresult::Error;
use super::interfaces::{Breakpoint, Eval, Frame, IlFrame, Module, Stepper, Thread};

/// An event in the target. Every callback but `Exited` leaves the process stopped, and is owed one `resume`.
pub enum Callback {
    Breakpoint(Thread, Breakpoint),
    /// A breakpoint could not be placed when its method was compiled.
    BreakpointFailed(Breakpoint),
    StepDone(Thread, Stepper),
    /// The program has called `Debugger.Break`.
    Break(Thread),
    Exception(Thread, ExceptionStage),
    EvalDone {
        eval: Eval,
        threw: bool,
    },
    ModuleLoaded(Module),
    ModuleUnloaded(Module),
    /// This follows the unloading of the assembly's module.
    AssemblyUnloaded,
    ThreadStarted,
    /// The program has written to the debugger, as `Debug.WriteLine` does.
    Log(String),
    /// The runtime's debugger has failed.
    Failed(Error),
    Exited,
    /// An event that needs nothing but its `resume`.
    Other,
}

impl Callback {
    /// The thread of a callback that could stop the program.
    pub fn thread(&self) -> Option<&Thread> {
        match self {
            Self::Breakpoint(thread, _)
            | Self::StepDone(thread, _)
            | Self::Break(thread)
            | Self::Exception(thread, _) => Some(thread),
            _ => None,
        }
    }
}

/// How far the runtime has come with an exception.
pub enum ExceptionStage {
    Thrown,
    HandlerFound {
        /// The frame that will catch the exception, unless that frame is native.
        catcher: Option<IlFrame>,
        /// The IL offset of the handler.
        offset: u32,
    },
    Unhandled,
}

/// The values of `CorDebugExceptionCallbackType`.
const FIRST_CHANCE: u32 = 1;
const USER_FIRST_CHANCE: u32 = 2;
const CATCH_HANDLER_FOUND: u32 = 3;

type Pointer = *mut c_void;

/// Takes a reference of our own to an object that the library has lent us.
///
/// # Safety
/// The pointer must be null or a live `T`.
unsafe fn own<T: Interface>(pointer: Pointer) -> Option<T> {
    // SAFETY: as the caller promises.
    unsafe { T::from_raw_borrowed(&pointer) }.cloned()
}

/// The COM object that the library calls. It passes each event to a function.
#[implement(ManagedCallback, ManagedCallback2)]
pub(super) struct Forwarder(pub Box<dyn Fn(Callback) + Send + Sync>);

/// Declares a callback interface with all of its methods in order, and implements it for `Forwarder`.
///
/// The expression after a method's `=>` builds its `Callback`. A method that has none, or whose expression
/// leaves early with `None`, gives `Callback::Other`.
macro_rules! callbacks {
    ($name:ident $implementation:ident $iid:tt { $($method:ident($($argument:ident: $type:ty),*) $(=> $callback:expr)?;)* }) => {
        #[interface($iid)]
        pub(super) unsafe trait $name: IUnknown {
            $(fn $method(&self, $($argument: $type),*) -> HRESULT;)*
        }

        #[allow(unused_variables, unused_unsafe, clippy::redundant_closure_call, reason = "most callbacks are only acknowledged")]
        impl $implementation for Forwarder_Impl {
            $(unsafe fn $method(&self, $($argument: $type),*) -> HRESULT {
                log::trace!("callback {}", stringify!($method));
                // SAFETY: the library passes live objects of the types that the IDL gives.
                let callback = None$(.or((|| unsafe { Some($callback) })()))?;
                (self.0)(callback.unwrap_or(Callback::Other));
                HRESULT(0)
            })*
        }
    };
}

callbacks!(ManagedCallback ManagedCallback_Impl "3d6f5f60-7538-11d3-8d5b-00104b35e7ef" {
    Breakpoint(domain: Pointer, thread: Pointer, breakpoint: Pointer) => Callback::Breakpoint(own(thread)?, own(breakpoint)?);
    StepComplete(domain: Pointer, thread: Pointer, stepper: Pointer, reason: u32) => Callback::StepDone(own(thread)?, own(stepper)?);
    Break(domain: Pointer, thread: Pointer) => Callback::Break(own(thread)?);
    Exception(domain: Pointer, thread: Pointer, unhandled: i32);
    EvalComplete(domain: Pointer, thread: Pointer, eval: Pointer) => Callback::EvalDone { eval: own(eval)?, threw: false };
    EvalException(domain: Pointer, thread: Pointer, eval: Pointer) => Callback::EvalDone { eval: own(eval)?, threw: true };
    CreateProcess(process: Pointer);
    ExitProcess(process: Pointer) => Callback::Exited;
    CreateThread(domain: Pointer, thread: Pointer) => Callback::ThreadStarted;
    ExitThread(domain: Pointer, thread: Pointer);
    LoadModule(domain: Pointer, module: Pointer) => Callback::ModuleLoaded(own(module)?);
    UnloadModule(domain: Pointer, module: Pointer) => Callback::ModuleUnloaded(own(module)?);
    LoadClass(domain: Pointer, class: Pointer);
    UnloadClass(domain: Pointer, class: Pointer);
    DebuggerError(process: Pointer, error: u32, code: u32) => Callback::Failed(Error(error));
    LogMessage(domain: Pointer, thread: Pointer, level: i32, switch: Pointer, message: Pointer) => Callback::Log(text(message)?);
    LogSwitch(domain: Pointer, thread: Pointer, level: i32, reason: u32, switch: Pointer, parent: Pointer);
    CreateAppDomain(process: Pointer, domain: Pointer);
    ExitAppDomain(process: Pointer, domain: Pointer);
    LoadAssembly(domain: Pointer, assembly: Pointer);
    UnloadAssembly(domain: Pointer, assembly: Pointer) => Callback::AssemblyUnloaded;
    ControlCTrap(process: Pointer);
    NameChange(domain: Pointer, thread: Pointer);
    UpdateModuleSymbols(domain: Pointer, module: Pointer, symbols: Pointer);
    EditAndContinueRemap(domain: Pointer, thread: Pointer, function: Pointer, accurate: i32);
    BreakpointSetError(domain: Pointer, thread: Pointer, breakpoint: Pointer, error: u32) => Callback::BreakpointFailed(own(breakpoint)?);
});

callbacks!(ManagedCallback2 ManagedCallback2_Impl "250E5EEA-DB5C-4C76-B6F3-8C46F12E3203" {
    FunctionRemapOpportunity(domain: Pointer, thread: Pointer, old: Pointer, new: Pointer, offset: u32);
    CreateConnection(process: Pointer, id: u32, name: Pointer);
    ChangeConnection(process: Pointer, id: u32);
    DestroyConnection(process: Pointer, id: u32);
    Exception2(domain: Pointer, thread: Pointer, frame: Pointer, offset: u32, stage: u32, flags: u32) => {
        Callback::Exception(own(thread)?, match stage {
            FIRST_CHANCE => ExceptionStage::Thrown,
            // This stage repeats a throw when the search for a handler reaches the user's own code.
            USER_FIRST_CHANCE => return None,
            CATCH_HANDLER_FOUND => ExceptionStage::HandlerFound {
                catcher: own::<Frame>(frame).and_then(|frame| frame.to().ok()),
                offset,
            },
            _ => ExceptionStage::Unhandled,
        })
    };
    ExceptionUnwind(domain: Pointer, thread: Pointer, kind: u32, flags: u32);
    FunctionRemapComplete(domain: Pointer, thread: Pointer, function: Pointer);
    MDANotification(controller: Pointer, thread: Pointer, assistant: Pointer);
});
