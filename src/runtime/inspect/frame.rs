//! One call on a thread's stack, or one that is suspended at an `await`.

use std::ops::Range;
use std::rc::Rc;

use anyhow::{Context, Result, bail};

use super::call_site;
use crate::metadata::ecma::flags::method_impl::RUNTIME_ASYNC;
use crate::metadata::ecma::rows::{Document, MethodDef};
use crate::metadata::ecma::{Id, Token};
use crate::metadata::symbols::generated;
use crate::runtime::clr::{self, Cast};
use crate::runtime::modules::Module;
use crate::runtime::values::{
    DeclaredType, Definition, Refetchable, Target, Type, Value, VariableSlot,
};

/// The field in which a state machine keeps the number of the `await` or `yield` at which it is suspended.
pub const STATE_FIELD: &str = "<>1__state";

/// Why the frame of a call that has ended has no variables.
pub const CALL_HAS_ENDED: &str = "the call has ended, and its arguments and locals are gone";

/// The attributes, in `System.Diagnostics`, that mark a method or a type as code to be stepped through.
const STEP_THROUGH_ATTRIBUTES: [&str; 3] = [
    "DebuggerHiddenAttribute",
    "DebuggerStepThroughAttribute",
    "DebuggerNonUserCodeAttribute",
];

/// One call of a managed method.
#[derive(Clone)]
pub struct Frame {
    pub target: Rc<Target>,
    pub module: Rc<Module>,
    /// The method that runs: for a state machine, its `MoveNext`.
    pub method: Id<MethodDef>,
    /// The IL offset that the call has reached.
    pub offset: u32,
    /// Whether the call is suspended, and so on no thread.
    pub is_awaiting: bool,
    storage: Storage,
}

/// Where a call's arguments and locals are.
#[derive(Clone)]
enum Storage {
    /// The runtime has a frame for the call.
    Runtime(Rc<Refetchable<clr::IlFrame>>),
    /// A suspended state machine keeps everything in its fields.
    Machine(Value),
    /// The call has ended, and only its place is known.
    Gone,
}

/// The IL of one statement.
pub struct Statement {
    pub offsets: Range<u32>,
    /// Whether the compiler has hidden the statement, so that it has no line in the source.
    pub is_hidden: bool,
}

