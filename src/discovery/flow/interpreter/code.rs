//! A method's body, decoded once for all its runs.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use crate::discovery::reflection::{Callee, Class, FieldReference, Method, Ty, World, is_platform};
use crate::metadata::ecma::Table;
use crate::metadata::ecma::flags::method_impl;
use crate::metadata::ecma::handlers::{Clause, HandlerKind};
use crate::metadata::ecma::il::{self, Instruction, op};
use crate::metadata::symbols::generated;

/// How many instructions may lie between a call and the `await` of its task.
const MAX_AWAIT_DISTANCE: usize = 8;

/// A method's instructions, with what is worked out from them once.
pub struct Code {
    pub method: Method,
    pub bytes: Vec<u8>,
    pub instructions: Vec<Instruction>,
    pub clauses: Vec<Clause>,
    pub local_count: usize,
    /// For the offset at which each loop starts, the offset of the last instruction that jumps back there.
    pub loops: BTreeMap<u32, u32>,
    /// Whether the runtime itself wraps its result in a task.
    pub is_runtime_async: bool,
    /// What the token of each instruction names, which is looked up on first use.
    operands: Vec<OnceCell<Operand>>,
}

/// What an instruction's token names.
pub enum Operand {
    Type(Ty),
    Method(Rc<Callee>),
    Field(Field),
    Text(Rc<str>),
    Unreadable,
}

/// A field that an instruction names.
pub struct Field {
    pub reference: Rc<FieldReference>,
    /// What [`field_key`] gives for the field.
    pub key: Rc<str>,
    pub is_of_struct: bool,
    /// Whether the compiler caches a delegate in it. Taking the cache for empty shows what it would hold.
    pub is_delegate_cache: bool,
    /// Whether the field can change without a store to it, since it shares its bytes or each thread has its own.
    pub is_untracked: bool,
}

/// Whether one of the instructions from `ldfld` to `stsfld` names a static field.
pub fn names_static_field(opcode: u16) -> bool {
    matches!(opcode, op::LDSFLD | op::LDSFLDA | op::STSFLD)
}

/// Stands for a type that is not known.
pub fn unknown_type() -> Ty {
    Ty::known("!", Vec::new())
}

/// Whether a class, or a base class whose code is at hand, declares a method of this name.
pub fn declares_or_inherits(class: &Class, method: &str) -> bool {
    class
        .lineage()
        .any(|own| own.methods_named(method).next().is_some())
}

/// For the offset at which each loop starts, the offset of the last instruction that jumps back there.
fn find_loops(bytes: &[u8], instructions: &[Instruction]) -> BTreeMap<u32, u32> {
    let mut loops = BTreeMap::new();
    for instruction in instructions {
        for target in il::branch_targets(bytes, *instruction) {
            if target <= instruction.offset {
                loops.insert(target, instruction.offset);
            }
        }
    }
    loops
}

/// How many locals the instructions use.
fn count_locals(instructions: &[Instruction]) -> usize {
    let uses = instructions
        .iter()
        .filter(|each| matches!(each.opcode, op::LDLOC..=op::STLOC));
    uses.map(|each| each.operand as usize + 1)
        .max()
        .unwrap_or(0)
}

pub fn static_constructor(class: &Class) -> Option<Method> {
    class.methods_named(".cctor").next()
}

/// The key under which an object holds a field.
///
/// The key of a field of the program's has the declaring class in it, since a derived class may declare another field
/// of the same name. A field of the framework's has its bare name, which is how the models know it.
pub fn field_key(field: &FieldReference) -> Rc<str> {
    if is_platform(field.owner.home()) {
        field.name.clone()
    } else {
        format!("{}@{}", field.name, field.owner.name()).into()
    }
}

