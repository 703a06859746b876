//! Tells whether a process has crashed, in which thread, and why.
//!
//! Two kinds of evidence count: a fatal signal in the dump, and the runtime's own mark on an exception that nothing
//! handles. An exception without that mark is no crash, since its thread may be in a `catch`.

mod cycle;
mod deep_stack;
mod fail_fast;
mod wording;

use std::rc::Rc;

use anyhow::{Context, Result};

use super::exceptions::{self, EXCEPTION};
use super::frame::Frame;
use super::trace::{self, MAX_PLACES, Place};
use crate::metadata::ecma::Token;
use crate::runtime::clr::{self, Cast, Fault, ManagedThread, Memory, ObjectAddress, Passive};
use crate::runtime::values::{Target, Value};
use cycle::Cycle;

const THREAD_NAME_LIMIT: usize = 200;
/// The types of the exceptions with which the runtime marks a thread that ends its process.
pub const FATAL_ERROR_TYPES: [&str; 2] = [
    "System.StackOverflowException",
    "System.ExecutionEngineException",
];

pub struct Crash {
    /// The operating system's id for the thread that crashed.
    pub thread_id: u32,
    pub thread_name: Option<String>,
    pub cause: Cause,
    /// The exception that nothing handled, or that the thread had when FailFast or the runtime ended it.
    pub exception: Option<Value>,
    /// The thread's managed frames, innermost first. A thread that the runtime does not know has none.
    pub frames: Vec<Place>,
}

pub enum Cause {
    UnhandledException,
    /// `Environment.FailFast`, which a failed assertion calls too. It has the message, if the dump holds one.
    FailFast(Option<String>),
    StackOverflow(Overflow),
    /// The runtime has given up, as it does after an access violation in managed code.
    FatalError,
    Signal {
        fault: Fault,
        /// The P/Invoke method that the thread is in, where the runtime tells.
        native_call: Option<String>,
    },
}

pub struct Overflow {
    /// Whether the stack may have more frames than were read, so that the counts are lower bounds.
    pub is_cut: bool,
    /// The calls that repeat, if most of the stack is one sequence over and over.
    pub cycle: Option<Cycle>,
}

/// Finds the crash that has ended a process. It reads no more of the heap than the crash's own objects.
pub fn find(passive: &Passive, target: &Rc<Target>) -> Result<Option<Crash>> {
    let threads = target.process.threads();
    let threads = threads.context("its threads cannot be listed")?;
    let fault = passive.snapshot.fault.as_ref();
    let thread = threads.into_iter().find(|thread| match fault {
        Some(fault) => thread.id() == Ok(fault.thread_id),
        // A thread that has ended, or has not started, gives an error.
        None => has_unhandled_exception(thread) == Ok(true),
    });
    if let Some(raw) = thread {
        return CrashedThread::new(passive, target, raw)?.crash().map(Some);
    }
    Ok(fault.map(|fault| Crash {
        thread_id: fault.thread_id,
        thread_name: None,
        cause: Cause::Signal {
            fault: fault.clone(),
            native_call: None,
        },
        exception: None,
        frames: Vec::new(),
    }))
}

/// The name that the program has given a thread, if it can be read.
pub fn thread_name(target: &Rc<Target>, thread: &clr::Thread) -> Option<String> {
    read_thread_name(target, thread).ok()?
}

fn read_thread_name(target: &Rc<Target>, thread: &clr::Thread) -> Result<Option<String>> {
    let thread = thread.clone();
    let object = Value::new(target, move || Ok(thread.object()?));
    if object.is_null()? {
        return Ok(None);
    }
    let name = object.field_of("System.Threading.Thread", "_name")?;
    name.text(THREAD_NAME_LIMIT)
}

fn has_unhandled_exception(thread: &clr::Thread) -> clr::Result<bool> {
    thread.to::<clr::Thread4>()?.has_unhandled_exception()
}

/// Whether an exception is known not to have been thrown from the top of a stack. From .NET 11, a thread that has an
/// exception shows no marker of a fatal error, and this tells such an error from an unhandled exception.
fn is_bystander(exception: &Value, frames: &[Frame]) -> bool {
    /// The runtime's helpers that throw for a method take fewer frames than these.
    const TOP_FRAMES: usize = 5;
    let Ok(entries) = trace::entries(exception) else {
        return false;
    };
    let has_passed = |frame: &Frame| {
        let token = frame.method.token().value();
        entries.iter().any(|entry| entry.method == token)
    };
    !frames.is_empty() && !frames.iter().take(TOP_FRAMES).any(has_passed)
}

/// One thread, as both of the runtime's libraries know it.
struct CrashedThread<'a> {
    passive: &'a Passive,
    target: &'a Rc<Target>,
    raw: clr::Thread,
    record: ManagedThread,
}

