//! Converts a review and its steps to and from the stored format, which is versioned apart from them.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use pillion_store::StoredStep;
use pillion_store::record::{self, Splice};
use pillion_text::{Edit, Hunk, HunkKind, Hunks, Link, Rope, Span, line_edits};
use pillion_workspace::{Cause, Fate, Form, Format, ReviewedFile, Step, path_as_text, path_from_text};

use crate::random_id;

const CAUSES: [(Cause, record::Cause); 10] = [
    (Cause::Proposal, record::Cause::Proposal),
    (Cause::Acceptance, record::Cause::Acceptance),
    (Cause::Edit, record::Cause::Edit),
    (Cause::Rejection, record::Cause::Rejection),
    (Cause::Reversion, record::Cause::Reversion),
    (Cause::Command, record::Cause::KnownCommand),
    (Cause::Unsure, record::Cause::Command),
    (Cause::Withdrawal, record::Cause::Withdrawal),
    (Cause::Rewind, record::Cause::Rewind),
    (Cause::Rename, record::Cause::Rename),
];
/// Past this, chains start afresh rather than hold on to their texts.
const MOST_CHAIN_BYTES: usize = 32 << 20;

fn store_form(Form { format, mode }: Form) -> record::Form {
    record::Form { encoding: format.name().to_owned(), byte_order_mark: format.byte_order_mark, mode }
}

fn load_form(record::Form { encoding, byte_order_mark, mode }: record::Form) -> Form {
    Form { format: Format::named(&encoding, byte_order_mark), mode }
}

fn store_edit((Edit { span, text }, turn): (Edit, u32)) -> Splice {
    Splice(span.start, span.end, text, turn)
}

fn load_edit(Splice(start, end, text, turn): Splice) -> (Edit, u32) {
    (Edit::new(Span::new(start, end.max(start)), text), turn)
}

pub(crate) fn store_review(file: &ReviewedFile) -> record::Review {
    let hunk = |hunk: &Hunk| record::Hunk {
        applied: hunk.kind == HunkKind::Applied,
        swap: store_edit((Edit::new(hunk.span, &*hunk.other), hunk.turn)),
        original: hunk.original.to_string(),
        conflicted: hunk.conflicted,
        whole_file: hunk.is_whole_file,
        orphaned: hunk.is_orphaned,
        link: hunk.link.map(|link| link.0),
    };
    let fate = |kind| {
        file.fate(kind).map(|fate| match fate {
            Fate::Created { from } => record::Fate::Created { from: from.as_deref().map(path_as_text) },
            Fate::Deleted { to } => record::Fate::Deleted { to: to.as_deref().map(path_as_text) },
        })
    };
    record::Review {
        text: file.hunks.text().to_string(),
        hunks: file.hunks.iter().map(hunk).collect(),
        outline: None,
        proposed: fate(HunkKind::Proposed),
        applied: fate(HunkKind::Applied),
        form: file.form.map(store_form),
        applied_at: file.applied_at,
        unsaved: file.is_unsaved,
    }
}

/// `None` if its hunks do not fit its text.
pub(crate) fn load_review(path: PathBuf, review: record::Review) -> Option<ReviewedFile> {
    // The stored numbers are another process's, and may be in use in this one.
    let mut links = HashMap::new();
    let hunk = |stored: record::Hunk| {
        let kind = if stored.applied { HunkKind::Applied } else { HunkKind::Proposed };
        let (swap, turn) = load_edit(stored.swap);
        let hunk = Hunk::new(kind, swap.span, &stored.original, &swap.text, turn);
        Hunk {
            conflicted: stored.conflicted,
            is_whole_file: stored.whole_file,
            is_orphaned: stored.orphaned,
            link: stored.link.map(|number| *links.entry(number).or_insert_with(Link::unused)),
            ..hunk
        }
    };
    let fate = |fate| match fate {
        record::Fate::Created { from } => Fate::Created { from: from.as_deref().map(path_from_text) },
        record::Fate::Deleted { to } => Fate::Deleted { to: to.as_deref().map(path_from_text) },
    };
    let mut hunks =
        Hunks::restored(Rope::from_str(&review.text), review.hunks.into_iter().map(hunk).collect())?;
    // Only a proposal from a file of format 1 has one.
    match &review.outline {
        Some(outline) if review.proposed.is_some() => _ = hunks.cover(HunkKind::Proposed, outline, 1),
        Some(outline) => hunks.propose(&line_edits(&review.text, outline), 1),
        None => {}
    }
    let proposed = review.proposed.map(fate);
    let applied = review.applied.map(fate);
    let form = review.form.map(load_form);
    Some(ReviewedFile {
        path,
        hunks,
        proposed,
        applied,
        form,
        applied_at: review.applied_at,
        is_unsaved: review.unsaved,
    })
}

