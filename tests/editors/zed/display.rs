//! An X display of its own: real keys and clicks in, and the text that OCR finds on it out.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use pillion_testkit::{Run, Scratch, eventually};

/// Tesseract misreads text of a screen's size.
const ZOOM: u32 = 2;

/// A program that ends with the test.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

pub struct Display<'a> {
    scratch: &'a Scratch,
    name: String,
    /// The last that was started is the first to end.
    programs: Vec<Running>,
}

struct Word {
    text: String,
    middle: [u32; 2],
}

impl<'a> Display<'a> {
    pub fn start(scratch: &'a Scratch) -> Self {
        // That leaves the abstract socket, which belongs to this network namespace alone.
        let options = "-displayfd 1 -screen 0 1280x800x24 -nolisten tcp -nolisten unix -noreset";
        let mut server =
            scratch.command("Xvfb").args(options.split(' ')).stderr(Stdio::null()).spawn().unwrap();
        let number =
            BufReader::new(server.stdout.take().unwrap()).lines().next().expect("Xvfb starts").unwrap();
        let mut display = Self { scratch, name: format!(":{number}"), programs: vec![Running(server)] };
        // Without a window manager, no window gets the keys.
        display.run(&mut display.command("openbox"));
        display.wait_until(|| display.xdotool(&["get_desktop"]).code == Some(0));
        display
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = self.scratch.command(program);
        command.env("DISPLAY", &self.name);
        command
    }

    pub fn run(&mut self, command: &mut Command) {
        self.programs
            .insert(0, Running(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()));
    }

    fn xdotool(&self, arguments: &[&str]) -> Run {
        Run::of(self.command("xdotool").args(arguments).spawn().unwrap())
    }

    pub fn keys(&self, text: &str) {
        self.xdotool(&["type", "--", text]).exits(0);
    }

    /// A key by X's name for it.
    pub fn press(&self, key: &str) {
        self.xdotool(&["key", key]).exits(0);
    }

    fn words(&self) -> Vec<Word> {
        // Tesseract takes grey text for background, unless it is darkened first.
        let read = format!(
            "import -silent -window root ppm:- | convert - -colorspace Gray -resize {ZOOM}00% -level 35%,85% -depth 8 pgm:- \
             | tesseract - - --psm 11 tsv"
        );
        let table =
            Run::of(self.command("sh").args(["-c", &read]).env("OMP_THREAD_LIMIT", "1").spawn().unwrap());
        let word = |row: &str| {
            let [left, top, width, height, _, text] = row.split('\t').skip(6).collect::<Vec<_>>()[..] else {
                return None;
            };
            let middle = |start: &str, size: &str| {
                Some((start.parse::<u32>().ok()? + size.parse::<u32>().ok()? / 2) / ZOOM)
            };
            Some(Word { text: text.trim().to_owned(), middle: [middle(left, width)?, middle(top, height)?] })
        };
        table.exits(0).stdout.lines().filter_map(word).filter(|word| !word.text.is_empty()).collect()
    }

    pub fn text(&self) -> String {
        text_of(&self.words())
    }

    /// Where the phrase last starts, or else all that can be read. OCR is unsure of case and punctuation.
    fn find(&self, phrase: &str) -> Result<[u32; 2], String> {
        let plain = |text: &str| text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
        let words = self.words();
        let from = |start: usize| words[start..].iter().map(|word| plain(&word.text)).collect::<String>();
        let start = (0..words.len()).rfind(|start| from(*start).starts_with(&plain(phrase)));
        start.map(|start| words[start].middle).ok_or_else(|| format!("no {phrase:?} in: {}", text_of(&words)))
    }

    #[track_caller]
    pub fn wait_for(&self, phrase: &str) {
        eventually(|| self.find(phrase));
    }

    /// Clicks the phrase once it has stopped moving.
    #[track_caller]
    pub fn click(&self, phrase: &str) {
        let mut last = None;
        let [x, y] = eventually(|| match self.find(phrase)? {
            place if last.replace(place) == Some(place) => Ok(place),
            _ => Err(format!("{phrase:?} keeps moving")),
        });
        self.xdotool(&["mousemove", &x.to_string(), &y.to_string(), "click", "1"]).exits(0);
    }

    /// Waits for something off the screen. A failure shows the screen.
    #[track_caller]
    pub fn wait_until(&self, done: impl Fn() -> bool) {
        eventually(|| if done() { Ok(()) } else { Err(self.text()) });
    }
}

impl Drop for Display<'_> {
    /// Leaves the last screen in `target/tmp`, under the test's name.
    fn drop(&mut self) {
        let test = std::thread::current().name().unwrap_or_default().replace("::", "-");
        let picture = format!("{}/{test}.png", env!("CARGO_TARGET_TMPDIR"));
        let _ = self.command("import").args(["-silent", "-window", "root", &picture]).output();
    }
}

fn text_of(words: &[Word]) -> String {
    words.iter().map(|word| &*word.text).collect::<Vec<_>>().join(" ")
}