impl<'a> CrashedThread<'a> {
    fn new(passive: &'a Passive, target: &'a Rc<Target>, raw: clr::Thread) -> Result<Self> {
        let id = raw.id()?;
        let mut records = passive.sos.threads()?.into_iter();
        let record = records.find(|record| record.id == id);
        Ok(Self {
            passive,
            target,
            raw,
            record: record.context("its runtime has no record of the thread that crashed")?,
        })
    }

    fn crash(&self) -> Result<Crash> {
        let (marker_type, marker) = self.fatal_error_marker()?.unzip();
        if marker_type.as_deref() == Some("System.StackOverflowException") {
            return self.overflow();
        }
        let frames = Frame::innermost(self.target, &self.raw, MAX_PLACES);
        let is_marker =
            |it: &Value| marker.as_ref().map(Value::referenced) == Some(it.referenced());
        let mut exception = exceptions::current(self.target, &self.raw).filter(|it| !is_marker(it));
        let cause = if self.is_failing_fast(&frames) {
            if let Some(marker) = &marker {
                exception = Some(marker.field_of(EXCEPTION, "_innerException")?)
                    .filter(|given| given.referenced().is_some());
            }
            Cause::FailFast(fail_fast::message(self.passive, self.record.id, &frames))
        } else if marker.is_some() {
            Cause::FatalError
        } else if let Some(fault) = self.passive.snapshot.fault.clone()
            && !has_unhandled_exception(&self.raw)?
        {
            exception = None;
            let native_call = self.native_call();
            Cause::Signal { fault, native_call }
        } else if !exception
            .as_ref()
            .is_some_and(|it| is_bystander(it, &frames))
        {
            Cause::UnhandledException
        } else if frames.len() == MAX_PLACES {
            return self.overflow();
        } else {
            Cause::FatalError
        };
        let places = frames.iter().map(Place::of).collect();
        Ok(self.crash_of(cause, exception, places))
    }

    fn overflow(&self) -> Result<Crash> {
        let stack = deep_stack::read(&*self.passive.memory, self.target, &self.raw);
        let stack = stack.context("the stack that has overflowed cannot be read")?;
        let methods: Vec<_> = stack.places.iter().map(Place::method_key).collect();
        let overflow = Overflow {
            is_cut: stack.is_cut,
            cycle: cycle::find(&methods),
        };
        Ok(self.crash_of(Cause::StackOverflow(overflow), None, stack.places))
    }

    fn crash_of(&self, cause: Cause, exception: Option<Value>, frames: Vec<Place>) -> Crash {
        let name = read_thread_name(self.target, &self.raw);
        Crash {
            thread_id: self.record.id,
            thread_name: self.target.omissions.or_empty("the thread's name", name),
            cause,
            exception,
            frames,
        }
    }

    /// Before the runtime ends a process, it gives the thread one of two exceptions that it keeps for the purpose.
    /// They differ from any that a program throws in having no stack trace. This gives that exception and its type.
    fn fatal_error_marker(&self) -> Result<Option<(String, Value)>> {
        if self.record.last_thrown_handle == 0 {
            return Ok(None);
        }
        let address = self.passive.memory.word(self.record.last_thrown_handle);
        let address = address.context("the exception of the thread that crashed cannot be read")?;
        let Some(address) = ObjectAddress(address).non_null() else {
            return Ok(None);
        };
        let object = self.passive.check_object(address)?;
        let process = self.target.process.clone();
        let thrown = Value::new(self.target, move || Ok(process.reference_to(object)?));
        let type_name = thrown.ty()?.name();
        let is_marker = FATAL_ERROR_TYPES.contains(&type_name.as_str())
            && (thrown.field_of(EXCEPTION, "_stackTrace")?.referenced()).is_none();
        Ok(is_marker.then_some((type_name, thrown)))
    }

    /// From .NET 9, FailFast has managed frames. Before, it is a method of the runtime's own.
    fn is_failing_fast(&self, frames: &[Frame]) -> bool {
        let innermost = [frames.first().map(Frame::name), self.native_call()];
        innermost
            .iter()
            .flatten()
            .any(|name| name.starts_with(fail_fast::METHOD))
    }

    /// The method by which the thread has left managed code.
    fn native_call(&self) -> Option<String> {
        let sos = &self.passive.sos;
        let method = sos.method_of_frame(self.record.top_frame).ok()?;
        let base = sos.module_base(method.module).ok()?;
        let mut modules = self.target.modules.all().into_iter();
        let module = modules.find(|module| module.raw.base() == Ok(base))?;
        Some(module.method_name(Token::from_value(method.token)?.id()?))
    }
}
