//! Tells one call of an async method from others that run at the same time, across an `await`.

use std::ops::Range;

use anyhow::Result;

use crate::metadata::ecma::{il, op};
use crate::metadata::symbols::generated::{self, VariableName};
use crate::runtime::inspect::awaiters;
use crate::runtime::inspect::frame::Frame;
use crate::runtime::values::{Shape, Value};

/// The values that one call holds now and will still hold when it resumes.
pub struct CallIdentity(Vec<(Variable, Fingerprint)>);

/// Something in a frame that can tell its call from others.
enum Variable {
    Argument(u32),
    Local(u32),
    /// The task in the builder of the frame's state machine.
    MachineTask,
    /// The field of this name in the frame's state machine.
    MachineField(String),
}

/// What a variable held, in a form that can be compared after the program has run.
enum Fingerprint {
    Null,
    Bytes(Vec<u8>),
    /// The object is held by a handle, since its address can change.
    Object(Value),
}

impl CallIdentity {
    /// Records what identifies a frame's call.
    ///
    /// A state machine's object or task identifies it exactly. A call that has neither, as a runtime-async call does
    /// not, is known by the variables that the IL in `running` leaves alone.
    pub fn of(frame: &Frame, running: &Range<u32>) -> Result<Self> {
        let variables = match frame.machine() {
            Some(machine) if !machine.ty()?.is_value_type() => vec![Variable::Argument(0)],
            Some(machine) if awaiters::task_of(&machine).is_some() => vec![Variable::MachineTask],
            Some(machine) => parameters_of_machine(&machine)?,
            None => untouched_variables(frame, running)?,
        };
        let mut recorded = Vec::new();
        for variable in variables {
            if let Ok(value) = variable.read(frame)
                && let Ok(Some(fingerprint)) = Fingerprint::of(&value)
            {
                recorded.push((variable, fingerprint));
            }
        }
        Ok(Self(recorded))
    }

    /// Whether a frame of the same method is this call. A variable that optimized code has lost counts as the same.
    pub fn is(&self, frame: &Frame) -> bool {
        self.0.iter().all(|(variable, fingerprint)| {
            let is_same = variable
                .read(frame)
                .and_then(|value| fingerprint.matches(&value));
            is_same.unwrap_or(true)
        })
    }
}

impl Variable {
    fn read(&self, frame: &Frame) -> Result<Value> {
        match self {
            Self::Argument(index) => Ok(frame.argument(*index)),
            Self::Local(slot) => Ok(frame.local(*slot)),
            Self::MachineTask => frame
                .argument(0)
                .own_field("<>t__builder")?
                .own_field("m_task"),
            Self::MachineField(name) => frame.argument(0).own_field(name),
        }
    }
}

impl Fingerprint {
    /// A pointer has no fingerprint. Nor has a struct, since the references in it change when objects move.
    fn of(value: &Value) -> Result<Option<Self>> {
        Ok(match value.shape()? {
            Shape::Null => Some(Self::Null),
            Shape::Scalar(_) | Shape::Enum(..) => Some(Self::Bytes(value.bytes()?)),
            Shape::Pointer(_) => None,
            Shape::Object(ty) if ty.is_value_type() => None,
            Shape::String | Shape::Array | Shape::Object(_) => Some(Self::Object(value.pinned()?)),
        })
    }

    fn matches(&self, value: &Value) -> Result<bool> {
        Ok(match self {
            Self::Null => value.is_null()?,
            Self::Bytes(bytes) => value.bytes()? == *bytes,
            Self::Object(object) => !value.is_null()? && value.address()? == object.address()?,
        })
    }
}

/// The fields in which a state machine keeps its method's `this` and parameters.
fn parameters_of_machine(machine: &Value) -> Result<Vec<Variable>> {
    let mut parameters = Vec::new();
    for (field, _) in machine.fields()? {
        if matches!(
            generated::variable(&field.name),
            VariableName::Written(_) | VariableName::This
        ) {
            parameters.push(Variable::MachineField(field.name));
        }
    }
    Ok(parameters)
}

/// The arguments and locals that the IL in `running` neither assigns nor takes the address of.
fn untouched_variables(frame: &Frame, running: &Range<u32>) -> Result<Vec<Variable>> {
    let assembly = frame.module.assembly()?;
    let mut instructions = il::decode(&assembly.method_body(frame.method)?)?;
    instructions.retain(|instruction| running.contains(&instruction.offset));
    let is_touched = |opcodes: [u16; 2], index: u32| {
        instructions.iter().any(|instruction| {
            opcodes.contains(&instruction.opcode) && instruction.operand == i64::from(index)
        })
    };

    let mut variables = Vec::new();
    let parameter_count = assembly.method_signature(frame.method)?.parameters.len() as u32;
    let has_this = !frame.is_static()?;
    for index in 0..parameter_count + u32::from(has_this) {
        if !is_touched([op::STARG, op::LDARGA], index) {
            variables.push(Variable::Argument(index));
        }
    }
    if let Some(pdb) = frame.module.pdb() {
        for (slot, _) in pdb.locals(frame.method, frame.offset)? {
            if !is_touched([op::STLOC, op::LDLOCA], slot) {
                variables.push(Variable::Local(slot));
            }
        }
    }
    Ok(variables)
}
