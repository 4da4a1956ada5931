//! A project with a formatter and a generator, and the agent's main job in it.

use pillion_scripted_model::Reply;
use pillion_testkit::Scratch;
use serde_json::json;

/// A filter that indents by braces and puts spaces around `*`. The editors run it as they save.
const INDENT: &str = r#"exec awk '{
  sub(/^ +/, ""); gsub(/ *\* */, " * ")
  if (/^}/) depth--
  for (level = 0; level < depth && $0 != ""; level++) printf "  "
  print
  if (/{$/) depth++
}'
"#;

/// The project's own formatter, which also changes the quotes. It waits until the test makes `signals/go`.
const FORMAT: &str = r#"touch signals/started
until [ -e signals/go ]; do sleep 0.05; done
for file in *.js; do
  text=$(sh indent.sh <"$file" | tr "'" '"')
  printf '%s\n' "$text" >"$file"
done
"#;

pub const PRICE: &str = "\
function total(count, price) {
  return count + price;
}

function label() {
  return 'Total';
}

// Prices for the weekend
";

/// `PRICE` after the two edits and a save.
pub const EDITED_PRICE: &str = "\
function total(count, price) {
  try {
    return count * price;
  } catch (error) {
    return 0;
  }
}

function label() {
  return 'Total';
}

// Prices for the weekend
";

/// The model never reads this file.
pub const SHOP: &str = "const shop = 'bakery';\n";

pub const GENERATED: &str = "const version = 2;\n";

/// A repository in the mode `full-auto`.
pub fn scratch() -> Scratch {
    let scratch = Scratch::with(&[
        ("price.js", PRICE),
        ("shop.js", SHOP),
        ("indent.sh", INDENT),
        ("format.sh", FORMAT),
        ("generate.sh", "echo 'const version = 2;' >version.js\n"),
        (".gitignore", "signals\n"),
        ("signals/.keep", ""),
    ]);
    scratch.configure("mode = \"full-auto\"\ntasks.max_wait_ms = 300000");
    scratch.in_git()
}

/// Reads `price.js`, and edits it twice in one reply. A formatter between the edits would make the second fail.
pub fn two_edits() -> [Reply; 2] {
    two_edits_of("count + price")
}

/// The replies of `two_edits`, for a `price.js` that returns this expression.
pub fn two_edits_of(expression: &str) -> [Reply; 2] {
    let edit = |old: &str, new: &str| json!({ "path": "price.js", "old_string": old, "new_string": new });
    let opening = edit("price) {\n", "price) {\n  try {\n");
    let closing = edit(
        &format!("{{\n  return {expression};\n}}\n"),
        "{\n  return count*price;\n} catch (error) {\nreturn 0;\n}\n}\n",
    );
    [Reply::tool("read", json!({ "path": "price.js" })), Reply::tool("edit", opening).call("edit", closing)]
}

/// The two edits, then the project's formatter and its generator.
pub fn main_job() -> impl Iterator<Item = Reply> {
    let shell = |command| Reply::tool("shell", json!({ "command": command, "wait_ms": 300_000 }));
    two_edits().into_iter().chain([
        shell("sh format.sh"),
        shell("sh generate.sh"),
        Reply::say("That is all from me."),
    ])
}
