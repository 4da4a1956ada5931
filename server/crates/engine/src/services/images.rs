//! Pictures on their way to the log, shrunk away from the thread that serves the editor.

use std::io::{self, Read};
use std::path::PathBuf;

use pillion_model::Image;
use pillion_store::record;

#[derive(Debug, thiserror::Error)]
pub enum ImageError {
    #[error(transparent)]
    Unreadable(#[from] io::Error),
    #[error("it is not a regular file")]
    NotAFile,
    #[error("it is larger than {} MiB", Image::MOST_FILE_BYTES >> 20)]
    TooLarge,
    #[error(transparent)]
    Unusable(#[from] pillion_model::ImageError),
    #[error("it cannot be decoded")]
    DecoderCrashed,
}

pub async fn from_base64(data: String) -> Result<record::Image, ImageError> {
    prepare(move || Ok(Image::from_base64(&data)?)).await
}

pub(crate) async fn from_bytes(bytes: Vec<u8>) -> Result<record::Image, ImageError> {
    prepare(move || Ok(Image::from_bytes(&bytes)?)).await
}

pub async fn from_file(path: PathBuf) -> Result<record::Image, ImageError> {
    prepare(move || {
        let file = path.metadata()?;
        if !file.is_file() {
            return Err(ImageError::NotAFile);
        } else if file.len() > Image::MOST_FILE_BYTES {
            return Err(ImageError::TooLarge);
        }
        // Some files hold more than their length says.
        let mut bytes = Vec::new();
        std::fs::File::open(&path)?.take(file.len()).read_to_end(&mut bytes)?;
        Ok(Image::from_bytes(&bytes)?)
    })
    .await
}

async fn prepare(
    make: impl FnOnce() -> Result<Image, ImageError> + Send + 'static,
) -> Result<record::Image, ImageError> {
    let made = tokio::task::spawn_blocking(make).await.map_err(|_| ImageError::DecoderCrashed)?;
    made.map(|Image { media_type, base64 }| record::Image { media_type, base64 })
}
