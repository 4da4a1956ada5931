//! Stores how a session stands beside its log, so that it comes back as it was left: its mode, its effort, its
//! meter, and the messages and comments that wait. Other processes read its state there.

use std::sync::Arc;

use parking_lot::Mutex;
use pillion_protocol::{Event, Mode, Queued, SessionState};
use pillion_store::record::{Choices, Unsent};
use pillion_store::{Error, StandingChange};

use crate::thread::Thread;

pub(super) struct StandingRecorder {
    /// The choices as they were last stored.
    choices: Mutex<Choices>,
    /// The highest mode that the session may get, while no editor has shown it and so settled its mode.
    open_mode: Mutex<Option<Mode>>,
    /// The prompt of a turn that asks a question before it has recorded that prompt.
    unrecorded: Mutex<Option<Queued>>,
}

impl StandingRecorder {
    pub fn new(is_scripts: bool) -> Self {
        Self {
            choices: Mutex::default(),
            open_mode: Mutex::new(is_scripts.then_some(Mode::FullAuto)),
            unrecorded: Mutex::default(),
        }
    }

    pub fn is_mode_open(&self) -> bool {
        self.open_mode.lock().is_some()
    }

    pub fn settle_mode(&self, main: &Thread, usual: Mode) {
        if let Some(highest) = self.open_mode.lock().take() {
            main.restore_mode(usual.min(highest));
        }
    }

    /// `takes_unsent` is false while another process runs the session, since the waiting messages are that one's.
    pub async fn restore(&self, main: &Arc<Thread>, takes_unsent: bool) -> Result<(), Error> {
        let services = &main.shared.services;
        let standing = services.store.standing(&main.id).await?;
        let choices = standing.choices;
        *self.choices.lock() = choices.clone();
        let mode = choices.mode.and_then(|name| name.parse::<Mode>().ok());
        let is_from_this_run = mode.is_some() && choices.mode_chosen_in == services.run_id;
        let highest = mode.unwrap_or(Mode::FullAuto);
        *self.open_mode.lock() = (!is_from_this_run).then_some(highest);
        main.restore_mode(if is_from_this_run { highest } else { highest.min(main.mode()) });
        if !main.shared.project.config().effort_is_forced {
            main.model.restore_effort(choices.effort.and_then(|name| name.parse().ok()));
        }
        main.log.set_window(choices.window, choices.window_is_assumed);
        main.shared.annotations.restore(choices.comments).await;
        if takes_unsent {
            let held = |Unsent { id, text }| Queued { id, text, steers: false, is_held: true };
            main.queue.hold(standing.unsent.into_iter().map(held).collect());
        }
        Ok(())
    }

    pub fn event(&self, main: &Thread, event: &Event) {
        let services = &main.shared.services;
        let is_recorded = || main.log.conversation().is_in_turn || matches!(event, Event::TurnEnded(_));
        if self.unrecorded.lock().take_if(|_| is_recorded()).is_some() {
            self.store_unsent(main);
            if matches!(event, Event::TurnEnded(ending) if ending.turn.is_none()) {
                store(main, StandingChange::State(SessionState::Idle));
            }
        }
        match event {
            Event::ReviewChanged => services.calls_for_editors.send_replace(()),
            Event::ApprovalAsked(_) if !main.log.conversation().is_in_turn && main.queue.is_busy() => {
                *self.unrecorded.lock() = main.queue.running();
                // This makes the session's row if this is its first prompt.
                main.shared.subscribers.report_failure_of(main.log.append(&[]));
                self.store_unsent(main);
                store(main, StandingChange::State(SessionState::Waiting));
            }
            Event::ModeChanged(mode) => self.change_choices(main, |choices| {
                *self.open_mode.lock() = None;
                choices.mode = Some(mode.name().to_owned());
                choices.mode_chosen_in.clone_from(&services.run_id);
            }),
            Event::ModelChanged => self.change_choices(main, |choices| {
                choices.effort = main.model.chosen_effort().map(|effort| effort.name().to_owned());
            }),
            Event::Usage(meter) => self.change_choices(main, |choices| {
                choices.window = meter.window;
                choices.window_is_assumed = meter.window_is_assumed;
            }),
            Event::AnnotationsChanged => {
                self.change_choices(main, |choices| {
                    choices.comments = main.shared.annotations.stored_comments()
                });
                services.calls_for_editors.send_replace(());
            }
            Event::QueueChanged => self.store_unsent(main),
            // The first prompt has just made the session's row, before which nothing could be stored.
            Event::Titled if main.log.turns() == 1 && main.queue.is_busy() => {
                store(main, StandingChange::Choices(self.choices.lock().clone()));
                self.store_unsent(main);
            }
            Event::ApprovalAsked(_) | Event::ApprovalClosed(_) if main.log.conversation().is_in_turn => {
                let is_waiting = !main.shared.approvals.list().is_empty();
                store(
                    main,
                    StandingChange::State(if is_waiting {
                        SessionState::Waiting
                    } else {
                        SessionState::Running
                    }),
                );
            }
            _ => {}
        }
        if matches!(
            event,
            Event::Prompt { .. }
                | Event::TurnEnded(_)
                | Event::ApprovalAsked(_)
                | Event::ApprovalClosed(_)
                | Event::Titled
        ) {
            services.activity.send_replace(());
        }
    }

    fn change_choices(&self, main: &Thread, change: impl FnOnce(&mut Choices)) {
        let mut choices = self.choices.lock();
        let before = choices.clone();
        change(&mut choices);
        if *choices != before {
            store(main, StandingChange::Choices(choices.clone()));
        }
    }

    fn store_unsent(&self, main: &Thread) {
        let unsent =
            |queued: Queued| Unsent { id: queued.id, text: pillion_secrets::mask(&queued.text).into_owned() };
        let all = self.unrecorded.lock().clone().into_iter().chain(main.queue.unsent());
        store(main, StandingChange::Unsent(all.map(unsent).collect()));
    }
}

fn store(main: &Thread, change: StandingChange) {
    main.shared.subscribers.report_failure_of(main.shared.services.store.change_standing(&main.id, change));
}
