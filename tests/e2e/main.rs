//! End-to-end tests of the built binary. Those under `with_dotnet` use the real SDK.

mod bad_input;
mod command_line;
mod layers;
mod run;
mod sample;
mod with_dotnet;
