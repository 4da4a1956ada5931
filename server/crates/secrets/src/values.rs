//! Tells a secret value from an ordinary one, by its name and its look. An ordinary value must be left alone,
//! since `postgres` or `3000` would be masked wherever it stands.

use percent_encoding::percent_decode_str;

/// A name that ends in one of these is that of a secret.
const SECRET_ENDINGS: &str = "token secret password passwd passphrase credential credentials apikey";
/// The same, but only as a whole word, since `monkey` and `OLDPWD` name no secret.
const SECRET_WORDS: &str = "key pass pwd auth authorization pat salt cookie dsn";
/// What people put where they need no secret.
const PLACEHOLDERS: &str = "password postgres postgresql secret changeme change-me change_me example localhost \
    development production testing default masked redacted placeholder required optional disabled enabled \
    undefined mariadb mongodb rabbitmq minioadmin elastic docker";
const SHORTEST_PASSWORD: usize = 6;
/// Of a password that is only letters or only digits.
const SHORTEST_PLAIN_PASSWORD: usize = 8;
const SHORTEST_TOKEN: usize = 12;
/// Of a token that has no digit.
const SHORTEST_PLAIN_TOKEN: usize = 20;
const LONGEST_VALUE: usize = 8 << 10;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Secret {
    pub name: String,
    pub value: String,
}

/// Which values of a place count as secret. The password in a URL always does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Suspicion {
    /// Those with a name such as `API_TOKEN`.
    ByName,
    /// Also any other that looks like a token. This is for a file that exists to hold secrets.
    ByLook,
}

pub fn secrets_in_value(name: &str, value: &str, suspicion: Suspicion) -> Vec<Secret> {
    let words = words_of(name);
    let is_named_as_secret = words.last().is_some_and(|word| is_secret_word(word));
    let is_suspect = suspicion == Suspicion::ByLook || words.iter().any(|word| is_secret_word(word));
    let value = value.trim();
    let mut found = Vec::new();
    let has_lines = value.contains('\n') || value.contains("\\n");
    if is_named_as_secret && !value.contains('\n') && could_be_password(value) && !name.contains(value) {
        found.push(value);
    }
    // A program may print only the token of `Bearer token`, or a key line by line.
    let parts = value.split("\\n").flat_map(str::split_whitespace);
    found.extend(parts.filter(|part| is_suspect && looks_like_token(part)));
    if !has_lines && is_suspect {
        found.extend(tokens_in_url(value));
    }
    found.dedup();
    let secret = |value: &str| Secret { name: name.to_owned(), value: value.to_owned() };
    let mut secrets: Vec<_> =
        found.into_iter().filter(|value| value.len() <= LONGEST_VALUE).map(secret).collect();
    secrets.extend(passwords_in_urls(value));
    secrets
}

/// The passwords of the URLs in any text, as they are written and as they are meant.
pub(crate) fn passwords_in_urls(text: &str) -> Vec<Secret> {
    let mut secrets = Vec::new();
    for rest in text.split("://").skip(1) {
        let authority =
            rest.split(|c: char| c.is_whitespace() || "/\"'".contains(c)).next().unwrap_or_default();
        let Some((login, _)) = authority.rsplit_once('@') else { continue };
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        // A token often stands in the place of the user's name.
        let found =
            [(user, looks_like_token(user)), (password, could_be_password(password) && password != user)];
        for (written, _) in found.into_iter().filter(|(_, is_secret)| *is_secret) {
            let meant = percent_decode_str(written).decode_utf8_lossy();
            let secret = |value: &str| Secret { name: "password".to_owned(), value: value.to_owned() };
            secrets.extend([secret(written), secret(&meant)]);
        }
    }
    secrets
}

/// The secret parts of a URL's path and query, as in a webhook's.
fn tokens_in_url(url: &str) -> impl Iterator<Item = &str> {
    let after_host = url.split_once("://").and_then(|(_, rest)| rest.split_once(['/', '?']));
    let parts = after_host.unwrap_or_default().1.split(['/', '?', '&', '=']);
    parts.filter(|part| part.len() >= SHORTEST_PLAIN_TOKEN && looks_like_token(part))
}

