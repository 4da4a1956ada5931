//! The mode, the model and its effort as a client's pickers show them. Older clients know modes and newer ones
//! config options, so both are sent.

use agent_client_protocol_schema::v1 as acp;
use pillion_engine::Session;
use pillion_model::Effort;
use pillion_protocol::Mode;

pub fn modes(session: &Session) -> acp::SessionModeState {
    let mode = |mode: Mode| acp::SessionMode::new(mode.name(), mode.name()).description(mode.description());
    acp::SessionModeState::new(session.mode().name(), Mode::ALL.map(mode).to_vec())
}

pub fn config_options(session: &Session) -> Vec<acp::SessionConfigOption> {
    let choice = |name: &str| acp::SessionConfigSelectOption::new(name.to_owned(), name);
    let modes = Mode::ALL.map(|mode| choice(mode.name()).description(mode.description())).to_vec();
    let mode = acp::SessionConfigOption::select("mode", "Mode", session.mode().name(), modes);
    let model = session.model().map(|current| {
        let mut models = session.model_choices();
        models.insert(current.clone());
        let models: Vec<_> = models.iter().map(|id| choice(id)).collect();
        acp::SessionConfigOption::select("model", "Model", current, models)
            .category(acp::SessionConfigOptionCategory::Model)
    });
    let efforts: Vec<_> = ["default"].into_iter().chain(Effort::ALL.map(Effort::name)).map(choice).collect();
    let effort = acp::SessionConfigOption::select(
        "effort",
        "Reasoning",
        session.effort().map_or("default", Effort::name),
        efforts,
    )
    .category(acp::SessionConfigOptionCategory::ThoughtLevel);
    [mode.category(acp::SessionConfigOptionCategory::Mode)].into_iter().chain(model).chain([effort]).collect()
}
