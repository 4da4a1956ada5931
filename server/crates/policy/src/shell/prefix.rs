//! The start of a command that is safe to allow with any arguments. The list names what is known to be safe, so
//! `sh`, `rm`, `find`, `env` and every unknown program are allowed only word for word.

/// Each is a program, and the words of which one must follow it. With none, the program alone is the prefix.
const SAFE: [(&str, &str); 19] = [
    ("cargo", "test build check clippy fmt doc bench nextest"),
    ("go", "test build vet fmt"),
    ("npm", "test"),
    ("pnpm", "test lint build"),
    ("yarn", "test lint build"),
    ("bun", "test"),
    ("deno", "test check lint fmt"),
    ("dotnet", "test build format"),
    ("mix", "test compile format"),
    ("swift", "test build"),
    ("zig", "test fmt"),
    ("mvn", "test compile verify"),
    ("gradle", "test build check"),
    ("./gradlew", "test build check"),
    ("make", "test check lint build"),
    ("git", "add commit status"),
    ("ruff", "check format"),
    ("vite", "build"),
    ("flutter", "test analyze"),
];
/// Test runners, checkers and formatters.
const SAFE_ALONE: &str = "pytest unittest tox mypy pyright flake8 pylint black isort jest vitest mocha eslint \
    prettier tsc biome rspec rubocop phpunit ctest golangci-lint gofmt shellcheck stylua";
/// Programs that run the command that follows them.
const RUNNERS: [&str; 8] =
    ["python -m", "python3 -m", "uv run", "poetry run", "npx", "pnpm exec", "bundle exec", "pipenv run"];
/// Programs that run the project's script of the name that follows them.
const SCRIPT_RUNNERS: [&str; 4] = ["npm run", "pnpm run", "yarn run", "bun run"];

/// The leading words that a rule may allow with any arguments. `None` if no start of the command is safe.
pub(crate) fn safe_prefix(words: &[String]) -> Option<&[String]> {
    let length_of = |start: &&str| {
        let start: Vec<_> = start.split(' ').collect();
        (words.get(..start.len())? == start).then_some(start.len())
    };
    if let Some(length) = SCRIPT_RUNNERS.iter().find_map(length_of) {
        return words.get(..=length).filter(|prefix| !prefix[length].starts_with('-'));
    }
    let skipped = RUNNERS.iter().find_map(length_of).unwrap_or(0);
    let program = words.get(skipped)?;
    if SAFE_ALONE.split_whitespace().any(|safe| safe == program) {
        return words.get(..=skipped);
    }
    let (_, subcommands) = SAFE.iter().find(|(safe, _)| safe == program)?;
    let subcommand = words.get(skipped + 1)?;
    words.get(..skipped + 2).filter(|_| subcommands.split(' ').any(|safe| safe == subcommand))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_known_start_is_a_prefix() {
        let cases = [
            ("pytest -q a.py", "pytest"),
            ("python3 -m pytest -q", "python3 -m pytest"),
            ("uv run ruff check .", "uv run ruff check"),
            ("cargo test -p a", "cargo test"),
            ("npm run build -- --watch", "npm run build"),
            ("npm run --prefix /other build", ""),
            ("cargo install a", ""),
            ("python3 -c 1", ""),
            ("npx anything", ""),
            ("git -c a=b commit", ""),
            ("sh run.sh", ""),
            ("rm a", ""),
        ];
        for (command, expected) in cases {
            let words: Vec<_> = command.split(' ').map(str::to_owned).collect();
            assert_eq!(safe_prefix(&words).unwrap_or_default().join(" "), expected, "{command}");
        }
    }
}
