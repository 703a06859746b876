//! Runs a method along all its ways at once, in the order of its instructions.

use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::HashSet;

use super::value::{Object, ObjectId, Slot, State, Value};
use super::{Condition, Effect, Gap, Graph, Ledger, Made, Site, Startup};
use crate::discovery::reflection::{Method, World};
use crate::discovery::schema::Serializer;
use crate::metadata::ecma::il::{self, Instruction, op};

const MAX_STEPS: usize = 2_000_000;
const MAX_DEPTH: usize = 48;
/// A loop whose course is constant is run this many times at most.
const MAX_ROUNDS: u32 = 256;
pub(super) const STATICS: ObjectId = 0;

pub struct Machine<'a> {
    pub(super) world: &'a World,
    pub(super) graph: &'a Graph,
    pub(super) standard: Rc<Serializer>,
    pub(super) state: State,
    pub(super) ledger: Ledger,
    pub(super) made: Vec<Rc<Made>>,
    /// The methods that lead to the set-up, and of which delegates have been made.
    pub(super) delegates: Vec<Method>,
    /// The instruction that each running method is at, the innermost last.
    pub(super) sites: Vec<Site>,
    pub(super) steps: usize,
    /// The steps spent on methods that are run only for their values.
    pub(super) idle_steps: usize,
    pub(super) has_served: bool,
    visited: HashSet<(Rc<str>, u32)>,
    last_id: ObjectId,
}

pub(super) struct Frame<'a> {
    pub method: &'a Method,
    pub body: &'a [u8],
    /// The object whose items are the arguments and then the locals.
    pub variables: ObjectId,
    pub argument_count: usize,
    pub stack: Vec<Value>,
}

/// Where an instruction leads.
pub(super) enum Flow {
    Next,
    /// To one of these offsets.
    Jump(Vec<u32>),
    Return,
    /// This way ends, as by an exception.
    End,
}

#[derive(Clone)]
struct Way {
    state: State,
    stack: Vec<Value>,
}

/// A backward jump that has been taken.
struct Loop {
    rounds: u32,
    /// The frame's count of undecided branches, and the way, when it was last taken.
    forks: usize,
    way: Way,
    is_widened: bool,
}

impl Way {
    fn merge(&mut self, other: &Self) -> usize {
        self.stack.iter_mut().zip(&other.stack).for_each(|(ours, theirs)| ours.merge(theirs));
        self.state.merge(&other.state) / 8
    }
}

impl<'a> Machine<'a> {
    pub fn new(world: &'a World, graph: &'a Graph, standard: Serializer) -> Self {
        Self {
            world,
            graph,
            standard: Rc::new(standard),
            state: State { objects: [(STATICS, Rc::default())].into(), ..State::default() },
            ledger: Ledger::default(),
            made: Vec::new(),
            delegates: Vec::new(),
            sites: Vec::new(),
            steps: 0,
            idle_steps: 0,
            has_served: false,
            visited: HashSet::default(),
            last_id: STATICS,
        }
    }

    pub fn has_served(&self) -> bool {
        self.has_served
    }

    pub fn has_visited(&self, method: &Method) -> bool {
        self.visited.contains(&method.identity())
    }

    pub fn start(&mut self, method: &Method) {
        let count = method.parameter_types().len() + usize::from(!method.is_static());
        let before = self.state.clone();
        if self.enter(method, vec![Value::Unknown; count]).is_none() {
            self.state = before;
        }
    }

    pub fn start_perhaps(&mut self, method: &Method) {
        self.perhaps(|this| this.start(method));
    }

    /// A delegate that was stored where it could not be followed may still be run.
    pub fn finish(mut self) -> Startup {
        while let Some(method) = self.delegates.pop() {
            if !self.has_visited(&method) && !self.made.iter().any(|made| made.method == method) {
                self.start_perhaps(&method);
            }
        }
        Startup { is_found: self.has_served, events: self.ledger.into_events(&self.state.marks), made: self.made }
    }

    /// Does what may or may not happen.
    pub(super) fn perhaps(&mut self, work: impl FnOnce(&mut Self)) {
        let before = self.state.clone();
        work(self);
        self.steps += self.state.merge(&before) / 8;
    }

    pub(super) fn note(&mut self, effect: Effect) {
        self.note_if(effect, true);
    }

    pub(super) fn note_if(&mut self, effect: Effect, is_certain: bool) {
        if let Some(site) = self.sites.last() {
            self.ledger.note(effect, site, is_certain.then_some(&mut self.state.marks));
        }
    }

    pub(super) fn serve(&mut self) {
        self.has_served = true;
        self.state.marks.assume(Condition::Served);
    }

    pub(super) fn allocate(&mut self, object: Object) -> Value {
        self.last_id += 1;
        self.state.objects.insert(self.last_id, Rc::new(object));
        Value::Object(self.last_id)
    }

    pub(super) fn may_enter(&self, method: &Method) -> bool {
        self.sites.len() < MAX_DEPTH
            && self.sites.iter().filter(|site| site.0.id == method.id && site.0 == *method).count() < 2
    }

