//! Gives the tools, prompts and skills to `rmcp`.

use std::cell::Cell;
use std::sync::Arc;
use std::time::Instant;

use rmcp::model::{
    self, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock,
    GetPromptRequestParams, GetPromptResponse, GetPromptResult, Implementation, ListPromptsResult,
    ListResourcesResult, ListToolsResult, PaginatedRequestParams, ProgressNotificationParam,
    PromptMessage, ReadResourceRequestParams, ReadResourceResponse, ReadResourceResult, Resource,
    ResourceContents, Role, ServerCapabilities, ServerConfig, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};

use super::http::Caller;
use super::prompts::Prompt;
use super::reply::Reply;
use super::tool::{Call, Effect, Tool};
use super::{INSTRUCTIONS, State};
use crate::client::skills::SKILL_FILES;
use crate::support::sync::{Cancel, Locked};
use crate::support::text::shorten;

const SKILL_SCHEME: &str = "skill://";
const MARKDOWN: &str = "text/markdown";
const NAME_LIMIT: usize = 128;
const ERROR_LIMIT: usize = 4000;

#[derive(Clone)]
pub struct Handler {
    pub tools: Arc<[Tool]>,
    pub prompts: &'static [Prompt],
    pub state: Arc<State>,
}

impl Handler {
    pub fn position(&self, name: &str) -> Option<usize> {
        self.tools
            .iter()
            .position(|tool| tool.name == name || (name, tool.name) == super::sdk::ALIAS)
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(
            ServerCapabilities::builder()
                .enable_prompts()
                .enable_resources()
                .enable_tools()
                .build(),
        )
        .with_server_info(Implementation::new(
            "mcp-discover",
            env!("CARGO_PKG_VERSION"),
        ))
        .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(
            self.tools.iter().map(listing).collect(),
        ))
    }

    async fn list_prompts(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListPromptsResult, ErrorData> {
        Ok(ListPromptsResult::with_all_items(
            self.prompts.iter().map(Prompt::listing).collect(),
        ))
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<GetPromptResponse, ErrorData> {
        let prompt = self
            .prompts
            .iter()
            .find(|prompt| prompt.name == request.name);
        let prompt = prompt.ok_or_else(|| {
            ErrorData::invalid_params(
                format!(
                    "there is no prompt `{}`",
                    shorten(&request.name, NAME_LIMIT)
                ),
                None,
            )
        })?;
        let text = prompt.fill(&request.arguments.unwrap_or_default());
        Ok(GetPromptResult::new(vec![PromptMessage::new_text(Role::User, text)]).into())
    }

    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListResourcesResult, ErrorData> {
        let resource = |(path, text): &(&str, &str)| {
            let about = text
                .lines()
                .find_map(|line| line.strip_prefix("description: "));
            Resource::new(format!("{SKILL_SCHEME}{path}"), *path)
                .with_description(about.unwrap_or("The form of the skill's closing summary."))
                .with_mime_type(MARKDOWN)
        };
        Ok(ListResourcesResult::with_all_items(
            SKILL_FILES.iter().map(resource).collect(),
        ))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let file = SKILL_FILES
            .iter()
            .find(|(path, _)| request.uri.strip_prefix(SKILL_SCHEME) == Some(path));
        let (_, text) = file.ok_or_else(|| {
            ErrorData::resource_not_found(
                format!(
                    "there is no resource `{}`",
                    shorten(&request.uri, NAME_LIMIT)
                ),
                None,
            )
        })?;
        Ok(ReadResourceResult::new(vec![
            ResourceContents::text(*text, request.uri).with_mime_type(MARKDOWN),
        ])
        .into())
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let caller = context
            .extensions
            .get::<hyper::http::request::Parts>()
            .and_then(|parts| parts.extensions.get::<Caller>());
        let (started, from) = (
            Instant::now(),
            caller.map(|caller| format!(" from {}", caller.0)),
        );
        // Over stdio there is one caller, who needs no record of its own calls.
        let level = if from.is_some() {
            log::Level::Info
        } else {
            log::Level::Debug
        };
        let record = |outcome: &str| {
            let (name, from) = (
                shorten(&request.name, NAME_LIMIT),
                from.as_deref().unwrap_or_default(),
            );
            log::log!(
                level,
                "{name}{from}: {outcome} in {} ms",
                started.elapsed().as_millis()
            );
        };
        let Some(index) = self.position(&request.name) else {
            record("unknown");
            return Err(ErrorData::invalid_params(
                format!("there is no tool `{}`", shorten(&request.name, NAME_LIMIT)),
                None,
            ));
        };
        let arguments = request.arguments.unwrap_or_default();

        let (handler, cancel) = (self.clone(), Cancel::default());
        let (told, progress) = (cancel.clone(), progress_to(&context));
        let work = tokio::task::spawn_blocking(move || {
            handler.tools[index].call(
                &Call {
                    state: &handler.state,
                    cancel,
                    progress: Box::new(progress),
                },
                arguments,
            )
        });
        let result = match context.ct.run_until_cancelled(work).await {
            Some(Ok(result)) => result.map_err(|cause| format!("{cause:#}")),
            Some(Err(_)) => {
                Err("mcp-discover met an internal error; its log has the details".to_owned())
            }
            None => {
                told.cancel();
                Err("the call was cancelled".to_owned())
            }
        };
        record(if result.is_ok() { "done" } else { "failed" });
        let failure = |message: String| {
            CallToolResult::error(vec![ContentBlock::text(shorten(&message, ERROR_LIMIT))])
        };
        let mut answer = result.map_or_else(failure, success);
        answer.content.extend(
            self.state
                .caveat
                .locked()
                .take()
                .map(|caveat| ContentBlock::text(format!("Note: {caveat}."))),
        );
        Ok(answer.into())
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

fn success(reply: Reply) -> CallToolResult {
    let mut result = CallToolResult::success(
        reply
            .text_blocks()
            .into_iter()
            .map(ContentBlock::text)
            .collect(),
    );
    result.structured_content = Some(reply.structured);
    result
}

/// Work has several stages, and a client's number must only rise: so that counts, and the message has the share.
fn progress_to(context: &RequestContext<RoleServer>) -> impl Fn(usize, usize) + Send + use<> {
    let (token, peer) = (context.meta.get_progress_token(), context.peer.clone());
    let (runtime, sent) = (tokio::runtime::Handle::current(), Cell::new(0.0));
    move |done, total| {
        let Some(token) = token.clone() else { return };
        sent.set(sent.get() + 1.0);
        let notice = ProgressNotificationParam::new(token, sent.get())
            .with_message(format!("{done} of {total} parts read"));
        let _only_a_courtesy = runtime.block_on(peer.notify_progress(notice));
    }
}
