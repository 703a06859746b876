//! End-to-end tests of the built binary. Those under `with_dotnet` use the real SDK.

#[cfg(unix)]
mod action;
#[cfg(feature = "debugger")]
mod ask;
mod bad_input;
mod command_line;
#[cfg(target_os = "linux")]
mod diff_budget;
mod diff_keywords;
mod diff_properties;
mod diff_reports;
mod gates;
mod imports;
#[cfg(unix)]
mod install;
mod layers;
#[cfg(feature = "debugger")]
mod levels;
mod manual;
mod packaging;
mod profiles;
#[cfg(unix)]
mod real_servers;
mod reference;
#[cfg(feature = "debugger")]
mod released;
mod run;
mod sample;
mod saved_replies;
#[cfg(all(feature = "debugger", target_os = "linux"))]
mod setup;
mod sync;
#[cfg(unix)]
mod verify_protocol;
mod with_dotnet;
