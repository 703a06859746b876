//! End-to-end tests of the built binary. Those under `with_dotnet` use the real SDK.

#[cfg(unix)]
mod action;
#[cfg(feature = "debugger")]
mod ask;
mod bad_input;
mod command_line;
mod diff_properties;
mod gates;
#[cfg(unix)]
mod install;
mod layers;
#[cfg(feature = "debugger")]
mod manual;
#[cfg(unix)]
mod real_servers;
mod run;
mod sample;
#[cfg(all(feature = "debugger", target_os = "linux"))]
mod setup;
mod with_dotnet;
