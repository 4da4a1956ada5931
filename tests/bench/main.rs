//! The figures in docs/performance.md.

mod commands;
mod keystrokes;

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn main() {
    keystrokes::run();
    commands::run();
}
