//! The tour's model: prints its base URL, and serves the story until it is ended.

use std::time::Duration;

use pillion_scripted_model::{Model, story};

fn main() {
    let model = Model::start();
    let pace = Duration::from_millis(30);
    model.script(story::test_first(pace).into_iter().chain(story::watcher(pace)));
    model.encore("I am a script, and the script is over. Run `scripts/try` with a real model for more.");
    println!("{}", model.base_url());
    loop {
        std::thread::park();
    }
}
