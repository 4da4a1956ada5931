//! The text that a turn ends with.

use pillion_store::record::{Entry, Reply};

use super::state::{Halt, Turn};

#[derive(Default)]
pub(super) struct AnswerText {
    /// The last reply's text, with that of the replies which it continues.
    pub text: String,
    /// The next reply goes on with one that was cut off.
    pub continues: bool,
}

impl AnswerText {
    /// Records a reply, and makes its text the answer.
    pub async fn record(&mut self, turn: &Turn<'_>, reply: Reply) -> Result<(), Halt> {
        if !std::mem::take(&mut self.continues) {
            self.text.clear();
        }
        self.text += &reply.text;
        let has_usage = reply.usage.is_some();
        turn.thread.log.record(vec![Entry::Reply(reply)]).await?;
        if has_usage {
            turn.thread.log.show_usage();
        }
        Ok(())
    }
}
