//! What a caller can choose about reading a contract.

use crate::discovery::scenario::Scenario;

/// How a contract is read, and what is gathered besides.
#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    /// The revision of MCP that the client asks for. A server that is older speaks its own newest.
    pub protocol: Option<&'static str>,
    /// The arguments and variables that the server is started with. Without a scenario they may be anything.
    pub scenario: Option<&'a Scenario>,
    /// Whether to gather what `check` needs.
    pub facts: bool,
    /// Whether to note how the server binds each method's parameters, for the details of a scan.
    pub bindings: bool,
}
