//! One call on a thread's stack, or one that is suspended at an `await`.

use std::ops::Range;
use std::rc::Rc;

use anyhow::{Context, Result, bail};

use crate::metadata::ecma::rows::{Document, MethodDef};
use crate::metadata::ecma::{Id, Token};
use crate::metadata::symbols::{RUNTIME_ASYNC, generated};
use crate::runtime::clr::{self, Cast};
use crate::runtime::modules::Module;
use crate::runtime::values::{Refetchable, Target, Type, Value};

#[derive(Clone)]
pub struct Frame {
    pub target: Rc<Target>,
    pub module: Rc<Module>,
    /// The method that runs: for a state machine, its `MoveNext`.
    pub method: Id<MethodDef>,
    pub offset: u32,
    /// Whether it is suspended, and so on no thread.
    pub is_awaiting: bool,
    storage: Storage,
}

#[derive(Clone)]
enum Storage {
    Runtime(Rc<Refetchable<clr::IlFrame>>),
    /// A suspended state machine keeps everything in its fields.
    Machine(Value),
}

impl Frame {
    /// The frames that a stack walk gives. `walk` is called again whenever one must be fetched anew.
    pub fn walk<W: Fn() -> Result<clr::StackWalk> + Clone + 'static>(
        target: &Rc<Target>,
        walk: W,
    ) -> Result<impl Iterator<Item = Self> + use<W>> {
        let target = target.clone();
        Ok(walk()?
            .frames()
            .enumerate()
            .filter_map(move |(index, raw)| {
                let walk = walk.clone();
                let fetch =
                    move || Ok(walk()?.frames().nth(index).context("the frame is gone")??);
                match raw
                    .map_err(anyhow::Error::from)
                    .and_then(|raw| Self::new(&target, raw, fetch))
                {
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
            Err(cause) if cause.downcast_ref() == Some(&clr::Error::THREAD_NOT_RUNNING) => {
                Vec::new()
            }
            frames => target.omissions.or_empty(
                "a thread's call stack",
                frames.map(|all| all.take(limit).collect()),
            ),
        }
    }

    pub fn on_thread(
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
        Self::on_thread(target, thread)?
            .next()
            .context("the thread is running no managed code")
    }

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
        let state = machine.count("<>1__state").ok();
        let (method, resumes) = definition.module.resumption(definition.id, state)?;
        let (target, module) = (machine.target().clone(), definition.module);
        Ok(Self {
            target,
            module,
            method,
            offset: resumes.unwrap_or(0),
            is_awaiting: true,
            storage: Storage::Machine(machine),
        })
    }

    pub fn awaiting(self) -> Self {
        Self {
            is_awaiting: true,
            ..self
        }
    }

    pub fn name(&self) -> String {
        self.module.method_name(self.method)
    }

    pub fn is_in(&self, module: &Rc<Module>, method: Id<MethodDef>) -> bool {
        Rc::ptr_eq(&self.module, module) && self.method == method
    }

    pub fn raw(&self) -> Result<clr::IlFrame> {
        match &self.storage {
            Storage::Runtime(raw) => raw.get(),
            Storage::Machine(_) => bail!("the call is suspended"),
        }
    }

    /// Counting `this`.
    pub fn argument(&self, index: u32) -> Value {
        match &self.storage {
            Storage::Machine(machine) if index == 0 => machine.clone(),
            _ => self.slot(move |raw| raw.argument(index)),
        }
    }

    pub fn local(&self, index: u32) -> Value {
        self.slot(move |raw| raw.local(index))
    }

    fn slot(&self, read: impl Fn(clr::IlFrame) -> clr::Result<clr::Value> + 'static) -> Value {
        let frame = self.clone();
        Value::new(&self.target, move || Ok(read(frame.raw()?)?))
    }

    pub fn is_static(&self) -> Result<bool> {
        Ok(self.module.assembly()?.tables.get(self.method)?.is_static())
    }

    pub fn is_runtime_async(&self) -> bool {
        self.module.assembly().is_ok_and(|assembly| {
            assembly
                .tables
                .get(self.method)
                .is_ok_and(|row| row.impl_flags & RUNTIME_ASYNC != 0)
        })
    }

    /// Whether `this` is a closure or a state machine, and not the programmer's.
    pub fn is_in_generated_type(&self) -> Result<bool> {
        let assembly = self.module.assembly()?;
        let class = assembly.tables.get(assembly.declaring_type(self.method)?)?;
        Ok(generated::is_generated_type(
            &assembly.tables.string(class.name)?,
        ))
    }

    /// The state machine of an async method or an iterator.
    pub fn machine(&self) -> Option<Value> {
        let is_move_next =
            self.module.assembly().ok()?.method_name(self.method).ok()? == "MoveNext";
        (is_move_next && self.is_in_generated_type().ok()?).then(|| self.argument(0))
    }

    /// The declaring type's generic arguments, then the method's.
    pub fn type_arguments(&self) -> Vec<Type> {
        match &self.storage {
            Storage::Machine(machine) => machine.ty().map(|ty| ty.arguments()).unwrap_or_default(),
            Storage::Runtime(raw) => {
                let arguments = raw
                    .get()
                    .ok()
                    .and_then(|raw| raw.type_arguments().ok())
                    .unwrap_or_default();
                arguments
                    .into_iter()
                    .filter_map(|each| Type::of(&self.target, each).ok())
                    .collect()
            }
        }
    }

    /// The type in whose source the method was written.
    pub fn written_type(&self) -> Result<Type> {
        let assembly = self.module.assembly()?;
        let id = assembly
            .written_type_around(assembly.declaring_type(self.method)?)?
            .context("the method is in no written type")?;
        let mut arguments = self.type_arguments();
        arguments.truncate(assembly.generic_parameters(id.token())?.len());
        crate::runtime::values::Definition::new(&self.module, id)?
            .instantiate(&self.target, &arguments)
    }

    pub fn line(&self) -> Option<(Id<Document>, u32)> {
        self.module.pdb()?.line_at(self.method, self.offset)
    }

    pub fn file_and_line(&self) -> Option<(String, u32)> {
        self.module.file_and_line(self.method, self.offset)
    }

    /// The IL of the statement that the frame is in, and whether the source shows it.
    pub fn statement(&self) -> Option<(Range<u32>, bool)> {
        let points = self
            .module
            .pdb()?
            .sequence_points(self.method)
            .ok()
            .filter(|points| !points.is_empty())?;
        let (before, after) =
            points.split_at(points.partition_point(|point| point.offset <= self.offset));
        let end = after
            .first()
            .map_or_else(|| self.il_size(), |next| next.offset);
        Some((
            before.last().map_or(0, |point| point.offset)..end,
            before.last().is_some_and(|point| point.lines.is_some()),
        ))
    }

    pub fn il_size(&self) -> u32 {
        self.module
            .function(self.method)
            .and_then(|function| function.il()?.size())
            .unwrap_or(self.offset + 1)
    }

    /// Whether it is the user's own code, and not marked to be stepped through.
    pub fn is_user_code(&self) -> bool {
        const MARKS: [&str; 3] = [
            "DebuggerHiddenAttribute",
            "DebuggerStepThroughAttribute",
            "DebuggerNonUserCodeAttribute",
        ];
        let is_marked = || -> Result<bool> {
            let assembly = self.module.assembly()?;
            let types = assembly
                .nesting(assembly.declaring_type(self.method)?)?
                .into_iter()
                .map(Id::token);
            for owner in [self.method.token()].into_iter().chain(types) {
                for mark in MARKS {
                    if assembly
                        .find_attribute(owner, "System.Diagnostics", mark)?
                        .is_some()
                    {
                        return Ok(true);
                    }
                }
            }
            Ok(false)
        };
        self.line().is_some() && !is_marked().unwrap_or(false)
    }
}
