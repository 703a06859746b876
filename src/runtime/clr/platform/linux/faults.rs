//! Turns a null reference inside the data access library into an error of the call that met it.
//!
//! The library follows the target's pointers without checking them, and one is null when, for example, a thread has
//! only begun to load an assembly. On Windows that fault is an exception, which each of the library's entry points
//! catches. On Linux it would end the worker and leave its target suspended. So the signal handler here throws the
//! library's own exception from the place of the fault.

use std::ffi::c_void;
use std::io;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, ensure};

use super::imports::{exported_by, library_at};
use super::lending::{is_lending, lend_page};

const ACCESS_VIOLATION: u32 = 0xC000_0005;
/// A fault below this address is a field read through a null pointer.
const NULL_AREA: usize = 64 << 10;

type RaiseException = unsafe extern "C-unwind" fn(u32, u32, u32, *const usize);

/// The data access library, as the signal handler needs to know it.
struct Library {
    base: usize,
    raise_exception: RaiseException,
}

static LIBRARY: OnceLock<Library> = OnceLock::new();
static CAUGHT_FAULTS: AtomicUsize = AtomicUsize::new(0);

/// Installs the handler for a data access library that is loaded. A second call changes nothing.
pub fn catch_faults_of(data_access: &Path) -> Result<()> {
    let function = exported_by(data_access, c"DAC_RaiseException")?;
    LIBRARY.get_or_init(|| Library {
        base: library_at(function).addr(),
        // SAFETY: the export has the signature of Windows' RaiseException, and throws a C++ exception.
        raise_exception: unsafe { std::mem::transmute::<*mut c_void, RaiseException>(function) },
    });
    // SAFETY: zeroes are a valid `sigaction`, and the handler has the signature that SA_SIGINFO asks for.
    let code = unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = on_fault as *const () as usize;
        // The handler does not return when it throws, so the signal must not be blocked while it runs.
        action.sa_flags = libc::SA_SIGINFO | libc::SA_NODEFER;
        libc::sigaction(libc::SIGSEGV, &raw const action, std::ptr::null_mut())
    };
    ensure!(code == 0, io::Error::last_os_error());
    Ok(())
}

/// How many faults have become exceptions. The library may have hidden some of those from its caller.
pub fn caught_faults() -> usize {
    CAUGHT_FAULTS.load(Ordering::SeqCst)
}

/// The handler of SIGSEGV. It handles the library's reads through a null pointer, and its faults while the target's
/// memory is lent to it. Any other fault ends the process as usual.
unsafe extern "C-unwind" fn on_fault(
    _signal: i32,
    info: *mut libc::siginfo_t,
    context: *mut libc::ucontext_t,
) {
    // SAFETY: the kernel passes both records to a handler that was installed with SA_SIGINFO.
    let address = unsafe { (*info).si_addr() }.addr();
    // SAFETY: as above.
    let instruction = program_counter(unsafe { &*context });
    if let Some(library) = LIBRARY.get()
        && library_at(std::ptr::without_provenance(instruction)).addr() == library.base
        && (address < NULL_AREA || is_lending())
    {
        if address >= NULL_AREA && lend_page(address) {
            return;
        }
        CAUGHT_FAULTS.fetch_add(1, Ordering::SeqCst);
        // SAFETY: the exception has no arguments, and this frame has nothing to drop as it passes.
        unsafe { (library.raise_exception)(ACCESS_VIOLATION, 0, 0, std::ptr::null()) };
    }
    // SAFETY: the call takes no pointer. The instruction then faults again, and that ends the process.
    unsafe { libc::signal(libc::SIGSEGV, libc::SIG_DFL) };
}

#[cfg(target_arch = "x86_64")]
fn program_counter(context: &libc::ucontext_t) -> usize {
    context.uc_mcontext.gregs[libc::REG_RIP as usize] as usize
}

#[cfg(target_arch = "aarch64")]
fn program_counter(context: &libc::ucontext_t) -> usize {
    context.uc_mcontext.pc as usize
}
