//! Lists and calls the tools for `rmcp`.

use std::sync::Arc;

use rmcp::model::{
    self, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::Value;

use super::tool::{Call, Effect, Tool};
use super::{INSTRUCTIONS, State};
use crate::support::sync::Cancel;
use crate::support::text::shorten;

const ERROR_LIMIT: usize = 4000;

#[derive(Clone)]
pub struct Handler {
    pub tools: Arc<[Tool]>,
    pub state: Arc<State>,
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("mcp-discover", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.tools.iter().map(listing).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let index = self.tools.iter().position(|tool| tool.name == request.name);
        let index =
            index.ok_or_else(|| ErrorData::invalid_params(format!("there is no tool `{}`", request.name), None))?;
        // Clients send null for what they mean to leave out.
        let mut arguments = request.arguments.unwrap_or_default();
        arguments.retain(|_, value| !value.is_null());

        let (handler, cancel) = (self.clone(), Cancel::default());
        let told = cancel.clone();
        let work = tokio::task::spawn_blocking(move || {
            (handler.tools[index].run)(&Call { state: &handler.state, cancel }, arguments.into())
        });
        let result = match context.ct.run_until_cancelled(work).await {
            Some(Ok(result)) => result.map_err(|cause| format!("{cause:#}")),
            Some(Err(_)) => Err("mcp-discover met an internal error; its log has the details".to_owned()),
            None => {
                told.cancel();
                Err("the call was cancelled".to_owned())
            }
        };
        Ok(result
            .map_or_else(
                |message| CallToolResult::error(vec![ContentBlock::text(shorten(&message, ERROR_LIMIT))]),
                success,
            )
            .into())
    }
}

fn listing(tool: &Tool) -> model::Tool {
    let hints = ToolAnnotations::new()
        .read_only(tool.effect == Effect::ReadOnly)
        .destructive(tool.effect == Effect::Destructive)
        .idempotent(matches!(tool.effect, Effect::ReadOnly | Effect::Setting))
        .open_world(false);
    let [arguments, result] = tool.schemas.map(|schema| Arc::new(schema()));
    model::Tool::new(tool.name, tool.description, arguments)
        .with_title(tool.title)
        .with_raw_output_schema(result)
        .with_annotations(hints)
}

fn success(structured: Value) -> CallToolResult {
    let bare = structured.as_object().filter(|object| object.len() == 1).and_then(|object| object.get("result"));
    let text = match bare.unwrap_or(&structured) {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    let mut result = CallToolResult::success(vec![ContentBlock::text(text)]);
    result.structured_content = Some(structured);
    result
}
