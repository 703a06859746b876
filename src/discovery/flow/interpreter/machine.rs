//! The interpreter's own data, and what it records as it runs. The other files add their methods to [`Machine`].

use std::rc::Rc;

use foldhash::HashMap;

use super::allocator::Allocator;
use super::code::Code;
use super::concurrency::Concurrency;
use super::limits::{EAGER_STEPS, MAX_STEPS, PREDICTION_STEPS};
use super::outsiders::Outsiders;
use super::registry::Registry;
use super::thrown::Thrown;
use crate::discovery::flow::conditions::Conditions;
use crate::discovery::flow::domain::{AbstractState, ObjectId, Value};
use crate::discovery::flow::footprint::Footprints;
use crate::discovery::flow::graph::Graph;
use crate::discovery::flow::notes::{Note, NoteLog};
use crate::discovery::flow::outcome::{Cause, Gap, Scope, Site};
use crate::discovery::flow::startup::Startup;
use crate::discovery::reflection::{Method, World};

/// The abstract interpreter, for one run of a program's start-up code.
pub struct Machine<'a> {
    pub world: &'a World,
    pub graph: &'a Graph,
    pub conditions: &'a Conditions<'a>,
    /// The abstract state on the path that is being run.
    pub state: AbstractState,
    /// The steps that have been spent so far.
    pub steps: usize,
    pub footprints: Footprints<'a>,
    pub registry: Registry,
    pub concurrency: Concurrency,
    /// The enumerators that are at an entry which may be there many times.
    pub repetitions: HashMap<ObjectId, Repetition>,
    /// How deep the models have recursed, as into a query's source or a wrapper's item.
    pub nesting: usize,
    /// What is known of the call instruction that is being run.
    pub call_site: CallSite,
    /// Whether the run has had to assume what .NET does not fix, such as the order of a hash table.
    pub has_assumed: bool,
    /// Whether this is the run that assumes otherwise.
    pub is_second_run: bool,
    /// The running methods, the innermost last.
    pub(super) activations: Vec<Activation>,
    /// The exceptions that the current instruction may throw, with the state that they leave.
    pub(super) thrown: Option<Thrown>,
    /// How many of the running methods are inside a `try` with a `catch`.
    pub(super) catchers: usize,
    /// The value of `steps` up to which every method is run, whether or not it can shape a server.
    pub(super) eager_until: usize,
    /// The steps after which this run stops.
    pub(super) step_limit: usize,
    pub(super) allocator: Allocator,
    pub(super) outsiders: Outsiders,
    /// The decoded body of each method that has been entered.
    pub(super) codes: HashMap<Method, Rc<Code>>,
    note_log: NoteLog,
    /// What has been learned so far.
    pub startup: Startup,
}

/// One call of a method that is running.
pub(super) struct Activation {
    /// The instruction that the method is at.
    pub site: Site,
    pub arguments: Vec<Value>,
    /// Whether its caller waits at once for the task that it returns.
    pub is_awaited: bool,
}

/// How far a `foreach` has got with an entry that may be in its collection many times.
pub struct Repetition {
    /// The abstract state before the last round.
    pub before: AbstractState,
    pub rounds: usize,
}

/// What the code around a call instruction tells about the call.
#[derive(Default)]
pub struct CallSite {
    /// Whether the code waits at once for the task that the call returns.
    pub is_awaited: bool,
    /// Whether the call is the `MoveNext` of a `foreach`.
    pub is_loop_condition: bool,
    /// Set by a `MoveNext` whose element is not certain: the state in which that element is not there after all.
    pub without_element: Option<AbstractState>,
}

impl<'a> Machine<'a> {
    pub fn new(world: &'a World, graph: &'a Graph, conditions: &'a Conditions<'a>) -> Self {
        Self {
            world,
            graph,
            conditions,
            state: AbstractState {
                is_reachable: true,
                ..AbstractState::default()
            },
            steps: 0,
            footprints: Footprints::new(world, graph),
            registry: Registry::default(),
            concurrency: Concurrency::default(),
            repetitions: HashMap::default(),
            nesting: 0,
            call_site: CallSite::default(),
            has_assumed: false,
            is_second_run: false,
            activations: Vec::new(),
            thrown: None,
            catchers: 0,
            eager_until: EAGER_STEPS,
            step_limit: MAX_STEPS,
            allocator: Allocator::default(),
            outsiders: Outsiders::default(),
            codes: HashMap::default(),
            note_log: NoteLog::default(),
            startup: Startup::default(),
        }
    }

    /// Ends the run, and returns what it has learned.
    pub fn finish(mut self) -> Startup {
        self.add_strays();
        Startup {
            exposed_types: self.registry.exposed_types,
            events: self.note_log.into_events(),
            ..self.startup
        }
    }

    /// The instruction that is being run. Outside any method, that is the start of the program's first method.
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

    /// Records that the current instruction does something that `check` asks about.
    pub fn note(&mut self, note: Note) {
        if self.state.is_reachable {
            let site = self.site();
            self.note_log.note(note, site, &mut self.state.notes);
        }
    }

    /// Records that the current path starts a server.
    pub fn note_server_start(&mut self) {
        self.note_log.serve(&self.state.notes);
    }

    /// A gap that the current instruction causes.
    pub fn gap_here(&self, scope: Scope, cause: Cause) -> Gap {
        Gap {
            scope,
            cause,
            site: self.site(),
        }
    }

    /// Puts something in doubt on every server.
    pub fn add_gap(&mut self, scope: Scope, cause: Cause) {
        let is_known = self
            .startup
            .gaps
            .iter()
            .any(|gap| gap.scope == scope && gap.cause == cause);
        if self.state.is_reachable && !is_known {
            self.startup.gaps.push(self.gap_here(scope, cause));
        }
    }

    /// Puts everything in doubt because a limit is reached, and leaves only enough steps for a prediction.
    pub fn give_up(&mut self) {
        self.add_gap(Scope::Everything, Cause::TooLong);
        if self.state.is_reachable {
            self.step_limit = self.step_limit.min(self.total_steps() + PREDICTION_STEPS);
        }
    }

    /// The steps that have been spent on running code and on working out footprints.
    pub(super) fn total_steps(&self) -> usize {
        self.steps + self.footprints.work
    }

    /// Whether the steps are used up.
    pub fn is_exhausted(&self) -> bool {
        self.total_steps() > self.step_limit
    }

    /// Gives up if the steps are used up, and returns whether they are.
    pub fn stops_at_limit(&mut self) -> bool {
        let is_exhausted = self.is_exhausted();
        if is_exhausted {
            self.give_up();
        }
        is_exhausted
    }
}
