//! Which language a file is in.

use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Language {
    /// C and C++, which share their headers' extension.
    C,
    CSharp,
    Go,
    Java,
    /// JavaScript and TypeScript, with or without JSX.
    JavaScript,
    Json,
    Kotlin,
    Lua,
    Markdown,
    Php,
    Python,
    Ruby,
    Rust,
    Shell,
    Swift,
    Toml,
    Yaml,
}

impl Language {
    pub fn of(path: &Path, text: &str) -> Option<Language> {
        let name = path.file_name()?.to_string_lossy().to_ascii_lowercase();
        Some(match name.rsplit('.').next()? {
            "c" | "h" | "cc" | "cpp" | "cxx" | "c++" | "hh" | "hpp" | "hxx" | "cu" | "ino" => Language::C,
            "cs" => Language::CSharp,
            "go" => Language::Go,
            "java" => Language::Java,
            "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" => Language::JavaScript,
            "json" | "jsonc" | "json5" => Language::Json,
            "kt" | "kts" => Language::Kotlin,
            "lua" => Language::Lua,
            "md" | "markdown" | "mdx" => Language::Markdown,
            "php" => Language::Php,
            "py" | "pyi" | "pyw" => Language::Python,
            "rb" | "rake" | "gemspec" | "rakefile" => Language::Ruby,
            "rs" => Language::Rust,
            "sh" | "bash" | "zsh" | "ksh" | "bashrc" | "zshrc" => Language::Shell,
            "swift" => Language::Swift,
            "toml" => Language::Toml,
            "yaml" | "yml" => Language::Yaml,
            _ => return Language::of_script(text),
        })
    }

    /// The language of the program that a `#!` line names.
    fn of_script(text: &str) -> Option<Language> {
        let line = text.strip_prefix("#!")?.lines().next()?;
        line.split([' ', '/']).find_map(|word| {
            match word.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.') {
                "sh" | "bash" | "zsh" | "dash" | "ksh" => Some(Language::Shell),
                "python" => Some(Language::Python),
                "node" | "deno" | "bun" => Some(Language::JavaScript),
                "ruby" => Some(Language::Ruby),
                "lua" | "luajit" => Some(Language::Lua),
                "php" => Some(Language::Php),
                _ => None,
            }
        })
    }
}
