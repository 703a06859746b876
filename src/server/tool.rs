//! What a tool is made of.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use rmcp::model::JsonObject;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::reply::Reply;
use super::state::ServerState;
use super::{advice, arguments, schema};
use crate::runtime::model::Window;
use crate::runtime::session::Session;
use crate::support::sync::Cancel;
use crate::support::text::shorten;

/// The most items that one page may be asked for.
const MAX_PAGE: i64 = 1000;
/// An error is cut to this many characters if a warning follows it, so that the warning is not cut off.
const ERROR_BEFORE_WARNING: usize = 2000;

/// What a tool does to the world, for its annotations.
#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    ReadOnly,
    /// It changes the debugger's settings, and a second call changes nothing more.
    Setting,
    /// It lets the program run, or starts one.
    Runs,
    /// It may end a program or change its state.
    Destructive,
}

/// One call in progress, on a thread that may block.
pub struct Call<'a> {
    pub state: &'a ServerState,
    pub cancel: Cancel,
    /// Tells the client how many parts of the work are done, and how many there are.
    pub progress: Box<dyn Fn(usize, usize) + 'a>,
}

/// A tool's function, with its arguments and its result as JSON.
type JsonFunction = Box<dyn Fn(&Call<'_>, JsonObject) -> Result<Reply> + Send + Sync>;

pub struct Tool {
    pub name: &'static str,
    pub title: &'static str,
    pub description: &'static str,
    pub effect: Effect,
    pub arguments_schema: fn() -> JsonObject,
    pub result_schema: fn() -> JsonObject,
    /// Its description on a read-only server, if it only reads there although its effect says otherwise.
    description_for_dumps: Option<&'static str>,
    /// The names of its parameters, from its first call on.
    parameters: OnceLock<Vec<String>>,
    run: JsonFunction,
}

impl Tool {
    /// A tool whose text block is the JSON of its result. `names` holds its name, its title and its description.
    /// Its schemas are made from the types of `run`, and their doc comments become the descriptions.
    pub fn new<A: DeserializeOwned + JsonSchema + 'static, R: Serialize + JsonSchema + 'static>(
        names: [&'static str; 3],
        effect: Effect,
        run: fn(&Call<'_>, A) -> Result<R>,
    ) -> Self {
        Self::build(names, effect, run, None)
    }

    /// The same as [`Self::new`], for a tool whose text blocks `show` makes from its result.
    pub fn with_text<
        A: DeserializeOwned + JsonSchema + 'static,
        R: Serialize + JsonSchema + 'static,
    >(
        names: [&'static str; 3],
        effect: Effect,
        run: fn(&Call<'_>, A) -> Result<R>,
        show: fn(&R) -> Vec<String>,
    ) -> Self {
        Self::build(names, effect, run, Some(show))
    }

    fn build<A: DeserializeOwned + JsonSchema + 'static, R: Serialize + JsonSchema + 'static>(
        [name, title, description]: [&'static str; 3],
        effect: Effect,
        run: fn(&Call<'_>, A) -> Result<R>,
        show: Option<fn(&R) -> Vec<String>>,
    ) -> Self {
        let run = move |call: &Call<'_>, given| {
            let arguments = arguments::read(given, schema::of_arguments::<A>)?;
            let result = run(call, arguments)?;
            Ok(Reply {
                structured: serde_json::to_value(&result)?,
                texts: show.map(|show| show(&result)),
            })
        };
        Self {
            name,
            title,
            description,
            effect,
            arguments_schema: schema::of_arguments::<A>,
            result_schema: schema::of_result::<R>,
            description_for_dumps: None,
            parameters: OnceLock::new(),
            run: Box::new(run),
        }
    }

    /// Marks a tool that changes nothing when its session is a dump, with its description for that case.
    pub fn only_reading_dumps(self, description: &'static str) -> Self {
        Self {
            description_for_dumps: Some(description),
            ..self
        }
    }

    /// The tool as a read-only server offers it, if it does. Such a server cannot start a session on a program, so
    /// all of its sessions are dumps.
    pub fn for_read_only_server(self) -> Option<Self> {
        if self.effect == Effect::ReadOnly {
            return Some(self);
        }
        Some(Self {
            description: self.description_for_dumps?,
            effect: Effect::ReadOnly,
            ..self
        })
    }

    /// Runs the tool. Its result or its error also names any argument that it does not know, and says how to get
    /// any tool that it advises and the server lacks.
    pub fn call(&self, call: &Call<'_>, mut given: JsonObject) -> Result<Reply> {
        // Clients send null for what they mean to leave out.
        given.retain(|_, value| !value.is_null());
        let warning = arguments::unknown(&given, self.parameters());
        let with_note_on = |text: &str| {
            let note = call.state.absent_tools.note_on(text);
            let sentences = warning.into_iter().chain(note);
            sentences.reduce(|first, second| format!("{first} {second}"))
        };
        let error = match (self.run)(call, given) {
            Ok(reply) => {
                let warning = with_note_on(&reply.structured.to_string());
                return reply.finish(warning);
            }
            Err(cause) => advice::explain(&cause),
        };
        match with_note_on(&error) {
            None => bail!(error),
            Some(warning) => bail!(
                "{}\nWarning: {warning}",
                shorten(&error, ERROR_BEFORE_WARNING)
            ),
        }
    }

    fn parameters(&self) -> &[String] {
        self.parameters.get_or_init(|| {
            let schema = (self.arguments_schema)();
            match schema["properties"].as_object() {
                Some(properties) => properties.keys().cloned().collect(),
                None => Vec::new(),
            }
        })
    }
}

/// A result that is no object. The text block holds it bare, and the structured content under `result`.
#[derive(Serialize, JsonSchema)]
pub struct Bare<T> {
    result: T,
}

/// Wraps a result that is no object, ready to be returned from a tool's function.
pub fn bare<T>(result: T) -> Result<Bare<T>> {
    Ok(Bare { result })
}

/// A result of a few fixed words, and what the caller should know besides.
#[derive(Serialize, JsonSchema)]
pub struct Remark {
    pub result: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

impl Remark {
    /// The words are the first text block, and the message is the second.
    pub fn texts(&self) -> Vec<String> {
        let mut texts = vec![self.result.to_owned()];
        if let Some(message) = &self.message {
            texts.push(message.clone());
        }
        texts
    }
}

/// The arguments of a tool that has no parameters.
#[derive(Deserialize, JsonSchema)]
pub struct Nothing {}

/// The parameter that every tool on a session has.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct InSession {
    /// Default: the only session, or the last to stop.
    pub session_id: Option<String>,
}

impl Call<'_> {
    /// Passes on a reader's progress, and says whether its answer is still wanted.
    pub fn watch(&self, progress: Option<(usize, usize)>) -> bool {
        if let Some((done, total)) = progress {
            (self.progress)(done, total);
        }
        !self.cancel.is_cancelled()
    }

    /// The session that the arguments name, or else the default one.
    pub fn session(&self, named: &InSession) -> Result<Arc<Session>> {
        self.state.sessions.get(named.session_id.as_deref())
    }
}

/// The default of a numeric parameter, for serde and for the schema.
pub fn number<const N: i64>() -> i64 {
    N
}

/// The default of a parameter that is on unless it is turned off.
pub fn yes() -> bool {
    true
}

/// Checks the two parameters that choose a page. The names are theirs, for the error.
pub fn window(offset: i64, max: i64, [offset_name, max_name]: [&str; 2]) -> Result<Window> {
    ensure!(offset >= 0, "{offset_name} must not be negative");
    ensure!(
        (1..=MAX_PAGE).contains(&max),
        "{max_name} must be from 1 to {MAX_PAGE}"
    );
    Ok(Window {
        offset: offset as usize,
        max: max as usize,
    })
}

/// Checks the parameter `timeoutMs`.
pub fn timeout_of(milliseconds: i64) -> Result<Duration> {
    let milliseconds = u64::try_from(milliseconds).context("timeoutMs must not be negative")?;
    Ok(Duration::from_millis(milliseconds))
}
