//! The prompts of the `heap` toolset, under dstrings' names.

use rmcp::model::{self, JsonObject, PromptArgument};
use serde_json::Value;

pub struct Prompt {
    pub name: &'static str,
    description: &'static str,
    has_thresholds: bool,
    /// `{target}` and `{thresholds}` stand for arguments of the tools.
    text: &'static str,
}

const TARGET: [(&str, &str); 2] = [("pid", "A live process."), ("dumpPath", "Or a dump file.")];
const THRESHOLDS: [(&str, &str); 2] = [
    ("countThreshold", "The fewest copies. Default: 128."),
    ("sizeThresholdKB", "Or the least KiB. Default: 100."),
];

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
    pub fn listing(&self) -> model::Prompt {
        let all = TARGET
            .iter()
            .chain(THRESHOLDS.iter().filter(|_| self.has_thresholds));
        let arguments = all.map(|(name, about)| {
            PromptArgument::new(*name)
                .with_description(*about)
                .with_required(false)
        });
        model::Prompt::new(self.name, Some(self.description), Some(arguments.collect()))
    }

    /// Values are quoted as JSON, so that none reads as an instruction.
    pub fn fill(&self, arguments: &JsonObject) -> String {
        let given = |name: &str| match arguments.get(name)? {
            Value::String(text) if text.trim().is_empty() => None,
            Value::String(text) if name != "dumpPath" => Some(
                text.trim()
                    .parse::<u64>()
                    .map_or(text.as_str().into(), Value::from),
            ),
            other => Some(other.clone()).filter(|value| !value.is_null()),
        };
        let target = TARGET
            .iter()
            .find_map(|(name, _)| Some(format!("{name} {}", given(name)?)));
        let threshold =
            |name, default: u32| format!("{name} {}", given(name).unwrap_or(default.into()));
        let thresholds = format!(
            "{} and {}",
            threshold("countThreshold", 128),
            threshold("sizeThresholdKB", 100)
        );
        let target = target
            .as_deref()
            .unwrap_or("the pid or dumpPath that I name (ask me, or call list_processes)");
        self.text
            .replace("{thresholds}", &thresholds)
            .replace("{target}", target)
    }
}
