//! Words that are attached to lines of a file: the user's comments, and the findings of a `/review`.

use std::ops::RangeInclusive;
use std::path::PathBuf;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AnnotationKind {
    /// A remark of the user's that waits to be sent to the model.
    Comment,
    /// A fault that the model has found in a `/review`.
    Finding,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Annotation {
    /// Unique in the process, and rising.
    pub id: u64,
    pub kind: AnnotationKind,
    pub path: PathBuf,
    /// Where its lines are now, counted from one.
    pub lines: RangeInclusive<usize>,
    pub text: String,
}
