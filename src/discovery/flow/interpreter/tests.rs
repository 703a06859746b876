//! Runs single instructions, short methods that are assembled here, and methods of the sample.

use std::rc::Rc;

use super::arithmetic::{compare, compute, convert};
use super::code::Code;
use super::{Holder, Machine};
use crate::discovery::flow::domain::{Role, Value};
use crate::discovery::flow::outcome::{Cause, Scope};
use crate::discovery::flow::tests::{Sample, show};
use crate::discovery::reflection::Ty;
use crate::metadata::ecma::handlers::{Clause, HandlerKind};
use crate::metadata::ecma::il::op;

use Line::{Int, Jump, Label, Op, Variable};

/// One line of a method's code.
#[derive(Clone, Copy)]
enum Line {
    /// An instruction without an operand.
    Op(u16),
    /// `ldc.i4`.
    Int(i32),
    /// An instruction on the argument or the local at an index.
    Variable(u16, u16),
    Jump(u16, &'static str),
    Label(&'static str),
}

/// The bytes of one line. `distance` is the operand of a jump.
fn encode(line: Line, distance: i32) -> Vec<u8> {
    let (opcode, operand) = match line {
        Op(opcode) => (opcode, Vec::new()),
        Int(number) => (op::LDC_I4, number.to_le_bytes().to_vec()),
        Variable(opcode, index) => (opcode, index.to_le_bytes().to_vec()),
        Jump(opcode, _) => (opcode, distance.to_le_bytes().to_vec()),
        Label(_) => return Vec::new(),
    };
    let mut bytes = match u8::try_from(opcode) {
        Ok(byte) => vec![byte],
        Err(_) => opcode.to_be_bytes().to_vec(),
    };
    bytes.extend(operand);
    bytes
}

fn size(lines: &[Line]) -> u32 {
    lines.iter().map(|line| encode(*line, 0).len() as u32).sum()
}

fn offset_of(lines: &[Line], label: &str) -> u32 {
    let position = lines
        .iter()
        .position(|line| matches!(line, Label(own) if *own == label));
    size(&lines[..position.unwrap()])
}

fn assemble(lines: &[Line]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        let distance = match line {
            Jump(_, label) => offset_of(lines, label) as i32 - size(&lines[..=index]) as i32,
            _ => 0,
        };
        bytes.extend(encode(*line, distance));
    }
    bytes
}

/// What some code returns for one argument. It takes the place of the body of one of the sample's methods.
fn run_with_clauses(lines: &[Line], clauses: Vec<Clause>, argument: Value) -> String {
    let sample = Sample::open();
    let method = sample.method("LoanTools", "ReturnBook");
    let mut machine = sample.machine();
    let code = Code::decode(&method, assemble(lines), clauses);
    machine.codes.insert(method.clone(), Rc::new(code));
    let result = machine.enter(&method, vec![argument]);
    assert_eq!(machine.startup.gaps.len(), 0);
    if machine.state.is_reachable {
        show(&result)
    } else {
        "no return".to_owned()
    }
}

fn run(lines: &[Line], argument: Value) -> String {
    run_with_clauses(lines, Vec::new(), argument)
}

fn computed(opcode: u16, left: Value, right: Value) -> String {
    show(&compute(opcode, &left, &right).unwrap_or_default())
}

fn converted(opcode: u16, operand: Value) -> String {
    show(&convert(opcode, &operand).unwrap_or_default())
}

fn real(number: f64) -> Value {
    Value::Double(number.to_bits())
}

/// A new object with one field, which is named `x`.
fn holder_of(machine: &mut Machine<'_>, role: Role, value: Value) -> Value {
    let object = machine.new_object(role, &Ty::known("Holder", Vec::new()));
    machine.set_property(&object, "x", value);
    object
}

#[test]
fn integers_wrap_at_their_own_width() {
    assert_eq!(
        computed(op::ADD, Value::Int(i32::MAX), Value::Int(1)),
        "-2147483648"
    );
    assert_eq!(
        computed(op::ADD, Value::Long(i32::MAX.into()), Value::Long(1)),
        "2147483648L"
    );
    assert_eq!(computed(op::SHL, Value::Int(1), Value::Int(33)), "2");
    assert_eq!(
        computed(op::SHL, Value::Long(1), Value::Int(33)),
        "8589934592L"
    );
    assert_eq!(computed(op::SHR, Value::Int(-8), Value::Int(1)), "-4");
    assert_eq!(computed(op::SHR_UN, Value::Int(-1), Value::Int(28)), "15");
    assert_eq!(
        computed(op::DIV_UN, Value::Int(-2), Value::Int(2)),
        "2147483647"
    );
}

#[test]
fn an_operation_that_throws_has_no_constant_result() {
    assert_eq!(
        computed(op::ADD_OVF, Value::Int(i32::MAX), Value::Int(1)),
        "?"
    );
    assert_eq!(computed(op::DIV, Value::Int(i32::MIN), Value::Int(-1)), "?");
    assert_eq!(computed(op::REM, Value::Int(1), Value::Int(0)), "?");
    assert_eq!(converted(op::CONV_OVF_I4, Value::Long(1 << 40)), "?");
}

#[test]
fn an_unassigned_zero_takes_the_type_of_the_other_operand() {
    assert_eq!(computed(op::ADD, Value::Null, Value::Long(2)), "2L");
    assert_eq!(computed(op::SUB, Value::Null, real(1.5)), "-1.5");
    assert_eq!(computed(op::ADD, Value::Null, Value::Null), "null");
    assert_eq!(computed(op::AND, Value::Unknown, Value::Int(0)), "null");
}

#[test]
fn conversions_cut_and_extend() {
    assert_eq!(converted(op::CONV_I1, Value::Int(200)), "-56");
    assert_eq!(converted(op::CONV_U8, Value::Int(-1)), "4294967295L");
    assert_eq!(converted(op::CONV_I8, Value::Int(-1)), "-1L");
    assert_eq!(converted(op::CONV_I4, real(-2.9)), "-2");
    assert_eq!(converted(op::CONV_I4, real(3e9)), "?");
}

#[test]
fn comparisons_follow_the_suffix_un() {
    assert_eq!(
        compare(op::CLT, &Value::Int(-1), &Value::Int(1)),
        Some(true)
    );
    assert_eq!(
        compare(op::CLT_UN, &Value::Int(-1), &Value::Int(1)),
        Some(false)
    );
    assert_eq!(compare(op::CGT, &real(f64::NAN), &real(1.0)), Some(false));
    assert_eq!(compare(op::CGT_UN, &real(f64::NAN), &real(1.0)), Some(true));
    assert_eq!(
        compare(op::CGT_UN, &"text".into(), &Value::Null),
        Some(true)
    );
}

#[test]
fn a_comparison_is_decided_if_it_is_for_every_alternative() {
    let small = Value::Int(1).join(&Value::Int(2));
    assert_eq!(compare(op::BLT, &small, &Value::Int(3)), Some(true));
    assert_eq!(compare(op::BLT, &small, &Value::Int(2)), None);
    assert_eq!(compare(op::BEQ, &Value::Unknown, &Value::Int(2)), None);
}

#[test]
fn both_paths_of_an_undecided_branch_are_joined() {
    // return argument ? 10 : 20;
    #[rustfmt::skip]
    let code = [
        Variable(op::LDARG, 0), Jump(op::BRFALSE, "else"),
        Int(10), Jump(op::BR, "end"),
        Label("else"), Int(20),
        Label("end"), Op(op::RET),
    ];
    assert_eq!(run(&code, Value::Int(1)), "10");
    assert_eq!(run(&code, Value::Int(0)), "20");
    assert_eq!(run(&code, Value::Unknown), "10|20");
}

#[test]
fn a_loop_is_unrolled_while_its_condition_is_constant_and_otherwise_widened() {
    // other = 7; for (; i < argument; i++) { sum += i; other = 7; } return sum or other;
    #[rustfmt::skip]
    let returning = |result: u16| [
        Int(7), Variable(op::STLOC, 2), Jump(op::BR, "condition"),
        Label("body"),
        Variable(op::LDLOC, 1), Variable(op::LDLOC, 0), Op(op::ADD), Variable(op::STLOC, 1),
        Int(7), Variable(op::STLOC, 2),
        Variable(op::LDLOC, 0), Int(1), Op(op::ADD), Variable(op::STLOC, 0),
        Label("condition"),
        Variable(op::LDLOC, 0), Variable(op::LDARG, 0), Jump(op::BLT, "body"),
        Variable(op::LDLOC, result), Op(op::RET),
    ];
    let sum = returning(1);
    let other = returning(2);
    assert_eq!(run(&sum, Value::Int(100)), "4950");
    assert_eq!(run(&sum, Value::Unknown), "?");
    assert_eq!(run(&other, Value::Unknown), "7");
}

#[test]
fn an_exception_is_a_path_to_its_handler() {
    // try { result = 6 / argument; } catch when (true) { result = -1; } return result;
    #[rustfmt::skip]
    let code = [
        Int(6), Variable(op::LDARG, 0), Op(op::DIV), Variable(op::STLOC, 0), Jump(op::LEAVE, "end"),
        Label("filter"), Op(op::POP), Int(1), Op(op::ENDFILTER),
        Label("handler"), Op(op::POP), Int(-1), Variable(op::STLOC, 0), Jump(op::LEAVE, "end"),
        Label("end"), Variable(op::LDLOC, 0), Op(op::RET),
    ];
    let clauses = || {
        vec![Clause {
            kind: HandlerKind::Filter(offset_of(&code, "filter")),
            protected: 0..offset_of(&code, "filter"),
            handler: offset_of(&code, "handler")..offset_of(&code, "end"),
        }]
    };
    assert_eq!(run_with_clauses(&code, clauses(), Value::Int(2)), "3");
    assert_eq!(run_with_clauses(&code, clauses(), Value::Int(0)), "-1");
    assert_eq!(run(&code, Value::Int(0)), "no return");
}

#[test]
fn a_constructor_of_the_sample_fills_a_list() {
    let sample = Sample::open();
    let mut machine = sample.machine();
    let shelf = machine.instantiate(&sample.method("Shelf", ".ctor"), Vec::new());
    let books = machine.follow(&sample.method("Shelf", "get_Books"), vec![shelf]);
    let mut titles = Vec::new();
    for book in machine.certain_values(&books).unwrap() {
        titles.push(show(
            &machine.follow(&sample.method("Book", "get_Title"), vec![book]),
        ));
    }
    assert_eq!(
        titles,
        ["'The Salt Road'", "'Nine Small Moons'", "'How Tides Work'"]
    );
}

#[test]
fn an_escape_reaches_all_that_an_object_holds() {
    let sample = Sample::open();
    let mut machine = sample.machine();
    let inner = holder_of(&mut machine, Role::Data, Value::Int(1));
    let outer = holder_of(&mut machine, Role::Data, inner.clone());
    let unrelated = holder_of(&mut machine, Role::Data, Value::Int(2));
    machine.escape(&outer, &Holder::Blind);
    assert_eq!(show(&machine.property(&outer, "x")), "#1|?");
    assert_eq!(show(&machine.property(&inner, "x")), "?");
    assert_eq!(show(&machine.property(&unrelated, "x")), "2");

    machine.set_property(&outer, "x", unrelated.clone());
    assert_eq!(show(&machine.property(&unrelated, "x")), "?");
}

#[test]
fn the_objects_of_the_sdk_escape_only_to_code_that_may_know_it() {
    let sample = Sample::open();
    let mut machine = sample.machine();
    let options = holder_of(&mut machine, Role::Settings, Value::Int(1));
    let id = options.id().unwrap();
    machine.escape(&options, &Holder::Blind);
    assert_eq!(show(&machine.property(&options, "x")), "1");
    assert!(machine.escape_of(id, Scope::Everything).is_none());

    machine.escape(&options, &Holder::Named("Plugin.Configure".into()));
    assert_eq!(show(&machine.property(&options, "x")), "?");
    let gap = machine.escape_of(id, Scope::Everything).unwrap();
    assert!(gap.cause == Cause::Escape("Plugin.Configure".into()));
}

#[test]
fn two_paths_that_allocate_alike_make_one_object() {
    let sample = Sample::open();
    let mut machine = sample.machine();
    let object = machine.fork([1, 2], |machine, number| {
        holder_of(machine, Role::Data, Value::Int(number))
    });
    assert_eq!(show(&object), "#1");
    assert_eq!(show(&machine.property(&object, "x")), "1|2");
}
