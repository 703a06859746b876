//! The ICorDebug interfaces, by their names in `cordebug.idl` less the prefix.

use std::ffi::c_void;

use super::com::{In, Out, call, interfaces, method};
use super::hresult::{Error, Result};

/// An entry of an exception's stack trace: `CorDebugExceptionObjectStackFrame`.
#[repr(C)]
#[derive(Default)]
pub struct TraceEntry {
    pub module: Option<Module>,
    pub address: u64,
    pub method: u32,
    is_last_foreign_frame: i32,
}

impl TraceEntry {
    /// Whether the entries up to this one are from an earlier throw, as when an `await` has rethrown the exception.
    pub fn ends_earlier_throw(&self) -> bool {
        self.is_last_foreign_frame != 0
    }
}

/// Something that a thread waits for: `CorDebugBlockingObject`.
#[repr(C)]
#[derive(Default)]
pub(super) struct Blocker {
    pub object: Option<Value>,
    timeout: u32,
    pub reason: u32,
}

/// The native instructions that belong to one IL offset: `COR_DEBUG_IL_TO_NATIVE_MAP`.
#[repr(C)]
#[derive(Clone, Default)]
pub(super) struct IlToNative {
    pub il_offset: u32,
    pub native_start: u32,
    pub native_end: u32,
}

