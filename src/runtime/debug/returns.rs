//! Waits for a call to return, and reads its result.

use anyhow::{Context, Result, ensure};

use super::steppers::{ActiveStepper, Motion};
use crate::metadata::ecma::il::{self, op};
use crate::metadata::ecma::{Primitive, signature};
use crate::runtime::clr::{self, Cast};
use crate::runtime::inspect::Frame;
use crate::runtime::values::signatures::SignatureScope;
use crate::runtime::values::{Target, Type, Value, summary};

/// A call whose thread will stop when it has returned, or when an exception has left it.
pub struct AwaitedReturn {
    stepper: ActiveStepper,
    /// Only the frame's method is read once the program has run.
    frame: Frame,
    /// The declaring type's generic arguments, and then the method's.
    generic_arguments: Vec<Type>,
    /// The registers that the caller will have after the return. There are none if no managed code has made the call.
    caller: Option<Box<clr::Context>>,
    /// Whether a delegate with several targets has made the call.
    ///
    /// A stepper that stops outside the user's code too does not stop in such a delegate's stub, and on .NET 8 crashes
    /// the program there. So the stepper of such a call stops in the user's code that runs next.
    is_from_multicast: bool,
    /// The address of the instruction at which the wait began.
    first_instruction: u64,
}

impl AwaitedReturn {
    /// `frame` must be the thread's innermost.
    pub fn of(thread: &clr::Thread, frame: &Frame) -> Result<Self> {
        let walk = thread.to::<clr::Thread3>()?.stack_walk()?;
        let first_instruction = walk.registers()?.instruction();
        let caller = walk.advance().and_then(|_| walk.registers()).ok();
        let is_from_multicast = caller.is_some() && is_in_multicast_stub(&frame.target, &walk)?;
        Ok(Self {
            stepper: start_stepper(thread, frame, is_from_multicast)?,
            frame: frame.clone(),
            generic_arguments: frame.type_arguments(),
            caller: caller.map(Box::new),
            is_from_multicast,
            first_instruction,
        })
    }

    /// Waits on, after the stepper has ended inside the call. It does that at a handler of the call's own.
    pub fn renew(&mut self, thread: &clr::Thread, innermost: &Frame) -> Result<()> {
        self.stepper = start_stepper(thread, innermost, self.is_from_multicast)?;
        Ok(())
    }

    /// The same, if the thread is seen to be still inside the call. Gives whether it is.
    pub fn renew_if_inside(&mut self, thread: &clr::Thread) -> Result<bool> {
        let Frame { target, module, .. } = &self.frame;
        let innermost = Frame::top(target, thread)?;
        let registers = target.process.registers(thread)?;
        let is_below =
            |caller: &clr::Context| registers.stack().max(registers.frame()) < caller.stack();
        let is_inside = innermost.is_in(module, self.frame.method)
            && !self.is_from_multicast
            && self.caller.as_deref().is_some_and(is_below);
        if is_inside {
            self.renew(thread, &innermost)?;
        }
        Ok(is_inside)
    }

    /// Whether a thread's innermost frame is the start of the next target of the delegate that has made this call.
    pub fn is_succeeded_by(&self, thread: &clr::Thread, innermost: &Frame) -> Result<bool> {
        let (Some(caller), true, 0) = (&self.caller, self.is_from_multicast, innermost.offset)
        else {
            return Ok(false);
        };
        let walk = thread.to::<clr::Thread3>()?.stack_walk()?;
        let is_same_call = innermost.is_in(&self.frame.module, self.frame.method)
            && walk.registers()?.instruction() != self.first_instruction;
        walk.advance()?;
        Ok(!is_same_call && walk.registers()?.stack() >= caller.stack())
    }

    /// Whether a callback is that of this call's stepper.
    pub fn owns(&self, stepper: &clr::Stepper) -> bool {
        self.stepper.is(stepper)
    }

    /// Whether a thread with these registers has just come back from the call, and has run nothing since.
    pub fn has_just_returned(&self, registers: &clr::Context) -> bool {
        self.caller.as_ref().is_some_and(|caller| {
            caller.instruction() == registers.instruction() && caller.stack() == registers.stack()
        })
    }

