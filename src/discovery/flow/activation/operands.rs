//! Where the operands of a method's instructions come from, as far as one pass over the method tells.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::HashMap;

use crate::discovery::flow::interpreter::{Code, Operand};
use crate::discovery::reflection::{Callee, FieldReference, Method, Ty, World};
use crate::metadata::ecma::il::{self, Instruction, op};
use crate::metadata::symbols::generated::{self, VariableName};

/// Where a value comes from.
#[derive(Clone, Default, PartialEq)]
pub(super) enum Source {
    #[default]
    Unknown,
    /// The object that the written method runs on, also inside a lambda or a state machine.
    This,
    Argument,
    Constant(Literal),
    /// A new object, by its constructor.
    New(Rc<Callee>),
    NewArray,
    Returned(Rc<Callee>),
    /// What a field of [`Source::This`] holds.
    Field(Rc<FieldReference>),
    /// What the second field holds, of the object in the first.
    Member(Rc<FieldReference>, Rc<FieldReference>),
    /// What is reached from a field through further fields, or through calls without arguments.
    Held,
    /// What a static field holds, or a field of that object.
    Static,
    FieldAddress(Rc<FieldReference>),
    /// The address of an element of the array in such a field.
    ElementAddress(Rc<FieldReference>),
}

#[derive(Clone, PartialEq)]
pub(super) enum Literal {
    Null,
    Integer(i64),
    Text(Rc<str>),
    Other,
}

/// One instruction with its operands.
#[derive(Clone)]
pub(super) struct Step {
    pub offset: u32,
    pub opcode: u16,
    /// What it takes from the stack, the deepest value first.
    pub inputs: Vec<Source>,
    pub callee: Option<Rc<Callee>>,
    /// The field that it names, unless that is a variable of a closure or a state machine.
    pub field: Option<Rc<FieldReference>>,
    pub is_in_loop: bool,
    /// The nearest target of an earlier branch that jumps over it. That is the end of the block which it is in.
    pub skipped_to: Option<u32>,
    /// Whether the next instruction drops the result.
    pub drops_result: bool,
    /// Whether any conditional branch comes before it.
    pub follows_branch: bool,
}

/// The instructions of a method, or those of its state machine.
pub(super) struct Body {
    pub code: Code,
    pub steps: Vec<Step>,
    /// What [`Self::steps_about`] gives for each type, as positions.
    by_type: OnceCell<HashMap<Ty, Vec<usize>>>,
}

/// The sources of the stack's values and of the locals, at one point.
#[derive(Clone, Default)]
struct Frame {
    stack: Vec<Source>,
    locals: HashMap<i64, Source>,
}

impl Frame {
    fn join(&mut self, other: &Self) {
        for (ours, theirs) in self.stack.iter_mut().zip(&other.stack) {
            if ours != theirs {
                *ours = Source::Unknown;
            }
        }
        self.locals
            .retain(|index, source| other.locals.get(index) == Some(source));
    }
}

/// Whether a type is one that the compiler has made, such as a closure or a state machine.
pub(super) fn is_generated(ty: &Ty) -> bool {
    generated::is_generated_type(ty.simple_name())
}

/// How many values an instruction takes from the stack, and whether it puts one there.
fn stack_effect(opcode: u16, callee: Option<&Callee>) -> (usize, bool) {
    match (opcode, callee) {
        (op::NEWOBJ, Some(callee)) => (callee.parameters.len(), true),
        (op::CALL | op::CALLVIRT, Some(callee)) => (
            callee.parameters.len() + usize::from(callee.has_this),
            callee.returns.name() != "System.Void",
        ),
        (op::NOP | op::BREAK | op::JMP | op::BR | op::LEAVE | op::ENDFINALLY | op::RETHROW, _) => {
            (0, false)
        }
        (op::UNALIGNED..=op::TAIL | op::CONSTRAINED | op::NO | op::READONLY, _) => (0, false),
        (op::LDARG | op::LDARGA | op::LDLOC | op::LDLOCA | op::LDNULL..=op::DUP | op::LDSTR, _) => {
            (0, true)
        }
        (op::LDSFLD | op::LDSFLDA | op::LDTOKEN | op::LDFTN | op::SIZEOF | op::ARGLIST, _) => {
            (0, true)
        }
        (op::STARG | op::STLOC | op::POP | op::BRFALSE | op::BRTRUE | op::SWITCH, _) => (1, false),
        (op::RET | op::STSFLD | op::INITOBJ | op::THROW | op::ENDFILTER, _) => (1, false),
        (op::BEQ..=op::BLT_UN | op::STIND_REF..=op::STIND_R8 | op::STIND_I, _) => (2, false),
        (op::STFLD | op::STOBJ | op::CPOBJ, _) => (2, false),
        (op::ADD..=op::SHR_UN | op::ADD_OVF..=op::SUB_OVF_UN | op::CEQ..=op::CLT_UN, _) => {
            (2, true)
        }
        (op::LDELEMA..=op::LDELEM_REF | op::LDELEM, _) => (2, true),
        (op::STELEM_I..=op::STELEM_REF | op::STELEM | op::CPBLK | op::INITBLK, _) => (3, false),
        _ => (1, true),
    }
}

