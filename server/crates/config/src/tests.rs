//! What the binary cannot show while one process has one client: that each client's environment is its own.

use std::path::Path;

use pillion_process::Environment;

use crate::folders::Folders;
use crate::{ConfigError, ConfigLoader, Overrides, ToolNames};

fn loader(home: &Path, variables: &[(&str, &str)]) -> ConfigLoader {
    let overrides = Overrides { reads_model_variable: true, ..Overrides::default() };
    let environment = Environment::from_iter(variables.iter().copied());
    ConfigLoader::new(&Folders::in_one(home.to_owned()), overrides, environment, ToolNames(vec!["shell"]))
}

#[test]
fn two_clients_in_one_process_each_get_their_own_variables() {
    let home = tempfile::tempdir().unwrap();
    let workspace = home.path().join("project");
    let variables = [("PILLION_MODEL", "ollama/a"), ("OLLAMA_HOST", ":1234"), ("PILLION_OFFLINE", "1")];
    let first = loader(home.path(), &variables).load(&workspace).unwrap();
    let second = loader(home.path(), &[]).load(&workspace).unwrap();
    let address = |config: &crate::Config| config.provider("ollama", home.path()).unwrap().endpoint.base_url;

    assert_eq!(first.model.as_deref(), Some("ollama/a"));
    assert_eq!(address(&first), "http://127.0.0.1:1234");
    assert!(first.is_offline());
    assert_eq!(second.model, None);
    assert_eq!(address(&second), "http://127.0.0.1:11434");
    assert!(!second.is_offline());
}

#[test]
fn a_hooks_unknown_tool_is_reported_with_its_line_however_the_hook_is_written() {
    let home = tempfile::tempdir().unwrap();
    for text in [
        "[[hooks.before_tool]]\ncommand = 'a'\ntools = ['shell', 'shel']",
        "[hooks]\nafter_tool = [{ command = 'a' },\n  { command = 'b', tools = ['shel'] }]",
    ] {
        std::fs::write(home.path().join("config.toml"), text).unwrap();
        let error = loader(home.path(), &[]).load(&home.path().join("project")).unwrap_err();
        assert!(matches!(error, ConfigError::UnknownTool { line: 3, .. }), "{error}");
    }
}
