//! Pictures: how they get in, how they are shrunk, and how many stay.

use std::io::Cursor;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{GenericImageView, Rgb, RgbImage};
use pillion_scripted_model::{Api, Reply};
use pillion_testkit::{AcpClient, Editor, Scratch, assert_has};
use serde_json::json;

use crate::{done, read, results, turn};

pub struct Picture {
    pub bytes: Vec<u8>,
    pub base64: String,
}

/// A PNG of three bytes to a pixel.
pub fn picture(width: u32, height: u32) -> Picture {
    let mut bytes = Vec::new();
    let encoder = PngEncoder::new_with_quality(
        Cursor::new(&mut bytes),
        CompressionType::Uncompressed,
        FilterType::NoFilter,
    );
    RgbImage::from_pixel(width, height, Rgb([200, 0, 0])).write_with_encoder(encoder).unwrap();
    Picture { base64: STANDARD.encode(&bytes), bytes }
}

fn sizes_sent(scratch: &Scratch) -> Vec<(u32, u32)> {
    let size = |base64| image::load_from_memory(&STANDARD.decode(base64).unwrap()).unwrap().dimensions();
    scratch.model.last().images().into_iter().map(size).collect()
}

/// Row 38. The model refuses an image above 5 MB.
#[test]
fn an_oversized_image_is_shrunk() {
    let (scratch, large) = (Scratch::with(&[]), picture(8000, 360));
    assert!(large.bytes.len() > 8 << 20);
    scratch.speak(Api::Anthropic, "");
    scratch.model.script([done(), done()]);
    let mut client = AcpClient::start(&scratch, "suggest");
    let image = json!({ "type": "image", "mimeType": "image/png", "data": large.base64 });
    let prompt = json!({ "sessionId": client.session, "prompt": [{ "type": "text", "text": "See" }, image] });
    assert_eq!(client.call("session/prompt", prompt)["result"]["stopReason"], "end_turn");
    client.prompt("And now?");
    assert_eq!(sizes_sent(&scratch), [(2000, 90)]);
}

#[test]
fn a_broken_image_never_enters_the_conversation() {
    let scratch = Scratch::with(&[("text.png", "no picture")]);
    scratch.write("half.png", &picture(20, 20).bytes[..200]);
    for (name, why) in
        [("text.png", "no PNG, JPEG"), ("half.png", "cannot be decoded"), ("none.png", "No such file")]
    {
        assert_has!(scratch.run(&["exec", "--image", name, "go"]).exits(2).stderr, why);
    }
    assert_has!(results(&scratch, [read("half.png")])[0], "cannot be decoded");
    assert_eq!(sizes_sent(&scratch), []);
}

#[test]
fn an_image_that_the_provider_refuses_does_not_end_the_session() {
    let scratch = Scratch::with(&[]);
    scratch.write("a.png", picture(1, 1).bytes);
    scratch.model.script([Reply::error(500, "image input is not supported"), done(), done()]);
    assert_has!(scratch.run(&["exec", "See @a.png"]).exits(0).stderr, "Going on without the images");
    scratch.run(&["exec", "--continue", "again"]).exits(0);
    assert_eq!(sizes_sent(&scratch), []);
    assert_has!(scratch.model.last().told(), "An image was here");
}

#[test]
fn only_the_newest_images_stay_and_they_go_several_at_a_time() {
    let scratch = Scratch::with(&[]);
    scratch.configure("context.max_images = 4");
    (1..=6).for_each(|width| scratch.write(&format!("{width}.png"), picture(width, 1).bytes));
    results(&scratch, (1..=6).map(|width| read(&format!("{width}.png"))));
    let counts: Vec<_> = scratch.model.requests().iter().map(|request| request.images().len()).collect();
    assert_eq!(counts, [0, 1, 2, 3, 4, 2, 3]);
    assert_eq!(sizes_sent(&scratch), [(4, 1), (5, 1), (6, 1)]);
}

#[test]
fn a_mention_in_an_editor_attaches_an_image_unless_the_model_is_blind() {
    let scratch = Scratch::with(&[]);
    scratch.configure("models.\"script/blind\".images = false");
    scratch.write("a.png", picture(2, 1).bytes);
    let mut editor = Editor::start(&scratch, "suggest");
    turn(&scratch, &mut editor, "See @a.png", []);
    assert_eq!(sizes_sent(&scratch), [(2, 1)]);
    editor.prompt("/model script/blind");
    scratch.model.script([done()]);
    editor.prompt("again");
    editor.hear("script/blind takes no images");
    editor.hear("Done.");
    assert_eq!(sizes_sent(&scratch), []);
}
