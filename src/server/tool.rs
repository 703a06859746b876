//! What a tool is made of.

use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use rmcp::model::JsonObject;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::reply::Reply;
use super::{State, arguments, schema};
use crate::runtime::model::Window;
use crate::runtime::session::Session;
use crate::support::sync::Cancel;
use crate::support::text::shorten;

const MAX_PAGE: i64 = 1000;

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
    pub state: &'a State,
    pub cancel: Cancel,
    /// Tells the client how far the work has come.
    pub progress: Box<dyn Fn(usize, usize) + 'a>,
}

type Run = Box<dyn Fn(&Call<'_>, JsonObject) -> Result<Reply> + Send + Sync>;

pub struct Tool {
    pub name: &'static str,
    pub title: &'static str,
    pub description: &'static str,
    pub effect: Effect,
    /// Of the arguments, and of the result.
    pub schemas: [fn() -> JsonObject; 2],
    /// The names of its parameters, from its first call on.
    parameters: OnceLock<Vec<String>>,
    run: Run,
}

impl Tool {
    /// Its text is its JSON.
    pub fn new<A: DeserializeOwned + JsonSchema + 'static, R: Serialize + JsonSchema + 'static>(
        names: [&'static str; 3],
        effect: Effect,
        run: fn(&Call<'_>, A) -> Result<R>,
    ) -> Self {
        Self::build(names, effect, run, None)
    }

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
            let result = run(call, arguments::read(given, schema::of_arguments::<A>)?)?;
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
            schemas: [schema::of_arguments::<A>, schema::of_result::<R>],
            parameters: OnceLock::new(),
            run: Box::new(run),
        }
    }

    /// Runs the tool. Its result or its error also names any argument that it does not know.
    pub fn call(&self, call: &Call<'_>, mut given: JsonObject) -> Result<Reply> {
        // Clients send null for what they mean to leave out.
        given.retain(|_, value| !value.is_null());
        let parameters = self.parameters.get_or_init(|| {
            let schema = self.schemas[0]();
            schema["properties"]
                .as_object()
                .into_iter()
                .flat_map(JsonObject::keys)
                .cloned()
                .collect()
        });
        let warning = arguments::unknown(&given, parameters);
        match ((self.run)(call, given), warning) {
            (Ok(reply), warning) => reply.finish(warning),
            (Err(cause), None) => Err(cause),
            (Err(cause), Some(warning)) => bail!(
                "{}\nWarning: {warning}",
                shorten(&format!("{cause:#}"), 2000)
            ),
        }
    }
}

/// A result that is no object. The text block holds it bare, and the structured content under `result`.
#[derive(Serialize, JsonSchema)]
pub struct Bare<T> {
    result: T,
}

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
        [self.result.to_owned()]
            .into_iter()
            .chain(self.message.clone())
            .collect()
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Nothing {}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct InSession {
    /// Default: the only session, or the last to stop.
    pub session_id: Option<String>,
}

impl Call<'_> {
    /// Passes on a reader's progress, and says whether its answer is still wanted.
    pub fn watch(&self, progress: Option<(usize, usize)>) -> bool {
        progress
            .into_iter()
            .for_each(|(done, total)| (self.progress)(done, total));
        !self.cancel.is_cancelled()
    }

    pub fn session(&self, named: &InSession) -> Result<std::sync::Arc<Session>> {
        self.state.sessions.get(named.session_id.as_deref())
    }
}

/// A default for serde and for the schema.
pub fn number<const N: i64>() -> i64 {
    N
}

pub fn yes() -> bool {
    true
}

/// `names` are those of the two parameters.
pub fn window(offset: i64, max: i64, names: [&str; 2]) -> Result<Window> {
    ensure!(offset >= 0, "{} must not be negative", names[0]);
    ensure!(
        (1..=MAX_PAGE).contains(&max),
        "{} must be from 1 to {MAX_PAGE}",
        names[1]
    );
    Ok(Window {
        offset: offset as usize,
        max: max as usize,
    })
}

pub fn timeout_of(milliseconds: i64) -> Result<Duration> {
    Ok(Duration::from_millis(
        u64::try_from(milliseconds).context("timeoutMs must not be negative")?,
    ))
}
