//! What the methods of a class do with the fields of their own object, at any depth of calls on that object.

use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::HashMap;

use super::operands::{Body, Source, Step, is_generated};
use super::usage::{Access, Context, Usage};
use crate::discovery::flow::framework::class_name;
use crate::discovery::flow::graph::{Author, Graph};
use crate::discovery::flow::interpreter::field_key;
use crate::discovery::reflection::{Callee, Class, FieldReference, Method, Ty, World, is_platform};
use crate::metadata::ecma::il::op;
use crate::metadata::symbols::generated::{self, MethodName, VariableName};

/// How deep calls are followed, and how deep the objects that hold one another.
const MAX_DEPTH: usize = 100;
const MAX_NESTING: usize = 3;

/// The name that stands for the object itself, where that is used as a lock.
pub(super) const THIS: &str = "this";

/// The keys of a field of the object, and of the fields inside it that lead to what is used.
pub(super) type Path = Vec<Rc<str>>;

/// A method's assembly and row.
type MethodIdentity = (Rc<str>, u32);

/// What a method does with its object.
#[derive(Clone, Default)]
pub(super) struct Effects {
    pub usages: BTreeMap<Path, Usage>,
    /// Whether the object gets to code that is not followed, which may then change it.
    pub is_incomplete: bool,
    /// Whether the method may run again before it returns.
    is_recursive: bool,
}

impl Effects {
    fn add(&mut self, path: Path, usage: Usage) {
        match self.usages.get_mut(&path) {
            Some(earlier) => earlier.append(&usage),
            None => drop(self.usages.insert(path, usage)),
        }
    }

    /// Adds the effects on the object that a field owns.
    fn add_of_held(&mut self, field: &Rc<FieldReference>, inner: &Self, context: Context) {
        self.is_incomplete |= inner.is_incomplete;
        self.is_recursive |= inner.is_recursive;
        for (path, usage) in inner
            .usages
            .iter()
            .filter(|(path, _)| path.len() < MAX_NESTING)
        {
            let mut usage = usage.clone().within(context);
            usage.field = field.clone();
            let path = std::iter::once(field_key(field)).chain(path.iter().cloned());
            self.add(path.collect(), usage);
        }
    }

    fn access(&mut self, field: &Rc<FieldReference>, accesses: &[Access], context: Context) {
        for access in accesses {
            self.add(
                vec![field_key(field)],
                Usage::of(field, *access).within(context),
            );
        }
    }
}

/// What a field holds when its object has been constructed.
#[derive(Clone, PartialEq)]
enum Initial {
    /// A constant, an argument of the constructor, or nothing.
    Plain,
    /// A new object of this type, which no other object has.
    Owned(Ty),
    /// What code has worked out, and may have loaded from where an earlier call has saved it.
    Computed,
}

/// The name that the source gives a field: its own, its property's or its parameter's.
pub(super) fn written_name(field: &FieldReference) -> String {
    match generated::variable(&field.name) {
        VariableName::Written(name) => name.to_owned(),
        _ => field.name.to_string(),
    }
}

fn is_sequence(ty: &Ty) -> bool {
    ty.name().starts_with("System.Collections.") && !ty.name().contains("Comparer")
}

/// What the value that a constructor stores says of the field.
fn initial_of(value: &Source) -> Initial {
    match value {
        Source::Constant(_) | Source::Argument => Initial::Plain,
        Source::New(constructor) if !constructor.parameters.iter().any(is_sequence) => {
            if constructor.owner.is_value_type() {
                Initial::Plain
            } else {
                Initial::Owned(constructor.owner.clone())
            }
        }
        Source::NewArray => Initial::Owned(Ty::known(Ty::VECTOR, Vec::new())),
        _ => Initial::Computed,
    }
}

/// How a store of this value counts.
fn assignment_of(value: &Source) -> Access {
    match value {
        Source::New(constructor) if !constructor.owner.is_value_type() => Access::AssignLazily,
        Source::Returned(callee)
            if callee.name.starts_with("Create") || callee.name.ends_with("Service") =>
        {
            Access::AssignLazily
        }
        Source::Returned(callee)
            if callee.name.starts_with("get_")
                && callee.name != "get_Result"
                && !callee.returns.is_value_type() =>
        {
            Access::AssignLazily
        }
        Source::Field(_) | Source::Member(..) | Source::Held | Source::Static => {
            Access::AssignLazily
        }
        _ => Access::Assign,
    }
}

