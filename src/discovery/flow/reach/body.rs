//! A method's instructions, with the sources of their operands.
//!
//! Values are followed through the stack, the parameters and the locals, also those that an async method keeps in its
//! state machine. What an instruction makes of its operands is left to whoever asks.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use foldhash::HashMap;

use crate::discovery::reflection::{Callee, Method, Ty};
use crate::metadata::ecma::handlers::{Clause, HandlerKind};
use crate::metadata::ecma::il::{self, Instruction, op};

/// A value with more sources than this is unknown.
const MAX_SOURCES: usize = 32;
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

/// Where a value comes from. An instruction is given by its index.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Source {
    /// The argument at this position, where `this` counts too.
    Argument(usize),
    /// What an instruction pushes.
    Result(usize),
    /// What an instruction leaves in a variable whose address it is given.
    Written(usize),
    Unknown,
}

/// All the sources that a value may have, in order.
pub type Sources = Rc<[Source]>;

/// The code of a method, or of its state machine.
pub struct Body {
    /// The method that holds the instructions.
    pub method: Method,
    pub instructions: Vec<Instruction>,
    /// The exception clauses that were written, the innermost first.
    pub clauses: Vec<Clause>,
    pub is_state_machine: bool,
    pub is_iterator: bool,
    callees: Vec<Option<Callee>>,
    operands: Vec<Vec<Sources>>,
    /// By a source, the instructions that take its value, other than to copy it.
    consumers: HashMap<Source, Vec<usize>>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Variable {
    Argument(usize),
    Local(usize),
    /// A field of the state machine.
    Hoisted(Rc<str>),
}

/// A value on the stack.
#[derive(Clone, Default)]
struct Slot {
    sources: Sources,
    /// The variable that holds the value, if this is its address.
    address_of: Option<Variable>,
}

#[derive(Clone, Default)]
struct State {
    stack: Vec<Slot>,
    /// A variable that has not been assigned is absent.
    variables: BTreeMap<Variable, Sources>,
}

/// Adds `new` to `known`, and tells whether that has changed.
fn join(known: &mut Sources, new: &Sources) -> bool {
    if **known == [Source::Unknown] || new.iter().all(|source| known.contains(source)) {
        return false;
    }
    let all: BTreeSet<_> = known.iter().chain(new.iter()).copied().collect();
    *known = if all.len() > MAX_SOURCES {
        [Source::Unknown].into()
    } else {
        all.into_iter().collect()
    };
    true
}

impl Slot {
    fn of(source: Source) -> Self {
        Self {
            sources: [source].into(),
            address_of: None,
        }
    }
}

impl State {
    /// Adds another path's state, and tells whether this one has changed.
    fn join(&mut self, other: &Self) -> bool {
        let mut has_changed = false;
        for (known, new) in self.stack.iter_mut().zip(&other.stack) {
            has_changed |= join(&mut known.sources, &new.sources);
        }
        for (variable, new) in &other.variables {
            has_changed |= join(self.variables.entry(variable.clone()).or_default(), new);
        }
        has_changed
    }

    fn pop(&mut self, count: usize) -> Option<Vec<Slot>> {
        let first = self.stack.len().checked_sub(count)?;
        Some(self.stack.split_off(first))
    }

    fn load(&mut self, variable: Variable, is_address: bool) {
        self.stack.push(Slot {
            sources: self.variables.get(&variable).cloned().unwrap_or_default(),
            address_of: is_address.then_some(variable),
        });
    }

    fn store(&mut self, variable: Variable, value: Slot) {
        // Whatever is later written through a `ref` local is not seen.
        if let Some(aliased) = value.address_of {
            self.variables.insert(aliased, [Source::Unknown].into());
        }
        self.variables.insert(variable, value.sources);
    }
}

impl Body {
    /// Reads a method. Gives `None` if it has no code, or if that is damaged or too intricate to follow.
    pub fn read(written: &Method) -> Option<Self> {
        let module = written.module();
        let found = module.read(module.assembly.body_of(written.id))?;
        let is_state_machine = found.method != written.id;
        let method = if is_state_machine {
            module.method(found.method)?
        } else {
            written.clone()
        };
        let bytes = module.body(method.id);
        let instructions = module.read(il::decode(&bytes))?;
        let callee_of = |each: &Instruction| match each.opcode {
            op::CALL | op::CALLVIRT | op::NEWOBJ | op::LDFTN | op::LDVIRTFTN => {
                module.callee(each.token()?, method.generics())
            }
            _ => None,
        };
        let mut body = Self {
            callees: instructions.iter().map(callee_of).collect(),
            operands: vec![Vec::new(); instructions.len()],
            consumers: HashMap::default(),
            clauses: module.exception_clauses(method.id),
            is_state_machine,
            is_iterator: found.is_iterator,
            instructions,
            method,
        };
        // The last clause of an async method is the compiler's, and only hands the exception to the task.
        if is_state_machine && found.is_async {
            body.clauses.pop();
        }
        Tracer::new(&mut body, &bytes).trace(written)?;
        for (index, operands) in body.operands.iter().enumerate() {
            for source in operands.iter().flat_map(|sources| sources.iter()) {
                body.consumers.entry(*source).or_default().push(index);
            }
        }
        Some(body)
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
        self.callees[index].as_ref()
    }

