//! The exceptions that leave a method with a message which was written for its caller, and which the SDK withholds.
//!
//! Every `throw` in the method's own class counts. One in another class counts only if it is about an argument that
//! was passed on to there.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::body::{Body, Source, instructions_holder};
use super::code::{OwnCode, name_in_source};
use super::handlers::{exits_of_call, only_rethrows};
use crate::discovery::model::{HiddenException, Part};
use crate::discovery::reflection::{Callee, Class, Method, Ty, World, is_platform, is_sdk};
use crate::metadata::ecma::handlers::HandlerKind;
use crate::metadata::ecma::il::op;

/// How many calls deep exceptions are looked for.
const MAX_DEPTH: usize = 3;
/// The most `throw`s that are kept for one method, the nearest first.
const MAX_THROWS: usize = 32;

/// The exceptions that are meant for a programmer, or that the SDK does not report as an error.
const NOT_FOR_CALLERS: [&str; 7] = [
    "System.OperationCanceledException",
    "System.Threading.Tasks.TaskCanceledException",
    "System.NotImplementedException",
    "System.NullReferenceException",
    "System.ObjectDisposedException",
    "System.Diagnostics.UnreachableException",
    "System.Runtime.CompilerServices.SwitchExpressionException",
];

/// The exceptions whose type says that an input is at fault.
const ABOUT_INPUT: [&str; 6] = [
    "System.ArgumentException",
    "System.FormatException",
    "System.Collections.Generic.KeyNotFoundException",
    "System.IO.FileNotFoundException",
    "System.IO.DirectoryNotFoundException",
    "System.ComponentModel.DataAnnotations.ValidationException",
];

/// One `throw`.
struct Throw {
    exception: Arc<HiddenException>,
    /// The exception's type and its bases, as far as they are known.
    ancestry: Vec<Ty>,
    /// Whether its type or its message shows that an argument is at fault.
    is_about_input: bool,
}

type Throws = Rc<[Rc<Throw>]>;

/// Finds the exceptions that leave methods, and remembers them by the method and the depth of its call.
#[derive(Default)]
pub struct Exceptions {
    throws: RefCell<HashMap<(Method, usize), Throws>>,
    leads_to_throw: RefCell<HashMap<(Method, usize), bool>>,
}

/// Searches one method.
struct Search<'a> {
    world: &'a World,
    code: &'a OwnCode,
    /// The outermost classes of the method's class and of its bases.
    own_classes: Vec<Ty>,
    body: &'a Body,
    /// The values that are computed from the method's arguments.
    inputs: HashSet<Source>,
}

impl Exceptions {
    pub fn leaving(
        &self,
        world: &World,
        code: &OwnCode,
        method: &Method,
    ) -> Vec<Arc<HiddenException>> {
        let throws = self.of(world, code, method, 0);
        throws.iter().map(|each| each.exception.clone()).collect()
    }

    fn of(&self, world: &World, code: &OwnCode, method: &Method, depth: usize) -> Throws {
        let key = (method.clone(), depth);
        if let Some(known) = self.throws.borrow().get(&key) {
            return known.clone();
        }
        if !self.leads_to_throw(code, method, depth) {
            return Throws::default();
        }
        // An iterator throws wherever it is enumerated, which is not followed.
        let Some(body) = code.body(method).filter(|body| !body.is_iterator) else {
            return Throws::default();
        };
        let search = Search {
            world,
            code,
            own_classes: method
                .class
                .lineage()
                .map(|class| outermost(&class))
                .collect(),
            inputs: inputs_of(method, &body),
            body: &body,
        };
        let indexes = 0..body.instructions.len();
        let own = indexes.clone().flat_map(|index| search.thrown_at(index));
        let deeper = indexes.filter(|_| depth < MAX_DEPTH).flat_map(|index| {
            search.passing_through(index, |target| self.of(world, code, target, depth + 1))
        });
        let mut seen = HashSet::default();
        let distinct = own
            .chain(deeper)
            .filter(|each| seen.insert(each.exception.location.address.clone()));
        let throws: Throws = distinct.take(MAX_THROWS).collect();
        self.throws.borrow_mut().insert(key, throws.clone());
        throws
    }

    /// Whether the search can meet any `throw` from a method on. Most methods lead to none, and are not searched.
    fn leads_to_throw(&self, code: &OwnCode, method: &Method, depth: usize) -> bool {
        let key = (method.clone(), depth);
        if let Some(known) = self.leads_to_throw.borrow().get(&key) {
            return *known;
        }
        let Some(holder) = instructions_holder(method) else {
            return false;
        };
        let outline = code.outline(&holder);
        let mut targets = outline
            .calls
            .iter()
            .filter_map(|(_, callee)| code.sure_target(callee));
        let is_found = outline.has_throw
            || (depth < MAX_DEPTH
                && targets.any(|target| self.leads_to_throw(code, &target, depth + 1)));
        self.leads_to_throw.borrow_mut().insert(key, is_found);
        is_found
    }
}

