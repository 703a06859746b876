//! Turns what mcp-discover-dotnet accepts into what the parser expects.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Result, bail};

/// The commands of this build, in the order of `--help`.
#[cfg(feature = "debugger")]
const COMMANDS: &[&str] = &[
    "scan",
    "methods",
    "check",
    "diff",
    "verify",
    "sync",
    "debug",
    "trace",
    "profile",
    "tasks",
    "stacks",
    "strings",
    "heap",
    "roots",
    "dump",
    "setup",
    "ask",
    "completions",
    "help",
];
#[cfg(not(feature = "debugger"))]
const COMMANDS: &[&str] = &[
    "scan",
    "methods",
    "check",
    "diff",
    "verify",
    "sync",
    "completions",
    "help",
];

/// The names that are kept for commands in every build, so that no script comes to rely on them as folder names.
const RESERVED: [&str; 12] = [
    "check", "diff", "verify", "debug", "heap", "strings", "stacks", "tasks", "roots", "dump",
    "setup", "ask",
];

/// The commands that `--mcp` may stand beside, and that it then replaces.
const COMMANDS_WITH_MCP_FLAG: [&str; 3] = ["debug", "stacks", "strings"];
/// The scan's flags whose value is no path.
const FLAGS_WITH_WORD: [&str; 5] = [
    "--format",
    "--package-version",
    "--protocol",
    "--scenario",
    "--sync",
];

/// Puts `scan` before arguments that name no command, and lower-cases the scan's flags.
pub fn normalise(typed: Vec<OsString>) -> Result<Vec<OsString>> {
    let mut arguments = if cfg!(windows) {
        mend_quotes(typed)
    } else {
        typed
    };
    replace_mcp_flag(&mut arguments);
    let Some(first) = arguments.first() else {
        return Ok(arguments);
    };
    let first = first.to_string_lossy().into_owned();
    let is_command = COMMANDS.contains(&first.as_str());
    if !is_command && RESERVED.contains(&first.as_str()) {
        bail!(
            "`{first}` is reserved for a command that this build does not have. {}",
            how_to_scan(&first)
        );
    }
    if first == "-V" || first.eq_ignore_ascii_case("--version") {
        return Ok(vec!["--version".into()]);
    }
    if is_command && first != "scan" {
        return Ok(arguments);
    }

    lower_case_flags(&mut arguments);
    let wants_help = before_separator(&arguments).any(|flag| flag == "-h" || flag == "--help");
    if wants_help && arguments.len() == 1 {
        return Ok(vec!["--help".into()]);
    }
    if wants_help {
        return Ok(vec!["scan".into(), "--help".into()]);
    }
    if !is_command {
        arguments.insert(0, "scan".into());
    }
    Ok(arguments)
}

/// The arguments before any `--`, after which nothing is a flag.
fn before_separator(arguments: &[OsString]) -> impl Iterator<Item = &OsString> {
    arguments.iter().take_while(|argument| *argument != "--")
}

/// Turns `--mcp` into the command `debug`. The servers that this one replaces start with that flag, in any position.
fn replace_mcp_flag(arguments: &mut Vec<OsString>) {
    let Some(position) =
        before_separator(arguments).position(|argument| argument.eq_ignore_ascii_case("--mcp"))
    else {
        return;
    };
    arguments.remove(position);
    match arguments.first_mut() {
        Some(first) if COMMANDS_WITH_MCP_FLAG.iter().any(|name| first == name) => {
            *first = "debug".into()
        }
        _ => arguments.insert(0, "debug".into()),
    }
}

/// Lower-cases the name of each flag, and leaves a value after `=` as it is.
fn lower_case_flags(arguments: &mut [OsString]) {
    for argument in arguments
        .iter_mut()
        .take_while(|argument| *argument != "--")
    {
        if let Some(flag) = argument.to_str().filter(|text| text.starts_with('-')) {
            let (name, value) = flag.split_at(flag.find('=').unwrap_or(flag.len()));
            *argument = (name.to_ascii_lowercase() + value).into();
        }
    }
}

