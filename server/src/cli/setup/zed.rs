//! `pillion setup zed`: the settings that make Pillion one of Zed's agents.

use serde_json::json;

use crate::cli::shared::editor_paths::{own_path, settings_folder};
use crate::terminal::{err, out};

pub fn print_settings() {
    // Zed has the PATH of a login shell, and says only "server shut down" if the program is not on that.
    let agent = json!({ "type": "custom", "command": own_path(), "args": ["acp"] });
    out(&format!("{:#}\n", json!({ "agent_servers": { "Pillion": agent } })));
    err(&format!(
        "\nMerge that into {}, which `zed: open settings file` opens.\n\
         Then pick Pillion from the + menu of the agent panel.\n",
        settings_folder("zed").join("settings.json").display()
    ));
}
