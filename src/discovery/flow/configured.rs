//! Where a method branches on the program's configuration.

use foldhash::HashSet;

use super::framework::class_name;
use super::interpreter::{Code, Operand};
use super::reach::Reaches;
use crate::discovery::reflection::{Callee, Ty, World, is_platform};
use crate::metadata::ecma::il::op;

/// How the names of the types end that hold settings.
const ENDINGS: [&str; 6] = [
    "Config",
    "Configuration",
    "ConfigurationSection",
    "Options",
    "OptionsMonitor",
    "Settings",
];

/// A local, or a variable that the compiler keeps in a field.
#[derive(PartialEq, Eq, Hash)]
enum Variable<'a> {
    Local(i64),
    Field(&'a str),
}

fn holds_settings(ty: &Ty) -> bool {
    ENDINGS
        .iter()
        .any(|ending| class_name(ty).ends_with(ending))
}

/// Whether an instruction's operand gives a setting, a variable of the environment, or the environment's name.
fn gives_setting(operand: &Operand) -> bool {
    match operand {
        Operand::Method(callee) => match class_name(&callee.owner) {
            "ConfigurationBinder" | "HostEnvironmentEnvExtensions" => true,
            "Environment" => matches!(
                callee.name.as_str(),
                "GetEnvironmentVariable" | "GetCommandLineArgs"
            ),
            _ => callee.name.starts_with("get_") && holds_settings(&callee.owner),
        },
        _ => false,
    }
}

/// Whether a callee is a predicate of the program's that reads a setting.
fn tests_setting(callee: &Callee, world: &World, reaches: &Reaches) -> bool {
    let is_predicate = callee.returns.name() == "System.Boolean";
    is_predicate
        && reaches.target(callee).is_some_and(|method| {
            let code = Code::read(&method);
            (0..code.instructions.len()).any(|index| gives_setting(code.operand(index, world)))
        })
}

/// The index of the first instruction that branches on a setting, or on what is worked out from one.
pub(super) fn first_branch_on_setting(
    code: &Code,
    world: &World,
    reaches: &Reaches,
) -> Option<usize> {
    let mut variables = HashSet::default();
    // Whether the expression that is being worked out has read a setting.
    let mut has_setting = false;
    let mut last_opcode = op::NOP;
    for (index, instruction) in code.instructions.iter().enumerate() {
        let operand = code.operand(index, world);
        let local = Variable::Local(instruction.operand);
        match (instruction.opcode, operand) {
            // The operators `?.` and `??` branch on a copy, and choose only a value.
            (op::BRFALSE | op::BRTRUE, _) if last_opcode == op::DUP => {}
            (op::BRFALSE..=op::BLT_UN | op::SWITCH, _) if has_setting => return Some(index),
            (op::STLOC, _) if std::mem::take(&mut has_setting) => {
                variables.insert(local);
            }
            (op::STFLD, Operand::Field(field)) if std::mem::take(&mut has_setting) => {
                variables.insert(Variable::Field(&field.key));
            }
            (op::LDLOC | op::LDLOCA, _) => has_setting |= variables.contains(&local),
            (op::LDFLD | op::LDFLDA | op::LDSFLD, Operand::Field(field)) => {
                has_setting |= holds_settings(&field.reference.owner)
                    || variables.contains(&Variable::Field(&field.key))
            }
            (_, Operand::Method(callee)) => {
                // Only a getter, a comparison or a conversion passes a setting on.
                let passes_on = callee.name.starts_with("get_")
                    || (is_platform(callee.owner.home())
                        && matches!(
                            class_name(&callee.owner),
                            "String" | "Boolean" | "Nullable" | "Object" | "Enumerable"
                        ));
                has_setting = (has_setting && passes_on)
                    || gives_setting(operand)
                    || tests_setting(callee, world, reaches);
            }
            _ => {}
        }
        last_opcode = instruction.opcode;
    }
    None
}
