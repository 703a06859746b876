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
    #[arg(
        long,
        value_name = "URL",
        value_hint = ValueHint::Url,
        env = "OpenAI__Endpoint",
        default_value = "http://127.0.0.1:1234/v1"
    )]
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

/// The user's terminal during one question.
struct Terminal {
    /// As text, the answer is printed while it arrives. As JSON, it is printed at the end, with the calls.
    format: Format,
    answer: String,
    calls: Vec<Value>,
}

impl Terminal {
    /// Ends the answer's last line, if that is unfinished.
    fn end_line(&mut self) {
        if !self.answer.is_empty() && !self.answer.ends_with('\n') {
            self.show_text("\n");
        }
    }
}

impl Audience for Terminal {
    fn show_text(&mut self, text: &str) {
        self.answer += text;
        if self.format == Format::Text {
            let text = text.replace('\r', "").replace('\t', "    ");
            let lines: Vec<_> = text.split('\n').map(escape::line).collect();
            let _the_reader_may_be_gone = console::print_bytes(lines.join("\n").as_bytes());
        }
    }

    fn review_call(&mut self, name: &str, arguments: &Value, must_ask: bool) -> bool {
        self.end_line();
        console::log("call", &format!("{name} {arguments}"));
        let is_allowed = if must_ask { ask_permission() } else { true };
        self.calls
            .push(json!({"name": name, "arguments": arguments, "allowed": is_allowed}));
        is_allowed
    }

    fn call_failed(&mut self, name: &str, cause: &str) {
        self.end_line();
        console::warning(&format!("{name}: {cause}"));
    }
}

/// Asks whether a call may be made. The end of the input means no.
fn ask_permission() -> bool {
    let answer = console::prompt("This runs or changes code. Allow it? [y/N] ").unwrap_or_default();
    matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
}

pub fn run(arguments: &Arguments) -> Result<Outcome> {
    let key = std::env::var("OpenAI__ApiKey")
        .ok()
        .filter(|key| !key.is_empty());
    let model = arguments.model.clone().filter(|model| !model.is_empty());
    let endpoint = Endpoint::new(&arguments.endpoint, model, key);
    let toolbox = Local::new(&Offer {
        toolsets: arguments.toolsets.clone(),
        is_read_only: false,
        symbol_servers: Vec::new(),
    });
    let mut chat = Chat::new(endpoint, &toolbox);
    if arguments.question.is_empty() {
        answer_each_line(&mut chat, arguments)?;
    } else {
        answer(&mut chat, &arguments.question.join(" "), arguments)?;
    }
    Ok(Outcome::Done)
}

/// Answers each line of the input, up to `exit` or `quit`. On a terminal, a question that fails does not end the chat.
fn answer_each_line(chat: &mut Chat<'_>, arguments: &Arguments) -> Result<()> {
    let is_interactive = std::io::stdin().is_terminal();
    let prompt = if is_interactive { "> " } else { "" };
    while let Some(line) = console::prompt(prompt) {
        match line.trim() {
            "exit" | "quit" => break,
            "" => {}
            question => match answer(chat, question, arguments) {
                Err(cause) if is_interactive => console::error(&format!("{cause:#}")),
                result => result?,
            },
        }
    }
    Ok(())
}

/// Has the model answer one question, and prints the answer.
fn answer(chat: &mut Chat<'_>, question: &str, arguments: &Arguments) -> Result<()> {
    let timeout = (arguments.timeout > 0).then(|| Duration::from_secs(arguments.timeout.into()));
    let mut terminal = Terminal {
        format: arguments.format.get(),
        answer: String::new(),
        calls: Vec::new(),
    };
    let result = chat.ask(question, timeout, &mut terminal);
    terminal.end_line();
    result?;
    if terminal.format == Format::Json {
        let answer = terminal.answer.trim_end();
        console::print_json(&json!({"answer": answer, "calls": terminal.calls}))?;
    }
    Ok(())
}
