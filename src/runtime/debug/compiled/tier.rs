//! Compiles an expression unless that has been done, and runs it.

use std::collections::HashMap;
use std::rc::{Rc, Weak};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Error, Result, anyhow, bail, ensure};

use super::libraries::Libraries;
use super::loading::{self, ASSEMBLY_PREFIX};
use super::protocol::{Line, Passing, Reply, Request, RuntimeTypes, Scope, Shape};
use super::results::Outcome;
use super::scope::FrameScope;
use super::service::{Service, WaitLimit};
use crate::metadata::ecma::Primitive;
use crate::program::compiler::{self, OLDEST_SDK};
use crate::runtime::clr;
use crate::runtime::debug::runner::{ReadyArgument, Runner};
use crate::runtime::inspect::Frame;
use crate::runtime::inspect::expression::{Operand, Thrown};
use crate::runtime::model::COMPILE_TIMEOUT;
use crate::runtime::modules::Module;
use crate::runtime::problem::{Message, Problem};
use crate::runtime::values::{Scalar, Type, Value};

/// The environment variable that turns the tier off, with the value `off`.
const SWITCH: &str = "MCP_DISCOVER_COMPILER";
/// The part of `COMPILE_TIMEOUT` that the program may take to load an assembly.
const LOAD_TIMEOUT: Duration = Duration::from_secs(5);
/// What starts the suggestions at the end of our own evaluator's messages.
const SUGGESTIONS: &str = ". Nearest: ";
/// The type argument that the runtime gives where shared code does not tell the real one.
const UNKNOWN_TYPE: &str = "System.__Canon";

/// Whether the compiler may be given an expression on which our own evaluator has failed.
/// `runner` is the one that the evaluator had.
pub fn may_take_over(failure: &Error, runner: &Runner) -> bool {
    let has_timed_out = matches!(
        failure.downcast_ref(),
        Some(Problem::CallTimedOut | Problem::EvaluationTimedOut)
    );
    let is_final = has_timed_out || failure.is::<Thrown>();
    !is_final && !runner.has_had_effects && !runner.has_resumed_other_threads
}

/// The compiler of one session, with what it has compiled.
#[derive(Default)]
pub struct CompiledTier {
    service: Option<Service>,
    libraries: Libraries,
    /// By an expression's text, its code for each scope in which it has been evaluated.
    loaded: HashMap<String, Vec<Rc<LoadedCode>>>,
}

/// An expression whose assembly is in the program.
struct LoadedCode {
    module: Weak<Module>,
    scope: Scope,
    /// The variables that the code casts to the types of what they held.
    casts: RuntimeTypes,
    /// The line for which the code was compiled, if it holds for no other.
    line: Option<Line>,
    function: clr::Function,
    parameters: Vec<usize>,
    shape: Shape,
    type_name: Option<String>,
}

impl LoadedCode {
    fn is_for(&self, frame: &Frame) -> bool {
        self.module.as_ptr() == Rc::as_ptr(&frame.module)
            && self.scope.method_token == frame.method.token().value()
    }

    fn fits(&self, frame: &Frame, seen: &FrameScope) -> bool {
        if !self.is_for(frame) || self.scope != seen.scope {
            return false;
        }
        if self.line.is_some() && self.line != line_of(frame) {
            return false;
        }
        if self.casts.is_empty() {
            return true;
        }
        let types = seen.runtime_types(frame);
        self.casts
            .iter()
            .all(|(name, ty)| types.get(name) == Some(ty))
    }
}

/// Why an expression has not been compiled.
enum Obstacle {
    TurnedOff,
    NoSdk,
    /// The compiler has found something wrong with the expression.
    Mistake(String),
    Failure(Error),
}

impl<E: Into<Error>> From<E> for Obstacle {
    fn from(cause: E) -> Self {
        Self::Failure(cause.into())
    }
}

