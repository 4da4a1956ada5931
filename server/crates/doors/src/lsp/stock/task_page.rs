//! The page behind `Show task`.

use std::sync::Arc;

use pillion_process::Task;

use super::error::Error;
use super::pages::{Cursor, Pages};
use crate::page_files::task_page_name;
use crate::render::wording::{fenced, task_line};

pub async fn show(pages: &Arc<Pages>, task: Arc<Task>) -> Result<(), Error> {
    let mut output = task.watch();
    let follower = pages.clone();
    tokio::spawn(async move {
        while output.borrow_and_update().is_alive() && output.changed().await.is_ok() {
            follower.refresh();
        }
    });
    pages.show(&task_page_name(&task.id), Cursor::AtEnd, move || render(&task)).await
}

/// The status stands last, where the cursor waits as the output grows.
fn render(task: &Task) -> String {
    let recent = task.recent(usize::MAX);
    let omitted = if recent.omitted_bytes > 0 {
        format!("The first {} bytes are left out.\n\n", recent.omitted_bytes)
    } else {
        String::new()
    };
    format!(
        "# Task\n\n{}\n\n{omitted}{}\n\n{}\n",
        fenced(task.shell.language(), &task.command),
        fenced("", &recent.text),
        task_line(task)
    )
}
