//! Times whole processes, and holds figures to their targets.

use std::process::{Command, Stdio};
use std::time::Instant;

use wait4::Wait4;

/// The medians of a program's runs.
#[derive(Clone, Copy)]
pub struct Cost {
    pub wall_ms: f64,
    pub cpu_ms: f64,
    pub peak_mib: f64,
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}

/// The milliseconds that the work takes, not counting the dropping of its result.
#[cfg(target_os = "linux")]
pub fn timed<T>(work: impl FnOnce() -> T) -> f64 {
    let started = Instant::now();
    let _result = work();
    started.elapsed().as_secs_f64() * 1e3
}

pub fn once(command: &mut Command) -> Cost {
    let started = Instant::now();
    let used = command
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap()
        .wait4()
        .unwrap();
    let wall = started.elapsed();
    assert!(
        used.status.success(),
        "{command:?} ended with {}",
        used.status
    );
    Cost {
        wall_ms: wall.as_secs_f64() * 1e3,
        cpu_ms: (used.rusage.utime + used.rusage.stime).as_secs_f64() * 1e3,
        peak_mib: used.rusage.maxrss as f64 / f64::from(1 << 20),
    }
}

/// Runs the programs in turn, so that a change in the machine's load meets them all. A first round warms the caches
/// and is not counted.
pub fn measure(rounds: usize, programs: &mut [(&str, Command)]) -> Vec<Cost> {
    let round = |_| {
        programs
            .iter_mut()
            .map(|(_, command)| once(command))
            .collect()
    };
    let runs: Vec<Vec<Cost>> = (0..=rounds).map(round).collect();
    let summarise = |index: usize| {
        let of =
            |figure: fn(&Cost) -> f64| median(runs[1..].iter().map(|round| figure(&round[index])));
        Cost {
            wall_ms: of(|run| run.wall_ms),
            cpu_ms: of(|run| run.cpu_ms),
            peak_mib: of(|run| run.peak_mib),
        }
    };
    (0..programs.len()).map(summarise).collect()
}

/// Measures the programs, and prints a table.
pub fn compare(title: &str, rounds: usize, programs: &mut [(&str, Command)]) -> Vec<Cost> {
    let costs = measure(rounds, programs);
    println!(
        "\n## {title}\n\n| Median of {rounds} | Wall ms | CPU ms | Peak MiB |\n| --- | ---: | ---: | ---: |"
    );
    for ((name, _), cost) in programs.iter().zip(&costs) {
        println!(
            "| {name} | {:.2} | {:.2} | {:.1} |",
            cost.wall_ms, cost.cpu_ms, cost.peak_mib
        );
    }
    println!();
    costs
}

#[derive(Default)]
pub struct Targets {
    missed: usize,
}

impl Targets {
    pub fn at_most(&mut self, what: &str, figure: f64, limit: f64) {
        self.report(what, figure, &format!("at most {limit}"), figure <= limit);
    }

    pub fn at_least(&mut self, what: &str, figure: f64, limit: f64) {
        self.report(what, figure, &format!("at least {limit}"), figure >= limit);
    }

    /// Reports a target that docs/performance.md lists as missed. The run fails only if the figure is worse than
    /// `guard`, which is the figure that was reached with room for noise.
    pub fn out_of_reach(&mut self, what: &str, figure: f64, target: f64, guard: f64) {
        let is_lower_better = target < guard;
        let bound = if is_lower_better {
            "at most"
        } else {
            "at least"
        };
        let meets = |limit: f64| {
            if is_lower_better {
                figure <= limit
            } else {
                figure >= limit
            }
        };
        let verdict = if meets(target) { "met" } else { "missed" };
        let text = format!("{bound} {target}: {verdict}; the guard is {guard}");
        self.report(what, figure, &text, meets(guard));
    }

    pub fn all_met(&self) -> bool {
        self.missed == 0
    }

    fn report(&mut self, what: &str, figure: f64, target: &str, is_met: bool) {
        self.missed += usize::from(!is_met);
        println!(
            "- {what}: {figure:.2} ({target}: {})",
            if is_met { "met" } else { "MISSED" }
        );
    }
}
