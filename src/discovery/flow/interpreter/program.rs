//! Where a run starts, and what is done when no server is seen to start.

use super::calls::argument_count;
use super::code::static_constructor;
use super::limits::MAX_STEPS;
use super::machine::Machine;
use crate::discovery::flow::domain::{AbstractState, Entry, JoinKind, Role, Value};
use crate::discovery::flow::outcome::{Cause, Scope};
use crate::discovery::reflection::{Method, Ty};
use crate::metadata::ecma::Id;

impl Machine<'_> {
    /// Runs the module initializers and `Main`. If that starts no server, looks for one by other means.
    pub fn run_program(&mut self) {
        let main = self.world.root.entry_point();
        self.run_module_initializers();
        let initial = self.state.clone();
        if let Some(main) = &main {
            let mut arguments = Vec::new();
            for ty in main.parameter_types() {
                arguments.push(self.command_line(&ty));
            }
            self.run_root(main, arguments);
        }
        self.serve_fallback();
        if self.startup.is_found() {
            return;
        }

        self.state = initial;
        self.run_uncalled_methods(main.as_ref());
        self.registry.fallback = AbstractState::default();
        self.keep_for_fallback();
        self.serve_fallback();
        if !self.startup.is_found() && main.is_some() && self.graph.mentions("AddMcpServer") {
            self.add_unknown_server();
        }
    }

    fn run_module_initializers(&mut self) {
        for module in &self.graph.modules {
            // The first type of an assembly is `<Module>`, whose static constructor calls the module initializers.
            if let Some(initializer) = static_constructor(&module.class(Id::new(1))) {
                self.run_initializer(&initializer);
            }
        }
    }

    /// Perhaps runs each method that sets up a server and that nothing calls, as a framework that is not followed may.
    fn run_uncalled_methods(&mut self, main: Option<&Method>) {
        for method in self.graph.roots() {
            let is_conventional =
                method.is_virtual() || matches!(&*method.name(), ".ctor" | "ConfigureServices");
            let is_in_root = method.module().name == self.world.root.name;
            let may_be_called = is_in_root || (is_conventional && main.is_some());
            if !may_be_called || Some(&method) == main {
                continue;
            }
            let mut before = self.state.clone();
            self.run_root(&method, vec![Value::Unknown; argument_count(&method)]);
            before.join(&self.state, JoinKind::Paths);
            self.state = before;
        }
    }

    /// Records a server of which nothing is known, for a program that has the code for one and is not seen to start it.
    fn add_unknown_server(&mut self) {
        let cause = if self.is_exhausted() {
            Cause::TooLong
        } else {
            Cause::NeverStarted
        };
        let mut server = self.blank_server(&Value::Null);
        server.gaps.push(self.gap_here(Scope::Everything, cause));
        self.startup.servers.push(server);
    }

    /// Runs a method that nothing in the program calls.
    fn run_root(&mut self, method: &Method, arguments: Vec<Value>) {
        self.call_site.is_awaited = true;
        self.follow(method, arguments);
        self.keep_for_fallback();
    }

    /// The `args` of `Main`.
    pub fn command_line(&mut self, ty: &Ty) -> Value {
        let entries = match self.conditions.scenario {
            Some(scenario) => scenario
                .args
                .iter()
                .map(|argument| Entry::once(argument.as_str().into()))
                .collect(),
            None => vec![Entry::unknown()],
        };
        self.new_collection(Role::Array, Some(ty.clone()), entries)
    }

    /// Keeps the current path, which is about to end, in case no path is seen to start its server.
    pub fn keep_for_fallback(&mut self) {
        self.watch_live_servers();
        if self.startup.servers.is_empty() && self.state.is_reachable {
            let state = AbstractState {
                frames: Vec::new(),
                ..self.state.clone()
            };
            self.steps += self.registry.fallback.join(&state, JoinKind::Paths).work;
        }
    }

    /// Starts the servers that the kept paths have set up, unless a server has been seen to start.
    fn serve_fallback(&mut self) {
        if self.startup.is_found() {
            return;
        }
        self.state = std::mem::take(&mut self.registry.fallback);
        // The limit on steps is for the program's own code.
        self.step_limit = self.step_limit.max(self.total_steps() + MAX_STEPS / 2);
        self.start_pending_servers();
    }
}
