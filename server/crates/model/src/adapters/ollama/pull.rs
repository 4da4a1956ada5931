//! Has Ollama download a model.

use serde_json::{Value, json};

use crate::Error;
use crate::error::excerpt;
use crate::framing::Events;
use crate::http::{Http, root_cause};
use crate::json::{count, text};

/// How far one part of a download has come, in bytes. A step with no `total` is only a status.
pub struct Pulled<'a> {
    pub status: &'a str,
    pub completed: u64,
    pub total: u64,
}

const LONGEST_LINE: usize = 1 << 20;

pub(crate) async fn pull(
    http: &Http,
    model: &str,
    mut on_progress: impl FnMut(Pulled<'_>),
) -> Result<(), Error> {
    let mut response =
        http.send(http.post("/pull", &json!({ "model": model, "stream": true })), false).await?;
    let mut lines = Events::new(true);
    let mut succeeded = false;
    while let Some(bytes) = http
        .unless_silent(response.chunk(), &mut drop)
        .await?
        .map_err(|error| http.unreachable(root_cause(&error)))?
    {
        if lines.unfinished() > LONGEST_LINE {
            return Err(Error::Malformed("a line of its progress never ended".to_owned()));
        }
        lines.feed(&bytes, |line| {
            let line: Value = serde_json::from_str(line).map_err(|_| Error::Malformed(excerpt(line)))?;
            if let Some(error) = line["error"].as_str() {
                return Err(Error::Pull(excerpt(error)));
            }
            succeeded = line["status"] == "success";
            let completed = count(&line["completed"]);
            let total = count(&line["total"]);
            on_progress(Pulled { status: text(&line["status"]), completed, total });
            Ok(())
        })?;
    }
    if succeeded { Ok(()) } else { Err(Error::Pull("the download broke off".to_owned())) }
}
