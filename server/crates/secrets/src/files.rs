//! Finds the secret values in a file of settings or keys. Such files come in many formats, and nearly all of
//! them are JSON, a name and a value on each line, or a bare key. So this needs no parser for each.

use serde_json::Value;

use crate::values::{Secret, Suspicion, passwords_in_urls, secrets_in_plain_value};

/// A state file can hold any number of values, and each makes the masker larger.
const MOST_SECRETS: usize = 2000;

/// `file_name` labels the values that have no name of their own, such as the lines of a private key.
pub fn secrets_in_file(file_name: &str, text: &str, suspicion: Suspicion) -> Vec<Secret> {
    let mut pairs = Vec::new();
    match serde_json::from_str(text) {
        Ok(json @ (Value::Object(_) | Value::Array(_))) => add_json(file_name, json, &mut pairs),
        _ => without_certificates(text).for_each(|line| add_line(file_name, line, &mut pairs)),
    }
    let by_name = pairs.iter().flat_map(|(name, value)| secrets_in_value(name, value, Suspicion::ByName));
    let mut secrets: Vec<_> = by_name.chain(passwords_in_urls(text)).collect();
    if suspicion == Suspicion::ByLook {
        secrets.extend(pairs.iter().flat_map(|(name, value)| secrets_in_value(name, value, suspicion)));
    }
    secrets.truncate(MOST_SECRETS);
    secrets
}

/// The secrets in a named value, such as a variable's. One that holds a JSON object is read as a file is.
pub fn secrets_in_value(name: &str, value: &str, suspicion: Suspicion) -> Vec<Secret> {
    let value = value.trim();
    if value.starts_with("{\"") && serde_json::from_str::<Value>(value).is_ok() {
        return secrets_in_file(name, value, suspicion);
    }
    secrets_in_plain_value(name, value, suspicion)
}

fn add_json(name: &str, json: Value, pairs: &mut Vec<(String, String)>) {
    match json {
        Value::String(value) => pairs.push((name.to_owned(), value)),
        Value::Array(items) => items.into_iter().for_each(|item| add_json(name, item, pairs)),
        Value::Object(fields) => fields.into_iter().for_each(|(name, field)| add_json(&name, field, pairs)),
        _ => {}
    }
}

/// The lines, but for those of certificates and public keys.
fn without_certificates(text: &str) -> impl Iterator<Item = &str> {
    let mut is_public = false;
    text.split(['\n', '\r']).map(str::trim).filter(move |line| {
        let is_border = line.starts_with("-----");
        if is_border {
            is_public = line.starts_with("-----BEGIN") && !line.contains("PRIVATE");
        }
        !is_border && !is_public
    })
}

fn add_line(file_name: &str, line: &str, pairs: &mut Vec<(String, String)>) {
    // A secret that has been commented out may still be valid.
    let line = line.trim_start_matches(['#', ';', ' ']);
    if line.starts_with('<') {
        return pairs.extend(xml_setting(line));
    }
    let separator = [line.find('='), line.find(": ")].into_iter().flatten().min();
    let Some(at) = separator.filter(|at| !line[*at..].trim_matches(['=', '"', '\'']).is_empty()) else {
        return add_bare_line(file_name, line, pairs);
    };
    let is_in_name = |c: char| c.is_alphanumeric() || "_-.".contains(c);
    let name = line[..at].trim_end_matches(|c| !is_in_name(c)).rsplit(|c| !is_in_name(c)).next();
    let value = line[at + 1..].trim();
    // Bundler names a login after its host.
    let is_login = line.starts_with("BUNDLE_") && !value.contains('/');
    let login = value.trim_matches('"').split_once(':').filter(|_| is_login);
    pairs.extend(login.map(|(_, password)| ("password".to_owned(), password.to_owned())));
    match value
        .strip_prefix('{')
        .and_then(|table| table.strip_suffix('}'))
        .filter(|table| !table.contains('{'))
    {
        Some(table) => table.split(',').for_each(|field| add_line(file_name, field, pairs)),
        None => pairs.extend(readings(value).map(|value| (name.unwrap_or(file_name).to_owned(), value))),
    }
}

/// Maven's `<password>VALUE</password>`, or NuGet's `<add key="Password" value="VALUE" />`.
fn xml_setting(line: &str) -> Option<(String, String)> {
    let attribute = |start| line.split_once(start)?.1.split('"').next();
    let element = || line.split_once("</")?.0.rsplit('<').next()?.split_once('>');
    let (name, value) = attribute(" key=\"").zip(attribute(" value=\"")).or_else(element)?;
    Some((name.to_owned(), value.to_owned()))
}