/// Whether a method of the framework's may fill an argument of this type.
fn may_fill(callee: &Callee, argument: &Ty) -> bool {
    let only_reads = matches!(
        class_name(&callee.owner),
        "String" | "Enumerable" | "JsonSerializer" | "DefaultInterpolatedStringHandler"
    );
    matches!(argument.name(), Ty::VECTOR | "System.Text.StringBuilder") && !only_reads
}

/// Whether a method's code counts as that of its caller, as an accessor's and a lambda's does.
fn is_inline(method: &Method) -> bool {
    method.has_special_name()
        || matches!(generated::method(&method.name()), MethodName::Lambda { .. })
}

/// Works out the effects of methods, each only once.
pub(super) struct FieldUses<'a> {
    world: &'a World,
    graph: &'a Graph,
    /// By the class of the object and the method. `None` while the method is being read.
    effects: HashMap<(Ty, MethodIdentity), Option<Rc<Effects>>>,
    /// By the name of a class, what its constructors store in each field.
    initials: HashMap<Rc<str>, HashMap<Rc<str>, Initial>>,
    depth: usize,
}

impl<'a> FieldUses<'a> {
    pub fn new(world: &'a World, graph: &'a Graph) -> Self {
        Self {
            world,
            graph,
            effects: HashMap::default(),
            initials: HashMap::default(),
            depth: 0,
        }
    }

    /// What a method does when it runs on an object of a class.
    pub fn of(&mut self, class: &Class, method: &Method) -> Rc<Effects> {
        let key = (class.ty.clone(), method.identity());
        match self.effects.get(&key) {
            Some(Some(known)) => return known.clone(),
            Some(None) => {
                return Rc::new(Effects {
                    is_recursive: true,
                    ..Effects::default()
                });
            }
            None => self.effects.insert(key.clone(), None),
        };
        let mut effects = Effects::default();
        match Body::read(method, self.world).filter(|_| self.depth < MAX_DEPTH) {
            Some(body) => {
                self.depth += 1;
                for step in &body.steps {
                    self.add_step(class, step, &mut effects);
                }
                self.depth -= 1;
            }
            None => effects.is_incomplete = true,
        }
        if effects.is_recursive {
            let context = Context {
                is_repeated: true,
                ..Context::default()
            };
            for usage in effects.usages.values_mut() {
                *usage = usage.clone().within(context);
            }
        }
        let effects = Rc::new(effects);
        self.effects.insert(key, Some(effects.clone()));
        effects
    }

    /// Whether each new object of a class starts with the same in a field, whatever earlier calls have done.
    pub fn starts_afresh(&mut self, class: &Class, path: &[Rc<str>]) -> bool {
        let Some((key, inner)) = path.split_first() else {
            return true;
        };
        for constructor in class.methods_named(".ctor") {
            let effects = self.of(class, &constructor);
            let fills_it = effects.usages.get(path).is_some_and(|usage| {
                !inner.is_empty()
                    || usage.has(&[Access::Put, Access::Share])
                    || (usage.has_indirect_change && usage.is_change())
            });
            if fills_it {
                return false;
            }
        }
        let is_replaced = |each: Class| {
            inner
                .iter()
                .any(|key| self.initials_of(&each).get(key) == Some(&Initial::Computed))
        };
        if class.lineage().any(is_replaced) {
            return false;
        }
        let mut initials = class
            .lineage()
            .filter_map(|each| self.initials_of(&each).get(key).cloned());
        match initials.next() {
            Some(Initial::Computed) => false,
            Some(Initial::Owned(ty)) if !inner.is_empty() => {
                let held = self.program_class(&ty);
                held.is_some_and(|held| self.starts_afresh(&held, inner))
            }
            _ => true,
        }
    }

    fn program_class(&self, ty: &Ty) -> Option<Class> {
        let is_programs = self.graph.author_of(ty.home()) == Author::Program;
        self.world.own_class(ty).filter(|_| is_programs)
    }

    fn initials_of(&mut self, class: &Class) -> &HashMap<Rc<str>, Initial> {
        let world = self.world;
        self.initials
            .entry(class.ty.name().into())
            .or_insert_with(|| {
                let mut initials = HashMap::default();
                for body in class
                    .methods_named(".ctor")
                    .filter_map(|each| Body::read(&each, world))
                {
                    for step in &body.steps {
                        // An object initializer sets the fields of an object that the class holds.
                        let (op::STFLD, Some(field), [Source::This | Source::New(_), value]) =
                            (step.opcode, &step.field, &step.inputs[..])
                        else {
                            continue;
                        };
                        let key = field_key(field);
                        let initial = match value {
                            Source::Argument if step.inputs[0] != Source::This => Initial::Computed,
                            _ => initial_of(value),
                        };
                        if *initials.entry(Rc::clone(&key)).or_insert(initial.clone()) != initial {
                            initials.insert(key, Initial::Computed);
                        }
                    }
                }
                initials
            })
    }