impl Frame {
    /// The frames that a stack walk gives. `walk` is called again whenever a frame must be fetched anew.
    /// A frame that cannot be read is left out, and noted among the target's omissions.
    pub fn walk<W: Fn() -> Result<clr::StackWalk> + Clone + 'static>(
        target: &Rc<Target>,
        walk: W,
    ) -> Result<impl Iterator<Item = Self> + use<W>> {
        let target = target.clone();
        let raw_frames = walk()?.frames().enumerate();
        Ok(raw_frames.filter_map(move |(index, raw)| {
            let walk = walk.clone();
            let fetch = move || Ok(walk()?.frames().nth(index).context("the frame is gone")??);
            let frame = match raw {
                Ok(raw) => Self::new(&target, raw, fetch),
                Err(cause) => Err(cause.into()),
            };
            match frame {
                Ok(frame) => Some(frame),
                // A method that was generated while the program ran has no metadata to show.
                Err(cause) if cause.downcast_ref() == Some(&clr::Error::NO_CODE) => None,
                Err(cause) => {
                    target.omissions.note("a part of a call stack", cause);
                    None
                }
            }
        }))
    }

    /// At most `limit` frames of a thread. A thread that has ended or has not started has none.
    pub fn innermost(target: &Rc<Target>, thread: &clr::Thread, limit: usize) -> Vec<Self> {
        match Self::on_thread(target, thread) {
            Ok(frames) => frames.take(limit).collect(),
            Err(cause) => {
                if cause.downcast_ref() != Some(&clr::Error::THREAD_NOT_RUNNING) {
                    target.omissions.note("a thread's call stack", cause);
                }
                Vec::new()
            }
        }
    }

    /// The managed frames on a thread's stack, innermost first.
    pub fn on_thread(
        target: &Rc<Target>,
        thread: &clr::Thread,
    ) -> Result<impl Iterator<Item = Self> + use<>> {
        let frames = Self::as_reported(target, thread)?;
        let thread = thread.clone();
        Ok(frames.map(move |frame| frame.at_call_site(&thread)))
    }

    /// The same frame, at the line of the call that it waits for.
    pub(super) fn at_call_site(mut self, thread: &clr::Thread) -> Self {
        if self.module.pdb().is_none() {
            return self;
        }
        let is_on_other_line = |offset| {
            let other = self
                .module
                .pdb()
                .and_then(|pdb| pdb.line_at(self.method, offset));
            other.is_some() && other != self.line()
        };
        let process = &self.target.process;
        let offset = self.raw().and_then(|raw| {
            Ok(call_site::offset_of_call(
                process,
                thread,
                &raw,
                is_on_other_line,
            )?)
        });
        match offset {
            Ok(offset) => self.offset = offset.unwrap_or(self.offset),
            Err(cause) => log::debug!("a frame keeps the line of its return address: {cause:#}"),
        }
        self
    }

    /// A thread's frames, with the IL offsets that the runtime gives them.
    fn as_reported(
        target: &Rc<Target>,
        thread: &clr::Thread,
    ) -> Result<impl Iterator<Item = Self> + use<>> {
        let thread = thread.clone();
        Self::walk(target, move || {
            Ok(thread.to::<clr::Thread3>()?.stack_walk()?)
        })
    }

    /// A thread's innermost managed frame. A walk reads one frame, where asking for the active one unwinds them all.
    pub fn top(target: &Rc<Target>, thread: &clr::Thread) -> Result<Self> {
        Self::as_reported(target, thread)?
            .next()
            .context("the thread is running no managed code")
    }

    /// Wraps one of the runtime's frames. `fetch` must find that frame again after the process has run.
    pub fn new(
        target: &Rc<Target>,
        raw: clr::IlFrame,
        fetch: impl Fn() -> Result<clr::IlFrame> + 'static,
    ) -> Result<Self> {
        let function = raw.function()?;
        Ok(Self {
            target: target.clone(),
            module: target.modules.of(function.module()?),
            method: Token::from_value(function.token()?)
                .and_then(Token::id)
                .context("the frame has no method")?,
            offset: raw.offset()?,
            is_awaiting: false,
            storage: Storage::Runtime(Rc::new(Refetchable::new(target, Some(raw), fetch))),
        })
    }

    /// The call that a suspended state machine stands for.
    pub fn of_machine(machine: Value) -> Result<Self> {
        let definition = machine
            .ty()?
            .definition
            .clone()
            .context("the state machine has no metadata")?;
        let state = machine
            .own_field(STATE_FIELD)
            .and_then(|state| state.as_count())
            .ok();
        let (method, resumes) = definition.module.resumption(definition.id, state)?;
        Ok(Self {
            target: machine.target().clone(),
            module: definition.module,
            method,
            offset: resumes.unwrap_or(0),
            is_awaiting: true,
            storage: Storage::Machine(machine),
        })
    }

    /// A call that has ended at an IL offset. It has no variables, but its type's static members can be named in it.
    pub fn ended(
        target: &Rc<Target>,
        module: Rc<Module>,
        method: Id<MethodDef>,
        offset: u32,
    ) -> Self {
        Self {
            target: target.clone(),
            module,
            method,
            offset,
            is_awaiting: false,
            storage: Storage::Gone,
        }
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.storage, Storage::Gone)
    }

    /// The same frame, marked as suspended.
    pub fn awaiting(self) -> Self {
        Self {
            is_awaiting: true,
            ..self
        }
    }

    /// The method's full name, as the programmer would give it.
    pub fn name(&self) -> String {
        self.module.method_name(self.method)
    }

    /// Whether this is a call of the given method.
    pub fn is_in(&self, module: &Rc<Module>, method: Id<MethodDef>) -> bool {
        Rc::ptr_eq(&self.module, module) && self.method == method
    }

    /// The runtime's own frame. A suspended state machine has none.
    pub fn raw(&self) -> Result<clr::IlFrame> {
        match &self.storage {
            Storage::Runtime(raw) => raw.get(),
            Storage::Machine(_) => bail!("the call is suspended"),
            Storage::Gone => bail!(CALL_HAS_ENDED),
        }
    }

    /// An argument of the call. In an instance method, the argument at index 0 is `this`.
    pub fn argument(&self, index: u32) -> Value {
        match &self.storage {
            Storage::Machine(machine) if index == 0 => machine.clone(),
            _ => self.slot(VariableSlot::Argument(index)),
        }
    }

    /// The local variable in one of the method's slots.
    pub fn local(&self, index: u32) -> Value {
        self.slot(VariableSlot::Local(index))
    }

    /// A value that is read from the runtime's frame whenever it is needed.
    fn slot(&self, slot: VariableSlot) -> Value {
        let frame = self.clone();
        let value = Value::new(&self.target, move || match slot {
            VariableSlot::Argument(index) => Ok(frame.raw()?.argument(index)?),
            VariableSlot::Local(index) => Ok(frame.raw()?.local(index)?),
        });
        let frame = self.clone();
        value.declared_as(DeclaredType::found_by(move || {
            slot.declared_type(
                &frame.target,
                &frame.module,
                frame.method,
                &frame.type_arguments(),
            )
        }))
    }

    pub fn is_static(&self) -> Result<bool> {
        Ok(self.module.assembly()?.tables.get(self.method)?.is_static())
    }

    /// Whether the runtime itself suspends the method at an `await`, with no state machine (.NET 11).
    pub fn is_runtime_async(&self) -> bool {
        let Ok(assembly) = self.module.assembly() else {
            return false;
        };
        let row = assembly.tables.get(self.method);
        row.is_ok_and(|row| row.impl_flags & RUNTIME_ASYNC != 0)
    }

    /// Whether `this` is a closure or a state machine, and not the programmer's.
    pub fn is_in_generated_type(&self) -> Result<bool> {
        let assembly = self.module.assembly()?;
        let class = assembly.tables.get(assembly.declaring_type(self.method)?)?;
        Ok(generated::is_generated_type(
            &assembly.tables.string(class.name)?,
        ))
    }

    /// The state machine, if the call is of an async method or an iterator that has one.
    pub fn machine(&self) -> Option<Value> {
        let name = self.module.assembly().ok()?.method_name(self.method).ok()?;
        let is_machine = name == "MoveNext" && self.is_in_generated_type().ok()?;
        is_machine.then(|| self.argument(0))
    }

    /// The declaring type's generic arguments, then the method's. Those that cannot be read are left out.
    pub fn type_arguments(&self) -> Vec<Type> {
        match &self.storage {
            Storage::Machine(machine) => machine.ty().map(|ty| ty.arguments()).unwrap_or_default(),
            Storage::Gone => Vec::new(),
            Storage::Runtime(raw) => {
                let Ok(raw) = raw.get() else {
                    return Vec::new();
                };
                let arguments = raw.type_arguments().unwrap_or_default();
                arguments
                    .into_iter()
                    .filter_map(|argument| Type::of(&self.target, argument).ok())
                    .collect()
            }
        }
    }

    /// The type in whose source the method was written. For a lambda or a state machine, that is not its own type.
    pub fn written_type(&self) -> Result<Type> {
        let assembly = self.module.assembly()?;
        let id = assembly
            .written_type_around(assembly.declaring_type(self.method)?)?
            .context("the method is in no written type")?;
        let mut arguments = self.type_arguments();
        arguments.truncate(assembly.generic_parameters(id.token())?.len());
        Definition::new(&self.module, id)?.instantiate(&self.target, &arguments)
    }

    /// The PDB's document and the line that the call has reached.
    pub fn line(&self) -> Option<(Id<Document>, u32)> {
        self.module.pdb()?.line_at(self.method, self.offset)
    }

    /// The path of the source file and the line that the call has reached.
    pub fn file_and_line(&self) -> Option<(String, u32)> {
        self.module.file_and_line(self.method, self.offset)
    }

    /// The statement that the call is in, if the PDB has the method's statements.
    pub fn statement(&self) -> Option<Statement> {
        let points = self.module.pdb()?.sequence_points(self.method).ok()?;
        if points.is_empty() {
            return None;
        }
        let reached = points.partition_point(|point| point.offset <= self.offset);
        let current = points[..reached].last();
        let start = current.map_or(0, |point| point.offset);
        let end = match points.get(reached) {
            Some(next) => next.offset,
            None => self.il_size(),
        };
        Some(Statement {
            offsets: start..end,
            is_hidden: current.is_none_or(|point| point.lines.is_none()),
        })
    }

    /// The size of the method's IL. If that cannot be read, the IL is taken to end after the current offset.
    pub fn il_size(&self) -> u32 {
        self.module
            .function(self.method)
            .and_then(|function| function.il()?.size())
            .unwrap_or(self.offset + 1)
    }

    /// Whether the call is in the user's own module, has a source line, and is not marked to be stepped through.
    pub fn is_user_code(&self) -> bool {
        self.module.is_user_code()
            && self.line().is_some()
            && !self.is_stepped_through().unwrap_or(false)
    }

    /// Whether the method, or a type around it, has an attribute that hides it from debuggers.
    fn is_stepped_through(&self) -> Result<bool> {
        let assembly = self.module.assembly()?;
        let types = assembly.nesting(assembly.declaring_type(self.method)?)?;
        let owners = std::iter::once(self.method.token()).chain(types.into_iter().map(Id::token));
        for owner in owners {
            for name in STEP_THROUGH_ATTRIBUTES {
                if assembly
                    .find_attribute(owner, "System.Diagnostics", name)?
                    .is_some()
                {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }
}
