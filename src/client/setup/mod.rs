//! Registers the server, and the skills, with an MCP client.

mod clients;
mod command;
mod json;
mod plan;
mod subagent;
mod toml;

pub use clients::{Client, Scope};
pub use command::own_command;
pub use plan::{Action, Change, apply, plan_server, plan_skills, plan_skills_removal, snippet};