    /// The type of the object in a field, if the constructors make that object.
    fn owned_type(&mut self, field: &FieldReference) -> Option<Ty> {
        let class = self.program_class(&field.owner)?;
        match self.initials_of(&class).get(&field_key(field))? {
            Initial::Owned(ty) => Some(ty.clone()),
            _ => None,
        }
    }

    fn add_step(&mut self, class: &Class, step: &Step, effects: &mut Effects) {
        let context = Context {
            is_repeated: step.is_in_loop,
            block: step.skipped_to,
            is_in_helper: false,
        };
        self.add_uses_of_members(step, effects);
        if let Some(callee) = &step.callee {
            return self.add_call(class, step, callee, context, effects);
        }
        let (field, access) = match (step.opcode, &step.field, &step.inputs[..]) {
            (op::STFLD, Some(field), [Source::This, value]) => (field, assignment_of(value)),
            // What is done with an object that the field owns shows where the object is used.
            (op::LDFLD, Some(field), [Source::This]) if self.owned_type(field).is_none() => {
                (field, Access::Read)
            }
            (
                op::LDIND_I1..=op::LDIND_REF | op::LDOBJ | op::LDFLD,
                _,
                [Source::FieldAddress(field)],
            ) => (field, Access::Read),
            (
                op::STIND_REF..=op::STIND_R8 | op::STOBJ | op::INITOBJ,
                _,
                [Source::FieldAddress(field), ..],
            ) => (field, Access::Assign),
            (op::LDFLDA | op::STFLD, Some(_), [Source::FieldAddress(field), ..]) => {
                (field, Access::Share)
            }
            (opcode, named, [Source::Field(field), ..]) if self.owned_type(field).is_some() => {
                match opcode {
                    op::STELEM_I..=op::STELEM_REF | op::STELEM => (field, Access::Store),
                    op::LDELEM_I1..=op::LDELEM_REF | op::LDELEM | op::LDLEN => {
                        (field, Access::Read)
                    }
                    op::LDFLDA => (field, Access::Share),
                    op::LDFLD
                        if named
                            .as_ref()
                            .is_some_and(|inner| self.owned_type(inner).is_some()) =>
                    {
                        return;
                    }
                    op::LDFLD | op::STFLD => {
                        let access = if opcode == op::LDFLD {
                            Access::Read
                        } else {
                            Access::Assign
                        };
                        let path = [field].into_iter().chain(named).map(|each| field_key(each));
                        return effects
                            .add(path.collect(), Usage::of(field, access).within(context));
                    }
                    _ => return,
                }
            }
            (opcode, _, [Source::ElementAddress(field), ..])
                if self.owned_type(field).is_some() =>
            {
                match opcode {
                    op::LDIND_I1..=op::LDIND_REF | op::LDOBJ | op::LDFLD => (field, Access::Lookup),
                    op::STIND_REF..=op::STIND_R8 | op::STOBJ | op::STFLD => (field, Access::Store),
                    _ => (field, Access::Share),
                }
            }
            (op::RET, _, [Source::Field(field)]) => (field, Access::Read),
            (op::STFLD | op::STSFLD | op::STELEM_REF, _, [.., Source::Field(field)])
                if (step.field.is_some() || step.opcode == op::STELEM_REF)
                    && self.owned_type(field).is_some() =>
            {
                (field, Access::Share)
            }
            _ => return,
        };
        effects.access(field, &[access], context);
    }