/// In lower case. `_authToken` has `auth` and `token`.
fn words_of(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut follows_lower_case = false;
    for character in name.chars() {
        if !character.is_ascii_alphabetic() || follows_lower_case && character.is_ascii_uppercase() {
            spaced.push(' ');
        }
        spaced.extend(character.is_ascii_alphabetic().then(|| character.to_ascii_lowercase()));
        follows_lower_case = character.is_ascii_lowercase();
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

fn is_secret_word(word: &str) -> bool {
    SECRET_ENDINGS.split(' ').any(|ending| word.ends_with(ending))
        || SECRET_WORDS.split(' ').any(|secret| word == secret)
}

fn could_be_password(value: &str) -> bool {
    let is_plain = value.chars().all(char::is_alphabetic) || value.chars().all(char::is_numeric);
    value.len() >= if is_plain { SHORTEST_PLAIN_PASSWORD } else { SHORTEST_PASSWORD }
        && !PLACEHOLDERS.split_whitespace().any(|placeholder| value.eq_ignore_ascii_case(placeholder))
        && !points_elsewhere(value)
        && !is_setting_name(value)
}

fn looks_like_token(value: &str) -> bool {
    let has = |test: fn(&char) -> bool| value.chars().any(|character| test(&character));
    let is_mixed = has(char::is_ascii_digit) && has(char::is_ascii_alphabetic);
    let is_long_and_odd =
        value.len() >= SHORTEST_PLAIN_TOKEN && has(char::is_ascii_uppercase) && has(char::is_ascii_lowercase);
    (is_mixed && value.len() >= SHORTEST_TOKEN || is_long_and_odd)
        && !points_elsewhere(value)
        && !is_host_or_address(value)
}

/// Whether a value is a path, a URL or a reference to a variable.
fn points_elsewhere(value: &str) -> bool {
    let is_variable = |name: &str| name.chars().all(|c| c.is_ascii_uppercase() || c == '_');
    // Base64 may start with a slash too, but has no dot and seldom a second slash so soon.
    let is_absolute_path = value.strip_prefix('/').is_some_and(|rest| {
        rest.split_once('/')
            .is_some_and(|(first, _)| first == "Users" || first.chars().all(char::is_lowercase))
    });
    is_absolute_path
        || value.contains("://")
        || ["./", "../", "~/", "${", "$(", "{{", "<"].iter().any(|start| value.starts_with(start))
        || value.strip_prefix('$').is_some_and(is_variable)
}

/// Such as `safe.directory`, which `GIT_CONFIG_KEY_0` holds.
fn is_setting_name(value: &str) -> bool {
    value.contains('.') && value.chars().all(|c| c.is_ascii_alphabetic() || c == '.')
}

/// Such as `db1.example.com:5432` or `me@example.com`.
fn is_host_or_address(value: &str) -> bool {
    let host = value.trim_end_matches(|c: char| c.is_ascii_digit()).trim_end_matches(':');
    let has_domain =
        host.rsplit_once('.').is_some_and(|(_, last)| last.chars().all(|c| c.is_ascii_lowercase()));
    (has_domain || host == "localhost") && !value.contains(|c: char| c.is_ascii_uppercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(name: &str, value: &str, suspicion: Suspicion) -> Vec<String> {
        let mut values: Vec<_> =
            secrets_in_value(name, value, suspicion).into_iter().map(|one| one.value).collect();
        values.dedup();
        values
    }

    #[test]
    fn a_secret_is_known_by_its_name() {
        let names = ["GITHUB_TOKEN", "_authToken", "db_password", "PGPASSWORD", "API_KEY_2", "npmAuthToken"];
        for (name, value) in names.into_iter().flat_map(|name| [(name, "swordfish"), (name, "hunter2")]) {
            assert_eq!(found(name, value, Suspicion::ByName), [value], "{name}");
        }
        assert_eq!(found("SECRET_KEY_BASE", "0a1b2c3d4e5f6a7b", Suspicion::ByName), ["0a1b2c3d4e5f6a7b"]);
        assert_eq!(found("COMMIT", "0a1b2c3d4e5f6a7b", Suspicion::ByName), [""; 0]);
        assert_eq!(found("COMMIT", "0a1b2c3d4e5f6a7b", Suspicion::ByLook), ["0a1b2c3d4e5f6a7b"]);
    }

    #[test]
    fn ordinary_values_are_left_alone() {
        let ordinary = [
            ("DEBUG", "true"),
            ("PORT", "3000"),
            ("NODE_ENV", "development"),
            ("APP_NAME", "my-cool-project"),
            ("REGION", "us-east-1"),
            ("DB_HOST", "db1.example.com:5432"),
            ("API_URL", "http://localhost:3000/api/v1"),
            ("DB_PASSWORD", "postgres"),
            ("DATABASE_URL", "postgres://shop:shop@localhost/shop"),
            ("_authToken", "${NPM_TOKEN}"),
            ("PWD", "/home/me/project2"),
            ("SSH_KEY", "~/.ssh/id_ed25519"),
            ("GIT_CONFIG_KEY_0", "safe.directory"),
            ("GIT_AUTHOR_NAME", "Somebody"),
            ("AUTH_PROVIDER", "keycloak"),
        ];
        for (name, value) in ordinary {
            assert_eq!(found(name, value, Suspicion::ByLook), [""; 0], "{name}");
        }
    }

    #[test]
    fn the_parts_of_a_url_or_a_header_are_found() {
        assert_eq!(
            found("URL", "redis://:p%40ssw0rd@cache/0", Suspicion::ByName),
            ["p%40ssw0rd", "p@ssw0rd"]
        );
        assert_eq!(found("URL", "https://tok3n0123456789@a.test/r", Suspicion::ByName), ["tok3n0123456789"]);
        let header = found("Authorization", "Bearer tok3n0123456789", Suspicion::ByName);
        assert_eq!(header, ["Bearer tok3n0123456789", "tok3n0123456789"]);
    }
}