fn ends_path(opcode: u16) -> bool {
    matches!(
        opcode,
        op::BR | op::LEAVE | op::RET | op::THROW | op::RETHROW | op::ENDFINALLY | op::ENDFILTER
    )
}

/// The pass over one method.
struct Tracer<'a> {
    world: &'a World,
    code: &'a Code,
    frame: Frame,
    /// What was last stored in each variable of a closure or a state machine.
    hoisted: HashMap<Rc<str>, Source>,
    has_this: bool,
}

impl Body {
    /// `None` for a method with a call whose operands cannot be counted.
    pub fn read(method: &Method, world: &World) -> Option<Self> {
        let mut holder = method.body().unwrap_or_else(|| method.clone());
        if holder.identity() == method.identity() {
            holder = method.clone();
        }
        let code = Code::read(&holder);
        let mut tracer = Tracer {
            world,
            code: &code,
            frame: Frame::default(),
            hoisted: HashMap::default(),
            has_this: !holder.is_static() && !is_generated(&holder.class.ty),
        };
        let mut steps = Vec::new();
        let mut at_targets = BTreeMap::<u32, Frame>::new();
        let mut loop_end = None;
        let (mut is_reached, mut follows_branch) = (true, false);
        for (index, &instruction) in code.instructions.iter().enumerate() {
            let Instruction { offset, opcode, .. } = instruction;
            match at_targets.remove(&offset) {
                Some(frame) if is_reached => tracer.frame.join(&frame),
                Some(frame) => tracer.frame = frame,
                None if is_reached => {}
                None => tracer.frame.stack.clear(),
            }
            loop_end = loop_end.max(code.loops.get(&offset).copied());
            steps.push(Step {
                is_in_loop: loop_end.is_some_and(|end| offset <= end),
                skipped_to: at_targets.keys().next().copied(),
                drops_result: code
                    .instructions
                    .get(index + 1)
                    .is_some_and(|next| next.opcode == op::POP),
                follows_branch,
                ..tracer.step(instruction, code.operand(index, world))?
            });

            let targets: Vec<_> = il::branch_targets(&code.bytes, instruction).collect();
            is_reached = !ends_path(opcode);
            follows_branch |= is_reached && !targets.is_empty();
            for target in targets.into_iter().filter(|target| *target > offset) {
                let known = at_targets.entry(target);
                known
                    .and_modify(|frame| frame.join(&tracer.frame))
                    .or_insert_with(|| tracer.frame.clone());
            }
        }
        Some(Self {
            code,
            steps,
            by_type: OnceCell::new(),
        })
    }

    /// The steps that make an object of a type, or that work on one which the method has made or got from a call.
    pub fn steps_about(&self, ty: &Ty) -> impl Iterator<Item = &Step> {
        let by_type = self.by_type.get_or_init(|| {
            let mut by_type = HashMap::<_, Vec<_>>::default();
            for (position, step) in self.steps.iter().enumerate() {
                let ty = match (step.opcode, &step.callee, step.inputs.first()) {
                    (op::NEWOBJ, Some(callee), _) | (_, _, Some(Source::New(callee))) => {
                        &callee.owner
                    }
                    (_, _, Some(Source::Returned(callee))) => &callee.returns,
                    _ => continue,
                };
                by_type.entry(ty.clone()).or_default().push(position);
            }
            by_type
        });
        let positions = by_type.get(ty).into_iter().flatten();
        positions.map(|position| &self.steps[*position])
    }
}

