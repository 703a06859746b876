//! Tells one call of an async method from others that run at the same time, across an `await`.

use std::ops::Range;

use anyhow::Result;

use crate::metadata::ecma::il::{self, op};
use crate::metadata::symbols::generated::{self, VariableName};
use crate::runtime::inspect::awaiters;
use crate::runtime::inspect::frame::Frame;
use crate::runtime::values::{Shape, Value};

type Read = Box<dyn Fn(&Frame) -> Result<Value>>;

enum Mark {
    Null,
    Bytes(Vec<u8>),
    Object(Value),
}

/// What a call holds that will be the same when it resumes.
pub struct CallIdentity(Vec<(Read, Mark)>);

impl CallIdentity {
    /// A state machine's object or task is exact. A call that has neither, as runtime-async calls do not,
    /// is known by the variables that the IL in `running` leaves alone.
    pub fn of(frame: &Frame, running: &Range<u32>) -> Result<Self> {
        let mut reads: Vec<Read> = Vec::new();
        match frame.machine() {
            Some(machine) if !machine.ty()?.is_value_type() => {
                reads.push(Box::new(|frame| Ok(frame.argument(0))))
            }
            Some(machine) if awaiters::task_of(&machine).is_some() => {
                reads.push(Box::new(|frame| {
                    frame.argument(0).path("<>t__builder.m_task")
                }));
            }
            Some(machine) => {
                let is_parameter = |name: &String| {
                    matches!(
                        generated::variable(name),
                        VariableName::Written(_) | VariableName::This
                    )
                };
                for name in machine
                    .fields()?
                    .into_iter()
                    .map(|(field, _)| field.name)
                    .filter(is_parameter)
                {
                    reads.push(Box::new(move |frame| frame.argument(0).field(&name)));
                }
            }
            None => reads = untouched_variables(frame, running)?,
        }
        let marked = |read: Read| mark(&read(frame).ok()?).ok()?.map(|mark| (read, mark));
        Ok(Self(reads.into_iter().filter_map(marked).collect()))
    }

    /// `frame` is a call of the same method. What optimized code has lost counts as the same.
    pub fn is(&self, frame: &Frame) -> bool {
        let agrees = |(read, mark): &(Read, Mark)| -> Result<bool> {
            let now = read(frame)?;
            Ok(match mark {
                Mark::Null => now.is_null()?,
                Mark::Bytes(bytes) => now.bytes()? == *bytes,
                Mark::Object(object) => !now.is_null()? && now.address()? == object.address()?,
            })
        };
        self.0.iter().all(|each| agrees(each).unwrap_or(true))
    }
}

/// Structs are left out: the references in them change when objects move.
fn mark(value: &Value) -> Result<Option<Mark>> {
    Ok(match value.shape()? {
        Shape::Null => Some(Mark::Null),
        Shape::Scalar(_) | Shape::Enum(..) => Some(Mark::Bytes(value.bytes()?)),
        Shape::Pointer(_) => None,
        Shape::Object(ty) if ty.is_value_type() => None,
        Shape::String | Shape::Array | Shape::Object(_) => Some(Mark::Object(value.pinned()?)),
    })
}

fn untouched_variables(frame: &Frame, running: &Range<u32>) -> Result<Vec<Read>> {
    let assembly = frame.module.assembly()?;
    let mut instructions = il::decode(&assembly.method_body(frame.method)?)?;
    instructions.retain(|each| running.contains(&each.offset));
    let is_touched = |opcodes: [u16; 2], index: u32| {
        instructions
            .iter()
            .any(|each| opcodes.contains(&each.opcode) && each.operand == i64::from(index))
    };

    let count = assembly.method_signature(frame.method)?.parameters.len() as u32
        + u32::from(!frame.is_static()?);
    let arguments = (0..count).filter(|&index| !is_touched([op::STARG, op::LDARGA], index));
    let mut reads: Vec<Read> = arguments
        .map(|index| Box::new(move |frame: &Frame| Ok(frame.argument(index))) as Read)
        .collect();
    for (slot, _) in frame
        .module
        .pdb()
        .map_or(Ok(Vec::new()), |pdb| pdb.locals(frame.method, frame.offset))?
    {
        if !is_touched([op::STLOC, op::LDLOCA], slot) {
            reads.push(Box::new(move |frame| Ok(frame.local(slot))));
        }
    }
    Ok(reads)
}
