//! The server's tools, called from this process.

use anyhow::{Context, Result};
use serde_json::Value;

use super::handler::Handler;
use super::offer::Offer;
use super::tool::{Call, Effect, Tool};
use crate::client::ask::{ToolInfo, Toolbox};
use crate::support::sync::Cancel;

/// A server with no transport. When it is dropped, launched programs are ended and attached ones let go.
pub struct Local(Handler);

impl Local {
    pub fn new(offer: &Offer) -> Self {
        Self(offer.handler())
    }
}

impl Toolbox for Local {
    fn tools(&self) -> Vec<ToolInfo> {
        let info = |tool: &Tool| ToolInfo {
            name: tool.name,
            description: tool.description,
            parameters: (tool.arguments_schema)().into(),
            only_reads: tool.effect == Effect::ReadOnly,
        };
        self.0.tools.iter().map(info).collect()
    }

    fn call(&self, name: &str, arguments: Value) -> Result<String> {
        let index = self.0.position(name).context("there is no such tool")?;
        let tool = &self.0.tools[index];
        let call = Call {
            state: &self.0.state,
            cancel: Cancel::default(),
            progress: Box::new(|_, _| {}),
        };
        let arguments = serde_json::from_value(arguments).context("wrong arguments")?;
        Ok(tool.call(&call, arguments)?.text_blocks().join("\n"))
    }
}

impl Drop for Local {
    fn drop(&mut self) {
        self.0.state.sessions.stop_all();
    }
}
