//! A hunk's actions as lenses above it, for the editors that show those.

use tower_lsp_server::ls_types::{CodeLens, Uri};

use super::actions::{command, hunk_offers};
use crate::lsp::LspDoor;
use crate::review::visible_span;

impl LspDoor {
    pub(in crate::lsp) fn lenses(&self, uri: &Uri) -> Vec<CodeLens> {
        let (path, mut lenses) = (self.client.path(uri), Vec::new());
        let files = self.live.all().into_iter().flat_map(|session| session.workspace().review());
        for file in files.filter(|file| Some(&file.path) == path.as_ref()) {
            for hunk in file.hunks.iter() {
                let mut range = self.client.range(file.hunks.text(), visible_span(file.hunks.text(), hunk));
                range.end = range.start;
                lenses.extend(hunk_offers(&[hunk]).into_iter().map(|offer| CodeLens {
                    range,
                    command: Some(command(offer)),
                    data: None,
                }));
            }
        }
        lenses
    }
}
