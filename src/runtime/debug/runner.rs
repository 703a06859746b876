//! Runs code in the target, with the other threads suspended and a deadline.

use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use crate::metadata::ecma::Primitive;
use crate::runtime::clr::{self, Callback, Cast, Handle, platform};
use crate::runtime::inspect::exceptions;
use crate::runtime::inspect::expression::calls::{self, Method};
use crate::runtime::inspect::expression::operand::{Operand, Thrown};
use crate::runtime::inspect::frame::Frame;
use crate::runtime::values::{Scalar, Target, Type, Value};

/// How long an abort is given, first a polite one and then a rude one.
const ABORT_TIMEOUT: Duration = Duration::from_secs(1);
/// How long an evaluation may go on once its session is ending. An abort can harm the program, so a call
/// that is about to return is left to do so.
const ENDING_GRACE: Duration = Duration::from_secs(2);
/// How often a running evaluation looks whether its session is ending.
const ENDING_POLL: Duration = Duration::from_millis(100);
/// How long the call that repairs a thread after an abort may take.
const REPAIR_TIMEOUT: Duration = Duration::from_secs(5);
const CLASS: u32 = 0x12;
const INT64: u32 = 0x0A;

/// A thread is taking a lock if the name of one of its `LOCK_FRAMES` innermost methods starts with one of these.
const LOCK_METHODS: [&str; 6] = [
    "System.Threading.Monitor.Enter",
    "System.Threading.Monitor.TryEnter",
    "System.Threading.Monitor.ReliableEnter",
    "System.Threading.Lock.",
    "System.Threading.SemaphoreSlim.Wait",
    "System.Threading.ReaderWriterLockSlim.",
];
const LOCK_FRAMES: usize = 6;
const GOES_ON_LATER: &str = "That thread goes on from its stop once the wait ends; the others can be used now. Earlier ids are stale";

/// Where the runtime's callbacks come from.
pub trait Callbacks {
    fn within(&mut self, timeout: Duration) -> Option<Callback>;
    /// Whether the session is ending, so that nobody wants an evaluation's result any more.
    fn is_ending(&mut self) -> bool;
    /// Makes it the next one again.
    fn put_back(&mut self, callback: Callback);
}

pub struct Runner<'a> {
    target: Rc<Target>,
    thread: clr::Thread,
    callbacks: &'a mut dyn Callbacks,
    deadline: Instant,
    /// What else happened meanwhile. These have been answered, but not acted on.
    pub deferred: Vec<Callback>,
    /// Whether a time-out has let the other threads run, so that what was known of them is stale.
    pub has_let_go: bool,
}

impl<'a> Runner<'a> {
    pub fn new(
        target: &Rc<Target>,
        thread: &clr::Thread,
        callbacks: &'a mut dyn Callbacks,
        deadline: Instant,
    ) -> Self {
        Self {
            target: target.clone(),
            thread: thread.clone(),
            callbacks,
            deadline,
            deferred: Vec::new(),
            has_let_go: false,
        }
    }

    /// Each argument comes with its parameter's type, to which it already converts.
    pub fn call(
        &mut self,
        method: &Method,
        this: Option<&Operand>,
        arguments: Vec<(Operand, Type)>,
        type_arguments: &[Type],
    ) -> Result<Operand> {
        // Whatever takes a run of its own to make is made first, since each run ends the runtime's other values.
        let mut placed = Vec::new();
        if let Some(this) = this {
            placed.push((
                Operand::Remote(self.materialize(this)?.context("it is null")?),
                method.owner.clone(),
            ));
        }
        for (argument, ty) in arguments {
            let argument = match (&argument, ty.nullable_argument()) {
                (_, Some(_)) => bail!("a Nullable cannot be passed to a call"),
                (Operand::Scalar(scalar), _)
                    if scalar.kind().is_some() && scalar.kind() == ty.primitive =>
                {
                    argument
                }
                (Operand::Null, _) if ty.is_value_type() => Operand::Remote(self.allocate(&ty)?),
                _ => self
                    .materialize(&argument)?
                    .map_or(Operand::Null, Operand::Remote),
            };
            placed.push((argument, ty));
        }
        let function = method.definition.module.function(method.id)?;
        let types: Vec<_> = method
            .owner
            .arguments()
            .iter()
            .chain(type_arguments)
            .map(|ty| ty.raw.clone())
            .collect();
        let result = self.run(|eval| {
            let arguments = placed
                .iter()
                .map(|(argument, ty)| pass(eval, argument, ty))
                .collect::<Result<Vec<_>>>()?;
            Ok(if method.name == ".ctor" {
                eval.construct(&function, &types, &arguments)
            } else {
                eval.call(&function, &types, &arguments)
            }?)
        });
        result?.map_or(Ok(Operand::Void), |value| Operand::load(&value))
    }

