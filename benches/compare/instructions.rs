//! Counts the instructions of native programs with valgrind. Unlike times, the counts do not move with the machine's load.

use std::process::{Command, Stdio};

/// Prints the instructions that each program runs outside the kernel, and their ratio to the last program's.
pub fn report(programs: &[(&str, &Command)]) {
    if Command::new("valgrind").arg("--version").output().is_err() {
        println!("- Instructions are not counted, since valgrind is not installed.");
        return;
    }
    let counts: Vec<_> = programs.iter().map(|(_, command)| count(command)).collect();
    let (last_name, _) = programs[programs.len() - 1];
    println!(
        "| Program | Million instructions | Divided by those of {last_name} |\n| --- | ---: | ---: |"
    );
    for ((name, _), count) in programs.iter().zip(&counts) {
        let ratio = count / counts[counts.len() - 1];
        println!("| {name} | {:.2} | {ratio:.1} |", count / 1e6);
    }
    println!();
}

fn count(command: &Command) -> f64 {
    let file = tempfile::NamedTempFile::new().unwrap();
    kit::run(
        Command::new("valgrind")
            .arg("--tool=callgrind")
            .arg(format!("--callgrind-out-file={}", file.path().display()))
            .arg(command.get_program())
            .args(command.get_args())
            .stdin(Stdio::null()),
    );
    let profile = std::fs::read_to_string(file.path()).unwrap();
    let total = profile
        .lines()
        .find_map(|line| line.strip_prefix("summary: "));
    total.unwrap().parse().unwrap()
}
