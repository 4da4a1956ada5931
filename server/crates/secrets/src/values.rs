//! Tells a secret value from an ordinary one, by its name and its look. An ordinary value must be left alone,
//! since `postgres` or `3000` would be masked wherever it stands.

use percent_encoding::percent_decode_str;

/// A name that ends in one of these is that of a secret.
const SECRET_ENDINGS: &str = "token secret password passwd passphrase credential credentials apikey";
/// The same, but only as a whole word, since `monkey` and `OLDPWD` name no secret.
const SECRET_WORDS: &str = "pass pw pwd authorization extraheader pat salt dsn webhook accountkey accesskey";
/// These name ordinary settings as often, as in `SORT_KEY=created_at`, unless one of `QUALIFIERS` comes with them.
const DOUBTFUL_WORDS: &str = "key auth cookie";
const QUALIFIERS: &str = "api access private signing encryption master license secret";
/// What people put where they need no secret.
const PLACEHOLDERS: &str = "password postgres postgresql secret changeme change-me change_me example localhost \
    development production testing default masked redacted placeholder required optional disabled enabled \
    undefined mariadb mongodb rabbitmq minioadmin elastic docker";
const SHORTEST_PASSWORD: usize = 6;
/// Of a password that is only letters or only digits.
const SHORTEST_PLAIN_PASSWORD: usize = 8;
const SHORTEST_TOKEN: usize = 12;
/// Of a token that has no digit, or that could be read as words with a number between them.
const SHORTEST_PLAIN_TOKEN: usize = 20;
/// Of a run of letters and digits that counts as random. `k8s` and `e2e` are shorter.
const SHORTEST_RANDOM_RUN: usize = 5;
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

/// The secrets in a value that is trimmed, and is not JSON.
pub(crate) fn secrets_in_plain_value(name: &str, value: &str, suspicion: Suspicion) -> Vec<Secret> {
    let is_suspect = suspicion == Suspicion::ByLook || words_of(name).iter().any(|word| is_secret_word(word));
    let mut found = Vec::new();
    if is_named_password(name, value) {
        found.push(value);
    }
    // A program may print only the token of `Bearer token`, one key of a list, or a private key line by line.
    let parts =
        value.split("\\n").flat_map(|line| line.split(|c: char| c.is_whitespace() || ",;".contains(c)));
    found.extend(parts.filter(|part| is_suspect && looks_like_token(part)));
    let has_lines = value.contains('\n') || value.contains("\\n");
    if !has_lines && is_suspect {
        found.extend(tokens_in_url(value));
    }
    found.dedup();
    let secret = |value: &str| Secret { name: name.to_owned(), value: value.to_owned() };
    let mut secrets: Vec<_> =
        found.into_iter().filter(|value| value.len() <= LONGEST_VALUE).map(secret).collect();
    secrets.extend(passwords_in_urls(value));
    secrets.extend(passwords_in_fields(value));
    secrets
}

/// Whether the name says that the whole value is secret, and the value could be that.
fn is_named_password(name: &str, value: &str) -> bool {
    let words = words_of(name);
    let Some(last) = words.last().filter(|last| is_secret_word(last)) else { return false };
    let is_doubtful =
        is_listed(last, DOUBTFUL_WORDS) && !words.iter().any(|word| is_listed(word, QUALIFIERS));
    let is_only_words = value.chars().all(|c| c.is_alphabetic() || "_-./".contains(c));
    let is_working_folder = name == "PWD";
    could_be_password(value)
        && !(is_doubtful && is_only_words
            || is_working_folder
            || value.contains('\n')
            || name.contains(value))
}

/// The secret fields of a query or a connection string, as in `?password=…` or `;AccountKey=…`.
fn passwords_in_fields(value: &str) -> impl Iterator<Item = Secret> {
    let fields = value.split(['?', '&', ';', ' ']).filter_map(|field| field.split_once('='));
    let passwords = fields.filter(|(name, value)| is_named_password(name, value));
    passwords.map(|(name, value)| Secret { name: name.to_owned(), value: value.to_owned() })
}

