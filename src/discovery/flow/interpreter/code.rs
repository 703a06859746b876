//! A method's body, decoded once for all its runs.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use crate::discovery::reflection::{Callee, Class, FieldReference, Method, Ty, World, is_platform};
use crate::metadata::ecma::Table;
use crate::metadata::ecma::handlers::{Clause, HandlerKind};
use crate::metadata::ecma::il::{self, Instruction, op};
use crate::metadata::symbols::{RUNTIME_ASYNC, generated};

/// How many instructions may lie between a call and the `await` of its task.
const MAX_AWAIT_DISTANCE: usize = 8;

pub(super) struct Code {
    pub method: Method,
    pub bytes: Vec<u8>,
    pub instructions: Vec<Instruction>,
    pub clauses: Vec<Clause>,
    pub local_count: usize,
    /// By the offset at which a loop starts, that of the last instruction that jumps back to it.
    pub loops: BTreeMap<u32, u32>,
    /// Whether the runtime itself wraps its result in a task.
    pub is_runtime_async: bool,
    operands: Vec<OnceCell<Operand>>,
}

/// What an instruction's token names.
pub(super) enum Operand {
    Type(Ty),
    Method(Rc<Callee>),
    Field(Field),
    Text(Rc<str>),
    Unreadable,
}

pub(super) struct Field {
    pub reference: Rc<FieldReference>,
    /// The name under which an object holds it.
    pub key: Rc<str>,
    pub is_of_struct: bool,
    /// Whether the compiler caches a delegate in it. Taking the cache for empty shows what it would hold.
    pub is_delegate_cache: bool,
    /// Whether it can change without a store to it: it shares its bytes, or each thread has its own.
    pub is_unsteady: bool,
}

/// A field's name with its class's, since a derived class may declare another of the same name.
pub fn field_key(field: &FieldReference) -> Rc<str> {
    if is_platform(field.owner.home()) {
        field.name.clone()
    } else {
        format!("{}@{}", field.name, field.owner.name()).into()
    }
}

impl Code {
    pub fn read(method: &Method) -> Self {
        let module = method.module();
        let bytes = module.body(method.id);
        let instructions = module.read(il::decode(&bytes)).unwrap_or_default();
        let locals = instructions
            .iter()
            .filter(|each| matches!(each.opcode, op::LDLOC..=op::STLOC));
        let mut loops = BTreeMap::new();
        for instruction in &instructions {
            let targets = match instruction.opcode {
                op::BR..=op::BLT_UN | op::LEAVE => vec![instruction.operand as u32],
                op::SWITCH => il::switch_targets(&bytes, *instruction),
                _ => continue,
            };
            let headers = targets
                .into_iter()
                .filter(|target| *target <= instruction.offset);
            loops.extend(headers.map(|header| (header, instruction.offset)));
        }
        let mut code = Self {
            method: method.clone(),
            local_count: locals
                .map(|each| each.operand as usize + 1)
                .max()
                .unwrap_or(0),
            clauses: module.exception_clauses(method.id),
            is_runtime_async: module
                .row(method.id)
                .is_some_and(|row| row.impl_flags & RUNTIME_ASYNC != 0),
            operands: instructions.iter().map(|_| OnceCell::new()).collect(),
            loops,
            instructions,
            bytes,
        };
        // The compiler's own `catch` in an async method only hands the exception to whoever awaits it.
        if code
            .clauses
            .last()
            .is_some_and(|clause| code.faults_task(clause))
        {
            code.clauses.pop();
        }
        code
    }

    fn faults_task(&self, clause: &Clause) -> bool {
        let handler = self
            .instructions
            .iter()
            .enumerate()
            .filter(|(_, each)| clause.handler.contains(&each.offset));
        matches!(clause.kind, HandlerKind::Catch(_))
            && generated::is_generated_type(self.method.class.ty.simple_name())
            && handler
                .into_iter()
                .any(|(index, _)| self.called_name(index).as_deref() == Some("SetException"))
    }

