//! A method's instructions, with the sources of their operands.
//!
//! Values are followed through the stack, the parameters and the locals, also those that an async method keeps in its
//! state machine. What an instruction makes of its operands is left to whoever asks.

use std::cell::OnceCell;
use std::rc::Rc;

use super::sources::{Consumers, Operands};
pub use super::sources::{Source, Sources};
use super::tracer::{TracedCode, trace};
use crate::discovery::flow::graph::names_callee;
use crate::discovery::reflection::{Callee, Method, Ty};
use crate::metadata::ecma::handlers::Clause;
use crate::metadata::ecma::il::{self, Instruction, op};

/// The code of a method, or of its state machine.
pub struct Body {
    /// The method that holds the instructions.
    pub method: Method,
    pub instructions: Vec<Instruction>,
    /// The exception clauses that were written, the innermost first.
    pub clauses: Vec<Clause>,
    pub is_state_machine: bool,
    pub is_iterator: bool,
    callees: Vec<Option<Rc<Callee>>>,
    operands: Operands,
    consumers: OnceCell<Consumers>,
}

/// The method that holds a method's instructions: itself, or its state machine's.
pub fn instructions_holder(written: &Method) -> Option<Method> {
    let module = written.module();
    let found = module.read(module.body_of(written.id))?;
    if found.method == written.id {
        Some(written.clone())
    } else {
        module.method(found.method)
    }
}

impl Body {
    /// Reads a method. Gives `None` if it has no code, or if that is damaged or too intricate to follow.
    pub fn read(written: &Method) -> Option<Self> {
        let module = written.module();
        let found = module.read(module.body_of(written.id))?;
        let is_state_machine = found.method != written.id;
        let method = instructions_holder(written)?;
        let bytes = module.body(method.id);
        let instructions = module.read(il::decode(&bytes))?;
        let callee_of = |each: &Instruction| {
            let token = each.token().filter(|_| names_callee(each.opcode))?;
            module.callee(token, method.generics())
        };
        let callees: Vec<_> = instructions.iter().map(callee_of).collect();
        let mut clauses = module.exception_clauses(method.id);
        // The last clause of an async method is the compiler's, and only hands the exception to the task.
        if is_state_machine && found.is_async {
            clauses.pop();
        }
        let code = TracedCode {
            method: &method,
            bytes: &bytes,
            instructions: &instructions,
            callees: &callees,
            clauses: &clauses,
            is_state_machine,
            is_iterator: found.is_iterator,
        };
        Some(Self {
            operands: trace(&code, written)?,
            consumers: OnceCell::new(),
            is_iterator: found.is_iterator,
            is_state_machine,
            callees,
            clauses,
            instructions,
            method,
        })
    }

    pub fn opcode(&self, index: usize) -> u16 {
        self.instructions[index].opcode
    }

    /// Whether any instruction has this opcode.
    pub fn has(&self, opcode: u16) -> bool {
        self.instructions.iter().any(|each| each.opcode == opcode)
    }

    /// The method that an instruction calls or makes a delegate of.
    pub fn callee(&self, index: usize) -> Option<&Callee> {
        self.callees[index].as_deref()
    }

    /// The type that an instruction such as `box` names.
    pub fn named_type(&self, index: usize) -> Option<Ty> {
        let token = self.instructions[index].token()?;
        let module = self.method.module();
        Some(module.token_type(token, self.method.generics()))
    }

    /// The values that an instruction takes, in the order in which they were pushed.
    pub fn operands(&self, index: usize) -> &[Sources] {
        self.operands.of(index)
    }

    /// The sources of one operand. There are none in code that cannot run.
    pub fn operand(&self, index: usize, position: usize) -> &[Source] {
        self.operands(index).get(position).map_or(&[], |each| each)
    }

    /// The sources of a call's argument, by the position of its parameter.
    pub fn argument(&self, index: usize, position: usize) -> &[Source] {
        let has_this = self.callee(index).is_some_and(|callee| callee.has_this);
        let has_receiver = has_this && self.opcode(index) != op::NEWOBJ;
        self.operand(index, position + usize::from(has_receiver))
    }

    /// The instructions that take a value, other than to copy it.
    pub fn consumers(&self, source: Source) -> &[usize] {
        let consumers = self.consumers.get_or_init(|| self.operands.consumers());
        consumers.of(source)
    }

    /// The index of the instruction that starts at an offset.
    pub fn index_of(&self, offset: u32) -> Option<usize> {
        il::index_at(&self.instructions, offset)
    }

    /// The sources of what the method returns. For an async method, that is its task's result.
    pub fn returned(&self) -> Vec<Source> {
        let mut sources = Vec::new();
        for index in 0..self.instructions.len() {
            if self.opcode(index) == op::RET {
                sources.extend(self.operand(index, 0));
            } else if self.is_state_machine && self.callee(index).is_some_and(sets_result) {
                sources.extend(self.operand(index, 1));
            }
        }
        sources
    }

    /// The operand that an instruction only puts into a task, or takes out of one.
    pub fn passed_on(&self, index: usize) -> Option<&[Source]> {
        let callee = self.callee(index)?;
        let owner = callee.owner.name();
        let is_of_task = owner.starts_with("System.Threading.Tasks.")
            || owner.starts_with("System.Runtime.CompilerServices.");
        match callee.name.as_str() {
            _ if !is_of_task => None,
            ".ctor" if owner.ends_with(".ValueTask`1") => Some(self.operands(index).last()?),
            "FromResult" | "GetAwaiter" | "ConfigureAwait" | "GetResult" | "get_Result"
            | "AsTask" | "Await" => Some(self.operand(index, 0)),
            _ => None,
        }
    }
}

fn sets_result(callee: &Callee) -> bool {
    callee.name == "SetResult" && callee.owner.name().contains("MethodBuilder")
}
