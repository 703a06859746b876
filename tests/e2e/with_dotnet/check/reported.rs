//! The programs of `fixtures/Check/reported`, which come from reports of people who build servers.

use super::findings;
use crate::with_dotnet::NEWEST;

/// Each program with all of its findings. One that starts with an SDK's version is found only there.
const ANSWERS: [(&str, &[&str]); 14] = [
    (
        "ArgumentCannotBind",
        &[
            "argument-not-deserializable run_step: step",
            "argument-not-deserializable run_steps: steps[]",
        ],
    ),
    (
        "CallTimeFaults",
        &[
            "class-not-constructible Notes: IStore",
            "exception-message-hidden check: Notes.Check",
            "result-serializes-empty tuple: ValueTuple<int, string>",
        ],
    ),
    (
        "HiddenExceptionMessage",
        &["exception-message-hidden weigh: Tools.Weigh"],
    ),
    ("JsonStringValue", &[]),
    (
        "NullStructuredResult",
        &["structured-result-null find_crate:"],
    ),
    (
        "OutputBooleanSchema",
        &[
            "1.4.2 output-schema-rejected report: result",
            "output-schema-rejected wrapped: body",
        ],
    ),
    (
        "PointsToUnregistered",
        &[
            "tool-not-registered Search: Search.SearchNotes",
            "unknown-tool-name read_note: search_notes",
        ],
    ),
    (
        "StatelessElicitation",
        &["2.4.0 needs-session open_gate: elicitation"],
    ),
    ("StdoutAddedAgain", &["stdout-logging -: Program.Main"]),
    (
        "StdoutHosted",
        &["stdout-write Indexer: Indexer.ExecuteAsync"],
    ),
    ("StdoutLevel", &["stdout-logging -: Program.Main"]),
    ("TemporaryFile", &[]),
    (
        "TemporaryFileSuppressed",
        &["unused-suppression -: MCPD1030"],
    ),
    (
        "ToolClassActivation",
        &[
            "class-not-constructible Ledger: string",
            "class-not-constructible Shelf: IStock",
            "registration-ignored Rates: HttpClient",
            "state-lost-between-calls Tally: count",
        ],
    ),
];

#[test]
fn each_report_gives_its_whole_answer() {
    for sdk in NEWEST {
        for (name, answer) in ANSWERS {
            let on_this_sdk = |line: &&'static str| match line.split_once(' ') {
                Some((version, rest)) if NEWEST.contains(&version) => {
                    (version == sdk).then_some(rest)
                }
                _ => Some(*line),
            };
            let expected: Vec<_> = answer.iter().filter_map(on_this_sdk).collect();
            let assembly = kit::check_case(sdk, "reported", name);
            let flags = ["--recommended", "--enable=json-in-string"];
            assert_eq!(findings(&assembly, &flags), expected, "{name} on {sdk}");
        }
    }
}