/// A line with no `=`: that of a key, of `.netrc` with `password VALUE`, of `.yarnrc` with `NAME VALUE`, or of
/// `.pgpass` with its five fields.
fn add_bare_line(file_name: &str, line: &str, pairs: &mut Vec<(String, String)>) {
    let words: Vec<_> = line.split_whitespace().map(|word| word.trim_matches(['"', '\''])).collect();
    let after_keyword = words.windows(2).filter(|pair| pair[0] == "password" && file_name.ends_with("netrc"));
    let last_field = line.splitn(5, ':').nth(4).filter(|_| file_name.ends_with("pgpass"));
    let passwords = after_keyword.map(|pair| pair[1]).chain(last_field);
    pairs.extend(passwords.map(|password| ("password".to_owned(), password.to_owned())));
    match words[..] {
        [key] => pairs.push((file_name.to_owned(), key.to_owned())),
        [name, value] if file_name == ".yarnrc" => pairs.push((name.to_owned(), value.to_owned())),
        _ => {}
    }
}

/// A value without its quotes or its comment, as it is written and with its escapes undone.
fn readings(value: &str) -> impl Iterator<Item = String> {
    let written = match value.chars().next() {
        Some(quote @ ('"' | '\'' | '`')) => {
            let inside = &value[1..];
            let mut ends = inside.match_indices(quote).map(|(at, _)| at);
            &inside[..ends.find(|at| !inside[..*at].ends_with('\\')).unwrap_or(inside.len())]
        }
        _ => value.split(" #").next().unwrap_or(value),
    };
    let meant = serde_json::from_str::<String>(&format!("\"{written}\"")).ok();
    [written.to_owned()].into_iter().chain(meant.filter(|meant| meant != written))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(file_name: &str, text: &str, suspicion: Suspicion, expected: &[&str]) {
        let mut found: Vec<_> =
            secrets_in_file(file_name, text, suspicion).into_iter().map(|one| one.value).collect();
        found.sort();
        found.dedup();
        assert_eq!(found, expected);
    }

    #[test]
    fn the_usual_formats_are_read() {
        let dotenv = "export A_TOKEN='a swordfish' # mine\r\nPORT=3000\r\n# OLD_API_KEY=b-swordfish\r\nC=c0123456789ab==";
        check(".env", dotenv, Suspicion::ByLook, &["a swordfish", "b-swordfish", "c0123456789ab=="]);
        let npmrc = "registry=https://r.test/\n//r.test/:_authToken=swordfish\n";
        check(".npmrc", npmrc, Suspicion::ByName, &["swordfish"]);
        check(".yarnrc.yml", "npmAuthToken: \"swordfish\"", Suspicion::ByName, &["swordfish"]);
        check(
            "bunfig.toml",
            "r = { url = \"https://r.test\", token = \"swordfish\" }",
            Suspicion::ByName,
            &["swordfish"],
        );
        check(
            "pip.conf",
            "index-url = https://me:swordfish@r.test/simple",
            Suspicion::ByName,
            &["swordfish"],
        );
        check(".netrc", "machine r.test login me password swordfish", Suspicion::ByName, &["swordfish"]);
        check(".yarnrc", "\"//r.test/:_authToken\" \"swordfish\"", Suspicion::ByName, &["swordfish"]);
        check("config", "BUNDLE_GEMS__TEST: \"me:swordfish\"", Suspicion::ByName, &["swordfish"]);
        check(
            "settings.xml",
            "<id>central</id>\n<password>swordfish</password>",
            Suspicion::ByName,
            &["swordfish"],
        );
        let nuget = r#"<add key="ClearTextPassword" value="swordfish" />"#;
        check("NuGet.Config", nuget, Suspicion::ByName, &["swordfish"]);
        check(".pgpass", "db:5432:*:me:swordfish", Suspicion::ByName, &["swordfish"]);
        check(
            "auth.json",
            r#"{"a":{"password":"swordfish","user":"somebody"}}"#,
            Suspicion::ByName,
            &["swordfish"],
        );
    }

    #[test]
    fn a_private_key_is_found_line_by_line_and_a_certificate_is_not() {
        let pem = "-----BEGIN CERTIFICATE-----\npubl1cpubl1cpubl1c\n-----END CERTIFICATE-----\n\
                   -----BEGIN PRIVATE KEY-----\nf1rstf1rstf1rst\ns3conds3conds3cond==\n-----END PRIVATE KEY-----\n";
        check("a.pem", pem, Suspicion::ByLook, &["f1rstf1rstf1rst", "s3conds3conds3cond=="]);
    }
}
