//! A project's `launchSettings.json`, read as `dotnet run` reads it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::{folder, resolve};
use crate::support::text;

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
    let file = match (folder::find(&usual), name) {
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
    let profiles = || entries(field(&settings, "profiles"));
    let starts_project = |profile: &Value| {
        field(profile, "commandName")
            .as_str()
            .is_some_and(|kind| kind.eq_ignore_ascii_case("Project"))
    };
    let chosen = profiles().find(|(own, profile)| {
        name.map_or_else(
            || starts_project(profile),
            |name| own.eq_ignore_ascii_case(name),
        )
    });
    let (own, chosen) = match (chosen, name) {
        (Some(chosen), _) => chosen,
        (None, None) => return Ok(Profile::default()),
        (None, Some(name)) => {
            bail!(
                "it has no profile `{name}`, only: {}",
                profiles()
                    .map(|(own, _)| own.as_str())
                    .collect::<Vec<_>>()
                    .join(", ")
            )
        }
    };

    let mut environment = BTreeMap::from([("DOTNET_LAUNCH_PROFILE".to_owned(), own.clone())]);
    environment.extend(
        field(chosen, "applicationUrl")
            .as_str()
            .map(|urls| ("ASPNETCORE_URLS".to_owned(), urls.to_owned())),
    );
    for (variable, value) in entries(field(chosen, "environmentVariables")) {
        environment.insert(
            variable.clone(),
            value
                .as_str()
                .map_or_else(|| value.to_string(), str::to_owned),
        );
    }
    Ok(Profile {
        arguments: split(
            field(chosen, "commandLineArgs")
                .as_str()
                .unwrap_or_default(),
        ),
        folder: field(chosen, "workingDirectory")
            .as_str()
            .map(|folder| resolve(project, &folder.replace("$(ProjectDir)", "./"))),
        environment,
    })
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

/// Keys may have any letter case.
fn field<'a>(object: &'a Value, name: &str) -> &'a Value {
    entries(object)
        .find(|(key, _)| key.eq_ignore_ascii_case(name))
        .map_or(&Value::Null, |(_, value)| value)
}

/// Splits a command line by .NET's rules, which are Windows' on every platform: only double quotes
/// group, and backslashes are special only before one.
fn split(line: &str) -> Vec<String> {
    let (mut arguments, mut current, mut quoted) = (Vec::new(), None::<String>, false);
    let mut characters = line.chars().peekable();
    while let Some(character) = characters.next() {
        if character.is_whitespace() && !quoted {
            arguments.extend(current.take());
            continue;
        }
        let argument = current.get_or_insert_default();
        match character {
            '\\' => {
                let count = 1 + std::iter::from_fn(|| characters.next_if_eq(&'\\')).count();
                let before_quote = characters.peek() == Some(&'"');
                argument.push_str(&"\\".repeat(if before_quote { count / 2 } else { count }));
                argument.extend(characters.next_if(|_| before_quote && count % 2 == 1));
            }
            '"' if quoted && characters.next_if_eq(&'"').is_some() => argument.push('"'),
            '"' => quoted = !quoted,
            other => argument.push(other),
        }
    }
    arguments.extend(current);
    arguments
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
