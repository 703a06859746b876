//! Recognises the runtime's own files by their names.

use std::path::Path;

pub const CORE_LIBRARY: &str = "System.Private.CoreLib.dll";

/// Whether the path ends in this file name. Case is ignored, since Windows reports a name in whatever case the
/// program asked for it.
pub fn is_named(path: &Path, name: &str) -> bool {
    path.file_name()
        .is_some_and(|own| own.eq_ignore_ascii_case(name))
}

/// Whether a library is the runtime of the old .NET Framework.
pub fn is_net_framework(library: &Path) -> bool {
    is_named(library, "clr.dll") || is_named(library, "mscorwks.dll")
}