impl Obstacle {
    /// The error for an expression that our own evaluator has declined with `refusal`.
    fn after(self, refusal: Error) -> Error {
        let own = Message::from(&refusal);
        match self {
            Self::TurnedOff => anyhow!(own.and(format!(". {SWITCH} has turned the SDK's compiler off"))),
            Self::NoSdk => anyhow!(own.and(format!(
                ". With a .NET SDK installed, {OLDEST_SDK} or later, any C# expression can be evaluated"
            ))),
            Self::Mistake(message) => match own.to_string().rsplit_once(SUGGESTIONS) {
                Some((_, nearest)) => anyhow!("{message}{SUGGESTIONS}{nearest}"),
                None => anyhow!("{message}"),
            },
            Self::Failure(cause) => {
                anyhow!(own.and(". The SDK's compiler could not help: ").and(&cause))
            }
        }
    }
}

impl CompiledTier {
    /// Evaluates an expression that our own evaluator has declined with `refusal`.
    pub fn evaluate(
        &mut self,
        text: &str,
        frame: &Frame,
        runner: &mut Runner,
        refusal: Error,
    ) -> Result<Outcome> {
        let prepared = self.prepare(text, frame, runner);
        let (code, seen) = prepared.map_err(|obstacle| obstacle.after(refusal))?;
        run(&code, &seen, frame, runner)
    }

    /// Whether there is a compiler to give an expression to.
    pub fn is_available(&self) -> bool {
        self.service.is_some() || has_compiler()
    }

    /// Whether an expression has been compiled for any scope.
    pub fn has_compiled(&self, text: &str) -> bool {
        self.loaded.contains_key(text)
    }

    /// Evaluates an expression if it has been compiled for this scope before, so that nothing else need be tried.
    pub fn evaluate_again(
        &self,
        text: &str,
        frame: &Frame,
        runner: &mut Runner,
    ) -> Option<Result<Outcome>> {
        self.loaded
            .get(text)?
            .iter()
            .find(|code| code.is_for(frame))?;
        // A frame that cannot be read takes the usual way, and the failure is reported there.
        let seen = FrameScope::read(text, runner.thread(), frame).ok()?;
        let code = self.find(text, frame, &seen)?;
        Some(run(&code, &seen, frame, runner))
    }

    fn find(&self, text: &str, frame: &Frame, seen: &FrameScope) -> Option<Rc<LoadedCode>> {
        let mut all = self.loaded.get(text)?.iter();
        all.find(|code| code.fits(frame, seen)).cloned()
    }

    /// Finds the expression's code, or compiles and loads it.
    fn prepare(
        &mut self,
        text: &str,
        frame: &Frame,
        runner: &mut Runner,
    ) -> Result<(Rc<LoadedCode>, FrameScope), Obstacle> {
        if is_turned_off() {
            return Err(Obstacle::TurnedOff);
        }
        if self.service.is_none() {
            let compiler = compiler::newest().ok_or(Obstacle::NoSdk)?;
            self.service = Some(Service::new(compiler)?);
        }
        let seen = FrameScope::read(text, runner.thread(), frame)?;
        if let Some(code) = self.find(text, frame, &seen) {
            return Ok((code, seen));
        }
        let code = Rc::new(self.compile(text, frame, &seen, runner)?);
        let all = self.loaded.entry(text.to_owned()).or_default();
        all.push(code.clone());
        Ok((code, seen))
    }