/// What to add to a usage error when the command's name is also a folder here.
pub fn folder_hint(typed: &[OsString]) -> Option<String> {
    let first = typed.first()?.to_str()?;
    (COMMANDS.contains(&first) && Path::new(first).is_dir()).then(|| how_to_scan(first))
}

fn how_to_scan(folder: &str) -> String {
    format!(
        "To scan a folder of that name, write `mcp-discover scan {folder} <OUTPUT>` or `mcp-discover ./{folder} <OUTPUT>`"
    )
}

/// Splits a command line again that a trailing backslash has broken.
///
/// On Windows, the backslash that ends `"$(OutputPath)"` escapes the closing quote, and the rest of
/// the line is split in the wrong places. No Windows path holds a quote, so this can be undone.
fn mend_quotes(mut arguments: Vec<OsString>) -> Vec<OsString> {
    let Some(broken) = arguments
        .iter()
        .position(|argument| argument.to_string_lossy().contains('"'))
    else {
        return arguments;
    };
    let rest: Vec<_> = arguments
        .split_off(broken)
        .iter()
        .map(|each| each.to_string_lossy().into_owned())
        .collect();
    let rest = rest.join(" ");
    let (path, rest) = rest.split_once('"').unwrap_or_default();
    arguments.push(format!("{path}\\").into());

    // What is left is flags and at most one more path, whose spaces must be put back.
    let mut path_words = Vec::new();
    let mut flags: Vec<&str> = Vec::new();
    let words = rest
        .split(' ')
        .map(|word| word.trim_matches('"'))
        .filter(|word| !word.is_empty());
    for word in words {
        let is_flag = word.len() > 1 && word.starts_with('-');
        let is_value = flags.last().is_some_and(|flag| {
            FLAGS_WITH_WORD
                .iter()
                .any(|name| flag.eq_ignore_ascii_case(name))
        });
        if is_flag || is_value {
            flags.push(word);
        } else {
            path_words.push(word);
        }
    }
    if !path_words.is_empty() {
        arguments.push(path_words.join(" ").into());
    }
    arguments.extend(flags.into_iter().map(OsString::from));
    arguments
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quote_that_a_backslash_escaped_is_mended() {
        let mended = |split: &[&str]| mend_quotes(split.iter().map(OsString::from).collect());
        // "C:\a b\bin\" "C:\a b\out" -m
        assert_eq!(
            mended(&[r#"C:\a b\bin" C:\a"#, r"b\out -m"]),
            [r"C:\a b\bin\", r"C:\a b\out", "-m"]
        );
        // "bin\" "out\" -m --format json
        assert_eq!(
            mended(&[r#"bin" out""#, "-m", "--format", "json"]),
            [r"bin\", "out", "-m", "--format", "json"]
        );
        // bin "my out\" -n
        assert_eq!(mended(&["bin", r#"my out" -n"#]), ["bin", r"my out\", "-n"]);
    }

    #[test]
    fn arguments_without_a_command_are_those_of_the_scan() {
        let normalised =
            |typed: &[&str]| normalise(typed.iter().map(OsString::from).collect()).unwrap();
        assert_eq!(
            normalised(&["In", "Out", "-M", "--Scenario=Prod"]),
            ["scan", "In", "Out", "-m", "--scenario=Prod"]
        );
        assert_eq!(normalised(&["-H"]), ["--help"]);
        assert_eq!(normalised(&["In", "-h"]), ["scan", "--help"]);
        assert_eq!(normalised(&["--", "-H"]), ["scan", "--", "-H"]);
    }

    #[test]
    fn every_command_is_known_by_name() {
        let mut cli = <crate::cli::Cli as clap::CommandFactory>::command();
        cli.build();
        assert_eq!(
            cli.get_subcommands()
                .map(clap::Command::get_name)
                .collect::<Vec<_>>(),
            COMMANDS
        );
    }
}