    pub fn index_of(&self, offset: u32) -> Option<usize> {
        self.instructions
            .binary_search_by_key(&offset, |each| each.offset)
            .ok()
    }

    pub fn operand(&self, index: usize, world: &World) -> &Operand {
        self.operands[index].get_or_init(|| {
            self.resolve(self.instructions[index], world)
                .unwrap_or(Operand::Unreadable)
        })
    }

    fn resolve(&self, instruction: Instruction, world: &World) -> Option<Operand> {
        let (module, generics) = (self.method.module(), self.method.generics());
        if instruction.opcode == op::LDSTR {
            let text = module.read(
                module
                    .assembly
                    .tables
                    .user_string(instruction.operand as u32),
            )?;
            return Some(Operand::Text(text.into()));
        }
        let token = instruction.token()?;
        Some(match token.table {
            Table::TypeDef | Table::TypeRef | Table::TypeSpec => {
                Operand::Type(module.token_type(token, generics))
            }
            _ if token.table == Table::Field
                || matches!(instruction.opcode, op::LDFLD..=op::STSFLD) =>
            {
                let reference = module.field(token, generics)?;
                let owner = &reference.owner;
                let is_closure_cache = matches!(
                    owner.simple_name().split(['`', '_']).next(),
                    Some("<>c" | "<>O")
                );
                let class = world.own_class(owner);
                let is_unsteady = |class: &Class| match instruction.opcode {
                    op::LDFLD..op::LDSFLD => class.has_explicit_layout(),
                    _ => class.is_thread_static(&reference.name),
                };
                Operand::Field(Field {
                    key: field_key(&reference),
                    is_of_struct: owner.is_value_type()
                        || class.as_ref().is_some_and(Class::is_value_type),
                    is_unsteady: class.as_ref().is_some_and(is_unsteady),
                    is_delegate_cache: reference.name.starts_with("<>9__")
                        || (is_closure_cache && instruction.opcode >= op::LDSFLD),
                    reference: Rc::new(reference),
                })
            }
            // `ldtoken` of another assembly's member does not say whether that is a method or a field.
            Table::MemberRef if instruction.opcode == op::LDTOKEN => return None,
            _ => Operand::Method(Rc::new(module.callee(token, generics)?)),
        })
    }

    fn called_name(&self, index: usize) -> Option<String> {
        let instruction = self
            .instructions
            .get(index)
            .filter(|each| matches!(each.opcode, op::CALL | op::CALLVIRT))?;
        Some(
            self.method
                .module()
                .assembly
                .member(instruction.token()?)
                .ok()?
                .1
                .into_owned(),
        )
    }

    /// What becomes of the task that the call at `index` returns.
    pub fn use_of_task(&self, index: usize) -> TaskUse {
        let mut next = index + 1;
        let mut is_loaded = true;
        for _ in 0..MAX_AWAIT_DISTANCE {
            let Some(instruction) = self.instructions.get(next) else {
                break;
            };
            match instruction.opcode {
                op::RET if is_loaded => return TaskUse::Returned,
                op::BR => {
                    next = self
                        .index_of(instruction.operand as u32)
                        .unwrap_or(usize::MAX)
                        .wrapping_sub(1)
                }
                op::STLOC | op::STFLD => is_loaded = false,
                op::LDLOC | op::LDLOCA | op::LDFLD | op::LDFLDA if self.loads_last_store(next) => {
                    is_loaded = true
                }
                op::NOP | op::LDARG | op::LDC_I4 => {}
                op::CALL | op::CALLVIRT if is_loaded => {
                    return match self.called_name(next).as_deref() {
                        Some("GetAwaiter" | "ConfigureAwait" | "Await") => TaskUse::Awaited,
                        Some("Wait" | "get_Result") => TaskUse::BlockedOn,
                        _ => TaskUse::Kept,
                    };
                }
                _ => break,
            }
            next = next.wrapping_add(1);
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

#[derive(PartialEq)]
pub(super) enum TaskUse {
    Awaited,
    /// By `Wait` or `Result`, which wrap what the task throws.
    BlockedOn,
    Returned,
    Kept,
}