    /// The type that an instruction such as `box` names.
    pub fn named_type(&self, index: usize) -> Option<Ty> {
        let token = self.instructions[index].token()?;
        let module = self.method.module();
        Some(module.token_type(token, self.method.generics()))
    }

    /// The values that an instruction takes, in the order in which they were pushed.
    pub fn operands(&self, index: usize) -> &[Sources] {
        &self.operands[index]
    }

    /// The sources of one operand. There are none in code that cannot run.
    pub fn operand(&self, index: usize, position: usize) -> &[Source] {
        self.operands[index].get(position).map_or(&[], |each| each)
    }

    /// The sources of a call's argument, by the position of its parameter.
    pub fn argument(&self, index: usize, position: usize) -> &[Source] {
        let has_this = self.callee(index).is_some_and(|callee| callee.has_this);
        let has_receiver = has_this && self.opcode(index) != op::NEWOBJ;
        self.operand(index, position + usize::from(has_receiver))
    }

    /// The instructions that take a value.
    pub fn consumers(&self, source: Source) -> &[usize] {
        self.consumers.get(&source).map_or(&[], Vec::as_slice)
    }

    /// The index of the instruction that starts at an offset.
    pub fn index_of(&self, offset: u32) -> Option<usize> {
        let search = self
            .instructions
            .binary_search_by_key(&offset, |each| each.offset);
        search.ok()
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
            ".ctor" if owner.ends_with(".ValueTask`1") => Some(self.operands[index].last()?),
            "FromResult" | "GetAwaiter" | "ConfigureAwait" | "GetResult" | "get_Result"
            | "AsTask" | "Await" => Some(self.operand(index, 0)),
            _ => None,
        }
    }
}

fn sets_result(callee: &Callee) -> bool {
    callee.name == "SetResult" && callee.owner.name().contains("MethodBuilder")
}

/// Runs a body's instructions on sources, until no state grows.
struct Tracer<'a> {
    body: &'a mut Body,
    bytes: &'a [u8],
    /// The state at the start of each block that has been reached, by the index of its first instruction.
    states: HashMap<usize, State>,
    pending: BTreeSet<usize>,
    joins_left: usize,
}

impl<'a> Tracer<'a> {
    fn new(body: &'a mut Body, bytes: &'a [u8]) -> Self {
        Self {
            joins_left: body.instructions.len() * JOINS_PER_INSTRUCTION,
            states: HashMap::default(),
            pending: BTreeSet::new(),
            body,
            bytes,
        }
    }

    fn trace(mut self, written: &Method) -> Option<()> {
        let all = self.body.instructions.iter();
        let mut starts: BTreeSet<_> = all.flat_map(|each| self.targets(*each)).collect();
        starts.extend(self.body.clauses.iter().map(|each| each.protected.start));
        self.flow_to(0, &self.first_state(written))?;
        while let Some(start) = self.pending.pop_first() {
            self.run_block(start, &starts)?;
        }
        Some(())
    }

    /// The state with only the arguments. An async method has them in fields that are named as its parameters are.
    fn first_state(&self, written: &Method) -> State {
        let this = (!written.is_static()).then(|| "<>4__this".to_owned());
        let names = written.parameters().into_iter().map(|each| each.name);
        let mut state = State::default();
        for (position, name) in this.into_iter().chain(names).enumerate() {
            let variable = if self.body.is_state_machine {
                Variable::Hoisted(name.into())
            } else {
                Variable::Argument(position)
            };
            state.store(variable, Slot::of(Source::Argument(position)));
        }
        if self.body.is_state_machine {
            state.store(
                Variable::Hoisted("<>1__state".into()),
                Slot::of(Source::Unknown),
            );
        }
        state
    }

    fn targets(&self, instruction: Instruction) -> Vec<u32> {
        match instruction.opcode {
            op::BR..=op::BLT_UN | op::LEAVE => vec![instruction.operand as u32],
            op::SWITCH => il::switch_targets(self.bytes, instruction),
            _ => Vec::new(),
        }
    }

    /// Lets a state reach the block at an offset.
    fn flow_to(&mut self, offset: u32, state: &State) -> Option<()> {
        let cost = 1 + state.variables.len() + state.stack.len();
        self.joins_left = self.joins_left.checked_sub(cost)?;
        let index = self.body.index_of(offset)?;
        let has_changed = match self.states.get_mut(&index) {
            Some(known) => known.join(state),
            None => self.states.insert(index, state.clone()).is_none(),
        };
        if has_changed {
            self.pending.insert(index);
        }
        Some(())
    }

