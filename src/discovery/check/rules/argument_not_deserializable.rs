//! Reports the types in arguments that System.Text.Json refuses to read.

use indoc::indoc;

use crate::discovery::check::checker::Checker;
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::check::types::report_type;
use crate::discovery::model::{Level, Unreadable};

pub const RULE: Rule = Rule {
    name: "argument-not-deserializable",
    code: "MCPD1060",
    applies: Applies::Always,
    recommended: Level::Error,
    is_new: true,
    sources: &[],
    reason: "The schema offers a value that System.Text.Json cannot read. Every call that \
        gives it fails before the method runs, and the model is not told why.",
    failing: indoc! {r#"
        [McpServerTool, Description("Runs a step.")]
        public static string Run([Description("A step.")] Step step) => step.Note;

        public abstract record Step(string Note);
        public record Lift(string Note, int Metres) : Step(Note);
    "#},
    passing: indoc! {r#"
        [McpServerTool, Description("Runs a step.")]
        public static string Run([Description("A step.")] Step step) => step.Note;

        [JsonDerivedType(typeof(Lift), "lift")]
        public abstract record Step(string Note);
        public record Lift(string Note, int Metres) : Step(Note);
    "#},
    fix: "Use a concrete class or record with one public constructor, whose parameters match \
        its properties.",
    run: Runs::OnServer(run),
};

fn run(checker: &mut Checker<'_>) {
    for (item, origin) in checker.origins() {
        for fault in &origin.calls.unreadable {
            let name = &fault.type_name;
            let predicate = format!(
                "fails when it is given `{}`, since JSON cannot be read as `{name}`: {}",
                fault.path,
                reason(&fault.cause)
            );
            report_type(checker, item, fault, &predicate, fix(&fault.cause, name));
        }
    }
}

fn reason(cause: &Unreadable) -> String {
    match cause {
        Unreadable::Abstract => "it is abstract, and names no derived type".into(),
        Unreadable::NoDiscriminator => "none of its derived types has a discriminator".into(),
        Unreadable::NoPublicConstructor => "it has no public constructor".into(),
        Unreadable::SeveralConstructors => {
            "it has several constructors, all with parameters".into()
        }
        Unreadable::UnmatchedParameter(name) => {
            format!("its constructor's parameter `{name}` matches no property")
        }
        Unreadable::Unsupported => "System.Text.Json does not support it".into(),
        Unreadable::Matrix => "it has more than one dimension".into(),
        Unreadable::Key(key) => format!("a property's name cannot be read as `{key}`"),
        Unreadable::Collection(_) => "the serializer cannot make and fill that collection".into(),
    }
}

fn fix(cause: &Unreadable, name: &str) -> String {
    match cause {
        Unreadable::Abstract => format!(
            "Use a concrete type, or put `[JsonDerivedType(typeof(Derived), \"derived\")]` on \
            `{name}` for each type that a caller may send."
        ),
        Unreadable::NoDiscriminator => format!(
            "Give each `[JsonDerivedType]` on `{name}` a discriminator as its second argument."
        ),
        Unreadable::NoPublicConstructor => {
            format!("Make a constructor of `{name}` public, or mark one with `[JsonConstructor]`.")
        }
        Unreadable::SeveralConstructors => {
            format!("Mark one constructor of `{name}` with `[JsonConstructor]`.")
        }
        Unreadable::UnmatchedParameter(parameter) => format!(
            "Give `{name}` a public property with the name and the very type of `{parameter}`. \
            If `{name}` is a service and no data, register it instead."
        ),
        Unreadable::Unsupported => format!(
            "Take a string or other plain data, and make the `{name}` from it. On a property, \
            `[JsonIgnore]` keeps it out of the schema."
        ),
        Unreadable::Matrix => "Use an array of arrays, such as `int[][]`.".into(),
        Unreadable::Key(_) => {
            "Use strings, numbers or enums as keys, or take a list of pairs.".into()
        }
        Unreadable::Collection(substitute) => format!("Use `{substitute}` in place of `{name}`."),
    }
}
