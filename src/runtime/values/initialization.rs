//! Whether a class's static constructor has run. Until it has, the zeros in its static fields are not their values.

use std::fmt;

use anyhow::Result;

use super::target::RunningConstructor;
use super::types::Type;
use crate::metadata::ecma::Token;
use crate::runtime::clr::{self, Cast, ClassState};

/// The type that stands for every reference type in the code that instantiations of a generic class share.
const SHARED_ARGUMENT: &str = "System.__Canon";

/// The error of reading a static field whose class is not initialised.
#[derive(Debug)]
pub struct NotInitialized {
    pub type_name: String,
    pub reason: Reason,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reason {
    /// The static constructor has not started.
    NotStarted,
    /// The static constructor has thrown an exception, which any use of the class throws again.
    Failed,
    /// The field can be read, as its default value. It has no storage yet that could be set or passed.
    NoStorage,
    /// The runtime does not tell, and all of the class's static fields are still zero.
    Unknown,
}

impl NotInitialized {
    pub(super) fn new(class: &Type, reason: Reason) -> Self {
        let type_name = class.short_name();
        Self { type_name, reason }
    }
}

impl fmt::Display for NotInitialized {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let class = &self.type_name;
        formatter.write_str(&match self.reason {
            Reason::NotStarted => {
                format!("not initialised yet: the static constructor of {class} has not run")
            }
            Reason::Failed => format!("not initialised: the static constructor of {class} threw"),
            Reason::NoStorage => {
                format!("not initialised yet: the program has not used this field of {class}")
            }
            Reason::Unknown => format!("perhaps not initialised yet: {class} shows no sign of use"),
        })
    }
}

impl std::error::Error for NotInitialized {}

impl Type {
    /// Whether using the class would start its static constructor, or fail because that has failed.
    pub fn awaits_initialization(&self) -> Result<bool> {
        Ok(self.why_not_initialized()?.is_some())
    }

    /// Why the memory of this class's static fields does not hold their values. Gives `None` if it does: the class
    /// has no static constructor, or that has run, or is running.
    pub(super) fn why_not_initialized(&self) -> Result<Option<Reason>> {
        if self.is_known_as_initialized.get() {
            return Ok(None);
        }
        let state = if self.has_static_constructor()? {
            self.class_state()
        } else {
            Ok(ClassState::Initialized)
        };
        Ok(match state {
            Ok(ClassState::Initialized) => {
                self.is_known_as_initialized.set(true);
                None
            }
            Ok(ClassState::Failed) => Some(Reason::Failed),
            _ if self.is_being_initialized()? => None,
            Ok(ClassState::Pending) => Some(Reason::NotStarted),
            Err(cause) => {
                log::debug!("the runtime does not tell whether a class is initialised: {cause:#}");
                Some(Reason::Unknown)
            }
        })
    }

    pub(super) fn has_static_constructor(&self) -> Result<bool> {
        Ok(self.static_constructor()?.is_some())
    }

    fn static_constructor(&self) -> Result<Option<Token>> {
        let Some(definition) = &self.definition else {
            return Ok(None);
        };
        Ok(definition.method(".cctor")?.map(|method| method.token()))
    }

    fn class_state(&self) -> Result<ClassState> {
        let Some(table) = self.raw.method_table()? else {
            return Ok(ClassState::Pending);
        };
        let target = &self.target;
        Ok(target.sos()?.class_state(&target.process, table)?)
    }

    /// Whether some thread is in this class's static constructor.
    fn is_being_initialized(&self) -> Result<bool> {
        let constructor = self.static_constructor()?;
        let running = self.target.running_constructors(|| self.find_running())?;
        Ok(running.iter().any(|call| {
            Some(call.method) == constructor
                && self.is_defined_in(&call.module)
                && self.could_have_arguments(&call.type_arguments)
        }))
    }

    /// Whether a frame with these type arguments may be one of this class.
    fn could_have_arguments(&self, of_frame: &[clr::Type]) -> bool {
        self.arguments().iter().zip(of_frame).all(|(own, raw)| {
            Self::of(&self.target, raw.clone()).is_ok_and(|argument| {
                argument == *own
                    || (argument.generic_name == SHARED_ARGUMENT && !own.is_value_type())
            })
        })
    }

    /// The calls of any static constructor, on the stacks of all threads.
    fn find_running(&self) -> Result<Vec<RunningConstructor>> {
        let mut calls = Vec::new();
        for thread in self.target.process.threads()? {
            // A thread that has ended or has not started has no stack.
            let Ok(walk) = thread.to::<clr::Thread3>()?.stack_walk() else {
                continue;
            };
            let frames = walk.frames().flatten();
            calls.extend(frames.filter_map(|frame| self.constructor_in(&frame)));
        }
        Ok(calls)
    }

    fn constructor_in(&self, frame: &clr::IlFrame) -> Option<RunningConstructor> {
        let function = frame.function().ok()?;
        let module = self.target.modules.of(function.module().ok()?);
        let method = Token::from_value(function.token().ok()?)?;
        if module.assembly().ok()?.method_name(method.id()?).ok()? != ".cctor" {
            return None;
        }
        Some(RunningConstructor {
            module,
            method,
            type_arguments: frame.type_arguments().ok()?,
        })
    }
}
