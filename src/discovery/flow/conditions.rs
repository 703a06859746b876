//! The inputs of a run other than the program itself.

use std::rc::Rc;

use crate::discovery::naming::Naming;
use crate::discovery::scenario::Scenario;
use crate::discovery::schema::Serializer;

/// What decides a run besides the program's code.
#[derive(Clone)]
pub struct Conditions<'a> {
    /// Without a scenario, the arguments, the environment and the configuration may be anything.
    pub scenario: Option<&'a Scenario>,
    /// The SDK's own serializer options.
    pub serializer: Rc<Serializer>,
    /// How the SDK derives an item's name from its method's.
    pub naming: Naming,
    /// Whether the SDK's HTTP transport keeps no sessions unless it is told to.
    pub is_stateless_by_default: bool,
    /// Whether logging is modelled. Such a run takes the server to start as usual, and so gives no contract.
    pub models_logging: bool,
}

impl Conditions<'_> {
    /// Whether the server is taken to start in its build folder, and so to read the files there.
    pub fn knows_files(&self) -> bool {
        self.scenario.is_some() || self.models_logging
    }
}