impl Field {
    /// Looks up what is known of a field that an instruction with this opcode names.
    fn new(reference: FieldReference, opcode: u16, world: &World) -> Self {
        let owner = &reference.owner;
        let class = world.own_class(owner);
        let is_untracked = class.as_ref().is_some_and(|class| match opcode {
            op::LDFLD | op::LDFLDA | op::STFLD => class.has_explicit_layout(),
            _ => class.is_thread_static(&reference.name),
        });
        // The compiler caches lambdas in the class `<>c`, and the delegates of static methods in `<>O`.
        let is_cache_class = matches!(
            owner.simple_name().split(['`', '_']).next(),
            Some("<>c" | "<>O")
        );
        Self {
            key: field_key(&reference),
            is_of_struct: owner.is_value_type() || class.as_ref().is_some_and(Class::is_value_type),
            is_untracked,
            is_delegate_cache: reference.name.starts_with("<>9__")
                || (is_cache_class && opcode >= op::LDSFLD),
            reference: Rc::new(reference),
        }
    }
}

impl Code {
    /// Decodes a method's body. A body that cannot be read has no instructions.
    pub fn read(method: &Method) -> Self {
        let module = method.module();
        Self::decode(
            method,
            module.body(method.id),
            module.exception_clauses(method.id),
        )
    }

    /// Decodes these bytes and clauses as the body of a method.
    pub fn decode(method: &Method, bytes: Vec<u8>, clauses: Vec<Clause>) -> Self {
        let module = method.module();
        let instructions = module.read(il::decode(&bytes)).unwrap_or_default();
        let mut code = Self {
            method: method.clone(),
            local_count: count_locals(&instructions),
            clauses,
            is_runtime_async: module
                .row(method.id)
                .is_some_and(|row| row.impl_flags & method_impl::RUNTIME_ASYNC != 0),
            operands: instructions.iter().map(|_| OnceCell::new()).collect(),
            loops: find_loops(&bytes, &instructions),
            instructions,
            bytes,
        };
        // The compiler's own `catch` in an async method only hands the exception to whoever awaits the method.
        if code
            .clauses
            .last()
            .is_some_and(|clause| code.faults_task(clause))
        {
            code.clauses.pop();
        }
        code
    }

    /// Whether a clause is the `catch` with which a state machine puts an exception into its task.
    fn faults_task(&self, clause: &Clause) -> bool {
        let sets_exception = |(index, instruction): (usize, &Instruction)| {
            clause.handler.contains(&instruction.offset)
                && self.called_name(index).as_deref() == Some("SetException")
        };
        matches!(clause.kind, HandlerKind::Catch(_))
            && generated::is_generated_type(self.method.class.ty.simple_name())
            && self.instructions.iter().enumerate().any(sets_exception)
    }

    /// Whether a `catch` of this method may take what is thrown at an offset.
    pub fn may_catch_at(&self, offset: u32) -> bool {
        self.clauses.iter().any(|clause| {
            matches!(clause.kind, HandlerKind::Catch(_) | HandlerKind::Filter(_))
                && clause.protected.contains(&offset)
        })
    }

    /// Whether the instruction before the one at `index` has this opcode.
    pub fn is_preceded_by(&self, index: usize, opcode: u16) -> bool {
        index > 0 && self.instructions[index - 1].opcode == opcode
    }

    /// Whether the branch at `index` is that of `a ?? b` or `a?.b`, which keeps a copy of `a` only if it is not null.
    pub fn is_null_coalescing(&self, index: usize) -> bool {
        self.instructions[index].opcode == op::BRTRUE
            && self.is_preceded_by(index, op::DUP)
            && self
                .instructions
                .get(index + 1)
                .is_some_and(|next| next.opcode == op::POP)
    }

    /// Whether the result of the call at `index` decides at once whether a loop goes on.
    pub fn is_loop_condition(&self, index: usize) -> bool {
        let offset = self.instructions[index].offset;
        self.instructions
            .get(index + 1)
            .is_some_and(|next| next.opcode == op::BRTRUE && next.operand as u32 <= offset)
    }

