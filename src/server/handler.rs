//! Gives the tools, prompts and skills to `rmcp`.

use std::cell::Cell;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Instant;

use rmcp::model::{
    self, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock,
    GetPromptRequestParams, GetPromptResponse, GetPromptResult, Implementation, JsonObject,
    ListPromptsResult, ListResourcesResult, ListToolsResult, PaginatedRequestParams,
    ProgressNotificationParam, PromptMessage, ReadResourceRequestParams, ReadResourceResponse,
    ReadResourceResult, Resource, ResourceContents, Role, ServerCapabilities, ServerConfig,
    ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::json;

use super::absent::AbsentTools;
use super::prompts::Prompt;
use super::reply::Reply;
use super::schema;
use super::sdk::{INFO_TOOL, INFO_TOOL_ALIAS};
use super::state::ServerState;
use super::tool::{Call, Effect, Tool};
use crate::client::skills::SKILL_FILES;
use crate::support::sync::{Cancel, Locked};
use crate::support::text::shorten;

const SKILL_SCHEME: &str = "skill://";
const MARKDOWN: &str = "text/markdown";
/// The most characters of a name from the client that are repeated, and the most of an error.
const NAME_LIMIT: usize = 128;
const ERROR_LIMIT: usize = 4000;

/// Who made a request, for the log. The HTTP transport puts it into the request's extensions.
#[derive(Clone, Copy)]
pub struct Caller(pub SocketAddr);

/// Answers MCP's requests. Its clones share one state.
#[derive(Clone)]
pub struct Handler {
    pub tools: Arc<[Tool]>,
    pub instructions: &'static str,
    /// Whether the tools' schemas leave out what tells a model nothing.
    pub is_brief: bool,
    pub prompts: &'static [Prompt],
    pub state: Arc<ServerState>,
}

impl Handler {
    /// The index of the tool that has this name or alias.
    pub fn position(&self, name: &str) -> Option<usize> {
        let name = if name == INFO_TOOL_ALIAS {
            INFO_TOOL
        } else {
            name
        };
        self.tools.iter().position(|tool| tool.name == name)
    }

    /// Runs a tool on a thread that may block, and gives its reply or the text of its error.
    /// If the client cancels the call, the tool is told so and is not waited for.
    async fn run_tool(
        &self,
        index: usize,
        arguments: JsonObject,
        context: &RequestContext<RoleServer>,
    ) -> Result<Reply, String> {
        let handler = self.clone();
        let cancel = Cancel::default();
        let tools_cancel = cancel.clone();
        let progress = progress_to(context);
        let work = tokio::task::spawn_blocking(move || {
            let call = Call {
                state: &handler.state,
                cancel: tools_cancel,
                progress: Box::new(progress),
            };
            handler.tools[index].call(&call, arguments)
        });
        match context.ct.run_until_cancelled(work).await {
            Some(Ok(result)) => result.map_err(|cause| format!("{cause:#}")),
            Some(Err(_)) => {
                Err("mcp-discover met an internal error; its log has the details".to_owned())
            }
            None => {
                cancel.cancel();
                Err("the call was cancelled".to_owned())
            }
        }
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder()
            .enable_prompts()
            .enable_resources()
            .enable_tools()
            .build();
        let identity = Implementation::new("mcp-discover", env!("CARGO_PKG_VERSION"));
        ServerConfig::new(capabilities)
            .with_server_info(identity)
            .with_instructions(self.state.absent_tools.annotated(self.instructions))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let listed = |tool| listing(tool, &self.state.absent_tools, self.is_brief);
        Ok(ListToolsResult::with_all_items(
            self.tools.iter().map(listed).collect(),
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
        let mut prompts = self.prompts.iter();
        let Some(prompt) = prompts.find(|prompt| prompt.name == request.name) else {
            return Err(ErrorData::invalid_params(
                there_is_no("prompt", &request.name),
                None,
            ));
        };
        let text = prompt.fill(&request.arguments.unwrap_or_default());
        let text = self.state.absent_tools.annotated(&text);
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
        let wanted = request.uri.strip_prefix(SKILL_SCHEME);
        let Some((_, text)) = SKILL_FILES.iter().find(|(path, _)| wanted == Some(path)) else {
            return Err(ErrorData::resource_not_found(
                there_is_no("resource", &request.uri),
                None,
            ));
        };
        let text = self.state.absent_tools.annotated(text);
        let contents = ResourceContents::text(text, request.uri).with_mime_type(MARKDOWN);
        Ok(ReadResourceResult::new(vec![contents]).into())
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let record = CallRecord::begin(&request.name, &context);
        let Some(index) = self.position(&request.name) else {
            record.log("unknown");
            let mut message = there_is_no("tool", &request.name);
            if let Some(note) = self.state.absent_tools.note_for(&request.name) {
                message = format!("{message}. {note}");
            }
            return Err(ErrorData::invalid_params(message, None));
        };
        let arguments = request.arguments.unwrap_or_default();
        let mut result = match self.run_tool(index, arguments, &context).await {
            Ok(reply) => {
                record.log("done");
                success(reply)
            }
            Err(message) => {
                record.log("failed");
                CallToolResult::error(vec![ContentBlock::text(shorten(&message, ERROR_LIMIT))])
            }
        };
        let caveat = self.state.caveat.locked().take();
        if let Some(caveat) = caveat {
            result
                .content
                .push(ContentBlock::text(format!("Note: {caveat}.")));
        }
        Ok(result.into())
    }
}

fn there_is_no(kind: &str, name: &str) -> String {
    format!("there is no {kind} `{}`", shorten(name, NAME_LIMIT))
}

/// What the log says of one call to a tool.
struct CallRecord {
    name: String,
    /// It is known only over HTTP.
    caller: Option<Caller>,
    started: Instant,
}

impl CallRecord {
    fn begin(name: &str, context: &RequestContext<RoleServer>) -> Self {
        let http_request = context.extensions.get::<hyper::http::request::Parts>();
        Self {
            name: shorten(name, NAME_LIMIT),
            caller: http_request.and_then(|request| request.extensions.get().copied()),
            started: Instant::now(),
        }
    }

    fn log(&self, outcome: &str) {
        let name = &self.name;
        let elapsed = self.started.elapsed().as_millis();
        match self.caller {
            Some(Caller(address)) => log::info!("{name} from {address}: {outcome} in {elapsed} ms"),
            // Over stdio there is one caller, who needs no record of its own calls.
            None => log::debug!("{name}: {outcome} in {elapsed} ms"),
        }
    }
}

/// A tool as `tools/list` gives it.
fn listing(tool: &Tool, absent: &AbsentTools, is_brief: bool) -> model::Tool {
    let hints = ToolAnnotations::new()
        .read_only(tool.effect == Effect::ReadOnly)
        .destructive(tool.effect == Effect::Destructive)
        .idempotent(matches!(tool.effect, Effect::ReadOnly | Effect::Setting))
        .open_world(false);
    let mut arguments = (tool.arguments_schema)();
    if is_brief {
        schema::drop_null_defaults(&mut arguments);
    }
    let all_text = format!("{} {}", tool.description, json!(arguments));
    let description = match absent.note_on(&all_text) {
        Some(note) => format!("{} {note}", tool.description),
        None => tool.description.to_owned(),
    };
    let result = Arc::new((tool.result_schema)());
    model::Tool::new(tool.name, description, Arc::new(arguments))
        .with_title(tool.title)
        .with_raw_output_schema(result)
        .with_annotations(hints)
}

fn success(reply: Reply) -> CallToolResult {
    let blocks = reply.text_blocks().into_iter().map(ContentBlock::text);
    let mut result = CallToolResult::success(blocks.collect());
    result.structured_content = Some(reply.structured);
    result
}

/// A function that sends progress to the client, if the client has asked for that.
///
/// Work has several stages, and the number that a client gets must only rise. So that number counts the
/// notifications, and the message says how much is done.
fn progress_to(context: &RequestContext<RoleServer>) -> impl Fn(usize, usize) + Send + use<> {
    let token = context.meta.get_progress_token();
    let peer = context.peer.clone();
    let runtime = tokio::runtime::Handle::current();
    let sent = Cell::new(0.0);
    move |done, total| {
        let Some(token) = token.clone() else { return };
        sent.set(sent.get() + 1.0);
        let notice = ProgressNotificationParam::new(token, sent.get())
            .with_message(format!("{done} of {total} parts read"));
        let _only_a_courtesy = runtime.block_on(peer.notify_progress(notice));
    }
}