    /// Lets the variables reach the handlers that protect an offset.
    fn flow_to_handlers(&mut self, offset: u32, state: &State) -> Option<()> {
        for position in 0..self.body.clauses.len() {
            let clause = self.body.clauses[position].clone();
            if !clause.protected.contains(&offset) {
                continue;
            }
            let mut entry = State {
                stack: Vec::new(),
                variables: state.variables.clone(),
            };
            if matches!(clause.kind, HandlerKind::Catch(_) | HandlerKind::Filter(_)) {
                entry.stack.push(Slot::of(Source::Unknown));
            }
            let start = match clause.kind {
                HandlerKind::Filter(filter) => filter,
                _ => clause.handler.start,
            };
            self.flow_to(start, &entry)?;
        }
        Some(())
    }

    fn run_block(&mut self, start: usize, starts: &BTreeSet<u32>) -> Option<()> {
        let mut state = self.states.get(&start)?.clone();
        for index in start.. {
            let instruction = *self.body.instructions.get(index)?;
            if index > start && starts.contains(&instruction.offset) {
                return self.flow_to(instruction.offset, &state);
            }
            let has_stored = self.step(index, &mut state)?;
            if has_stored || index == start {
                self.flow_to_handlers(instruction.offset, &state)?;
            }
            for target in self.targets(instruction) {
                self.flow_to(target, &state)?;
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

    /// The variable that an instruction names, if it names one.
    fn variable(&self, instruction: Instruction) -> Option<Variable> {
        let body = &self.body;
        match instruction.opcode {
            op::LDARG..=op::STARG => Some(Variable::Argument(instruction.operand as usize)),
            op::LDLOC..=op::STLOC => Some(Variable::Local(instruction.operand as usize)),
            // An `await` has a path on which the method does not return, so its variables flow on. A `yield` has none.
            op::LDFLD..=op::STFLD if body.is_state_machine && !body.is_iterator => {
                let module = body.method.module();
                let field = module.field(instruction.token()?, body.method.generics())?;
                let is_own = field.owner.name() == body.method.class.ty.name();
                is_own.then_some(Variable::Hoisted(field.name))
            }
            _ => None,
        }
    }

    /// Runs one instruction, and tells whether it has stored to a variable.
    fn step(&mut self, index: usize, state: &mut State) -> Option<bool> {
        let instruction = self.body.instructions[index];
        match (instruction.opcode, self.variable(instruction)) {
            (opcode @ (op::STARG | op::STLOC | op::STFLD), Some(variable)) => {
                let value = state.pop(1 + usize::from(opcode == op::STFLD))?.pop()?;
                state.store(variable, value);
                return Some(true);
            }
            (opcode, Some(variable)) => {
                state.pop(usize::from(matches!(opcode, op::LDFLD | op::LDFLDA)))?;
                let is_address = matches!(opcode, op::LDARGA | op::LDLOCA | op::LDFLDA);
                state.load(variable, is_address);
            }
            (op::DUP, _) => state.stack.push(state.stack.last()?.clone()),
            (op::POP, _) => drop(state.pop(1)?),
            (op::CASTCLASS, _) => {}
            (op::LEAVE, _) => state.stack.clear(),
            _ => return self.compute(index, state),
        }
        Some(false)
    }

    /// Runs an instruction that does more than copy a value, and tells whether it has stored to a variable.
    fn compute(&mut self, index: usize, state: &mut State) -> Option<bool> {
        let (taken, has_result) = match self.body.opcode(index) {
            op::RET => (state.stack.len(), false),
            _ => self.stack_effect(index)?,
        };
        let operands = state.pop(taken)?;
        let known = &mut self.body.operands[index];
        known.resize(taken, Sources::default());
        for (known, operand) in known.iter_mut().zip(&operands) {
            join(known, &operand.sources);
        }
        let mut has_stored = false;
        for variable in operands.into_iter().filter_map(|each| each.address_of) {
            if !self.only_reads(index) {
                state.store(variable, Slot::of(Source::Written(index)));
                has_stored = true;
            }
        }
        if has_result {
            state.stack.push(Slot::of(Source::Result(index)));
        }
        Some(has_stored)
    }

    /// Whether an instruction leaves a variable as it is when it is given the address.
    fn only_reads(&self, index: usize) -> bool {
        match self.body.callee(index) {
            Some(callee) => {
                callee.name.starts_with("get_") || READING_METHODS.contains(&callee.name.as_str())
            }
            None => matches!(self.body.opcode(index), op::LDFLD | op::LDOBJ),
        }
    }

    /// How many values an instruction takes, and whether it pushes one.
    fn stack_effect(&self, index: usize) -> Option<(usize, bool)> {
        use op::*;
        let instruction = self.body.instructions[index];
        let has_result = match instruction.opcode {
            NEWOBJ => return Some((self.body.callee(index)?.parameters.len(), true)),
            CALL | CALLVIRT => {
                let callee = self.body.callee(index)?;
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
        let assembly = &self.body.method.module().assembly;
        let change = assembly.stack_change(instruction).ok()?;
        let taken = usize::try_from(isize::from(has_result) - change).ok()?;
        Some((taken, has_result))
    }
}
