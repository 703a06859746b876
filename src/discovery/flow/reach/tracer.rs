//! Runs a method's instructions on the sources of values, until no state grows.

use std::collections::BTreeSet;
use std::rc::Rc;

use foldhash::HashMap;

use super::sources::{Operands, Source, Sources};
use crate::discovery::reflection::{Callee, Method};
use crate::metadata::ecma::handlers::{Clause, HandlerKind};
use crate::metadata::ecma::il::{self, Instruction, op};

/// How many values may be joined for each instruction of a method before the method is given up.
const JOINS_PER_INSTRUCTION: usize = 500;

/// The methods of a struct after which it still stands for the same value, besides the getters.
const READING_METHODS: [&str; 6] = [
    "ToString",
    "MoveNext",
    "GetAwaiter",
    "ConfigureAwait",
    "GetResult",
    "GetValueOrDefault",
];

/// The code of a method, or of its state machine.
pub struct TracedCode<'a> {
    pub method: &'a Method,
    pub bytes: &'a [u8],
    pub instructions: &'a [Instruction],
    pub callees: &'a [Option<Rc<Callee>>],
    pub clauses: &'a [Clause],
    pub is_state_machine: bool,
    pub is_iterator: bool,
}

/// Finds the sources of every instruction's operands. Gives `None` for code that is invalid or too intricate.
pub fn trace(code: &TracedCode<'_>, written: &Method) -> Option<Operands> {
    let mut numbers = HashMap::default();
    let mut number_of = |variable: Variable| {
        let next = numbers.len();
        *numbers.entry(variable).or_insert(next)
    };
    let arguments = code.first_values(written);
    let arguments: Vec<_> = arguments
        .into_iter()
        .map(|(variable, source)| (number_of(variable), source))
        .collect();
    let named = code.instructions.iter().map(|each| code.variable(*each));
    let variables = named.map(|variable| variable.map(&mut number_of)).collect();

    let mut first = State {
        stack: Vec::new(),
        variables: Variables::new(numbers.len()),
    };
    for (variable, source) in arguments {
        first.variables.store(variable, Slot::of(source));
    }
    let mut tracer = Tracer {
        code,
        variables,
        starts_block: code.block_starts(),
        operands: Operands::new(code.instructions.len()),
        states: HashMap::default(),
        pending: BTreeSet::new(),
        joins_left: code.instructions.len() * JOINS_PER_INSTRUCTION,
        room_left: code.instructions.len() * JOINS_PER_INSTRUCTION,
    };
    tracer.flow_to(0, &first.stack, &first.variables)?;
    while let Some(start) = tracer.pending.pop_first() {
        tracer.run_block(start)?;
    }
    Some(tracer.operands)
}

#[derive(PartialEq, Eq, Hash)]
enum Variable {
    Argument(usize),
    Local(usize),
    /// A field of the state machine.
    Hoisted(Rc<str>),
}

/// A value on the stack.
#[derive(Clone)]
struct Slot {
    sources: Sources,
    /// The number of the variable that holds the value, if this is its address.
    address_of: Option<usize>,
}

impl Slot {
    fn of(source: Source) -> Self {
        Self {
            sources: Sources::One(source),
            address_of: None,
        }
    }
}

/// The values of a method's variables, by their numbers.
#[derive(Clone)]
struct Variables {
    /// A variable that has not been assigned has none.
    values: Vec<Option<Sources>>,
    assigned_count: usize,
}

impl Variables {
    fn new(count: usize) -> Self {
        Self {
            values: vec![None; count],
            assigned_count: 0,
        }
    }

    /// A variable for writing, which counts as assigned from now on.
    #[inline]
    fn assigned(&mut self, variable: usize) -> &mut Sources {
        let value = &mut self.values[variable];
        self.assigned_count += usize::from(value.is_none());
        value.get_or_insert_default()
    }

    fn store(&mut self, variable: usize, value: Slot) {
        // Whatever is later written through a `ref` local is not seen.
        if let Some(aliased) = value.address_of {
            *self.assigned(aliased) = Sources::UNKNOWN;
        }
        *self.assigned(variable) = value.sources;
    }
}

#[derive(Clone)]
struct State {
    stack: Vec<Slot>,
    variables: Variables,
}

impl State {
    /// Adds another path's state, and tells whether this one has changed.
    fn join(&mut self, stack: &[Slot], variables: &Variables) -> bool {
        let mut has_changed = false;
        for (known, new) in self.stack.iter_mut().zip(stack) {
            has_changed |= known.sources.join(&new.sources);
        }
        for (variable, new) in variables.values.iter().enumerate() {
            if let Some(new) = new {
                has_changed |= self.variables.assigned(variable).join(new);
            }
        }
        has_changed
    }
}