impl Tracer<'_> {
    /// Runs one instruction on the frame.
    fn step(&mut self, mut instruction: Instruction, operand: &Operand) -> Option<Step> {
        let accessor = self.accessor_of(instruction.opcode, operand);
        let mut operand = operand;
        if let Some((code, index)) = &accessor {
            instruction.opcode = code.instructions[*index].opcode;
            operand = code.operand(*index, self.world);
        }
        let opcode = instruction.opcode;
        let callee = match operand {
            Operand::Method(callee) => Some(callee.clone()),
            _ if matches!(opcode, op::CALL..=op::CALLI | op::CALLVIRT | op::NEWOBJ) => return None,
            _ => None,
        };
        let (count, has_result) = stack_effect(opcode, callee.as_deref());
        let stack = &mut self.frame.stack;
        // A handler starts with an exception on the stack, which no instruction has put there.
        let mut inputs = vec![Source::Unknown; count.saturating_sub(stack.len())];
        inputs.extend(stack.drain(stack.len().saturating_sub(count)..));

        let result = self.result_of(instruction, operand, &inputs);
        if has_result {
            self.frame.stack.push(result);
        }
        let field = match operand {
            Operand::Field(field) if !is_generated(&field.reference.owner) => {
                Some(field.reference.clone())
            }
            _ => None,
        };
        Some(Step {
            offset: instruction.offset,
            opcode,
            inputs,
            callee,
            field,
            is_in_loop: false,
            skipped_to: None,
            drops_result: false,
            follows_branch: false,
        })
    }

    /// If a call is of an accessor that only loads or stores a field: its code, and the index of that instruction.
    fn accessor_of(&self, opcode: u16, operand: &Operand) -> Option<(Code, usize)> {
        let (op::CALL | op::CALLVIRT, Operand::Method(callee)) = (opcode, operand) else {
            return None;
        };
        if !callee.has_this || !(callee.name.starts_with("get_") || callee.name.starts_with("set_"))
        {
            return None;
        }
        let code = Code::read(&callee.resolve().filter(|each| !each.can_be_overridden())?);
        let opcodes = || code.instructions.iter().map(|each| each.opcode);
        // A debug build passes a result through a local.
        let essential: Vec<_> = opcodes()
            .filter(|each| !matches!(*each, op::NOP | op::STLOC | op::LDLOC | op::BR))
            .collect();
        let access = match (&essential[..], callee.parameters.len()) {
            ([op::LDARG, op::LDFLD, op::RET], 0) => op::LDFLD,
            ([op::LDARG, op::LDARG, op::STFLD, op::RET], 1) => op::STFLD,
            _ => return None,
        };
        let index = opcodes().position(|each| each == access)?;
        Some((code, index))
    }

    /// Where an instruction's result comes from. A store to a variable is noted.
    fn result_of(
        &mut self,
        instruction: Instruction,
        operand: &Operand,
        inputs: &[Source],
    ) -> Source {
        let number = instruction.operand;
        match (instruction.opcode, operand, inputs) {
            (op::LDARG, ..) if number == 0 && self.has_this => Source::This,
            (op::LDARG, ..) if number > 0 || self.code.method.is_static() => Source::Argument,
            (op::LDLOC, ..) => self.frame.locals.get(&number).cloned().unwrap_or_default(),
            (op::STLOC, _, [Source::Unknown]) | (op::LDLOCA, ..) => {
                self.frame.locals.remove(&number);
                Source::Unknown
            }
            (op::STLOC, _, [value]) => {
                self.frame.locals.insert(number, value.clone());
                Source::Unknown
            }
            (op::DUP, ..) => self.frame.stack.last().cloned().unwrap_or_default(),
            (op::CASTCLASS | op::BOX | op::CONV_I1..=op::CONV_U8, _, [value]) => value.clone(),
            (op::LDNULL, ..) => Source::Constant(Literal::Null),
            (op::LDC_I4 | op::LDC_I8, ..) => Source::Constant(Literal::Integer(number)),
            (op::LDC_R4 | op::LDC_R8, ..) => Source::Constant(Literal::Other),
            (op::LDSTR, Operand::Text(text), _) => Source::Constant(Literal::Text(text.clone())),
            (op::LDELEMA, _, [Source::Field(field), _]) => Source::ElementAddress(field.clone()),
            (op::NEWARR, ..) => Source::NewArray,
            (op::NEWOBJ, Operand::Method(callee), _) => Source::New(callee.clone()),
            (
                op::CALL | op::CALLVIRT,
                Operand::Method(callee),
                [Source::Field(_) | Source::Member(..) | Source::Held],
            ) if callee.has_this
                && !callee.returns.is_value_type()
                && !callee.returns.name().starts_with("System.Threading.Tasks.") =>
            {
                Source::Held
            }
            (op::CALL | op::CALLVIRT, Operand::Method(callee), _) => {
                Source::Returned(callee.clone())
            }
            (opcode, Operand::Field(field), _) if is_generated(&field.reference.owner) => {
                self.use_hoisted(opcode, &field.key, &field.reference.name, inputs)
            }
            (op::LDFLD, Operand::Field(field), [Source::This]) => {
                Source::Field(field.reference.clone())
            }
            (op::LDFLD, Operand::Field(field), [Source::Field(outer)]) => {
                Source::Member(outer.clone(), field.reference.clone())
            }
            (op::LDFLD, _, [Source::Member(..) | Source::Held]) => Source::Held,
            (op::LDSFLD, ..) | (op::LDFLD, _, [Source::Static]) => Source::Static,
            (op::LDFLDA, Operand::Field(field), [Source::This]) => {
                Source::FieldAddress(field.reference.clone())
            }
            _ => Source::Unknown,
        }
    }

    /// Loads or stores a variable that the compiler keeps in a field.
    fn use_hoisted(&mut self, opcode: u16, key: &Rc<str>, name: &str, inputs: &[Source]) -> Source {
        match (opcode, inputs) {
            (op::LDFLD, _) if generated::variable(name) == VariableName::This => Source::This,
            (op::LDFLD, _) => self.hoisted.get(key).cloned().unwrap_or_default(),
            (op::STFLD, [_, value]) => {
                self.hoisted.insert(key.clone(), value.clone());
                Source::Unknown
            }
            _ => Source::Unknown,
        }
    }
}
