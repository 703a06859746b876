//! A project's `launchSettings.json`, read as `dotnet run` reads it.

use std::collections::BTreeMap;
use std::iter::Peekable;
use std::path::{Path, PathBuf};
use std::str::Chars;

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::path::{find_ignoring_case, resolve};
use crate::support::text;

/// What a launch profile says of how to start the project.
#[derive(Default)]
pub struct Profile {
    pub arguments: Vec<String>,
    pub environment: BTreeMap<String, String>,
    pub folder: Option<PathBuf>,
}

/// The named profile, or else the first that starts the project itself.
pub fn profile(project: &Path, name: Option<&str>) -> Result<Profile> {
    let usual = project
        .with_file_name("Properties")
        .join("launchSettings.json");
    let file = match (find_ignoring_case(&usual), name) {
        (Some(file), _) => file,
        (None, None) => return Ok(Profile::default()),
        (None, Some(_)) => bail!(
            "a launch profile was named, but there is no {}",
            usual.display()
        ),
    };
    read(&file, project, name).with_context(|| format!("cannot read {}", file.display()))
}

fn read(file: &Path, project: &Path, name: Option<&str>) -> Result<Profile> {
    let settings: Value =
        jsonc_parser::parse_to_serde_value(&text::read(file)?, &Default::default())?;
    let profiles = field(&settings, "profiles");
    let chosen = match name {
        Some(name) => Some(find_profile(profiles, name)?),
        None => entries(profiles).find(|(_, profile)| starts_project(profile)),
    };
    Ok(match chosen {
        Some((name, profile)) => convert(name, profile, project),
        None => Profile::default(),
    })
}

/// The profile of this name in any letter case, with its name as the file spells it.
fn find_profile<'a>(profiles: &'a Value, name: &str) -> Result<(&'a String, &'a Value)> {
    if let Some(found) = entries(profiles).find(|(own, _)| own.eq_ignore_ascii_case(name)) {
        return Ok(found);
    }
    let names: Vec<_> = entries(profiles).map(|(own, _)| own.as_str()).collect();
    bail!("it has no profile `{name}`, only: {}", names.join(", "))
}

/// Whether a profile starts the project itself, and not IIS, Docker or another executable.
fn starts_project(profile: &Value) -> bool {
    let command = field(profile, "commandName").as_str();
    command.is_some_and(|command| command.eq_ignore_ascii_case("Project"))
}

/// Reads one profile's settings from its JSON.
fn convert(name: &str, profile: &Value, project: &Path) -> Profile {
    let mut environment = BTreeMap::from([("DOTNET_LAUNCH_PROFILE".to_owned(), name.to_owned())]);
    if let Some(urls) = field(profile, "applicationUrl").as_str() {
        environment.insert("ASPNETCORE_URLS".to_owned(), urls.to_owned());
    }
    for (variable, value) in entries(field(profile, "environmentVariables")) {
        let text = match value {
            Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        environment.insert(variable.clone(), text);
    }
    let command_line = field(profile, "commandLineArgs")
        .as_str()
        .unwrap_or_default();
    let folder = field(profile, "workingDirectory").as_str();
    Profile {
        arguments: split(command_line),
        environment,
        folder: folder.map(|folder| resolve(project, &folder.replace("$(ProjectDir)", "./"))),
    }
}

/// The keys and values of an object. Any other value has none.
fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

/// The value of an object's key, which may have any letter case, or else null.
fn field<'a>(object: &'a Value, name: &str) -> &'a Value {
    entries(object)
        .find(|(key, _)| key.eq_ignore_ascii_case(name))
        .map_or(&Value::Null, |(_, value)| value)
}

/// Splits a command line by .NET's rules, which are Windows' on every platform: only double quotes
/// group, and backslashes are special only before one.
fn split(line: &str) -> Vec<String> {
    let mut arguments = Vec::new();
    let mut characters = line.chars().peekable();
    while let Some(next) = characters.peek() {
        if next.is_whitespace() {
            characters.next();
        } else {
            arguments.push(read_argument(&mut characters));
        }
    }
    arguments
}

/// Reads one argument, which ends at white space outside quotes.
fn read_argument(characters: &mut Peekable<Chars<'_>>) -> String {
    let mut argument = String::new();
    let mut is_quoted = false;
    while let Some(character) = characters.next() {
        match character {
            '\\' => read_backslashes(characters, &mut argument),
            // Inside quotes, two quotes stand for one.
            '"' if is_quoted && characters.peek() == Some(&'"') => {
                characters.next();
                argument.push('"');
            }
            '"' => is_quoted = !is_quoted,
            _ if character.is_whitespace() && !is_quoted => break,
            _ => argument.push(character),
        }
    }
    argument
}

/// Reads a run of backslashes, of which the first has been read already.
/// Before a quote, each pair stands for one backslash, and an odd one makes the quote an ordinary character.
fn read_backslashes(characters: &mut Peekable<Chars<'_>>, argument: &mut String) {
    let mut count = 1;
    while characters.peek() == Some(&'\\') {
        characters.next();
        count += 1;
    }
    if characters.peek() != Some(&'"') {
        argument.push_str(&"\\".repeat(count));
        return;
    }
    argument.push_str(&"\\".repeat(count / 2));
    if count % 2 == 1 {
        characters.next();
        argument.push('"');
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn arguments_split_as_dotnet_splits_them() {
        assert_eq!(
            super::split(r#" a "b c" C:\d\ "" \"e "f\\" it's "#),
            ["a", "b c", r"C:\d\", "", "\"e", r"f\", "it's"]
        );
    }
}
