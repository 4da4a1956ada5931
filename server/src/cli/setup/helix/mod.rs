//! `pillion setup helix`: the lines to append to `languages.toml`, and the keys.
//!
//! Helix can neither add a server to every language nor add to a list, so each list is written out
//! again. It lays a later entry over an earlier one of the same name, so the user's lines stay as they are.

mod error;
mod installed;

use std::collections::HashSet;

use pillion_text::PathStyle;
use toml_edit::{Array, DocumentMut, Item, Table, Value};

use self::error::Error;
use self::installed::Installed;
use crate::cli::shared::editor_paths::{find_program, own_path, settings_folder};
use crate::terminal::{err, out};

const KEYS: &str = include_str!("keys.toml");
const SERVER: &str = "pillion";
/// Editors that git and jj open for a moment, where an agent would only contend for the project's sessions.
const LEFT_OUT: [&str; 4] = ["git-commit", "git-notes", "git-rebase", "jjdescription"];
const START: &str = "\n# From `pillion setup helix`. These lists win over those above. After you change one there,\n\
                     # or upgrade Helix, delete from here to the closing comment and run it again.\n";
const END: &str = "\n# End of `pillion setup helix`.\n";

/// A language as Helix has it once every entry is laid over the last.
#[derive(Default)]
struct Language {
    name: String,
    servers: Vec<Value>,
    /// Each an extension or a glob.
    file_types: Vec<String>,
    has_soft_wrap: bool,
}

pub fn print_keys() {
    out(KEYS);
}

pub fn print_languages() -> Result<(), Error> {
    let helix = Installed::find()?;
    let file = settings_folder("helix").join("languages.toml");
    let name = file.display();
    let text = match std::fs::read_to_string(&file) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => String::new(),
        text => text.map_err(|source| Error::CannotRead { file: file.clone(), source })?,
    };
    let broken = |why: &str| Error::Broken { file: file.clone(), complaint: why.trim().to_owned() };
    let own = text.parse::<DocumentMut>().map_err(|error| broken(&error.to_string()))?;
    helix.refusal().map_or(Ok(()), |why| Err(broken(why)))?;

    let added = additions(&helix.defaults()?, &own);
    if added.is_empty() {
        err(&format!(
            "{name} has Pillion for every language. `pillion setup helix --keys` prints the keys.\n"
        ));
        return Ok(());
    }
    let added = format!("{START}{added}{END}");
    if (text + &added).parse::<DocumentMut>().is_err() {
        return Err(Error::InlineTables(file));
    }
    out(&added);
    let shell = match PathStyle::NATIVE {
        PathStyle::Unix => "",
        PathStyle::Windows => " Do that in cmd or Git Bash, since Windows PowerShell would write UTF-16.",
    };
    err(&format!(
        "\nThat is for the end of {name}. Append it with `>>`, since `>` would empty the file.{shell}\n\
         Then merge these suggestions into config.toml beside it, and restart Helix:\n\n{KEYS}"
    ));
    Ok(())
}

fn additions(defaults: &DocumentMut, own: &DocumentMut) -> String {
    let mut added = String::new();
    if own.get("language-server").and_then(|servers| servers.get(SERVER)).is_none() {
        let command = Value::from(find_program(SERVER).map_or_else(own_path, |_| SERVER.to_owned()));
        added += &format!("\n[language-server.{SERVER}]\ncommand = {command}\nargs = [\"lsp\"]\n");
    }
    let languages = languages([defaults, own]);
    // An entry also moves its language to the end, where it wins its file types from all the others.
    let mut taken = HashSet::new();
    for language in &languages {
        let is_ours = |server: &Value| {
            let name = server.as_inline_table().and_then(|filtered| filtered.get("name")).unwrap_or(server);
            name.as_str() == Some(SERVER)
        };
        let lacks_it = !language.servers.iter().any(is_ours) && !LEFT_OUT.contains(&&*language.name);
        if !lacks_it && !language.file_types.iter().any(|kind| taken.contains(kind)) {
            continue;
        }
        taken.extend(&language.file_types);
        added += &format!("\n[[language]]\nname = {}\n", Value::from(&language.name));
        if lacks_it {
            // Last, since for most features Helix asks only the first server that has them.
            let mut servers: Array = language.servers.iter().cloned().chain([SERVER.into()]).collect();
            servers.fmt();
            added += &format!("language-servers = {servers}\n");
        }
        if lacks_it && language.name == "markdown" && !language.has_soft_wrap {
            added += "soft-wrap.enable = true # for the chat\n";
        }
    }
    let is_text = |language: &Language| {
        language.name == "plaintext" || language.file_types.iter().any(|kind| kind == "txt")
    };
    if !languages.iter().any(is_text) {
        added += &format!(
            "\n[[language]]\nname = \"plaintext\"\nscope = \"text.plain\"\nfile-types = [\"txt\"]\n\
             language-servers = [\"{SERVER}\"]\n"
        );
    }
    added
}

/// In Helix's own order.
fn languages(layers: [&DocumentMut; 2]) -> Vec<Language> {
    let entries = |layer: &DocumentMut| layer.get("language")?.clone().into_array_of_tables().ok();
    let list = |entry: &Table, key| entry.get(key).cloned().and_then(|item: Item| item.into_value().ok());
    let mut languages = Vec::<Language>::new();
    for entry in layers.into_iter().filter_map(entries).flatten() {
        let Some(name) = entry.get("name").and_then(Item::as_str) else { continue };
        let earlier = languages.extract_if(.., |earlier| earlier.name == name).next();
        let mut language = earlier.unwrap_or(Language { name: name.to_owned(), ..Language::default() });
        if let Some(Value::Array(servers)) = list(&entry, "language-servers") {
            language.servers = servers.into_iter().collect();
        }
        if let Some(Value::Array(kinds)) = list(&entry, "file-types") {
            let text = |kind: &Value| {
                let glob = kind.as_inline_table().and_then(|table| table.get("glob"));
                glob.unwrap_or(kind).as_str().map(str::to_owned)
            };
            language.file_types = kinds.iter().filter_map(text).collect();
        }
        language.has_soft_wrap |= entry.contains_key("soft-wrap");
        languages.push(language);
    }
    languages
}
