//! From a server to what is wrong with it.
//!
//! Each rule is a file in `rules/`, which reads the server from a `Checker` and reports to it.
//! A rule about the server's NuGet package reads a `Publication` instead.

mod apps;
mod baseline;
mod certainty;
mod checker;
mod javascript_regex;
mod left_out;
mod packaging;
mod parameters;
mod pointing;
mod prose;
mod reaches;
mod rule;
mod rules;
mod run;
mod schemas;
mod secrecy;
mod settings;
mod sources;
mod suppressing;
mod text_limits;
mod texts;
mod tool_names;
mod types;
mod typescript;
mod unused;
mod uri_template;

pub use baseline::Baseline;
pub use rule::{CLIENTS, Rule};
pub use rules::RULES;
pub use run::check;
pub use settings::Settings;
pub use unused::Coverage;