    /// A boxed struct of zeros.
    pub fn allocate(&mut self, ty: &Type) -> Result<Value> {
        let class = ty
            .definition
            .as_ref()
            .context("the type has no metadata")?
            .class()?;
        let arguments: Vec<_> = ty.arguments().iter().map(|each| each.raw.clone()).collect();
        self.run(|eval| Ok(eval.allocate(&class, &arguments)?))?
            .context("nothing was allocated")
    }

    /// The operand as something in the target, made there if need be. `None` for null.
    pub fn materialize(&mut self, operand: &Operand) -> Result<Option<Value>> {
        let no_like = || format!("{} cannot be passed to the program", operand.type_name());
        match operand {
            Operand::Null => Ok(None),
            Operand::Remote(value) => Ok(Some(value.clone())),
            Operand::Text(units) => self.run(|eval| Ok(eval.new_string(units)?)),
            Operand::Scalar(_) | Operand::Enum(..) => {
                let boxed = self.allocate(&operand.ty(&self.target)?.with_context(no_like)?)?;
                self.store(&boxed, operand, false)?;
                Ok(Some(boxed))
            }
            Operand::Items(items, ..) => {
                let element = operand.ty(&self.target)?.with_context(no_like)?.element()?;
                let array = self
                    .run(|eval| Ok(eval.new_array(&element.raw, items.len() as u32)?))?
                    .with_context(no_like)?;
                for (position, item) in items.iter().enumerate() {
                    self.store(&array.element(position), item, !element.is_value_type())?;
                }
                Ok(Some(array))
            }
            Operand::Void | Operand::TypeOf(_) | Operand::Pair(_) => bail!(no_like()),
        }
    }

    /// Sets a reference, or the bytes of what `place` holds.
    pub fn store(&mut self, place: &Value, value: &Operand, is_reference: bool) -> Result<()> {
        if is_reference {
            let object = self
                .materialize(value)?
                .map(|object| object.pinned())
                .transpose()?;
            place
                .reference()?
                .set_reference(object.as_ref().map(Value::variable).transpose()?.as_ref())?;
            return Ok(());
        }
        let bytes = match value {
            Operand::Scalar(scalar) => scalar.to_bytes(),
            Operand::Enum(ty, number) => {
                Scalar::Integer(ty.underlying().unwrap_or(Primitive::Int32), *number).to_bytes()
            }
            Operand::Remote(other) => other.bytes()?,
            other => bail!("{} cannot be stored there", other.type_name()),
        };
        Ok(place.content()?.set_bytes(&bytes).map(drop)?)
    }

    fn run(&mut self, prepare: impl FnOnce(&clr::Eval) -> Result<i32>) -> Result<Option<Value>> {
        anyhow::ensure!(
            !self.has_let_go && Instant::now() < self.deadline,
            "the evaluation ran out of time. Raise timeoutMs"
        );
        let (eval, process) = (self.thread.eval()?, self.target.process.clone());
        prepare(&eval).context("the call cannot be made")?;
        self.target
            .controlled_threads
            .borrow_mut()
            .insert(self.thread.id()?);
        process.set_all_threads_state(true, Some(&self.thread))?;
        self.target.resume()?;
        let Some(threw) = self.wait(&eval, self.deadline)? else {
            return self.abort(&eval);
        };
        process.set_all_threads_state(false, None)?;

        let result = match eval.result() {
            Ok(result) => result,
            Err(clr::Error::NOTHING) if !threw => return Ok(None),
            Err(cause) => {
                log::warn!("the result of an evaluation could not be read: {cause}");
                bail!(
                    "the call {}, but its result could not be read: {cause}",
                    if threw { "threw" } else { "ran" }
                );
            }
        };
        let result = match Handle::adopt(&result) {
            Some(handle) => Value::from_handle(&self.target, handle),
            None => Value::new(&self.target, move || Ok(result.clone())),
        };
        if threw {
            let crate::runtime::model::Exception {
                type_name,
                description,
                ..
            } = exceptions::describe(&result, false)?;
            bail!(Thrown {
                type_name,
                message: description
            });
        }
        Ok(Some(result))
    }

    /// Whether the evaluation threw, or `None` at the deadline, with the process still running.
    fn wait(&mut self, ours: &clr::Eval, mut deadline: Instant) -> Result<Option<bool>> {
        while let Some(left) = deadline.checked_duration_since(Instant::now()) {
            if self.callbacks.is_ending() {
                self.deadline = self.deadline.min(Instant::now() + ENDING_GRACE);
                deadline = deadline.min(Instant::now() + ENDING_GRACE);
            }
            let Some(callback) = self.callbacks.within(left.min(ENDING_POLL)) else {
                continue;
            };
            match callback {
                Callback::EvalDone { eval, threw } if eval.identity() == ours.identity() => {
                    return Ok(Some(threw));
                }
                Callback::Exited => {
                    self.callbacks.put_back(callback);
                    bail!("the program ended during the evaluation");
                }
                // Breakpoints and exceptions inside the evaluation itself do not count.
                _ if callback
                    .thread()
                    .is_some_and(|thread| self.has_let_go || thread.id() == self.thread.id()) => {}
                other => self.deferred.push(other),
            }
            self.target.resume()?;
        }
        Ok(None)
    }

