//! Servers that evaluate with the SDK's compiler, and without it.

use kit::Sdk;
use serde_json::{Value, json};

use super::client::Client;
use super::system;

/// What an evaluation may use.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tier {
    /// Our own evaluator, and the compiler for what that declines.
    Compiler,
    /// Our own evaluator, as on a machine with no SDK.
    Own,
    /// Our own evaluator, which may run no code.
    Hover,
}

/// The SDK that comes with a runtime.
pub fn sdk_of(runtime: u32) -> Sdk {
    match runtime {
        8 => Sdk::Eight,
        10 => Sdk::Ten,
        other => panic!("no SDK is installed for .NET {other}"),
    }
}

impl Tier {
    /// A server on a machine that has this runtime's SDK.
    pub fn client(self, runtime: u32) -> Client {
        let mut server = system::binary();
        sdk_of(runtime).configure(server.arg("debug"));
        if self == Self::Own {
            server.env("MCP_DISCOVER_COMPILER", "off");
        }
        Client::of(&server)
    }

    /// The result of an expression, or else the refusal.
    pub fn evaluate(self, client: &mut Client, expression: &str) -> Result<Value, String> {
        let context = if self == Self::Hover { "hover" } else { "repl" };
        let arguments = json!({"expression": expression, "context": context, "timeoutMs": 60_000});
        client.attempt("evaluate", arguments)
    }
}
