//! Pictures on their way to the log, shrunk away from the thread that serves the editor.

use std::io::Read;
use std::path::PathBuf;

use pillion_model::Image;
use pillion_store::record;

pub async fn from_base64(data: String) -> Result<record::Image, String> {
    prepare(move || Image::from_base64(&data).map_err(|error| error.to_string())).await
}

pub(crate) async fn from_bytes(bytes: Vec<u8>) -> Result<record::Image, String> {
    prepare(move || Image::from_bytes(&bytes).map_err(|error| error.to_string())).await
}

pub async fn from_file(path: PathBuf) -> Result<record::Image, String> {
    prepare(move || {
        let file = path.metadata().map_err(|error| error.to_string())?;
        if !file.is_file() {
            return Err("it is not a regular file".to_owned());
        } else if file.len() > Image::MOST_FILE_BYTES {
            return Err(format!("it is larger than {} MiB", Image::MOST_FILE_BYTES >> 20));
        }
        // Some files hold more than their length says.
        let mut bytes = Vec::new();
        let read = std::fs::File::open(&path).and_then(|open| open.take(file.len()).read_to_end(&mut bytes));
        read.map_err(|error| error.to_string())?;
        Image::from_bytes(&bytes).map_err(|error| error.to_string())
    })
    .await
}

async fn prepare(
    make: impl FnOnce() -> Result<Image, String> + Send + 'static,
) -> Result<record::Image, String> {
    let made = tokio::task::spawn_blocking(make).await.map_err(|_| "it cannot be decoded")?;
    made.map(|Image { media_type, base64 }| record::Image { media_type, base64 })
}
