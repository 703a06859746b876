//! What each instruction does to the stack.

use std::rc::Rc;

use super::arithmetic::compare;
use super::code::{Code, Operand, TaskUse};
use super::control::{Flow, Frame};
use super::{CallSite, Dispatch, Holder, Machine};
use crate::discovery::flow::domain::{Entry, Presence, Role, Root, Value};
use crate::discovery::reflection::Ty;
use crate::metadata::ecma::il::{self, Instruction, op};
use crate::metadata::ecma::rows::StandAloneSig;
use crate::metadata::ecma::signature;

/// A longer array's items are not told apart.
const MAX_ARRAY: usize = 8192;

impl Machine<'_> {
    pub(super) fn step(&mut self, frame: &mut Frame<'_>, index: usize) -> Flow {
        let code = frame.code;
        let instruction = code.instructions[index];
        let opcode = instruction.opcode;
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
            op::LDSTR | op::LDTOKEN => Some(match code.operand(index, self.world) {
                Operand::Text(text) => Value::Text(text.clone()),
                Operand::Type(ty) if !ty.is_unbound() => Value::Type(ty.clone()),
                Operand::Field(field) => Value::Field(field.reference.clone()),
                Operand::Method(callee) => callee
                    .resolve()
                    .map_or(Value::Unknown, |method| Value::Method(Rc::new(method))),
                _ => Value::Unknown,
            }),
            op::DUP => Some(frame.stack.last().cloned().unwrap_or_default()),
            op::POP => frame.stack.pop().and(None),
            op::LDARG..=op::STLOC => self.variable(frame, instruction),
            op::LDFLD..=op::STSFLD => self.field(frame, index),
            op::LDIND_I1..=op::LDIND_REF | op::LDOBJ => Some(self.load(&frame.pop())),
            op::STIND_REF..=op::STIND_R8 | op::STIND_I | op::STOBJ | op::INITOBJ | op::CPOBJ => {
                let value = if opcode == op::INITOBJ {
                    Value::Null
                } else {
                    frame.pop()
                };
                let value = if opcode == op::CPOBJ {
                    self.load(&value)
                } else {
                    value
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
                Some(compare(opcode, &frame.pop(), &right).into())
            }
            op::CALL | op::CALLVIRT | op::NEWOBJ => self.call_instruction(frame, index),
            op::CALLI => self.indirect_call(frame, instruction),
            op::LDFTN | op::LDVIRTFTN => {
                let receiver = (opcode == op::LDVIRTFTN).then(|| frame.pop());
                match code.operand(index, self.world) {
                    Operand::Method(callee) => Some(self.function(callee, receiver.as_ref())),
                    _ => Some(Value::Unknown),
                }
            }
            op::BR..=op::SWITCH => return self.branch(frame, index),
            op::LEAVE => return Flow::Leave(instruction.operand as u32),
            op::RET | op::ENDFINALLY | op::ENDFILTER => return Flow::Exit,
            op::THROW => Some(self.throw(frame.pop())),
            op::RETHROW => Some(self.rethrow(frame, instruction.offset)),
            op::UNBOX => Some(self.box_content(&frame.pop()).unwrap_or_default()),
            op::LOCALLOC => frame.stack.pop().map(|_| Value::Unknown),
            op::CPBLK | op::INITBLK => {
                for operand in frame.pop_many(3) {
                    self.escape(&operand, &Holder::Blind);
                }
                None
            }
            // Typed references, `jmp` and what is no instruction at all.
            _ => {
                self.give_up();
                Some(self.halt())
            }
        };
        frame.stack.extend(result);
        Flow::Next
    }

    fn type_operand(&self, code: &Code, index: usize) -> Ty {
        match code.operand(index, self.world) {
            Operand::Type(ty) => ty.clone(),
            _ => Ty::known("!", Vec::new()),
        }
    }

    /// An address that becomes a number can be written through unseen.
    fn escape_pointer(&mut self, operand: &Value) {
        if let Value::Address(address) = operand {
            match address.root {
                Root::Variable { .. } => self.give_up(),
                _ => self.escape(operand, &Holder::Blind),
            }
        }
    }

    fn variable(&mut self, frame: &mut Frame<'_>, instruction: Instruction) -> Option<Value> {
        let first = if instruction.opcode >= op::LDLOC {
            frame.argument_count
        } else {
            0
        };
        let index = first + instruction.operand as usize;
        match instruction.opcode {
            op::LDARGA | op::LDLOCA => Some(Value::address(Root::Variable {
                frame: frame.depth,
                index,
            })),
            op::LDARG | op::LDLOC => Some(
                self.state
                    .frames
                    .get(frame.depth)
                    .and_then(|all| all.get(index))
                    .cloned()
                    .unwrap_or_default(),
            ),
            _ => {
                let value = frame.pop();
                *Rc::make_mut(self.state.frames.get_mut(frame.depth)?).get_mut(index)? = value;
                None
            }
        }
    }

    fn field(&mut self, frame: &mut Frame<'_>, index: usize) -> Option<Value> {
        let opcode = frame.code.instructions[index].opcode;
        let value = matches!(opcode, op::STFLD | op::STSFLD).then(|| frame.pop());
        let holder = (opcode < op::LDSFLD).then(|| frame.pop());
        let Operand::Field(field) = frame.code.operand(index, self.world) else {
            return Some(self.halt());
        };
        if field.is_delegate_cache {
            return value.is_none().then_some(Value::Null);
        }
        if field.is_unsteady {
            self.statics_of(&field.reference.owner);
            value
                .iter()
                .for_each(|value| self.escape(value, &Holder::Named(field.reference.name.clone())));
            return value.is_none().then_some(Value::Unknown);
        }
        let address = match (opcode, &holder) {
            (op::LDFLD, Some(holder)) => return Some(self.load_field(holder, field)),
            (op::LDSFLD, _) => return Some(self.load_static(field)),
            (_, Some(holder)) => self.field_address(holder, field, true),
            (_, None) => self.static_address(field),
        };
        match value {
            Some(value) => self.store(&address, value),
            None => return Some(address),
        }
        None
    }

    pub fn new_array(&mut self, element: &Ty, length: &Value) -> Value {
        let entries = match length.index().filter(|length| *length <= MAX_ARRAY) {
            Some(length) => vec![Entry::once(Value::Null); length],
            None => vec![Entry {
                value: Value::Null,
                presence: Presence::Many,
            }],
        };
        self.new_collection(
            Role::Array,
            Some(Ty::known(Ty::VECTOR, vec![element.clone()])),
            entries,
        )
    }

    fn element(&mut self, frame: &mut Frame<'_>, opcode: u16) -> Option<Value> {
        let value =
            matches!(opcode, op::STELEM_I..=op::STELEM_REF | op::STELEM).then(|| frame.pop());
        let index = frame.pop();
        let array = frame.pop();
        let address = self.element_address(&array, &index, "IndexOutOfRangeException");
        if let Some(value) = value
            .as_ref()
            .filter(|_| opcode == op::STELEM_REF && self.catchers > 0)
        {
            let element = self
                .state
                .object(&array)
                .and_then(|array| array.ty.as_ref()?.arguments().first().cloned());
            let is_wrong =
                |ty: Ty| value.truth() == Some(true) && self.is_instance(value, &ty) == Some(false);
            self.throw_if(
                (!element.is_some_and(is_wrong)).then_some(false),
                "ArrayTypeMismatchException",
            );
        }
        match value {
            Some(value) => self.store(&address, value),
            None if opcode == op::LDELEMA => return Some(address),
            None => return Some(self.load(&address)),
        }
        None
    }

    fn branch(&mut self, frame: &mut Frame<'_>, index: usize) -> Flow {
        let code = frame.code;
        let instruction = code.instructions[index];
        let target = instruction.operand as u32;
        let next = code
            .instructions
            .get(index + 1)
            .map_or(u32::MAX, |next| next.offset);
        let is_taken = match instruction.opcode {
            op::BR => Some(true),
            op::BRFALSE => frame.pop().truth().map(|truth| !truth),
            op::BRTRUE => frame.pop().truth(),
            op::SWITCH => {
                let cases = il::switch_targets(&code.bytes, instruction);
                let mut targets = Vec::new();
                for selector in frame.pop().alternatives() {
                    match selector.integer() {
                        Some(_) => targets.push(
                            selector
                                .index()
                                .and_then(|case| cases.get(case).copied())
                                .unwrap_or(next),
                        ),
                        None => targets.extend(cases.iter().copied().chain([next])),
                    }
                }
                targets.sort_unstable();
                targets.dedup();
                return Flow::Jump(targets);
            }
            opcode => {
                let right = frame.pop();
                compare(opcode, &frame.pop(), &right)
            }
        };
        // `a ?? b` and `a?.b` keep a copy of `a`, which is used only where it is not null.
        let tests_copy = instruction.opcode == op::BRTRUE
            && index > 0
            && code.instructions[index - 1].opcode == op::DUP;
        let drops_copy = code
            .instructions
            .get(index + 1)
            .is_some_and(|next| next.opcode == op::POP);
        if let Some(copy) = frame
            .stack
            .last_mut()
            .filter(|_| tests_copy && drops_copy && is_taken.is_none())
        {
            *copy = copy.filter(|each| *each != Value::Null).unwrap_or_default();
        }
        Flow::Jump(match is_taken {
            Some(true) => vec![target],
            Some(false) => vec![next],
            None => vec![target, next],
        })
    }

    fn call_instruction(&mut self, frame: &mut Frame<'_>, index: usize) -> Option<Value> {
        let code = frame.code;
        let instruction = code.instructions[index];
        let Operand::Method(callee) = code.operand(index, self.world) else {
            return Some(self.halt());
        };
        let is_new = instruction.opcode == op::NEWOBJ;
        let arguments =
            frame.pop_many(callee.parameters.len() + usize::from(callee.has_this && !is_new));
        let is_constrained = index > 0 && code.instructions[index - 1].opcode == op::CONSTRAINED;
        let dispatch = match instruction.opcode {
            _ if is_constrained => Dispatch::Constrained(self.type_operand(code, index - 1)),
            op::NEWOBJ => Dispatch::New,
            op::CALLVIRT => Dispatch::Virtual,
            _ => Dispatch::Direct,
        };
        let task_use = callee
            .returns
            .name()
            .starts_with("System.Threading.Tasks.")
            .then(|| code.use_of_task(index));
        let is_awaited = match task_use {
            Some(TaskUse::Awaited | TaskUse::BlockedOn) => true,
            Some(TaskUse::Returned) => self.is_method_awaited(),
            Some(TaskUse::Kept) | None => false,
        };
        let next = code.instructions.get(index + 1);
        let is_loop_condition = frame.stack.is_empty()
            && next.is_some_and(|next| {
                next.opcode == op::BRTRUE && next.operand as u32 <= instruction.offset
            });
        self.call_site = CallSite {
            is_awaited,
            is_loop_condition,
            without_element: None,
        };
        let value = match task_use {
            Some(TaskUse::BlockedOn) => {
                self.wrapping_exceptions(|machine| machine.call(callee, arguments, dispatch))
            }
            _ => self.call(callee, arguments, dispatch),
        };
        (is_new || callee.returns.name() != "System.Void").then_some(value)
    }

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
        (module.ty(&called.returns, method.generics()).name() != "System.Void").then_some(value)
    }
}