struct Tracer<'a> {
    code: &'a TracedCode<'a>,
    /// For each instruction, the number of the variable that it names.
    variables: Vec<Option<usize>>,
    /// For each instruction, whether a branch leads to it or a protected block starts with it.
    starts_block: Vec<bool>,
    operands: Operands,
    /// The state at the start of each block that has been reached, by the index of its first instruction.
    states: HashMap<usize, State>,
    pending: BTreeSet<usize>,
    joins_left: usize,
    /// How many more variables the states may have room for.
    room_left: usize,
}

impl Tracer<'_> {
    /// Lets a state reach the block at an offset.
    fn flow_to(&mut self, offset: u32, stack: &[Slot], variables: &Variables) -> Option<()> {
        let cost = 1 + variables.assigned_count + stack.len();
        self.joins_left = self.joins_left.checked_sub(cost)?;
        let index = self.code.index_of(offset)?;
        if let Some(known) = self.states.get_mut(&index) {
            if known.join(stack, variables) {
                self.pending.insert(index);
            }
            return Some(());
        }
        self.room_left = self.room_left.checked_sub(variables.values.len())?;
        let state = State {
            stack: stack.to_vec(),
            variables: variables.clone(),
        };
        self.states.insert(index, state);
        self.pending.insert(index);
        Some(())
    }

    /// Lets the variables reach the handlers that protect an offset.
    fn flow_to_handlers(&mut self, offset: u32, variables: &Variables) -> Option<()> {
        let exception = [Slot::of(Source::Unknown)];
        for clause in self.code.clauses {
            if !clause.protected.contains(&offset) {
                continue;
            }
            let (start, stack) = match clause.kind {
                HandlerKind::Filter(filter) => (filter, &exception[..]),
                HandlerKind::Catch(_) => (clause.handler.start, &exception[..]),
                HandlerKind::Finally | HandlerKind::Fault => (clause.handler.start, &[][..]),
            };
            self.flow_to(start, stack, variables)?;
        }
        Some(())
    }

    fn run_block(&mut self, start: usize) -> Option<()> {
        let mut state = self.states.get(&start)?.clone();
        for index in start.. {
            let instruction = *self.code.instructions.get(index)?;
            if index > start && self.starts_block[index] {
                return self.flow_to(instruction.offset, &state.stack, &state.variables);
            }
            let has_stored = self.step(index, &mut state)?;
            if has_stored || index == start {
                self.flow_to_handlers(instruction.offset, &state.variables)?;
            }
            for target in il::branch_targets(self.code.bytes, instruction) {
                self.flow_to(target, &state.stack, &state.variables)?;
            }
            match instruction.opcode {
                op::BR | op::LEAVE | op::RET | op::THROW | op::RETHROW | op::ENDFINALLY => break,
                // A filter's handler follows it.
                op::ENDFILTER => state.stack = vec![Slot::of(Source::Unknown)],
                _ => {}
            }
        }
        Some(())
    }

    /// Runs one instruction, and tells whether it has stored to a variable.
    fn step(&mut self, index: usize, state: &mut State) -> Option<bool> {
        let State { stack, variables } = state;
        match (self.code.instructions[index].opcode, self.variables[index]) {
            (opcode @ (op::STARG | op::STLOC | op::STFLD), Some(variable)) => {
                let value = stack.pop()?;
                if opcode == op::STFLD {
                    stack.pop()?;
                }
                variables.store(variable, value);
                return Some(true);
            }
            (opcode, Some(variable)) => {
                if matches!(opcode, op::LDFLD | op::LDFLDA) {
                    stack.pop()?;
                }
                let is_address = matches!(opcode, op::LDARGA | op::LDLOCA | op::LDFLDA);
                stack.push(Slot {
                    sources: variables.values[variable].clone().unwrap_or_default(),
                    address_of: is_address.then_some(variable),
                });
            }
            (op::DUP, _) => stack.push(stack.last()?.clone()),
            (op::POP, _) => drop(stack.pop()?),
            (op::NOP | op::CASTCLASS, _) => {}
            (op::LEAVE, _) => stack.clear(),
            _ => return self.compute(index, state),
        }
        Some(false)
    }

    /// Runs an instruction that does more than copy a value, and tells whether it has stored to a variable.
    fn compute(&mut self, index: usize, state: &mut State) -> Option<bool> {
        let (taken, has_result) = match self.code.instructions[index].opcode {
            op::RET => (state.stack.len(), false),
            _ => self.code.stack_effect(index)?,
        };
        let first = state.stack.len().checked_sub(taken)?;
        let known = self.operands.resized(index, taken);
        let mut has_stored = false;
        for (known, operand) in known.iter_mut().zip(state.stack.drain(first..)) {
            known.join(&operand.sources);
            if let Some(variable) = operand.address_of
                && !self.code.only_reads(index)
            {
                let written = Slot::of(Source::Written(index));
                state.variables.store(variable, written);
                has_stored = true;
            }
        }
        if has_result {
            state.stack.push(Slot::of(Source::Result(index)));
        }
        Some(has_stored)
    }
}

