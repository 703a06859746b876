//! The error codes of the runtime's libraries, and what they mean to a user.

use std::fmt;

/// A failed HRESULT.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Error(pub u32);

pub type Result<T> = std::result::Result<T, Error>;

/// The codes that callers act on.
impl Error {
    /// `E_POINTER`, which is our own answer where the runtime succeeded and gave nothing.
    pub const NOTHING: Self = Self(0x8000_4003);
    pub const PAST_END_OF_STACK: Self = Self(0x8013_1328);
    /// `CORDBG_E_CODE_NOT_AVAILABLE`.
    pub const NO_CODE: Self = Self(0x8013_1309);
    /// `CORDBG_E_BAD_THREAD_STATE`.
    pub const THREAD_NOT_RUNNING: Self = Self(0x8013_132D);
    /// `CORDBG_E_UNABLE_TO_SET_BREAKPOINT`.
    pub const NO_SUCH_PLACE: Self = Self(0x8013_1345);
    pub const CLASS_NOT_LOADED: Self = Self(0x8013_1303);
    pub const MODULE_NOT_LOADED: Self = Self(0x8013_1343);
    pub const STATIC_VAR_NOT_AVAILABLE: Self = Self(0x8013_131A);
    pub const TIMEOUT: Self = Self(0x8013_1C08);
}

/// The codes that are only explained. Their names are those of `corerror.h`, less the prefix `CORDBG_E_`.
impl Error {
    /// Windows' `ERROR_PARTIAL_COPY`.
    const PARTIAL_COPY: Self = Self(0x8007_012B);
    const UNRECOVERABLE_ERROR: Self = Self(0x8013_1300);
    const PROCESS_TERMINATED: Self = Self(0x8013_1301);
    const PROCESS_NOT_SYNCHRONIZED: Self = Self(0x8013_1302);
    const IL_VAR_NOT_AVAILABLE: Self = Self(0x8013_1304);
    const BAD_REFERENCE_VALUE: Self = Self(0x8013_1305);
    const FIELD_NOT_AVAILABLE: Self = Self(0x8013_1306);
    const FUNC_EVAL_BAD_START_POINT: Self = Self(0x8013_1313);
    const SET_VALUE_NOT_ALLOWED_ON_NONLEAF_FRAME: Self = Self(0x8013_1330);
    const OBJECT_NEUTERED: Self = Self(0x8013_134F);
    const DETACH_FAILED_OUTSTANDING_EVALS: Self = Self(0x8013_1C18);
    const ILLEGAL_AT_GC_UNSAFE_POINT: Self = Self(0x8013_1C23);
    const ILLEGAL_IN_PROLOG: Self = Self(0x8013_1C24);
    const ILLEGAL_IN_NATIVE_CODE: Self = Self(0x8013_1C25);
    const ILLEGAL_IN_OPTIMIZED_CODE: Self = Self(0x8013_1C26);
    const MISSING_METADATA: Self = Self(0x8013_1C35);
    const READVIRTUAL_FAILURE: Self = Self(0x8013_1C49);
    const CORRUPT_OBJECT: Self = Self(0x8013_1C4B);

    /// Whether it says that an object's memory is absent, or is not that of an object.
    pub fn is_unreadable_object(&self) -> bool {
        matches!(
            *self,
            Self::BAD_REFERENCE_VALUE
                | Self::CORRUPT_OBJECT
                | Self::PARTIAL_COPY
                | Self::READVIRTUAL_FAILURE
        )
    }

    /// The code in plain words, if it is one that users meet.
    fn meaning(self) -> Option<&'static str> {
        Some(match self {
            Self::UNRECOVERABLE_ERROR => "the runtime's debugger has failed for good",
            Self::PROCESS_TERMINATED | Self::PARTIAL_COPY => {
                "the program has ended, or its memory cannot be read"
            }
            Self::PROCESS_NOT_SYNCHRONIZED => "the program is running",
            Self::CLASS_NOT_LOADED | Self::STATIC_VAR_NOT_AVAILABLE => {
                "the program has not used this type yet"
            }
            Self::IL_VAR_NOT_AVAILABLE | Self::FIELD_NOT_AVAILABLE => {
                "optimized away; a Debug build keeps it"
            }
            Self::BAD_REFERENCE_VALUE | Self::CORRUPT_OBJECT => "not a valid object",
            Self::READVIRTUAL_FAILURE => "its memory cannot be read, or is not in the dump",
            Self::NO_CODE => "the method has not been compiled yet",
            Self::FUNC_EVAL_BAD_START_POINT
            | Self::ILLEGAL_AT_GC_UNSAFE_POINT
            | Self::ILLEGAL_IN_PROLOG
            | Self::ILLEGAL_IN_NATIVE_CODE
            | Self::ILLEGAL_IN_OPTIMIZED_CODE => {
                "the thread is in native or optimized code, where no call can start"
            }
            Self::THREAD_NOT_RUNNING => "the thread has ended or has not started",
            Self::SET_VALUE_NOT_ALLOWED_ON_NONLEAF_FRAME => {
                "a variable in a register can be set only in the top frame"
            }
            Self::NO_SUCH_PLACE => "the compiled code has no such place",
            Self::OBJECT_NEUTERED => "the program has run since this was read",
            Self::TIMEOUT => "the runtime did not answer",
            Self::DETACH_FAILED_OUTSTANDING_EVALS => "an evaluation is still running",
            Self::MISSING_METADATA => "the assembly's metadata cannot be read",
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_known_code_is_explained_and_any_other_is_shown() {
        assert_eq!(Error(0x8013_1302).to_string(), "the program is running");
        assert_eq!(
            Error(0x8000_4005).to_string(),
            "the runtime answered 0x80004005"
        );
    }
}