    /// The index of the instruction that starts at an offset.
    pub fn index_of(&self, offset: u32) -> Option<usize> {
        il::index_at(&self.instructions, offset)
    }

    /// What the token of the instruction at `index` names.
    pub fn operand(&self, index: usize, world: &World) -> &Operand {
        self.operands[index].get_or_init(|| {
            self.resolve(self.instructions[index], world)
                .unwrap_or(Operand::Unreadable)
        })
    }

    /// Looks up an instruction's token. `None` if it cannot be read.
    fn resolve(&self, instruction: Instruction, world: &World) -> Option<Operand> {
        let module = self.method.module();
        let generics = self.method.generics();
        if instruction.opcode == op::LDSTR {
            let text = module
                .assembly
                .tables
                .user_string(instruction.operand as u32);
            return Some(Operand::Text(module.read(text)?.into()));
        }
        let token = instruction.token()?;
        let names_field =
            token.table == Table::Field || matches!(instruction.opcode, op::LDFLD..=op::STSFLD);
        Some(match token.table {
            Table::TypeDef | Table::TypeRef | Table::TypeSpec => {
                Operand::Type(module.token_type(token, generics))
            }
            _ if names_field => {
                let reference = module.field(token, generics)?;
                Operand::Field(Field::new(reference, instruction.opcode, world))
            }
            // `ldtoken` of another assembly's member does not say whether that is a method or a field.
            Table::MemberRef if instruction.opcode == op::LDTOKEN => return None,
            _ => Operand::Method(module.callee(token, generics)?),
        })
    }

    /// The name of the method that the instruction at `index` calls, if it is a call.
    fn called_name(&self, index: usize) -> Option<String> {
        let instruction = self.instructions.get(index)?;
        if !matches!(instruction.opcode, op::CALL | op::CALLVIRT) {
            return None;
        }
        let assembly = &self.method.module().assembly;
        let (_, name) = assembly.member(instruction.token()?).ok()?;
        Some(name.into_owned())
    }

    /// What becomes of the task that the call at `index` returns.
    pub fn use_of_task(&self, index: usize) -> TaskUse {
        let mut next = index + 1;
        // A debug build stores the task in a variable, and loads it again.
        let mut is_on_stack = true;
        for _ in 0..MAX_AWAIT_DISTANCE {
            let Some(instruction) = self.instructions.get(next) else {
                break;
            };
            match instruction.opcode {
                op::RET if is_on_stack => return TaskUse::Returned,
                op::BR => {
                    let Some(target) = self.index_of(instruction.operand as u32) else {
                        break;
                    };
                    next = target;
                    continue;
                }
                op::STLOC | op::STFLD => is_on_stack = false,
                op::LDLOC | op::LDLOCA | op::LDFLD | op::LDFLDA if self.loads_last_store(next) => {
                    is_on_stack = true
                }
                op::NOP | op::LDARG | op::LDC_I4 => {}
                op::CALL | op::CALLVIRT if is_on_stack => {
                    return match self.called_name(next).as_deref() {
                        Some("GetAwaiter" | "ConfigureAwait" | "Await") => TaskUse::Awaited,
                        Some("Wait" | "get_Result") => TaskUse::BlockedOn,
                        _ => TaskUse::Kept,
                    };
                }
                _ => break,
            }
            next += 1;
        }
        TaskUse::Kept
    }

    /// Whether the instruction at `index` loads the variable or field that was last stored to before it.
    fn loads_last_store(&self, index: usize) -> bool {
        let store = self.instructions[..index]
            .iter()
            .rfind(|each| matches!(each.opcode, op::STLOC | op::STFLD));
        store.is_some_and(|store| store.operand == self.instructions[index].operand)
    }
}

/// What the code does with the task that a call returns.
#[derive(PartialEq)]
pub enum TaskUse {
    Awaited,
    /// The code calls `Wait` or `Result`, which wrap what the task throws.
    BlockedOn,
    Returned,
    /// The code goes on without waiting.
    Kept,
}
