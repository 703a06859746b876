//! What each instruction does to the values that are known (ECMA-335, partition III).

use std::cmp::Ordering;
use std::rc::Rc;

use super::machine::{Flow, Frame, Machine, STATICS};
use super::value::{Object, Slot, Value};
use crate::discovery::reflection::Ty;
use crate::metadata::ecma::il::{self, Instruction, op};
use crate::metadata::ecma::rows::StandAloneSig;
use crate::metadata::ecma::{Table, signature};

/// A longer array's items are not followed.
const MAX_ITEMS: usize = 8192;

impl Machine<'_> {
    pub(super) fn step(&mut self, frame: &mut Frame<'_>, instruction: Instruction, next: Option<u32>) -> Flow {
        let (module, generics) = (frame.method.module(), frame.method.generics());
        let (opcode, target, token) = (instruction.opcode, instruction.operand as u32, instruction.token());
        let ty = || token.map(|token| module.token_type(token, generics));
        let branch = |is_taken: Option<bool>| match is_taken {
            Some(true) => Flow::Jump(vec![target]),
            Some(false) => Flow::Next,
            None => Flow::Jump([target].into_iter().chain(next).collect()),
        };
        let result = match opcode {
            op::LDNULL => Some(Value::Null),
            op::LDC_I4 | op::LDC_I8 => Some(Value::Integer(instruction.operand)),
            op::LDSTR => Some(
                module
                    .read(module.assembly.tables.user_string(target))
                    .map_or(Value::Unknown, |text| Value::Text(text.into())),
            ),
            op::LDTOKEN
                if token
                    .is_some_and(|token| matches!(token.table, Table::TypeDef | Table::TypeRef | Table::TypeSpec)) =>
            {
                Some(ty().filter(|ty| !ty.is_unbound()).map_or(Value::Unknown, Value::Type))
            }
            op::DUP => Some(frame.stack.last().cloned().unwrap_or_default()),
            op::LDARG | op::LDLOC => Some(self.state.load(&frame.variable(instruction))),
            op::LDARGA | op::LDLOCA => Some(frame.variable(instruction)),
            op::STARG | op::STLOC => self.put(&frame.variable(instruction), frame.pop()),
            op::LDFLD..=op::STSFLD => self.field(frame, instruction),
            // The ldind family, and ldobj.
            0x46..=0x50 | 0x71 => Some(self.state.load(&frame.pop())),
            // The stind family, and stobj.
            0x51..=0x57 | 0xDF | 0x81 => {
                let value = frame.pop();
                self.put(&frame.pop(), value)
            }
            op::INITOBJ => self.put(&frame.pop(), Value::Unknown),
            op::NEWARR => {
                let len = frame.pop().index().filter(|len| *len <= MAX_ITEMS);
                let (items, ty) =
                    (vec![Value::Unknown; len.unwrap_or(0)], Some(Ty::known(Ty::VECTOR, Vec::from_iter(ty()))));
                self.steps += items.len() / 8;
                Some(self.allocate(Object { ty, items, is_open: len.is_none(), ..Object::default() }))
            }
            op::LDLEN => Some(self.count(&frame.pop())),
            // ldelema, and the ldelem and stelem families.
            0x8F..=0xA4 => {
                let value = matches!(opcode, 0x9B..=0xA2 | 0xA4).then(|| frame.pop());
                let index = frame.pop();
                let address = self.item_address(&frame.pop(), &index, value.is_some() || opcode == 0x8F);
                match value {
                    Some(value) => self.put(&address, value),
                    None => Some(if opcode == 0x8F { address } else { self.state.load(&address) }),
                }
            }
            op::CALL | op::CALLVIRT | op::NEWOBJ => {
                let Some(callee) = token.and_then(|token| module.callee(token, generics)) else { return Flow::End };
                let is_new = opcode == op::NEWOBJ;
                let arguments = frame.pop_many(callee.parameters.len() + usize::from(callee.has_this && !is_new));
                let Some(value) = self.call(&callee, arguments, opcode) else { return Flow::End };
                (is_new || callee.returns.name() != "System.Void").then_some(value)
            }
            op::CALLI => {
                let row = token.and_then(|token| module.row(token.id::<StandAloneSig>()?));
                let Some(called) = row.and_then(|row| {
                    module.read(module.assembly.tables.blob(row.signature).and_then(signature::method))
                }) else {
                    return Flow::End;
                };
                frame.pop_many(called.parameters.len() + 1);
                (module.ty(&called.returns, generics).name() != "System.Void").then_some(Value::Unknown)
            }
            op::LDFTN | op::LDVIRTFTN => {
                frame.pop_many(usize::from(opcode == op::LDVIRTFTN));
                let method = token.and_then(|token| module.callee(token, generics)?.resolve());
                self.delegates.extend(method.clone().filter(|method| self.graph.leads_to_setup(method)));
                Some(method.map_or(Value::Unknown, |method| Value::Method(Rc::new(method))))
            }
            op::BR | op::LEAVE => return Flow::Jump(vec![target]),
            op::BRFALSE | op::BRTRUE => {
                return branch(frame.pop().truth().map(|truth| truth == (opcode == op::BRTRUE)));
            }
            // The branches and instructions that compare.
            0x3B..=0x44 | 0xFE01..=0xFE05 => {
                let right = frame.pop();
                let holds = compare(&frame.pop(), &right, opcode);
                if opcode <= 0x44 {
                    return branch(holds);
                }
                Some(holds.map_or(Value::Unknown, Value::from))
            }
            op::SWITCH => {
                let targets = il::switch_targets(frame.body, instruction);
                return Flow::Jump(match frame.pop() {
                    Value::Integer(case) => {
                        Vec::from_iter(usize::try_from(case).ok().and_then(|case| targets.get(case).copied()).or(next))
                    }
                    _ => targets.into_iter().chain(next).collect(),
                });
            }
            op::RET => return Flow::Return,
            // jmp, throw, endfinally, endfilter and rethrow. Handlers are not run.
            0x27 | 0x7A | 0xDC | 0xFE11 | 0xFE1A => return Flow::End,
            op::ADD | op::SUB => {
                let right =
                    frame.pop().integer().map(|right| if opcode == op::ADD { right } else { right.wrapping_neg() });
                Some(
                    frame
                        .pop()
                        .integer()
                        .zip(right)
                        .map_or(Value::Unknown, |(left, right)| Value::Integer(left.wrapping_add(right))),
                )
            }
            // conv.i4, conv.i8, castclass, box and unbox.any leave a value as it is.
            0x69 | 0x6A | 0x74 | 0x8C | 0xA5 => None,
            _ => {
                let (popped, is_pushed) = stack_effect(opcode);
                frame.pop_many(popped);
                is_pushed.then_some(Value::Unknown)
            }
        };
        frame.stack.extend(result);
        Flow::Next
    }

    /// Pushes nothing.
    fn put(&mut self, address: &Value, value: Value) -> Option<Value> {
        self.state.store(address, value);
        None
    }

    fn field(&mut self, frame: &mut Frame<'_>, instruction: Instruction) -> Option<Value> {
        let (module, opcode) = (frame.method.module(), instruction.opcode);
        let value = matches!(opcode, op::STFLD | op::STSFLD).then(|| frame.pop());
        let holder = (opcode < op::LDSFLD).then(|| frame.pop());
        let address = instruction.token().and_then(|token| {
            let name: Rc<str> = module.read(module.assembly.member(token))?.1.into();
            match &holder {
                // A closure caches delegates in these, as a class does in static ones.
                Some(_) if name.starts_with("<>9__") => Some(Value::Null),
                Some(holder) => self.field_address(holder, name, opcode != op::LDFLD),
                None => Some(self.static_address(
                    &module.field_owner(token, frame.method.generics())?,
                    &name,
                    value.is_none(),
                )),
            }
        });
        let address = address.unwrap_or_default();
        match value {
            Some(value) => self.put(&address, value),
            None if matches!(opcode, op::LDFLDA | op::LDSFLDA) => Some(address),
            None => Some(self.state.load(&address)),
        }
    }

    /// A struct in a variable comes into being with its first field.
    fn field_address(&mut self, holder: &Value, name: Rc<str>, creates: bool) -> Option<Value> {
        let mut object = self.state.load(holder);
        if creates && object == Value::Unknown && matches!(holder, Value::Address(..)) {
            object = self.allocate(Object::default());
            self.state.store(holder, object.clone());
        }
        if let Value::Object(id) = object { Some(Value::Address(id, Slot::Field(name))) } else { None }
    }

    /// For a few fields, gives the value itself.
    fn static_address(&mut self, owner: &Ty, name: &str, is_read: bool) -> Value {
        let address = |name: &str| Value::Address(STATICS, Slot::Field(format!("{}::{name}", owner.name()).into()));
        // The compiler caches delegates in these. Taking the cache for empty shows what it would hold.
        if matches!(owner.simple_name().split(['`', '_']).next(), Some("<>c" | "<>O")) {
            return Value::Null;
        }
        if (owner.name(), name) == ("System.String", "Empty") {
            return Value::Text("".into());
        }
        if is_read && self.state.load(&address(".cctor")) != true.into() {
            self.state.store(&address(".cctor"), true.into());
            self.initialize(owner);
        }
        address(name)
    }
}

