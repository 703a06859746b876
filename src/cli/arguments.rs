//! Turns what mcp-discover-dotnet accepts into what the parser expects.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Result, bail};

#[cfg(feature = "debugger")]
const COMMANDS: &[&str] = &[
    "scan",
    "methods",
    "check",
    "diff",
    "verify",
    "debug",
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
    "completions",
    "help",
];

/// Kept for commands, so that no script comes to rely on them as folder names.
const RESERVED: [&str; 12] = [
    "check", "diff", "verify", "debug", "heap", "strings", "stacks", "tasks", "roots", "dump",
    "setup", "ask",
];

/// Puts `scan` before arguments that name no command, and lower-cases the scan's flags.
pub fn normalise(typed: Vec<OsString>) -> Result<Vec<OsString>> {
    let mut arguments = if cfg!(windows) {
        mend_quotes(typed)
    } else {
        typed
    };
    // The servers that this one replaces start with a flag, which may stand anywhere.
    let mut flags = arguments.iter().take_while(|argument| *argument != "--");
    if let Some(alias) = flags.position(|argument| argument.eq_ignore_ascii_case("--mcp")) {
        arguments.remove(alias);
        let is_named = arguments.first().is_some_and(|first| {
            ["debug", "stacks", "strings"]
                .iter()
                .any(|name| first == name)
        });
        arguments.splice(..usize::from(is_named), ["debug".into()]);
    }
    let first = match arguments.first().map(|first| first.to_string_lossy()) {
        None => return Ok(arguments),
        Some(first) => first.into_owned(),
    };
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
    let mut wants_help = false;
    for flag in arguments
        .iter_mut()
        .take_while(|argument| *argument != "--")
    {
        if let Some(text) = flag.to_str().filter(|text| text.starts_with('-')) {
            let (name, value) = text.split_at(text.find('=').unwrap_or(text.len()));
            *flag = (name.to_ascii_lowercase() + value).into();
            wants_help |= *flag == "-h" || *flag == "--help";
        }
    }
    if wants_help {
        let scan = (arguments.len() > 1).then_some("scan");
        return Ok(scan
            .into_iter()
            .chain(["--help"])
            .map(OsString::from)
            .collect());
    }
    if !is_command {
        arguments.insert(0, "scan".into());
    }
    Ok(arguments)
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
    let (mut second, mut flags) = (Vec::new(), Vec::new());
    for word in rest
        .split(' ')
        .map(|word| word.trim_matches('"'))
        .filter(|word| !word.is_empty())
    {
        let is_flag = word.len() > 1 && word.starts_with('-');
        let is_value = flags.last().is_some_and(|flag: &&str| {
            ["--format", "--protocol", "--scenario"]
                .iter()
                .any(|name| flag.eq_ignore_ascii_case(name))
        });
        if is_flag || is_value {
            flags.push(word)
        } else {
            second.push(word)
        }
    }
    arguments.extend((!second.is_empty()).then(|| second.join(" ").into()));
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