    /// The call may be waiting for another thread, so they are all let go before it is aborted.
    fn abort<T>(&mut self, eval: &clr::Eval) -> Result<T> {
        let process = self.target.process.clone();
        self.has_let_go = true;
        self.deferred.retain(|callback| callback.thread().is_none());
        for is_rude in [false, true] {
            process.stop(0)?;
            process.set_all_threads_state(false, None)?;
            if self.is_taking_a_lock() {
                return self.leave_to_finish(eval);
            }
            let _it_may_have_just_ended = if is_rude {
                eval.to::<clr::Eval2>()?.rude_abort()
            } else {
                eval.abort()
            };
            self.target.resume()?;
            if self.wait(eval, Instant::now() + ABORT_TIMEOUT)?.is_some() {
                let aborted = "the evaluation timed out and was aborted. The other threads ran meanwhile, so earlier ids are stale";
                if let Err(cause) = self.unblock_activation_signal() {
                    log::warn!("a thread's activation signal could not be unblocked: {cause:#}");
                    bail!(
                        "{aborted}. From now on, the runtime cannot stop this thread in a loop that calls nothing"
                    );
                }
                bail!(aborted);
            }
        }
        process.stop(0)?;
        bail!(
            "the evaluation timed out, and the runtime will not abort it while thread {} sleeps or waits. {GOES_ON_LATER}",
            self.thread.id()?
        )
    }

    fn is_taking_a_lock(&self) -> bool {
        let frames = Frame::innermost(&self.target, &self.thread, LOCK_FRAMES);
        frames.iter().any(|frame| {
            LOCK_METHODS
                .iter()
                .any(|prefix| frame.name().starts_with(prefix))
        })
    }

    /// Lets a call that waits for a lock run on. An abort would strike as the call takes the lock, before
    /// the `try` block that releases it, and the lock would stay held for good.
    fn leave_to_finish<T>(&mut self, eval: &clr::Eval) -> Result<T> {
        const WAITED: &str =
            "the evaluation timed out as it waited for a lock, so the other threads were let go";
        self.target.resume()?;
        if self.wait(eval, Instant::now() + ABORT_TIMEOUT)?.is_some() {
            bail!("{WAITED}. It then ran to its end, and earlier ids are stale");
        }
        self.target.process.stop(0)?;
        bail!(
            "{WAITED}. An abort could leave that lock held, so thread {} still waits. {GOES_ON_LATER}",
            self.thread.id()?
        )
    }

    /// Repairs a thread after an abort, which the runtime throws from inside the handler of its activation signal.
    ///
    /// That leaves the signal blocked, so that neither a debugger nor the garbage collector could stop the thread
    /// in a loop again. The runtime unblocks the signal whenever it handles a null reference, so one is caused.
    /// From .NET 9 it also counts the signal as still on its way, and sends no other until one arrives.
    fn unblock_activation_signal(&mut self) -> Result<()> {
        let thread_id = self.thread.id()?;
        if !platform::is_activation_signal_blocked(thread_id) {
            return Ok(());
        }
        let marshal = Type::core(&self.target, "System.Runtime.InteropServices.Marshal")?;
        let overloads = calls::candidates(&marshal, "ReadByte");
        let read_byte = overloads
            .iter()
            .find(|method| method.signature.parameters.len() == 1);
        let read_byte = read_byte.context("the program has no Marshal.ReadByte")?;
        let eval = self.thread.eval()?;
        let null_pointer = eval.create_value(INT64, None)?;
        eval.call(
            &read_byte.definition.module.function(read_byte.id)?,
            &[],
            &[null_pointer],
        )?;
        self.target.resume()?;
        if self.wait(&eval, Instant::now() + REPAIR_TIMEOUT)?.is_none() {
            self.target.process.stop(0)?;
        }
        anyhow::ensure!(
            !platform::is_activation_signal_blocked(thread_id),
            "a null reference did not unblock it"
        );
        platform::clear_pending_activation(thread_id);
        Ok(())
    }
}

fn pass(eval: &clr::Eval, argument: &Operand, ty: &Type) -> Result<clr::Value> {
    Ok(match argument {
        Operand::Remote(value) if ty.is_value_type() => value.content()?,
        Operand::Remote(value) => value.reference().or_else(|_| value.content())?,
        Operand::Scalar(scalar) => {
            let code = (0..0x20)
                .find(|&code| Primitive::from_element_type(code) == scalar.kind())
                .unwrap_or_default();
            let made = eval.create_value(code.into(), None)?;
            made.set_bytes(&scalar.to_bytes())?;
            made
        }
        _ => eval.create_value(CLASS, None)?,
    })
}
