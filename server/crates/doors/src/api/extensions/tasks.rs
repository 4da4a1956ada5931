//! The methods that let a plugin show a task as a terminal of its own, and describe the tasks' sandbox.

use std::sync::Arc;

use pillion_engine::Session;
use pillion_process::Task;
use pillion_protocol::command::{CloseTaskInput, ResizeTask, StopTask, WriteToTask};
use pillion_protocol::wire;

use crate::api::door::ApiDoor;
use crate::api::error::Error;
use crate::api::relay::TaskFeed;
use crate::api::to_wire;

const MOST_INPUT_BYTES: usize = 64 << 10;

pub async fn list(
    door: &Arc<dyn ApiDoor>,
    params: wire::SessionParams,
) -> Result<wire::TaskListResult, Error> {
    let sessions = door.named_or_all(params.session_id.as_deref())?;
    subscribe(door)?;
    let mut tasks = Vec::new();
    for session in sessions {
        tasks.extend(session.tasks().iter().map(|task| describe(door, &session, task)));
    }
    Ok(wire::TaskListResult { tasks })
}

pub async fn follow(door: &Arc<dyn ApiDoor>, params: wire::TaskFollowParams) -> Result<wire::Task, Error> {
    let (session, task) = find(door, params.session_id, params.task_id)?;
    subscribe(door)?.follow(task.clone(), params.offset.unwrap_or(0));
    Ok(describe(door, &session, &task))
}

pub async fn unfollow(door: &Arc<dyn ApiDoor>, params: wire::TaskParams) -> Result<wire::Task, Error> {
    let (session, task) = find(door, params.session_id, params.task_id)?;
    subscribe(door)?.unfollow(&task.id);
    Ok(describe(door, &session, &task))
}

pub async fn write(door: &Arc<dyn ApiDoor>, params: wire::TaskWriteParams) -> Result<wire::Task, Error> {
    let (session, task) = find(door, params.session_id, params.task_id)?;
    if params.data.len() > MOST_INPUT_BYTES {
        return Err(Error::TaskInputTooLong);
    }
    session.send(WriteToTask(task.id.clone(), params.data.into_bytes())).await.map_err(Error::TaskWrite)?;
    Ok(describe(door, &session, &task))
}

pub async fn close_stdin(door: &Arc<dyn ApiDoor>, params: wire::TaskParams) -> Result<wire::Task, Error> {
    let (session, task) = find(door, params.session_id, params.task_id)?;
    session.send(CloseTaskInput(task.id.clone())).await.map_err(Error::TaskWrite)?;
    Ok(describe(door, &session, &task))
}

pub async fn resize(door: &Arc<dyn ApiDoor>, params: wire::TaskResizeParams) -> Result<wire::Task, Error> {
    let (session, task) = find(door, params.session_id, params.task_id)?;
    session
        .send(ResizeTask { id: task.id.clone(), columns: params.columns.get(), rows: params.rows.get() })
        .map_err(Error::TaskResize)?;
    Ok(describe(door, &session, &task))
}

pub async fn stop(door: &Arc<dyn ApiDoor>, params: wire::TaskParams) -> Result<wire::Task, Error> {
    let (session, task) = find(door, params.session_id, params.task_id)?;
    session.send(StopTask(task.id.clone()));
    Ok(describe(door, &session, &task))
}

pub async fn sandbox(
    door: &Arc<dyn ApiDoor>,
    params: wire::SessionParams,
) -> Result<wire::SandboxResult, Error> {
    let session = door.named_or_default(params.session_id.as_deref())?;
    let settings = session.reload_config().await.map_err(Error::invalid)?;
    let protection = session.protection().await;
    let ports = session.published_ports().into_iter();
    Ok(wire::SandboxResult {
        protection: protection.name().to_owned(),
        level: settings.sandbox.level.name().to_owned(),
        description: protection.describe(&settings),
        ports: ports.map(|port| wire::PublishedPort { inside: port.inside, outside: port.outside }).collect(),
    })
}

/// By any request about tasks a client shows that it knows these methods, so it is told of changes from then on.
fn subscribe(door: &Arc<dyn ApiDoor>) -> Result<&TaskFeed, Error> {
    let feed = &door.relay().ok_or(Error::TasksNeedPlugin)?.tasks;
    feed.subscribe();
    Ok(feed)
}

fn find(
    door: &Arc<dyn ApiDoor>,
    session_id: Option<String>,
    task_id: String,
) -> Result<(Arc<Session>, Arc<Task>), Error> {
    let sessions = door.named_or_all(session_id.as_deref())?;
    subscribe(door)?;
    let found = sessions.into_iter().find_map(|session| session.task(&task_id).map(|task| (session, task)));
    found.ok_or(Error::NoSuchTask(task_id))
}

fn describe(door: &Arc<dyn ApiDoor>, session: &Session, task: &Task) -> wire::Task {
    to_wire::task(session, &door.client_paths(session.id()), task)
}