    /// Gives what the method returns, or `None` if no way through it does.
    pub(super) fn enter(&mut self, method: &Method, mut arguments: Vec<Value>) -> Option<Value> {
        self.visited.insert(method.identity());
        let body = method.module().body(method.id);
        let code = method.module().read(il::decode(&body)).unwrap_or_default();
        if code.is_empty() {
            return Some(Value::Unknown);
        }
        let locals =
            code.iter().filter(|each| matches!(each.opcode, op::STLOC | op::LDLOCA)).map(|each| each.operand + 1);
        let argument_count = arguments.len();
        arguments.resize(argument_count + locals.max().unwrap_or(0) as usize, Value::Unknown);
        self.steps += (code.len() + arguments.len()) / 8;
        self.allocate(Object { items: arguments, ..Object::default() });
        let mut frame = Frame { method, body: &body, variables: self.last_id, argument_count, stack: Vec::new() };

        self.sites.push(Site(method.clone(), 0));
        let exit = self.run(&mut frame, &code);
        self.sites.pop();
        let mut exit = exit?;
        self.state = exit.state;
        self.state.objects.remove(&frame.variables);
        Some(exit.stack.pop().unwrap_or_default())
    }

    fn take_way(&mut self, frame: &mut Frame<'_>) -> Way {
        Way { state: std::mem::take(&mut self.state), stack: std::mem::take(&mut frame.stack) }
    }

    fn run(&mut self, frame: &mut Frame<'_>, code: &[Instruction]) -> Option<Way> {
        const EXIT: u32 = u32::MAX;
        let mut pending = BTreeMap::from([(0, self.take_way(frame))]);
        let (mut loops, mut forks, mut endless) = (BTreeMap::<u32, Loop>::new(), 0, None);
        while let Some((start, way)) = pending.pop_first() {
            if start == EXIT {
                return Some(way);
            }
            (self.state, frame.stack) = (way.state, way.stack);
            let Ok(index) = code.binary_search_by_key(&start, |each| each.offset) else { continue };
            let waiting = pending.first_key_value().map_or(EXIT, |(offset, _)| *offset);
            let (from, targets) = self.run_block(frame, &code[index..], waiting);
            forks += usize::from(targets.len() > 1);
            let way = self.take_way(frame);
            self.steps += way.state.objects.len() * targets.len().saturating_sub(1) / 8;
            let ways = std::iter::repeat_n(way, targets.len());
            for (target, mut way) in targets.into_iter().zip(ways) {
                if target <= from {
                    loops.retain(|inner, _| !(target..from).contains(inner));
                    if !self.goes_round(loops.entry(from), &mut way, forks) {
                        endless = Some(Way { stack: Vec::new(), ..way });
                        continue;
                    }
                }
                match pending.get_mut(&target) {
                    Some(other) => self.steps += other.merge(&way),
                    None => drop(pending.insert(target, way)),
                }
            }
        }
        endless
    }

    /// Runs up to a jump, or up to the offset at which another way waits. Gives the last offset and the next ones.
    fn run_block(&mut self, frame: &mut Frame<'_>, code: &[Instruction], waiting: u32) -> (u32, Vec<u32>) {
        for (index, instruction) in code.iter().enumerate() {
            let (offset, next) = (instruction.offset, code.get(index + 1).map(|next| next.offset));
            self.steps += 1;
            if let Some(site) = self.sites.last_mut() {
                site.1 = offset;
            }
            if self.steps > MAX_STEPS {
                self.note(Effect::Gap(None, Gap::TooLong));
                return (offset, vec![u32::MAX]);
            }
            match self.step(frame, *instruction, next) {
                Flow::Next if next.is_some_and(|next| next < waiting) => {}
                Flow::Next => return (offset, Vec::from_iter(next)),
                Flow::Jump(targets) => return (offset, targets),
                Flow::Return => return (offset, vec![u32::MAX]),
                Flow::End => break,
            }
        }
        (0, Vec::new())
    }

    /// A loop whose course is not constant runs once more, with all that changes in it unknown.
    fn goes_round(
        &mut self,
        entry: std::collections::btree_map::Entry<'_, u32, Loop>,
        way: &mut Way,
        forks: usize,
    ) -> bool {
        let taken = entry.or_insert_with(|| Loop { rounds: 0, forks, way: way.clone(), is_widened: false });
        if taken.is_widened {
            return false;
        }
        let is_setup = self.sites.last().is_some_and(|site| self.graph.leads_to_setup(&site.0));
        taken.rounds += 1;
        taken.is_widened = taken.forks != forks || taken.rounds > if is_setup { MAX_ROUNDS } else { 8 };
        if taken.is_widened {
            self.steps += way.merge(&taken.way);
        }
        taken.way = way.clone();
        self.steps += way.state.objects.len() / 8;
        true
    }
}

impl Frame<'_> {
    pub fn pop(&mut self) -> Value {
        self.stack.pop().unwrap_or_default()
    }

    pub fn pop_many(&mut self, count: usize) -> Vec<Value> {
        let mut values = self.stack.split_off(self.stack.len().saturating_sub(count));
        values.resize(count, Value::Unknown);
        values
    }

    pub fn variable(&self, instruction: Instruction) -> Value {
        let first = if instruction.opcode >= op::LDLOC { self.argument_count } else { 0 };
        Value::Address(self.variables, Slot::Item(first + instruction.operand as usize))
    }
}
