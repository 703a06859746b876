//! What a debugged program pays for each event, beside a round trip over a pipe.

use std::path::Path;

use kit::{Fixture, Sdk};
use serde_json::{Value, json};

use crate::client::Client;
use crate::measure::{Targets, median, timed};
use crate::yardstick::{clients, medians, report, round_trip};

const ROUNDS: usize = 5;
const EVENTS: u32 = 600;
const STEPS: usize = 101;

const FAILING_TESTS: &str = r#"
public class Many
{
    public static Xunit.TheoryData<int> Ids => new(Enumerable.Range(0, 300));

    [Xunit.Theory, Xunit.MemberData(nameof(Ids))]
    public void Fails(int id) => Xunit.Assert.True(id < 0, new string('x', 100));
}
"#;

struct Event {
    name: &'static str,
    /// Gives the milliseconds of one event.
    measure: fn(&mut Client, &Path) -> f64,
    /// In round trips over a pipe.
    limit: f64,
}

const MEASURED: [Event; 6] = [
    Event {
        name: "A hit that reads nothing",
        measure: |client, program| hit(client, program, json!({"hitCondition": "<1"})),
        limit: 40.0,
    },
    Event {
        name: "A false condition on an `int` argument",
        measure: |client, program| hit(client, program, json!({"condition": "round < 0"})),
        limit: 40.0,
    },
    Event {
        name: "A false condition on a field",
        measure: |client, program| hit(client, program, json!({"condition": "level < 0"})),
        limit: 80.0,
    },
    Event {
        name: "A log point",
        measure: |client, program| hit(client, program, json!({"logMessage": "level {level}"})),
        limit: 80.0,
    },
    Event {
        name: "`step_over`",
        measure: step,
        limit: 160.0,
    },
    Event {
        name: "A caught exception, 20 frames deep, with no filter",
        measure: caught_exception,
        limit: 10.0,
    },
];

/// The mean of a loop's hits on a breakpoint that never stops, which has this filter.
fn hit(client: &mut Client, program: &Path, mut filter: Value) -> f64 {
    client.run_to(
        program,
        &["meter", &EVENTS.to_string()],
        json!({"functionName": "Meter.Mark"}),
    );
    filter["functionName"] = "Meter.Sample".into();
    client.call("set_function_breakpoint", filter);
    timed(|| client.stop_after("continue")) / f64::from(EVENTS)
}

fn step(client: &mut Client, program: &Path) -> f64 {
    client.run_to(
        program,
        &["meter", &EVENTS.to_string()],
        json!({"functionName": "Meter.Run"}),
    );
    median((0..STEPS).map(|_| timed(|| client.stop_after("step_over"))))
}

fn caught_exception(client: &mut Client, program: &Path) -> f64 {
    client.run_to(
        program,
        &["throw-often", &EVENTS.to_string()],
        json!({"functionName": "Meter.Mark"}),
    );
    timed(|| client.stop_after("continue")) / f64::from(EVENTS)
}

/// From the start of the test runner to its end: first with no debugger, and then under each client's.
fn failing_tests(clients: &mut [Client]) -> Vec<f64> {
    let project = std::fs::read_to_string(kit::repo("fixtures/Suite/Suite.csproj")).unwrap();
    let fixture = Fixture::bare("bench-failing-tests", &[]).write("Xunit2.VSTest.csproj", project);
    let folder = fixture
        .write("Many.cs", FAILING_TESTS.to_owned())
        .dotnet(Sdk::Ten, "build")
        .build();
    for client in clients.iter_mut() {
        client.call("debug_test", json!({"testProject": folder}));
    }
    let plain = || {
        let ran = Sdk::Ten
            .command()
            .arg("vstest")
            .arg(folder.join("bin/Debug/net10.0/Suite.dll"))
            .output()
            .unwrap();
        assert!(
            String::from_utf8_lossy(&ran.stdout).contains("Failed:   300"),
            "{ran:?}"
        );
    };
    let debugged = |client: &mut Client| {
        client.call("restart_debugging", json!({}));
        let end = client.call("continue", json!({"timeoutMs": 600_000}));
        assert!(
            end["message"]
                .as_str()
                .is_some_and(|message| message.contains("300 failed")),
            "{end}"
        );
    };
    medians(3, || {
        [timed(plain)]
            .into_iter()
            .chain(clients.iter_mut().map(|each| timed(|| debugged(each))))
            .collect()
    })
}

pub fn run(targets: &mut Targets) {
    let program = crate::debug::debuggee();
    let mut clients = clients();
    println!(
        "\n## Events in a debugged program\n\n| Median | ms | The yardstick's ms | The baseline's ms |"
    );
    println!("| --- | ---: | ---: | ---: |");
    let ratios = MEASURED.each_ref().map(|event| {
        let measure = |client: &mut Client| {
            let cost = (event.measure)(client, &program);
            client.call("debug_stop", json!({}));
            cost
        };
        let round = || {
            [round_trip()]
                .into_iter()
                .chain(clients.iter_mut().map(measure))
                .collect()
        };
        report(event.name, &medians(ROUNDS, round))
    });
    let tests = report(
        "300 failing xunit tests, beside the same with no debugger",
        &failing_tests(&mut clients),
    );
    println!();
    for (event, ratio) in MEASURED.iter().zip(ratios) {
        targets.at_most(
            &format!("{}, in round trips over a pipe", event.name),
            ratio,
            event.limit,
        );
    }
    targets.at_most(
        "Failing tests under the debugger over the same without",
        tests,
        3.0,
    );
}
