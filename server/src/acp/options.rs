//! The mode and the model as a client's pickers show them. Older clients know modes and newer ones
//! config options, so both are sent.

use std::collections::BTreeSet;

use agent_client_protocol_schema::v1 as acp;
use pillion_agent::{Mode, Session};

pub fn modes(session: &Session) -> acp::SessionModeState {
    let mode = |mode: Mode| acp::SessionMode::new(mode.name(), mode.name()).description(mode.description());
    acp::SessionModeState::new(session.mode().name(), Mode::ALL.map(mode).to_vec())
}

pub fn config_options(session: &Session) -> Vec<acp::SessionConfigOption> {
    let choice = |name: &str| acp::SessionConfigSelectOption::new(name.to_owned(), name);
    let modes = Mode::ALL.map(|mode| choice(mode.name()).description(mode.description())).to_vec();
    let mode = acp::SessionConfigOption::select("mode", "Mode", session.mode().name(), modes);
    let model = session.model().map(|current| {
        let settings = session.settings();
        let models: BTreeSet<&str> = settings.model_ids().chain([current.as_str()]).collect();
        let models: Vec<_> = models.into_iter().map(choice).collect();
        acp::SessionConfigOption::select("model", "Model", current, models)
            .category(acp::SessionConfigOptionCategory::Model)
    });
    [mode.category(acp::SessionConfigOptionCategory::Mode)].into_iter().chain(model).collect()
}
