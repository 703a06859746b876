//! What each instruction does to the stack.

use std::rc::Rc;

use super::arithmetic::compare;
use super::calls::{Dispatch, is_task};
use super::code::{Code, Operand, TaskUse, names_static_field, unknown_type};
use super::frame::{Frame, Successor};
use super::machine::{CallSite, Machine};
use super::memory::FieldAccess;
use super::outsiders::Holder;
use crate::discovery::flow::domain::{Entry, Object, Role, Root, Value, negated};
use crate::discovery::reflection::Ty;
use crate::metadata::ecma::il::{self, Instruction, op};
use crate::metadata::ecma::rows::StandAloneSig;
use crate::metadata::ecma::signature;

/// The items of an array that is longer than this are not told apart.
const MAX_ARRAY: usize = 8192;

impl Machine<'_> {
    /// Runs the instruction at `index` on the current path, and returns where the path goes next.
    pub(super) fn step(&mut self, frame: &mut Frame<'_>, index: usize) -> Successor {
        let code = frame.code;
        let instruction = code.instructions[index];
        let opcode = instruction.opcode;
        // The result is what the instruction pushes, if it pushes anything.
        let result = match opcode {
            op::NOP | op::BREAK | op::CKFINITE => None,
            op::UNALIGNED | op::VOLATILE | op::TAIL | op::CONSTRAINED | op::NO | op::READONLY => {
                None
            }
            op::LDNULL => Some(Value::Null),
            op::LDC_I4 => Some(Value::Int(instruction.operand as i32)),
            op::LDC_I8 => Some(Value::Long(instruction.operand)),
            op::LDC_R8 => Some(Value::Double(instruction.operand.cast_unsigned())),
            op::LDC_R4 | op::SIZEOF => Some(Value::Unknown),
            op::LDSTR | op::LDTOKEN => Some(token_value(code.operand(index, self.world))),
            op::DUP => Some(frame.stack.last().cloned().unwrap_or_default()),
            op::POP => {
                frame.pop();
                None
            }
            op::LDARG..=op::STLOC => self.variable(frame, instruction),
            op::LDFLD..=op::STSFLD => self.field(frame, index),
            op::LDIND_I1..=op::LDIND_REF | op::LDOBJ => Some(self.load(&frame.pop())),
            op::STIND_REF..=op::STIND_R8 | op::STIND_I | op::STOBJ | op::INITOBJ | op::CPOBJ => {
                let value = match opcode {
                    op::INITOBJ => Value::Null,
                    op::CPOBJ => self.load(&frame.pop()),
                    _ => frame.pop(),
                };
                self.store(&frame.pop(), value);
                None
            }
            op::NEWARR => Some(self.new_array(&self.type_operand(code, index), &frame.pop())),
            op::LDLEN => Some(self.length(&frame.pop())),
            op::LDELEMA..=op::STELEM => self.element(frame, opcode),
            op::BOX => Some(self.boxed(&frame.pop(), &self.type_operand(code, index))),
            op::CASTCLASS | op::UNBOX_ANY => {
                Some(self.cast(&frame.pop(), &self.type_operand(code, index)))
            }
            op::ISINST => Some(self.as_instance(&frame.pop(), &self.type_operand(code, index))),
            op::ADD..=op::SHR_UN | op::ADD_OVF..=op::SUB_OVF_UN => {
                let right = frame.pop();
                let left = frame.pop();
                self.escape_pointer(&left);
                Some(self.binary(opcode, &left, &right))
            }
            op::NEG..=op::CONV_U8
            | op::CONV_R_UN
            | op::CONV_OVF_I1_UN..=op::CONV_OVF_U_UN
            | op::CONV_OVF_I1..=op::CONV_OVF_U8
            | op::CONV_U2..=op::CONV_OVF_U
            | op::CONV_U => {
                let operand = frame.pop();
                self.escape_pointer(&operand);
                Some(self.unary(opcode, &operand))
            }
            op::CEQ..=op::CLT_UN => {
                let right = frame.pop();
                let left = frame.pop();
                Some(compare(opcode, &left, &right).into())
            }
            op::CALL | op::CALLVIRT | op::NEWOBJ => self.call_instruction(frame, index),
            op::CALLI => self.indirect_call(frame, instruction),
            op::LDFTN | op::LDVIRTFTN => {
                let receiver = frame.pop_if(opcode == op::LDVIRTFTN);
                match code.operand(index, self.world) {
                    Operand::Method(callee) => Some(self.function(callee, receiver.as_ref())),
                    _ => Some(Value::Unknown),
                }
            }
            op::BR..=op::SWITCH => return Successor::Jump(branch_targets(frame, index)),
            op::LEAVE => return Successor::Leave(instruction.operand as u32),
            op::RET | op::ENDFINALLY | op::ENDFILTER => return Successor::Exit,
            op::THROW => Some(self.throw(frame.pop())),
            op::RETHROW => Some(self.rethrow(frame, instruction.offset)),
            op::UNBOX => Some(self.box_content(&frame.pop()).unwrap_or_default()),
            op::LOCALLOC => frame.stack.pop().map(|_| Value::Unknown),
            op::CPBLK | op::INITBLK => {
                self.escape_all(&frame.pop_many(3), &Holder::Blind);
                None
            }
            // Typed references and `jmp` are not modelled, and any other opcode is invalid.
            _ => {
                self.give_up();
                Some(self.halt())
            }
        };
        if let Some(result) = result {
            frame.stack.push(result);
        }
        Successor::Next
    }

    /// The type that the instruction at `index` names.
    fn type_operand(&self, code: &Code, index: usize) -> Ty {
        match code.operand(index, self.world) {
            Operand::Type(ty) => ty.clone(),
            _ => unknown_type(),
        }
    }

    /// Lets an address escape that is used as a number, since the program can then write through it unseen.
    fn escape_pointer(&mut self, operand: &Value) {
        if let Value::Address(address) = operand {
            match address.root {
                Root::Variable { .. } => self.give_up(),
                _ => self.escape(operand, &Holder::Blind),
            }
        }
    }

    /// Runs an instruction on an argument or a local.
    fn variable(&mut self, frame: &mut Frame<'_>, instruction: Instruction) -> Option<Value> {
        let is_local = matches!(instruction.opcode, op::LDLOC | op::LDLOCA | op::STLOC);
        let first = if is_local { frame.argument_count } else { 0 };
        let index = first + instruction.operand as usize;
        match instruction.opcode {
            op::LDARGA | op::LDLOCA => Some(Value::address(Root::Variable {
                frame: frame.depth,
                index,
            })),
            op::LDARG | op::LDLOC => Some(self.state.variable(frame.depth, index)),
            _ => {
                let value = frame.pop();
                if let Some(variable) = self.state.variable_mut(frame.depth, index) {
                    *variable = value;
                }
                None
            }
        }
    }

    /// Runs an instruction on an instance field or a static field.
    fn field(&mut self, frame: &mut Frame<'_>, index: usize) -> Option<Value> {
        let opcode = frame.code.instructions[index].opcode;
        let stored = frame.pop_if(matches!(opcode, op::STFLD | op::STSFLD));
        let holder = frame.pop_if(!names_static_field(opcode));
        let Operand::Field(field) = frame.code.operand(index, self.world) else {
            return Some(self.halt());
        };
        if field.is_delegate_cache {
            return if stored.is_some() {
                None
            } else {
                Some(Value::Null)
            };
        }
        if field.is_untracked {
            self.statics_of(&field.reference.owner);
            let Some(stored) = stored else {
                return Some(Value::Unknown);
            };
            self.escape(&stored, &Holder::Named(field.reference.name.clone()));
            return None;
        }
        let address = match (opcode, &holder) {
            (op::LDFLD, Some(holder)) => return Some(self.load_field(holder, field)),
            (op::LDSFLD, _) => return Some(self.load_static(field)),
            (_, Some(holder)) => self.field_address(holder, field, FieldAccess::Write),
            (_, None) => self.static_address(field),
        };
        let Some(stored) = stored else {
            return Some(address);
        };
        self.store(&address, stored);
        None
    }

    /// What `newarr` gives.
    pub fn new_array(&mut self, element: &Ty, length: &Value) -> Value {
        let entries = match length.index() {
            Some(length) if length <= MAX_ARRAY => vec![Entry::once(Value::Null); length],
            _ => vec![Entry::many(Value::Null)],
        };
        let ty = Ty::known(Ty::VECTOR, vec![element.clone()]);
        self.new_collection(Role::Array, Some(ty), entries)
    }

    /// Runs an instruction on an element of an array.
    fn element(&mut self, frame: &mut Frame<'_>, opcode: u16) -> Option<Value> {
        let stored = frame.pop_if(matches!(opcode, op::STELEM_I..=op::STELEM_REF | op::STELEM));
        let index = frame.pop();
        let array = frame.pop();
        let address = self.element_address(&array, &index, "IndexOutOfRangeException");
        match stored {
            Some(stored) => {
                if opcode == op::STELEM_REF
                    && self.catchers > 0
                    && self.is_wrong_element(&array, &stored)
                {
                    self.throw_if(None, "ArrayTypeMismatchException");
                }
                self.store(&address, stored);
                None
            }
            None if opcode == op::LDELEMA => Some(address),
            None => Some(self.load(&address)),
        }
    }

    /// Whether a value is known not to be of the type of an array's elements.
    fn is_wrong_element(&self, array: &Value, value: &Value) -> bool {
        let element = self
            .state
            .object(array)
            .and_then(Object::first_type_argument);
        element.is_some_and(|ty| {
            value.truth() == Some(true) && self.is_instance(value, ty) == Some(false)
        })
    }

    /// Runs a `call`, a `callvirt` or a `newobj`.
    fn call_instruction(&mut self, frame: &mut Frame<'_>, index: usize) -> Option<Value> {
        let code = frame.code;
        let opcode = code.instructions[index].opcode;
        let Operand::Method(callee) = code.operand(index, self.world) else {
            return Some(self.halt());
        };
        let is_new = opcode == op::NEWOBJ;
        let arguments =
            frame.pop_many(callee.parameters.len() + usize::from(callee.has_this && !is_new));
        let dispatch = match opcode {
            _ if code.is_preceded_by(index, op::CONSTRAINED) => {
                Dispatch::Constrained(self.type_operand(code, index - 1))
            }
            op::NEWOBJ => Dispatch::New,
            op::CALLVIRT => Dispatch::Virtual,
            _ => Dispatch::Direct,
        };
        let task_use = if is_task(&callee.returns) {
            Some(code.use_of_task(index))
        } else {
            None
        };
        self.call_site = CallSite {
            is_awaited: match task_use {
                Some(TaskUse::Awaited | TaskUse::BlockedOn) => true,
                Some(TaskUse::Returned) => self.is_method_awaited(),
                Some(TaskUse::Kept) | None => false,
            },
            is_loop_condition: frame.stack.is_empty() && code.is_loop_condition(index),
            without_element: None,
        };
        let result = if task_use == Some(TaskUse::BlockedOn) {
            self.wrapping_exceptions(|machine| machine.call(callee, arguments, dispatch))
        } else {
            self.call(callee, arguments, dispatch)
        };
        let has_result = is_new || callee.returns.name() != "System.Void";
        has_result.then_some(result)
    }

    /// Runs a `calli`.
    fn indirect_call(&mut self, frame: &mut Frame<'_>, instruction: Instruction) -> Option<Value> {
        let method = &frame.code.method;
        let module = method.module();
        let row = instruction
            .token()
            .and_then(|token| module.row(token.id::<StandAloneSig>()?));
        let blob = row.map(|row| {
            module
                .assembly
                .tables
                .blob(row.signature)
                .and_then(signature::method)
        });
        let Some(called) = blob.and_then(|blob| module.read(blob)) else {
            return Some(self.halt());
        };
        let pointer = frame.pop();
        let arguments = frame.pop_many(called.parameters.len());
        let delegate = self.new_delegate(&Value::Null, &pointer);
        let value = self.invoke(&delegate, &arguments);
        let has_result = module.ty(&called.returns, method.generics()).name() != "System.Void";
        has_result.then_some(value)
    }
}

