//! Where a run starts, and what is done when no server is seen to start.

use super::{MAX_STEPS, Machine};
use crate::discovery::flow::domain::{Entry, Join, Role, State, Value};
use crate::discovery::flow::{Cause, Gap, Scope};
use crate::discovery::reflection::{Method, Ty};
use crate::metadata::ecma::Id;

impl Machine<'_> {
    pub fn run_program(&mut self) {
        let main = self.world.root.entry_point();
        for module in &self.graph.modules {
            // The first type of an assembly is `<Module>`, whose static constructor calls the module initializers.
            if let Some(initializer) = module.class(Id::new(1)).methods_named(".cctor").next() {
                self.run_initializer(&initializer);
            }
        }
        let initial = self.state.clone();
        if let Some(main) = &main {
            let arguments = main
                .parameter_types()
                .iter()
                .map(|ty| self.command_line(ty))
                .collect();
            self.run_root(main, arguments);
        }
        if !self.startup.servers.is_empty() || self.serve_fallback() {
            return;
        }
        // A framework that is not followed may call any method that nothing else calls.
        self.state = initial;
        let root = self.world.root.name.clone();
        let is_eligible = |method: &Method| {
            let is_conventional =
                method.is_virtual() || matches!(&*method.name(), ".ctor" | "ConfigureServices");
            let is_own = method.module().name == root;
            (is_own || (is_conventional && main.is_some())) && Some(method) != main.as_ref()
        };
        for method in self.graph.roots().into_iter().filter(is_eligible) {
            let count = method.signature().parameters.len() + usize::from(!method.is_static());
            let mut before = self.state.clone();
            self.run_root(&method, vec![Value::Unknown; count]);
            before.join(&self.state, Join::Paths);
            self.state = before;
        }
        self.registry.fallback = State::default();
        self.keep_for_fallback();
        if !self.serve_fallback() && main.is_some() && self.graph.mentions("AddMcpServer") {
            let mut server = self.blank_server(&Value::Null);
            let cause = if self.is_exhausted() {
                Cause::TooLong
            } else {
                Cause::NeverStarted
            };
            server.gaps.push(Gap {
                scope: Scope::Everything,
                cause,
                site: self.site(),
            });
            self.startup.servers.push(server);
        }
    }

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

    /// Keeps the current path, which is about to end, in case that no path is seen to start its server.
    pub fn keep_for_fallback(&mut self) {
        self.watch_live_servers();
        if self.startup.servers.is_empty() && self.state.is_reachable {
            let state = State {
                frames: Vec::new(),
                ..self.state.clone()
            };
            self.steps += self.registry.fallback.join(&state, Join::Paths).work;
        }
    }

    /// Starts the servers that the kept paths have set up. Tells whether there is any.
    fn serve_fallback(&mut self) -> bool {
        if self.startup.servers.is_empty() {
            self.state = std::mem::take(&mut self.registry.fallback);
            // The limit on steps is for the program's own code.
            self.step_limit = self
                .step_limit
                .max(self.steps + self.footprints.work + MAX_STEPS / 2);
            self.start_pending_servers();
        }
        !self.startup.servers.is_empty()
    }
}
