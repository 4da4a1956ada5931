//! Makes a picture fit for any provider, once, since the model can change later.

use std::io::Cursor;
use std::path::Path;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use image::codecs::jpeg::JpegEncoder;
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, Limits, Rgb, RgbImage};

/// The longest side in pixels. It is Anthropic's limit in a request with many images, the lowest of any provider.
const LONGEST_SIDE: u32 = 2000;
/// The most bytes in one image, so that a context full of images stays within the 20 MB of a Gemini request.
const MOST_BYTES: usize = 1 << 20;
const MOST_DECODED_BYTES: u64 = 256 << 20;

/// Why some bytes give no image. Each message completes "Cannot attach the file: …".
#[derive(Debug, thiserror::Error)]
pub enum ImageError {
    #[error("its data is not Base64")]
    NotBase64,
    #[error("it is no PNG, JPEG, GIF or WebP image")]
    UnknownFormat,
    #[error("it cannot be decoded ({0})")]
    Decode(image::ImageError),
    #[error("it cannot be shrunk ({0})")]
    Shrink(image::ImageError),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Image {
    /// PNG or JPEG, the two that every server reads.
    pub media_type: String,
    pub base64: Arc<str>,
}

impl Image {
    /// The largest file that is worth reading to make an image.
    pub const MOST_FILE_BYTES: u64 = 64 << 20;

    pub fn is_named(path: &Path) -> bool {
        let kinds = ["png", "jpg", "jpeg", "gif", "webp"];
        path.extension().is_some_and(|kind| kinds.iter().any(|known| kind.eq_ignore_ascii_case(known)))
    }

    pub fn from_base64(data: &str) -> Result<Self, ImageError> {
        let data: String = data.rsplit(',').next().unwrap_or(data).split_ascii_whitespace().collect();
        Self::from_bytes(&STANDARD.decode(data).map_err(|_| ImageError::NotBase64)?)
    }

    /// Decodes a picture, and shrinks it if it is too large.
    /// This takes long for a large picture. Even a small one is decoded, since a provider would refuse a
    /// broken one in every later request.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, ImageError> {
        let format = image::guess_format(bytes).ok().filter(|format| format.reading_enabled());
        let format = format.ok_or(ImageError::UnknownFormat)?;
        let (picture, was_upright) = decode(bytes, format).map_err(ImageError::Decode)?;
        let mut side = picture.width().max(picture.height());
        let is_usual = matches!(format, ImageFormat::Png | ImageFormat::Jpeg);
        if is_usual && was_upright && side <= LONGEST_SIDE && bytes.len() <= MOST_BYTES {
            return Ok(Self::new(format, bytes));
        }
        side = side.min(LONGEST_SIDE);
        loop {
            let smaller = picture.thumbnail(side, side);
            // Text in a screenshot stays sharper without loss.
            for format in [ImageFormat::Png, ImageFormat::Jpeg]
                .into_iter()
                .skip(usize::from(format == ImageFormat::Jpeg))
            {
                let encoded = encode(&smaller, format).map_err(ImageError::Shrink)?;
                if encoded.len() <= MOST_BYTES {
                    return Ok(Self::new(format, &encoded));
                }
            }
            side = side * 2 / 3;
        }
    }

    fn new(format: ImageFormat, bytes: &[u8]) -> Self {
        Self { media_type: format.to_mime_type().to_owned(), base64: STANDARD.encode(bytes).into() }
    }

    pub(crate) fn url(&self) -> String {
        format!("data:{};base64,{}", self.media_type, self.base64)
    }
}

fn decode(bytes: &[u8], format: ImageFormat) -> image::ImageResult<(DynamicImage, bool)> {
    let mut decoder = ImageReader::with_format(Cursor::new(bytes), format).into_decoder()?;
    let mut limits = Limits::default();
    limits.max_alloc = Some(MOST_DECODED_BYTES);
    limits.reserve(decoder.total_bytes())?;
    let orientation = decoder.orientation()?;
    let mut picture = DynamicImage::from_decoder(decoder)?;
    picture.apply_orientation(orientation);
    Ok((picture, orientation == Orientation::NoTransforms))
}

fn encode(picture: &DynamicImage, format: ImageFormat) -> image::ImageResult<Vec<u8>> {
    let mut encoded = Cursor::new(Vec::new());
    let picture = picture.to_rgba8();
    if format == ImageFormat::Png {
        picture.write_to(&mut encoded, format)?;
    } else {
        let on_white = RgbImage::from_fn(picture.width(), picture.height(), |x, y| {
            let [red, green, blue, alpha] = picture.get_pixel(x, y).0.map(u32::from);
            Rgb([red, green, blue].map(|value| ((value * alpha + 255 * (255 - alpha)) / 255) as u8))
        });
        on_white.write_with_encoder(JpegEncoder::new_with_quality(&mut encoded, 85))?;
    }
    Ok(encoded.into_inner())
}