/// What `ldstr` or `ldtoken` pushes.
fn token_value(operand: &Operand) -> Value {
    match operand {
        Operand::Text(text) => Value::Text(text.clone()),
        Operand::Type(ty) => Value::type_object(ty),
        Operand::Field(field) => Value::Field(field.reference.clone()),
        Operand::Method(callee) => callee
            .resolve()
            .map_or(Value::Unknown, |method| Value::Method(Rc::new(method))),
        Operand::Unreadable => Value::Unknown,
    }
}

/// Runs the branch at `index`, and returns the offsets that it may lead to.
fn branch_targets(frame: &mut Frame<'_>, index: usize) -> Vec<u32> {
    let code = frame.code;
    let instruction = code.instructions[index];
    let target = instruction.operand as u32;
    let next = code
        .instructions
        .get(index + 1)
        .map_or(u32::MAX, |next| next.offset);
    let is_taken = match instruction.opcode {
        op::BR => Some(true),
        op::BRFALSE => negated(frame.pop().truth()),
        op::BRTRUE => frame.pop().truth(),
        op::SWITCH => {
            let cases = il::switch_targets(&code.bytes, instruction);
            return selected_cases(&frame.pop(), &cases, next);
        }
        opcode => {
            let right = frame.pop();
            let left = frame.pop();
            compare(opcode, &left, &right)
        }
    };
    match is_taken {
        Some(true) => vec![target],
        Some(false) => vec![next],
        None => {
            if code.is_null_coalescing(index)
                && let Some(copy) = frame.stack.last_mut()
            {
                *copy = copy.non_null().unwrap_or_default();
            }
            vec![target, next]
        }
    }
}

/// The offsets that a `switch` may lead to. It goes on at `next` if the selector has no case.
fn selected_cases(selector: &Value, cases: &[u32], next: u32) -> Vec<u32> {
    let mut targets = Vec::new();
    for each in selector.alternatives() {
        if each.integer().is_some() {
            let case = each.index().and_then(|index| cases.get(index));
            targets.push(case.copied().unwrap_or(next));
        } else {
            targets.extend(cases);
            targets.push(next);
        }
    }
    targets.sort_unstable();
    targets.dedup();
    targets
}
