//! Tells what a call such as `new FileStream(path, mode)` does to its file, by its constant arguments.

use super::body::Source;
use super::branches::{Branches, Constant};
use crate::discovery::reflection::Callee;

/// `CreateNew`, `Create`, `Truncate` and `Append` of `FileMode`.
const WRITING_MODES: [i64; 4] = [1, 2, 5, 6];
/// `FileAccess.Write`. A file is often opened for `ReadWrite` only to lock it.
const WRITE_ACCESS: i64 = 2;
/// `FileOptions.DeleteOnClose`.
const DELETE_ON_CLOSE: i64 = 0x0400_0000;

/// Whether a method opens a file for reading or for writing, as its arguments say.
pub fn opens_file(callee: &Callee) -> bool {
    let takes_path = || {
        callee
            .parameters
            .first()
            .is_some_and(|ty| ty.name() == "System.String")
    };
    match (callee.owner.name(), callee.name.as_str()) {
        ("System.IO.FileStream", ".ctor") => takes_path(),
        ("System.IO.File" | "System.IO.FileInfo", "Open" | "OpenHandle") => true,
        _ => false,
    }
}

/// One call that opens a file.
pub struct Opening<'a> {
    pub branches: &'a Branches,
    pub index: usize,
}

impl Opening<'_> {
    pub fn surely_writes(&self) -> bool {
        self.is_always("System.IO.FileMode", |mode| WRITING_MODES.contains(&mode))
            || self.is_always("System.IO.FileAccess", |access| access == WRITE_ACCESS)
    }

    pub fn deletes_on_close(&self) -> bool {
        self.is_always("System.IO.FileOptions", |options| {
            options & DELETE_ON_CLOSE != 0
        })
    }

    /// Whether the setting of this enum type is given, and passes a test with each value that it can have.
    fn is_always(&self, enum_name: &str, test: impl Fn(i64) -> bool) -> bool {
        let sources = self.setting(enum_name);
        let passes = |sources: &[Source]| matches!(self.branches.value(sources), Some(Constant::Number(value)) if test(value));
        passes(&sources) || (!sources.is_empty() && sources.chunks(1).all(passes))
    }

    /// The sources of the call's argument of an enum type, or of that property of its `FileStreamOptions`.
    fn setting(&self, enum_name: &str) -> Vec<Source> {
        let body = &self.branches.body;
        let argument = |index: usize, type_name: &str| {
            let mut parameters = body.callee(index)?.parameters.iter();
            let position = parameters.position(|ty| ty.name() == type_name)?;
            Some(body.argument(index, position))
        };
        let calls = match argument(self.index, "System.IO.FileStreamOptions") {
            Some([options]) => body.consumers(*options),
            _ => &[self.index],
        };
        let arguments = calls.iter().filter_map(|call| argument(*call, enum_name));
        arguments.flatten().copied().collect()
    }
}