/// Stores a file's whole text once a turn, and after that only what changes.
#[derive(Default)]
pub(super) struct Chains {
    ends: HashMap<PathBuf, ChainEnd>,
}

#[derive(Clone)]
struct ChainEnd {
    chain: String,
    turn: u32,
    /// The text that the chain's last step left.
    text: Rope,
}

impl Chains {
    /// The steps in the stored form, and the chains' new ends. Those count only once the steps are stored.
    pub fn encode(&self, steps: &[Step]) -> (Vec<StoredStep>, Self) {
        let mut new_ends = Self::default();
        let encode = |step: &Step| {
            let last = new_ends.ends.get(&step.path).or(self.ends.get(&step.path));
            let (chain, last_text) = match last.filter(|last| last.turn == step.turn) {
                Some(last) => (last.chain.clone(), last.text.to_string()),
                None => (random_id(12), String::new()),
            };
            let end = ChainEnd { chain: chain.clone(), turn: step.turn, text: step.after() };
            new_ends.ends.insert(step.path.clone(), end);
            StoredStep {
                turn: step.turn,
                path: path_as_text(&step.path),
                step: Some(store_step(step, chain, &last_text)),
            }
        };
        (steps.iter().map(encode).collect(), new_ends)
    }

    pub fn extend(&mut self, new_ends: Self) {
        let Some(turn) = new_ends.ends.values().map(|end| end.turn).max() else { return };
        self.ends.extend(new_ends.ends);
        self.ends.retain(|_, end| end.turn == turn);
        if self.ends.values().map(|end| end.text.len_bytes()).sum::<usize>() > MOST_CHAIN_BYTES {
            self.ends.clear();
        }
    }
}

fn store_step(step: &Step, chain: String, last_text: &str) -> record::Step {
    let before = step.before.as_ref().map(Rope::to_string).unwrap_or_default();
    record::Step {
        cause: CAUSES.into_iter().find(|(cause, _)| *cause == step.cause).expect("all are listed").1,
        from: step.from.as_deref().map(path_as_text),
        chain,
        drift: line_edits(last_text, &before).into_iter().map(|edit| store_edit((edit, 0))).collect(),
        edits: step.edits.iter().cloned().map(store_edit).collect(),
        owner: step.owner,
        existed: step.before.is_some(),
        exists: step.exists,
        form: step.form.map(store_form),
        was_in_review: step.was_in_review,
        made_folders: step.made_folders,
    }
}

/// The steps of the files whose record is whole, and the other files.
pub(crate) fn load_steps(rows: Vec<StoredStep>) -> (Vec<Step>, Vec<PathBuf>) {
    let mut reader = StepReader::default();
    (reader.read(rows), reader.lost.into_iter().collect())
}

/// Reads steps back in the order in which they were stored.
#[derive(Default)]
pub(super) struct StepReader {
    /// The text that each chain's last step left.
    ends: HashMap<String, Rope>,
    /// The files of which a step is missing or faulty.
    lost: BTreeSet<PathBuf>,
}

impl StepReader {
    /// Leaves out all steps of a file that has lost one.
    pub fn read(&mut self, rows: Vec<StoredStep>) -> Vec<Step> {
        let mut steps = Vec::new();
        for StoredStep { turn, path, step } in rows {
            let path = path_from_text(&path);
            match step.filter(|_| !self.lost.contains(&path)).and_then(|step| self.load(turn, &path, step)) {
                Some(step) => steps.push(step),
                None => drop(self.lost.insert(path)),
            }
        }
        steps.retain(|step| !self.lost.contains(&step.path));
        steps
    }

    fn load(&mut self, turn: u32, path: &Path, step: record::Step) -> Option<Step> {
        let made = |mut text: Rope, batch: &[(Edit, u32)]| {
            for (edit, _) in batch.iter().rev() {
                text.get_byte_slice(edit.span.range())?;
                edit.apply(&mut text);
            }
            Some(text)
        };
        let [drift, edits] =
            [step.drift, step.edits].map(|batch| batch.into_iter().map(load_edit).collect::<Vec<_>>());
        let before = made(self.ends.remove(&step.chain).unwrap_or_default(), &drift)?;
        self.ends.insert(step.chain, made(before.clone(), &edits)?);
        Some(Step {
            turn,
            cause: CAUSES.into_iter().find(|(_, cause)| *cause == step.cause)?.0,
            path: path.to_owned(),
            from: step.from.as_deref().map(path_from_text),
            before: step.existed.then_some(before),
            exists: step.exists,
            edits,
            owner: step.owner,
            form: step.form.map(load_form),
            was_in_review: step.was_in_review,
            made_folders: step.made_folders,
            replaced_binary: None,
        })
    }
}
