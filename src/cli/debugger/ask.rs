//! `mcp-discover ask`.

use std::io::IsTerminal;
use std::time::Duration;

use anyhow::Result;
use clap::{Args, ValueHint};
use serde_json::{Value, json};

use crate::cli::console::{self, Format, FormatArguments};
use crate::cli::outcome::Outcome;
use crate::client::ask::{Audience, Chat, Endpoint};
use crate::server::{Local, Offer, Toolset};
use crate::support::escape;

#[derive(Args)]
#[command(after_help = "OpenAI__ApiKey is sent as the bearer token, if it is set.")]
pub struct Arguments {
    question: Vec<String>,
    /// An OpenAI-compatible server; the default is LM Studio's
    #[arg(long, value_name = "URL", value_hint = ValueHint::Url, env = "OpenAI__Endpoint", default_value = "http://127.0.0.1:1234/v1")]
    endpoint: String,
    /// [default: the first that the server lists]
    #[arg(long, env = "OpenAI__Model")]
    model: Option<String>,
    /// The toolsets that the model gets, with commas between
    #[arg(
        long,
        value_enum,
        value_delimiter = ',',
        ignore_case = true,
        value_name = "NAMES",
        default_value = "sdk"
    )]
    toolsets: Vec<Toolset>,
    /// How long the model may take for one question; 0 for no limit
    #[arg(long, value_name = "SECONDS", default_value_t = 300)]
    timeout: u32,
    #[command(flatten)]
    format: FormatArguments,
}

#[derive(Default)]
struct Terminal {
    streams: bool,
    answer: String,
    calls: Vec<Value>,
}

impl Terminal {
    fn end_line(&mut self) {
        if !self.answer.is_empty() && !self.answer.ends_with('\n') {
            self.hear("\n");
        }
    }
}

impl Audience for Terminal {
    fn hear(&mut self, text: &str) {
        self.answer += text;
        if self.streams {
            let lines: Vec<_> = text
                .replace('\r', "")
                .replace('\t', "    ")
                .split('\n')
                .map(escape::line)
                .collect();
            let _the_reader_may_be_gone = console::print_bytes(lines.join("\n").as_bytes());
        }
    }

    fn allows(&mut self, name: &str, arguments: &Value, must_ask: bool) -> bool {
        self.end_line();
        console::log("call", &format!("{name} {arguments}"));
        let is_yes = |answer: String| ["y", "yes"].contains(&answer.trim().to_lowercase().as_str());
        let is_allowed = !must_ask
            || console::prompt("This runs or changes code. Allow it? [y/N] ").is_some_and(is_yes);
        self.calls
            .push(json!({"name": name, "arguments": arguments, "allowed": is_allowed}));
        is_allowed
    }

    fn call_failed(&mut self, name: &str, cause: &str) {
        self.end_line();
        console::warning(&format!("{name}: {cause}"));
    }
}

pub fn run(arguments: Arguments) -> Result<Outcome> {
    let key = std::env::var("OpenAI__ApiKey")
        .ok()
        .filter(|key| !key.is_empty());
    let endpoint = Endpoint::new(
        &arguments.endpoint,
        arguments.model.filter(|model| !model.is_empty()),
        key,
    );
    let toolbox = Local::new(&Offer {
        toolsets: arguments.toolsets,
        is_read_only: false,
    });
    let (mut chat, streams) = (
        Chat::new(endpoint, &toolbox),
        arguments.format.get() == Format::Text,
    );
    let timeout = (arguments.timeout > 0).then(|| Duration::from_secs(arguments.timeout.into()));
    let mut ask = |question: &str| {
        let mut terminal = Terminal {
            streams,
            ..Terminal::default()
        };
        let asked = chat.ask(question, timeout, &mut terminal);
        terminal.end_line();
        asked?;
        if streams {
            Ok(())
        } else {
            console::print_json(
                &json!({"answer": terminal.answer.trim_end(), "calls": terminal.calls}),
            )
        }
    };
    if !arguments.question.is_empty() {
        return ask(&arguments.question.join(" ")).map(|()| Outcome::Done);
    }
    let is_person = std::io::stdin().is_terminal();
    let questions = std::iter::from_fn(|| console::prompt(if is_person { "> " } else { "" }));
    for question in questions
        .take_while(|line| !["exit", "quit"].contains(&line.trim()))
        .filter(|line| !line.trim().is_empty())
    {
        match ask(question.trim()) {
            Err(cause) if is_person => console::error(&format!("{cause:#}")),
            asked => asked?,
        }
    }
    Ok(Outcome::Done)
}
