//! Turns a prompt's content blocks and its `_meta.pillion` into the engine's prompt.

use std::ops::RangeInclusive;

use agent_client_protocol_schema::v1::{ContentBlock, EmbeddedResourceResource};
use pillion_engine::{Place, Session, images};
use pillion_protocol::wire::{self, PromptBlock, PromptParams};
use pillion_protocol::{Mention, Prompt};
use pillion_text::one_line;
use pillion_workspace::Workspace;

use crate::api::documents;
use crate::api::error::{Error, LeftOut};
use crate::live::Door;
use crate::{file_uri, ranges};

const ONLY_TEXT_AND_IMAGES: &str = "Pillion sends models only text and images";
const LONGEST_NAME: usize = 200;

/// Returns the prompt, and the parts that were left out of it. The prompt tells the model of those.
pub async fn read(
    door: &dyn Door,
    session: &Session,
    params: PromptParams,
) -> Result<(Prompt, Vec<LeftOut>), Error> {
    let meta = params.pillion_meta().cloned().unwrap_or_default();
    let mut builder =
        Builder { workspace: session.workspace(), prompt: Prompt::default(), is_after_text: false };
    let mut left_out = Vec::new();
    for block in params.prompt {
        left_out.extend(builder.add(block).await.err());
    }
    let mut prompt = builder.prompt;
    if prompt.text.trim().is_empty() {
        return Err(left_out.into_iter().next().map_or(Error::EmptyPrompt, Error::NothingUsable));
    }
    for LeftOut { what, why } in &left_out {
        prompt.context += &format!("\nThe user attached {what}, which is left out: {why}.");
    }
    prompt.is_for_later = meta.queue == Some(true);
    if let Some(active) = meta.active {
        add_active_file(door, session, &active, &mut prompt)?;
    }
    Ok((prompt, left_out))
}

struct Builder<'a> {
    workspace: &'a Workspace,
    prompt: Prompt,
    /// Whether a text block has come since the last link or resource.
    is_after_text: bool,
}

impl Builder<'_> {
    async fn add(&mut self, block: PromptBlock) -> Result<(), LeftOut> {
        let unusable = |what: &str, why: &str| Err(LeftOut { what: what.to_owned(), why: why.to_owned() });
        let block = match block {
            PromptBlock::Known(block) => *block,
            PromptBlock::Unknown { type_name } => {
                let what = format!("content of the type `{}`", one_line(&type_name, LONGEST_NAME));
                return unusable(&what, "Pillion cannot read it");
            }
        };
        match block {
            ContentBlock::Text(block) => self.add_text(&block.text),
            ContentBlock::Image(image) => return self.add_image(image.uri.as_deref(), image.data).await,
            ContentBlock::ResourceLink(link) => self.add_resource(&link.uri, None),
            ContentBlock::Resource(embedded) => match embedded.resource {
                EmbeddedResourceResource::TextResourceContents(resource) => {
                    self.add_resource(&resource.uri, Some(resource.text))
                }
                EmbeddedResourceResource::BlobResourceContents(blob) => {
                    return self.add_image(Some(&blob.uri), blob.blob).await;
                }
                _ => return unusable("a resource", ONLY_TEXT_AND_IMAGES),
            },
            ContentBlock::Audio(_) => return unusable("audio", ONLY_TEXT_AND_IMAGES),
            _ => return unusable("some content", ONLY_TEXT_AND_IMAGES),
        }
        Ok(())
    }

    /// Two texts are two paragraphs, but a mention stands inside a sentence.
    fn add_text(&mut self, text: &str) {
        if self.is_after_text {
            self.separate('\n');
        }
        self.is_after_text = true;
        self.prompt.text += text;
    }

    /// The text says where the image stood, for the model and for a transcript.
    async fn add_image(&mut self, uri: Option<&str>, base64: String) -> Result<(), LeftOut> {
        let image = images::from_base64(base64).await.map_err(|why| LeftOut {
            what: uri.map_or_else(|| "an image".to_owned(), |uri| self.name_of(uri)),
            why: why.to_string(),
        })?;
        self.prompt.images.push(image);
        self.separate(' ');
        self.prompt.text += &format!("[image {}]", self.prompt.images.len());
        Ok(())
    }

    /// `excerpt` is the resource's text, if the client has embedded it.
    fn add_resource(&mut self, uri: &str, excerpt: Option<String>) {
        self.is_after_text = false;
        self.separate(' ');
        let Some(path) = file_uri::to_path(uri) else {
            self.prompt.text += uri;
            self.prompt
                .context
                .extend(excerpt.map(|text| format!("<resource uri={uri:?}>\n{text}\n</resource>\n")));
            return;
        };
        let path = self.workspace.resolve_chosen(path);
        let place = Place { name: self.workspace.name(&path), lines: lines(uri) };
        self.prompt.text += &format!("@{place}");
        // A link to some lines needs no more, since the engine attaches the lines that the text mentions.
        if excerpt.is_some() || place.lines.is_none() {
            self.prompt.mentions.push(Mention { path, excerpt });
        }
    }

    fn separate(&mut self, separator: char) {
        if !self.prompt.text.is_empty() && !self.prompt.text.ends_with(char::is_whitespace) {
            self.prompt.text.push(separator);
        }
    }

    /// What to call a resource in a message.
    fn name_of(&self, uri: &str) -> String {
        let file = file_uri::to_path(uri).map(|path| self.workspace.name(&self.workspace.resolve(path)));
        format!("`{}`", one_line(file.as_deref().unwrap_or(uri), LONGEST_NAME))
    }
}

/// Clients name a selection in the URI's fragment, as `#L10:20` or `#L10-L20`.
fn lines(uri: &str) -> Option<RangeInclusive<usize>> {
    let (_, fragment) = uri.rsplit_once("#L")?;
    Place::parse(&format!("_:{}", fragment.replace('L', "").replace(':', "-"))).0.lines
}

/// Tells the model which file the user is in, and shows it what they have selected. The user did not ask for
/// this, so it stays within what the model may read unasked.
fn add_active_file(
    door: &dyn Door,
    session: &Session,
    active: &wire::Selection,
    prompt: &mut Prompt,
) -> Result<(), Error> {
    let (Some(uri), Some(range)) = (&active.uri, active.range) else { return Ok(()) };
    let path = documents::path(uri)?;
    let workspace = session.workspace();
    if !path.starts_with(workspace.root()) || session.paths().hides(&path) {
        return Ok(());
    }
    let name = workspace.name(&path);
    let lines = ranges::lines(ranges::from_wire(range));
    let first = lines.start() + 1;
    match documents::selection(door, &path, range) {
        Some(selection) => {
            prompt.context +=
                &format!("\nThe user has selected this, at {name}:{first}-{}.", lines.end() + 1);
            prompt.mentions.push(Mention { path: selection.path, excerpt: Some(selection.text) });
        }
        None => prompt.context += &format!("\nThe user's cursor is at {name}:{first}."),
    }
    Ok(())
}