impl TracedCode<'_> {
    fn index_of(&self, offset: u32) -> Option<usize> {
        il::index_at(self.instructions, offset)
    }

    fn block_starts(&self) -> Vec<bool> {
        let all = self.instructions.iter();
        let targets = all.flat_map(|each| il::branch_targets(self.bytes, *each));
        let protected = self.clauses.iter().map(|each| each.protected.start);
        let mut starts_block = vec![false; self.instructions.len()];
        for index in targets
            .chain(protected)
            .filter_map(|offset| self.index_of(offset))
        {
            starts_block[index] = true;
        }
        starts_block
    }

    /// The variables that have a value at the start. An async method has its arguments in fields that are named as
    /// its parameters are.
    fn first_values(&self, written: &Method) -> Vec<(Variable, Source)> {
        let has_this = !written.is_static();
        if !self.is_state_machine {
            let count = usize::from(has_this) + written.signature().parameters.len();
            let argument = |position| (Variable::Argument(position), Source::Argument(position));
            return (0..count).map(argument).collect();
        }
        let this = has_this.then(|| "<>4__this".to_owned());
        let names = written.parameters().into_iter().map(|each| each.name);
        let mut values = Vec::new();
        for (position, name) in this.into_iter().chain(names).enumerate() {
            values.push((Variable::Hoisted(name.into()), Source::Argument(position)));
        }
        values.push((Variable::Hoisted("<>1__state".into()), Source::Unknown));
        values
    }

    /// The variable that an instruction names, if it names one.
    fn variable(&self, instruction: Instruction) -> Option<Variable> {
        match instruction.opcode {
            op::LDARG..=op::STARG => Some(Variable::Argument(instruction.operand as usize)),
            op::LDLOC..=op::STLOC => Some(Variable::Local(instruction.operand as usize)),
            // An `await` has a path on which the method does not return, so its variables flow on. A `yield` has none.
            op::LDFLD..=op::STFLD if self.is_state_machine && !self.is_iterator => {
                let module = self.method.module();
                let field = module.field(instruction.token()?, self.method.generics())?;
                let is_own = field.owner.name() == self.method.class.ty.name();
                is_own.then_some(Variable::Hoisted(field.name))
            }
            _ => None,
        }
    }

    /// Whether an instruction leaves a variable as it is when it is given the address.
    fn only_reads(&self, index: usize) -> bool {
        match self.callees[index].as_ref() {
            Some(callee) => {
                callee.name.starts_with("get_") || READING_METHODS.contains(&callee.name.as_str())
            }
            None => matches!(self.instructions[index].opcode, op::LDFLD | op::LDOBJ),
        }
    }

    /// How many values an instruction takes, and whether it pushes one.
    fn stack_effect(&self, index: usize) -> Option<(usize, bool)> {
        use op::*;
        let instruction = self.instructions[index];
        let has_result = match instruction.opcode {
            NEWOBJ => return Some((self.callees[index].as_ref()?.parameters.len(), true)),
            CALL | CALLVIRT => {
                let callee = self.callees[index].as_ref()?;
                let taken = callee.parameters.len() + usize::from(callee.has_this);
                return Some((taken, callee.returns.name() != "System.Void"));
            }
            THROW | ENDFILTER => return Some((1, false)),
            CALLI | JMP => return None,
            NOP | BREAK | BR..=SWITCH | STIND_REF..=STIND_R8 | STIND_I | CPOBJ | STFLD => false,
            STSFLD | STOBJ | STELEM_I..=STELEM_REF | STELEM | ENDFINALLY => false,
            UNALIGNED..=RETHROW | READONLY => false,
            _ => true,
        };
        let assembly = &self.method.module().assembly;
        let change = assembly.stack_change(instruction).ok()?;
        let taken = usize::try_from(isize::from(has_result) - change).ok()?;
        Some((taken, has_result))
    }
}