/// The values that are computed from a method's parameters, other than its cancellation token.
fn inputs_of(method: &Method, body: &Body) -> HashSet<Source> {
    let first = usize::from(!method.is_static());
    let parameters = (first..).zip(method.parameter_types());
    let mut pending: Vec<_> = parameters
        .filter(|(_, ty)| ty.name() != "System.Threading.CancellationToken")
        .map(|(position, _)| Source::Argument(position))
        .collect();
    let mut inputs = HashSet::default();
    while let Some(source) = pending.pop() {
        if inputs.insert(source) {
            for &index in body.consumers(source) {
                pending.extend([Source::Result(index), Source::Written(index)]);
            }
        }
    }
    inputs
}

/// The class in whose source a class stands, which for a lambda's or a nested class is another.
fn outermost(class: &Class) -> Ty {
    let name = class.ty.name().split('+').next().unwrap_or_default();
    Ty::new(name.into(), class.module.name.clone(), Vec::new(), false)
}

/// Whether an instruction that calls a constructor of one of the framework's exceptions passes a message.
fn passes_message(body: &Body, index: usize, constructor: &Callee) -> bool {
    let parameters = &constructor.parameters;
    let arguments = body
        .operands(index)
        .iter()
        .rev()
        .zip(parameters.iter().rev());
    let mut texts = arguments.filter(|(_, ty)| ty.name() == "System.String");
    let message = match constructor.owner.name() {
        // Their first string is the name of a parameter, unless an inner exception follows.
        "System.ArgumentNullException" | "System.ArgumentOutOfRangeException" => {
            texts.next().filter(|_| parameters.len() > 1)
        }
        _ => texts.next_back(),
    };
    let is_null = |source: &Source| matches!(*source, Source::Result(index) if body.opcode(index) == op::LDNULL);
    message.is_some_and(|(sources, _)| !sources.iter().all(is_null))
}

