//! The program of `fixtures/Watch`, with the expressions compiled into each kind of frame.

use std::fmt::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use kit::Fixture;
use serde_json::{Value, json};

use super::super::client::line_of;
use super::super::tiers::{Tier, sdk_of};
use super::verdict::{self, Verdict};

const TEMPLATE: &str = "Watch/Frame.cs";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Frame {
    Plain,
    Async,
    Lambda,
    /// Its class and its method are generic too.
    Iterator,
    Generic,
}

impl Frame {
    const ALL: [Self; 5] = [
        Self::Plain,
        Self::Async,
        Self::Lambda,
        Self::Iterator,
        Self::Generic,
    ];

    /// This frame's copy of the template.
    fn file(self) -> &'static str {
        match self {
            Self::Plain => "Watch/Plain.cs",
            Self::Async => "Watch/Async.cs",
            Self::Lambda => "Watch/Lambda.cs",
            Self::Iterator => "Watch/Iterator.cs",
            Self::Generic => "Watch/Generic.cs",
        }
    }

    /// The program's culture. Swedish has its own minus sign and alphabet, and Turkish its own capital `i`.
    /// With none, the program runs in the invariant mode, which compares strings ordinally.
    fn culture(self) -> Option<&'static str> {
        match self {
            Self::Plain | Self::Generic => Some("en-US"),
            Self::Async => Some("sv-SE"),
            Self::Lambda => Some("tr-TR"),
            Self::Iterator => None,
        }
    }
}

/// A frame on a runtime.
#[derive(Clone, Copy, PartialEq)]
pub struct Place {
    pub frame: Frame,
    pub runtime: u32,
}

impl Place {
    pub fn all() -> impl Iterator<Item = Self> {
        let on = |runtime| Frame::ALL.map(|frame| Self { frame, runtime });
        [10, 8].into_iter().flat_map(on)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:?} {}", self.frame, self.runtime)
    }
}

pub struct Expression {
    /// Its position in its list.
    pub number: usize,
    pub text: String,
    /// Where it is compiled in.
    pub places: Vec<Place>,
}

/// A list of expressions, and the programs that have them.
pub struct Watch {
    name: &'static str,
    expressions: Vec<Expression>,
}

impl Watch {
    pub fn new(name: &'static str, expressions: Vec<Expression>) -> Self {
        Self { name, expressions }
    }

    /// The expressions of a place, in the order in which the program reports them.
    pub fn expressions_at(&self, place: Place) -> Vec<&Expression> {
        let all = self.expressions.iter();
        all.filter(|expression| expression.places.contains(&place))
            .collect()
    }

    /// Evaluates some of a place's expressions, and gives the text and the verdict of each.
    ///
    /// The right answers come from a run with no debugger. The debugged run stops before its first expression, so no
    /// assembly has been loaded and no class initialised for them. It must then report the same as the other run.
    pub fn judge(
        &self,
        place: Place,
        tier: Tier,
        chosen: &[&Expression],
    ) -> Vec<(String, Verdict)> {
        let folder = tempfile::tempdir().unwrap();
        let run = Run {
            program: self.build(place.runtime),
            place,
            report: folder.path().join("report.json"),
        };
        kit::run(&mut run.command());
        let expected = take_report(&run.report);
        let compiled = self.expressions_at(place);
        assert_eq!(expected.len(), compiled.len());

        let mut client = tier.client(place.runtime);
        client.call("debug_launch", run.launch_arguments());
        let breakpoint = json!({"file": place.frame.file(), "line": line_of(TEMPLATE, "stop")});
        client.call("set_breakpoint", breakpoint);
        client.stop_after("continue");

        let mut verdicts = Vec::new();
        for (expression, expected) in compiled.iter().zip(&expected) {
            if chosen.iter().any(|each| each.number == expression.number) {
                let verdict = verdict::judge(&mut client, tier, &expression.text, expected);
                verdicts.push((expression.text.clone(), verdict));
            }
        }

        let end = client.attempt("continue", json!({"timeoutMs": 100_000}));
        if !end.as_ref().is_ok_and(|end| end["exitCode"] == 0) {
            let verdict = Verdict::Wrong(format!("it did not end well: {end:?}"));
            verdicts.push(("the program".to_owned(), verdict));
            return verdicts;
        }
        let afterwards = take_report(&run.report);
        for ((expression, before), after) in compiled.iter().zip(&expected).zip(&afterwards) {
            if before != after {
                let change = format!("the debugged program got {after}, and not {before}");
                verdicts.push((expression.text.clone(), Verdict::Wrong(change)));
            }
        }
        verdicts
    }

    fn build(&self, runtime: u32) -> PathBuf {
        let mut fixture = Fixture::new(&format!("watch-{}-{runtime}", self.name), &["Watch"]);
        for frame in Frame::ALL {
            fixture = fixture.write(frame.file(), self.source(Place { frame, runtime }));
        }
        let built = fixture
            .dotnet(sdk_of(runtime), "build Watch -o out")
            .build();
        built.join("out/Watch.dll")
    }

    /// The template with the frame's symbol in place of its first line, and with a statement for each expression.
    fn source(&self, place: Place) -> String {
        let mut statements = String::new();
        for Expression { text, .. } in self.expressions_at(place) {
            let handler = "catch { Report.Threw(); }";
            writeln!(statements, "try {{ Report.Value({text}); }} {handler}").unwrap();
        }
        let template = std::fs::read_to_string(kit::repo("fixtures").join(TEMPLATE)).unwrap();
        let (_, body) = template.split_once('\n').unwrap();
        let symbol = format!("{:?}", place.frame).to_uppercase();
        let body = body.replace("// @expressions", &statements);
        format!("#define {symbol}\n{body}")
    }
}

/// How the program is started, with a debugger and without.
struct Run {
    program: PathBuf,
    place: Place,
    report: PathBuf,
}

impl Run {
    fn arguments(&self) -> [String; 3] {
        let frame = self.place.frame;
        [
            format!("{frame:?}"),
            frame.culture().unwrap_or_default().to_owned(),
            self.report.display().to_string(),
        ]
    }

    fn globalization(&self) -> (&'static str, String) {
        let is_invariant = self.place.frame.culture().is_none();
        (
            "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT",
            is_invariant.to_string(),
        )
    }

    fn command(&self) -> Command {
        let mut command = sdk_of(self.place.runtime).command();
        command.arg(&self.program).args(self.arguments());
        command.envs([self.globalization()]);
        command
    }

    fn launch_arguments(&self) -> Value {
        let (name, value) = self.globalization();
        json!({"program": self.program, "args": self.arguments(), "env": {name: value}})
    }
}

/// Reads a report and removes it, so that it cannot be taken for the next run's.
fn take_report(file: &Path) -> Vec<Value> {
    let text = std::fs::read_to_string(file).unwrap();
    std::fs::remove_file(file).unwrap();
    serde_json::from_str(&text).unwrap()
}
