//! Loads a compiled assembly into the program, beside the frame's own.

use anyhow::{Context, Result, bail};

use crate::metadata::ecma::signature::Type as Signature;
use crate::runtime::clr;
use crate::runtime::debug::runner::{ReadyArgument, Runner, is_ref_struct, library_method};
use crate::runtime::inspect::Frame;
use crate::runtime::values::{Definition, Type, Value};

/// The name of every compiled assembly starts with this.
pub const ASSEMBLY_PREFIX: &str = "mcp-discover-expression-";

const LOAD_CONTEXT: &str = "System.Runtime.Loader.AssemblyLoadContext";

/// Loads an assembly from its bytes in Base64, and gives its module.
///
/// It goes into the load context of the frame's assembly, so each name of an assembly means the same to both.
pub fn load(name: &str, image: &str, frame: &Frame, runner: &mut Runner) -> Result<clr::Module> {
    let core = |name| Type::core(&frame.target, name);
    let has_one_parameter = |all: &[Signature]| all.len() == 1;

    let some_type = runner.type_object(&type_of_module(frame)?)?;
    let assembly = runner.ask(some_type, "System.Type", "get_Assembly")?;
    let assembly = ReadyArgument::Reference(assembly);
    let context = call_static(runner, &core(LOAD_CONTEXT)?, "GetLoadContext", assembly)?;

    let text = runner.new_string(&image.encode_utf16().collect::<Vec<_>>())?;
    let text = ReadyArgument::Reference(text);
    let bytes = call_static(runner, &core("System.Convert")?, "FromBase64String", text)?;
    let takes_bytes = |all: &[Signature]| matches!(all, [Signature::Vector(_)]);
    let constructor = library_method(&core("System.IO.MemoryStream")?, ".ctor", takes_bytes)?;
    let stream = runner.call_library(&constructor, &[ReadyArgument::Reference(bytes)])?;

    let loader = library_method(&core(LOAD_CONTEXT)?, "LoadFromStream", has_one_parameter)?;
    runner.call_library(&loader, &[context, stream].map(ReadyArgument::Reference))?;
    let module = runner.take_loaded_module(name);
    module.context("the runtime did not report the compiled assembly")
}

/// Calls the static method of this name that has one parameter.
fn call_static(
    runner: &mut Runner,
    owner: &Type,
    name: &str,
    argument: ReadyArgument,
) -> Result<Value> {
    let method = library_method(owner, name, |all| all.len() == 1)?;
    runner.call_library(&method, &[argument])
}

/// A type of the frame's module of which there can be an array.
fn type_of_module(frame: &Frame) -> Result<Type> {
    let written = frame.written_type()?;
    if !is_ref_struct(&written)? {
        return Ok(written);
    }
    let assembly = frame.module.assembly()?;
    // The first row is the module's own pseudo-type.
    for id in assembly.tables.ids().skip(1) {
        let definition = Definition::new(&frame.module, id)?;
        if !definition.is_value_type()? && assembly.generic_parameters(id.token())?.is_empty() {
            return definition.instantiate(&frame.target, &[]);
        }
    }
    bail!("the frame's assembly has no class")
}