/// The passwords of the URLs in any text, as they are written and as they are meant.
pub(crate) fn passwords_in_urls(text: &str) -> Vec<Secret> {
    let mut secrets = Vec::new();
    for login in text.split("://").skip(1).filter_map(login_of_url) {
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

/// What stands between a URL's `://` and the `@` before its host. People leave a slash in a password unescaped.
fn login_of_url(after_scheme: &str) -> Option<&str> {
    let url = after_scheme.split(|c: char| c.is_whitespace() || "\"'".contains(c)).next()?;
    let authority = url.split('/').next()?;
    let is_cut_in_password =
        || authority.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_err());
    let (login, _) =
        authority.rsplit_once('@').or_else(|| url.split_once('@').filter(|_| is_cut_in_password()))?;
    Some(login)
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

fn is_listed(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| word == listed)
}

fn is_secret_word(word: &str) -> bool {
    SECRET_ENDINGS.split(' ').any(|ending| word.ends_with(ending))
        || is_listed(word, SECRET_WORDS)
        || is_listed(word, DOUBTFUL_WORDS)
}

fn could_be_password(value: &str) -> bool {
    let is_plain = value.chars().all(char::is_alphabetic) || value.chars().all(char::is_numeric);
    value.len() >= if is_plain { SHORTEST_PLAIN_PASSWORD } else { SHORTEST_PASSWORD }
        && !PLACEHOLDERS.split_whitespace().any(|placeholder| value.eq_ignore_ascii_case(placeholder))
        && !points_elsewhere(value)
}

fn looks_like_token(value: &str) -> bool {
    value.len() >= SHORTEST_TOKEN
        && value.split(|c: char| !c.is_ascii_alphanumeric()).any(looks_random)
        && !points_elsewhere(value)
        && !is_host_or_address(value)
}

/// Tells a run of letters and digits such as `550e8400` from one such as `southeast`, `llama3` or `oauth2client`.
fn looks_random(run: &str) -> bool {
    let has = |test: fn(&u8) -> bool| run.as_bytes().iter().any(test);
    let pairs = run.as_bytes().windows(2);
    let switches = pairs.filter(|pair| pair[0].is_ascii_digit() != pair[1].is_ascii_digit()).count();
    let is_hexadecimal = run.bytes().all(|byte| byte.is_ascii_hexdigit());
    match run.len() {
        ..SHORTEST_RANDOM_RUN => false,
        SHORTEST_PLAIN_TOKEN.. => switches > 0 || has(u8::is_ascii_uppercase) && has(u8::is_ascii_lowercase),
        _ => switches > 2 || switches == 2 && (is_hexadecimal || has(u8::is_ascii_uppercase)),
    }
}

/// Whether a value is a path, a URL or a reference to a variable.
fn points_elsewhere(value: &str) -> bool {
    let is_variable = |name: &str| name.chars().all(|c| c.is_ascii_uppercase() || c == '_');
    // Base64 may start with a slash too, but has no dot and seldom a second slash so soon.
    let is_absolute_path = value.strip_prefix('/').is_some_and(|rest| {
        rest.split('/').next().is_some_and(|first| first == "Users" || first.chars().all(char::is_lowercase))
    });
    is_absolute_path
        || matches!(value.as_bytes(), [b'A'..=b'Z', b':', b'\\' | b'/', ..])
        || value.contains("://")
        || ["./", "../", "~/", "${", "$(", "{{", "<"].iter().any(|start| value.starts_with(start))
        || value.strip_prefix('$').is_some_and(is_variable)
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
    use crate::secrets_in_value;

    fn found(name: &str, value: &str, suspicion: Suspicion) -> Vec<String> {
        let mut values: Vec<_> =
            secrets_in_value(name, value, suspicion).into_iter().map(|one| one.value).collect();
        values.dedup();
        values
    }

    #[test]
    fn a_secret_is_known_by_its_name() {
        let names = ["GITHUB_TOKEN", "_authToken", "db_password", "PGPASSWORD", "API_KEY_2", "DB_PW"];
        for (name, value) in
            names.into_iter().flat_map(|name| [(name, "swordfish"), (name, "hunter2"), (name, "sword.fish")])
        {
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
            ("SSH_KEY", r"C:\Users\me\.ssh\id_ed25519"),
            ("GIT_CONFIG_KEY_0", "safe.directory"),
            ("GIT_AUTHOR_NAME", "Somebody"),
            ("AUTH_PROVIDER", "keycloak"),
            ("USE_AUTH", "keycloak"),
            ("PWD", "/workspace"),
            ("PWD", "/Volumes/work"),
            ("SORT_KEY", "created_at"),
            ("GIT_CONFIG_KEY_1", "core.hooksPath"),
            ("REGION", "ap-southeast-2"),
            ("MODEL", "Qwen2.5-Coder-32B-Instruct"),
            ("IMAGE", "postgres:16-alpine"),
            ("type", "aws_s3_bucket_policy"),
            ("LIBRARY", "oauth2client-k8s"),
            ("PACKAGE_URL", "https://r.test:8443/@scope/package"),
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

    #[test]
    fn a_secret_within_a_longer_value_is_found() {
        let cases = [
            ("DB", "jdbc:postgresql://db/shop?user=shop&password=swordfish", "swordfish"),
            ("DB", "Server=db;Uid=shop;Pwd=swordfish;", "swordfish"),
            ("DB", "postgres://shop:sword/fish@db/shop", "sword/fish"),
            ("STORAGE", "AccountName=shop;AccountKey=c3dvcmRmaXNo==;Suffix=test", "c3dvcmRmaXNo=="),
            ("WEBHOOK_URL", "https://hooks.test/services/T1/x7Yq2Lm9Zr4Tb8Nc1Vd6", "x7Yq2Lm9Zr4Tb8Nc1Vd6"),
            ("ACCOUNT", r#"{"user":"somebody","client_secret":"swordfish"}"#, "swordfish"),
            ("API_KEY_LIST", "tok3n0123456789,other", "tok3n0123456789"),
        ];
        for (name, value, secret) in cases {
            assert_eq!(found(name, value, Suspicion::ByName), [secret], "{value}");
        }
    }
}