impl Search<'_> {
    /// The exceptions that an instruction throws out of the method, if it is a `throw`.
    fn thrown_at(&self, index: usize) -> Vec<Rc<Throw>> {
        if self.body.opcode(index) != op::THROW {
            return Vec::new();
        }
        let mut throws = Vec::new();
        for source in self.body.operand(index, 0) {
            let Source::Result(maker) = *source else {
                continue;
            };
            let has_input = self.inputs.contains(source);
            if self.body.opcode(maker) == op::NEWOBJ {
                throws.extend(self.made_at(self.body, maker, has_input));
            } else if let Some(factory) = self.target(maker).and_then(|each| self.code.body(&each))
            {
                for source in factory.returned() {
                    if let Source::Result(maker) = source {
                        throws.extend(self.made_at(&factory, maker, has_input));
                    }
                }
            }
        }
        throws.retain(|throw| !self.may_catch(index, throw));
        throws
    }

    fn target(&self, index: usize) -> Option<Method> {
        self.code.sure_target(self.body.callee(index)?)
    }

    /// The exception that an instruction makes, if that has a message which the SDK withholds.
    fn made_at(&self, body: &Body, index: usize, has_input: bool) -> Option<Rc<Throw>> {
        let constructor = body.callee(index).filter(|each| each.name == ".ctor")?;
        let ancestry = self.world.ancestry(&constructor.owner);
        let is_any_of = |names: &[&str]| ancestry.iter().any(|ty| names.contains(&ty.name()));
        let is_left_alone =
            is_any_of(&NOT_FOR_CALLERS) || ancestry.iter().any(|ty| is_sdk(ty.home()));
        if is_left_alone || !self.has_message(body, index, ancestry.len()) {
            return None;
        }
        let references = body.method.module().references();
        let exception = HiddenException {
            type_name: constructor.owner.csharp(),
            location: body.method.place(Some(body.instructions[index].offset)),
            part: Part::Call(name_in_source(constructor)),
            knows_sdk: references.iter().any(|(name, _)| is_sdk(name)),
        };
        Some(Rc::new(Throw {
            exception: Arc::new(exception),
            is_about_input: has_input || is_any_of(&ABOUT_INPUT),
            ancestry,
        }))
    }

    /// Whether a constructor's call gives the framework's base a message, through at most `steps` further ones.
    fn has_message(&self, body: &Body, index: usize, steps: usize) -> bool {
        let Some(constructor) = body.callee(index) else {
            return false;
        };
        if is_platform(constructor.owner.home()) {
            return passes_message(body, index, constructor);
        }
        let target = self.code.target(constructor).filter(|_| steps > 0);
        let Some(inner) = target.and_then(|each| self.code.body(&each)) else {
            return false;
        };
        let is_chained = |index: &usize| {
            inner.opcode(*index) == op::CALL
                && inner
                    .callee(*index)
                    .is_some_and(|each| each.name == ".ctor")
                && inner.operand(*index, 0) == [Source::Argument(0)]
        };
        let chained = (0..inner.instructions.len()).find(is_chained);
        chained.is_some_and(|index| self.has_message(&inner, index, steps - 1))
    }

    /// The exceptions that leave the method through an instruction, if it is a call or makes a lambda.
    fn passing_through(
        &self,
        index: usize,
        throws_of: impl Fn(&Method) -> Throws,
    ) -> Vec<Rc<Throw>> {
        let Some(target) = self.target(index) else {
            return Vec::new();
        };
        let is_own_class = self.own_classes.contains(&outermost(&target.class));
        if !is_own_class && !self.passes_input(index) {
            return Vec::new();
        }
        let exits = match self.body.opcode(index) {
            op::LDFTN | op::LDVIRTFTN => self.exits_of_lambda(index, &target),
            _ => exits_of_call(self.body, index),
        };
        let Some(exits) = exits else {
            return Vec::new();
        };
        let throws = throws_of(&target);
        let leaving = throws.iter().filter(|throw| {
            (is_own_class || throw.is_about_input)
                && !exits.iter().any(|exit| self.may_catch(*exit, throw))
        });
        leaving.cloned().collect()
    }

    /// Whether a call is given something that is computed from the method's parameters.
    fn passes_input(&self, index: usize) -> bool {
        let count = self
            .body
            .callee(index)
            .map_or(0, |each| each.parameters.len());
        let arguments = self.body.operands(index).iter().rev().take(count);
        let mut sources = arguments.flat_map(|sources| sources.iter());
        sources.any(|source| self.inputs.contains(source))
    }

    /// The instructions at which a lambda's exception can surface. `None` if it goes to code that may catch.
    fn exits_of_lambda(&self, index: usize, lambda: &Method) -> Option<Vec<usize>> {
        let [delegate] = self.body.consumers(Source::Result(index)) else {
            return None;
        };
        let is_async = lambda
            .return_type()
            .name()
            .starts_with("System.Threading.Tasks.");
        let mut exits = Vec::new();
        for &user in self.body.consumers(Source::Result(*delegate)) {
            // The compiler caches the delegate in a field.
            if matches!(self.body.opcode(user), op::STSFLD | op::STFLD) {
                continue;
            }
            let callee = self.body.callee(user)?;
            match (callee.owner.name(), callee.name.as_str()) {
                ("System.Threading.Tasks.Task", "Run") => {
                    exits.extend(exits_of_call(self.body, user)?)
                }
                (owner, "Invoke")
                    if is_platform(callee.owner.home()) && owner.starts_with("System.") =>
                {
                    exits.extend(exits_of_call(self.body, user)?);
                }
                // A query runs wherever it is enumerated, so any later instruction counts.
                ("System.Linq.Enumerable" | "System.Collections.Generic.List`1", _)
                    if !is_async =>
                {
                    let later = self
                        .body
                        .clauses
                        .iter()
                        .map(|clause| clause.protected.start);
                    exits.extend(
                        later
                            .filter_map(|start| self.body.index_of(start))
                            .filter(|start| *start > user),
                    );
                    exits.push(user);
                }
                _ => return None,
            }
        }
        (!exits.is_empty()).then_some(exits)
    }

    /// Whether a `catch` around an instruction may keep an exception from going on as it is.
    fn may_catch(&self, index: usize, throw: &Throw) -> bool {
        let offset = self.body.instructions[index].offset;
        let module = self.body.method.module();
        let has_all_bases = throw.ancestry.iter().any(|ty| ty.name() == "System.Object");
        self.body.clauses.iter().any(|clause| {
            let may_take = match clause.kind {
                _ if !clause.protected.contains(&offset) => false,
                HandlerKind::Catch(token) => {
                    let caught = module.token_type(token, self.body.method.generics());
                    !has_all_bases || caught.is_unbound() || throw.ancestry.contains(&caught)
                }
                HandlerKind::Filter(_) => true,
                HandlerKind::Finally | HandlerKind::Fault => false,
            };
            may_take && !only_rethrows(self.code, self.body, clause)
        })
    }
}
