//! Reads and writes through the client's `fs`, where it offers that.

use std::path::{Path, PathBuf};

use agent_client_protocol_schema::v1 as acp;
use futures_util::future::BoxFuture;
use pillion_workspace::{ClientFiles, Error};
use serde::de::IgnoredAny;

use crate::api::folders::{ClientFolders, Folder};
use crate::rpc::Peer;

pub struct Files {
    pub peer: Peer,
    pub session_id: String,
    pub offered: acp::FileSystemCapabilities,
    /// The session's folder, for while it is being opened and `folders` lacks it.
    pub cwd: Folder,
    pub folders: ClientFolders,
}

impl Files {
    /// The client's name for a path, if the path is in one of the session's folders.
    fn as_named(&self, path: &Path) -> Option<PathBuf> {
        self.folders.of(&self.session_id).inside(path).or_else(|| self.cwd.name_of(path))
    }
}

impl ClientFiles for Files {
    fn serves(&self, path: &Path) -> bool {
        self.as_named(path).is_some()
    }

    fn read(&self, path: &Path) -> Option<BoxFuture<'static, Result<String, Error>>> {
        if !self.offered.read_text_file {
            return None;
        }
        let request = acp::ReadTextFileRequest::new(self.session_id.clone(), self.as_named(path)?);
        let (_, answer) = self.peer.request::<_, acp::ReadTextFileResponse>("fs/read_text_file", request);
        Some(Box::pin(async {
            answer.await.map(|response| response.content).map_err(|error| Error::Client(error.message))
        }))
    }

    fn takes_writes(&self) -> bool {
        self.offered.write_text_file
    }

    fn write(&self, path: &Path, text: &str) -> BoxFuture<'static, Result<(), Error>> {
        let named = self.as_named(path).unwrap_or_else(|| path.to_owned());
        let request = acp::WriteTextFileRequest::new(self.session_id.clone(), named, text);
        let (_, answer) = self.peer.request::<_, IgnoredAny>("fs/write_text_file", request);
        Box::pin(async { answer.await.map(drop).map_err(|error| Error::Client(error.message)) })
    }
}