fn compare(left: &Value, right: &Value, opcode: u16) -> Option<bool> {
    let is_unsigned = matches!(opcode, 0x41..=0x44 | 0xFE03 | 0xFE05);
    let order = match (left, right) {
        (Value::Integer(left), Value::Integer(right)) if is_unsigned => {
            left.cast_unsigned().cmp(&right.cast_unsigned())
        }
        (Value::Integer(left), Value::Integer(right)) => left.cmp(right),
        (_, Value::Null) => left.truth()?.cmp(&false),
        _ => return None,
    };
    Some(match opcode {
        0x3B | 0xFE01 => order == Ordering::Equal,
        0x40 => order != Ordering::Equal,
        0x3C | 0x41 => order != Ordering::Less,
        0x3D | 0x42 | 0xFE02 | 0xFE03 => order == Ordering::Greater,
        0x3E | 0x43 => order != Ordering::Greater,
        _ => order == Ordering::Less,
    })
}

/// For the instructions whose results are not followed: how many values each takes, and whether it leaves one.
fn stack_effect(opcode: u16) -> (usize, bool) {
    match opcode {
        op::POP => (1, false),
        // Floats, other tokens, arglist and sizeof.
        0x22 | 0x23 | op::LDTOKEN | 0xFE00 | 0xFE1C => (0, true),
        // Arithmetic.
        0x5A..=0x64 | 0xD6..=0xDB => (2, true),
        // Negation, conversions and type tests.
        0x65..=0x6E
        | 0x75
        | 0x76
        | 0x79
        | 0x82..=0x8B
        | 0xB3..=0xBA
        | 0xC2
        | 0xC3
        | 0xC6
        | 0xD1..=0xD5
        | 0xE0
        | 0xFE0F
        | 0xFE1D => (1, true),
        // Copies of memory.
        0x70 => (2, false),
        0xFE17 | 0xFE18 => (3, false),
        _ => (0, false),
    }
}
