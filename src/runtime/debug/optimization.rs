//! Whether the runtime optimizes a module's code, which loses locals and places for breakpoints.

use crate::runtime::clr::{self, Cast};
use crate::runtime::modules::Module;

/// `CORDEBUG_JIT_DISABLE_OPTIMIZATION`.
const UNOPTIMIZED: u32 = 3;

/// Whether a module's code is optimized. A module that cannot be asked counts as optimized.
pub fn is_optimized(module: &Module) -> bool {
    let flags = module
        .raw
        .to::<clr::Module2>()
        .and_then(|raw| raw.compiler_flags());
    !flags.is_ok_and(|flags| flags & UNOPTIMIZED == UNOPTIMIZED)
}

/// Asks the runtime not to optimize a module that is being loaded, unless it is the framework's and has no PDB.
///
/// This has no effect on a module that was loaded before the attach. Its breakpoints then say that it is optimized.
pub fn disable(module: &Module) {
    if module.is_framework() && module.pdb().is_none() {
        return;
    }
    if let Ok(raw) = module.raw.to::<clr::Module2>() {
        let _fails_if_it_is_too_late = raw.set_compiler_flags(UNOPTIMIZED);
    }
}
