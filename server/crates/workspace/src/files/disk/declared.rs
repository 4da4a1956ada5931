//! The encodings that a project declares: in the setting `files.encodings`, or else in `.editorconfig`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ec4rs::property::Charset;
use globset::GlobMatcher;
use parking_lot::Mutex;

use super::encoding::Format;
use super::file::DiskFile;
use super::raw::{Raw, read_raw};
use crate::error::Error;
use crate::files::glob::compile_glob;

/// One entry of `files.encodings`.
#[derive(Clone, Debug)]
pub struct EncodingRule {
    glob: GlobMatcher,
    format: Format,
}

impl EncodingRule {
    pub fn new(glob: &str, encoding: &str) -> Result<Self, Error> {
        let format =
            Format::for_label(encoding).ok_or_else(|| Error::UnknownEncoding(encoding.to_owned()))?;
        Ok(Self { glob: compile_glob(glob)?, format })
    }
}

/// The rules of each workspace, by its root. Clones share them.
#[derive(Clone, Default)]
pub struct Encodings(Arc<Mutex<BTreeMap<PathBuf, Vec<EncodingRule>>>>);

impl Encodings {
    pub fn declare(&self, root: &Path, rules: &[EncodingRule]) {
        self.0.lock().insert(root.to_owned(), rules.to_vec());
    }

    pub(crate) fn of(&self, path: &Path) -> Option<Format> {
        self.in_settings(path).or_else(|| in_editor_config(path))
    }

    /// Of several globs that match, the longest counts.
    fn in_settings(&self, path: &Path) -> Option<Format> {
        let workspaces = self.0.lock();
        let matching = workspaces.iter().flat_map(|(root, rules)| {
            let name = path.strip_prefix(root).ok();
            rules.iter().filter(move |rule| name.is_some_and(|name| rule.glob.is_match(name)))
        });
        matching.max_by_key(|rule| rule.glob.glob().glob().len()).map(|rule| rule.format)
    }

    pub(crate) fn decode(&self, path: &Path, raw: Raw) -> DiskFile {
        DiskFile::of(raw, self.of(path))
    }

    /// `None` if there is no such file.
    pub(crate) fn read(&self, path: &Path) -> Result<Option<DiskFile>, Error> {
        Ok(read_raw(path)?.map(|raw| self.decode(path, raw)))
    }

    /// Like `read`, but a binary file or a link is an error.
    pub(crate) fn read_text_file(&self, path: &Path) -> Result<Option<DiskFile>, Error> {
        let file = self.read(path)?;
        file.as_ref().and_then(DiskFile::lack_of_text).map_or(Ok(file), Err)
    }

    pub fn read_text(&self, path: &Path) -> Result<Option<String>, Error> {
        Ok(self.read_text_file(path)?.map(|file| file.text))
    }
}

fn in_editor_config(path: &Path) -> Option<Format> {
    Some(match ec4rs::properties_of(path).ok()?.get::<Charset>().ok()? {
        Charset::Utf8 => Format::default(),
        Charset::Utf8Bom => Format::named("utf-8", true),
        Charset::Latin1 => Format::named("latin1", false),
        Charset::Utf16Le => Format::named("utf-16le", true),
        Charset::Utf16Be => Format::named("utf-16be", true),
    })
}
