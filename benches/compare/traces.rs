//! What a traced line costs beside a step over the same line, and how a trace grows with its length.

use std::path::Path;

use kit::{Fixture, Sdk};
use serde_json::json;

use crate::BINARY;
use crate::client::Client;
use crate::measure::{Targets, median, timed};
use crate::yardstick::medians;

const ROUNDS: usize = 5;
const STEPS: usize = 101;
/// The lines that the scene `short` runs. The scene `long` runs ten times as many.
const SHORT_LINES: f64 = 1000.0;

/// Does the work in a new session, which is stopped at the start of a scene's loop.
fn in_scene(client: &mut Client, program: &Path, scene: &str, work: fn(&mut Client) -> f64) -> f64 {
    client.run_to(program, &[scene], json!({"functionName": "Shapes.Count"}));
    let figure = work(client);
    client.call("debug_stop", json!({}));
    figure
}

fn step(client: &mut Client) -> f64 {
    median((0..STEPS).map(|_| timed(|| client.stop_after("step_over"))))
}

fn trace(client: &mut Client) -> f64 {
    let arguments = json!({"functionName": "Shapes.Count", "timeoutMs": 600_000});
    timed(|| {
        let result = client.call("trace_call", arguments);
        let heading = result["trace"][0].as_str().unwrap_or_default();
        assert!(heading.contains(") returned "), "{result}");
    })
}

pub fn run(targets: &mut Targets) {
    let folder = Fixture::new("traced-Debug", &["Traced"])
        .dotnet(Sdk::Ten, "build Traced -o out")
        .build();
    let program = folder.join("out/Traced.dll");
    let mut client = Client::of(BINARY.as_ref());
    let figures = medians(ROUNDS, || {
        vec![
            in_scene(&mut client, &program, "short", step),
            in_scene(&mut client, &program, "short", trace),
            in_scene(&mut client, &program, "long", trace),
        ]
    });
    let (step, short, long) = (figures[0], figures[1], figures[2]);
    println!("\n## Traces\n\n| Median | ms |\n| --- | ---: |");
    println!("| `step_over` | {step:.3} |");
    println!("| A trace of 1,000 lines | {short:.0} |");
    println!("| A trace of 10,000 lines | {long:.0} |\n");
    targets.at_most(
        "A traced line over a `step_over`",
        short / SHORT_LINES / step,
        1.0,
    );
    targets.at_most(
        "A trace of 10,000 lines over one of 1,000",
        long / short,
        12.0,
    );
}
