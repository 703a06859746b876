//! Expressions and assignments to which a debugger easily gives an answer that C# would not.

use kit::{Fixture, Sdk};
use serde_json::{Value, json};

use super::client::*;
use super::tiers::Tier;
use crate::run::assert_has;

const BOTH_TIERS: [Tier; 2] = [Tier::Compiler, Tier::Own];

/// An expression, and its result as [`Stopped::outcome`] words it.
type Row<'a> = (&'a str, &'a str);

/// A program of `fixtures/Pitfalls` under a server.
struct Stopped {
    client: Client,
    tier: Tier,
}

fn launch(tier: Tier, mode: &str) -> Client {
    let built = Fixture::new("pitfalls", &["Pitfalls"])
        .dotnet(Sdk::Ten, "build Pitfalls -o out")
        .build();
    let mut client = tier.client(10);
    let launch = json!({
        "program": built.join("out/Pitfalls.dll"),
        "args": [mode],
        // With its heap full of garbage, .NET 10.0.0 always shows its fault in describing an array that a call returns.
        "env": {"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "0", "MALLOC_PERTURB_": "1"},
    });
    client.call("debug_launch", launch);
    client
}

impl Stopped {
    /// Runs a mode of the program to a marked line of its file.
    fn at(tier: Tier, mode: &str, file: &str, marker: &str) -> Self {
        let mut client = launch(tier, mode);
        client.break_at(&format!("Pitfalls/{file}"), marker);
        client.stop_after("continue");
        Self { client, tier }
    }

    /// The result's line, or `throws` and the exception's type.
    fn outcome(&mut self, expression: &str) -> Result<String, String> {
        let answer = self.tier.evaluate(&mut self.client, expression)?;
        let text = |field: &str| answer[field].as_str().unwrap().to_owned();
        Ok(if answer["threw"] == true {
            format!("throws {}", text("type"))
        } else {
            text("result")
        })
    }

    #[track_caller]
    fn evaluate(&mut self, expression: &str) -> Value {
        self.tier.evaluate(&mut self.client, expression).unwrap()
    }

    #[track_caller]
    fn assert_gives(&mut self, rows: &[Row]) {
        self.check(rows, false);
    }

    /// The same as [`Self::assert_gives`], but with no compiler an expression may be refused.
    #[track_caller]
    fn assert_compiler_gives(&mut self, rows: &[Row]) {
        self.check(rows, self.tier != Tier::Compiler);
    }

    #[track_caller]
    fn check(&mut self, rows: &[Row], may_refuse: bool) {
        let mut faults = Vec::new();
        for (expression, expected) in rows {
            match self.outcome(expression) {
                Ok(outcome) if outcome == *expected => {}
                Err(refusal) if may_refuse && refusal.contains("SDK") => {}
                other => faults.push(format!("{expression} should be {expected}: {other:?}")),
            }
        }
        assert!(faults.is_empty(), "{:?}:\n{}", self.tier, faults.join("\n"));
    }

    /// Lets the program end, and checks what it has printed.
    #[track_caller]
    fn assert_prints(&mut self, expected: &str) {
        self.client.assert_exits_with(0);
        assert_eq!(self.client.output(), expected, "{:?}", self.tier);
    }
}

fn at_bindings(tier: Tier) -> Stopped {
    Stopped::at(tier, "bindings", "Bindings.cs", "bindings")
}

fn at_hidden_fields(tier: Tier) -> Stopped {
    Stopped::at(tier, "hidden", "HiddenFields.cs", "hidden")
}

#[test]
fn a_class_is_initialised_before_its_statics_are_read() {
    let rows = [
        ("Cold.Limit", "42"),
        ("Cold.Name", r#""cold""#),
        ("Cold.Items.Count", "2"),
    ];
    for tier in BOTH_TIERS {
        // Only the first expression of a run finds the class cold.
        for row in rows {
            at_bindings(tier).assert_gives(&[row]);
        }
    }
    let mut hover = at_bindings(Tier::Hover);
    for (expression, _) in rows {
        let (Ok(text) | Err(text)) = hover.outcome(expression);
        assert_has(&text, &["initiali"]);
    }
}

#[test]
fn an_assignment_runs_the_setter_and_writes_through_a_span() {
    for tier in BOTH_TIERS {
        let mut stopped = at_bindings(tier);
        stopped.assert_gives(&[("cfg.Age = -5", "-5"), ("cfg.Age", "0")]);
        stopped.assert_compiler_gives(&[("span[0] = 4", "4")]);
        let item = stopped.outcome("nums[1]").unwrap();
        assert!(item == "4" || (tier == Tier::Own && item == "3"), "{item}");
        stopped.assert_prints(&format!("0 {item} 4\n"));
    }
}

#[test]
fn declared_types_decide_members_equality_and_unboxing() {
    for tier in [Tier::Compiler, Tier::Own, Tier::Hover] {
        at_bindings(tier).assert_gives(&[
            ("b.Tag", r#""base""#),
            ("((Base)derived).Tag", r#""base""#),
            ("o1 == o2", "false"),
            ("(object)s == (object)copy", "false"),
            ("(long)o1", "throws System.InvalidCastException"),
        ]);
    }
}

#[test]
fn a_null_keeps_its_type() {
    for tier in BOTH_TIERS {
        at_bindings(tier).assert_gives(&[
            ("never.GetValueOrDefault()", "0001-01-01T00:00:00"),
            ("nothing.ToString()", r#""""#),
            ("nums.Select(x => x).FirstOrDefault(x => x > 9)", "0"),
        ]);
    }
}

#[test]
fn comparers_and_the_culture_are_the_programs() {
    for tier in BOTH_TIERS {
        at_bindings(tier).assert_compiler_gives(&[
            (r#"headers.Keys.Contains("accept")"#, "true"),
            (r#"s.AsSpan() is "ab""#, "true"),
            ("ds.Min()", "NaN"),
            ("ds.OrderBy(x => x).ToArray()[0]", "NaN"),
            ("ds.OrderBy(x => x).ToArray()[2]", "1.5"),
            ("words.Max()", r#""Z""#),
            (
                r#"string.Join(" ", words.OrderBy(w => w))"#,
                r#""_x 10 é Z""#,
            ),
        ]);
    }
}

#[test]
fn syntax_that_is_not_supported_is_called_that() {
    for tier in BOTH_TIERS {
        let mut stopped = at_bindings(tier);
        for (expression, value) in [("await task", "42"), ("var q = 5", "5")] {
            match stopped.outcome(expression) {
                Ok(outcome) => assert_eq!(outcome, value),
                Err(refusal) => assert_has(&refusal, &["not supported"]),
            }
        }
    }
}

#[test]
fn a_method_of_a_base_sees_the_bases_fields() {
    for tier in [Tier::Compiler, Tier::Own, Tier::Hover] {
        let mut stopped = Stopped::at(tier, "bindings", "Bindings.cs", "peek");
        stopped.assert_gives(&[("secret", "1"), ("this.secret", "1"), ("Tag", r#""base""#)]);
        let this = stopped.evaluate("this");
        let fields = stopped.client.children(&this);
        let mut names: Vec<_> = fields.iter().map(|field| field["name"].as_str()).collect();
        names.sort();
        names.dedup();
        assert_eq!(names.len(), 4, "{}", spelled(&fields));

        Stopped::at(tier, "hidden", "HiddenFields.cs", "base").assert_gives(&[("_n", "1")]);
    }
}

#[test]
fn a_subclass_does_not_lend_its_fields_to_a_collection() {
    for tier in BOTH_TIERS {
        let mut stopped = at_hidden_fields(tier);
        stopped.assert_gives(&[
            ("b.N", "1"),
            ("cache.Count", "2"),
            (r#"cache["b"]"#, "2"),
            ("basket.Sum()", "24"),
            ("none + 1", r#""1""#),
            (
                "a.ElementAt(-1)",
                "throws System.ArgumentOutOfRangeException",
            ),
            ("words.Max()", "null"),
            ("prices.Sum()", "0"),
        ]);
        assert_eq!(stopped.evaluate("prices.Sum()")["type"], "decimal");
    }
}

#[test]
fn the_target_of_a_compound_assignment_is_evaluated_once() {
    for tier in BOTH_TIERS {
        let mut stopped = at_hidden_fields(tier);
        stopped.assert_gives(&[("a[Next()] += 1", "11")]);
        stopped.assert_prints("1 calls: 11, 20, 30\n1\n");
    }
}

fn at_effects(tier: Tier) -> Stopped {
    Stopped::at(tier, "effects", "Effects.cs", "effects")
}

#[test]
fn a_method_changes_a_struct_only_where_the_struct_is_a_variable() {
    let mut stopped = at_effects(Tier::Own);
    stopped.evaluate("boxed = tick");
    stopped.assert_gives(&[
        ("tick.Next()", "1"),
        ("clock.Running.Next()", "1"),
        ("clock.Stopped.Next()", "1"),
        ("clock.Copied.Next()", "1"),
        ("ticks[0].Next()", "1"),
        ("((Tick)boxed).Next()", "1"),
        ("(object)(Tick)boxed == boxed", "false"),
        ("((ITick)(Tick)boxed).Next()", "1"),
        ("given.Next() + given.Count", "1"),
        ("generic?.Next() + generic.Count", "2"),
        ("new[] { tick }[0].Next()", "2"),
        ("array.ToArray()[0].Count = 7", "7"),
        (
            "array.Sum(each => each.Next() + each.Count) + array[0].Count",
            "2",
        ),
        ("Lazybones.Seven", "7"),
    ]);
    for assignment in ["clock.Copied.Count = 9", "ticks[0].Count = 9"] {
        assert_has(
            &stopped.outcome(assignment).unwrap_err(),
            &["copy of a struct"],
        );
    }
    stopped.assert_prints("1 1 0 0 0 0\nTrue\n");
}

#[test]
fn an_operand_keeps_its_value_while_later_ones_run() {
    at_effects(Tier::Own).assert_gives(&[
        ("text + Rename()", r#""oldnew""#),
        ("Both(shared, Advance())", r#""0 1""#),
        ("current.Hour = Replace()", "7"),
        ("current.Hour + 10 * current.Other.Hour", "70"),
        ("current.Running.Count = Replace()", "7"),
        (
            "current.Running.Count + 10 * current.Other.Running.Count",
            "70",
        ),
        ("numbers[Next()] = Next()", "2"),
        ("numbers[1]", "2"),
        ("text ??= Next().ToString()", r#""new""#),
        ("calls", "2"),
    ]);
}

#[test]
fn a_static_struct_is_a_value_though_the_runtime_boxes_it() {
    for tier in BOTH_TIERS {
        at_effects(tier).assert_gives(&[
            ("price * 2", "3.0"),
            ("ticks.GetRange(0, 1).Count + Array.Empty<Clock>().Length + Array.Empty<Tick>().Length", "1"),
            ("day + 1", "Tuesday"),
            ("price += 1", "2.5"),
            ("(spare = shared).Count", "0"),
            ("spare.Next()", "1"),
            ("shared.Count + 10 * spare.Count", "10"),
        ]);
    }
}

#[test]
fn a_project_that_checks_for_overflow_has_its_expressions_checked() {
    const OVERFLOW: &str = "throws System.OverflowException";
    at_effects(Tier::Hover).assert_gives(&[
        ("numbers[0] * 1_000_000_000", OVERFLOW),
        ("(byte)-numbers[0]", OVERFLOW),
        ("-(numbers[1] + int.MinValue)", OVERFLOW),
        ("numbers[0] * 1_000_000_000L", "5000000000"),
    ]);
}

#[test]
fn rare_overloads_arrays_and_arguments_are_as_in_csharp() {
    for tier in BOTH_TIERS {
        let mut stopped = at_effects(tier);
        stopped.assert_gives(&[
            ("Kind(pair) + Kind(tick)", r#""objectunmanaged""#),
            ("grid[1, 1]", "11"),
            ("grid[0, 0]", "throws System.IndexOutOfRangeException"),
            ("signed[0]", "-1"),
            ("Math.Abs(native)", "4"),
            ("(-(2147483648)).GetType().Name", r#""Int64""#),
            ("half", r#""a\uD800""#),
            ("loud", r#"Rewording: "inner" (its own Message may differ)"#),
        ]);
        stopped.assert_compiler_gives(&[
            ("Spread(1, 2)", r#""span""#),
            (r#"Say($"{native}")"#, r#""handler""#),
        ]);
    }
}

#[test]
fn a_query_runs_its_lambda_only_as_often_as_linq_does() {
    for tier in BOTH_TIERS {
        at_effects(tier).assert_gives(&[
            ("numbers.Select(n => 10 / n).First()", "2"),
            ("numbers.Select(n => 10 / n).Last()", "5"),
            (
                "numbers.Select(n => 10 / n).Sum()",
                "throws System.DivideByZeroException",
            ),
            ("numbers.Where(n => Next() > 0).First()", "5"),
            ("calls", "1"),
        ]);
    }
}

#[test]
fn a_long_string_is_read_in_part() {
    let mut stopped = at_effects(Tier::Hover);
    let rows = [
        ("big.Length", "10000003"),
        ("anyBig.Length", "10000003"),
        ("big[^1]", "'d'"),
        ("big.Substring(9999999)", r#""xend""#),
        ("big.EndsWith('d')", "true"),
        (r#"big == "x""#, "false"),
        ("(object)big == anyBig", "true"),
    ];
    stopped.assert_gives(&rows);
    #[cfg(target_os = "linux")]
    {
        let server = stopped.client.server_pid();
        let before = resident_kibibytes_of_children(server);
        for _ in 0..5 {
            stopped.assert_gives(&rows);
        }
        let growth = resident_kibibytes_of_children(server).saturating_sub(before);
        assert!(
            growth < 19_000,
            "the worker keeps {growth} KiB more, which is a copy of the string"
        );
    }
    stopped.tier = Tier::Own;
    stopped.assert_gives(&[
        ("(text = big).Length", "10000003"),
        ("string.Concat(big, text).Length", "20000006"),
    ]);
}

#[cfg(target_os = "linux")]
fn resident_kibibytes_of_children(server: u64) -> u64 {
    super::system::children_of(server)
        .into_iter()
        .map(resident_kibibytes)
        .sum()
}

#[cfg(target_os = "linux")]
fn resident_kibibytes(pid: u64) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let line = status
        .lines()
        .find(|line| line.starts_with("VmRSS:"))
        .unwrap();
    line.split_whitespace().nth(1).unwrap().parse().unwrap()
}

#[test]
fn a_struct_of_any_size_is_passed_whole() {
    for tier in BOTH_TIERS {
        let mut stopped = Stopped::at(tier, "sizes", "OddSizes.cs", "sizes");
        stopped.assert_gives(&[
            ("Sum(tint)", "321"),
            ("tint.Equals(tint)", "true"),
            ("Sum(new Swatch(tint).Tint)", "321"),
            ("new Swatch(tint).Tint.B", "3"),
            ("palette.Contains(tint)", "true"),
            ("Show(s2)", r#""S2 { B0 = 1, B1 = 2 }""#),
            ("Show(s4)", r#""S4 { B0 = 1, B1 = 2, B2 = 3, B3 = 4 }""#),
            (
                "Show(s5)",
                r#""S5 { B0 = 1, B1 = 2, B2 = 3, B3 = 4, B4 = 5 }""#,
            ),
            ("Show(tri)", r#""Tri { A = 4, B = 5, C = 6 }""#),
            (
                "Show(s7)",
                r#""S7 { B0 = 1, B1 = 2, B2 = 3, B3 = 4, B4 = 5, B5 = 6, B6 = 7 }""#,
            ),
            ("Show(s8)", r#""S8 { Low = 1, High = 2 }""#),
            ("Show(s9) == s9.ToString()", "true"),
        ]);
        stopped.evaluate("palette.Add(tint)");
        stopped.assert_prints("Rgb { R = 1, G = 2, B = 3 }; Rgb { R = 1, G = 2, B = 3 }\n");
    }
}

#[test]
fn a_condition_passes_a_struct_of_three_bytes() {
    let mut client = launch(Tier::Own, "sizes");
    let file = "Pitfalls/OddSizes.cs";
    let breakpoint =
        json!({"file": file, "line": line_of(file, "sizes"), "condition": "Sum(tint) == 321"});
    client.call("set_breakpoint", breakpoint);
    let stop = client.stop_after("continue");
    let message = stop["message"].as_str().unwrap_or_default();
    assert!(!message.contains("condition"), "{message}");
}

#[test]
fn extension_properties_and_the_field_keyword_are_understood() {
    for tier in BOTH_TIERS {
        let mut stopped = Stopped::at(tier, "members", "NewMembers.cs", "members");
        stopped.assert_gives(&[("dial.Level", "8")]);
        stopped.assert_compiler_gives(&[("line.WordCount", "3"), ("string.Blank", r#""(blank)""#)]);
        let dial = stopped.evaluate("dial");
        assert_ne!(spelled(&stopped.client.children(&dial)), "Level = 4");

        let mut getter = Stopped::at(tier, "members", "NewMembers.cs", "getter");
        getter.assert_compiler_gives(&[("field", "4")]);
    }
}

#[test]
fn inline_arrays_and_fixed_buffers_are_indexed() {
    for tier in BOTH_TIERS {
        Stopped::at(tier, "buffers", "Buffers.cs", "buffers").assert_compiler_gives(&[
            ("quad[2]", "33"),
            ("holder.Quad[3]", "44"),
            ("gauge.Marks[2]", "3.5"),
        ]);
    }
}

#[test]
fn the_frameworks_conversions_and_sequences_work() {
    for tier in BOTH_TIERS {
        Stopped::at(tier, "requests", "Requests.cs", "requests").assert_compiler_gives(&[
            (r#"http.Request.Path == "/a/b""#, "true"),
            (r#"http.Request.Path.StartsWithSegments("/a")"#, "true"),
            ("i128 > 5", "true"),
            ("type == typeof(List<int>)", "true"),
            (
                "http.Request.Headers.Select(h => h.Key).Single()",
                r#""X-Id""#,
            ),
            ("claim.Claims.Select(c => c.Value).Single()", r#""Ann""#),
        ]);
    }
}
