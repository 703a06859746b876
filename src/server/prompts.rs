//! The server's instructions, and the prompts of the `heap` toolset, which have the names that dstrings gives them.

use rmcp::model::{self, JsonObject, PromptArgument};
use serde_json::Value;

pub const INSTRUCTIONS: &str = include_str!("instructions.md");
/// The instructions of a server that has `core` in place of `debug`.
pub const CORE_INSTRUCTIONS: &str = include_str!("core_instructions.md");

pub struct Prompt {
    pub name: &'static str,
    description: &'static str,
    has_thresholds: bool,
    /// `{target}` and `{thresholds}` stand for arguments of the tools.
    text: &'static str,
}

/// An argument of a prompt, which is passed on to a tool under the same name.
struct Parameter {
    name: &'static str,
    description: &'static str,
    /// Whether text that spells a number is passed on as that number.
    is_number: bool,
}

const PID: Parameter = Parameter {
    name: "pid",
    description: "A live process.",
    is_number: true,
};
const DUMP_PATH: Parameter = Parameter {
    name: "dumpPath",
    description: "Or a dump file.",
    is_number: false,
};
const COUNT_THRESHOLD: Parameter = Parameter {
    name: "countThreshold",
    description: "The fewest copies. Default: 128.",
    is_number: true,
};
const SIZE_THRESHOLD: Parameter = Parameter {
    name: "sizeThresholdKB",
    description: "Or the least KiB. Default: 100.",
    is_number: true,
};
const DEFAULT_COUNT_THRESHOLD: u32 = 128;
const DEFAULT_SIZE_THRESHOLD: u32 = 100;

pub const PROMPTS: &[Prompt] = &[
    Prompt {
        name: "analyze_string_memory",
        description: "Finds how much memory duplicated strings waste, and which they are.",
        has_thresholds: false,
        text: "Work out what duplicated strings cost this .NET program. Use {target}.\n\
               1. Call get_generation_stats, and note which generations hold the duplicates.\n\
               2. Call get_duplicated_strings. If little is duplicated, pass countThreshold 32 and sizeThresholdKB 10.\n\
               3. Sum up: the bytes wasted, the worst strings, where they are likely made, and what to change first.",
    },
    Prompt {
        name: "check_generation_stats",
        description: "Explains the strings of each generation.",
        has_thresholds: false,
        text: "Call get_generation_stats with {target}, and explain each row. DupSize% is the share of string bytes that \
               are duplicates, and HeapSize% their share of that whole heap. Duplicates in gen0 and gen1 cost collection \
               time and soon go; those in gen2 and the LOH stay. Say whether get_duplicated_strings is worth calling.",
    },
    Prompt {
        name: "find_duplicate_strings",
        description: "Ranks the duplicated strings and proposes fixes.",
        has_thresholds: true,
        text: "Call get_duplicated_strings with {target}, and {thresholds}. Rank the strings by the memory that they \
               waste. For each of the worst, say what probably makes the copies, such as parsing, deserializing or \
               formatting, and propose a fix: a constant, an enum, a lookup table or a pool.",
    },
];

impl Prompt {
    /// The prompt as `prompts/list` gives it.
    pub fn listing(&self) -> model::Prompt {
        let mut parameters = vec![PID, DUMP_PATH];
        if self.has_thresholds {
            parameters.extend([COUNT_THRESHOLD, SIZE_THRESHOLD]);
        }
        let arguments = parameters.iter().map(Parameter::listing).collect();
        model::Prompt::new(self.name, Some(self.description), Some(arguments))
    }

    /// The prompt's text with the arguments in it. They are quoted as JSON, so that none reads as an instruction.
    pub fn fill(&self, arguments: &JsonObject) -> String {
        let target = PID.quote(arguments).or_else(|| DUMP_PATH.quote(arguments));
        let target = target
            .as_deref()
            .unwrap_or("the pid or dumpPath that I name (ask me, or call list_processes)");
        let thresholds = format!(
            "{} and {}",
            COUNT_THRESHOLD.quote_or(arguments, DEFAULT_COUNT_THRESHOLD),
            SIZE_THRESHOLD.quote_or(arguments, DEFAULT_SIZE_THRESHOLD)
        );
        self.text
            .replace("{thresholds}", &thresholds)
            .replace("{target}", target)
    }
}

impl Parameter {
    fn listing(&self) -> PromptArgument {
        PromptArgument::new(self.name)
            .with_description(self.description)
            .with_required(false)
    }

    /// The name and the JSON of the argument, unless it is missing or blank.
    fn quote(&self, arguments: &JsonObject) -> Option<String> {
        let value = match arguments.get(self.name)? {
            Value::Null => return None,
            Value::String(text) if text.trim().is_empty() => return None,
            Value::String(text) if self.is_number => match text.trim().parse::<u64>() {
                Ok(number) => Value::from(number),
                Err(_) => Value::from(text.as_str()),
            },
            other => other.clone(),
        };
        Some(format!("{} {value}", self.name))
    }

    fn quote_or(&self, arguments: &JsonObject, default: u32) -> String {
        self.quote(arguments)
            .unwrap_or_else(|| format!("{} {default}", self.name))
    }
}