    pub fn method_name(&self) -> String {
        self.frame.name()
    }

    /// The line of the call's result, or `None` if its method returns nothing.
    pub fn result_line(&self, thread: &clr::Thread) -> Option<String> {
        match self.result(thread) {
            Ok(result) => result.as_ref().map(summary),
            Err(cause) => Some(format!("<{cause}>")),
        }
    }

    fn result(&self, thread: &clr::Thread) -> Result<Option<Value>> {
        let Frame { target, module, .. } = &self.frame;
        let returns = module
            .assembly()?
            .method_signature(self.frame.method)?
            .returns;
        if *returns.unmodified() == signature::Type::Primitive(Primitive::Void) {
            return Ok(None);
        }
        let registers = target.process.all_registers(thread)?;
        ensure!(
            self.has_just_returned(&registers),
            "a result that went to the runtime's own code cannot be read"
        );
        let results = registers.results();
        let value = match returns.unmodified() {
            signature::Type::ByRef(referent) => {
                Value::returned_by_reference(&self.resolve(referent)?, &results)
            }
            other => Value::returned(&self.resolve(other)?, &results)?,
        };
        Ok(Some(value))
    }

    /// The type by which a result is read. An object tells its own type, so `object` stands for every class.
    fn resolve(&self, written: &signature::Type) -> Result<Type> {
        use signature::Type as Written;
        let Frame { target, module, .. } = &self.frame;
        match written.unmodified() {
            Written::Named {
                is_value_type: false,
                ..
            }
            | Written::Vector(_)
            | Written::Array { .. } => return Type::of_primitive(target, Primitive::Object),
            Written::Pointer(_) | Written::FunctionPointer(_) => {
                return Type::of_primitive(target, Primitive::UIntPtr);
            }
            _ => {}
        }
        let assembly = module.assembly()?;
        let owner = assembly.declaring_type(self.frame.method)?;
        let (type_arguments, method_arguments) = self
            .generic_arguments
            .split_at_checked(assembly.generic_parameters(owner.token())?.len())
            .context("a type argument is not known")?;
        let scope = SignatureScope {
            target,
            module,
            type_arguments,
            method_arguments,
        };
        scope.resolve(written)
    }
}

fn start_stepper(
    thread: &clr::Thread,
    innermost: &Frame,
    is_from_multicast: bool,
) -> Result<ActiveStepper> {
    if !is_from_multicast {
        return ActiveStepper::to_return_address(thread);
    }
    // The runtime would take the same range of the delegate's next target for this one's, and run through it.
    // So a statement that returns is stepped an instruction at a time.
    let code = il::decode(&innermost.module.assembly()?.method_body(innermost.method)?)?;
    let mut returns = code.iter().filter(|each| each.opcode == op::RET);
    let next_return = returns.find(|each| each.offset >= innermost.offset);
    let mut at_return = innermost.clone();
    at_return.offset = next_return.map_or(innermost.offset, |each| each.offset);
    let motion = match at_return.statement() {
        Some(last) if last.offsets.start > innermost.offset => {
            Motion::over_calls(0..last.offsets.start)
        }
        _ => Motion::OverInstruction,
    };
    ActiveStepper::start(thread, motion, true)
}

/// Whether a walk has reached the stub that calls each target of a delegate, or other stubs that it has called.
fn is_in_multicast_stub(target: &Target, walk: &clr::StackWalk) -> Result<bool> {
    const STUBS_IN_A_ROW: usize = 3;
    for _ in 0..STUBS_IN_A_ROW {
        if walk
            .frame()
            .is_ok_and(|frame| frame.to::<clr::IlFrame>().is_ok())
        {
            break;
        }
        // Native code has no name.
        let name = target.sos()?.name_of_code(walk.registers()?.instruction());
        if name.is_ok_and(|name| name.contains("IL_STUB_Multicast")) {
            return Ok(true);
        }
        if walk.advance() != Ok(0) {
            break;
        }
    }
    Ok(false)
}
