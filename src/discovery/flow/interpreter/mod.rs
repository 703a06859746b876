//! The abstract interpreter of IL (ECMA-335, partition III).

mod allocation;
mod arithmetic;
mod callbacks;
mod calls;
mod casts;
mod code;
mod control;
mod escape;
mod exceptions;
mod instructions;
mod loops;
mod memory;
mod program;
mod statics;

use std::rc::Rc;

use allocation::Allocator;
pub use arithmetic::is_same_reference;
pub use callbacks::methods_of;
pub use calls::Dispatch;
use code::Code;
pub use code::field_key;
pub use escape::Holder;
use escape::Outsiders;
use exceptions::Thrown;
use foldhash::HashMap;
pub use memory::part_of;

use super::domain::{Join, State, Value};
use super::footprint::Footprints;
use super::framework::{Concurrency, Enumerations};
use super::notes::{Ledger, Note};
use super::sdk::Registry;
use super::{Cause, Conditions, Gap, Graph, Scope, Site, Startup};
use crate::discovery::reflection::{Method, World};

/// The steps after which nothing more is run.
const MAX_STEPS: usize = 2_000_000;
/// The steps that are left for a prediction, once some limit has put everything in doubt.
const PREDICTION_STEPS: usize = 50_000;
/// The steps after which a method is run only if it can shape a server, or is tiny.
const THRIFTY_STEPS: usize = 60_000;
/// The rounds in which a repeated callback must stop changing the state.
const MAX_REPEATS: usize = 12;

pub struct Machine<'a> {
    pub world: &'a World,
    pub graph: &'a Graph,
    pub conditions: &'a Conditions<'a>,
    /// The state on the path that is being run.
    pub state: State,
    pub steps: usize,
    pub footprints: Footprints<'a>,
    pub registry: Registry,
    pub concurrency: Concurrency,
    pub enumerations: Enumerations,
    /// How deep the models have recursed, as into a query's source or a wrapper's item.
    pub nesting: usize,
    /// What is known of the call instruction that is being run.
    pub call_site: CallSite,
    /// Whether the run has had to assume what .NET does not fix, such as the order of a hash table.
    pub has_assumed: bool,
    /// Whether this is the run that assumes otherwise.
    pub is_second_run: bool,
    /// The running methods, the innermost last.
    activations: Vec<Activation>,
    /// The exceptions that the current instruction may throw, with the state that they leave.
    thrown: Option<Thrown>,
    /// How many of the running methods are inside a `try` with a `catch`.
    catchers: usize,
    /// The value of `steps` from which the current code is run thriftily.
    thrifty_from: usize,
    /// The steps after which this run stops.
    step_limit: usize,
    allocator: Allocator,
    outsiders: Outsiders,
    codes: HashMap<Method, Rc<Code>>,
    ledger: Ledger,
    startup: Startup,
}

struct Activation {
    /// The instruction that the method is at.
    site: Site,
    arguments: Vec<Value>,
    /// Whether its caller waits at once for the task that it returns.
    is_awaited: bool,
}

#[derive(Default)]
pub struct CallSite {
    /// Whether the code waits at once for the task that the call returns.
    pub is_awaited: bool,
    /// Whether the call is the `MoveNext` of a `foreach`.
    pub is_loop_condition: bool,
    /// Set by such a call: the state in which the element that it gave is not in the collection after all.
    pub without_element: Option<State>,
}

impl<'a> Machine<'a> {
    pub fn new(world: &'a World, graph: &'a Graph, conditions: &'a Conditions<'a>) -> Self {
        Self {
            world,
            graph,
            conditions,
            state: State {
                is_reachable: true,
                ..State::default()
            },
            steps: 0,
            footprints: Footprints::new(world, graph),
            registry: Registry::default(),
            concurrency: Concurrency::default(),
            enumerations: Enumerations::default(),
            nesting: 0,
            call_site: CallSite::default(),
            has_assumed: false,
            is_second_run: false,
            activations: Vec::new(),
            thrown: None,
            catchers: 0,
            thrifty_from: THRIFTY_STEPS,
            step_limit: MAX_STEPS,
            allocator: Allocator::default(),
            outsiders: Outsiders::default(),
            codes: HashMap::default(),
            ledger: Ledger::default(),
            startup: Startup::default(),
        }
    }

    pub fn finish(mut self) -> Startup {
        self.add_strays();
        Startup {
            events: self.ledger.into_events(),
            ..self.startup
        }
    }

    /// What has been learned so far.
    pub fn startup(&mut self) -> &mut Startup {
        &mut self.startup
    }

