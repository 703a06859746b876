//! An exception's stack trace, decoded to methods and source lines.

use std::rc::Rc;

use anyhow::Result;

use super::frame::Frame;
use crate::metadata::ecma::rows::MethodDef;
use crate::metadata::ecma::{Id, Token};
use crate::runtime::clr::{self, Cast};
use crate::runtime::modules::Module;
use crate::runtime::values::{Target, Value};

/// How far a stack trace is read, and the stack of a crash that is no overflow.
pub const MAX_PLACES: usize = 1000;
/// The namespaces of the framework's methods that only pass an exception on, as to an `await`.
const PASSING_ON: [&str; 2] = [
    "System.Runtime.CompilerServices.",
    "System.Runtime.ExceptionServices.",
];

/// A place in a method. Unlike a [`Frame`], it has no variables, and its call may have ended.
#[derive(Clone)]
pub struct Place {
    pub module: Rc<Module>,
    pub method: Id<MethodDef>,
    /// The IL offset, where it is known.
    pub offset: Option<u32>,
}

impl Place {
    pub fn of(frame: &Frame) -> Self {
        Self {
            module: frame.module.clone(),
            method: frame.method,
            offset: Some(frame.offset),
        }
    }

    /// What is equal for all places in one method.
    pub fn method_key(&self) -> (*const Module, Id<MethodDef>) {
        (Rc::as_ptr(&self.module), self.method)
    }

    pub fn function(&self) -> String {
        self.module.method_name(self.method)
    }

    pub fn file_and_line(&self) -> Option<(String, u32)> {
        self.module.file_and_line(self.method, self.offset?)
    }

    /// The first place in the user's code, or else the first outside the framework, or else the first.
    pub fn most_telling(places: &[Self]) -> Option<&Self> {
        let first_where = |test: fn(&Module) -> bool| places.iter().find(|at| test(&at.module));
        first_where(Module::is_user_code)
            .or_else(|| first_where(|module| !module.is_framework()))
            .or(places.first())
    }
}

/// Writes the function, with the file's name and the line where they are known.
impl std::fmt::Display for Place {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.function())?;
        if let Some((path, line)) = self.file_and_line() {
            let file_name = path.rsplit(['/', '\\']).next().unwrap_or(&path);
            write!(formatter, " at {file_name}:{line}")?;
        }
        Ok(())
    }
}

/// The runtime's record of the frames that the exception has passed, innermost first.
pub fn entries(exception: &Value) -> Result<Vec<clr::TraceEntry>> {
    let object = exception
        .variable()?
        .to::<clr::ReferenceValue>()?
        .dereference()?;
    Ok(object.to::<clr::ExceptionValue>()?.trace()?)
}

/// The first `limit` places that an exception has passed, from its first throw on and through any rethrow.
/// What cannot be read is noted among the target's omissions.
pub fn places(exception: &Value, limit: usize) -> Vec<Place> {
    let target = exception.target();
    let entries = target
        .omissions
        .or_empty("an exception's stack trace", entries(exception));
    let places = entries.iter().filter_map(|entry| place_of(target, entry));
    places.take(limit).collect()
}

/// Where an exception was first thrown, as far in as the user's own code goes. One that was never thrown has no place.
pub fn first_throw(exception: &Value) -> Option<Place> {
    const SEARCHED_PLACES: usize = 200;
    Place::most_telling(&places(exception, SEARCHED_PLACES)).cloned()
}

/// The place in the user's own code that first threw an exception, if it has been caught and thrown anew since.
pub fn ended_first_throw(exception: &Value) -> Result<Option<Place>> {
    let entries = entries(exception)?;
    let Some(last_of_earlier) = entries.iter().rposition(|entry| entry.ends_earlier_throw()) else {
        return Ok(None);
    };
    Ok(entries[..=last_of_earlier]
        .iter()
        .filter_map(|entry| place_of(exception.target(), entry))
        .find(|place| place.module.is_user_code()))
}

/// A method that was generated while the program ran has no place, nor has one that only passes the exception on.
fn place_of(target: &Target, entry: &clr::TraceEntry) -> Option<Place> {
    let module = target.modules.of(entry.module.clone()?);
    let method = Token::from_value(entry.method)?.id()?;
    let name = module.method_name(method);
    if PASSING_ON.iter().any(|prefix| name.starts_with(prefix)) {
        return None;
    }
    // With no PDB there is no line, so the runtime is not asked for the offset.
    let offset = module.pdb().and_then(|_| {
        let offset = il_offset_at(target, entry.address);
        let what = "a line of an exception's stack trace";
        target.omissions.or_empty(what, offset)
    });
    Some(Place {
        module,
        method,
        offset,
    })
}

/// ICorDebug knows only a method's newest code, so the data access library is asked.
fn il_offset_at(target: &Target, code: u64) -> Result<Option<u32>> {
    Ok(target.sos()?.il_offset_at(code)?)
}
