//! What a tool is made of.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rmcp::model::JsonObject;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{State, schema};
use crate::runtime::model::Window;
use crate::runtime::session::Session;
use crate::support::sync::Cancel;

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

/// A result, and its text blocks.
pub struct Reply {
    pub structured: Value,
    pub texts: Vec<String>,
}

type Run = Box<dyn Fn(&Call<'_>, Value) -> Result<Reply> + Send + Sync>;

pub struct Tool {
    pub name: &'static str,
    pub title: &'static str,
    pub description: &'static str,
    pub effect: Effect,
    /// Of the arguments, and of the result.
    pub schemas: [fn() -> JsonObject; 2],
    pub run: Run,
}

impl Tool {
    /// Its text is its JSON.
    pub fn new<A: DeserializeOwned + JsonSchema + 'static, R: Serialize + JsonSchema + 'static>(
        names: [&'static str; 3],
        effect: Effect,
        run: fn(&Call<'_>, A) -> Result<R>,
    ) -> Self {
        Self::with_text(names, effect, run, |result| {
            let whole = serde_json::json!(result);
            let bare = whole.as_object().filter(|object| object.len() == 1).and_then(|object| object.get("result"));
            let shown = bare.unwrap_or(&whole);
            vec![shown.as_str().map_or_else(|| shown.to_string(), str::to_owned)]
        })
    }

    pub fn with_text<A: DeserializeOwned + JsonSchema + 'static, R: Serialize + JsonSchema + 'static>(
        [name, title, description]: [&'static str; 3],
        effect: Effect,
        run: fn(&Call<'_>, A) -> Result<R>,
        show: fn(&R) -> Vec<String>,
    ) -> Self {
        let run = move |call: &Call<'_>, arguments| {
            let result = run(call, serde_json::from_value(arguments).context("wrong arguments")?)?;
            Ok(Reply { structured: serde_json::to_value(&result)?, texts: show(&result) })
        };
        Self {
            name,
            title,
            description,
            effect,
            schemas: [schema::of_arguments::<A>, schema::of_result::<R>],
            run: Box::new(run),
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
        progress.into_iter().for_each(|(done, total)| (self.progress)(done, total));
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
    ensure!((1..=MAX_PAGE).contains(&max), "{} must be from 1 to {MAX_PAGE}", names[1]);
    Ok(Window { offset: offset as usize, max: max as usize })
}

pub fn patience(milliseconds: i64) -> Result<Duration> {
    Ok(Duration::from_millis(u64::try_from(milliseconds).context("timeoutMs must not be negative")?))
}
