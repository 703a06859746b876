//! The static responses in an MCPB manifest, which Windows gives to clients in place of the server's own.

use std::borrow::Cow;

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};

use super::entries::Listed;
use super::source::{Source, Warnings};
use crate::discovery::model::{Contract, Field, List, SESSION_PROTOCOL, known_protocol};

const METHODS: [(List, &str); 4] = [
    (List::Tools, "tools/list"),
    (List::Prompts, "prompts/list"),
    (List::Resources, "resources/list"),
    (List::ResourceTemplates, "resources/templates/list"),
];

pub fn update(responses: &mut Value, source: &Source<'_>, warnings: &mut Warnings) -> Result<()> {
    // The file's revision is the one that the client asks for. No later revision than this has `initialize`.
    let stated = responses["initialize"]["protocolVersion"].as_str();
    let wanted = stated.and_then(known_protocol).unwrap_or(SESSION_PROTOCOL);
    let wanted = wanted.min(SESSION_PROTOCOL);
    let own = &source.server.contract;
    let contract = if own.protocol() == Some(wanted) {
        Cow::Borrowed(own)
    } else {
        Cow::Owned((source.read_under)(wanted)?)
    };
    let contract = contract.across_modes();

    let responses = responses.as_object_mut();
    let responses = responses.context("its `static_responses` is not an object")?;
    if !contract.is_saved_reply() {
        let greeting = object_at(responses, "initialize")?;
        update_protocol(greeting, &contract, wanted, warnings);
        add_capabilities(greeting, &contract, warnings)?;
        update_identity(greeting, &contract, warnings)?;
        update_instructions(greeting, &contract, warnings);
    }
    for (list, method) in METHODS {
        let is_wanted = responses.contains_key(method) && !contract.is_saved_reply();
        if list == List::Tools || is_wanted {
            let response = object_at(responses, method)?;
            let old = response.get(list.name()).unwrap_or(&Value::Null);
            let entries = Listed::of(&contract, list).merge_whole(old, warnings)?;
            response.insert(list.name().to_owned(), entries.into());
        }
    }
    Ok(())
}

/// The object under a key, which is made if the key is missing.
fn object_at<'a>(
    parent: &'a mut Map<String, Value>,
    key: &str,
) -> Result<&'a mut Map<String, Value>> {
    let value = parent.entry(key).or_insert_with(|| json!({}));
    value
        .as_object_mut()
        .with_context(|| format!("`{key}` in its static responses is not an object"))
}

fn update_protocol(
    greeting: &mut Map<String, Value>,
    contract: &Contract,
    wanted: &str,
    warnings: &mut Warnings,
) {
    let spoken = contract.protocol_version.as_deref();
    let answered = spoken.filter(|spoken| *spoken <= SESSION_PROTOCOL);
    if let (Some(spoken), None) = (spoken, answered) {
        warnings.push(format!(
            "its static responses are for the revision {wanted} of MCP, and the contract is for {spoken}. \
             Use a build, or a contract that was written with --protocol {wanted}"
        ));
    }
    greeting.insert("protocolVersion".into(), answered.unwrap_or(wanted).into());
}

/// Adds the capability of each list that has items. A contract does not hold the capabilities, so all others stay.
fn add_capabilities(
    greeting: &mut Map<String, Value>,
    contract: &Contract,
    warnings: &mut Warnings,
) -> Result<()> {
    let capabilities = object_at(greeting, "capabilities")?;
    for list in List::ALL {
        let name = list.min(List::Resources).name();
        if !contract.list(list).is_empty() && !capabilities.contains_key(name) {
            capabilities.insert(name.to_owned(), json!({}));
            warnings.push(format!(
                "the capability `{name}` is added to its static responses without any option, such as `listChanged`. \
                 Compare the capabilities with the running server's"
            ));
        }
    }
    Ok(())
}

fn update_identity(
    greeting: &mut Map<String, Value>,
    contract: &Contract,
    warnings: &mut Warnings,
) -> Result<()> {
    let identity = object_at(greeting, "serverInfo")?;
    let profile = contract.server.clone().unwrap_or_default();
    for (key, value) in [("name", profile.name), ("version", profile.version)] {
        match value {
            Some(value) => {
                identity.insert(key.to_owned(), value.into());
            }
            None => warnings.push(format!(
                "the server's {key} is not constant, so `serverInfo.{key}` in its static responses is left as it is"
            )),
        }
    }
    Ok(())
}

fn update_instructions(
    greeting: &mut Map<String, Value>,
    contract: &Contract,
    warnings: &mut Warnings,
) {
    const KEY: &str = "instructions";
    let doubts = contract.doubts();
    if let Some(reason) = doubts.about(None, None, &Field::Instructions) {
        warnings.push(format!(
            "the instructions in its static responses are left as they are: {reason}"
        ));
    } else if let Some(instructions) = &contract.instructions {
        greeting.insert(KEY.to_owned(), instructions.as_str().into());
    } else {
        greeting.shift_remove(KEY);
    }
}