    fn compile(
        &mut self,
        text: &str,
        frame: &Frame,
        seen: &FrameScope,
        runner: &mut Runner,
    ) -> Result<LoadedCode, Obstacle> {
        let service = self.service.as_mut().ok_or(Obstacle::NoSdk)?;
        let libraries = self.libraries.for_frame(frame, service.folder())?;
        // The program keeps the assemblies of earlier sessions too, so a count would not make the name unique.
        let name = format!(
            "{ASSEMBLY_PREFIX}{:x}",
            SystemTime::UNIX_EPOCH.elapsed()?.as_micros()
        );
        let mut runtime_types = seen.runtime_types(frame);
        let line = line_of(frame);
        let request = Request {
            assembly_name: &name,
            text,
            scope: &seen.scope,
            runtime_types: &runtime_types,
            line: line.as_ref(),
            libraries: &libraries,
        };
        let reply = runner.aside(COMPILE_TIMEOUT - LOAD_TIMEOUT, |runner| {
            let mut limit = WaitLimit {
                deadline: runner.deadline(),
                is_cancelled: &mut || runner.is_session_ending(),
            };
            service.ask(&request, &mut limit)
        });
        let compiled = match reply? {
            Reply {
                compiled: Some(compiled),
                ..
            } => compiled,
            Reply {
                refusal: Some(message),
                ..
            } => return Err(Obstacle::Mistake(message)),
            Reply { failure, .. } => return Err(anyhow!(failure.unwrap_or_default()).into()),
        };
        let module = runner.aside(LOAD_TIMEOUT, |runner| {
            loading::load(&name, &compiled.image, frame, runner)
        })?;
        runtime_types.retain(|name, _| compiled.runtime_types_used.contains(name));
        Ok(LoadedCode {
            module: Rc::downgrade(&frame.module),
            scope: seen.scope.clone(),
            casts: runtime_types,
            line: line.filter(|_| compiled.uses_line),
            function: module.function(compiled.method_token)?,
            parameters: compiled.parameters,
            shape: compiled.shape,
            type_name: compiled.type_name,
        })
    }
}

/// Whether an SDK is installed, and its compiler may be used.
pub fn has_compiler() -> bool {
    !is_turned_off() && compiler::newest().is_some()
}

fn is_turned_off() -> bool {
    std::env::var_os(SWITCH).is_some_and(|value| value == "off")
}

fn run(
    code: &LoadedCode,
    seen: &FrameScope,
    frame: &Frame,
    runner: &mut Runner,
) -> Result<Outcome> {
    let type_arguments = type_arguments(frame)?;
    let mut arguments = Vec::new();
    for &position in &code.parameters {
        let parameter = seen.scope.parameters.get(position);
        let parameter = parameter.context("the compiled code takes an unknown variable")?;
        arguments.push(argument(&seen.values[position], parameter.passing, runner)?);
    }
    let returned = runner.call_compiled(&code.function, &type_arguments, &arguments)?;
    Outcome::read(returned, code.shape, code.type_name.clone())
}

fn line_of(frame: &Frame) -> Option<Line> {
    let (file, number) = frame.file_and_line()?;
    Some(Line { file, number })
}

/// The arguments for all of the frame's type parameters.
fn type_arguments(frame: &Frame) -> Result<Vec<Type>> {
    let assembly = frame.module.assembly()?;
    let owner = assembly.declaring_type(frame.method)?;
    let count = assembly.generic_parameters(owner.token())?.len()
        + assembly.generic_parameters(frame.method.token())?.len();
    let arguments = frame.type_arguments();
    let is_known = |ty: &Type| !ty.name().contains(UNKNOWN_TYPE);
    if arguments.len() != count || !arguments.iter().all(is_known) {
        bail!("the runtime does not tell this frame's type arguments, which compiled code needs");
    }
    Ok(arguments)
}

fn argument(value: &Value, passing: Passing, runner: &mut Runner) -> Result<ReadyArgument> {
    Ok(match passing {
        Passing::Address | Passing::AddressOfReference => {
            let address = value.variable()?.address()?;
            ensure!(address != 0, "a variable has no place on the stack");
            let address = Scalar::Integer(Primitive::Int64, address.into());
            ReadyArgument::Primitive(Primitive::Int64, address)
        }
        Passing::Reference => ReadyArgument::Struct(value.clone()),
        Passing::Value if value.reference().is_ok() => ReadyArgument::Reference(value.clone()),
        Passing::Value => runner.prepare(&Operand::load(value)?, &value.ty()?)?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn with_no_sdk_the_refusal_says_that_one_would_help() {
        let message = Obstacle::NoSdk.after(anyhow!("declined")).to_string();
        assert!(
            message.starts_with("declined. With a .NET SDK"),
            "{message}"
        );
    }
}