    /// Adds what a step does to an object that is owned by another, which a field owns in turn.
    fn add_uses_of_members(&mut self, step: &Step, effects: &mut Effects) {
        for (position, input) in step.inputs.iter().enumerate() {
            let Source::Member(outer, inner) = input else {
                continue;
            };
            let held = self
                .owned_type(outer)
                .and_then(|ty| self.program_class(&ty));
            let Some(held) = held.filter(|_| self.owned_type(inner).is_some()) else {
                continue;
            };
            // This is the step as a method of the held object would make it.
            let mut inner_step = step.clone();
            inner_step.inputs.fill(Source::Unknown);
            inner_step.inputs[position] = Source::Field(inner.clone());
            let mut inner_effects = Effects::default();
            if step.opcode == op::LDELEMA
                || step
                    .callee
                    .as_ref()
                    .is_some_and(|callee| is_generated(&callee.owner))
            {
                inner_effects.access(inner, &[Access::Share], Context::default());
            } else {
                self.add_step(&held, &inner_step, &mut inner_effects);
            }
            effects.add_of_held(outer, &inner_effects, Context::default());
        }
    }

    fn add_call(
        &mut self,
        class: &Class,
        step: &Step,
        callee: &Callee,
        context: Context,
        effects: &mut Effects,
    ) {
        let is_pointer = matches!(step.opcode, op::LDFTN | op::LDVIRTFTN);
        let has_receiver = callee.has_this && step.opcode != op::NEWOBJ;
        let is_on_this = has_receiver && step.inputs.first() == Some(&Source::This);
        let is_own_lambda = is_pointer
            && class
                .lineage()
                .any(|each| each.ty.name() == callee.owner.name());
        if is_on_this || is_own_lambda || (is_generated(&callee.owner) && step.opcode != op::NEWOBJ)
        {
            let target = match step.opcode {
                op::CALLVIRT | op::LDVIRTFTN if is_on_this => callee.dispatch(class),
                _ => callee.resolve(),
            };
            if let Some(target) = target.filter(Method::has_body) {
                let context = Context {
                    is_repeated: context.is_repeated || is_pointer,
                    is_in_helper: !is_inline(&target),
                    ..context
                };
                let inner = self.of(class, &target);
                effects.is_incomplete |= inner.is_incomplete;
                effects.is_recursive |= inner.is_recursive;
                for (path, usage) in &inner.usages {
                    effects.add(path.clone(), usage.clone().within(context));
                }
            }
        }

        let is_frameworks = is_platform(callee.owner.home());
        let makes_delegate = step.opcode == op::NEWOBJ
            && callee
                .parameters
                .last()
                .is_some_and(|ty| ty.name() == "System.IntPtr");
        for (position, input) in step.inputs.iter().enumerate() {
            let is_receiver = has_receiver && position == 0;
            let by_framework = if position == 0 {
                Access::of_call(callee, step.drops_result)
            } else {
                &[Access::Read]
            };
            match input {
                Source::This if is_frameworks && by_framework == [Access::Lock] => {
                    effects.access(&itself(class), by_framework, context)
                }
                Source::This => {
                    effects.is_incomplete |= !is_receiver && !is_frameworks && !makes_delegate
                }
                Source::FieldAddress(field) if is_frameworks && position == 0 => {
                    effects.access(field, by_framework, context)
                }
                Source::FieldAddress(field) | Source::ElementAddress(field) => {
                    effects.access(field, &[Access::Share], context)
                }
                Source::Field(field) => match self.owned_type(field) {
                    None => {}
                    Some(_) if makes_delegate => effects.access(field, &[Access::Share], context),
                    Some(ty) if is_frameworks && !is_receiver && may_fill(callee, &ty) => {
                        effects.access(field, &[Access::Share], context)
                    }
                    Some(ty) if is_frameworks && is_platform(ty.home()) => {
                        effects.access(field, by_framework, context)
                    }
                    Some(ty) if is_receiver => {
                        self.add_call_on_held(field, &ty, callee, context, effects)
                    }
                    Some(_) => effects.access(field, &[Access::Share], context),
                },
                _ => {}
            }
        }
    }

    /// Adds what a call does to the object of the program's that a field owns.
    fn add_call_on_held(
        &mut self,
        field: &Rc<FieldReference>,
        ty: &Ty,
        callee: &Callee,
        context: Context,
        effects: &mut Effects,
    ) {
        let held = self.program_class(ty);
        let target = held.as_ref().and_then(|held| callee.dispatch(held));
        let (Some(held), Some(target)) = (held, target) else {
            return effects.access(field, &[Access::Share], context);
        };
        let inner = self.of(&held, &target);
        effects.add_of_held(field, &inner, context);
    }
}

/// Stands for the object itself among its fields.
fn itself(class: &Class) -> Rc<FieldReference> {
    Rc::new(FieldReference {
        owner: class.ty.clone(),
        name: THIS.into(),
        token: class.id.token(),
        is_read_only: true,
    })
}
