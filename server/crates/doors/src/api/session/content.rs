//! Turns a prompt's content blocks into the engine's prompt.

use std::ops::RangeInclusive;

use agent_client_protocol_schema::v1::{ContentBlock, EmbeddedResourceResource};
use pillion_engine::{Mention, Place, Prompt, images};
use pillion_workspace::Workspace;

use crate::file_uri;

pub async fn prompt(blocks: Vec<ContentBlock>, workspace: &Workspace) -> Result<Prompt, String> {
    let (mut prompt, mut after_text) = (Prompt::default(), false);
    for block in blocks {
        let (uri, excerpt) = match block {
            ContentBlock::Text(block) => {
                // A mention stands inside a sentence, but two texts are two paragraphs.
                if std::mem::replace(&mut after_text, true) && !prompt.text.ends_with(char::is_whitespace) {
                    prompt.text.push('\n');
                }
                prompt.text += &block.text;
                continue;
            }
            ContentBlock::Image(image) => {
                attach(&mut prompt, image.data).await?;
                continue;
            }
            ContentBlock::ResourceLink(link) => (link.uri, None),
            ContentBlock::Resource(embedded) => match embedded.resource {
                EmbeddedResourceResource::TextResourceContents(resource) => {
                    (resource.uri, Some(resource.text))
                }
                EmbeddedResourceResource::BlobResourceContents(blob) => {
                    attach(&mut prompt, blob.blob).await?;
                    continue;
                }
                _ => return Err("Pillion takes only text and images as resources.".to_owned()),
            },
            _ => return Err("Pillion takes only text, images, links and resources in a prompt.".to_owned()),
        };
        after_text = false;
        if !prompt.text.is_empty() && !prompt.text.ends_with(char::is_whitespace) {
            prompt.text.push(' ');
        }
        match file_uri::to_path(&uri) {
            Some(path) => {
                let path = workspace.resolve(path);
                let place = Place { name: workspace.name(&path), lines: lines(&uri) };
                prompt.text += &format!("@{place}");
                // Where only lines are named, the text now mentions them.
                if excerpt.is_none() && place.lines.is_some() {
                    continue;
                }
                prompt.mentions.push(Mention { path, excerpt });
            }
            None => {
                prompt.text += &uri;
                prompt
                    .context
                    .extend(excerpt.map(|text| format!("<resource uri={uri:?}>\n{text}\n</resource>\n")));
            }
        }
    }
    if prompt.text.trim().is_empty() { Err("The prompt is empty.".to_owned()) } else { Ok(prompt) }
}

/// The text says where the image stood, for the model and for a transcript.
async fn attach(prompt: &mut Prompt, base64: String) -> Result<(), String> {
    prompt
        .images
        .push(images::from_base64(base64).await.map_err(|why| format!("Cannot attach an image: {why}."))?);
    if !prompt.text.is_empty() && !prompt.text.ends_with(char::is_whitespace) {
        prompt.text.push(' ');
    }
    prompt.text += &format!("[image {}]", prompt.images.len());
    Ok(())
}

/// Clients name a selection in the URI's fragment, as `#L10:20` or `#L10-L20`.
fn lines(uri: &str) -> Option<RangeInclusive<usize>> {
    let (_, fragment) = uri.rsplit_once("#L")?;
    Place::parse(&format!("_:{}", fragment.replace('L', "").replace(':', "-"))).0.lines
}