interfaces! {
    CorDebug 0x3D6F5F61_7538_11D3_8D5B_00104B35E7EF {
        3 initialize();
        8 attach(pid: u32, native_too: bool) -> Process;
        raw
        5 set_handler(handler: *mut c_void);
    }
    Process 0x3D6F5F64_7538_11D3_8D5B_00104B35E7EF {
        3 stop(ignored: u32);
        4 resume(out_of_band: bool);
        6 has_queued_callbacks(thread: Option<&Thread>) -> bool;
        8 set_all_threads_state(suspended: bool, except: Option<&Thread>);
        9 detach();
        24 report_log_messages(on: bool);
        raw
        7 thread_list() -> List;
        19 thread_context(thread: u32, len: u32, to: *mut u8);
        21 read_memory(address: u64, len: u32, to: *mut u8) -> usize;
        26 domain_list() -> List;
    }
    Process2 0xAD1B3588_0EF0_4744_A496_AA09A9F80371 {
        9 reference_in_handle(handle: u64) -> Value;
    }
    Process5 0x21E9D9C0_FCB8_11DF_8CFF_0800200C9A66 {
        raw
        6 object_at(address: u64) -> Value;
    }
    Process8 0x2E6F28C1_85EB_4141_80AD_0A90944B9639 {
        3 report_exceptions_outside_my_code(on: bool);
    }
    /// From .NET 11.
    Process12 0x4DCD6FB9_3CF0_43F0_9EDF_E833070FE644 {
        raw
        3 async_stack_at(continuation: u64) -> StackWalk;
    }
    /// Every `ICorDebug*Enum`: only the type of the items differs.
    List 0xCC7BCB01_8A68_11D2_983C_0000F808342D {
        6 count() -> u32;
        raw
        7 next(count: u32, to: *mut c_void) -> u32;
    }
    AppDomain 0x3D6F5F63_7538_11D3_8D5B_00104B35E7EF {
        raw
        14 assembly_list() -> List;
    }
    Assembly 0xDF59507C_D47A_459E_BCE2_6427EAC8FD06 {
        raw
        5 module_list() -> List;
    }
    AppDomain2 0x096E81D5_ECDA_4202_83F5_C65980A9EF75 {
        3 array_type(element_type: u32, rank: u32, of: Option<&Type>) -> Type;
    }
    Thread 0x938C6D66_7FB6_4F69_B389_425B8987329B {
        4 id() -> u32;
        6 domain() -> AppDomain;
        9 user_state() -> u32;
        10 exception() -> Value;
        12 stepper() -> Stepper;
        17 eval() -> Eval;
        18 object() -> Value;
    }
    Thread3 0xF8544EC3_5E4E_46C7_8D3E_A52B8405B1F5 {
        3 stack_walk() -> StackWalk;
        raw
        4 internal_frames(room: u32, count: *mut u32, to: *mut c_void);
    }
    InternalFrame 0xB92CC7F7_9D2D_45C4_BC2B_621FCC9DFBF4 {
        11 kind() -> u32;
    }
    InternalFrame2 0xC0815BDC_CFAB_447E_A779_C116B454EB5B {}
    Thread4 0x1A1F204B_1C66_4637_823F_3EE6C744A69C {
        3 unhandled_exception_status();
        raw
        4 blocker_list() -> List;
    }
    StackWalk 0xA0647DE9_55DE_4816_929C_385271C64CF7 {
        5 advance();
        6 frame() -> Frame;
        raw
        3 context(flags: u32, room: u32, len: *mut u32, to: *mut u8);
        4 set_context(kind: u32, len: u32, from: *const u8);
    }
    Frame 0xCC7BCAEF_8A68_11D2_983C_0000F808342D {}
    IlFrame 0x03E26311_4F76_11D3_88C6_006097945418 {
        5 function() -> Function;
        14 local(index: u32) -> Value;
        16 argument(index: u32) -> Value;
        raw
        7 stack_range(innermost: *mut u64) -> u64;
        11 position(offset: *mut u32) -> u32;
        13 local_list() -> List;
    }
    NativeFrame 0x03E26314_4F76_11D3_88C6_006097945418 {
        4 code() -> Code;
        11 offset() -> u32;
    }
    IlFrame2 0x5D88A994_6C30_479B_890F_BCEF88B129A5 {
        raw
        4 type_argument_list() -> List;
    }
    Function 0xCC7BCAF3_8A68_11D2_983C_0000F808342D {
        3 module() -> Module;
        5 token() -> u32;
        6 il() -> Code;
        7 native_code() -> Code;
    }
    Code 0xCC7BCAF4_8A68_11D2_983C_0000F808342D {
        5 address() -> u64;
        6 size() -> u32;
        7 breakpoint(offset: u32) -> Breakpoint;
        raw
        10 il_map(capacity: u32, len: *mut u32, to: *mut IlToNative);
    }
    Breakpoint 0xCC7BCAE9_8A68_11D2_983C_0000F808342D {
        3 activate(on: bool);
    }
    Module 0xDBA2D8C1_E5C5_4069_8C13_10A7C6ABF43D {
        4 base() -> u64;
        9 function(token: u32) -> Function;
        11 class(token: u32) -> Class;
        16 is_dynamic() -> bool;
        18 size() -> u32;
        raw
        6 name(capacity: u32, len: *mut u32, to: *mut u16);
    }
    Module2 0x7FCC5FB5_49C0_41DE_9938_3B88B5B9ADD7 {
        5 set_compiler_flags(flags: u32);
        6 compiler_flags() -> u32;
        raw
        3 set_my_code_except(on: bool, count: u32, tokens: *const u32);
    }
    Class 0xCC7BCAF5_8A68_11D2_983C_0000F808342D {
        3 module() -> Module;
        4 token() -> u32;
    }
    Class2 0xB008EA8D_7AB1_43F7_BB20_FBB5A04038AE {
        raw
        3 parameterized(element_type: u32, count: u32, arguments: *const Type) -> Type;
    }
    Type 0xD613F0BB_ACE1_4C19_BD72_E4C08D5DA7F5 {
        3 element_type() -> u32;
        4 class() -> Class;
        6 first_argument() -> Type;
        7 base() -> Type;
        8 static_field(token: u32, frame: Option<&IlFrame>) -> Value;
        9 rank() -> u32;
        raw
        5 argument_list() -> List;
    }
    Type2 0xE6E91D79_693D_48BC_B417_8284B4F10FB5 {
        raw
        3 type_id(to: *mut [u64; 2]);
    }
    /// `leave_method` is `StepOut`.
    Stepper 0xCC7BCAEC_8A68_11D2_983C_0000F808342D {
        4 deactivate();
        5 set_intercept_mask(mask: u32);
        6 set_unmapped_mask(mask: u32);
        7 step_once(into: bool);
        9 leave_method();
        raw
        8 step_ranges(into: bool, ranges: *const [u32; 2], count: u32);
    }
    Stepper2 0xC5B6E9C3_E7D1_4A8E_873B_7F047F0706F7 {
        3 set_just_my_code(on: bool);
    }
    Eval 0xCC7BCAF6_8A68_11D2_983C_0000F808342D {
        9 abort();
        10 result() -> Value;
        12 create_value(element_type: u32, class: Option<&Class>) -> Value;
    }
    Eval2 0xFB0D9CE7_BE66_4683_9D32_A42A04E2FD91 {
        9 rude_abort();
        raw
        3 call_raw(function: Option<&Function>, types: u32, type_arguments: *const Type, count: u32, arguments: *const Value);
        5 construct_raw(function: Option<&Function>, types: u32, type_arguments: *const Type, count: u32, arguments: *const Value);
        6 allocate_raw(class: Option<&Class>, types: u32, type_arguments: *const Type);
        7 new_array_raw(element: Option<&Type>, rank: u32, lengths: *const u32, bounds: *const u32);
        8 new_string_raw(text: *const u16, len: u32);
    }
    Value 0xCC7BCAF7_8A68_11D2_983C_0000F808342D {
        3 element_type() -> u32;
        4 size() -> u32;
        5 address() -> u64;
    }
    Value2 0x5E0B54E7_D88A_4626_9420_A691E0A78B49 {
        3 exact_type() -> Type;
    }
    GenericValue 0xCC7BCAF8_8A68_11D2_983C_0000F808342D {
        raw
        7 get(to: *mut u8);
        8 set(from: *const u8);
    }
    ReferenceValue 0xCC7BCAF9_8A68_11D2_983C_0000F808342D {
        8 target() -> u64;
        10 dereference() -> Value;
        raw
        9 set_target(address: u64);
    }
    HandleValue 0x029596E8_276B_46A1_9821_732E96BBB00B {
        13 dispose();
    }
    HeapValue2 0xE3AC4D6C_9CB7_43E6_96CC_B21540E5083C {
        3 create_handle(kind: u32) -> Value;
    }
    BoxValue 0xCC7BCAFC_8A68_11D2_983C_0000F808342D {
        9 content() -> Value;
    }
    ObjectValue 0x18AD3D6E_B7D2_11D2_BD04_0000F80849BD {
        8 field(class: Option<&Class>, token: u32) -> Value;
    }
    DelegateValue 0x3AF70CC7_6047_47F6_A5C5_090A1A622638 {
        4 function() -> Function;
    }
    StringValue 0xCC7BCAFD_8A68_11D2_983C_0000F808342D {
        9 len() -> u32;
    }
    ArrayValue 0x0405B0DF_A660_11D2_BD02_0000F80849BD {
        10 rank() -> u32;
        11 count() -> u32;
        16 at(position: u32) -> Value;
        raw
        12 lengths_raw(rank: u32, to: *mut u32);
    }
    ExceptionValue 0xAE4CA65D_59DD_42A2_83A5_57E8A08D8719 {
        raw
        3 trace_list() -> List;
    }
}