    /// The instruction that is being run. Outside any method, that is the start of the program's first.
    pub fn site(&self) -> Site {
        match self.activations.last() {
            Some(activation) => activation.site.clone(),
            None => Site {
                method: self.world.root.first_method(),
                offset: 0,
            },
        }
    }

    /// The instructions that the running methods are at, the innermost first.
    pub fn call_stack(&self) -> impl Iterator<Item = &Site> {
        self.activations
            .iter()
            .rev()
            .map(|activation| &activation.site)
    }

    /// Whether the caller of the innermost method waits at once for the task that it returns.
    pub fn is_method_awaited(&self) -> bool {
        self.activations
            .last()
            .is_none_or(|activation| activation.is_awaited)
    }

    pub fn note(&mut self, note: Note) {
        if self.state.is_reachable {
            let site = self.site();
            self.ledger.note(note, site, &mut self.state.marks);
        }
    }

    pub fn note_server_start(&mut self) {
        self.ledger.serve(&self.state.marks);
    }

    /// Puts something in doubt on every server.
    pub fn add_gap(&mut self, scope: Scope, cause: Cause) {
        let is_new = !self
            .startup
            .gaps
            .iter()
            .any(|gap| gap.scope == scope && gap.cause == cause);
        if self.state.is_reachable && is_new {
            let site = self.site();
            self.startup.gaps.push(Gap { scope, cause, site });
        }
    }

    /// A limit is reached, so nothing is known any more.
    pub fn give_up(&mut self) {
        self.add_gap(Scope::Everything, Cause::TooLong);
        if self.state.is_reachable {
            self.step_limit = self
                .step_limit
                .min(self.steps + self.footprints.work + PREDICTION_STEPS);
        }
    }

    pub fn is_exhausted(&self) -> bool {
        self.steps + self.footprints.work > self.step_limit
    }

    /// Whether the steps are used up, which is then noted as a doubt.
    pub fn stops_at_limit(&mut self) -> bool {
        let is_exhausted = self.is_exhausted();
        if is_exhausted {
            self.give_up();
        }
        is_exhausted
    }

    /// Ends the current path.
    pub fn halt(&mut self) -> Value {
        self.state = State::default();
        Value::Unknown
    }

    /// Runs each case on a path of its own, and joins the paths and what they give.
    pub fn fork<T>(
        &mut self,
        cases: impl IntoIterator<Item = T>,
        mut run: impl FnMut(&mut Self, T) -> Value,
    ) -> Value {
        // Past the limit everything is in doubt, so one case is enough for the prediction.
        let followed = if self.stops_at_limit() { 1 } else { usize::MAX };
        let mut cases = cases.into_iter().take(followed).peekable();
        let mut before = std::mem::take(&mut self.state);
        let (mut joined, mut result) = (State::default(), None::<Value>);
        while let Some(case) = cases.next() {
            self.steps += 1 + before.heap.page_count() / 8;
            self.state = if cases.peek().is_some() {
                before.clone()
            } else {
                std::mem::take(&mut before)
            };
            let value = run(self, case);
            if !self.state.is_reachable {
                continue;
            }
            result = Some(result.map_or_else(|| value.clone(), |earlier| earlier.or(&value)));
            if joined.is_reachable {
                self.steps += joined.join(&self.state, Join::Paths).work;
            } else {
                joined = std::mem::take(&mut self.state);
            }
        }
        self.state = joined;
        result.unwrap_or_default()
    }

    /// Runs `work` once for each value that `value` may be.
    pub fn for_each(
        &mut self,
        value: &Value,
        mut work: impl FnMut(&mut Self, &Value) -> Value,
    ) -> Value {
        match value {
            Value::OneOf(all) => self.fork(all.iter(), work),
            _ => work(self, value),
        }
    }

    /// Does what may or may not happen.
    pub fn perhaps(&mut self, mut work: impl FnMut(&mut Self)) {
        self.fork([true, false], |machine, happens| {
            if happens {
                work(machine);
            }
            Value::Unknown
        });
    }

    /// Does what happens if a condition holds.
    pub fn when(&mut self, condition: Option<bool>, mut work: impl FnMut(&mut Self)) {
        match condition {
            Some(true) => work(self),
            Some(false) => {}
            None => self.perhaps(work),
        }
    }

    /// Does what may happen any number of times, none included.
    pub fn repeat(&mut self, why: Join, mut work: impl FnMut(&mut Self)) {
        for _ in 0..MAX_REPEATS {
            if self.stops_at_limit() {
                return;
            }
            let mut before = self.state.clone();
            work(self);
            let joined = before.join(&self.state, why);
            self.state = before;
            self.steps += joined.work;
            if !joined.has_grown {
                return;
            }
        }
        self.give_up();
    }
}
