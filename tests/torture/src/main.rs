//! `redkit-torture [--seed N] [--seconds N] [TOPOLOGY]...`, from the root of a built checkout.

#[path = "../drivers/driver.rs"]
mod driver;
#[path = "../drivers/naive.rs"]
mod naive;

use std::process::ExitCode;
use std::time::Duration;

use redkit_torture::{Plan, Program, run};

/// With `-2`, a primary has two replicas. The first three run unless others are named.
const TOPOLOGIES: [&str; 5] = ["single", "sentinel-2", "cluster", "sentinel", "cluster-2"];
const USAGE: &str = "usage: redkit-torture [--seed N] [--seconds N] [single | sentinel[-2] | cluster[-2]]...";

fn drivers() -> Vec<Program> {
    let own = std::env::current_exe().unwrap().display().to_string();
    let program = |name: &str, command: &[&str]| Program {
        name: name.into(),
        command: command.iter().map(|&word| word.into()).collect(),
    };
    vec![
        program("Rust", &[&own, "driver"]),
        program("Python", &["python", "tests/torture/drivers/driver.py"]),
        program("Node", &["node", "tests/torture/drivers/driver.mjs"]),
        program("C++", &["build/torture/driver"]),
    ]
}

fn plans(args: &[String]) -> Option<Vec<Plan>> {
    let (mut seed, mut seconds, mut topologies) = (fastrand::u64(..1_000_000_000), 30, Vec::new());
    let mut args = args.iter();
    while let Some(arg) = args.next() {
        match arg.as_str() {
            "--seed" => seed = args.next()?.parse().ok()?,
            "--seconds" => seconds = args.next()?.parse().ok()?,
            topology => topologies.push(TOPOLOGIES.into_iter().find(|&known| known == topology)?),
        }
    }
    let topologies = if topologies.is_empty() { TOPOLOGIES[..3].into() } else { topologies };
    println!("torture: --seed {seed} --seconds {seconds} {}", topologies.join(" "));
    let plan = |topology| Plan::new(seed, topology, Duration::from_secs(seconds), drivers());
    Some(topologies.into_iter().map(plan).collect())
}

fn passes(plan: Plan) -> bool {
    let report = run(plan);
    println!("{report}");
    let passed = report.violations.is_empty();
    if !passed {
        println!("  the history and the drivers' log are in {}", report.keep().display());
    }
    passed
}

fn main() -> ExitCode {
    let args: Vec<_> = std::env::args().skip(1).collect();
    match args.first().map(String::as_str) {
        Some("driver") => driver::main(&args[1..], driver::call),
        Some("naive-driver") => driver::main(&args[1..], naive::call),
        _ => {}
    }
    let Some(plans) = plans(&args) else {
        eprintln!("{USAGE}");
        return ExitCode::from(2);
    };
    let runs: Vec<_> = plans.into_iter().map(|plan| std::thread::spawn(|| passes(plan))).collect();
    let failures =
        runs.into_iter().map(|run| run.join()).filter(|passed| !matches!(passed, Ok(true))).count();
    if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
